"""Making a design's failing tests pass, in whichever files the fault lies."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from autochip_lsp.api.caller import Caller
from autochip_lsp.api.models import Rung
from autochip_lsp.api.run import run_result, run_search
from autochip_lsp.api.writing import written
from autochip_lsp.cancel import Cancel, in_thread, until
from autochip_lsp.design.patch import FileChange
from autochip_lsp.design.project import Project
from autochip_lsp.design.selection import select_lines
from autochip_lsp.errors import SetupError
from autochip_lsp.judge import Judge, Verdict
from autochip_lsp.judge.verdict import refusal
from autochip_lsp.results.commands import FixResult, RunProgress
from autochip_lsp.results.verdict import SETUP_STATUSES
from autochip_lsp.search.options import Options
from autochip_lsp.search.result import SearchResult
from autochip_lsp.settings import Settings
from autochip_lsp.simulators.process.runner import cores

_SURENESS = (None, "guess", "likely", "proved")


@dataclass(frozen=True)
class FixRequest:
    path: Path
    """Any file of the design, a testbench or a folder."""
    module: str | None = None
    named: Mapping[str, Sequence[Path]] | None = None
    lines: tuple[int, int] | None = None
    options: Options = Options()  # noqa: RUF009 (frozen)
    record: Path | bool = True


@dataclass(frozen=True)
class FixOutcome:
    project: Project
    """The first test that was searched on, as the user's files have it."""
    settings: Settings
    result: SearchResult
    """Its verdict is a pass only if no test that was found fails with its changes."""


@dataclass(frozen=True)
class _Test:
    project: Project
    verdict: Verdict

    @property
    def fails(self) -> bool:
        return not self.verdict.passed and self.verdict.status not in SETUP_STATUSES


async def fix_design(
    caller: Caller,
    request: FixRequest,
    *,
    stop: asyncio.Event | None = None,
    rungs: Sequence[Rung] | None = None,
    on_progress: Callable[[RunProgress], None] | None = None,
) -> FixOutcome:
    """Search on the first test that fails; in a folder, on each in turn, within one budget. It writes nothing.

    Raises `SetupError`, before any spending, for a bad set-up. Setting `stop` ends it with the best result so far.
    """
    stop, settings = stop or asyncio.Event(), caller.settings(request.path)
    projects = await in_thread(lambda _: _projects(caller, request))
    tests = await until(in_thread(partial(_checked, caller, projects, request.path.is_dir())), stop)
    if tests is None:
        return FixOutcome(projects[0], settings, SearchResult(projects[0].design, refusal("no-verdict"), "cancelled"))

    async def search(test: _Test, user: Caller, spent: float) -> SearchResult:
        project, own = test.project, caller.settings(test.project.design.path)
        selection = select_lines(project.design, *request.lines) if request.lines else None
        options = replace(
            request.options, selection=selection, scope="design", weigh=True, workspace=user.workspace(own)
        )
        if projects[1:]:
            options = replace(options, answers=[a for a in options.answers if a.vector.module in project.under_test])
        own = replace(own, budget=max(min(own.budget, settings.budget) - spent, 0.0))
        return await run_search(
            project, own, options, stop=stop, rungs=rungs, record=request.record, own=test.verdict,
            on_progress=on_progress, confined=caller.confined(project),
        )  # fmt: skip

    # The smallest design first, since there the fault has the fewest places to hide.
    failing = sorted((test for test in tests if test.fails), key=lambda test: len(test.project.modules))
    first = failing[0] if failing else next((test for test in tests if test.verdict.passed), tests[0])
    results = [await search(first, caller, 0.0)]
    unfixed = []
    for later in failing[1:]:
        so_far = _merged(results)
        after = replace(caller, buffers={**caller.buffers, **{change.file: change.source for change in so_far.changes}})
        if so_far.changes:
            later = await until(in_thread(partial(_again, after, request, later)), stop) or later
        ended = (
            stop.is_set() or results[-1].stop_reason in ("budget", "provider-error") or so_far.spending.dollars is None
        )
        if later.fails and not ended:
            results.append(await search(later, after, so_far.spending.dollars or 0.0))
        elif not later.verdict.passed:
            unfixed.append(later)
    result = _merged(results) if results[1:] else results[0]
    unjudged = [test for test in tests if test.verdict.status in SETUP_STATUSES and test is not first]
    return FixOutcome(first.project, settings, _with_the_rest(result, unfixed, unjudged))


def fix_result(outcome: SearchResult, wrote: bool = False) -> FixResult:
    return FixResult.of(run_result(outcome, wrote))


def written_fix(
    outcome: SearchResult, settings: Settings, accept_guess: bool, flag: str = "--accept-guess"
) -> tuple[SearchResult, bool]:
    """Write a passing fix to all of its files or to none. A guess is held back, unless it is accepted."""
    passes = outcome.proposal is not None and outcome.proposal.verdict.passed
    if passes and not accept_guess and _sureness(outcome) <= _SURENESS.index("guess"):
        held = f"The fix is only a guess, so it was not written. Read it, and add {flag} to write it."
        return replace(outcome, message=f"{held} {outcome.message}".strip()), False
    return written(outcome, settings)


def _projects(caller: Caller, request: FixRequest) -> list[Project]:
    path, named = request.path, any((request.named or {}).values())
    if not path.is_dir():
        project = caller.open(path, request.module, request.named)[0]
        others = [] if named or request.lines or project.design.generate else caller.tests(path, request.module)
        return [project, *(other for other in others if other.test_key != project.test_key)]
    if named or request.lines:
        raise SetupError("--testbench, --reference, --vectors and --lines need a design file, not a folder.", "usage")
    if projects := caller.tests(path, request.module):
        return projects
    of = f" of `{request.module}`" if request.module else ""
    cure = "A test is a module with no ports that instantiates a design. Or name a design file, with --testbench."
    raise SetupError(f"No test{of} was found in {path}. {cure}", "no-testbench")


def _checked(caller: Caller, projects: list[Project], every: bool, cancel: Cancel) -> list[_Test]:
    """Return the tests with their verdicts. Without `every`, they are run in turn until one fails."""
    check = partial(_check, caller, cancel=cancel)
    if every:
        with ThreadPoolExecutor(cores()) as pool:
            return list(pool.map(check, projects))
    tests = [check(projects[0])]
    for project in projects[1:]:
        if tests[-1].fails or tests[0].verdict.status == "testbench-error":
            break
        tests.append(check(project))
    return tests


def _check(caller: Caller, project: Project, cancel: Cancel) -> _Test:
    caller.require_inside(project)
    judge = Judge(project, caller.settings(project.design.path), caller.confined(project))
    return _Test(project, judge.check(cancel))


def _again(caller: Caller, request: FixRequest, test: _Test, cancel: Cancel) -> _Test:
    """Return the test as it stands with the caller's buffers."""
    found = (p for p in caller.tests(request.path, request.module) if p.test_key == test.project.test_key)
    return _check(caller, project, cancel) if (project := next(found, None)) else test


def _sureness(result: SearchResult) -> int:
    return _SURENESS.index(result.choice.confidence if result.choice else None)


def _merged(results: list[SearchResult]) -> SearchResult:
    """Return several searches as one, which keeps only their passing fixes and is as sure as the least sure of them."""
    fixed = [result for result in results if result.proposal and result.verdict.passed]
    failed = [result for result in results if not result.verdict.passed]
    changes: dict[Path, FileChange] = {}
    for change in (change for result in fixed for change in result.changes):
        changes[change.file] = replace(changes.get(change.file, change), source=change.source)
    lead = min(fixed, key=_sureness) if fixed else results[0]
    steps = tuple(step for result in fixed if result.proposal for step in result.proposal.steps)
    said = [f"No fix was found for `{result.design.name}`." for result in failed if fixed]
    return replace(
        lead,
        verdict=(failed or [lead])[0].verdict,
        stop_reason=(failed or [lead])[0].stop_reason,
        proposal=replace(lead.proposal, steps=steps) if fixed and lead.proposal else None,
        spending=sum((result.spending for result in results[1:]), results[0].spending),
        caveats=tuple(dict.fromkeys(caveat for result in fixed for caveat in result.caveats)),
        message=" ".join(dict.fromkeys([*said, *(result.message for result in results if result.message)])),
        changes=tuple(changes.values()),
        inputs={path: text for result in reversed(results) for path, text in result.inputs.items()}
        | {path: change.original for path, change in changes.items()},
        # An answer to one fix's question could not be carried into the others.
        choice=replace(lead.choice, question=None, alternatives=()) if lead.choice and fixed[1:] else lead.choice,
    )


def _with_the_rest(result: SearchResult, unfixed: list[_Test], unjudged: list[_Test]) -> SearchResult:
    said = [result.message]
    for tests, what in ((unfixed, "Still failing, and not searched on"), (unjudged, "Could not be judged")):
        said += [f"{what}: {', '.join(test.project.test_name for test in tests[:8])}."] if tests else []
    verdict = unfixed[0].verdict if unfixed and result.verdict.passed else result.verdict
    return replace(result, verdict=verdict, message=" ".join(filter(None, said)))
