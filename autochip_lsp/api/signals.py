"""The values of signals in a test, and their causes."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from autochip_lsp.api.caller import Caller
from autochip_lsp.api.check import verdict_sentence
from autochip_lsp.cancel import Cancel
from autochip_lsp.errors import SetupError
from autochip_lsp.explain.signals.causes import causes_of
from autochip_lsp.explain.signals.names import find_signals, shown
from autochip_lsp.explain.signals.values import waves_around
from autochip_lsp.judge import Judge
from autochip_lsp.results.signals import Cause, SignalsResult, SignalValues, ValueChange, WhyResult
from autochip_lsp.results.verdict import PlaceInfo


def open_judge(caller: Caller, path: Path, named: Mapping[str, Sequence[Path]], cancel: Cancel) -> Judge:
    """Return the judge of a file's test. Raises `SetupError` if there is no Verilog simulation to look into."""
    project, settings = caller.open(path, None, named)
    judge = Judge(project, settings, caller.confined(project))
    if project.problems or not judge.project.tops:
        # A check makes a Verilog testbench of some tests that have none.
        judge.check(cancel)
        if project.problems or not judge.project.tops:
            raise _not_simulated(judge, cancel)
    return judge


def _not_simulated(judge: Judge, cancel: Cancel) -> SetupError:
    verdict = judge.check(cancel)
    causes = [d.message for d in verdict.diagnostics if d.code == "needs-command"]
    sentence = causes[0] if causes else verdict_sentence(judge.project.design.name, verdict)
    return SetupError(f"The signals cannot be recorded. {sentence}", "no-waveform")


def signal_values(
    judge: Judge, names: list[str], time: float, before: int, after: int, cancel: Cancel
) -> SignalsResult:
    """Return each signal's value at `time`, with `before` earlier changes and `after` later ones."""
    signals = find_signals(judge.project, names)
    if (waves := waves_around(judge, signals, time, before, after, cancel)) is None:
        raise _not_simulated(judge, cancel)
    found = [
        SignalValues.of(
            judge.project.visible(signal.place),
            signal,
            changes=[ValueChange(time=at, value=shown(bits, signal)) for at, bits in changes],
        )
        for signal, changes in zip(signals, waves.changes, strict=True)
    ]
    return SignalsResult(time=time, end=waves.end, signals=found)


def signal_cause(judge: Judge, name: str, time: float, count: int, cancel: Cancel) -> WhyResult:
    """Return a signal's value once `time` has settled, and the nearest `count` statements that led to it."""
    (signal,) = find_signals(judge.project, [name])
    if (waves := waves_around(judge, [signal], time, 1, 0, cancel)) is None or not waves.changes[0]:
        raise _not_simulated(judge, cancel)
    *earlier, (since, bits) = waves.changes[0]
    found = causes_of(judge.project, signal, time, bits, count, cancel)
    return WhyResult(
        signal=signal.name,
        time=min(time, waves.end),
        value=shown(bits, signal),
        since=since,
        before=shown(earlier[0][1], signal) if earlier else None,
        causes=[Cause.of(cause, depth=depth) for tree in found.trees for depth, cause in tree.flattened()],
        other_writers=[PlaceInfo.of(place) for place in found.other_writers],
        note=found.note,
    )
