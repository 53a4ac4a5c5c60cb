"""Checking one test: its verdict, with every fault on the line that causes it.

What explains a failure is imported only for one, so that a passing check starts sooner.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from autochip_lsp.api.caller import Caller
from autochip_lsp.api.testbench_changes import note_result
from autochip_lsp.cancel import Cancel
from autochip_lsp.design.project import Project
from autochip_lsp.errors import SetupError
from autochip_lsp.history.versions import remember
from autochip_lsp.judge import Judge, Verdict
from autochip_lsp.judge.error_attribution import in_module
from autochip_lsp.results.commands import CheckResult, ListedTest
from autochip_lsp.results.explanation import HistoryInfo
from autochip_lsp.results.verdict import SETUP_STATUSES
from autochip_lsp.settings import Settings
from autochip_lsp.simulators.message_kinds import is_about
from autochip_lsp.text.diagnostic import Diagnostic, Place
from autochip_lsp.verilog.lint import confirmed, lint

if TYPE_CHECKING:
    from autochip_lsp.explain import Explanation

__all__ = [
    "Examination",
    "Verdict",
    "check_file",
    "check_project",
    "check_result",
    "corrected_by",
    "examine",
    "listed_test",
    "reconcile",
    "verdict_sentence",
    "with_history",
]

R = TypeVar("R", bound=CheckResult)
_FROM_ICARUS = ("compile-error", "compile-warning", "unsupported")


@dataclass(frozen=True)
class Examination:
    verdict: Verdict
    explanation: "Explanation | None" = None
    history: HistoryInfo | None = None

    @property
    def label(self) -> str:
        """The verdict in two or three words, for a code lens or a table."""
        verdict = self.verdict
        if verdict.passed and verdict.samples:
            return f"passes {verdict.samples}/{verdict.samples}"
        if verdict.mismatches:
            return "1 mismatch" if verdict.mismatches == 1 else f"{verdict.mismatches} mismatches"
        if any(diagnostic.code in ("needs-command", "untrusted") for diagnostic in verdict.diagnostics):
            return "not simulated"
        return "not written yet" if verdict.status == "no-module" else verdict.summary


def check_project(
    project: Project,
    settings: Settings,
    cancel: Cancel | None = None,
    confined: bool = False,
    on_verdict: Callable[[Examination], None] | None = None,
    hang_patience: float | None = None,
) -> Examination:
    """Compile, simulate and explain. With `confined`, a simulation that might write the user's files is not run.

    Where the explanation may take seconds, `on_verdict` first gets the verdict alone.
    """
    judge = Judge(project, settings, confined)
    judge.hang_patience = hang_patience
    if on_verdict:
        from autochip_lsp.explain.explainer import is_slow_to_explain

        if is_slow_to_explain(project, verdict := judge.check(cancel)):
            on_verdict(Examination(verdict))
    return examine(judge, cancel)


def corrected_by(examination: Examination, project: Project, patch: Mapping[Path, str]) -> Examination:
    """Return the examination with the lines that a passing fix changes as its first suspects."""
    from autochip_lsp.explain.suspects import with_repair

    if examination.explanation is None or not patch.keys() <= project.texts.keys():
        return examination
    old, verdict = examination.explanation, examination.verdict
    new = with_repair(old, project, patch)
    code = next((one.code for one in verdict.diagnostics if one.code.startswith("limit-")), "mismatch")
    before, after = (one.diagnostics(project.design.place, code) for one in (old, new))
    others = (one for one in verdict.diagnostics if one not in before and one.code != code)
    return replace(examination, verdict=replace(verdict, diagnostics=(*after, *others)), explanation=new)


def check_file(
    caller: Caller,
    path: Path,
    cancel: Cancel | None = None,
    *,
    module: str | None = None,
    named: Mapping[str, Sequence[Path]] | None = None,
) -> CheckResult:
    """Run the test of a design or a testbench. It always simulates."""
    project, settings = caller.open(path, module, named)
    found = check_project(project, settings, cancel, caller.confined(project))
    return with_history(check_result(project, found), project, settings, caller, cancel)


def check_result(project: Project, examination: Examination) -> CheckResult:
    design, verdict = project.design, examination.verdict
    return CheckResult.of(
        verdict,
        examination,
        file=design.path,
        module=design.name,
        summary=verdict_sentence(design.name, verdict),
        test=listed_test(project) if project.test_files or project.oracle else None,
        failing_lines=verdict.failures,
    )


def listed_test(project: Project) -> ListedTest:
    design, oracle = project.design, project.oracle
    place, name = design.place, next(iter(project.tops), design.name)
    if oracle:
        place, name = oracle.place, f"{oracle.subject} against {oracle.path.name}"
    elif project.cocotb:
        place, name = Place(project.cocotb.named), f"{project.cocotb.top or name} (cocotb)"
    elif unit := project.units.get(name):
        place = Place.of_span(unit.path, project.texts[unit.path], unit.start, unit.start)
    elif project.testbench:
        place = Place(project.testbench[0])
    name += f" ({', '.join(project.values('param'))})" if project.values("param") else ""
    return ListedTest.of(place, id=f"{place.file}::{name}", name=name, module=design.name, design_file=design.path)


def with_history(result: R, project: Project, settings: Settings, caller: Caller, cancel: Cancel | None = None) -> R:
    """Remember a failure. Return a pass with how its test has changed since the last one, if it has."""

    def rerun(texts: dict[Path, str]) -> bool | None:
        earlier = replace(caller, buffers={**caller.buffers, **texts})
        named: dict[str, Sequence[Path]] = {"testbench": project.test_files}
        if project.oracle:
            named[project.oracle.kind] = [project.oracle.path]
        try:
            old, _ = earlier.open(project.design.path, project.design.name, named)
            status = Judge(old, settings, caller.confined(old)).check(cancel).status
        except SetupError:
            return None
        return {"pass": True, "mismatch": False, "timeout": False}.get(status)

    change = note_result(project, result.status, rerun)
    return replace(result, testbench_change=change, summary=f"{result.summary} {change.message}") if change else result


def verdict_sentence(name: str, verdict: Verdict) -> str:
    """Return the verdict as a sentence, with the first error where the set-up is at fault."""
    errors = [diagnostic.message for diagnostic in verdict.diagnostics if diagnostic.severity == "error"]
    return " ".join([f"{name} {verdict.summary}.", *(errors[:1] if verdict.status in SETUP_STATUSES else [])])


def examine(judge: Judge, cancel: Cancel | None = None) -> Examination:
    verdict = judge.check(cancel)
    if verdict.broken_answer:
        # Imported here, since it brings in all of local repair.
        from autochip_lsp.rivals.answering import contradicted

        verdict = contradicted(judge, verdict, cancel)
    remember(judge, verdict)
    found = _explained(judge, verdict, cancel) if verdict.status in ("mismatch", "timeout") else Examination(verdict)
    if judge.project.problems or judge.project.design.generate:
        return found
    diagnostics = tuple(reconcile(_lint(judge.project), found.verdict.diagnostics))
    return replace(found, verdict=replace(found.verdict, diagnostics=diagnostics))


def _explained(judge: Judge, verdict: Verdict, cancel: Cancel | None) -> Examination:
    from autochip_lsp.explain import Trace
    from autochip_lsp.explain.explanation import explanation_applied
    from autochip_lsp.history import explain_own, history_of
    from autochip_lsp.history.explanation import history_info

    explanation = explain_own(judge, verdict, cancel)
    history = history_of(judge, verdict, cancel)
    if explanation and explanation.failures[0].is_open and not (history and history.guilty):
        # Imported here, since it brings in all of local repair.
        from autochip_lsp.repair.better_suspects import with_first_lead

        explanation = with_first_lead(judge, verdict, explanation, cancel)
    verdict = explanation_applied(verdict, explanation)
    if history and history.note and judge.settings.since:
        ignored = Diagnostic(judge.project.design.place, "warning", "no-history", history.note)
        verdict = replace(verdict, diagnostics=(*verdict.diagnostics, ignored))
    return Examination(
        verdict,
        explanation and replace(explanation, trace=Trace()),
        history_info(judge.snapshot, history) if history else None,
    )


def _lint(project: Project) -> list[Diagnostic]:
    found = lint(project.files(with_testbench=False), project.design.path, quiet=True)
    return [diagnostic for diagnostic in found if in_module(project, diagnostic.place, project.design.module)]


def reconcile(slang: Sequence[Diagnostic], icarus: Sequence[Diagnostic]) -> list[Diagnostic]:
    """Merge the two tools' diagnostics, so that each fault is there once.

    Icarus decides whether there is an error at all, and slang has the better ranges.
    """
    files = {diagnostic.place.file for diagnostic in slang}
    failed = [d for d in icarus if d.severity == "error" and d.code in _FROM_ICARUS and d.place.file in files]
    slang = confirmed(slang, {d.place.line for d in failed})
    exact = [d for d in slang if failed or (d.severity != "error" and d.code != "nonstandard")]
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
