"""Ending a simulation that will never end, long before the time limit.

A model of the test finds the time from which it only repeats itself. The simulator must then show the same state, at
that time and one period later, so a model that is wrong costs only its own work.
"""

import contextlib
import logging
import sys
import threading
from collections.abc import Callable, Sequence
from dataclasses import replace

from autochip_lsp.cancel import Cancel, Cancelled
from autochip_lsp.judge.verdict import Verdict, refusal
from autochip_lsp.rtl.ir.lower_test import elaborate_test, read_program
from autochip_lsp.rtl.ir.program import NOW, WORK, WholeTest
from autochip_lsp.rtl.simulation.kernel import Kernel, Node, Runaway
from autochip_lsp.rtl.simulation.model import CompiledTest
from autochip_lsp.rtl.simulation.period import Deciding, Period, PeriodFinder
from autochip_lsp.rtl.simulation.system_tasks import functions_for
from autochip_lsp.rtl.simulation.values import to_digits
from autochip_lsp.simulators.selection import simulator_for
from autochip_lsp.simulators.simulator import Monitor, Simulator
from autochip_lsp.text.diagnostic import Diagnostic
from autochip_lsp.verilog.elaboration import FileSet

_log = logging.getLogger(__name__)
PATIENCE_SECONDS = 1.5
_WORK = 20_000_000
_MARK = "@@state "


class _Unheard:
    def checked(self, site: int, failed: bool, node: Node) -> None:
        """Only whether the test ends matters."""

    def printed(self, line: str, site: int, nodes: Sequence[Node]) -> None:
        """Only whether the test ends matters."""


def unless_hung(
    simulate: Callable[[Cancel], Verdict],
    simulator: Simulator,
    confined: bool,
    cancel: Cancel | None,
    patience: float | None = None,
) -> Verdict:
    """Return what `simulate` gives. If it takes a while, look for a hang meanwhile, and stop it on finding one."""
    over, found = Cancel(cancel), list[Verdict]()

    def look() -> None:
        try:
            if verdict := proved_hang(simulator, confined, over):
                found.append(verdict)
                over.set()
        except Cancelled:
            pass
        except Exception:
            _log.info("The test could not be modelled, so only the time limit ends a hang", exc_info=True)

    timer = threading.Timer(patience or PATIENCE_SECONDS, look)
    timer.daemon = True
    timer.start()
    try:
        return simulate(over)
    except Cancelled:
        if not found:
            raise
        return found[0]
    finally:
        timer.cancel()
        over.set()
        timer.join()


def proved_hang(simulator: Simulator, confined: bool, cancel: Cancel) -> Verdict | None:
    """Return the verdict on a test that only repeats itself, or None if that cannot be shown."""
    project, files = simulator.project, simulator.project.files()
    program = read_program(project, elaborate_test(project, files), cancel=cancel)
    model = CompiledTest(program)
    # A testbench may race with the design at a clock edge, and the simulator may take either first.
    for design_first in (True, False):
        kernel = Kernel(model, functions_for(project), _Unheard(), design_first)
        if (period := _endless_period(kernel, cancel)) is None:
            break
        if verdict := _confirmed(simulator, files, confined, kernel, period, cancel):
            return verdict
    return None


def _endless_period(kernel: Kernel, cancel: Cancel) -> Period | None:
    with contextlib.suppress(Runaway):
        kernel.start()
        finder = PeriodFinder(kernel, Deciding(kernel.model))
        while kernel.run(0) and kernel.values[WORK] < _WORK:
            cancel.check()
            if (period := finder.look()) and period.interruption is None:
                return period
    return None


def _confirmed(
    simulator: Simulator, files: FileSet, confined: bool, kernel: Kernel, period: Period, cancel: Cancel
) -> Verdict | None:
    program = kernel.model.program
    variables = [(n, program.circuit.variables[n]) for n in period.variables if n not in kernel.memories]
    visible = [(number, variable) for number, variable in variables if variable.parts and not variable.constant]
    state = "".join(to_digits(kernel.values[number], variable.width) for number, variable in visible)
    names = [path for _, variable in visible for path, _, _ in variable.parts]
    if not names:
        return None
    monitor = _monitor(program, names, len(state), kernel.values[NOW], period.length)
    # The run that hangs may hold the last free core, and would never give it up.
    urgent = simulator_for(simulator.project, replace(simulator.settings, jobs=sys.maxsize))
    with urgent.build(files, cancel, monitor) as build:
        if not build.ok or (confined and build.unconfined_call()):
            return None
        lines = build.run().output.splitlines()
    seen = [line.partition(_MARK)[2].replace("z", "x") for line in lines if _MARK in line]
    if len(seen) != 3 or len(set(seen)) > 1 or len(seen[0]) != len(state):
        return None
    theirs, ours = iter(seen[0]), iter(state.replace("z", "x"))
    if not all(_agrees(program, number, next(theirs), next(ours)) for number, one in visible for _ in range(one.width)):
        return None
    message = f"The simulation never ends: from t={program.time(period.start)} on, it only repeats itself."
    verdict = refusal("timeout", Diagnostic(simulator.project.design.place, "error", "limit-time", message))
    output = "\n".join(line for line in lines if _MARK not in line and "$finish called" not in line)
    return Verdict(
        "timeout", diagnostics=verdict.diagnostics, simulator_output=output[-100_000:], reason=verdict.reason
    )


def _agrees(program: WholeTest, number: int, theirs: str, ours: str) -> bool:
    """Return True if the simulator's bit of a variable shows it to be where the model is.

    Inside the design, the model may spread an X further or less far, and a latch may have caught another glitch.
    """
    is_free = "x" in (theirs, ours) or not program.circuit.variables[number].clocked
    return theirs == ours or (is_free and _is_the_designs(program, number))


def _is_the_designs(program: WholeTest, number: int) -> bool:
    """Return True for a variable of the design, or one of the testbench that only a port drives."""
    declaration, statements = program.circuit.variables[number].declaration, program.circuit.statements
    kinds = {statements[site.statement].kind for site in program.writers.get(number, ())}
    return kinds == {"connection"} or (declaration is not None and program.in_design(declaration))


def _monitor(program: WholeTest, names: Sequence[str], width: int, first: int, length: int) -> Monitor:
    show, later = f'$strobe("{_MARK}%b", state);', f"#({program.time(length)})"
    state = f"wire [{width - 1}:0] state = {{{', '.join(names)}}};"
    steps = f"#({program.time(first)}) {show} {later} {show} {later} {show} {later} $finish;"
    return Monitor(f"module autochip_hang; {state} initial begin {steps} end endmodule", ("autochip_hang",))
