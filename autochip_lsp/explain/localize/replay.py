"""Taking the circuit through a recorded stretch, to learn what led to each sample."""

import contextlib
from collections.abc import Iterator, Sequence
from functools import reduce
from operator import or_
from typing import NamedTuple

from autochip_lsp.explain.localize.dynamic_slice import Tracer
from autochip_lsp.explain.trace.capture import Observation
from autochip_lsp.explain.trace.samples import agrees, differing
from autochip_lsp.explain.trace.timeline import Stretch
from autochip_lsp.rtl.interpreter.evaluation_cache import Evaluations, OutOfWork
from autochip_lsp.rtl.interpreter.scheduler import Machine, Results

_HORIZON = 120
_TRACING_WORK = 60_000
# Once a third of that work is done, this many samples past the failure are enough.
_NEAR_HORIZON = 6
_SHORT_RUN_UP = 3


class Seen(NamedTuple):
    """One output at one sample."""

    sample: int
    moment: int
    output: str
    wrong: bool
    why: int
    """The uses that led to it; where it is wrong, to its wrong bits."""
    faithful: bool
    """The replay gives the value that Icarus gave, or at least a wrong one where that was wrong."""
    right: int = 0
    """The uses that led to the bits that are right, where others are wrong."""


class ReplayState(NamedTuple):
    """How the replay stood at a sample."""

    progress: int
    """How far into its time step the check saw."""
    values: Sequence[str]
    judged: list[tuple[str, int, str, bool]]
    """The faithful outputs with an expected value: the name, the variable, that value, and whether it was wrong."""
    causes: dict[int, int]
    """Where the sample is wrong: the uses that led to each output of one bit, checked or not."""


class TraceReplay:
    """Follows the stretch for some way past sample `failing`, or as far as a fixed amount of work allows."""

    def __init__(self, observation: Observation, stretch: Stretch, failing: int) -> None:
        self.observation, self.stretch, self.results = observation, stretch, Results()
        self.outputs = {one.signal.name: one.span for one in observation.probed if one.signal.role == "output"}
        spans = list(self.outputs.values())
        self._guards = {check.place: [spans[output] for output in check.guards] for check in observation.checks}
        self._idle = [0] * (len(stretch.moments) + 2)
        """From each moment on, for how many only a clock runs: they have the steps of two moments before."""
        for number in range(len(stretch.moments) - 1, 1, -1):
            if stretch.moments[number].steps == stretch.moments[number - 2].steps:
                self._idle[number] = self._idle[number + 1] + 1
        at = next(n for n, moment in enumerate(stretch.moments) if failing in moment.steps)
        for self._begin in dict.fromkeys((0, max(0, at - _SHORT_RUN_UP))):
            self.evaluations = Evaluations(observation.circuit, _TRACING_WORK)
            self.tracer = Tracer(self.evaluations)
            self.seen: list[Seen] = []
            self.views: dict[int, ReplayState] = {}
            self._before: dict[int, list[str]] = {}
            with contextlib.suppress(OutOfWork):
                self._trace(failing)
            if failing in self.views:
                break
        self.evaluations.tracing = False

    def rewind(self, machine: Machine, moment: int | None) -> int:
        """Puts a machine where the replay stood before a moment, or at its start. Returns the moment to go on with."""
        if moment is None:
            first, variables = self.stretch.moments[self._begin].before, self.observation.circuit.variables
            machine.start(
                (one.span, bits)
                for one, bits in zip(self.observation.probed, first.values, strict=True)
                if one.signal.role in ("clock", "input") or (first.number > 0 and variables[one.span[0]].clocked)
            )
            return self._begin
        moment = next(number for number in range(max(moment, self._begin), -1, -1) if number in self._before)
        machine.resume(self._before[moment])
        machine.wake(machine.changed)
        machine.react()
        return moment

    def moments(self, machine: Machine, number: int, last: int) -> Iterator[int]:
        """Those that a machine has to go through. Idle cycles are left out once one of them has changed nothing."""
        states: dict[int, list[str]] = {}
        while number <= last and number < len(self.stretch.moments):
            if states and states.pop(number - 2, None) == machine.values:
                number, states = number + self._idle[number] // 2 * 2, {}
                continue
            if self._idle[number + 2] > 1:
                states[number] = list(machine.values)
            yield number
            number += 1

    def _trace(self, failing: int) -> None:
        tracer = self.tracer
        tracer.moment = self._begin
        for moment in self.moments(tracer, self.rewind(tracer, None), len(self.stretch.moments)):
            tracer.moment, self._before[moment] = moment, list(tracer.values)
            for step in self.stretch.moments[moment].steps:
                if not isinstance(step, int):
                    tracer.react()
                    tracer.set(step)
                elif step > failing + (_NEAR_HORIZON if 3 * self.evaluations.work > _TRACING_WORK else _HORIZON):
                    return
                else:
                    self._look(step)
            tracer.settle()

    def _look(self, number: int) -> None:
        """A check races with what else happens at its time, so go on until the replay shows what it saw."""
        tracer, sample = self.tracer, self.stretch.samples[number]
        names = list({**sample.expected, **sample.wrong})
        for progress in range(3):
            advance(tracer, progress)
            if all(tracer.values[self.outputs[name][0]] == sample.values[name] for name in names):
                break
        judged = []
        for name in names:
            variable = self.outputs[name][0]
            wrong, expected = name in sample.wrong, sample.expected.get(name)
            why, right = tracer.why(self.outputs[name]), 0
            if wrong and expected:
                why, right = self._by_bits(name, differing(sample.values[name], expected))
            for guard in self._guards[sample.wrong[name]] if wrong else ():
                why |= tracer.why(guard)
            value = tracer.values[variable]
            faithful = value == sample.values[name] or bool(wrong and expected and not agrees(value, expected))
            self.seen.append(Seen(number, tracer.moment, name, wrong, why, faithful, right))
            judged += [(name, variable, expected, wrong)] if faithful and expected else []
        causes = {span[0]: tracer.why(span) for span in self.outputs.values() if span[2] == 1 and sample.wrong}
        self.views[number] = ReplayState(progress, list(tracer.values), judged, causes)

    def _by_bits(self, output: str, wrong: Sequence[int]) -> tuple[int, int]:
        """What led to the wrong bits, and to the others."""
        variable, _, width = span = self.outputs[output]
        if len(self.tracer.causes[variable]) == 1:
            why = self.tracer.why(span)
            return why, why if len(wrong) < width else 0
        causes = {bit: self.tracer.why((variable, width - 1 - bit, width - bit)) for bit in range(width)}
        of_wrong = [causes.pop(bit) for bit in wrong]
        return reduce(or_, of_wrong), reduce(or_, causes.values(), 0)


def advance(machine: Machine, progress: int) -> None:
    if progress > 0:
        machine.react()
    if progress > 1:
        machine.settle()
