"""Keeping count of what a modelled test checks and prints."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from autochip_lsp.explain.whole_run.reading import LineReading
from autochip_lsp.rtl.ir.program import NOW, WORK
from autochip_lsp.rtl.simulation.kernel import Kernel, Node, Stop
from autochip_lsp.rtl.simulation.schedule import Schedule

_KEPT = 3000
_ALL = -9


class Outcome(NamedTuple):
    """One run of a check, or one printed line that reports a pass or a failure."""

    site: int
    failed: bool
    passes: int
    """How many passed before it."""
    time: int
    work: int
    nodes: Sequence[Node]
    line: str = ""
    seen: object = None
    """For the first failure, the line or else the values that were compared."""


def compared_variables(model: Schedule, site: int) -> list[int]:
    return [number for number in model.sites[site].reads if model.program.circuit.variables[number].word == 1]


class Scoreboard:
    kernel: Kernel

    def __init__(self, reading: LineReading) -> None:
        self.reading = reading
        self.passes_at: dict[int, int] = {}
        """By site, and under `_ALL` their sum."""
        self.failures: list[Outcome] = []
        self.passed: list[Outcome] = []
        """In a trace, the latest that passed before the first failure, and some after it."""
        self.lines: list[str] = []
        self.lines_before = 0
        """How many were printed before the first failure."""
        self.telling: dict[int, bool] = {}
        """For each site that has ended a line, whether one of them reported anything."""
        self.stops = False
        """Whether the first failure ends the run."""
        self.on_failure: Callable[[int], None] = lambda site: None

    @property
    def passes(self) -> int:
        return self.passes_at.get(_ALL, 0)

    def passes_of(self, site: int) -> int:
        return self.passes_at.get(site, 0)

    def reset(self, passes_at: dict[int, int]) -> None:
        self.passes_at = dict(passes_at)
        self.failures, self.passed, self.lines = [], [], []

    def checked(self, site: int, failed: bool, node: Node, line: str = "") -> None:
        if self.reading.golden is not None and not (line or failed):
            return
        self.kernel.effects += failed
        if failed or node:
            values, nodes = self.kernel.values, node if line else [node]
            outcome = Outcome(site, failed, self.passes, values[NOW], values[WORK], nodes, line)
            if failed and not self.failures:
                outcome = outcome._replace(
                    seen=line or [values[n] for n in compared_variables(self.kernel.model, site)]
                )
                self.lines_before = len(self.lines)
                self.on_failure(site)
            if not self.failures and len(self.passed) >= _KEPT:
                del self.passed[: _KEPT // 2]
            if len(kept := self.failures if failed else self.passed) < 2 * _KEPT:
                kept.append(outcome)
        if not failed:
            self.passes_at[_ALL] = self.passes + 1
            self.passes_at[site] = self.passes_at.get(site, 0) + 1
        elif self.stops:
            raise Stop

    def printed(self, line: str, site: int, nodes: Sequence[Node]) -> None:
        reading = self.reading.of(line, self.passes)
        self.telling[site] = self.telling.get(site, False) or reading != "silent"
        if reading != "silent":
            self.checked(site, reading == "fail", nodes, line)
        if len(self.lines) < self.lines_before + _KEPT or not self.failures:
            self.lines.append(line)
