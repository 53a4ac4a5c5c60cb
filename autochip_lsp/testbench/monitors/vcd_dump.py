"""Silencing the testbench's own waveform dump."""

import re
from dataclasses import replace

from autochip_lsp.text import edits
from autochip_lsp.verilog import scanner
from autochip_lsp.verilog.elaboration import FileSet

_DUMP_CALL = re.compile(r"(?<![\w$])\$dump(?:file|vars|on|off|all|limit|flush)\b(?:\s*\((?:[^()]|\([^()]*\))*\))?")


def without_dumps(files: FileSet) -> FileSet:
    """A run has one dump, so the testbench's own calls become one that does nothing. Line numbers are kept."""

    def silenced(text: str) -> str:
        calls = _DUMP_CALL.finditer(scanner.code(text)) if "$dump" in text else ()
        breaks = ((call.span(), "".join(re.findall(r"\\?\r?\n", call.group()))) for call in calls)
        return edits.apply(text, [edits.TextEdit(*span, f'$write(""{kept})') for span, kept in breaks])

    return replace(files, texts={path: silenced(text) for path, text in files.texts.items()})
