"""A draft as a file: its name, its mark, and the line that links it."""

from itertools import count
from pathlib import Path

from autochip_lsp.design.design_file import Design
from autochip_lsp.design.project import DRAFT_MARK
from autochip_lsp.design.workspace import Workspace
from autochip_lsp.text import edits, lines


def free_path(design: Design, workspace: Workspace) -> Path:
    suffix = ".v" if design.path.suffix.lower() == ".v" else ".sv"
    names = (f"{design.name}_tb{f'_{n}' * (n > 1)}{suffix}" for n in count(1))
    paths = (design.path.with_name(name) for name in names)
    return next(path for path in paths if not (workspace.exists(path) or path.exists() or path.is_symlink()))


def marked(code: str, model: str) -> str:
    return f"// {DRAFT_MARK} by {model}. Check it against the spec, then delete this line.\n{code.strip()}\n"


def directive(path: Path) -> str:
    return f"// @testbench {path.name}"


def linking(design: Design, path: Path) -> edits.TextEdit:
    """Return the edit that adds the @testbench directive just above the module."""
    text, ending = design.text, lines.newline(design.text)
    start = lines.line_span(text, lines.position(text, design.start)[0])[0]
    indent = text[start : design.start]
    if indent.strip():
        return edits.TextEdit(design.start, design.start, f"{ending}{directive(path)}{ending}")
    return edits.TextEdit(start, start, f"{indent}{directive(path)}{ending}")
