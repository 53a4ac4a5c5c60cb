"""The moments round a failure, ready to draw or to print."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from autochip_lsp.explain.trace.samples import ANY, Sample, Signal, differing
from autochip_lsp.results.explanation import WindowInfo

Role = Literal["clock", "input", "state", "actual", "expected"]
_BEFORE, _AFTER = 11, 4
_DIGITS = 8


@dataclass(frozen=True)
class Column:
    time: float
    cycle: int | None


@dataclass(frozen=True)
class Row:
    name: str
    role: Role
    width: int
    values: tuple[str, ...]
    """One for each column: a state's name, 0, 1, x, z, a decimal, `4'b10x1` or `0x1f`. `-` where none is expected."""


@dataclass(frozen=True)
class Window:
    """Each column has the values that stood just before its time, which are those that a check then sees."""

    columns: tuple[Column, ...] = ()
    failing: int = 0
    rows: tuple[Row, ...] = ()

    def table(self, before: int = 6, after: int = 2, signals: int = 12, characters: int = 100) -> str:
        """The failing output, and at most `signals` others. Columns go until a line fits in `characters`."""
        others = [row for row in self.rows if row.role not in ("actual", "expected")]
        inputs = [row for row in others if row.role != "state"]
        states = [row for row in others if row.role == "state"]
        states = states[: max(signals // 3, signals - len(inputs))]
        shown = [*inputs[: signals - len(states)], *states, *(row for row in self.rows if row not in others)]
        grid = [["time", *(str(column.time) for column in self.columns)]]
        if any(column.cycle is not None for column in self.columns):
            grid.append(["cycle", *(str(column.cycle) for column in self.columns)])
        grid += [["expected" if row.role == "expected" else shortened(row.name, 32), *row.values] for row in shown]
        grid.append(["", *("^" if index == self.failing else "" for index in range(len(self.columns)))])
        widths = [max(map(len, cells)) for cells in zip(*grid, strict=True)]
        failing = self.failing + 1
        kept = list(range(max(1, failing - before), min(len(widths), failing + after + 1)))
        while len(kept) > 1 and widths[0] + sum(widths[index] + 2 for index in kept) > characters:
            kept.pop(-1 if kept[-1] - failing > (failing - kept[0]) // 3 else 0)
        lines = (
            "  ".join([cells[0].ljust(widths[0]), *(cells[index].rjust(widths[index]) for index in kept)])
            for cells in grid
        )
        return "\n".join(line.rstrip() for line in lines)

    def as_json(self) -> dict[str, object]:
        return WindowInfo.of(self).as_json()


def window(moments: Sequence[Sample], failing: int, output: Signal, others: Sequence[Signal]) -> Window:
    start = max(0, failing - _BEFORE)
    chosen = moments[start : failing + _AFTER + 1]
    focus = first_wrong_bit(moments[failing], output.name)

    def row(signal: Signal, role: Role) -> Row:
        values = ((moment.expected if role == "expected" else moment.values).get(signal.name, ANY) for moment in chosen)
        near = focus if signal.width == output.width else 0
        return Row(signal.name, role, signal.width, tuple(display(bits, signal, near) for bits in values))

    rows = [*(row(s, "state" if s.role == "output" else s.role) for s in others), row(output, "actual")]
    if any(output.name in moment.expected for moment in chosen):
        rows.append(row(output, "expected"))
    return Window(tuple(Column(moment.time, moment.cycle) for moment in chosen), failing - start, tuple(rows))


def first_wrong_bit(sample: Sample, output: str) -> int:
    actual = sample.values[output]
    return next(iter(differing(actual, sample.expected.get(output, actual))), 0)


def display(bits: str, signal: Signal, focus: int = 0) -> str:
    """Of a wide value, only the digits round bit `focus` are shown."""
    if bits in signal.names:
        return signal.names[bits]
    if len(bits) == 1 or (len(set(bits)) == 1 and bits[0] not in "01"):
        return bits[0]
    if len(bits) <= 8:
        return f"{len(bits)}'b{bits}" if bits.strip("01") else str(int(bits, 2))
    nibbles = (bits[max(0, end - 4) : end] for end in range(len(bits), 0, -4))
    digits = [f"{int(n, 2):x}" if not n.strip("01") else n[0] if len(set(n)) == 1 else "X" for n in nibbles]
    if len(digits) <= 2 * _DIGITS:
        return "0x" + "".join(reversed(digits))
    low = focus // 4 // _DIGITS * _DIGITS
    above, below = ".." if low + _DIGITS < len(digits) else "", ".." if low else ""
    return f"0x{above}{''.join(reversed(digits[low : low + _DIGITS]))}{below}"


def shortened(text: str, characters: int) -> str:
    return text if len(text) <= characters else f"{text[: characters - 3]}..."
