"""Models, for front ends that keep them between searches, meter them or replay them."""

import contextlib
from collections.abc import AsyncIterator, Sequence

from autochip_lsp.models import (
    Budget,
    Entry,
    Message,
    Model,
    ProviderError,
    Recording,
    Reply,
    Request,
    Reservation,
    Rung,
    Usage,
    ladder,
    read_replies,
)
from autochip_lsp.models.messages import estimate_usage
from autochip_lsp.models.replay import ReplayModel, entry_of
from autochip_lsp.search.prompts import conversation
from autochip_lsp.settings import Settings

__all__ = [
    "Budget",
    "Entry",
    "Message",
    "Model",
    "ProviderError",
    "Recording",
    "ReplayModel",
    "Reply",
    "Request",
    "Reservation",
    "Rung",
    "Usage",
    "conversation",
    "entry_of",
    "estimate_usage",
    "ladder",
    "open_ladder",
    "read_replies",
]


@contextlib.asynccontextmanager
async def open_ladder(settings: Settings, kept: Sequence[Rung] | None = None) -> AsyncIterator[Sequence[Rung]]:
    """Yield the settings' models and close them afterwards, or yield `kept`, which stay open."""
    rungs = ladder(settings) if kept is None else kept
    try:
        yield rungs
    finally:
        for rung in rungs if kept is None else ():
            await rung.model.aclose()
