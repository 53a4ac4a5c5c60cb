"""Local repair of a whole design: small edits in any module under the test, led by the suspects."""

import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from autochip_lsp.cancel import Cancel
from autochip_lsp.design.patch import Patch, module_patch
from autochip_lsp.explain import Explanation
from autochip_lsp.judge import Judge, Verdict
from autochip_lsp.judge.reseed import Stimulus
from autochip_lsp.repair.repairer import Repairer

_FIRST_SLICE = 2.0


@dataclass(frozen=True)
class DesignRepair:
    """A patch that the judge has passed."""

    patch: Patch
    module: str
    """The module that it changes; the first, if there are several."""
    steps: tuple[str, ...]
    """A plain sentence for each change."""
    verdict: Verdict
    stimulus: Stimulus
    undo: bool = False
    """It only takes back a change made since the last version that passed."""


def repairs(
    judge: Judge, explanation: Explanation | None, seconds: float, cancel: Cancel | None = None
) -> Iterator[DesignRepair]:
    """Yield passing repairs as they are found, until `seconds` have gone by on the clock or nothing is left to try."""
    end, verdict = time.monotonic() + seconds, judge.check(cancel)
    blame: Counter[str] = Counter()
    for suspect in explanation.failures[0].suspects if explanation and explanation.failures else ():
        blame[suspect.module] += round(1000 * suspect.score)
    waiting = sorted(judge.project.under_test, key=lambda name: -blame[name])
    started: dict[str, tuple[Judge, Repairer]] = {}
    share = _FIRST_SLICE
    while waiting:
        for name in list(waiting):
            began = time.monotonic()
            if (allowed := min(share * (1 + blame[name] / 300), end - began)) <= 0:
                return
            if name not in started:
                inner = judge.focused(name)
                started[name] = inner, Repairer(inner)
                started[name][1].offer(inner.project.design.module, verdict)
            inner, repairer = started[name]
            found = repairer.work(allowed, cancel)
            if found and found.stimulus:
                patch = module_patch(inner.project, found.module)
                yield DesignRepair(patch, name, found.steps, found.verdict, found.stimulus)
            elif time.monotonic() - began < 0.9 * allowed:
                waiting.remove(name)
        share *= 2
