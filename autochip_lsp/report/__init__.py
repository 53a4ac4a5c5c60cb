"""The HTML view of a run and of a mismatch, for the terminal command and for editors alike."""

from autochip_lsp.report.files import last_run, write_view
from autochip_lsp.report.page import View
from autochip_lsp.report.run_view import run_view
from autochip_lsp.report.waveform import waveform_view

__all__ = ["View", "last_run", "run_view", "waveform_view", "write_view"]
