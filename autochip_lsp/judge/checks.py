"""What a testbench's checks can tell, and watching them while it runs.

`if (q != expected) errors++` is blind to X: the condition is unknown, the branch is skipped, and the testbench reports
a pass. So in the scratch copy each such condition goes through a function that counts how often it was unknown.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from autochip_lsp.design.project import Project
from autochip_lsp.judge.reading import read_output
from autochip_lsp.judge.simulator import Beside
from autochip_lsp.verilog import edits, lexical
from autochip_lsp.verilog.diagnostic import Place
from autochip_lsp.verilog.elaboration import FileSet
from autochip_lsp.verilog.source import Node, ancestors, children, find, kind, parse

_BLIND_OPERATOR = re.compile(r"(?<![=!<>])[=!]=(?![=?])|(?<![<>=-])[<>]=?(?![<>])|^\s*[!~]?\s*\w+\s*$")
_COUNTER = r"\w*(?:err|fail|mismatch|wrong|bad)\w*"
_REPORTS = re.compile(
    rf"\$(?:error|fatal|stop)\b|\b{_COUNTER}\s*(?:<?=(?!=)|\+\+|\+=|\()|\b(?:ok|pass\w*)\s*<?=\s*\S*0\b", re.I
)
_INCREMENT = re.compile(rf"(?<![\w.])({_COUNTER})\s*(?:\+\+|\+=|\+\s*1\b)", re.IGNORECASE)
_MARK = re.compile(r"@@autochip (check|counter) (\w+) ([\dx ]+)\n")
_ANY_CHECK = re.compile(r"[=!]=|\?|\b(?:if|case[xz]?|assert|wait|while)\b")


@dataclass(frozen=True)
class Blindness:
    place: Place
    unknown: int
    checks: int
    relapsed: bool
    """It was unknown after it had been known, so not merely before the first reset."""


@dataclass(frozen=True)
class Watch:
    places: tuple[Place, ...] = ()
    changes: tuple[tuple[str, str], ...] = ()
    """Modules of the testbench, by name, each with its watched text."""
    counters: tuple[str, ...] = ()

    def apply(self, files: FileSet) -> FileSet:
        watched = dict(self.changes)

        def rewritten(text: str) -> str:
            spans = [span for span in lexical.modules(text) if span.name in watched]
            return edits.apply(text, [edits.Edit(span.start, span.end, watched[span.name]) for span in spans])

        return replace(files, texts={path: rewritten(text) for path, text in files.texts.items()}) if watched else files

    @property
    def beside(self) -> Beside:
        if not self.places and not self.counters:
            return Beside()
        reports = [
            f'if (unknown[{n}] > 0) $display("@@autochip check {n} %0d %0d %0d", unknown[{n}], known[{n}], late[{n}]);'
            for n in range(len(self.places))
        ]
        reports += [f'$display("@@autochip counter {n} %0d", {name});' for n, name in enumerate(self.counters)]
        text = f"""module autochip_watch;
            int known [0:{len(self.places)}], unknown [0:{len(self.places)}], late [0:{len(self.places)}];
            function seen(input integer n, input condition);
                if (condition !== 1'bx) known[n] = known[n] + 1;
                else begin unknown[n] = unknown[n] + 1; if (known[n] > 0) late[n] = 1; end
                seen = condition;
            endfunction
            final begin {" ".join(reports)} end
            endmodule"""
        return Beside(text, ("autochip_watch",))

    def read(self, output: str) -> tuple[str, list[Blindness], int]:
        """The testbench's own output, the checks that were unknown, and the highest of its error counters."""
        blind, errors = [], 0
        for what, number, values in _MARK.findall(output):
            numbers = [int(value) for value in values.split() if value.isdigit()]
            if what == "counter":
                errors = max([errors, *numbers])
            elif len(numbers) == 3 and int(number) < len(self.places):
                blind.append(Blindness(self.places[int(number)], numbers[0], numbers[0] + numbers[1], bool(numbers[2])))
        return _MARK.sub("", output), blind, errors


def watch_checks(project: Project) -> Watch:
    places: list[Place] = []
    changes = []
    for name in _running(project):
        unit, source = project.units[name], parse(project.text_of(name))
        wrapped = []
        for node in source.find("ConditionalStatement") if not source.errors else ():
            start, end = source.span(node.openParen)[1], source.span(node.closeParen)[0]
            branches = source.text[end : source.span(node)[1]]
            if start < end and _BLIND_OPERATOR.search(source.text[start:end]) and _is_check(node, branches):
                wrapped += [
                    edits.Edit(start, start, f"autochip_watch.seen({len(places)}, |("),
                    edits.Edit(end, end, "))"),
                ]
                places.append(Place.of_span(unit.path, project.texts[unit.path], unit.start + start, unit.start + end))
        if wrapped:
            changes.append((name, edits.apply(source.text, wrapped)))
    return Watch(tuple(places), tuple(changes), tuple(_counters(project)))


def _running(project: Project) -> list[str]:
    names = [name for name in project.reachable(project.tops) if name in project.bench_modules]
    return [name for name in names if lexical.code(project.text_of(name)).startswith("module")]


def _is_check(node: Node, branches: str) -> bool:
    """Whether a branch of this `if`, and not of one inside it, reports a failure."""
    if any(kind(above) == "FinalBlock" for above in ancestors(node)):
        return False
    bodies = [node.statement, *([node.elseClause.clause] if node.elseClause else [])]
    direct = [s for body in bodies for s in (list(body.items) if kind(body).endswith("BlockStatement") else [body])]
    text = " ".join(str(statement) for statement in direct if kind(statement) == "ExpressionStatement")
    said = "\n".join(
        re.sub(r"%\d*\w", "1", string) for string in lexical.strings(text) if not string.startswith("Hint")
    )
    code = re.sub(r"\w+\s*\.\s*\w+", "", lexical.code(text)) + " ".join(re.findall(r"`\w+", branches))
    return bool(_REPORTS.search(code) or re.search(f"`{_COUNTER}", code, re.I)) or read_output(said).outcome == "fail"


def _counters(project: Project) -> Iterator[str]:
    """The top's error counters. They give partial credit where the testbench prints only that it failed."""
    top = project.tops[0]
    source = parse(project.text_of(top))
    counted = set(_INCREMENT.findall(lexical.code(source.text)))
    for module in source.find("ModuleDeclaration")[:1]:
        for member in (member for member in module.members if kind(member) == "DataDeclaration"):
            if re.match(r"(?:integer|int|reg|logic)\b", source.text_of(member)):
                plain = (d.name.valueText for d in children(member.declarators) if not find(d, "VariableDimension"))
                yield from (f"{top}.{name}" for name in plain if name in counted)


def compares_anything(project: Project) -> bool:
    """False for a testbench that prints its closing line whatever happens, unless the user vouches for it."""
    return bool(project.values("pass")) or any(_ANY_CHECK.search(lexical.code(text)) for text in _bench_texts(project))


def can_report_a_pass(project: Project) -> bool:
    """Whether the testbench could print something that reads as a pass."""
    if project.values("pass") or project.values("fail"):
        return True
    texts = _bench_texts(project) if compares_anything(project) else []
    strings = [string.replace("\\n", "\n").replace("\\t", " ") for text in texts for string in lexical.strings(text)]
    strings = [re.sub(r"\\033\[[\d;]*m|%\d*[sm]", "", string) for string in strings]
    for string in strings:
        for first, rest in ("00", "05", "55", "50"):
            pieces = re.sub(r"%\d*\w", rest, re.sub(r"%\d*\w", first, string, count=1))
            if any(read_output(line).outcome == "pass" for line in (pieces, f"{pieces} 0", f"0 {pieces}")):
                return True
    return False


def _bench_texts(project: Project) -> list[str]:
    headers = [text for text in project.files().texts.values() if not lexical.modules(text)]
    files = [project.texts[path] for path in project.testbench if path != project.design.path]
    return [*files, *headers, *(project.text_of(name) for name in _running(project))]
