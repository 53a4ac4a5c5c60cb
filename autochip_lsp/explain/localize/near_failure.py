"""Each output's first failure, and its suspects, from the signals that the simulator recorded around it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from autochip_lsp.cancel import Cancel
from autochip_lsp.design.project import Project
from autochip_lsp.explain.explanation import Failure
from autochip_lsp.explain.localize.mutation_features import Experiments
from autochip_lsp.explain.localize.ranking import rank
from autochip_lsp.explain.localize.replay import Seen, TraceReplay
from autochip_lsp.explain.localize.spectrum_features import Evidence, Features
from autochip_lsp.explain.suspects import is_confident
from autochip_lsp.explain.trace.capture import Observation, Probed, observe
from autochip_lsp.explain.trace.mismatch_patterns import find_pattern
from autochip_lsp.explain.trace.samples import Signal, Trace
from autochip_lsp.explain.trace.timeline import Stretch, stretches
from autochip_lsp.explain.trace.window import display, first_wrong_bit, window
from autochip_lsp.judge import Judge, Verdict
from autochip_lsp.rtl.ir.netlist import Statement, Variable
from autochip_lsp.text.diagnostic import Place

_MAX_REPLAYS = 3
_MAX_ROWS = 24
_SMALL_DESIGN = 60


@dataclass(frozen=True)
class FirstFailure:
    """An output's first failure, and the signs of each statement."""

    output: Probed
    stretch: Stretch
    sample: int
    signs: dict[int, Features]
    unset: Sequence[Variable]


@dataclass(frozen=True)
class NearFailure:
    """What the last few hundred moments before each output's first failure show."""

    failures: tuple[Failure, ...]
    trace: Trace
    cured: list[Statement]
    """Those with an edit that removes the first failure and breaks nothing."""
    convinced: bool
    """One of these edits is right over too many bits for chance, and its statement stands out."""
    sufficient: bool
    """The design is small and was replayed in full from time 0, which is what the weights were fitted on."""

    def share(self, statement: Statement) -> float:
        """Return the suspicion of a statement's line, for the first failure."""
        suspects = (one for one in self.failures[0].suspects if one.place.file == statement.path)
        return next((one.score for one in suspects if one.start <= statement.start < one.end), 0.0)


def near_failure(judge: Judge, module: str | None, verdict: Verdict, cancel: Cancel) -> NearFailure | None:
    """Record the signals in the simulator, and replay them. None if no check was seen to fail."""
    if (observation := observe(judge, module, verdict, cancel)) is None:
        return None
    parts, statements = stretches(observation, verdict.failures), observation.circuit.statements
    samples = tuple(sample for stretch in parts for sample in stretch.samples)
    signals = tuple(one.signal for one in observation.probed)
    trace = Trace(observation.circuit.module, signals, samples, observation.recording.complete)
    if not (found := list(findings(observation, parts, cancel))):
        return None
    failures = tuple(_failure(observation, judge.project, trace, verdict, finding) for finding in found)
    convinced = failures[0].confident and any(signs.get("edit convinces") for signs in found[0].signs.values())
    sufficient = len(statements) <= _SMALL_DESIGN and found[0].stretch.moments[0].before.number == 0
    sufficient &= not any("$readmem" in observation.files.texts[path] for path in {one.path for one in statements})
    return NearFailure(failures, trace, _cured(observation, found[0]), convinced, sufficient)


def _cured(observation: Observation, finding: FirstFailure) -> list[Statement]:
    numbers = (n for n, signs in finding.signs.items() if signs.get("edit cures") or signs.get("edge cures"))
    return [observation.circuit.statements[number] for number in numbers]


def findings(observation: Observation, parts: Sequence[Stretch], cancel: Cancel) -> Iterator[FirstFailure]:
    """Earliest first."""
    waiting = {one.signal.name: one for one in observation.probed if one.signal.role == "output"}
    experiments, replays = Experiments(cancel), 0
    for stretch in parts:
        replay = None
        for number, name in ((n, name) for n, sample in enumerate(stretch.samples) for name in sample.wrong):
            if name not in waiting:
                continue
            cancel.check()
            if replay is None or (number not in replay.views and replays < _MAX_REPLAYS):
                replay, replays = TraceReplay(observation, stretch, number), replays + 1
            unreached = Seen(number, 0, name, True, 0, False)
            evidence = Evidence(
                replay, next((s for s in replay.seen if (s.sample, s.output) == (number, name)), unreached)
            )
            unset = [observation.circuit.variables[variable] for variable in evidence.unset]
            yield FirstFailure(waiting.pop(name), stretch, number, experiments.signs(evidence), unset)


def _failure(
    observation: Observation, project: Project, trace: Trace, verdict: Verdict, finding: FirstFailure
) -> Failure:
    output, number = finding.output.signal, finding.output.span[0]
    name, sample, shown = output.name, finding.stretch.samples[finding.sample], finding.stretch.shown
    focus, expected = first_wrong_bit(sample, name), sample.expected.get(name)
    column = next(index for index, one in enumerate(shown) if one is sample)
    mismatches, samples = _counts(observation, trace, verdict, output)
    suspects, variable = rank(observation, finding.signs, number), observation.circuit.variables[number]
    declared = observation.circuit.statements[variable.declaration or 0]
    return Failure(
        output=name,
        time=sample.time,
        cycle=sample.cycle,
        actual=display(sample.values[name], output, focus),
        expected=expected and display(expected, output, focus),
        mismatches=mismatches,
        samples=samples,
        pattern=find_pattern(output, variable, trace.samples, trace.signals, finding.unset),
        suspects=suspects,
        check=project.visible(sample.wrong[name]),
        window=window(shown, column, output, _context(observation, finding, column)),
        confident=is_confident(suspects, _cured(observation, finding)),
        declaration=Place.of_span(declared.path, observation.files.texts[declared.path], declared.start, declared.end),
    )


def _context(observation: Observation, finding: FirstFailure, column: int) -> list[Signal]:
    """The signals to show beside an output, the most telling first. An input that it ignores may be the very fault."""
    circuit, output = observation.circuit, finding.output
    cone, near = circuit.cone(output.span[0]), finding.stretch.shown[max(0, column - 8) : column + 1]
    inputs = [one for one in observation.probed if one.signal.role in ("clock", "input")]
    inputs.sort(key=lambda one: (one.signal.role != "clock", one.span[0] not in cone))
    states = [
        one
        for one in observation.probed
        if one is not output and one.span[0] in cone and circuit.variables[one.span[0]].clocked
        if one.signal.width == circuit.variables[one.span[0]].width
        or len({s.values[one.signal.name] for s in near}) > 1
    ]
    states.sort(key=lambda one: not one.signal.names)
    return [one.signal for one in (*inputs[:_MAX_ROWS], *states[:_MAX_ROWS])]


def _counts(observation: Observation, trace: Trace, verdict: Verdict, output: Signal) -> tuple[int | None, int | None]:
    """The testbench's own figures where it gives them for this output, or else the probe's."""
    for tally in verdict.outputs:
        if tally.name == output.name and tally.mismatches:
            return tally.mismatches, verdict.samples
    alone = all(sample.wrong.keys() <= {output.name} for sample in trace.samples)
    if alone and verdict.samples and observation.recording.counts:
        return verdict.mismatches, verdict.samples
    wrong, checked = observation.recording.counts.get(observation.outputs.index(output), (0, 0))
    if wrong:
        return wrong, checked
    return (verdict.mismatches, verdict.samples) if len(observation.outputs) == 1 else (None, None)
