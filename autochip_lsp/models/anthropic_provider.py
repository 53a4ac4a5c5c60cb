"""Anthropic's Messages."""

from typing import Any

import anthropic

from autochip_lsp.models.exchange import Reply, Request, Usage
from autochip_lsp.models.faults import connection_fault, reply_body, status_fault
from autochip_lsp.models.provider import CONNECT_SECONDS, count, finish, http_options, text_of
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
            http_client=anthropic.DefaultAsyncHttpxClient(**http_options(endpoint, key)),
            # The environment could otherwise have prompts copied into traces.
            open_telemetry=False,
        )
        # The first touch of a resource imports it, so do that here, off the event loop.
        self._create = self._client.messages.with_raw_response.create

    async def send(self, request: Request) -> Reply:
        arguments: dict[str, Any] = {
            "model": self._endpoint.model_id,
            "messages": [{"role": m.role, "content": m.text} for m in request.messages if m.role != "system"],
            "max_tokens": request.max_tokens,
        }
        if system := "\n\n".join(m.text for m in request.messages if m.role == "system"):
            arguments["system"] = system
        try:
            response = await self._create(**arguments)
        except anthropic.APIStatusError as error:
            raise status_fault(error.status_code, error.response.text, error.response.headers) from None
        except anthropic.APIConnectionError as error:
            raise connection_fault(error) from None
        body = reply_body(response.http_response.text)
        reason = body.get("stop_reason", "end_turn")
        truncated = reason in ("max_tokens", "model_context_window_exceeded", None)
        refusal = "" if reason == "refusal" else None
        return finish(request, text_of(body.get("content")), _usage(body), truncated=truncated, refusal=refusal)

    async def aclose(self) -> None:
        await self._client.close()


def _usage(body: dict[str, Any]) -> Usage | None:
    fresh, output = count(body, "usage", "input_tokens"), count(body, "usage", "output_tokens")
    if fresh is None or output is None:
        return None
    read = count(body, "usage", "cache_read_input_tokens") or 0
    written = count(body, "usage", "cache_creation_input_tokens") or 0
    return Usage(fresh + read + written, output, cached_tokens=read, cache_write_tokens=written)
