"""Edits that put in the constants with which the explanation saw a line pass. No rule could guess most of them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from autochip_lsp.explain import Explanation
from autochip_lsp.mutation.mutation import Mutation, becomes, change, quoted
from autochip_lsp.repair.suspicion import Line
from autochip_lsp.rtl.source_files import SourceFile
from autochip_lsp.verilog.literals import LITERALS, Literal, literal_of
from autochip_lsp.verilog.syntax_tree import SyntaxNode

_RULE, _COST = "solved constant", 0.5


def solved_numbers(explanation: Explanation | None) -> dict[Line, Sequence[int]]:
    failures = explanation.failures[:1] if explanation else ()
    return {
        (suspect.place.file, line): suspect.numbers
        for failure in failures
        for suspect in failure.suspects
        for line in range(suspect.place.line, suspect.place.end_line + 1)
        if suspect.numbers
    }


def with_numbers(source: SourceFile, line: int, numbers: Sequence[int]) -> Iterator[Mutation]:
    """Yield each literal of a line changed to each number, and its `case` label joined by one."""
    start, end = source.span_of(line)
    for node in (node for node in source.tree.find(*LITERALS, "StandardCaseItem") if start <= node.start < end):
        for number in numbers:
            if node.kind == "StandardCaseItem":
                label = _as_label(node, number)
                found = change(f"label {quoted(label)} added", node.parts[-2].after(f", {label}"), cost=_COST)
            elif (literal := literal_of(node)) and number.bit_length() <= (literal.size or 31):
                found = becomes(node, literal.written(number), _COST)
            else:
                continue
            yield replace(found, rule=_RULE)


def _as_label(item: SyntaxNode, number: int) -> str:
    """Return a number in the style of an arm's last label."""
    return (literal_of(item.parts[-2]) or Literal(0, None, "'h", "h")).written(number)
