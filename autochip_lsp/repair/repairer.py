"""Local repair."""

import re
import time
from collections import deque
from dataclasses import dataclass

from autochip_lsp.judge import Cancel, Judge, Verdict
from autochip_lsp.repair.stimulus import Stimulus, confirm
from autochip_lsp.verilog import lexical

_SWAPS = {
    " + ": " - ",
    " - ": " + ",
    " & ": " | ",
    " | ": " & ",
    " == ": " != ",
    " != ": " == ",
    "output ": "output reg ",
}


@dataclass(frozen=True)
class Repair:
    module: str
    verdict: Verdict
    origin: str
    steps: tuple[str, ...]
    stimulus: Stimulus | None


class Repairer:
    def __init__(self, judge: Judge, region: tuple[int, int] | None = None) -> None:
        self.judge, self.region = judge, region or (0, 0)
        self._waiting: deque[tuple[str, str, str]] = deque()

    def offer(self, module: str, verdict: Verdict) -> None:
        for old, new in _SWAPS.items():
            for found in re.finditer(re.escape(old), lexical.code(module)):
                if self.region[0] <= found.start() and found.end() <= len(module) - self.region[1]:
                    text = module[: found.start()] + new + module[found.end() :]
                    self._waiting.append((module, text, f"`{old.strip()}` changed to `{new.strip()}`"))

    def work(self, seconds: float, cancel: Cancel | None = None) -> Repair | None:
        deadline = time.monotonic() + seconds
        while self._waiting and time.monotonic() < deadline:
            origin, text, step = self._waiting.popleft()
            verdict = self.judge.verdict(text, cancel)
            if verdict.passed and (stimulus := confirm(self.judge, text, cancel)) != "stock-only":
                return Repair(text, verdict, origin, (step,), stimulus)
        return None
