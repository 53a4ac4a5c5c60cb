"""Putting a traced failure into words: which output, when, and what was expected or awaited."""

from collections import deque
from collections.abc import Sequence
from dataclasses import replace

from autochip_lsp.design.project import Project
from autochip_lsp.explain.explanation import Failure, Pattern
from autochip_lsp.explain.trace.samples import Sample, Signal, differing
from autochip_lsp.explain.trace.window import Window, display, shortened, window
from autochip_lsp.explain.whole_run.locate import Located
from autochip_lsp.explain.whole_run.trace import RunTrace
from autochip_lsp.explain.whole_run.waiting import awaited_variable, shown, since, stuck_account
from autochip_lsp.judge import Verdict
from autochip_lsp.rtl.ir import expression
from autochip_lsp.rtl.ir.expression import Term
from autochip_lsp.rtl.ir.netlist import StatementInstance
from autochip_lsp.rtl.ir.program import NOW, WholeTest
from autochip_lsp.rtl.simulation.kernel import Node
from autochip_lsp.rtl.simulation.values import to_digits
from autochip_lsp.text.diagnostic import Place
from autochip_lsp.verilog.elaboration import FileSet

_ROWS = 12
_NEAR_NODES = 500


def place_of(program: WholeTest, files: FileSet, statement: int) -> Place:
    source = program.circuit.statements[statement]
    return Place.of_span(source.path, files.texts[source.path], source.start, source.end)


def account_of(located: Located, project: Project, files: FileSet, verdict: Verdict) -> Failure:
    """Return the failure, as yet with no suspects."""
    program, trace, roots = located.program, located.trace, located.spectrum.roots
    said = next((one.message for one in verdict.diagnostics if one.severity == "error"), "The test fails")
    plain = Failure("", 0, None, "", None, verdict.mismatches, verdict.samples, None, (), None, Window(), summary=said)
    if trace is None or not roots:
        return replace(plain, kind="hang") if verdict.status == "timeout" else plain
    check = project.visible(place_of(program, files, roots[0].statement))
    plain = replace(plain, time=program.time(trace.baseline.time), check=check)
    if located.spectrum.stuck:
        return _stuck(located, trace, plain, files, verdict)
    nodes = trace.board.failures[0].nodes
    compared = _compared(trace, roots[0])
    number = _output_behind(trace, nodes)
    unset = [_short(program.circuit.variables[n].name) for n in located.spectrum.unset]
    pattern = Pattern("never-reset", f"It is X because nothing has written {unset[0]} yet.") if unset else None
    if number is None:
        line = next((one.line for one in trace.board.failures[:2] if one.line), "").strip()
        told = f": {shortened(verdict.failures[0], 160)}" if line and verdict.failures else "."
        return replace(plain, summary=f"The check at {check.file.name}:{check.line} fails at t={plain.time}{told}")
    variable = program.circuit.variables[number]
    actual, expected = compared or (to_digits(trace.values[number], variable.width), None)
    signal = Signal(_short(variable.name), "output", len(actual), variable.names)
    focus = next(iter(differing(actual, expected or actual)), 0)
    summary = ""
    if variable.width == 1 and expected and len(actual.lstrip("0")) > 1:
        got, wanted = (display(bits, signal, focus) for bits in (actual, expected))
        summary = (
            f"The bits that the testbench gathered from {signal.name} make {got}, expected {wanted} at t={plain.time}."
        )
    return replace(
        plain,
        output=signal.name,
        actual=display(actual, signal, focus),
        expected=expected and display(expected, signal, focus),
        pattern=pattern,
        window=_window(trace, number, expected),
        summary=summary,
        declaration=None if variable.declaration is None else place_of(program, files, variable.declaration),
    )


def _stuck(located: Located, trace: RunTrace, plain: Failure, files: FileSet, verdict: Verdict) -> Failure:
    program, check = located.program, plain.check or Place(files.roots[0])
    where = f"{check.file.name}:{check.line}"
    if (number := awaited_variable(trace, located.spectrum.roots[0])) is None:
        return replace(plain, kind="hang", summary=f"{plain.summary.rstrip('.')}. The testbench waits at {where}.")
    variable = program.circuit.variables[number]
    ending = "The test hangs" if trace.baseline.period else "The test did not end in time"
    ending = ending if verdict.status == "timeout" else "The test gives up"
    name, value = _short(variable.name), shown(trace, number)
    summary = f"{ending}: the testbench waits for {name} at {where}, which has been {value}{since(trace, number)}."
    output = _output_behind(trace, [trace.causes[number]])
    declaration = None if output is None else program.circuit.variables[output].declaration
    return replace(
        plain,
        kind="hang",
        output=name,
        time=program.time(trace.changed.get(number, trace.start)),
        actual=value,
        summary=f"{summary} {stuck_account(trace, number, files.texts)}".strip(),
        window=_window(trace, number, None),
        declaration=None if declaration is None else place_of(program, files, declaration),
    )


def _short(name: str) -> str:
    """Return a name without the instance that the testbench gives the design."""
    return name.partition(".")[2] or name


def _output_behind(trace: RunTrace, nodes: Sequence[Node]) -> int | None:
    """Return the design's variable whose value these nodes carry, by the shortest way and through no condition."""
    program, waiting = trace.program, deque(node for root in nodes if root for node in (root, _decider(trace, root)))
    for _ in range(_NEAR_NODES):
        node = waiting.popleft() if waiting else None
        site = trace.site(node) if type(node) is tuple else None
        if site and site.written and not program.in_design(site.statement):
            inner = [n for n in site.reads if _is_of_design(program, n)]
            if inner:
                return inner[0]
        elif site and site.written and _is_of_design(program, number := expression.variable_of(site.written[0])):
            return number
        waiting += node[4:] if type(node) is tuple else ()
    return None


def _decider(trace: RunTrace, node: Node) -> Node:
    """Return the condition under which a line was printed."""
    site = trace.site(node)
    return node[3] if site and site.value.op == "list" else None


def _is_of_design(program: WholeTest, number: int) -> bool:
    variable = program.circuit.variables[number]
    return variable.declaration is not None and variable.word == 1 and program.in_design(variable.declaration)


def _compared(trace: RunTrace, check: StatementInstance) -> tuple[str, str] | None:
    """Return the actual and the expected value of the first comparison in a check whose two sides differ."""
    program = trace.program

    def distance(term: Term) -> int:
        signals = (n for n in expression.names_in(term) if not program.circuit.variables[n].constant)
        cone = program.cone(site for number in signals for site in program.writers.get(number, ()))
        return min((far for site, far in cone.items() if program.in_design(site.statement)), default=10**6)

    trace.kernel.values[:] = trace.values
    for term in (term for term in expression.nodes(check.value) if "quality" in term.op):
        if any(node.op in ("call", "system") for node in expression.nodes(term)):
            continue
        sides = sorted(term.parts, key=distance)
        width = expression.bare(sides[0]).width
        actual, expected = (to_digits(trace.model.evaluate(side), side.width) for side in sides)
        if actual != expected and distance(sides[0]) < distance(sides[1]):
            same_above = actual[:-width] == expected[:-width]
            return (actual[-width:], expected[-width:]) if same_above else (actual, expected)
    return None


def _window(trace: RunTrace, number: int, expected: str | None) -> Window:
    """Return the last moments before the failure, with the nearest inputs and registers that can affect a variable."""
    program, variables = trace.program, trace.program.circuit.variables
    cone = program.cone(program.writers.get(number, ()))
    read = [
        n for n in dict.fromkeys(n for site in cone for n in site.reads) if n != number and _is_of_design(program, n)
    ]
    inputs = [n for n in read if all(not program.in_design(site.statement) for site in program.writers.get(n, ()))]
    roles = dict.fromkeys(inputs[:_ROWS], "input") | dict.fromkeys(
        [n for n in read if variables[n].clocked][:_ROWS], "state"
    )
    signals = {
        n: Signal(
            _short(variables[n].name), "input" if role == "input" else "state", variables[n].width, variables[n].names
        )
        for n, role in roles.items()
    }
    output = signals[number] = Signal(
        _short(variables[number].name), "output", variables[number].width, variables[number].names
    )
    states = [*trace.moments, trace.values]
    samples = [
        Sample(program.time(after[NOW]), None, {s.name: to_digits(before[n], s.width) for n, s in signals.items()})
        for before, after in zip([*states[:-2], trace.values], states[1:] or states, strict=True)
    ]
    if expected is not None and len(expected) == output.width:
        samples[-1] = replace(samples[-1], expected={output.name: expected})
    return window(samples, len(samples) - 1, output, [one for one in signals.values() if one is not output])
