"""Anthropic's Messages."""

from collections.abc import AsyncIterator
from typing import Any

import anthropic

from autochip_lsp.models.messages import Reply, Request, Usage
from autochip_lsp.models.model import Partial
from autochip_lsp.models.providers.errors import connection_fault, dig, status_fault
from autochip_lsp.models.providers.provider import CONNECT_SECONDS, count, finish, http_options, text_of
from autochip_lsp.models.providers.streaming import body_of
from autochip_lsp.settings import Endpoint


class AnthropicProvider:
    def __init__(self, endpoint: Endpoint, key: str) -> None:
        self._endpoint = endpoint
        self._client = anthropic.AsyncAnthropic(
            api_key=key,
            base_url=endpoint.base_url,
            max_retries=0,
            # Given a timeout of our own, the SDK does not insist on streaming a long reply.
            timeout=anthropic.Timeout(None, connect=CONNECT_SECONDS),
            http_client=anthropic.DefaultAsyncHttpxClient(
                **http_options(endpoint, key, anthropic.DEFAULT_CONNECTION_LIMITS)
            ),
            # The environment could otherwise have prompts copied into traces.
            open_telemetry=False,
        )
        # The first touch of a resource imports it, so do that here, off the event loop.
        self._create = self._client.messages.with_streaming_response.create

    async def send(self, request: Request, partial: Partial | None = None) -> Reply:
        arguments: dict[str, Any] = {
            "model": self._endpoint.model_id,
            "messages": [{"role": m.role, "content": m.text} for m in request.messages if m.role != "system"],
            "max_tokens": request.max_tokens,
        }
        if system := "\n\n".join(m.text for m in request.messages if m.role == "system"):
            arguments["system"] = system
        if partial:
            arguments["stream"] = True
        try:
            async with self._create(**arguments) as response:
                body = await body_of(response.http_response, lambda events: _assemble(events, partial))
        except anthropic.APIStatusError as error:
            raise status_fault(error.status_code, error.response.text, error.response.headers) from None
        except anthropic.APIConnectionError as error:
            raise connection_fault(error) from None
        reason = body.get("stop_reason", "end_turn")
        truncated = reason in ("max_tokens", "model_context_window_exceeded", None)
        refusal = "" if reason == "refusal" else None
        return finish(request, text_of(body.get("content")), _usage(body), truncated=truncated, refusal=refusal)

    async def aclose(self) -> None:
        await self._client.close()


async def _assemble(events: AsyncIterator[dict[str, Any]], partial: Partial | None) -> dict[str, Any] | None:
    text, reason, usage = "", None, dict[str, Any]()
    async for event in events:
        if piece := text_of(dig(event, "delta", "text") or dig(event, "content_block", "text")):
            text += piece
            if partial:
                partial(text)
        reason = dig(event, "delta", "stop_reason") or reason
        # The first event counts the prompt, and the last ones the reply.
        if isinstance(counts := event.get("usage") or dig(event, "message", "usage"), dict):
            usage |= {name: value for name, value in counts.items() if value is not None}
    return {"content": text, "stop_reason": reason, "usage": usage} if reason else None


def _usage(body: dict[str, Any]) -> Usage | None:
    fresh, output = count(body, "usage", "input_tokens"), count(body, "usage", "output_tokens")
    if fresh is None or output is None:
        return None
    read = count(body, "usage", "cache_read_input_tokens") or 0
    written = count(body, "usage", "cache_creation_input_tokens") or 0
    return Usage(fresh + read + written, output, cached_tokens=read, cache_write_tokens=written)
