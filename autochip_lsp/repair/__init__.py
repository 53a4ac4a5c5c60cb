"""Fixes that need no model: small edits, tried against the testbench."""

from autochip_lsp.judge.reseed import Stimulus, confirm
from autochip_lsp.repair.quickfix import QuickFix, quick_fixes
from autochip_lsp.repair.repairer import Repairer
from autochip_lsp.repair.validate import Repair

__all__ = ["QuickFix", "Repair", "Repairer", "Stimulus", "confirm", "quick_fixes"]
