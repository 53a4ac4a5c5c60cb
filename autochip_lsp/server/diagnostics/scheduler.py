"""Checking open documents as they change: slang at once, Icarus after a pause, the testbench after a longer one."""

import asyncio
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from lsprotocol import types

from autochip_lsp.api.check import check_project, reconcile
from autochip_lsp.api.file_analysis import FileAnalysis, is_addressed, survey
from autochip_lsp.api.sources import Project
from autochip_lsp.cancel import in_thread
from autochip_lsp.errors import SetupError
from autochip_lsp.server.diagnostics.verdict_cache import Standings, announce
from autochip_lsp.server.file_watcher import Watcher
from autochip_lsp.settings import Settings
from autochip_lsp.text import lines
from autochip_lsp.text.diagnostic import Diagnostic

if TYPE_CHECKING:
    from autochip_lsp.server.session import Session

Trigger = Literal["open", "save", "change", "dependency", "command"]
COMPILE_PAUSE = 0.3
SIMULATE_PAUSE = 0.7


@dataclass
class Checked:
    """What is known of one open document."""

    task: asyncio.Task[None] | None = None
    survey: FileAnalysis | None = None
    overruled: set[tuple[str, str]] = field(default_factory=set)
    """slang's errors, by message and line text, that Icarus last accepted."""
    extra: tuple[str, list[Diagnostic]] = ("", [])
    """What a command found, and the text that it holds for."""


class Live:
    def __init__(self, session: "Session") -> None:
        self._session = session
        self.documents: dict[Path, Checked] = {}
        self.standings = Standings()
        self.watcher = Watcher(self._files_changed, lambda path: session.documents.buffer(path) is not None)

    def check(self, path: Path, trigger: Trigger) -> None:
        """Whatever was under way for the document is superseded."""
        if self._session.documents.buffer(path) is None:
            return
        state = self.documents.setdefault(path, Checked())
        if state.task is not None:
            state.task.cancel()
        if trigger in ("change", "dependency"):
            self.standings.outdate(path)
        state.task = self._session.spawn(self._check(path, state, trigger))

    def check_dependents(self, path: Path, trigger: Trigger) -> None:
        for other, state in list(self.documents.items()):
            if other != path and state.survey and path in state.survey.watched:
                self.check(other, trigger)

    def close(self, path: Path) -> None:
        state = self.documents.pop(path, None)
        if state and state.task:
            state.task.cancel()
        self.standings.forget(path)
        self._session.publisher.set(path, [])
        self._session.spawn(self.watcher.follow(path, None))

    def _files_changed(self, owners: set[Path]) -> None:
        for path in owners:
            self.check(path, "dependency")

    async def _check(self, path: Path, state: Checked, trigger: Trigger) -> None:
        session = self._session
        text = session.documents.text(path)
        typing = trigger == "change" and state.survey is not None
        if typing:
            await self._lint(path, state, text, True)
            await asyncio.sleep(COMPILE_PAUSE)
        try:
            settings = session.settings(path)
        except SetupError as error:
            session.say_once(str(error), types.MessageType.Error)
            # What the user meant is unknown, and it may have been not to simulate.
            settings = Settings(simulate_on_open=False, simulate_on_save=False, simulate_on_pause=False)
        if len(text) > settings.file_mb * 2**20:
            session.say_once(f"{path.name} is larger than `file_mb`, so it is not checked.", types.MessageType.Warning)
            session.publisher.set(path, [])
            return
        workspace = session.documents.workspace(settings.file_mb)
        found = state.survey = await in_thread(lambda _: survey(path, workspace))
        await self.watcher.follow(path, found)
        slang = await self._lint(path, state, text, False, publish=trigger == "open")
        try:
            await self._with_icarus(found, state, settings, slang, trigger)
        except SetupError as error:
            session.say_once(str(error), types.MessageType.Error)
            session.publisher.set(path, slang)
        announce(session, path)
        if any(project.design.generate and project.design.spec for project in found.tested):
            session.warm_up(settings)

    async def _lint(
        self, path: Path, state: Checked, text: str, always: bool, publish: bool = True
    ) -> list[Diagnostic]:
        known = state.survey
        assert known is not None
        found = await in_thread(lambda _: known.lint(text))
        if publish:
            shown = [d for d in found if (d.message, lines.line_text(text, d.place.line)) not in state.overruled]
            self._session.publisher.set(path, shown, always)
        return found

    async def _with_icarus(
        self, found: FileAnalysis, state: Checked, settings: Settings, slang: list[Diagnostic], trigger: Trigger
    ) -> None:
        path, text = found.path, found.text
        compiled = await in_thread(partial(found.compile, settings))

        def publish(last: bool) -> None:
            tested = [d for project in found.tested for d in self._shown(project, compiled)]
            shown = reconcile(slang, [*compiled, *tested])
            state.overruled = {(d.message, lines.line_text(text, d.place.line)) for d in slang if d not in shown}
            self._session.publisher.set(path, [*shown, *(state.extra[1] if state.extra[0] == text else [])], last)

        keys = await in_thread(lambda _: [self.standings.key(project, settings) for project in found.tested])
        waiting = [
            (project, key)
            for project, key in zip(found.tested, keys, strict=True)
            if not self.standings.recall(project, key)
            and not self.standings.is_slow(project)
            and _may_simulate(settings, trigger)
        ]
        if waiting:
            publish(last=False)
            await asyncio.sleep(SIMULATE_PAUSE if trigger == "change" else 0)
        for project, key in waiting:
            self.standings.keep(project, key, await in_thread(partial(check_project, project, settings, confined=True)))
        publish(last=True)

    def _shown(self, project: Project, compiled: list[Diagnostic]) -> list[Diagnostic]:
        entry = self.standings.of(project.design.path, project.design.name)
        if entry is None or entry.stale:
            return []
        invited = is_addressed(project.design) or bool(project.design.spec)
        said = {(d.place.file, d.place.line) for d in compiled if d.severity == "error"}
        return [
            d
            for d in entry.standing.verdict.diagnostics
            if (invited or d.code == "mismatch") and (d.place.file, d.place.line) not in said
        ]


def _may_simulate(settings: Settings, trigger: Trigger) -> bool:
    return {
        "open": settings.simulate_on_open,
        "save": settings.simulate_on_save,
        "dependency": settings.simulate_on_save,
        "change": settings.simulate_on_pause,
        "command": settings.simulate_on_pause,
    }[trigger]
