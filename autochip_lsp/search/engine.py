"""The tree search."""

import asyncio
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import partial

from autochip_lsp.cancel import in_thread
from autochip_lsp.design.selection import Selection
from autochip_lsp.explain import Explanation, explain
from autochip_lsp.explain.explanation import explanation_applied
from autochip_lsp.judge import Judge, Verdict
from autochip_lsp.judge.verdict import refusal
from autochip_lsp.models import Budget, Model, ProviderError, Reply, Request, Reservation, Rung
from autochip_lsp.repair import Repair, Repairer
from autochip_lsp.search import events
from autochip_lsp.search.background_repair import LocalRepair
from autochip_lsp.search.cost_tracker import CostTracker
from autochip_lsp.search.evaluate import Appraiser
from autochip_lsp.search.feedback import explained_feedback, raw_feedback, remarks
from autochip_lsp.search.prompts import Turn, conversation
from autochip_lsp.search.proposal import propose, weakness
from autochip_lsp.search.readiness import require_ready
from autochip_lsp.search.requests import play_round
from autochip_lsp.search.result import SearchResult, StopReason
from autochip_lsp.search.strategy import Schedule
from autochip_lsp.search.tree import LOCAL, USER, Candidate, Tree

_BRIEF_SECONDS = 2.0


@dataclass(frozen=True)
class Options:
    force: bool = False
    """Ask a model even if the module passes, and offer the best result even if it is no better."""
    with_model: bool = False
    """Go straight to a model, without trying local repair on the user's module."""
    selection: Selection | None = None
    discarded: Collection[str] = ()
    """Modules that the user has turned down."""
    patient: bool = False
    """Give local repair half of its remaining time before each hand-off, where nobody is waiting."""
    raw_feedback: bool = False
    weigh: bool = False
    """Take a moment to find whether a pass rests on a weak testbench."""


class Search:
    """One run. It closes no model: a caller that keeps them has a warm connection for the next."""

    def __init__(
        self,
        judge: Judge,
        rungs: Sequence[Rung],
        options: Options | None = None,
        listeners: Sequence[events.Listener] = (),
    ) -> None:
        self.judge, self.options, self._listeners = judge, options or Options(), listeners
        self.project, self.settings = judge.project, judge.settings
        self._paper = self.settings.preset == "paper"
        self._schedule = Schedule(rungs, self.settings.depth, self._paper)
        self._purse = CostTracker(Budget(self.settings.budget), self._emit, None if self._paper else self._suffices)
        self._tree = Tree(None, self._paper)
        self._appraiser = Appraiser(judge, self.options.selection, self.options.discarded)
        region = self.options.selection.region if self.options.selection else None
        seconds = 0 if self._paper else self.settings.repair_seconds
        self._local = LocalRepair(Repairer(judge, region), seconds, self._repaired)
        self._own: Verdict = refusal("no-verdict")
        self._explanations: dict[str, Explanation | None] = {}
        self._turns: list[Turn] = []
        self._depth = 0
        self._stop = asyncio.Event()
        self._preparing: asyncio.Future[list[BaseException | None]] | None = None
        self._message = ""
        self._started = self._setup_failed = False

    def cancel(self) -> None:
        """Stop requests and simulators. `run` still returns, with the best so far."""
        self._stop.set()

    async def run(self) -> SearchResult:
        """Raises `SetupError`, before any spending, for what the user has to mend first."""
        work, stop = asyncio.create_task(self._search()), asyncio.create_task(self._stop.wait())
        try:
            await asyncio.wait([work, stop], return_when=asyncio.FIRST_COMPLETED)
        finally:
            work.cancel()
            stop.cancel()
            await asyncio.wait([work, stop])
            if self._preparing:
                self._preparing.cancel()
        outcome = await self._conclude("cancelled" if work.cancelled() else work.result())
        if self._started:
            self._emit(events.Finished(outcome))
        return outcome

    def _emit(self, event: events.Event) -> None:
        for listener in self._listeners:
            listener(event)

    async def _search(self) -> StopReason:
        design, options, models = self.project.design, self.options, self._schedule.models
        if design.generate or options.force or options.with_model:
            # A model is sure to be asked, so its SDK loads while the testbench is checked.
            self._prepare()
        self._own = await in_thread(self.judge.check)
        if obstacle := await in_thread(self.judge.obstacle):
            self._own = obstacle
            if obstacle.status == "compile-error":
                self._message = f"The error is outside `{design.name}`, so no change to that module can mend it."
            return "exhausted"
        if self._own.passed and not (options.force or options.with_model):
            return "passed"
        require_ready(self.project, self.settings, models, options.selection, self._own.passed or options.with_model)
        self._started = True
        self._emit(events.Started(self._own, tuple(model.name for model in models)))
        # The SDKs load while local repair has its turn.
        self._prepare()
        try:
            if not design.generate:
                await self._begin_with_own()
            reason = await self._ask_models() if models and not self._lies_elsewhere() else "exhausted"
        except ProviderError as error:
            self._message, self._setup_failed = str(error), error.fatal and not self._tree.candidates
            return "provider-error"
        await self._repair(self._local.remaining)
        return reason

    def _prepare(self) -> None:
        """A failure is met again, and reported, before the first request."""
        if self._preparing is None:
            self._preparing = asyncio.gather(*(m.prepare() for m in self._schedule.models), return_exceptions=True)

    async def _begin_with_own(self) -> None:
        own = self._tree.own = Candidate(USER, USER, self.project.design.module, self._own)
        self._appraiser.remember(own)
        if explanation := await self._explain(own):
            self._emit(events.Explained(explanation))
        if not self.options.with_model:
            self._local.offer(own)
            await self._repair(_BRIEF_SECONDS if self._schedule.models else 0)

    def _lies_elsewhere(self) -> bool:
        explanation = self._explanations.get(USER)
        suspect = explanation.elsewhere if explanation else None
        if suspect is None or self.options.force or self.options.with_model or self.options.selection:
            return False
        self._message = (
            f"The likeliest fault is in `{suspect.module}` ({suspect.place.file.name}:{suspect.place.line}), so no "
            f"model was asked. Repair that module (--module {suspect.module}), or ask a model anyway (--with-model)."
        )
        return True

    async def _repair(self, seconds: float) -> None:
        if seconds > 0 and self._local.is_ready and not self._stop.is_set():
            self._emit(events.Repairing())
            await self._local.work(seconds)
        if self._stop.is_set():
            raise asyncio.CancelledError

    async def _ask_models(self) -> StopReason:
        schedule, previous = self._schedule, None
        for model in schedule.models:
            await model.prepare()
        while schedule.goes_on(self._depth):
            if previous is not None and schedule.model is not previous:
                await self._repair(self._local.remaining / 2 if self.options.patient else _BRIEF_SECONDS)
            before = self._best_score()
            parent = self._tree.parent(self._depth)
            turns = await self._turns_with(parent)
            request, reservations = self._reserve(turns)
            while not reservations and not schedule.is_last:
                schedule.hand_off()
                request, reservations = self._reserve(turns)
            if not reservations:
                self._message = self._purse.shortfall(schedule.model, request)
                return "budget"
            model = schedule.model
            handoff = previous is not None and model is not previous
            self._emit(
                events.RoundStarted(
                    self._depth, model.name, model.host, len(reservations), parent.id if parent else None, handoff
                )
            )
            try:
                await self._round(model, request, reservations, parent)
            except ProviderError as error:
                if error.kind == "no-reply":
                    break
                if error.kind != "not-found" or not (successor := schedule.replace_with_successor()):
                    raise
                self._emit(events.Notice(f"{model.name} is gone, so its successor {successor.name} takes over."))
                await successor.prepare()
                continue
            if any(candidate.verdict.passed for candidate in self._tree.candidates):
                return "passed"
            self._turns, previous = turns, model
            if self._depth < self.settings.depth:
                await self._local.collect()
            schedule.played(gained=self._best_score() > before)
            self._depth += 1
        return "exhausted"

    def _best_score(self) -> float:
        best = self._tree.best(with_own=not self._own.passed)
        return best.verdict.score if best else -2.0

    async def _turns_with(self, parent: Candidate | None) -> list[Turn]:
        if parent is None:
            return []
        if self._paper or self.options.raw_feedback:
            feedback = raw_feedback(parent)
        else:
            feedback = explained_feedback(self.project, parent, await self._explain(parent))
        feedback += "" if self._paper else remarks(self._tree.at(self._depth - 1), parent)
        return [*(self._turns if self.settings.context == "full" else []), Turn(parent, feedback)]

    async def _explain(self, candidate: Candidate) -> Explanation | None:
        if candidate.id not in self._explanations and candidate.verdict.status == "mismatch" and not self._paper:
            module = None if candidate.id == USER else candidate.module
            self._explanations[candidate.id] = await in_thread(partial(explain, self.judge, module, candidate.verdict))
        return self._explanations.get(candidate.id)

    def _reserve(self, turns: list[Turn]) -> tuple[Request, list[Reservation]]:
        schedule, selection = self._schedule, self.options.selection
        messages = conversation(self.project, turns, selection)
        size = len(selection.text if selection else self.project.design.module)
        request, last = Request(messages, schedule.model.reply_tokens(size), self._depth), schedule.models[-1]
        strong = None if schedule.is_last else (last, Request(messages, last.reply_tokens(size)))
        return request, self._purse.reserve_round(schedule.model, request, self.settings.candidates, strong)

    async def _round(
        self, model: Model, request: Request, reservations: list[Reservation], parent: Candidate | None
    ) -> None:
        names = [f"iter{request.depth}/response{index}" for index in range(len(reservations))]

        async def ask(index: int) -> Reply:
            return await self._purse.ask(names[index], model, replace(request, index=index), reservations[index])

        async def take(index: int, reply: Reply) -> None:
            with self._local.paused():
                candidate = await self._appraiser.appraise(
                    names[index], model.name, request.depth, parent.id if parent else None, reply
                )
                self._add(candidate)
                if not candidate.repeats:
                    self._local.offer(candidate)

        self._appraiser.race_against(self._tree.best())
        if model.host and not (self._depth or self._paper):
            self._appraiser.rehearse()
        try:
            lost = await play_round(len(names), ask, take, self._local.in_background())
        finally:
            await self._appraiser.rest()
            self._purse.release(reservations)
        for text in dict.fromkeys(str(error) for error in lost if error.kind != "no-reply"):
            self._emit(events.Notice(f"A request was lost, and the round went on without it. {text}"))

    async def _suffices(self, text: str) -> bool:
        with self._local.paused():
            return await self._appraiser.passes(text)

    def _repaired(self, repair: Repair) -> None:
        if self._appraiser.is_discarded(repair.module):
            return
        tree = self._tree
        origin = next((c.id for c in tree.candidates if c.module == repair.origin), USER)
        name = f"local/repair{sum(c.author == LOCAL for c in tree.candidates)}"
        depth = max((candidate.depth for candidate in tree.candidates), default=0)
        self._add(
            Candidate(name, LOCAL, repair.module, repair.verdict, depth, origin, repair.steps, None, repair.stimulus)
        )

    def _add(self, candidate: Candidate) -> None:
        self._tree.add(candidate)
        self._emit(events.Judged(candidate, self._tree.best()))
        if candidate.verdict.passed and not self._paper:
            self._stop.set()

    async def _conclude(self, reason: StopReason) -> SearchResult:
        if any(candidate.verdict.passed for candidate in self._tree.candidates):
            reason, self._message = "passed", ""
        own = explanation_applied(self._own, self._explanations.get(USER))
        best, verdict, caveats = await propose(self.judge, self._tree, own, self.options.force, self.options.with_model)
        if best is not None and self.options.weigh and reason == "passed":
            caveats += await in_thread(partial(weakness, self.judge, best))
        spending = self._purse.spending
        return SearchResult(
            self.project.design, verdict, reason, best, spending, caveats, self._message, self._setup_failed
        )
