"""Chat Completions, as OpenAI and the many compatible servers speak it."""

from typing import Any

import openai

from autochip_lsp.models.exchange import Reply, Request, Usage
from autochip_lsp.models.faults import connection_fault, dig, reply_body, status_fault
from autochip_lsp.models.provider import CONNECT_SECONDS, count, finish, http_options, text_of
from autochip_lsp.settings import Endpoint


class OpenAIProvider:
    def __init__(self, endpoint: Endpoint, key: str) -> None:
        self._endpoint = endpoint
        self._client = openai.AsyncOpenAI(
            api_key=key,
            base_url=endpoint.base_url,
            max_retries=0,
            timeout=openai.Timeout(None, connect=CONNECT_SECONDS),
            http_client=openai.DefaultAsyncHttpxClient(**http_options(endpoint, key)),
        )
        # The first touch of a resource imports it, so do that here, off the event loop.
        self._create = self._client.chat.completions.with_raw_response.create

    async def send(self, request: Request) -> Reply:
        arguments: dict[str, Any] = {
            "model": self._endpoint.model_id,
            "messages": [{"role": message.role, "content": message.text} for message in request.messages],
            self._endpoint.length_field: request.max_tokens,
        }
        try:
            response = await self._create(**arguments)
        except openai.APIStatusError as error:
            raise status_fault(error.status_code, error.response.text, error.response.headers) from None
        except openai.APIConnectionError as error:
            raise connection_fault(error) from None
        body = reply_body(response.http_response.text)
        message, reason = dig(body, "choices", 0, "message"), dig(body, "choices", 0, "finish_reason")
        refusal = text_of(dig(message, "refusal")) or ("content filter" if reason == "content_filter" else None)
        truncated = reason in ("length", "model_length", "error")
        return finish(request, text_of(dig(message, "content")), _usage(body), truncated=truncated, refusal=refusal)

    async def aclose(self) -> None:
        await self._client.close()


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
