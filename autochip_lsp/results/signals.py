"""What is seen inside a simulation."""

from dataclasses import dataclass

from autochip_lsp.results.result import Result
from autochip_lsp.results.verdict import PlaceInfo


@dataclass(frozen=True, kw_only=True)
class ValueChange(Result):
    time: float
    """In the testbench's time unit."""
    value: str


@dataclass(frozen=True, kw_only=True)
class SignalValues(Result):
    name: str
    """Its hierarchical name."""
    file: str
    line: int
    width: int
    changes: list[ValueChange]
    """The last changes up to the time that was asked for, and the first ones after it."""


@dataclass(frozen=True, kw_only=True)
class SignalsResult(Result):
    time: float
    end: float
    """How far the simulation was followed."""
    signals: list[SignalValues]


@dataclass(frozen=True, kw_only=True)
class Cause(Result):
    """One statement that ran."""

    depth: int
    """0 for the statement that gave the signal its value. Each of its causes follows it, one deeper."""
    kind: str
    """`assignment`, `condition`, `testbench`, or `unwritten` for a variable that nothing had written yet."""
    signal: str
    """What it wrote."""
    value: str
    time: float
    file: str
    line: int
    text: str


@dataclass(frozen=True, kw_only=True)
class WhyResult(Result):
    signal: str
    time: float
    value: str
    """As the simulator has it."""
    since: float
    """When it took that value."""
    before: str | None
    """The value that it had until then."""
    causes: list[Cause]
    other_writers: list[PlaceInfo]
    """The other statements that can write it."""
    note: str = ""
    """Why there are no `causes`."""
