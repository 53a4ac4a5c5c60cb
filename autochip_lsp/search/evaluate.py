"""From a model's reply to a judged candidate."""

import asyncio
import re
from collections.abc import Collection, Coroutine
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from autochip_lsp.cancel import in_thread
from autochip_lsp.design.preserve_formatting import fit, fit_text
from autochip_lsp.design.selection import Selection
from autochip_lsp.judge import Judge, Verdict
from autochip_lsp.judge.early_stop import EarlyStop, early_stop_for, is_long
from autochip_lsp.judge.verdict import Status, refusal
from autochip_lsp.models import Reply, Usage
from autochip_lsp.search.extract import extract_lines, extract_module
from autochip_lsp.search.proposal import rehearse
from autochip_lsp.search.tree import USER, Candidate
from autochip_lsp.simulators.process.runner import cores
from autochip_lsp.text import lines
from autochip_lsp.text.diagnostic import Diagnostic
from autochip_lsp.verilog import scanner

T = TypeVar("T")
_SENDING_SECONDS = 0.2
_ENDING_SECONDS = 0.05


@dataclass(frozen=True)
class _Finding:
    """The first module that was judged of all those that differ only in comments and layout."""

    module: str
    verdict: "asyncio.Future[Verdict]"


class Appraiser:
    def __init__(self, judge: Judge, selection: Selection | None, discarded: Collection[str]) -> None:
        self._judge, self._selection = judge, selection
        self._design = judge.project.design
        self._paper = judge.settings.preset == "paper"
        self._discarded = {scanner.fingerprint(module) for module in discarded}
        self._findings: dict[str, _Finding] = {}
        self._first: dict[str, str] = {}
        """The id of the first candidate with each fingerprint."""
        # Taking turns gives the first verdict, which may end the search, sooner than sharing the cores would.
        self._turns = asyncio.Semaphore(judge.settings.jobs or cores())
        self._work: set[asyncio.Task[Any]] = set()
        self._pace: tuple[str, asyncio.Task[EarlyStop | None]] | None = None

    def remember(self, candidate: Candidate) -> None:
        """A module that has its verdict already: the user's own."""
        module, known = candidate.module or "", asyncio.Future[Verdict]()
        known.set_result(candidate.verdict)
        key = scanner.fingerprint(module)
        self._findings[key], self._first[key] = _Finding(module, known), candidate.id

    def is_discarded(self, module: str) -> bool:
        return scanner.fingerprint(module) in self._discarded

    def rehearse(self) -> None:
        self._start(self._rehearse_soon())

    async def _rehearse_soon(self) -> None:
        # The requests go out first.
        await asyncio.sleep(_SENDING_SECONDS)
        await in_thread(partial(rehearse, self._judge))

    def race_against(self, best: Candidate | None) -> None:
        """From now on, a long simulation ends once it is behind this candidate. The paper scored every one in full."""
        if self._paper or best is None or not is_long(best.verdict):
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

    async def passes(self, text: str) -> bool:
        """Whether the start of a reply holds a passing module. Its verdict is kept for the whole reply."""
        return (await self._examine(Reply(text, Usage(0, 0))))[1].passed

    async def appraise(self, name: str, author: str, depth: int, parent: str | None, reply: Reply) -> Candidate:
        module, verdict, key = await self._examine(reply)
        first = name if key is None else self._first.setdefault(key, name)
        if key is not None and not self._paper:
            module = self._findings[key].module
        repeats = first if first != name and (first == USER or not self._paper) else None
        return Candidate(name, author, module, verdict, depth, parent, repeats=repeats)

    async def _examine(self, reply: Reply) -> tuple[str | None, Verdict, str | None]:
        """The reply's module, its verdict and, if it was judged, its key."""
        await self._turns.acquire()
        judging = None
        try:
            module = await in_thread(lambda _: self._module(reply))
            if module is None:
                cut = "was cut off at the length limit; be brief"
                cause = cut if reply.truncated else "held no code in the form asked for"
                return None, self._refusal("no-module", f"The reply {cause}."), None
            if (key := scanner.fingerprint(module)) in self._discarded:
                return module, self._refusal("rejected", "The designer has discarded this very module."), None
            if key not in self._findings or self._findings[key].verdict.cancelled():
                judging = self._start(self._verdict(module))
                judging.add_done_callback(self._end_turn)
                self._findings[key] = _Finding(module, judging)
        finally:
            if judging is None:
                self._turns.release()
        finding = self._findings[key]
        verdict = await asyncio.shield(finding.verdict)
        if self._paper and finding.module != module and verdict.compiler_output:
            # The paper keeps each reply's own text, and its feedback quotes the compiler's line numbers.
            verdict = await self._verdict(module)
        return module, verdict, key

    def _end_turn(self, judging: "asyncio.Task[Verdict]") -> None:
        """A pass is about to end the search, and judging one more reply meanwhile would only hold it up."""
        passed = not (self._paper or judging.cancelled() or judging.exception()) and judging.result().passed
        if passed:
            asyncio.get_running_loop().call_later(_ENDING_SECONDS, self._turns.release)
        else:
            self._turns.release()

    async def _verdict(self, module: str) -> Verdict:
        pace = await asyncio.shield(self._pace[1]) if self._pace else None
        return await in_thread(
            partial(pace.verdict, self._judge, module) if pace else partial(self._judge.verdict, module)
        )

    def _start(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        task = asyncio.create_task(work)
        self._work.add(task)
        task.add_done_callback(self._work.discard)
        return task

    def _refusal(self, status: Status, message: str) -> Verdict:
        return refusal(status, Diagnostic(self._design.place, "error", status, message))

    def _module(self, reply: Reply) -> str | None:
        selection, project = self._selection, self._judge.project
        if selection is None:
            module = None if reply.truncated and "endmodule" not in reply.text else extract_module(reply.text, project)
            return module and fit(self._design, module)
        part = None if reply.truncated else extract_lines(reply.text)
        if part is not None and re.search(r"\bendmodule\b", scanner.code(part)) and "endmodule" not in selection.text:
            whole = fit(self._design, extract_module(reply.text, project) or "")
            return whole if whole.startswith(selection.before) and whole.endswith(selection.after) else None
        if part is None:
            return None
        return selection.before + fit_text(selection.text, part, lines.newline(self._design.text)) + selection.after
