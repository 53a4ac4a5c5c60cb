"""The checks that the analysis found, as conditions in a syntax tree that a probe can evaluate."""

from collections.abc import Iterator
from dataclasses import dataclass

from autochip_lsp.testbench.analysis.connectivity import arguments, code_of
from autochip_lsp.testbench.analysis.lower_statement import source_key
from autochip_lsp.testbench.analysis.testbench import TestbenchAnalysis
from autochip_lsp.verilog.parser import Node, ancestors, bare, find, kind

_JOINS = ("LogicalAndExpression", "LogicalOrExpression", "BinaryAndExpression", "BinaryOrExpression", "AddExpression")
EQUAL = ("EqualityExpression", "CaseEqualityExpression")
UNEQUAL = ("InequalityExpression", "CaseInequalityExpression")


@dataclass(frozen=True)
class Condition:
    """Before `statement` runs, `test` tells whether it will count a failure. With no test, it always does."""

    statement: Node
    test: Node | None
    fails_if: bool = True
    unknown_fails: bool = False

    @property
    def failing(self) -> str:
        if self.test is None:
            return "1'b1"
        bit = int(self.fails_if != self.unknown_fails)
        return f"(|({code_of(self.test)})) {'!==' if self.unknown_fails else '==='} 1'b{bit}"


def plain_failures(analysis: TestbenchAnalysis) -> set[str]:
    """Return the source keys of the statements that are a failure whenever they run, with no `if` to say so."""
    return {
        statement.source
        for segment, level in analysis.failures.items()
        if level in ("sure", "watchdog") and (segment.branch is None or segment.branch.kind == "case")
        for statement in segment.statements[:1]
    }


def conditions(module: Node, analysis: TestbenchAnalysis) -> Iterator[Condition]:
    """Yield the checks in a module of any parse of the testbench, and the failures that no condition leads to."""
    checks = {check.statement.source: check for check in analysis.checks}
    plain = plain_failures(analysis)
    for node in find(module, "ConditionalStatement", "ImmediateAssertStatement", "ExpressionStatement"):
        if any(kind(above) == "FinalBlock" for above in ancestors(node)):
            continue
        key = source_key(node)
        if key in plain:
            yield Condition(node, None)
        if (check := checks.get(key)) is None or not (check.failing or check.passing):
            continue
        fails_if = bool(check.fails_when) if check.failing else not (check.passing and check.passing.truth)
        if kind(node) == "ConditionalStatement":
            yield Condition(node, node.predicate, fails_if, unknown_fails=not fails_if)
        elif kind(node) == "ImmediateAssertStatement":
            yield Condition(node, node.expr, fails_if=False, unknown_fails=True)
        elif (
            check.statement.kind != "printed"
            and (test := _choice_in(node, check.statement.expr.code if check.statement.expr else "")) is not None
        ):
            yield Condition(node, test, fails_if, unknown_fails=True)


def _choice_in(statement: Node, code: str) -> Node | None:
    """Return the condition inside `errors = q == 3 ? errors : errors + 1` or `failed |= q != 3`."""
    found = [node.predicate for node in find(statement, "ConditionalExpression")]
    found += find(
        statement, "LogicalAndExpression", "LogicalOrExpression", "UnaryLogicalNotExpression", *EQUAL, *UNEQUAL
    )
    return next((node for node in found if code_of(bare(node)) == code), None)


def leaves(node: Node, fails_if: bool) -> Iterator[tuple[Node, bool]]:
    """The operands of a condition, each with the value that tends to a failure."""
    node = bare(node)
    if kind(node) in ("UnaryLogicalNotExpression", "UnaryBitwiseNotExpression"):
        yield from leaves(node.operand, not fails_if)
    elif kind(node) in _JOINS:
        yield from leaves(node.left, fails_if)
        yield from leaves(node.right, fails_if)
    else:
        yield node, fails_if


def calls(module: Node, routine: Node) -> Iterator[tuple[Node, dict[str, Node]]]:
    """Each statement that calls a task or function, with the arguments by the names of the formals."""
    name = code_of(routine.prototype.name)
    ports = [d for d in find(routine, "Declarator") if kind(d.parent) in ("FunctionPort", "PortDeclaration")]
    for call in find(module, "InvocationExpression"):
        statement = next((above for above in ancestors(call) if kind(above).endswith("Statement")), None)
        if statement is not None and code_of(call.left) == name and not find(call, "NamedArgument"):
            yield statement, {port.name.valueText: given for port, given in zip(ports, arguments(call), strict=False)}
