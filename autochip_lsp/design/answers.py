"""Answers: single test vectors that the user gave in reply to a question, kept in a file beside the testbench.

One line is one answer, such as `alu: op=3 a=5 b=5 -> y=5`. With a clock, `;` separates the cycles from power-on,
`*N` repeats one, and an input keeps its value until it is named again:
`counter @(posedge clk): rst=1 en=0; rst=0 en=1 *3 -> q=3`.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path

from autochip_lsp import textfile
from autochip_lsp.errors import SetupError
from autochip_lsp.text import lines
from autochip_lsp.text.diagnostic import Diagnostic, Place
from autochip_lsp.verilog.scanner import NAME

VERSION = 1
HEADING = f"# AutoChip answers, version {VERSION}. Each line is a test vector that the design must also pass."
MOST_CYCLES = 20_000
_LINE = re.compile(
    rf"(?P<module>{NAME})\s*(?:@\s*\((?P<clocks>[^()]*)\))?\s*:(?P<rows>[^>]*)->\s*(?P<output>{NAME})\s*"
    r"(?P<relation>!?=)\s*(?P<values>\w+(?:\s*,\s*\w+)*)(?P<before>\s+before the edge)?"
)
_ROW = re.compile(rf"((?:\s*{NAME}\s*=\s*\w+(?!\w)\s*,?)*)\s*(?:\*\s*(\d{{1,9}}))?\s*")
_EXAMPLE = "Write it as in `alu: a=5 b=5 -> y=1`, or delete the line."

Row = tuple[int, ...]
Edge = tuple[str, bool]
"""A clock's name, and whether its rising edge is the active one."""


@dataclass(frozen=True)
class Vector:
    """Inputs for one module from power-on, and the moment at which its outputs are read."""

    module: str
    inputs: tuple[str, ...]
    rows: tuple[Row, ...]
    """The value of each input, in each cycle."""
    clocks: tuple[Edge, ...] = ()
    before_edge: bool = False
    """Whether the outputs are read before the last cycle's clock edge."""

    def __str__(self) -> str:
        edges = ", ".join(f"{'posedge' if rising else 'negedge'} {name}" for name, rising in self.clocks)
        cycles, last = [], None
        for row, same in groupby(self.rows):
            count = len(list(same))
            changed = [n for n, value in enumerate(row) if last is None or value != last[n]]
            words = [f"{self.inputs[n]}={number(row[n])}" for n in changed]
            cycles.append(" ".join([*words, f"*{count}"] if count > 1 or not words else words))
            last = row
        return f"{self.module}{f' @({edges})' if edges else ''}: {'; '.join(cycles)}"


@dataclass(frozen=True)
class Answer:
    vector: Vector
    output: str
    values: tuple[int, ...]
    excludes: bool = False
    """Whether the output must be none of `values`. Otherwise it must be the only one."""
    place: Place | None = field(default=None, compare=False)
    """Its line, once it is kept."""

    def __str__(self) -> str:
        expected = f"{self.output}{'!=' if self.excludes else '='}{','.join(map(number, self.values))}"
        return f"{self.vector} -> {expected}{' before the edge' if self.vector.before_edge else ''}"

    def accepts(self, bits: str) -> bool:
        """Return True if an output with these bits agrees. Unknown bits never do."""
        return bits.isdigit() and (int(bits, 2) in self.values) != self.excludes


def number(value: int) -> str:
    return str(value) if value < 4096 else hex(value)


def read_number(text: str) -> int:
    """Read `12`, `0x1f`, `0b101` or Verilog's `8'h1f`. Raises ValueError."""
    based = re.fullmatch(r"\d*'([bodh])(\w+)", text.lower())
    if based:
        return int(based[2], {"b": 2, "o": 8, "d": 10, "h": 16}[based[1]])
    return int(text, 10 if text.isdigit() else 0)


def read_answer(text: str, place: Place | None = None) -> Answer:
    found = _LINE.fullmatch(text.strip())
    try:
        if found is None:
            raise ValueError
        edges = [edge.split() for edge in (found["clocks"] or "").split(",") if edge.strip()]
        clocks = tuple((name, bool(("negedge", "posedge").index(edge))) for edge, name in edges)
        values = tuple(read_number(value.strip()) for value in found["values"].split(","))
        if len(values) > 1 and found["relation"] == "=":
            raise ValueError
        vector = Vector(found["module"], *_rows(found["rows"]), clocks, bool(found["before"] and clocks))
    except ValueError:
        raise SetupError(f"The answer `{text.strip()[:80]}` cannot be read. {_EXAMPLE}", "bad-answer") from None
    return Answer(vector, found["output"], values, found["relation"] == "!=", place)


def _rows(text: str) -> tuple[tuple[str, ...], tuple[Row, ...]]:
    held: dict[str, int] = {}
    rows: list[dict[str, int]] = []
    for cycle in text.split(";"):
        found = _ROW.fullmatch(cycle)
        if found is None or not 0 < (count := int(found[2] or 1)) <= MOST_CYCLES - len(rows):
            raise ValueError
        held = held | {name: read_number(value) for name, value in re.findall(rf"({NAME})\s*=\s*(\w+)", found[1])}
        rows += [held] * count
    return tuple(held), tuple(tuple(row.get(name, 0) for name in held) for row in rows)


def answers_path(test: Path) -> Path:
    """Return where the answers are kept for a testbench, a reference or a table."""
    return test.with_suffix(".answers")


def read_answers(path: Path, text: str) -> tuple[tuple[Answer, ...], tuple[Diagnostic, ...]]:
    """Return the answers of a file, and an error for each line that cannot be read."""
    answers, problems = [], []
    for count, line in enumerate(lines.split(text), 1):
        place = Place.of_line(path, text, count)
        try:
            if (version := re.match(r"# AutoChip answers, version (\d{1,9})", line)) and int(version[1]) > VERSION:
                raise SetupError(f"{path.name} was written by a later AutoChip. Upgrade it.", "bad-answer")
            if content := re.split("#|//", line)[0].strip():
                answers.append(read_answer(content, place))
        except SetupError as error:
            problems.append(Diagnostic(place, "error", error.code, str(error)))
    return tuple(answers), tuple(problems)


def keep_answers(path: Path, answers: Iterable[Answer]) -> None:
    """Add to the file those answers that it lacks. What it holds stays as it is."""
    file = textfile.read(path) if path.exists() else textfile.TextFile(f"{HEADING}\n")
    known, ending = read_answers(path, file.text)[0], lines.newline(file.text)
    added = "".join(f"{answer}{ending}" for answer in dict.fromkeys(answers) if answer not in known)
    gap = "" if file.text.endswith(("\n", "\r")) or not file.text else ending
    try:
        textfile.write_atomically(path, file.encode(file.text + gap + added))
    except OSError as error:
        raise SetupError(f"Cannot write {path}: {error.strerror}. Check its permissions.", "not-written") from error
