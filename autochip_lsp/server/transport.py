"""JSON-RPC over stdio, with the errors and the life cycle that LSP 3.17 asks for.

pygls leaves a malformed or untimely request without an answer and always exits with 0, so messages are checked here
before it sees them.
"""

import asyncio
import json
import logging
import re
import threading
from collections.abc import Awaitable, Callable, Iterator
from typing import Any, BinaryIO

from lsprotocol import types
from pygls.exceptions import JsonRpcException
from pygls.protocol import LanguageServerProtocol

_LOG = logging.getLogger(__name__)
# Not anchored, so that the next message is found after stray bytes.
_LENGTH = re.compile(rb"content-length:[ \t]*(\d{1,9})\s*$", re.IGNORECASE)
_CODES = types.ErrorCodes


def frames(stream: BinaryIO) -> Iterator[bytes]:
    """Yield the body of each message, until the stream ends."""
    length = None
    while line := stream.readline():
        if found := _LENGTH.search(line):
            length = int(found[1])
        elif length is not None and not line.strip():
            yield stream.read(length)
            length = None


class StdioConnection:
    def __init__(self, protocol: LanguageServerProtocol, ready: Callable[[], Awaitable[object]]) -> None:
        """Make a connection that awaits `ready` after `initialize`. Messages wait for it, and so stay in order."""
        self._protocol, self._ready = protocol, ready
        self._inbox: asyncio.Queue[bytes | None] = asyncio.Queue()
        self._initialized = self._shut_down = self._exited = False

    async def serve(self, stream: BinaryIO) -> int:
        """Handle messages until `exit` or the end of the stream, and return the exit status."""
        loop = asyncio.get_running_loop()

        def read() -> None:
            try:
                for body in frames(stream):
                    loop.call_soon_threadsafe(self._inbox.put_nowait, body)
                loop.call_soon_threadsafe(self.close)
            except RuntimeError:
                _LOG.debug("A message came after the server had stopped")

        threading.Thread(target=read, name="autochip-stdin", daemon=True).start()
        while not self._exited and (body := await self._inbox.get()) is not None:
            was_initialized = self._initialized
            self._receive(body)
            if self._initialized and not was_initialized:
                await self._ready()
            await asyncio.sleep(0)  # A request starts on the text that it was sent for.
        return 0 if self._shut_down else 1

    def close(self) -> None:
        self._inbox.put_nowait(None)

    def _receive(self, body: bytes) -> None:
        try:
            message = json.loads(body)
        except (ValueError, RecursionError):
            return self._refuse(None, _CODES.ParseError, "The message is not valid JSON.")
        if not isinstance(message, dict):
            return self._refuse(None, _CODES.InvalidRequest, "A message must be one JSON object.")
        number, method = message.get("id"), message.get("method")
        number = number if type(number) in (int, str) else None
        if "method" not in message and message.keys() & {"result", "error"}:
            return self._response(number, message)
        if message.get("jsonrpc") != "2.0" or not isinstance(method, str) or (number is None and "id" in message):
            cause = 'A message needs "jsonrpc": "2.0" and a method, and a request a number or a string as its id.'
            return self._refuse(number, _CODES.InvalidRequest, cause)
        _LOG.debug("Received %s", method)  # Never the parameters: they may hold keys.
        try:
            self._dispatch(method, message, number is not None)
        except JsonRpcException as error:
            if number is None:
                _LOG.log(logging.DEBUG if method.startswith("$/") else logging.WARNING, "Ignored: %s", error.message)
            else:
                self._refuse(number, error.code, error.message)
        return None

    def _dispatch(self, method: str, message: dict[str, Any], is_request: bool) -> None:
        protocol = self._protocol
        if method == types.EXIT and not is_request:
            self._exited = True
            return
        if self._shut_down:
            raise JsonRpcException(f"{method} came after shutdown.", _CODES.InvalidRequest)
        if not self._initialized and method != types.INITIALIZE:
            raise JsonRpcException(f"{method} came before initialize.", _CODES.ServerNotInitialized)
        if self._initialized and method == types.INITIALIZE:
            raise JsonRpcException("initialize may be sent only once.", _CODES.InvalidRequest)
        known = method == types.CANCEL_REQUEST or method in protocol.fm.features | protocol.fm.builtin_features
        if not known or is_request != (protocol.get_result_type(method) is not None):
            kind = "request" if is_request else "notification"
            raise JsonRpcException(f"{method} is no {kind} of this server.", _CODES.MethodNotFound)
        if message.get("params") is None or method == types.SHUTDOWN:
            message["params"] = None if method == types.SHUTDOWN else {}
        try:
            typed: Any = protocol._converter.structure(message, protocol.get_message_type(method) or dict)
        except Exception:  # cattrs raises many kinds, and quotes values in them
            raise JsonRpcException(f"The parameters of {method} do not fit LSP 3.17.", _CODES.InvalidParams) from None
        protocol.handle_message(typed)
        self._initialized |= hasattr(protocol, "server_capabilities")
        self._shut_down |= method == types.SHUTDOWN

    def _response(self, number: int | str | None, message: dict[str, Any]) -> None:
        """Pass on the client's answer. One that is malformed fails our request, which would else wait for ever."""
        protocol = self._protocol
        if number is None or number not in protocol._result_types:
            _LOG.warning("Ignored an answer to no request of ours")
            return
        try:
            if message.get("error") is None:
                message.pop("error", None)
            protocol.handle_message(protocol.structure_message(message | {"jsonrpc": "2.0"}))
        except JsonRpcException:
            protocol._handle_response(number, None, types.ResponseError(_CODES.InvalidParams, "A malformed answer."))

    def _refuse(self, number: int | str | None, code: int, text: str) -> None:
        _LOG.info("Refused a message: %s", text)
        self._protocol._send_data({"jsonrpc": "2.0", "id": number, "error": {"code": int(code), "message": text}})
