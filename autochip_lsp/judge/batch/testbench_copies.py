"""Screening with any testbench: each variant gets a copy of it, and all the copies run in one simulation.

A copy has its own random numbers, its own end and its own share of the output, which is read as the judge reads it.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from autochip_lsp.design.project import Project
from autochip_lsp.judge.batch.score import ScreenScore, Trial
from autochip_lsp.judge.batch.variant import BatchOutput, Harness, name_of, numbered, with_keywords
from autochip_lsp.judge.log_reading import LogReader
from autochip_lsp.simulators.random_streams import seed_of
from autochip_lsp.simulators.simulator import Monitor
from autochip_lsp.testbench.analysis.testbench import analyse
from autochip_lsp.testbench.log.parser import Reading
from autochip_lsp.text import edits
from autochip_lsp.verilog import scanner
from autochip_lsp.verilog.parser import Source, ancestors, is_legacy, kind, parse

_OWN = "autochip_copy"
_MARK = re.compile(r"@@autochip copy (\d+) ")
_END = re.compile(r"@@autochip end (-?\d+)([\dxX ]*)\n")
_DRAW = re.compile(r"(?<![\w$])\$(u?random)\b(?:\s*\(\s*\))?(?!\s*\()")
_WRITES = re.compile(r"""\$(?:system|writemem\w|fopen\s*\((?![^;]*,\s*"rb?"))""")
_PRINTS = re.compile(r"\$(?:(?:display|write)[bho]?|error|warning|info)\b")
_DROPPED = re.compile(r"\$(?:monitor\w*|dump\w+|strobe[bho]?)\b")
_ENDS = re.compile(r"\$(?:finish|stop|fatal)\b")
_ANY = 7_406_135_982_217
"""Stands for the number of a copy."""
_PATIENCE = 4
"""Copies that still run at this many times the end of the latest that ran its course are waiting in vain."""


class Copies:
    def __init__(self, project: Project, names: list[str]) -> None:
        self._project, self._names = project, [*names, project.design.name, _OWN]
        self._counters, self._reader = analyse(project).counters, LogReader(project)
        sources = [parse(project.text_of(name)) for name in names]
        self._texts = [(edits.apply(s.text, _tamed(s)), is_legacy(s.text)) for s in sources]

    def size(self, trial: Trial) -> int:
        return max(min(100, 300_000 // sum(len(text) for text, _ in self._texts)), 1)

    def harness(self, numbers: Sequence[int], trial: Trial) -> Harness:
        tops = self._project.tops
        bench = "\n".join(with_keywords(scanner.without_comments(text), legacy) for text, legacy in self._texts)
        # Finding the names takes far longer than numbering them.
        form = numbered(f"{bench}\n{self._own(_ANY, trial)}", self._names, _ANY, (*tops, _OWN))
        texts = [form.replace(str(_ANY), str(n)) for n in numbers]
        texts.append(f"""module autochip_copies;
            integer left = {len(numbers)}; real latest = 0;
            always @(left) if (left == 0) $finish;
            initial begin
                wait (latest > 0);
                while ($realtime < {_PATIENCE} * latest) #(latest);
                $finish;
            end
            endmodule""")
        roots = [name_of(top, number) for number in numbers for top in (*tops, _OWN)]
        emptied = tuple((top, f"module {top}; endmodule") for top in tops)
        return Harness(
            emptied, Monitor("\n".join(['`line 1 "autochip_copies" 0', *texts]), (*roots, "autochip_copies"))
        )

    def watched(self, text: str, outputs: Sequence[str], number: int) -> str:
        """The variant's text with its outputs summed up, so that variants that behave alike can be told."""
        own = name_of(_OWN, number)
        watchers = "".join(
            f"always @({name}) begin {own}.value = {name}; {own}.sum = {own}.sum + ({own}.value + {n + 1}) * $time; end "
            for n, name in enumerate(outputs)
        )
        span = next(span for span in scanner.modules(text) if span.name == self._project.design.name)
        end = text.rfind("endmodule", span.start, span.end)
        return text[:end] + watchers + text[end:] if end >= 0 else text

    def read(self, run: BatchOutput, numbers: Sequence[int], trial: Trial) -> list[ScreenScore | None]:
        pieces, shares = _MARK.split(run.finished.output), defaultdict[int, str](str)
        for number, text in zip(pieces[1::2], pieces[2::2], strict=True):
            shares[int(number)] += text
        return [self._outcome(shares[number]) for number in numbers]

    def _outcome(self, output: str) -> ScreenScore | None:
        end = _END.search(output)
        if end is None:
            return None
        reading = self._reader.read(_END.sub("", output))
        counted = max((int(count) for count in end[2].split() if count.isdigit()), default=0)
        counts = reading.samples is None if reading.outcome == "fail" else not self._project.values("fail")
        if counts and counted > (reading.mismatches or 0):
            reading = Reading("fail", counted)
        if reading.outcome == "silent" and self._counters:
            reading = Reading("pass")
        failing = frozenset(tally.name for tally in reading.outputs if tally.mismatches)
        return ScreenScore(1 - max(reading.score, 0), int(end[1]), failing=failing)

    def _own(self, number: int, trial: Trial) -> str:
        form = " %0d" * len(self._counters)
        return f"""module {_OWN};
            reg done = 0; event never;
            integer random = {seed_of(trial.stream)}, urandom = {seed_of(trial.stream)};
            longint value, sum;
            localparam NUMBER = {number};
            `define AUTOCHIP_END $display("@@autochip copy {number} @@autochip end %0d{form}", {", ".join(["sum", *self._counters])})
            task finish(input ran_its_course); begin
                if (!done) begin
                    done = 1; `AUTOCHIP_END; $fflush;
                    if (ran_its_course) autochip_copies.latest = $realtime;
                    autochip_copies.left = autochip_copies.left - 1;
                end
                @(never);
            end endtask
            final if (!done) `AUTOCHIP_END;
            `undef AUTOCHIP_END
            endmodule"""


def find_copies(project: Project) -> Copies | None:
    """None for a testbench whose copies would get in each other's way."""
    names = [name for name in project.reachable(project.tops) if name in project.bench_modules]
    texts = [project.text_of(name) for name in names]
    plain = all(scanner.code(text).startswith("module") and not parse(text).errors for text in texts)
    if not names or not plain or project.values("param") or any(_WRITES.search(text) for text in texts):
        return None
    # A macro that prints or ends the simulation is out of our reach.
    macros = [body for text in project.files().texts.values() for body in scanner.macros(text).values()]
    return None if any(_PRINTS.search(body) or _ENDS.search(body) for body in macros) else Copies(project, names)


def _tamed(source: Source) -> Iterator[edits.TextEdit]:
    mark = f'$write("@@autochip copy %0d ", {_OWN}.NUMBER);'
    dropped = []
    for node in source.find("ExpressionStatement"):
        (start, end), text = source.span(node), source.text_of(node)
        above = {kind(parent) for parent in ancestors(node)}
        if _PRINTS.match(text):
            gate = "" if "FinalBlock" in above else f"if (!{_OWN}.done)"
            yield from (
                edits.TextEdit(start, start, f"begin {gate} begin {mark} "),
                edits.TextEdit(end, end, " end end "),
            )
        elif _ENDS.match(text):
            fatal = text.startswith("$fatal")
            said = f"if (!{_OWN}.done) begin {mark} $error; end" if fatal else ""
            early = fatal or not above.isdisjoint(("ConditionalStatement", "ActionBlock"))
            dropped.append(edits.TextEdit(start, end, f"begin {said} {_OWN}.finish({int(not early)}); end"))
        elif _DROPPED.match(text):
            dropped.append(edits.TextEdit(start, end, "begin end"))
    for node in source.find("ImmediateAssertStatement"):
        if node.action.elseClause is None and source.text_of(node.action) == ";":
            dropped.append(
                edits.TextEdit(*source.span(node.action), f" else if (!{_OWN}.done) begin {mark} $error; end")
            )
    yield from dropped
    for draw in _DRAW.finditer(scanner.code(source.text)):
        if not any(edit.start <= draw.start() < edit.end for edit in dropped):
            yield edits.TextEdit(*draw.span(), f"${draw[1]}({_OWN}.{draw[1]})")
