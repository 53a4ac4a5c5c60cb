"""Splitting a running Icarus simulation, so that many variants share the part of a test in which they act alike.

It takes a small VPI module, which is compiled on first use where there is a C compiler. Nothing depends on it but speed.
"""

import math
import re
from pathlib import Path

from autochip_lsp.simulators.c_library import c_library
from autochip_lsp.simulators.icarus.simulator import Icarus
from autochip_lsp.simulators.simulator import Build, Simulator

STALLED = "@@autochip stalled\n"
_SOURCE = Path(__file__).with_suffix(".c")
_LIBRARY = "autochip_fork.vpi"
_JOIN = re.compile(r"@@autochip join \d+\n")


def can_fork(simulator: Simulator) -> bool:
    """Return True if `fork_call` may be used in this simulator's builds."""
    return simulator.name == Icarus.name and c_library(_SOURCE) is not None


def fork_call(number: int, work_seconds: float, stall_seconds: float) -> str:
    """Return a Verilog expression that splits the run, and is 1 in the copy. The original waits for the copy's end.

    The copy's output ends with `STALLED` if it spent `stall_seconds` of processor time at one simulated time.
    """
    return f"$autochip_fork({number}, {math.ceil(work_seconds * 1000)}, {math.ceil(stall_seconds * 1000)})"


def load_into(build: Build) -> None:
    """Make the build's program load the module when it runs."""
    library = build.folder / _LIBRARY
    library.write_bytes(c_library(_SOURCE) or b"")
    for program in build.folder.glob("*.vvp"):
        line = b':vpi_module "%s";\n:vpi_module' % bytes(library)
        program.write_bytes(program.read_bytes().replace(b":vpi_module", line, 1))


class CopyReader:
    """Tells the copies' outputs apart, in the output of a run that may come in pieces."""

    def __init__(self) -> None:
        self._shared, self._rest = "", list[str]()

    def read(self, piece: str) -> list[tuple[int, str]]:
        """Return each copy that has now ended: its number, and all that it would have printed in a run of its own."""
        self._rest.append(piece)
        if "@@autochip join" not in "".join(self._rest[-2:]):
            return []
        *ended, rest = _JOIN.split("".join(self._rest))
        self._rest, found = [rest], []
        for text in ended:
            before, _, copy = text.partition("@@autochip fork ")
            number, _, own = copy.partition("\n")
            self._shared += before
            found.append((int(number), self._shared + own))
        return found
