"""Judging a reply's code while the model is still explaining it."""

import asyncio
from collections.abc import Awaitable, Callable

from autochip_lsp.models import Model, Reply, Request

Suffices = Callable[[str], Awaitable[bool]]
"""Whether the start of a reply is all that the search needs of it."""

# A stream that ends by itself has the provider's own count of tokens, which is worth a short wait.
_LAST_WORDS_SECONDS = 0.1
_PAUSE_SECONDS = 0.05


class Listening:
    """One streamed reply, which is closed as soon as a code block of it suffices."""

    def __init__(self, model: Model, request: Request, suffices: Suffices) -> None:
        self._model, self._request, self._suffices = model, request, suffices
        self.text = ""
        self.arrived: Reply | None = None
        """The whole reply, which a cancel at the last moment must not lose."""
        self._blocks = 0
        self._closed = asyncio.Event()

    async def reply(self) -> Reply:
        whole = asyncio.create_task(self._whole())
        early = asyncio.create_task(self._enough())
        try:
            await asyncio.wait([whole, early], return_when=asyncio.FIRST_COMPLETED)
            if not whole.done():
                await asyncio.wait([whole], timeout=_LAST_WORDS_SECONDS)
            if whole.done() and not (early.done() and whole.exception()):
                return whole.result()
            return Reply(early.result(), self._model.estimate_interrupted(self._request, self.text))
        finally:
            whole.cancel()
            early.cancel()
            await asyncio.gather(whole, early, return_exceptions=True)

    async def _whole(self) -> Reply:
        self.arrived = await self._model.stream(self._request, self._hear)
        return self.arrived

    def _hear(self, text: str) -> None:
        self.text, before, self._blocks = text, self._blocks, text.count("```") // 2
        if self._blocks > before:
            self._closed.set()

    async def _enough(self) -> str:
        while True:
            await self._closed.wait()
            # Most replies end with their code, and are better judged once, whole.
            await asyncio.sleep(_PAUSE_SECONDS)
            self._closed.clear()
            if await self._suffices(text := "```".join(self.text.split("```")[: 2 * self._blocks]) + "```"):
                return text
