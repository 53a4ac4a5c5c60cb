"""A recording as samples, and as the steps by which the circuit can be taken through them again."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from autochip_lsp.explain.trace.capture import Observation
from autochip_lsp.explain.trace.samples import ANY, Sample, agrees
from autochip_lsp.rtl.ir.expression import Span
from autochip_lsp.testbench.analysis.comparisons import Check
from autochip_lsp.testbench.log.expected_values import expected_in
from autochip_lsp.testbench.monitors.trace_probe import Event
from autochip_lsp.text.diagnostic import Place

Values = list[tuple[Span, str]]


@dataclass
class Moment:
    """All that happens at one time: changes of the inputs and, by their numbers, samples."""

    before: Event
    """Its first event, which has the state from before any clock edge."""
    steps: list[Values | int] = field(default_factory=list)


@dataclass
class Stretch:
    """A part of the simulation with nothing left out."""

    moments: list[Moment] = field(default_factory=list)
    samples: list[Sample] = field(default_factory=list)
    shown: list[Sample] = field(default_factory=list)
    """The samples, and the clock edges between them."""


def stretches(observation: Observation, messages: Sequence[str]) -> list[Stretch]:
    events, checks = observation.recording.events, observation.checks
    reported = _reported(events, checks)
    found = []
    for run in _runs(events):
        builder = _Builder(observation, run[0])
        for event in run:
            if event.hook is None:
                builder.change(event)
            elif checks[event.hook].origins:
                builder.compare(event, checks[event.hook])
            elif event is reported:
                builder.report(event, checks[event.hook], messages)
            elif not event.failing and reported and event.hook == reported.hook:
                builder.passed(event, checks[event.hook])
        found.append(builder.stretch)
    return found


def _runs(events: Sequence[Event]) -> Iterator[Sequence[Event]]:
    starts = [n for n, event in enumerate(events) if n == 0 or event.number != events[n - 1].number + 1]
    return (events[start:end] for start, end in zip(starts, [*starts[1:], len(events)], strict=False))


def _reported(events: Sequence[Event], checks: Sequence[Check]) -> Event | None:
    """The first failure of a check that has no expected value, unless a comparison fails, which says more."""
    failed = [(event, checks[event.hook]) for event in events if event.hook is not None and event.failing]
    if any(check.origins and check.hook.failing != "1'b1" for _, check in failed):
        return None
    vague = [(event, check) for event, check in failed if not check.origins]
    if any(check.origins for _, check in failed):
        vague = [(event, check) for event, check in vague if check.mentioned]
    return min(vague, key=lambda pair: not pair[1].mentioned)[0] if vague else None


class _Builder:
    def __init__(self, observation: Observation, first: Event) -> None:
        self.stretch = Stretch()
        self.probed, self.outputs = observation.probed, observation.outputs
        self.inputs = [n for n, one in enumerate(self.probed) if one.signal.role in ("clock", "input")]
        self.clock = next((n for n in self.inputs if self.probed[n].signal.role == "clock"), None)
        self.names = [one.signal.name for one in self.probed]
        self.applied = self.earlier = first.values
        """The inputs as the design has been given them: now, and before this time."""

    def change(self, event: Event) -> None:
        moved = [n for n in self.inputs if event.values[n] != self.applied[n]]
        self._moment(event).steps.append([(self.probed[n].span, event.values[n]) for n in moved])
        shown = self.stretch.shown
        if self.clock in moved and not (shown and shown[-1].time == event.time):
            shown.append(self._sample(event))
        self.applied = event.values

    def compare(self, event: Event, check: Check) -> None:
        self._moment(event)
        sample, bits = self._sample(event), event.expected[-len(check.origins) :]
        expected: dict[str, list[str]] = {}
        for origin, bit in zip(check.origins, bits, strict=True):
            if origin is not None:
                output = self.outputs[origin[0]]
                careless = check.hook.lenient and bit in "xz"
                expected.setdefault(output.name, [ANY] * output.width)[origin[1]] = ANY if careless else bit
        for name, wanted in ((name, "".join(wanted)) for name, wanted in expected.items()):
            right = agrees(sample.values[name], wanted)
            # A difference that the testbench lets pass is under a guard, such as a valid flag.
            if wanted.strip(ANY) and (right or event.failing):
                self._add(sample, {name: wanted}, {} if right else {name: check.place})

    def report(self, event: Event, check: Check, messages: Sequence[str]) -> None:
        self._moment(event)
        sample = self._sample(event)
        names = [self.outputs[number].name for number in check.mentioned] or [output.name for output in self.outputs]
        expected = expected_in(messages, {name: sample.values[name] for name in names})
        self._add(sample, expected, dict.fromkeys(expected or names, check.place))

    def passed(self, event: Event, check: Check) -> None:
        self._moment(event)
        sample = self._sample(event)
        names = [self.outputs[number].name for number in check.mentioned]
        self._add(sample, {name: sample.values[name] for name in names}, {})

    def _moment(self, event: Event) -> Moment:
        moments = self.stretch.moments
        if not moments or moments[-1].before.time != event.time:
            moments.append(Moment(event))
            self.earlier = self.applied
        return moments[-1]

    def _sample(self, event: Event) -> Sample:
        values = list(event.values)
        for n in self.inputs if event.hook is not None else ():
            values[n] = self.applied[n]
        if self.clock is not None:
            values[self.clock] = self.earlier[self.clock]
        return Sample(
            event.time, None if self.clock is None else event.cycle, dict(zip(self.names, values, strict=True))
        )

    def _add(self, seen: Sample, wanted: dict[str, str], wrong: dict[str, Place]) -> None:
        """Checks that see the same values at one time make one sample."""
        sample = Sample(seen.time, seen.cycle, seen.values, wanted, wrong)
        samples, shown = self.stretch.samples, self.stretch.shown
        if samples and samples[-1].time == sample.time and samples[-1].values == sample.values:
            last = samples[-1]
            expected = {**last.expected, **sample.expected}
            for name in last.expected.keys() & sample.expected.keys():
                kept, other = (last, sample) if name in last.wrong else (sample, last)
                pairs = zip(kept.expected[name], other.expected[name], strict=True)
                expected[name] = "".join(a if a != ANY else b for a, b in pairs)
            samples[-1] = shown[-1] = Sample(last.time, last.cycle, last.values, expected, {**wrong, **last.wrong})
            return
        if shown and shown[-1].time == sample.time and not (samples and samples[-1] is shown[-1]):
            shown.pop()
        self.stretch.moments[-1].steps.append(len(samples))
        samples.append(sample)
        shown.append(sample)
