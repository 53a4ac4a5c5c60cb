"""The design as variables and processes that can be replayed. Offsets into a value count from its highest bit."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

Span = tuple[int, int, int]
"""A variable, and the start and end of some of its bits."""
Kind = Literal[
    "assignment", "condition", "selector", "label", "loop", "connection", "event", "parameter", "declaration"
]


@dataclass(frozen=True)
class Statement:
    """A piece of the source that can be at fault. All instances of its module share it."""

    kind: Kind
    path: Path
    start: int
    end: int
    module: str


@dataclass
class Variable:
    name: str
    width: int
    word: int = 1
    """The width of one word, for a memory."""
    lowest: tuple[int, int] = (0, 1)
    """The declared index of its lowest bit, and the step from there to the next."""
    initial: str = "x"
    declaration: int | None = None
    parts: list[tuple[str, int, int]] = field(default_factory=list)
    """What a probe can read of it: hierarchical names, each with its start and end."""
    names: dict[str, str] = field(default_factory=dict)
    driven: bool = False
    clocked: bool = False
    constant: bool = False
    too_narrow: bool = False
    """Something selects, assigns or expects more bits than it has."""


@dataclass
class Reads:
    """What one evaluation looked at."""

    live: list[Span] = field(default_factory=list)
    masked: list[Span] = field(default_factory=list)
    """Operands without effect, such as `b` in `a && b` while `a` is 0."""


Compute = Callable[[Sequence[str], Reads], str]
Locate = Callable[[Sequence[str], Reads], int | None]


class Reference(NamedTuple):
    """Some bits of a variable. `start` gives None for an unknown index or one out of range."""

    variable: int
    start: Locate
    width: int


@dataclass(eq=False)
class Site:
    """One value that a statement computes, in one instance."""

    statement: int
    compute: Compute
    reads: tuple[int, ...]
    """Every variable that the value or its targets can depend on."""
    targets: tuple[Reference, ...] = ()
    deferred: bool = False
    """A non-blocking assignment."""


class Branch(NamedTuple):
    """An `if` or a `case`: the first arm whose site is true, or that has none, is run."""

    arms: list[tuple[Site | None, "list[Action]"]]
    written: tuple[int, ...]


class Loop(NamedTuple):
    condition: Site
    body: "list[Action]"
    written: tuple[int, ...]


class Block(NamedTuple):
    """What a jump with this label leaves."""

    label: str
    body: "list[Action]"


class Jump(NamedTuple):
    label: str


Action = Site | Branch | Loop | Block | Jump


class Edge(NamedTuple):
    variable: int
    offset: int
    rising: bool


@dataclass(eq=False)
class Process:
    body: list[Action]
    reads: frozenset[int]
    writes: tuple[int, ...]
    edges: tuple[Edge, ...] = ()
    listed: frozenset[int] | None = None
    """The variables of a sensitivity list without edges."""
    event: int | None = None
    """The statement that has its edges or its list."""
    once: bool = False
    statements: frozenset[int] = frozenset()

    @property
    def guard(self) -> tuple[int, ...]:
        """What its outermost `if` reads, which in a clocked process is usually the reset."""
        body = self.body
        while body and isinstance(body[0], Block):
            body = body[0].body
        first = body[0].arms[0][0] if body and isinstance(body[0], Branch) and body[0].arms else None
        return first.reads if first else ()


@dataclass
class Circuit:
    module: str = ""
    variables: list[Variable] = field(default_factory=list)
    statements: list[Statement] = field(default_factory=list)
    processes: list[Process] = field(default_factory=list)
    inputs: list[int] = field(default_factory=list)
    outputs: list[int] = field(default_factory=list)
    sites: list[Site] = field(default_factory=list)
    misfits: set[int] = field(default_factory=set)
    """Statements with a width or an index that does not fit."""

    def cone(self, variable: int) -> set[int]:
        """The variables that can affect this one."""
        found, waiting = {variable}, list(self.processes)
        while near := [process for process in waiting if found.intersection(process.writes)]:
            waiting = [process for process in waiting if process not in near]
            found.update(*(process.reads for process in near), (e.variable for p in near for e in p.edges))
        return found

    def source_of(self, variable: int) -> int | None:
        """The input that a variable is a copy of, through ports and assignments."""
        for _ in range(32):
            if variable in self.inputs:
                return variable
            drivers = [process for process in self.processes if variable in process.writes]
            if len(drivers) != 1 or drivers[0].edges or len(drivers[0].reads) != 1:
                break
            (variable,) = drivers[0].reads
        return None
