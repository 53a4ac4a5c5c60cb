"""From a trace to the first failure, its pattern and the suspect lines."""

from autochip_lsp.explain.explainer import explain
from autochip_lsp.explain.explanation import Explanation, Failure, Pattern, Suspect
from autochip_lsp.explain.trace import ANY, Sample, Signal, Trace
from autochip_lsp.explain.window import Column, Row, Window
from autochip_lsp.judge.trace_file import write_vcd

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
