"""Mechanical fixes for compile errors, offered at once and without running Icarus."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from autochip_lsp.design.project import Project
from autochip_lsp.mutation.mutation import applied
from autochip_lsp.repair.quickfix.fix_table import mends
from autochip_lsp.text.diagnostic import Diagnostic, Place
from autochip_lsp.text.edits import TextEdit


@dataclass(frozen=True)
class QuickFix:
    title: str
    place: Place
    """Of the error that it answers, or of the module's name where that error lies in another file."""
    edits: tuple[TextEdit, ...]
    """By offset in the whole file."""


def quick_fixes(project: Project, diagnostics: Sequence[Diagnostic]) -> list[QuickFix]:
    """For the errors of the lint, of Icarus or of the project. A fix is listed once for each place that it answers."""
    design, fixes = project.design, []
    for diagnostic in _first_errors(diagnostics):
        for _, change in mends(project, design.module, [diagnostic]):
            if applied(design.module, change) is not None:
                place = diagnostic.place if diagnostic.place.file == design.path else design.place
                moved = (
                    TextEdit(design.start + edit.start, design.start + edit.end, edit.text) for edit in change.edits
                )
                fixes.append(QuickFix(change.sentence[0].upper() + change.sentence[1:], place, tuple(moved)))
    return list({(fix.place.line, fix.edits): fix for fix in fixes}.values())


def _first_errors(diagnostics: Sequence[Diagnostic]) -> list[Diagnostic]:
    """The first errors only, to keep the answer instant on a file with hundreds."""
    # An editor shows what only Icarus lacks as a note, and there are workarounds for some of that.
    errors = (d for d in diagnostics if d.severity == "error" or d.code == "unsupported")
    return [replace(diagnostic, severity="error") for diagnostic in errors][:20]
