"""From a failing cocotb simulation to its replay, by one more run with the recorder."""

import logging
from dataclasses import dataclass

from autochip_lsp.cancel import Cancel, Cancelled
from autochip_lsp.design.project import Project
from autochip_lsp.errors import SetupError
from autochip_lsp.judge.flows.flow_judge import FlowVerdict
from autochip_lsp.judge.flows.replay import replay_judge
from autochip_lsp.judge.judge import Judge
from autochip_lsp.judge.verdict import Verdict
from autochip_lsp.simulators.cocotb import results
from autochip_lsp.simulators.cocotb.recorded_run import recorded_run
from autochip_lsp.simulators.cocotb.simulation import CocotbBuild
from autochip_lsp.testbench.generate.replay.recorder_log import read_recording
from autochip_lsp.testbench.generate.replay.top_signals import top_signals
from autochip_lsp.text.diagnostic import Place

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class RecordedFailure:
    replay: Judge | str
    """Its judge, or else why there is none."""
    reproduced: bool = False
    """Whether the test failed again with the recorder."""
    passed: int = 0
    """How many tests passed before the first failure."""
    patience: float | None = None
    """The processor time that is ample for a design which passes, if the recording shows that."""
    wait: Place | None = None
    """Where a test that hangs stands."""


def record_failure(project: Project, build: CocotbBuild, failed: Verdict, cancel: Cancel | None) -> RecordedFailure:
    """Record the simulation that got this verdict. A fault of ours in doing so only costs the replay."""
    try:
        return _recorded(project, build, failed, cancel)
    except (Cancelled, SetupError):
        raise
    except Exception as error:
        _log.warning("Recording a cocotb test failed", exc_info=True)
        return RecordedFailure(f"AutoChip failed while recording the test ({type(error).__name__})")


def _recorded(project: Project, build: CocotbBuild, failed: Verdict, cancel: Cancel | None) -> RecordedFailure:
    ran = [test for test in failed.tests if test.outcome != "skipped"] if isinstance(failed, FlowVerdict) else []
    outcomes = ["unexpected" if results.was_meant_to_fail(test.message) else test.outcome for test in ran]
    passed = next((n for n, outcome in enumerate(outcomes) if outcome != "passed"), 0)
    hangs = outcomes.index("unfinished") if "unfinished" in outcomes else None
    if "failed" not in outcomes and hangs is None:
        return RecordedFailure("no test failed on a check or waited for ever")
    signals = top_signals(project, build.simulation.top)
    stimulus, clocks = (signals.stimulus, signals.clocks) if signals else (frozenset[str](), ())
    # Following values changes their types, on which a test may depend. Reads and writes alone can always be logged.
    for follows_values in (True, False):
        run = recorded_run(build, stimulus, clocks, hangs, follows_values)
        recording = read_recording(
            run.events, [site.names for site in run.sites], outcomes, [test.message for test in ran]
        )
        if (recording.tests and not recording.diverged) or recording.cut or run.limit:
            break
    if recording.failure is None:
        late = recording.cut or bool(run.limit)
        reason = "it comes too late in the run to be recorded" if late else "it did not happen again in a recorded run"
        return RecordedFailure(reason, late, passed)
    patience = 3 * max(run.seconds, failed.seconds) + 2 if recording.complete else None
    patience = patience if hangs is None else build.settings.simulate_seconds / 6
    places = [Place.of_line(site.path, build.python[site.path], site.line) for site in run.sites]
    wait = None if hangs is None or recording.tests[-1].wait is None else places[recording.tests[-1].wait]
    places.append(next((test.place for test in ran if test.outcome == "failed" and test.place), project.design.place))
    replay = replay_judge(project, build.settings, signals, recording, places, build.generated_data(), cancel)
    return RecordedFailure(replay, True, passed, patience, wait)
