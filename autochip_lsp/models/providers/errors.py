"""What can go wrong with a request, and how to tell the user."""

import email.utils
import json
import re
import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from autochip_lsp.models.defaults import RETIREMENTS
from autochip_lsp.models.messages import Usage, encodable
from autochip_lsp.settings import Endpoint

Kind = Literal[
    "auth",
    "not-found",
    "no-credit",
    "rate-limit",
    "server",
    "timeout",
    "connection",
    "bad-request",
    "bad-reply",
    "refusal",
    "context-overflow",
    "no-reply",
    "setup",
    "no-price",
]
_CODES = {
    "auth": "bad-key",
    "no-credit": "no-credit",
    "not-found": "unknown-model",
    "no-price": "no-price",
    **dict.fromkeys(("connection", "server", "timeout", "rate-limit"), "provider-down"),
}
USE_A_LOCAL_MODEL = "set `model` (--model) to a local one, such as ollama:MODEL"


class ProviderError(Exception):
    """A request gave no reply. The message names the cause and the cure, and never holds a key."""

    def __init__(
        self, message: str, kind: Kind = "server", fatal: bool = False, usage: Usage | None = None, resend: bool = False
    ) -> None:
        super().__init__(message)
        self.kind = kind
        self.fatal = fatal
        """No later request to this model can do better."""
        self.usage = usage
        """What was billed, or may have been."""
        self.resend = resend
        """Sending it again may well work, but needs a new reservation, since this attempt may have been billed."""

    @property
    def code(self) -> str:
        """The name by which an editor offers the cure."""
        return _CODES.get(self.kind, "provider-error")


@dataclass
class Fault(Exception):
    """One attempt's failure, as a provider reports it. It never leaves this package."""

    kind: Kind
    problem: str
    """Completes a sentence whose subject is the model."""
    cure: str = ""
    """Replaces the usual cure for this kind."""
    detail: str = ""
    """The server's own words."""
    fatal: bool = False
    passing: bool = False
    maybe_billed: bool = False
    usage: Usage | None = None
    retry_after: float | None = None

    def __repr__(self) -> str:
        # The detail may echo a key.
        return f"<Fault {self.kind}>"

    __str__ = __repr__


_NO_CREDIT = re.compile(r"insufficient_quota|credit.balance|spend_limit_(exceeded|reached)|billing_(hard|not_active)")
_GONE = re.compile(
    r"model_not_found|invalid.model|not a valid model|unknown model"
    r"|model.{0,80} (does not exist|not found|has been (deprecated|retired|decommissioned|shut down))"
)
_BAD_KEY = re.compile(r"api.key.(not valid|invalid)|(invalid|incorrect|pass a valid).api.key")
_OVERFLOW = re.compile(r"context.(length|window|size|limit)|prompt is too long|exceeds the maximum number of tokens")
_POLICY = re.compile(r"content.(policy|filter)|invalid_prompt|flagged")
_CHECK_URL = "Check the base URL, and any proxy on the way."


def status_fault(status: int, text: str, headers: Mapping[str, str]) -> Fault:
    """Classify an HTTP error. Providers agree on few statuses, so its wording counts too."""
    words, detail = text[:4000].lower(), _server_message(text)
    if status == 402 or (status < 500 and _NO_CREDIT.search(words)):
        return Fault("no-credit", "has no credit left", detail=detail, fatal=True)
    if status == 429:
        return Fault("rate-limit", "is rate-limited", detail=detail, passing=True, retry_after=_retry_after(headers))
    if status in (504, 524):
        # A gateway gave up; the model behind it may have finished, and be paid for.
        return Fault("server", f"timed out at a gateway (HTTP {status})", passing=True, maybe_billed=True)
    if status == 413 or _OVERFLOW.search(words):
        return Fault("context-overflow", "cannot take a prompt this long", detail=detail)
    if status >= 500 or status in (408, 409):
        problem = f"failed with HTTP {status}"
        return Fault("server", problem, detail=detail, passing=True, retry_after=_retry_after(headers))
    if status != 401 and (_GONE.search(words) or (status in (404, 410) and parse_json(text) is not None)):
        return Fault("not-found", "is unknown or retired", detail=detail, fatal=True)
    if status != 401 and _POLICY.search(words):
        return Fault("refusal", "refused the prompt", detail=detail)
    if status in (401, 403) or _BAD_KEY.search(words):
        return Fault("auth", f"refused access (HTTP {status})", detail=detail, fatal=True)
    if status < 400 or status in (404, 405, 407):
        return Fault("bad-reply", f"is not served at this URL (HTTP {status})", _CHECK_URL, detail, fatal=True)
    return Fault("bad-request", f"rejected the request (HTTP {status})", detail=detail, fatal=True)


def connection_fault(error: BaseException) -> Fault:
    """Classify an SDK's connection error, whose cause says whether the request ever left."""
    cause = error.__cause__ or error
    if type(cause).__name__ in ("ConnectError", "ConnectTimeout", "PoolTimeout", "ProxyError"):
        return Fault("connection", "cannot be reached", detail=str(cause), fatal=True, passing=True)
    return Fault("connection", "cut the connection", "Run it again.", passing=True, maybe_billed=True)


def reply_body(text: str) -> dict[str, Any]:
    """Return the object in a response that claims success. It may be a proxy's page, or OpenRouter's error."""
    body = parse_json(text)
    if not isinstance(body, dict):
        if text.lstrip().startswith("<"):
            raise Fault("bad-reply", "sent a web page in place of a reply", _CHECK_URL, passing=True)
        raise Fault("bad-reply", "sent a reply that cannot be read", _CHECK_URL, passing=True, maybe_billed=True)
    if body.get("error") and not body.get("choices") and not body.get("content"):
        code = dig(body, "error", "code")
        fault = status_fault(code if isinstance(code, int) and code >= 400 else 502, text, {})
        fault.maybe_billed |= bool(body.get("usage"))
        raise fault
    return body


def explain(fault: Fault, endpoint: Endpoint, key: str) -> str:
    # Servers do echo keys, whole or in part. A very short one is a placeholder, and could match any word.
    detail = fault.detail.replace(key, "[key]") if len(key) >= 8 else fault.detail
    detail = re.sub(r"\b(sk-|AIza)[\w*.-]{6,}", "[key]", detail)
    detail = " ".join(re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", encodable(detail)).split())[:300]
    said = f" ({detail})" if detail else ""
    return f"{endpoint.name} at {endpoint.host} {fault.problem}{said}. {fault.cure or _cure(fault.kind, endpoint)}"


def parse_json(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None


def dig(value: Any, *path: str | int) -> Any:
    """Return what lies at `path` in a server's JSON, or None: the SDKs validate none of it."""
    for step in path:
        if isinstance(value, dict):
            value = value.get(step)
        elif isinstance(value, list) and isinstance(step, int) and step < len(value):
            value = value[step]
        else:
            return None
    return value


def _cure(kind: Kind, endpoint: Endpoint) -> str:
    if endpoint.provider == "ollama" and kind == "not-found":
        return f"Run `ollama pull {endpoint.model_id}`, or choose one from `ollama list`."
    if endpoint.provider == "ollama" and kind == "connection":
        return "Start it with `ollama serve`."
    if kind == "not-found" and (retirement := RETIREMENTS.get(endpoint.name)):
        return f"Its end was announced for {retirement.day}. Set `model` (--model) to {retirement.successor}."
    if kind == "auth" and not endpoint.key_variable:
        return f"Name your key's variable as `providers.{endpoint.provider}.key_variable` in your user settings."
    if kind in ("connection", "server") and not endpoint.local:
        return f"Check the network and the base URL, and run it again later; or {USE_A_LOCAL_MODEL}."
    return {
        "auth": (
            f"Put a valid key with access to this model in {endpoint.key_variable} (in VS Code: Set API Key), or "
            f"{USE_A_LOCAL_MODEL}."
        ),
        "not-found": "Check its name, or choose another with `--model` or the `model` setting.",
        "no-credit": f"Add credit or raise the spending limit with the provider, or {USE_A_LOCAL_MODEL}.",
        "rate-limit": "Wait a while, or lower `candidates`.",
        "timeout": "Run it again, or raise `request_seconds`.",
        "connection": "Check that the server is running, and the base URL and the network.",
        "bad-request": "Check that this is a chat model, and that `reply_tokens` is within its limit.",
        "refusal": "Reword the spec, or choose another model.",
        "context-overflow": 'Use `context = "succinct"`, split the module, or choose a model with a longer context.',
    }.get(kind, f"Run it again later, or {USE_A_LOCAL_MODEL}.")


def _server_message(text: str) -> str:
    body = parse_json(text)
    if body is None:
        return "" if text.lstrip().startswith("<") else text
    places: list[tuple[str | int, ...]] = [("error", "message"), (0, "error", "message"), ("error",), ("message",)]
    return next((found for path in places if isinstance(found := dig(body, *path), str)), text)


def _retry_after(headers: Mapping[str, str]) -> float | None:
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1.0)):
        if re.fullmatch(r"\d{1,12}(\.\d+)?", value := headers.get(name, "").strip()):
            return float(value) * unit
    try:
        return max(0.0, email.utils.parsedate_to_datetime(headers.get("retry-after", "")).timestamp() - time.time())
    except (ValueError, OverflowError):
        return None
