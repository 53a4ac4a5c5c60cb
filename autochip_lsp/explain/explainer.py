"""From a failing verdict to its explanation."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from autochip_lsp.cancel import Cancel, Cancelled
from autochip_lsp.design.project import Project
from autochip_lsp.explain.explanation import Explanation, Failure, Suspect
from autochip_lsp.explain.localize.mutation_features import Experiments
from autochip_lsp.explain.localize.ranking import rank
from autochip_lsp.explain.localize.replay import Seen, TraceReplay
from autochip_lsp.explain.localize.spectrum_features import Evidence, Features
from autochip_lsp.explain.trace.capture import Observation, Probed, observe
from autochip_lsp.explain.trace.mismatch_patterns import find_pattern
from autochip_lsp.explain.trace.samples import Signal, Trace
from autochip_lsp.explain.trace.timeline import Stretch, stretches
from autochip_lsp.explain.trace.window import display, first_wrong_bit, window
from autochip_lsp.judge import Judge, Verdict
from autochip_lsp.judge.answer_bench import judge_of_answer
from autochip_lsp.rtl.ir.netlist import Variable

_log = logging.getLogger(__name__)
_MAX_REPLAYS = 3
_MAX_ROWS = 24
_CLEARLY = 0.9


@dataclass(frozen=True)
class FirstFailure:
    """An output's first failure, and the signs of each statement."""

    output: Probed
    stretch: Stretch
    sample: int
    signs: dict[int, Features]
    unset: Sequence[Variable]


def explain(judge: Judge, module: str | None, verdict: Verdict, cancel: Cancel | None = None) -> Explanation | None:
    """`module` is the candidate that got this verdict; None for the user's own. None if nothing can be recorded."""
    if verdict.status != "mismatch":
        return None
    if verdict.broken_answer:
        table = judge_of_answer(judge, module, verdict.broken_answer)
        return explain(table, None, table.check(cancel), cancel) if table else None
    try:
        observation = observe(judge, module, verdict, cancel)
        return _explained(observation, judge.project, verdict, cancel or Cancel()) if observation else None
    except Cancelled:
        raise
    except Exception:
        # slang's tree has more shapes than any list of ours, and the verdict stands without an explanation.
        _log.debug("No explanation for %s", judge.project.design.name, exc_info=True)
        return None


def _explained(observation: Observation, project: Project, verdict: Verdict, cancel: Cancel) -> Explanation | None:
    parts = stretches(observation, verdict.failures)
    samples = tuple(sample for stretch in parts for sample in stretch.samples)
    signals = tuple(one.signal for one in observation.probed)
    trace = Trace(observation.circuit.module, signals, samples, observation.recording.complete)
    found = findings(observation, parts, cancel)
    failures = tuple(_failure(observation, project, trace, verdict, finding) for finding in found)
    design, private = project.design.name, frozenset(project.testbench) - {project.design.path}
    return Explanation(failures, design, _elsewhere(failures, design), trace, private) if failures else None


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
    return Failure(
        output=name,
        time=sample.time,
        cycle=sample.cycle,
        actual=display(sample.values[name], output, focus),
        expected=expected and display(expected, output, focus),
        mismatches=mismatches,
        samples=samples,
        pattern=find_pattern(
            output, observation.circuit.variables[number], trace.samples, trace.signals, finding.unset
        ),
        suspects=rank(observation, finding.signs, number),
        check=project.visible(sample.wrong[name]),
        window=window(shown, column, output, _context(observation, finding, column)),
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


def _elsewhere(failures: Sequence[Failure], design: str) -> Suspect | None:
    suspects = failures[0].suspects
    outside = sum(suspect.score for suspect in suspects if suspect.module != design) / sum(s.score for s in suspects)
    return suspects[0] if suspects[0].module != design and outside >= _CLEARLY else None
