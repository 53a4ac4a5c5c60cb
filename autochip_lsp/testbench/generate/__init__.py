"""Testbenches made from a reference or a table, so that the judge needs to know of no other kind."""

from autochip_lsp.testbench.generate.attachment import Attached, attach

__all__ = ["Attached", "attach"]
