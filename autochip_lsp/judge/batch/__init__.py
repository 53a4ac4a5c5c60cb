"""Screening many variants of a design in one simulation."""

from autochip_lsp.judge.batch.screen import Screen

__all__ = ["Screen"]
