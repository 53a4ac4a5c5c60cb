"""What wakes each process of a whole test, and in which order its logic settles. Both kernels follow it."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from autochip_lsp.rtl.ir import expression
from autochip_lsp.rtl.ir.lower_module import in_order
from autochip_lsp.rtl.ir.netlist import Action, Process, StatementInstance, TaskStep, actions_in, sites_in
from autochip_lsp.rtl.ir.program import NOW, Routine, WholeTest

Replacement = Mapping[StatementInstance, Sequence[Action]]
"""What runs in place of each site. For a condition, that is another condition and then what to do first if it holds."""


class Schedule:
    """Each piece of logic and each watcher has a position, from 1, and so a bit in the masks of `readers`.

    A watcher follows the signals of an event, and queues what waits for it.
    """

    def __init__(self, program: WholeTest) -> None:
        circuit, self.program = program.circuit, program
        self.sites = list(program.guards)
        self.numbers = {site: number for number, site in enumerate(self.sites)}
        self._routines = {routine.process: number for number, routine in enumerate(program.routines)}
        others = [p for p in circuit.processes if p not in self._routines and p not in program.threads]
        self.initialisers = [process for process in others if process.once and not self._is_parameter(process)]
        rest = [p for p in others if p not in program.triggers and (not p.once or self._is_parameter(p))]
        sensitive = {replace(process, reads=self._reads(process), once=False): process for process in rest}
        ordered = [(sensitive[copy], copy.waits_on) for copy in in_order(list(sensitive))]
        self.logic = {process: position for position, (process, _) in enumerate(ordered, 1)}
        self.readers = [0] * len(circuit.variables)
        for position, (_, read) in enumerate(ordered):
            for variable in read:
                self.readers[variable] |= 1 << position
        self.watchers: dict[tuple[expression.Term, tuple[str, ...]], int] = {}
        steps = (
            a for p in circuit.processes for a in actions_in(p.body) if isinstance(a, TaskStep) and a.op == "event"
        )
        for step in (*program.triggers.values(), *steps):
            for variable in step.site.reads:
                self.readers[variable] |= 1 << self.watcher(step) - 1
        self.triggered: dict[int, list[Process]] = defaultdict(list)
        """The processes that each watcher starts."""
        for process, event in program.triggers.items():
            self.triggered[self.watcher(event)].append(process)

    def watcher(self, event: TaskStep) -> int:
        key = event.site.value, event.detail
        return self.watchers.setdefault(key, len(self.logic) + len(self.watchers) + 1)

    def new_readers(self, site: StatementInstance, instead: Sequence[Action], widely: bool) -> list[tuple[int, int]]:
        """Return the variables that an edit of a site must wake for, each with the bit of the site's logic."""
        process = self.program.circuit.process_of(site)
        if process not in self.logic or not (process.listed is None or widely):
            return []
        read = process.reads if widely else (variable for one in sites_in(instead) for variable in one.reads)
        return [(variable, 1 << self.logic[process] - 1) for variable in read]

    def due_after_edit(self, sites: Iterable[StatementInstance]) -> int:
        """Return the mask of the logic that must run again once these sites are edited."""
        circuit = self.program.circuit
        processes = {circuit.process_of(site) for site in sites if site in circuit.sites}
        if not processes.isdisjoint(self._routines):
            return (1 << len(self.logic)) - 1
        return sum(1 << self.logic[process] - 1 for process in processes if process in self.logic)

    def all_state_of(self, process: Process) -> frozenset[int] | None:
        """Return the variables of a clocked process that, while none of them changes, does nothing by running again."""
        steps = any(isinstance(action, TaskStep) for action in actions_in(process.body))
        if process not in self.program.triggers or steps or self._called(process):
            return None
        terms = (term for site in sites_in(process.body) for term in expression.nodes(site.value))
        shared = any(len(self.program.circuit.drivers[n]) > 1 + self._is_initialised(n) for n in process.writes)
        if shared or any(term.op == "system" or term.variable == NOW for term in terms):
            return None
        return process.reads.union(process.writes)

    def _is_initialised(self, variable: int) -> bool:
        return any(process.once for process in self.program.circuit.drivers[variable])

    def _is_parameter(self, process: Process) -> bool:
        return bool(process.writes and self.program.circuit.variables[process.writes[0]].constant)

    def _called(self, process: Process) -> list[Routine]:
        program, found = self.program, dict[Routine, None]()
        waiting = [process] if program.routines else []
        for one in waiting:
            tasks = [
                program.routines[a.detail] for a in actions_in(one.body) if isinstance(a, TaskStep) and a.op == "call"
            ]
            for routine in (*tasks, *(routine for site in sites_in(one.body) for routine in program.called(site))):
                if routine not in found:
                    found[routine] = None
                    waiting.append(routine.process)
        return list(found)

    def _reads(self, process: Process) -> frozenset[int]:
        """Return what a process reads, and the module's variables that its routines do."""
        variables = self.program.circuit.variables
        read = process.reads.union(*(routine.process.reads for routine in self._called(process)))
        return frozenset(
            n
            for n in read
            if variables[n].declaration is not None
            or variables[n].constant
            or (process.is_assignment and n in process.reads)
        )
