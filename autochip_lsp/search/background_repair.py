"""Local repair beside a search: it uses the time in which the search only waits, up to one allowance for the run."""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator, Callable, Iterator

from autochip_lsp.cancel import Cancel, in_thread
from autochip_lsp.repair import Repair, Repairer
from autochip_lsp.search.tree import Candidate

_COLLECTING_SECONDS = 0.05


class LocalRepair:
    def __init__(self, repairer: Repairer, seconds: float, found: Callable[[Repair], None]) -> None:
        self._repairer, self._found = repairer, found
        self.remaining = seconds
        self._has_work = False
        self._background: asyncio.Task[None] | None = None
        self._wanted = False
        self._pauses = 0
        self._turn = asyncio.Lock()

    @property
    def is_ready(self) -> bool:
        return self._has_work and self.remaining > 0

    def offer(self, candidate: Candidate) -> None:
        if self.remaining > 0 and candidate.usable and candidate.module and not candidate.verdict.passed:
            self._repairer.offer(candidate.module, candidate.verdict)
            self._has_work = True

    async def work(self, seconds: float) -> None:
        async with self._turn:
            if not self.is_ready:
                return
            seconds, started = min(seconds, self.remaining), time.monotonic()

            def attempt(cancel: Cancel) -> Repair | None:
                return self._repairer.work(seconds, cancel)

            try:
                repair = await in_thread(attempt)
            finally:
                used = time.monotonic() - started
                self.remaining -= used
            # It only returns early without a pass when it has nothing left to try.
            self._has_work = used >= seconds * 0.9 or (repair is not None and repair.verdict.passed)
        if repair is not None:
            self._found(repair)

    async def collect(self) -> None:
        """Take the best partial gain so far, for the next round to start from."""
        await self.work(_COLLECTING_SECONDS)

    @contextlib.asynccontextmanager
    async def in_background(self) -> AsyncIterator[None]:
        self._wanted = True
        self._resume()
        try:
            yield
        finally:
            self._wanted = False
            self._suspend()
            async with self._turn:
                pass

    @contextlib.contextmanager
    def paused(self) -> Iterator[None]:
        """A reply that was paid for gets the cores first."""
        self._pauses += 1
        self._suspend()
        try:
            yield
        finally:
            self._pauses -= 1
            self._resume()

    def _resume(self) -> None:
        if self._wanted and not self._pauses and self.is_ready:
            self._background = asyncio.create_task(self.work(self.remaining))

    def _suspend(self) -> None:
        task, self._background = self._background, None
        if task is not None and not task.cancel() and not task.cancelled():
            task.result()
