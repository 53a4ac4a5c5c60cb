"""Widths and indices that do not fit, and the declarations and parameters that may be to blame for them."""

from collections import defaultdict
from collections.abc import Collection, Iterator

from autochip_lsp.explain.localize.dynamic_slice import Execution
from autochip_lsp.rtl.ir import expression
from autochip_lsp.rtl.ir.expression import Reads, Term
from autochip_lsp.rtl.ir.netlist import Circuit, StatementInstance

_INTEGER = 32
_AS_WIDE_AS_OPERANDS = ("Add", "Subtract", "BinaryAnd", "BinaryOr", "BinaryXor", "BitwiseNot")
_PLAIN = ("name", "select", "join")

Misfit = tuple[int, Term | None, str]
"""A statement, the name that is too narrow in it if there is one, and the sign for that name's declaration."""


def misfits(
    circuit: Circuit, overruns: Collection[tuple[int, int]], cone: Collection[int]
) -> Iterator[tuple[int, str]]:
    """Statements, each with the name of a sign. `overruns` has those that indexed a variable out of range."""
    parameters = {site.targets[0].variable: site.statement for site in circuit.sites if site.targets}
    for variable in cone:
        yield from ((parameters[one], "sizes") for one in circuit.variables[variable].sized_by if one in parameters)
    found: list[Misfit] = [
        (statement, expression.name(variable, 0), "too narrow") for statement, variable in sorted(overruns)
    ]
    for statement, narrow, sign in (*found, *_assigned(circuit), *_compared(circuit)):
        if sign == "too narrow":
            yield statement, "misfit"
        if narrow is not None and narrow.op == "name" and narrow.variable in cone:
            described = circuit.variables[narrow.variable]
            if described.declaration is not None:
                yield described.declaration, sign
            yield from ((parameters[one], sign) for one in described.sized_by if one in parameters)


def loses_bits(run: Execution) -> bool:
    """Whether an assignment cut off a 1 just above its target's highest bit."""
    value = run.site.value
    if value.op != "resize" or value.parts[0].width <= value.width or len(run.site.written) != 1 or _shifts(run.site):
        return False
    return expression.compiled(value.parts[0], {})(run.values, Reads())[-value.width - 1] == "1"


def _shifts(site: StatementInstance) -> bool:
    """`q <= {q, d}` drops a bit on purpose."""
    value = expression.bare(site.value)
    return value.op == "join" and value.parts[0] in site.written


def _assigned(circuit: Circuit) -> Iterator[Misfit]:
    for site in (site for site in circuit.sites if site.written):
        value, room = expression.bare(site.value), sum(target.width for target in site.written)
        if _shifts(site):
            continue
        holder, needed = site.written[0] if len(site.written) == 1 else None, _needed(circuit, value)
        if _constant(circuit, value):
            if needed > room:
                yield site.statement, holder, "too narrow"
        elif value.op in _PLAIN:
            # An integer is cut or widened on purpose, but seldom by one bit or at a port.
            is_port = circuit.statements[site.statement].kind == "connection"
            if needed != room and (_INTEGER not in (needed, room) or abs(needed - room) == 1 or is_port):
                yield site.statement, holder if needed > room else value, "too narrow"
        elif _INTEGER != needed > room:
            yield site.statement, holder, "drops bits"


def _compared(circuit: Circuit) -> Iterator[Misfit]:
    """A name and a constant that it can never equal. Where several labels of a `case` are such, its selector is to blame."""
    selectors = {
        s.targets[0].variable: s
        for s in circuit.sites
        if circuit.statements[s.statement].kind == "selector" and s.targets
    }
    found = defaultdict[tuple[StatementInstance, Term], list[StatementInstance]](list)
    for site in circuit.sites:
        for term in expression.nodes(site.value):
            if term.op == "case" or "quality" in term.op:
                left, *others = map(expression.bare, term.parts)
                selector = selectors.get(left.variable)
                left = selector.value if selector else left
                if left.op == "name" and any(
                    _constant(circuit, o) and _needed(circuit, o) > left.width for o in others
                ):
                    found[selector or site, left].append(site)
    for (head, name), sites in found.items():
        yield (head if len(sites) > 1 else sites[0]).statement, name, "too narrow"


def _constant(circuit: Circuit, term: Term) -> str:
    return (
        term.bits if term.op == "constant" else circuit.variables[term.variable].constant if term.op == "name" else ""
    )


def _needed(circuit: Circuit, term: Term) -> int:
    """The bits that a value plainly has, whatever its context widens it to."""
    term = expression.bare(term)
    if bits := _constant(circuit, term):
        return len(bits.lstrip("0xz"))
    if term.op == "choose" or term.op in _AS_WIDE_AS_OPERANDS:
        return max(_needed(circuit, part) for part in term.parts[term.op == "choose" :])
    return term.width if term.op in _PLAIN else 0
