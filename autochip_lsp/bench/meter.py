"""Live models inside a bench: each reply is paid from the total budget, kept, and never bought again."""

import asyncio
from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path

from autochip_lsp.api.models import Entry, Model, ProviderError, Reply, Request, Usage, estimate_usage
from autochip_lsp.bench.journal import append_line
from autochip_lsp.bench.ledger import Bill, Ledger
from autochip_lsp.bench.results import Charge

THE_MODELS_OWN = ("context-overflow", "refusal", "bad-reply")
"""These say something of the model on that task. Any other fault is the network's or the provider's."""
_GRACE_SECONDS = 30.0


class OverBudget(ProviderError):
    def __init__(self, model: Model, worst_case: float | None) -> None:
        price = "whose price is unknown" if worst_case is None else f"which could cost ${worst_case:.4f}"
        super().__init__(f"The budget cannot cover another request to {model.name}, {price}.", "no-credit", fatal=True)


class Meter:
    """The requests of one search."""

    def __init__(self, arm: str, task: str, ledger: Ledger, journal: Path, kept: Iterable[Entry]) -> None:
        self._arm, self._task, self._ledger, self._journal = arm, task, ledger, journal
        self.entries = {(entry.depth, entry.index): entry for entry in kept}
        self.charges: list[Charge] = []
        self.errors: list[ProviderError] = []
        self._flying: list[asyncio.Task[Reply]] = []

    async def complete(self, model: Model, request: Request) -> Reply:
        if kept := self.entries.get((request.depth, request.index)):
            usage = kept.usage or estimate_usage(request, 0)
            self.charges.append(Charge(kept.model, usage, kept.cost))
            return Reply(kept.text, usage, kept.truncated)
        worst_case = model.worst_case(request)
        if not (bill := await self._ledger.open(self._arm, self._task, worst_case)):
            self.errors.append(OverBudget(model, worst_case))
            raise self.errors[-1]
        if model.local and not worst_case:
            return await self._send(model, request, bill)
        # A provider may bill a reply that nobody waits for. Letting it arrive makes the bill exact.
        self._flying.append(asyncio.create_task(self._send(model, request, bill)))
        return await asyncio.shield(self._flying[-1])

    async def land(self, wait: bool) -> None:
        """End the requests that the search has left behind."""
        try:
            if wait and self._flying:
                await asyncio.wait(self._flying, timeout=_GRACE_SECONDS)
        finally:
            for flight in self._flying:
                flight.cancel()
            await asyncio.gather(*self._flying, return_exceptions=True)

    async def _send(self, model: Model, request: Request, bill: Bill) -> Reply:
        cost: float | None = None
        try:
            reply = await model.complete(request)
            cost = self._charge(model, reply.usage)
            self._keep(model, request, reply, cost)
        except asyncio.CancelledError:
            # The result shows the estimate, and the budget is charged the worst case.
            self._charge(model, model.estimate_cancelled(request))
            raise
        except ProviderError as error:
            cost = self._charge(model, error.usage) if error.usage else 0.0
            self.errors.append(error)
            if error.kind in THE_MODELS_OWN:
                raise
            # A round that went on without this reply would wrong the model, and a second bill is beyond the ceiling.
            raise ProviderError(str(error), error.kind, fatal=True, usage=error.usage) from None
        finally:
            self._ledger.settle(bill, cost)
        return reply

    def _charge(self, model: Model, usage: Usage) -> float | None:
        self.charges.append(Charge(model.name, usage, model.cost(usage)))
        return self.charges[-1].cost

    def _keep(self, model: Model, request: Request, reply: Reply, cost: float | None) -> None:
        depth, index = request.depth, request.index
        entry = Entry(self._task, model.name, depth, index, None, reply.text, reply.usage, cost, reply.truncated)
        self.entries[depth, index] = entry
        place = {"task": entry.task, "model": entry.model, "depth": depth, "index": index}
        facts = {"usage": asdict(reply.usage), "cost_usd": cost, "truncated": reply.truncated}
        append_line(self._journal, place | facts | {"text": reply.text})


class Metered(Model):
    def __init__(self, model: Model, meter: Meter) -> None:
        self._model, self._meter = model, meter
        self.name, self.host, self.local = model.name, model.host, model.local
        self.token_limit = model.token_limit
        self.successor = model.successor and Metered(model.successor, meter)

    async def prepare(self) -> None:
        try:
            await self._model.prepare()
        except ProviderError as error:
            self._meter.errors.append(error)
            raise

    async def complete(self, request: Request) -> Reply:
        """Return a whole reply, never streamed, so that its count of tokens is the provider's own."""
        return await self._meter.complete(self._model, request)

    async def aclose(self) -> None:
        """Do nothing, since the model outlives this search."""

    def cost(self, usage: Usage) -> float | None:
        return self._model.cost(usage)

    def worst_case(self, request: Request) -> float | None:
        return self._model.worst_case(request)

    def estimate_cancelled(self, request: Request) -> Usage:
        return self._model.estimate_cancelled(request)

    def reply_tokens(self, module_chars: int) -> int:
        return self._model.reply_tokens(module_chars)
