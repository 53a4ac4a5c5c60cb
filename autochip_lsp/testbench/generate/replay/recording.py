"""What a test did at a design's pins.

A test is a function of the values that it reads. A design that gives the same values fails the same way; one that
gives the asserted values passes; and once one gives another value that steers the test, the recording says no more.
"""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

Moment = tuple[int, int]
"""A time in femtoseconds, and a step within it. Writes take even steps, and reads odd ones."""
Action = Literal["write", "force", "release", "clock", "check", "within", "follow", "stay", "differ", "known", "begin"]

_DOUBTFUL_ASSERTIONS = 3
NO_SITE = -1
"""The site of a failure that is no assertion of the project's own. Its place is the last of a list of them."""


class ValueRange(NamedTuple):
    """Some values of `size` bits of a signal, from bit `low` up. They count from `first`, and may wrap round to 0."""

    low: int
    size: int
    first: int
    values: int

    @property
    def bits(self) -> range:
        return range(self.low, self.low + self.size)

    @property
    def complement(self) -> "ValueRange":
        return self._replace(first=(self.first + self.values) % 2**self.size, values=2**self.size - self.values)

    def admits(self, bits: str) -> bool:
        """Return True if a signal with these bits is in the range."""
        part = bits[::-1][self.low : self.low + self.size][::-1]
        return not part.strip("01") and (int(part, 2) - self.first) % 2**self.size < self.values


@dataclass(frozen=True)
class ReplayRow:
    """One step of a replay.

    `check` compares some bits of a signal with `bits`. `follow` does too, but a difference only means that the rest of
    this test is unknown. `within` and `stay` do the same for the range from `bits` up to `bits` plus `reach`. `differ`
    fails on equal bits, and `known` on an X or a Z. `clock` writes `bits` and goes on to toggle it.
    `begin` starts the next test.
    """

    moment: Moment
    action: Action
    path: str = ""
    bits: str = ""
    low: int = 0
    site: int | None = None
    """The assertion that it fails, if the recorded design fails here."""
    reach: str = ""
    toggles: int = 0
    half_period: int = 0


@dataclass(eq=False)
class PinRead:
    moment: Moment
    path: str
    bits: str
    followed: bool = False
    """Whether the recorder saw where its value went."""
    wanted: dict[int, str] = field(default_factory=dict)
    """The asserted value of some bits, which count from the lowest."""
    allowed: set[ValueRange] = field(default_factory=set)
    """The asserted ranges."""
    steering: set[int] = field(default_factory=set)
    staying: set[ValueRange] = field(default_factory=set)
    """The ranges within which the test's branches go the same way."""
    numeric: set[int] = field(default_factory=set)
    """The bits that the test could not take as a number, for an X or a Z among them."""
    site: int | None = None
    usable: bool = True
    trigger: str = ""
    """What woke the test for it."""
    other_step: int | None = None
    """Where a replay may have to look instead, since the order of events within a moment is not recorded."""
    waited_since: Moment | None = None
    """Set for a sample of a signal on whose edge the test waits. Its bits are learnt from a rehearsal."""

    @property
    def is_asserted(self) -> bool:
        return bool(self.wanted or self.allowed or self.numeric)

    @property
    def is_wrong(self) -> bool:
        return (
            any(self.bits[-1 - bit] != value for bit, value in self.wanted.items())
            or any(self.bits[-1 - bit] not in "01" for bit in self.numeric)
            or not all(one.admits(self.bits) for one in self.allowed)
        )


@dataclass
class Assertion:
    moment: Moment
    site: int | None
    holds: bool
    known: bool
    """Whether the values that would satisfy it are known."""
    reads: list[PinRead]
    exact: bool = False
    """Whether it asks for one value."""


@dataclass
class RecordedTest:
    moment: Moment
    reads: list[PinRead] = field(default_factory=list)
    assertions: list[Assertion] = field(default_factory=list)
    wait: int | None = None
    """The site of its last `await`, in a run that hangs."""
    awaited: str | None = None
    """The signal for whose edge that waits."""

    @property
    def failure(self) -> Assertion | None:
        return next((assertion for assertion in self.assertions if not assertion.holds), None)

    @property
    def settled(self) -> Moment:
        """The moment of the last assertion that shows the test to be on course. A fix may change what comes later.

        A fault often upsets a handshake a little before it spoils a value, so this is two turns of the test's loop, or
        some assertions, before a failure.
        """
        failure = self.failure
        began = min([failure.moment, *(read.moment for read in failure.reads)])[0] if failure else 2**80
        sure = [one for one in self.assertions if (one.exact or one.known) and one.moment[0] < began]
        moments = [(-1, 0), *sorted({one.moment for one in sure})]
        if failure is None:
            return moments[-1]
        turns = sorted({one.moment for one in sure if one.site == failure.site})[-2:]
        return min(turns[:1] if len(turns) == 2 else moments[-_DOUBTFUL_ASSERTIONS:])


@dataclass
class PinRecording:
    writes: list[ReplayRow] = field(default_factory=list)
    tests: list[RecordedTest] = field(default_factory=list)
    complete: bool = True
    """Whether every test ran to its end, as it would for a design that passes."""
    cut: bool = False
    """Whether the recorder ended the run, as it had seen too many events."""
    diverged: bool = False
    """Whether a test raised an error that it does not raise without the recorder."""

    @property
    def reads(self) -> list[PinRead]:
        return [read for test in self.tests for read in test.reads]

    @property
    def failure(self) -> Assertion | None:
        return next(filter(None, (test.failure for test in self.tests)), None)
