"""Local repair of a whole design: small edits in any file under the test, led by the suspects."""

import math
import time
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace

from autochip_lsp.cancel import Cancel, Cancelled, Deadline
from autochip_lsp.design.patch import module_patch
from autochip_lsp.explain import Explanation
from autochip_lsp.judge import Judge, Verdict
from autochip_lsp.repair.confirmer import Confirmer, DesignRepair, module_at
from autochip_lsp.repair.design_search import DesignSearch
from autochip_lsp.repair.from_history import history_repairs
from autochip_lsp.repair.repairer import Repairer, is_quick
from autochip_lsp.repair.solved_constants import solved_numbers
from autochip_lsp.repair.suspicion import Line, suspect_lines

__all__ = ["DesignRepair", "repairs"]

_RUNS_A_TURN = 200


def repairs(
    judge: Judge, explanation: Explanation | None, seconds: float, cancel: Cancel | None = None
) -> Iterator[DesignRepair]:
    """Yield passing repairs as they are found, until `seconds` have gone by on the clock or nothing is left to try."""
    stop, seen = Deadline(seconds, cancel), list[object]()
    try:
        verdict = judge.check(cancel)
        runs = verdict.status in ("mismatch", "timeout")
        suspects = suspect_lines(explanation)
        search = DesignSearch(judge, verdict, suspects, numbers=solved_numbers(explanation)) if runs else None
        for repair in _searched(judge, verdict, explanation, suspects, search, stop) if not verdict.passed else ():
            if repair.patch not in seen:
                seen.append(repair.patch)
                yield replace(repair, search=search)
    except Cancelled:
        if cancel is not None:
            cancel.check()


def _searched(
    judge: Judge,
    verdict: Verdict,
    explanation: Explanation | None,
    suspects: Mapping[Line, float],
    search: DesignSearch | None,
    stop: Cancel,
) -> Iterator[DesignRepair]:
    """Give turns to the search of the whole design, and to the deeper one of each module that is small and quick."""
    project, blame = judge.snapshot, Counter[str]()
    for line, score in suspects.items():
        if line[0] in project.texts:
            blame[module_at(project, line)] += round(1000 * score)
    for place in (d.place for d in verdict.diagnostics if d.code != "mismatch" and d.severity == "error"):
        if place.file in project.texts:
            blame[module_at(project, (place.file, place.line))] += 1
    confirmer = Confirmer(judge, verdict)
    yield from history_repairs(judge, verdict, confirmer, stop)
    waiting = sorted(project.under_test, key=lambda name: -blame[name])
    repairers: dict[str, tuple[Judge, Repairer]] = {}

    def whole_design(most_runs: float) -> Iterator[DesignRepair]:
        while search and (lead := search.next_lead(stop, most_runs)):
            yield from filter(None, [confirmer.repair(lead, stop)])

    def one_module(name: str, seconds: float) -> Iterator[DesignRepair]:
        if name not in repairers:
            inner = judge.focused(name)
            repairers[name] = inner, Repairer(inner, whole_design=False)
            repairers[name][1].offer(inner.snapshot.design.module, verdict, explanation)
        (inner, repairer), began = repairers[name], time.monotonic()
        found = repairer.work(seconds, stop)
        if found and found.stimulus:
            patch = module_patch(inner.snapshot, found.module)
            yield DesignRepair(patch, name, found.steps, found.verdict, found.stimulus)
        elif time.monotonic() - began < 0.9 * seconds:
            waiting.remove(name)

    turn, first = 1, waiting[0]
    quick = search is not None and is_quick(judge.focused(first), verdict)
    while (busy := search is not None and search.rank < math.inf) or waiting:
        shares = quick and first in waiting
        yield from whole_design(_RUNS_A_TURN * (2 * turn - 1) ** 2 if shares else math.inf)
        for name in ([first] if shares else []) if busy else list(waiting):
            yield from one_module(name, turn * (3.0 if len(project.under_test) == 1 else 1.0))
        turn *= 2
