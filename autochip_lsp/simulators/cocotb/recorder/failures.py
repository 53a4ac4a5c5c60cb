"""Letting a test go on past a failure, so that the values which it expects later are seen too."""

from __future__ import annotations

import sys
import traceback
from collections.abc import Callable, Iterable
from typing import Any

from .events import log

_MAX_FAILURES = 100
_RECENT_READS = 8
_guards: list[guarded] = []


class guarded:
    """Marks a block in which the test itself catches these kinds of failure: "assertion" or "unknown"."""

    def __init__(self, *kinds: str) -> None:
        self.kinds, self.frame = kinds, sys._getframe(1)

    def __enter__(self) -> None:
        _guards.append(self)

    def __exit__(self, *raised: object) -> None:
        _guards.remove(self)


def is_caught(kind: str) -> bool:
    """Return True if the running task would catch this kind of failure."""
    frames = [guard.frame for guard in _guards if kind in guard.kinds]
    return bool(frames) and any(frame in frames for frame, _ in traceback.walk_stack(sys._getframe()))


def goes_on() -> bool:
    """Count a failure, and return True if the test is let past it."""
    log.failures += 1
    return log.failures < _MAX_FAILURES


def is_unknown(bits: Iterable[tuple[int, int]]) -> bool:
    """Return True if one of these bits of reads is X or Z."""
    return any(log.reads[read][-1 - bit] not in "01" for read, bit in bits)


def forgives_unknown(bits: Iterable[tuple[int, int]]) -> bool:
    """Record that an X or a Z in these bits raised an error, and return True if the test is let past it."""
    if not is_unknown(used := sorted(bits)):
        return False
    caught = is_caught("unknown")
    log.emit("unknown", used, caught)
    return not caught and goes_on()


def latest_unknown(error: BaseException | None) -> list[tuple[int, int]]:
    """Return the bits of the read that is likely to have raised an error in code whose values are not followed."""
    if isinstance(error, ValueError):
        for read in reversed(range(len(log.reads))[-_RECENT_READS:]):
            if log.reads[read].strip("01"):
                return [(read, bit) for bit in range(len(log.reads[read]))]
    return []


def muted(call: Callable[[], Any]) -> None:
    """Make a call that only logs, and whose reads therefore decide nothing."""
    log.muted += 1
    try:
        call()
    except ValueError as error:
        if not forgives_unknown(latest_unknown(error)):
            raise
    finally:
        log.muted -= 1
