"""Screening where the testbench holds a reference beside the design: many variants share one run of it.

Only the testbench's wiring is read. Each variant gets the design's inputs, and wherever the testbench checks an
output, the outputs of all of them are written next to the reference's.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from autochip_lsp.design.project import Project
from autochip_lsp.judge.batch.score import Expected, ScreenScore, Trial
from autochip_lsp.judge.batch.variant import TRACE, BatchOutput, Harness, name_of
from autochip_lsp.simulators.random_streams import shifted
from autochip_lsp.testbench.analysis.testbench import analyse
from autochip_lsp.text import edits
from autochip_lsp.verilog.module_interface import Instance, Interface, interface
from autochip_lsp.verilog.parser import parse

_USUAL_SAMPLES = 400
_USUAL_BITS = 30_000
_MOST_BITS = 6_000_000


@dataclass(frozen=True)
class _Wire:
    port: str
    direction: str
    ours: str
    """What the design's port is connected to."""
    theirs: str
    """What the reference's is."""


class Twin:
    def __init__(self, project: Project, host: str, instance: Instance, wires: list[_Wire]) -> None:
        self._host, self._instance, self._wires = host, instance, wires
        self._project, self._design = project, project.design.name
        self._inputs = [wire for wire in wires if wire.direction == "input" and wire.ours]
        self._outputs = [wire for wire in wires if wire.direction == "output" and wire.ours]
        self._source = source = parse(project.text_of(host))
        self._place = next(
            span for node in source.find("HierarchyInstantiation") if (span := source.span(node))[0] == instance.offset
        )
        self.checks = _checks(project, host)
        self._widths: list[int] = []
        self._expected: dict[Trial, Expected] = {}

    def samples(self, trial: Trial) -> int:
        return trial.samples or max(min(_USUAL_SAMPLES, _USUAL_BITS // max(sum(self._widths), 1)), 48)

    def size(self, trial: Trial) -> int:
        """How many variants one run can hold; 0 where even one would print too much."""
        stride = sum(self._widths) + len(self._widths)
        return min(200, max(4096 // stride, 4), _MOST_BITS // (2 * stride * self.samples(trial)))

    def calibrate(self, run: BatchOutput) -> bool:
        """Learn the outputs' widths from a run of no variants."""
        self._widths = [len(bits) for bits in run.trace.partition(b"\n")[0].partition(b"|")[2].split()]
        return len(self._widths) == len(self._outputs)

    def harness(self, numbers: Sequence[int], trial: Trial) -> Harness:
        # The design's own place gets the reference's outputs, so stimulus that waits for them goes as for a right design.
        lines = [f"assign {wire.ours} = {wire.theirs};" for wire in self._outputs]
        shown = [wire.ours for wire in self._inputs] + [wire.theirs for wire in self._outputs]
        for number in numbers:
            ends = {wire.port: f"autochip_{number}_{n}" for n, wire in enumerate(self._outputs)}
            wires = [f"wire [{width - 1}:0] {end};" for end, width in zip(ends.values(), self._widths, strict=True)]
            lines += [f'`line 1 "{name_of("", number)}" 0', *wires, self._instantiation(number, ends)]
            shown += ends.values()
        form = " %b" * len(self._inputs) + "|" + " %b" * (len(shown) - len(self._inputs))
        lines.append(f"""`line 1 "autochip_sampler" 0
            integer autochip_rows = 0, autochip_file; real autochip_last = -1;
            task autochip_sample; if ($realtime != autochip_last) begin
                autochip_last = $realtime;
                if (autochip_rows == 0) autochip_file = $fopen("{TRACE}", "w");
                autochip_rows = autochip_rows + 1;
                $fdisplay(autochip_file, "{form}", {", ".join(shown)});
                if (autochip_rows == {self.samples(trial) if numbers else 1}) $finish;
            end endtask""")
        end = self._source.text.rindex("endmodule")
        changes = [edits.TextEdit(*self._place, ""), edits.TextEdit(end, end, "\n".join(["", *lines, ""]))]
        for start, stop in self.checks:
            changes += [edits.TextEdit(start, start, "begin autochip_sample; "), edits.TextEdit(stop, stop, " end ")]
        host = self._host, edits.apply(self._source.text, changes)
        return Harness((host,), shifted(self._project, trial.stream))

    def read(self, run: BatchOutput, numbers: Sequence[int], trial: Trial) -> list[ScreenScore | None]:
        stride = sum(self._widths) + len(self._widths)
        found = [line.partition(b"|")[::2] for line in run.trace.splitlines()[: self.samples(trial)]]
        rows = [row for _, row in found]
        if not rows or any(len(row) != stride * (len(numbers) + 1) for row in rows):
            return [None] * len(numbers)
        wanted = tuple(row[:stride] for row in rows)
        expected = self._expected.get(trial)
        if expected is None or expected.wanted != wanted:
            inputs = tuple((wire.port, len(bits)) for wire, bits in zip(self._inputs, found[0][0].split(), strict=True))
            outputs = tuple(zip((wire.port for wire in self._outputs), self._widths, strict=True))
            given = tuple(row for row, _ in found)
            expected = self._expected[trial] = Expected(inputs, outputs, given, wanted)
        starts = range(stride, len(rows[0]), stride)
        return [expected.outcome(b"".join([row[start : start + stride] for row in rows])) for start in starts]

    def _instantiation(self, number: int, outputs: dict[str, str]) -> str:
        instance = self._instance
        named = instance.wildcard or any(connection.port for connection in instance.connections)
        ends = [(wire.port, outputs.get(wire.port, wire.ours)) for wire in self._wires]
        connections = ", ".join(f".{port}({end})" if named else end for port, end in ends)
        values = ", ".join(f".{name}({value})" if name else value for name, value in instance.parameters)
        return f"{name_of(self._design, number)} {f'#({values})' if values else ''} autochip_{number} ({connections});"


def find_twin(project: Project) -> Twin | None:
    """None unless the design has one instance, with a module of the testbench beside it on the same inputs."""
    hosts = {name: interface(project.text_of(name), name).instances for name in project.reachable(project.tops)}
    ours = [(host, i) for host, instances in hosts.items() for i in instances if i.module == project.design.name]
    if len(ours) != 1 or ours[0][1].conditional or parse(project.text_of(ours[0][0])).errors:
        return None
    host, instance = ours[0]
    for other in hosts[host]:
        ports = project.interface_of(other.module) if other.module in project.bench_modules else None
        if ports and (wires := _paired(instance, other, ports)):
            twin = Twin(project, host, instance, wires)
            return twin if twin.checks else None
    return None


def _paired(ours: Instance, theirs: Instance, ports: Interface) -> list[_Wire]:
    def ends(instance: Instance) -> dict[str, str]:
        implied = {port.name: port.name for port in ports.ports if instance.wildcard}
        return implied | {
            (port.name if (port := ports.port_at(position, connection)) else ""): connection.expression
            for position, connection in enumerate(instance.connections)
        }

    mine, other = ends(ours), ends(theirs)
    if set(mine) != set(other) or "" in mine:
        return []
    wires = [_Wire(p.name, p.direction, mine[p.name], other[p.name]) for p in ports.ports if p.name in mine]
    alike = all(
        wire.ours == wire.theirs
        if wire.direction == "input"
        else wire.direction == "output" and (not wire.ours or wire.theirs not in ("", wire.ours))
        for wire in wires
    )
    return wires if alike and any(wire.direction == "output" and wire.ours for wire in wires) else []


def _checks(project: Project, host: str) -> list[tuple[int, int]]:
    """Return where the outermost branches around the host's checks stand in its text."""
    analysis, unit, spans = analyse(project), project.units[host], set[tuple[int, int]]()
    for check in (check for check in analysis.checks if check.statement.kind in ("if", "assert", "case")):
        process = check.statement.body.process
        around = [guard for guard in check.guards if guard.body.process is process and guard.kind != "value"]
        span = [check.statement, *around][-1].span
        timed = process.may_wait or process.kind == "always"
        if span and timed and process.module == host and all(end.path == unit.path and not end.token for end in span):
            spans.add((span[0].start - unit.start, span[1].end - unit.start))
    return [span for span in sorted(spans) if not any(a <= span[0] and span[1] <= b for a, b in spans - {span})]
