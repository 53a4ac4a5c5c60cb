"""Local repair of one run: a search over small changes to every module that it is offered."""

from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace

from autochip_lsp.cancel import Cancel, Cancelled, Deadline
from autochip_lsp.explain import Explanation
from autochip_lsp.judge import Judge, Verdict
from autochip_lsp.judge.batch.score import ScreenScore, Trial
from autochip_lsp.judge.batch.screen import Screen
from autochip_lsp.judge.batch.shared_reference import find_twin
from autochip_lsp.repair.frontier import Batch, Frontier
from autochip_lsp.repair.held_to_module import HeldToModule
from autochip_lsp.repair.intake import taken_in
from autochip_lsp.repair.prioritize import Steering
from autochip_lsp.repair.validate import Acceptance, Repair
from autochip_lsp.repair.variant import Variant
from autochip_lsp.simulators.process.runner import cores
from autochip_lsp.verilog import scanner

_PARTIAL_COST = 3.5
"""A partial gain goes to a model as its next parent, so it must be a few likely changes and no heap of lucky ones."""
_SLOW_SECONDS = 1.0
_RIVALS = 3
_BETWEEN_GAINS = 800
_FIRST_RUNS = 200
"""For the suspects' own edits, before whole copies of a small module are screened."""
_QUICK_SECONDS = 0.05
_SMALL_MODULE, _HUGE_MODULE = 6_000, 60_000


def is_quick(judge: Judge, verdict: Verdict, module: str | None = None) -> bool:
    """Return True if whole copies of the module can be screened by the hundred."""
    size = len(judge.project.design.module if module is None else module)
    if not judge.project.tops or not judge.simulator.capabilities.cheap_compile:
        return False
    if size < 3 * _SMALL_MODULE and find_twin(judge.project):
        return True
    return size < _SMALL_MODULE and verdict.status == "mismatch" and verdict.seconds < _QUICK_SECONDS


class Repairer:
    """`region` is the length of the start and of the end of each offered module that must stay as they are.

    Without `whole_design`, the caller runs `DesignSearch` itself.
    Every piece of work leaves its queue only once it is done, so `work` can be stopped anywhere and called again.
    """

    def __init__(self, judge: Judge, region: tuple[int, int] | None = None, whole_design: bool = True) -> None:
        self._judge, self._region = judge, region or (0, 0)
        self._held = HeldToModule(judge, self._region) if whole_design else None
        self._offers: deque[tuple[str, Verdict]] = deque()
        self._known: set[str] = set()
        self._steering = Steering(judge)
        self._frontier = Frontier(self._region, self._steering)
        self._tools: tuple[Screen, Acceptance] | None = None
        self._batches: deque[Batch] = deque()
        self._clean: list[Variant] = []
        self._promising: Variant | None = None
        self._nearest = 1.0
        self._weighed = 0
        self._gain: Repair | None = None
        self._score = -1.0
        """The best that the caller knows of."""
        self.screened = 0
        """How many variants have been tried."""

    def offer(self, module: str, verdict: Verdict, explanation: Explanation | None = None) -> None:
        """Add a module to repair. This may be called while `work` runs in another thread."""
        runs = verdict.status in ("mismatch", "timeout")
        own = module == self._judge.snapshot.design.module
        if self._held and runs and own:
            self._held.offer_own(verdict)
        if self._held and runs and not is_quick(self._judge, verdict, module):
            self._held.offer(module, verdict, explanation)
        elif self._held and runs and own and not find_twin(self._judge.project):
            self._held.offer(module, verdict, explanation, _FIRST_RUNS)
        if explanation:
            self._steering.known[module] = explanation
        if len(module) < _HUGE_MODULE or not runs:
            self._offers.append((module, verdict))

    def work(self, seconds: float, cancel: Cancel | None = None) -> Repair | None:
        """A confirmed pass as soon as there is one. Otherwise, in the end, the best partial gain not returned before."""
        stop, jobs = Deadline(seconds, cancel), self._judge.settings.jobs or cores()
        with ThreadPoolExecutor(jobs + 1, "autochip-repair") as pool:
            try:
                if repair := self._design_turn(seconds, stop) or self._search(pool, jobs, stop):
                    return repair
            except Cancelled:
                if cancel is not None:
                    cancel.check()
            finally:
                stop.set()
        gain, self._gain = self._gain, None
        if gain is None or gain.verdict.score <= max(
            [self._score, *(v.score for _, v in list(self._offers) if not v.passed)]
        ):
            return None
        self._score = gain.verdict.score
        return gain

    def _design_turn(self, seconds: float, stop: Cancel) -> Repair | None:
        """Try history. Then give the search for long tests most of the time, or all where no batch would end in the rest."""
        if self._held is None:
            return None
        if repair := self._held.from_history(stop):
            return repair
        hopeless = all(verdict.seconds > _SLOW_SECONDS / 4 for _, verdict in list(self._offers)) and not self._tools
        try:
            return self._held.work(stop if hopeless else Deadline(0.7 * seconds, stop), stop)
        except Cancelled:
            stop.check()
            return None

    def _search(self, pool: ThreadPoolExecutor, jobs: int, stop: Cancel) -> Repair | None:
        running: deque[Future[list[ScreenScore | None]]] = deque()
        while True:
            stop.check()
            if self._clean:
                if repair := self._settle(stop):
                    return repair
            elif self._offers:
                self._take(*self._offers[0], stop)
                self._offers.popleft()
            elif self._tools is None:
                return None
            else:
                screen = self._tools[0]
                # One more than the cores, so that none idles while a result is read. Results are read in order.
                while len(running) <= jobs:
                    if len(running) == len(self._batches):
                        if not (batch := self._frontier.batch(screen.size, stop)):
                            break
                        self._batches.append(batch)
                    variants = [variant for _, _, variant in self._batches[len(running)]]
                    running.append(pool.submit(screen.run, [v.text for v in variants], variants[0].trial, stop))
                if not running or self.screened >= self._weighed + min(self._weighed, _BETWEEN_GAINS):
                    self._weigh_gain(stop)
                if not running and not self._clean:
                    return None
                if running:
                    outcomes = running.popleft().result()
                    self._record(self._batches.popleft(), outcomes)

    def _take(self, module: str, verdict: Verdict, stop: Cancel) -> None:
        self._score = self._score if verdict.passed else max(self._score, verdict.score)
        if (key := scanner.fingerprint(module)) in self._known:
            return
        if seed := taken_in(self._judge, module, verdict, self._region, stop):
            compiled = seed.origin.verdict
            if self._tools is None:
                screen = Screen(self._judge, seed.text, compiled, stop)
                self._tools = screen, Acceptance(self._judge, screen, self._region)
            acceptance = self._tools[1]
            if compiled.passed:
                outcome = self._tools[0].run([seed.text], Trial(), stop)[0]
                self._clean.append(replace(seed, outcome=outcome if outcome and outcome.clean else ScreenScore(0.0)))
            else:
                seed = acceptance.exposed(seed, Trial(), stop) or seed
                self._frontier.add(seed, first=True)
                self._nearest = min(self._nearest, seed.outcome.distance)
                if seed.steps:
                    self._keep(acceptance.told(seed, compiled, None))
        self._known.add(key)

    def _record(self, batch: Batch, outcomes: list[ScreenScore | None]) -> None:
        self.screened += len(batch)
        for (_, _, variant), outcome in zip(batch, outcomes, strict=True):
            if outcome is not None:
                variant.outcome = outcome
                if outcome.clean:
                    self._clean.append(variant)
                elif outcome.distance < self._nearest and variant.cost <= _PARTIAL_COST:
                    self._nearest, self._promising = outcome.distance, variant
        self._frontier.record(batch, [outcome is not None for outcome in outcomes])

    def _settle(self, stop: Cancel) -> Repair | None:
        """Judge the simplest of the variants that screened clean."""
        assert self._tools is not None
        acceptance = self._tools[1]
        clean, fallen = acceptance.sift(sorted(self._clean, key=lambda variant: variant.cost), stop)
        rivals = [acceptance.polished(variant, stop) for variant in clean[:_RIVALS]]
        tidy = sorted(
            (v for v in rivals if acceptance.is_tidy(v)), key=lambda v: (v.cost, len(v.text) - len(v.origin.base))
        )
        decision = acceptance.decide(tidy[0], stop) if tidy else None
        others = [variant for variant in tidy[1:] if variant.text != tidy[0].text]
        self._clean = [] if isinstance(decision, Repair) else others + clean[_RIVALS:]
        for variant in [*fallen, *([decision] if isinstance(decision, Variant) else [])]:
            self._frontier.add(variant, first=variant.text == variant.origin.base)
        return decision if isinstance(decision, Repair) else None

    def _weigh_gain(self, stop: Cancel) -> None:
        """Judge the nearest variant so far, now, so that the deadline finds its verdict ready."""
        assert self._tools is not None
        variant, acceptance, self._weighed = self._promising, self._tools[1], self.screened
        if variant is not None and variant.origin.verdict.seconds < _SLOW_SECONDS and acceptance.is_tidy(variant):
            verdict = self._judge.verdict(variant.text, stop)
            if verdict.passed:
                self._clean.append(variant)  # the screen was stricter than the testbench
            elif self._is_gain(verdict) and (
                variant.outcome.expected or not acceptance.has_gone_quiet(variant, False, stop)
            ):
                self._keep(acceptance.told(variant, verdict, None))
        self._promising = None

    def _is_gain(self, verdict: Verdict) -> bool:
        return verdict.score > max(self._score, self._gain.verdict.score if self._gain else -1.0)

    def _keep(self, gain: Repair) -> None:
        if self._is_gain(gain.verdict):
            self._gain = gain
