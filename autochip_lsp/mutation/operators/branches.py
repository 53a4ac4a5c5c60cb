"""Which branch a statement of a larger design stands in."""

from collections.abc import Iterator
from itertools import pairwise

from autochip_lsp.mutation.mutation import Mutation, change, listed, quoted
from autochip_lsp.mutation.operators.operands import tests_for
from autochip_lsp.mutation.operators.statements import under
from autochip_lsp.mutation.rewrite.statements import (
    added,
    below,
    enclosed,
    hoisted,
    indent_of,
    removal,
    starts_line,
)
from autochip_lsp.rtl.dataflow import ARMS, BLOCK, IF, ModuleAnalysis, MutationPoint, else_of, items
from autochip_lsp.text import lines
from autochip_lsp.text.edits import TextEdit
from autochip_lsp.verilog.syntax_tree import SyntaxNode

_MOST_GUARDS = 20


def missing_begin(module: ModuleAnalysis) -> Iterator[Mutation]:
    """Put `begin` and `end` around statements that are indented as one branch, of which only the first belongs to it."""
    for block in module.statements(BLOCK):
        statements = items(block)
        for at, head in enumerate(statements):
            branch, run = _last_branch(head), []
            for other in statements[at + 1 :] if branch is not head and branch.kind != BLOCK else ():
                is_inside = starts_line(other) and len(indent_of(other).expandtabs()) > len(
                    indent_of(head).expandtabs()
                )
                if other.kind == BLOCK or (not is_inside and "\n" in module.text[branch.end : other.start]):
                    break
                run.append(other)
            if run and any(map(module.in_focus, [head, *run])):
                sentence = f"{quoted(run[0].text)} put into the branch that it is indented under"
                yield change(sentence, *enclosed(branch, run[-1]))


def stray_statement(module: ModuleAnalysis) -> Iterator[Mutation]:
    """Remove a `;` or a statement that stands between an `if` or a loop and the body that is meant for it."""
    for block in module.statements(BLOCK):
        for head, body in pairwise(items(block)):
            stray = _last_branch(head)
            is_cut_off = stray.kind == "EmptyStatement" or (stray.kind != BLOCK and body.kind == BLOCK)
            if stray is not head and is_cut_off and (module.in_focus(head) or module.in_focus(body)):
                yield change(
                    f"`{stray.text}` removed after {quoted(_head(head).text)}", _spanning(removal(stray), head, body)
                )


def else_keyword(module: ModuleAnalysis) -> Iterator[Mutation]:
    """Make what follows an `if` its `else`, or make an `else` run in either case."""
    for block in module.statements(BLOCK):
        for first, second in pairwise(items(block)):
            last = _last_if(first)
            if last and not else_of(last) and (module.in_focus(_head(second)) or module.in_focus(last.parts[0])):
                clashes = not set(module.written(first)).isdisjoint(module.written(second))
                sentence = f"{quoted(_head(second).text)} made the `else` of {quoted(last.parts[0].text)}"
                if (clashes or second.kind == IF) and last.parts[1].kind != IF:
                    yield change(sentence, _spanning(second.before("else "), first, second), cost=0.5 * (not clashes))
    resets = [process.reset.statement for process in module.processes if process.reset]
    for statement in (one for one in module.statements(IF) if one not in resets):
        clause, otherwise, outer = statement.child("ElseClause"), else_of(statement), statement
        while outer.parent and outer.parent.kind == "ElseClause" and outer.parent.parent:
            outer = outer.parent.parent
        if clause and otherwise and module.in_focus(clause) and outer.parent and outer.parent.kind == BLOCK:
            gap = lines.newline(module.text) + indent_of(outer) if starts_line(outer) else " "
            ending = TextEdit(statement.parts[1].end, clause.end, gap + hoisted(otherwise, outer).text)
            sentence = (
                f"{quoted(_head(otherwise).text)} no longer waits for {quoted(statement.parts[0].text)} to be false"
            )
            # `extra_else` has the first link of a chain.
            if otherwise.kind != IF or outer is not statement:
                yield change(sentence, _spanning(ending, outer.tokens[0], clause), cost=0.3)


def moved_statement(module: ModuleAnalysis) -> Iterator[Mutation]:
    """Move an assignment to the next branch or arm, into the `if` beside it, or to after the `if` that it stands in."""
    for statement in (a.statement for a in module.suspects if a.process and not a.in_reset):
        block = statement.parent
        if block is None or block.kind != BLOCK or len(statements := items(block)) < 2:
            continue
        sides = [inner for other in statements if other.kind == IF for inner in (other, other.child("ElseClause"))]
        holders = sorted(filter(None, sides), key=lambda holder: abs(holder.start - statement.start))[:4]
        for holder in (*holders, *_beside(block)):
            branch = holder.parts[1 if holder.kind == IF else -1]
            if branch.kind in (BLOCK, "ExpressionStatement"):
                sentence = f"{quoted(statement.text)} moved {under(holder).replace('for when', 'to when', 1)}"
                yield change(sentence, removal(statement), *added(branch, statement.text, holder.end < statement.start))
        guard = statement.above(IF)
        if guard and guard.parent and guard.parent.kind == BLOCK:
            sentence = f"{quoted(statement.text)} moved to after `if` {quoted(guard.parts[0].text)}"
            yield change(sentence, removal(statement), below(guard, statement.text), cost=0.1)


def missing_wait(module: ModuleAnalysis) -> Iterator[Mutation]:
    """Make a whole `else` or arm wait for a condition. `missing_guard` has single statements."""
    for process in (process for process in module.processes if module.in_focus(process.part)):
        for holder in process.body.find("ElseClause", *ARMS):
            branch, names = holder.parts[-1], module.written(holder)
            statements = items(branch)
            if branch.kind != BLOCK or not names or not any(module.in_focus(_head(one)) for one in statements[:6]):
                continue
            if len(statements) > 1 or statements[0].kind == "CaseStatement" or else_of(statements[0]):
                site = MutationPoint(_head(statements[0]), frozenset(names), bool(process.edges), 1)
                # What the other arms wait for, such as a tick, is the likeliest.
                arms = holder.parent.parts[1:] if holder.parent and holder.kind in ARMS else []
                waits = [one.parts[0] for arm in arms for one in items(arm.parts[-1])[:1] if one.kind == IF]
                usual = [
                    text for text in dict.fromkeys(one.text for one in waits) if [w.text for w in waits].count(text) > 1
                ]
                for test in list(dict.fromkeys([*usual, *tests_for(module, site)]))[:_MOST_GUARDS]:
                    sentence = f"{listed(names[:4])} updated {under(holder).replace('to the', 'in the', 1).removeprefix('for ')} only if {quoted(test)}"
                    yield change(sentence, branch.before(f"if ({test}) "), cost=-0.7 * (test in usual))


def _spanning(edit: TextEdit, first: SyntaxNode, last: SyntaxNode) -> TextEdit:
    """Return the same edit, widened to reach into both statements whose nesting it changes.

    A batch switches only the statement around an edit, and would not see the effect on the other.
    """
    start, end = min(edit.start, first.end - 1), max(edit.end, last.start + 1)
    return TextEdit(start, end, first.whole[start : edit.start] + edit.text + first.whole[edit.end : end])


def _head(statement: SyntaxNode) -> SyntaxNode:
    """Return the condition of a branching statement, or the first statement of a block."""
    return (
        _head(statement.parts[0]) if statement.kind in (IF, "CaseStatement", BLOCK) and statement.parts else statement
    )


def _last_if(statement: SyntaxNode) -> SyntaxNode | None:
    rest = else_of(statement)
    return None if statement.kind != IF else _last_if(rest) if rest and rest.kind == IF else statement


def _last_branch(statement: SyntaxNode) -> SyntaxNode:
    """Return the statement with which an `if` or a loop ends, or else the statement itself."""
    if last := _last_if(statement):
        return else_of(last) or last.parts[1]
    return statement.parts[-1] if statement.kind == "ForLoopStatement" else statement


def _beside(branch: SyntaxNode) -> list[SyntaxNode]:
    """Return what holds the branches before and after this one: the other side of its `if`, or the next arms."""
    holder = branch.parent
    if holder is not None and holder.kind == IF:
        rest = else_of(holder)
        return [rest] if rest and rest.kind == IF else holder.parts[2:]
    if holder is not None and holder.kind == "ElseClause" and holder.parent:
        return [holder.parent]
    arm = branch.above(*ARMS)
    arms = arm.parent.parts[1:] if arm and arm.parent and holder is arm else []
    return [other for one in pairwise(arms) if arm in one for other in one if other is not arm]
