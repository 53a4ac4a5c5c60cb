"""Chat Completions, as OpenAI and the many compatible servers speak it."""

from collections.abc import AsyncIterator
from typing import Any

import openai

from autochip_lsp.models.messages import Reply, Request, Usage
from autochip_lsp.models.model import Partial
from autochip_lsp.models.providers.errors import connection_fault, dig, status_fault
from autochip_lsp.models.providers.provider import CONNECT_SECONDS, count, finish, http_options, text_of
from autochip_lsp.models.providers.streaming import END, body_of
from autochip_lsp.settings import Endpoint


class OpenAIProvider:
    def __init__(self, endpoint: Endpoint, key: str) -> None:
        self._endpoint = endpoint
        self._client = openai.AsyncOpenAI(
            api_key=key,
            base_url=endpoint.base_url,
            max_retries=0,
            timeout=openai.Timeout(None, connect=CONNECT_SECONDS),
            http_client=openai.DefaultAsyncHttpxClient(**http_options(endpoint, key, openai.DEFAULT_CONNECTION_LIMITS)),
        )
        # The first touch of a resource imports it, so do that here, off the event loop.
        self._create = self._client.chat.completions.with_streaming_response.create

    async def send(self, request: Request, partial: Partial | None = None) -> Reply:
        arguments: dict[str, Any] = {
            "model": self._endpoint.model_id,
            "messages": [{"role": message.role, "content": message.text} for message in request.messages],
            self._endpoint.length_field: request.max_tokens,
        }
        if partial:
            arguments |= {"stream": True, "stream_options": {"include_usage": True}}
        try:
            async with self._create(**arguments) as response:
                body = await body_of(response.http_response, lambda events: _assemble(events, partial))
        except openai.APIStatusError as error:
            raise status_fault(error.status_code, error.response.text, error.response.headers) from None
        except openai.APIConnectionError as error:
            raise connection_fault(error) from None
        message, reason = dig(body, "choices", 0, "message"), dig(body, "choices", 0, "finish_reason")
        refusal = text_of(dig(message, "refusal")) or ("content filter" if reason == "content_filter" else None)
        truncated = reason in ("length", "model_length", "error")
        return finish(request, text_of(dig(message, "content")), _usage(body), truncated=truncated, refusal=refusal)

    async def aclose(self) -> None:
        await self._client.close()


async def _assemble(events: AsyncIterator[dict[str, Any]], partial: Partial | None) -> dict[str, Any] | None:
    text, refusal, reason, usage, ended = "", "", None, None, False
    async for event in events:
        choice = dig(event, "choices", 0)
        if piece := text_of(dig(choice, "delta", "content")):
            text += piece
            if partial:
                partial(text)
        refusal += text_of(dig(choice, "delta", "refusal"))
        reason, usage = dig(choice, "finish_reason") or reason, event.get("usage") or usage
        ended |= event is END
    choice = {"message": {"content": text, "refusal": refusal}, "finish_reason": reason}
    return {"choices": [choice], "usage": usage} if ended or reason else None


def _usage(body: dict[str, Any]) -> Usage | None:
    prompt, completion = count(body, "usage", "prompt_tokens"), count(body, "usage", "completion_tokens")
    if prompt is None or completion is None:
        return None
    details = dig(body, "usage", "prompt_tokens_details")
    return Usage(
        prompt,
        # Some servers count reasoning in the total only, and bill it as output.
        max(completion, (count(body, "usage", "total_tokens") or 0) - prompt),
        cached_tokens=count(details, "cached_tokens") or 0,
        cache_write_tokens=count(details, "cache_write_tokens") or 0,
    )
