"""Rivals: other fixes that pass the same test. They decide which fix to offer, how sure it is, and what to ask."""

from autochip_lsp.rivals.choice import Choice, Confidence, Fix, Option, Question
from autochip_lsp.rivals.contest import Contest, weigh

__all__ = ["Choice", "Confidence", "Contest", "Fix", "Option", "Question", "weigh"]
