"""`autochip-lsp`: what the server answers, and where each answer is.

The engine is imported after `initialize` has been answered, so a handler is named here and not imported.
"""

import argparse
import asyncio
import gc
import importlib
import inspect
import logging
import sys
from collections.abc import Awaitable, Callable
from typing import Any

from lsprotocol import types
from pygls.lsp.server import LanguageServer

from autochip_lsp import __version__

FEATURES: dict[str, tuple[str, object]] = {
    types.INITIALIZED: ("features.text_sync.initialized", None),
    types.SHUTDOWN: ("features.text_sync.shutdown", None),
    types.WORKSPACE_DID_CHANGE_CONFIGURATION: ("features.text_sync.configuration_changed", None),
    types.TEXT_DOCUMENT_DID_OPEN: ("features.text_sync.opened", None),
    types.TEXT_DOCUMENT_DID_CHANGE: ("features.text_sync.changed", None),
    types.TEXT_DOCUMENT_DID_SAVE: ("features.text_sync.saved", None),
    types.TEXT_DOCUMENT_DID_CLOSE: ("features.text_sync.closed", None),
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
    "autochip.cancel": "commands.run.cancel",
    "autochip.proposal": "commands.proposal.proposal",
    "autochip.accept": "commands.proposal.accept",
    "autochip.discard": "commands.proposal.discard",
    "autochip.explanation": "features.hover.explanation",
    "autochip.vcd": "features.hover.vcd",
    "autochip.report": "commands.views.report",
    "autochip.waveform": "commands.views.waveform",
    "autochip.strength": "commands.strength.strength",
    "autochip.draftTestbench": "commands.draft.draft",
    "autochip.acceptDraft": "commands.draft.accept",
    "autochip.discardDraft": "commands.draft.discard",
    "autochip.setKeys": "features.text_sync.set_keys",
    "autochip.doctor": "features.text_sync.doctor",
}


class Server(LanguageServer):
    def __init__(self) -> None:
        # pygls's incremental sync miscounts lines after a form feed.
        super().__init__("autochip-lsp", __version__, text_document_sync_kind=types.TextDocumentSyncKind.Full)
        self.initialization_options: object = None
        self._session: asyncio.Future[Any] | None = None
        self.feature(types.INITIALIZE)(
            lambda params: setattr(self, "initialization_options", params.initialization_options)
        )
        for method, (handler, options) in FEATURES.items():
            self.feature(method, options)(self._feature(handler))
        for command, handler in COMMANDS.items():
            self.command(command)(self._command(handler))

    async def _load(self) -> Any:
        names = dict.fromkeys(h.rpartition(".")[0] for h in (*(h for h, _ in FEATURES.values()), *COMMANDS.values()))
        await asyncio.to_thread(lambda: [importlib.import_module(f"autochip_lsp.server.{name}") for name in names])
        # A full collection of what has been imported takes longer than several keystrokes do.
        gc.freeze()
        gc.set_threshold(20_000, 20, 20)
        return _named("session.Session")(self)

    async def _loaded(self) -> Any:
        self._session = self._session or asyncio.ensure_future(self._load())
        return self._session.result() if self._session.done() else await asyncio.shield(self._session)

    def _forget_finished(self) -> None:
        """pygls keeps a future for every notification, and with it a few kilobytes for each keystroke."""
        futures = self.protocol._request_futures
        for key in [key for key, future in futures.items() if future.done()]:
            del futures[key]

    def _feature(self, handler: str) -> Callable[[Any], Awaitable[Any]]:
        async def handle(params: Any) -> Any:
            self._forget_finished()
            session = await self._loaded()
            result = _named(handler)(session, params)
            return await result if inspect.isawaitable(result) else result

        return handle

    def _command(self, handler: str) -> Callable[..., Awaitable[Any]]:
        async def handle(*arguments: Any) -> Any:
            session = await self._loaded()
            return await _named("commands.dispatch.execute")(session, _named(handler), arguments)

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
    # Below WARNING pygls logs whole messages, and `initialize` may carry keys.
    logging.basicConfig(level=logging.WARNING, stream=sys.stderr)
    # A keystroke has to win the interpreter from a search several times; at the default, each wait is 5 ms.
    sys.setswitchinterval(0.0001)
    Server().start_io()
    gc.unfreeze()  # or pyslang reports all that was frozen as leaked
