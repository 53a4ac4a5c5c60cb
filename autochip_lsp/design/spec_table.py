"""A table of expected values inside a module's comment."""

import re
from collections.abc import Iterator

from autochip_lsp.design.design_file import Design, comment_lines
from autochip_lsp.design.directives import Directive
from autochip_lsp.design.project import Oracle
from autochip_lsp.errors import SetupError
from autochip_lsp.text import lines
from autochip_lsp.text.diagnostic import Place
from autochip_lsp.verilog import scanner
from autochip_lsp.verilog.module_interface import interface

_VALUE = re.compile(r"(?<![\w$'])(?:-?[\d'][\w']*|[xX][01xX]*(?![\w$])|-(?![->]))")
_RULE = re.compile(r"[-=+:|\s]*--[-=+:|\s]*")
_Line = tuple[int, str]
"""A line of the comment, with its offset in the file."""


def table_below(design: Design, directive: Directive, place: Place) -> Oracle | None:
    """Return the table between a directive and the next one."""
    end = min((d.start for d in design.directives if d.start > directive.start), default=len(design.text))
    below = [(at, line) for at, line in _comment(design) if directive.end <= at and at + len(line) < end]
    rows = list(_rows(below[1:], 2))
    return _table(design, place, below[0], rows, below[1 + len(rows) :]) if rows else None


def spec_table(design: Design) -> Oracle | None:
    """Return a table in the spec that needs no directive: a line of port names, with an output, over lines of values."""
    comment = _comment(design)
    for number, (_, line) in enumerate(comment):
        if columns := _columns(design, line):
            rows = list(_rows(comment[number + 1 :], columns))
            if rows and len(_VALUE.findall(rows[0][1])) >= columns - 1:
                return _table(design, design.place, comment[number], rows, comment[number + 1 + len(rows) :])
    return None


def _comment(design: Design) -> list[_Line]:
    start = max((span.end for span in scanner.modules(design.text) if span.end <= design.start), default=0)
    found = comment_lines(design.text, start, design.start)
    return [(offset, line) for offset, line in found if _cells(line) and not _RULE.fullmatch(line)]


def _columns(design: Design, line: str) -> int:
    """Return how many ports a line names, if it could head a table."""
    ports = interface(design.module).ports
    words = re.findall(scanner.NAME, re.sub(r"\(\w+\)", "", line.lower()))
    named = [word for word in words if any(port.name.lower() == word for port in ports)]
    has_output = any(port.direction == "output" and port.name.lower() in named for port in ports)
    prose = len(named) < max(2, len(words) - 2) or re.search(r"[^-=]=[^>]|\.\s*$", line)
    return len(named) if has_output and not prose else 0


def _cells(line: str) -> list[str]:
    return re.findall(r"[^\s|,;]+", line)


def _numbers(line: str) -> int:
    return sum(bool(_VALUE.fullmatch(cell) or re.fullmatch("[0-9a-fA-F]+", cell)) for cell in _cells(line))


def _rows(comment: list[_Line], columns: int) -> Iterator[_Line]:
    """Yield a table's rows, up to the next prose.

    A row with a slip in it still belongs to the table, where it is reported.
    """
    for offset, line in comment:
        numbers, cells = _numbers(line), len(_cells(line))
        is_sentence = line.rstrip().endswith(".") and numbers * 2 < cells
        if "|" not in line and (is_sentence or numbers < min(max(columns - 1, 2), (cells + 1) // 2)):
            return
        yield offset, line


def _later_rows(design: Design, heading: str, width: int, rest: list[_Line]) -> Iterator[_Line]:
    """Yield the rows that follow a remark or a repeated heading. To drop them would be to pass without them."""
    ours = True
    for number, (offset, line) in enumerate(rest):
        above_values = any(_VALUE.match(_cells(below)[0]) for _, below in rest[number + 1 : number + 2])
        if _cells(line) == _cells(heading):
            ours = True
        elif _columns(design, line) and above_values:
            raise SetupError(
                f"The spec has a second table of ports at line {lines.position(design.text, offset)[0]}, with other "
                "columns than the first. Join the two, with `x` for a value that does not matter.",
                "bad-vectors",
            )
        elif _numbers(line) >= max(width, len(_cells(line)) - 2) and _VALUE.match(_cells(line)[0]):
            yield from [(offset, line)] * ours
        elif "|" in line and not _VALUE.search(line):
            ours = False  # a table of something else


def _table(design: Design, place: Place, heading: _Line, rows: list[_Line], rest: list[_Line]) -> Oracle:
    """Return the table as an oracle. Its text has each row where the file has it, and nothing else."""
    later = _later_rows(design, heading[1], max(_numbers(rows[0][1]), 2), rest)
    text, done = "", 0
    for offset, line in (heading, *(row for row in rows if _cells(row[1]) != _cells(heading[1])), *later):
        text, done = text + scanner.blank(design.text[done:offset]) + line, offset + len(line)
    return Oracle("vectors", design.name, place, design.path, {design.path: text})
