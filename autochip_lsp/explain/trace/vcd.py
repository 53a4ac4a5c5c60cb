"""The whole simulation as a VCD file, for a waveform viewer."""

import contextlib
import shutil
from collections.abc import Iterator
from pathlib import Path

from autochip_lsp.cancel import Cancel
from autochip_lsp.judge.judge import Judge
from autochip_lsp.simulators.simulator import Monitor
from autochip_lsp.testbench.monitors.vcd_dump import without_dumps

_NAME = "autochip.vcd"
_MAX_BYTES = 200 * 2**20


def write_vcd(judge: Judge, module: str | None, destination: Path, cancel: Cancel | None = None) -> bool:
    """Write every signal under the testbench's top. Return False if the module cannot be simulated or the file written."""
    project = judge.project
    if not project.tops or (module is not None and judge.admission.objections(module, cancel)):
        return False
    with dumped(judge, module, project.tops[0], cancel) as path:
        if path is None:
            return False
        try:
            destination.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, destination)
        except OSError:
            return False
    return True


@contextlib.contextmanager
def dumped(
    judge: Judge, module: str | None, scope: str, cancel: Cancel | None, beside: Monitor | None = None
) -> Iterator[Path | None]:
    """Simulate with the signals under `scope` dumped, and yield the temporary file. None if that cannot be done."""
    calls = f'$dumpfile("{_NAME}"); $dumplimit({_MAX_BYTES}); $dumpvars(0, {scope});'
    dump = Monitor(f"module autochip_dump; initial begin {calls} end endmodule\n", ("autochip_dump",))
    with judge.simulator.build(
        without_dumps(judge.project.files(module)), cancel, dump + (beside or Monitor())
    ) as build:
        if runs := build.ok and not (judge.confined and build.unconfined_call()):
            build.run(dump=True)
        yield path if runs and (path := build.run_folder / _NAME).is_file() else None
