"""Whether a waiting proposal's verdict still holds, and judging it again if it may not."""

import hashlib
from dataclasses import replace
from pathlib import Path

from autochip_lsp.api.proposals import Offer, Proposal
from autochip_lsp.cancel import Cancel
from autochip_lsp.design.patch import Patch, module_patch, patch_digest, patched
from autochip_lsp.design.project import Project
from autochip_lsp.design.target import open_project, open_tests
from autochip_lsp.design.workspace import Workspace
from autochip_lsp.errors import SetupError
from autochip_lsp.judge import Judge
from autochip_lsp.results.rivals import AlternativeInfo
from autochip_lsp.search.other_tests import OtherTests, tests_of_patch
from autochip_lsp.search.result import SearchResult
from autochip_lsp.settings import Settings


def proposal_of(
    project: Project, outcome: SearchResult, workspace: Workspace, asked_in: Path, named: dict[str, list[Path]]
) -> Proposal:
    """Return a search's result as a proposal to keep. `asked_in` is the file that the command named. This blocks."""
    candidate, design = outcome.proposal, project.design
    assert candidate is not None and candidate.module is not None
    patch = {change.file: change.source for change in outcome.changes}
    one_module = patch == module_patch(project, candidate.module)
    proposal = Proposal(
        design.name,
        design.module,
        candidate.module,
        outcome.title,
        candidate.verdict.passed,
        "",
        list(candidate.steps),
        list(outcome.caveats),
        str(outcome.run_dir) if outcome.run_dir else None,
        str(asked_in) if asked_in != design.path else None,
        {name: [str(path) for path in paths] for name, paths in named.items()},
        changes={} if one_module else {str(c.file): [c.original, c.source] for c in outcome.changes},
        key="" if one_module else patch_digest(project, patch),
        test=repr(project.test_key),
        confidence=outcome.confidence,
        question=outcome.question.as_json() if outcome.question else None,
        fixes=[fix.as_json() for fix in outcome.fixes],
        fixes_digest=_digest_of_texts(project, outcome.fixes),
    )
    return _stamped(proposal, project, candidate.module, patch, workspace)


def is_current(offer: Offer, workspace: Workspace) -> bool:
    """Return True if all that the proposal's verdict rests on is as it was. This blocks."""
    try:
        project = project_of(offer, workspace)
        now = _stamped(offer.proposal, project, offer.replacement, _patch(offer, project), workspace)
    except SetupError:
        return False
    return now.digest == offer.proposal.digest and offer.proposal.others in (None, now.others)


def judged_again(
    offer: Offer, workspace: Workspace, settings: Settings, confined: bool, cancel: Cancel
) -> Proposal | None:
    """Return the proposal with its verdict on the present files. None if a `confined` judge may not run the test."""
    proposal, project = offer.proposal, project_of(offer, workspace)
    judge, patch = Judge(project, settings, confined), _patch(offer, project)
    verdict = judge.verdict_of(patch, cancel) if proposal.changes else judge.verdict(offer.replacement, cancel)
    verdict = OtherTests(judge, workspace).checked(patch, verdict, cancel)
    if any(diagnostic.code == "needs-command" for diagnostic in verdict.diagnostics):
        return None
    lapsed = not verdict.passed and (proposal.passes or proposal.lapsed)
    title = f"judged again, and {'now ' if lapsed else ''}{verdict.summary}"
    proposal = replace(
        proposal, title=title, passes=verdict.passed, lapsed=lapsed, confidence="guess", question=None, fixes=[]
    )
    return _stamped(proposal, project, offer.replacement, patch, workspace)


def offered_fixes(proposal: Proposal, project: Project) -> list[AlternativeInfo]:
    """Return a proposal and its alternatives. They are whole files, so there are none once the user has edited one."""
    fixes = [AlternativeInfo.of(fix) for fix in proposal.fixes]
    return fixes if _digest_of_texts(project, fixes) == proposal.fixes_digest else []


def _digest_of_texts(project: Project, fixes: list[AlternativeInfo]) -> str:
    texts = [project.texts.get(Path(change.file)) for fix in fixes for change in fix.changes]
    return hashlib.sha256(ascii(texts).encode()).hexdigest()


def project_of(offer: Offer, workspace: Workspace) -> Project:
    """Return the test that a proposal was judged by, as it is now."""
    proposal = offer.proposal
    path = Path(proposal.parent) if proposal.parent else offer.design.path
    named = proposal.named
    project = None if path.is_dir() else open_project(path, workspace, proposal.module, named)
    if project and (named or proposal.test in ("", repr(project.test_key))):
        return project
    # The search was on another of the tests that reach the design.
    tests = open_tests(offer.design.path, workspace, proposal.module)
    return next((other for other in tests if repr(other.test_key) == proposal.test), project or tests[0])


def _patch(offer: Offer, project: Project) -> Patch:
    if not offer.proposal.changes:
        return module_patch(project, offer.replacement)
    if gone := [change.file.name for change in offer.changes if change.file not in project.texts]:
        raise SetupError(f"{gone[0]} is no longer a part of this design. Run AutoChip again.", "stale")
    return {change.file: change.source for change in offer.changes}


def _stamped(proposal: Proposal, project: Project, module: str, patch: Patch, workspace: Workspace) -> Proposal:
    """Return the proposal with digests of its test, and of the other tests that reach what it changes."""

    def digest(test: Project) -> str:
        return patched(test, {path: text for path, text in patch.items() if path in test.texts}).digest()

    others = sorted(digest(other) for other in tests_of_patch(project, patch, workspace))
    own = digest(project) if proposal.changes else project.digest(module)
    return replace(proposal, digest=own, others=hashlib.sha256("".join(others).encode()).hexdigest())
