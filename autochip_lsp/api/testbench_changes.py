"""Noticing that a test was changed between a failure and a pass, so that a weakened test is seen."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from autochip_lsp.design.project import Project
from autochip_lsp.results.commands import TestbenchChange
from autochip_lsp.settings.stored_state import StoredState, digest_of

VERSION = 1
_REMINDER_SECONDS = 24 * 3600
_FAILED = ("mismatch", "timeout")
_ABOUT_THE_DESIGN = ("spec",)

Rerun = Callable[[dict[Path, str]], bool | None]
"""Whether the present design passes with these texts in place of the files'. None if that cannot be told."""


def note_result(project: Project, status: str, rerun: Rerun) -> TestbenchChange | None:
    """Remember the test as it is when it fails. For a pass, return how the test has changed since then."""
    if status != "pass" and status not in _FAILED:
        return None
    owner = (project.test_files[:1], project.tops[:1], project.oracle and project.oracle.path)
    by_test = StoredState("failures", owner, VERSION)
    # Under the design, since a changed @testbench makes it another test.
    by_design = StoredState("failures", (project.design.path, project.design.name), VERSION)
    if status in _FAILED:
        # The first failure is kept too, or a test could be weakened in two steps.
        stored, now = by_test.read(), _test_files(project)
        first = [] if "passed_at" in stored else stored.get("versions", [])[:1]
        by_test.write(versions=[now] if first == [now] else [*first, now])
        by_design.write(directives=_directives(project), test=[str(path) for path in project.test_files[:1]])
        return None
    return _changed_files(project, by_test, rerun) or _changed_directives(project, by_design)


@dataclass(frozen=True)
class _Difference:
    files: list[str]
    texts: dict[Path, str] | None
    """The earlier texts, if they are all that differs and can be put back."""


def _changed_files(project: Project, state: StoredState, rerun: Rerun) -> TestbenchChange | None:
    stored = state.read()
    if not stored:
        return None
    now = _test_files(project)
    inputs = digest_of([project.digest(), now])
    if stored.get("inputs") == inputs:
        # The earlier test has been run on this very design already.
        return TestbenchChange.of(stored["change"]) if _reminds(state, stored) else None
    differences = [_difference(version, now) for version in stored["versions"]]
    tried = [(d, rerun(d.texts) if d.texts else None) for d in differences if d.files]
    doubtful = [(d, passes) for d, passes in tried if passes is False or (passes is None and d is differences[-1])]
    if not doubtful:
        state.delete()
        return _change(differences[-1].files, True) if differences[-1].files else None
    difference, passes = doubtful[-1]
    change = _change(difference.files, passes)
    state.write(**(stored := stored | {"inputs": inputs, "change": change.as_json()}))
    return change if _reminds(state, stored) else None


def _changed_directives(project: Project, state: StoredState) -> TestbenchChange | None:
    stored = state.read()
    if gone := [file for file in stored.get("test", ()) if not Path(file).exists()]:
        message = f"{Path(gone[0]).name}, which it last failed, is gone. Check that the test in its place is no weaker."
        return TestbenchChange(files=gone, earlier_passes=None, message=message) if _reminds(state, stored) else None
    if stored and stored["directives"] == _directives(project):
        state.delete()
    elif stored and _reminds(state, stored):
        path = project.design.path
        message = f"The directives in {path.name} have changed since it last failed. Check that the test is no weaker."
        return TestbenchChange(files=[str(path)], earlier_passes=None, message=message)
    return None


def _reminds(state: StoredState, stored: dict[str, Any]) -> bool:
    """Return True for a day after the first pass, so that checking twice does not hide the change."""
    if "passed_at" not in stored:
        state.write(**stored, passed_at=time.time())
    elif time.time() - stored["passed_at"] > _REMINDER_SECONDS:
        state.delete()
        return False
    return True


def _change(files: list[str], earlier_passes: bool | None) -> TestbenchChange:
    names = ", ".join(Path(file).name for file in files[:5])
    consequence = {
        True: "The design passes the earlier version too.",
        False: "The design still fails the earlier version, so this pass comes from the change to the test.",
        None: "Check that the test is no weaker.",
    }[earlier_passes]
    message = f"The test has changed since it last failed ({names}). {consequence}"
    return TestbenchChange(files=files, earlier_passes=earlier_passes, message=message)


def _difference(old: dict[str, dict[str, str]], new: dict[str, dict[str, str]]) -> _Difference:
    files = [file for file, facts in old.items() if new.get(file) != facts]
    restorable = all("text" in old[file] for file in files)
    return _Difference(files, {Path(file): old[file]["text"] for file in files} if restorable else None)


def _test_files(project: Project) -> dict[str, dict[str, str]]:
    """Return each file of the test with its text, or with a digest where the text cannot stand in for the file."""
    paths = [*project.testbench, *(project.units[n].path for n in project.bench_modules if n in project.units)]
    design = {project.design.path, *(project.units[name].path for name in project.modules[1:])}
    for path in paths:
        included = (target for (source, _), target in project.includes.items() if source == path)
        paths += [target for target in included if target not in paths and target not in project.editable]
    found = {path: {"text": project.texts[path]} for path in paths if path not in design}
    for path in design.intersection(paths):
        own = sorted(n for n in project.bench_modules if n in project.units and project.units[n].path == path)
        found[path] = {"digest": digest_of([project.text_of(name) for name in own])}
    found |= {path: {"text": text} for path, text in (project.oracle.texts if project.oracle else {}).items()}
    golden = [project.golden.path] if project.golden else []
    python = [path for path, _, _ in project.cocotb.stamps] if project.cocotb else []
    for path in (*(file.path for file in project.data), *python, project.answers_file, *golden):
        if path.is_file():
            found[path] = {"digest": digest_of(path.read_bytes())}
    return {str(path): facts for path, facts in found.items()}


def _directives(project: Project) -> list[list[str]]:
    directives = (d for d in project.design.directives if d.name not in _ABOUT_THE_DESIGN)
    return [[directive.name, *(argument.text for argument in directive.arguments)] for directive in directives]
