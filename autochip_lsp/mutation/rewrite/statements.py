"""Adding and removing statements in the style of the text around them."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace

from autochip_lsp.rtl.dataflow import ARMS, BLOCK, IF, else_of
from autochip_lsp.rtl.signals import NEGATIONS, REDUCTIONS
from autochip_lsp.text import edits, lines
from autochip_lsp.text.edits import TextEdit
from autochip_lsp.verilog.literals import LITERALS
from autochip_lsp.verilog.syntax_tree import NAMES, SyntaxNode

_TIGHT = (
    *NAMES,
    *LITERALS,
    *NEGATIONS,
    *("ParenthesizedExpression", "ConcatenationExpression", "MultipleConcatenationExpression", "InvocationExpression"),
)
_OPPOSITE = {"==": "!=", "!=": "==", "===": "!==", "!==": "===", "<": ">=", ">=": "<", ">": "<=", "<=": ">"}
_REST_OF_LINE = re.compile(r"[ \t]*(?://[^\r\n]*)?(?=[\r\n])")


def indent_of(part: SyntaxNode) -> str:
    return lines.indent(part.whole[_line_start(part) : part.start])


def step_of(text: str) -> str:
    """Return the text's unit of indentation."""
    return min(re.findall(r"(?m)^(\t|  +)[a-z]", text), key=len, default="    ")


def starts_line(part: SyntaxNode) -> bool:
    return not part.whole[_line_start(part) : part.start].strip()


def above(part: SyntaxNode, text: str) -> TextEdit:
    """Return an edit that inserts text just before a statement or member; on a line of its own, if that one has one."""
    return part.before(_laid_out(f"{text}\n", part) if starts_line(part) else f"{text} ")


def below(part: SyntaxNode, text: str) -> TextEdit:
    rest = _REST_OF_LINE.match(part.whole, part.end)
    return TextEdit(rest.end(), rest.end(), _laid_out(f"\n{text}", part)) if rest else part.after(f" {text}")


def added(statement: SyntaxNode, text: str, last: bool = False) -> list[TextEdit]:
    """Return the edits that add a new first or last statement for a branch, which gets `begin` and `end` if it needs them."""
    if statement.kind == BLOCK:
        inner = [part for part in statement.parts if part.kind.endswith("Statement")]
        if not inner:
            end = statement.tokens[-1]
            return [above(end, step_of(statement.whole) * starts_line(end) + text)]
        return [below(inner[-1], text) if last else above(inner[0], text)]
    opening, closing = enclosed(statement, statement)
    if not starts_line(statement):
        return (
            [opening, replace(closing, text=f" {text} end")]
            if last
            else [replace(opening, text=f"begin {text} "), closing]
        )
    if last:
        return [opening, replace(closing, text=below(statement, text).text + closing.text)]
    return [opening, above(statement, text), closing]


def enclosed(first: SyntaxNode, last: SyntaxNode) -> tuple[TextEdit, TextEdit]:
    """Return the edits that put `begin` before a branch, and `end` after it or a later statement."""
    if not starts_line(first):
        return first.before("begin "), last.after(" end")
    before = [*first.parent.parts, *first.parent.tokens] if first.parent else []
    head = max((part.end for part in before if part.end <= first.start), default=first.start)
    closing = f"{lines.newline(first.whole)}{indent_of(first.parent or first)}end"
    return TextEdit(head, head, " begin"), replace(below(last, ""), text=closing)


def with_comment(part: SyntaxNode) -> str:
    """Return a statement's text and the comment that `removal` takes with it."""
    rest = _REST_OF_LINE.match(part.whole, part.end)
    return part.text + (rest[0].rstrip() if rest and starts_line(part) else "")


def removal(part: SyntaxNode) -> TextEdit:
    """Return an edit that removes a node, with its line and that line's comment, if it has the line to itself."""
    rest = _REST_OF_LINE.match(part.whole, part.end)
    if starts_line(part) and rest:
        return TextEdit(_line_start(part), rest.end() + (2 if part.whole.startswith("\r\n", rest.end()) else 1), "")
    if starts_line(part):
        return TextEdit(part.start, len(part.whole) - len(part.whole[part.end :].lstrip(" \t")), "")
    return TextEdit(len(part.whole[: part.start].rstrip(" \t")), part.end, "")


def removal_from_list(part: SyntaxNode, siblings: Sequence[SyntaxNode]) -> TextEdit:
    """Return an edit that removes one of several items with commas or operators between them."""
    at = siblings.index(part)
    return TextEdit(siblings[at - 1].end, part.end, "") if at else TextEdit(part.start, siblings[1].start, "")


def hoisted(inner: SyntaxNode, outer: SyntaxNode) -> TextEdit:
    """Return an edit that puts `inner` in the place of `outer`, at its indentation."""
    listed = outer.parent is not None and outer.parent.kind == BLOCK
    first, last = inner, inner
    if listed and inner.kind == BLOCK and inner.parts and all(part.kind.endswith("Statement") for part in inner.parts):
        first, last = inner.parts[0], inner.parts[-1]
    text = inner.whole[first.start : last.end]
    return outer.to(text.replace("\n" + indent_of(first), "\n" + indent_of(outer)))


def without(statement: SyntaxNode, doomed: Collection[SyntaxNode]) -> list[TextEdit] | None:
    """Return the edits that take some statements out, with the branches that they leave empty.

    None if nothing would be left.
    """
    if statement in doomed:
        return None
    if not any(statement.holds(part) for part in doomed):
        return []
    if statement.kind == IF:
        return _without_in_if(statement, doomed)
    if statement.kind not in (BLOCK, "CaseStatement"):
        return without(statement.parts[-1], doomed)
    members = [part for part in statement.parts if part.kind in ARMS or part.kind.endswith("Statement")]
    results = [(member, without(member, doomed)) for member in members]
    if all(result is None for _, result in results):
        return None
    # An arm that goes would leave its values to the default.
    defaulted = any(member.kind == "DefaultCaseItem" and result is not None for member, result in results)
    gone = [member.parts[-1].to(";") if defaulted else removal(member) for member, result in results if result is None]
    return gone + [edit for _, result in results for edit in result or ()]


def deletion(member: SyntaxNode, doomed: Collection[SyntaxNode]) -> list[TextEdit]:
    """Return the edits that take statements out of a process, which goes too if nothing is left of it."""
    found = without(member, doomed)
    return [removal(member)] if found is None else found


def edited(part: SyntaxNode, changes: Sequence[TextEdit]) -> str:
    """Return the part's text after edits inside it."""
    inside, done = [], 0
    for edit in sorted(changes, key=lambda edit: (edit.start, edit.end)):
        # The removals of two statements on one line both claim the space between them.
        start = max(edit.start - part.start, 0 if edit.text else done)
        inside.append(TextEdit(start, done := edit.end - part.start, edit.text))
    return edits.apply(part.text, inside)


def tight(part: SyntaxNode) -> str:
    """Return the expression, in parentheses if an operator beside it could split it."""
    return part.text if part.kind in _TIGHT else f"({part.text})"


def negated(part: SyntaxNode, mark: str = "!") -> str:
    bare = part.bare
    if bare.kind in NEGATIONS:
        inner = bare.parts[-1]
        whole = part.parent is not None and (
            part.parent.kind == IF or part.parent.kind.endswith("AssignmentExpression")
        )
        return inner.bare.text if whole else inner.text
    if len(bare.parts) == 2 and bare.tokens and bare.tokens[0].text in _OPPOSITE:
        return edited(part, [bare.tokens[0].to(_OPPOSITE[bare.tokens[0].text])])
    return mark + (f"({part.text})" if part.kind in REDUCTIONS else tight(part))


def _without_in_if(statement: SyntaxNode, doomed: Collection[SyntaxNode]) -> list[TextEdit] | None:
    condition, then, otherwise = statement.parts[0], statement.parts[1], else_of(statement)
    first, second = without(then, doomed), without(otherwise, doomed) if otherwise else None
    if first is None and (second is None or otherwise is None):
        return None
    if first is None and otherwise is not None and second is not None:
        closing = statement.token("CloseParenthesis") or condition
        return [condition.to(negated(condition)), TextEdit(closing.end, statement.parts[-1].tokens[0].end, ""), *second]
    if otherwise is not None and second is None:
        return [*(first or ()), removal(statement.parts[-1])]
    return [*(first or ()), *(second or ())]


def _line_start(part: SyntaxNode) -> int:
    return max(part.whole.rfind("\n", 0, part.start), part.whole.rfind("\r", 0, part.start)) + 1


def _laid_out(text: str, like: SyntaxNode) -> str:
    laid = re.sub(r"\n(?!\n)", "\n" + indent_of(like), lines.with_newline(text))
    return lines.with_newline(laid, lines.newline(like.whole))
