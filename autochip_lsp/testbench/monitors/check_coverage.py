"""What a testbench's checks can tell, and watching them while it runs.

A testbench can report a pass without having seen the design work. `if (q != expected)` skips its branch when `q` is X;
a check under `if (valid)` may never run; a `wait (done)` may never return; a failure may be worded in a way that
nothing recognises. So the scratch copy counts all four.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from autochip_lsp.design.project import Project
from autochip_lsp.simulators.simulator import Monitor
from autochip_lsp.testbench.analysis.checks import CheckSite, find_sites, macro_sites, outputs_seen, spread
from autochip_lsp.testbench.analysis.error_counters import COUNTER, error_counters
from autochip_lsp.testbench.log.parser import read_output
from autochip_lsp.text import edits
from autochip_lsp.text.diagnostic import Place
from autochip_lsp.verilog import scanner
from autochip_lsp.verilog.elaboration import FileSet
from autochip_lsp.verilog.parser import parse

_MARK = re.compile(r"@@autochip (site|counter) (\d+) ([\dxX ]+)\n")
_ANY_CHECK = re.compile(r"[=!]=|\?|\b(?:if|case[xz]?|assert|wait|while)\b")
# Checks in a form that is not watched.
_OTHER_CHECKS = re.compile(rf"\bassert\b|\bcase[xz]?\b|\b{COUNTER}\s*[<+|]?=[^;]*[=!]=|`define.*\bif\b", re.IGNORECASE)
_FRAGMENT = "module fragment; "


@dataclass(frozen=True)
class Tally:
    """What happened at one site."""

    site: CheckSite
    place: Place
    reached: int
    """Times that a check compared something, that a wait began, or that a failure's branch ran."""
    unknown: int
    """Times that a check's condition was X."""
    relapsed: bool
    """It was unknown after it had been known, so not merely before the first reset."""
    ended: int
    """Times that a wait was over."""


@dataclass(frozen=True)
class Watch:
    sites: tuple[tuple[CheckSite, Place], ...] = ()
    changes: tuple[tuple[str, str], ...] = ()
    """Modules of the testbench, by name, each with its watched text."""
    counters: tuple[str, ...] = ()
    pieces: tuple[tuple[str, str], ...] = ()
    """The testbench's macros and included fragments, each with its watched text."""
    complete: bool = False
    """Whether the sites are all the checks that there are."""

    def apply(self, files: FileSet) -> FileSet:
        return rewritten(files, dict(self.changes), self.pieces)

    @property
    def beside(self) -> Monitor:
        if not self.sites and not self.counters:
            return Monitor()
        last = len(self.sites)
        counters = [f'$display("@@autochip counter {n} %0d", {name});' for n, name in enumerate(self.counters)]
        sites = [
            f'$display("@@autochip site {n} %0d %0d %0d %0d", reached[{n}], unknown[{n}], late[{n}], ended[{n}]);'
            for n in range(last)
        ]
        text = f"""module autochip_watch;
            int reached [0:{last}], unknown [0:{last}], late [0:{last}], ended [0:{last}];
            function seen(input integer n, input condition, input armed);
                if (condition === 1'bx) begin
                    if (reached[n] > unknown[n]) late[n] = 1;
                    unknown[n] = unknown[n] + 1;
                end
                if (armed !== 1'b0) reached[n] = reached[n] + 1;
                seen = condition;
            endfunction
            final begin {" ".join([*sites, *counters])} end
            endmodule"""
        return Monitor(text, ("autochip_watch",))

    def read(self, output: str) -> tuple[str, list[Tally], int]:
        """The testbench's own output, what happened at each site, and the highest of its error counters."""
        tallies, errors = [], 0
        for what, number, values in _MARK.findall(output):
            numbers = [int(value) for value in values.split() if value.isdigit()]
            if what == "counter":
                errors = max([errors, *numbers])
            elif len(numbers) == 4 and int(number) < len(self.sites):
                tallies.append(Tally(*self.sites[int(number)], numbers[0], numbers[1], bool(numbers[2]), numbers[3]))
        return _MARK.sub("", output), tallies, errors


def rewritten(files: FileSet, modules: Mapping[str, str], pieces: Sequence[tuple[str, str]] = ()) -> FileSet:
    """With new texts for the named modules, and each of the `pieces` replaced wherever it stands."""

    def changed(text: str) -> str:
        spans = [span for span in scanner.modules(text) if span.name in modules]
        text = edits.apply(text, [edits.TextEdit(span.start, span.end, modules[span.name]) for span in spans])
        for old, new in pieces:
            text = text.replace(old, new)
        return text

    if not modules and not pieces:
        return files
    return replace(files, texts={path: changed(text) for path, text in files.texts.items()})


def watch_checks(project: Project) -> Watch:
    placed: list[tuple[CheckSite, Place]] = []

    def watched(text: str, sites: Iterable[CheckSite], path: Path, offset: int) -> str:
        """`offset` is where the text starts in its file."""
        opening, closing = list[edits.TextEdit](), list[edits.TextEdit]()
        for site in sites:
            n = len(placed)
            placed.append((site, Place.of_span(path, project.texts[path], offset + site.start, offset + site.end)))
            if site.kind == "check":
                opening.append(edits.TextEdit(site.start, site.start, f"autochip_watch.seen({n}, |("))
                closing.append(edits.TextEdit(site.end, site.end, f"), |({site.guard or 1}))"))
            else:
                opening.append(edits.TextEdit(site.start, site.start, f"begin {_count('reached', n)} "))
                closing.append(edits.TextEdit(site.end, site.end, " end "))
            if site.kind == "wait":
                closing.append(edits.TextEdit(site.resumes, site.resumes, f" {_count('ended', n)} "))
        return edits.apply(text, [*reversed(closing), *opening])

    modules = _running(project)
    outputs = outputs_seen(project, modules)
    texts = _bench_texts(project)
    # A testbench that counts its samples says by itself when there were none.
    exact_too = not any("samples" in string for text in texts for string in scanner.strings(text))
    changes, pieces = [], []
    for name in modules:
        unit, source = project.units[name], parse(project.text_of(name))
        sites = [] if source.errors else list(find_sites(source, outputs[name], exact_too))
        changes += [(name, watched(source.text, sites, unit.path, unit.start))] if sites else []
    for path in bench_files(project):
        text = project.texts[path]
        for start, end in scanner.definitions(text):
            if sites := list(macro_sites(text[start:end])):
                pieces.append((text[start:end], watched(text[start:end], sites, path, start)))
        if not scanner.modules(text) and not (source := parse(f"{_FRAGMENT}{text}\nendmodule")).errors:
            names = set().union(*outputs.values())
            spread(source, names, "\n".join(map(project.text_of, modules)))
            if sites := list(find_sites(source, names, exact_too)):
                whole = watched(source.text, sites, path, -len(_FRAGMENT))
                pieces.insert(0, (text, whole.removeprefix(_FRAGMENT).removesuffix("\nendmodule")))
    complete = exact_too and not any(_OTHER_CHECKS.search(scanner.code(text)) for text in texts)
    return Watch(tuple(placed), tuple(changes), tuple(error_counters(project)), tuple(pieces), complete)


def _count(array: str, n: int) -> str:
    """A plain assignment, since calling a task could let another process run first."""
    return f"autochip_watch.{array}[{n}] = autochip_watch.{array}[{n}] + 1;"


def bench_files(project: Project) -> list[Path]:
    """The testbench's files and the fragments that they include."""
    paths = list(project.testbench)
    for path in paths:
        included = (target for (at, _), target in project.includes.items() if at == path and target not in paths)
        paths += [target for target in included if not scanner.modules(project.texts[target])]
    return [path for path in dict.fromkeys(paths) if path != project.design.path]


def _running(project: Project) -> list[str]:
    names = [name for name in project.reachable(project.tops) if name in project.bench_modules]
    return [name for name in names if scanner.code(project.text_of(name)).startswith("module")]


def compares_anything(project: Project) -> bool:
    """False for a testbench that prints its closing line whatever happens, unless the user vouches for it."""
    return bool(project.values("pass")) or any(_ANY_CHECK.search(scanner.code(text)) for text in _bench_texts(project))


def can_report_a_pass(project: Project) -> bool:
    """Whether the testbench could print something that reads as a pass."""
    if project.values("pass") or project.values("fail"):
        return True
    texts = _bench_texts(project) if compares_anything(project) else []
    strings = [string.replace("\\n", "\n").replace("\\t", " ") for text in texts for string in scanner.strings(text)]
    strings = [re.sub(r"\\033\[[\d;]*m|%\d*[sm]", "", string) for string in strings]
    for string in reversed(strings):  # the closing line tends to come last
        for first, rest in ("00", "05", "55", "50"):
            pieces = re.sub(r"%\d*\w", rest, re.sub(r"%\d*\w", first, string, count=1))
            if any(read_output(line).outcome == "pass" for line in (pieces, f"{pieces} 0", f"0 {pieces}")):
                return True
    return False


def _bench_texts(project: Project) -> list[str]:
    files = [project.texts[path] for path in bench_files(project)]
    headers = [text for text in project.files().texts.values() if not scanner.modules(text)]
    return list(dict.fromkeys([*files, *headers, *(project.text_of(name) for name in _running(project))]))
