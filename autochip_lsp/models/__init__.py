"""Models to ask, what they cost and what may be spent. Importing this loads no SDK."""

from autochip_lsp.models.budget import Budget, Reservation
from autochip_lsp.models.messages import Message, Reply, Request, Usage
from autochip_lsp.models.model import Model
from autochip_lsp.models.model_ladder import Rung, key_variables, ladder
from autochip_lsp.models.providers.errors import ProviderError
from autochip_lsp.models.replay import Entry, Recording, read_replies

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
