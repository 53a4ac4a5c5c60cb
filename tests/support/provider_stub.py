"""A strict stand-in for the providers, on loopback. It speaks both wires and rejects what the real ones reject.

    with ProviderStub(lambda request: GOOD if request.model == "gpt-4o" else BAD) as stub:
        run_autochip(env=stub.env)

A script is an answer, a list of answers (in order of arrival; the last repeats) or a function from request to answer.
An answer is a reply's text, a `Fault`, or one of the small classes below.
"""

import contextlib
import json
import select
import socket
import threading
import time
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, NamedTuple

KEYS = {"openai": "sk-stub-openai-0123456789", "anthropic": "sk-ant-stub-9876543210"}
# The compatible route is any server but OpenAI's own: it takes any key, and only `max_tokens`.
_ROUTES = {
    "/v1/chat/completions": "openai",
    "/v1/messages": "anthropic",
    "/compatible/v1/chat/completions": "compatible",
}
_FIELDS = {
    "openai": {"model", "messages", "max_completion_tokens", "stream", "stream_options"},
    "anthropic": {"model", "messages", "max_tokens", "system", "stream"},
    "compatible": {"model", "messages", "max_tokens", "stream", "stream_options"},
}


class Fault(Enum):
    BAD_KEY = auto()
    NOT_FOUND = auto()
    RETIRED = auto()
    NO_CREDIT = auto()
    SPEND_LIMIT = auto()
    RATE_LIMIT = auto()
    SERVER_ERROR = auto()
    OVERLOADED = auto()
    CONTEXT_OVERFLOW = auto()
    HANG = auto()
    CUT = auto()
    CUT_MIDWAY = auto()
    HTML = auto()
    NULL_CONTENT = auto()
    REFUSAL = auto()


@dataclass(frozen=True)
class Text:
    """A reply with more to say about it. `usage` is (input, output) tokens, True to count them, False to omit them."""

    text: str
    truncated: bool = False
    usage: tuple[int, int] | bool = True


@dataclass(frozen=True)
class RateLimit:
    retry_after: float | str


@dataclass(frozen=True)
class Held:
    """An answer that waits for a latency, an event, or both."""

    answer: Any
    seconds: float = 0.0
    until: threading.Event | None = None


@dataclass(frozen=True)
class Rambling:
    """A reply whose `rest` comes only after the event; never, by default. Unstreamed, all of it waits."""

    start: str
    rest: str = "And now a long explanation."
    until: threading.Event = field(default_factory=threading.Event)


@dataclass(frozen=True)
class Raw:
    """A response exactly as given. A body that is not text is sent as JSON."""

    status: int
    body: Any
    headers: Mapping[str, str] = field(default_factory=dict)


class Said(NamedTuple):
    role: str
    text: str


@dataclass(frozen=True)
class StubRequest:
    number: int
    wire: str
    headers: dict[str, str]
    body: dict[str, Any]

    @property
    def model(self) -> str:
        return self.body.get("model", "")

    @property
    def messages(self) -> list[Said]:
        """The same on both wires: a system prompt comes first."""
        system = [Said("system", self.body["system"])] if "system" in self.body else []
        return system + [Said(message["role"], message["content"]) for message in self.body.get("messages", [])]

    @property
    def prompt(self) -> str:
        return "\n".join(message.text for message in self.messages)

    @property
    def max_tokens(self) -> int | None:
        return self.body.get("max_completion_tokens", self.body.get("max_tokens"))


class ProviderStub:
    def __init__(self, script: Any = "", models: Collection[str] | None = None) -> None:
        """`models` are the ids that exist; by default, all but the retired ones."""
        self.script, self.models = script, models
        self.requests: list[StubRequest] = []
        self.hangups: list[StubRequest] = []
        self._changed = threading.Condition()
        self._closing = threading.Event()
        self._script_errors: list[BaseException] = []

    def __enter__(self) -> "ProviderStub":
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.stub = self
        self.host = f"127.0.0.1:{self._server.server_port}"
        self.url = f"http://{self.host}"
        self.compatible_url = f"{self.url}/compatible/v1"
        self.openai_env = {"OPENAI_BASE_URL": f"{self.url}/v1", "OPENAI_API_KEY": KEYS["openai"]}
        self.anthropic_env = {"ANTHROPIC_BASE_URL": self.url, "ANTHROPIC_API_KEY": KEYS["anthropic"]}
        self.env = self.openai_env | self.anthropic_env
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.set()
        self._server.shutdown()
        self._server.server_close()
        if self._script_errors:
            raise self._script_errors[0]

    def wait_for_requests(self, count: int = 1, timeout: float = 60) -> None:
        """Block until so many have arrived. In a coroutine, call it through `asyncio.to_thread`."""
        self._wait(self.requests, count, timeout, "requests")

    def wait_for_hangups(self, count: int = 1, timeout: float = 60) -> None:
        """Block until the client has dropped so many held or hanging requests."""
        self._wait(self.hangups, count, timeout, "hang-ups")

    def _wait(self, seen: list[StubRequest], count: int, timeout: float, what: str) -> None:
        with self._changed:
            assert self._changed.wait_for(lambda: len(seen) >= count, timeout), f"{len(seen)} of {count} {what} came"

    def _answer(self, request: StubRequest) -> Any:
        if rejection := _rejection(request, self.models):
            return rejection
        if isinstance(self.script, list):
            return self.script[min(request.number, len(self.script) - 1)]
        try:
            return self.script(request) if callable(self.script) else self.script
        except Exception as error:
            self._script_errors.append(error)
            return _error(request, 400, "invalid_request_error", f"The test's script failed: {error!r}")


class _Server(ThreadingHTTPServer):
    request_queue_size = 128
    stub: ProviderStub


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: _Server

    def handle(self) -> None:
        with contextlib.suppress(ConnectionError):
            super().handle()

    def log_message(self, *_: Any) -> None:
        """Keep the tests' output clean."""

    def do_POST(self) -> None:
        stub, size = self.server.stub, int(self.headers.get("content-length", 0))
        if len(data := self.rfile.read(size)) < size:
            return None
        if self.path not in _ROUTES:
            return self._send(Raw(404, "404 page not found"))
        with stub._changed:
            headers = {name.lower(): value for name, value in self.headers.items()}
            request = StubRequest(len(stub.requests), _ROUTES[self.path], headers, json.loads(data))
            stub.requests.append(request)
            stub._changed.notify_all()
        answer = stub._answer(request)
        if answer is Fault.HANG:
            answer = Held(Fault.CUT, until=threading.Event())
        while isinstance(answer, Held):
            answer = answer.answer if self._hold(answer, request) else Fault.CUT
        self.close_connection = answer in (Fault.CUT, Fault.CUT_MIDWAY)
        if answer is Fault.CUT_MIDWAY:
            self.wfile.write(
                b'HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: 900\r\n\r\n{"id": "'
            )
        return None if self.close_connection else self._deliver(request, answer)

    def _deliver(self, request: StubRequest, answer: Any) -> None:
        rambling = answer if isinstance(answer, Rambling) else None
        raw = _response(request, rambling.start + rambling.rest if rambling else answer)
        parts = [raw.body if isinstance(raw.body, str) else json.dumps(raw.body)]
        if (
            request.body.get("stream")
            and raw.status == 200
            and not isinstance(answer, Raw)
            and answer is not Fault.HTML
        ):
            parts = _events(request, raw.body, len(rambling.start) if rambling else 20)
            raw = Raw(200, "".join(parts), {"Content-Type": "text/event-stream"})
        if rambling is None:
            return self._send(raw)
        self._send(raw, but=len(parts[-1]))
        self.close_connection = not self._hold(Held(None, until=rambling.until), request)
        if not self.close_connection:
            self.wfile.write(parts[-1].encode())
        return None

    def _hold(self, held: Held, request: StubRequest) -> bool:
        """Whether the client is still there when the wait is over."""
        stub, end = self.server.stub, time.monotonic() + held.seconds
        while time.monotonic() < end or (held.until and not held.until.is_set()):
            if stub._closing.is_set():
                return False
            if select.select([self.connection], [], [], 0.005)[0] and self._is_closed():
                with stub._changed:
                    stub.hangups.append(request)
                    stub._changed.notify_all()
                return False
        return True

    def _is_closed(self) -> bool:
        try:
            return not self.connection.recv(1, socket.MSG_PEEK)
        except ConnectionError:
            return True

    def _send(self, raw: Raw, but: int = 0) -> None:
        is_text = isinstance(raw.body, str)
        data = (raw.body if is_text else json.dumps(raw.body)).encode()
        self.send_response(raw.status)
        headers = {"Content-Type": "text/html" if is_text else "application/json", "Content-Length": str(len(data))}
        for name, value in {**headers, **raw.headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data[: len(data) - but])


def _events(request: StubRequest, body: dict[str, Any], split: int) -> list[str]:
    """A reply as server-sent events: those up to character `split` of its text, and the others."""
    usage = body.get("usage")
    if request.wire == "anthropic":
        text = "".join(block.get("text", "") for block in body["content"])
        first, second = (
            {"type": "content_block_delta", "index": 1, "delta": {"type": "text_delta", "text": part}}
            for part in (text[:split], text[split:])
        )
        thought = {"type": "content_block_delta", "index": 0, "delta": {"type": "thinking_delta", "thinking": "Hm."}}
        start = {"type": "message_start", "message": {"content": [], "usage": usage and usage | {"output_tokens": 1}}}
        counted = usage and {"output_tokens": usage["output_tokens"]}
        end = {"type": "message_delta", "delta": {"stop_reason": body["stop_reason"]}, "usage": counted}
        halves = [[start, thought, first], [second, end, {"type": "message_stop"}]]
        return ["".join(f"event: {e['type']}\ndata: {json.dumps(e)}\n\n" for e in half) for half in halves]
    choice = body["choices"][0]
    text = choice["message"]["content"] or ""
    first, second = ({"choices": [{"delta": {"content": part}}]} for part in (text[:split], text[split:]))
    end = {"choices": [{"delta": {"refusal": choice["message"]["refusal"]}, "finish_reason": choice["finish_reason"]}]}
    counts = [{"choices": [], "usage": usage}] if request.body.get("stream_options", {}).get("include_usage") else []
    early, late = ("".join(f"data: {json.dumps(e)}\n\n" for e in half) for half in ([first], [second, end, *counts]))
    return [early, f"{late}data: [DONE]\n\n"]


def _rejection(request: StubRequest, models: Collection[str] | None) -> Raw | Fault | None:
    wire, messages = request.wire, request.body.get("messages", [])
    if wire in KEYS and _key(request) != KEYS[wire]:
        return Fault.BAD_KEY
    if request.model.startswith(("gpt-3.5", "claude-3-")):
        return Fault.RETIRED
    if models is not None and request.model not in models:
        return Fault.NOT_FOUND
    roles = {"user", "assistant"} if wire == "anthropic" else {"system", "user", "assistant"}
    most = 16_384 if request.model.startswith("gpt-4o") else 128_000
    rules: dict[str, Callable[[], object]] = {
        f"Unsupported parameter: {request.body.keys() - _FIELDS[wire]}": lambda: request.body.keys() <= _FIELDS[wire],
        "anthropic-version is required": lambda: wire != "anthropic" or "anthropic-version" in request.headers,
        f"max_tokens must be from 1 to {most}": lambda: 0 < (request.max_tokens or 0) <= most,
        "Unexpected role": lambda: all(message["role"] in roles for message in messages),
        "The conversation must end with a user message": lambda: messages and messages[-1]["role"] == "user",
        "Text content must not be blank": lambda: all(message["content"].strip() for message in messages),
    }
    broken = next((rule for rule, holds in rules.items() if not holds()), None)
    return _error(request, 400, "invalid_request_error", broken) if broken else None


def _key(request: StubRequest) -> str:
    return request.headers.get("x-api-key") or request.headers.get("authorization", "").removeprefix("Bearer ")


def _response(request: StubRequest, answer: Any) -> Raw:
    match answer:
        case Raw():
            return answer
        case str():
            return _reply(request, Text(answer))
        case Text():
            return _reply(request, answer)
        case Fault.NULL_CONTENT | Fault.REFUSAL:
            return _reply(request, Text(""), refused=answer is Fault.REFUSAL)
        case Fault.HTML:
            return Raw(200, "<!DOCTYPE html><html><body>Sign in to use this network</body></html>")
        case RateLimit(seconds):
            return _error(request, 429, "rate_limit_error", "Rate limit reached.", str(seconds))
    # Each is the status, code and message on OpenAI's wire, then on Anthropic's.
    unknown, wrong_key = f"The model `{request.model}` does not exist.", f"Incorrect API key provided: {_key(request)}."
    errors = {
        Fault.BAD_KEY: [(401, "invalid_api_key", wrong_key), (401, "authentication_error", "invalid x-api-key")],
        Fault.NOT_FOUND: [(404, "model_not_found", unknown), (404, "not_found_error", f"model: {request.model}")],
        Fault.RETIRED: [
            (404, "model_not_found", f"The model `{request.model}` has been deprecated."),
            (404, "not_found_error", f"model: {request.model}"),
        ],
        Fault.NO_CREDIT: [
            (429, "insufficient_quota", "You exceeded your quota."),
            (402, "billing_error", "Pay first."),
        ],
        Fault.SPEND_LIMIT: [
            (429, "project_spend_limit_exceeded", "Limit reached."),
            (429, "enforced_spend_limit_reached", "Limit reached."),
        ],
        Fault.RATE_LIMIT: [
            (429, "rate_limit_exceeded", "Rate limit reached."),
            (429, "rate_limit_error", "Slow down."),
        ],
        Fault.SERVER_ERROR: [(500, "server_error", "The server had an error."), (500, "api_error", "Internal error.")],
        Fault.OVERLOADED: [(503, "server_error", "The engine is overloaded."), (529, "overloaded_error", "Overloaded")],
        Fault.CONTEXT_OVERFLOW: [
            (400, "context_length_exceeded", "This model's maximum context length is 128000 tokens."),
            (400, "invalid_request_error", "prompt is too long: 210000 tokens > 200000 maximum"),
        ],
    }
    # Asking for no pause keeps a test of retries quick, even when the client is another process.
    return _error(request, *errors[answer][request.wire == "anthropic"], retry_after="0")


def _error(request: StubRequest, status: int, code: str, message: str, retry_after: str | None = None) -> Raw:
    headers = {} if retry_after is None else {"Retry-After": retry_after}
    if request.wire == "anthropic":
        return Raw(status, {"type": "error", "error": {"type": code, "message": message}}, headers)
    return Raw(status, {"error": {"message": message, "type": code, "param": None, "code": code}}, headers)


def _reply(request: StubRequest, reply: Text, refused: bool = False) -> Raw:
    text = reply.text[: 4 * (request.max_tokens or 0)]
    truncated = reply.truncated or text != reply.text
    used = reply.usage if isinstance(reply.usage, tuple) else (len(request.prompt) // 4 + 1, (len(text) + 3) // 4)
    if request.wire == "anthropic":
        blocks = [{"type": "thinking", "thinking": "Let me see.", "signature": "c2ln"}, {"type": "text", "text": text}]
        reason = "refusal" if refused else "max_tokens" if truncated else "end_turn"
        body = {"type": "message", "role": "assistant", "content": blocks if text else [], "stop_reason": reason}
        usage = {"input_tokens": used[0], "output_tokens": used[1], "cache_read_input_tokens": 0}
    else:
        message = {"role": "assistant", "content": text or None, "refusal": "I cannot help." if refused else None}
        choice = {"index": 0, "message": message, "finish_reason": "length" if truncated else "stop"}
        body = {"object": "chat.completion", "created": 0, "choices": [choice]}
        usage = {"prompt_tokens": used[0], "completion_tokens": used[1], "total_tokens": sum(used)}
    counted = {} if reply.usage is False else {"usage": usage}
    return Raw(200, {"id": f"stub-{request.number}", "model": request.model, **body, **counted})
