"""Trials in the Python kernel, which needs no compiler and can leave out idle cycles."""

from collections.abc import Iterator
from contextlib import contextmanager

from autochip_lsp.explain.whole_run.baseline import FailingRun
from autochip_lsp.explain.whole_run.lab import SETUP, Course, End, Lab, muted_sites
from autochip_lsp.explain.whole_run.scoreboard import Scoreboard
from autochip_lsp.rtl.ir.netlist import StatementInstance, sites_in
from autochip_lsp.rtl.ir.program import WORK
from autochip_lsp.rtl.simulation.idle import IdleSkipper
from autochip_lsp.rtl.simulation.kernel import Runaway, Stop
from autochip_lsp.rtl.simulation.model import CompiledTest
from autochip_lsp.rtl.simulation.period import PeriodFinder
from autochip_lsp.rtl.simulation.schedule import Replacement

_CHUNK = 3000


class PythonLab(Lab):
    board: Scoreboard
    model: CompiledTest

    def __init__(self, baseline: FailingRun, work: int) -> None:
        self.kernel, self.board, states = baseline.kernel, baseline.board, [state for state, _ in baseline.checkpoints]
        times, works = [state.time for state in states], [state.work for state in states]
        course = Course(times, works, baseline.work, baseline.end_work, self.kernel.size())
        super().__init__(baseline, baseline.model, course, work)
        self.board.stops, self.kernel.muted = True, muted_sites(baseline)
        self._edits: list[StatementInstance] = []
        program = baseline.program
        bench = sum(1 << 8 * n for n, site in enumerate(self.model.sites) if not program.in_design(site.statement))
        self._unreached = bench & ~baseline.covered

    @contextmanager
    def _edited(self, replacement: Replacement, widely: bool) -> Iterator[int]:
        self._edits = [site for sites in replacement.values() for site in sites_in(sites) if site.original]
        before = self.model.work
        with self.model.edited(replacement, widely) as due:
            self.spent += self.model.work - before
            yield due

    def _first_run(self, site: StatementInstance) -> int | None:
        return self.baseline.first_run(site)

    def _is_somewhere_new(self) -> bool:
        return bool(self.kernel.covered & self._unreached)

    def _fails_alike(self) -> bool:
        return [one.seen for one in self.board.failures[:1]] == [one.seen for one in self.baseline.failures[:1]]

    def _run(self, start: int, due: int, briefly: bool) -> End:
        state, passes = self.baseline.checkpoints[start]
        self.board.reset(passes)
        try:
            if start:
                self.kernel.restore(state, due)
            else:
                self.kernel.start()
            return self._run_on(self._limit(start), briefly)
        except (Stop, Runaway, RecursionError):
            return "failed"
        finally:
            self.spent += self.kernel.values[WORK] - (state.work if start else 0)
            self.spent += self.course.checkpoint_size + SETUP // 3

    def _run_on(self, limit: int, briefly: bool) -> End:
        kernel, values, baseline = self.kernel, self.kernel.values, self.baseline
        finder, extended = PeriodFinder(kernel, baseline.deciding, self._patience(limit)), False
        run = IdleSkipper(kernel, self._edits, self.board.passes_at).run if baseline.idles else kernel.run
        watchdog = baseline.period and baseline.period.interruption
        while run(values[WORK] + _CHUNK):
            if (briefly or values[WORK] > limit) and not extended and self._got_further():
                if briefly:
                    return "cut"
                limit, extended = self._extended(limit), True
            if values[WORK] > limit:
                return "cut"
            if (period := finder.look()) and period.interruption in (None, watchdog):
                return "hang"
        return "finished"

    def _patience(self, limit: int) -> int:
        """Return after how many chunks to look for a hang. In a run that should end soon, it is not worth it."""
        hung = self.board.reading.timed_out or not self.baseline.failure
        return 2 if hung else int(limit - self.kernel.values[WORK]) // _CHUNK // 3
