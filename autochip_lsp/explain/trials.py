"""Asking of each suspect: had it given another value, would the failure be gone, and nothing else broken?"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import chain, islice

from autochip_lsp.explain import logic
from autochip_lsp.explain.circuit import Edge, Process
from autochip_lsp.explain.machine import Change, OutOfWork, Use
from autochip_lsp.explain.replay import Effect, Replay, Seen
from autochip_lsp.explain.trace import ANY
from autochip_lsp.judge import Cancel

_USES_TRIED = 6
_OTHER_VALUES = 12
_NARROW = 4
_WORK_FOR_ONE = 25_000

Trial = tuple[Change, int | None]
"""A change, and the first moment that it can affect."""


def best_effects(
    replay: Replay, failure: Seen, suspects: Mapping[int, Sequence[int]], work: int, cancel: Cancel
) -> dict[int, Effect]:
    """`suspects` has each statement's uses, both in the order in which to try them. They take turns until `work` ends."""
    evaluations, effects = replay.evaluations, dict[int, Effect]()
    plans = {statement: _Plan(replay, failure, statement, uses).trials() for statement, uses in suspects.items()}
    end = evaluations.work + work
    while plans:
        for statement, plan in list(plans.items()):
            if evaluations.work > end:
                return effects
            cancel.check()
            trial = next(plan, None)
            evaluations.limit = evaluations.work + _WORK_FOR_ONE
            try:
                effect = replay.attempt(*trial, failure) if trial else Effect()
            except OutOfWork:
                effect, trial = Effect(), None
            effects[statement] = max(effects.get(statement, effect), effect, key=_worth)
            if trial is None or effect.perfect:
                del plans[statement]
    return effects


def _worth(effect: Effect) -> tuple[bool, bool, float, int, bool]:
    return effect.perfect, effect.mends, effect.mended - effect.broken, effect.reach, effect.closer


class _Plan:
    def __init__(self, replay: Replay, failure: Seen, statement: int, uses: Sequence[int]) -> None:
        self.replay, self.statement, self.uses = replay, statement, uses
        self.circuit, self.all_uses = replay.observation.circuit, replay.evaluations.uses
        sample = replay.stretch.samples[failure.sample]
        self.actual = sample.values[failure.output]
        wanted = zip(self.actual, sample.expected[failure.output], strict=True)
        self.expected = "".join(bit if want == ANY else want for bit, want in wanted)

    def trials(self) -> Iterator[Trial]:
        kind = self.circuit.statements[self.statement].kind
        if kind == "event":
            process = next(process for process in self.circuit.processes if process.event == self.statement)
            yield from ((Change(self.statement, edges=edges), None) for edges in self._other_edges(process))
        elif kind == "declaration":
            target = self.all_uses[self.uses[0]].target
            if target is not None and self.circuit.variables[target].clocked:
                yield Change(self.statement, zeroed=True), None
        else:
            # A value that one use should have had is soon tried, but says less than a rule for all of them.
            wide = len(self.all_uses[self.uses[0]].bits) > _NARROW
            one, every = self._for_uses(self.uses[:1], 0, 3), self._for_all_uses(kind)
            yield from chain(every, one) if wide else chain(one, every)
            yield from self._for_uses(self.uses[:1], 3, _OTHER_VALUES)
            yield from self._for_uses(self.uses[1:_USES_TRIED], 0, _OTHER_VALUES // 2)

    def _for_uses(self, uses: Sequence[int], first: int, last: int) -> Iterator[Trial]:
        for use in uses:
            for value in islice(self._other_values(self.all_uses[use]), first, last):
                yield Change(self.statement, use, _always(value)), self.replay.tracer.first[use]

    def _for_all_uses(self, kind: str) -> Iterator[Trial]:
        first = self.replay.tracer.first
        ran = [number for number in first if self.all_uses[number].statement == self.statement]
        since = min((first[number] for number in ran), default=None)
        example = self.all_uses[self.uses[0]]
        functions: list[Callable[[str], str | None]] = []
        if len(ran) > 1 and kind != "loop":
            functions.append(logic.inverted)
            if len(example.bits) == 1:
                functions += [_always("1" if example.bits == "0" else "0")]
            else:
                functions += [_added(1), _added(-1), *self._corrections(len(example.bits))[1:]]
        if kind == "assignment":
            functions.append(_always(None))
        yield from ((Change(self.statement, value=function), since) for function in functions)
        if kind == "assignment" and example.target is not None and self.circuit.variables[example.target].clocked:
            yield Change(self.statement, other_timing=True), since

    def _corrections(self, width: int) -> list[Callable[[str], str]]:
        """What would mend the output, if this value reached it unchanged or by addition."""
        wanted = logic.resized(self.expected, width)
        actual, expected = logic.number(self.actual), logic.number(self.expected)
        if actual is None or expected is None or len(self.actual) == 1:
            return [lambda bits: wanted] * (len(self.actual) > 1)
        flipped = logic.bits_of(actual ^ expected, width)
        return [
            lambda bits: wanted,
            lambda bits: logic.BINARY["BinaryXor"](bits, logic.resized(flipped, len(bits)), False),
            _added(expected - actual),
        ]

    def _other_values(self, use: Use) -> list[str]:
        width = len(use.bits)
        if width <= 1:
            return [bit for bit in "01" if bit != use.bits]
        same = [other.bits for other in self.all_uses[: len(self.replay.tracer.first)] if other.target == use.target]
        named = self.circuit.variables[use.target].names if use.target is not None else {}
        taken = list(dict.fromkeys([*named, *same]))
        near = [_added(1)(use.bits), _added(-1)(use.bits)]
        corrected = [correct(use.bits) for correct in self._corrections(width)]
        values = [*named, *(corrected if width == len(self.actual) else ()), *near]
        values += [*(taken if len(taken) <= 16 else ()), "0" * width, logic.inverted(use.bits), *corrected]
        values += [logic.bits_of(value, width) for value in range(8)] if width <= 3 else []
        values += [
            logic.BINARY["BinaryXor"](use.bits, logic.bits_of(1 << bit, width), False) for bit in range(min(width, 8))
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
    return lambda bits: logic.bits_of(int(bits, 2) + amount, len(bits)) if logic.known(bits) else bits
