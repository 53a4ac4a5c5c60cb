"""A program compiled to Python functions, any statement of which can be swapped for another."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from types import CodeType
from typing import Any
from weakref import WeakSet

from autochip_lsp.rtl.ir import expression
from autochip_lsp.rtl.ir.lower_test import pauses
from autochip_lsp.rtl.ir.netlist import Action, Process, StatementInstance, TaskStep, actions_in, sites_in
from autochip_lsp.rtl.ir.program import DUE, WORK, Routine, WholeTest
from autochip_lsp.rtl.simulation import values
from autochip_lsp.rtl.simulation.schedule import Replacement, Schedule
from autochip_lsp.rtl.simulation.statement_code import Lines, StatementCode, indented
from autochip_lsp.rtl.simulation.thread_code import ThreadCode

_FEW_WRITES = 48
_LINE_COST = 250
_EDGES = {"PosEdge": "(p==0 or x==1)", "NegEdge": "(p==1 or x==0)"}


class CompiledTest(Schedule):
    """Logic and watchers are the functions in `L`, by their positions. Everything else is a block in `B`."""

    def __init__(self, program: WholeTest, traced: bool = False) -> None:
        super().__init__(program)
        circuit, self.traced = program.circuit, traced
        self.constants: list[object] = []
        self.code = StatementCode(program, self.numbers, self.constants, traced)
        pure = sum(1 << n - 1 for p, n in self.logic.items() if traced and p.listed is None and self._is_pure(p))
        self.pure_readers = [mask & pure for mask in self.readers]
        """Those that can run again with no effect, as a trace has them do to note the latest cause of a value."""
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

    def evaluate(self, term: expression.Term) -> values.Value:
        """Return a term's value in the kernel that last took this model."""
        if term not in self._terms:
            self._load(_compiled([f"value=lambda:{self.code.terms.value(term)}"]))
            self._terms[term] = self.names["value"]
        return self._terms[term]()

    def entry(self, process: Process) -> int:
        return self._entries[process]

    @contextmanager
    def edited(self, replacement: Replacement, widely: bool = False) -> Iterator[int]:
        """Put other assignments or another condition in place of one statement, and give the mask of the logic that must then run again.

        With `widely`, its processes wake for all that they read, whatever their sensitivity lists say.
        """
        circuit, names, statement = self.program.circuit, self.names, next(iter(replacement)).statement
        sites = [site for site in circuit.sites_of[statement] if site in self.numbers]
        processes = list(dict.fromkeys(map(circuit.process_of, sites)))
        if statement not in self._hooked:
            self.code.hooked = statement
            self._hooked[statement] = self._costly([line for process in processes for line in self._source(process)])
            self.code.hooked = -1
        self.code.watched, lines, readers = range(len(circuit.variables)), [], dict[int, int]()
        for site in sites:
            instead = list(sites_in(replacement.get(site, [site])))
            lines += ["def hook():", *indented(self._hook(site, instead)), f"H[{self.numbers[site]}]=hook"]
            for variable, bit in self.new_readers(site, instead, widely):
                readers[variable] = readers.get(variable, self.readers[variable]) | bit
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
            yield self.due_after_edit(sites)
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
        lines, terms = [], self.code.terms
        for (operands, edges), number in self.watchers.items():
            body = ["fired=False"]
            for index, (term, edge) in enumerate(zip(operands.parts, edges, strict=True)):
                value = f"{terms.value(term)}&1" if edge in _EDGES and term.width > 1 else terms.value(term)
                slot = number << 16 | index
                body += [f"x={value}", f"p=S.get({slot},x)", f"S[{slot}]=x"]
                body.append(f"if x!=p and {_EDGES.get(edge, 'True')}: fired=True")
            queues: dict[str, list[tuple[int, tuple[()]]]] = defaultdict(list)
            for process in self.triggered[number]:
                queues["Q" if process in self.program.bench else "A"].append((self._entries[process], ()))
            fire = [f"{queue}.extend({terms.constant(tuple(threads))})" for queue, threads in queues.items()]
            fire.append(f"if waiting:=W[{number}]: Q.extend(waiting); waiting.clear()")
            lines += ["def watcher():", *indented([*body, "if fired:", *indented(fire)]), f"L[{number}]=watcher"]
        return lines


def _compiled(lines: Lines) -> CodeType:
    return compile("\n".join(lines), "<model>", "exec")
