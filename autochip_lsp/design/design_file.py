"""The designs in a file: each module with the spec comment above it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from autochip_lsp.design.directives import Argument, Directive, read_directive
from autochip_lsp.design.licence import without_licence
from autochip_lsp.errors import SetupError
from autochip_lsp.text import lines
from autochip_lsp.text.diagnostic import Place
from autochip_lsp.verilog import scanner
from autochip_lsp.verilog.module_interface import interface, mentioned

_DECORATION = re.compile(r"\s*(?://+!?|/\*+!?|\*+(?!\w))?")
_UNIT_END = re.compile(r"\bend(?:package|interface|primitive|program|class|function|task)\b")


@dataclass(frozen=True)
class Design:
    """One module of a file. With only a spec, the span is empty and lies where the module will go."""

    path: Path
    text: str
    """The whole file."""
    name: str
    start: int
    end: int
    spec: str = ""
    directives: tuple[Directive, ...] = ()

    @property
    def module(self) -> str:
        return self.text[self.start : self.end]

    @property
    def generate(self) -> bool:
        """Whether there is no body yet to repair."""
        return not self.module or not interface(self.module).has_body

    @property
    def place(self) -> Place:
        """The module's name, or the last line of the spec."""
        if spans := scanner.modules(self.module):
            start = self.start + spans[0].name_start
            return Place.of_span(self.path, self.text, start, start + len(spans[0].name))
        return Place.of_line(self.path, self.text, lines.position(self.text, len(self.text[: self.end].rstrip()))[0])

    def arguments(self, name: str) -> list[Argument]:
        return [a for d in self.directives if d.name == name and not d.problem for a in d.arguments]

    def with_module(self, module: str) -> str:
        """Return the whole file with `module` in place of this one."""
        before, after = self.text[: self.start], self.text[self.end :]
        if module and not self.module:
            ending = lines.newline(self.text)
            module = ("" if not before or before[-1] in "\r\n" else ending) + module + ending
        return before + module + after


def read_designs(path: Path, text: str) -> tuple[Design, ...]:
    """Return every module of the file, and a last comment that asks for one more."""
    designs, gap = [], 0
    for span in scanner.modules(text):
        designs.append(Design(path, text, span.name, span.start, span.end, *_comment(text, gap, span.start)))
        gap = span.end
    spec, directives = _comment(text, gap, len(text))
    if directives or not designs:
        closer = re.search(r"`endif\s*\Z", scanner.code(text))
        end = closer.start() if closer else len(text)
        designs.append(Design(path, text, "", end, end, spec, directives))
    return tuple(designs)


def choose_design(path: Path, text: str, module: str | None = None) -> Design:
    """Return the module of that name; without a name, the one that the file is plainly about."""
    designs = list(read_designs(path, text))
    names = ", ".join(design.name for design in designs if design.name)
    if module:
        if named := [design for design in designs if design.name == module]:
            return named[0]
        if (last := designs[-1]).name == "":
            return Design(path, text, module, last.start, last.end, last.spec, last.directives)
        raise SetupError(f"{path.name} has no module `{module}`. Name one of: {names}.", "unknown-module")
    if len(designs) > 1:
        designs = [design for design in designs if not is_testbench(design)] or designs
        designs = [design for design in designs if design.arguments("testbench")] or designs
        used = set().union(*(mentioned(design.module) - {design.name} for design in designs))
        designs = [design for design in designs if design.name not in used] or designs
        designs = [design for design in designs if design.spec or design.directives] or designs
    if len(designs) > 1:
        raise SetupError(f"{path.name} holds several modules: {names}. Choose one with --module.", "several-modules")
    return designs[0]


def is_testbench(design: Design) -> bool:
    """Return True for a module with a body and no ports, which can be nothing else."""
    code = scanner.code(design.module)
    return bool(code) and not scanner.has_ports(code) and bool(re.search(r";\s*(?!endmodule)\S", code))


def _comment(text: str, start: int, end: int) -> tuple[str, tuple[Directive, ...]]:
    prose: list[str] = []
    directives: list[Directive] = []
    for offset, line in comment_lines(text, start, end):
        directive = read_directive(line, offset)
        if directive is None:
            prose.append(line.removeprefix(" ").rstrip() if re.search(r"[^\s*/=#~_-]", line) or "---" in line else "")
            continue
        if directive.name == "spec" and not any(earlier.name == "spec" for earlier in directives):
            prose.clear()
        if directive.name == "spec":
            prose += [argument.text for argument in directive.arguments]
        directives.append(directive)
    spec = re.sub(r"\n{3,}", "\n\n", "\n".join(prose)).strip("\n")
    if not any(directive.name == "spec" for directive in directives):
        spec = without_licence(spec)
    return (spec if re.search(r"\w", spec) else ""), tuple(directives)


def comment_lines(text: str, start: int, end: int) -> Iterator[tuple[int, str]]:
    """Yield the lines of the comments that stand on their own in a gap between modules, without their markers."""
    code = scanner.code(text)
    start = max([start, *(found.end() for found in _UNIT_END.finditer(code, start, end))])
    for first, last in scanner.comments(text[start:end]):
        offset = start + first
        if code[lines.line_span(text, lines.position(text, offset)[0])[0] : offset].strip():
            continue
        comment = text[offset : start + last]
        block = comment.startswith("/*")
        for line in lines.split(re.sub(r"\*+/\Z", "", comment) if block else comment):
            marker = _DECORATION.match(line)
            skip = marker.end() if marker and marker.group().strip() else 0
            yield offset + skip, line[skip:].rstrip("\r\n")
            offset += len(line)
