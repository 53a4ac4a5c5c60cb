"""Statements that are missing, in excess, under the wrong guard or in the wrong order."""

from collections.abc import Iterator
from itertools import pairwise

from autochip_lsp.mutation.mutation import Mutation, change, quoted
from autochip_lsp.mutation.operators.operands import tests_for
from autochip_lsp.mutation.rewrite.statements import (
    added,
    below,
    hoisted,
    indent_of,
    negated,
    removal,
    starts_line,
    with_comment,
    without,
)
from autochip_lsp.rtl.dataflow import (
    ALWAYS,
    ARMS,
    BLOCK,
    IF,
    AlwaysBlock,
    Assignment,
    ModuleAnalysis,
    MutationPoint,
    else_of,
    items,
)
from autochip_lsp.text import lines
from autochip_lsp.text.edits import TextEdit
from autochip_lsp.verilog.literals import constant
from autochip_lsp.verilog.syntax_tree import SyntaxNode

_MOST_BRANCHES = 200


def missing_default(module: ModuleAnalysis) -> Iterator[Mutation]:
    for process in module.processes:
        body = (else_of(process.reset.statement) if process.reset else None) or process.body
        given = {name for a in module.inside(body) if a.statement in items(body) for name in a.targets}
        for name in module.written(body):
            if (
                name not in given
                and module.suspect([name])
                and body.parent
                and (body.kind, body.parent.kind) != (IF, "ElseClause")
            ):
                for value in _defaults(module, process, name):
                    text = f"{name} {mark_of(module, process)} {value};"
                    yield change(f"the default {quoted(text)} added", *added(body, text))


def missing_else(module: ModuleAnalysis) -> Iterator[Mutation]:
    for statement in module.statements(IF):
        mine = module.inside(statement)
        process = mine[0].process if mine and else_of(statement) is None else None
        for name in module.written(statement) if process else ():
            for value in _defaults(module, process, name) if process else ():
                text = f"else {name} {mine[0].part.tokens[0].text} {value};"
                yield change(f"{quoted(text)} added to `if` {quoted(statement.parts[0].text)}", below(statement, text))


def extra_statement(module: ModuleAnalysis) -> Iterator[Mutation]:
    for statement in module.statements("ExpressionStatement", IF):
        process, guarded = statement.above(*ALWAYS), statement.kind == IF
        if process is not None and module.inside(statement) and (rest := without(process, [statement])):
            what = f"the branch for {quoted(statement.parts[0].text)}" if guarded else quoted(statement.text)
            whole = " with its `else`" * bool(guarded and else_of(statement))
            yield change(f"{what} removed{whole}", *rest, cost=0.5 + 0.5 * guarded)


def extra_guard(module: ModuleAnalysis) -> Iterator[Mutation]:
    for statement in _branches(module):
        test, otherwise = quoted(statement.parts[0].text), else_of(statement)
        yield change(f"the guard {test} removed", hoisted(statement.parts[1], statement), cost=0.5 * bool(otherwise))
        if otherwise is not None:
            yield change(f"the branch for {test} removed", hoisted(otherwise, statement), cost=0.5)


def swapped_branches(module: ModuleAnalysis) -> Iterator[Mutation]:
    for choice, _ in module.expressions("ConditionalExpression"):
        test, one, other = choice.parts[0], *choice.parts[-2:]
        if other.kind != choice.kind:
            yield change(
                f"the two sides of {quoted(test.text + ' ?')} swapped",
                one.to(other.text),
                other.to(one.text),
                cost=-0.2,
            )


def priority(module: ModuleAnalysis) -> Iterator[Mutation]:
    for first in _branches(module):
        second = _lone_if(else_of(first))
        while second is not None:
            swaps = [edit for a, b in zip(first.parts[:2], second.parts[:2], strict=True) for edit in _swap(a, b)]
            yield change(f"{quoted(second.parts[0].text)} given priority over {quoted(first.parts[0].text)}", *swaps)
            second = _lone_if(else_of(second))
        inner = _lone_if(first.parts[1])
        if inner is not None and (rest := else_of(inner)) is not None and else_of(first) is None:
            outer, test = first.parts[0], inner.parts[0]
            flat = f"if ({test.text}) {_moved(inner.parts[1], first)}{_newline(first)}else if ({outer.text}) {_moved(rest, first)}"
            yield change(f"{quoted(test.text)} no longer depends on {quoted(outer.text)}", first.to(flat), cost=0.5)


def statement_order(module: ModuleAnalysis) -> Iterator[Mutation]:
    for block in module.statements(BLOCK):
        for one, other in pairwise(items(block)):
            written = set(module.written(one)) | set(module.written(other))
            if written & set(one.mentions()) & set(other.mentions()):
                yield change(f"{quoted(other.text)} moved before {quoted(one.text)}", *_swap(one, other))


def misplaced_statement(module: ModuleAnalysis) -> Iterator[Mutation]:
    """Move an assignment to before the `if` that it stands in."""
    for assignment in module.suspects:
        statement, guard = assignment.statement, assignment.statement.above(IF)
        block = statement.parent
        if (
            guard
            and block
            and block.kind == BLOCK
            and len(block.parts) > 1
            and guard.parent
            and guard.parent.kind == BLOCK
        ):
            sentence = f"{quoted(statement.text)} no longer depends on {quoted(guard.parts[0].text)}"
            if not (assignment.process and assignment.process.reset and assignment.process.reset.statement is guard):
                yield change(sentence, guard.before(with_comment(statement) + _newline(guard)), removal(statement))


def missing_guard(module: ModuleAnalysis) -> Iterator[Mutation]:
    for assignment in _running(module):
        statement = assignment.statement
        if _can_take_if(statement) and (assignment.clocked or _has_default(module, assignment)):
            for test in tests_for(module, _site(assignment)):
                yield change(f"{quoted(statement.text)} only if {quoted(test)}", statement.before(f"if ({test}) "))


def missing_transition(module: ModuleAnalysis) -> Iterator[Mutation]:
    for assignment in _running(module):
        statement = assignment.statement
        if module.role(assignment.right) == "constant" and _can_take_if(statement) and statement.above(*ARMS):
            for state in module.states(assignment.right.name):
                head = f"{assignment.left.text} {assignment.part.tokens[0].text} {state};"
                for test in (
                    tests_for(module, _site(assignment), inputs_only=True) if state != assignment.right.name else ()
                ):
                    gap = _newline(statement) if starts_line(statement) else " "
                    sentence = f"{quoted(head)} instead of {quoted(assignment.right.text)} if {quoted(test)}"
                    yield change(sentence, statement.before(f"if ({test}) {head}{gap}else "))


def missing_assignment(module: ModuleAnalysis) -> Iterator[Mutation]:
    """Copy an assignment from one branch of a process to another."""
    for process in module.processes:
        mine = [assignment for assignment in module.suspects if assignment.process is process]
        texts = {a.statement.text: a.targets for a in mine if not a.statement.above("ForLoopStatement")}
        for name in module.written(process.part):
            if name in module.signals and module.signals[name].width == 1 and module.suspect([name]):
                known = {a.right.text[-1] for a in mine if a.left.text == name and module.is_constant(a.right)}
                texts |= {f"{name} {mark_of(module, process)} 1'b{bit};": [name] for bit in "01" if bit not in known}
        for branch, where in branches_of(module, process) if texts else ():
            done = {name for a in module.inside(branch) if a.statement in items(branch) for name in a.targets}
            for text in (text for text, targets in texts.items() if done.isdisjoint(targets)):
                yield change(f"{quoted(text)} added {where}", *added(branch, text))


def branches_of(module: ModuleAnalysis, process: AlwaysBlock) -> Iterator[tuple[SyntaxNode, str]]:
    """Yield each branch that a statement could be added to, with words for where it is. The reset's is left out."""
    for holder in sorted(process.body.find(IF, "ElseClause", *ARMS), key=module.distance)[:_MOST_BRANCHES]:
        branch = holder.parts[1 if holder.kind == IF else -1]
        if branch.kind in (BLOCK, "ExpressionStatement") and not (process.reset and holder is process.reset.statement):
            yield branch, under(holder)


def under(holder: SyntaxNode) -> str:
    """Return words for where the branch of an `if`, an `else` or an arm is."""
    if holder.kind in ARMS:
        return f"to the arm {quoted(holder.parts[0].text if holder.kind == ARMS[0] else 'default')}"
    test = holder.parts[0].text if holder.kind == IF or holder.parent is None else negated(holder.parent.parts[0])
    return f"for when {quoted(test)}"


def _defaults(module: ModuleAnalysis, process: AlwaysBlock, name: str) -> list[str]:
    signal = module.signals.get(name)
    if signal is None or signal.array:
        return []
    if not process.edges and (holders := registers_of(module, name)):
        return holders[:1]
    named = [
        a.right.name for a in module.inside(process.part) if a.left.text == name and module.role(a.right) == "constant"
    ]
    if named or signal.enum is not None:
        return named[:1]
    return [constant(value, signal.width) for value in ((0, 1) if signal.width == 1 else (0,))]


def registers_of(module: ModuleAnalysis, name: str) -> list[str]:
    """Return the registers that a signal is the next value of."""
    return [a.left.text for a in module.assignments if a.clocked and a.right.text == name]


def mark_of(module: ModuleAnalysis, process: AlwaysBlock) -> str:
    marks = {a.part.tokens[0].text for a in module.inside(process.part)}
    return "<=" if "<=" in marks or (process.edges and not marks) else "="


def _running(module: ModuleAnalysis) -> list[Assignment]:
    return [assignment for assignment in module.suspects if assignment.process and not assignment.in_reset]


def _site(assignment: Assignment) -> MutationPoint:
    return MutationPoint(assignment.right, frozenset(assignment.targets), assignment.clocked, 1)


def _has_default(module: ModuleAnalysis, assignment: Assignment) -> bool:
    top = items(assignment.process.body) if assignment.process else []
    return any(
        a.statement in top and a.targets == assignment.targets and a.part.end < assignment.part.start
        for a in module.assignments
    )


def _can_take_if(statement: SyntaxNode) -> bool:
    """Return False where a new `if` would capture the `else` that follows."""
    return statement.parent is not None and statement.parent.kind != IF


def _branches(module: ModuleAnalysis) -> list[SyntaxNode]:
    resets = [process.reset.statement for process in module.processes if process.reset and process.reset.edge]
    return [statement for statement in module.statements(IF) if statement not in resets]


def _lone_if(statement: SyntaxNode | None) -> SyntaxNode | None:
    inner = items(statement) if statement else []
    return inner[0] if len(inner) == 1 and inner[0].kind == IF else None


def _newline(part: SyntaxNode) -> str:
    return lines.newline(part.whole) + indent_of(part)


def _moved(part: SyntaxNode, to: SyntaxNode) -> str:
    return part.text.replace("\n" + indent_of(part), "\n" + indent_of(to))


def _swap(one: SyntaxNode, other: SyntaxNode) -> list[TextEdit]:
    return [one.to(_moved(other, one)), other.to(_moved(one, other))]
