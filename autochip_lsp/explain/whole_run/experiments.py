"""Running the test with one hypothesis in place after another, the likeliest for their cost first."""

import heapq
import logging
import math
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import count

from autochip_lsp.explain.whole_run.baseline import FailingRun
from autochip_lsp.explain.whole_run.hypotheses import Hypotheses, Hypothesis
from autochip_lsp.explain.whole_run.spectrum import Spectrum
from autochip_lsp.rtl.ir.netlist import StatementInstance
from autochip_lsp.rtl.ir.program import WORK
from autochip_lsp.rtl.simulation.idle import IdleSkipper
from autochip_lsp.rtl.simulation.kernel import Runaway, Stop
from autochip_lsp.rtl.simulation.period import PeriodFinder
from autochip_lsp.testbench.log.parser import read_output

_log = logging.getLogger(__name__)
PASSES = 3000.0
"""How much likelier a hypothesis is once the whole test passes with it."""
_WIDE_CHECK, _NARROW_CHECK = 1000.0, 6.0
_WIDE = 32
_CHUNK = 3000
_SLACK = 60_000
_SETUP = 6000
_SCREENS = 150
_RIVAL_WORK, _RIVAL_ODDS = 0.15, 0.004
_MAX_SECONDS = 12


@dataclass
class Findings:
    """By statement, sums over its hypotheses of their likelihood."""

    untried: dict[int, float] = field(default_factory=dict)
    """As a share of all, for those that the work did not reach."""
    support: dict[int, float] = field(default_factory=dict)
    """Each multiplied by what the test said of it."""
    cured: set[int] = field(default_factory=set)
    """Those with an edit that passes the test, or makes a wide value right."""
    trials: int = 0


def run_experiments(baseline: FailingRun, spectrum: Spectrum, weights: Mapping[int, float], work: int) -> Findings:
    """Try hypotheses until `work` is spent, or a while after one has passed.

    Work is counted and not timed, so that a failure gets the same explanation on every machine.
    """
    lab, hypotheses, found = _Lab(baseline, work), Hypotheses(baseline.program, spectrum), Findings()
    times = sorted(spectrum.since.values()) or [0]
    beside_gaps = hypotheses.beside_gaps()
    order, end, best = count(), work, 0.0
    deadline = time.thread_time() + _MAX_SECONDS
    queue: list[tuple[float, int, int, int, int]] = []
    lists: dict[int, list[Hypothesis]] = {}
    starts: dict[int, list[int]] = {}

    def push(statement: int, index: int, stage: int) -> None:
        cost = lists[statement][index].cost if statement in lists else -2.0 * (statement in beside_gaps)
        worth = weights[statement] * math.exp(-cost) * 0.5**stage / lab.cost(starts[statement][stage]) ** 0.7
        heapq.heappush(queue, (-worth, next(order), statement, index, stage))

    for statement in weights:
        if possible := lab.starts(statement, spectrum.since.get(statement, times[len(times) // 2])):
            starts[statement] = possible
            push(statement, 0, 0)
    while queue and lab.spent < end and time.thread_time() < deadline:
        baseline.cancel.check()
        _, _, statement, index, stage = heapq.heappop(queue)
        if statement not in lists:
            lists[statement] = hypotheses.of(statement)
            lab.overhead += _SETUP + 100 * len(lists[statement])
            found.untried[statement] = 1
            if lists[statement]:
                push(statement, 0, 0)
            continue
        hypothesis = lists[statement][index]
        likelihood = math.exp(-hypothesis.cost)
        if statement in found.cured or weights[statement] * likelihood < _RIVAL_ODDS * best:
            continue
        try:
            factor = lab.trial(statement, hypothesis, starts[statement][stage])
        except (ArithmeticError, LookupError, TypeError, ValueError):
            _log.debug("An edit could not be simulated", exc_info=True)
            factor, lab.overhead = 0, lab.overhead + _SETUP
        found.trials += 1
        found.support[statement] = found.support.get(statement, 0) + likelihood * factor
        if factor >= _WIDE_CHECK:
            found.cured.add(statement)
            best = max(best, weights[statement] * likelihood * factor / PASSES)
            end = min(end, lab.spent + lab.rival_work()) if factor == PASSES else end
        if not factor and stage + 1 < len(starts[statement]):
            push(statement, index, stage + 1)
        found.untried[statement] -= (
            likelihood / len(starts[statement]) / sum(math.exp(-one.cost) for one in lists[statement])
        )
        if not stage and index + 1 < len(lists[statement]):
            push(statement, index + 1, 0)
    return found


def _prints_text(site: StatementInstance) -> bool:
    """Whether what a site prints may be any words, or the end of a line that another began."""
    texts = [part.bits for part in site.value.parts if part.op == "text"]
    return not any(map(str.strip, texts)) or any("%s" in text or "%c" in text or "%0s" in text for text in texts)


class _Lab:
    def __init__(self, baseline: FailingRun, work: int) -> None:
        self.baseline, self.kernel, self.board, self.model = baseline, baseline.kernel, baseline.board, baseline.model
        self.overhead, self._compiled, self._work = 0, baseline.model.work, work
        self.board.stops = True
        self._edits: list[StatementInstance] = []
        self._size = self.kernel.size()
        self._latest, self._earliest = self._within(work // _SCREENS), self._within(work // 12)
        program = baseline.program
        bench = sum(1 << 8 * n for n, site in enumerate(self.model.sites) if not program.in_design(site.statement))
        self._unreached = bench & ~baseline.covered
        silent = [number for number, telling in self.board.telling.items() if not telling and number >= 0]
        self.kernel.muted = {number for number in silent if not _prints_text(self.model.sites[number])}
        self._width = baseline.compared_width

    @property
    def spent(self) -> int:
        return self.overhead + self.model.work - self._compiled

    def rival_work(self) -> int:
        """Return how much to spend on other lines once an edit has passed. Few can also make a wide value right."""
        return int(self._work * _RIVAL_WORK) // (4 if self._width > _WIDE else 1)

    def starts(self, statement: int, since: int) -> list[int]:
        """Return the checkpoints from which to try a statement's edits: a near one first, if the right one is far."""
        baseline = self.baseline
        sites = [site for site in baseline.program.circuit.sites_of[statement] if site in self.model.numbers]
        firsts = [first for site in sites if (first := baseline.first_run(site)) is not None]
        if not firsts:
            return []
        if any(
            baseline.program.circuit.processes[baseline.program.circuit.sites[s]] in self.model.initialisers
            for s in sites
        ):
            return [0]
        start = max(min(firsts), baseline.checkpoint_before(since))
        return list(dict.fromkeys([max(start, self._latest), start]))

    def cost(self, start: int) -> float:
        return _SETUP + self._size + max(self.baseline.work - self.baseline.checkpoints[start][0].work, 0)

    def trial(self, statement: int, hypothesis: Hypothesis, start: int) -> float:
        """Return how much likelier the test makes a hypothesis. One that helps from `start` is run from the beginning."""
        replacement = {site: hypothesis.instead(site) for site in hypothesis.sites}
        self._edits = [site for sites in replacement.values() for site in sites if site.original]
        with self.model.edited(statement, replacement, hypothesis.widely) as due:
            factor = self._factor(start, due, bool(start))
            if factor and start:
                first = min((self.baseline.first_run(site) or 0) for site in hypothesis.sites)
                factor = self._factor(min(start, max(first, self._earliest)), due, False)
        return factor

    def _within(self, work: int) -> int:
        """Return the first checkpoint from which the failure is reached with this much work, or else the last."""
        saved = self.baseline.checkpoints
        return next(
            (n for n, (state, _) in enumerate(saved) if self.baseline.work - state.work <= work), len(saved) - 1
        )

    def _factor(self, start: int, due: int, briefly: bool) -> float:
        baseline, board = self.baseline, self.board
        state, passes = baseline.checkpoints[start]
        board.reset(passes)
        ending = "failed"
        try:
            if start:
                self.kernel.restore(state, due)
            else:
                self.kernel.start()
            ending = self._run(state.work + 3 * max(baseline.work - state.work, 0) + _SLACK, briefly)
        except (Stop, Runaway, RecursionError):
            pass
        self.overhead += self.kernel.values[WORK] - (state.work if start else 0) + self._size + _SETUP // 3
        if not self._got_further() and not (ending == "finished" and self._says_pass()):
            return 0
        if ending == "finished" and not self._skipped_checks() and (baseline.failure or self._says_pass(True)):
            return PASSES
        if ending == "cut" and not briefly and (board.passes > baseline.passes or baseline.ending == "cut"):
            return PASSES if self._width >= 8 or baseline.failure is None or baseline.failure.line else _NARROW_CHECK
        outlived = len({one.time for one in baseline.failures if one.passes < board.passes})
        return _WIDE_CHECK if self._width > _WIDE else _NARROW_CHECK * min(max(outlived, 1), 5)

    def _run(self, limit: int, briefly: bool) -> str:
        kernel, values, baseline = self.kernel, self.kernel.values, self.baseline
        finder, extended = PeriodFinder(kernel, baseline.deciding, self._patience(limit)), False
        run = IdleSkipper(kernel, self._edits, self.board.passes_at).run if baseline.idles else kernel.run
        while run(values[WORK] + _CHUNK):
            if (briefly or values[WORK] > limit) and not extended and self._got_further():
                if briefly:
                    return "cut"
                limit, extended = (
                    max(limit, min(2 * baseline.end_work, baseline.work + self._work // 12)) + 20 * _SLACK,
                    True,
                )
            if values[WORK] > limit:
                return "cut"
            if (period := finder.look()) and period.interruption in (
                None,
                baseline.period and baseline.period.interruption,
            ):
                return "hang"
        return "finished"

    def _patience(self, limit: int) -> int:
        """Return after how many chunks to look for a hang. In a run that should end soon, it is not worth it."""
        hung = self.board.reading.timed_out or not self.baseline.failure
        return 2 if hung else int(limit - self.kernel.values[WORK]) // _CHUNK // 3

    def _got_further(self) -> bool:
        """Whether the check that failed has now passed, or else the testbench has gone where it never did."""
        baseline, board, failure = self.baseline, self.board, self.baseline.failure
        if failure and board.passes_at.get(failure.site, 0) > baseline.passes_at_failure.get(failure.site, 0):
            return True
        if failure is None or self.model.sites[failure.site].value.op != "Truth" or board.reading.timed_out:
            further = board.passes > (failure.passes if failure else baseline.passes)
            return further or (not board.failures and bool(self.kernel.covered & self._unreached))
        return False

    def _skipped_checks(self) -> bool:
        baseline = self.baseline
        return baseline.ending == "finished" and self.board.passes < 0.7 * baseline.passes

    def _says_pass(self, or_nothing: bool = False) -> bool:
        outcome = read_output("\n".join(self.board.lines), self.baseline.project.values("pass")).outcome
        return outcome == "pass" or (or_nothing and outcome == "silent")
