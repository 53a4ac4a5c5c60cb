"""Whose check runs next: the document being edited first, and the others one at a time, while the user is not typing."""

import asyncio
import contextlib
import itertools
import math
import time
from collections.abc import AsyncIterator
from pathlib import Path

_BACKGROUND_PAUSE = 1.0
_MOST_AT_ONCE = 3


class Attention:
    """Where the user is working, as far as the editor's messages tell."""

    def __init__(self) -> None:
        self.focus: Path | None = None
        self.typed_at = -math.inf
        self.recency: dict[Path, int] = {}
        self._clock = itertools.count(1)

    def worked_in(self, path: Path, typing: bool) -> None:
        self.focus, self.typed_at = path, time.monotonic() if typing else -math.inf
        self.looked_at(path)

    def looked_at(self, path: Path) -> None:
        self.recency[path] = next(self._clock)


class Turns:
    """A queue for one kind of blocking work. A document may ask for one turn at a time."""

    def __init__(self, attention: Attention, pause: float) -> None:
        """Make a queue in which no work starts until `pause` seconds after the last keystroke."""
        self._attention, self._pause = attention, pause
        self.waiting: dict[Path, asyncio.Event] = {}
        self._running: set[Path] = set()
        self._timer: asyncio.TimerHandle | None = None

    @contextlib.asynccontextmanager
    async def turn(self, path: Path) -> AsyncIterator[None]:
        admitted = self.waiting[path] = asyncio.Event()
        try:
            self.admit()
            await admitted.wait()
            yield
        finally:
            self.waiting.pop(path, None)
            self._running.discard(path)
            self.admit()

    def admit(self) -> None:
        """Start whatever is due, and look again when more will be."""
        attention, focus = self._attention, self._attention.focus
        quiet, delays = time.monotonic() - attention.typed_at, []
        if focus in self.waiting and len(self._running) < _MOST_AT_ONCE:
            if quiet >= self._pause:
                self._start(focus)
            else:
                delays.append(self._pause - quiet)
        if self.waiting and focus not in self.waiting and self._running <= {focus}:
            if quiet >= _BACKGROUND_PAUSE:
                self._start(max(self.waiting, key=lambda path: attention.recency.get(path, 0)))
            else:
                delays.append(_BACKGROUND_PAUSE - quiet)
        if self._timer:
            self._timer.cancel()
        self._timer = asyncio.get_running_loop().call_later(min(delays), self.admit) if delays else None

    def _start(self, path: Path) -> None:
        self._running.add(path)
        self.waiting.pop(path).set()
