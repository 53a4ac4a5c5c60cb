"""From a model's reply to a judged candidate."""

import asyncio
from collections.abc import Coroutine
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from autochip_lsp.cancel import in_thread
from autochip_lsp.judge import Verdict
from autochip_lsp.judge.early_stop import EarlyStop, early_stop_for, is_long
from autochip_lsp.judge.verdict import Status, refusal
from autochip_lsp.models import Reply, Usage
from autochip_lsp.search.other_tests import OtherTests
from autochip_lsp.search.proposal import rehearse
from autochip_lsp.search.scope import Attempt, ModuleScope, UnusableReply
from autochip_lsp.search.strategy import Strategy
from autochip_lsp.search.tree import USER, Candidate
from autochip_lsp.simulators.process.runner import cores
from autochip_lsp.text.diagnostic import Diagnostic

T = TypeVar("T")
_SENDING_SECONDS = 0.2
_ENDING_SECONDS = 0.05


@dataclass(frozen=True)
class _Judged:
    """The first attempt that was judged of all those that differ only in comments and layout."""

    attempt: Attempt
    verdict: "asyncio.Future[Verdict]"


class Evaluator:
    def __init__(self, scope: ModuleScope, strategy: Strategy, others: OtherTests) -> None:
        self._scope, self._judge, self._strategy, self._others = scope, scope.judge, strategy, others
        self._judged: dict[str, _Judged] = {}
        self._first: dict[str, str] = {}
        """The id of the first candidate with each key."""
        # Taking turns gives the first verdict, which may end the search, sooner than sharing the cores would.
        self._turns = asyncio.Semaphore(self._judge.settings.jobs or cores())
        self._work: set[asyncio.Task[Any]] = set()
        self._pace: tuple[str, asyncio.Task[EarlyStop | None]] | None = None

    def remember(self, own: Candidate) -> None:
        """Take note of the user's own design, which has its verdict already."""
        attempt, known = Attempt(own.module or "", {}), asyncio.Future[Verdict]()
        known.set_result(own.verdict)
        key = self._scope.key(attempt)
        self._judged[key], self._first[key] = _Judged(attempt, known), own.id

    def rehearse(self) -> None:
        self._start(self._rehearse_soon())

    async def _rehearse_soon(self) -> None:
        # The requests go out first.
        await asyncio.sleep(_SENDING_SECONDS)
        await in_thread(partial(rehearse, self._judge))

    def race_against(self, best: Candidate | None) -> None:
        """End each long simulation from now on, once it is behind this candidate."""
        if not (self._strategy.hurries and self._scope.one_module) or best is None or not is_long(best.verdict):
            self._pace = None
        elif self._pace is None or self._pace[0] != best.id or self._pace[1].cancelled():
            self._pace = (
                best.id,
                self._start(in_thread(partial(early_stop_for, self._judge, best.module, best.verdict))),
            )

    async def rest(self) -> None:
        """Stop the judging that nobody waits for any more."""
        for task in (work := list(self._work)):
            task.cancel()
        await asyncio.gather(*work, return_exceptions=True)

    async def passes(self, text: str, parent: Candidate | None) -> bool:
        """Return True if the start of a reply passes. Its verdict is kept for the whole reply."""
        return (await self._examine(Reply(text, Usage(0, 0)), parent))[1].passed

    async def evaluate(self, name: str, author: str, depth: int, parent: Candidate | None, reply: Reply) -> Candidate:
        attempt, verdict, key = await self._examine(reply, parent)
        first, merges = name if key is None else self._first.setdefault(key, name), self._strategy.merges_repeats
        if key is not None and merges:
            attempt = self._judged[key].attempt
        repeats = first if first != name and (first == USER or merges) else None
        module, patch = (attempt.module, attempt.patch) if attempt else (None, {})
        return Candidate(
            name, author, module, verdict, depth, parent.id if parent else None, repeats=repeats, patch=patch
        )

    async def _examine(self, reply: Reply, parent: Candidate | None) -> tuple[Attempt | None, Verdict, str | None]:
        """Return the reply's change, its verdict and, if it was judged, its key."""
        await self._turns.acquire()
        judging = None
        try:
            attempt = await in_thread(lambda _: self._scope.read(reply, parent))
            if self._scope.is_discarded(attempt):
                return attempt, self._refusal("rejected", "The designer has discarded this very change."), None
            if (key := self._scope.key(attempt)) not in self._judged or self._judged[key].verdict.cancelled():
                judging = self._start(self._verdict(attempt))
                judging.add_done_callback(self._end_turn)
                self._judged[key] = _Judged(attempt, judging)
        except UnusableReply as error:
            return None, self._refusal("rejected" if error.rejected else "no-module", str(error)), None
        finally:
            if judging is None:
                self._turns.release()
        judged = self._judged[key]
        verdict = await asyncio.shield(judged.verdict)
        if not self._strategy.merges_repeats and judged.attempt.module != attempt.module and verdict.compiler_output:
            # Each reply keeps its own text, and its feedback quotes the compiler's line numbers.
            verdict = await self._verdict(attempt)
        return attempt, verdict, key

    def _end_turn(self, judging: "asyncio.Task[Verdict]") -> None:
        """Let the next reply be judged, but not at once after a pass, which is about to end the search."""
        passed = not (judging.cancelled() or judging.exception()) and judging.result().passed
        if passed and self._strategy.hurries:
            asyncio.get_running_loop().call_later(_ENDING_SECONDS, self._turns.release)
        else:
            self._turns.release()

    async def _verdict(self, attempt: Attempt) -> Verdict:
        pace = await asyncio.shield(self._pace[1]) if self._pace else None
        return await in_thread(
            lambda cancel: self._others.checked(attempt.patch, self._scope.verdict(attempt, cancel, pace), cancel)
        )

    def _start(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        task = asyncio.create_task(work)
        self._work.add(task)
        task.add_done_callback(self._work.discard)
        return task

    def _refusal(self, status: Status, message: str) -> Verdict:
        return refusal(status, Diagnostic(self._scope.design.place, "error", status, message))
