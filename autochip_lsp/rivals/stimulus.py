"""Stimulus on which to compare fixes. It needs no expected values, since the fixes are only compared with each other.

It has three sources: corner values and noise, what the testbench drives, and that with a few values changed. The last
reaches the states of a real design that noise never would.
"""

import random
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product

from autochip_lsp.cancel import Cancel
from autochip_lsp.design.answers import Row
from autochip_lsp.design.patch import Patch, patched
from autochip_lsp.judge import Judge
from autochip_lsp.judge.playback import Subject
from autochip_lsp.rtl.ports import Pin
from autochip_lsp.simulators.simulator import Monitor
from autochip_lsp.testbench.monitors.vcd_dump import without_dumps

_SEEN = re.compile(r"@@autochip drives (\S+) ([01xz ]*)\n")
_MOST_RECORDED = 600
_EXHAUSTIVE_BITS = 8
_EPISODES = (3, 3, 4, 4, 4, 5, 5, 6, 6, 8, 8, 8, 12, 12, 16, 24, 40)


@dataclass(frozen=True)
class TestDrive:
    """The start of what the testbench drives into a module: a row for each clock cycle, or for each change."""

    __test__ = False
    rows: tuple[Row, ...] = ()
    times: tuple[float, ...] = ()


@dataclass(frozen=True)
class Episodes:
    rows: tuple[Row, ...]
    starts: tuple[int, ...]
    """The rows from which a stretch can be played by itself, as it begins with a reset or has no clock."""


def record(judge: Judge, subject: Subject, patch: Patch, cancel: Cancel | None) -> TestDrive:
    """Run the start of the testbench with a passing patch, and return what it drives. Unknown bits count as 0."""
    if not (monitor := drive_monitor(subject, True)).text or not subject.shape.path.startswith(judge.project.tops):
        return TestDrive()
    with judge.simulator.build(without_dumps(patched(judge.project, patch).files()), cancel, monitor) as build:
        return read_drive(build.run(work_seconds=1).output if build.ok else "")


def drive_monitor(subject: Subject, ends_the_run: bool) -> Monitor:
    """Return what prints the first rows that are driven into a module, for `read_drive`."""
    if not (signals := [f"{subject.shape.path}.{pin.escaped}" for pin in subject.inputs]):
        return Monitor()
    name, rising = subject.clocks[0] if subject.clocks else ("", True)
    event = f"{'posedge' if rising else 'negedge'} {subject.shape.path}.{name}" if name else " or ".join(signals)
    shown = f'"@@autochip drives %f{" %b" * len(signals)}", $realtime, {", ".join(signals)}'
    text = f"""module autochip_drives; integer count = 0; real last = -1;
        {"" if name else f"initial begin last = 0; $strobe({shown}); end"}
        always @({event}) if ($realtime != last && count <= {_MOST_RECORDED}) begin
            last = $realtime; ${"display" if name else "strobe"}({shown});
            count = count + 1; {f"if (count > {_MOST_RECORDED}) $finish;" if ends_the_run else ""}
        end
        endmodule"""
    return Monitor(text, ("autochip_drives",))


def read_drive(output: str) -> TestDrive:
    seen = _SEEN.findall(output)
    rows = (tuple(int(re.sub("[xz]", "0", bits), 2) for bits in line.split()) for _, line in seen)
    return TestDrive(tuple(rows), tuple(float(time) for time, _ in seen))


def generate(subject: Subject, constants: Sequence[int], driven: Sequence[Row], effort: float = 1) -> Episodes:
    """Return the same stimulus for the same arguments. `effort`, up to 1, scales its length."""
    source = _Source(subject, constants, driven)
    if not subject.clocks:
        rows = list(source.combinations(int(400 * effort)))
        return Episodes(tuple(rows), tuple(range(len(rows))))
    episodes = [source.episode(length) for length in _EPISODES]
    if driven:
        episodes.insert(0 if not subject.resets else len(episodes), list(driven))
        copies = max(1, min(int(150 * effort) // len(driven), 8))
        episodes += [source.varied(driven) for _ in range(copies)]
    # Long stretches with the controls held let counters wrap and timers run out.
    episodes += [source.episode(int(length * effort), held=True) for length in (20, 20, 40, 70)]
    episodes.append(source.episode(int(270 * effort), held=True, busiest=True))
    rows, starts = [], []
    for episode in episodes:
        starts.append(len(rows))
        rows += episode
    return Episodes(tuple(rows), tuple(starts if subject.resets else starts[:1]))


class _Source:
    def __init__(self, subject: Subject, constants: Sequence[int], driven: Sequence[Row]) -> None:
        self._random, self._pins, self._driven = random.Random(1), subject.inputs, driven
        self._resets = {subject.inputs.index(r.pin): r.active for r in subject.resets if r.pin in subject.inputs}
        self._known = [
            sorted({row[at] for row in driven})[:64] + [value for value in constants if not value >> pin.width][:32]
            for at, pin in enumerate(self._pins)
        ]

    def combinations(self, count: int) -> Iterator[Row]:
        if sum(pin.width for pin in self._pins) <= _EXHAUSTIVE_BITS:
            yield from product(*(range(2**pin.width) for pin in self._pins))
            count //= 8  # in another order, which can show a latch
        yield from self._driven[:100]
        row = tuple(0 for _ in self._pins)
        for number in range(count):
            if self._driven and number % 4 == 0:
                row = self._changed(self._random.choice(self._driven))
            else:
                row = self._next(row, [1.0] * len(row), [0.5] * len(row))
            yield row

    def episode(self, length: int, held: bool = False, busiest: bool = False) -> list[Row]:
        """Return a reset and `length` cycles. Each input has habits of its own: how often it changes, and is 1."""
        pick = self._random.choice
        changes = [pick((1.0, 1.0, 1.0, 0.3, 0.05)) for _ in self._pins]
        ones = [pick((0, 0.05, 0.95, 1, 1) if held else (0.15, 0.5, 0.5, 0.85)) for _ in self._pins]
        if busiest and self._driven:
            ones = [float(2 * sum(row[at] for row in self._driven) > len(self._driven)) for at in range(len(ones))]
        row = self._next(tuple(0 for _ in self._pins), [1.0] * len(changes), [0.3] * len(ones))
        rows = [self._with_reset(row, True)]
        for _ in range(length):
            row = self._next(row, changes, ones)
            rows.append(self._with_reset(row, not held and self._random.random() < 0.04))
        return rows

    def varied(self, driven: Sequence[Row]) -> list[Row]:
        """Return the testbench's rows with a few changed, dropped or repeated, and some more after them."""
        rows, rate = list(driven[:1]), min(0.25, 6 / len(driven))
        for row in driven[1:]:
            luck = self._random.random() / rate
            rows += [self._changed(row)] if luck < 0.7 else [] if luck < 0.85 else [row] * (2 if luck < 1 else 1)
        return rows + self.episode(6)[1:]

    def _with_reset(self, row: Row, active: bool) -> Row:
        return tuple(int(self._resets[at] == active) if at in self._resets else value for at, value in enumerate(row))

    def _changed(self, row: Row) -> Row:
        free = [at for at in range(len(row)) if at not in self._resets]
        if not free:
            return row
        at = self._random.choice(free)
        return (*row[:at], 1 - row[at] if self._pins[at].width == 1 else self._value(at, row), *row[at + 1 :])

    def _next(self, row: Row, changes: Sequence[float], ones: Sequence[float]) -> Row:
        values = list(row)
        for at, pin in enumerate(self._pins):
            if pin.width == 1:
                values[at] = int(self._random.random() < ones[at])
            elif self._random.random() < changes[at]:
                values[at] = self._value(at, values)
        return tuple(values)

    def _value(self, at: int, row: Sequence[int]) -> int:
        pin, pick = self._pins[at], self._random.choice
        top, bit, near = (1 << pin.width) - 1, 1 << self._random.randrange(pin.width), pick((0, 0, 0, 1, -1))
        peers = [value for other, value in zip(self._pins, row, strict=True) if _alike(other, pin)]
        noise = self._random.getrandbits(pin.width)
        corner = pick((0, top, bit, bit - 1, top ^ bit, top >> 1, top ^ top >> 1))
        known = pick(self._known[at] or [noise]) * pick((1, 1, 1, 2, 3))
        return pick((noise, noise, noise, noise & 7, corner, corner, pick(peers or [noise]) + near, known + near)) & top


def _alike(one: Pin, other: Pin) -> bool:
    return one != other and one.width == other.width
