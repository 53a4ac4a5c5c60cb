"""Checking one test: its verdict, with every fault on the line that causes it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from autochip_lsp.cancel import Cancel
from autochip_lsp.design.project import Project
from autochip_lsp.explain import Explanation, Trace, explain
from autochip_lsp.explain.explanation import explanation_applied, suspect_outside
from autochip_lsp.judge import Judge, Verdict
from autochip_lsp.judge.error_attribution import in_module
from autochip_lsp.results.commands import CheckResult
from autochip_lsp.results.verdict import SETUP_STATUSES
from autochip_lsp.settings import Settings
from autochip_lsp.simulators.message_kinds import is_about
from autochip_lsp.text.diagnostic import Diagnostic
from autochip_lsp.verilog.lint import lint

__all__ = [
    "Examination",
    "Explanation",
    "Verdict",
    "check_project",
    "check_result",
    "examine",
    "reconcile",
    "suspect_outside",
    "verdict_sentence",
]

_FROM_ICARUS = ("compile-error", "compile-warning", "unsupported")


@dataclass(frozen=True)
class Examination:
    verdict: Verdict
    explanation: Explanation | None = None

    @property
    def label(self) -> str:
        """The verdict in two or three words, for a code lens or a table."""
        verdict = self.verdict
        if verdict.passed and verdict.samples:
            return f"passes {verdict.samples}/{verdict.samples}"
        if verdict.mismatches:
            return "1 mismatch" if verdict.mismatches == 1 else f"{verdict.mismatches} mismatches"
        if any(diagnostic.code == "needs-command" for diagnostic in verdict.diagnostics):
            return "not simulated"
        return "not written yet" if verdict.status == "no-module" else verdict.summary


def check_project(
    project: Project, settings: Settings, cancel: Cancel | None = None, confined: bool = False
) -> Examination:
    """Compile, simulate and explain. With `confined`, a simulation that might write the user's files is not run."""
    return examine(Judge(project, settings, confined), cancel)


def check_result(project: Project, examination: Examination) -> CheckResult:
    design, verdict = project.design, examination.verdict
    summary = verdict_sentence(design.name, verdict)
    return CheckResult.of(verdict, examination, file=design.path, module=design.name, summary=summary)


def verdict_sentence(name: str, verdict: Verdict) -> str:
    """Return the verdict as a sentence, with the first error where the set-up is at fault."""
    errors = [diagnostic.message for diagnostic in verdict.diagnostics if diagnostic.severity == "error"]
    return " ".join([f"{name} {verdict.summary}.", *(errors[:1] if verdict.status in SETUP_STATUSES else [])])


def examine(judge: Judge, cancel: Cancel | None = None) -> Examination:
    verdict = judge.check(cancel)
    explanation = explain(judge, None, verdict, cancel) if verdict.status == "mismatch" else None
    verdict = explanation_applied(verdict, explanation)
    if not judge.project.problems and not judge.project.design.generate:
        verdict = replace(verdict, diagnostics=tuple(reconcile(_lint(judge.project), verdict.diagnostics)))
    return Examination(verdict, explanation and replace(explanation, trace=Trace()))


def _lint(project: Project) -> list[Diagnostic]:
    found = lint(project.files(with_testbench=False), project.design.path)
    return [diagnostic for diagnostic in found if in_module(project, diagnostic.place, project.design.module)]


def reconcile(slang: Sequence[Diagnostic], icarus: Sequence[Diagnostic]) -> list[Diagnostic]:
    """Merge the two tools' diagnostics, so that each fault is there once.

    Icarus decides whether there is an error at all, and slang has the better ranges.
    """
    files = {diagnostic.place.file for diagnostic in slang}
    failed = [d for d in icarus if d.severity == "error" and d.code in _FROM_ICARUS and d.place.file in files]
    exact = [d for d in slang if d.severity != "error" or failed]
    errors = {(d.place.file, d.place.line) for d in exact if d.severity == "error"}
    marked = {(d.place.file, d.place.line) for d in exact}
    # After a syntax error Icarus names lines before and after the fault.
    garbled = any(d.code == "syntax" for d in exact) and any(is_about(d.message, "syntax-error") for d in failed)

    def is_said(diagnostic: Diagnostic) -> bool:
        at = (diagnostic.place.file, diagnostic.place.line)
        if diagnostic.code == "compile-error":
            return at in errors or (garbled and diagnostic in failed)
        return diagnostic.code == "compile-warning" and at in marked

    rest = [diagnostic for diagnostic in icarus if not is_said(diagnostic)]
    # Icarus follows one error with others on the same line that only restate it.
    first = {(d.place, d.code): d for d in reversed(rest) if d.code == "compile-error"}
    rest = [d for d in rest if first.get((d.place, d.code), d) is d]
    return sorted(dict.fromkeys([*rest, *exact]), key=lambda diagnostic: diagnostic.severity != "error")
