"""What one search of a bench came to."""

import csv
import io
import json
import math
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field, fields
from typing import Any

from autochip_lsp.api.models import Usage

VERSION = 1
_NOT_IN_CSV = ("module", "scores")


@dataclass(frozen=True)
class Charge:
    """One request's part of the bill."""

    model: str
    usage: Usage
    cost: float | None


@dataclass(frozen=True)
class TaskResult:
    task: str
    arm: str
    status: str
    category: str = ""
    score: float = -1.0
    solved_without_repair: bool | None = False
    """None where only replies that were never paid for could tell."""
    stimulus: str | None = None
    stop_reason: str | None = None
    author: str | None = None
    depth: int | None = None
    queries: int = 0
    queries_by_model: dict[str, int] = field(default_factory=dict)
    input_tokens: int = 0
    output_tokens: int = 0
    cost_usd: float | None = 0.0
    cost_estimated: bool = False
    seconds: float = 0.0
    steps: tuple[str, ...] = ()
    module: str | None = None
    scores: tuple[tuple[str, float], ...] = ()
    run_dir: str | None = None
    message: str = ""

    @property
    def solved(self) -> bool:
        return self.status == "pass"

    @property
    def key(self) -> tuple[str, str]:
        return self.arm, self.task

    def as_json(self) -> dict[str, Any]:
        return {"version": VERSION, **asdict(self)}

    @classmethod
    def from_json(cls, line: Mapping[str, Any]) -> "TaskResult":
        known = {entry.name: line[entry.name] for entry in fields(cls) if entry.name in line}
        known["steps"] = tuple(known.get("steps", ()))
        known["scores"] = tuple((name, score) for name, score in known.get("scores", ()))
        result = cls(**known)
        numbers = (result.score, result.queries, result.input_tokens, result.output_tokens, result.seconds)
        if not all(isinstance(number, int | float) for number in (*numbers, result.cost_usd or 0)):
            raise TypeError("a count that is no number")
        return result


def total(costs: Iterable[float | None]) -> float | None:
    """Return the sum of the costs, or None if any is unknown."""
    costs = list(costs)
    return None if None in costs else round(math.fsum(cost or 0.0 for cost in costs), 9)


def as_csv(results: Iterable[TaskResult]) -> str:
    names = ["version", *(entry.name for entry in fields(TaskResult) if entry.name not in _NOT_IN_CSV)]
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(names)
    for line in (result.as_json() for result in results):
        writer.writerow(_cell(line[name]) for name in names)
    return text.getvalue()


def _cell(value: object) -> object:
    if isinstance(value, bool | dict | tuple):
        return json.dumps(value, ensure_ascii=False)
    # A spreadsheet would run a cell that starts like a formula.
    if isinstance(value, str) and (value.lstrip().startswith(("=", "+", "-", "@")) or value.startswith(("\t", "\r"))):
        return f"'{value}"
    return value
