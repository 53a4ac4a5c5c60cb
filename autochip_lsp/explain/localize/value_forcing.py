"""Asking of each suspect: had it given another value, would the failure be gone, and nothing else broken?"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import chain, islice

from autochip_lsp.cancel import Cancel
from autochip_lsp.explain.localize.mutant_effect import Attempts, Effect
from autochip_lsp.explain.trace.samples import ANY
from autochip_lsp.rtl.interpreter.evaluation_cache import Use
from autochip_lsp.rtl.interpreter.scheduler import Perturbation
from autochip_lsp.rtl.ir import four_state
from autochip_lsp.rtl.ir.netlist import Edge, Process

_USES_TRIED = 6
_OTHER_VALUES = 12
_NARROW = 4

Trial = tuple[Perturbation, int | None]
"""A change, and the first moment that it can affect."""


def best_effects(
    attempts: Attempts, suspects: Mapping[int, Sequence[int]], work: int, cancel: Cancel
) -> dict[int, Effect]:
    """`suspects` has each statement's uses, both in the order to try them in. They take turns until `work` ends."""
    evaluations, effects = attempts.evaluations, dict[int, Effect]()
    plans = {statement: _Plan(attempts, statement, uses).trials() for statement, uses in suspects.items()}
    end = evaluations.work + work
    while plans:
        for statement, plan in list(plans.items()):
            if evaluations.work > end:
                return effects
            cancel.check()
            trial = next(plan, None)
            effect = attempts.effect(*trial) if trial else Effect()
            if statement not in effects or effect.worth > effects[statement].worth:
                effects[statement] = effect
            if trial is None or effect.perfect:
                del plans[statement]
    return effects


class _Plan:
    def __init__(self, attempts: Attempts, statement: int, uses: Sequence[int]) -> None:
        self.replay, self.statement, self.uses = attempts.replay, statement, uses
        self.circuit, self.all_uses = attempts.evaluations.circuit, attempts.evaluations.uses
        self.actual = attempts.actual
        wanted = zip(attempts.actual, attempts.expected, strict=True)
        self.expected = "".join(bit if want == ANY else want for bit, want in wanted)

    def trials(self) -> Iterator[Trial]:
        kind = self.circuit.statements[self.statement].kind
        if kind == "event":
            timed = {n: one for n, one in enumerate(self.circuit.processes) if one.event == self.statement}
            for edges in zip(*map(self._other_edges, timed.values()), strict=False):
                yield Perturbation(self.statement, edges=dict(zip(timed, edges, strict=True))), None
        elif kind == "declaration":
            target = self.all_uses[self.uses[0]].target
            if target is not None and self.circuit.variables[target].clocked:
                yield Perturbation(self.statement, zeroed=True), None
        else:
            site, first = self.circuit.sites_of[self.statement][0], self.replay.tracer.runs[self.statement][0].moment
            if kind == "assignment" and not site.deferred and self.circuit.processes[self.circuit.sites[site]].edges:
                yield Perturbation(self.statement, deferred=True), first
            # A value that one use should have had is soon tried, but says less than a rule for all of them.
            wide = len(self.all_uses[self.uses[0]].bits) > _NARROW
            one, every = self._for_uses(self.uses[:1], 0, 3), self._for_all_uses(kind)
            yield from chain(every, one) if wide else chain(one, every)
            yield from self._for_uses(self.uses[:1], 3, _OTHER_VALUES)
            yield from self._for_uses(self.uses[1:_USES_TRIED], 0, _OTHER_VALUES // 2)

    def _for_uses(self, uses: Sequence[int], first: int, last: int) -> Iterator[Trial]:
        for use in uses:
            for value in islice(self._other_values(self.all_uses[use]), first, last):
                yield Perturbation(self.statement, use, _always(value)), self.replay.tracer.first[use]

    def _for_all_uses(self, kind: str) -> Iterator[Trial]:
        runs = self.replay.tracer.runs[self.statement]
        since = runs[0].moment
        example = self.all_uses[self.uses[0]]
        functions: list[Callable[[str], str | None]] = []
        if len({run.outcome.use for run in runs}) > 1 and kind != "loop":
            functions.append(four_state.inverted)
            if len(example.bits) == 1:
                functions += [_always("1" if example.bits == "0" else "0")]
            else:
                functions += [_added(1), _added(-1), *self._corrections(len(example.bits))[1:]]
        if kind == "assignment":
            functions.append(_always(None))
        yield from ((Perturbation(self.statement, value=function), since) for function in functions)

    def _corrections(self, width: int) -> list[Callable[[str], str]]:
        """What would mend the output, if this value reached it unchanged or by addition."""
        wanted = four_state.resized(self.expected, width)
        actual, expected = four_state.number(self.actual), four_state.number(self.expected)
        if actual is None or expected is None or len(self.actual) == 1:
            return [lambda bits: wanted] * (len(self.actual) > 1)
        flipped = four_state.bits_of(actual ^ expected, width)
        return [
            lambda bits: wanted,
            lambda bits: four_state.BINARY["BinaryXor"](bits, four_state.resized(flipped, len(bits)), False),
            _added(expected - actual),
        ]

    def _other_values(self, use: Use) -> list[str]:
        width = len(use.bits)
        if width <= 1:
            return [bit for bit in "01" if bit != use.bits]
        same = [other.bits for other in self.all_uses if other.target == use.target]
        named = self.circuit.variables[use.target].names if use.target is not None else {}
        taken = list(dict.fromkeys([*named, *same]))
        near = [_added(1)(use.bits), _added(-1)(use.bits)]
        corrected = [correct(use.bits) for correct in self._corrections(width)]
        values = [*named, *(corrected if width == len(self.actual) else ()), *near]
        values += [*(taken if len(taken) <= 16 else ()), "0" * width, four_state.inverted(use.bits), *corrected]
        values += [four_state.bits_of(value, width) for value in range(8)] if width <= 3 else []
        values += [
            four_state.BINARY["BinaryXor"](use.bits, four_state.bits_of(1 << bit, width), False)
            for bit in range(min(width, 8))
        ]
        return [v for v in dict.fromkeys(values) if v != use.bits and len(v) == width and not v.strip("01")]

    def _other_edges(self, process: Process) -> Iterator[tuple[Edge, ...]]:
        edges = process.edges
        if not edges:
            yield ()
            return
        for edge in edges:
            others = tuple(other for other in edges if other != edge)
            yield (*others, edge._replace(rising=not edge.rising))
            if others:
                yield others
        for variable in process.guard[:2]:
            if self.circuit.variables[variable].width == 1 and all(edge.variable != variable for edge in edges):
                yield from ((*edges, Edge(variable, 0, rising)) for rising in (True, False))


def _always(value: str | None) -> Callable[[str], str | None]:
    return lambda bits: value


def _added(amount: int) -> Callable[[str], str]:
    return lambda bits: four_state.bits_of(int(bits, 2) + amount, len(bits)) if four_state.known(bits) else bits
