"""One round's requests: they go out together, and each reply is taken up as it arrives."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager

from autochip_lsp.models import ProviderError, Reply


async def play_round(
    count: int,
    ask: Callable[[int], Awaitable[Reply]],
    take: Callable[[int, Reply], Awaitable[None]],
    meanwhile: AbstractAsyncContextManager[None],
) -> list[ProviderError]:
    """Send a round's requests, and return the errors of those that were lost.

    Raises one that is fatal, or that every request met.
    """
    unanswered = set(range(count))

    async def attempt(index: int) -> None:
        reply = await ask(index)
        unanswered.remove(index)
        await take(index, reply)

    tasks = [asyncio.create_task(attempt(index)) for index in range(count)]
    lost: list[ProviderError] = []
    try:
        async with meanwhile:
            for ended in asyncio.as_completed(tasks):
                try:
                    await ended
                except ProviderError as error:
                    lost.append(error)
                    if error.fatal:
                        # Replies that have been paid for are still judged.
                        for index in unanswered:
                            tasks[index].cancel()
                        await asyncio.wait(tasks)
                        raise
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
    if len(lost) == count:
        raise lost[0]
    return lost
