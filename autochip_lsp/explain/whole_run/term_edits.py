"""Edits of an expression that larger designs call for, beside those of `localize.mutants`."""

from collections.abc import Iterator
from functools import partial

from autochip_lsp.explain.localize.mutants import Rewrites, Scope, TermMutation, nodes_of, shifted
from autochip_lsp.explain.whole_run.anomalies import is_logical_on_vector
from autochip_lsp.rtl.ir import expression, four_state
from autochip_lsp.rtl.ir.expression import Term
from autochip_lsp.rtl.ir.netlist import StatementInstance
from autochip_lsp.rtl.ir.program import WholeTest

_BITWISE = {"LogicalNot": "BitwiseNot", "LogicalAnd": "BinaryAnd", "LogicalOr": "BinaryOr"}
_SIGNED = ("LessThan", "LessThanEqual", "GreaterThan", "GreaterThanEqual", "Divide", "Mod", "ArithmeticShiftRight")
_MAX_NODES = 80


def further_edits(program: WholeTest, site: StatementInstance) -> Iterator[TermMutation]:
    for route, term, _ in nodes_of(site.value, (0,), "", ())[:_MAX_NODES]:
        for cost, rewrite in _rewrites(program, term):
            yield TermMutation(cost, route, rewrite)


def _rewrites(program: WholeTest, term: Term) -> Rewrites:
    op, parts = term.op, term.parts
    if is_logical_on_vector(term):
        yield -1.0, _bitwise
    if op in _SIGNED or (op == "resize" and 1 < parts[0].width < term.width and parts[0].op != "constant"):
        yield 1.5 if op != "resize" else 2.5, lambda term, _: term._replace(signed=not term.signed)
    if op == "LogicalShiftRight":
        yield 1.5, lambda term, _: term._replace(op="ArithmeticShiftRight", signed=True)
    if op == "choose":
        yield 1.5, lambda term, _: term._replace(parts=(term.parts[0], term.parts[2], term.parts[1]))
        yield from ((3.0, partial(_part, side)) for side in (1, 2))
    if op == "repeat" and parts[0].op != "constant":
        yield 2.5, lambda term, _: expression.constant("0" * term.width)
    if op == "select" and 1 < term.width <= parts[0].width // 2 and parts[0].width == term.bounds.elements:
        start = expression.fixed_start(term)
        moves = [by for by in (term.width, -term.width) if start is not None and 0 <= start + by < parts[0].width]
        yield from ((2.5, partial(shifted, by, 0)) for by in moves)
    if op == "call":
        own, routines = program.routines[term.variable], program.routines
        widths = [[program.circuit.variables[n].width for n in (*one.formals, one.result or 0)] for one in routines]
        alike = [n for n, one in enumerate(routines) if widths[n] == widths[term.variable] and one is not own]
        alike = [n for n in alike if routines[n].name.rpartition(".")[0] == own.name.rpartition(".")[0]]
        yield from ((1.2, partial(_calling, other - term.variable)) for other in alike[:12])
        yield from [(2.0, lambda term, _: term._replace(parts=term.parts[::-1]))] if len(parts) == 2 else []
    if op == "join" and len(parts) == 2 and all(part.op == "select" for part in parts):
        yield from ((1.0 + abs(by) / 2, partial(_rotated, by)) for by in (1, -1, 2, -2) if _is_rotation(term))
    if op == "constant" and four_state.known(term.bits):
        value = int(term.bits, 2)
        yield from ((3.0, partial(with_value, other)) for other in {0, value + 2, value - 2, value * 2, value // 2})
        yield from (
            (3.5, partial(with_value, value ^ 1 << bit))
            for bit in range(10, min(value.bit_length() + 1, term.width, 64))
        )
        yield from (
            (2.5, partial(with_value, other))
            for other in (range(1 << term.width) if term.width <= 4 else ())
            if other > 2 * value + 1
        )
        if term.width <= 24:
            yield from (
                (2.2, partial(with_value, value ^ 1 << bit)) for bit in range(value.bit_length() + 1, term.width)
            )


def _is_rotation(join: Term) -> bool:
    high, low = join.parts
    return high.parts[0] == low.parts[0] and high.parts[0].width == join.width


def _rotated(by: int, term: Term, _: Scope) -> Term:
    """Return `{x[a:0], x[n:a+1]}` with another `a`."""
    whole, high = term.parts[0].parts[0], term.parts[0].width + by
    if not 0 < high < whole.width:
        return term
    rest = whole.width - high
    return term._replace(parts=(expression.part(whole, rest, high), expression.part(whole, 0, rest)))


def _bitwise(term: Term, _: Scope) -> Term:
    inner = term.parts[0]
    return Term(_BITWISE[inner.op], term.width, tuple(expression.resized(part, term.width) for part in inner.parts))


def _part(side: int, term: Term, _: Scope) -> Term:
    return term.parts[side]


def _calling(offset: int, term: Term, _: Scope) -> Term:
    return term._replace(variable=term.variable + offset)


def with_value(value: int, term: Term, _: Scope) -> Term:
    """Return a constant as wide as the term."""
    return expression.constant(four_state.bits_of(value, term.width))
