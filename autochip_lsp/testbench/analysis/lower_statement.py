"""Lowering a testbench's statements from slang's syntax."""

from autochip_lsp.testbench.analysis.connectivity import code_of
from autochip_lsp.testbench.analysis.program import BOOLEAN, BenchStatement, Body, Expr, Kind, Span, short_name
from autochip_lsp.testbench.analysis.scopes import Resolver, Scope, written
from autochip_lsp.verilog import system_tasks
from autochip_lsp.verilog.parser import Node, ancestors, bare, children, kind

_COMPOUND = {"Add": "+", "Subtract": "-", "Or": "|", "And": "&", "Xor": "^"}
_ONE, _ZERO = Expr("const", name="1", value=1), Expr("const", name="0", value=0)
_PRINTS_NOW = system_tasks.PRINTS - system_tasks.DEFERRED_PRINTS | system_tasks.FORMATS


def source_key(node: Node) -> str:
    """Return what identifies a statement in any parse of the same testbench."""
    return " ".join(str(node).split())


class StatementLowering:
    def __init__(self, resolver: Resolver, scope: Scope) -> None:
        self.names, self.scope = resolver, scope

    def fill(self, body: Body, nodes: list[Node]) -> Body:
        for node in nodes:
            self._lower(node, body)
        _imply_else(body)
        return body

    def _add(self, shape: Kind, body: Body, node: Node | None, expr: Expr | None = None) -> BenchStatement:
        statement = BenchStatement(shape, body, self.names.span(node) if node is not None else None, expr)
        body.statements.append(statement)
        return statement

    def _inner(self, parent: BenchStatement, node: Node | None, test: Expr | None = None, truth: bool = True) -> Body:
        span = self.names.span(node) if node is not None else None
        body = Body(parent.body.process, parent, test, truth, span)
        parent.bodies.append(body)
        return self.fill(body, [] if node is None else [node])

    def _lower(self, node: Node, body: Body) -> None:
        shape = kind(node)
        if shape == "SequentialBlockStatement":
            for item in children(node.items):
                self._lower(item, body)
            if node.blockName is not None:
                self._add("label", body, None)
        elif shape == "ParallelBlockStatement":
            fork = self._add("fork", body, node)
            for item in children(node.items):
                if kind(item).endswith("Statement"):
                    self._inner(fork, item)
        elif shape in (
            "ExpressionStatement",
            "VoidCastedCallStatement",
            "ProceduralForceStatement",
            "ProceduralAssignStatement",
        ):
            known = len(body.statements)
            self._expression(bare(node.expr), body, self.names.span(node))
            for statement in body.statements[known:]:
                statement.source = source_key(node)
        elif shape in ("ConditionalStatement", "ImmediateAssertStatement", "ImmediateAssumeStatement"):
            self._conditional(node, body)
        elif shape == "CaseStatement":
            self._case(node, body)
        elif shape in ("TimingControlStatement", "WaitStatement"):
            self._timing(node, body)
        elif shape.endswith("LoopStatement") or shape in ("ForeverStatement", "DoWhileStatement"):
            self._loop(node, body)
        elif shape == "DataDeclaration":
            for one in (one for one in children(node.declarators) if one.initializer is not None):
                value = self.names.expr(one.initializer.expr, self.scope)
                self._add("assign", body, None, value).targets = (f"{self.scope.key}.{one.name.valueText}",)
        elif shape.endswith("EventTriggerStatement"):
            event = self.names.expr(node.name, self.scope)
            self._add("assign", body, node, Expr("+", (event, _ONE))).targets = written(event)
        elif shape in ("ReturnStatement", "JumpStatement", "DisableStatement", "DisableForkStatement"):
            self._jump(node, body)

    def _conditional(self, node: Node, body: Body) -> None:
        is_if = kind(node) == "ConditionalStatement"
        test = self.names.test(node.predicate if is_if else node.expr.expression, self.scope)
        branch = self._add("if" if is_if else "assert", body, node, test)
        branch.source = source_key(node)
        arms = node if is_if else node.action
        self._inner(branch, arms.statement, test, True)
        otherwise = self._inner(branch, arms.elseClause.clause if arms.elseClause else None, test, False)
        if not is_if and not arms.elseClause:
            self._add("call", otherwise, None, Expr("call", name="$error"))

    def _case(self, node: Node, body: Body) -> None:
        selector = self.names.test(node.expr, self.scope)
        branch, tests = self._add("case", body, node, selector), list[Expr]()
        items = children(node.items)
        for item in (item for item in items if kind(item) == "StandardCaseItem"):
            labels = [self.names.expr(label, self.scope) for label in children(item.expressions)]
            tests.append(_any_of([Expr("===", (selector, label)) for label in labels]))
            self._inner(branch, item.clause, tests[-1], True)
        for item in (item for item in items if kind(item) == "DefaultCaseItem"):
            self._inner(branch, item.clause, _any_of(tests or [selector]), False)

    def _timing(self, node: Node, body: Body) -> None:
        control = node.expr if kind(node) == "WaitStatement" else node.timingControl
        if kind(control) == "ImplicitEventControl":
            body.process.implicit = True
        delay = kind(control) in ("DelayControl", "CycleDelay")
        wait = self._add("delay" if delay else "wait", body, node, self.names.test(control, self.scope))
        wait.resumes = self.names.span(node.statement)
        self._lower(node.statement, body)

    def _loop(self, node: Node, body: Body) -> None:
        shape, test = kind(node), None
        if shape == "ForLoopStatement":
            for step in (*children(node.initializers), *children(node.steps)):
                if kind(step).endswith("Expression"):
                    self._expression(bare(step), body, None)
                elif kind(step) == "ForVariableDeclaration" and step.declarator.initializer is not None:
                    self._add("assign", body, None, _ZERO).targets = (
                        f"{self.scope.key}.{step.declarator.name.valueText}",
                    )
            test = self.names.test(node.stopExpr, self.scope) if node.stopExpr is not None else None
        elif shape != "ForeverStatement":
            test = _ZERO if shape == "ForeachLoopStatement" else self.names.test(node.expr, self.scope)
        polls = shape == "DoWhileStatement" or (shape == "LoopStatement" and node.repeatOrWhile.valueText == "while")
        loop = self._add("loop", body, node, None if polls and test and test.value else test)
        loop.polls = polls
        self._inner(loop, node.statement)

    def _jump(self, node: Node, body: Body) -> None:
        shape = kind(node)
        leaves = shape in ("ReturnStatement", "JumpStatement")
        if shape == "ReturnStatement" and node.returnValue is not None:
            self._assign((self.scope.key,), self._value(node.returnValue), body, self.names.span(node))
        elif shape == "DisableStatement":
            blocks = (above for above in ancestors(node) if kind(above) == "SequentialBlockStatement")
            labels = {block.blockName.name.valueText for block in blocks if block.blockName is not None}
            leaves = code_of(node.name) in {*labels, short_name(self.scope.key)}
        self._add("exit" if leaves else "kill", body, node)

    def _value(self, node: Node) -> Expr:
        value = self.names.expr(node, self.scope)
        if value.op in BOOLEAN and kind(node) != "TimingControlExpression":
            value = self.names.test(node, self.scope)
        if value.op in ("+", "|", "||", "&", "&&") and kind(inner := bare(node)) != "TimingControlExpression":
            sides = zip(value.args, (inner.left, inner.right), strict=True)
            value.args = tuple(self.names.test(side, self.scope) if one.op in BOOLEAN else one for one, side in sides)
        return value

    def _expression(self, node: Node, body: Body, span: Span | None) -> None:
        shape = kind(node)
        if shape.endswith("AssignmentExpression"):
            target, value = self.names.expr(node.left, self.scope), self._value(node.right)
            if (form := shape.removesuffix("AssignmentExpression")) not in ("", "Nonblocking"):
                value = Expr(_COMPOUND.get(form, "other"), (target, value))
            self._assign(written(target), value, body, span, blocking=form != "Nonblocking")
            body.statements[-1].indices = target.args if target.op == "name" else ()
        elif "crement" in shape:
            target = self.names.expr(node.operand, self.scope)
            self._assign(written(target), Expr("+" if "increment" in shape else "-", (target, _ONE)), body, span)
        elif (call := self.names.expr(node, self.scope)).op == "call":
            if call.name == "$finish_and_return" and call.args and call.args[0].op in (*BOOLEAN, "?:"):
                self._status(call.args[0], body)
            if call.name in _PRINTS_NOW:
                for argument in call.args:
                    self._shown(argument, body)
            elif call.name[0] not in "$.":
                for argument in (one for one in call.args if one.op == "?:" and one.args[1].op == "string"):
                    self._shown(argument, body)
            body.statements.append(BenchStatement("call", body, span, call))

    def _choice(self, test: Expr, body: Body) -> list[Body]:
        choice = BenchStatement("value", body, test.span, test)
        choice.bodies = [Body(body.process, choice, test, truth) for truth in (True, False)]
        body.statements.append(choice)
        return choice.bodies

    def _status(self, status: Expr, body: Body) -> None:
        """Lower an exit status that is a choice, as a failure in the arm where it is not zero."""
        test, *values = status.args if status.op == "?:" else (status, _ONE, _ZERO)
        for arm, value in zip(self._choice(test, body), values, strict=True):
            if value.value:
                self._add("call", arm, None, Expr("call", name="$error"))

    def _shown(self, argument: Expr, body: Body) -> None:
        """Lower a printed `?:` or comparison as a choice between two prints."""
        if argument.op == "?:" or (argument.op in BOOLEAN and argument.span):
            test, *values = argument.args if argument.op == "?:" else (argument, _ONE, _ZERO)
            for arm, value in zip(self._choice(test, body), values, strict=True):
                if value.op == "?:":
                    self._shown(value, arm)
                else:
                    arm.statements.append(BenchStatement("call", arm, None, Expr("call", (value,), "$display")))
        elif argument.op in ("+", "other", "concat") or argument.name == "$sformatf":
            for part in argument.args:
                self._shown(part, body)

    def _assign(
        self, targets: tuple[str, ...], value: Expr, body: Body, span: Span | None, blocking: bool = True
    ) -> None:
        """Lower an assignment. One that hides a choice, as `errors += q !== want` does, becomes that choice."""
        own = [one for one in value.args if one.op == "name" and (one.name,) == targets]
        other = next((one for one in value.args if one not in own), None) if len(value.args) == 2 and own else None
        values: tuple[Expr | None, ...] = ()
        if value.op == "?:":
            test, values = value.args[0], value.args[1:]
        elif other and other.op == "?:" and value.op in ("+", "|", "||", "&", "&&"):
            test, values = other.args[0], tuple(_folded(value.op, own[0], arm) for arm in other.args[1:])
        elif other and other.op in BOOLEAN and other.span and value.op in ("+", "|", "||", "&", "&&"):
            test, values = other, tuple(_folded(value.op, own[0], arm) for arm in (_ONE, _ZERO))
        elif value.op in BOOLEAN and value.span:
            test, values = value, (_ONE, _ZERO)
        if values:
            for arm, one in zip(self._choice(test, body), values, strict=True):
                if one is not None and not (one.op == "name" and (one.name,) == targets):
                    self._assign(targets, one, arm, None, blocking)
        if not values or test is value:
            body.statements.append(BenchStatement("assign", body, span, value, targets, blocking=blocking))


def _folded(op: str, own: Expr, operand: Expr) -> Expr | None:
    """Return what `own op operand` comes to, or None where it is `own`."""
    if operand.value is None or (op == "+" and operand.value):
        return Expr(op, (own, operand))
    if op in ("&", "&&"):
        return None if operand.value else _ZERO
    return _ONE if operand.value else None


def _any_of(tests: list[Expr]) -> Expr:
    return tests[0] if len(tests) == 1 else Expr("||", tuple(tests))


def _leaves(body: Body) -> bool:
    return any(
        one.kind == "exit" or (one.kind == "call" and one.expr is not None and one.expr.name in system_tasks.ENDS)
        for one in body.statements
    )


def _imply_else(body: Body) -> None:
    """Move what directly follows `if (...) return;` or `if (...) $finish;` into the missing `else`."""
    kept, arm = [], None
    for statement in body.statements:
        if arm is not None and statement.kind in ("assign", "call", "exit"):
            statement.body, arm.implied = arm, True
            arm.statements.append(statement)
            continue
        kept.append(statement)
        one_armed = statement.kind == "if" and statement.bodies[1].span is None
        arm = statement.bodies[1] if one_armed and _leaves(statement.bodies[0]) else None
    body.statements = kept
