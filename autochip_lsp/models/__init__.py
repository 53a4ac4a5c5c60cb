"""Models to ask, what they cost and what may be spent. Importing this loads no SDK."""

from autochip_lsp.models.budget import Budget, Reservation
from autochip_lsp.models.exchange import Message, Reply, Request, Usage
from autochip_lsp.models.faults import ProviderError
from autochip_lsp.models.model import Model
from autochip_lsp.models.replay import Entry, Recording, read_replies
from autochip_lsp.models.rungs import Rung, key_variables, ladder

__all__ = [
    "Budget",
    "Entry",
    "Message",
    "Model",
    "ProviderError",
    "Recording",
    "Reply",
    "Request",
    "Reservation",
    "Rung",
    "Usage",
    "key_variables",
    "ladder",
    "read_replies",
]
