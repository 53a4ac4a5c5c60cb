"""Choosing which lines of a design a model is shown: the suspects' first, then what feeds them, within a budget."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from autochip_lsp.design.licence import without_licence
from autochip_lsp.design.project import Project
from autochip_lsp.text import lines
from autochip_lsp.text.diagnostic import Place
from autochip_lsp.text.tokens import count_tokens
from autochip_lsp.verilog import scanner
from autochip_lsp.verilog.module_interface import mentioned, module_node
from autochip_lsp.verilog.parser import is_keyword, parse

_REGION_LINES = 30
_WHOLE_MODULE_SHARE = 0.45
_REPEATED_SHARE = 0.3
_LONGEST_LINE = 600
_DECLARES = re.compile(
    r"\s*(?:\(\*.*?\*\)\s*)?(?:input|output|inout|wire|reg|logic|integer|int|bit|parameter|localparam|genvar|typedef"
    r"|`define)\b"
)
# Words, or one end of a block comment, without which its lines would read as code.
_SAYS_SOMETHING = re.compile(r"[^\W_]|^\s*/\*(?!.*\*/)|^(?!.*/[*/]).*\*/")
_ASSIGNED = re.compile(r"(?<![\w$,{} ])([\w$,{} ]*+)<?=(?!=)|\bfunction\b([^;(]*)")

Lines = dict[Path, set[int]]
"""Line numbers, from 1, by file."""


@dataclass(frozen=True)
class Region:
    """A run of lines that is shown whole or not at all: a few statements, or part of a long block."""

    path: Path
    module: str
    """Empty outside a module."""
    first: int
    last: int
    reads: frozenset[str]
    writes: frozenset[str]

    @property
    def numbers(self) -> range:
        return range(self.first, self.last + 1)


class SourceListing:
    """The part of a project that a model may see, cut into regions."""

    def __init__(self, project: Project) -> None:
        self.project = project
        self.paths = project.editable
        self._lines = {path: [line.rstrip() for line in lines.split(project.texts[path])] for path in self.paths}
        self._code = {path: lines.split(scanner.code(project.texts[path])) for path in self.paths}
        self._worth: Lines = {path: set(self._worth_showing(path)) for path in self.paths}
        self._heads = {
            (path, span.name): lines.position(project.texts[path], span.start)[0]
            for path in self.paths
            for span in scanner.modules(project.texts[path])
        }
        self.regions = [region for path in self.paths for region in self._regions(path)]
        self._declarations: dict[tuple[str, str], list[tuple[Path, int]]] = defaultdict(list)
        for region in self.regions:
            for number in region.numbers:
                if _DECLARES.match(code := self._code[region.path][number - 1]):
                    for name in re.findall(scanner.NAME, re.sub(r"\[.*?\]|=[^,]*", "", code)):
                        self._declarations[region.module, name].append((region.path, number))

    def select(self, suspects: Sequence[Place], budget: int, seen: Mapping[Path, Collection[int]]) -> Lines:
        """Return the lines to show. Past the first suspects, regions that were `seen` in earlier rounds come last."""
        ordered = self._ordered(suspects)
        whole = self._with_context([*ordered])
        if self._cost(whole, {}) <= budget:
            return whole
        chosen: Lines = {}
        used = 0
        fresh = [r for r in ordered if not set(r.numbers) & self._worth[r.path] <= set(seen.get(r.path, ()))]
        leading = self._leading(suspects, budget)
        steps = [(leading, budget * (_REPEATED_SHARE if seen else 1)), ([[r] for r in (*fresh, *ordered)], budget)]
        for groups, limit in steps:
            for group in groups:
                more = self._with_context(group)
                if used + (cost := self._cost(more, chosen)) <= limit:
                    used += cost
                    for path, numbers in more.items():
                        chosen.setdefault(path, set()).update(numbers)
        return chosen

    def render(self, path: Path, numbers: Collection[int]) -> str:
        """Return these lines of a file, with a comment for each gap."""
        shown, done = [], 0
        for number in [*sorted(numbers), len(self._lines[path]) + 1]:
            if skipped := [n for n in range(done + 1, number) if n in self._worth[path]]:
                shown.append(f"// ... lines {skipped[0]}-{skipped[-1]} are not shown")
            shown += [line[:_LONGEST_LINE] for line in self._lines[path][number - 1 : number]]
            done = number
        return "\n".join(shown)

    def modules_in(self, chosen: Lines) -> list[str]:
        """Return the modules of which something is chosen."""
        touched = (r.module for r in self.regions if r.module and chosen.get(r.path, set()) & set(r.numbers))
        return list(dict.fromkeys(touched))

    def _leading(self, suspects: Sequence[Place], budget: int) -> list[list[Region]]:
        """Return the first suspects' own regions, and then their whole modules where those are small."""
        own = [r for place in suspects[:12] for r in self.regions if r.path == place.file and place.line in r.numbers]
        modules = [
            [r for r in self.regions if r.module == name] for name in dict.fromkeys(r.module for r in own if r.module)
        ]
        small = [
            group for group in modules if self._cost(self._with_context(group), {}) <= budget * _WHOLE_MODULE_SHARE
        ]
        return [*([region] for region in own[:5]), *small[:1], *([region] for region in own[5:]), *small[1:]]

    def _ordered(self, suspects: Sequence[Place]) -> list[Region]:
        """Return every region: the suspects', then breadth first those that write what these read, then the rest."""
        found = dict.fromkeys(r for p in suspects for r in self.regions if r.path == p.file and p.line in r.numbers)
        writers = defaultdict(list)
        for region in self.regions:
            for name in region.writes:
                writers[region.module, name].append(region)
        for region in (waiting := list(found)):
            feeding = [other for name in sorted(region.reads) for other in writers[region.module, name]]
            feeding += [other for other in self.regions if other.module in region.reads]
            waiting += (more := [other for other in dict.fromkeys(feeding) if other not in found])
            found |= dict.fromkeys(more)
        order = {name: rank for rank, name in enumerate(self.project.under_test)}
        # Tables of constants are long, and seldom at fault unless they are suspect.
        rest = sorted(self.regions, key=lambda r: (len(r.reads) < 3, order.get(r.module, -1)))
        return list(found | dict.fromkeys(rest))

    def _with_context(self, regions: Sequence[Region]) -> Lines:
        """Return the regions' lines, the heads of the blocks around them, and the declarations of what they use."""
        chosen: Lines = defaultdict(set)
        for region in regions:
            chosen[region.path] |= {*region.numbers, *self._enclosing(region)} & self._worth[region.path]
            for name in region.reads:
                for path, number in self._declarations[region.module, name] or self._declarations["", name]:
                    chosen[path].add(number)
        return chosen

    def _enclosing(self, region: Region) -> Iterator[int]:
        """Yield the lines above a region that are indented less and less, up to the module's first."""
        code, depth = self._code[region.path], None
        head = self._heads.get((region.path, region.module), region.first + 1)
        for number in range(region.first, head - 1, -1):
            line = code[number - 1].expandtabs()
            indent = len(line) - len(line.lstrip())
            if (
                line.strip()
                and not line.lstrip().startswith("`")
                and (number == head or depth is None or indent < depth)
            ):
                depth = indent
                yield number

    def _cost(self, more: Lines, chosen: Lines) -> int:
        new = [(path, n) for path, numbers in more.items() for n in numbers - chosen.get(path, set())]
        gaps = sum(
            n - 1 not in more[path] and n - 1 not in chosen.get(path, ()) and n - 1 in self._worth[path]
            for path, n in new
        )
        return count_tokens("\n".join(self._lines[path][n - 1][:_LONGEST_LINE] for path, n in new)) + 12 * gaps

    def _worth_showing(self, path: Path) -> Iterator[int]:
        """Yield the lines that hold the design's code or words: no blanks, rules, licence or testbench."""
        text, code, under_test = self.project.texts[path], self._code[path], self.project.under_test
        hidden: set[int] = set()
        start = 0
        for span in scanner.modules(text):
            first, last = (lines.position(text, offset)[0] for offset in (span.start, span.end))
            if span.name not in under_test:
                hidden.update(range(start + 1, last + 1))
            elif path in self.project.testbench:
                hidden.update(n for n in range(start + 1, first) if code[n - 1].strip())
            start = last
        hidden.update(range(start + 1, len(code) + 1) if path in self.project.testbench else ())
        banner = next(
            (n for n, line in enumerate(code) if re.match(r"\s*(?:module|package|`define\s+\w+\s+\S)", line)), 0
        )
        prose = [re.sub(r"^\W*|[\s*/]*$", "", line) for line in self._lines[path][:banner]]
        kept = set(without_licence("\n".join(prose)).split("\n"))
        hidden.update(n for n, line in enumerate(prose, 1) if line not in kept and not code[n - 1].strip())
        for number, line in enumerate(self._lines[path], 1):
            is_directive = not code[number - 1].strip() and re.match(r"\s*(?://+|/?\*+)\s*@", line)
            if number not in hidden and not is_directive and (code[number - 1].strip() or _SAYS_SOMETHING.search(line)):
                yield number

    def _regions(self, path: Path) -> Iterator[Region]:
        text, code = self.project.texts[path], self._code[path]
        done = 0
        spans = [(s.name, lines.position(text, s.end)[0], self._cuts(text, s)) for s in scanner.modules(text)]
        for name, last, cuts in [*spans, ("", len(code), [])]:
            ends = [done]
            for cut in [*cuts, last]:
                while cut - ends[-1] > 1.5 * _REGION_LINES:
                    ends.append(ends[-1] + _REGION_LINES)
                if cut - ends[-1] >= _REGION_LINES / 4 or cut == last:
                    ends.append(cut)
            for before, end in pairwise(ends):
                if self._worth[path] & set(range(before + 1, end + 1)):
                    yield _region(path, name, before + 1, end, "".join(code[before:end]))
            done = max(done, last)

    @staticmethod
    def _cuts(text: str, span: scanner.ModuleSpan) -> list[int]:
        """Return the lines on which the module's header and members end."""
        source = parse(text[span.start : span.end])
        node = module_node(source)
        parts = [node.header, *node.members] if node else []
        return sorted({lines.position(text, span.start + source.span(part)[1])[0] for part in parts})


def _region(path: Path, module: str, first: int, last: int, code: str) -> Region:
    reads = {name for name in scanner.words(code) if not is_keyword(name, legacy=True)} | scanner.macro_uses(code)
    bare = " ".join(re.sub(r"\[[^\[\]]*\]", "", re.sub(r"\[[^\[\]]*\]", "", code)).split())
    writes = reads & set(re.findall(scanner.NAME, " ".join(a or b for a, b in _ASSIGNED.findall(bare))))
    if re.search(r"\.\s*\w+\s*\(", code) or (mentioned(code) & reads and "=" not in code):
        writes |= reads  # any connection of an instance may be an output
    return Region(path, module, first, last, frozenset(reads), frozenset(writes))
