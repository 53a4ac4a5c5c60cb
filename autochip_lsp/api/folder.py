"""Checking every test in a folder, in parallel."""

import logging
import math
import time
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import replace
from pathlib import Path

from autochip_lsp.api.caller import Caller
from autochip_lsp.api.check import Examination, check_project, check_result, listed_test, with_history
from autochip_lsp.api.result_cache import CachedResult
from autochip_lsp.cancel import Cancel, Cancelled
from autochip_lsp.design.project import Project
from autochip_lsp.errors import SetupError
from autochip_lsp.judge.verdict import refusal
from autochip_lsp.results.folder import FolderEntry, FolderResult, Listing
from autochip_lsp.results.verdict import exit_status
from autochip_lsp.simulators.process.runner import cores
from autochip_lsp.text.diagnostic import Diagnostic

_OUTPUT_CHARACTERS = 4000
# Looking for a hang takes a core from the other tests, so it begins later than in a single check.
_HANG_PATIENCE = 15.0
OnResult = Callable[[FolderEntry, int, int], object]
"""Hears each result as it comes, with how many tests are done and how many there are."""


def list_tests(caller: Caller, path: Path, module: str | None = None) -> Listing:
    tests = map(listed_test, caller.tests(path, module))
    return Listing(tests=[test for test in tests if caller.holds(Path(test.file))])


def check_folder(
    caller: Caller,
    path: Path,
    cancel: Cancel | None = None,
    *,
    module: str | None = None,
    only: Sequence[str] | None = None,
    reuse: bool = True,
    on_result: OnResult | None = None,
) -> FolderResult:
    """Run each test in a folder, or each that reaches a file. One that cannot run does not stop the others.

    `only` picks tests by their `id`. With `reuse`, a test whose inputs are unchanged is not run again.
    """
    projects = [p for p in caller.tests(path, module) if only is None or listed_test(p).id in only]
    if module and not projects and caller.tests(path):
        raise SetupError(f"No test in {path} reaches a module `{module}`. Check its name.", "unknown-module")
    stop, entries = Cancel(cancel), dict[int, FolderEntry]()
    # One more thread than simulations, so that our own work on a test overlaps the others' runs.
    with ThreadPoolExecutor((caller.settings(path).jobs or cores()) + 1) as pool:
        order = sorted(range(len(projects)), key=lambda index: _longest_first(projects[index]))
        futures = {pool.submit(_entry, caller, projects[index], reuse, stop): index for index in order}
        try:
            for future in as_completed(futures):
                entry = entries[futures[future]] = future.result()
                if on_result:
                    on_result(entry, len(entries), len(projects))
        finally:
            stop.set()
    return folder_result(path, [entries[index] for index in sorted(entries)])


def _longest_first(project: Project) -> tuple[float, int]:
    seconds = CachedResult.seconds_of(project)
    return -(math.inf if seconds is None else seconds), -sum(map(len, project.texts.values()))


def _entry(caller: Caller, project: Project, reuse: bool, cancel: Cancel) -> FolderEntry:
    cancel.check()
    try:
        caller.require_inside(project)
        settings = caller.settings(project.design.path)
        cache = CachedResult(project, settings)
        if (entry := cache.recall() if reuse else None) is None:
            started = time.monotonic()
            found = check_project(project, settings, cancel, caller.confined(project), None, _HANG_PATIENCE)
            cache.keep(entry := folder_entry(project, found, time.monotonic() - started), found.verdict.seconds)
        return with_history(entry, project, settings, caller, cancel)
    except Cancelled:
        raise
    except SetupError as error:
        if error.code == "no-icarus":
            raise
        code, message = error.code, str(error)
    except Exception as error:
        logging.getLogger(__name__).exception("Checking %s failed", project.design.path)
        code, message = "internal-error", f"AutoChip itself failed on this test: {error!r}. Please report it."
    problem = Diagnostic(project.design.place, "error", code, message)
    return folder_entry(project, Examination(refusal("testbench-error", problem)), 0.0)


def folder_entry(project: Project, found: Examination, seconds: float) -> FolderEntry:
    verdict = found.verdict
    output = "" if verdict.passed else (verdict.compiler_output + verdict.simulator_output).strip()
    if len(output) > _OUTPUT_CHARACTERS:
        output = f"{output[: _OUTPUT_CHARACTERS // 2]}\n[...]\n{output[-_OUTPUT_CHARACTERS // 2 :]}"
    result = check_result(project, found)
    return FolderEntry.of(
        result, test=listed_test(project), label=found.label, seconds=round(seconds, 3), output=output
    )


def folder_result(path: Path, entries: list[FolderEntry]) -> FolderResult:
    empty = FolderResult(
        status="no-testbench",
        score=-1.0,
        mismatches=None,
        samples=None,
        diagnostics=[],
        folder=str(path),
        summary=(
            f"No test was found in {path}. A test is a module with no ports that instantiates a design, or a design "
            "with a @testbench, @reference or @vectors line."
        ),
        results=entries,
    )
    if not entries:
        return empty
    worst = max(entries, key=lambda entry: (exit_status(entry.status), -entry.score))
    errors = [d for entry in entries for d in entry.diagnostics if d.severity == "error"]
    return replace(empty, status=worst.status, score=worst.score, diagnostics=errors, summary=_summary(entries))


def _summary(entries: list[FolderEntry]) -> str:
    counts = Counter(exit_status(entry.status) for entry in entries)
    parts = [f"{counts[0]} of {len(entries)} {'test' if len(entries) == 1 else 'tests'} passed"]
    parts += [f"{counts[kind]} {words}" for kind, words in ((1, "failed"), (2, "could not be judged")) if counts[kind]]
    reused = sum(entry.cached for entry in entries)
    return ", ".join(parts) + (f" ({reused} unchanged, and not run again)." if reused else ".")
