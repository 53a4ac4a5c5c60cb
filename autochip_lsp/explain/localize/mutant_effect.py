"""Replaying a failure with one statement changed, to see what the change mends and what it breaks."""

from collections.abc import Iterator
from dataclasses import dataclass

from autochip_lsp.explain.localize.replay import Seen, TraceReplay, advance
from autochip_lsp.explain.trace.samples import ANY, agrees, differing
from autochip_lsp.rtl.interpreter.evaluation_cache import OutOfWork
from autochip_lsp.rtl.interpreter.scheduler import Machine, Perturbation

_ATTEMPT_WORK = 25_000
_MOMENT_WORK = 4
_CONFIRMING_WORK = 4_000
_CONFIRMING_FAILURES = 4
_CONVINCING_BITS = 40
_RUN_UP = 40
_WAIT = 40
_TELLING_BITS = 4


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
    convincing: bool = False
    """It is perfect, over too many bits for chance."""

    @property
    def gain(self) -> float:
        return max(0, self.mended - self.broken)

    @property
    def worth(self) -> tuple[bool, bool, float, int, bool]:
        return self.perfect, self.mends, self.mended - self.broken, self.reach, self.closer


class Attempts:
    """For a failure that has an expected value, and that the replay shows too."""

    def __init__(self, replay: TraceReplay, failure: Seen) -> None:
        self.replay, self.failure, self.evaluations = replay, failure, replay.evaluations
        sample = replay.stretch.samples[failure.sample]
        self._output = replay.outputs[failure.output][0]
        self.actual, self.expected = replay.views[failure.sample].values[self._output], sample.expected[failure.output]
        self._wrong = sum(seen.wrong and seen.sample >= failure.sample for seen in replay.seen)
        self._stateless = all(one.is_assignment and not one.edges for one in replay.observation.circuit.processes)
        telling = "1" in self.expected and len(self.expected.replace(ANY, "")) >= _TELLING_BITS
        unchecked = [(name, span[0]) for name, span in replay.outputs.items() if name not in sample.expected]
        self.flags = {v: sample.values[name] for name, v in unchecked if telling and len(sample.values[name]) == 1}
        """Outputs such as `valid`, for which the testbench may have waited, with their values at the failure."""

    def effect(self, change: Perturbation, since: int | None, screen: int | None = None) -> Effect:
        """`since` is the moment before which the change makes no difference; None to begin anew.

        A change that does not mend the failure when it is made at the later moment `screen` is taken no further.
        """
        self.evaluations.limit = self.evaluations.work + _ATTEMPT_WORK
        machine = Machine(self.evaluations, change, self.replay.results)
        if any(process.once for process in machine.changed.values()):
            since = None
        try:
            effect = None if since is None else self._screened(machine, since, screen)
            if effect is None or effect.mends:
                effect = self._followed(machine, since)
            if not (effect.mends or self._stateless or self._flagged(machine)) and self._delivers(machine, since):
                return Effect(closer=True, mends=True, mended=1, perfect=True)
        except OutOfWork:
            return Effect()
        return effect

    def _screened(self, machine: Machine, since: int, screen: int | None) -> Effect | None:
        """The effect on the failure alone, where that is quicker to find."""
        if self._stateless:
            machine.resume(self.replay.views[self.failure.sample].values)
            machine.wake(machine.changed)
            machine.settle()
            return self._on_failure(machine.values[self._output])
        return self._followed(machine, screen, brief=True) if screen is not None and screen > since else None

    def _on_failure(self, value: str) -> Effect:
        if value == self.actual:
            return Effect()
        wrong = set(differing(value, self.expected))
        return Effect(closer=wrong < set(differing(self.actual, self.expected)), mends=not wrong)

    def _followed(self, machine: Machine, since: int | None, brief: bool = False) -> Effect:
        failure, enough = self.failure, self.evaluations.work + _CONFIRMING_WORK
        mended = broken = left = bits = 0
        reach, wrong = None, self._wrong
        for number in self._steps(machine, since, self.replay.seen[-1].moment):
            for name, variable, expected, was_wrong in self.replay.views[number].judged if number >= 0 else ():
                right, bits = agrees(machine.values[variable], expected), bits + len(expected)
                if number <= failure.sample and not right and not was_wrong:
                    return Effect()
                if number == failure.sample and name == failure.output and (brief or not right):
                    return self._on_failure(machine.values[variable])
                if number >= failure.sample:
                    mended, broken = mended + (right and was_wrong), broken + (not right and not was_wrong)
                    left += not right and was_wrong
                    reach = number - failure.sample if reach is None and not right else reach
            if broken > mended + 4 or left > 4 * mended + 16:
                break
            if self.evaluations.work > enough and mended + left >= _CONFIRMING_FAILURES:
                wrong = mended + left
                break
        if reach is not None:
            return Effect(True, True, mended / wrong, min(1, broken / wrong), reach)
        return Effect(True, True, 1, 0, self.replay.seen[-1].sample - failure.sample, True, bits >= _CONVINCING_BITS)

    def _flagged(self, machine: Machine) -> bool:
        return all(machine.values[variable] == bit for variable, bit in self.flags.items())

    def _delivers(self, machine: Machine, since: int | None) -> bool:
        """Whether the expected value comes with the flags at another time, when the testbench would have looked."""
        steps = self._steps(machine, since, self.failure.moment + _WAIT)
        return any(agrees(machine.values[self._output], self.expected) and self._flagged(machine) for _ in steps)

    def _steps(self, machine: Machine, since: int | None, last: int) -> Iterator[int]:
        """Pauses at each traced sample with its number, and at the end of each moment with -1."""
        replay = self.replay
        start = replay.rewind(machine, None if since is None else max(since, replay.seen[0].moment - _RUN_UP))
        for moment in replay.moments(machine, start, last):
            self.evaluations.spend(_MOMENT_WORK)
            for step in replay.stretch.moments[moment].steps:
                if not isinstance(step, int):
                    machine.react()
                    machine.set(step)
                elif step in replay.views:
                    advance(machine, replay.views[step].progress)
                    yield step
            machine.settle()
            if self.flags:
                yield -1
