"""What a test that is stuck waits for, and what would have to be true for it to go on."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from autochip_lsp.explain.trace.samples import Signal
from autochip_lsp.explain.trace.window import display, shortened
from autochip_lsp.explain.whole_run.trace import RunTrace
from autochip_lsp.rtl.ir import expression
from autochip_lsp.rtl.ir.netlist import StatementInstance
from autochip_lsp.rtl.ir.program import RESERVED
from autochip_lsp.rtl.simulation.values import to_digits
from autochip_lsp.text import lines
from autochip_lsp.verilog import scanner

_DEPTH = 12


def awaited(trace: RunTrace) -> list[StatementInstance]:
    """Return the testbench's waits and conditions that the design keeps from being met, the likeliest first."""
    program, sites = trace.program, trace.model.sites

    def is_of_design(site: StatementInstance | None) -> bool:
        ours = site is not None and not program.in_design(site.statement)
        read = [writer for variable in site.reads for writer in program.writers.get(variable, ())] if site else []
        return ours and any(program.in_design(one.statement) for one in program.cone(read))

    found: list[StatementInstance | None] = []
    for wait in trace.waits:
        guard = program.guards[wait.site]
        looped = guard is not None and program.circuit.statements[guard.statement].kind == "loop"
        found += [guard if looped else None, wait.site if wait.op == "event" else None]
    recent = trace.moments[0][1] if trace.moments else 0
    latest = [node for node in trace.conditions if node and node[1] >= recent and not node[2]]
    found += [sites[node[0]] for node in latest]
    found += [event.site for process, event in program.triggers.items() if process in program.bench]
    return [site for site in dict.fromkeys(found) if site and is_of_design(site)]


def shown(trace: RunTrace, number: int) -> str:
    variable = trace.program.circuit.variables[number]
    digits = to_digits(trace.values[number], variable.width)
    return display(digits, Signal(variable.name, "state", variable.width, variable.names))


def awaited_variable(trace: RunTrace, site: StatementInstance) -> int | None:
    """Return the variable of a wait that the design drives, and that has been still for longest."""
    program, variables = trace.program, trace.program.circuit.variables

    def depth(number: int) -> int:
        cone = program.cone(program.writers.get(number, ()))
        return min((far for one, far in cone.items() if program.in_design(one.statement)), default=-1)

    read = [
        n for n in site.reads if n not in RESERVED and variables[n].name and variables[n].word == 1 and depth(n) >= 0
    ]
    read = [n for n in read if not variables[n].constant] or read
    return min(read, key=lambda number: (depth(number), trace.changed.get(number, 0)), default=None)


def stuck_account(trace: RunTrace, variable: int, texts: Mapping[Path, str]) -> str:
    """Return sentences on the state that the design is stuck in, and on what keeps a variable from changing."""
    program, variables = trace.program, trace.program.circuit.variables
    cone = program.cone(program.writers.get(variable, ()))
    reads = (n for site in cone if program.in_design(site.statement) for n in site.reads)
    near = dict.fromkeys(n for n in reads if variables[n].name)  # without the copy that a `case` keeps of its selector
    registers = [n for n in near if variables[n].clocked and variables[n].word == 1 and _is_still(trace, n)]
    sentences = []
    if state := next((n for n in registers if variables[n].names), None):
        sentences.append(f"{variables[state].name} has been {shown(trace, state)}{since(trace, state)}.")
    for site in list(_obstacles(trace, variable))[:1]:
        source = program.circuit.statements[site.statement]
        text, line = texts[source.path], lines.position(texts[source.path], source.start)[0]
        quoted = shortened(" ".join(scanner.without_comments(text[source.start : source.end]).split()), 70)
        read = [n for n in site.reads if variables[n].name and variables[n].word == 1 and not variables[n].constant]
        facts = [f"{variables[n].name} stays {shown(trace, n)}" for n in read if _is_still(trace, n)][:3]
        need = "change" if site.written else "go the other way"
        but = f", but {' and '.join(facts)}" if facts else ""
        sentences.append(f"To go on, `{quoted}` ({source.path.name}:{line}) would have to {need}{but}.")
    return " ".join(sentences)


def since(trace: RunTrace, variable: int) -> str:
    time = trace.changed.get(variable)
    return f" since t={trace.program.time(trace.start if time is None else time)}"


def _is_still(trace: RunTrace, variable: int) -> bool:
    period = trace.baseline.period
    return trace.changed.get(variable, 0) <= (period.start if period else trace.moments[0][1] if trace.moments else 0)


def _obstacles(trace: RunTrace, variable: int) -> Iterator[StatementInstance]:
    """Yield the conditions and expressions of the design that keep a variable as it is, nearest first.

    A copy is followed to its source. Of an assignment that no longer runs, it is the innermost guard that still does.
    """
    program, numbers = trace.program, trace.model.numbers
    recent = trace.moments[0][1] if trace.moments else 0
    waiting, copies = [variable], 0
    for number in waiting:
        for site in program.writers.get(number, ()) if (copies := copies + 1) <= _DEPTH else ():
            value, cause = expression.bare(site.value), trace.causes[number]
            is_current = type(cause) is tuple and cause[0] == numbers[site]
            if value.op == "name" and not program.circuit.variables[value.variable].constant:
                waiting += [] if value.variable in waiting else [value.variable]
            elif not program.in_design(site.statement):
                continue
            elif is_current and value.op != "constant":
                yield site
            elif not is_current and not (value.op == "constant" and value.bits.lstrip("0") == _digits(trace, number)):
                guard = program.guards[site]
                while guard is not None and not ((node := trace.conditions[numbers[guard]]) and node[1] >= recent):
                    guard = program.guards[guard]
                if guard is not None and not _is_reset(trace, guard):
                    yield guard


def _digits(trace: RunTrace, number: int) -> str:
    variable = trace.program.circuit.variables[number]
    return to_digits(trace.values[number], variable.width).lstrip("0") if variable.word == 1 else "?"


def _is_reset(trace: RunTrace, guard: StatementInstance) -> bool:
    outer = trace.program.guards[guard]
    return outer is not None and outer.value.op == "list" and len(guard.reads) == 1
