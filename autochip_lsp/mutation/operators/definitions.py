"""The values of macros, parameters and enumerations, wherever they are defined."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from autochip_lsp.mutation.mutation import Mutation, listed, quoted
from autochip_lsp.mutation.operators.idioms import regroupings
from autochip_lsp.mutation.rewrite.statements import edited
from autochip_lsp.text.edits import TextEdit
from autochip_lsp.verilog import scanner
from autochip_lsp.verilog.literals import LITERALS, Literal, literal_of, numbers_in
from autochip_lsp.verilog.syntax_tree import SyntaxNode

_RULE = "wrong-definition"
_HEAD = re.compile(r"`define\s+(\w+)")
_OPERATORS = {"+": "-", "-": "+", "<<": ">>", ">>": "<<", "*": "+", "/": "*"}
_HOLDERS = ("ParameterDeclaration", "EnumType", "ParameterValueAssignment")

Number = tuple[str, int, int, Literal]
"""What it is in the definition of, its start and its end."""


def definition_changes(tree: SyntaxNode, spans: Sequence[tuple[int, int]]) -> Iterator[Mutation]:
    """Yield other values for the definitions that touch these ranges of the text."""

    def wanted(start: int, end: int) -> bool:
        return any(start <= high and low <= end for low, high in spans)

    code, numbers = scanner.code(tree.whole), list[Number]()
    for start, end in scanner.definitions(tree.whole):
        if head := _HEAD.match(code, start):
            numbers += [(head[1], *number) for number in numbers_in(code, head.end(), end)]
    for holder in tree.find(*_HOLDERS):
        for part in (part for part in holder.parts if part.kind.endswith(("Declarator", "ParamAssignment"))):
            name = part.name or f"#({part.text})"
            numbers += [(name, n.start, n.end, literal) for n in part.find(*LITERALS) if (literal := literal_of(n))]
            if wanted(part.start, part.end) and part.parts:
                yield from _expression_changes(name, part)
    numbers.sort(key=lambda number: number[1])
    for at, (name, start, end, literal) in enumerate(numbers):
        if wanted(start, end):
            taken = {other[3].value for other in numbers[max(at - 12, 0) : at + 12] if other[3].size == literal.size}
            for value, cost in _other_values(literal):
                new = literal.written(value)
                # Codes are meant to differ, so a free one is the likelier.
                cost += 0.2 if literal.size and value in taken else 0.0
                sentence = f"{quoted(tree.whole[start:end])} changed to {quoted(new)} in `{name}`"
                yield Mutation(sentence, (TextEdit(start, end, new),), cost, _RULE)
    for one, other in pairwise(numbers):
        if one[0] != other[0] and one[3].size == other[3].size and wanted(one[1], other[2]):
            swaps = tuple(TextEdit(a[1], a[2], a[3].written(b[3].value)) for a, b in ((one, other), (other, one)))
            yield Mutation(f"the values of `{one[0]}` and `{other[0]}` swapped", swaps, 1.3, _RULE)
            yield from _both_moved(one, other)


def _both_moved(*numbers: Number) -> Iterator[Mutation]:
    """Move two neighbours by the same step, as the ends of a range of addresses or the places of two fields."""
    literal, names = numbers[0][3], listed(number[0] for number in numbers)
    for step in (sign * size for size in (1, 2, 4, 8, 16) for sign in (1, -1) if size <= 2 or literal.base == "h"):
        if all(0 <= number[3].value + step < 2 ** (literal.size or 32) for number in numbers):
            moves = tuple(TextEdit(start, end, old.written(old.value + step)) for _, start, end, old in numbers)
            yield Mutation(f"{names} {'raised' if step > 0 else 'lowered'} by {abs(step)}", moves, 1.7, _RULE)


def _other_values(literal: Literal) -> Iterator[tuple[int, float]]:
    value, size = literal.value, literal.size or 0
    near = [value + 1, value - 1]
    far = [value * 2, value // 2, value + 2, value - 2, 0, 1, 2 * value + 1]
    far += range(2**size) if 0 < size <= 4 else []
    if literal.base != "d":
        far += [value ^ 1 << bit for bit in range(min(size or value.bit_length(), 32))]
        far += [value ^ 3 << bit for bit in range(min(size, 12) - 1) if (value >> bit ^ value >> bit + 1) & 1]
    elif value >= 10:
        far += [value * 10, value // 10]
    for new in dict.fromkeys([*near, *far]):
        if new != value and 0 <= new < 2 ** (size or 64):
            yield new, 1.0 if new in near else 1.3


def _expression_changes(name: str, definition: SyntaxNode) -> Iterator[Mutation]:
    value = definition.parts[-1].parts[0] if definition.parts[-1].kind == "EqualsValueClause" else definition.parts[-1]
    if value.kind in LITERALS or not value.kind.endswith(("Expression", "Name")):
        return
    options = [[value.after(f" {sign} 1")] for sign in "-+"] + [[value.after(" / 2")]]
    for part in (part for part in value.walk() if len(part.parts) == 2 and part.tokens):
        if new := _OPERATORS.get(part.tokens[0].text):
            options += [[part.tokens[0].to(new)], [part.to(part.parts[0].text)]]
            options += [edits for edits, _ in regroupings(part)]
    for option in options:
        sentence = f"{quoted(value.text)} changed to {quoted(edited(value, option))} in `{name}`"
        yield Mutation(sentence, tuple(option), 1.2, _RULE)
