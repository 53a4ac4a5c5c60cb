"""The report's pictures, as inline SVG."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from html import escape

from autochip_lsp.bench.statistics import Share, pareto

_WIDTH, _HEIGHT = 380, 320
_LEFT, _RIGHT, _TOP, _BOTTOM = 44, 366, 14, 274
_COLOURS = 8


@dataclass(frozen=True)
class Point:
    number: int
    """The arm's, from 1."""
    label: str
    cost: float
    solved: Share


def colour(number: int) -> str:
    return f"c{(number - 1) % _COLOURS}"


def scatter(points: Sequence[Point], title: str, unit: str = "") -> str:
    """Return an SVG chart of success against a cost, with intervals and the Pareto front."""
    across, ticks, logarithmic = _cost_axis([point.cost for point in points])
    low = math.floor(min(point.solved.interval[0] for point in points) * 10) * 10
    high = math.ceil(max(point.solved.interval[1] for point in points) * 10) * 10

    def down(rate: float) -> float:
        return round(_BOTTOM - (rate * 100 - low) / (high - low) * (_BOTTOM - _TOP), 1)

    parts = []
    for percent in range(low, high + 1, 10):
        y = down(percent / 100)
        parts += [_line(_LEFT, y, _RIGHT, y, "grid"), _text(_LEFT - 6, y + 4, f"{percent}%", "end")]
    for tick in ticks:
        x = across(tick)
        parts += [_line(x, _TOP, x, _BOTTOM, "grid"), _text(x, _BOTTOM + 16, unit + _short(tick))]
    parts.append(
        _text((_LEFT + _RIGHT) / 2, _HEIGHT - 8, title + (" (log scale)" if logarithmic else ""), style="axis")
    )
    front = [points[index] for index in pareto([(point.cost, point.solved.rate) for point in points])]
    steps = "".join(f"H{across(point.cost)}V{down(point.solved.rate)}" for point in front[1:])
    parts.append(f'<path class="front" d="M{across(front[0].cost)} {down(front[0].solved.rate)}{steps}H{_RIGHT}"/>')
    for point in points:
        x, (bottom, top) = across(point.cost), map(down, point.solved.interval)
        whisker = f"M{x} {top}V{bottom}M{x - 3} {top}h6M{x - 3} {bottom}h6"
        parts.append(f'<path class="whisker {colour(point.number)}" d="{whisker}"/>')
    for point in points:
        x, y = across(point.cost), down(point.solved.rate)
        tip = escape(f"{point.label}: {point.solved.percent} for {unit}{_short(point.cost)}")
        parts.append(
            f'<g class="point {colour(point.number)}{" best" if point in front else ""}"><title>{tip}</title>'
            f'<circle cx="{x}" cy="{y}" r="8.5"/>{_text(x, y + 3.7, str(point.number))}</g>'
        )
    name = escape(f"Tasks solved against {title.lower()}")
    return f'<svg class="chart" viewBox="0 0 {_WIDTH} {_HEIGHT}" role="img" aria-label="{name}">{"".join(parts)}</svg>'


def bar(share: Share, number: int) -> str:
    """Return a bar for a share, with its interval as a whisker."""
    low, high = (round(100 * end, 1) for end in share.interval)
    return (
        f'<svg class="bar {colour(number)}" viewBox="0 0 100 10" preserveAspectRatio="none" aria-hidden="true">'
        f'<rect class="track" width="100" height="10"/><rect width="{100 * share.rate:.1f}" height="10"/>'
        f'<path d="M{low} 5H{high}M{low} 2v6M{high} 2v6"/></svg>'
    )


def _cost_axis(costs: Sequence[float]) -> tuple[Callable[[float], float], list[float], bool]:
    """Return the function from a cost to its x, the ticks, and whether the scale is logarithmic."""
    least, most = min(costs), max(costs)
    logarithmic = least > 0 and most / least > 12
    scale: Callable[[float], float] = math.log10 if logarithmic else float
    if logarithmic:
        start, end = scale(least / 1.6), scale(most * 1.6)
        factors = (1, 3) if end - start < 3.5 else (1,)
        marks = [factor * 10.0**power for power in range(math.floor(start), math.ceil(end)) for factor in factors]
    else:
        end = most * 1.12 or 1.0
        start = 0.0 if least > end / 25 else -end / 25
        power = 10.0 ** math.floor(math.log10(end / 5))
        step = next(factor * power for factor in (1, 2, 5, 10) if end / (factor * power) <= 6)
        marks = [step * count for count in range(7)]
    ticks = [mark for mark in marks if start <= scale(mark) <= end]
    return lambda cost: round(_LEFT + (scale(cost) - start) / (end - start) * (_RIGHT - _LEFT), 1), ticks, logarithmic


def _short(value: float) -> str:
    for size, suffix in ((1e6, "M"), (1e3, "k")):
        if value >= size:
            return f"{value / size:.3g}{suffix}"
    return f"{float(f'{value:.3g}'):.8f}".rstrip("0").rstrip(".")


def _line(x1: float, y1: float, x2: float, y2: float, style: str) -> str:
    return f'<path class="{style}" d="M{x1} {y1}L{x2} {y2}"/>'


def _text(x: float, y: float, text: str, anchor: str = "middle", style: str = "") -> str:
    return f'<text x="{x}" y="{y:.1f}" text-anchor="{anchor}" class="{style}">{escape(text)}</text>'
