"""A plain Verilog testbench that plays a recording's rows from a table, so that its size does not grow with them."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from autochip_lsp.design.project import DataFile, Project, Unit
from autochip_lsp.rtl.ports import PortList, parameter_values, shape_of
from autochip_lsp.testbench.generate.replay.recording import ReplayRow
from autochip_lsp.testbench.generate.replay.top_signals import TopSignals
from autochip_lsp.text.diagnostic import Place
from autochip_lsp.verilog.elaboration import look_up

TOP = "autochip_replay"
NO_MISMATCH = "Mismatches: 0 in"
DIFFERING_ROW = re.compile(r"^@@autochip row (\d+) (\w+)$", re.MULTILINE)
"""What a rehearsal prints for each row that does not hold, with the bits that it saw."""
INNER_SIGNAL = re.compile(r"FAIL: (\S+\.\S+) is ")
"""What a replay prints for a check of a signal inside the design."""
_OF_THE_TEST = ("param", "top", "pass", "fail", "golden", "testbench", "simulator")
_NAME = re.compile(r"[A-Za-z_][\w$]*(?:\[\d+\])*(?:\.[A-Za-z_][\w$]*(?:\[\d+\])*)*")
_DELAY_BITS, _CASE_BITS, _COUNT_BITS = 64, 16, 32

_Case = tuple[str, str, int, int]
"""An action, a signal, and the lowest bit and the number of bits."""


@dataclass(frozen=True)
class ReplayBench:
    """The top of a recorded test, as a replay reaches its signals."""

    project: Project
    top: str
    ports: PortList
    widths: Mapping[str, int]
    """Of each signal that a replay can name, by its path in the recording."""
    nets: frozenset[str]
    signals: TopSignals

    def playable(self, writes: Sequence[ReplayRow]) -> list[ReplayRow]:
        """Return the writes that can have an effect. One to an output lasts only until the design next drives it."""
        found, held = [], dict[str, tuple[str, str]]()
        for row in (row for row in writes if row.path in self.widths):
            name = _base(row.path)
            if row.action == "write" and self.signals.outputs.get(name, name) is None:
                continue
            if row.action == "write" and row.path in self.nets and not row.bits.strip("z"):
                row = replace(row, action="release")
            if row.action != "write" or name not in self.signals.stimulus or held.get(name) != (row.path, row.bits):
                found.append(row)
            held[name] = row.path, row.bits if row.action == "write" else ""
        return found

    def with_rows(
        self, rows: Sequence[ReplayRow], table: Path, places: Sequence[Place], rehearsal: bool = False
    ) -> Project:
        """Return the project under a testbench that plays these rows, which are written to the file `table`.

        `places` has the place of each assertion.
        """
        project = self.project
        cases = [case for case, _ in Counter(map(_case, rows)).most_common()]
        width = max(len(_operands(row)) or 1 for row in rows)
        table.write_text("".join(_table(rows, {case: n for n, case in enumerate(cases)}, width)))
        head = [*self._declarations(cases, len(rows), width), *self._loop(table.name, len(rows))]
        body = [f"{n}: {self._statement(n, case, rehearsal)}" for n, case in enumerate(cases)]
        tail = [
            "endcase",
            "end",
            # A design may leave the recording before any check, and a count of no samples would not be read as a pass.
            "autochip_samples = autochip_samples + (autochip_samples == 0);",
            '$display("Mismatches: %0d in %0d samples", autochip_errors, autochip_samples);',
            "$finish;",
            "end",
        ]
        path, text = (
            project.design.path.with_name("recorded test.sv"),
            "\n".join([*head, *body, *tail, "endmodule", ""]),
        )
        failing = {_case(row): places[row.site] for row in reversed(rows) if row.site is not None and places}
        lines = [(path, len(head) + 1 + n, failing[case]) for n, case in enumerate(cases) if case in failing]
        first = next((places[row.site] for row in rows if row.site is not None and places), project.design.place)
        directives = tuple(d for d in project.design.directives if d.name not in _OF_THE_TEST)
        return replace(
            project,
            design=replace(project.design, directives=directives),
            texts={**project.texts, path: text},
            units={**project.units, TOP: Unit(TOP, path, text.index("module"), len(text), frozenset({self.top}))},
            testbench=(path, *project.testbench),
            tops=(TOP, *project.tops[1:]),
            bench_modules=project.bench_modules | {TOP},
            generated=(*lines, (path, 0, first), *project.generated),
            data=(*project.data, DataFile(table.name, table, (0, table.stat().st_size))),
            options=replace(project.options, parameters=(), roots=()),
        )

    def _signal(self, path: str) -> str:
        """Return the testbench's name for a signal: its own wire on a port, or else a hierarchical name."""
        name = path.partition(".")[2]
        return name if name.partition("[")[0] in self._port_names and "." not in name else f"autochip_top.{name}"

    @property
    def _port_names(self) -> list[str]:
        return [pin.name for pin in self.ports.pins]

    def _declarations(self, cases: Sequence[_Case], count: int, width: int) -> list[str]:
        lines = ["`timescale 1ns/1fs", f"module {TOP};"]
        for pin in self.ports.pins:
            driven = pin.direction == "input"
            lines.append(
                f"reg {pin.range} {pin.escaped} = {pin.width}'bz;" if driven else f"wire {pin.range} {pin.escaped};"
            )
        ends = ", ".join(f".{pin.escaped}({pin.escaped})" for pin in self.ports.pins)
        lines.append(f"{self.top} {self.ports.overrides(parameter_values(self.project))} autochip_top ({ends});")
        for n, (action, path, _, size) in enumerate(cases):
            lines.append(f"reg [{size - 1}:0] autochip_value{n};")
            if action == "clock":
                lines += self._clock(n, path)
            elif action not in ("write", "force", "release", "begin"):
                lines.append(f"wire [{self.widths[path] - 1}:0] autochip_seen{n} = {self._signal(path)};")
        return [
            *lines,
            f"reg [{_CASE_BITS + _DELAY_BITS + width - 1}:0] autochip_rows [0:{count - 1}];",
            f"reg [{_CASE_BITS - 1}:0] autochip_case; reg [{_DELAY_BITS - 1}:0] autochip_delay;",
            f"reg [{width - 1}:0] autochip_bits; reg autochip_following = 1;",
            "integer autochip_row, autochip_errors = 0, autochip_samples = 0;",
        ]

    def _clock(self, n: int, path: str) -> list[str]:
        """Return a process that toggles a signal as often as a row asks, while the table goes on."""
        value, left, half = (f"autochip_{name}{n}" for name in ("value", "left", "half"))
        return [
            f"reg [{_COUNT_BITS - 1}:0] {left} = 0; reg [{_DELAY_BITS - 1}:0] {half};",
            f"always begin wait ({left} != 0); {'force ' * (path in self.nets)}{self._signal(path)} = {value};",
            f"{left} = {left} - 1; if ({left} != 0) begin #({half} / 1000000.0); {value} = ~{value}; end end",
        ]

    def _loop(self, table: str, count: int) -> list[str]:
        return [
            "initial begin",
            f'$readmemb("{table}", autochip_rows);',
            f"for (autochip_row = 0; autochip_row < {count}; autochip_row = autochip_row + 1) begin",
            "{autochip_case, autochip_delay, autochip_bits} = autochip_rows[autochip_row];",
            "if (autochip_delay != 0) #(autochip_delay / 1000000.0);",
            "case (autochip_case)",
        ]

    def _statement(self, n: int, case: _Case, rehearsal: bool) -> str:
        action, path, low, size = case
        if action == "begin":
            return "autochip_following = 1;"
        if action == "clock":
            operands = f"autochip_bits[{_DELAY_BITS + _COUNT_BITS}:0]"
            return f"{{autochip_half{n}, autochip_left{n}, autochip_value{n}}} = {operands};"
        signal, bits, value = self._signal(path), f"autochip_bits[{size - 1}:0]", f"autochip_value{n}"
        seen, count = f"autochip_seen{n}[{low + size - 1}:{low}]", "autochip_errors = autochip_errors + 1;"
        sample = f"{value} = {bits}; autochip_samples = autochip_samples + 1;"
        # Without the word, a count of equal values would be read as one of passes.
        alarm = f'begin {count} $display("FAIL: {path.partition(".")[2]} is %b", {seen}); end'
        if rehearsal and action == "check":
            return f'if ({seen} !== {bits}) $display("@@autochip row %0d %b", autochip_row, {seen});'
        forced = f"begin {value} = {bits}; force {signal} = {value}; end"
        name = path.partition(".")[2]
        if action == "write" and name in self.signals.free_bits:
            forces = (f"force {signal}[{index}] = {value}[{place}];" for index, place in self.signals.free_bits[name])
            return f"begin {value} = {bits}; {' '.join(forces)} end"
        if action == "write" and (register := self.signals.outputs.get(_base(path))):
            return f"autochip_top.{register}{name.removeprefix(_base(path))} = {bits};"
        inside = f"({seen} - {value} <= autochip_bits[{2 * size - 1}:{size}])"
        return {
            "write": forced if path in self.nets else f"{signal} = {bits};",
            "force": forced,
            "release": f"release {signal};",
            "check": f"if (autochip_following) begin {sample} if ({seen} !== {value}) {alarm if '.' in name else count} end",
            # A new X is taken for no change, as it would neither end a wait nor satisfy a check.
            "follow": f"autochip_following = autochip_following & (^{bits} === 1'bx ? {seen} === {bits} : ({seen} == {bits}) !== 1'b0);",
            "within": f"if (autochip_following) begin {sample} if {inside} begin end else {alarm} end",
            "stay": f"begin {value} = {bits}; autochip_following = autochip_following & ({inside} !== 1'b0); end",
            "known": f"if (autochip_following) begin {sample} if (^{seen} === 1'bx) {alarm} end",
            "differ": f"if (autochip_following) begin {sample} if ({seen} === {value}) {alarm} end",
        }[action]


def replay_bench(project: Project, signals: TopSignals, widths: Mapping[str, int]) -> ReplayBench | None:
    """Return the bench for the recorded signals that exist under the top, or None if its ports are no plain vectors."""
    top = signals.body.name
    ports = shape_of(project, top)
    if not all(pin.width for pin in ports.pins):
        return None
    inputs, usable, nets = {pin.name for pin in ports.inputs}, {}, set()
    for path, width in widths.items():
        name = re.sub(r"(?:\[\d+\])+$", "", path.partition(".")[2])
        if width and _NAME.fullmatch(path) and (symbol := look_up(signals.body, name)) is not None:
            usable[path] = width
            if symbol.kind.name == "Net" and name not in inputs:
                nets.add(path)
    return ReplayBench(project, top, ports, usable, frozenset(nets), signals)


def _base(path: str) -> str:
    """Return a signal's name from inside the top, without an index."""
    return path.partition(".")[2].partition("[")[0]


def _case(row: ReplayRow) -> _Case:
    return row.action, row.path, row.low, len(row.bits) or 1


def _operands(row: ReplayRow) -> str:
    timing = f"{row.half_period:0{_DELAY_BITS}b}{row.toggles:0{_COUNT_BITS}b}" if row.toggles else ""
    return timing + row.reach + row.bits


def _table(rows: Sequence[ReplayRow], numbers: Mapping[_Case, int], width: int) -> list[str]:
    lines, now = [], 0
    for row in rows:
        delay = max(sum(row.moment) - now, 0)
        now += delay
        bits = re.sub("[^01z]", "x", _operands(row)).rjust(width, "0")
        lines.append(f"{numbers[_case(row)]:0{_CASE_BITS}b}{delay:0{_DELAY_BITS}b}{bits}\n")
    return lines
