"""The design as variables and processes that can be replayed."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, NamedTuple

from autochip_lsp.rtl.ir import expression
from autochip_lsp.rtl.ir.expression import Term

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
    constant: str = ""
    """The value of a parameter."""
    sized_by: tuple[int, ...] = ()
    """The parameters in its declared ranges."""


@dataclass(eq=False)
class StatementInstance:
    """One value that a statement computes, in one instance."""

    statement: int
    scope: Mapping[str, int]
    """The variables of its module's instance, by their names there."""
    value: Term
    written: Sequence[Term] = ()
    deferred: bool = False
    """A non-blocking assignment."""
    original: "StatementInstance | None" = None
    """What it is an edit of."""
    delay: int = 0
    """Ticks until a deferred value is stored. Only a whole test has delays."""

    def __post_init__(self) -> None:
        indices = [node.parts[1] for target in self.written for node in expression.nodes(target) if node.op == "select"]
        self.indices = [variable for index in indices for variable in expression.names_in(index)]
        """The variables that choose which bits are written."""
        self.reads = tuple(dict.fromkeys([*self.indices, *expression.names_in(self.value)]))
        """Every variable that the value or its targets can depend on."""

    @cached_property
    def compute(self) -> expression.Compute:
        return expression.compiled(self.value, self._functions)

    @cached_property
    def targets(self) -> tuple[expression.Reference, ...]:
        return tuple(map(expression.reference, self.written))

    @cached_property
    def _functions(self) -> dict[int, expression.Compute]:
        return dict(self.original._functions) if self.original else {}


class Branch(NamedTuple):
    """An `if` or a `case`: the first arm whose site is true, or that has none, is run."""

    arms: list[tuple[StatementInstance | None, "list[Action]"]]
    written: tuple[int, ...]


class Loop(NamedTuple):
    condition: StatementInstance
    body: "list[Action]"
    written: tuple[int, ...]


class Block(NamedTuple):
    """What a jump with this label leaves."""

    label: str
    body: "list[Action]"


class Jump(NamedTuple):
    label: str


class TaskStep(NamedTuple):
    """What only a whole test does: letting time pass, calling a task, printing, and the like.

    The parts of the site's value are its operands. `detail` is the edges of an `event`, the routine of a `call`, the
    name of a `system` task, the label to `disable`, the children that a `fork` waits for, or the outcome of a `check`.
    """

    op: Literal["delay", "event", "call", "system", "fork", "disable", "check"]
    site: StatementInstance
    detail: Any = None
    bodies: "tuple[list[Action], ...]" = ()


Action = StatementInstance | Branch | Loop | Block | Jump | TaskStep


def bodies_of(action: Action) -> Sequence[list[Action]]:
    """Return the lists of actions directly inside an action."""
    if isinstance(action, Branch):
        return [body for _, body in action.arms]
    return action.bodies if isinstance(action, TaskStep) else [action.body] if isinstance(action, Loop | Block) else []


def actions_in(actions: Sequence[Action]) -> Iterator[Action]:
    """Yield these actions and all that are inside them."""
    for action in actions:
        yield action
        for body in bodies_of(action):
            yield from actions_in(body)


def sites_in(actions: Sequence[Action]) -> Iterator[StatementInstance]:
    for action in actions:
        if isinstance(action, StatementInstance):
            yield action
        elif isinstance(action, Branch):
            for site, body in action.arms:
                yield from sites_in([site, *body] if site else body)
        elif isinstance(action, TaskStep):
            yield from sites_in([action.site, *(inner for body in action.bodies for inner in body)])
        elif not isinstance(action, Jump):
            yield from sites_in([action.condition, *action.body] if isinstance(action, Loop) else action.body)


def written_by(actions: Sequence[Action]) -> tuple[int, ...]:
    return tuple(dict.fromkeys(expression.variable_of(place) for site in sites_in(actions) for place in site.written))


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

    @cached_property
    def is_assignment(self) -> bool:
        return len(self.body) == 1 and type(self.body[0]) is StatementInstance

    @property
    def waits_on(self) -> frozenset[int]:
        """The variables whose every change wakes it."""
        return frozenset() if self.edges or self.once else self.reads if self.listed is None else self.listed

    @property
    def first_condition(self) -> StatementInstance | None:
        """Its outermost `if`, which in a clocked process is usually the reset."""
        body = self.body
        while body and isinstance(body[0], Block):
            body = body[0].body
        return body[0].arms[0][0] if body and isinstance(body[0], Branch) and body[0].arms else None

    @property
    def guard(self) -> tuple[int, ...]:
        """The variables that its outermost `if` reads."""
        return first.reads if (first := self.first_condition) else ()


@dataclass
class Circuit:
    """What is derived from it is kept, and so may be asked for only once it is complete."""

    module: str = ""
    variables: list[Variable] = field(default_factory=list)
    statements: list[Statement] = field(default_factory=list)
    processes: list[Process] = field(default_factory=list)
    inputs: list[int] = field(default_factory=list)
    outputs: list[int] = field(default_factory=list)

    @cached_property
    def sites(self) -> dict[StatementInstance, int]:
        """Each with the number of its process."""
        return {site: number for number, process in enumerate(self.processes) for site in sites_in(process.body)}

    def process_of(self, site: StatementInstance) -> Process:
        return self.processes[self.sites[site]]

    @cached_property
    def drivers(self) -> list[list[Process]]:
        """The processes that write each variable."""
        found: list[list[Process]] = [[] for _ in self.variables]
        for process in self.processes:
            for variable in process.writes:
                found[variable].append(process)
        return found

    @cached_property
    def sites_of(self) -> list[list[StatementInstance]]:
        """The instances of each statement."""
        found: list[list[StatementInstance]] = [[] for _ in self.statements]
        for site in self.sites:
            found[site.statement].append(site)
        return found

    @cached_property
    def unread(self) -> set[int]:
        """The variables whose values go nowhere but into themselves."""
        read = {v for site in self.sites for v in site.reads if all(v != target.variable for target in site.targets)}
        read.update(edge.variable for process in self.processes for edge in process.edges)
        read.update(parameter for variable in self.variables for parameter in variable.sized_by)
        return set(range(len(self.variables))) - read - set(self.outputs)

    @cached_property
    def selected(self) -> list[int]:
        """A mask, for each variable, of the offsets that something may read."""
        masks = [0] * len(self.variables)
        waiting = [site.value for site in self.sites]
        for term in waiting:
            if term.op in ("name", "select") and (start := expression.fixed_start(term)) is not None:
                masks[expression.variable_of(term)] |= (1 << term.width) - 1 << max(start, 0)
            else:
                waiting += term.parts
        return masks

    def cone(self, variable: int) -> set[int]:
        """Return the variables that can affect this one."""
        found, waiting = {variable}, [variable]
        while waiting:
            for process in self.drivers[waiting.pop()]:
                new = process.reads.union(edge.variable for edge in process.edges) - found
                found |= new
                waiting += new
        return found

    def source_of(self, variable: int) -> int | None:
        """Return the input that a variable is a copy of, through ports and assignments."""
        for _ in range(32):
            if variable in self.inputs:
                return variable
            drivers = self.drivers[variable]
            if len(drivers) != 1 or drivers[0].edges or len(drivers[0].reads) != 1:
                break
            (variable,) = drivers[0].reads
        return None
