"""The tree search."""

import asyncio
import time
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from autochip_lsp.cancel import in_thread, until
from autochip_lsp.design.patch import FileChange
from autochip_lsp.explain import Explanation
from autochip_lsp.explain.explanation import explanation_applied
from autochip_lsp.history import remember
from autochip_lsp.judge import Judge, Verdict
from autochip_lsp.judge.verdict import refusal
from autochip_lsp.models import Budget, Model, ProviderError, Reply, Request, Reservation, Rung
from autochip_lsp.repair.suspicion import suspect_lines
from autochip_lsp.rivals import PoolReach
from autochip_lsp.rivals.answering import contradicted, why_no_fix_agrees
from autochip_lsp.search import events
from autochip_lsp.search.background_repair import LocalFind
from autochip_lsp.search.cost_tracker import CostTracker
from autochip_lsp.search.evaluate import Evaluator
from autochip_lsp.search.feedback import remarks
from autochip_lsp.search.opinion import ask_opinion
from autochip_lsp.search.options import Options
from autochip_lsp.search.other_tests import OtherTests
from autochip_lsp.search.prompts import Turn
from autochip_lsp.search.proposal import Review, as_candidate, glance, known_fixes, review, worth_offering
from autochip_lsp.search.readiness import no_model_advice, protected_suspect, require_ready
from autochip_lsp.search.requests import play_round
from autochip_lsp.search.result import SearchResult, StopReason
from autochip_lsp.search.schedule import Schedule
from autochip_lsp.search.scope import ModuleScope
from autochip_lsp.search.strategy import strategy_for
from autochip_lsp.search.tree import LOCAL, USER, Candidate, Tree
from autochip_lsp.search.whole_design.scope import DesignScope

__all__ = ["Options", "Search"]

_BRIEF_SECONDS = 2.0
_RIVALS_SHARE, _MOST_RIVALS_SECONDS = 0.4, 15.0
"""The search for rivals in a large design gets this share of the time that the first fix took."""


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
        strategy = self._strategy = strategy_for(self.settings)
        one_module = self.options.selection or self.project.design.generate or not strategy.reviews
        scope = ModuleScope if one_module or self.options.scope == "module" else DesignScope
        self._scope = scope(judge, self.options)
        self._schedule = Schedule(rungs, self.settings.depth, strategy.patience)
        self._costs = CostTracker(
            Budget(self.settings.budget), self._emit, self._suffices if strategy.hurries else None
        )
        self._tree = Tree(strategy.rank)
        self._others = OtherTests(judge, self.options.workspace if strategy.reviews else None)
        self._evaluator = Evaluator(self._scope, strategy, self._others)
        seconds = self.settings.repair_seconds if strategy.repairs_locally else 0
        self._local = self._scope.local_repair(seconds, self._repaired)
        self._parent: Candidate | None = None
        self._own: Verdict = refusal("no-verdict")
        self._explanations: dict[str, Explanation | None] = {}
        self._turns: list[Turn] = []
        self._depth, self._began = 0, time.monotonic()
        self._passed, self._cancelled = asyncio.Event(), asyncio.Event()
        self._preparing: asyncio.Future[list[BaseException | None]] | None = None
        self._message = self._code = ""
        self._started = self._setup_failed = False

    def cancel(self) -> None:
        """Stop requests and simulators. `run` still returns, with the best so far."""
        self._cancelled.set()

    async def run(self) -> SearchResult:
        """Search, and return the result. Raises `SetupError`, before any spending, for a bad set-up."""
        try:
            reason = await until(self._search(), self._passed, self._cancelled)
        finally:
            await self._local.close()
            if self._preparing:
                self._preparing.cancel()
                await asyncio.gather(self._preparing, return_exceptions=True)
        outcome = await self._conclude(reason or "cancelled")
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
        if obstacle := await in_thread(self._scope.obstacle):
            self._own = obstacle
            if obstacle.status == "compile-error":
                what = f"`{design.name}`" if self._scope.one_module else "the files that a fix may change"
                self._message = f"The error is outside {what}, so no candidate can fix it."
            return "exhausted"
        if self._own.broken_answer:
            self._own = await in_thread(partial(contradicted, self.judge, self._own))
            if self._own.status == "testbench-error":
                return "exhausted"
        if self._own.passed and not (options.force or options.with_model):
            await asyncio.to_thread(remember, self.judge, self._own)
            return "passed"
        if options.known and await self._begin_with_known():
            return "passed"
        require_ready(design, self.settings, models, self._own.passed or options.with_model)
        self._scope.require_room(models)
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
            self._code = error.code
            return "provider-error"
        await self._repair(self._local.remaining)
        if not models and (advice := no_model_advice(self.settings)):
            self._message, self._code = advice, "no-key"
        return reason

    def _prepare(self) -> None:
        """Start loading the SDKs in the background. Errors are raised later, by `_ask_models`."""
        if self._preparing is None:
            self._preparing = asyncio.gather(*(m.prepare() for m in self._schedule.models), return_exceptions=True)

    async def _begin_with_known(self) -> bool:
        """Return True if a fix from before the last answer, or one near it, agrees with that answer."""
        if fixes := await in_thread(partial(known_fixes, self._scope, self._others)):
            self._started = True
            self._emit(events.Started(self._own, ()))
        for fix in fixes:
            self._add(as_candidate(self._scope, self._tree, fix))
        return bool(fixes)

    async def _begin_with_own(self) -> None:
        project = self.judge.snapshot
        own = self._tree.own = Candidate(USER, USER, project.design.module, self._own, patch=project.texts)
        self._evaluator.remember(own)
        if explanation := await self._explain(own):
            self._emit(events.Explained(explanation, self._scope.one_module))
        if not self.options.with_model:
            self._local.offer(own, explanation)
            await self._repair(self._scope.head_start if self._schedule.models else 0)

    def _lies_elsewhere(self) -> bool:
        explanation = self._explanations.get(USER)
        suspect = explanation.elsewhere if explanation and self._scope.one_module else None
        if suspect is None or self.options.force or self.options.with_model or self.options.selection:
            return False
        self._message = (
            f"The likeliest fault is in `{suspect.module}` ({suspect.place.file.name}:{suspect.place.line}), so no "
            f"model was asked. Use `autochip fix`, repair that module (--module {suspect.module}), or ask a model "
            "anyway (--with-model)."
        )
        return True

    async def _repair(self, seconds: float) -> None:
        end = time.monotonic() + seconds
        if seconds > 0 and self._local.is_ready and not self._passed.is_set():
            self._emit(events.Repairing())
            await self._local.work(seconds)
        # A repair that is turned down leaves time for the next.
        while self._local.is_ready and not self._passed.is_set() and (left := end - time.monotonic()) > 0.1:
            await self._local.work(left)
        if self._passed.is_set():
            raise asyncio.CancelledError

    async def _ask_models(self) -> StopReason:
        schedule, previous = self._schedule, None
        for model in schedule.models:
            await model.prepare()
        while schedule.goes_on(self._depth):
            if previous is not None and schedule.model is not previous:
                await self._repair(self._local.remaining / 2 if self.options.patient else _BRIEF_SECONDS)
            before = self._best_score()
            parent = self._parent = self._strategy.parent(self._tree, self._depth)
            turns = await self._turns_with(parent)
            request, reservations = await self._reserve(turns)
            while not reservations and not schedule.is_last:
                schedule.hand_off()
                request, reservations = await self._reserve(turns)
            if not reservations:
                self._message = self._costs.shortfall(schedule.model, request)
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
        raw = self.options.raw_feedback or not self._strategy.explains
        explanation = None if raw else await self._explain(parent)
        feedback = await asyncio.to_thread(self._scope.feedback, parent, explanation, raw)
        feedback += remarks(self._tree.at(self._depth - 1), parent) if self._strategy.explains else ""
        return [*(self._turns if self.settings.context == "full" else []), Turn(parent, feedback, explanation)]

    async def _explain(self, candidate: Candidate) -> Explanation | None:
        failed = candidate.verdict.status in ("mismatch", "timeout")
        if candidate.id not in self._explanations and failed and self._strategy.explains:
            self._explanations[candidate.id] = await in_thread(partial(self._scope.explain, candidate))
        return self._explanations.get(candidate.id)

    async def _reserve(self, turns: list[Turn]) -> tuple[Request, list[Reservation]]:
        schedule, size = self._schedule, self._scope.reply_characters
        messages = await asyncio.to_thread(self._scope.conversation, turns, self._tree, self._depth)
        request, last = Request(messages, schedule.model.reply_tokens(size), self._depth), schedule.models[-1]
        strong = None if schedule.is_last else (last, Request(messages, last.reply_tokens(size)))
        return request, self._costs.reserve_round(schedule.model, request, self.settings.candidates, strong)

    async def _round(
        self, model: Model, request: Request, reservations: list[Reservation], parent: Candidate | None
    ) -> None:
        names = [f"iter{request.depth}/response{index}" for index in range(len(reservations))]

        async def ask(index: int) -> Reply:
            return await self._costs.ask(names[index], model, replace(request, index=index), reservations[index])

        async def take(index: int, reply: Reply) -> None:
            with self._local.paused():
                candidate = await self._evaluator.evaluate(names[index], model.name, request.depth, parent, reply)
                self._add(candidate)
                if not candidate.repeats:
                    self._local.offer(candidate)

        self._evaluator.race_against(self._tree.best())
        if model.host and not self._depth and self._strategy.hurries:
            self._evaluator.rehearse()
        try:
            lost = await play_round(len(names), ask, take, self._local.in_background())
        finally:
            await self._evaluator.rest()
            self._costs.release(reservations)
        for text in dict.fromkeys(str(error) for error in lost if error.kind != "no-reply"):
            self._emit(events.Notice(f"A request was lost, and the round went on without it. {text}"))

    async def _suffices(self, text: str) -> bool:
        with self._local.paused():
            return await self._evaluator.passes(text, self._parent)

    async def _repaired(self, find: LocalFind) -> None:
        attempt, tree = self._scope.attempt_of(find.patch), self._tree
        if (
            attempt is None
            or self._scope.is_discarded(attempt)
            or any(c.patch == find.patch for c in tree.candidates if c.author == LOCAL)
        ):
            return
        verdict = await in_thread(partial(self._others.checked, find.patch, find.verdict))
        origin = next((c.id for c in tree.candidates if find.origin and c.module == find.origin), USER)
        self._add(tree.local(attempt.module, find.patch, verdict, origin, find.steps, find.stimulus, find.undo))

    def _add(self, candidate: Candidate) -> None:
        self._tree.add(candidate)
        self._emit(events.Judged(candidate, self._tree.best()))
        if candidate.verdict.passed and self._strategy.hurries:
            self._passed.set()

    async def _review(self, best: Candidate) -> Review:
        seconds = min(_RIVALS_SHARE * (time.monotonic() - self._began), _MOST_RIVALS_SECONDS)
        reach = PoolReach(seconds, suspects=suspect_lines(self._explanations.get(USER)), search=self._local.search)
        reviewed = await in_thread(partial(review, self._scope, self._tree, best, self._others, reach))
        choice, models = reviewed.choice, self._schedule.models
        if choice and choice.question and choice.confidence == "guess" and self.settings.model_opinion and models:
            opinion = await ask_opinion(self.judge.snapshot, choice.question, models[0], self._costs)
            return replace(reviewed, choice=replace(choice, question=replace(choice.question, opinion=opinion)))
        return reviewed

    async def _conclude(self, reason: StopReason) -> SearchResult:
        scope, tree = self._scope, self._tree
        if any(candidate.verdict.passed for candidate in tree.candidates):
            reason, self._message, self._code = "passed", "", ""
        elif broken := [d for c in tree.candidates for d in c.verdict.diagnostics if d.code == "breaks-another-test"]:
            self._message = f"A fix was found and not offered. {broken[0].message} {self._message}".strip()
        elif self.project.answers and reason == "exhausted" and self._started:
            said = await until(in_thread(partial(why_no_fix_agrees, self.judge)), self._cancelled)
            self._message = f"{said or ''} {self._message}".strip()
        elif self._started and (barred := protected_suspect(self.judge.snapshot, self._explanations.get(USER))):
            self._message = f"{barred} {self._message}".strip()
        best, verdict = worth_offering(scope, tree, explanation_applied(self._own, self._explanations.get(USER)))
        result = SearchResult(
            self.project.design, verdict, reason, None, self._costs.spending, (), self._message, self._setup_failed
        )
        result = replace(result, code=self._code)
        if best is None:
            return result
        reviewed: Review | None = None
        if best.verdict.passed and self._strategy.reviews:
            reviewed = await until(self._review(best), self._cancelled)
        reviewed = reviewed or await asyncio.to_thread(glance, scope, tree, best)
        best, texts = reviewed.best, self.judge.snapshot.texts
        if all(candidate.id != best.id for candidate in tree.candidates):
            self._add(best)
        changes = tuple(FileChange(path, texts[path], text) for path, text in best.patch.items() if text != texts[path])
        inputs = {path: texts[path] for path in self.judge.snapshot.watched & texts.keys()}
        result = replace(
            result, verdict=best.verdict, proposal=best, caveats=reviewed.caveats, spending=self._costs.spending
        )
        return replace(result, changes=changes, choice=reviewed.choice, inputs=inputs)
