"""`autochip-lsp`: what the server answers, and where each answer is.

The engine is imported after `initialize` has been answered, so a handler is named here and not imported.
"""

import argparse
import asyncio
import gc
import importlib
import logging
import os
import sys
from collections.abc import Awaitable, Callable
from typing import Any, BinaryIO

from lsprotocol import types
from pygls.io_ import StdoutWriter
from pygls.lsp.server import LanguageServer

from autochip_lsp import __version__
from autochip_lsp.server.transport import StdioConnection

_ANY_FILE = types.FileOperationRegistrationOptions(
    [types.FileOperationFilter(types.FileOperationPattern("**"), "file")]
)
NOTIFICATIONS: dict[str, tuple[str, object]] = {
    types.WORKSPACE_DID_CHANGE_CONFIGURATION: ("features.text_sync.configuration_changed", None),
    types.WORKSPACE_DID_CHANGE_WORKSPACE_FOLDERS: ("features.text_sync.folders_changed", None),
    types.WORKSPACE_DID_CREATE_FILES: ("features.text_sync.files_changed", _ANY_FILE),
    types.WORKSPACE_DID_RENAME_FILES: ("features.text_sync.files_renamed", _ANY_FILE),
    types.WORKSPACE_DID_DELETE_FILES: ("features.text_sync.files_changed", _ANY_FILE),
    types.WORKSPACE_DID_CHANGE_WATCHED_FILES: ("features.text_sync.files_changed", None),
    types.TEXT_DOCUMENT_DID_OPEN: ("features.text_sync.opened", None),
    types.TEXT_DOCUMENT_DID_CHANGE: ("features.text_sync.changed", None),
    types.TEXT_DOCUMENT_DID_SAVE: ("features.text_sync.saved", None),
    types.TEXT_DOCUMENT_DID_CLOSE: ("features.text_sync.closed", None),
}
FEATURES: dict[str, tuple[str, object]] = {
    types.SHUTDOWN: ("features.text_sync.shutdown", None),
    types.TEXT_DOCUMENT_CODE_ACTION: (
        "features.code_action.code_actions",
        types.CodeActionOptions(code_action_kinds=[types.CodeActionKind.QuickFix]),
    ),
    types.TEXT_DOCUMENT_CODE_LENS: ("features.code_lens.code_lenses", None),
    types.TEXT_DOCUMENT_HOVER: ("features.hover.hover", None),
    types.TEXT_DOCUMENT_COMPLETION: (
        "features.directives.completion",
        types.CompletionOptions(trigger_characters=["@", "/"]),
    ),
    types.TEXT_DOCUMENT_DOCUMENT_LINK: ("features.directives.document_links", None),
}
COMMANDS = {
    "autochip.run": "commands.run.run",
    "autochip.check": "commands.run.check",
    "autochip.tests": "commands.tests.tests",
    "autochip.runTests": "commands.tests.run_tests",
    "autochip.cancel": "commands.run.cancel",
    "autochip.proposal": "commands.proposal.proposal",
    "autochip.answer": "commands.answer.answer",
    "autochip.accept": "commands.proposal.accept",
    "autochip.applyAction": "features.code_action.apply_action",
    "autochip.discard": "commands.proposal.discard",
    "autochip.explanation": "features.hover.explanation",
    "autochip.vcd": "features.hover.vcd",
    "autochip.report": "commands.views.report",
    "autochip.waveform": "commands.views.waveform",
    "autochip.strength": "commands.strength.strength",
    "autochip.saveGolden": "commands.golden.save",
    "autochip.draftTestbench": "commands.draft.draft",
    "autochip.acceptDraft": "commands.draft.accept",
    "autochip.discardDraft": "commands.draft.discard",
    "autochip.trust": "commands.trust.trust",
    "autochip.setKeys": "features.text_sync.set_keys",
    "autochip.doctor": "features.text_sync.doctor",
}


class Server(LanguageServer):
    def __init__(self) -> None:
        super().__init__("autochip-lsp", __version__, text_document_sync_kind=types.TextDocumentSyncKind.Full)
        self._initialize: types.InitializeParams | None = None
        self._session: Any = None
        self.feature(types.INITIALIZE)(lambda params: setattr(self, "_initialize", params))
        for method, (handler, options) in NOTIFICATIONS.items():
            # `Documents` keeps the texts and the folders, so pygls need not.
            self.protocol.fm.builtin_features.pop(method, None)
            self.feature(method, options)(self._notification(handler))
        for method, (handler, options) in FEATURES.items():
            self.feature(method, options)(self._feature(handler))
        for command, handler in COMMANDS.items():
            self.command(command)(self._command(handler))

    async def serve(self, incoming: BinaryIO, outgoing: BinaryIO) -> int:
        """Serve one client, and return the exit status."""
        self.protocol.set_writer(StdoutWriter(outgoing))
        try:
            return await StdioConnection(self.protocol, self._load).serve(incoming)
        finally:
            if self._session is not None:
                await self._session.close()

    def report_server_error(self, error: Exception, source: Any) -> None:
        logging.getLogger(__name__).error("A message could not be handled: %s", getattr(error, "data", None) or error)

    async def _load(self) -> None:
        handlers = [*(handler for handler, _ in (NOTIFICATIONS | FEATURES).values()), *COMMANDS.values()]
        await asyncio.to_thread(lambda: [_named(handler) for handler in handlers])
        # A full collection of what has been imported takes longer than several keystrokes do.
        gc.freeze()
        gc.set_threshold(20_000, 20, 20)
        self._session = _named("session.Session")(self, self._initialize)

    def _notification(self, handler: str) -> Callable[[Any], None]:
        return lambda params: _named(handler)(self._session, params)

    def _feature(self, handler: str) -> Callable[[Any], Awaitable[Any]]:
        async def handle(params: Any) -> Any:
            return await _named(handler)(self._session, params)

        return handle

    def _command(self, handler: str) -> Callable[..., Awaitable[Any]]:
        async def handle(*arguments: Any) -> Any:
            # pygls keeps a future for every command that has ended, and with it the answer.
            futures = self.protocol._request_futures
            for key in [key for key, future in futures.items() if future.done()]:
                del futures[key]
            task = asyncio.current_task()
            self._session.commands.add(task)
            try:
                return await _named("commands.dispatch.execute")(self._session, _named(handler), arguments)
            finally:
                self._session.commands.discard(task)

        return handle


def _named(name: str) -> Any:
    module, _, attribute = name.rpartition(".")
    return getattr(importlib.import_module(f"autochip_lsp.server.{module}"), attribute)


def main() -> None:
    parser = argparse.ArgumentParser(prog="autochip-lsp", description="The AutoChip language server, on stdio.")
    parser.add_argument("--stdio", action="store_true", help="accepted, as stdio is the only transport")
    parser.add_argument("--clientProcessId", help=argparse.SUPPRESS)
    parser.add_argument("--version", action="version", version=f"autochip-lsp {__version__}")
    parser.parse_args()
    # The protocol gets the two streams to itself, so that no stray print or child process can corrupt it.
    incoming, outgoing = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    # A keystroke has to win the interpreter from a search several times; at the default, each wait is 5 ms.
    sys.setswitchinterval(0.0001)
    try:
        status = asyncio.run(Server().serve(incoming, outgoing))
    except (KeyboardInterrupt, BrokenPipeError):
        status = 1
    gc.unfreeze()  # or pyslang reports all that was frozen as leaked
    sys.exit(status)
