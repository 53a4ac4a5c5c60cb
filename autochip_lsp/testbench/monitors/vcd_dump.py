"""Silencing the testbench's own waveform dump."""

from dataclasses import replace

from autochip_lsp.text import edits
from autochip_lsp.verilog.elaboration import FileSet
from autochip_lsp.verilog.system_tasks import DUMP, silenced


def without_dumps(files: FileSet) -> FileSet:
    """Return the files with their `$dump*` calls doing nothing, since a run can have only one dump."""
    return replace(files, texts={path: edits.apply(text, silenced(text, DUMP)) for path, text in files.texts.items()})
