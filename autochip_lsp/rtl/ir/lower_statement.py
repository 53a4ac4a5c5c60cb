"""From slang's procedural statements to a circuit's actions. Functions and tasks are inlined."""

import contextlib
from collections.abc import Iterator, Sequence

from autochip_lsp.rtl.ir import expression as terms
from autochip_lsp.rtl.ir.expression import Term
from autochip_lsp.rtl.ir.lower_expression import Expressions, unconverted
from autochip_lsp.rtl.ir.netlist import Action, Block, Branch, Jump, Kind, Loop, StatementInstance, Variable, written_by
from autochip_lsp.rtl.ir.symbol_table import Ast, Symbols, Unsupported, constant_bits
from autochip_lsp.verilog.drivers import ASSIGNMENTS, targets
from autochip_lsp.verilog.elaboration import look_up
from autochip_lsp.verilog.parser import ancestors, find, kind

_WILD = {"WildcardJustZ": "z", "WildcardXOrZ": "xz"}
_STEPS = {"Preincrement": "Add", "Postincrement": "Add", "Predecrement": "Subtract", "Postdecrement": "Subtract"}
_MAX_CALLS = 2000


class Statements:
    """Reads the statements of one scope into `actions`."""

    def __init__(self, symbols: Symbols, scope: Ast) -> None:
        self.symbols, self.scope = symbols, scope
        self.actions: list[Action] = []
        self._calling: list[Ast] = []
        self._calls = 0

    def expressions(self, statement: int) -> Expressions:
        return Expressions(self.symbols, self.scope, lambda call: self._function(call, statement))

    def assign(self, statement: int, expression: Ast, port: Term | None = None) -> None:
        """Lower an assignment, a step such as `i++`, or a call. `port` is the value of an output's connection."""
        reader, shape = self.expressions(statement), expression.kind.name
        if shape == "Assignment":
            written = reader.targets(expression.left)
            reader.implicit = reader.value(expression.left) if expression.isCompound else port
            self.add(statement, reader.value(expression.right), written, bool(expression.isNonBlocking))
        elif shape == "UnaryOp" and expression.op.name in _STEPS:
            stepped = _stepped(_STEPS[expression.op.name], reader.value(expression.operand))
            self.add(statement, stepped, reader.targets(expression.operand))
        elif shape == "Call" and not expression.isSystemCall:
            self._inline(expression, statement)

    def initialise(self, statement: int, symbol: Ast, expression: Ast) -> None:
        self.add(statement, self.expressions(statement).value(expression), [self.symbols.name(symbol)])

    def add(self, statement: int, value: Term, to: Sequence[Term], deferred: bool = False) -> None:
        self.actions.append(StatementInstance(statement, self.symbols.scope, value, to, deferred))

    def read(self, node: Ast) -> None:
        with contextlib.suppress(Unsupported):
            self._read(node)

    def read_syntax(self, block: Ast) -> None:
        """Lower a block that slang rejects and Icarus takes. Each assignment gives X, and depends on what it names."""
        for node in find(block, *ASSIGNMENTS):
            guards = [above.predicate for above in ancestors(node) if kind(above) == "ConditionalStatement"]
            guards += [above.expr for above in ancestors(node) if kind(above) == "CaseStatement"]
            names = [n for part in (node.right, *guards) for n in find(part, "IdentifierName", "IdentifierSelectName")]
            value = Term("unknown", 1, tuple(self._looked_up([name.identifier.valueText for name in names])))
            written = list(self._looked_up(targets(node.left)))
            width = sum(target.width for target in written) or 1
            self.add(self.symbols.statement_of("assignment", node), value._replace(width=width), written)

    def _looked_up(self, names: list[str]) -> Iterator[Term]:
        for symbol in (look_up(self.scope, name) for name in names):
            if symbol is not None and symbol.kind.name in ("Net", "Variable"):
                with contextlib.suppress(Unsupported):
                    yield self.symbols.name(symbol)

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
            head = self._head("condition", node.syntax.ifKeyword, node)
            site = self._test(head, self.expressions(head).value(node.conditions[0].expr))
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

    def _test(self, statement: int, value: Term) -> StatementInstance:
        return StatementInstance(statement, self.symbols.scope, terms.truth(value))

    def _branch(self, arms: list[tuple[StatementInstance | None, list[Action]]]) -> None:
        self.actions.append(Branch(arms, written_by([action for _, body in arms for action in body])))

    def _kept(self, statement: int, value: Term) -> Term:
        """Put a value in a variable of its own, and return that."""
        kept = terms.name(self.symbols.add(Variable("", value.width)), value.width)
        self.add(statement, value, [kept])
        return kept

    def _case(self, node: Ast) -> None:
        head = self._head("selector", node.syntax.caseKeyword, node)
        wild = _WILD.get(node.condition.name, "")
        # A label of 32 bits widens the selector, whose own width tells better what else it might have been.
        written = unconverted(node.expr) if unconverted(node.expr).kind.name == "NamedValue" else node.expr
        selector, signed = self._kept(head, self.expressions(head).value(written)), bool(node.expr.type.isSigned)
        arms: list[tuple[StatementInstance | None, list[Action]]] = []
        items = [item for item in node.syntax.items if kind(item) != "DefaultCaseItem"]
        for item, syntax in zip(node.items, items, strict=False):
            statement = self.symbols.statement("label", syntax.sourceRange.start, syntax.colon.range.end)
            labels = map(self.expressions(statement).value, item.expressions)
            matched = Term("case", 1, (selector, *labels), signed, bits=wild)
            arms.append((StatementInstance(statement, self.symbols.scope, matched), self._body(item.stmt)))
            self._name_values(written, item.expressions)
        self._branch([*arms, (None, self._body(node.defaultCase))])

    def _name_values(self, selector: Ast, labels: Sequence[Ast]) -> None:
        """Record the parameters that label a `case` on a variable as the names of its states."""
        if selector.kind.name == "NamedValue":
            variable = self.symbols.circuit.variables[self.symbols.variable(selector.symbol)]
            for label in map(unconverted, labels):
                if label.kind.name == "NamedValue" and label.symbol.kind.name == "Parameter":
                    variable.names.setdefault(constant_bits(label.symbol.value, variable.width), label.symbol.name)

    def _loop(self, node: Ast) -> None:
        shape = node.kind.name
        head = self._head("loop", node.syntax.getFirstToken(), node)
        if shape == "RepeatLoop":
            left = self._kept(head, self.expressions(head).value(node.count))
            condition = self._test(head, left)
            steps: list[Action] = [StatementInstance(head, self.symbols.scope, _stepped("Subtract", left), [left])]
        else:
            for initializer in node.initializers if shape == "ForLoop" else ():
                self.assign(head, initializer)
            test = node.stopExpr if shape == "ForLoop" else node.cond
            condition = self._test(head, terms.constant("1") if test is None else self.expressions(head).value(test))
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
                self.assign(statement, actual, self.symbols.name(formal))

    def _function(self, call: Ast, statement: int) -> Term:
        """Inline a function's call before its statement, and return its result."""
        self._inline(call, statement)
        return self._kept(statement, self.symbols.name(call.subroutine.returnValVar))


def _stepped(op: str, old: Term) -> Term:
    return Term(op, old.width, (old, terms.constant("1".rjust(old.width, "0"))))
