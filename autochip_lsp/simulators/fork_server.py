"""Splitting a running Icarus simulation, so that many variants share the part of a test in which they act alike.

It takes a small VPI module, which is compiled on first use where there is a C compiler. Nothing depends on it but speed.
"""

import re
import sys
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from autochip_lsp.errors import SetupError
from autochip_lsp.simulators.icarus.simulator import Icarus
from autochip_lsp.simulators.process import runner
from autochip_lsp.simulators.process.programs import find_program
from autochip_lsp.simulators.process.runner import Limits
from autochip_lsp.simulators.process.scratch import scratch_folder
from autochip_lsp.simulators.simulator import Build, Simulator

_LIBRARY = "autochip_fork.vpi"
_COPY = re.compile(r"@@autochip fork (\d+)\n(.*?)(?:@@autochip join \1\n|\Z)", re.DOTALL)


def can_fork(simulator: Simulator) -> bool:
    """Return True if `fork_call` may be used in this simulator's builds."""
    return simulator.name == Icarus.name and _library() is not None


def fork_call(number: int, work_seconds: float) -> str:
    """Return a Verilog expression that splits the run, and is 1 in the copy. The original waits for the copy's end."""
    return f"$autochip_fork({number}, {max(round(work_seconds * 1000), 1)})"


def load_into(build: Build) -> None:
    """Make the build's program load the module when it runs."""
    library = build.folder / _LIBRARY
    library.write_bytes(_library() or b"")
    for program in build.folder.glob("*.vvp"):
        line = b':vpi_module "%s";\n:vpi_module' % bytes(library)
        program.write_bytes(program.read_bytes().replace(b":vpi_module", line, 1))


def outputs_of_copies(output: str) -> Iterator[tuple[int, str]]:
    """Yield each copy's number, and all that it would have printed in a run of its own."""
    shared, done = "", 0
    for copy in _COPY.finditer(output):
        shared, done = shared + output[done : copy.start()], copy.end()
        yield int(copy[1]), shared + copy[2]


@cache
def _library() -> bytes | None:
    compiler = next(filter(None, map(find_program, ("cc", "gcc", "clang"))), None)
    # On macOS, `cc` may be a stub that opens a dialogue.
    if compiler is None or sys.platform != "linux":
        return None
    command = [str(compiler), "-shared", "-fPIC", "-O1", "-o", _LIBRARY, str(Path(__file__).with_suffix(".c"))]
    with scratch_folder() as folder:
        try:
            finished = runner.run(command, folder, Limits(20, 1024, 1, sys.maxsize))
        except SetupError:
            return None
        return None if finished.code or finished.limit else (folder / _LIBRARY).read_bytes()
