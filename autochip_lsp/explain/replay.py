"""Taking the circuit through a recorded stretch: once to learn what led to each sample, then with changes."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce
from operator import and_, or_
from typing import NamedTuple

from autochip_lsp.explain.machine import Change, Evaluations, Machine, OutOfWork
from autochip_lsp.explain.observation import Observation
from autochip_lsp.explain.timeline import Stretch, Values
from autochip_lsp.explain.trace import agrees, differing
from autochip_lsp.explain.tracer import Tracer

_HORIZON = 120
_TRACING_WORK = 40_000
_CONFIRMING_WORK = 6_000
_CONFIRMING_FAILURES = 4
_SHORT_RUN_UP = 3
_LONG_RUN_UP = 40


class Seen(NamedTuple):
    """One output at one sample."""

    sample: int
    moment: int
    output: str
    wrong: bool
    why: int
    """The uses that led to it; where it is wrong, to its wrong bits."""
    faithful: bool
    """The replay gives the value that Icarus gave."""
    common: int = 0
    """The uses that led to every one of the wrong bits."""
    right: int = 0
    """The uses that led to the bits that are right, where others are wrong."""


@dataclass(frozen=True)
class Effect:
    """What a change does to the samples from a failure on, given that it breaks none before."""

    closer: bool = False
    """It leaves fewer bits of the failure wrong."""
    mends: bool = False
    mended: float = 0
    """The share of the wrong samples that it makes right."""
    broken: float = 0
    """Right samples that it makes wrong, as a share of the same."""
    reach: int = 0
    """For how many samples all is then right."""
    perfect: bool = False


class Replay:
    """Follows the stretch for some way past sample `failing`, or as far as a fixed amount of work allows."""

    def __init__(self, observation: Observation, stretch: Stretch, failing: int) -> None:
        self.observation, self.stretch = observation, stretch
        self.outputs = {one.signal.name: one.span for one in observation.probed if one.signal.role == "output"}
        spans = list(self.outputs.values())
        self._guards = {check.place: [spans[output] for output in check.guards] for check in observation.checks}
        at = next(n for n, moment in enumerate(stretch.moments) if failing in moment.steps)
        for self.begin in dict.fromkeys((0, max(0, at - _SHORT_RUN_UP))):
            self.evaluations = Evaluations(observation.circuit)
            self.evaluations.limit = _TRACING_WORK
            self.tracer = Tracer(self.evaluations)
            self.seen: list[Seen] = []
            self._before: dict[int, list[str]] = {}
            self._views: dict[int, tuple[int, list[tuple[str, int, str, bool]]]] = {}
            with contextlib.suppress(OutOfWork):
                self._trace(failing + _HORIZON)
            if self.covers(failing):
                break

    def covers(self, sample: int) -> bool:
        return sample in self._views

    def _starting_values(self) -> Values:
        first = self.stretch.moments[self.begin].before
        variables = self.observation.circuit.variables
        return [
            (one.span, bits)
            for one, bits in zip(self.observation.probed, first.values, strict=True)
            if one.signal.role in ("clock", "input") or (first.number > 0 and variables[one.span[0]].clocked)
        ]

    def _trace(self, last: int) -> None:
        tracer = self.tracer
        tracer.moment = self.begin
        tracer.start(self._starting_values())
        for tracer.moment in range(self.begin, len(self.stretch.moments)):
            self._before[tracer.moment] = list(tracer.values)
            for step in self.stretch.moments[tracer.moment].steps:
                if not isinstance(step, int):
                    tracer.react()
                    tracer.set(step)
                elif step > last:
                    return
                else:
                    self._look(step)
            tracer.settle()

    def _look(self, number: int) -> None:
        """A check races with what else happens at its time, so go on until the replay shows what it saw."""
        tracer, sample = self.tracer, self.stretch.samples[number]
        names = list({**sample.expected, **sample.wrong})
        for progress in range(3):
            _advance(tracer, progress)
            if all(tracer.values[self.outputs[name][0]] == sample.values[name] for name in names):
                break
        judged = []
        for name in names:
            variable, _, width = span = self.outputs[name]
            wrong, expected = name in sample.wrong, sample.expected.get(name)
            why, common, right = tracer.why(span), 0, 0
            if wrong and expected:
                bits = set(differing(sample.values[name], expected))
                causes = [tracer.why((variable, width - 1 - bit, width - bit)) for bit in range(width)]
                why, common = (reduce(join, (causes[bit] for bit in bits)) for join in (or_, and_))
                right = reduce(or_, (cause for bit, cause in enumerate(causes) if bit not in bits), 0)
            for guard in self._guards[sample.wrong[name]] if wrong else ():
                why |= tracer.why(guard)
            faithful = tracer.values[variable] == sample.values[name]
            self.seen.append(Seen(number, tracer.moment, name, wrong, why, faithful, common, right))
            judged += [(name, variable, expected, wrong)] if faithful and expected else []
        self._views[number] = progress, judged

    def attempt(self, change: Change, since: int | None, failure: Seen) -> Effect:
        """`since` is the moment before which the change makes no difference; None to begin anew."""
        machine = Machine(self.evaluations, change)
        changed = [p for p in machine.circuit.processes if change.statement in p.statements and not p.edges]
        if since is None or any(process.once for process in changed):
            since = self.begin
            machine.start(self._starting_values())
        else:
            since = max(since, self.begin, self.seen[0].moment - _LONG_RUN_UP)
            machine.resume(self._before[since])
            machine.wake(process for process in changed if process.listed is None)
            machine.react()
        enough = self.evaluations.work + _CONFIRMING_WORK
        wrong = sum(seen.wrong and seen.sample >= failure.sample for seen in self.seen)
        mended = broken = left = 0
        reach: int | None = None
        for number, name, value, expected, was_wrong in self._samples(machine, since):
            right = agrees(value, expected)
            if number <= failure.sample and not right and not was_wrong:
                return Effect()
            if number == failure.sample and name == failure.output and not right:
                actual = self.stretch.samples[number].values[name]
                return Effect(closer=set(differing(value, expected)) < set(differing(actual, expected)))
            if number >= failure.sample:
                mended, broken = mended + (right and was_wrong), broken + (not right and not was_wrong)
                left += not right and was_wrong
                reach = number - failure.sample if reach is None and not right else reach
                if broken > mended + 4 or left > 4 * mended + 16:
                    break
                if self.evaluations.work > enough and mended + left >= _CONFIRMING_FAILURES:
                    wrong = mended + left
                    break
        whole = self.seen[-1].sample - failure.sample
        return Effect(
            True, True, mended / wrong, min(1, broken / wrong), whole if reach is None else reach, reach is None
        )

    def _samples(self, machine: Machine, start: int) -> Iterator[tuple[int, str, str, str, bool]]:
        for moment in self.stretch.moments[start : self.seen[-1].moment + 1]:
            self.evaluations.work += 2
            for step in moment.steps:
                if not isinstance(step, int):
                    machine.react()
                    machine.set(step)
                elif step in self._views:
                    progress, judged = self._views[step]
                    _advance(machine, progress)
                    for name, variable, expected, wrong in judged:
                        yield step, name, machine.values[variable], expected, wrong
            machine.settle()


def _advance(machine: Machine, progress: int) -> None:
    if progress > 0:
        machine.react()
    if progress > 1:
        machine.settle()
