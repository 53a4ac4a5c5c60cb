"""The whole simulation as a VCD file, for a waveform viewer."""

import shutil
from pathlib import Path

from autochip_lsp.cancel import Cancel
from autochip_lsp.judge.judge import Judge
from autochip_lsp.simulators.simulator import Monitor
from autochip_lsp.testbench.monitors.vcd_dump import without_dumps

_NAME = "autochip.vcd"
_MAX_BYTES = 200 * 2**20


def write_vcd(judge: Judge, module: str | None, destination: Path, cancel: Cancel | None = None) -> bool:
    """Every signal under the testbench's top. False if the module cannot be simulated or the file written."""
    project = judge.project
    if not project.tops or (module is not None and judge.admission.objections(module, cancel)):
        return False
    calls = f'$dumpfile("{_NAME}"); $dumplimit({_MAX_BYTES}); $dumpvars(0, {project.tops[0]});'
    beside = Monitor(f"module autochip_dump; initial begin {calls} end endmodule", ("autochip_dump",))
    with judge.simulator.build(without_dumps(project.files(module)), cancel, beside) as build:
        if not build.ok or (judge.confined and build.unconfined_call()):
            return False
        build.run(dump=True)
        try:
            destination.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(build.run_folder / _NAME, destination)
        except OSError:
            return False
    return True
