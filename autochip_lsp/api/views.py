"""Records of runs, their HTML views, and waveforms."""

from pathlib import Path

from autochip_lsp.cancel import Cancel
from autochip_lsp.design.project import Project
from autochip_lsp.explain import Explanation, write_vcd
from autochip_lsp.judge import Judge
from autochip_lsp.report import View, last_run, run_view, waveform_view, write_view
from autochip_lsp.search.run_log import FOLDER, read_run, runs_in
from autochip_lsp.settings import Settings

__all__ = [
    "FOLDER",
    "Explanation",
    "View",
    "dump_waveform",
    "last_run",
    "read_run",
    "run_view",
    "runs_in",
    "waveform_view",
    "write_view",
]


def dump_waveform(project: Project, settings: Settings, destination: Path, cancel: Cancel | None = None) -> bool:
    """Simulate with every signal dumped to a VCD file. Return False if the design cannot be simulated."""
    return write_vcd(Judge(project, settings), None, destination, cancel)
