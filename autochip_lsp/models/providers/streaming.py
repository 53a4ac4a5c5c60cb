"""Reading a reply that comes as server-sent events."""

import re
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import Any

from autochip_lsp.models.providers.errors import Fault, connection_fault, parse_json, reply_body

END: dict[str, Any] = {"type": "[DONE]"}
Assemble = Callable[[AsyncIterator[dict[str, Any]]], Awaitable[dict[str, Any] | None]]
"""From a reply's events to the body that it would have had in one piece; None if they stop short."""


async def body_of(response: Any, assemble: Assemble) -> dict[str, Any]:
    """Read the reply in an SDK's HTTP response. A server may answer in one piece, whatever it was asked for."""
    pieces = _pieces(response)
    if "event-stream" not in response.headers.get("content-type", ""):
        return reply_body(b"".join([piece async for piece in pieces]).decode("utf-8", "replace"))
    body = await assemble(_events(pieces))
    if body is None:
        raise connection_fault(EOFError())
    return body


def refuses_streams(fault: Fault) -> bool:
    """Return True if the server refused to stream: some cannot, and some do so only for verified accounts."""
    return fault.kind == "bad-request" and "stream" in fault.detail.lower()


async def _pieces(response: Any) -> AsyncIterator[bytes]:
    try:
        async for piece in response.aiter_bytes():
            yield piece
    except Exception as error:
        # Once the headers are in, the SDKs let their HTTP library's own exceptions through.
        raise connection_fault(error) from None


async def _events(pieces: AsyncIterator[bytes]) -> AsyncIterator[dict[str, Any]]:
    rest = b""
    async for piece in pieces:
        # As bytes: a piece can end inside a character, and U+2028 in a reply ends no line.
        *lines, rest = re.split(rb"[\r\n]", rest + piece)
        for line in lines:
            if event := _event(line):
                yield event
    if event := _event(rest):
        yield event


def _event(line: bytes) -> dict[str, Any] | None:
    if not line.startswith(b"data:"):
        return None
    data = line[5:].strip().decode("utf-8", "replace")
    event = END if data == "[DONE]" else parse_json(data)
    if isinstance(event, dict) and event.get("error"):
        raise Fault("server", "failed in the middle of its reply", passing=True, maybe_billed=True)
    return event if isinstance(event, dict) else None
