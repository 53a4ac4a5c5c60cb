"""A last look at the best candidate, for what its verdict does not say."""

from dataclasses import replace

from autochip_lsp.judge import Cancel, Judge
from autochip_lsp.judge.caveats import caveats
from autochip_lsp.repair import confirm
from autochip_lsp.search.outcome import SPEC_UNREAD
from autochip_lsp.search.tree import LOCAL, Candidate

_STIMULUS = {
    "stock-only": "passes the testbench's own random stimulus but fails on fresh stimulus, so it is probably wrong",
    "fixed": "was tested on the testbench's fixed stimulus alone",
}
_RESERVATIONS = {
    "blind-check": "had unknown outputs that the testbench could not see",
    "cut-short": "was tested only until the testbench's own TIMEOUT",
    "simulated-reference": "agrees with the reference in simulation, which is no proof",
    "model-written": "rests on a testbench that a model wrote",
}


def review(judge: Judge, best: Candidate, from_user: bool, cancel: Cancel) -> tuple[Candidate, tuple[str, ...]]:
    """The candidate with its stimulus known, and its caveats. `from_user` is whether no model had a part in it."""
    assert best.module is not None
    found = [] if best.verdict.status == "compile-error" else caveats(judge.project, best.module)
    if best.verdict.passed and best.stimulus is None and judge.settings.preset != "paper":
        best = replace(best, stimulus=confirm(judge, best.module, cancel))
    if best.stimulus == "stock-only" or (best.stimulus == "fixed" and best.author == LOCAL):
        found.insert(0, _STIMULUS[best.stimulus])
    found += [phrase for d in best.verdict.diagnostics if (phrase := _RESERVATIONS.get(d.code))]
    if best.author == LOCAL:
        found.append(SPEC_UNREAD if from_user else "was finished by local repair, which does not read the spec")
    return best, tuple(found)
