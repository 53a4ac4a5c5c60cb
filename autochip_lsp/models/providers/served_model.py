"""A model behind a URL: its set-up, its retries and its price."""

import asyncio
import random
import threading
from dataclasses import replace
from functools import cached_property

from autochip_lsp.models.messages import Message, Reply, Request, Usage, encodable, estimate_usage, most_input_tokens
from autochip_lsp.models.model import Model, Partial
from autochip_lsp.models.prices import Tariff, dearest, find_tariff
from autochip_lsp.models.providers.errors import Fault, ProviderError, explain
from autochip_lsp.models.providers.provider import Provider
from autochip_lsp.models.providers.streaming import refuses_streams
from autochip_lsp.settings import Endpoint, Settings

RETRIES = 3
FIRST_PAUSE_SECONDS = 0.5
MOST_WAIT_SECONDS = 60.0

# The SDKs share libraries, and importing those from two threads at once can fail.
_IMPORTING = threading.Lock()


class ServedModel(Model):
    def __init__(self, endpoint: Endpoint, key: str, settings: Settings, successor: Model | None = None) -> None:
        self.name, self.host, self.local, self.successor = endpoint.name, endpoint.host, endpoint.local, successor
        self._endpoint, self._key, self._settings = endpoint, key, settings
        self.token_limit = settings.token_limit
        self._provider: Provider | None = None
        self._last_output_tokens = 512
        self._streams = True

    async def prepare(self) -> None:
        await self._prepared()

    async def complete(self, request: Request) -> Reply:
        return await self._ask(request, None)

    async def stream(self, request: Request, partial: Partial) -> Reply:
        return await self._ask(request, partial)

    async def _ask(self, request: Request, partial: Partial | None) -> Reply:
        provider = await self._prepared()
        # Anthropic rejects a blank message, and a full context can hold a blank reply.
        messages = tuple(Message(m.role, encodable(m.text) if m.text.strip() else "(empty)") for m in request.messages)
        request = replace(request, messages=messages)
        retries, waited = 0, 0.0
        while True:
            try:
                reply = await self._attempt(provider, request, partial)
            except Fault as fault:
                # The reservation covers one bill, so what may have been billed is repeated only where that is free.
                if not fault.passing or retries == RETRIES or (fault.maybe_billed and self.worst_case(request) != 0):
                    raise self._error(fault, request) from None
                pause = _pause(fault, retries)
                if waited + pause > MOST_WAIT_SECONDS:
                    cure = f"It asks for a pause of {pause:,.0f} s: run it again after that."
                    raise self._error(replace(fault, cure=cure, fatal=True), request) from None
            else:
                self._last_output_tokens = reply.usage.output_tokens
                return reply
            await asyncio.sleep(pause)
            retries, waited = retries + 1, waited + pause

    async def aclose(self) -> None:
        provider, self._provider = self._provider, None
        if provider:
            await provider.aclose()
        if self.successor:
            await self.successor.aclose()

    def cost(self, usage: Usage) -> float | None:
        return self._tariff(usage) if self._tariff else None

    def worst_case(self, request: Request) -> float | None:
        return dearest(self._tariff, most_input_tokens(request), request.max_tokens) if self._tariff else None

    def estimate_cancelled(self, request: Request) -> Usage:
        # A provider may finish, and bill, a reply that nobody waits for.
        return estimate_usage(request, self._last_output_tokens)

    def reply_tokens(self, module_chars: int) -> int:
        return self._settings.reply_tokens or super().reply_tokens(module_chars)

    @cached_property
    def _tariff(self) -> Tariff | None:
        return find_tariff(self._endpoint, self._settings.prices)

    async def _prepared(self) -> Provider:
        return self._provider or await asyncio.to_thread(self._set_up)

    def _set_up(self) -> Provider:
        with _IMPORTING:
            unpriced = self._tariff is None
            if unpriced and (raised := self._settings.raised_by_project):
                raise ProviderError(
                    f"The project sets {', '.join(f'`{name}`' for name in raised)}, and {self.name} has no known "
                    "price, so your budget could not limit the bill. Add its price to `prices` in your user "
                    "settings, or choose the same values yourself.",
                    "setup",
                    fatal=True,
                )
            if unpriced and self.token_limit is None:
                free = f" If it runs on this machine, set `providers.{self._endpoint.provider}.local` to true."
                raise ProviderError(
                    f"{self.name} has no known price, so `budget` could not limit the bill, and it was not asked. "
                    f'In your user settings, add its dollars per million tokens to `prices`, as in "{self.name}" = '
                    "{ input = 2.0, output = 10.0 }, or set `token_limit` to the most tokens that a run may use."
                    + (free if self.local else ""),
                    "no-price",
                    fatal=True,
                )
            try:
                self._provider = provider = self._provider or _provider(self._endpoint, self._key)
            except Exception as error:
                # A broken installation, certificate file or proxy variable, each with an exception of its own.
                cure = "Check the proxy and certificate variables in the environment, or install autochip-lsp again."
                fault = Fault("setup", "cannot be set up", cure, f"{type(error).__name__}: {error}")
                raise ProviderError(explain(fault, self._endpoint, self._key), "setup", fatal=True) from None
            return provider

    async def _attempt(self, provider: Provider, request: Request, partial: Partial | None) -> Reply:
        seconds = self._settings.request_seconds
        try:
            async with asyncio.timeout(seconds):
                if partial and self._streams:
                    try:
                        return await provider.send(request, partial)
                    except Fault as fault:
                        if not refuses_streams(fault):
                            raise
                        self._streams = False
                return await provider.send(request)
        except TimeoutError:
            raise Fault("timeout", f"did not answer within {seconds:g} s", maybe_billed=True) from None

    def _error(self, fault: Fault, request: Request) -> ProviderError:
        # Nothing says how far a lost reply got, and the budget has to hold even if it ran to its cap.
        usage = estimate_usage(request, request.max_tokens) if fault.maybe_billed else fault.usage
        resend = fault.passing and fault.maybe_billed and self.worst_case(request) != 0
        return ProviderError(explain(fault, self._endpoint, self._key), fault.kind, fault.fatal, usage, resend)


def _provider(endpoint: Endpoint, key: str) -> Provider:
    if endpoint.wire == "anthropic":
        from autochip_lsp.models.providers.anthropic import AnthropicProvider

        return AnthropicProvider(endpoint, key)
    from autochip_lsp.models.providers.openai import OpenAIProvider

    return OpenAIProvider(endpoint, key)


def _pause(fault: Fault, retries: int) -> float:
    if fault.retry_after is not None:
        return fault.retry_after
    # A round's requests fail together, and should not come back together.
    return FIRST_PAUSE_SECONDS * 2.0**retries * random.uniform(0.75, 1.0)
