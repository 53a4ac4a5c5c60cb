"""Stopping work that runs in another thread.

The process runner's daemon thread keeps the last `Cancel` that it saw. No pyslang object may be reachable from this
file, or pyslang reports leaks at exit.
"""

import math
import threading
import time
from collections.abc import Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    import asyncio

T = TypeVar("T")
# These threads mostly wait for a core or a simulator, so there must be more of them than cores.
_THREADS = ThreadPoolExecutor(256, "autochip")
changed = threading.Condition()
"""Notified when a `Cancel` is set, so that whoever waits on it for something else stops at once."""


class Cancelled(Exception):
    """Raised by work whose `Cancel` was set, once its processes are gone."""


class Cancel:
    """A flag that long work polls. It also counts as set when its parent is."""

    def __init__(self, parent: "Cancel | None" = None) -> None:
        self._parent = parent
        self._set = False

    def set(self) -> None:
        self._set = True
        with changed:
            changed.notify_all()

    @property
    def is_set(self) -> bool:
        return self._set or (self._parent is not None and self._parent.is_set)

    def check(self) -> None:
        if self.is_set:
            raise Cancelled


async def in_thread(work: Callable[[Cancel], T]) -> T:
    """Run blocking work off the event loop. Cancelling the awaiting task stops the work, and waits until it has."""
    import asyncio  # A check from the command line has no event loop, and starts sooner without it.

    cancel = Cancel()
    future = asyncio.get_running_loop().run_in_executor(_THREADS, work, cancel)
    try:
        return await asyncio.shield(future)
    except asyncio.CancelledError:
        cancel.set()
        future.add_done_callback(lambda done: done.cancelled() or done.exception())
        await asyncio.wait([future])
        raise


class Deadline(Cancel):
    """A `Cancel` that also sets itself after so many seconds."""

    def __init__(self, seconds: float, parent: Cancel | None = None) -> None:
        super().__init__(parent)
        self._end = time.monotonic() + seconds

    @property
    def left(self) -> float:
        """The seconds until it, or a deadline above it, runs out."""
        above = self._parent.left if isinstance(self._parent, Deadline) else math.inf
        return min(self._end - time.monotonic(), above)

    @property
    def is_set(self) -> bool:
        return super().is_set or time.monotonic() >= self._end


async def until(work: Coroutine[Any, Any, T], *stops: "asyncio.Event") -> T | None:
    """Return the work's result, or None if one of the events came first. The work has then been cancelled, and is over."""
    import asyncio

    task = asyncio.create_task(work)
    tasks = [task, *(asyncio.create_task(stop.wait()) for stop in stops)]
    try:
        await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    finally:
        for one in tasks:
            one.cancel()
        await asyncio.wait(tasks)
    return None if task.cancelled() else task.result()
