"""From slang's procedural statements to a circuit's actions. Functions and tasks are inlined."""

import contextlib
from collections.abc import Iterator, Sequence

from autochip_lsp.explain import logic
from autochip_lsp.explain.circuit import (
    Action,
    Block,
    Branch,
    Compute,
    Jump,
    Kind,
    Loop,
    Reads,
    Reference,
    Site,
    Variable,
)
from autochip_lsp.explain.expressions import Expressions, constant, unconverted, whole
from autochip_lsp.explain.symbols import Ast, Symbols, Unsupported, constant_bits, width_of
from autochip_lsp.verilog.drivers import ASSIGNMENTS, targets
from autochip_lsp.verilog.source import ancestors, find, kind

_WILD = {"WildcardJustZ": "z", "WildcardXOrZ": "xz"}
_STEPS = {"Preincrement": "Add", "Postincrement": "Add", "Predecrement": "Subtract", "Postdecrement": "Subtract"}
_MAX_CALLS = 2000


def sites_in(actions: Sequence[Action]) -> Iterator[Site]:
    for action in actions:
        if isinstance(action, Site):
            yield action
        elif isinstance(action, Branch):
            for site, body in action.arms:
                yield from sites_in([site, *body] if site else body)
        elif not isinstance(action, Jump):
            yield from sites_in([action.condition, *action.body] if isinstance(action, Loop) else action.body)


def written_by(actions: Sequence[Action]) -> tuple[int, ...]:
    return tuple(dict.fromkeys(target.variable for site in sites_in(actions) for target in site.targets))


class Statements:
    """Reads the statements of one scope into `actions`."""

    def __init__(self, symbols: Symbols, scope: Ast) -> None:
        self.symbols, self.scope = symbols, scope
        self.actions: list[Action] = []
        self._calling: list[Ast] = []
        self._calls = 0

    def expressions(self, statement: int) -> Expressions:
        return Expressions(self.symbols, self.scope, statement, lambda call: self._function(call, statement))

    def assign(self, statement: int, expression: Ast, port: Reference | None = None) -> None:
        """An assignment, a step such as `i++`, or a call. `port` is the value of an output's connection."""
        reader, shape = self.expressions(statement), expression.kind.name
        if shape == "Assignment":
            written = reader.targets(expression.left)
            reader.fit(expression.left, expression.right)
            if port or expression.isCompound:
                reader.implicit = reader.use(port) if port else reader.value(expression.left)
            self.add(statement, reader, reader.value(expression.right), written, bool(expression.isNonBlocking))
        elif shape == "UnaryOp" and expression.op.name in _STEPS:
            step, old = logic.BINARY[_STEPS[expression.op.name]], reader.value(expression.operand)
            self.add(statement, reader, lambda v, r: step(old(v, r), "1", False), reader.targets(expression.operand))
        elif shape == "Call" and not expression.isSystemCall:
            self._inline(expression, statement)

    def initialise(self, statement: int, symbol: Ast, expression: Ast) -> None:
        reader = self.expressions(statement)
        self.add(statement, reader, reader.value(expression), (self.named(symbol),))

    def add(
        self, statement: int, reader: Expressions, value: Compute, to: tuple[Reference, ...], deferred: bool = False
    ) -> None:
        self.actions.append(Site(statement, value, tuple(reader.reads), to, deferred))

    def named(self, symbol: Ast) -> Reference:
        return whole(self.symbols.variable(symbol), width_of(symbol.type))

    def read(self, node: Ast) -> None:
        with contextlib.suppress(Unsupported):
            self._read(node)

    def read_syntax(self, block: Ast) -> None:
        """For a block that slang rejects and Icarus takes: each assignment gives X, and depends on what it names."""
        for node in find(block, *ASSIGNMENTS):
            guards = [above.predicate for above in ancestors(node) if kind(above) == "ConditionalStatement"]
            guards += [above.expr for above in ancestors(node) if kind(above) == "CaseStatement"]
            names = [n for part in (node.right, *guards) for n in find(part, "IdentifierName", "IdentifierSelectName")]
            statement = self.symbols.statement_of("assignment", node)
            reader = self.expressions(statement)
            parts = [reader.use(one) for one in self._looked_up([name.identifier.valueText for name in names])]

            def unknown(values: Sequence[str], reads: Reads, parts: list[Compute] = parts) -> str:
                return "x" * len([part(values, reads) for part in parts]) or "x"

            self.add(statement, reader, unknown, tuple(self._looked_up(targets(node.left))))

    def _looked_up(self, names: list[str]) -> Iterator[Reference]:
        for symbol in map(self.scope.lookupName, names):
            if symbol is not None and symbol.kind.name in ("Net", "Variable"):
                with contextlib.suppress(Unsupported):
                    yield self.named(symbol)

    def _body(self, node: Ast) -> list[Action]:
        outer, self.actions = self.actions, []
        if node is not None:
            self.read(node)
        body, self.actions = self.actions, outer
        return body

    def _read(self, node: Ast) -> None:
        shape, symbols = node.kind.name, self.symbols
        if shape == "List":
            for inner in node.list:
                self.read(inner)
        elif shape == "Block" and node.blockSymbol is not None and node.blockSymbol.name:
            body = self._body(node.body)
            self.actions.append(Block(node.blockSymbol.name, body))
        elif shape in ("Block", "Timed"):
            self.read(node.body if shape == "Block" else node.stmt)
        elif shape == "ExpressionStatement":
            self.assign(symbols.statement_of("assignment", node), node.expr)
        elif shape == "VariableDeclaration" and node.symbol.initializer is not None:
            self.initialise(
                symbols.statement_of("assignment", node.symbol.syntax), node.symbol, node.symbol.initializer
            )
        elif shape == "Conditional":
            site = self._test(self._head("condition", node.syntax.ifKeyword, node), node.conditions[0].expr)
            self._branch([(site, self._body(node.ifTrue)), (None, self._body(node.ifFalse))])
        elif shape == "Case":
            self._case(node)
        elif shape in ("ForLoop", "WhileLoop", "RepeatLoop"):
            self._loop(node)
        elif shape == "Return" and self._calling:
            if node.expr is not None:
                self.initialise(symbols.statement_of("assignment", node), self._calling[-1].returnValVar, node.expr)
            self.actions.append(Jump(self._calling[-1].name))
        elif shape in ("Break", "Continue"):
            self.actions.append(Jump(shape.lower()))
        elif shape == "Disable":
            self.actions.append(Jump(str(node.syntax.name).strip()))

    def _head(self, of: Kind, keyword: Ast, node: Ast) -> int:
        return self.symbols.statement(of, keyword.range.start, node.syntax.closeParen.range.end)

    def _test(self, statement: int, expression: Ast) -> Site:
        reader = self.expressions(statement)
        value = reader.value(expression)
        return Site(statement, lambda values, reads: logic.truth(value(values, reads)), tuple(reader.reads))

    def _branch(self, arms: list[tuple[Site | None, list[Action]]]) -> None:
        self.actions.append(Branch(arms, written_by([action for _, body in arms for action in body])))

    def _temporary(self, width: int) -> Reference:
        return whole(self.symbols.add(Variable("", width)), width)

    def _case(self, node: Ast) -> None:
        head = self._head("selector", node.syntax.caseKeyword, node)
        reader, wild = self.expressions(head), _WILD.get(node.condition.name, "")
        # A label of 32 bits widens the selector, whose own width tells better what else it might have been.
        written = unconverted(node.expr) if unconverted(node.expr).kind.name == "NamedValue" else node.expr
        selector, signed = self._temporary(width_of(written.type)), bool(node.expr.type.isSigned)
        self.add(head, reader, reader.value(written), (selector,))
        arms: list[tuple[Site | None, list[Action]]] = []
        items = [item for item in node.syntax.items if kind(item) != "DefaultCaseItem"]
        for item, syntax in zip(node.items, items, strict=False):
            statement = self.symbols.statement("label", syntax.sourceRange.start, syntax.colon.range.end)
            reader = self.expressions(statement)
            chosen, labels = reader.use(selector), [reader.value(label) for label in item.expressions]
            site = Site(statement, _matcher(chosen, labels, wild, signed), tuple(reader.reads))
            for label in item.expressions:
                reader.fit(written, label, compared=True)
            arms.append((site, self._body(item.stmt)))
            self._name_values(written, item.expressions)
        self._branch([*arms, (None, self._body(node.defaultCase))])

    def _name_values(self, selector: Ast, labels: Sequence[Ast]) -> None:
        """Parameters that label a `case` on a variable are the names of its states."""
        if selector.kind.name == "NamedValue":
            variable = self.symbols.circuit.variables[self.symbols.variable(selector.symbol)]
            for label in map(unconverted, labels):
                if label.kind.name == "NamedValue" and label.symbol.kind.name == "Parameter":
                    variable.names.setdefault(constant_bits(label.symbol.value, variable.width), label.symbol.name)

    def _loop(self, node: Ast) -> None:
        shape = node.kind.name
        head = self._head("loop", node.syntax.getFirstToken(), node)
        if shape == "RepeatLoop":
            left, reader = self._temporary(width_of(node.count.type)), self.expressions(head)
            self.add(head, reader, reader.value(node.count), (left,))
            count = reader.use(left)
            condition = Site(head, lambda v, r: logic.truth(count(v, r)), (left.variable,))
            steps: list[Action] = [
                Site(head, lambda v, r: logic.BINARY["Subtract"](count(v, r), "1", False), (left.variable,), (left,))
            ]
        else:
            for initializer in node.initializers if shape == "ForLoop" else ():
                self.assign(head, initializer)
            test = node.stopExpr if shape == "ForLoop" else node.cond
            condition = self._test(head, test) if test is not None else Site(head, constant("1"), ())
            done = len(self.actions)
            for step in node.steps if shape == "ForLoop" else ():
                self.assign(head, step)
            steps, self.actions[done:] = self.actions[done:], []
        body = self._body(node.body)
        self.actions.append(Block("break", [Loop(condition, [Block("continue", body), *steps], written_by(body))]))

    def _inline(self, call: Ast, statement: int) -> None:
        routine, self._calls = call.subroutine, self._calls + 1
        if routine in self._calling or self._calls > _MAX_CALLS:
            raise Unsupported
        pairs = list(zip(routine.arguments, call.arguments, strict=False))
        for formal, actual in pairs:
            if formal.direction.name != "Out":
                self.initialise(statement, formal, actual.left if actual.kind.name == "Assignment" else actual)
        self._calling.append(routine)
        body = self._body(routine.body)
        self._calling.pop()
        self.actions.append(Block(routine.name, body))
        for formal, actual in pairs:
            if actual.kind.name == "Assignment":
                self.assign(statement, actual, self.named(formal))

    def _function(self, call: Ast, statement: int) -> Reference:
        """The call runs before its statement, and leaves its result in a variable of its own."""
        self._inline(call, statement)
        returned, reader = self.named(call.subroutine.returnValVar), self.expressions(statement)
        result = self._temporary(returned.width)
        self.add(statement, reader, reader.use(returned), (result,))
        return result


def _matcher(selector: Compute, labels: list[Compute], wild: str, signed: bool) -> Compute:
    def compute(values: Sequence[str], reads: Reads) -> str:
        chosen, options = selector(values, reads), [label(values, reads) for label in labels]
        return str(int(any(logic.matches(logic.resized(chosen, len(one), signed), one, wild) for one in options)))

    return compute
