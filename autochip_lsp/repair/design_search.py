"""A best-first search for one or two small edits, anywhere in a design, that make a test pass."""

import logging
import math
import sys
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from functools import partial
from heapq import nsmallest
from operator import itemgetter
from pathlib import Path

from autochip_lsp.cancel import Cancel, Cancelled, Deadline
from autochip_lsp.judge import Judge, Verdict
from autochip_lsp.judge.batch.selector import Screened, SelectorScreen
from autochip_lsp.mutation.mutation import Mutation
from autochip_lsp.repair.candidates import Candidates, RankedEdit
from autochip_lsp.repair.lead import Lead
from autochip_lsp.repair.native.screen import NativeScreen, native_screen
from autochip_lsp.repair.suspicion import Line, lateness, statements_of, suspicion
from autochip_lsp.rtl.source_files import SourceFile, module_paths, source_files
from autochip_lsp.simulators.process.runner import cores

_log = logging.getLogger(__name__)
_MOST_EDITS = 3
_MOST_BASES = 12
_MOST_ATTEMPTS = 3
_SURVEY_SECONDS = 30.0
_BATCH_SECONDS = 3.0
_SECONDS_TO_CONFIRM = 5.0
_PROBE_BONUS = 1.5
"""What a probe may gain an edit, by showing that it first acts just before the failure."""
_ALONE_PENALTY = 1.0
_BONUSES = {"native": _PROBE_BONUS, "probe": _PROBE_BONUS, "run": 0.0, "alone": -_ALONE_PENALTY}
"""The queues of edits. Each stage takes its turn that much earlier."""
_PASSED_NATIVELY, _FAILED_NATIVELY = -6.0, 9.0
"""The model may be wrong, so an edit that fails there still gets its run in the simulator, but late."""
_NATIVE_RUNS = 10
"""How many count as one of the simulator's."""
_SLOW_TO_MODEL = 0.5
_SECOND_EDIT = 2.5
_AFTER_A_LATE_START = {"clean": -4.0, "later": -3.0, "changed": 2.0}


@dataclass(eq=False)
class _Base:
    """A design to edit: the user's, or that with edits which put off its first failure."""

    judge: Judge
    lead: Lead = field(default_factory=Lead)
    handicap: float = 0.0
    screen: SelectorScreen | None = None
    candidates: Candidates | None = None
    native: NativeScreen | None = None
    begun: set[str] = field(default_factory=set)
    """The preparations that are under way or done: `start` and `model`."""
    queues: dict[str, list[RankedEdit]] = field(default_factory=lambda: {name: [] for name in _BONUSES})
    in_vain: Counter[Line] = field(default_factory=Counter)
    """How many edits to each line have left the failure as it was, or brought on an earlier one."""
    batch: int = 16

    def rank(self, candidate: RankedEdit) -> float:
        return self.handicap + candidate.rank + candidate.delay + 0.4 * math.log1p(self.in_vain[candidate.line] / 4)


@dataclass(frozen=True)
class _Task:
    rank: float
    work: Callable[[], Callable[[], None]]
    """It runs in a thread, and returns what records its result."""
    put_back: Callable[[], None]


class DesignSearch:
    """`suspects` weighs the lines to try first. `scope` holds it to one file, less so much of its start and its end.

    Work leaves its queue only once it is done, so `next_lead` can be stopped anywhere and called again.
    """

    def __init__(
        self,
        judge: Judge,
        verdict: Verdict,
        suspects: Mapping[Line, float],
        scope: tuple[Path, int, int] | None = None,
        only_suspects: bool = False,
        numbers: Mapping[Line, Sequence[int]] | None = None,
    ) -> None:
        self._numbers = numbers or {}
        self._verdict, self._suspects, self._scope, self._only_suspects = verdict, suspects, scope, only_suspects
        self._bases = [_Base(judge)]
        self._jobs = judge.settings.jobs or cores()
        self._leads: list[tuple[float, Lead]] = []
        self.given: list[Lead] = []
        """What `next_lead` has returned."""
        self._held_until, self._most_edits = 0.0, _MOST_EDITS
        self._gains: dict[tuple[_Base, Line, int], tuple[float, Lead]] = {}
        """The likeliest edit of each line with which the test gets so many steps further, and its rank."""
        self.counts: Counter[str] = Counter()
        """How many variants were left out as `inert`, how many ran in the `native` kernel, and how many runs in the
        simulator had each result."""

    @property
    def runs(self) -> int:
        return self.counts.total() - self.counts["inert"] - self.counts["native"] * (_NATIVE_RUNS - 1) // _NATIVE_RUNS

    def next_lead(self, stop: Cancel, most_runs: float = math.inf) -> Lead | None:
        """Return the next edits that are worth judging, or None once nothing is left or `runs` has reached its limit."""
        running: dict[Future[Callable[[], None]], _Task] = {}
        own = Cancel(stop)
        with ThreadPoolExecutor(self._jobs, "autochip-repair") as pool:
            try:
                while True:
                    stop.check()
                    # A batch may pass before one of likelier edits has ended, so a lead waits for those.
                    bar = self._bar(stop)
                    limit = min(most_runs, self._held_until) if self._leads else most_runs
                    while len(running) < self._jobs and self.runs < limit and (task := self._next_task(bar, own)):
                        running[pool.submit(task.work)] = task
                    if not any(task.rank < bar for task in running.values()):
                        break
                    for future in wait(running, 0.5, FIRST_COMPLETED).done:
                        record = future.result()
                        del running[future]
                        record()
            except (LookupError, ValueError, RecursionError):
                # Real code has more shapes than we foresee, and the other ways of repair may still succeed.
                _log.warning("The search of the whole design failed", exc_info=True)
                self._bases.clear()
                self._leads.clear()
                running.clear()
                return None
            finally:
                own.set()
                for future, task in running.items():
                    (task.put_back if isinstance(future.exception(), Cancelled) else future.result())()
        self._leads.sort(key=itemgetter(0))
        if not self._leads:
            return None
        self.given.append(self._leads.pop(0)[1])
        return self.given[-1]

    def favour(self, lines: Collection[Line]) -> None:
        """Try the edits to these lines next, and no more second edits: a fix has been found, and rivals are wanted."""
        del self._bases[1:]
        self._most_edits, self._suspects = 1, {**self._suspects, **dict.fromkeys(lines, 1.0)}
        for base in self._bases:
            gains = base.candidates.favour(lines) if base.candidates else {}
            for candidate in (candidate for queue in base.queues.values() for candidate in queue):
                candidate.rank -= gains.get(candidate.line, 0.0)
            for line in lines:
                del base.in_vain[line]

    def _bar(self, stop: Cancel) -> float:
        """Return the rank that work must be better than to be worth doing."""
        if self._leads and isinstance(stop, Deadline) and stop.left < _SECONDS_TO_CONFIRM + 6 * self._usual_seconds:
            return -math.inf
        return min((rank for rank, _ in self._leads), default=math.inf)

    @property
    def _usual_seconds(self) -> float:
        screen = self._bases[0].screen
        return screen.baseline.seconds if screen else 1.0

    @property
    def rank(self) -> float:
        """Minus the logarithm of the chance of the next edit to try."""
        return min((option[0] for option in self._options()), default=math.inf) if not self._leads else 0.0

    def _options(self) -> list[tuple[float, _Base, str]]:
        found = []
        for base in self._bases:
            for queue in base.queues.values():
                queue.sort(key=lambda candidate: candidate.rank + candidate.delay)
            if base.candidates is None:
                found += [] if "start" in base.begun else [(base.handicap + 5, base, "start")]
                continue
            found.append((base.handicap + base.candidates.rank - _PROBE_BONUS, base, "more"))
            if base.screen and "model" not in base.begun and (not base.lead.steps or self._bases[0].native):
                # The model of a long test takes seconds to make, in which the likeliest edits could have run.
                is_slow = base.screen.builds_cheaply and base.screen.baseline.seconds > _SLOW_TO_MODEL
                found.append((base.handicap + 5 * is_slow, base, "model"))
            for name, bonus in _BONUSES.items():
                if base.queues[name]:
                    found.append((min(map(base.rank, base.queues[name][:50])) - bonus, base, name))
        return [option for option in found if option[0] < math.inf]

    def _next_task(self, bar: float, cancel: Cancel) -> _Task | None:
        while options := [option for option in self._options() if option[0] < bar]:
            best, base, name = min(options, key=itemgetter(0))
            if name in ("start", "model"):
                base.begun.add(name)
                # No lead waits for a model.
                rank, prepare = (best, self._start) if name == "start" else (sys.float_info.max, self._model)
                return _Task(rank, partial(prepare, base, cancel), partial(base.begun.remove, name))
            if name == "more":
                assert base.candidates is not None
                base.queues["native" if base.native else "probe" if base.screen else "alone"] += base.candidates.more(
                    cancel
                )
                continue
            if not (batch := self._take(base, name, best)):
                continue
            work = {"native": self._run_natively, "probe": self._probe}.get(name, self._run)
            return _Task(best, partial(work, base, batch, cancel), partial(base.queues[name].extend, batch))
        return None

    def _take(self, base: _Base, name: str, best: float) -> list[RankedEdit]:
        screen, queue = base.screen, base.queues[name]
        many = min(max(8 * base.batch, 200), 600)
        size = {"native": base.native.batch if base.native else 0, "probe": many, "run": base.batch, "alone": 1}[name]
        if screen is not None and not screen.builds_cheaply and name in ("probe", "run"):
            size = 600
        taken = nsmallest(size, queue[: 3 * size + 50], key=base.rank)
        # A build costs as much as many runs, so a batch is filled up with edits whose turn has nearly come.
        taken = [c for c in taken if c.attempt == taken[0].attempt and base.rank(c) < best + 6][
            : 3 if taken[0].attempt else None
        ]
        chosen = set(taken)
        queue[:] = [candidate for candidate in queue if candidate not in chosen]
        if name == "probe" and screen is not None:
            base.queues["alone"] += [candidate for candidate in taken if not screen.place(candidate.edit)]
            return [candidate for candidate in taken if candidate.edit.placed]
        return taken

    def _start(self, base: _Base, cancel: Cancel) -> Callable[[], None]:
        # Under cocotb, variants are screened on a replay of what the test did to the pins.
        judge, verdict = base.judge.in_verilog(None, self._verdict, cancel)
        project = judge.project
        screen = SelectorScreen(judge, verdict) if project.tops and verdict.status in ("mismatch", "timeout") else None
        sources = screen.sources if screen else source_files(project.files())
        homes = module_paths(project)
        modules = {}
        for source in (sources[path] for path in base.judge.snapshot.editable if path in sources):
            cancel.check()
            modules[source] = [node for name, node in source.modules.items() if homes.get(name) == source.path]
            modules[source] += source.tree.find("PackageDeclaration")
        statements = {source: statements_of(nodes) for source, nodes in modules.items()}
        if screen is not None and not screen.survey(statements, _SURVEY_SECONDS, cancel):
            screen = None
        suspects = dict(self._suspects)
        if base.lead.steps:
            # The other half of a mistake tends to stand beside the first.
            path, at = base.lead.steps[-1][0]
            for line in ((path, at + step) for step in (-1, 0, 1)):
                suspects[line] = suspects.get(line, 0.0) + (sum(self._suspects.values()) / 4 or 1.0)
        chances = suspicion(modules, suspects, screen.baseline if screen else None)
        if self._only_suspects:
            chances = {line: chance for line, chance in chances.items() if line in suspects}
        if self._scope:
            source = sources[self._scope[0]]
            first, last = (source.line_of(at) for at in self._span(source))
            chances = {line: c for line, c in chances.items() if line[0] == source.path and first <= line[1] <= last}

        def record() -> None:
            base.screen, base.candidates = screen, Candidates(modules, chances, self._allows, self._numbers)

        return record

    def _model(self, base: _Base, cancel: Cancel) -> Callable[[], None]:
        assert base.screen is not None
        native = native_screen(base.screen, cancel, self._bases[0].native)

        def record() -> None:
            base.native = native
            for name in ("probe", "run", "alone") if native else ():
                base.queues["native"] += base.queues[name]
                base.queues[name].clear()

        return record

    def _run_natively(self, base: _Base, batch: list[RankedEdit], cancel: Cancel) -> Callable[[], None]:
        screen = base.screen
        assert screen is not None and base.native is not None
        trials = base.native.run([candidate.edit for candidate in batch], cancel)

        def record() -> None:
            self.counts["native"] += len(trials)
            for candidate in batch:
                trial, queue = trials.get(candidate.edit), "probe"
                if trial and trial.gets_further:
                    queue = "run" if screen.place(candidate.edit) else "alone"
                    candidate.delay = _PASSED_NATIVELY if trial.is_promising else 0.0
                    candidate.covered = trial.covered
                elif trial:
                    candidate.delay = _FAILED_NATIVELY
                base.queues[queue].append(candidate)

        return record

    def _span(self, source: SourceFile) -> tuple[int, int]:
        _, head, tail = self._scope or (None, 0, 0)
        return source.skip + head, len(source.text) - tail

    def _allows(self, source: SourceFile, mutation: Mutation) -> bool:
        start, end = self._span(source)
        return all(start <= edit.start and edit.end <= end for edit in mutation.edits)

    def _probe(self, base: _Base, batch: list[RankedEdit], cancel: Cancel) -> Callable[[], None]:
        screen = base.screen
        assert screen is not None
        screen.probe([candidate.edit for candidate in batch], cancel)

        def record() -> None:
            for candidate in batch:
                if candidate.edit.first is None:
                    self.counts["inert"] += 1
                else:
                    candidate.rank -= 0.6 * lateness(screen.baseline, candidate.edit.decided)
                    candidate.edit.late = screen.gains_by_late_start(candidate.edit)
                    base.queues["run"].append(candidate)

        return record

    def _run(self, base: _Base, batch: list[RankedEdit], cancel: Cancel) -> Callable[[], None]:
        screen = base.screen
        if screen is None:
            results = {candidate.edit: Screened("clean") for candidate in batch}
        else:
            results = screen.run([candidate.edit for candidate in batch], batch[0].attempt, cancel)

        def record() -> None:
            if screen is not None and len(results) > 1:
                # The first batches are small, so that a plain mistake is fixed at once.
                most = min(max(round(_BATCH_SECONDS / (screen.baseline.seconds + 0.001)), 24), 160)
                base.batch = min(base.batch * 3 // 2, most)
            for candidate in sorted(batch, key=base.rank):
                if candidate.edit in results:
                    self._record(base, candidate, results[candidate.edit])
                else:
                    candidate.edit.late &= bool(results)
                    base.queues["run" if candidate.edit.placed and results else "alone"].append(candidate)

        return record

    def _record(self, base: _Base, candidate: RankedEdit, screened: Screened) -> None:
        result = screened.result
        self.counts[result] += 1
        if candidate.edit.late:
            # The cause may lie before the late start, so the edit keeps its turn for a whole run.
            candidate.edit.late = False
            advanced = base.screen is not None and screened.steps > base.screen.baseline.progress.steps
            candidate.rank += _AFTER_A_LATE_START.get("later" if result == "unfinished" and advanced else result, 3.0)
            base.queues["run"].append(candidate)
        elif result in ("same", "earlier"):
            base.in_vain[candidate.line] += 1
        elif result == "clean":
            if not self._leads and base.screen is not None:
                self._held_until = self.runs + min(100, 2 / (self._usual_seconds + 0.001))
            self._leads.append((base.handicap + candidate.rank, base.lead.followed_by(candidate)))
        elif result == "unfinished" and base.screen is not None and candidate.attempt + 1 < _MOST_ATTEMPTS:
            advanced = screened.steps > max(candidate.steps, base.screen.baseline.progress.steps)
            # Where the design's own test came to its end, one that goes on and on has more often lost its way.
            promise = 1.0 if base.screen.baseline.progress.event == "ended" else -1.0
            candidate.rank += candidate.attempt + (promise if advanced else 3.0)
            candidate.attempt, candidate.steps = candidate.attempt + 1, screened.steps
            base.queues["run" if candidate.edit.placed else "alone"].append(candidate)
        elif result == "later":
            self._go_on_from(base, candidate, screened.steps)

    def _go_on_from(self, base: _Base, candidate: RankedEdit, steps: int) -> None:
        """Make an edit the start for another. Batches end in any order, so it displaces a less likely one of the same gain."""
        gain, lead = (base, candidate.line, steps), base.lead.followed_by(candidate)
        rank, displaced = self._gains.get(gain, (math.inf, None))
        if candidate.rank >= rank:
            return
        self._gains[gain] = candidate.rank, lead
        if len(lead.steps) < self._most_edits:
            # It has shown its worth, so little of its own rank counts against what follows from it.
            handicap = base.handicap + _SECOND_EDIT + max(candidate.rank - 4, 0) / 2 + len(self._gains) ** 0.5 / 2
            own = self._bases[0].judge
            self._bases = [one for one in self._bases if one.lead is not displaced]
            self._bases.append(_Base(own.patched(lead.patch(own.snapshot)), lead, handicap))
            self._bases.sort(key=lambda one: (bool(one.lead.steps), not one.begun, one.handicap))
            del self._bases[_MOST_BASES:]
