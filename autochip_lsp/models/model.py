"""A model as the search sees it."""

import math
import re
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import replace

from autochip_lsp.models.messages import Reply, Request, Usage, estimate_tokens, estimate_usage

Partial = Callable[[str], None]
"""Is given a reply's text so far, each time that it grows."""

_TOKENS_ON_THE_WAY = 32
_REASONING = re.compile(
    r"[:/](o\d|gpt-[5-9]|gpt-oss|claude-[a-z]+-[5-9]|gemini-(2\.5|[3-9])|magistral|deepseek-r|qwq|qwen3)|think|reason",
    re.IGNORECASE,
)


class Model(ABC):
    name: str
    """As PROVIDER:ID."""
    host: str
    """Where requests go; empty if they go nowhere."""
    local: bool
    successor: "Model | None" = None
    """What takes over when this model is gone. Only a default model has one."""
    token_limit: int | None = None
    """The most tokens that a run may use on this model, if it has no price."""

    @abstractmethod
    async def prepare(self) -> None:
        """Do the slow set-up, off the event loop, once. Raises a fatal `ProviderError` if the model cannot be used."""

    @abstractmethod
    async def complete(self, request: Request) -> Reply:
        """Return one reply, or raise `ProviderError`. Cancelling the task closes the connection."""

    async def stream(self, request: Request, partial: Partial) -> Reply:
        """Do as `complete` does, showing the text on the way where the model can."""
        return await self.complete(request)

    @abstractmethod
    async def aclose(self) -> None:
        """Close the connections, the successor's too."""

    @abstractmethod
    def cost(self, usage: Usage) -> float | None:
        """Return the cost in US dollars, or None where the price is unknown."""

    @abstractmethod
    def worst_case(self, request: Request) -> float | None:
        """Return the most that `complete` can cost, its retries included."""

    @abstractmethod
    def estimate_cancelled(self, request: Request) -> Usage:
        """Estimate what is billed for a request that was dropped before its reply."""

    def estimate_interrupted(self, request: Request, text: str) -> Usage:
        """Estimate what is billed for a stream that was closed after this text."""
        if not text or _REASONING.search(self.name):
            # Hidden reasoning is billed too, and the text says nothing of its length.
            blind = self.estimate_cancelled(request)
            return replace(blind, output_tokens=min(blind.output_tokens + estimate_tokens(text), request.max_tokens))
        return estimate_usage(request, estimate_tokens(text) + _TOKENS_ON_THE_WAY)

    def reply_tokens(self, module_chars: int) -> int:
        """Return a cap that leaves room to write a module of this size out again."""
        # gpt-4o refuses a cap above 16,384.
        tokens = min(max(4096, 1024 * math.ceil(module_chars / 2 / 1024 + 1)), 16_384)
        # Hidden reasoning counts against the same cap.
        return 2 * tokens if _REASONING.search(self.name) else tokens

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.name}>"
