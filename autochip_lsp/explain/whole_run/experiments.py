"""Running the test with one hypothesis in place after another, the likeliest for their cost first."""

import heapq
import logging
import math
import time
from collections import Counter, defaultdict
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import count
from typing import NamedTuple

from autochip_lsp.explain.whole_run.baseline import FailingRun
from autochip_lsp.explain.whole_run.hypotheses import Hypotheses, Hypothesis
from autochip_lsp.explain.whole_run.lab import PASSES, PASSES_SO_FAR, SETUP, WIDE_CHECK, Effect, Lab, Trial
from autochip_lsp.explain.whole_run.native_lab import native_lab
from autochip_lsp.explain.whole_run.python_lab import PythonLab
from autochip_lsp.explain.whole_run.spectrum import Spectrum

_log = logging.getLogger(__name__)
_RIVAL_WORK, _RIVAL_ODDS, _RIVAL_TRIALS = 0.12, 0.004, 4
_FOCUS = 0.5
"""The power of a statement's weight in the order of trials. A weight is only a guess, so others get their turn."""
_LONG_TRIAL = 8 * SETUP
_MAX_SECONDS = 15


@dataclass
class Findings:
    """By statement, what its hypotheses did."""

    untried: dict[int, float] = field(default_factory=dict)
    """The share of their likelihood that the work did not reach."""
    effects: dict[int, Counter[Effect]] = field(default_factory=lambda: defaultdict(Counter))
    gains: dict[int, float] = field(default_factory=dict)
    """The most that the test said for one that is no cure, times its likelihood."""
    cured: dict[int, tuple[Hypothesis, Trial]] = field(default_factory=dict)
    """The first that passed the test or made a wide value right."""
    thorough: bool = False
    """Whether enough was tried for a cure to have met its rivals."""


class _Turn(NamedTuple):
    """A statement's hypothesis, and which of its starts to try that from."""

    statement: int
    hypothesis: int
    stage: int


def run_experiments(baseline: FailingRun, spectrum: Spectrum, weights: Mapping[int, float], work: int) -> Findings:
    """Try hypotheses until `work` is spent, or a while after one has passed.

    Work is counted and not timed, so that a failure gets the same explanation on every machine with a C compiler.
    """
    native = native_lab(baseline, work) if work else None
    second = native_lab(baseline, work) if native and native.cost(0) > _LONG_TRIAL else None
    labs: list[Lab] = [lab for lab in (native, second) if lab] or [PythonLab(baseline, work)]
    queue, end, deadline = _Queue(labs[0], spectrum, weights), work, time.thread_time() + _MAX_SECONDS
    found, spent = queue.found, 0
    with ThreadPoolExecutor(1, "autochip-trials") as pool:
        while time.thread_time() < deadline and spent < (end if found.thorough else work):
            baseline.cancel.check()
            if not (turns := [turn for _ in labs if (turn := queue.pop())]):
                found.thorough = True
                break
            others = [pool.submit(queue.tried, lab, turn) for lab, turn in zip(labs[1:], turns[1:], strict=False)]
            trials = [queue.tried(labs[0], turns[0]), *(other.result() for other in others)]
            spent = sum(lab.spent for lab in labs) // len(labs)
            for turn, trial in zip(turns, trials, strict=True):
                queue.record(turn, trial)
                if trial.factor >= PASSES_SO_FAR:
                    # An unlikely edit has many rivals, and few edits can make a wide value right.
                    share = _RIVAL_WORK * math.exp(max(queue.hypothesis(turn).cost, 0) / 2) / (1 + 2 * labs[0].is_wide)
                    end = min(end, spent + int(work * share))
            found.thorough = queue.trials >= _RIVAL_TRIALS * queue.statements or labs[0].is_wide
    return found


class _Queue:
    def __init__(self, lab: Lab, spectrum: Spectrum, weights: Mapping[int, float]) -> None:
        self._lab, self._hypotheses, self.found = lab, Hypotheses(lab.baseline.program, spectrum), Findings()
        self._weights = {statement: weight**_FOCUS for statement, weight in weights.items()}
        self._heap: list[tuple[float, int, _Turn]] = []
        self._lists: dict[int, list[Hypothesis]] = {}
        self._totals: dict[int, float] = {}
        self._effects: dict[tuple[int, int], Counter[Effect]] = defaultdict(Counter)
        self._beside_gaps, self._order, self._best = self._hypotheses.beside_gaps(), count(), 0.0
        times = sorted(spectrum.since.values()) or [0]
        starts = {n: self._starts_of(n, spectrum.since.get(n, times[len(times) // 2])) for n in weights}
        self._starts = {statement: possible for statement, possible in starts.items() if possible}
        self.statements, self.trials = len(self._starts), 0
        for statement in self._starts:
            self._push(_Turn(statement, 0, 0))

    def _starts_of(self, statement: int, since: int) -> list[int]:
        circuit = self._lab.model.program.circuit
        if circuit.statements[statement].kind == "event":
            return [0] if self._lab.edits_events else []
        return self._lab.starts(circuit.sites_of[statement], since)

    def pop(self) -> _Turn | None:
        """Return the next trial that could still change the ranking."""
        while self._heap:
            statement, index, _ = turn = heapq.heappop(self._heap)[2]
            if statement not in self._lists:
                made = self._lists[statement] = self._hypotheses.of(statement)
                self._lab.spent += SETUP + 300 * len(made)
                self.found.untried[statement], self._totals[statement] = 1, sum(math.exp(-one.cost) for one in made)
                self._push(turn)
                continue
            chance = self._weights[statement] * math.exp(-self._lists[statement][index].cost)
            if statement not in self.found.cured and chance >= _RIVAL_ODDS * self._best:
                return turn
        return None

    def hypothesis(self, turn: _Turn) -> Hypothesis:
        return self._lists[turn.statement][turn.hypothesis]

    def tried(self, lab: Lab, turn: _Turn) -> Trial:
        hypothesis = self.hypothesis(turn)
        try:
            replacement = {site: hypothesis.instead(site) for site in hypothesis.sites}
            return lab.trial(replacement, hypothesis.widely, self._starts[turn.statement][turn.stage])
        except (ArithmeticError, LookupError, TypeError, ValueError):
            _log.debug("An edit could not be simulated", exc_info=True)
            lab.spent += SETUP
            return Trial("earlier")

    def record(self, turn: _Turn, trial: Trial) -> None:
        (statement, index, stage), found = turn, self.found
        hypothesis = self.hypothesis(turn)
        likelihood = math.exp(-hypothesis.cost)
        self.trials += 1
        found.effects[statement][trial.effect] += 1
        self._effects[statement, stage][trial.effect] += 1
        found.untried[statement] -= likelihood / len(self._starts[statement]) / self._totals[statement]
        if trial.factor >= WIDE_CHECK:
            found.cured.setdefault(statement, (hypothesis, trial))
            self._best = max(self._best, self._weights[statement] * likelihood * trial.factor / PASSES)
        elif trial.factor:
            found.gains[statement] = max(found.gains.get(statement, 0), likelihood * trial.factor)
        elif stage + 1 < len(self._starts[statement]):
            self._push(turn._replace(stage=stage + 1))
        if not stage:
            self._push(turn._replace(hypothesis=index + 1))

    def _push(self, turn: _Turn) -> None:
        statement, index, stage = turn
        if (made := self._lists.get(statement)) is not None and index >= len(made):
            return
        cost = made[index].cost if made else -2.0 * (statement in self._beside_gaps)
        # Edits that leave the failure as it was, or break what worked, say that the rest of the list will too.
        effects = self._effects[statement, stage]
        promise = (2 + effects["changed"] / 2 + effects["further"]) / (2 + effects.total() / 2)
        worth = self._weights[statement] * promise * math.exp(-cost) * 0.7**stage
        worth /= self._lab.cost(self._starts[statement][stage]) ** 0.7
        heapq.heappush(self._heap, (-worth, next(self._order), turn))
