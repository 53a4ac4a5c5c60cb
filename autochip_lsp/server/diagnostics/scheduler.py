"""Checking open documents as they change: slang at once, Icarus after a pause, the testbench after a longer one."""

import asyncio
import logging
import time
from collections.abc import Iterable, Sequence
from concurrent import futures
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from lsprotocol import types

from autochip_lsp.api.check import Examination, check_project
from autochip_lsp.api.file_analysis import Compiled, FileAnalysis, survey
from autochip_lsp.api.live_diagnostics import enabled, file_diagnostics, verdict_diagnostics
from autochip_lsp.api.sources import Project, Workspace, forget_listings, workspace_for
from autochip_lsp.cancel import in_thread
from autochip_lsp.errors import SetupError
from autochip_lsp.server.diagnostics.turns import Attention, Turns
from autochip_lsp.server.diagnostics.verdict_cache import VerdictCache, announce
from autochip_lsp.server.file_watcher import Watcher
from autochip_lsp.server.proposal_verdicts import refresh_proposals
from autochip_lsp.settings import Settings
from autochip_lsp.text import lines
from autochip_lsp.text.diagnostic import Diagnostic

if TYPE_CHECKING:
    from autochip_lsp.server.session import Session

Trigger = Literal["open", "save", "change", "dependency", "command"]
COMPILE_PAUSE = 0.3
SIMULATE_PAUSE = 1.0
_REFRESH_SECONDS = 1.0
_LOG = logging.getLogger(__name__)


@dataclass
class DocumentState:
    """What is known of one open document, and the work on it."""

    survey: FileAnalysis | None = None
    settings: Settings = field(default_factory=Settings)
    surveyed: asyncio.Event = field(default_factory=asyncio.Event)
    """Set while `survey` is as new as it will get without another change."""
    overruled: set[tuple[str, str]] = field(default_factory=set)
    """slang's errors, by message and line text, that Icarus last accepted."""
    survivors: dict[str, tuple[str, list[Diagnostic]]] = field(default_factory=dict)
    """For each module whose testbench's strength was measured, the key of the inputs then, and the hints."""
    compiled: tuple[object, list[Diagnostic], Compiled] = (None, [], Compiled())
    """The inputs of the last compilation, and what slang and Icarus said of them."""
    triggers: set[Trigger] = field(default_factory=set)
    check: asyncio.Task[None] | None = None
    queued: bool = False
    """Whether `check` has read nothing yet, and so will see any change by itself."""
    lint: asyncio.Task[None] | None = None
    checking: asyncio.Lock = field(default_factory=asyncio.Lock)
    linting: asyncio.Lock = field(default_factory=asyncio.Lock)


class Live:
    def __init__(self, session: "Session") -> None:
        self._session = session
        self.documents: dict[Path, DocumentState] = {}
        self.verdicts = VerdictCache()
        self.watcher = Watcher(self.check_again, lambda path: session.documents.buffer(path) is not None)
        self._attention = Attention()
        self._analyses = Turns(self._attention, COMPILE_PAUSE)
        self._simulations = Turns(self._attention, SIMULATE_PAUSE)
        self._closing: dict[Path, DocumentState] = {}
        self._refreshed_at = 0.0

    def check(self, path: Path, trigger: Trigger) -> None:
        """Check the document that the user is working in, ahead of all others."""
        if self._session.documents.buffer(path) is None:
            return
        self._attention.worked_in(path, typing=trigger == "change")
        state = self._schedule(path, trigger)
        if trigger == "change":
            _cancel(state.lint)
            state.lint = self._session.spawn(self._lint_as_typed(path, state))
        self._analyses.admit()
        self._simulations.admit()

    def check_again(self, paths: Iterable[Path]) -> None:
        """Check these documents in their turn, as something that they rest on has changed."""
        forget_listings()
        for path in self.documents.keys() & paths:
            self._schedule(path, "dependency")

    def check_dependents(self, path: Path, trigger: Trigger) -> None:
        text = self._session.documents.buffer(path)
        for other, state in list(self.documents.items()):
            if other == path or not (state.survey and path in state.survey.watched):
                continue
            if trigger != "open" or state.survey.texts.get(path) != text:
                self._schedule(other, trigger)

    async def analysis(self, path: Path) -> FileAnalysis | None:
        """Return the analysis of an open document's present text, once its check has got that far."""
        if (state := self.documents.get(path)) is None:
            return None
        self._attention.looked_at(path)
        text = partial(self._session.documents.buffer, path)
        while not (state.surveyed.is_set() or (state.survey and state.survey.text == text())):
            await state.surveyed.wait()
        return state.survey if state.survey and state.survey.text == text() else None

    def close(self, path: Path) -> None:
        if state := self.documents.pop(path, None):
            _cancel(state.check)
            _cancel(state.lint)
            state.surveyed.set()
            if state.checking.locked():
                self._closing[path] = state
        self._closing = {at: other for at, other in self._closing.items() if other.checking.locked()}
        self._attention.recency.pop(path, None)
        self.verdicts.forget(path)
        self._session.publisher.clear(path)
        self._session.spawn(self.watcher.follow(path, None))

    def _schedule(self, path: Path, trigger: Trigger) -> DocumentState:
        if (state := self.documents.get(path)) is None:
            # A check that was cancelled by closing the document may still hold its turn.
            state = self.documents[path] = DocumentState(checking=self._closing.pop(path, DocumentState()).checking)
        state.triggers = {trigger} if trigger == "change" else {*state.triggers, trigger}
        if trigger in ("change", "dependency"):
            self.verdicts.outdate(path)
        if not state.queued:
            _cancel(state.check)
            state.queued = True
            state.surveyed.clear()
            state.check = self._session.spawn(self._check(path, state))
        return state

    async def _lint_as_typed(self, path: Path, state: DocumentState) -> None:
        async with state.linting:
            known, text = state.survey, self._session.documents.buffer(path)
            if known is not None and text is not None:
                await self._show_lint(path, state, text, await in_thread(partial(known.lint, text)))

    async def _show_lint(self, path: Path, state: DocumentState, text: str, found: list[Diagnostic]) -> None:
        shown = [d for d in found if (d.message, lines.line_text(text, d.place.line)) not in state.overruled]
        await self._session.publisher.set(path, enabled(shown, state.settings))

    async def _check(self, path: Path, state: DocumentState) -> None:
        session = self._session
        async with state.checking:
            started = time.monotonic()
            try:
                async with self._analyses.turn(path):
                    state.queued, workspace = False, session.documents.workspace()
                    found, settings = await in_thread(lambda _: self._survey(path, workspace))
                state.survey, state.settings = found, settings
                state.surveyed.set()
                if any(workspace.buffers.get(file) != session.documents.buffer(file) for file in found.watched):
                    # It was not yet known to rest on the buffer that changed meanwhile.
                    self._schedule(path, "dependency")
                    return
                await self.watcher.follow(path, found)
                await self._diagnose(found, state, settings)
            except SetupError as error:
                session.say_once(str(error), types.MessageType.Error)
                await session.publisher.set(path, state.compiled[1])
            finally:
                if not state.queued:
                    state.surveyed.set()
        state.triggers = set()
        _LOG.info("Checked %s in %.2f s", path, time.monotonic() - started)
        # Each refresh has the client ask for all its lenses, so a queue of checks shares them.
        last = not (self._analyses.waiting or self._simulations.waiting)
        refresh = last or path == self._attention.focus or time.monotonic() > self._refreshed_at + _REFRESH_SECONDS
        self._refreshed_at = time.monotonic() if refresh else self._refreshed_at
        announce(session, path, refresh)

    def _survey(self, path: Path, workspace: Workspace) -> tuple[FileAnalysis, Settings]:
        """Do all of a check's reading from disk. This blocks."""
        settings = self._session.configuration.live_settings(path.parent)
        self._session.proposals.has_any(path)
        return survey(path, workspace_for(settings, workspace.buffers, workspace.folders)), settings

    async def _diagnose(self, found: FileAnalysis, state: DocumentState, settings: Settings) -> None:
        session, path, text = self._session, found.path, found.text
        session.report_notices(settings)
        inputs = (found.context, [project.problems for project in found.projects], settings)
        if state.compiled[0] != inputs:
            async with self._analyses.turn(path):
                async with state.linting:
                    slang = await in_thread(partial(found.lint, text))
                state.compiled = (None, slang, Compiled())
                state.compiled = (inputs, slang, await in_thread(partial(found.compile, settings)))
        _, slang, compiled = state.compiled

        own = file_diagnostics(slang, compiled)
        state.overruled = {(d.message, lines.line_text(text, d.place.line)) for d in slang if d not in own}

        async def publish(last: bool, unexplained: Sequence[tuple[Project, Examination]] = ()) -> None:
            entries = [(project, self.verdicts.of(path, project.design.name)) for project in found.tested]
            current = [(project, entry.examination) for project, entry in entries if entry and not entry.stale]
            current += unexplained
            tested = await in_thread(
                lambda _: [d for project, one in current for d in verdict_diagnostics(project, one, own)]
            )
            extra = [hint for key, hints in state.survivors.values() if key in keys for hint in hints]
            await session.publisher.set(path, enabled([*own, *tested, *extra], settings), last)

        keys = await in_thread(lambda _: [self.verdicts.key(project, settings) for project in found.tested])
        waiting = [
            (project, key)
            for project, key in zip(found.tested, keys, strict=True)
            if not self.verdicts.recall(project, key)
            and not self.verdicts.is_slow(project)
            and any(_may_simulate(settings, trigger) for trigger in state.triggers)
        ]
        if waiting:
            await publish(last=False)
        loop = asyncio.get_running_loop()

        def show_verdict(project: Project, early: Examination) -> None:
            futures.wait([asyncio.run_coroutine_threadsafe(publish(False, [(project, early)]), loop)], timeout=10)

        for project, key in waiting:
            simulate = partial(
                check_project, project, settings, confined=True, on_verdict=partial(show_verdict, project)
            )
            async with self._simulations.turn(path):
                self.verdicts.keep(project, key, await in_thread(simulate))
        await publish(last=True)
        simulates = any(_may_simulate(settings, trigger) for trigger in state.triggers)
        if simulates and session.proposals.has_any(path) and not any(map(self.verdicts.is_slow, found.tested)):
            async with self._simulations.turn(path):
                await refresh_proposals(session, path)
        if any(project.design.generate and project.design.spec for project in found.tested):
            session.warm_up(settings)


def _cancel(task: asyncio.Task[None] | None) -> None:
    """Cancel a task only once: a second time would stop it from waiting for its thread."""
    if task is not None and not task.cancelling():
        task.cancel()


def _may_simulate(settings: Settings, trigger: Trigger) -> bool:
    return {
        "open": settings.simulate_on_open,
        "save": settings.simulate_on_save,
        "dependency": settings.simulate_on_save,
        "change": settings.simulate_on_pause,
        "command": settings.simulate_on_pause,
    }[trigger]
