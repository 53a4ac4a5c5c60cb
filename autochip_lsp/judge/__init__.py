"""Icarus Verilog: the one place that starts it, and the one source of verdicts."""

from autochip_lsp.cancel import Cancel, Cancelled
from autochip_lsp.judge.judge import Judge
from autochip_lsp.judge.verdict import SETUP_STATUSES, Status, Verdict

__all__ = ["SETUP_STATUSES", "Cancel", "Cancelled", "Judge", "Status", "Verdict"]
