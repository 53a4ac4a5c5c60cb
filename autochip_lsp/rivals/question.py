"""Find the shortest input on which fixes differ, and put it to the designer as a question."""

import random
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from autochip_lsp.design.answers import Answer, Row, Vector, number
from autochip_lsp.judge.playback import Subject, Trace
from autochip_lsp.rivals.choice import Option, Question
from autochip_lsp.rivals.stimulus import Episodes
from autochip_lsp.rtl.ports import Pin

NEITHER = "neither"
_ROUNDS = 3
_TRIES = 16
_MOST_NAMED = 6
_MOST_COLUMNS = 14

Player = Callable[[Sequence[Sequence[Row]]], Sequence[list[Trace] | None]]
"""It plays sequences into each of the designs that are to be told apart."""


@dataclass(frozen=True)
class _Split:
    """Rows after which one output differs between the designs."""

    rows: tuple[Row, ...]
    sample: int
    output: int
    values: tuple[str, ...]
    gain: float
    """The chance that the answer rules out a given design."""
    trace: Trace

    @property
    def effort(self) -> tuple[float, int, int]:
        """Lower is a better question: more decisive, then shorter, then with smaller numbers."""
        changes = [row for row, _ in groupby(self.rows)]
        return -round(self.gain * 4), len(self.rows), sum(v.bit_length() + v.bit_count() for r in changes for v in r)


def find_question(
    subject: Subject,
    stimulus: Episodes,
    traces: Sequence[Trace],
    chances: Sequence[float],
    steps: Sequence[tuple[str, ...] | None],
    player: Player,
    settled: Collection[tuple[Row, ...]],
) -> Question | None:
    """Return a question whose answer tells the first design from another. Rows in `settled` are not asked about.

    `steps` are each fix's, and None for the user's own design.
    """
    reads, found = subject.reads_per_row, []
    bounds = [*stimulus.starts, len(stimulus.rows)]
    differing = [at for at, sample in enumerate(zip(*traces, strict=True)) if len(set(sample)) > 1]
    for episode in dict.fromkeys(bisect_right(bounds, at // reads) for at in differing):
        start, end = bounds[episode - 1], bounds[episode]
        parts = [trace[start * reads : end * reads] for trace in traces]
        found += _splits(subject, stimulus.rows[start:end], parts, chances, settled)
    tries = [split.rows for split in sorted(found, key=lambda split: split.effort)[:3]]
    # A stretch may differ only for what came before it, so the first difference is also tried with all of its past.
    tries += [stimulus.rows[: differing[0] // reads + 1]] if differing else []
    best, chooser = None, random.Random(1)
    for _ in range(_ROUNDS):
        tries += _simpler(subject, best.rows if best else tries[0], chooser) if best or tries else []
        played = [one for one in player(tries) if one] if tries else []
        splits = [] if best is None else [best]
        for at, rows in enumerate(tries if len(played) == len(traces) else ()):
            splits += _splits(subject, rows, [one[at] for one in played], chances, settled)
        last, best, tries = best, min(splits, key=lambda split: split.effort, default=None), []
        if best is last or (best and best.effort[1] <= 3 and best.effort[2] < 16):
            break
    # With no rival to rule out, a question is only worth the designer's time if it can be answered at a glance.
    if best is None or (None in steps and (len(best.rows) > _MOST_COLUMNS or len(best.values[0]) > 32)):
        return None
    return _question(subject, best, steps)


def _splits(
    subject: Subject,
    rows: Sequence[Row],
    traces: Sequence[Trace],
    chances: Sequence[float],
    settled: Collection[object],
) -> list[_Split]:
    """Return the first sample for each way in which the designs divide."""
    found: dict[object, _Split] = {}
    for sample, lines in enumerate(zip(*traces, strict=True)):
        if len(set(lines)) == 1 or (sample == 0 and subject.resets):
            continue
        asked = tuple(rows[: sample // subject.reads_per_row + 1])
        for output, values in enumerate(zip(*map(str.split, lines), strict=True)):
            sides, is_known = tuple(map(values.index, values)), all(map(str.isdigit, values))
            if (
                any(sides)
                and (sides, is_known) not in found
                and any(map(str.isdigit, values))
                and (asked if subject.clocks else asked[-1:]) not in settled
            ):
                mass = Counter[int]()
                for side, chance in zip(sides, chances, strict=True):
                    mass[side] += round(1000 * chance / sum(chances))
                gain = 1 - sum((share / 1000) ** 2 for share in mass.values()) + 0.5 * bool(sides[1])
                # An unknown value is often one that the designer has no wish about.
                gain *= 1 if is_known else 0.5
                found[sides, is_known] = _Split(asked, sample, output, values, gain, traces[0])
    return list(found.values())


def _simpler(subject: Subject, rows: Sequence[Row], chooser: random.Random) -> list[tuple[Row, ...]]:
    """Return shorter sequences, and some with smaller values."""
    resets = [reset.pin for reset in subject.resets]
    columns = [at for at, pin in enumerate(subject.inputs) if pin not in resets and any(row[at] for row in rows)]
    kept = 1 if subject.resets else 0
    shorter = [(*rows[:kept], *rows[-count:]) for count in (1, 2, len(rows) // 2) if 0 < count < len(rows) - kept]
    places = chooser.sample(range(kept, len(rows) - 1), min(max(len(rows) - 1 - kept, 0), 6))
    shorter += [(*rows[:at], *rows[at + 1 + len(rows) // 12 :]) for at in places]

    def masked(chosen: Collection[int], mask: int) -> tuple[Row, ...]:
        return tuple(tuple(value & mask if at in chosen else value for at, value in enumerate(row)) for row in rows)

    wide = [at for at in columns if subject.inputs[at].width > 3]
    smaller = [masked(wide, mask) for mask in (0, 3, 15)] + [masked([at], 0) for at in columns]
    smaller += [masked(chooser.sample(columns, len(columns) // 2), 0) for _ in range(2)]
    smaller += [masked([at], chooser.getrandbits(subject.inputs[at].width)) for at in wide]
    return [one for one in dict.fromkeys([*shorter, *smaller]) if one and one != tuple(rows)][:_TRIES]


def _question(subject: Subject, split: _Split, steps: Sequence[tuple[str, ...] | None]) -> Question:
    pin, vector = subject.shape.outputs[split.output], subject.vector(split.rows, split.sample)
    known = {int(bits, 2): steps[split.values.index(bits)] for bits in split.values if bits.isdigit()}
    options = [
        Option(shown(pin, value), str(Answer(vector, pin.name, (value,))), told or ()) for value, told in known.items()
    ]
    *others, last = [option.label for option in options]
    values = f"{', '.join(others)} or {last}" if others else last
    where = " just before the clock edge" if vector.before_edge else " after the clock edge" if vector.clocks else ""
    text = f"In `{subject.module}`, {_told(subject, vector)}, should `{pin.name}` be {values}{where}?"
    neither = Option(NEITHER, str(Answer(vector, pin.name, tuple(known), excludes=True)))
    waveform = "\n".join(_waveform(subject, split, vector)) if len(split.rows) > 1 else ""
    return Question(subject.module, text, pin.name, pin.width, (*options, neither), waveform)


def shown(pin: Pin, value: int) -> str:
    return str(value - 2**pin.width) if pin.signed and pin.width > 1 and value >> pin.width - 1 else number(value)


def _told(subject: Subject, vector: Vector) -> str:
    """Describe the inputs in words: all of them at first, and then what changes."""
    pins, phases = subject.inputs, list[str]()
    many = len(pins) > _MOST_NAMED
    last: Sequence[int | None] = [0 if many else None] * len(pins)
    for row, same in groupby(vector.rows):
        *others, final = [f"{p.name}={shown(p, v)}" for p, v, was in zip(pins, row, last, strict=True) if v != was] or [
            ""
        ]
        values = f"{', '.join(others)} and {final}" if others else final
        values += f"{' and ' if values else ''}all other inputs 0" if many and not phases else ""
        count = len(list(same))
        phases.append(f"{values} for {count} cycles".strip() if count > 1 and vector.clocks else values)
        last = row
    return "with " + (", then ".join(filter(None, phases)) or "no inputs")


def _waveform(subject: Subject, split: _Split, vector: Vector) -> Iterator[str]:
    """Yield a column for each cycle, with the output as it is after each edge. Long stretches are cut to their ends."""
    rows, reads, asked = split.rows, subject.reads_per_row, subject.shape.outputs[split.output]
    cycles = [n for n in range(len(rows)) if n in (0, len(rows) - 1) or not rows[n - 1] == rows[n] == rows[n + 1]]
    cycles = list(range(len(rows))) if len(rows) <= _MOST_COLUMNS else cycles[-_MOST_COLUMNS:]
    past = [split.trace[n * reads + reads - 1].split()[split.output] for n in cycles[:-1]]
    table = [("cycle" if vector.clocks else "step", [str(n + 1) for n in cycles], False)]
    for at, pin in enumerate(subject.inputs):
        if len(subject.inputs) <= _MOST_NAMED or any(row[at] for row in rows):
            table.append((pin.name, [shown(pin, rows[n][at]) for n in cycles], pin.width == 1))
    values = [shown(asked, int(bits, 2)) if bits.isdigit() else "x" for bits in past]
    table.append((asked.name, [*values, "?"], asked.width == 1))
    left, width = max(len(name) for name, _, _ in table), max(len(cell) for _, cells, _ in table for cell in cells) + 2
    for name, cells, is_bit in table:
        drawn = [
            {"0": "_", "1": "‾"}[cell] * width if is_bit and cell in "01" else cell.center(width) for cell in cells
        ]
        yield f"{name:>{left}}  {''.join(drawn)}".rstrip()
