"""The whole simulation as a VCD file, for a waveform viewer."""

import re
import shutil
from dataclasses import replace
from pathlib import Path

from autochip_lsp.judge.cancel import Cancel
from autochip_lsp.judge.judge import Judge
from autochip_lsp.judge.program import unconfined_call
from autochip_lsp.judge.simulator import Beside
from autochip_lsp.verilog import edits, lexical
from autochip_lsp.verilog.elaboration import FileSet

_DUMP_CALL = re.compile(r"(?<![\w$])\$dump(?:file|vars|on|off|all|limit|flush)\b(?:\s*\((?:[^()]|\([^()]*\))*\))?")
_NAME = "autochip.vcd"
_MAX_BYTES = 200 * 2**20


def without_dumps(files: FileSet) -> FileSet:
    """A run has one dump, so the testbench's own calls become one that does nothing. Line numbers are kept."""

    def silenced(text: str) -> str:
        calls = _DUMP_CALL.finditer(lexical.code(text)) if "$dump" in text else ()
        breaks = ((call.span(), "".join(re.findall(r"\\?\r?\n", call.group()))) for call in calls)
        return edits.apply(text, [edits.Edit(*span, f'$write(""{kept})') for span, kept in breaks])

    return replace(files, texts={path: silenced(text) for path, text in files.texts.items()})


def write_vcd(judge: Judge, module: str | None, destination: Path, cancel: Cancel | None = None) -> bool:
    """Every signal under the testbench's top. False if the module cannot be simulated or the file written."""
    project = judge.project
    if not project.tops or (module is not None and judge.admission.objections(module, cancel)):
        return False
    calls = f'$dumpfile("{_NAME}"); $dumplimit({_MAX_BYTES}); $dumpvars(0, {project.tops[0]});'
    beside = Beside(f"module autochip_dump; initial begin {calls} end endmodule", ("autochip_dump",))
    with judge.simulator.build(without_dumps(project.files(module)), cancel, beside) as build:
        if not build.ok or (judge.confined and unconfined_call(build.program)):
            return False
        build.run(dump=True)
        try:
            destination.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(build.run_folder / _NAME, destination)
        except OSError:
            return False
    return True
