"""What every tool call needs: its path, its progress, its cancellation and its errors."""

import asyncio
import contextlib
import difflib
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any, TypeVar

import anyio
from mcp.server.mcpserver import Context
from mcp.server.mcpserver.exceptions import ToolError

from autochip_lsp.api.caller import Caller
from autochip_lsp.api.sources import canonical
from autochip_lsp.errors import SetupError

T = TypeVar("T")
Report = Callable[[str], None]
"""Shows a line of progress. It may be called from any thread."""
_HEARTBEAT_SECONDS = 5.0


def resolved(caller: Caller, name: str, argument: str = "path") -> Path:
    """Return the existing file or folder that an argument names. A relative name starts from the server's folders."""
    folders = ", ".join(map(str, caller.folders))
    try:
        choices = [canonical(folder / name) for folder in caller.folders]
        inside = [path for path in choices if caller.holds(path)]
        found = next((path for path in inside if path.exists()), None)
    except (OSError, ValueError):
        raise ToolError(f"`{argument}` is not a path. Send a file or folder under {folders}.") from None
    if not inside:
        raise ToolError(f"{name} is outside this server's folders. Send a `{argument}` under {folders}.")
    if found is None:
        siblings = [path.name for path in inside[0].parent.glob("*")]
        close = "".join(f" Did you mean {one}?" for one in difflib.get_close_matches(inside[0].name, siblings, 1))
        raise ToolError(
            f"{name} does not exist.{close} Send a `{argument}` under {folders}; list_tests names the tests."
        )
    return found


async def watched(context: Context[Any, Any], work: Callable[[Report], Awaitable[T]]) -> T:
    """Run `work` with its progress sent to the client. A cancelled call returns only once its processes are gone."""
    loop, lines = asyncio.get_running_loop(), asyncio.Queue[str]()

    def report(line: str) -> None:
        loop.call_soon_threadsafe(lines.put_nowait, line)

    # Tasks of their own, since anyio would cancel each await of their cleaning up as well.
    task, sender = asyncio.ensure_future(work(report)), asyncio.create_task(_send_progress(context, lines))
    try:
        return await asyncio.shield(task)
    except SetupError as error:
        raise ToolError(str(error)) from error
    except OSError as error:
        raise ToolError(f"Cannot use {error.filename or 'a file'}: {error.strerror}. Check its permissions.") from error
    finally:
        sender.cancel()
        task.cancel()
        with anyio.CancelScope(shield=True):
            await asyncio.gather(task, sender, return_exceptions=True)


async def _send_progress(context: Context[Any, Any], lines: asyncio.Queue[str]) -> None:
    """Send each line, and repeat the last now and then, so that a client's timeout does not end a long simulation."""
    step, line = 0, "Starting"
    while True:
        await context.report_progress(step, None, line)
        step += 1
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(_HEARTBEAT_SECONDS):
                line = await lines.get()
