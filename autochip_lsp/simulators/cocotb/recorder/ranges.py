"""Solving a comparison for the range of values that a signal may have."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from .origins import Formula


def solved(
    formula: Formula, bounds: Sequence[float], accepts: Callable[[Any], bool], now: int
) -> tuple[int, int] | None:
    """Return the first and the count of the bit patterns whose value is accepted. The range may wrap round.

    `accepts` may change only at `bounds`. Where it holds in several ranges, the result is all but the rejected one
    round the pattern `now`. It is None if no pattern is accepted, or `now` is in one of several ranges.
    """
    patterns = 2**formula.size

    def sides(bits: int) -> list[int]:
        value = formula.function(bits)
        distances = [*(value - bound for bound in bounds), *(turn(bits) for turn in formula.turns)]
        return [(distance > 0) - (distance < 0) for distance in distances]

    def steps(low: int, high: int, first: list[int], last: list[int]) -> list[int]:
        if first == last or high - low == 1:
            return [high] * (first != last)
        middle = sides(at := (low + high) // 2)
        return [*steps(low, at, first, middle), *steps(at, high, middle, last)]

    # A signed value jumps where its highest bit is set.
    halves = (0, patterns // 2 - 1), (patterns // 2, patterns - 1)
    starts = [at for low, high in halves for at in (low, *steps(low, high, sides(low), sides(high)))]
    outcomes = [accepts(formula.function(at)) for at in starts]
    changes = [(at, outcomes[n]) for n, at in enumerate(starts) if outcomes[n] != outcomes[n - 1]]
    if not changes:
        return (0, patterns) if outcomes[0] else None
    here = sum(at <= now for at, _ in changes) - 1
    (first, accepted), (after, _) = changes[here], changes[(here + 1) % len(changes)]
    if accepted:
        return (first, (after - first) % patterns) if len(changes) == 2 else None
    return after, (first - after) % patterns
