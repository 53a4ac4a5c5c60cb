"""What a provider's class has to do, and the parts that they share."""

from typing import Any, Protocol

from autochip_lsp.models.messages import Reply, Request, Usage, encodable, estimate_tokens, estimate_usage
from autochip_lsp.models.model import Partial
from autochip_lsp.models.providers.errors import Fault, dig
from autochip_lsp.settings import Endpoint

CONNECT_SECONDS = 10.0
# The SDKs drop a connection after 5 s, which is less than a round of local repair or a designer's next command.
_KEEP_SECONDS = 55.0
_PLAIN_HEADERS = {"host", "accept", "accept-encoding", "content-type", "content-length", "user-agent"}


class Provider(Protocol):
    """One wire protocol. Retries, time limits, prices and the wording of errors are not its concern."""

    async def send(self, request: Request, partial: Partial | None = None) -> Reply:
        """Make one attempt, streamed if there is a `partial` to show it to. Raises `Fault`."""

    async def aclose(self) -> None: ...


def http_options(endpoint: Endpoint, key: str, limits: Any) -> dict[str, Any]:
    """Return options for an SDK's HTTP client that send the design and the key to the named host alone."""

    async def drop_account_headers(request: Any) -> None:
        # Each SDK adds its maker's organisation and custom headers from the environment, whatever the URL.
        for name in list(request.headers):
            if name not in _PLAIN_HEADERS and not name.startswith(("x-stainless-", "anthropic-version")):
                del request.headers[name]
        request.headers["authorization"] = f"Bearer {key}"

    return {
        "limits": type(limits)(max_connections=1000, max_keepalive_connections=100, keepalive_expiry=_KEEP_SECONDS),
        "follow_redirects": False,
        # A proxy in the environment would carry a local request off the machine.
        "trust_env": not (endpoint.local or endpoint.loopback),
        "event_hooks": {"request": [] if endpoint.provider == endpoint.wire else [drop_account_headers]},
    }


def text_of(content: Any) -> str:
    """Return a reply's text, whether it comes as a string or as blocks, without the model's thoughts."""
    if isinstance(content, list):
        texts = [dig(block, "text") for block in content if dig(block, "type") in ("text", None)]
        content = "".join(text for text in texts if isinstance(text, str))
    return encodable(content) if isinstance(content, str) else ""


def count(value: Any, *path: str) -> int | None:
    """Return the number of tokens at `path`, if what is there can be one."""
    found = dig(value, *path)
    return int(found) if type(found) in (int, float) and 0 <= found < 2**40 else None


def finish(request: Request, text: str, usage: Usage | None, *, truncated: bool, refusal: str | None) -> Reply:
    """Return the reply, or raise a fault that still carries its cost."""
    usage = usage or estimate_usage(request, request.max_tokens if truncated else estimate_tokens(text))
    if refusal is not None:
        raise Fault("refusal", "refused to answer", detail=refusal, usage=usage)
    if truncated and not text.strip():
        problem = f"used its {request.max_tokens:,} tokens before it began to answer"
        raise Fault("bad-reply", problem, "Raise `reply_tokens`.", usage=usage)
    if not text.strip():
        raise Fault("bad-reply", "sent an empty reply", usage=usage)
    return Reply(text, usage, truncated)
