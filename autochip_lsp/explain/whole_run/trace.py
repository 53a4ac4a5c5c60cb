"""The part of a run that leads up to its failure, run again with the cause of every value noted."""

import contextlib
from collections import deque
from collections.abc import Iterator, Sequence
from typing import Any

from autochip_lsp.explain.whole_run.baseline import FailingRun
from autochip_lsp.explain.whole_run.scoreboard import Scoreboard
from autochip_lsp.explain.whole_run.seen_values import matched_variables
from autochip_lsp.rtl.ir.netlist import StatementInstance, TaskStep
from autochip_lsp.rtl.ir.program import NOW, WORK
from autochip_lsp.rtl.simulation.idle import IdleSkipper
from autochip_lsp.rtl.simulation.kernel import Kernel, Node, Runaway
from autochip_lsp.rtl.simulation.model import CompiledTest

_RUN_UP = 2_500_000
_AFTERMATH = 600_000
_MOMENTS = 12
_SEEN_VALUES = 48


class RunTrace:
    """It begins at the last checkpoint that is `_RUN_UP` of work before the failure, which bounds its memory."""

    def __init__(self, baseline: FailingRun) -> None:
        self.baseline, self.program = baseline, baseline.program
        self.model = CompiledTest(self.program, traced=True)
        self.board = Scoreboard(baseline.board.reading)
        self.kernel = Kernel(self.model, baseline.kernel.functions, self.board, baseline.kernel.design_first)
        self.board.kernel, self.board.on_failure = self.kernel, lambda site: self._note_failure()
        self.moments: deque[list[Any]] = deque(maxlen=_MOMENTS)
        """The values after each of the last time steps before the failure, without the words of memories."""
        self.values: list[Any] = []
        self.causes: list[Any] = []
        self.conditions: list[Node] = []
        self.waits: list[TaskStep] = []
        """These four are as they stood at the failure."""
        self.changed: dict[int, int] = {}
        """For a test that got stuck, when each variable last changed, as far as the trace shows."""
        self.seen: dict[int, dict[Any, None]] = {number: {} for number in matched_variables(self.program)}
        """For the variables that are compared with constants, their latest values, in the order of first appearance."""
        early = [n for n, (state, _) in enumerate(baseline.checkpoints) if state.work <= baseline.work - _RUN_UP]
        self.first = early[-1] if early else 0
        self.start = baseline.checkpoints[self.first][0].time
        with contextlib.suppress(Runaway):
            self._run()
        if not self.values:
            self._note_failure()

    def site(self, node: Node) -> StatementInstance | None:
        return self.model.sites[node[0]] if node[0] >= 0 else None

    def _run(self) -> None:
        baseline, kernel, values = self.baseline, self.kernel, self.kernel.values
        state, passes = baseline.checkpoints[self.first]
        if self.first:
            kernel.restore(state)
        else:
            kernel.start()
        self.board.reset(passes)
        limit, steps = values[WORK] + 6 * _RUN_UP, 0
        near = baseline.checkpoints[max(0, baseline.checkpoint_before(baseline.time) - 1)][0].time
        stuck = baseline.failure is None or baseline.board.reading.timed_out
        run = IdleSkipper(kernel, tallies=self.board.passes_at).run if baseline.idles else kernel.run
        while run(0) and values[WORK] < limit:
            if self.values or (baseline.failure is None and values[NOW] >= baseline.time):
                break
            if (steps := steps + 1) % 256 == 0:
                baseline.cancel.check()
            for number, earlier in self.seen.items():
                earlier[values[number]] = None
                if len(earlier) > _SEEN_VALUES:
                    del earlier[next(iter(earlier))]
            if stuck and self.moments:
                pairs = enumerate(zip(self.moments[-1], values, strict=True))
                self.changed |= {number: values[NOW] for number, (old, new) in pairs if old is not new and old != new}
            if stuck or values[NOW] >= near:
                self.moments.append(list(values))
        if self.board.failures and not kernel.finished:
            kernel.run(values[WORK] + _AFTERMATH)

    def _note_failure(self) -> None:
        kernel = self.kernel
        self.values, self.causes, self.conditions = list(kernel.values), list(kernel.causes), list(kernel.conditions)
        blocks = [block for threads in kernel.waiting.values() for block, _ in threads]
        blocks += [timer[2] for timer in kernel.timers]
        self.waits = [self.model.waits[block] for block in blocks if block in self.model.waits]


def behind(roots: Sequence[Node], seen: set[int], limit: int = 10**9) -> Iterator[Node]:
    """Yield the nodes that led to these, nearest first, leaving out those whose ids are in `seen` and adding to it."""
    waiting = deque(roots)
    while waiting and limit:
        node = waiting.popleft()
        if node is not None and id(node) not in seen:
            seen.add(id(node))
            waiting += node[3:]
            limit -= 1
            yield node
