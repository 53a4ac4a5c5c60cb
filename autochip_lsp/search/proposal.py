"""What a search proposes, and a last look at it for what its verdict does not say."""

from dataclasses import replace
from functools import partial

from autochip_lsp.cancel import Cancel, in_thread
from autochip_lsp.judge import Judge, Verdict
from autochip_lsp.judge.caveats import caveats
from autochip_lsp.judge.reseed import places_of
from autochip_lsp.mutation.score import is_weak, measure_strength
from autochip_lsp.repair import confirm
from autochip_lsp.search.result import SPEC_UNREAD
from autochip_lsp.search.tree import LOCAL, USER, Candidate, Tree

_SHORT_SECONDS = 0.5
_WEIGHING_SECONDS = 3.0
_STIMULUS = {
    "stock-only": "passes the testbench's own random stimulus but fails on fresh stimulus, so it is probably wrong",
    "fixed": "was tested on the testbench's fixed stimulus alone",
}
_RESERVATIONS = {
    "blind-check": "had unknown outputs that the testbench could not see",
    "cut-short": "was tested only until the testbench's own TIMEOUT",
    "simulated-reference": "agrees with the reference in simulation, which is no proof",
    "unchecked-output": "has outputs that the table does not check",
    "bad-reference": "has an output that the reference never defines",
    "model-written": "rests on a testbench that a model wrote",
}


async def propose(
    judge: Judge, tree: Tree, own: Verdict, force: bool, with_model: bool
) -> tuple[Candidate | None, Verdict, tuple[str, ...]]:
    """The candidate worth offering, if any; the verdict to report; and the caveats."""
    design, best = judge.project.design, tree.best(with_own=False)
    floor = -2.0 if design.generate or force else own.score
    if best is None or not (best.verdict.score > floor or (with_model and best.verdict.passed)):
        tried = [candidate.verdict for candidate in tree.candidates if design.generate]
        return None, max(tried, key=lambda verdict: verdict.score, default=own), ()
    if best.module == design.module:
        return None, best.verdict, ()
    best, found = await in_thread(partial(review, judge, best, tree.author_before(best) == USER))
    return best, best.verdict, found


def weakness(judge: Judge, best: Candidate, cancel: Cancel) -> tuple[str, ...]:
    """A caveat, if a short try shows the testbench to be weak. A pass that held on fresh stimulus is not kept waiting."""
    if best.stimulus != "fixed" or best.verdict.seconds >= _SHORT_SECONDS:
        return ()
    strength = measure_strength(judge, best.module, _WEIGHING_SECONDS, cancel)
    caveat = f"rests on a weak testbench, which catches {strength.caught} of {strength.seeded} seeded bugs"
    return (caveat,) if is_weak(strength) else ()


def rehearse(judge: Judge, cancel: Cancel) -> None:
    """Do, while a model is thinking, the part of judging and reviewing a reply that is the same for every module."""
    empty = f"{judge.project.header}\nendmodule"
    judge.prepare(empty, cancel)
    places_of(judge, empty, cancel)


def review(judge: Judge, best: Candidate, from_user: bool, cancel: Cancel) -> tuple[Candidate, tuple[str, ...]]:
    """The candidate with its stimulus known, and its caveats. `from_user` is whether no model had a part in it."""
    assert best.module is not None
    found = [] if best.verdict.status == "compile-error" else caveats(judge.project, best.module)
    if best.verdict.passed and best.stimulus is None and judge.settings.preset != "paper":
        best = replace(
            best, stimulus=confirm(judge, best.module, cancel, at_once=best.verdict.seconds < _SHORT_SECONDS)
        )
    if best.stimulus == "stock-only" or (best.stimulus == "fixed" and best.author == LOCAL):
        found.insert(0, _STIMULUS[best.stimulus])
    found += [phrase for d in best.verdict.diagnostics if (phrase := _RESERVATIONS.get(d.code))]
    if best.author == LOCAL:
        found.append(SPEC_UNREAD if from_user else "was finished by local repair, which does not read the spec")
    return best, tuple(found)
