"""Turning a golden log into checks, so that a line which differs can be explained like any mismatch.

Each print of an output gets a comparison with the value that the golden log shows in its place.
"""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from autochip_lsp.testbench.analysis.program import BenchStatement, Expr
from autochip_lsp.testbench.analysis.testbench import TestbenchAnalysis
from autochip_lsp.testbench.monitors.wrapping import Wrapping
from autochip_lsp.text import edits
from autochip_lsp.verilog import scanner

_FORMAT = re.compile(r"%-?[\d.]*([a-zA-Z])")
_BASES = {"b": "b", "o": "o", "d": "d", "h": "h", "x": "h"}
# A field takes only what its format can print, so that a heading such as `time, y` is no row.
_DECIMAL, _HEX, _TEXT = r"-?[\d.xzXZ]++(?:e[+-]\d+)?", r"[\da-fA-FxzXZ]++", r"[\w.]*+(?: [munpf]?s\b)?"
_FIELDS = {"h": _HEX, "x": _HEX, **dict.fromkeys("tsmcvp", _TEXT)}
_MOST_ROWS = 2000
_Row = tuple[str, ...]


@dataclass(frozen=True)
class _Layout:
    """How a print's line looks."""

    pattern: str
    bases: tuple[str, ...]
    """For each field, the base of the output that it shows; empty for anything else."""

    def rows(self, lines: Sequence[str]) -> list[_Row]:
        pattern = re.compile(self.pattern)
        found = (pattern.fullmatch(line) for line in lines if len(line) < 1000)
        return [match.groups() for match in found if match][:_MOST_ROWS]

    def stimulus(self, row: _Row) -> _Row:
        return tuple(field for field, base in zip(row, self.bases, strict=True) if not base)


def with_golden_checks(
    analysis: TestbenchAnalysis, texts: dict[Path, str], golden: Sequence[str], actual: Sequence[str]
) -> dict[Path, str]:
    """Return the changed files of the testbench. They are none if no print shows an output as a plain number."""
    groups: dict[tuple[str, _Layout], list[tuple[BenchStatement, list[Expr]]]] = defaultdict(list)
    for statement in analysis.flow.program.statements():
        if (found := _layout(analysis, statement)) and any(found[0].bases):
            groups[statement.body.process.module, found[0]].append((statement, found[1]))
    wrapping, members = Wrapping(analysis.flow.program, texts), defaultdict[str, str](str)
    for number, ((module, layout), prints) in enumerate(groups.items()):
        name, rows = f"autochip_golden{number}", _expected(layout, layout.rows(golden), layout.rows(actual))
        columns = [column for column, base in enumerate(layout.bases) if base]
        members[module] += f" integer {name} = 0; reg {name}_settled = 0; "
        members[module] += "".join(
            _table(f"{name}_{n}", prints[0][1][n].code, [row and row[n] for row in rows], layout.bases[n])
            for n in columns
        )
        has_row = " && ".join(
            [f"{name} < {len(rows)}", *[f"{name} != {n}" for n, row in enumerate(rows) if row is None][:200]]
        )
        for statement, values in prints:
            checks = " ".join(f"if ({values[n].code} !== {name}_{n}({name})) $error;" for n in columns)
            step = f"if ({has_row}) begin {checks} end {name} = {name} + 1;"
            assert statement.span and statement.expr
            if statement.expr.name == "$display":
                wrapping.add(statement.span, f"begin {step}", "end")
                continue
            settle = f"repeat (4) begin {name}_settled <= !{name}_settled; @({name}_settled); end"
            changes = " or ".join(one.code for one in values if one.op == "name" and one.code)
            again = (
                f"forever begin {settle} {step} @({changes}); end"
                if statement.expr.name == "$monitor"
                else f"begin {settle} {step} end"
            )
            wrapping.add(statement.span, f"begin fork {again} join_none", "end")
    changed = {path: edits.apply(texts[path], changes) for path, changes in wrapping.edits().items()}
    for path, text in (texts | changed).items():
        ends = [
            (text.rfind("endmodule", one.start, one.end), members[one.name])
            for one in scanner.modules(text)
            if one.name in members
        ]
        if ends:
            changed[path] = edits.apply(text, [edits.TextEdit(at, at, added) for at, added in ends])
    return changed


def _layout(analysis: TestbenchAnalysis, statement: BenchStatement) -> tuple[_Layout, list[Expr]] | None:
    """Return the layout of a print of one line, and the value in each of its fields."""
    call = statement.expr
    if (
        statement.kind != "call"
        or not (call and statement.span)
        or call.name not in ("$display", "$monitor", "$strobe")
    ):
        return None
    pattern, fields, waiting = "", list[tuple[str, Expr]](), list(call.args)
    while waiting:
        one = waiting.pop(0)
        pieces = _FORMAT.split(one.name) if one.op == "string" else ["", "d", ""]
        waiting[:0] = [] if one.op == "string" else [one]
        for position, piece in enumerate(pieces):
            if position % 2 == 0:
                words = re.sub(r"\\[nt]", " ", piece).replace("%%", "%").replace('\\"', '"').split()
                pattern += "".join(rf"\s*{re.escape(word)}" for word in words)
            else:
                value = waiting.pop(0) if waiting and piece != "m" else Expr("const")
                pattern += rf"\s*+({_FIELDS.get(piece.lower(), _DECIMAL)})"
                is_output = value.code and analysis.flow.carried(value) and analysis.flow.is_pure(value)
                fields.append((_BASES.get(piece.lower(), "") if is_output else "", value))
    return _Layout(rf"{pattern}\s*", tuple(base for base, _ in fields)), [value for _, value in fields]


def _expected(layout: _Layout, golden: list[_Row], actual: list[_Row]) -> list[_Row | None]:
    """Return for each line that was printed the golden one with the same time and inputs, if there is one."""
    by_stimulus = {layout.stimulus(row): row for row in reversed(golden)}
    rows: list[_Row | None] = []
    for number, row in enumerate(actual):
        aligned = number < len(golden) and layout.stimulus(golden[number]) == layout.stimulus(row)
        rows.append(golden[number] if aligned else by_stimulus.get(layout.stimulus(row)))
    return rows


def _table(name: str, shown: str, values: Sequence[str | _Row | None], base: str) -> str:
    """Return a function from a line's number to its value, as wide as what is shown."""
    arms = []
    for number, value in enumerate(values):
        if isinstance(value, str) and re.fullmatch(r"-?[\da-fA-F]+|[\da-fxz]+", value):
            literal = f"-1024'd{value[1:]}" if value[0] == "-" else f"1024'{base}{value}"
            arms.append(f"{number}: {name} = {literal};")
    return f"function [$bits({shown})-1:0] {name}(input integer n); case (n) {' '.join(arms)} default: {name} = {shown}; endcase endfunction "
