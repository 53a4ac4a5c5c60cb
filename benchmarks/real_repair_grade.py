"""Is a repair of a real bug right? Only if it behaves as the project's own code does."""

import resource
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Literal, TypeVar

from real_bug_set import SETTINGS, RealBug

from autochip_lsp.cancel import Cancel
from autochip_lsp.design.patch import focused, patched
from autochip_lsp.design.project import Project
from autochip_lsp.rtl.clocks_resets import is_clock_name, is_reset_name, reset_level
from autochip_lsp.simulators.selection import simulator_for
from autochip_lsp.simulators.simulator import Monitor
from autochip_lsp.verilog import scanner
from autochip_lsp.verilog.module_interface import interface

Grade = Literal["identical", "alike", "wrong", "unknown"]
"""The original's tokens; the original's outputs on random inputs that do expose the bug; other outputs; and no way to
tell, as those inputs do not expose it."""
_CYCLES = 1500
T = TypeVar("T")


def processor_seconds() -> float:
    """Return the processor time of this process, and of its children that have ended."""
    return sum(sum(resource.getrusage(who)[:2]) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))


class ProcessorLimit(Cancel):
    """A deadline in processor time, which holds on a busy machine."""

    def __init__(self, seconds: float) -> None:
        super().__init__()
        self._end = processor_seconds() + seconds

    @property
    def is_set(self) -> bool:
        return processor_seconds() >= self._end


def grouped(results: Mapping[RealBug, T]) -> Iterator[tuple[str, list[T]]]:
    """Yield the rows of a table: the projects set aside and the others, with real and seeded bugs apart."""
    for part, aside in (("Set aside", True), ("Tuning", False)):
        for origin, real in (("all", (True, False)), ("real", (True,)), ("seeded", (False,))):
            if group := [one for bug, one in results.items() if bug.test.set_aside == aside and bug.real in real]:
                yield f"{part}, {origin}", group


def grade(bug: RealBug, buggy: Project, patch: Mapping[Path, str]) -> Grade:
    original, repaired = bug.test.project(), patched(buggy, patch)
    if all(
        scanner.fingerprint(original.texts[p]) == scanner.fingerprint(repaired.texts[p]) for p in {*patch, bug.file}
    ):
        return "identical"
    changed = {name for name in original.under_test for other in (buggy, repaired) if _differs(original, other, name)}
    name = changed.pop() if len(changed) == 1 else original.design.name
    wanted, got = _outputs(original, name), _outputs(repaired, name)
    if not _agrees(wanted, got):
        return "wrong"
    return "unknown" if _agrees(wanted, _outputs(buggy, name)) else "alike"


def _differs(one: Project, other: Project, name: str) -> bool:
    return len({scanner.fingerprint(focused(project, name).design.module) for project in (one, other)}) > 1


def _agrees(wanted: str, got: str) -> bool:
    return len(wanted) == len(got) and all(a in (b, "x") for a, b in zip(wanted, got, strict=True))


def _outputs(project: Project, name: str) -> str:
    """Return what a module puts out on random inputs, which are often small or at their limits, and often held."""
    project = replace(focused(project, name), tops=("autochip_grade",))
    ports = interface(project.design.module)
    clocks = [port for port in ports.names("input") if is_clock_name(port)]
    values = dict.fromkeys(clocks, "clock")
    for port in filter(is_reset_name, ports.names("input")):
        values[port] = "resetting" if reset_level(port) else "running"
    data = [port for port in ports.names("input") if port not in values]
    values |= {port: f"in{n}" for n, port in enumerate(data)}
    bench = f"""module autochip_grade;
        reg clock = 0, running = 0, resetting = 1; integer n, seed = 1; reg [1023:0] drawn;
        {" ".join(f"reg [1023:0] in{n} = 0;" for n in range(len(data)))}
        {name} dut ();
        task draw; case ($random(seed) & 7)
            0, 1: drawn = 0;
            2: drawn = -1;
            3: drawn = $random(seed) & 15;
            default: repeat (32) drawn = {{drawn, $random(seed)}};
        endcase endtask
        initial begin
            {" ".join(f"force dut.{port} = {value};" for port, value in values.items())}
            for (n = 0; n < {_CYCLES}; n = n + 1) begin
                running = n % 500 > 3; resetting = !running;
                if (n % 250 < 100 || n % 8 == 0 || {int(not clocks)}) begin
                    {" ".join(f"draw; in{n} = drawn;" for n in range(len(data)))}
                end
                #5 clock = 1;
                #4 if (n > 3) $display({", ".join(f'"%b ", dut.{port}' for port in ports.names("output"))});
                #1 clock = 0;
                #5;
            end
            $finish(0);
        end
        endmodule"""
    files = project.files(with_testbench=False)
    with simulator_for(project, SETTINGS).build(files, None, Monitor(bench)) as build:
        return build.run(work_seconds=5).output if build.ok else ""
