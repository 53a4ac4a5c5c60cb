"""The statements of a whole test. Unlike a replayed circuit, it keeps its delays, waits, calls and prints."""

from collections import ChainMap
from collections.abc import Callable, Sequence
from typing import Any

from autochip_lsp.rtl.ir import expression as terms
from autochip_lsp.rtl.ir import four_state
from autochip_lsp.rtl.ir.expression import Term
from autochip_lsp.rtl.ir.lower_expression import unconverted
from autochip_lsp.rtl.ir.lower_module import add_process
from autochip_lsp.rtl.ir.lower_statement import Statements
from autochip_lsp.rtl.ir.lower_test_expression import ProgramExpressions, ProgramSymbols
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
from autochip_lsp.rtl.ir.program import Routine
from autochip_lsp.rtl.ir.symbol_table import Ast, Unsupported
from autochip_lsp.verilog.parser import Node

FailingArms = Callable[[Node], bool | None]
"""For the syntax of an `if` that is a check, the value of its condition that means a failure.

True for a statement that is a failure whenever it runs."""

_FUNCTIONS = ("$random", "$urandom", "$urandom_range", "$fopen", "$feof", "$fgetc", "$test$plusargs")
_SCANS = {"$fscanf": 2, "$sscanf": 2, "$value$plusargs": 1}
_FORK = "fork"
_TRUE = terms.constant("1")


def _written(argument: Ast) -> Ast:
    """Return what a system task writes through an argument."""
    return unconverted(argument.left if argument.kind.name == "Assignment" else argument)


class ProgramStatements(Statements):
    def __init__(self, symbols: ProgramSymbols, scope: Ast, checks: FailingArms) -> None:
        super().__init__(symbols, scope)
        self._symbols, self._checks = symbols, checks
        self._enclosing: list[str] = []
        """The names of the blocks being read, and a mark for each fork."""

    def expressions(self, statement: int) -> ProgramExpressions:
        return ProgramExpressions(self._symbols, self.scope, lambda call: self._function(call, statement))

    def step(self, op: Any, statement: int, operands: Sequence[Term] = (), detail: object = None) -> TaskStep:
        return TaskStep(op, StatementInstance(statement, self.symbols.scope, Term("list", 1, tuple(operands))), detail)

    def event(self, statement: int, timing: Ast) -> TaskStep:
        """Return the wait for an event control with a list of signals."""
        events = list(timing.events) if timing.kind.name == "EventList" else [timing]
        if any(event.kind.name != "SignalEvent" for event in events):
            raise Unsupported
        operands = [self.expressions(statement).value(event.expr) for event in events]
        return self.step("event", statement, operands, tuple(event.edge.name for event in events))

    def assign(self, statement: int, expression: Ast, port: Term | None = None) -> None:
        reader = self.expressions(statement)
        timing = expression.timingControl if expression.kind.name == "Assignment" else None
        if expression.kind.name == "Conversion":
            self.assign(statement, expression.operand)
        elif expression.kind.name == "Call" and expression.isSystemCall:
            self._system_task(expression, statement)
        elif timing is not None and not expression.isNonBlocking:
            value = self._kept(statement, reader.value(expression.right))
            self._wait(statement, timing, [])
            self.add(statement, value, reader.targets(expression.left))
        else:
            super().assign(statement, expression, port)
            if timing is not None and isinstance(site := self.actions[-1], StatementInstance):
                site.delay = reader.fixed_ticks(timing)

    def _read(self, node: Ast) -> None:
        shape = node.kind.name
        readers: dict[str, Callable[[Ast], None]] = {
            "Block": self._block,
            "Timed": self._timed,
            "Wait": self._level,
            "Conditional": self._conditional,
            "ImmediateAssertion": self._assertion,
            "ForeverLoop": self._other_loop,
            "DoWhileLoop": self._other_loop,
            "ForeachLoop": self._foreach,
        }
        if shape == "ExpressionStatement" and self._fails_if(node):
            self.actions.append(self.step("check", self._whole(node), (), True))
        if shape in readers:
            readers[shape](node)
        elif shape == "EventTrigger":
            event = self.expressions(statement := self._whole(node)).place(node.target)
            self.add(statement, Term("BitwiseNot", 1, (event,)), [event])
        elif shape == "ProceduralAssign":
            self.assign(self._whole(node), node.assignment)
        elif shape == "DisableFork":
            self.actions.append(self.step("disable", self._whole(node)))
        elif shape == "Disable":
            name = str(node.syntax.name).split()[-1]
            inside = name in self._enclosing and _FORK not in self._enclosing[self._enclosing.index(name) :]
            label = self._label(name)
            self.actions.append(Jump(label) if inside else self.step("disable", self._whole(node), (), label))
        else:
            super()._read(node)

    def _fails_if(self, node: Ast) -> bool | None:
        return self._checks(node.syntax) if self.symbols.module in self._symbols.program.bench_modules else None

    def _whole(self, node: Ast) -> int:
        return self.symbols.statement_of("assignment", node)

    def _label(self, name: str) -> str:
        return f"{self.scope.hierarchicalPath}.{name}"

    def _block(self, node: Ast) -> None:
        name, joining = node.blockSymbol.name if node.blockSymbol is not None else "", node.blockKind.name
        depth = len(self._enclosing)
        self._enclosing += [name] if joining == "Sequential" else [name, _FORK]
        if joining == "Sequential":
            body = self._body(node.body)
        else:
            children = [self._body(one) for one in (node.body.list if node.body.kind.name == "List" else [node.body])]
            awaited = {"JoinAll": len(children), "JoinAny": 1, "JoinNone": 0}[joining]
            body = [self.step("fork", self._whole(node), (), awaited)._replace(bodies=tuple(children))]
        del self._enclosing[depth:]
        self.actions += [Block(self._label(name), body)] if name else body

    def _timed(self, node: Ast) -> None:
        statement, body = self.symbols.statement_of("event", node.timing), self._body(node.stmt)
        self._wait(statement, node.timing, body)
        self.actions += body

    def _wait(self, statement: int, timing: Ast, body: Sequence[Action]) -> None:
        if timing.kind.name == "Delay":
            self.actions.append(self.step("delay", statement, [self.expressions(statement).ticks(timing.expr)]))
        elif timing.kind.name == "ImplicitEvent":
            read = dict.fromkeys(variable for site in sites_in(body) for variable in site.reads)
            names = [terms.name(number, self.symbols.circuit.variables[number].width) for number in read]
            self.actions.append(self.step("event", statement, names, ("None",) * len(names)))
        else:
            self.actions.append(self.event(statement, timing))

    def _level(self, node: Ast) -> None:
        head = self._head("loop", node.syntax.getFirstToken(), node)
        level = terms.truth(self.expressions(head).value(node.cond))
        unmet = self._test(head, Term("CaseInequality", 1, (level, _TRUE)))
        self.actions.append(Loop(unmet, [self.step("event", head, [level], ("None",))], ()))
        self.read(node.stmt)

    def _conditional(self, node: Ast) -> None:
        head = self._head("condition", node.syntax.ifKeyword, node)
        site = self._test(head, self.expressions(head).value(node.conditions[0].expr))
        yes, no = self._body(node.ifTrue), self._body(node.ifFalse)
        if (fails_if := self._fails_if(node)) is not None:
            yes.insert(0, self.step("check", head, (), fails_if))
            no.insert(0, self.step("check", head, (), not fails_if))
        self._choose(site, yes, no)

    def _choose(self, site: StatementInstance, yes: list[Action], no: list[Action]) -> None:
        """Add an `if`, with a chain of `else if` as arms of its own."""
        chained = no[0].arms if len(no) == 1 and isinstance(no[0], Branch) else [(None, no)]
        self.actions.append(Branch([(site, yes), *chained], ()))

    def _assertion(self, node: Ast) -> None:
        if node.assertionKind.name == "Assert":
            head = self.symbols.statement("condition", node.syntax.sourceRange.start, node.syntax.expr.sourceRange.end)
            site = self._test(head, self.expressions(head).value(node.cond))
            yes, no = self._body(node.ifTrue), self._body(node.ifFalse)
            self._choose(site, [self.step("check", head, (), False), *yes], [self.step("check", head, (), True), *no])

    def _case(self, node: Ast) -> None:
        if node.condition.name != "Inside":
            super()._case(node)
            return
        head = self._head("selector", node.syntax.caseKeyword, node)
        reader, signed = self.expressions(head), bool(node.expr.type.isSigned)
        value = self._kept(head, reader.value(node.expr))
        arms: list[tuple[StatementInstance | None, list[Action]]] = [
            (self._test(head, reader.among(value, item.expressions, signed)), self._body(item.stmt))
            for item in node.items
        ]
        self._branch([*arms, (None, self._body(node.defaultCase))])

    def _branch(self, arms: list[tuple[StatementInstance | None, list[Action]]]) -> None:
        self.actions.append(Branch(arms, ()))

    def _loop(self, node: Ast) -> None:
        before = len(self.actions)
        super()._loop(node)
        block = self.actions[-1]
        # What the condition does besides giving a value, such as reading a file, is done again for each round.
        if node.kind.name == "WhileLoop" and isinstance(block, Block) and isinstance(block.body[0], Loop):
            block.body[0].body.extend(self.actions[before:-1])

    def _other_loop(self, node: Ast) -> None:
        keyword = node.syntax.getFirstToken().range
        head = self.symbols.statement("loop", keyword.start, keyword.end)
        body: list[Action] = [Block("continue", self._body(node.body))]
        if node.kind.name == "DoWhileLoop":
            test = self.symbols.statement_of("loop", node.cond)
            again = self._test(test, self.expressions(test).value(node.cond))
            body.append(Branch([(again, []), (None, [Jump("break")])], ()))
        self.actions.append(Block("break", [Loop(self._test(head, _TRUE), body, ())]))

    def _foreach(self, node: Ast) -> None:
        keyword = node.syntax.getFirstToken().range
        head, body = self.symbols.statement("loop", keyword.start, keyword.end), self._body(node.body)
        for dimension in reversed([one for one in node.loopDims if one.loopVar is not None]):
            if dimension.range is None:
                raise Unsupported
            index, left, right = self.symbols.name(dimension.loopVar), dimension.range.left, dimension.range.right
            step = -1 if left > right else 1
            first, by, end = (terms.constant(four_state.bits_of(n, index.width)) for n in (left, step, right + step))
            start = StatementInstance(head, self.symbols.scope, first, [index])
            advance = StatementInstance(head, self.symbols.scope, Term("Add", index.width, (index, by)), [index])
            more = self._test(head, Term("Inequality", 1, (index, end)))
            body = [start, Loop(more, [Block("continue", body), advance], ())]
        self.actions.append(Block("break", body))

    def _system_task(self, call: Ast, statement: int) -> None:
        name, reader, arguments = call.subroutineName, self.expressions(statement), list(call.arguments)
        if name in (*_FUNCTIONS, *_SCANS):
            self._kept(statement, self._function(call, statement))
        elif name.startswith("$readmem"):
            memory = _written(arguments[1])
            bounds = memory.type.canonicalType.fixedRange
            ends = [terms.constant(four_state.bits_of(end, 32)) for end in (bounds.left, bounds.right)]
            operands = [reader.operand(arguments[0]), *ends, *map(reader.value, arguments[2:])]
            self.actions.append(step := self.step("system", statement, operands, name))
            step.site.written = [reader.place(memory)]
        elif name in ("$sformat", "$swrite"):
            text = reader.place(_written(arguments[0]))
            self.add(
                statement,
                Term("system", text.width, tuple(map(reader.operand, arguments[1:])), bits="$sformatf"),
                [text],
            )
        elif not name.startswith("$dump"):
            self.actions.append(self.step("system", statement, [reader.operand(one) for one in arguments], name))

    def _system_function(self, call: Ast, statement: int) -> Term:
        name, reader, arguments = call.subroutineName, self.expressions(statement), list(call.arguments)
        if name in _SCANS:
            given = tuple(reader.operand(one) for one in arguments[: _SCANS[name]])
            count = self._kept(statement, Term("system", 32, given, bits=name))
            for number, target in enumerate(arguments[_SCANS[name] :]):
                places = reader.targets(_written(target))
                which, width = terms.constant(four_state.bits_of(number, 32)), sum(place.width for place in places)
                found = self._test(statement, Term("GreaterThan", 1, (count, which), signed=True))
                value = Term("system", width, (which,), bits="scanned")
                self._choose(found, [StatementInstance(statement, self.symbols.scope, value, places)], [])
            return count
        if name not in _FUNCTIONS:
            raise Unsupported
        if name in ("$random", "$urandom") and arguments:
            seed = reader.place(_written(arguments[0]))
            value = self._kept(statement, Term("system", 32, (seed,), bits=name))
            self.add(statement, Term("system", seed.width, (seed,), bits="next seed"), [seed])
            return value
        return Term("system", 32, tuple(reader.operand(one) for one in arguments), bits=name)

    def _function(self, call: Ast, statement: int) -> Term:
        if call.isSystemCall:
            return self._system_function(call, statement)
        number, reader = self._routine(call.subroutine), self.expressions(statement)
        if (result := self._symbols.program.routines[number].result) is None:
            raise Unsupported
        if any(argument.kind.name == "Assignment" for argument in call.arguments):
            self._inline(call, statement)
            return self._kept(statement, terms.name(result, self.symbols.circuit.variables[result].width))
        arguments = tuple(reader.value(argument) for argument in call.arguments)
        return Term("call", self.symbols.circuit.variables[result].width, arguments, variable=number)

    def _inline(self, call: Ast, statement: int) -> None:
        number = self._routine(call.subroutine)
        pairs = list(zip(call.subroutine.arguments, call.arguments, strict=False))
        for formal, actual in pairs:
            if formal.direction.name != "Out":
                value = self.expressions(statement).value(actual.left if actual.kind.name == "Assignment" else actual)
                self.add(statement, value, [self._formal(formal)])
        self.actions.append(self.step("call", statement, (), number))
        for formal, actual in pairs:
            if actual.kind.name == "Assignment":
                self.assign(statement, actual, self._formal(formal))

    def _formal(self, symbol: Ast) -> Term:
        """Return its name, without making it known in the caller's scope."""
        number = self.symbols.variable(symbol)
        return terms.name(number, self.symbols.circuit.variables[number].width)

    def _routine(self, symbol: Ast) -> int:
        symbols = self._symbols
        if symbol not in symbols.routines:
            formals = [symbols.variable(formal) for formal in symbol.arguments]
            gives = symbol.returnValVar is not None and not symbol.returnType.isVoid
            result = symbols.variable(symbol.returnValVar) if gives else None
            routine = Routine(str(symbol.hierarchicalPath), formals, result, Process([], frozenset(), ()))
            symbols.routines[symbol] = len(symbols.program.routines)
            symbols.program.routines.append(routine)
            outer, owner = (symbols.module, symbols.scope), symbol.containingInstance
            own = {formal.name: number for formal, number in zip(symbol.arguments, formals, strict=True)}
            symbols.scope = ChainMap(own, *getattr(symbols.scope, "maps", [{}])[-1:])
            symbols.module = symbols.module if owner is None else owner.definition.name
            code = ProgramStatements(symbols, self.scope if owner is None else owner, self._checks)
            code._calling, code._enclosing = [symbol], [symbol.name]
            code.actions = [Block(code._label(symbol.name), [Block(symbol.name, code._body(symbol.body))])]
            routine.process = add_process(code)
            symbols.module, symbols.scope = outer
        return symbols.routines[symbol]
