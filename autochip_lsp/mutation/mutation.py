"""One small change to a module, and how changes combine."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from autochip_lsp.mutation.rewrite.statements import edited
from autochip_lsp.rtl.signals import COMPARISONS
from autochip_lsp.text import edits
from autochip_lsp.text.edits import TextEdit
from autochip_lsp.verilog import scanner
from autochip_lsp.verilog.syntax_tree import SyntaxNode

_QUOTED = 60


@dataclass(frozen=True, slots=True)
class Mutation:
    sentence: str
    edits: tuple[TextEdit, ...]
    cost: float = 0.0
    """How unlikely it is to be the fix, and how much it asks of a reader."""
    rule: str = ""
    places: int = 1
    """At how many places it makes the same change."""
    in_expression: bool = False
    """Whether it only rewrites a part of an expression."""


def change(sentence: str, *changes: TextEdit, cost: float = 0.0) -> Mutation:
    return Mutation(sentence, changes, cost)


def quoted(text: str) -> str:
    text = " ".join((scanner.without_comments(text) if "/" in text else text).split()).removesuffix(";")
    return f"`{text if len(text) <= _QUOTED else text[: _QUOTED - 3] + '...'}`"


def rewrite(part: SyntaxNode, *changes: TextEdit, cost: float = 0.0) -> Mutation:
    """Return a mutation of edits inside an expression, described with as much of its context as is easy to read."""
    shown = part
    while (
        (parent := shown.parent)
        and parent.end - parent.start <= 36
        and _is_expression(parent)
        and shown.kind not in COMPARISONS
    ):
        shown = parent
    if shown.end - shown.start > _QUOTED:
        start, end = min(edit.start for edit in changes), max(edit.end for edit in changes)
        around = re.search(r"\S*\s*\S*\s*\Z", part.whole[max(shown.start, start - 30) : start])
        after = re.match(r"\s*\S*", part.whole[end : min(shown.end, end + 15)])
        shown = SyntaxNode(
            "Text", start - len(around[0] if around else ""), end + len(after[0] if after else ""), part.whole
        )
    return Mutation(
        f"{quoted(shown.text)} changed to {quoted(edited(shown, changes))}", changes, cost, in_expression=True
    )


def becomes(part: SyntaxNode, text: str, cost: float = 0.0) -> Mutation:
    return rewrite(part, part.to(text), cost=cost)


def listed(names: Iterable[str]) -> str:
    *others, last = [f"`{name}`" for name in names]
    return f"{', '.join(others)} and {last}" if others else last


def applied(text: str, change: Mutation) -> str | None:
    """Return the text with the mutation made, or None if its edits overlap."""
    try:
        return edits.apply(text, change.edits)
    except ValueError:
        return None


def rebased(changes: Sequence[TextEdit], over: Sequence[TextEdit]) -> tuple[TextEdit, ...] | None:
    """Return a text's edits, moved to fit that text after other edits. None if the two sets touch."""
    moved = []
    for edit in changes:
        shift = 0
        for other in over:
            if other.end <= edit.start and (other.start, other.end) != (edit.start, edit.end):
                shift += len(other.text) - (other.end - other.start)
            elif other.start < edit.end or other.start == edit.start == edit.end == other.end:
                return None
        moved.append(TextEdit(edit.start + shift, edit.end + shift, edit.text))
    return tuple(moved)


def in_sequence(changes: Iterable[Mutation]) -> tuple[Mutation, ...]:
    """Return mutations of one text, each moved to follow those before it.

    One that touches an earlier one is left out.
    """
    chain: list[Mutation] = []
    for one in changes:
        moved: tuple[TextEdit, ...] | None = one.edits
        for earlier in chain:
            moved = rebased(moved, earlier.edits) if moved else None
        if moved:
            chain.append(replace(one, edits=moved))
    return tuple(chain)


def replayed(origin: str, steps: Iterable[Mutation]) -> str:
    for step in steps:
        origin = edits.apply(origin, step.edits)
    return origin


def footprints(steps: Sequence[Mutation]) -> list[list[TextEdit]]:
    """Return, for each step, where its new text stands after the last step. What was overwritten since is left out."""
    found: list[list[TextEdit]] = []
    for step in steps:
        found = [[new for span in spans for new in rebased([span], step.edits) or ()] for spans in found]
        spans, shift = [], 0
        for edit in sorted(step.edits, key=lambda edit: (edit.start, edit.end)):
            spans.append(TextEdit(edit.start + shift, edit.start + shift + len(edit.text), edit.text))
            shift += len(edit.text) - (edit.end - edit.start)
        found.append(spans)
    return found


def covers(outer: TextEdit, spans: Iterable[TextEdit]) -> bool:
    return all(outer.start <= span.start and span.end <= outer.end for span in spans)


def leaving_out(origin: str, steps: Sequence[Mutation], index: int) -> tuple[Mutation, ...] | None:
    """Return the same steps without one.

    None if a later one builds on it, other than by overwriting all that it wrote.
    """
    text, undo, shift = replayed(origin, steps[:index]), [], 0
    for edit in sorted(steps[index].edits, key=lambda edit: (edit.start, edit.end)):
        undo.append(TextEdit(edit.start + shift, edit.start + shift + len(edit.text), text[edit.start : edit.end]))
        shift += len(edit.text) - (edit.end - edit.start)
    kept = list(steps[:index])
    for step in steps[index + 1 :]:
        moved, later = rebased(step.edits, undo), rebased(undo, step.edits)
        if moved is None and len(step.edits) == 1 and covers(outer := step.edits[0], undo):
            whole = TextEdit(outer.start, outer.end - shift, outer.text)
            old = replayed(text, kept[index:])[whole.start : whole.end]
            if max(len(old), len(whole.text)) <= _QUOTED:
                told = f"changed to {quoted(whole.text)}" if whole.text else "removed"
                step, moved, later = replace(step, sentence=f"{quoted(old)} {told}"), (whole,), ()
            elif "".join(whole.text.split()) in "".join(old.split()):  # it only takes away, and the step goes too
                moved, later = (whole,), ()
        if moved is None or later is None:
            return None
        kept.append(replace(step, edits=moved))
        undo = list(later)
    return tuple(kept)


def _is_expression(part: SyntaxNode) -> bool:
    return part.kind.endswith(("Expression", "Select", "Name", "Declarator", "EqualsValueClause", "Connection"))
