"""Expressions as plain trees, which can be edited, and the functions of a circuit's values that they stand for."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from autochip_lsp.rtl.ir import four_state

Span = tuple[int, int, int]
"""A variable, and the start and end of some of its bits, counted from the highest."""

_DECIDING = {"LogicalAnd": "0", "BinaryAnd": "0", "LogicalOr": "1", "BinaryOr": "1"}


class Bounds(NamedTuple):
    """How an index finds its place in what is selected from."""

    left: int
    elements: int
    descending: bool = False
    backwards: bool = False
    """The index names the selection's last element, as in `[low +: 8]`."""


class Term(NamedTuple):
    """`op` is one of `logic`'s operators, or else:

    `name` of a `variable`; `constant` with its `bits`; `select` from a part, by a part, within `bounds`; `resize`;
    `choose` by the first part; `join`; `repeat`; `case` of a part among the others, where the digits in `bits` match
    anything; `unknown`, which is X and depends on its parts.

    A whole test also has: `call` of the routine numbered `variable`; the `system` function named in `bits`; `text` with
    a string in `bits`; `list` of operands; and `resolve` of a net's drivers, pulled to `bits`.
    """

    op: str
    width: int
    parts: "tuple[Term, ...]" = ()
    signed: bool = False
    """Whether it takes its operands as signed."""
    variable: int = -1
    bits: str = ""
    bounds: Bounds = Bounds(0, 1)


class Reads:
    """What one evaluation looked at."""

    __slots__ = ("live", "masked", "overrun")

    def __init__(self) -> None:
        self.live: list[Span] = []
        self.masked: list[Span] = []
        """Operands without effect, such as `b` in `a && b` while `a` is 0."""
        self.overrun: int | None = None
        """A variable that was indexed out of its range."""


Compute = Callable[[Sequence[str], Reads], str]


class Reference(NamedTuple):
    """Some bits of a variable. `start` gives None for an unknown index or one out of range."""

    variable: int
    start: Callable[[Sequence[str], Reads], int | None]
    width: int


def constant(bits: str) -> Term:
    return Term("constant", len(bits), bits=bits)


def name(variable: int, width: int) -> Term:
    return Term("name", width, variable=variable)


def part(whole: Term, start: int, width: int) -> Term:
    return Term("select", width, (whole, constant(four_state.bits_of(start, 32))), bounds=Bounds(0, whole.width))


def resized(term: Term, width: int, signed: bool = False) -> Term:
    return term if term.width == width else Term("resize", width, (term,), signed)


def truth(term: Term) -> Term:
    return Term("Truth", 1, (term,))


def bare(term: Term) -> Term:
    """Return a term as it is written, without the conversions that its context adds."""
    return bare(term.parts[0]) if term.op in ("resize", "TwoState") else term


def nodes(term: Term) -> list[Term]:
    """Return a term and all its subterms, outermost first."""
    found = [term]
    for node in found:
        found += node.parts
    return found


def names_in(term: Term) -> list[int]:
    return [node.variable for node in nodes(term) if node.op == "name"]


def variable_of(place: Term) -> int:
    """Return the variable of a name, or a selection from one."""
    return variable_of(place.parts[0]) if place.parts else place.variable


def fixed_start(place: Term) -> int | None:
    """Return where a name or a selection starts in its variable, if no variable has a say in that."""
    return None if len(names_in(place)) > 1 else reference(place).start((), Reads())


def reference(place: Term) -> Reference:
    if place.op == "name":
        return Reference(place.variable, lambda values, reads: 0, place.width)
    variable, outer, total = reference(place.parts[0])
    index, signed, (left, elements, descending, backwards) = compiled(place.parts[1], {}), place.signed, place.bounds
    element = total // elements
    taken = place.width // element
    shift = taken - 1 if backwards else 0

    def start(values: Sequence[str], reads: Reads) -> int | None:
        base, chosen = outer(values, reads), four_state.number(index(values, reads), signed)
        if base is None or chosen is None:
            return None
        position = (left - chosen if descending else chosen - left) - shift
        if not 0 <= position <= elements - taken:
            reads.overrun = variable
            if taken == 1:
                return None
        return base + position * element

    if len(names_in(place)) == 1:
        at = start((), reads := Reads())
        if reads.overrun is None:
            return Reference(variable, lambda values, reads: at, place.width)
    return Reference(variable, start, place.width)


def compiled(term: Term, known: dict[int, Compute]) -> Compute:
    """Return a term as a Python function.

    `known` has the functions of terms by their `id`, so that an edited tree shares those of its original.
    """
    if id(term) not in known:
        known[id(term)] = _function(term, known)
    return known[id(term)]


def _function(term: Term, known: dict[int, Compute]) -> Compute:
    op, width, signed, bits = term.op, term.width, term.signed, term.bits
    if op == "name":
        return _whole(term.variable, width)
    if op == "select":
        return _selected(reference(term))
    if op == "resize" and term.parts[0].op == "constant":
        op, bits = "constant", four_state.resized(term.parts[0].bits, width, signed)
    if op == "constant":
        return lambda values, reads: bits
    parts = [compiled(one, known) for one in term.parts]
    if op in four_state.BINARY:
        return _binary(term, *parts)
    if op == "choose":
        return _chosen(*parts)
    if op == "join":
        return lambda values, reads: four_state.resized("".join([one(values, reads) for one in parts]), width)
    if op == "case":
        return _matched(parts[0], parts[1:], bits, signed)
    if op not in (*four_state.UNARY, "resize", "repeat"):
        return _unknown(parts, width)
    (operand,) = parts
    if op == "resize":
        return lambda values, reads: four_state.resized(operand(values, reads), width, signed)
    if op == "repeat":
        times = width // term.parts[0].width
        return lambda values, reads: operand(values, reads) * times
    function = four_state.UNARY[op]
    return lambda values, reads: function(operand(values, reads))


def _whole(variable: int, width: int) -> Compute:
    span = variable, 0, width

    def compute(values: Sequence[str], reads: Reads) -> str:
        reads.live.append(span)
        return values[variable]

    return compute


def _selected(place: Reference) -> Compute:
    variable, locate, width = place

    def compute(values: Sequence[str], reads: Reads) -> str:
        start, value = locate(values, reads), values[variable]
        if start is not None and 0 <= start <= len(value) - width:
            reads.live.append((variable, start, start + width))
            return value[start : start + width]
        if start is None or start + width <= 0 or start >= len(value):
            return "x" * width
        reads.live.append((variable, max(start, 0), min(start + width, len(value))))
        return ("x" * -start + value[max(start, 0) : start + width]).ljust(width, "x")

    return compute


def _binary(term: Term, left: Compute, right: Compute) -> Compute:
    function, signed, deciding = four_state.BINARY[term.op], term.signed, _DECIDING.get(term.op)
    if deciding is None or term.width > 1:
        return lambda values, reads: function(left(values, reads), right(values, reads), signed)

    def compute(values: Sequence[str], reads: Reads) -> str:
        live, first = reads.live, len(reads.live)
        a = left(values, reads)
        second = len(live)
        b = right(values, reads)
        left_decides = four_state.truth(a) == deciding
        if left_decides != (four_state.truth(b) == deciding):
            idle = slice(second, None) if left_decides else slice(first, second)
            reads.masked += live[idle]
            del live[idle]
            return deciding
        return deciding if left_decides else function(a, b, signed)

    return compute


def _chosen(condition: Compute, yes: Compute, no: Compute) -> Compute:
    def compute(values: Sequence[str], reads: Reads) -> str:
        chosen = condition(values, reads)
        if chosen not in ("0", "1"):
            return four_state.merged(yes(values, reads), no(values, reads))
        return (yes if chosen == "1" else no)(values, reads)

    return compute


def _matched(selector: Compute, labels: Sequence[Compute], wild: str, signed: bool) -> Compute:
    def compute(values: Sequence[str], reads: Reads) -> str:
        chosen, options = selector(values, reads), [label(values, reads) for label in labels]
        return str(
            int(any(four_state.matches(four_state.resized(chosen, len(one), signed), one, wild) for one in options))
        )

    return compute


def _unknown(parts: Sequence[Compute], width: int) -> Compute:
    def compute(values: Sequence[str], reads: Reads) -> str:
        for one in parts:
            one(values, reads)
        return "x" * width

    return compute
