"""Local repair beside a search: it uses the time in which the search only waits, up to one allowance for the run."""

import asyncio
import contextlib
import time
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from dataclasses import dataclass

from autochip_lsp.cancel import Cancel, in_thread
from autochip_lsp.design.patch import Patch, module_patch
from autochip_lsp.explain import Explanation
from autochip_lsp.judge import Judge, Verdict
from autochip_lsp.judge.reseed import Stimulus
from autochip_lsp.repair import Repairer
from autochip_lsp.repair.design_repair import DesignRepair, repairs
from autochip_lsp.repair.design_search import DesignSearch
from autochip_lsp.search.tree import USER, Candidate

_COLLECTING_SECONDS = 0.05


@dataclass(frozen=True)
class LocalFind:
    """A repair that passes, or the best partial gain so far."""

    patch: Patch
    verdict: Verdict
    steps: tuple[str, ...]
    stimulus: Stimulus | None
    origin: str | None = None
    """The module that it started from, if that may be a model's."""
    undo: bool = False


Found = Callable[[LocalFind], Awaitable[None]]


class LocalRepair(ABC):
    def __init__(self, judge: Judge, seconds: float, found: Found) -> None:
        self._judge, self._found = judge, found
        self.remaining = seconds
        self.search: DesignSearch | None = None
        """The one that found a repair. After `close`, it can go on to look for rivals."""
        self._has_work = False
        self._unreported: LocalFind | None = None
        self._background: asyncio.Task[None] | None = None
        self._wanted = False
        self._pauses = 0
        self._turn = asyncio.Lock()

    @property
    def is_ready(self) -> bool:
        return self._unreported is not None or (self._has_work and self.remaining > 0)

    @abstractmethod
    def offer(self, candidate: Candidate, explanation: Explanation | None = None) -> None:
        """Give it a failing candidate to start from."""

    @abstractmethod
    async def _search(self, seconds: float) -> LocalFind | None:
        """Go on for at most so long, and clear `_has_work` when nothing is left to try."""

    async def close(self) -> None:
        """Stop all work, and wait until its processes are gone."""
        self._wanted = False
        self._suspend()

    async def work(self, seconds: float) -> None:
        """Search for so long, or until there is something to report."""
        async with self._turn:
            if self._unreported is None and self.is_ready:
                started = time.monotonic()
                try:
                    self._unreported = await self._search(min(seconds, self.remaining))
                finally:
                    self.remaining -= time.monotonic() - started
            # A pause while it is being reported must not lose it.
            if self._unreported is not None:
                await self._found(self._unreported)
                self._unreported = None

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
        """Leave the cores to a reply that was paid for."""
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


class ModuleRepair(LocalRepair):
    """Repairs the user's module, and each of the models' candidates for it."""

    def __init__(self, judge: Judge, seconds: float, found: Found, region: tuple[int, int] | None) -> None:
        super().__init__(judge, seconds, found)
        self._repairer = Repairer(judge, region)

    def offer(self, candidate: Candidate, explanation: Explanation | None = None) -> None:
        if self.remaining > 0 and candidate.usable and candidate.module and not candidate.verdict.passed:
            self._repairer.offer(candidate.module, candidate.verdict, explanation)
            self._has_work = True

    async def _search(self, seconds: float) -> LocalFind | None:
        started = time.monotonic()
        repair = await in_thread(lambda cancel: self._repairer.work(seconds, cancel))
        # It only returns early without a pass when it has nothing left to try.
        self._has_work = time.monotonic() - started >= seconds * 0.9 or (repair is not None and repair.verdict.passed)
        if repair is None:
            return None
        patch = module_patch(self._judge.snapshot, repair.module)
        return LocalFind(patch, repair.verdict, repair.steps, repair.stimulus, repair.origin, repair.undo)


class DesignWideRepair(LocalRepair):
    """Repairs the user's design in any module. It runs on while the search does other things."""

    def __init__(self, judge: Judge, seconds: float, found: Found) -> None:
        super().__init__(judge, seconds, found)
        self._cancel = Cancel()
        self._repairs: Iterator[DesignRepair] = iter(())
        self._next: asyncio.Task[DesignRepair | None] | None = None

    def offer(self, candidate: Candidate, explanation: Explanation | None = None) -> None:
        if candidate.id == USER and self.remaining > 0 and not candidate.verdict.passed:
            self._repairs = repairs(self._judge, explanation, self.remaining, self._cancel)
            self._has_work = True

    async def _search(self, seconds: float) -> LocalFind | None:
        self._next = self._next or asyncio.create_task(in_thread(lambda _: next(self._repairs, None)))
        # At the end it stops by itself, and may be confirming a repair.
        await asyncio.wait([self._next], timeout=seconds if seconds < self.remaining else None)
        if not self._next.done():
            return None
        repair, self._next = self._next.result(), None
        self._has_work = repair is not None
        if repair is None:
            return None
        self.search = repair.search
        return LocalFind(repair.patch, repair.verdict, repair.steps, repair.stimulus, undo=repair.undo)

    async def close(self) -> None:
        await super().close()
        self._cancel.set()
        if self._next is not None:
            await asyncio.gather(self._next, return_exceptions=True)
        if close := getattr(self._repairs, "close", None):
            await asyncio.to_thread(close)
