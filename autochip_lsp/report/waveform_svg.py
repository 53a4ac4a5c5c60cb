"""The signals round a failure as SVG.

A column has the values that stood just before its time, so it is drawn as the stretch that ends at that time.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from math import ceil
from typing import Any, TypeVar

from autochip_lsp.explain import ANY
from autochip_lsp.explain.trace.window import shortened
from autochip_lsp.report.markup import FITTING_WIDTH, Markup, figure, tag

T = TypeVar("T")
Row = Mapping[str, Any]
_CHARACTER = 7.3
_TOP, _PITCH, _SWING, _APART = 34, 32, 18, 12
_SLANT = 4
_FEWEST = 4
_COMPARED = ("actual", "expected")


@dataclass(frozen=True)
class _Grid:
    left: float
    step: float

    def x(self, column: float) -> float:
        return self.left + column * self.step


def waves(window: Mapping[str, Any]) -> Markup:
    """Return the SVG of a `Window` given as JSON, which is how a run's record has it."""
    columns, rows, failing = window["columns"], window["rows"], int(window["failing"])
    if not columns or not rows:
        return Markup()
    # Wide values would push the failure out of sight, so the farthest columns go first.
    while (grid := _grid(columns, rows)).x(len(columns) + 0.5) > FITTING_WIDTH and len(columns) > _FEWEST:
        early = failing >= 3 * (len(columns) - 1 - failing)
        kept = slice(1, None) if early else slice(-1)
        columns, rows, failing = (
            columns[kept],
            [{**row, "values": row["values"][kept]} for row in rows],
            failing - early,
        )
    step = grid.step
    tops = [_TOP + at * _PITCH + _APART * (row["role"] in _COMPARED) for at, row in enumerate(rows)]
    bottom, right = tops[-1] + _PITCH - 4, grid.x(len(columns))
    compared = [(row, top) for row, top in zip(rows, tops, strict=True) if row["role"] in _COMPARED]
    return figure(
        right + step / 2,
        bottom + 26,
        "The signals round the first mismatch",
        tag("rect.failing", x=grid.x(failing), y=_TOP - 10, width=step, height=bottom - _TOP + 10),
        _axes(columns, failing, grid, bottom),
        _differences(compared, failing, grid, bottom),
        tag("path.cursor", d=f"M{grid.x(failing + 1):g} {_TOP - 10}V{bottom + 4:g}"),
        (_signal(row, top, grid) for row, top in zip(rows, tops, strict=True)),
    )


def _grid(columns: Sequence[Mapping[str, Any]], rows: Sequence[Row]) -> _Grid:
    runs = (run for row in rows for run in _runs(row["values"]))
    values = ((len(value) * _CHARACTER + 14) / (end - start) for value, start, end in runs)
    times = (len(str(column["time"])) * 6.5 + 8 for column in columns)
    left = max(8, *(len(_name(row)) for row in rows)) * _CHARACTER + 22
    return _Grid(ceil(left), ceil(max(min(72, 560 / len(columns)), *values, *times)))


def _runs(values: Sequence[T]) -> Iterator[tuple[T, int, int]]:
    start = 0
    for value, same in groupby(values):
        end = start + len(list(same))
        yield value, start, end
        start = end


def _name(row: Row) -> str:
    return "expected" if row["role"] == "expected" else shortened(row["name"], 24)


def _axes(columns: Sequence[Mapping[str, Any]], failing: int, grid: _Grid, bottom: float) -> Iterator[Markup]:
    for at, column in enumerate(columns):
        x = grid.x(at + 1)
        yield tag("path.rule", d=f"M{x:g} {_TOP - 10}V{bottom:g}")
        yield tag(f"text.small.middle.{'alarm' * (at == failing)}", str(column["time"]), x=x, y=bottom + 18)
    yield tag("text.small.end", "time", x=grid.left - 14, y=bottom + 18)
    cycles = [run for run in _runs([column["cycle"] for column in columns]) if run[0] is not None]
    if cycles:
        yield tag("text.small.end", "cycle", x=grid.left - 14, y=15)
    for cycle, start, end in cycles:
        alarm = "alarm" if start <= failing < end else ""
        yield tag(f"rect.cycle.{alarm}", x=grid.x(start) + 1, y=2, width=grid.step * (end - start) - 2, height=18, rx=4)
        yield tag(f"text.small.middle.{alarm}", str(cycle), x=grid.x((start + end) / 2), y=15)


def _differences(compared: Sequence[tuple[Row, int]], failing: int, grid: _Grid, bottom: float) -> Iterator[Markup]:
    if not compared:
        return
    (actual, top), (expected, _) = compared[0], compared[-1]
    yield tag("path.divider", d=f"M0 {top - _APART - 1}H{grid.x(len(actual['values'])):g}")
    for at, (has, wants) in enumerate(zip(actual["values"], expected["values"], strict=True)):
        # A value with a bit that may be anything can differ as text and still be right.
        if at == failing or (at > failing and has != wants and ANY not in wants):
            yield tag("rect.wrong", x=grid.x(at), y=top - 7, width=grid.step, height=bottom - top + 7)


def _signal(row: Row, top: float, grid: _Grid) -> Markup:
    role = row["role"] if row["role"] in (*_COMPARED, "clock", "state") else "input"
    shapes = [tag("text.name.end", _name(row), tag("title", row["name"]), x=grid.left - 14, y=top + 13)]
    low, middle, last = top + _SWING, top + _SWING / 2, None
    for value, start, end in _runs(row["values"]):
        left, right, level = grid.x(start), grid.x(end), None
        if value == ANY:
            shapes.append(tag("path.unchecked", d=f"M{left + 4:g} {middle:g}H{right - 3:g}"))
        elif row["width"] == 1 and value in ("0", "1"):
            level = top if value == "1" else low
            if value == "1":
                shapes.append(tag("rect.high", x=left, y=top, width=right - left, height=_SWING))
            shapes.append(tag("path.level", d=f"M{left:g} {level if last is None else last:g}V{level:g}H{right:g}"))
        else:
            outline = (
                f"M{left:g} {middle:g}L{left + _SLANT:g} {top:g}H{right - _SLANT:g}"
                f"L{right:g} {middle:g}L{right - _SLANT:g} {low:g}H{left + _SLANT:g}Z"
            )
            shapes.append(tag(f"path.bus.{'unknown' * (value in ('x', 'z'))}", d=outline))
            shapes.append(tag("text.value.middle", value, x=(left + right) / 2, y=top + 13))
        last = level
    return tag(f"g.signal.{role}", shapes)
