"""The processes of a whole test as the instructions that machine.c runs, any statement of which can be swapped."""

from array import array
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager

from autochip_lsp.rtl.ir import expression, four_state
from autochip_lsp.rtl.ir.netlist import (
    Action,
    Block,
    Branch,
    Jump,
    Loop,
    Process,
    StatementInstance,
    TaskStep,
    sites_in,
)
from autochip_lsp.rtl.simulation.schedule import Replacement, Schedule
from autochip_lsp.simulators.native.terms import CELL_BITS, TermTable, cells_of, enumeration

_OPCODES, _EDGES = enumeration("machine.c", "Opcode"), enumeration("machine.c", "Edge")
_MANY_ARMS, _TABLE_BITS = 10, 10
_TIME_BITS = 128
_END = -1
_SPARE_CELLS = 256

Patch = tuple["array[int]", int, Sequence[int]]
"""One of the two arrays, an address in it, and the words to put there."""


class Assembly:
    """It takes the order of the logic, and what wakes it, from the model.

    The system tasks of the sites in `muted` are left out. So are checks that pass, unless it `counts_checks`.
    """

    def __init__(self, model: Schedule, muted: Collection[int], counts_checks: bool) -> None:
        self.model, self.program, self._muted, self._counts_checks = model, model.program, muted, counts_checks
        self.terms, self.code = TermTable(model.program), array("q")
        self.steps: list[TaskStep] = []
        """The system tasks and failing checks. The machine calls back with the complement of their place here."""
        self._addresses: dict[StatementInstance, list[tuple[int, int]]] = {}
        """Where each site's instruction is, and where the next one is."""
        self._tables: dict[StatementInstance, int] = {}
        self._spawns: dict[StatementInstance, int] = {}
        self._ranges: dict[str, int] = {}
        self._exits: dict[str, list[int]] = {}
        self._joins: list[int] = []
        self._slots: dict[object, int] = {}
        self._work, self._masks = 0, list(model.readers)
        self.idle_tests: dict[Process, int] = {}
        """Where each clocked process that may be left out tests whether any of its variables has changed."""
        self._slots |= {one.process: self.terms.entry_slot(n) for n, one in enumerate(self.program.routines)}
        for process in self.program.circuit.processes:
            self._process(process)
        for (operands, edges), number in model.watchers.items():
            self._watcher(number, operands.parts, edges)
        self.logic = [self.terms.words[self._slot(one)] for one in (*model.logic, *model.watchers.values())]
        self.logic.append(len(self.code))
        """The last entry is a spare watcher, for the processes whose events an edit replaces."""
        self._add("Jump", None, _END)
        self._spare_cells = self.terms.hidden_cell(CELL_BITS * _SPARE_CELLS)
        self.initialisers = len(self.code)
        for process in (*(one for one in model.logic if one.once), *model.initialisers):
            self._add("Enter", None, self._slot(process))
        self._add("Return")
        self.threads = len(self.code)
        for process in (one for one in self.program.circuit.processes if one in self.program.threads):
            self._add("Spawn", None, self._slot(process), True)
        self._add("Return")
        for variable, mask in enumerate(self._masks):
            self.terms.words[variable] = self._readers(mask)
        self.terms.sealed = True

    @contextmanager
    def edit(self, replacement: Replacement, widely: bool) -> Iterator[list[Patch]]:
        """Add the code of an edit for a while, and give the patches that lead to it."""
        model, words, patches, masks = self.model, self.terms.words, list[Patch](), dict[int, int]()
        sizes = len(self.code), len(words), len(self.terms.calls)
        try:
            if events := {site: next(sites_in(new)) for site, new in replacement.items() if site in self._spawns}:
                patches += self._other_events(events)
                for variable in (variable for one in events.values() for variable in one.reads):
                    masks[variable] = self._masks[variable] | 1 << len(self.logic) - 1
            for site, instead in replacement.items() if not events else ():
                for address, following in self._addresses.get(site, ()):
                    patches.append(self._jump(address, len(self.code)))
                    if not site.written:
                        self._add(
                            "Unless", site, self.terms.truth(next(sites_in(instead)).value), self.code[address + 4]
                        )
                    self._actions(instead[0 if site.written else 1 :])
                    self._add("Jump", None, following)
                if (test := self.idle_tests.get(self.program.circuit.process_of(site))) is not None:
                    patches.append(self._jump(test, test + 4))
                if site in self._tables:
                    patches.append(self._jump(self._tables[site], self._tables[site] + 5))
                for variable, bit in model.new_readers(site, instead, widely):
                    masks[variable] = masks.get(variable, self._masks[variable]) | bit
            patches += [(words, n, [self._readers(mask)]) for n, mask in masks.items() if mask != self._masks[n]]
            yield patches
        finally:
            del self.code[sizes[0] :], words[sizes[1] :], self.terms.calls[sizes[2] :]

    def _other_events(self, events: Mapping[StatementInstance, StatementInstance]) -> list[Patch]:
        """Have the spare watcher start these events' processes, at each rise of an operand of their replacements."""
        patches, cells = [self._jump(self.logic[-1], len(self.code))], iter(range(_SPARE_CELLS))
        for site, instead in events.items():
            for term, cell in zip(instead.value.parts, cells, strict=False):
                self._add("Watch", None, self.terms.value(term, 1), _EDGES["PosEdge"], self._spare_cells + cell)
            quiet, spawn = self._add("Fired", None, 0), self._spawns[site]
            self._add("Spawn", None, *self.code[spawn + 3 : spawn + 5])
            self._land(quiet)
            patches.append(self._jump(spawn, spawn + 5))
        self._add("Return")
        return patches

    def _jump(self, address: int, target: int) -> Patch:
        return self.code, address, (_OPCODES["Jump"], len(self.model.sites), 0, target)

    def _readers(self, mask: int) -> int:
        positions = []
        while mask:
            positions.append(mask.bit_length() - 1)
            mask ^= 1 << positions[-1]
        return self.terms.data(len(positions), *positions)

    def _slot(self, key: object) -> int:
        """Return the address of the word that has the entry of a process, or of a watcher by its number."""
        if key not in self._slots:
            self._slots[key] = self.terms.data(0)
        return self._slots[key]

    def _range(self, label: str) -> int:
        if label not in self._ranges:
            self._ranges[label] = self.terms.data(0, 0)
        return self._ranges[label]

    def _add(self, opcode: str, site: StatementInstance | None = None, *operands: int) -> int:
        """Add an instruction that costs what the terms since the last one do, and return its last word's address."""
        number = len(self.model.sites) if site is None else self.model.numbers.get(site.original or site, -1)
        work, self._work = 1 + self.terms.work - self._work, self.terms.work
        address = len(self.code)
        self.code.extend((_OPCODES[opcode], number % (len(self.model.sites) + 1), work, *operands))
        if site is not None and opcode in ("Assign", "Unless") and not self.terms.sealed:
            self._addresses.setdefault(site, []).append((address, len(self.code)))
        return len(self.code) - 1

    def _land(self, *jumps: int) -> None:
        for address in jumps:
            self.code[address] = len(self.code)

    def _process(self, process: Process) -> None:
        self.terms.words[self._slot(process)], self._joins = len(self.code), []
        if (variables := self.model.all_state_of(process)) is not None:
            first = CELL_BITS * cells_of(len(self.model.logic) + len(self.model.watchers) + 2)
            position, self.idle_tests[process] = first + len(self.idle_tests), len(self.code)
            self._add("Idle", None, position)
            for variable in variables:
                self._masks[variable] |= 1 << position
        holds = process in self.model.logic and not process.is_assignment
        if holds:
            self._add("Hold")
        self._actions(process.body)
        if holds:
            self._add("Commit", None, self.model.logic[process] - 1)
        self._add("Return")

    def _watcher(self, number: int, operands: Sequence[expression.Term], edges: Sequence[str]) -> None:
        self.terms.words[self._slot(number)] = len(self.code)
        for term, edge in zip(operands, edges, strict=True):
            width = 1 if edge in _EDGES else term.width
            self._add("Watch", None, self.terms.value(term, width), _EDGES.get(edge, 0), self.terms.hidden_cell(width))
        quiet = self._add("Fired", None, 0)
        for process in self.model.triggered[number]:
            self._spawns[self.program.triggers[process].site] = len(self.code)
            self._add("Spawn", None, self._slot(process), process in self.program.bench)
        self._add("Release", None, number)
        self._land(quiet)
        self._add("Return")

    def _actions(self, actions: Sequence[Action]) -> None:
        for action in actions:
            if isinstance(action, StatementInstance):
                self._assignment(action)
            elif isinstance(action, Branch):
                self._branch(action)
            elif isinstance(action, Loop):
                head, done = len(self.code), self._unless(action.condition)
                self._actions(action.body)
                self._add("Jump", None, head)
                self._land(done)
            elif isinstance(action, Block):
                self._block(action)
            elif isinstance(action, Jump):
                if action.label in self._exits:
                    self._exits[action.label].append(self._add("Jump", None, 0))
            else:
                self._step(action)

    def _assignment(self, site: StatementInstance) -> None:
        places = [self.terms.place(place) for place in reversed(site.written)]
        if places:
            value = self.terms.value(site.value, sum(map(self.terms.width_at, places)))
            self._add("Assign", site, value, site.deferred, (site.original or site).delay, len(places), *places)

    def _unless(self, site: StatementInstance) -> int:
        return self._add("Unless", site, self.terms.truth(site.value), 0)

    def _branch(self, branch: Branch) -> None:
        ends, starts, table = list[int](), list[int](), self._table(branch)
        for site, body in branch.arms:
            starts.append(len(self.code))
            otherwise = [] if site is None else [self._unless(site)]
            self._actions(body)
            if site is None:
                break
            ends.append(self._add("Jump", None, 0))
            self._land(*otherwise)
        self._land(*ends)
        for address, arm in table:
            self.terms.words[address] = starts[arm] if arm < len(starts) else len(self.code)

    def _table(self, branch: Branch) -> list[tuple[int, int]]:
        """Start a long `case` of constants with a jump to the label that matches. Return each entry and its arm."""
        labels = [site for site, _ in branch.arms if site is not None]
        if (
            self.terms.sealed
            or len(labels) < _MANY_ARMS
            or any(site.value.op != "case" or site.value.signed for site in labels)
        ):
            return []
        selector, arms = expression.bare(labels[0].value.parts[0]), dict[int | None, int]()
        for arm, site in enumerate(labels):
            for label in map(expression.bare, site.value.parts[1:]):
                arms.setdefault(four_state.number(label.bits) if label.op == "constant" else None, arm)
        if None in arms or selector.width > min(_TABLE_BITS, labels[0].value.parts[0].width):
            return []
        first = self.terms.data(*[0] * (1 << selector.width))
        self._tables |= dict.fromkeys(labels, len(self.code))
        self._add("Table", None, self.terms.value(selector), first)
        return [(first + value, arms.get(value, len(labels))) for value in range(1 << selector.width)]

    def _block(self, block: Block) -> None:
        first, outer = len(self.code), self._exits
        self._exits = outer | {block.label: []}
        self._actions(block.body)
        if "." in block.label and not self.terms.sealed:
            # A thread that waits at the very end of a named block is still inside it.
            self._exits[block.label].append(self._add("Jump", None, 0))
            span = self._range(block.label)
            self.terms.words[span : span + 2] = array("q", (first, len(self.code) - 1))
        self._land(*self._exits[block.label])
        self._exits = outer

    def _step(self, step: TaskStep) -> None:
        site, terms = step.site, self.terms
        if step.op == "call":
            self._add("Enter", site, terms.entry_slot(step.detail))
        elif step.op == "delay":
            self._add("Delay", site, terms.value(site.value.parts[0], _TIME_BITS))
        elif step.op == "event":
            # The watcher first catches up, so that what this thread has just changed does not wake it.
            self._add("Enter", site, self._slot(self.model.watcher(step)))
            self._add("Wait", site, self.model.watcher(step))
        elif step.op == "fork":
            self._fork(step)
        elif step.op == "disable":
            for span in self._joins if step.detail is None else [self._range(step.detail)]:
                self._add("Disable", site, span, step.detail is not None)
        elif step.op == "check" and not step.detail:
            if self._counts_checks:
                self._add("Pass", site, self.model.numbers[self.program.guards[site] or site])
        elif self.model.numbers[site] not in self._muted:
            self._task(step)

    def _task(self, step: TaskStep) -> None:
        name = step.detail if step.op == "system" else ""
        if name in ("$monitoron", "$monitoroff"):
            return
        opcode = "Strobe" if name.startswith("$strobe") else "Monitor" if name.startswith("$monitor") else ""
        after = [self._add(opcode, step.site, 0)] if opcode else []
        operands = self.terms.operands(step.site.value.parts)
        self._add("Task", step.site, ~len(self.steps), len(operands), *operands)
        self.steps.append(step)
        if after:
            self._add("Return")
            self._land(*after)

    def _fork(self, step: TaskStep) -> None:
        """Add the start of each child, their code, and the join that they return to."""
        counter = self.terms.hidden_cell()
        forks = [self._add("Fork", step.site, 0, 0, counter, step.detail) for _ in step.bodies]
        parent, span = self._add("Jump", None, _END), self.terms.data(0, 0)
        self._joins.append(span)
        for fork, body in zip(forks, step.bodies, strict=True):
            self._land(fork - 3)
            self._actions(body)
            self._add("Return")
        self.terms.words[span : span + 2] = array("q", (len(self.code) - 1, len(self.code)))
        self._land(*(fork - 2 for fork in forks))
        self._add("Joined", None, counter)
        if not step.detail:
            self._land(parent)
