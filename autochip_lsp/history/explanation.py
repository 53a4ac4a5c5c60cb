"""An explanation whose first suspect is the change that broke the test."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, fields, replace

from autochip_lsp.cancel import Cancel
from autochip_lsp.design.project import Project
from autochip_lsp.explain import Explanation, explain
from autochip_lsp.explain.explanation import Failure, Suspect
from autochip_lsp.explain.trace.window import Window, shortened
from autochip_lsp.history.changes import Change
from autochip_lsp.history.regression import History, history_of, modules_of
from autochip_lsp.judge import Judge, Verdict
from autochip_lsp.results.explanation import ChangeInfo, HistoryInfo
from autochip_lsp.text import lines
from autochip_lsp.text.diagnostic import Diagnostic, Place
from autochip_lsp.verilog.scanner import without_comments

_GUILTY_SHARE = 0.95


@dataclass(frozen=True, kw_only=True)
class RegressionExplanation(Explanation):
    notes: tuple[Diagnostic, ...]
    """One for each guilty change."""
    told: tuple[str, ...]
    """The same for a model."""

    def diagnostics(self, module: Place | None = None, code: str = "mismatch") -> tuple[Diagnostic, ...]:
        return (*super().diagnostics(module, code), *self.notes)

    def feedback(self) -> str:
        heading = "The test passed before these changes. Correct them, and keep what they were meant to do:"
        return "\n".join([super().feedback(), heading, *(f"- {line}" for line in self.told[:4])])


def explain_own(judge: Judge, verdict: Verdict, cancel: Cancel | None = None) -> Explanation | None:
    """Explain the verdict on the user's own design, with what history tells."""
    history = history_of(judge, verdict, cancel)
    explanation = explain(judge, None, verdict, cancel, quick=bool(history and history.guilty))
    if history is None or not history.guilty:
        return explanation
    project = judge.snapshot
    guilty = tuple(_suspect(judge, change, _GUILTY_SHARE / len(history.guilty)) for change in history.guilty)
    if explanation is None or not explanation.failures:
        explanation = Explanation((_failure(verdict, history, guilty),), project.design.name)
    failures = tuple(
        replace(one, suspects=(*guilty, *_others(one, guilty)), confident=True) for one in explanation.failures
    )
    elsewhere = guilty[0] if all(one.module != explanation.module for one in guilty) else None
    explanation = replace(explanation, failures=failures, elsewhere=elsewhere)
    return RegressionExplanation(
        **{field.name: getattr(explanation, field.name) for field in fields(explanation)},
        notes=tuple(_notes(project, history)),
        told=tuple(described(change, 160) for change in history.guilty),
    )


def described(change: Change, characters: int = 80) -> str:
    """Return what the user did, as a clause."""
    skipped = 0
    if max(len(change.old), len(change.new)) > characters:
        shared = len(os.path.commonprefix([change.old, change.new]))
        skipped = change.new.rfind(" ", 0, max(shared - characters // 3, 0)) + 1
    lead = "..." if skipped else ""
    old, new = (f"`{lead}{shortened(text[skipped:], characters).lstrip('`')}`" for text in (change.old, change.new))
    return (
        f"{old} became {new}"
        if change.old and change.new
        else f"{new} was added"
        if change.new
        else f"{old} was removed"
    )


def place_of_change(project: Project, change: Change) -> Place:
    return Place.of_span(change.path, project.texts[change.path], change.start, change.end)


def history_info(project: Project, history: History) -> HistoryInfo:
    changes = [ChangeInfo.of(place_of_change(project, one), old=one.old, new=one.new) for one in history.guilty]
    version = history.version
    return HistoryInfo.of(history, since=version and version.name, commit=version and version.commit, changes=changes)


def _suspect(judge: Judge, change: Change, score: float) -> Suspect:
    """Return the whole lines of the change."""
    text, place = judge.snapshot.texts[change.path], place_of_change(judge.snapshot, change)
    start, end = lines.line_span(text, place.line)[0], lines.line_span(text, place.end_line)[1]
    start = end - len(text[start:end].lstrip())
    end = max(start + len(without_comments(text)[start:end].rstrip()), start)
    module = modules_of(judge, [change])[0]
    return Suspect(Place.of_span(change.path, text, start, end), module, start, end, text[start:end], score)


def _others(failure: Failure, guilty: tuple[Suspect, ...]) -> Iterator[Suspect]:
    for one in failure.suspects:
        if not any(one.place.file == g.place.file and one.start < g.end and g.start < one.end for g in guilty):
            yield replace(one, score=one.score * (1 - _GUILTY_SHARE))


def _failure(verdict: Verdict, history: History, guilty: tuple[Suspect, ...]) -> Failure:
    """Return a failure for a run that could not be traced. The run that passed stands for what is expected."""
    parting = history.parting
    return Failure(
        output=parting.signal if parting else guilty[0].module,
        time=parting.time if parting else 0,
        cycle=None,
        actual=parting.new if parting else "failing",
        expected=parting.old if parting else None,
        mismatches=None,
        samples=None,
        pattern=None,
        suspects=guilty,
        check=next((place for d in verdict.diagnostics if d.code == "mismatch" for place, _ in d.related), None),
        window=Window(),
    )


def _notes(project: Project, history: History) -> Iterator[Diagnostic]:
    assert history.version is not None
    count = len(history.guilty)
    which = "this" if count == 1 else f"these {count} changes"
    others = {0: "", 1: ", and the other change kept"}.get(
        history.harmless, f", and the other {history.harmless} changes kept"
    )
    for change in history.guilty:
        message = f"Since {history.version.name}, {described(change)}. The test passes with {which} undone{others}."
        if history.parting and change is history.guilty[0]:
            message += f" {history.parting.sentence}"
        yield Diagnostic(place_of_change(project, change), "information", "regression", message)
