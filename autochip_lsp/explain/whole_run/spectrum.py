"""How much each statement is to be suspected before any edit is tried, from what led to the passes and the failure.

A weight is a relative likelihood. A statement that led to the failure and to nothing that passed has about 1.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from autochip_lsp.explain.whole_run.trace import RunTrace, behind
from autochip_lsp.explain.whole_run.waiting import awaited
from autochip_lsp.rtl.ir import expression
from autochip_lsp.rtl.ir.netlist import StatementInstance
from autochip_lsp.rtl.simulation.kernel import UNWRITTEN, Node
from autochip_lsp.rtl.simulation.values import Unknown

_MAX_NODES = 250_000
_LATER_FAILURES = 30
_VALUES = 6
_CLEARED = 0.25
_OMITTED, _OMITTED_WHEN_STUCK = 0.2, 0.6
_NEVER_TRUE = 3
_UNRELATED = 0.004
_NEVER_RAN = 0.05
_MISSED_WRITE = 0.5
_CARRIES_X, _MAKES_X = 3, 12


@dataclass
class Spectrum:
    roots: list[StatementInstance] = field(default_factory=list)
    """The failing check, or what the testbench waits for."""
    stuck: bool = False
    weights: dict[int, float] = field(default_factory=dict)
    """By statement."""
    since: dict[int, int] = field(default_factory=dict)
    """For the statements that led to the failure: the time from which they did, and to no pass."""
    sites: set[StatementInstance] = field(default_factory=set)
    """Those that led to the failure."""
    needed: set[int] = field(default_factory=set)
    """The variables that can affect the failure."""
    unset: list[int] = field(default_factory=list)
    """Those that made it X, as nothing had written them."""
    values: dict[int, list[int]] = field(default_factory=dict)
    """Values that variables had before the failure. Those that led to it come first, the nearest first."""


def spectrum_of(trace: RunTrace) -> Spectrum:
    program, board, found = trace.program, trace.board, Spectrum()
    nodes: Sequence[Node] = board.failures[0].nodes if board.failures else ()
    found.roots = [trace.model.sites[board.failures[0].site]] if board.failures else []
    near = (trace.site(node) for node in behind(nodes, set(), 3000))
    if not any(site and program.in_design(site.statement) for site in near):
        waits = awaited(trace)
        found.stuck = not any(program.in_design(site.statement) for site in program.cone(found.roots))
        found.roots = waits if found.stuck else found.roots
        nodes = [trace.causes[number] for site in waits for number in site.reads if type(trace.causes[number]) is tuple]
    _weigh_slice(trace, nodes, found)
    for number, seen in trace.seen.items():
        latest = (value for value in (trace.values[number], *reversed(seen)) if type(value) is int)
        found.values[number] = list(dict.fromkeys([*found.values.get(number, ()), *latest]))
    _weigh_unknowns(trace, nodes, found)
    _weigh_others(trace, found)
    return found


def _weigh_slice(trace: RunTrace, roots: Sequence[Node], found: Spectrum) -> None:
    board, sites, program = trace.board, trace.model.sites, trace.program
    failed_at, seen = trace.baseline.time, set[int]()
    constants = {n for n, site in enumerate(sites) if program.circuit.statements[site.statement].kind == "parameter"}

    def statements(nodes: Sequence[Node]) -> set[int]:
        numbers = set[int]()
        for node in behind(nodes, seen, _MAX_NODES):
            numbers.add(node[0])
            if node[0] in constants:
                seen.discard(id(node))
        return {sites[number].statement for number in numbers if number >= 0}

    passes, failures = Counter[int](), Counter[int]()
    first = board.failures[0].passes if board.failures else board.passes
    for outcome in (one for one in board.passed if one.passes < first):
        passes.update(statements(outcome.nodes))
    cleared, seen = seen, set()
    earliest: dict[tuple[int, object], int] = {}
    fresh: dict[int, int] = {}
    for node in behind(roots, seen, _MAX_NODES):
        is_fresh = id(node) not in cleared
        if node[0] >= 0 and type(node[2]) is int and len(written := sites[node[0]].written) == 1:
            values = found.values.setdefault(written[0].variable, [])
            values += [node[2]] if len(values) < _VALUES and node[2] not in values else []
        for one in (node, *(c for c in node[4:] if c and c[0] in constants)) if node[0] not in constants else ():
            key = one[0], node[2] if node[2] in (0, 1) and node[0] >= 0 and sites[node[0]].value.width == 1 else None
            earliest[key] = min(earliest.get(key, node[1]), node[1])
            if is_fresh:
                fresh[one[0]] = min(fresh.get(one[0], node[1]), node[1])
    seen |= cleared
    later = list({outcome.time: outcome for outcome in reversed(board.failures[: 3 * _LATER_FAILURES])}.values())
    later = [one for one in reversed(later) if one.time > failed_at][:_LATER_FAILURES]
    telling = 0
    for outcome in sorted([*later, *(one for one in board.passed if one.passes >= first)], key=lambda one: one.time):
        led = {number for number in statements(outcome.nodes) if program.in_design(number)}
        (failures if outcome.failed else passes).update(led)
        telling += outcome.failed and bool(led)
    # A wide known answer tests everything at once. Otherwise a fault is likely to show soon after it first runs.
    recency = 0.075 if trace.baseline.compared_width > 32 else 0.375
    span = max(failed_at - trace.start, 1)
    for (number, _), time in earliest.items():
        if number < 0:
            continue
        site = sites[number]
        statement, ran_before = site.statement, (trace.baseline.first_run(site) or 0) < trace.first
        age = 2.0 if ran_before and time - trace.start < span / 4 else (failed_at - time) / span
        in_failures = (1 + failures[statement]) / (1 + telling)
        weight = in_failures**0.5 / (1 + passes[statement]) ** 0.6 / (age + 0.05) ** recency
        found.weights[statement] = max(found.weights.get(statement, 0), weight * (1 if number in fresh else _CLEARED))
        found.since[statement] = min(found.since.get(statement, failed_at), fresh.get(number, time))
        found.sites.add(site)


def _weigh_unknowns(trace: RunTrace, roots: Sequence[Node], found: Spectrum) -> None:
    """Follow an X that the failing check saw back to where it arose."""
    variables = trace.program.circuit.variables
    waiting = [node for root in roots if root for node in (root, *root[3:]) if node]
    waiting = [cause for node in waiting for cause in _unknown_causes(node)]
    factors, seen = dict[int, float](), set[int]()
    for node in waiting:
        if id(node) in seen or len(seen) > _MAX_NODES // 5:
            continue
        seen.add(id(node))
        waiting += (causes := _unknown_causes(node))
        if node[0] == UNWRITTEN:
            found.unset += [] if node[1] in found.unset or not variables[node[1]].name else [node[1]]
        elif site := trace.site(node):
            # An X that is written out, as in a `default`, is meant. The fault lies in how the case came to it.
            makes = all(cause[0] == UNWRITTEN for cause in causes) and bool(site.reads)
            factors[site.statement] = max(factors.get(site.statement, 0), _MAKES_X if makes else _CARRIES_X)
    # What carries the X of a variable that has no assignment at all is not to blame for it.
    undriven = any(number not in trace.program.writers for number in found.unset)
    for statement, factor in factors.items() if not undriven else ():
        found.weights[statement] = factor * found.weights.get(statement, 0.2)
    top = max(found.weights.values(), default=1)
    for declaration in (variables[number].declaration for number in found.unset):
        if declaration is not None:
            found.weights[declaration] = top
    for site in (site for number in found.unset for site in trace.program.writers.get(number, ())):
        found.weights[site.statement] = max(found.weights.get(site.statement, 0), _MISSED_WRITE * top)


def _unknown_causes(node: Node) -> list[Node]:
    found = []
    for cause in (cause for cause in node[4:] if cause):
        found += _unknown_causes(cause) if cause[0] == -1 else [cause] if type(cause[2]) is Unknown else []
    return found


def _weigh_others(trace: RunTrace, found: Spectrum) -> None:
    """Weigh what did not lead to the failure. It may be at fault for that very reason, as a condition that was false."""
    program, baseline = trace.program, trace.baseline
    usual = sorted(weight for statement, weight in found.weights.items() if program.in_design(statement)) or [1.0]
    level = usual[len(usual) * 2 // 3]
    cone = program.cone([*found.roots, *found.sites])
    if not any(program.in_design(site.statement) for site in cone):
        cone = program.cone(site for site in program.guards if not program.in_design(site.statement))
    unmet = {
        guard for site, guard in program.guards.items() if cone.get(site) == 1 and baseline.first_run(site) is None
    }
    for site in program.guards:
        omitted = _OMITTED_WHEN_STUCK if found.stuck else _OMITTED
        weight = omitted / max(cone[site], 1) ** 0.7 if site in cone else _UNRELATED
        weight *= _NEVER_TRUE if site in unmet else 1
        weight *= _NEVER_RAN if baseline.first_run(site) is None else 1
        weight *= _CLEARED if site.statement in found.since else 1
        found.weights[site.statement] = max(found.weights.get(site.statement, 0), level * weight)
    for site in program.guards:
        # A constant is as suspect as a statement that names it.
        for number in (number for number in site.reads if program.circuit.variables[number].constant):
            for source in program.writers.get(number, ()):
                found.weights[source.statement] = max(found.weights[source.statement], found.weights[site.statement])
    found.needed = {number for site in cone for number in site.reads}
    found.needed.update(expression.variable_of(place) for site in cone for place in site.written)
