"""The statements of a zero-delay loop."""

import contextlib
from collections import Counter
from collections.abc import Collection

from autochip_lsp.explain.whole_run.baseline import FailingRun
from autochip_lsp.rtl.ir import expression
from autochip_lsp.rtl.ir.netlist import Process, sites_in
from autochip_lsp.rtl.ir.program import DUE, WholeTest
from autochip_lsp.rtl.simulation.kernel import Runaway

_ROUNDS = 600
_MAX_PROCESSES = 3000


def loop_statements(program: WholeTest, baseline: FailingRun | None) -> list[int]:
    """Return the loop that never ends, or else the assignments by which some processes keep waking each other.

    The model does not wake a process for a value that is overwritten at once, but Icarus does. So where the model
    settles, the loop is looked for among processes that write a variable twice.
    """
    if baseline and baseline.spinning >= 0:
        return [baseline.spinning]
    logic = [p for p in program.circuit.processes if p.waits_on and p not in program.threads][:_MAX_PROCESSES]
    running = _running(baseline) if baseline and baseline.ending == "runaway" else set()
    if running:
        return _in_cycles(program, running, running)
    writes = {p: Counter(expression.variable_of(t) for site in sites_in(p.body) for t in site.written) for p in logic}
    return _in_cycles(program, logic, [process for process in logic if max(writes[process].values(), default=0) > 1])


def _running(baseline: FailingRun) -> set[Process]:
    """Return the processes that are still due after many more have run."""
    values, functions = baseline.kernel.values, baseline.model.names["L"]
    by_position, found = {position: process for process, position in baseline.model.logic.items()}, set[Process]()
    with contextlib.suppress(Runaway):
        for _ in range(_ROUNDS):
            if position := (values[DUE] & -values[DUE]).bit_length():
                values[DUE] ^= 1 << position - 1
                functions[position]()
                found.update([by_position[position]] if position in by_position else [])
    return found


def _in_cycles(program: WholeTest, processes: Collection[Process], starts: Collection[Process]) -> list[int]:
    """Return the statements that carry a shortest cycle through any of `starts`."""
    readers: dict[int, list[Process]] = {}
    for process in processes:
        for variable in process.waits_on:
            readers.setdefault(variable, []).append(process)
    cycles = [cycle for start in list(starts)[:200] if (cycle := _cycle(start, readers))]
    cycle = min(cycles, key=len, default=[])
    carried = {variable for process in cycle for variable in process.waits_on}
    sites = (site for process in cycle for site in sites_in(process.body))
    found = (site.statement for site in sites if carried.intersection(map(expression.variable_of, site.written)))
    return sorted(set(found))


def _cycle(start: Process, readers: dict[int, list[Process]]) -> list[Process]:
    paths, waiting = {start: [start]}, [start]
    for process in waiting:
        for reader in (reader for variable in process.writes for reader in readers.get(variable, ())):
            if reader is start and (process is not start or start.is_assignment):
                return paths[process]
            if reader not in paths:
                paths[reader] = [*paths[process], reader]
                waiting.append(reader)
    return []
