"""What a test did at a design's pins, and what another design would have to do there to pass it.

A test is a function of the values that it reads. A design that gives the same values fails the same way; one that
gives the asserted values passes; and once one gives another value that steers the test, the recording says no more.
"""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any, Literal

Moment = tuple[int, int]
"""A time in femtoseconds, and a step within it. Writes take even steps, and reads odd ones."""
Action = Literal["write", "force", "release", "check", "follow", "differ", "known", "begin"]

_MAX_WAITING_READS = 2000
_MAX_ROWS_AFTER_FAILURE = 6000
_ACTIONS: tuple[Action, ...] = ("write", "force", "release", "write")


@dataclass(frozen=True)
class ReplayRow:
    """One step of a replay.

    `check` compares some bits of a signal with `bits`. `follow` does too, but a difference only means that the rest of
    this test is unknown. `differ` fails unless that has happened. `known` fails on an X or a Z. `begin` starts the next
    test.
    """

    moment: Moment
    action: Action
    path: str = ""
    bits: str = ""
    low: int = 0
    site: int | None = None
    """The assertion that it fails, if the recorded design fails here."""


@dataclass
class PinRead:
    moment: Moment
    path: str
    bits: str
    wanted: dict[int, str] = field(default_factory=dict)
    """The asserted value of some bits, which count from the lowest."""
    steering: set[int] = field(default_factory=set)
    numeric: set[int] = field(default_factory=set)
    """The bits that the test could not take as a number, for an X or a Z among them."""
    site: int | None = None
    usable: bool = True


@dataclass
class Assertion:
    moment: Moment
    site: int | None
    holds: bool
    known: bool
    """Whether the values that would satisfy it are known."""
    reads: list[PinRead]


@dataclass
class RecordedTest:
    moment: Moment
    reads: list[PinRead] = field(default_factory=list)
    assertions: list[Assertion] = field(default_factory=list)
    wait: int | None = None
    """The site of its last `await`, in a run that hangs."""

    @property
    def failure(self) -> Assertion | None:
        return next((assertion for assertion in self.assertions if not assertion.holds), None)


@dataclass
class PinRecording:
    writes: list[ReplayRow] = field(default_factory=list)
    tests: list[RecordedTest] = field(default_factory=list)
    complete: bool = True
    """Whether every test ran to its end, as it would for a design that passes."""

    @property
    def reads(self) -> list[PinRead]:
        return [read for test in self.tests for read in test.reads]

    @property
    def failure(self) -> Assertion | None:
        return next(filter(None, (test.failure for test in self.tests)), None)

    def rows(self) -> list[ReplayRow]:
        """Return the replay in order of time, cut some way after the first failure."""
        rows = sorted([*self.writes, *(row for test in self.tests for row in _rows(test))], key=lambda row: row.moment)
        failure = self.failure
        first = sum(row.moment <= failure.moment for row in rows) if failure else len(rows)
        end = max((n + 1 for n, row in enumerate(rows) if row.action in ("check", "differ", "known")), default=0)
        return rows[: min(end, first + _MAX_ROWS_AFTER_FAILURE)]

    def rehearsal(self) -> list[tuple[ReplayRow, PinRead | None]]:
        """Return a replay that checks each read against its recorded value, to see which can be reproduced."""
        end = max((row.moment for row in self.rows()), default=(0, 0))
        reads = [(ReplayRow(read.moment, "check", read.path, read.bits), read) for read in self.reads]
        pairs: list[tuple[ReplayRow, PinRead | None]] = [*((row, None) for row in self.writes), *reads]
        return sorted((pair for pair in pairs if pair[0].moment <= end), key=lambda pair: pair[0].moment)


def read_recording(lines: Iterable[bytes], names: Sequence[frozenset[str]], outcomes: Sequence[str]) -> PinRecording:
    """Return what the pin recorder wrote. `names` has the identifiers in each assertion.

    `outcomes` has how each test ended without the recorder: "passed", "failed", "unfinished", or "unexpected" for one
    that was meant to fail and did not. A test that passed may have failed assertions, if it is meant to.
    """
    found, reads, test = PinRecording(), list[PinRead](), RecordedTest((0, 0))
    scale, time, step, reading, opened = 1, 0, 0, -1, False
    written: dict[str, Moment] = {}
    held: dict[str, str] = {}
    for kind, *facts in (json.loads(line) for line in lines if line.endswith(b"\n")):
        if kind == "precision":
            scale = 10 ** (facts[0] + 15)
        elif kind == "enter":
            time, step, opened = facts[0] * scale, step if facts[0] * scale == time else 0, False
            reading = _reading_step(facts[1], facts[2], written, time, step)
        elif kind == "write":
            step, opened = step if opened else step + 2, True
            path, bits, action = facts[0], facts[1], _ACTIONS[facts[2]]
            if held.get(path) != bits or action != "write" or path.count(".") > 1:
                found.writes.append(ReplayRow((time, step), action, path, bits))
                written[path], held[path] = (time, step), bits
        elif kind == "read":
            reads.append(PinRead((time, reading), *facts))
            test.reads.append(reads[-1])
        elif kind == "edge" and facts[0] not in written:
            test.reads.append(PinRead((time, reading), facts[0], facts[1], steering=set(range(len(facts[1])))))
        elif kind == "await":
            test.wait = facts[0]
        elif kind == "branch":
            for read, bit in facts[0]:
                reads[read].steering.add(bit)
        elif kind == "unknown":
            for read, bit in facts[0]:
                reads[read].numeric.add(bit)
            test.assertions.append(Assertion((time, reading), None, False, True, [reads[facts[0][0][0]]]))
        elif kind == "check":
            test.assertions.append(_assertion((time, reading), facts, reads, test, names[facts[0]]))
        elif kind == "failed":
            found.complete &= list(outcomes[len(found.tests) - 1 :][:1]) == ["passed"]
            test.assertions += [] if test.failure else [Assertion((time, reading), None, False, False, [])]
        elif kind == "test":
            found.tests.append(test := RecordedTest((time, step + 1 if time else -1)))
    for one, outcome in zip(found.tests, outcomes, strict=False):
        if outcome == "unexpected" or (outcome == "passed" and one.failure):
            one.reads, one.assertions = [], []
    hung = "unfinished" in outcomes
    if hung and not test.failure:
        _end_waiting(test, (time, reading))
    found.complete = found.complete and not hung
    # What the test drives itself tells nothing of the design.
    for one in found.tests:
        one.reads = [read for read in one.reads if read.path not in written or read.wanted]
    return found


def _reading_step(callback: str, signal: str | None, written: dict[str, Moment], time: int, step: int) -> int:
    """Return the step at which a replay sees what a test sees in this callback. At an edge, registers have not moved."""
    if callback in ("timed", "nextstep"):
        return -1
    if signal in written and written[signal][0] == time:
        return written[signal][1] - 1
    return -1 if signal and re.search(r"(?i)cl(?:oc)?k", signal.rpartition(".")[2]) else step + 1


def _end_waiting(test: RecordedTest, now: Moment) -> None:
    """Fail a test that waits for ever, some way into its wait."""
    since = test.assertions[-1].moment if test.assertions else test.moment
    waiting = [read for read in test.reads if read.moment > since][:_MAX_WAITING_READS]
    end = waiting[-1].moment if len(waiting) == _MAX_WAITING_READS else now
    test.reads = [read for read in test.reads if read.moment <= end]
    test.assertions.append(Assertion(end, test.wait, False, False, []))


def _assertion(
    now: Moment,
    facts: list[Any],
    reads: Sequence[PinRead],
    test: RecordedTest,
    names: frozenset[str],
) -> Assertion:
    site, holds, wanted, used, sides = facts
    values = [(reads[read], bit, str(value)) for read, bit, value in wanted or ()]
    if not values and not holds and not used:
        values = _matched(test, sides, names)
    for read, bit, value in values:
        read.wanted[bit] = value
        read.site = site if read.site is None and read.bits[-1 - bit] != value else read.site
    for read, bit in () if values else used:
        reads[read].steering.add(bit)
    involved = [read for read, _, _ in values] or [reads[read] for read, _ in used]
    return Assertion(now, site, holds, bool(values), list({id(read): read for read in involved}.values()))


def _matched(test: RecordedTest, sides: list[Any], names: frozenset[str]) -> list[tuple[PinRead, int, str]]:
    """Return the wanted bits of the reads that hold one side of a failed comparison, found by their values.

    This is for values that went through a library, such as a frame of bytes or a fixed-point number.
    """
    signals: dict[str, list[PinRead]] = {}
    for read in test.reads[-20_000:]:
        signals.setdefault(read.path, []).append(read)
    hinted = [path for path in signals if names & {path.rpartition(".")[2], re.split(r"[._]", path)[-1]}]
    for got, want in (sides, sides[::-1]) if sides and None not in sides else ():
        many = isinstance(got, list)
        if many != isinstance(want, list) or (many and len(got) != len(want)):
            continue
        for path in hinted or (signals if many and len(got) > 3 else ()):
            history = signals[path]
            width = len(history[0].bits)
            scales = [1] if not isinstance(got, float) else [2**n for n in range(width + 1)]
            for scale in scales:
                had, needed = ([value * scale for value in (side if many else [side])] for side in (got, want))
                if all(value % 1 == 0 for value in (*had, *needed)) and (run := _latest_run(history, had, width)):
                    pairs = zip(run, needed, strict=True)
                    return [(read, bit, str(int(value) >> bit & 1)) for read, value in pairs for bit in range(width)]
    return []


def _latest_run(history: Sequence[PinRead], values: Sequence[float], width: int) -> Sequence[PinRead]:
    if not all(-(2**width) < value < 2**width for value in values):
        return []
    wanted = [format(int(value) % 2**width, f"0{width}b") for value in values]
    seen = [read.bits for read in history]
    ends = range(len(seen), len(wanted) - 1, -1) if len(wanted) > 1 else [len(seen)]
    return next((history[end - len(wanted) : end] for end in ends if seen[end - len(wanted) : end] == wanted), [])


def _rows(test: RecordedTest) -> Iterator[ReplayRow]:
    yield ReplayRow(test.moment, "begin")
    failure = test.failure
    # Reads from the last assertion that held up to the failure may be what a fix has to change.
    doubt = (2**63, 0)
    if failure is not None:
        began = min([failure.moment, *(read.moment for read in failure.reads)])
        doubt = max((one.moment for one in test.assertions if one.moment[0] < began[0]), default=(-1, 0))
    # Where values went out of sight, any read may have reached an assertion.
    unseen = [one for one in test.assertions if not one.known and not one.reads]
    for read in (read for read in test.reads if read.usable):
        suspect, width = read.moment > doubt, len(read.bits)
        hidden = not read.wanted and not read.steering and any(not suspect or not one.holds for one in unseen)
        steers = set(range(width)) if width == 1 or hidden else read.steering
        kinds: list[Action | None] = [
            "check"
            if bit in read.wanted or (bit in steers and not suspect and read.bits[-1 - bit] in "01")
            else "known"
            if bit in read.numeric
            else "follow"
            if bit in steers and suspect
            else None
            for bit in range(width)
        ]
        for action, run in groupby(range(width), kinds.__getitem__):
            chosen = list(run)
            bits = "".join(read.wanted.get(bit, read.bits[-1 - bit]) for bit in reversed(chosen))
            if action is not None:
                site = 0 if read.site is None and read.numeric else read.site
                yield ReplayRow(read.moment, action, read.path, bits, chosen[0], site)
    for one in (one for one in test.assertions if not one.holds and not one.known):
        before = [read for read in test.reads if read.usable and read.moment <= one.moment and not read.wanted]
        if subject := next(reversed(one.reads or before), None):
            yield ReplayRow(max(one.moment, subject.moment), "differ", subject.path, subject.bits, 0, one.site or 0)
            return
