"""The failing test as the model runs it, with checkpoints to go back to."""

from bisect import bisect_right
from typing import Literal

from autochip_lsp.cancel import Cancel
from autochip_lsp.design.project import Project
from autochip_lsp.explain.whole_run.reading import LineReading, is_in, squeezed
from autochip_lsp.explain.whole_run.scoreboard import Outcome, Scoreboard
from autochip_lsp.judge import Verdict
from autochip_lsp.rtl.ir import expression
from autochip_lsp.rtl.ir.netlist import StatementInstance
from autochip_lsp.rtl.ir.program import NOW, WORK, WholeTest
from autochip_lsp.rtl.simulation.idle import IdleSkipper
from autochip_lsp.rtl.simulation.kernel import Checkpoint, Kernel, Runaway
from autochip_lsp.rtl.simulation.model import CompiledTest
from autochip_lsp.rtl.simulation.period import Deciding, Period, PeriodFinder
from autochip_lsp.rtl.simulation.system_tasks import functions_for
from autochip_lsp.testbench.log.parser import read_output

Ending = Literal["finished", "hang", "runaway", "cut"]
"""The test ended by itself; it only repeats itself; time stands still; or it was not followed to its end."""

_CHECKPOINTS = 200
_CHUNK = 1500
_AFTERMATH = 3_000_000
_COMPARED_LINES = 40
_LONG_LULL = 500_000
_IDLE_CYCLES = 50
_AGREEMENT = 0.7


class FailingRun:
    """Runs the test to a while after its first failure, or until `work` is spent."""

    def __init__(
        self, project: Project, model: CompiledTest, reading: LineReading, design_first: bool, work: int, cancel: Cancel
    ) -> None:
        self.project, self.model, self.program, self.cancel = project, model, model.program, cancel
        self.board = Scoreboard(reading)
        self.kernel = self.board.kernel = Kernel(model, functions_for(project), self.board, design_first)
        self.deciding = Deciding(model)
        self.checkpoints: list[tuple[Checkpoint, dict[int, int]]] = []
        """Each with the passes so far, by site."""
        self.period: Period | None = None
        self.idles = False
        """Whether leaving out idle cycles has paid."""
        self._lull = 0, 0
        self.spinning = -1
        """The loop that never ended."""
        self.passes_at_failure: dict[int, int] = {}
        self.board.on_failure = lambda site: self.passes_at_failure.update(self.board.passes_at)
        self.ending = self._run(work)
        self.board.on_failure = lambda site: None
        self.failures, self.lines, self.passes = self.board.failures, self.board.lines, self.board.passes
        self.lines_before = self.board.lines_before if self.failures else len(self.lines)
        self.covered = self.kernel.covered
        self.end_time, self.end_work = int(self.kernel.values[NOW]), int(self.kernel.values[WORK])

    @property
    def failure(self) -> Outcome | None:
        return self.failures[0] if self.failures else None

    @property
    def time(self) -> int:
        """The time of the first failure, or else of the end."""
        return self.failure.time if self.failure else self.end_time

    @property
    def work(self) -> int:
        return self.failure.work if self.failure else self.end_work

    @property
    def is_under_way(self) -> bool:
        """Whether the test ended, or was still passing checks when the model left it."""
        halfway = self.checkpoints[len(self.checkpoints) // 2][1] if self.checkpoints else {}
        return self.ending == "finished" or (self.ending == "cut" and self.board.passes_at != halfway)

    @property
    def compared_width(self) -> int:
        """The bits of the values that the failing check compares, or 0."""
        check = self.model.sites[self.failure.site] if self.failure and not self.failure.line else None
        pairs = [term.parts for term in expression.nodes(check.value) if "quality" in term.op] if check else []
        return max((min(expression.bare(part).width for part in pair) for pair in pairs), default=0)

    def agreement(self, verdict: Verdict) -> float:
        """Return the share of the lines around the first failure that the simulator printed too.

        It is 0 if the model does not fail as the simulator did.
        """
        output = squeezed("\n".join([verdict.simulator_output, *verdict.failures]))
        if self.failure is None:
            said = [line for line in verdict.failures if line.strip() and line in verdict.simulator_output]
            passes = read_output("\n".join(self.lines), self.project.values("pass")).outcome == "pass"
            if (said and not (self.board.reading.timed_out and self.ending != "finished")) or (
                passes and self.ending == "finished" and not self._waits()
            ):
                return 0
        elif not is_in(next((one.line for one in self.failures[:2] if one.line), ""), output):
            return 0
        lines = self.lines[max(0, self.lines_before - _COMPARED_LINES) : self.lines_before + 4]
        return (1 + sum(is_in(line, output) for line in lines)) / (1 + len(lines))

    def checkpoint_before(self, time: float) -> int:
        """Return the number of the last checkpoint from before a time, or 0 for the start."""
        return max(0, bisect_right(self.checkpoints, time - 1, key=lambda saved: saved[0].time) - 1)

    def first_run(self, site: StatementInstance) -> int | None:
        """Return the number of the last checkpoint from before a site first ran, or None if it never did."""
        mark = self.model.code.marks.get(site)
        if mark is None or not self.covered >> 8 * mark & 1:
            return 0 if mark is None else None
        return max(0, bisect_right(self.checkpoints, 0, key=lambda saved: saved[0].covered >> 8 * mark & 1) - 1)

    def _is_final(self, period: Period) -> bool:
        """Whether the test will do nothing else, or only give up when a watchdog's delay has run out."""
        if period.interruption is None:
            return True
        if self._lull[0] != period.interruption:
            self._lull = period.interruption, self.kernel.values[WORK]
        return self.board.reading.timed_out and self.kernel.values[WORK] - self._lull[1] > _LONG_LULL

    def _waits(self) -> bool:
        return any(self.kernel.waiting.values())

    def _run(self, work: int) -> Ending:
        kernel, board = self.kernel, self.board
        try:
            kernel.start()
            self.checkpoints.append((kernel.checkpoint(), {}))
            finder, values = PeriodFinder(kernel, self.deciding), kernel.values
            interval = due = 2 * _CHUNK
            skipper = IdleSkipper(kernel, tallies=board.passes_at)
            while skipper.run(values[WORK] + _CHUNK):
                self.idles = skipper.skipped > _IDLE_CYCLES
                if values[WORK] > (min(work, 3 * board.failures[0].work + _AFTERMATH) if board.failures else work):
                    return "cut"
                if (period := finder.look()) and self._is_final(period):
                    self.period = period
                    return "hang"
                if values[WORK] >= due and not board.failures:
                    self.cancel.check()
                    self.checkpoints.append((kernel.checkpoint(), dict(board.passes_at)))
                    if len(self.checkpoints) > _CHECKPOINTS:
                        self.checkpoints, interval = self.checkpoints[::2], 2 * interval
                    due = values[WORK] + max(interval, 4 * kernel.size())
        except Runaway as runaway:
            self.spinning = runaway.args[0]
            return "runaway"
        return "finished"


def run_baseline(
    project: Project, program: WholeTest, verdict: Verdict, work: int, cancel: Cancel
) -> FailingRun | str | None:
    """Return the model's run of the test, or else why it does not fail as the simulator's did.

    None if the simulator ran into its time limit, and the test is only long. A testbench may race with the design at a clock edge, so both orders are tried.
    """
    model, reading = CompiledTest(program), LineReading(project, verdict)
    for design_first in (True, False):
        baseline = FailingRun(project, model, reading, design_first, work, cancel)
        if verdict.status == "timeout" and not baseline.failures and baseline.is_under_way and not reading.stalled:
            return None
        if baseline.ending == "cut" and not baseline.failures and verdict.status != "timeout":
            return "the failure comes too late in the run to follow it there"
        if baseline.checkpoints and baseline.agreement(verdict) >= _AGREEMENT:
            return baseline
    return "the test uses something that AutoChip's own model of it does not reproduce"


def spinning_loop(project: Project, program: WholeTest, verdict: Verdict, work: int, cancel: Cancel) -> list[int]:
    """Return the loop that never ends, if the model meets one. That may be at time 0, before a run can be traced."""
    run = FailingRun(project, CompiledTest(program), LineReading(project, verdict), True, work, cancel)
    return [run.spinning] if run.spinning >= 0 else []
