"""What the features share for as long as the server runs."""

import asyncio
import contextlib
import logging
from collections.abc import Callable, Coroutine, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from lsprotocol import types
from pygls.exceptions import JsonRpcException
from pygls.lsp.server import LanguageServer

from autochip_lsp.api.models import ProviderError, Rung, ladder
from autochip_lsp.api.proposals import Proposals
from autochip_lsp.errors import SetupError
from autochip_lsp.results.result import Result
from autochip_lsp.server.client_features import ClientFeatures
from autochip_lsp.server.configuration import Configuration
from autochip_lsp.server.diagnostics.publisher import Publisher
from autochip_lsp.server.diagnostics.scheduler import Live
from autochip_lsp.server.documents import Documents
from autochip_lsp.settings import Settings
from autochip_lsp.settings.log import set_log_level

_LAST_WORDS_SECONDS = 5.0
_LOG = logging.getLogger(__name__)


class Work(NamedTuple):
    """A command at work. A module may be checked or measured during its search, so these are kinds of their own."""

    file: Path
    module: str
    kind: str = "search"


class Session:
    def __init__(self, server: LanguageServer, params: types.InitializeParams) -> None:
        set_log_level()
        self.server = server
        self.configuration = Configuration(params.initialization_options)
        self.client = ClientFeatures.declared_in(params.capabilities, self.configuration.wants_notifications)
        encoding = server.workspace.position_encoding
        self.documents = Documents(params, str(getattr(encoding, "value", encoding)), self.client)
        self.publisher = Publisher(server, self.documents, self.client)
        self.proposals = Proposals(lambda path: self.documents.text(path))
        self.running: dict[Work, Callable[[], object]] = {}
        """How to cancel each command at work."""
        self.commands: set[asyncio.Task[Any]] = set()
        """The commands that have not answered yet."""
        self.offered_edits: dict[str, types.WorkspaceEdit] = {}
        """By title, for a client that takes code actions only as commands. Any change of text voids them."""
        self._tasks: set[asyncio.Task[Any]] = set()
        self._said: set[str] = set()
        self._ladders: list[tuple[Settings, dict[str, str], tuple[Rung, ...]]] = []
        self.live = Live(self)

    def spawn(self, work: Coroutine[Any, Any, Any]) -> asyncio.Task[Any]:
        """Start background work, which is cancelled at shutdown and whose failure is reported."""
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._ended)
        return task

    def _ended(self, task: asyncio.Task[Any]) -> None:
        self._tasks.discard(task)
        if not task.cancelled() and (error := task.exception()):
            _LOG.error("Background work failed", exc_info=error)
            self.say_once(
                f"A check failed with an internal error ({type(error).__name__}), so diagnostics may be missing. "
                "The server's log has the details for a bug report.",
                types.MessageType.Error,
            )

    async def close(self) -> None:
        """Stop all work. A search gets a moment to keep its best result and answer."""
        for cancel in list(self.running.values()):
            cancel()
        for task in self._tasks:
            if not task.cancelling():
                task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        if self.commands:
            await asyncio.wait(self.commands, timeout=_LAST_WORDS_SECONDS)
        await asyncio.to_thread(self.live.watcher.close)

    async def settings(self, path: Path, flags: Mapping[str, Any] = {}) -> Settings:
        settings = await asyncio.to_thread(self.configuration.settings, path.parent, flags)
        self.report_notices(settings)
        return settings

    def report_notices(self, settings: Settings) -> None:
        """Tell the user, once, of each setting that was ignored. The log level takes effect here too."""
        set_log_level(settings.log_level)
        for notice in settings.notices:
            self.say_once(notice, types.MessageType.Warning)

    async def apply_edit(self, edit: types.WorkspaceEdit) -> bool:
        """Ask the editor to make an edit, and return whether it did."""
        if not self.client.apply_edit:
            raise SetupError(
                "This editor takes no edits from a command (workspace.applyEdit). Choose the change among the code "
                "actions, or run `autochip fix --write` in a terminal.",
                "no-apply-edit",
            )
        try:
            return (
                await self.server.workspace_apply_edit_async(types.ApplyWorkspaceEditParams(edit, "AutoChip"))
            ).applied
        except JsonRpcException as error:
            _LOG.warning("The editor refused an edit: %s", error.message)
            return False

    def ladder(self, settings: Settings) -> tuple[Rung, ...]:
        """Return the settings' models. They are kept between searches, with their connections."""
        keys = self.configuration.keys
        for known in self._ladders:
            if known[:2] == (settings, keys):
                return known[2]
        rungs = ladder(settings, keys)
        if not self.running:
            for *_, old in self._ladders[:-3]:
                for rung in old:
                    self.spawn(rung.model.aclose())
            del self._ladders[:-3]
        self._ladders.append((settings, keys, rungs))
        return rungs

    def warm_up(self, settings: Settings) -> None:
        """Load the SDK ahead of a likely Generate, which has no local repair to hide that behind. Nothing is sent."""

        async def prepare() -> None:
            with contextlib.suppress(SetupError, ProviderError):  # said when the user runs it
                for rung in self.ladder(settings):
                    await rung.model.prepare()

        self.spawn(prepare())

    def say(self, text: str, kind: types.MessageType = types.MessageType.Info) -> None:
        self.server.window_show_message(types.ShowMessageParams(kind, f"AutoChip: {text}"))

    def say_once(self, text: str, kind: types.MessageType) -> None:
        if text not in self._said:
            self._said.add(text)
            self.say(text, kind)

    def tell_result(self, text: str, kind: types.MessageType = types.MessageType.Info) -> None:
        """Show a command's result, unless the client does so by itself."""
        if not self.configuration.shows_messages:
            self.say(text, kind)

    def notify(self, method: str, params: Result) -> None:
        if self.configuration.wants_notifications:
            self.server.protocol.notify(method, params.as_json())

    def refresh_lenses(self) -> None:
        if self.client.lens_refresh:
            self.server.workspace_code_lens_refresh(None)
