"""The one source of verdicts, whichever simulator or flow runs the test."""

from autochip_lsp.cancel import Cancel, Cancelled
from autochip_lsp.judge.judge import Judge
from autochip_lsp.judge.verdict import SETUP_STATUSES, Status, Verdict

__all__ = ["SETUP_STATUSES", "Cancel", "Cancelled", "Judge", "Status", "Verdict"]
