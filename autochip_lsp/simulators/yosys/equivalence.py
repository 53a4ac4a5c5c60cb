"""Check two modules for equivalence with Yosys's SAT solver, by induction or to a depth.

Yosys sees the netlist that synthesis would build. What it drops from the text (delays, sensitivity lists) is the
caller's to check. Clocks, asynchronous resets, initial values and unknown outputs are taken care of here.
"""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

from autochip_lsp.cancel import Cancel
from autochip_lsp.settings import Settings
from autochip_lsp.simulators.process import runner
from autochip_lsp.simulators.process.programs import find_program
from autochip_lsp.simulators.process.scratch import scratch_folder

GOLD, GATE = "autochip_gold", "autochip_gate"
"""The modules to compare: the reference and the design. They have the same ports, with plain names."""
INSTALL = "Install it with `sudo apt install yosys`, `brew install yosys` or `conda install -c conda-forge yosys`."
_STEPS = 20
_READERS = (
    "read_verilog -sv -noblackbox both.sv",
    f"read_slang --top {GOLD} --top {GATE} both.sv; setattr -mod -unset top",
)
_PREPARE = (
    "hierarchy -check; proc -norom; flatten; delete t:$print t:$check t:$assert t:$assume t:$cover; memory_collect; "
    f"memory_map; opt_clean; tee -o check.txt check {GOLD} {GATE}; setundef -undriven -undef; write_json both.json; "
    "write_rtlil both.il"
)
_SAT = "sat -enable_undef -set-def-inputs -set-init-undef"
_VALUE = re.compile(r"^\s*(\d+ )?\s*\\in_(\w+)\s+\S+\s+\S+\s+([01]+)\s*$", re.MULTILINE)


@dataclass(frozen=True)
class Equivalence:
    result: Literal["proved", "bounded", "differs", "unknown"]
    depth: int = 0
    """For `bounded`: the number of clock cycles from reset in which no input tells the two apart."""
    reason: str = ""
    """For `unknown`: why, as a clause."""
    steps: tuple[Mapping[str, int], ...] = ()
    """For `differs`: the inputs in each step."""
    levels: bool = False
    """Whether the steps give the clocks' levels. Otherwise each step is one clock cycle."""


def find_yosys() -> Path | None:
    return find_program("yosys")


def check_equivalence(
    text: str,
    outputs: Sequence[str],
    resets: Mapping[str, int],
    clocks: Sequence[str],
    settings: Settings,
    seconds: float,
    cancel: Cancel | None = None,
) -> Equivalence:
    """Compare `GATE` with `GOLD`, whose unknown bits match anything, in at most `seconds` of processor time.

    `text` is preprocessed Verilog, and `resets` has each reset's active level.
    """
    program = find_yosys()
    if program is None:
        return Equivalence("unknown", reason="Yosys is not installed")
    with scratch_folder() as folder:
        (folder / "both.sv").write_bytes(text.encode("utf-8", "replace"))
        session = _Session(program, folder, settings, seconds, cancel)
        try:
            return _compare(session, outputs, resets, clocks)
        except _NoProof as error:
            return Equivalence("unknown", reason=str(error))


class _NoProof(Exception):
    pass


@dataclass
class _Session:
    program: Path
    folder: Path
    settings: Settings
    seconds: float
    """Processor time that is left."""
    cancel: Cancel | None

    def run(self, script: str) -> runner.ProcessResult:
        settings = self.settings
        limits = runner.Limits(
            10 + 10 * self.seconds, settings.memory_mb, 64, settings.jobs, work_seconds=max(self.seconds, 0.1)
        )
        finished = runner.run([str(self.program), "-Q", "-T", "-p", script], self.folder, limits, self.cancel)
        self.seconds -= finished.work_seconds
        return finished


def _failure(finished: runner.ProcessResult, doing: str) -> str:
    if finished.limit:
        return f"Yosys ran out of {'memory' if finished.limit == 'memory' else 'time'}"
    said = re.search(r"ERROR: (.*)", finished.output)
    return f"Yosys cannot {doing}" + (f" ({said[1].strip().rstrip('.')[:120]})" if said else "")


def _read(session: _Session) -> dict[str, Any]:
    """Return the netlists of the two modules."""
    failures = []
    for reader in _READERS:
        finished = session.run(f"{reader}; {_PREPARE}")
        if not (finished.code or finished.limit):
            if re.search("logic loop|conflicting drivers", (session.folder / "check.txt").read_text("latin-1")):
                raise _NoProof("there is a combinational loop, or a signal with several drivers")
            return dict(json.loads((session.folder / "both.json").read_bytes())["modules"])
        failures.append(_failure(finished, "read the design or its reference"))
    raise _NoProof(failures[0])


def _clockings(module: dict[str, Any]) -> set[tuple[object, ...]]:
    """Return each way in which the module's state is clocked and reset. An internal signal is named None."""
    inputs = {
        bit: (name, at)
        for name, port in module["ports"].items()
        for at, bit in enumerate(port["bits"])
        if port["direction"] == "input"
    }
    found: set[tuple[object, ...]] = set()
    for cell in module["cells"].values():
        if cell["type"] in ("$aldff", "$dffsr", "$dlatchsr", "$sr"):
            raise _NoProof(
                "a register has an asynchronous load or set, which synthesis and simulation treat differently"
            )
        if re.search("dff|latch", cell["type"]):
            controls = [port for port in ("CLK", "ARST") if port in cell["connections"]]
            signals = [inputs.get(cell["connections"][port][0]) for port in controls] or [None]
            found.add((*signals, *(int(cell["parameters"][f"{port}_POLARITY"], 2) for port in controls)))
    return found


def _compare(
    session: _Session, outputs: Sequence[str], resets: Mapping[str, int], clocks: Sequence[str]
) -> Equivalence:
    modules = _read(session)
    clockings = _clockings(modules[GOLD]) | _clockings(modules[GATE])
    # `sat` steps every register at once, whatever its clock and edge. Unless that is right, the clocks become logic.
    levels = len(clockings) > 1 or any(None in clocking for clocking in clockings)
    prepare = f"read_rtlil both.il; {'clk2fflogic' if levels else 'async2sync'}; dffunmap"
    start = ""
    if clockings and resets:
        # With the clocks as logic, a reset needs a step at each of their levels, and back.
        steps = range(1, 4 if levels else 2)
        start = " ".join(f"-set-at {step} in_{name} {level}" for step in steps for name, level in resets.items())
        start += "".join(f" -set-at {step} in_{name} {1 - step % 2}" for step in steps for name in clocks if levels)
        start += f" -seq {len(steps)}"
    found = _solve(session, prepare, start, bool(clockings), levels)
    if found.result not in ("proved", "bounded"):
        return found
    # An unknown output matches anything, so a reference that Yosys takes to be unknown for ever would prove any design.
    defined = " ".join(f"-set-def-at {_STEPS} {name}" if clockings else f"-set-def {name}" for name in outputs)
    finished = session.run(f"{prepare}; {_SAT} {f'-seq {_STEPS}' if clockings else ''} {defined} {GOLD}")
    if finished.code or finished.limit:
        raise _NoProof(_failure(finished, "solve the problem"))
    if "no model found" in finished.output:
        raise _NoProof("in Yosys's reading, the reference never defines all of its outputs")
    starts_known = start and any("init" in net["attributes"] for net in modules[GOLD]["netnames"].values())
    if found.result == "proved" and starts_known and _solve(session, prepare, "", True, levels).result != "proved":
        raise _NoProof("the reference has initial values, and the design may differ from it before the first reset")
    return found


def _solve(session: _Session, prepare: str, start: str, has_state: bool, levels: bool) -> Equivalence:
    miter = (
        f"miter -equiv -flatten -ignore_gold_x {GOLD} {GATE} both; hierarchy -top both; opt_merge -keepdc; opt_clean"
    )
    induction = f"-tempinduct -maxsteps {_STEPS} {start}" if has_state else ""
    finished = session.run(f"{prepare}; {miter}; {_SAT} -prove trigger 0 -show-inputs {induction} both")
    output = finished.output
    if "SUCCESS!" in output and not finished.code:
        return Equivalence("proved")
    if failed := re.search(r"model found(?: for base case)?: FAIL!", output):
        steps: dict[int, dict[str, int]] = {}
        for step, name, bits in _VALUE.findall(output[failed.end() :]):
            steps.setdefault(int(step or 1), {})[name] = int(bits, 2)
        found = Equivalence("differs", steps=tuple(steps[step] for step in sorted(steps)) or ({},))
        return replace(found, levels=levels or not has_state)
    depth = max(map(int, re.findall(r"Base case for induction length (\d+) proven", output)), default=0)
    if depth := depth // 2 if levels else depth:
        return Equivalence("bounded", depth)
    raise _NoProof(_failure(finished, "solve the problem"))
