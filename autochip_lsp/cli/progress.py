"""Showing a search while it runs, and stopping it on Ctrl-C."""

import asyncio
import contextlib
import signal
from collections.abc import Callable, Iterator

from autochip_lsp.cli.terminal import console, plain, say
from autochip_lsp.results.commands import RunProgress


@contextlib.contextmanager
def progress_on_terminal(log: list[str]) -> Iterator[Callable[[RunProgress], None]]:
    """Yield a function that prints progress, with a live status on a terminal. Each line is added to `log` too."""
    errors = console(stderr=True)
    with errors.status(plain("checking")) if errors.is_terminal else contextlib.nullcontext() as status:

        def listen(progress: RunProgress) -> None:
            if progress.line:
                log.append(progress.line)
                say(progress.line, "yellow" if progress.warning else "dim")
            if status is not None:
                status.update(plain(progress.text))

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
