"""Finding the headings and rows of a table, as a spreadsheet saves it or as it is typed into a comment."""

import csv
import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from autochip_lsp.testbench.generate.vectors.values import BASES, is_value
from autochip_lsp.text import lines

UNREADABLE = ("\0",)
_END = "\x03"
_DIVIDERS = ("|", "||", "->", "=>", "→")
_HEADING = re.compile(
    r"(?:(?P<direction>in|out)(?:put)?(?:\s*:\s*|\s+|(?=\[)))?(?P<before>\[\d+:\d+\])?\s*(?P<name>[a-z_][\w$]*)"
    rf"\s*(?P<after>\[\d+:\d+\])?(?:\s*[(\[:\s]\s*(?P<base>{'|'.join(BASES)})\s*[)\]]?)?",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Heading:
    text: str
    name: str = ""
    direction: str = ""
    bounds: str = ""
    base: int | None = None


@dataclass(frozen=True)
class VectorRow:
    line: int
    cells: tuple[str, ...]


@dataclass(frozen=True)
class Table:
    line: int
    """Of the headings."""
    headings: tuple[Heading, ...]
    rows: tuple[VectorRow, ...]


def read_table(text: str, ports: Sequence[str]) -> Table | None:
    """The delimiter and the row that name the most ports win; with no ports, those that give the most columns."""
    known = {name.lower() for name in ports}
    best, most = None, 0
    for delimiter in ",;\t| ":
        rows = list(_rows(text, delimiter))
        for number, row in enumerate(rows[:50]):
            below = rows[number + 1].cells if number + 1 < len(rows) else ()
            commented = row.cells[0] in ("#", "//") and len(below) < len(row.cells)
            headings = _headings(row.cells[commented:])
            named = sum(h.name.lower() in known if known else bool(h.name) for h in headings)
            if named > most and (known or sum(map(is_value, below)) >= max(named - 1, 1)):
                body = [r for r in rows[number + 1 :] if r.cells != row.cells and not _is_remark(r.cells)]
                best, most = Table(row.line, headings, tuple(body)), named
    return best and _without_dividers(best)


def _rows(text: str, delimiter: str) -> Iterator[VectorRow]:
    source = lines.split(unicodedata.normalize("NFKC", text).replace("\0", " "))
    if delimiter == " ":
        spaced = (re.sub(r"\|+|[-=]>|→", r" \g<0> ", re.sub(r"\s+(?=[(\[])", "", line)) for line in source)
        source = [" ".join(line.split()) for line in spaced]
    # A quote that is never closed swallows every later row, and this last line with them.
    reader, line = csv.reader([*source, _END], delimiter=delimiter, skipinitialspace=True), 1
    try:
        for cells in reader:
            if cells and cells[-1].endswith(_END):
                yield from [VectorRow(line, UNREADABLE)] * (cells != [_END])
                return
            cleaned = tuple(cell.strip().strip("`") for cell in cells)
            # A rule under the headings has runs of dashes, where a don't-care has one.
            is_rule = re.fullmatch(r"[-=+:|\s]*", "".join(cleaned)) and any(
                re.search("--|==|:-|-:", c) for c in cleaned
            )
            if any(cleaned) and not is_rule:
                yield VectorRow(line, cleaned)
            line = reader.line_num + 1
    except csv.Error:
        yield VectorRow(line, UNREADABLE)


def _is_remark(cells: tuple[str, ...]) -> bool:
    """`#3` may be a case's name, and `#REF!` is a spreadsheet's error."""
    filled = [cell for cell in cells if cell]
    return bool(re.match(r"//|#(?:\s|$)", filled[0])) or (filled[0].startswith("#") and len(filled) == 1)


def _headings(cells: tuple[str, ...]) -> tuple[Heading, ...]:
    headings = []
    for cell in cells:
        if found := _HEADING.fullmatch(cell.lstrip("#/ ")):
            direction = f"{found['direction'].lower()}put" if found["direction"] else ""
            bounds, base = found["before"] or found["after"] or "", BASES.get((found["base"] or "").lower())
            headings.append(Heading(cell, found["name"], direction, bounds, base))
        else:
            headings.append(Heading(cell))
    return tuple(headings)


def _without_dividers(table: Table) -> Table:
    """One divider among the headings has the inputs on its left."""
    headings = table.headings
    inner = [n for n, heading in enumerate(headings[1:-1], 1) if heading.text in _DIVIDERS]
    if len(inner) == 1:
        sides = ("input" if n < inner[0] else "output" for n in range(len(headings)))
        headings = tuple(replace(h, direction=h.direction or side) for h, side in zip(headings, sides, strict=True))
    places = {n for n, heading in enumerate(headings) if heading.text in _DIVIDERS}

    def kept(cells: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(c for n, c in enumerate(cells) if c not in _DIVIDERS and not (n in places and not c))

    rows = tuple(VectorRow(row.line, kept(row.cells)) for row in table.rows)
    return Table(table.line, tuple(h for n, h in enumerate(headings) if n not in places), rows)
