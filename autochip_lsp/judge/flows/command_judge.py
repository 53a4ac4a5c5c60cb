"""The judge of the user's own test command, which passes by exiting with 0."""

import os
from dataclasses import replace
from pathlib import Path

from autochip_lsp.cancel import Cancel
from autochip_lsp.design import layout
from autochip_lsp.design.project import Project
from autochip_lsp.design.workspace import Workspace, canonical
from autochip_lsp.judge.flows.flow_judge import FlowJudge, Texts
from autochip_lsp.judge.flows.replay import replay_judge
from autochip_lsp.judge.limits import limit_error, over_limit
from autochip_lsp.judge.verdict import Verdict, refusal
from autochip_lsp.settings import Settings
from autochip_lsp.simulators.command import CommandRun, ProjectCommand
from autochip_lsp.testbench.generate.replay.top_signals import top_signals
from autochip_lsp.testbench.generate.replay.waveform import recording_from_vcd
from autochip_lsp.testbench.log.parser import read_output
from autochip_lsp.text.diagnostic import Diagnostic, Place

_OF_THE_COMMAND = ("bad-directive", "file-too-large")
"""The set-up problems that still count. The command has its own sources and its own top."""
_SHORT_SECONDS = 15.0
_KEPT_OUTPUT = 20_000


class CommandJudge(FlowJudge):
    def _begin(self) -> None:
        project, settings = self.snapshot, self.settings
        assert settings.command is not None
        problems = tuple(problem for problem in project.problems if problem.code in _OF_THE_COMMAND)
        notes = tuple(note for note in project.notes if not note.code.startswith("chosen"))
        self._adopt(replace(project, problems=problems, notes=notes), None)
        self._command = ProjectCommand(settings.command, *command_folders(project, settings), settings)
        self._patience: float | None = None

    @property
    def root(self) -> Path:
        return self._command.root

    @property
    def _what_runs(self) -> str:
        return f"the command `{self._command.text}`"

    def _own_verdict(self, cancel: Cancel | None) -> Verdict:
        project, texts = self.snapshot, self._for_the_copy(self.snapshot.texts)
        run = self._command.run(texts, cancel, waves=True)
        verdict = self._read(run, project.texts)
        if verdict.status not in ("pass", "mismatch", "compile-error"):
            return verdict
        if not self._command.reads(project.design.path, texts, run.finished, cancel):
            message = (
                f"The command `{self._command.text}` does not notice a change to our copy of {project.design.path.name}. "
                f"It runs in a copy of {self.root}, so it must build from there by relative paths, and exit with 0 only "
                f"for a pass. It said: {' '.join(run.finished.output.split())[-200:] or 'nothing'}"
            )
            return self._setup_error("command-ignores-design", message)
        self._patience = 10 * run.finished.seconds + 60 if verdict.status != "compile-error" else None
        if run.finished.work_seconds < _SHORT_SECONDS:
            again = self._candidate_verdict(project.texts, cancel)
            if again.passed != verdict.passed:
                return self._flaky(verdict, again)
        if verdict.status == "mismatch" and (found := recording_from_vcd(project, run.vcd, verdict.failures)):
            driven, recording = found
            signals = top_signals(driven, driven.tops[0])
            replay = replay_judge(driven, self.settings, signals, recording, (), {}, cancel)
            self._adopt(project, None if isinstance(replay, str) else replay)
        if verdict.status == "mismatch" and self._replay is None and self._runs_testbench:
            # A project may have a C++ harness beside its Verilog testbench, whose suspects would then mislead.
            bench = project.testbench[0]
            self._runs_testbench = bench == project.design.path or (
                bench.is_relative_to(self.root) and self._command.reads(bench, texts, run.finished, cancel)
            )
        return verdict

    def _candidate_verdict(self, texts: Texts, cancel: Cancel | None) -> Verdict:
        return self._read(self._command.run(self._for_the_copy(texts), cancel, seconds=self._patience), texts)

    def _read(self, run: CommandRun, texts: Texts) -> Verdict:
        project, finished, place, said = self.snapshot, run.finished, self.snapshot.design.place, run.said
        output = "\n".join(said)[-_KEPT_OUTPUT:]
        reading = read_output(output, project.values("pass"), project.values("fail"))
        if finished.limit == "time":
            cause = f"The command did not end within {finished.seconds:.0f} s"
            verdict = refusal("timeout", limit_error(place, "time", cause, "command_seconds"))
        elif finished.limit:
            verdict = over_limit(project, self.settings, finished.limit, False, finished.seconds)
        elif line := run.failure_to_start:
            message = f"The command cannot start: {line.rstrip('.')}. Make it work by itself in {self._command.folder}."
            verdict = self._setup_error("command-cannot-start", message)
        elif finished.code and (errors := run.compile_errors):
            found = [Diagnostic(self._place(m.file, m.line, texts), "error", m.code, m.text) for m in errors[:20]]
            verdict = Verdict("compile-error", diagnostics=tuple(found), compiler_output=output)
        elif finished.code or (project.values("fail") and reading.outcome == "fail"):
            failures = reading.failures or tuple(said[-1:]) or (f"it exited with status {finished.code}",)
            diagnostic = Diagnostic(place, "error", "mismatch", f"The command fails: {failures[0].strip()}")
            counts = (reading.mismatches, reading.samples) if reading.outcome == "fail" else (None, None)
            score = max(reading.score, 0.0) if reading.outcome == "fail" else 0.0
            verdict = Verdict("mismatch", score, *counts, (diagnostic,), failures=failures)
        elif reading.outcome == "fail":
            message = (
                f"The command exits with 0, which counts as a pass, but it printed: {''.join(reading.failures[:1])}. If "
                "that is a failure, have the command exit with another status, or name the line with @fail."
            )
            verdict = Verdict("pass", 1.0, 0, diagnostics=(Diagnostic(place, "warning", "prints-a-failure", message),))
        else:
            verdict = Verdict("pass", 1.0, 0)
        return replace(verdict, simulator_output=output, seconds=finished.work_seconds)

    def _place(self, name: str, line: int, texts: Texts) -> Place:
        """Return the place that a tool names, perhaps in a copy of its own."""
        same = [path for path in texts if path.name == Path(name).name]
        path = max(same, key=lambda path: len(os.path.commonprefix([path.as_posix()[::-1], name[::-1]])), default=None)
        return Place.of_line(path, texts[path], line) if path else self.snapshot.design.place


def command_folders(project: Project, settings: Settings) -> tuple[Path, Path]:
    """Return the folder to copy, and the one in it where the command runs."""
    path = project.design.path
    marked = Workspace(folders=(project.root,) if project.root != path.parent else ()).marked_root(path)
    root = marked or layout.home_of(path)
    folder = canonical(settings.command_folder) if settings.command_folder else root
    if folder.is_relative_to(root):
        return root, folder
    shared = Path(os.path.commonpath([folder, root]))
    near = shared in (folder, folder.parent) and shared in root.parents[:3] and len(shared.parts) > 2
    return (shared, folder) if near and shared != Path.home() and not marked else (root, root)
