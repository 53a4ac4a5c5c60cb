"""The repairs of a whole design, held to one module: from history, and for a large module or a long test."""

import math
from collections import deque
from dataclasses import dataclass

from autochip_lsp.cancel import Cancel
from autochip_lsp.design.patch import module_patch
from autochip_lsp.explain import Explanation, explain
from autochip_lsp.judge import Judge, Verdict
from autochip_lsp.repair.confirmer import Confirmer
from autochip_lsp.repair.design_search import DesignSearch
from autochip_lsp.repair.from_history import history_repairs
from autochip_lsp.repair.solved_constants import solved_numbers
from autochip_lsp.repair.suspicion import suspect_lines
from autochip_lsp.repair.validate import Repair

_SLOW_SECONDS = 0.3


@dataclass(frozen=True)
class _Offer:
    module: str
    start: int
    """Where the module stands in its file."""
    after: int
    """How much of the file follows it."""
    search: DesignSearch
    confirmer: Confirmer
    most_runs: float


class HeldToModule:
    """`region` is the length of the start and of the end of each offered module that must stay as they are."""

    def __init__(self, judge: Judge, region: tuple[int, int]) -> None:
        self._judge, self._region = judge, region
        self._new: deque[tuple[str, Verdict, Explanation | None, float]] = deque()
        self._offers: list[_Offer] = []
        self._own: Verdict | None = None

    def offer_own(self, verdict: Verdict) -> None:
        self._own = verdict

    def from_history(self, cancel: Cancel) -> Repair | None:
        """Return, once, the best repair that history has for the user's own module."""
        if self._own is None:
            return None
        verdict, design = self._own, self._judge.snapshot.design
        head, tail = design.text[: design.start + self._region[0]], design.text[design.end - self._region[1] :]
        confirmer, repair = Confirmer(self._judge, verdict), None
        for found in history_repairs(self._judge, verdict, confirmer, cancel):
            text = found.patch.get(design.path, "")
            if len(found.patch) == 1 and text.startswith(head) and text[len(head) :].endswith(tail):
                module = text[design.start : len(text) - len(design.text) + design.end]
                repair = Repair(module, found.verdict, design.module, found.steps, found.stimulus, found.undo)
                break
        self._own = None
        return repair

    def offer(
        self, module: str, verdict: Verdict, explanation: Explanation | None, most_runs: float = math.inf
    ) -> None:
        self._new.append((module, verdict, explanation, most_runs))

    def work(self, turn: Cancel, stop: Cancel) -> Repair | None:
        """Return a confirmed pass, or None if nothing is left to try. A lead that is in hand may outlast the turn."""
        while self._new or self._offers:
            if self._new:
                self._offers.append(self._taken(*self._new[0], turn))
                self._new.popleft()
                continue
            offer = min(self._offers, key=lambda one: one.search.rank)
            if (lead := offer.search.next_lead(turn, offer.most_runs)) is None:
                self._offers.remove(offer)
            elif found := offer.confirmer.repair(lead, stop):
                text = found.patch[self._judge.snapshot.design.path]
                module = text[offer.start : len(text) - offer.after]
                # A model's module is the user's own to the confirmer, so the run's judge has the last word.
                own = offer.module == self._judge.snapshot.design.module
                if (verdict := found.verdict if own else self._judge.verdict(module, stop)).passed:
                    return Repair(module, verdict, offer.module, found.steps, found.stimulus)
        return None

    def _taken(
        self, module: str, verdict: Verdict, explanation: Explanation | None, most_runs: float, cancel: Cancel
    ) -> _Offer:
        design, judge = self._judge.snapshot.design, self._judge
        if explanation is None and verdict.seconds < _SLOW_SECONDS:
            explanation = explain(judge, module, verdict, cancel)
        whole = design.with_module(module)
        start = whole.index(module, design.start)
        after = len(whole) - start - len(module)
        if module != design.module:
            judge = judge.patched(module_patch(judge.snapshot, module))
        scope = design.path, start + self._region[0], after + self._region[1]
        search = DesignSearch(judge, verdict, suspect_lines(explanation), scope, numbers=solved_numbers(explanation))
        return _Offer(module, start, after, search, Confirmer(judge, verdict), most_runs)
