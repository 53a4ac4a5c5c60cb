"""A whole test, with its testbench, as a circuit whose processes may also wait, call and print."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from autochip_lsp.rtl.ir import expression
from autochip_lsp.rtl.ir.netlist import Action, Branch, Circuit, Loop, Process, StatementInstance, TaskStep, bodies_of

DUE, NOW, WORK, WORK_LIMIT, SYSTEM = RESERVED = range(5)
"""Variables of the simulation itself: the processes that are due as a mask, the time in ticks, the work done, how much
may be done, and the state of the random streams and open files."""
TICKS_PER_SECOND = 10**15
TEXT_BITS = 2048
"""A `string` is a vector of this width."""


@dataclass(eq=False)
class Routine:
    """A task or function, in one instance. Its variables are static."""

    name: str
    formals: list[int]
    result: int | None
    process: Process


@dataclass
class WholeTest:
    circuit: Circuit
    bench_modules: frozenset[str]
    texts: Mapping[Path, str]
    routines: list[Routine] = field(default_factory=list)
    threads: set[Process] = field(default_factory=set)
    """The processes that start at time 0, and may wait."""
    triggers: dict[Process, TaskStep] = field(default_factory=dict)
    """The processes that run to their end at each edge, with that event."""
    bench: set[Process] = field(default_factory=set)
    open_ports: list[tuple[int, int]] = field(default_factory=list)
    """Instances with a port left open, each with the input, or else the net outside that has the output's name."""
    unit: int = 1
    """Ticks in the time unit of the testbench's top module."""

    def in_design(self, statement: int) -> bool:
        return self.circuit.statements[statement].module not in self.bench_modules

    def time(self, ticks: int) -> float:
        """Return a time in the testbench's unit, as an int where it is whole."""
        return ticks / self.unit if ticks % self.unit else ticks // self.unit

    @cached_property
    def guards(self) -> dict[StatementInstance, StatementInstance | None]:
        """The condition or event that decides directly whether each site runs."""
        found: dict[StatementInstance, StatementInstance | None] = {}
        for process in self.circuit.processes:
            event = self.triggers[process].site if process in self.triggers else None
            found |= {event: None} if event else {}
            found.update(_guarded(process.body, event))
        return found

    @cached_property
    def writers(self) -> dict[int, list[StatementInstance]]:
        """The sites that write each variable. A call writes the formals of its function."""
        found: dict[int, list[StatementInstance]] = defaultdict(list)
        for site in self.guards:
            written = [expression.variable_of(place) for place in site.written]
            for variable in (*written, *(formal for routine in self.called(site) for formal in routine.formals)):
                found[variable].append(site)
        return found

    @cached_property
    def readers(self) -> dict[int, list[StatementInstance]]:
        found: dict[int, list[StatementInstance]] = defaultdict(list)
        for site in self.guards:
            for variable in site.reads:
                found[variable].append(site)
        return found

    def is_loop(self, site: StatementInstance) -> bool:
        """Return True for the head of a loop, which runs again without the arm around it doing so."""
        return self.circuit.statements[site.statement].kind == "loop"

    def called(self, site: StatementInstance) -> list[Routine]:
        """Return the functions that a site calls."""
        terms = (node for top in (site.value, *site.written) for node in expression.nodes(top)) if self.routines else ()
        return [self.routines[term.variable] for term in terms if term.op == "call"]

    def reads(self, site: StatementInstance) -> list[int]:
        """Return the variables that a site reads, with the results of the functions that it calls."""
        return [*site.reads, *(routine.result for routine in self.called(site) if routine.result is not None)]

    def cone(self, sites: Iterable[StatementInstance]) -> dict[StatementInstance, int]:
        """Return all sites that can affect these, each with the number of variables on the shortest way."""
        found: dict[StatementInstance, int] = {}
        seen, level, distance = set[int](), list(sites), 0
        while level:
            read: list[int] = []
            for first in level:
                site: StatementInstance | None = first
                while site is not None and site not in found:
                    found[site] = distance
                    read += self.reads(site)
                    site = self.guards.get(site)
            fresh = [variable for variable in dict.fromkeys(read) if variable not in seen]
            seen.update(fresh)
            level, distance = [site for variable in fresh for site in self.writers.get(variable, ())], distance + 1
        return found


def _guarded(
    actions: Sequence[Action], guard: StatementInstance | None
) -> Iterator[tuple[StatementInstance, StatementInstance | None]]:
    for action in actions:
        if isinstance(action, StatementInstance):
            yield action, guard
        elif isinstance(action, Branch):
            last = guard
            for site, body in action.arms:
                if site is not None:
                    yield site, guard if site.value.op == "case" else last
                    last = site
                yield from _guarded(body, last)
        elif isinstance(action, Loop):
            yield action.condition, guard
            yield from _guarded(action.body, action.condition)
        else:
            if isinstance(action, TaskStep):
                yield action.site, guard
            for body in bodies_of(action):
                yield from _guarded(body, guard)
