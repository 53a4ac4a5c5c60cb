"""Rivals: other fixes that pass the same test. They decide which fix to offer, how sure it is, and what to ask."""

from autochip_lsp.rivals.choice import Choice, Confidence, Fix, Option, Question
from autochip_lsp.rivals.contest import settle, weigh
from autochip_lsp.rivals.pool import PoolReach

__all__ = ["Choice", "Confidence", "Fix", "Option", "PoolReach", "Question", "settle", "weigh"]
