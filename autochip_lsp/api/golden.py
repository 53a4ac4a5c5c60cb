"""Saving a testbench's output as its golden log."""

from dataclasses import replace
from pathlib import Path

from autochip_lsp import textfile
from autochip_lsp.api.check import verdict_sentence
from autochip_lsp.cancel import Cancel
from autochip_lsp.design.golden_log import MISSING
from autochip_lsp.design.project import Project
from autochip_lsp.errors import SetupError
from autochip_lsp.judge import Judge, Verdict
from autochip_lsp.judge.golden import comparable
from autochip_lsp.judge.pass_criteria import ONLY_PRINTS
from autochip_lsp.settings import Settings


def could_use_golden(project: Project, verdict: Verdict | None) -> bool:
    """Return True if a golden log is what the test lacks, or has and no longer matches."""
    if any(problem.code == MISSING for problem in project.problems):
        return True
    if verdict is None or project.golden is None:
        return False
    only_prints = any(diagnostic.message == ONLY_PRINTS for diagnostic in verdict.diagnostics)
    return verdict.status == "mismatch" if project.has_golden else only_prints


def save_golden(project: Project, settings: Settings, cancel: Cancel | None = None) -> Path:
    """Simulate the design as it is, write what the testbench prints as its golden log, and return the log's path."""
    golden = project.golden
    bare = replace(project, golden=None, problems=tuple(one for one in project.problems if one.code != MISSING))
    judge = Judge(bare, settings)
    verdict = judge.check(cancel)
    if verdict.status not in ("pass", "no-verdict"):
        raise SetupError(f"No golden log was saved. {verdict_sentence(project.design.name, verdict)}", "not-passing")
    if golden is None or not judge.project.tops or judge.project.generated or settings.command:
        raise SetupError("A golden log needs a testbench of your own, in Verilog.", "usage")
    _require_a_place_for(golden.path, project)
    with judge.simulator.build(bare.files(), cancel) as build:
        run = build.run()
    lines = [line.text for line in comparable(run.output)]
    if run.limit or not lines:
        raise SetupError(
            "No golden log was saved, since the testbench prints nothing. Have it print the outputs.", "usage"
        )
    try:
        golden.path.parent.mkdir(parents=True, exist_ok=True)
        textfile.write_atomically(golden.path, "\n".join([*lines, ""]).encode())
    except OSError as error:
        raise SetupError(f"Cannot write {golden.path}: {error.strerror}.", "unwritable") from error
    return golden.path


def _require_a_place_for(path: Path, project: Project) -> None:
    """Refuse to write over anything but a log, since a directive in a stranger's project can name any file."""
    is_an_input = path in project.texts or any(file.path == path for file in project.data)
    is_a_log = path.suffix.lower() in (".golden", ".gold", ".log", ".txt", ".out", ".expected", ".ref", ".ok")
    if is_an_input or (path.exists() and not is_a_log):
        raise SetupError(f"@golden names {path}, which is not a log. Name a file such as tb.golden.", "bad-directive")
    homes = (project.root, *(file.parent for file in (project.design.path, *project.testbench)))
    if not any(path.is_relative_to(home) for home in homes):
        raise SetupError(f"@golden names {path}, which is outside the project. Name a file inside it.", "bad-directive")
