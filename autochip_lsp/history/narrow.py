"""Delta debugging: from changes whose undoing passes, to a few of which none can be spared."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

T = TypeVar("T")
Try = Callable[[list[list[T]]], list[T] | None]
"""Returns the first of some sets of changes whose undoing passes."""


def narrowings(changes: Sequence[T], first_passing: Try[T]) -> Iterator[list[T]]:
    """Yield ever smaller sets whose undoing passes, given that undoing all does. The caller may stop at any."""
    kept, parts = list(changes), 2
    while len(kept) > 1:
        cuts = [len(kept) * n // parts for n in range(parts + 1)]
        pieces = [kept[cuts[n] : cuts[n + 1]] for n in range(parts)]
        rests = [kept[: cuts[n]] + kept[cuts[n + 1] :] for n in range(parts)] if parts > 2 else []
        if found := first_passing([*pieces, *rests]):
            parts = 2 if found in pieces else parts - 1
            kept = found
            yield kept
        elif parts == len(kept):
            return
        else:
            parts *= 2
        parts = min(parts, len(kept))
