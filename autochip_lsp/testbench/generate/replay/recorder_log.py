"""Reading the events that the recorder logged in a cocotb run."""

import json
import re
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from autochip_lsp.testbench.generate.replay.recording import (
    Action,
    Assertion,
    Moment,
    PinRead,
    PinRecording,
    RecordedTest,
    ReplayRow,
    ValueRange,
)
from autochip_lsp.testbench.generate.replay.value_matching import matched

_LEAST_WAITING_READS = 2000
_LEAST_TOGGLES = 32
_MAX_SAMPLES = 12_000
_ACTIONS: tuple[Action, ...] = ("write", "force", "release", "write")
_CLOCK = re.compile(r"(?i)cl(?:oc)?k[^.]*$")


def read_recording(
    lines: Iterable[bytes], names: Sequence[frozenset[str]], outcomes: Sequence[str], errors: Sequence[str]
) -> PinRecording:
    """Return what the recorder wrote. `names` has the identifiers in each assertion.

    `outcomes` has how each test ended without the recorder: "passed", "failed", "unfinished", or "unexpected" for one
    that was meant to fail and did not. A test that passed may have failed assertions, if it is meant to. `errors`
    has the message with which each ended.
    """
    reader = _Reader(names, outcomes, errors)
    for kind, *facts in (json.loads(line) for line in lines if line.endswith(b"\n")):
        getattr(reader, f"on_{kind}")(*facts)
    reader.end_test()
    return reader.recording


@dataclass
class _Check:
    """The outcome of a condition that the test checks, and what it asks of the reads, which it names by index."""

    moment: Moment
    site: int | None
    holds: bool
    exact: bool
    wanted: list[list[int]] | None
    span: list[int] | None
    used: list[list[int]]
    sides: list[Any]
    numeric: bool = False
    """Whether it is a conversion that an X or a Z made fail."""


@dataclass
class _EdgeWait:
    path: str
    bits: str
    start: Moment
    end: int | None = None


class _Reader:
    """It has a method for each kind of event."""

    def __init__(self, names: Sequence[frozenset[str]], outcomes: Sequence[str], errors: Sequence[str]) -> None:
        self.recording, self._test = PinRecording(), RecordedTest((0, 0))
        self._names, self._outcomes, self._errors = names, outcomes, errors
        self._scale, self._time, self._step, self._writing = 1, 0, 0, False
        self._trigger, self._steps = "", (-1, 1)
        """The steps at which a replay may see what the test sees now, the likelier first."""
        self._reads: list[PinRead] = []
        self._latest: dict[str, PinRead] = {}
        self._written: dict[str, Moment] = {}
        self._times: list[int] = []
        self._waits: list[_EdgeWait] = []
        self._open: dict[str, _EdgeWait] = {}
        self._reports: list[_Check] = []
        """The checks whose failure the test would only count, log or catch."""

    @property
    def _now(self) -> Moment:
        return self._time, max(self._steps)

    @property
    def _outcome(self) -> str:
        return "".join(self._outcomes[len(self.recording.tests) - 1 :][:1]) if self.recording.tests else ""

    def on_precision(self, exponent: int) -> None:
        self._scale = 10 ** (exponent + 15)

    def on_cut(self) -> None:
        self.recording.cut, self.recording.complete = True, False

    def on_tick(self) -> None:
        """Time has passed, as the entry before it says."""

    def on_enter(self, time: int, callback: str, signal: str | None) -> None:
        if time * self._scale != self._time:
            self._time, self._step = time * self._scale, 0
            self._times.append(self._time)
        self._writing, self._trigger, after = False, signal or callback, self._step + 1
        written = self._written.get(signal or "", (-1, 0))
        # At a clock's edge, registers have not moved.
        if written[0] == self._time:
            self._steps = written[1] - 1, after
        elif callback in ("timed", "nextstep") or _CLOCK.search(signal or ""):
            self._steps = -1, after
        else:
            self._steps = after, -1

    def on_write(self, path: str, bits: str, action: int) -> None:
        self._step, self._writing = self._step + 2 * (not self._writing), True
        self._written[path] = self._time, self._step
        self.recording.writes.append(ReplayRow(self._written[path], _ACTIONS[action], path, bits))

    def on_toggles(self, start: int, half: int, count: int, path: str, bits: str, action: int) -> None:
        if count < _LEAST_TOGGLES or _ACTIONS[action] != "write":
            for n in range(count):
                self.on_enter(start + n * half, "timed", None)
                self.on_write(path, str((int(bits) + n) % 2), action)
            return
        start, half = start * self._scale, half * self._scale
        self.recording.writes.append(ReplayRow((start, 2), "clock", path, bits, toggles=count, half_period=half))
        self._times += range(start, start + count * half, half)
        self._time, self._step = self._times[-1], 2

    def on_read(self, path: str, bits: str, followed: bool) -> None:
        self._reads.append(self._read(path, bits, followed, self._steps))

    def on_wait(self, path: str, bits: str) -> None:
        self._open[path] = _EdgeWait(path, bits, self._now)
        self._waits.append(self._open[path])

    def on_waited(self, path: str, bits: str) -> None:
        if wait := self._open.pop(path, None):
            wait.end = self._time

    def on_edge(self, path: str, bits: str) -> None:
        self.on_waited(path, bits)
        self._read(path, bits, True, (self._step + 1, self._step + 1)).steering.update(range(len(bits)))

    def on_await(self, site: int, path: str | None) -> None:
        self._test.wait, self._test.awaited = site, path

    def on_branch(self, used: list[list[int]], span: list[int] | None) -> None:
        if span:
            self._reads[span[0]].staying.add(ValueRange(*span[1:]))
        for read, bit in () if span else used:
            self._reads[read].steering.add(bit)

    def on_unknown(self, used: list[list[int]], caught: bool) -> None:
        check = _Check(self._now, None, False, False, None, None, used, [], True)
        (self._reports.append if caught else self._assert)(check)

    def on_check(self, site: int, holds: bool, ends: bool, *facts: Any) -> None:
        (self._assert if ends else self._reports.append)(_Check(self._now, site, holds, *facts))

    def on_failed(self, error: str) -> None:
        said = "".join(self._errors[len(self.recording.tests) - 1 :][:1])
        is_new = self._outcome == "passed" or (error != "AssertionError" and error not in said)
        self.recording.diverged |= is_new and self.recording.failure is None
        self.recording.complete &= self._outcome == "passed"
        if not self._test.failure:
            self._test.assertions.append(Assertion(self._now, None, False, False, []))

    def on_test(self) -> None:
        self.end_test()
        self._test = RecordedTest((self._time, self._step + 1 if self._time else -1))
        self.recording.tests.append(self._test)

    def end_test(self) -> None:
        test, outcome = self._test, self._outcome
        self._weigh_reports()
        hangs = outcome == "unfinished" and not test.failure
        if hangs:
            test.assertions.append(Assertion(self._now, test.wait, False, False, []))
        if test.failure and not test.failure.known:
            self._sample_waits(test.settled, test.failure.moment)
        if hangs:
            self._shorten_wait()
        if outcome == "unexpected" or (outcome == "passed" and test.failure):
            test.reads, test.assertions = [], []
        self.recording.complete &= outcome != "unfinished"
        self._latest, self._waits, self._open, self._reports = {}, [], {}, []

    def _read(self, path: str, bits: str, followed: bool, steps: tuple[int, int]) -> PinRead:
        """Return the read of a signal now. A test often reads one several times, as to log it and then to check it."""
        read = self._latest.get(path)
        if read is None or (read.moment, read.bits) != ((self._time, steps[0]), bits):
            read = PinRead((self._time, steps[0]), path, bits, followed, trigger=self._trigger, other_step=steps[1])
            self._latest[path] = read
            self._test.reads.append(read)
        read.followed &= followed
        return read

    def _assert(self, check: _Check) -> None:
        test, used = self._test, [(self._reads[read], bit) for read, bit in check.used]
        values = [(self._reads[read], bit, str(value)) for read, bit, value in check.wanted or ()]
        if not check.holds and not values and not check.span and check.site is not None and check.site >= 0:
            values = [] if used else matched(test.reads, check.sides, self._names[check.site])
        for read, bit, value in values:
            read.wanted[bit] = value
        if check.span:
            self._reads[check.span[0]].allowed.add(ValueRange(*check.span[1:]))
        for read, bit in used if not check.holds and not check.span else ():
            if check.numeric or bit not in read.wanted:
                (read.numeric if check.numeric else read.steering).add(bit)
        involved = list(dict.fromkeys([*(read for read, _ in used), *(read for read, _, _ in values)]))
        for read in involved if not check.holds else ():
            read.site = check.site if read.site is None else read.site
        known = bool(values or check.span or check.numeric)
        test.assertions.append(Assertion(check.moment, check.site, check.holds, known, involved, check.exact))

    def _weigh_reports(self) -> None:
        """Take what the test reported as its checks, if it then failed on a count or a flag. Else they only steered it."""
        test, failure = self._test, self._test.failure
        failed = [one for one in self._reports if failure and not one.holds and one.moment <= failure.moment]
        # A test may well put up with an X at its start.
        failed = [one for one in failed if not one.numeric] or [one for one in failed[-1:] if one.moment > test.settled]
        if failure is None or failure.reads or not failed:
            for check in (one for one in self._reports if not self._reads[one.used[0][0]].is_asserted):
                self.on_branch(check.used, check.span if check.holds else None)
            return
        test.assertions = [one for one in test.assertions if one.holds or one.reads]
        for check in (one for one in self._reports if not one.numeric or one is failed[0]):
            self._assert(check)
        test.assertions.sort(key=lambda one: one.moment)

    def _sample_waits(self, start: Moment, end: Moment) -> None:
        """Add reads of the signals whose edges were awaited between two moments: to wait is to read all the time."""
        spans = []
        for wait in self._waits:
            first = bisect_right(self._times, max(wait.start, start)[0])
            spans.append((wait, self._times[first : bisect_right(self._times, min(wait.end or end[0], end[0]))]))
        stride = sum(len(times) for _, times in spans) // _MAX_SAMPLES + 1
        for wait, times in spans:
            bits = set(range(len(wait.bits)))
            self._test.reads += [
                PinRead((time, -1), wait.path, wait.bits, True, steering=bits, waited_since=wait.start)
                for time in times[::-stride]
            ]
        self._test.reads.sort(key=lambda read: read.moment)

    def _shorten_wait(self) -> None:
        """Fail a test that waits for ever some way into its wait: as far again as the run before it, at the least."""
        test, failure = self._test, self._test.assertions[-1]
        began = [read.waited_since for read in test.reads if read.waited_since and read.path == test.awaited]
        since = max([test.moment, *began, *(one.moment for one in test.assertions[:-1])])
        most = max(_LEAST_WAITING_READS, sum(row.toggles or 1 for row in self.recording.writes if row.moment <= since))
        if len(waiting := [read for read in test.reads if read.moment > since]) > most:
            failure.moment = waiting[most].moment
            test.reads = [read for read in test.reads if read.moment <= failure.moment]
