"""A program compiled to Python functions, any statement of which can be swapped for another."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import lru_cache
from types import CodeType
from typing import Any
from weakref import WeakSet

from autochip_lsp.rtl.ir import expression
from autochip_lsp.rtl.ir.lower_module import in_order
from autochip_lsp.rtl.ir.lower_test import pauses
from autochip_lsp.rtl.ir.netlist import Action, Process, StatementInstance, TaskStep, actions_in, sites_in
from autochip_lsp.rtl.ir.program import DUE, WORK, Routine, WholeTest
from autochip_lsp.rtl.simulation import values
from autochip_lsp.rtl.simulation.statement_code import Lines, StatementCode, indented
from autochip_lsp.rtl.simulation.thread_code import ThreadCode

Replacement = Mapping[StatementInstance, Sequence[StatementInstance]]
"""For sites of one statement, what runs in their place: one condition, or any number of assignments."""

_FEW_WRITES = 48
_LINE_COST = 250
_EDGES = {"PosEdge": "(p==0 or x==1)", "NegEdge": "(p==1 or x==0)"}


class CompiledTest:
    """Logic and watchers are the functions in `L`, by their bit in the mask of what is due, from 1.

    A watcher follows the signals of an event, and queues what waits for it. Everything else is a block in `B`.
    """

    def __init__(self, program: WholeTest, traced: bool = False) -> None:
        circuit = program.circuit
        self.program, self.traced = program, traced
        self.sites = list(program.guards)
        self.numbers = {site: number for number, site in enumerate(self.sites)}
        self.constants: list[object] = []
        self.code = StatementCode(program, self.numbers, self.constants, traced)
        self._routines = {routine.process: number for number, routine in enumerate(program.routines)}
        others = [p for p in circuit.processes if p not in self._routines and p not in program.threads]
        self.initialisers = [process for process in others if process.once and not self._is_parameter(process)]
        rest = [p for p in others if p not in program.triggers and (not p.once or self._is_parameter(p))]
        sensitive = {replace(process, reads=self._reads(process), once=False): process for process in rest}
        ordered = [(sensitive[copy], copy.waits_on) for copy in in_order(list(sensitive))]
        self.logic = {process: position for position, (process, _) in enumerate(ordered, 1)}
        self.readers = [0] * len(circuit.variables)
        self.pure_readers = [0] * len(circuit.variables)
        """Those that can run again with no effect, as a trace has them do to note the latest cause of a value."""
        for position, (process, read) in enumerate(ordered):
            pure = traced and process.listed is None and self._is_pure(process)
            for variable in read:
                self.readers[variable] |= 1 << position
                self.pure_readers[variable] |= pure << position
        self.watchers: dict[tuple[expression.Term, tuple[str, ...]], int] = {}
        steps = (
            a for p in circuit.processes for a in actions_in(p.body) if isinstance(a, TaskStep) and a.op == "event"
        )
        for step in (*program.triggers.values(), *steps):
            for variable in step.site.reads:
                self.readers[variable] |= 1 << self.watcher(step) - 1
        self._watched = {n for n, one in enumerate(circuit.variables) if one.declaration is not None or self.readers[n]}
        blocks = [p for p in circuit.processes if p not in self.logic and self._is_block(p)]
        self._entries = {process: number << 16 for number, process in enumerate(blocks)}
        self.starts = [self._entries[process] for process in blocks if process in program.threads]
        self.named: dict[str, range] = {}
        self.waits: dict[int, TaskStep] = {}
        self.work = 0
        """What compiling edits has cost, in the units of a simulation's work."""
        self.names: dict[str, Any] = vars(values) | {"K": self.constants, "R": self.readers, "P": self.pure_readers}
        self.names |= {"L": [None] * (len(self.logic) + len(self.watchers) + 1), "B": {}, "H": {}}
        self._tables: WeakSet[Any] = WeakSet()
        self.names["remembered"] = self._remembered
        self._load(_compiled([line for process in circuit.processes for line in self._source(process)]))
        self._load(_compiled(self._watcher_source()))
        self._hooked: dict[int, CodeType] = {}
        self._terms: dict[expression.Term, Callable[[], values.Value]] = {}

    def watcher(self, event: TaskStep) -> int:
        key = event.site.value, event.detail
        return self.watchers.setdefault(key, len(self.logic) + len(self.watchers) + 1)

    def evaluate(self, term: expression.Term) -> values.Value:
        """Return a term's value in the kernel that last took this model."""
        if term not in self._terms:
            self._load(_compiled([f"value=lambda:{self.code.terms.value(term)}"]))
            self._terms[term] = self.names["value"]
        return self._terms[term]()

    def entry(self, process: Process) -> int:
        return self._entries[process]

    @contextmanager
    def edited(self, statement: int, replacement: Replacement, widely: bool = False) -> Iterator[int]:
        """Put other code in place of a statement, and give the mask of the logic that must then run again.

        With `widely`, its processes wake for all that they read, whatever their sensitivity lists say.
        """
        circuit, names = self.program.circuit, self.names
        sites = [site for site in circuit.sites_of[statement] if site in self.numbers]
        processes = list(dict.fromkeys(circuit.processes[circuit.sites[site]] for site in sites))
        if statement not in self._hooked:
            self.code.hooked = statement
            self._hooked[statement] = self._costly([line for process in processes for line in self._source(process)])
            self.code.hooked = -1
        self.code.watched, lines, readers, due = range(len(circuit.variables)), [], dict[int, int](), 0
        for site in sites:
            process, instead = circuit.processes[circuit.sites[site]], replacement.get(site, [site])
            lines += ["def hook():", *indented(self._hook(site, instead)), f"H[{self.numbers[site]}]=hook"]
            due |= 1 << self.logic[process] - 1 if process in self.logic else 0
            if process in self.logic and (process.listed is None or widely):
                for variable in process.reads if widely else (v for one in instead for v in one.reads):
                    readers[variable] = readers.get(variable, self.readers[variable]) | 1 << self.logic[process] - 1
            due |= (1 << len(self.logic)) - 1 if process in self._routines else 0
        functions = {f"f{self._routines[p]}" for p in processes if p in self._routines} & names.keys()
        saved = list(names["L"]), dict(names["B"]), {name: names[name] for name in functions}
        before = {variable: self.readers[variable] for variable in readers}
        stale = [*self._tables] if any(p in self._routines or self._is_parameter(p) for p in processes) else []
        try:
            for table in stale:
                table.cache_clear()
            for variable, mask in readers.items():
                self.readers[variable] = mask
            self._load(self._hooked[statement])
            self._load(self._costly(lines))
            yield due
        finally:
            names["L"][:] = saved[0]
            names["B"].update(saved[1])
            names.update(saved[2])
            for table in stale:
                table.cache_clear()
            for variable, mask in before.items():
                self.readers[variable] = mask

    def _hook(self, site: StatementInstance, instead: Sequence[StatementInstance]) -> Lines:
        if not site.written:
            test = self.code.terms.test(instead[0].value)
            added = [line for one in instead[1:] for line in self.code.assignment(one, "")]
            return [f"if {test}:", *indented([*added, "return True"])]
        return [line for one in instead for line in self.code.assignment(one, "")]

    def _costly(self, lines: Lines) -> CodeType:
        self.work += _LINE_COST * len(lines) + 10 * sum(map(len, lines))
        return _compiled(lines)

    def _load(self, code: CodeType) -> None:
        exec(code, self.names)

    def _is_parameter(self, process: Process) -> bool:
        return bool(process.writes and self.program.circuit.variables[process.writes[0]].constant)

    def _is_block(self, process: Process) -> bool:
        return process not in self._routines or pauses(self.program, process.body)

    def _is_pure(self, process: Process) -> bool:
        """Return True if running it twice leaves what running it once does."""
        unsafe = any(isinstance(action, TaskStep) and action.op != "call" for action in actions_in(process.body))
        written = set[int]()
        for site in sites_in(process.body):
            own = {expression.variable_of(place) for place in site.written if place.op == "name"}
            unsafe |= bool(site.delay or site.deferred or (own - written).intersection(site.reads))
            unsafe |= any(term.op == "system" for term in expression.nodes(site.value))
            written |= own
        return not unsafe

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

    def _source(self, process: Process) -> Lines:
        code = self.code
        code.watched, code.position = self._watched, self.logic.get(process, 0)
        routine = self._routines.get(process)
        control = f"F[{routine}]" if routine is not None and self.traced else ""
        if routine is not None:
            code.position = len(self.logic)
        if process in self.logic:
            return ["def logic():", *indented(self._logic(process)), f"L[{self.logic[process]}]=logic"]
        if routine is not None and process not in self._entries:
            return self._function(routine, control)
        if process not in self.program.threads and routine is None:
            return ["def block(s):", *indented(self._plain(process.body, "")), f"B[{self._entries[process]}]=block"]
        tasks = {number: self._entries[one] for one, number in self._routines.items() if one in self._entries}
        thread = ThreadCode(code, self._entries[process], self.watcher, tasks)
        lines = thread.write(process.body, control, "return" if routine is None else "return s[-1],s[:-1]")
        self.named |= thread.named
        self.waits |= thread.waits
        return lines

    def _plain(self, body: Sequence[Action], control: str) -> Lines:
        cost = self.code.cost(body)
        return [*([f"v[{WORK}]+={cost}"] if cost > 2 else []), *self.code.arm(body, self.code.actions(body, control))]

    def _logic(self, process: Process) -> Lines:
        """Return the body of a combinational process. A value that it overwrites before its end wakes nobody."""
        code, variables = self.code, self.program.circuit.variables
        if process.is_assignment:
            return self._plain(process.body, "")
        scalars = [n for n in process.writes if n in self._watched and variables[n].word == 1]
        compared = scalars if len(scalars) <= _FEW_WRITES else []
        code.watched = self._watched.difference(compared)
        lines = [*(f"o{n}=v[{n}]" for n in compared), *self._plain(process.body, "")]
        lines += [f"if o{n}!=v[{n}]: {code.wake(n)}" for n in compared]
        if code.hooked >= 0 or not process.reads.isdisjoint(process.writes):
            lines.append(f"v[{DUE}]&=~(1<<{self.logic[process] - 1})")
        return lines

    def _function(self, number: int, control: str) -> Lines:
        routine = self.program.routines[number]
        places = list(enumerate(routine.formals))
        formals = [f"a{n}" for n, _ in places]
        given = [f"v[{variable}]=a{n}" for n, variable in places]
        after = [] if routine.result is None else [f"return v[{routine.result}]"]
        if self.traced:
            formals = ["control", *formals, *(f"c{n}" for n, _ in places)]
            given += [f"t[{variable}]=(*c{n}[:2],a{n},*c{n}[3:])" for n, variable in places]
            after[:0] = [] if routine.result is None else [f"results.append(t[{routine.result}])"]
        # A task's caller has already stored the arguments.
        lines = [*([f"F[{number}]=control"] if self.traced else [])]
        lines += ["if a0 is not None:", *indented(given)] if places else []
        header = f"def f{number}({','.join(f'{formal}=None' for formal in formals)}):"
        remembered = [f"f{number}=remembered(f{number})"] if self._is_table(routine) else []
        return [header, *indented([*lines, *self._plain(routine.process.body, control), *after]), *remembered]

    def _is_table(self, routine: Routine) -> bool:
        """Return True if a function's result depends on a few bits of arguments alone, and so is worth remembering."""
        variables, family = self.program.circuit.variables, [routine, *self._called(routine.process)]
        if self.traced or routine.result is None or not 0 < sum(variables[n].width for n in routine.formals) <= 32:
            return False
        named = (number for one in family for number in (*one.process.reads, *one.process.writes))
        acts = any(isinstance(action, TaskStep) for one in family for action in actions_in(one.process.body))
        return not acts and all(variables[n].declaration is None for n in named) and self._is_pure(routine.process)

    def _remembered(self, function: Callable[..., Any]) -> Callable[..., Any]:
        remembering = lru_cache(maxsize=4096)(function)
        self._tables.add(remembering)
        return remembering

    def _watcher_source(self) -> Lines:
        triggered: dict[tuple[int, str], list[tuple[int, tuple[()]]]] = defaultdict(list)
        for process, event in self.program.triggers.items():
            queue = "Q" if process in self.program.bench else "A"
            triggered[self.watcher(event), queue].append((self._entries[process], ()))
        lines, terms = [], self.code.terms
        for (operands, edges), number in self.watchers.items():
            body = ["fired=False"]
            for index, (term, edge) in enumerate(zip(operands.parts, edges, strict=True)):
                value = f"{terms.value(term)}&1" if edge in _EDGES and term.width > 1 else terms.value(term)
                slot = number << 16 | index
                body += [f"x={value}", f"p=S.get({slot},x)", f"S[{slot}]=x"]
                body.append(f"if x!=p and {_EDGES.get(edge, 'True')}: fired=True")
            fire = [f"{q}.extend({terms.constant(tuple(triggered[number, q]))})" for q in "AQ" if triggered[number, q]]
            fire.append(f"if waiting:=W[{number}]: Q.extend(waiting); waiting.clear()")
            lines += ["def watcher():", *indented([*body, "if fired:", *indented(fire)]), f"L[{number}]=watcher"]
        return lines


def _compiled(lines: Lines) -> CodeType:
    return compile("\n".join(lines), "<model>", "exec")
