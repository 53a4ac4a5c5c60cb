"""Small edits of a statement: what its author may have meant. Each has a cost, which is higher the less likely it is."""

import math
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from autochip_lsp.rtl.ir import expression, four_state
from autochip_lsp.rtl.ir.expression import Term
from autochip_lsp.rtl.ir.netlist import Circuit, StatementInstance
from autochip_lsp.rtl.operator_families import FAMILIES

_NEGATIONS = ("BitwiseNot", "LogicalNot", "Minus")
_JOINING = ("Add", "Subtract", "BinaryAnd", "BinaryOr", "BinaryXor", "LogicalAnd", "LogicalOr")
_UNSEEN = ("resize", "TwoState")
_INTEGER = 32
_MAX_NODES = 60
_MAX_NAMES = 24
_FEW = 4

Scope = Mapping[str, int]
Rewrite = Callable[[Term, Scope], Term]
Rewrites = Iterator[tuple[float, Rewrite]]
Route = tuple[int, ...]
"""The parts to follow from a site's root, whose parts are its value and then its targets."""


class TermMutation(NamedTuple):
    cost: float
    route: Route
    rewrite: Rewrite

    def applied(self, site: StatementInstance) -> StatementInstance:
        """To any site of the shape that it was made for."""
        value, *written = _rewritten(_root(site), self.route, self.rewrite, site.scope).parts
        if value.op == "resize" and value.parts[0].width > value.width:
            value = value.parts[0]
        return StatementInstance(site.statement, site.scope, value, written, site.deferred, site)


class _Operand(NamedTuple):
    """By its name, which each instance looks up for itself."""

    name: str
    start: int | None = None
    """Of the one word or bit that is taken."""


def shape(site: StatementInstance) -> tuple[tuple[str, int, int], ...]:
    """Equal for the sites that one piece of text gives in several instances."""

    return tuple([(term.op, term.width, len(term.parts)) for term in expression.nodes(_root(site))])


class Editor:
    """`needed` has the variables that the failure depends on, and `unset` those of them that lacked a value."""

    def __init__(
        self, circuit: Circuit, site: StatementInstance, needed: Collection[int], unset: Collection[int]
    ) -> None:
        self.circuit, self.site, self.needed, self.unset = circuit, site, needed, unset

    def of_targets(self) -> Iterator[TermMutation]:
        process = self.circuit.processes[self.circuit.sites[self.site]]
        for number, target in enumerate(() if process.once else self.site.written, 1):
            route: Route = (number,)
            while target.op == "select":
                if expression.variable_of(target) in self.needed:
                    yield from (
                        TermMutation(cost, route, rewrite)
                        for cost, rewrite in _other_ranges(target, expression.bare(self.site.value).width)
                    )
                    yield from self._within(target.parts[1], (*route, 1), "select")
                target, route = target.parts[0], (*route, 0)
            for name, other in self._others(target):
                lacking = other in self.unset or all(driver.once for driver in self.circuit.drivers[other])
                lacking &= process.is_assignment or self.circuit.variables[other].initial != "z"
                if other in self.needed and other not in self.circuit.inputs and (lacking or other in process.writes):
                    yield TermMutation(0.0 if lacking else 1.5, route, partial(self._renamed, name))

    def of_value(self) -> Iterator[TermMutation]:
        yield from self._within(self.site.value, (0,), "")
        spare = [_Operand(name) for name, variable in self._signals() if variable in self.circuit.unread]
        for name, variable in self._signals():
            word = self.circuit.variables[variable].word
            spare += [_Operand(name, start) for start in self._unread(variable, word)]
        yield from self._additions(spare, 1.0)

    def further(self) -> Iterator[TermMutation]:
        """There are many of these, and few are right."""
        return self._additions([_Operand(name) for name, v in self._signals() if v not in self.circuit.unread], 4.5)

    def _signals(self) -> list[tuple[str, int]]:
        return [(name, v) for name, v in self.site.scope.items() if not self.circuit.variables[v].constant]

    def _unread(self, variable: int, element: int) -> list[int]:
        """Where its words or bits start that nothing reads, if they are few. One of them is likely to be meant."""
        read, width = self.circuit.selected[variable], self.circuit.variables[variable].width
        if not read or variable in self.circuit.outputs or width - read.bit_count() > _FEW * element:
            return []
        left, starts = (1 << width) - 1 & ~read, list[int]()
        while left:  # A memory may have millions of words, so only the few are visited.
            starts.append((left & -left).bit_length() - 1)
            left &= left - 1
        return [start for start in starts if start % element == 0]

    def _within(self, top: Term, start: Route, above: str) -> Iterator[TermMutation]:
        for route, term, parent in nodes_of(top, start, above)[:_MAX_NODES]:
            for cost, rewrite in self._rewrites(term, parent):
                yield TermMutation(cost, route, rewrite)

    def _rewrites(self, term: Term, parent: str) -> Rewrites:
        op = term.op
        yield from _other_operators(term)
        if op == "constant":
            yield from self._other_constants(term)
        elif op == "name":
            others = self._others(term)
            for name, other in others:
                cost = 0.3 if other in self.circuit.unread else 1 + math.log(len(others)) / 2
                yield cost, partial(self._renamed, name)
        elif op == "select":
            yield from _other_ranges(term, self.site.value.width)
            yield from self._unread_places(term)
        elif op == "join":
            yield from _other_orders(term)
        if op not in (*_NEGATIONS, "constant", "case") and parent not in (*_NEGATIONS, "Truth", "select", "place"):
            yield 1.0 if op == "Truth" or not parent else 2.0, inverted

    def _unread_places(self, term: Term) -> Rewrites:
        whole, start = term.parts[0], expression.fixed_start(term)
        if whole.op == "name" and start is not None:
            element = whole.width // term.bounds.elements
            for other in self._unread(whole.variable, element):
                yield 0.3, partial(shifted, (other - start) // element, 0)

    def _other_constants(self, term: Term) -> Rewrites:
        value, width = four_state.number(term.bits), term.width
        if value is None:
            for at, bit in list(enumerate(term.bits))[-8:]:
                for digit in "01z".replace(bit, ""):
                    yield 2.0, partial(_constant, term.bits[:at] + digit + term.bits[at + 1 :])
            return
        others = {value ^ 1 << bit: 2.0 for bit in range(min(value.bit_length() + 1, width, 10))}
        for variable in (*self.site.reads, *(target.variable for target in self.site.targets)):
            others |= {int(bits, 2): 2.0 for bits in self.circuit.variables[variable].names if four_state.known(bits)}
        others |= {(value + 1) % (1 << width): 1.0} | ({value - 1: 1.0} if value else {})
        if value == 0 and self.site.deferred and term is expression.bare(self.site.value):
            others = {other: cost + 1.5 for other, cost in others.items()}  # A register is seldom cleared by mistake.
        # As a difference, since a genvar gives each instance another constant.
        yield from ((cost, partial(_moved, other - value)) for other, cost in others.items() if other != value)

    def _additions(self, operands: Sequence[_Operand], cost: float) -> Iterator[TermMutation]:
        """A term that was left out."""
        widths = {one: self._read(one, self.site.scope, self.site.value).width for one in operands[:_MAX_NAMES]}
        nodes = nodes_of(self.site.value, (0,), "") if widths and self.site.value.op != "case" else []
        for route, term, parent in nodes[:_MAX_NODES]:
            for operand, width in widths.items() if parent not in ("select", "place", "Truth") else ():
                ops = ["Add"] if width <= term.width > 1 else []
                ops += ["BinaryAnd", "BinaryOr", "BinaryXor"] if width == term.width else []
                for op in ops:
                    for negated in (False, True) if term.width == 1 and op != "BinaryXor" else (False,):
                        rewrite = partial(self._joined, op, operand, negated)
                        yield TermMutation(cost + len(route) / 4 + negated / 2, route, rewrite)

    def _others(self, term: Term) -> list[tuple[str, int]]:
        """The names that could stand for this one, the nearest in the source first."""
        described = self.circuit.variables
        if not described[term.variable].name:
            return []
        constant = bool(described[term.variable].constant)
        alike = [
            (name, other)
            for name, other in self.site.scope.items()
            if other != term.variable
            and (described[other].width, bool(described[other].constant)) == (term.width, constant)
        ]
        return sorted(alike, key=lambda one: abs(one[1] - term.variable))[:_MAX_NAMES]

    def _read(self, operand: _Operand, scope: Scope, otherwise: Term) -> Term:
        if operand.name not in scope:
            return otherwise
        described = self.circuit.variables[scope[operand.name]]
        whole = expression.name(scope[operand.name], described.width)
        return whole if operand.start is None else expression.part(whole, operand.start, described.word)

    def _renamed(self, name: str, term: Term, scope: Scope) -> Term:
        other = self._read(_Operand(name), scope, term)
        return other if other.width == term.width else term

    def _joined(self, op: str, operand: _Operand, negated: bool, term: Term, scope: Scope) -> Term:
        other = expression.resized(self._read(operand, scope, term), term.width)
        return Term(op, term.width, (term, Term("BitwiseNot", term.width, (other,)) if negated else other))


def _other_operators(term: Term) -> Rewrites:
    for family in (family for family in FAMILIES if term.op in family):
        yield from ((0.5 + len(family) / 4, partial(_operator, other)) for other in family if other != term.op)
    if term.op in _NEGATIONS:
        yield 0.7, lambda term, _: expression.truth(term.parts[0]) if term.op == "LogicalNot" else term.parts[0]
    if term.op == "Subtract":
        yield 2.0, partial(_reordered, (1, 0))
    if term.op in _JOINING:
        yield from ((2.5, partial(_operand, side)) for side in (0, 1))


def _other_ranges(term: Term, fitting: int) -> Rewrites:
    """One bound of `[high:low]` moves. Both do when its index is edited."""
    element = term.parts[0].width // term.bounds.elements
    costs = {more: 1 + abs(more) / 2 for more in (1, -1, 2, -2) if term.width > element}
    if fitting != _INTEGER and fitting % element == 0:
        costs[(fitting - term.width) // element] = 0.5
    for more, cost in costs.items():
        if more and 0 < term.width + more * element <= term.parts[0].width:
            yield from ((cost, partial(shifted, places, more)) for places in (0, -more))


def _other_orders(term: Term) -> Rewrites:
    order = list(range(len(term.parts)))
    others = [order[1:] + order[:1], order[-1:] + order[:-1], order[::-1]]
    others += [[*order[:n], n + 1, n, *order[n + 2 :]] for n in order[:-1][:8]]
    yield from (
        (1.5, partial(_reordered, other)) for other in dict.fromkeys(map(tuple, others)) if list(other) != order
    )


def inverted(term: Term, _: Scope) -> Term:
    return Term("BitwiseNot", term.width, (term,))


def _operator(op: str, term: Term, _: Scope) -> Term:
    return term._replace(op=op)


def _operand(side: int, term: Term, _: Scope) -> Term:
    return expression.truth(term.parts[side]) if term.width == 1 else term.parts[side]


def _reordered(order: Sequence[int], term: Term, _: Scope) -> Term:
    return term._replace(parts=tuple(term.parts[n] for n in order))


def _constant(bits: str, term: Term, _: Scope) -> Term:
    return expression.constant(bits)


def _moved(amount: int, term: Term, _: Scope) -> Term:
    return expression.constant(four_state.bits_of((four_state.number(term.bits) or 0) + amount, term.width))


def shifted(places: int, more: int, term: Term, _: Scope) -> Term:
    """A selection that starts some elements further right, and takes `more` of them."""
    bounds = term.bounds
    moved = bounds._replace(left=bounds.left + (places if bounds.descending else -places))
    return term._replace(width=term.width + more * term.parts[0].width // bounds.elements, bounds=moved)


def _root(site: StatementInstance) -> Term:
    return Term("", 0, (site.value, *site.written))


def nodes_of(top: Term, start: Route, above: str, unseen: Sequence[str] = _UNSEEN) -> list[tuple[Route, Term, str]]:
    """Outermost first, each with the operator above it, which is `place` for what is selected from."""
    found = [(start, top, above)]
    for route, term, parent in found:
        for number, part in enumerate(term.parts):
            selected = term.op == "select" and number == 0
            role = "place" if selected else parent if term.op in _UNSEEN or parent == "select" else term.op
            found.append(((*route, number), part, role))
    return [node for node in found if node[1].op not in unseen]


def _rewritten(term: Term, route: Route, rewrite: Rewrite, scope: Scope) -> Term:
    if not route:
        return rewrite(term, scope)
    old = term.parts[route[0]]
    new, width = _rewritten(old, route[1:], rewrite, scope), term.width
    if term.op == "join":
        width += new.width - old.width
    elif term.op == "select" and route[0] == 0 and new.width != old.width:
        new = old
    elif term.op not in ("", "resize"):
        new = expression.resized(new, old.width)
    return term._replace(width=width, parts=(*term.parts[: route[0]], new, *term.parts[route[0] + 1 :]))
