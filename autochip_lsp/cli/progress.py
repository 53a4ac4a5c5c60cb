"""Showing a search while it runs, and stopping it on Ctrl-C."""

import asyncio
import contextlib
import signal
from collections.abc import Callable, Iterator

from autochip_lsp.cli.terminal import console, plain, say
from autochip_lsp.search import events
from autochip_lsp.search.progress import Progress


@contextlib.contextmanager
def progress_on_terminal(depth: int, log: list[str]) -> Iterator[events.Listener]:
    """Lines, and under them a live status where standard error is a terminal. Each line is added to `log` too."""
    progress, errors = Progress(depth), console(stderr=True)
    with errors.status(plain(str(progress))) if errors.is_terminal else contextlib.nullcontext() as status:

        def listen(event: events.Event) -> None:
            if line := progress.update(event):
                log.append(line)
                say(line, "yellow" if isinstance(event, events.Notice | events.Explained) else "dim")
            if status is not None:
                status.update(plain(str(progress)))

        yield listen


@contextlib.contextmanager
def on_interrupt(stop: Callable[[], object]) -> Iterator[None]:
    loop = asyncio.get_running_loop()
    before = {
        number: signal.signal(number, lambda *_: loop.call_soon_threadsafe(stop))
        for number in (signal.SIGINT, signal.SIGTERM)
    }
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
