"""From a trace to the first failure, its pattern and the suspect lines."""

from autochip_lsp.explain.explainer import explain
from autochip_lsp.explain.explanation import Explanation, Failure, Pattern, Suspect
from autochip_lsp.explain.trace.samples import ANY, Sample, Signal, Trace
from autochip_lsp.explain.trace.vcd import write_vcd
from autochip_lsp.explain.trace.window import Column, Row, Window

__all__ = [
    "ANY",
    "Column",
    "Explanation",
    "Failure",
    "Pattern",
    "Row",
    "Sample",
    "Signal",
    "Suspect",
    "Trace",
    "Window",
    "explain",
    "write_vcd",
]
