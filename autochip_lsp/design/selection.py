"""A run of lines in a module, which is all that a repair may change."""

from dataclasses import dataclass

from autochip_lsp.design.design_file import Design
from autochip_lsp.errors import SetupError
from autochip_lsp.text import lines
from autochip_lsp.verilog import scanner
from autochip_lsp.verilog.module_interface import interface, module_node
from autochip_lsp.verilog.parser import find, kind, parse

_DECLARATIONS = (
    "DataDeclaration",
    "NetDeclaration",
    "ParameterDeclarationStatement",
    "TypedefDeclaration",
    "GenvarDeclaration",
    "FunctionDeclaration",
    "TaskDeclaration",
)


@dataclass(frozen=True)
class Selection:
    before: str
    text: str
    """From the first code of the selected lines to the last."""
    after: str

    @property
    def region(self) -> tuple[int, int]:
        return len(self.before), len(self.after)

    def part_of(self, module: str) -> str:
        return module[len(self.before) : len(module) - len(self.after)]

    def context(self) -> tuple[str, str]:
        """Return what a reader of the selection needs: the header with the declarations that it uses, and its block's head."""
        module = self.before + self.text + self.after
        source, start, end = parse(module), len(self.before), len(self.before) + len(self.text)
        node = module_node(source)
        members = [(member, *source.span(member)) for member in (node.members if node else ())]
        needed, shown = set(scanner.words(self.text)), []
        for member, first, last in reversed(members):
            if kind(member) in _DECLARATIONS and (last <= start or first >= end):
                names = {d.name.valueText for d in find(member, "Declarator")}
                if kind(member) in ("FunctionDeclaration", "TaskDeclaration"):
                    names = {source.text_of(member.prototype.name)}
                elif kind(member) == "TypedefDeclaration":
                    names.add(member.name.valueText)
                if names & needed:
                    shown.append(f"    {module[first:last]}")
                    needed |= scanner.words(module[first:last])
        inside = [module[first:start] for _, first, last in members if first < start < last]
        lead = lines.split(inside[0].rstrip()) if inside else []
        lead = lead if len(lead) <= 12 else [*lead[:4], "    // ...\n", *lead[-7:]]
        return "\n".join([interface(module).header, *reversed(shown)]), "".join(lead)


def select_lines(design: Design, first: int, last: int) -> Selection:
    """Return the selection of these lines of the file, from 1 and inclusive."""
    start = max(lines.line_span(design.text, first)[0], design.start)
    end = min(lines.line_span(design.text, last)[1], design.end)
    code = scanner.without_comments(design.text)[start:end]
    top, bottom = (lines.position(design.text, offset)[0] for offset in (design.start, design.end))
    if not code.strip() or first > bottom:
        message = f"Lines {first} to {last} hold no code of `{design.name}`, which is on lines {top} to {bottom}."
        raise SetupError(f"{message} Select lines inside it.", "bad-selection")
    start, end = start + len(code) - len(code.lstrip()), start + len(code.rstrip())
    return Selection(design.text[design.start : start], design.text[start:end], design.text[end : design.end])
