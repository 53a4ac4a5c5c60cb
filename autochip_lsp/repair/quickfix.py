"""Mechanical fixes for compile errors, offered at once."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from autochip_lsp.design.project import Project
from autochip_lsp.verilog.diagnostic import Diagnostic, Place
from autochip_lsp.verilog.edits import Edit


@dataclass(frozen=True)
class QuickFix:
    title: str
    place: Place
    edits: tuple[Edit, ...]
    """By offset in the whole file."""


def quick_fixes(project: Project, diagnostics: Sequence[Diagnostic]) -> list[QuickFix]:
    design, fixes = project.design, []
    for diagnostic in diagnostics:
        if wanted := re.match(r"The testbench instantiates `(\w+)`", diagnostic.message):
            start = design.text.index(design.name, design.start + len("module"))
            edit = Edit(start, start + len(design.name), wanted[1])
            fixes.append(QuickFix(f"Rename the module to `{wanted[1]}`", design.place, (edit,)))
    return fixes
