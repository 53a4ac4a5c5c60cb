"""The last version that passed: finding it, and which of the changes since then break the test."""

from autochip_lsp.history.explanation import explain_own
from autochip_lsp.history.regression import History, history_of
from autochip_lsp.history.versions import remember

__all__ = ["History", "explain_own", "history_of", "remember"]
