"""The files of a design, each parsed whole with the macros that the others give it."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from autochip_lsp.design.project import Project
from autochip_lsp.text import edits, lines
from autochip_lsp.text.edits import TextEdit
from autochip_lsp.verilog import scanner
from autochip_lsp.verilog.elaboration import FileSet
from autochip_lsp.verilog.syntax_tree import SyntaxNode, tree_of


@dataclass(frozen=True, eq=False)
class SourceFile:
    """`text` is the file after `skip` characters of macros from elsewhere. Nodes and edits count in `text`."""

    path: Path
    text: str
    skip: int

    @cached_property
    def tree(self) -> SyntaxNode:
        return tree_of(self.text)

    @cached_property
    def code(self) -> str:
        return scanner.without_comments(self.text)

    @cached_property
    def modules(self) -> dict[str, SyntaxNode]:
        return {node.parts[0].name: node for node in self.tree.find("ModuleDeclaration") if node.parts}

    @cached_property
    def _lines_above(self) -> int:
        return lines.position(self.text, self.skip)[0] - 1

    def line_of(self, offset: int) -> int:
        """Return the line of the user's file."""
        return lines.position(self.text, offset)[0] - self._lines_above

    def span_of(self, line: int) -> tuple[int, int]:
        return lines.line_span(self.text, line + self._lines_above)

    def in_file(self, changes: Iterable[TextEdit]) -> list[TextEdit]:
        """Return the same edits, counted in the user's file."""
        return [TextEdit(edit.start - self.skip, edit.end - self.skip, edit.text) for edit in changes]


def source_files(files: FileSet) -> dict[Path, SourceFile]:
    """Return every file of the set. None is parsed until its tree is asked for."""
    ordered = [*(path for path in files.texts if path not in files.roots), *files.roots]
    macros = {path: _outside_modules(files.texts[path]) for path in ordered if scanner.macros(files.texts[path])}
    defines = [f"`define {name} {value}" for name, value in files.defines.items()]
    found = {}
    for path, text in files.texts.items():
        others = [*defines, *(given for other, given in macros.items() if other != path)] if "`" in text else []
        prelude = "".join(f"{piece}\n" for piece in others)
        found[path] = SourceFile(path, prelude + text, len(prelude))
    return found


def module_paths(project: Project) -> dict[str, Path]:
    """Return the file of each module under the test."""
    design = project.design
    return {name: design.path if name == design.name else project.units[name].path for name in project.under_test}


def _outside_modules(text: str) -> str:
    bare = scanner.without_comments(text)
    inside = [(span.start, span.end) for span in scanner.modules(text)]
    definitions = scanner.definitions(text)
    kept = [
        TextEdit(start, end, "".join(f"\n{bare[a:b]}\n" for a, b in definitions if start <= a < end))
        for start, end in inside
    ]
    return "\n".join(line for line in edits.apply(bare, kept).splitlines() if line.strip())
