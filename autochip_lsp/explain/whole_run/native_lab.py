"""Trials in the native kernel, which is about ten times faster. It is used once it has failed just as Python's did."""

from bisect import bisect_left
from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager

from autochip_lsp.cancel import Cancel
from autochip_lsp.explain.whole_run.baseline import FailingRun
from autochip_lsp.explain.whole_run.lab import SETUP, SLACK, Course, End, Lab, muted_sites
from autochip_lsp.explain.whole_run.reading import LineReading
from autochip_lsp.explain.whole_run.scoreboard import Outcome, compared_variables
from autochip_lsp.rtl.ir.netlist import StatementInstance
from autochip_lsp.rtl.simulation.kernel import Node, Stop
from autochip_lsp.rtl.simulation.schedule import Replacement, Schedule
from autochip_lsp.simulators.native.assembler import Assembly
from autochip_lsp.simulators.native.kernel import NativeKernel, Snapshot, can_run

SPEED = 25
_CHECKPOINTS = 64
_CHECKPOINT_BYTES = 1 << 26
_LEAST_CHUNK, _LARGEST_CHUNK = 20_000, 20_000_000
_LINE_WORK = 2000
_KEPT_LINES = 3000
_PATIENCE = 6
_OF_BENCH, _OF_DESIGN = 1, 2


class _Board:
    """Keeps the first failure and the lines. The machine has the counts."""

    kernel: NativeKernel

    def __init__(self, reading: LineReading, model: Schedule) -> None:
        self._reading, self._model, self.stops = reading, model, False
        self.lines: list[str] = []
        self.failures: list[Outcome] = []

    @property
    def passes(self) -> int:
        return int(self.kernel.counts.passes)

    def passes_of(self, site: int) -> int:
        return self.kernel.passes_at[site]

    def checked(self, site: int, failed: bool, node: Node, line: str = "") -> None:
        kernel = self.kernel
        if not failed:
            kernel.counts.passes += 1
            kernel.passes_at[site] += 1
        elif not self.failures:
            seen = line or [kernel.value(number) for number in compared_variables(self._model, site)]
            self.failures.append(Outcome(site, True, self.passes, kernel.time, kernel.counts.work, (), line, seen))
            if self.stops:
                raise Stop

    def printed(self, line: str, site: int, nodes: Sequence[Node]) -> None:
        self.kernel.counts.work += _LINE_WORK
        if len(self.lines) >= 2 * _KEPT_LINES:
            del self.lines[:_KEPT_LINES]
        self.lines.append(line)
        if (reading := self._reading.of(line, self.passes)) != "silent":
            self.checked(site, reading == "fail", None, line)


class NativeLab(Lab):
    """`model` is the failing run's, or another of the same test. Then `numbers` leads from that run's sites to its own."""

    speed, edits_events = SPEED, True
    board: _Board

    def __init__(
        self, baseline: FailingRun, model: Schedule, numbers: Mapping[int, int], work: int, cancel: Cancel
    ) -> None:
        self.board, self._numbers, self._cancel = _Board(baseline.board.reading, model), numbers, cancel
        assembly = Assembly(model, set(map(self._site, muted_sites(baseline))), baseline.board.reading.golden is None)
        self.kernel = NativeKernel(assembly, baseline.kernel.functions, self.board, baseline.kernel.design_first)
        self.board.kernel = self.kernel
        self._snapshots: list[Snapshot] = []
        self._gap = 0
        """The most work that the failing run did without passing a check or reaching a new statement."""
        self._follow(baseline)
        kernel, end = self.kernel, self.kernel.counts.work
        # A watchdog that the Python kernel did not wait for is no part of the failing run.
        self._failure = next((one for one in self.board.failures if one.time <= baseline.end_time), None)
        as_far = self._failure or (kernel.time >= baseline.end_time and self.board.passes >= baseline.passes)
        expected = baseline.failure and baseline.failure._replace(site=self._site(baseline.failure.site))
        self.agrees = bool(self._snapshots and as_far) and _place(self._failure) == _place(expected)
        self._first_runs, self.board.stops = kernel.first_run[:], True
        for number, site in enumerate(model.sites):
            if not kernel.first_run[number]:
                kernel.kinds[number] = _OF_DESIGN if model.program.in_design(site.statement) else _OF_BENCH
        kernel.limit_steps(4 * kernel.counts.longest_step + 5 * SLACK)
        times, works = [one.time for one in self._snapshots] or [0], [one.work for one in self._snapshots] or [0]
        course = Course(times, works, self._failure.work if self._failure else end, end, kernel.size)
        super().__init__(baseline, model, course, work)

    def _follow(self, baseline: FailingRun) -> None:
        """Run as far as the Python kernel did, unless that was the quicker of the two."""
        kernel, counts, most = self.kernel, self.kernel.counts, SPEED * (baseline.end_work + SLACK)
        interval = chunk = max(_LEAST_CHUNK // 4, 2 * kernel.size)
        status, progress, since = kernel.start(), 0, 0
        room = max(min(_CHECKPOINTS, _CHECKPOINT_BYTES // (64 * kernel.size + 1)), 2)
        while status == "Paused" and kernel.time <= baseline.end_time and counts.work < most:
            if not self.board.failures and (not self._snapshots or counts.work >= self._snapshots[-1].work + interval):
                self._cancel.check()
                self._snapshots.append(kernel.snapshot())
                if len(self._snapshots) > room:
                    self._snapshots, interval = self._snapshots[::2], 2 * interval
            status = kernel.run(counts.work + max(chunk, interval // 4))
            self._gap = max(self._gap, counts.work - since)
            if progress != (progress := counts.passes + sum(counts.novelty)):
                since = counts.work

    def covered(self, replaced: Iterable[StatementInstance]) -> int:
        """Count the failing run's sites that ran in the last trial. One that it `replaced` counts if it ran before."""
        before = {number for site in replaced if self._first_runs[number := self.model.numbers[site]]}
        return sum(number in before or self.kernel.first_run[number] > 0 for number in self._numbers.values())

    def _edited(self, replacement: Replacement, widely: bool) -> AbstractContextManager[int]:
        return self.kernel.edited(replacement, widely)

    def _site(self, number: int) -> int:
        return self._numbers.get(number, number)

    def _first_run(self, site: StatementInstance) -> int | None:
        first = self._first_runs[self.model.numbers[site]]
        return max(bisect_left(self.course.works, first) - 1, 0) if first else None

    def _is_somewhere_new(self) -> bool:
        return bool(self.kernel.counts.novelty[_OF_BENCH])

    def _reach(self) -> int:
        return int(self.kernel.counts.novelty[_OF_DESIGN])

    def _fails_alike(self) -> bool:
        if self._failure is None:
            return not self.board.failures and not self.kernel.counts.novelty[_OF_DESIGN]
        return (self.board.failures[0].time, self.board.failures[0].seen) == (self._failure.time, self._failure.seen)

    def _run(self, start: int, due: int, briefly: bool) -> End:
        kernel, board = self.kernel, self.board
        board.lines, board.failures = [], []
        if start:
            kernel.restore(self._snapshots[start], due)
        end = self._run_on(self._limit(start), briefly) if start or kernel.start() == "Paused" else "failed"
        self.spent += SETUP // 2 + (kernel.counts.work - self.course.works[start] * bool(start) + kernel.size) // SPEED
        return end

    def _run_on(self, limit: int, briefly: bool) -> End:
        kernel, counts, extended = self.kernel, self.kernel.counts, False
        progress, since, began = -1, counts.work, counts.work
        chunk = min(max(_LEAST_CHUNK, (limit - began) // 16), _LARGEST_CHUNK)
        while (status := kernel.run(counts.work + chunk)) == "Paused":
            self._cancel.check()
            if progress != (progress := counts.passes + sum(counts.novelty)):
                since = counts.work
            if not extended and self._got_further():
                if briefly:
                    return "cut"
                limit, extended = self._extended(limit), True
            # A design that was stuck did little in each cycle, and shows nothing of how long its work takes.
            is_new = not extended and (counts.novelty[_OF_DESIGN] or kernel.time < self.baseline.time)
            patience = _PATIENCE if is_new else 1
            if counts.work - since > (4 * _PATIENCE if extended else patience) * (2 * self._gap + SLACK):
                return "hang"
            if counts.work - began > min(patience * (limit - began), SPEED * self._work // 2):
                return "cut"
        return "finished" if status == "Finished" else "failed"


def native_lab(baseline: FailingRun, work: int) -> NativeLab | None:
    """Return None if there is no native kernel here, or it does not pay, or it runs the test differently."""
    lab = NativeLab(baseline, baseline.model, {}, work, baseline.cancel) if can_run(baseline.program) else None
    return lab if lab and lab.agrees else None


def _place(failure: Outcome | None) -> object:
    return failure and (failure.site, failure.time, failure.passes)
