"""Which of a testbench's values come from the design, and what a condition on them has the shape of."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from autochip_lsp.testbench.analysis.program import (
    BRANCHES,
    EQUALITIES,
    INEQUALITIES,
    BenchProcess,
    BenchStatement,
    Body,
    Expr,
    Program,
    short_name,
)
from autochip_lsp.testbench.analysis.scopes import written
from autochip_lsp.testbench.log.tone import tone_of
from autochip_lsp.verilog import system_tasks

_EXPECTED = re.compile(r"exp|gold|want|model|predict|(?<![a-z])ref", re.IGNORECASE)
LOOSE, EXACT, COMPUTED = 1, 2, 3
"""How much a comparison looks like a check: any, `===` with a constant, or an output against a computed value."""


@dataclass(frozen=True)
class Shape:
    """What an arm's condition says of the design: that it `differs` from something, or equals it."""

    differs: bool = False
    strength: int = 0

    @property
    def equals(self) -> bool:
        return self.strength > 0 and not self.differs


class Dataflow:
    """A variable *carries* an output if it is computed from its value, and *depends* on the design in any way at all."""

    def __init__(self, program: Program) -> None:
        self.program = program
        self._shapes: dict[tuple[Expr | None, bool, int], Shape] = {}
        self.callers: dict[str, list[BenchStatement]] = defaultdict(list)
        self.values: dict[str, list[tuple[Expr, BenchStatement | None]]] = defaultdict(list)
        """Each value that a variable is given, and the statement that gives it."""
        self.drained: set[str] = set()
        """The queues from which something is taken, as from a scoreboard."""
        self._formals = {key for routine in program.routines.values() for key, _ in routine.formals}
        for key, value in program.flows:
            self.values[key].append((value, None))
        for statement in program.statements():
            self._collect(statement)
        self.outputs: dict[str, frozenset[str]] = {}
        """For each variable that carries outputs, their names."""
        for end in program.connections:
            for key in written(end.expr):
                if end.direction in ("output", "inout") or (not end.direction and key not in self.values):
                    self.outputs[key] = self.outputs.get(key, frozenset()) | {end.port}
        self.dependent = set(self.outputs)
        self._latencies: set[Expr] = set()
        """Where a check reads the time, or a count of cycles, just after a wait for the design."""
        self._spread()
        self._clocks = {"$time", "$realtime", "$stime", *filter(self._counts_cycles, self.values)}
        self.progress = {
            key for statement in program.statements() if self._marks_progress(statement) for key in statement.targets
        }
        """Flags and counts by which a process that waits for the design tells that it got through, or when."""
        self.progress -= {key for end in program.connections for key in end.expr.reads()}
        self.dependent |= self.progress
        self._latencies = {reading for one in program.statements() for reading in self._timed(one)}
        self._spread()

    def _marks_progress(self, statement: BenchStatement) -> bool:
        body = statement.body
        if statement.kind == "assign" and statement.expr and statement.expr.reads() & self._clocks:
            return self._follows_a_wait(statement) and self._clocks.isdisjoint(statement.targets)
        if statement.kind != "assign" or (
            body.parent.kind != "fork" if body.parent else body.process.kind != "initial"
        ):
            return False
        is_last = statement is next(one for one in reversed(body.statements) if one.kind != "label")
        return is_last and any((one.kind == "wait" or one.polls) and self.depends(one.expr) for one in self.reach(body))

    def _counts_cycles(self, key: str) -> bool:
        """Return True for a variable that an endless process steps, whatever the design does."""
        steps = (at for value, at in self.values[key] if at and value.op == "+" and key in value.reads())
        return key not in self.dependent and any(
            at.body.process.kind == "always"
            or any(one.parent and one.parent.kind == "loop" and one.parent.expr is None for one in at.body.outwards())
            for at in steps
        )

    def _follows_a_wait(self, statement: BenchStatement) -> bool:
        """Return True if the design decides when a statement runs, since the last wait before it is for the design."""
        statements = statement.body.statements
        for earlier in reversed(statements[: statements.index(statement)]):
            waits = [
                one
                for one in self.reach(Body(statement.body.process, statements=[earlier]))
                if one.kind == "wait" or one.polls
            ]
            if waits:
                return any(self.depends(one.expr) for one in waits)
        return False

    def _timed(self, statement: BenchStatement) -> list[Expr]:
        """Return a branch's readings of the time, if it judges how long the design took."""
        if statement.kind not in ("if", "assert") or not statement.expr or not statement.expr.reads() & self._clocks:
            return []
        said = (part for arm in statement.bodies for one in self.reach(arm) if one.expr for part in one.expr.walk())
        judges = statement.kind == "assert" or any(
            part.name in system_tasks.FAILURES or (part.op == "string" and tone_of(part.name)) for part in said
        )
        readings = [one for one in statement.expr.walk() if one.name in self._clocks]
        return readings if judges and self._follows_a_wait(statement) else []

    def _collect(self, statement: BenchStatement) -> None:
        if statement.expr is None:
            return
        for key in statement.targets:
            self.values[key].append((statement.expr, statement))
        for call in (one for one in statement.expr.walk() if one.op == "call"):
            if routine := self.program.routines.get(call.name):
                if call.name not in statement.targets:
                    self.callers[call.name].append(statement)
                for (formal, direction), given in zip(routine.formals, call.args, strict=False):
                    if direction != "output":
                        self.values[formal].append((given, None))
                    for key in written(given) if direction != "input" else ():
                        self.values[key].append((Expr("name", name=formal), None))
            elif call.name in (".push_back", ".push_front", ".put", ".insert", *system_tasks.FORMATS) and call.args:
                for key in written(call.args[0]):
                    self.values[key].append((Expr("other", call.args[1:]), statement))
            elif call.name in (".pop_front", ".pop_back") and call.args:
                # How many are left depends on whatever decides that this runs.
                self.values[call.args[0].name].append((Expr("other"), statement))
                self.drained.add(call.args[0].name)
            elif call.name in system_tasks.FILLS_ARGUMENTS or call.name == ".get":
                filled = call.args[:1] if call.name in ("$fgets", "$fread") else call.args[1:]
                for key in (key for given in filled for key in written(given)):
                    self.values[key].append((Expr("call", call.args[:1], call.name), None))

    def _spread(self) -> None:
        known = -1
        while known < (known := len(self.dependent) + sum(map(len, self.outputs.values()))):
            for key, values in self.values.items():
                if carried := frozenset().union(*(self.carried(value) for value, _ in values)):
                    self.outputs[key] = self.outputs.get(key, frozenset()) | carried
                if key not in self.dependent and any(
                    self.depends(value)
                    or (at is not None and (any(map(self.depends, at.indices)) or self._is_controlled(at.body, set())))
                    for value, at in values
                ):
                    self.dependent.add(key)

    def _is_controlled(self, body: Body, seen: set[BenchProcess]) -> bool:
        """Return True if the design decides whether, or how often, a body runs."""
        for one in body.outwards():
            head = one.parent.expr if one.parent else None
            if self.depends(one.test or head) or self.trigger(one) or self._is_left_early(one):
                return True
        seen.add(body.process)
        callers = self.callers.get(body.process.key, ())
        return any(self._is_controlled(call.body, seen) for call in callers if call.body.process not in seen)

    def _is_left_early(self, body: Body) -> bool:
        if body.parent is None or body.parent.kind != "loop":
            return False
        return any(one.kind == "exit" and self.depends(one.body.test) for one in body.walk())

    def trigger(self, body: Body) -> BenchStatement | None:
        """Return the wait for the design with which a process, an endless loop or a fork's branch starts."""
        starts = body.process.kind != "routine" if body.parent is None else body.parent.expr is None
        first = body.statements[0] if starts and body.statements else None
        return first if first and first.kind == "wait" and self.depends(first.expr) else None

    def carried(self, expr: Expr | None) -> frozenset[str]:
        """Return the outputs whose values are in an expression's value."""
        if expr is None or expr.name == ".size":
            return frozenset()
        if expr.op == "name":
            return self.carried_by(expr.name)
        if expr.op == "call" and expr.name in self.program.routines:
            return self._known(expr.name)
        return frozenset().union(*map(self.carried, expr.args))

    def carried_by(self, key: str) -> frozenset[str]:
        return frozenset({key[1:]}) if key[0] == "@" else self._known(key)

    def _known(self, key: str) -> frozenset[str]:
        return self.outputs.get(key) or self.outputs.get(
            key.rpartition(".")[0] if key not in self.program.declared else "", frozenset()
        )

    def depends(self, expr: Expr | None) -> bool:
        return expr is not None and (
            any(key in self.dependent or key[0] == "@" or self._known(key) for key in expr.reads())
            or (bool(self._latencies) and not self._latencies.isdisjoint(expr.walk()))
        )

    def is_measured(self, expr: Expr | None) -> bool:
        """Return True if it reads only what the testbench has made of the outputs, such as a count or a sum."""
        keys = [key for key in expr.reads() if self.depends(Expr("name", name=key))] if expr else []
        return bool(keys) and not any(self._is_a_copy(key, 0) for key in keys)

    def _is_a_copy(self, key: str, depth: int) -> bool:
        if key[0] == "@" or any(
            key in written(end.expr) for end in self.program.connections if end.direction != "input"
        ):
            return True
        copies = (
            value
            for value, at in self.values.get(key, ())
            if value.op == "name" or (value.op in ("!", "~", "&&", "||") and not (at and at.indices))
        )
        return depth < 4 and any(self._is_a_copy(one, depth + 1) for value in copies for one in value.reads())

    def is_constant(self, expr: Expr) -> bool:
        return not any(key in self.values or key in self.dependent or key[0] in "$@" for key in expr.reads())

    def is_pure(self, expr: Expr) -> bool:
        """Return True if evaluating it once more changes nothing."""
        return not any(
            one.name == "++" or (one.op == "call" and one.name not in system_tasks.PURE) for one in expr.walk()
        )

    def sources(self, expr: Expr) -> set[str]:
        """Return every variable and function from which an expression's value is computed."""
        waiting = list(found := expr.reads())
        for key in waiting:
            fresh = {read for value, _ in self.values.get(key, ()) for read in value.reads()} - found
            found |= fresh
            waiting += fresh
        return found

    def influences(self, exprs: Iterable[Expr]) -> set[str]:
        """Return the sources of some expressions, with those of the branches that decide how a source is written."""
        waiting = list(found := {key for expr in exprs for key in expr.reads()})
        for key in waiting:
            for value, at in self.values.get(key, ()):
                tests = [arm.test for arm in at.body.outwards() if arm.test] if at else []
                fresh = {read for one in (value, *tests) for read in one.reads()} - found
                found |= fresh
                waiting += fresh
        return found

    def runs_once(self, body: Body, depth: int = 0) -> bool:
        """Return True outside any loop, as in a directed test or a summary."""
        if body.process.kind == "always" or any(one.parent and one.parent.kind == "loop" for one in body.outwards()):
            return False
        callers = self.callers.get(body.process.key, []) if depth < 4 else []
        return not callers or any(self.runs_once(call.body, depth + 1) for call in callers)

    def in_order(self) -> list[BenchStatement]:
        """Return the statements of each `initial` and then each `final` process, a task's at its last call."""
        backwards: dict[BenchStatement, None] = {}

        def visit(body: Body) -> None:
            for statement in reversed(list(body.walk())):
                if statement not in backwards:
                    backwards[statement] = None
                    if statement.expr and (routine := self.program.routines.get(statement.expr.name)):
                        visit(routine.body)

        for kind in ("final", "initial"):
            for process in (one for one in reversed(self.program.processes) if one.kind == kind):
                visit(process.body)
        return list(reversed(backwards))

    def shape(self, expr: Expr | None, truth: bool, depth: int = 0) -> Shape:
        """Return what it says of the design that a condition is `truth`."""
        if (key := (expr, truth, depth)) not in self._shapes:
            self._shapes[key] = self._shape(expr, truth, depth)
        return self._shapes[key]

    def _shape(self, expr: Expr | None, truth: bool, depth: int) -> Shape:
        if expr is None or depth > 6 or not self.depends(expr):
            return Shape()
        if expr.op in ("!", "~", "any"):
            return self.shape(expr.args[0], truth == (expr.op == "any"), depth)
        if expr.op in ("&&", "||", "&", "|"):
            shapes = [self.shape(operand, truth, depth) for operand in expr.args]
            all_hold = truth == (expr.op in ("&&", "&"))
            return max(shapes, key=lambda one: (one.strength, one.differs == all_hold))
        if expr.op in (*EQUALITIES, *INEQUALITIES, "^"):
            return self._comparison(expr, (expr.op in EQUALITIES) != truth, depth)
        if expr.name == "$isunknown":
            return Shape(truth, LOOSE)
        if expr.name in ("$onehot", "$onehot0"):
            return Shape(not truth, COMPUTED)
        if expr.op == ">" and expr.args[0].name == "$countones" and expr.args[1].value == 1:
            return Shape(truth, COMPUTED)
        if expr.op == "?:" and {expr.args[1].value, expr.args[2].value} == {0, 1}:
            return self.shape(expr.args[0], truth == bool(expr.args[1].value), depth)
        values = [value for value, _ in self.values.get(expr.name, ()) if self.depends(value)]
        shapes = [found for value in values if (found := self.shape(value, truth, depth + 1)).strength]
        differing = sum(one.differs for one in shapes)
        if not shapes or differing * 2 == len(shapes):
            return Shape()
        return Shape(differing * 2 > len(shapes), max(one.strength for one in shapes))

    def _comparison(self, expr: Expr, differs: bool, depth: int) -> Shape:
        ours, theirs = sorted(expr.args, key=lambda side: (not self.carried(side), not self.depends(side)))
        if theirs.op == "const" and re.search(r"'.*[xz]", theirs.name, re.IGNORECASE):
            return Shape(not differs, LOOSE) if "x" in theirs.name.lower() else Shape(differs, LOOSE)
        if theirs.value in (0, 1) and (inner := self.shape(ours, differs != bool(theirs.value), depth + 1)).strength:
            return inner
        if not self.carried(ours):
            return Shape() if theirs.value == 0 else Shape(differs, LOOSE)
        if self.is_constant(theirs):
            return Shape(differs, EXACT if len(expr.op) == 3 else LOOSE)
        named = any(_EXPECTED.search(short_name(key)) for key in expr.reads())
        if named or not self.carried(theirs):
            return Shape(differs, COMPUTED)
        if self.carried(ours) != self.carried(theirs) or expr.reads() & self._formals:
            return Shape(differs, LOOSE)
        # Against its own last value, an output is only being watched for a change.
        plain = ours.op == theirs.op == "name" and all(self._is_a_copy(side.name, 0) for side in expr.args)
        return Shape() if plain else Shape(differs, COMPUTED)

    def guards(self, body: Body) -> Iterator[Body]:
        """Yield the arms that the design decides, from this body outwards.

        A task that is only ever called from such arms is inside the first of them.
        """
        seen: set[BenchProcess] = set()
        while body.process not in seen:
            seen.add(body.process)
            yield from (one for one in body.outwards() if self.decides(one))
            callers = self.callers.get(body.process.key)
            if not callers or not all(any(map(self.decides, call.body.outwards())) for call in callers):
                return
            body = callers[0].body

    def decides(self, body: Body) -> bool:
        return body.parent is not None and body.parent.kind in BRANCHES and self.depends(body.test)

    def reach(self, body: Body) -> list[BenchStatement]:
        """Return the statements of a body and of all that it calls."""
        found, seen = list(body.walk()), set[str]()
        for statement in found:
            for key in sorted(statement.expr.reads() & self.program.routines.keys() - seen) if statement.expr else ():
                seen.add(key)
                found += self.program.routines[key].body.walk()
        return found
