"""What a search proposes, and a last look at it for what its verdict does not say."""

from dataclasses import dataclass, replace

from autochip_lsp import rivals
from autochip_lsp.cancel import Cancel
from autochip_lsp.design.patch import Patch, focused
from autochip_lsp.judge import Judge, Verdict
from autochip_lsp.judge.after_pass import PROVED
from autochip_lsp.judge.caveats import LOSSES, caveats
from autochip_lsp.judge.patch_rules import changed_modules
from autochip_lsp.judge.reseed import fails_stored_answers, places_of
from autochip_lsp.mutation.score import is_weak, measure_strength
from autochip_lsp.repair import confirm
from autochip_lsp.rivals.choice import HISTORY
from autochip_lsp.search.other_tests import OtherTests
from autochip_lsp.search.result import SPEC_UNREAD
from autochip_lsp.search.scope import ModuleScope
from autochip_lsp.search.tree import LOCAL, USER, Candidate, Tree
from autochip_lsp.text import edits

_SHORT_SECONDS = 0.5
_WEIGHING_SECONDS = 3.0
_MOST_TRIMMED = 8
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
_SETTLED_BY_PROOF = (_STIMULUS["fixed"], _RESERVATIONS["simulated-reference"])
_STORED_ANSWERS = "fails on other random stimulus, as any design would: the testbench stores the answers for its own"
_UNDO = "only undoes your change, which you may have made for a reason"


@dataclass(frozen=True)
class Review:
    best: Candidate
    caveats: tuple[str, ...] = ()
    """Phrases that follow "It"."""
    choice: rivals.Choice | None = None


def worth_offering(scope: ModuleScope, tree: Tree, own: Verdict) -> tuple[Candidate | None, Verdict]:
    """Return the candidate to propose, if there is one, and the verdict to report."""
    design, options, best = scope.design, scope.options, tree.best(with_own=False)
    floor = -2.0 if design.generate or options.force else own.score
    if best is None or not (best.verdict.score > floor or (options.with_model and best.verdict.passed)):
        tried = [candidate.verdict for candidate in tree.candidates if design.generate]
        return None, max(tried, key=lambda verdict: verdict.score, default=own)
    unchanged = all(text == scope.judge.snapshot.texts[path] for path, text in best.patch.items())
    return None if unchanged else best, best.verdict


def rehearse(judge: Judge, cancel: Cancel) -> None:
    """Do, while a model is thinking, the part of judging and reviewing a reply that is the same for every module."""
    empty = f"{judge.project.header}\nendmodule"
    judge.prepare(empty, cancel)
    places_of(judge, empty, cancel)


def glance(scope: ModuleScope, tree: Tree, best: Candidate) -> Review:
    """Return the caveats that need no simulation."""
    project, found = scope.judge.project, []
    if best.stimulus == "stock-only" or (best.stimulus == "fixed" and best.author == LOCAL):
        found.append(_STIMULUS[best.stimulus])
    if best.verdict.status != "compile-error" and scope.one_module:
        found += caveats(project, best.module or "")
    elif best.verdict.status != "compile-error":
        modules = changed_modules(scope.judge.snapshot, best.patch)
        found += [
            c for name in modules if name in project.under_test for c in caveats(focused(project, name), modules[name])
        ]
    codes = [diagnostic.code for diagnostic in best.verdict.diagnostics]
    found += [phrase for code in codes if (phrase := _RESERVATIONS.get(code))]
    if PROVED in codes:
        return Review(best, tuple(c for c in dict.fromkeys(found) if c not in _SETTLED_BY_PROOF))
    if best.undo:
        found.append(_UNDO)
    elif best.author == LOCAL:
        from_user = tree.author_before(best) == USER
        found.append(SPEC_UNREAD if from_user else "was finished by local repair, which does not read the spec")
    return Review(best, tuple(dict.fromkeys(found)))


def review(
    scope: ModuleScope, tree: Tree, best: Candidate, others: OtherTests, reach: rivals.PoolReach, cancel: Cancel
) -> Review:
    """Try a pass on fresh stimulus and weigh it against its rivals. One of those may be returned in its place."""
    choice = None
    if not scope.one_module and best.parent not in (USER, None):
        best = _trimmed(scope, best, others, cancel)
    best = _confirmed(scope, best, cancel)
    if scope.options.weigh:
        choice = _weighed(scope, tree, best, others, reach, cancel)
        if choice.best.patch != best.patch:
            best = _confirmed(scope, as_candidate(scope, tree, choice.best), cancel)
    found = [*glance(scope, tree, best).caveats, *others.remarks(best.patch, cancel)]
    found += choice.best.doubts if choice else ()
    if choice and LOSSES.intersection(found):
        choice = replace(choice, confidence="guess")
    if best.stimulus == "fixed" and fails_stored_answers(_judge_of(scope, best), best.module or "", cancel):
        found = [_STORED_ANSWERS, *(caveat for caveat in found if caveat != _STIMULUS["fixed"])]
    is_proved = choice is not None and choice.confidence == "proved"
    # A pass that held on fresh stimulus is not kept waiting.
    if scope.options.weigh and best.stimulus == "fixed" and best.verdict.seconds < _SHORT_SECONDS and not is_proved:
        strength = measure_strength(_judge_of(scope, best), best.module, _WEIGHING_SECONDS, cancel)
        if is_weak(strength):
            found.append(f"rests on a weak testbench, which catches {strength.caught} of {strength.seeded} seeded bugs")
    return Review(best, tuple(found), choice)


def _judge_of(scope: ModuleScope, candidate: Candidate) -> Judge:
    """Return a judge for which the candidate's `module` is all of its change."""
    return scope.judge if scope.one_module else scope.judge.patched(candidate.patch)


def _confirmed(scope: ModuleScope, best: Candidate, cancel: Cancel) -> Candidate:
    if best.stimulus is not None:
        return best
    at_once = best.verdict.seconds < _SHORT_SECONDS
    return replace(best, stimulus=confirm(_judge_of(scope, best), best.module or "", cancel, at_once=at_once))


def _trimmed(scope: ModuleScope, best: Candidate, others: OtherTests, cancel: Cancel) -> Candidate:
    """Return the candidate without the edits of earlier rounds that its pass does not need."""
    texts = scope.judge.snapshot.texts
    changes = [(path, edit) for path, text in best.patch.items() for edit in edits.between(texts[path], text)]
    for change in list(changes) if len(changes) <= _MOST_TRIMMED else ():
        rest = [other for other in changes if other != change]
        patch = {path: edits.apply(texts[path], [e for at, e in rest if at == path]) for path, _ in rest}
        if rest and (attempt := scope.attempt_of(patch)):
            verdict = others.checked(patch, scope.verdict(attempt, cancel), cancel)
            if verdict.passed:
                changes, best = rest, replace(best, module=attempt.module, patch=patch, verdict=verdict)
    return best


def _within(scope: ModuleScope, others: OtherTests, reach: rivals.PoolReach, cancel: Cancel) -> rivals.PoolReach:
    """Return the reach, held to what this search may offer."""

    def allowed(patch: Patch) -> bool:
        attempt = scope.attempt_of(patch)
        return bool(
            attempt and not scope.is_discarded(attempt) and others.checked(patch, Verdict("pass"), cancel).passed
        )

    return replace(reach, allowed=allowed, anywhere=not scope.one_module)


def _weighed(
    scope: ModuleScope, tree: Tree, best: Candidate, others: OtherTests, reach: rivals.PoolReach, cancel: Cancel
) -> rivals.Choice:
    passing = [best, *(c for c in tree.candidates if c.verdict.passed and c.id != best.id and not c.repeats)]
    authors = {c.id: HISTORY if c.undo else rivals.choice.LOCAL if c.author == LOCAL else c.author for c in passing}
    fixes = [rivals.Fix(c.patch, c.verdict, c.steps, authors[c.id], c.stimulus) for c in passing]
    return rivals.weigh(scope.judge, fixes, cancel, _within(scope, others, reach, cancel))


def known_fixes(scope: ModuleScope, others: OtherTests, cancel: Cancel) -> list[rivals.Fix]:
    """Return those of the options' known fixes, and of their rivals, that agree with the answers. The best is first."""
    choice = rivals.settle(scope.judge, scope.options.known, cancel, _within(scope, others, rivals.PoolReach(), cancel))
    return [choice.best, *choice.alternatives] if choice else []


def as_candidate(scope: ModuleScope, tree: Tree, fix: rivals.Fix) -> Candidate:
    if known := next((candidate for candidate in tree.candidates if candidate.patch == fix.patch), None):
        return known
    attempt = scope.attempt_of(fix.patch)
    assert attempt is not None
    found = tree.local(attempt.module, fix.patch, fix.verdict, USER, fix.steps, fix.stimulus, fix.author == HISTORY)
    by_model = fix.author not in (HISTORY, rivals.choice.LOCAL)
    return replace(found, id=f"earlier/fix{len(tree.candidates)}", author=fix.author) if by_model else found
