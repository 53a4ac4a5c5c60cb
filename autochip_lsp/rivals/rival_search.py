"""How far to look for rivals: briefly beside a plausible fix, and at length once an answer has ruled that out."""

import math

from autochip_lsp.cancel import Cancel, Cancelled, Deadline
from autochip_lsp.design.answers import Answer
from autochip_lsp.judge import Judge
from autochip_lsp.judge.after_pass import outputs_for
from autochip_lsp.rivals.choice import HISTORY, LOCAL
from autochip_lsp.rivals.nearby import Breadth
from autochip_lsp.rivals.other_faults import is_a_draft
from autochip_lsp.rivals.pool import Pool, PoolReach
from autochip_lsp.rivals.ranking import Contender
from autochip_lsp.testbench.analysis.testbench import analyse

_BATCH = 96
_PLAUSIBLE = 0.5
_LOOKS = ((_PLAUSIBLE, 32), (-0.5, 80), (-math.inf, 176))
"""How many edits are screened, by the score of the best fix so far: the less plausible it is, the longer we look."""
_FRESH_LOOK = 16
_AFTER_AN_ANSWER = 2
_AFTER_A_REFUSAL = (288, 864)
"""How many more edits are screened once an answer has ruled the fix out: if another agrees, and if none does."""
_SEEDED = 24
_MOST_BASES = 2
_WORST_BASE = -1.2
"""A second edit to a less plausible fix than this only piles exception on exception."""
_MANY_SAMPLES = 30
_QUICK_PATIENCE = 8.0


class RivalSearch:
    """It fills a pool that holds at least one fix, and leaves only those in it that agree with the answers."""

    def __init__(self, judge: Judge, pool: Pool, reach: PoolReach) -> None:
        self._judge, self._pool, self._reach = judge, pool, reach
        self._first, self._answers = pool.contenders[0], judge.project.answers
        self._agreeing: set[Contender] = set()
        self._ruled_out: list[Contender] = []
        self.is_quick = pool.is_quick(self._first)
        """Then the edits are counted and not timed, so that the machine's load changes nothing."""

    def run(self, cancel: Cancel | None) -> None:
        try:
            if self._reach.seconds and self.is_quick and not self._is_well_tested():
                self._in_a_small_design(Deadline(_QUICK_PATIENCE + self._reach.seconds, cancel))
            elif self._reach.seconds and not self.is_quick and (self._reach.search or self._is_worth_a_new_search()):
                self._in_a_large_design(Deadline(self._reach.seconds, cancel))
        except Cancelled:
            if cancel is not None:
                cancel.check()
        self._drop_disagreeing(cancel)

    def _is_worth_a_new_search(self) -> bool:
        fix = self._first.fix
        return fix is not None and fix.stimulus != "fresh" and self._reach.seconds > 4 * fix.verdict.seconds

    def _is_well_tested(self) -> bool:
        """Return True for a model's fix that held on much fresh stimulus, which no small edit of it will outdo."""
        fix = self._first.fix
        by_model = fix is not None and fix.author not in (LOCAL, HISTORY) and not self._answers
        return by_model and fix is not None and fix.stimulus == "fresh" and (fix.verdict.samples or 0) >= _MANY_SAMPLES

    def _in_a_large_design(self, stop: Cancel) -> None:
        self._pool.search_design(self._first, stop)
        # Those that an answer rules out make room for more.
        while self._drop_disagreeing(stop):
            self._pool.search_design(self._first, stop)

    def _in_a_small_design(self, stop: Cancel) -> None:
        pool, goes_on = self._pool, self._reach.search is not None
        # Copies of a testbench that waits for its design are slow to end, and that search ends each by itself.
        waits = goes_on and not analyse(self._judge.project).always_ends
        if goes_on:
            pool.search_design(self._first, stop, _LOOKS[1][1] if waits else 0)
        if self._answers or not waits:
            self._screen_single_edits(stop)
        if self._first in self._ruled_out and pool.best_score < _PLAUSIBLE:
            self._search_on(stop)
        elif (best := self._best()) and is_a_draft(self._judge, best):
            pool.seed_bugs(best, _SEEDED, stop)

    def _screen_single_edits(self, stop: Cancel) -> None:
        pool, first = self._pool, self._first
        is_fresh = first.fix is not None and first.fix.stimulus == "fresh" and not self._answers
        # A fix that an answer has ruled out still shows where to look.
        pool.queue_near(first, Breadth.COMMON, stop)
        while True:
            self._drop_disagreeing(stop)
            wanted = _FRESH_LOOK if is_fresh else next(count for score, count in _LOOKS if pool.best_score >= score)
            if (left := wanted * (_AFTER_AN_ANSWER if self._answers else 1) - pool.screened) <= 0:
                return
            # The rare kinds are most of the work, and come too late in the queue to matter beside a plausible fix.
            widely = pool.best_score < _PLAUSIBLE or bool(self._answers)
            pool.queue_near(self._best() or first, Breadth.RARE if widely else Breadth.COMMON, stop)
            if self._reach.anywhere and widely:
                pool.queue_elsewhere(first, stop)
            if not pool.screen(min(left, _BATCH), stop):
                return

    def _search_on(self, stop: Cancel) -> None:
        """Try every kind of edit on every line, and second edits: a fix that is ruled out may only be half of one."""
        pool, outputs = self._pool, frozenset(answer.output for answer in self._answers)
        pool.queue_near(self._first, Breadth.ALL, stop)
        bases = sorted((one for one in self._ruled_out if one.score >= _WORST_BASE), key=lambda one: -one.score)
        for base in bases[:_MOST_BASES]:
            pool.queue_second_edits(base, outputs, stop)
        began = pool.screened
        while pool.best_score < _PLAUSIBLE and pool.screened - began < _AFTER_A_REFUSAL[not pool.contenders]:
            if not pool.screen(_BATCH, stop):
                return
            self._drop_disagreeing(stop)

    def _best(self) -> Contender | None:
        return max(self._pool.contenders, key=lambda one: one.score, default=None)

    def _drop_disagreeing(self, cancel: Cancel | None) -> bool:
        """Return True if any was dropped."""
        judge, pool = self._judge, self._pool
        new = agreeing = [one for one in pool.contenders if one not in self._agreeing]
        if new and (answers := self._answers):
            values = outputs_for(judge.project, judge.settings, answers, [one.patch for one in new], cancel)
            agreeing = [one for one, bits in zip(new, values, strict=True) if all(map(Answer.accepts, answers, bits))]
        self._agreeing.update(agreeing)
        self._ruled_out += [one for one in new if one not in self._agreeing]
        pool.contenders = [one for one in pool.contenders if one in self._agreeing]
        return len(agreeing) < len(new)
