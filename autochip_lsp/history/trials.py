"""Running today's test on the design with some changes undone."""

import re
import threading
import time
from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import dataclass

from autochip_lsp.cancel import Cancel, Cancelled, Deadline
from autochip_lsp.errors import SetupError
from autochip_lsp.history.changes import Change, undone
from autochip_lsp.judge import Judge, Verdict
from autochip_lsp.judge.batch.selector import Edit, SelectorScreen
from autochip_lsp.simulators.simulator import Monitor
from autochip_lsp.testbench.analysis.testbench import analyse
from autochip_lsp.text.edits import TextEdit

_LEAST_PATIENCE = 15.0
_SLOW_SECONDS = 1.0
_KEPT = 512
_END = re.compile(r"@@autochip trial ended (\d+)")
_CUT = "@@autochip trial cut"


@dataclass(frozen=True)
class _Run:
    status: str
    seconds: float = 0.0
    """On the clock, with the compilation."""
    end: int | None = None
    """Simulated time."""


_runs: OrderedDict[tuple[str, str], _Run] = OrderedDict()
"""By digest. An editor asks about the same old version after every pause in typing."""
_lock = threading.Lock()


class Trials:
    """Each ends at its first counted failure, or once it has taken much longer than the run that passed."""

    def __init__(self, judge: Judge, verdict: Verdict) -> None:
        self._judge, self._verdict = judge, verdict
        # Other flows run code that is no part of the snapshot, and take no monitor.
        self._plain = type(judge) is Judge and bool(judge.project.tops)
        quick = self._plain and judge.simulator.capabilities.cheap_compile
        usual = verdict.seconds if verdict.status == "mismatch" else 0.0
        self._patience = max(_LEAST_PATIENCE, 5 * usual) if quick else judge.settings.command_seconds
        self._passed: _Run | None = None

    @property
    def seconds(self) -> float:
        """How long the first run that passed took."""
        return self._passed.seconds if self._passed else 0.0

    def status(self, changes: Sequence[Change], cancel: Cancel) -> str:
        try:
            judge = self._judge.patched(undone(self._judge.snapshot.texts, changes))
        except (ValueError, SetupError):  # the edits overlap, or take the module away
            return "compile-error"
        key = judge.snapshot.digest(), repr(judge.settings)
        run = _runs.get(key) or self._run(judge, cancel)
        with _lock:
            if self._plain and run.status in ("pass", "mismatch", "compile-error"):
                _runs[key] = run
            while len(_runs) > _KEPT:
                _runs.popitem(last=False)
            if run.status == "pass" and self._passed is None:
                self._passed, self._patience = run, 3 + 6 * run.seconds
        return run.status

    def promising(self, changes: Sequence[Change], cancel: Cancel) -> list[Change]:
        """Return the changes whose undoing alone may pass. A slow test is screened, which soon sees a run get stuck."""
        if not self._plain or self.seconds < _SLOW_SECONDS or not self._judge.simulator.capabilities.cheap_compile:
            return list(changes)
        screen = SelectorScreen(self._judge, self._verdict)
        if not screen.survey({}, self._patience, cancel):
            return list(changes)

        def result(change: Change) -> str:
            source = screen.sources[change.path]
            undo = tuple(TextEdit(e.start + source.skip, e.end + source.skip, e.text) for e in change.undo)
            return next(iter(screen.run([Edit(source, undo)], 0, cancel).values())).result

        results: dict[Change, str] = {}
        for change in changes:
            results[change] = result(change)
            if results[change] == "clean":
                return [change]
        return [change for change in changes if results[change] == "unfinished"]

    def _run(self, judge: Judge, cancel: Cancel) -> _Run:
        began = time.monotonic()
        try:
            # The old code is the user's own, so the rules for a stranger's candidate do not apply to it.
            module, monitor = judge.snapshot.design.module, self._monitor() if self._plain else None
            verdict = judge.verdict(module, Deadline(self._patience, cancel), monitor)
        except Cancelled:
            cancel.check()
            return _Run("timeout")
        end = _END.search(verdict.simulator_output)
        status = "timeout" if _CUT in verdict.simulator_output else verdict.status
        return _Run(status, time.monotonic() - began, int(end[1]) if end else None)

    def _monitor(self) -> Monitor:
        project, end = self._judge.project, self._passed and self._passed.end
        counted = " || ".join(f"{name} > 0" for name in analyse(project).rising if not project.values("fail"))
        members = [
            'final $display("@@autochip trial ended %0d", $time);',
            f"initial begin wait ({counted}); #1 $finish(0); end" if counted else "",
            f'initial begin #(64\'d{2 * end}) $display("{_CUT}"); $finish(0); end' if end and end < 10**13 else "",
        ]
        return Monitor(f"module autochip_trial; {' '.join(members)} endmodule", ("autochip_trial",))
