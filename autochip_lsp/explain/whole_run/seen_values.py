"""Edits that put in place of a constant, or beside a label, a value that led to the failure.

Few of a wide constant's values can be tried. But an opcode, an address or a last count that should have matched is a
value that the signal compared with it really had.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property, partial

from autochip_lsp.explain.localize.mutants import Scope, TermMutation, nodes_of
from autochip_lsp.explain.whole_run.term_edits import with_value
from autochip_lsp.rtl.ir import expression, four_state
from autochip_lsp.rtl.ir.expression import Term
from autochip_lsp.rtl.ir.netlist import Branch, StatementInstance, actions_in
from autochip_lsp.rtl.ir.program import WholeTest

_COST, _PER_PLACE = 1.5, 0.3
_LEAST_WIDTH = 2
_WIDE = 16
_MOST_MATCHED = 100


class SeenValues:
    """`values` are by variable, the nearest to the failure first."""

    def __init__(self, program: WholeTest, values: Mapping[int, Sequence[int]]) -> None:
        self._program, self._variables, self._values = program, program.circuit.variables, values

    def edits(self, site: StatementInstance) -> Iterator[TermMutation]:
        for route, term, _ in nodes_of(site.value, (0,), ""):
            for side, signal in _compared(term):
                if self._number(term.parts[side]) is not None:
                    values = self._unmatched.get(site, ()) if term.op == "case" else self._values_of(signal)
                    yield from (
                        TermMutation(cost, (*route, side), partial(with_value, v)) for cost, v in _costs(values)
                    )
        if site.value.op == "case":
            yield from (
                TermMutation(c + 0.5, (0,), partial(_labelled, v)) for c, v in _costs(self._unmatched.get(site, ()))
            )
        if len(site.written) == 1 and not site.reads:
            wanted = [*self._met.get(site.written[0].variable, ()), *self._answers.get(site.value.width, ())]
            yield from (TermMutation(cost, (0,), partial(with_value, value)) for cost, value in _costs(wanted))

    def _number(self, term: Term) -> int | None:
        """Return the value of a literal or a parameter."""
        inner = expression.bare(term)
        bits = self._variables[inner.variable].constant if inner.op == "name" else inner.bits * (inner.op == "constant")
        return four_state.number(bits) if bits else None

    def _values_of(self, term: Term) -> list[int]:
        inner = expression.bare(term)
        start = (
            expression.fixed_start(inner) if inner.op in ("name", "select") and inner.width >= _LEAST_WIDTH else None
        )
        if start is None or self._number(inner) is not None:
            return []
        number = expression.variable_of(inner)
        low = max(self._variables[number].width - start - inner.width, 0)
        return list(dict.fromkeys(value >> low & (1 << inner.width) - 1 for value in self._values.get(number, ())))

    @cached_property
    def _unmatched(self) -> dict[StatementInstance, tuple[int, ...]]:
        """For each label, the values of its selector that no label of its `case` has."""
        found: dict[StatementInstance, tuple[int, ...]] = {}
        for action in (one for process in self._program.circuit.processes for one in actions_in(process.body)):
            labels = [site for site, _ in action.arms if site] if isinstance(action, Branch) else []
            if labels := [site for site in labels if site.value.op == "case"]:
                taken = {self._number(label) for site in labels for label in site.value.parts[1:]}
                left = tuple(value for value in self._values_of(labels[0].value.parts[0]) if value not in taken)
                found |= dict.fromkeys(labels, left)
        return found

    @cached_property
    def _met(self) -> dict[int, list[int]]:
        """For each parameter, the values of the signals that it is compared with."""
        found = defaultdict[int, list[int]](list)
        for site in self._program.guards:
            for term in expression.nodes(site.value):
                for side, signal in _compared(term):
                    if (name := expression.bare(term.parts[side])).op == "name" and self._number(name) is not None:
                        found[name.variable] += (
                            self._unmatched.get(site, ()) if term.op == "case" else self._values_of(signal)
                        )
        return found

    @cached_property
    def _answers(self) -> dict[int, list[int]]:
        """By width, the wide values that the testbench held."""
        found = defaultdict[int, list[int]](list)
        for number, values in self._values.items():
            sites = self._program.writers.get(number, ())
            if sites and self._variables[number].width >= _WIDE and not self._program.in_design(sites[0].statement):
                found[self._variables[number].width] += values[:1]
        return found


def matched_variables(program: WholeTest) -> list[int]:
    """Return the design's variables that are tested for equality, as selectors and counters are."""
    terms = (t for site in program.guards if program.in_design(site.statement) for t in expression.nodes(site.value))
    sides = (expression.bare(signal) for term in terms for _, signal in _compared(term))
    found = dict.fromkeys(
        expression.variable_of(one) for one in sides if one.op in ("name", "select") and one.width > 1
    )
    variables = program.circuit.variables
    return [number for number in found if variables[number].word == 1 and not variables[number].constant][
        :_MOST_MATCHED
    ]


def _compared(term: Term) -> list[tuple[int, Term]]:
    """Return the place of each side of a comparison, or of each label, with what it is compared with."""
    if term.op == "case":
        return [(side, term.parts[0]) for side in range(1, len(term.parts))]
    return [(0, term.parts[1]), (1, term.parts[0])] if "quality" in term.op else []


def _costs(values: Sequence[int]) -> list[tuple[float, int]]:
    return [(_COST + _PER_PLACE * place, value) for place, value in enumerate(list(dict.fromkeys(values))[:8])]


def _labelled(value: int, term: Term, scope: Scope) -> Term:
    return term._replace(parts=(*term.parts, with_value(value, term.parts[1], scope)))
