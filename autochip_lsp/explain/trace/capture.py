"""One extra simulation of a failing module, with a probe on its ports and state and on the testbench's checks."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from autochip_lsp.cancel import Cancel
from autochip_lsp.explain.trace.samples import Signal
from autochip_lsp.judge import Judge, Verdict
from autochip_lsp.rtl.ir.expression import Span
from autochip_lsp.rtl.ir.lower_module import elaborate, read_circuit, sides
from autochip_lsp.rtl.ir.netlist import Circuit
from autochip_lsp.testbench.analysis.comparisons import Check, find_checks
from autochip_lsp.testbench.analysis.connectivity import Wiring
from autochip_lsp.testbench.analysis.testbench import analyse
from autochip_lsp.testbench.monitors.trace_probe import Probe, ProbeTrace, record
from autochip_lsp.verilog.elaboration import FileSet

_MAX_STATE_BITS = 8192
_MAX_STATE_SIGNALS = 200
# A shorter simulation runs to its end, so that each output's mismatches can be counted.
_LONG_SECONDS = 0.5


@dataclass(frozen=True)
class Probed:
    signal: Signal
    span: Span
    path: str


@dataclass(frozen=True)
class Observation:
    files: FileSet
    circuit: Circuit
    probed: Sequence[Probed]
    """In the order of an event's values."""
    checks: Sequence[Check]
    """In the order of the hooks."""
    recording: ProbeTrace

    @property
    def outputs(self) -> list[Signal]:
        return [one.signal for one in self.probed if one.signal.role == "output"]


def observe(judge: Judge, module: str | None, verdict: Verdict, cancel: Cancel | None) -> Observation | None:
    project = judge.project
    files = project.files(module)
    elaboration = elaborate(project, files)
    bench, tested = sides(project, elaboration)
    if not tested:
        return None
    circuit = read_circuit(elaboration, tested)
    outputs = [circuit.variables[number] for number in circuit.outputs]
    wiring = Wiring(bench, {output.parts[0][0]: (number, output.width) for number, output in enumerate(outputs)})
    checks = find_checks(elaboration, bench, wiring, analyse(project))
    compared = {piece[0] for check in checks for piece in check.hook.pieces}
    told = {tally.name for tally in verdict.outputs if tally.mismatches}
    awaited = tuple(number for number in sorted(compared) if outputs[number].name in told)
    if told and len(awaited) == len(told):
        checks = [check for check in checks if check.origins]
    if not outputs or not checks:
        return None
    clock = _clock(circuit)
    ports = _ports(circuit, clock[0] if clock else None)
    state = _state(circuit)
    # Should Icarus not know a state by the name that slang gives it, the ports are enough for most of the work.
    for probed in ([*ports, *state], ports) if state else (ports,):
        probe = Probe(
            signals=tuple((one.path, one.signal.width) for one in probed),
            inputs=tuple(one.path for one in probed if one.signal.role in ("clock", "input")),
            clock=clock and f"{'pos' if clock[1] else 'neg'}edge {circuit.variables[clock[0]].parts[0][0]}",
            hooks=tuple(check.hook for check in checks),
            outputs=len(outputs),
            awaited=awaited if awaited or verdict.seconds > _LONG_SECONDS else None,
        )
        if (recording := record(judge.simulator, judge.confined, files, probe, cancel)) is not None:
            return Observation(files, circuit, probed, checks, recording)
    return None


def _clock(circuit: Circuit) -> tuple[int, bool] | None:
    """The input whose edge, rising or not, runs most processes without being tested by them as a reset is."""
    votes = Counter(
        (source, edge.rising)
        for process in circuit.processes
        for edge in process.edges
        if len(process.edges) == 1 or edge.variable not in process.reads
        if (source := circuit.source_of(edge.variable)) is not None and circuit.variables[source].width == 1
    )
    if votes:
        return votes.most_common(1)[0][0]
    # A design that has lost its register has a clock all the same.
    inputs = ((number, circuit.variables[number]) for number in circuit.inputs)
    return next(((n, True) for n, one in inputs if one.width == 1 and one.name.lower() in ("clk", "clock")), None)


def _ports(circuit: Circuit, clock: int | None) -> list[Probed]:
    found = []
    for number in (*circuit.inputs, *circuit.outputs):
        variable = circuit.variables[number]
        signal = Signal(
            variable.name,
            "clock" if number == clock else "input" if number in circuit.inputs else "output",
            variable.width,
            variable.names,
        )
        found.append(Probed(signal, (number, 0, variable.width), variable.parts[0][0]))
    return found


def _state(circuit: Circuit) -> list[Probed]:
    found: list[Probed] = []
    bits = 0
    registers = [(n, v) for n, v in enumerate(circuit.variables) if v.clocked and v.parts and n not in circuit.outputs]
    for number, variable in sorted(registers, key=lambda register: len(register[1].parts)):
        bits += variable.width
        if bits <= _MAX_STATE_BITS and len(found) + len(variable.parts) <= _MAX_STATE_SIGNALS:
            for path, start, end in variable.parts:
                name = variable.name + (path[path.rindex("[") :] if path.endswith("]") else "")
                found.append(Probed(Signal(name, "state", end - start, variable.names), (number, start, end), path))
    return found
