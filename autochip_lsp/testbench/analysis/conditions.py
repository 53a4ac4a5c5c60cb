"""Where a testbench decides that something has failed, told from its syntax."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from autochip_lsp.testbench.analysis.connectivity import arguments, bare, code_of
from autochip_lsp.testbench.log.parser import read_output
from autochip_lsp.verilog import scanner
from autochip_lsp.verilog.parser import Node, ancestors, find, kind

_BAD = r"\w*(?:err|fail|mismatch|wrong|bad)\w*"
_GOOD = r"(?!\w*mismatch)(?:\w*(?:pass|good|correct|match|success)\w*|(?:\w+_)?ok(?:_\w+)?)"
_SET = r"(?:\[[^\]]*\] )?(?:\+\+|\+=|\|=|<?= (?!(?:\d+ '\w+ )?'?0+ ;))"
_FAILS = re.compile(
    rf"\$(?:error|fatal)\b|(?<![\w$]){_BAD} (?:{_SET}|[(;])|\+\+ {_BAD}|\b{_GOOD} <?= (?:1 'b )?0 ;", re.IGNORECASE
)
_PASSES = re.compile(rf"\b{_GOOD} (?:\+\+|\+=|<?= \w+ \+)", re.IGNORECASE)
_ASSIGNMENTS = ("AssignmentExpression", "NonblockingAssignmentExpression")
_ACCUMULATIONS = ("AddAssignmentExpression", "OrAssignmentExpression", "AndAssignmentExpression")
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
    whole: bool = True
    """False where `test` has the error count in it, so that only its comparisons mean anything."""
    certain: bool = True
    """False where only its shape suggests a check."""

    @property
    def failing(self) -> str:
        if self.test is None or not self.whole:
            return "1'b1"
        bit = int(self.fails_if != self.unknown_fails)
        return f"(|({code_of(self.test)})) {'!==' if self.unknown_fails else '==='} 1'b{bit}"


def conditions(module: Node, patterns: Sequence[str]) -> Iterator[Condition]:
    """`patterns` are the user's, for the lines that report a failure."""
    covered: set[Node] = set()
    for node in find(module, "ConditionalStatement", "ImmediateAssertStatement", "ExpressionStatement"):
        if any(kind(above) == "FinalBlock" or above in covered for above in (node, *ancestors(node))):
            continue
        if kind(node) == "ImmediateAssertStatement":
            covered.add(node)
            yield Condition(node, node.expr, fails_if=False, unknown_fails=True)
        elif kind(node) == "ConditionalStatement":
            arms = [node.statement, node.elseClause.clause if node.elseClause else None]
            yes, no = (_leaning(arm, patterns) for arm in arms)
            if yes != no:
                covered.update(arm for arm, leaning in zip(arms, (yes, no), strict=True) if leaning > 0)
                yield Condition(node, node.predicate, yes > no, unknown_fails=yes < no, certain=max(yes, no) > 0)
            elif re.search(
                r"\$(?:display|write|stop|finish)|\+\+|\+ 1\b", _direct(arms[0] if not arms[1] else arms[1])
            ):
                yield Condition(node, node.predicate, not arms[1], unknown_fails=bool(arms[1]), certain=False)
        elif found := _assigned(node):
            yield found
        elif _leaning(node, patterns) > 0:
            yield Condition(node, None)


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


def _direct(arm: Node | None) -> str:
    """The statements of an arm that run whenever it does."""
    if arm is None:
        return ""
    if kind(arm) == "SequentialBlockStatement":
        return " ".join(map(_direct, arm.items))
    return code_of(arm) if kind(arm) == "ExpressionStatement" and not _assigned(arm) else ""


def _leaning(arm: Node | None, patterns: Sequence[str]) -> int:
    """1 for an arm that reports a failure, -1 for one that reports a pass."""
    text = _direct(arm)
    said = [re.sub(r"%\d*\w", "1", string) for string in scanner.strings(text) if not string.startswith("Hint")]
    outcome = read_output("\n".join(said)).outcome if said else "silent"
    told = any(re.search(pattern, line) for pattern in patterns for line in said)
    if told or outcome == "fail" or _FAILS.search(scanner.code(text)) or re.search(r"(?i)\bexpected\b.*\bgot\b", text):
        return 1 if outcome != "pass" else -1
    return -1 if outcome == "pass" or _PASSES.search(scanner.code(text)) else 0


def _assigned(statement: Node) -> Condition | None:
    """`errors = q == 3 ? errors : errors + 1`, `failed |= q != 3` and `ok = q == 3`."""
    node = statement.expr
    if kind(node) not in (*_ASSIGNMENTS, *_ACCUMULATIONS):
        return None
    name, value = code_of(node.left).split(" . ")[-1], bare(node.right)
    good, bad = (bool(re.fullmatch(pattern, name, re.IGNORECASE)) for pattern in (_GOOD, _BAD))
    if kind(value) == "ConditionalExpression":
        yes, no = (
            kind(bare(arm)) == "AddExpression" or code_of(arm) in ("1", "1 'b 1") for arm in (value.left, value.right)
        )
        return Condition(statement, value.predicate, yes != good, True, certain=bad) if yes != no else None
    if (good or bad) and find(value, *EQUAL, *UNEQUAL):
        return Condition(statement, value, bad, True, whole=name not in code_of(value).split(), certain=False)
    return None
