"""The queue of edits to one module, and the cheapest way to see which of them pass."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property

from autochip_lsp.cancel import Cancel
from autochip_lsp.judge import Judge, Verdict
from autochip_lsp.judge.batch.score import Trial
from autochip_lsp.judge.batch.screen import Screen
from autochip_lsp.repair.code_smells import lint_findings
from autochip_lsp.rivals.lockstep import find_lockstep
from autochip_lsp.rivals.nearby import Breadth, NearbyEdit
from autochip_lsp.rivals.ranking import Contender


class EditQueue:
    """The module is the design of `judge`. `example` is a text of it that compiles, and `verdict` is that text's."""

    def __init__(self, judge: Judge, example: str, verdict: Verdict) -> None:
        self.judge, self._example, self._verdict = judge, example, verdict
        self.waiting: list[tuple[NearbyEdit, Contender]] = []
        """Each edit with the fix that led to it, the cheapest last."""
        self.breadth = Breadth.NONE
        """Which single edits of the user's text have been queued."""
        self.lockstep = find_lockstep(judge, example) if verdict.passed else None
        self._screen: Screen | None = None

    @cached_property
    def warnings(self) -> Counter[str]:
        return lint_findings(self.judge.project, self.judge.project.design.module)

    def add(self, edits: Iterable[NearbyEdit], near: Contender) -> None:
        self.waiting = sorted([*self.waiting, *((edit, near) for edit in edits)], key=lambda pair: -pair[0].cost)

    def batch_size(self, wanted: int, cancel: Cancel | None) -> int:
        return wanted if self.lockstep else max(min(wanted, self._copies(cancel).size(self._example, Trial())), 1)

    def passing(self, modules: Sequence[str], cancel: Cancel | None) -> list[bool]:
        """Return whether each of these texts of the module seems to pass."""
        if self.lockstep and (passes := self.lockstep.passing(modules, cancel)) is not None:
            return passes
        return [bool(outcome and outcome.clean) for outcome in self._copies(cancel).run(modules, Trial(), cancel)]

    def _copies(self, cancel: Cancel | None) -> Screen:
        self._screen = self._screen or Screen(self.judge, self._example, self._verdict, cancel)
        return self._screen
