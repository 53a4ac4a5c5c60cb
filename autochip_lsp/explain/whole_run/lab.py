"""Running the test with an edit in place, and what the outcome says of that edit."""

from abc import ABC, abstractmethod
from bisect import bisect_right
from collections.abc import Collection, Sequence
from contextlib import AbstractContextManager
from typing import Literal, NamedTuple, Protocol

from autochip_lsp.explain.whole_run.baseline import FailingRun
from autochip_lsp.explain.whole_run.scoreboard import Outcome
from autochip_lsp.rtl.ir.netlist import StatementInstance
from autochip_lsp.rtl.simulation.schedule import Replacement, Schedule
from autochip_lsp.testbench.generate.replay import testbench as replay
from autochip_lsp.testbench.log.parser import read_output

PASSES = 3000.0
"""How much likelier a hypothesis is once the whole test passes with it."""
PASSES_SO_FAR = 1200.0
"""The run was left with no failure. It may never end."""
WIDE_CHECK, _NARROW_CHECK = 1000.0, 6.0
_LEFT_THE_RECORDING = 30.0
"""The design did something else before the check, and only the real test could tell what would follow."""
SETUP = 6000
SLACK = 60_000
_WIDE = 32
_SCREENS = 150

Effect = Literal["further", "changed", "same", "earlier"]
"""The test got past its failure; failed there with other values, or with the same; or did not get so far."""
End = Literal["finished", "failed", "hang", "cut"]


class Trial(NamedTuple):
    effect: Effect
    factor: float = 0
    """How much likelier it makes the hypothesis."""
    reach: int = 0
    """How many statements of the design ran that never did in the failing run."""
    passes: bool = False
    """The run had no failure, however little it checked."""


class Tally(Protocol):
    lines: list[str]
    failures: list[Outcome]

    @property
    def passes(self) -> int: ...

    def passes_of(self, site: int) -> int: ...


class Course(NamedTuple):
    """The failing run as one kernel made it, in that kernel's units of work."""

    times: Sequence[int]
    works: Sequence[int]
    """These two are by checkpoint."""
    work: int
    """Until the first failure, or else the end."""
    end_work: int
    checkpoint_size: int


class Lab(ABC):
    """Its budget, `spent` and `cost` are in the Python kernel's work, a unit of which buys `speed` of this one's."""

    speed, edits_events = 1, False
    board: Tally

    def __init__(self, baseline: FailingRun, model: Schedule, course: Course, work: int) -> None:
        self.baseline, self.model, self.course = baseline, model, course
        self.spent, self._work = 0, work
        self._latest, self._earliest = self._within(work // _SCREENS), self._within(work // 12)
        self._width = baseline.compared_width
        self.is_wide = self._width > _WIDE
        """Whether the failing check compares too many bits for an edit to get them right by chance."""

    def starts(self, sites: Collection[StatementInstance], since: int = 0) -> list[int]:
        """Return the checkpoints from which to try edits of some sites: near ones first, and then their first run."""
        circuit, sites = self.model.program.circuit, [site for site in sites if site in self.model.numbers]
        firsts = [first for site in sites if (first := self._first_run(site)) is not None]
        if not firsts:
            return []
        if any(circuit.process_of(site) in self.model.initialisers for site in sites):
            return [0]
        start = max(min(firsts), bisect_right(self.course.times, since - 1) - 1)
        found = [min(firsts)]
        for later in (start, max(start, self._latest)):
            found += [later] if 2 * self.cost(later) < self.cost(found[-1]) else []
        return found[::-1]

    def cost(self, start: int) -> float:
        course = self.course
        return SETUP + (course.checkpoint_size + max(course.work - course.works[start], 0)) / self.speed

    def trial(self, replacement: Replacement, widely: bool, start: int) -> Trial:
        """Try an edit. One that helps from `start` is run again from the beginning."""
        with self._edited(replacement, widely) as due:
            first = min((self._first_run(site) or 0) for site in replacement)
            again = min(start, max(first, self._earliest))
            trial = self._trial(start, due, again < start)
            return self._trial(again, due, False) if trial.factor and again < start else trial

    @abstractmethod
    def _edited(self, replacement: Replacement, widely: bool) -> AbstractContextManager[int]:
        """Put the edit in place, and give the mask of the logic that must run again."""

    @abstractmethod
    def _first_run(self, site: StatementInstance) -> int | None:
        """Return the last checkpoint from before a site first ran, or None if it never did."""

    @abstractmethod
    def _run(self, start: int, due: int, briefly: bool) -> End:
        """Run from a checkpoint to the first failure, and add to `spent`. `briefly` is only until it gets further."""

    @abstractmethod
    def _is_somewhere_new(self) -> bool:
        """Whether a statement of the testbench has run that never did in the failing run."""

    @abstractmethod
    def _fails_alike(self) -> bool:
        """Whether the run ended as the failing one did, with the same values."""

    def _reach(self) -> int:
        return 0

    def _site(self, number: int) -> int:
        """Return the number that a site of the failing run has in this lab's model."""
        return number

    def _limit(self, start: int) -> int:
        """Return the work by which a run must have got further."""
        began = self.course.works[start]
        return began + 3 * max(self.course.work - began, 0) + SLACK

    def _extended(self, limit: int) -> int:
        """Return the work after which a run that has got further is left."""
        course = self.course
        return (
            max(limit, min(2 * course.end_work, course.work + self.speed * self._work // 12)) + 20 * SLACK * self.speed
        )

    def _within(self, work: int) -> int:
        """Return the first checkpoint from which the failure is reached with this much work, or else the last."""
        works = self.course.works
        return min(bisect_right(works, self.course.work - work * self.speed - 1), len(works) - 1)

    def _trial(self, start: int, due: int, briefly: bool) -> Trial:
        baseline, board, end = self.baseline, self.board, self._run(start, due, briefly)
        if not self._got_further() and not (end == "finished" and self._says_pass()):
            early = board.passes < (baseline.failure.passes if baseline.failure else baseline.passes)
            stuck = baseline.failure is not None and not board.failures
            return Trial("earlier" if early or stuck else "same" if self._fails_alike() else "changed")
        if replay.TOP in baseline.project.tops and not self._got_further():
            return Trial("further", _LEFT_THE_RECORDING, passes=True)
        if end == "finished" and (baseline.failure or self._says_pass(True)):
            return Trial("further", max(PASSES * self._thoroughness() ** 1.5, _NARROW_CHECK), self._reach(), True)
        if end == "cut" and not briefly and (board.passes > baseline.passes or baseline.ending == "cut"):
            telling = self._width >= 8 or baseline.failure is None or baseline.failure.line
            return Trial("further", PASSES_SO_FAR if telling else _NARROW_CHECK, self._reach(), True)
        outlived = len({one.time for one in baseline.failures if one.passes < board.passes})
        return Trial("further", WIDE_CHECK if self.is_wide else _NARROW_CHECK * min(max(outlived, 1), 5))

    def _got_further(self) -> bool:
        """Whether the check that failed has now passed, or else the testbench has gone where it never did."""
        baseline, board, failure = self.baseline, self.board, self.baseline.failure
        if failure and board.passes_of(self._site(failure.site)) > baseline.passes_at_failure.get(failure.site, 0):
            return True
        if (
            failure is None
            or baseline.model.sites[failure.site].value.op != "Truth"
            or baseline.board.reading.timed_out
        ):
            further = board.passes > (failure.passes if failure else baseline.passes)
            return further or (not board.failures and self._is_somewhere_new())
        return False

    def _thoroughness(self) -> float:
        """Return 1 unless the run made far fewer checks than the failing one, as where an edit silences the design."""
        usual = 0.7 * self.baseline.passes * (self.baseline.ending == "finished")
        return min(self.board.passes / usual, 1) if usual else 1

    def _says_pass(self, or_nothing: bool = False) -> bool:
        outcome = read_output("\n".join(self.board.lines), self.baseline.project.values("pass")).outcome
        return outcome == "pass" or (or_nothing and outcome == "silent")


def muted_sites(baseline: FailingRun) -> set[int]:
    """Return the sites that print nothing about a pass or a failure, whatever the design does."""
    silent = [number for number, telling in baseline.board.telling.items() if not telling and number >= 0]
    return {number for number in silent if not _prints_text(baseline.model.sites[number])}


def _prints_text(site: StatementInstance) -> bool:
    """Whether what a site prints may be any words, or the end of a line that another began."""
    texts = [part.bits for part in site.value.parts if part.op == "text"]
    return not any(map(str.strip, texts)) or any("%s" in text or "%c" in text or "%0s" in text for text in texts)
