"""Truth tables of one-bit logic. A table is an integer, with one bit for each row of the inputs."""

from collections.abc import Callable, Sequence
from functools import reduce
from operator import and_, or_, xor

from autochip_lsp.rtl.signals import NEGATIONS
from autochip_lsp.verilog.syntax_tree import SyntaxNode

ANDS = ("BinaryAndExpression", "LogicalAndExpression")
ORS = ("BinaryOrExpression", "LogicalOrExpression")
GATES: dict[str, Callable[[int, int], int]] = {
    **dict.fromkeys(ANDS, and_),
    **dict.fromkeys(ORS, or_),
    "BinaryXorExpression": xor,
}


def input_tables(names: Sequence[str]) -> tuple[dict[str, int], int]:
    """Return the table of each input, and the one that is 1 in every row."""
    rows = range(2 ** len(names))
    return {name: sum(1 << row for row in rows if row >> n & 1) for n, name in enumerate(names)}, 2 ** len(rows) - 1


def table_of(
    part: SyntaxNode, leaf: Callable[[SyntaxNode], int | None], always: int, gates: Sequence[str] = tuple(GATES)
) -> int | None:
    """Return the table of an expression. `leaf` gives that of what is no gate or negation, or None if it has none."""
    part = part.bare
    if part.kind not in (*NEGATIONS, *gates):
        return leaf(part)
    sides = [table for side in part.parts if (table := table_of(side, leaf, always, gates)) is not None]
    if len(sides) < len(part.parts):
        return None
    return always ^ sides[0] if part.kind in NEGATIONS else reduce(GATES[part.kind], sides)
