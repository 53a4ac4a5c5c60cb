"""The last version that passed: finding it, and which of the changes since then break the test."""

import importlib
from typing import TYPE_CHECKING

from autochip_lsp.history.versions import remember

if TYPE_CHECKING:
    from autochip_lsp.history.explanation import explain_own
    from autochip_lsp.history.regression import History, history_of

__all__ = ["History", "explain_own", "history_of", "remember"]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        """Import on first use what only a failure needs."""
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module(f"{__name__}.explanation"), name)
