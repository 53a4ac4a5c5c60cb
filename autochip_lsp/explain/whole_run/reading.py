"""Telling whether a line that the model prints reports a pass, a failure or neither."""

import re
from functools import lru_cache
from itertools import takewhile

from autochip_lsp.design.project import Project
from autochip_lsp.judge import Verdict
from autochip_lsp.judge.golden import comparable
from autochip_lsp.rtl.simulation.system_tasks import UNSAID
from autochip_lsp.testbench.log.parser import read_output
from autochip_lsp.testbench.log.tone import praises_despite_trouble, speaks_of_timeout
from autochip_lsp.verilog.elaboration import VIRTUAL_FILE
from autochip_lsp.verilog.parser import STAND_IN

_LISTED_FAILURES = 20
_UNTOLD = re.compile(f"[{UNSAID}{STAND_IN}]|{VIRTUAL_FILE}")


def squeezed(text: str) -> str:
    return "".join(text.split())


def is_in(line: str, text: str) -> bool:
    """Return True if squeezed text has a line of the model's, apart from spaces and what the model cannot format."""
    return all(squeezed(piece) in text for piece in _UNTOLD.split(line))


class LineReading:
    """The verdict says how the lines of the failing run are to be taken. Other lines are taken by their words."""

    def __init__(self, project: Project, verdict: Verdict) -> None:
        self._passing, self._failing = project.values("pass"), project.values("fail")
        golden = project.golden.text if project.golden else None
        self.golden = None if golden is None else [squeezed(line.text) for line in comparable(golden)]
        self.timed_out = verdict.status == "timeout" or any(map(speaks_of_timeout, verdict.failures[:1]))
        self.stalled = any(one.code == "limit-stall" for one in verdict.diagnostics)
        self._failures = set(map(squeezed, verdict.failures))
        lines = map(squeezed, verdict.simulator_output.splitlines()) if verdict.status == "mismatch" else ()
        listed = len(verdict.failures) < _LISTED_FAILURES
        self._harmless = set(lines if listed else takewhile(lambda line: line not in self._failures, lines))
        self._by_words = lru_cache(maxsize=4096)(self._words)

    def of(self, line: str, passes: int) -> str:
        """Return "pass", "fail" or "silent". With a golden log, `passes` is the number of the line that is due."""
        if self.golden is None or not line.strip():
            return self._by_words(line)
        wanted = self.golden[passes] if passes < len(self.golden) else ""
        return "pass" if (is_in(line, wanted) if UNSAID in line else squeezed(line) == wanted) else "fail"

    def _words(self, line: str) -> str:
        if squeezed(line) in self._failures:
            return "fail"
        line = line.replace(UNSAID, "1")
        if self._passing and read_output(line, self._passing, self._failing).outcome == "pass":
            return "pass"
        if read_output(line, (), self._failing).outcome == "fail":
            # A line that the failing run never came to may only name what it tested.
            praises = praises_despite_trouble(line) and not self._failing
            return "silent" if praises or squeezed(line) in self._harmless else "fail"
        return "pass" if read_output(line).outcome == "pass" else "silent"
