"""A long command at work: its progress bar, and every way in which a client can cancel it."""

import asyncio
import contextlib
import uuid
from collections.abc import AsyncIterator, Callable
from concurrent.futures import Future
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from lsprotocol import types
from pygls.exceptions import JsonRpcException

from autochip_lsp.api.sources import Design
from autochip_lsp.cancel import Cancel, in_thread
from autochip_lsp.errors import SetupError
from autochip_lsp.server.session import Session, Work

T = TypeVar("T")
_ANSWER_SECONDS = 2.0


class WorkSubject(NamedTuple):
    """What a command works on where that is no one design."""

    path: Path
    name: str


@contextlib.asynccontextmanager
async def working(
    session: Session, design: Design | WorkSubject, title: str, cancel: Callable[[], object], kind: str = "search"
) -> AsyncIterator[Callable[[str], None]]:
    """Register a command as running, and yield a function that reports its progress.

    One command at a time works on a module, so none is paid for twice.
    """
    name = Work(design.path, design.name, kind)
    if name in session.running:
        raise SetupError(f"AutoChip is still working on `{design.name}`. Wait for it, or cancel it.", "busy")
    session.running[name] = cancel
    progress, token = session.server.work_done_progress, None

    def on_cancel(future: "Future[Any] | asyncio.Future[Any]") -> None:
        if future.cancelled():
            cancel()

    def report(message: str) -> None:
        if token is not None:
            progress.report(token, types.WorkDoneProgressReport(message=message, cancellable=True))

    try:
        # On `$/cancelRequest` pygls answers the client, but leaves the command running and spending.
        protocol = session.server.protocol
        if protocol.msg_id is not None and (request := protocol._request_futures.get(protocol.msg_id)):
            request.add_done_callback(on_cancel)
        else:
            cancel()
        if token := await _new_token(session):
            progress.begin(token, types.WorkDoneProgressBegin(title, cancellable=True))
            progress.tokens[token].add_done_callback(on_cancel)
        session.refresh_lenses()
        yield report
    finally:
        del session.running[name]
        if token is not None:
            progress.end(token, types.WorkDoneProgressEnd())
        session.refresh_lenses()


async def cancellable(session: Session, design: Design, title: str, kind: str, work: Callable[[Cancel], T]) -> T:
    """Run blocking work as a command with a progress bar. Raises `SetupError` if the client cancels it."""
    task = asyncio.ensure_future(in_thread(work))
    try:
        async with working(session, design, title, task.cancel, kind):
            await asyncio.wait([task])
    finally:
        task.cancel()
    if task.cancelled():
        raise SetupError(f"The {kind} of `{design.name}` was cancelled.", "cancelled")
    return task.result()


async def _new_token(session: Session) -> str | None:
    if session.configuration.shows_progress or not session.client.progress:
        return None
    token = f"autochip-{uuid.uuid4()}"
    try:
        await asyncio.wait_for(session.server.work_done_progress.create_async(token), _ANSWER_SECONDS)
    except (TimeoutError, JsonRpcException):
        return None
    return token
