"""Repairs from the last version that passed: correcting the change that broke the test, or else undoing it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from autochip_lsp.cancel import Cancel, Cancelled, Deadline
from autochip_lsp.design.patch import Patch
from autochip_lsp.history import History, history_of
from autochip_lsp.history.changes import Change, changes_between, joined, undone
from autochip_lsp.history.explanation import described, place_of_change
from autochip_lsp.history.parting import dump_of, first_parting
from autochip_lsp.history.regression import modules_of
from autochip_lsp.history.undo import careful_undo
from autochip_lsp.judge import Judge, Verdict
from autochip_lsp.repair.confirmer import Confirmer, DesignRepair, place_of
from autochip_lsp.repair.design_search import DesignSearch
from autochip_lsp.verilog import scanner

_SECONDS = 4.0
_PURPOSEFUL = 6
"""An undo that takes away this many tokens loses something that the user meant. A smaller one corrects a slip."""


def history_repairs(judge: Judge, verdict: Verdict, confirmer: Confirmer, cancel: Cancel) -> Iterator[DesignRepair]:
    """Yield the repairs that history gives, best first. Each keeps every change that does the test no harm."""
    history = history_of(judge, verdict, cancel)
    if history is None or history.version is None or not history.guilty:
        return
    texts, passing = judge.snapshot.texts, history.version.texts
    undos = [careful_undo(texts, passing, changes) for changes in (history.guilty, history.least)]
    if (
        _lost_tokens(judge, undos[0]) < _PURPOSEFUL
        or undos[0] == undos[1]
        or not _acts_alike(judge, history, undos[1], cancel)
    ):
        # Part of an undo is code that nobody wrote, and may pass only because the test is weak.
        del undos[1]
    has_time = not isinstance(cancel, Deadline) or cancel.left > 2 * _SECONDS
    if has_time and (lost := _lost_tokens(judge, undos[-1])) >= _PURPOSEFUL:
        yield from _corrections(judge, verdict, history, lost, confirmer, cancel)
    if history.repeats:
        undos.append(careful_undo(texts, passing, (*history.guilty, *history.repeats)))
    for patch in reversed(undos):
        if passed := confirmer.passed(patch, cancel, trusted=True):
            taken_back = {path: changes_between(path, text, texts[path]) for path, text in patch.items()}
            told = (joined(texts[path], [one for one in some if not one.moved]) for path, some in taken_back.items())
            steps = tuple(_undoing(judge, history, one) for some in told for one in some)
            yield DesignRepair(
                patch, modules_of(judge, history.guilty)[0], steps, *passed, undo=True, from_history=True
            )


def _corrections(
    judge: Judge, verdict: Verdict, history: History, lost: int, confirmer: Confirmer, cancel: Cancel
) -> Iterator[DesignRepair]:
    """Yield an edit to the guilty lines that keeps more of them than the undo, and acts as the passing version did."""
    project, stop = judge.snapshot, Deadline(_SECONDS, cancel)
    places = [place_of_change(project, change) for change in history.least]
    guilty = {(place.file, line): 1.0 for place in places for line in range(place.line, place.end_line + 1)}
    search = DesignSearch(judge, verdict, guilty, only_suspects=True)
    try:
        while lead := search.next_lead(stop):
            patch = lead.patch(project)
            keeps_more = 2 * _lost_tokens(judge, patch) <= lost
            if keeps_more and (found := confirmer.repair(lead, cancel)) and _acts_alike(judge, history, patch, cancel):
                yield replace(found, from_history=True)
                return
    except Cancelled:
        cancel.check()


def _acts_alike(judge: Judge, history: History, patch: Patch, cancel: Cancel) -> bool:
    """Return True if the changed modules put out what they did, which is more than the testbench may check."""
    project, modules = judge.snapshot, modules_of(judge, history.guilty)
    outputs = {port for name in modules if (ports := project.interface_of(name)) for port in ports.names("output")}
    old, new = (dump_of(judge, one, modules, cancel) for one in (undone(project.texts, history.guilty), patch))
    return bool(old and new and not first_parting(judge.project, old, new, outputs, True, cancel))


def _lost_tokens(judge: Judge, patch: Patch) -> int:
    """Return how many tokens of the present code a patch takes away."""
    texts = judge.snapshot.texts
    changes: Sequence[Change] = [
        one for path, text in patch.items() for one in changes_between(path, text, texts[path])
    ]
    taken = (texts[one.path][edit.start : edit.end] for one in changes if not one.moved for edit in one.undo)
    return sum(len(scanner.tokens(text)) for text in taken)


def _undoing(judge: Judge, history: History, change: Change) -> str:
    assert history.version is not None
    where = place_of(judge.snapshot, (change.path, place_of_change(judge.snapshot, change).line))
    return f"undo of a change since {history.version.name}: {described(change)} ({where})"
