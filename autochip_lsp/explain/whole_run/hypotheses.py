"""What the author of a statement may have meant: an edit of it, nothing at all, or one more assignment after it."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property, partial
from itertools import takewhile
from typing import NamedTuple

from autochip_lsp.explain.localize.mutants import Editor, TermMutation, inverted, shape, shifted
from autochip_lsp.explain.whole_run.anomalies import starved
from autochip_lsp.explain.whole_run.seen_values import SeenValues
from autochip_lsp.explain.whole_run.spectrum import Spectrum
from autochip_lsp.explain.whole_run.term_edits import further_edits
from autochip_lsp.rtl.ir import expression, four_state
from autochip_lsp.rtl.ir.expression import Term
from autochip_lsp.rtl.ir.netlist import (
    Action,
    Branch,
    Process,
    StatementInstance,
    TaskStep,
    actions_in,
    bodies_of,
    sites_in,
)
from autochip_lsp.rtl.ir.program import WholeTest
from autochip_lsp.rtl.name_likeness import shared_pairs

_MAX_SITES = 64
_VALUES = 4
_IN_AN_EMPTY_ARM = 1.0
_OF_A_DEFAULT = 2.0
"""A 0 at the top of a combinational block is seldom wrong, though a 1 there hides that an arm has lost its own."""


class Hypothesis(NamedTuple):
    cost: float
    """The negative logarithm of its likelihood, beside others."""
    sites: Sequence[StatementInstance]
    instead: Callable[[StatementInstance], Sequence[StatementInstance]]
    widely: bool = False
    """The process also gets a complete sensitivity list."""
    beside: Sequence[int] = ()
    """For a missing assignment, the statements of its arm, beside any of which it may belong."""

    def new_numbers(self) -> list[int]:
        """Return the constants that an edit brings into its statement."""
        site, instead = self.sites[0], self.instead(self.sites[0])
        old, new = (
            {t.bits for t in expression.nodes(s.value) if t.op == "constant"} for s in [site, *instead, site][:2]
        )
        return [int(bits, 2) for bits in sorted(new - old) if four_state.known(bits)]


class _Arm(NamedTuple):
    """A list of actions in which an assignment may be missing, and the other arms of its branch."""

    process: Process
    actions: Sequence[Action]
    siblings: Sequence[Sequence[Action]]
    guard: StatementInstance | None


class Hypotheses:
    def __init__(self, program: WholeTest, spectrum: Spectrum) -> None:
        self.program, self.circuit, self.spectrum = program, program.circuit, spectrum
        self._seen = SeenValues(program, spectrum.values)
        self._insertions: dict[Process, dict[StatementInstance, list[Hypothesis]]] = {}

    def of(self, statement: int) -> list[Hypothesis]:
        """Return those of a statement, the likeliest first."""
        if self.circuit.statements[statement].kind == "event":
            events = [one for one in self.program.triggers.items() if one[1].site.statement == statement]
            return list(other_events(dict(events))) if 0 < len(events) <= _MAX_SITES else []
        alike: dict[object, list[StatementInstance]] = defaultdict(list)
        for site in self.circuit.sites_of[statement][: _MAX_SITES + 1]:
            alike[tuple((op, parts) for op, _, parts in shape(site))].append(site)
        if not 0 < sum(map(len, alike.values())) <= _MAX_SITES:
            return []
        found = [one for sites in alike.values() if sites[0].value.op != "list" for one in self._of_sites(sites)]
        return sorted(found, key=lambda one: one.cost)

    def _of_sites(self, sites: list[StatementInstance]) -> Iterator[Hypothesis]:
        spectrum, site = self.spectrum, next((one for one in sites if one in self.spectrum.sites), sites[0])
        process, kind = self.circuit.processes[self.circuit.sites[site]], self.circuit.statements[site.statement].kind
        editor = Editor(self.circuit, site, spectrum.needed, spectrum.unset)
        edits = list(editor.of_targets())
        if not site.written or any(expression.variable_of(place) in spectrum.needed for place in site.written):
            edits += [*editor.of_value(), *further_edits(self.program, site), *editor.further()]
            edits += self._seen.edits(site)
        is_zero = expression.bare(site.value).op == "constant" and "1" not in expression.bare(site.value).bits
        is_default = is_zero and not (process.is_assignment or process.once or self.program.guards[site])
        for edit in edits:
            yield Hypothesis(
                edit.cost + self._surprise(site, edit) + _OF_A_DEFAULT * is_default, sites, partial(_edited, edit)
            )
        if len(site.written) == 1 and not self.circuit.variables[expression.variable_of(site.written[0])].name:
            # One of a net's several drivers writes a variable of its own.
            lacking = (name for name, n in site.scope.items() if n in spectrum.needed and n not in self.program.writers)
            yield from (Hypothesis(0.0, sites, partial(self._retargeted, name)) for name in lacking)
        if kind == "assignment" and not process.is_assignment:
            yield Hypothesis(1.0, sites, lambda one: [])
        if kind == "assignment" and process.edges:
            yield Hypothesis(3.0 if site.deferred else 1.0, sites, _other_timing)
        if kind == "condition":
            yield from (Hypothesis(3.0, sites, partial(_always, bit)) for bit in "01")
        if process.listed is not None and not process.listed.issuperset(
            n for n in site.reads if n not in process.writes and not self.circuit.variables[n].constant
        ):
            yield Hypothesis(0.0, sites, lambda one: [one], widely=True)
        if len(sites) <= 4:
            yield from (one._replace(sites=sites) for one in self._missing(process).get(site, ()))

    def _surprise(self, site: StatementInstance, edit: TermMutation) -> float:
        """Return the extra cost of an edit that is seldom right in a real design, or less for one that often is."""
        term, rewrite = Term("", 0, (site.value, *site.written)), edit.rewrite
        for number in edit.route:
            term = term.parts[number]
        if not isinstance(rewrite, partial):
            return 2.0 if rewrite is inverted and term.width > 1 else 0
        if rewrite.func is shifted and rewrite.args[1]:
            resized = (one for one in expression.nodes(site.value) if one.op == "resize")
            return -0.5 if any(one.parts[0].op in ("select", "join") for one in resized) else 3.0
        new = rewrite.args[0]
        if new in ("Multiply", "Divide", "Mod", "BinaryXnor"):
            return 1.5
        if not isinstance(new, str) or new not in site.scope or term.op != "name" or edit.cost < 0.5:
            return 0
        return 1.5 - 2.5 * shared_pairs(self.circuit.variables[term.variable].name, new)

    def _missing(self, process: Process) -> dict[StatementInstance, list[Hypothesis]]:
        """Return the assignments that may be missing from a process, by the site that they would follow."""
        if process not in self._insertions:
            found = self._insertions[process] = defaultdict(list)
            arms = [] if process.is_assignment else [_Arm(process, _opened(process.body), [], None)]
            for branch in (action for action in actions_in(process.body) if isinstance(action, Branch)):
                bodies = [_opened(body) for _, body in branch.arms]
                arms += [_Arm(process, body, bodies, site) for (site, _), body in zip(branch.arms, bodies, strict=True)]
            written: dict[int, list[StatementInstance]] = defaultdict(list)
            for site in (
                one for one in sites_in(process.body) if len(one.written) == 1 and one.written[0].op == "name"
            ):
                written[site.written[0].variable].append(site)
            for arm in arms if len(arms) * len(written) < 20_000 else ():
                for anchor, hypothesis in self._missing_in(arm, written):
                    found[anchor].append(hypothesis)
        return self._insertions[process]

    def _missing_in(
        self, arm: _Arm, written: dict[int, list[StatementInstance]]
    ) -> Iterator[tuple[StatementInstance, Hypothesis]]:
        own = [action for action in arm.actions if isinstance(action, StatementInstance) and action.written]
        if (anchor := own[0] if own else arm.guard) is None:
            return
        here = {expression.variable_of(site.written[0]): site for site in own}
        beside = Counter(
            n for body in arm.siblings for n in {expression.variable_of(p) for s in sites_in(body) for p in s.written}
        )
        beside_it = list(dict.fromkeys(site.statement for site in own))
        undriven = [number for number in anchor.scope.values() if number in self._undriven]
        for number in (n for n in (*written, *undriven) if n in self.spectrum.needed and n not in here):
            variable, others = self.circuit.variables[number], written.get(number, [])
            if not variable.name or variable.word > 1 or variable.name.rpartition(".")[2] not in anchor.scope:
                continue
            is_fixed = number in self._starved
            cost = 3.5 - 2 * beside[number] / max(len(arm.siblings) - 1, 1)
            cost = 0.5 if number in self.spectrum.unset or not others else -1.5 if is_fixed else cost
            cost += 0 if own else _IN_AN_EMPTY_ARM
            # Arms tend to list their assignments in the order of the first, which resets them or gives the defaults.
            earlier = list(takewhile(number.__ne__, written)) if others else [n for n in sorted(here) if n < number]
            site = next((here[n] for n in reversed(earlier) if n in here), anchor)
            deferred = others[0].deferred if others else bool(arm.process.edges)
            for extra, value in self._values(number, others, site):
                if not (is_fixed and others and value == others[0].value and number not in self.spectrum.unset):
                    added = StatementInstance(
                        site.statement, site.scope, value, [expression.name(number, variable.width)], deferred
                    )
                    yield site, Hypothesis(cost + extra, [site], partial(self._followed, added), beside=beside_it)

    def _values(
        self, number: int, others: list[StatementInstance], at: StatementInstance
    ) -> Iterator[tuple[float, Term]]:
        variables, width = self.circuit.variables, self.circuit.variables[number].width
        one, own = expression.constant(four_state.bits_of(1, width)), expression.name(number, width)
        found = {Term("Add", width, (own, one)): 1.5} if 1 < width <= 32 else {}
        found |= {expression.constant(four_state.bits_of(n, width)): 0.3 + n * (width > 1) for n in (0, 1)}
        found |= {value: 0.7 for value, _ in Counter(s.value for s in others if s.reads).most_common(_VALUES)}
        found |= {expression.constant(bits): 1.0 for bits in list(variables[number].names)[:12]}
        alike = {
            n: self._source_cost(n, number)
            for n in at.scope.values()
            if variables[n].width == width and variables[n].word == 1 and n != number and not variables[n].constant
        }
        found |= {expression.name(n, width): alike[n] for n in sorted(alike, key=alike.__getitem__)[:_VALUES]}
        return ((cost, value) for value, cost in found.items())

    def _source_cost(self, source: int, target: int) -> float:
        """Return the cost of a missing `target <= source`, which is low if the source is not all used elsewhere."""
        circuit = self.circuit
        if source in circuit.unread:
            return 0
        partly = circuit.selected[source].bit_count() < circuit.variables[source].width
        names = circuit.variables[source].name, circuit.variables[target].name
        return (1.0 if partly else 3.0) - 2 * shared_pairs(*names) + (circuit.variables[source].width == 1)

    def _retargeted(self, name: str, site: StatementInstance) -> list[StatementInstance]:
        target = expression.name(number := site.scope[name], self.circuit.variables[number].width)
        return [StatementInstance(site.statement, site.scope, site.value, [target], site.deferred, site)]

    def _followed(self, added: StatementInstance, site: StatementInstance) -> list[StatementInstance]:
        """Return a site and an assignment after it, whose names are looked up in the site's own instance."""
        variables = self.circuit.variables

        def moved(term: Term) -> Term:
            other = site.scope.get(variables[term.variable].name.rpartition(".")[2], -1) if term.op == "name" else -1
            if other < 0 or (variables[other].width != term.width and variables[other].word > 1):
                return term._replace(parts=tuple(map(moved, term.parts)))
            return expression.resized(expression.name(other, variables[other].width), term.width)

        written = [expression.bare(moved(place)) for place in added.written]
        return [site, StatementInstance(site.statement, site.scope, moved(added.value), written, added.deferred, site)]

    def beside_gaps(self) -> set[int]:
        """Return the statements after which a variable that only ever gets one value may have been meant to get another."""
        circuit, found = self.circuit, set[int]()
        for process in {circuit.processes[circuit.sites[s]] for n in self._starved for s in self.program.writers[n]}:
            found.update(
                site.statement for site, added in self._missing(process).items() if min(h.cost for h in added) < 0
            )
        return found

    @cached_property
    def _starved(self) -> set[int]:
        return set(starved(self.program, self.spectrum.needed))

    @cached_property
    def _undriven(self) -> set[int]:
        variables = self.circuit.variables
        return {n for n in self.spectrum.needed if n not in self.program.writers and variables[n].initial != "z"}


def other_events(events: Mapping[Process, TaskStep]) -> Iterator[Hypothesis]:
    """Yield the other edge of each signal, and a reset that is or is not among them. Each is written as rising edges."""
    rising = {
        event.site: [
            term if edge == "PosEdge" else inverted(term, {})
            for term, edge in zip(event.site.value.parts, event.detail, strict=True)
        ]
        for event in events.values()
    }
    guards = {event.site: process.first_condition for process, event in events.items()}

    def changed(at: int, how: str, site: StatementInstance) -> list[StatementInstance]:
        terms, guard = list(rising[site]), guards[site]
        terms[at : at + 1] = (
            [inverted(terms[at], {})] if how == "invert" else [guard.value] if how == "add" and guard else []
        )
        return [StatementInstance(site.statement, site.scope, Term("list", 1, tuple(terms)), original=site)]

    sites, count = list(rising), len(next(iter(rising.values())))
    yield from (Hypothesis(0.0, sites, partial(changed, at, "invert")) for at in range(count))
    if count == 1 and (guard := guards[sites[0]]) and len(guard.reads) == 1:
        yield Hypothesis(1.0, sites, partial(changed, 1, "add"))
    if count == 2:
        yield Hypothesis(1.5, sites, partial(changed, 1, "drop"))


def _opened(actions: Sequence[Action]) -> list[Action]:
    """Return the actions with those of named blocks in the blocks' place."""
    plain = StatementInstance | Branch | TaskStep
    return [a for one in actions for a in ([one] if isinstance(one, plain) else _opened([*bodies_of(one), []][0]))]


def _edited(edit: TermMutation, site: StatementInstance) -> list[StatementInstance]:
    return [edit.applied(site)]


def _always(bit: str, site: StatementInstance) -> list[StatementInstance]:
    return [StatementInstance(site.statement, site.scope, expression.constant(bit), original=site)]


def _other_timing(site: StatementInstance) -> list[StatementInstance]:
    return [StatementInstance(site.statement, site.scope, site.value, site.written, not site.deferred, site)]
