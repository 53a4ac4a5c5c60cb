"""A testbench as plain data: its processes, statements and expressions, with macros expanded and names resolved.

A variable's key is `module.name` or `module.task.name`, whichever instance it is in. A name inside the design starts
with `@`.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Literal

EQUALITIES = ("==", "===")
INEQUALITIES = ("!=", "!==")
RELATIONS = ("<", "<=", ">", ">=")
BOOLEAN = (*EQUALITIES, *INEQUALITIES, *RELATIONS, "!", "&&", "||")


@dataclass(frozen=True)
class Anchor:
    """A token's text in a file. For a token that a macro made, the macro's whole use and the token's identity."""

    path: Path
    start: int
    end: int
    token: tuple[int, int] | None = None


Span = tuple[Anchor, Anchor]
"""The first and the last token."""


@dataclass(eq=False)
class Expr:
    op: str
    """`name`, `const`, `string`, `call`, `concat`, `?:`, `other`, or a Verilog operator."""
    args: tuple["Expr", ...] = ()
    """The operands; for a name, its indices."""
    name: str = ""
    """A variable's or routine's key, a system task's name, or a literal's text."""
    value: int | None = None
    code: str = ""
    """Its source, which is kept for the operands in a condition."""
    span: Span | None = None
    label: str = ""
    """For a constant, the parameter or enumerator that it was written as."""

    def walk(self) -> Iterator["Expr"]:
        waiting = [self]
        while waiting:
            yield (one := waiting.pop())
            waiting += one.args

    def reads(self) -> set[str]:
        """Return the keys of the variables and functions that it reads."""
        return set(self._reads)

    @cached_property
    def _reads(self) -> frozenset[str]:
        return frozenset(one.name for one in self.walk() if one.op in ("name", "call"))


@dataclass(eq=False)
class Body:
    """Statements that run one after another. As an arm of a branch, it runs when `test` is `truth`."""

    process: "BenchProcess"
    parent: "BenchStatement | None" = None
    test: Expr | None = None
    truth: bool = True
    span: Span | None = None
    """None for an arm that is not written, such as a missing `else`."""
    statements: list["BenchStatement"] = field(default_factory=list)
    implied: bool = False
    """It holds what follows an `if` whose other arm leaves."""

    def walk(self) -> Iterator["BenchStatement"]:
        for statement in self.statements:
            yield statement
            for body in statement.bodies:
                yield from body.walk()

    def outwards(self) -> Iterator["Body"]:
        """Yield this body and those around it."""
        body: Body | None = self
        while body is not None:
            yield body
            body = body.parent.body if body.parent else None


Kind = Literal[
    "assign",
    "call",
    "exit",
    "kill",
    "label",
    "if",
    "assert",
    "case",
    "value",
    "printed",
    "loop",
    "wait",
    "delay",
    "fork",
]
BRANCHES = ("if", "assert", "case", "value", "printed")


@dataclass(eq=False)
class BenchStatement:
    """`value` is a choice inside an expression, such as `?:`, and `printed` one that is left to the log's reader.

    `exit` leaves a block, `kill` ends another, and `label` is the end of a named one.
    """

    kind: Kind
    body: Body
    span: Span | None = None
    expr: Expr | None = None
    """What is assigned, called, tested or waited for. None for a loop that never ends."""
    targets: tuple[str, ...] = ()
    bodies: list[Body] = field(default_factory=list)
    resumes: Span | None = None
    """For a wait, the statement that follows its control."""
    indices: tuple[Expr, ...] = ()
    """For an assignment to a part of a variable, what chooses the part."""
    blocking: bool = True
    polls: bool = False
    """For a loop: it goes on while a condition holds."""
    source: str = ""
    """Its text, by which it is found again in another parse."""


@dataclass(eq=False)
class BenchProcess:
    kind: Literal["initial", "always", "final", "routine"]
    module: str
    key: str = ""
    formals: list[tuple[str, str]] = field(default_factory=list)
    """Each argument's key and direction."""
    implicit: bool = False
    """It wakes on whatever it reads, as `always @*` does."""
    may_wait: bool = False
    """A delay is legal in it."""
    body: Body = field(init=False)

    def __post_init__(self) -> None:
        self.body = Body(self)


@dataclass(frozen=True)
class PortBinding:
    """A testbench's expression on a port of the design."""

    port: str
    direction: str
    expr: Expr
    instance: Span | None


@dataclass
class Program:
    processes: list[BenchProcess] = field(default_factory=list)
    routines: dict[str, BenchProcess] = field(default_factory=dict)
    flows: list[tuple[str, Expr]] = field(default_factory=list)
    """Values that reach a variable by no statement: a continuous assignment, an initializer or a port."""
    connections: list[PortBinding] = field(default_factory=list)
    declared: set[str] = field(default_factory=set)
    scalars: set[str] = field(default_factory=set)
    """Integral variables at the top of a module, which a hierarchical name can read."""
    paths: dict[str, list[str]] = field(default_factory=dict)
    """For each module, the hierarchical names of those of its instances that surely exist."""
    expansions: dict[tuple[Path, int], list[tuple[tuple[int, int], str]]] = field(default_factory=dict)
    """For each use of a macro, the identity and text of its tokens."""

    def statements(self) -> Iterator[BenchStatement]:
        for process in self.processes:
            yield from process.body.walk()


def short_name(key: str) -> str:
    return key.rpartition(".")[2]
