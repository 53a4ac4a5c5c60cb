"""Sending requests within the budget, and keeping the account of them."""

import asyncio
from dataclasses import replace

from autochip_lsp.models import Budget, Model, ProviderError, Reply, Request, Reservation, Usage
from autochip_lsp.models.messages import most_input_tokens
from autochip_lsp.search.early_reply import Listening, Suffices
from autochip_lsp.search.events import Answered, Listener, Requested
from autochip_lsp.search.result import Spending


class CostTracker:
    def __init__(self, budget: Budget, emit: Listener, suffices: Suffices | None = None) -> None:
        """Track one search's spending. With `suffices`, replies are streamed."""
        self.budget, self._emit, self._suffices = budget, emit, suffices
        self.spending = Spending()
        self._tokens: dict[Reservation, int] = {}
        """For each request to a model with no price: the tokens that it used, or until that is known, could use."""
        self._held_back: int | None = None
        self._refusing: set[Model] = set()
        """Models that turned a request away for a reason that holds for its siblings, which so cost nothing."""

    def reserve_round(
        self, model: Model, request: Request, wanted: int, strong: tuple[Model, Request] | None
    ) -> list[Reservation]:
        """Reserve as many of the wanted requests as fit, with a round of the `strong` model still affordable after them."""
        each = model.worst_case(request)
        strong_each = (strong[0].worst_case(strong[1]) or 0.0) if strong and each else 0.0
        if self._held_back is None and each and strong_each:
            # A budget too small for both rounds in full is shared, so that neither model is left out.
            available = self.budget.available
            fits = int((available - wanted * each) / strong_each)
            self._held_back = min(wanted, max(fits, int(available >= each + strong_each)))
        keep = strong_each * (self._held_back or 0)
        return [reservation for _ in range(wanted) if (reservation := self._reserve(model, request, keep))]

    def shortfall(self, model: Model, request: Request) -> str:
        """Say which limit keeps this request from being sent, and how to go on."""
        need = model.worst_case(request)
        if need is None and self.budget.limit:
            return (
                f"The `token_limit` of {model.token_limit or 0:,} cannot cover another request to {model.name}, which "
                f"could use {_most_tokens(request):,} tokens. Raise it to go on."
            )
        price = "whose price is unknown" if need is None else f"which could cost ${need:.4f}"
        return (
            f"The budget of ${self.budget.limit:g} cannot cover another request to {model.name}, {price}. "
            "Raise `budget` to go on."
        )

    def _reserve(self, model: Model, request: Request, keep: float = 0.0) -> Reservation | None:
        dollars = model.worst_case(request)
        if dollars is not None or model.token_limit is None:
            return self.budget.reserve(dollars, keep)
        if sum(self._tokens.values()) + _most_tokens(request) > model.token_limit:
            return None
        if reservation := self.budget.reserve(None):
            self._tokens[reservation] = _most_tokens(request)
        return reservation

    def release(self, reservations: list[Reservation]) -> None:
        """Give back those that were never used."""
        for reservation in reservations:
            if self.budget.is_open(reservation):
                self._tokens.pop(reservation, None)
                self.budget.settle(reservation, 0.0)

    async def ask(self, name: str, model: Model, request: Request, reservation: Reservation) -> Reply:
        """Send a request, and return its reply.

        One that was cut off is sent once more, if the budget covers a second bill.
        """
        try:
            return await self._send(name, model, request, reservation)
        except ProviderError as error:
            if not error.resend or not (second := self._reserve(model, request)):
                raise
        return await self._send(name, model, request, second)

    async def _send(self, name: str, model: Model, request: Request, reservation: Reservation) -> Reply:
        self._emit(Requested(name, request.depth, request.index, model.name, request.messages))
        # A recording has no host, and nothing to stream.
        stream = Listening(model, request, self._suffices) if self._suffices and model.host else None
        try:
            reply = await (stream.reply() if stream else model.complete(request))
        except asyncio.CancelledError:
            if stream and stream.arrived:
                self._settle(name, model, reservation, stream.arrived.usage, stream.arrived.text)
            elif model in self._refusing and not (stream and stream.text):
                self._settle(name, model, reservation, None, error="cancelled")
            else:
                usage = model.estimate_interrupted(request, stream.text if stream else "")
                self._settle(name, model, reservation, usage, error="cancelled")
            raise
        except ProviderError as error:
            if error.kind in ("auth", "not-found", "no-credit"):
                self._refusing.add(model)
            self._settle(name, model, reservation, error.usage, error=str(error))
            raise
        self._settle(name, model, reservation, reply.usage, reply.text)
        return reply

    def _settle(
        self,
        name: str,
        model: Model,
        reservation: Reservation,
        usage: Usage | None,
        text: str | None = None,
        error: str = "",
    ) -> None:
        cost = model.cost(usage) if usage else 0.0
        # An estimate may be low, so the limits are charged the worst case for it.
        counted = usage is None or not usage.estimated
        self.budget.settle(reservation, cost if counted else None)
        if counted and reservation in self._tokens:
            self._tokens[reservation] = usage.input_tokens + usage.output_tokens if usage else 0
        if usage:
            so_far = self.spending
            self.spending = replace(
                so_far,
                queries=so_far.queries + 1,
                input_tokens=so_far.input_tokens + usage.input_tokens,
                output_tokens=so_far.output_tokens + usage.output_tokens,
                dollars=None if cost is None or so_far.dollars is None else so_far.dollars + cost,
                estimated=so_far.estimated or usage.estimated,
            )
        self._emit(Answered(name, text, usage, cost, error))


def _most_tokens(request: Request) -> int:
    return most_input_tokens(request) + request.max_tokens
