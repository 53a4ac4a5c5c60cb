"""Ending a long simulation early, once its candidate cannot pass and has fallen behind the best so far.

Such a testbench reports only at its end, so a module of ours beside it watches its count of mismatches.
"""

import re
from dataclasses import dataclass, replace

from autochip_lsp.cancel import Cancel
from autochip_lsp.design.project import Project
from autochip_lsp.judge import Judge, Verdict
from autochip_lsp.simulators.simulator import Monitor
from autochip_lsp.testbench.analysis.testbench import analyse
from autochip_lsp.text.diagnostic import Diagnostic

_LONG_SAMPLES = 20_000
_LONG_SECONDS = 0.5
_ENOUGH = 1000
"""Fewer mismatches than this say too little about how a candidate will go on."""
_NEVER = 2**63
_MARK = re.compile(r"@@autochip stopped (\d+)\n")


@dataclass(frozen=True)
class EarlyStop:
    """What a candidate has to beat: it is stopped if it has this many mismatches by this simulated time."""

    counter: str
    mismatches: int
    time: int
    best: Verdict

    def verdict(self, judge: Judge, module: str, cancel: Cancel) -> Verdict:
        verdict = judge.verdict(module, cancel, _watcher(self.counter, self.mismatches, self.time))
        if not _MARK.search(verdict.simulator_output):
            return verdict
        message = (
            f"Stopped after {self.mismatches:,} mismatches, which came no later than in the best candidate so far."
        )
        stopped = Diagnostic(judge.project.design.place, "error", "stopped-early", message)
        known = verdict if verdict.status == "mismatch" else Verdict("mismatch", 0.0, self.mismatches)
        return replace(
            known,
            # Its share of a part of the run must not outrank the best's share of the whole.
            score=min(known.score, self.best.score - 1e-6),
            diagnostics=(stopped, *known.diagnostics),
            simulator_output=_MARK.sub("", verdict.simulator_output),
            # Local repair plans by how long the testbench takes.
            seconds=self.best.seconds,
        )


def is_long(verdict: Verdict) -> bool:
    return verdict.status == "mismatch" and (
        (verdict.samples or 0) >= _LONG_SAMPLES or verdict.seconds >= _LONG_SECONDS
    )


def early_stop_for(judge: Judge, module: str | None, best: Verdict, cancel: Cancel) -> EarlyStop | None:
    """None where the testbench has no count that can be watched."""
    counter, wrong = _counter(judge.project), best.mismatches
    if counter is None or not wrong or module is None:
        return None
    few = wrong <= _ENOUGH
    mismatches = 1 if few else max(_ENOUGH, wrong // 10)
    # A short run of the best itself, which also shows that this Icarus compiles the watcher.
    timed = judge.verdict(module, cancel, _watcher(counter, mismatches, _NEVER))
    if not (reached := _MARK.search(timed.simulator_output)):
        return None
    if few:
        return EarlyStop(counter, wrong + 1, _NEVER, best)
    return EarlyStop(counter, mismatches, int(reached[1]), best)


def _watcher(counter: str, mismatches: int, time: int) -> Monitor:
    text = f"""module autochip_pace;
        initial begin
            wait ({counter} >= {mismatches});
            if ($time <= 64'd{time}) begin $display("@@autochip stopped %0d", $time); $finish(0); end
        end
        endmodule"""
    return Monitor(text, ("autochip_pace",))


def _counter(project: Project) -> str | None:
    """Return the variable that the testbench gives as its number of mismatches, if it only ever rises."""
    analysis = analyse(project)
    counts = [analysis.sample_counter] if analysis.counts_samples else analysis.rising
    return counts[0] if len(counts) == 1 and counts[0] in analysis.rising else None
