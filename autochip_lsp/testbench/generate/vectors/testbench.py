"""A testbench that plays a table of inputs and expected outputs."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import product

from autochip_lsp.design.project import Oracle, Project
from autochip_lsp.rtl.clocks_resets import Timing, find_timing
from autochip_lsp.rtl.ports import Pin, PortList, parameter_values
from autochip_lsp.testbench.generate.generated_bench import Bench, design_shape, with_testbench
from autochip_lsp.testbench.generate.scoreboard import TOP, Checker, instance, parameters, quoted
from autochip_lsp.testbench.generate.vectors.columns import PULSE, BadTable, read_columns, shape_from
from autochip_lsp.testbench.generate.vectors.table import Table, read_table
from autochip_lsp.testbench.log import verilogeval
from autochip_lsp.text.diagnostic import Place

FAILED_ROW = re.compile(rf"{verilogeval.HINT} Row (\d+): (.+) is ([01xz]+), expected ([01xz]+)(?:, with (.*))?")
_MAX_TOLD = 100
_MAX_TRIED_BITS = 4
_MAX_ROWS = 100_000


def vectors_bench(project: Project, oracle: Oracle) -> Bench:
    text, design, values = oracle.texts[oracle.path], project.design, parameter_values(project)
    shape = design_shape(project, oracle.subject) if design.module else PortList()
    table = _table(text, shape)
    if not design.module:
        shape = shape_from(table, [name for name in project.values("clock") if name.lower() != "none"])
        project = replace(project, header=shape.header(design.name, {}))
    timing = find_timing(project, oracle.subject, shape)
    timing = replace(timing, clocks=tuple(clock for clock in timing.clocks if not clock.select))
    columns = read_columns(table, shape, [clock.pin for clock in timing.clocks])
    checked = [pin for pin in shape.outputs if any(set(bits) != {"x"} for bits in columns.get(pin, ()))]
    _require_complete(table, shape, timing, columns, checked)
    checker = Checker(checked, any("z" in bits for pin in checked for bits in columns[pin]))
    ends = [(pin, pin.signal("in_")) for pin in shape.inputs] + [(pin, checker.name("got", pin)) for pin in checked]
    inputs = [pin for pin in shape.inputs if pin in columns]
    before = [value.lower() for value in project.values("sample")][-1:] == ["before"]
    lines = [
        f"module {TOP};",
        *parameters(values),
        *checker.declarations(),
        *(f"reg [{pin.width - 1}:0] {checker.name('want', pin)};" for pin in checked),
        *_signals(shape, timing),
        instance(f"{oracle.subject} {shape.overrides({name: name for name in values})}", "autochip_design", ends),
        *_row_task(inputs, timing, checker, before),
        "initial begin",
        *_start(timing, inputs),
        *_calls(len(table.rows), columns, inputs, timing, checked),
        "$finish;",
        "end",
        *checker.report(),
        "endmodule",
    ]
    rows = tuple(Place.of_line(oracle.path, text, row.line) for row in table.rows)
    when = f" {'before' if before else 'after'} the clock edge" * any(c.pin not in columns for c in timing.clocks)
    unchecked = tuple(pin.name for pin in shape.outputs if pin not in checked)
    return Bench(with_testbench(project, oracle, lines), when, rows, unchecked)


def _table(text: str, shape: PortList) -> Table:
    names = [pin.name for pin in shape.pins]
    table = read_table(text, names)
    if table is None:
        wanted = f": {', '.join(names)}" if names else ""
        first = text[: len(text) - len(text.lstrip())].count("\n") + 1
        raise BadTable(first, f"No row of the table names the ports. Save it as CSV, with a row of headings{wanted}.")
    if not 0 < len(table.rows) <= _MAX_ROWS:
        raise BadTable(
            table.line, f"The table has {len(table.rows)} rows under its headings. Give it 1 to {_MAX_ROWS}."
        )
    return table


def _require_complete(
    table: Table, shape: PortList, timing: Timing, columns: Mapping[Pin, list[str]], checked: list[Pin]
) -> None:
    driven = [*columns, *(clock.pin for clock in timing.clocks), *(reset.pin for reset in timing.resets)]
    if missing := [pin.name for pin in shape.inputs if pin not in driven]:
        cure = "Add one, with x where it does not matter; if it is the clock, name it with @clock."
        raise BadTable(table.line, f"The table has no column for the input `{missing[0]}`. {cure}")
    if not checked:
        names = ", ".join(pin.name for pin in shape.outputs)
        raise BadTable(table.line, f"The table expects nothing of any output. Give values for one of: {names}.")
    for clock in timing.clocks:
        levels = columns.get(clock.pin, [PULSE])
        if PULSE not in levels and len(set(levels)) < 2:
            cure = "Write C for a pulse, or leave the column out for one pulse in each row."
            raise BadTable(table.line, f"The clock `{clock.pin.name}` never changes. {cure}")


def _signals(shape: PortList, timing: Timing) -> Iterator[str]:
    idle = {clock.pin: f" = {int(not clock.rising)}" for clock in timing.clocks}
    yield from (f"reg [{pin.width - 1}:0] {pin.signal('in_')}{idle.get(pin, '')};" for pin in shape.inputs)
    yield "integer told = 0, last = 0;"


def _edges(timing: Timing, active: bool, only: list[Pin] | None = None) -> str:
    """With `only`, of those clocks just the ones for which the row has a pulse."""
    statements = []
    for clock in timing.clocks:
        test = f"if ({clock.pin.signal('to_')} === 1'bz) " if only and clock.pin in only else ""
        statements.append(f"{test}{clock.pin.signal('in_')} = {int(clock.rising == active)};")
    return f"begin {' '.join(statements)} end"


def _row_task(inputs: list[Pin], timing: Timing, checker: Checker, before: bool) -> Iterator[str]:
    """The data changes first, then a clock that the table gives as a level, then one that pulses."""
    clocks = [clock.pin for clock in timing.clocks]
    data = [pin for pin in inputs if pin not in clocks]
    formals = [f"input [{pin.width - 1}:0] {pin.signal('to_')}" for pin in (*inputs, *checker.outputs)]
    levels = [(pin.signal("in_"), pin.signal("to_")) for pin in inputs if pin in clocks]
    given = ", with " + " ".join(f"{quoted(pin.name)}=%b" for pin in data) if data else ""
    told = {}
    for pin in checker.outputs:
        shown = ", ".join([checker.name("got", pin), checker.name("want", pin), *(one.signal("in_") for one in data)])
        said = f'$display("{verilogeval.HINT} Row %0d: {quoted(pin.name)} is %b, expected %b{given}", row, {shown});'
        told[pin] = f"if (told < {_MAX_TOLD} && row != last) {said}"
    pulse = f"#2 {_edges(timing, True, inputs)}"
    yield f"task autochip_row({', '.join(['input integer row', *formals])}); begin"
    yield " ".join(f"{pin.signal('in_')} = {pin.signal('to_')};" for pin in data)
    yield " ".join(f"{checker.name('want', pin)} = {pin.signal('to_')};" for pin in checker.outputs)
    yield " ".join(["#2;", *(f"if (^{to} !== 1'bx) {own} = {to};" for own, to in levels)])
    yield "#4;" if before else f"{pulse} #4;"
    yield from checker.sample(told)
    yield "told = told + (differs && row != last); last = differs ? row : last;"
    yield f"{pulse * before} #2 {_edges(timing, False, inputs)} #10;"
    yield "end endtask"


def _start(timing: Timing, inputs: list[Pin]) -> Iterator[str]:
    """A reset that the table does not drive is applied once, before the first row."""
    yield "#1;"
    if resets := [reset for reset in timing.resets if reset.pin not in inputs]:
        special = [*(clock.pin for clock in timing.clocks), *(reset.pin for reset in resets)]
        yield " ".join(f"{pin.signal('in_')} = 0;" for pin in inputs if pin not in special)
        yield " ".join(f"{reset.pin.signal('in_')} = {reset.active};" for reset in resets)
        yield f"repeat (2) begin #4 {_edges(timing, True)} #4 {_edges(timing, False)} #2; end"
        yield " ".join(f"{reset.pin.signal('in_')} = {1 - reset.active};" for reset in resets)


def _calls(
    count: int, columns: Mapping[Pin, list[str]], inputs: list[Pin], timing: Timing, checked: list[Pin]
) -> Iterator[str]:
    clocks = [clock.pin for clock in timing.clocks]
    for row in range(count):
        wanted = [f"{pin.width}'b{columns[pin][row]}" for pin in checked]
        free = sum(columns[pin][row].count("x") for pin in inputs)
        # An input that does not matter must not matter whatever it is. With a clock, a row can be played only once.
        every = not clocks and free <= _MAX_TRIED_BITS
        fills = map("".join, product("01", repeat=free)) if every else ["x" * free] * (1 if clocks else 16)
        pattern = " ".join(columns[pin][row] for pin in inputs).replace("x", "{}")
        for fill in fills:
            cells = zip(inputs, pattern.format(*fill).split(), strict=True)
            given = [f"1'b{bits.replace(PULSE, 'z')}" if pin in clocks else _value(bits) for pin, bits in cells]
            yield f"autochip_row({', '.join([str(row + 1), *given, *wanted])});"


def _value(bits: str) -> str:
    fixed = f"{len(bits)}'b{bits.replace('x', '0')}"
    if "x" not in bits:
        return fixed
    noise = ", ".join(["$random ^ ($random >> 11)"] * -(-len(bits) // 32))
    return f"{fixed} | {len(bits)}'b{re.sub('[^x]', '0', bits).replace('x', '1')} & {{{noise}}}"
