"""From a table's headings to the module's ports, and from its cells to their bits."""

import re
from collections.abc import Sequence
from difflib import get_close_matches

from autochip_lsp.errors import SetupError
from autochip_lsp.rtl.ports import Pin, PortList
from autochip_lsp.testbench.generate.vectors.table import UNREADABLE, Heading, Table
from autochip_lsp.testbench.generate.vectors.values import BadValue, is_bare_hex, read_column

_FOR_PEOPLE = re.compile(
    r"#.*|(?:comment|note|remark|description|name|cycle|time|step|row|case|test|vector|index|id|no|nr)s?\b.*", re.I
)
PULSE = "c"


class BadTable(SetupError):
    def __init__(self, line: int, message: str) -> None:
        super().__init__(message, "bad-vectors")
        self.line = line


def shape_from(table: Table, clocks: Sequence[str]) -> PortList:
    """The ports of a module that has no header yet, if the headings say all that there is to say of them."""
    pins = [Pin(name, "input", 1) for name in clocks if all(heading.name != name for heading in table.headings)]
    for number, heading in enumerate(table.headings):
        if not heading.text or _FOR_PEOPLE.fullmatch(heading.text):
            continue
        bits = all(re.fullmatch(r"[01xzc^-]?", cell, re.IGNORECASE) for cell in _cells(table, number))
        if not heading.name or not heading.direction or not (heading.bounds or bits):
            raise BadTable(
                table.line,
                f"The direction or width of `{heading.text}` cannot be told. Write the module's header, or head the "
                "columns as ports are declared: `input [3:0] a`, `output y`.",
            )
        left, right = map(int, re.findall(r"\d+", heading.bounds or "0:0"))
        pins.append(Pin(heading.name, heading.direction, abs(left - right) + 1, heading.bounds))
    return PortList(tuple(pins))


def read_columns(table: Table, shape: PortList, clocks: Sequence[Pin]) -> dict[Pin, list[str]]:
    """The bits of each port in each row. A clock's may be `PULSE`."""
    places: dict[Pin, int] = {}
    for number, heading in enumerate(table.headings):
        if pin := _pin(table, heading, number, shape):
            if pin in places:
                raise BadTable(table.line, f"Two columns are for `{pin.name}`. Remove one.")
            places[pin] = number
    for row in table.rows:
        if row.cells == UNREADABLE:
            raise BadTable(row.line, "A quote in this row is not closed. Close it, or remove it.")
        if any(row.cells[len(table.headings) :]) and not _FOR_PEOPLE.fullmatch(table.headings[-1].text):
            raise BadTable(row.line, "This row has more values than there are headings. Remove some, or add a heading.")
    cells = {pin: _cells(table, number) for pin, number in places.items()}
    plain = [pin for pin, number in places.items() if pin not in clocks and not table.headings[number].base]
    hex_nearby = any(is_bare_hex(cell) for pin in plain for cell in cells[pin])
    columns = {}
    for pin, number in places.items():
        pulses = [pin in clocks and cell.lower() in ("c", "p", "^", "↑", "↓") for cell in cells[pin]]
        values = ["0" if pulse else cell for pulse, cell in zip(pulses, cells[pin], strict=True)]
        try:
            bits = read_column(pin.name, values, pin.width, table.headings[number].base, hex_nearby)
        except BadValue as error:
            raise BadTable(table.rows[error.row].line, str(error)) from error
        columns[pin] = [PULSE if pulse else value for pulse, value in zip(pulses, bits, strict=True)]
    return columns


def _cells(table: Table, number: int) -> list[str]:
    return [row.cells[number] if number < len(row.cells) else "" for row in table.rows]


def _pin(table: Table, heading: Heading, number: int, shape: PortList) -> Pin | None:
    """None for a column that is only there for people. Any other that went unused would be a check that is not made."""
    exact = [pin for pin in shape.pins if pin.name == heading.name]
    fitting = exact or [pin for pin in shape.pins if pin.name.lower() == heading.name.lower()]
    if len(fitting) == 1:
        pin = fitting[0]
        if pin.direction == "inout" or not pin.width:
            raise BadTable(table.line, f"`{pin.name}` is no plain input or output. Use a self-checking @testbench.")
        if heading.bounds not in ("", pin.range):
            declared = pin.range or "one bit"
            raise BadTable(
                table.line, f"`{heading.text}` is not the whole of `{pin.name}`, which is {declared}. Correct it."
            )
        return pin
    if _FOR_PEOPLE.fullmatch(heading.text) or not (heading.text or (number and any(_cells(table, number)))):
        return None
    names = [pin.name for pin in shape.pins]
    close = get_close_matches(heading.name or heading.text, names, 1)
    cure = f"Did you mean `{close[0]}`?" if close else f"Head it with one of {', '.join(names)}, or with `note`."
    what = f"The column `{heading.text}` is no port" if heading.text else f"Column {number + 1} has no heading"
    raise BadTable(table.line, f"{what}. {cure}")
