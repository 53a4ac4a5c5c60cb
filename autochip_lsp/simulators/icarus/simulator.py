"""Compiling a set of files in a scratch folder and running the result. What the output means is decided elsewhere."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from autochip_lsp.cancel import Cancel
from autochip_lsp.design.project import Project
from autochip_lsp.settings import Settings
from autochip_lsp.simulators.icarus.build_directory import ROOT, Stage, copy_data, stage
from autochip_lsp.simulators.icarus.compiler_messages import read_messages
from autochip_lsp.simulators.icarus.toolchain import find_toolchain
from autochip_lsp.simulators.process import runner
from autochip_lsp.simulators.process.runner import Limits, ProcessResult
from autochip_lsp.simulators.process.scratch import scratch_folder
from autochip_lsp.text.diagnostic import Diagnostic
from autochip_lsp.verilog.elaboration import FileSet

_FLAGS = ("-Wall", "-Winfloop", "-Wno-timescale", "-g2012")
_PROGRAM = "autochip.vvp"
_MAX_DIAGNOSTICS = 100


@dataclass(frozen=True)
class Monitor:
    """SystemVerilog of our own to compile with the testbench, and those of its modules that run as roots."""

    text: str = ""
    tops: tuple[str, ...] = ()

    def __add__(self, other: "Monitor") -> "Monitor":
        return Monitor("\n".join(filter(None, (self.text, other.text))), self.tops + other.tops)


class Simulator:
    def __init__(self, project: Project, settings: Settings) -> None:
        self.project, self.settings = project, settings
        self.toolchain = find_toolchain(settings.iverilog)

    @contextmanager
    def build(
        self,
        files: FileSet,
        cancel: Cancel | None = None,
        beside: Monitor | None = None,
        tops: Sequence[str] | None = None,
    ) -> Iterator["Build"]:
        """Compile with the testbench's tops. With other `tops` it is only a check, which does not wait for a core."""
        project, beside = self.project, beside or Monitor()
        arguments = ["-o", _PROGRAM] if tops is None else ["-tnull"]
        arguments += [f"-s{top}" for top in (*(project.tops if tops is None else tops), *beside.tops)]
        if tops is None:
            arguments += [f"-P{project.tops[0]}.{assignment}" for assignment in project.values("param")]
        with scratch_folder() as folder:
            staged, finished = self._iverilog(files, beside.text, arguments, folder, cancel, urgent=tops is not None)
            yield Build(self, staged, folder, finished, cancel)

    def preprocess(self, files: FileSet, cancel: Cancel | None = None) -> str | None:
        """The text that Icarus's parser would see; None if its preprocessor fails."""
        with scratch_folder() as folder:
            _, finished = self._iverilog(files, "", ["-E", "-o", "expanded.v"], folder, cancel)
            expanded = folder / "expanded.v"
            if finished.limit or not expanded.exists() or expanded.stat().st_size > self.settings.file_mb * 2**20:
                return None
            return expanded.read_bytes().decode("utf-8", "replace")

    def _iverilog(
        self,
        files: FileSet,
        extra: str,
        arguments: list[str],
        folder: Path,
        cancel: Cancel | None,
        urgent: bool = False,
    ) -> tuple[Stage, ProcessResult]:
        settings = self.settings
        staged = stage(self.project, files, self.toolchain.major, settings.preset == "paper", extra)
        staged.write(folder)
        folders = [f"-I{path}" for path in self.project.include_folders]
        command = [str(self.toolchain.iverilog), *_FLAGS, *arguments, *folders, ROOT]
        jobs = sys.maxsize if urgent else settings.jobs
        limits = Limits(settings.compile_seconds, settings.memory_mb, settings.output_mb, jobs)
        return staged, runner.run(command, folder, limits, cancel)


@dataclass
class Build:
    """Valid inside `Simulator.build`, whose end removes the folder."""

    simulator: Simulator
    stage: Stage
    folder: Path
    compiled: ProcessResult
    cancel: Cancel | None

    @cached_property
    def ok(self) -> bool:
        # The exit status is the count of errors modulo 256, and a missing include may not count.
        output = self.compiled.output
        return not (self.compiled.code or self.compiled.limit or ": error: " in output or "Include file " in output)

    @property
    def output(self) -> str:
        return self.stage.translate(self.compiled.output)

    @cached_property
    def diagnostics(self) -> tuple[Diagnostic, ...]:
        nowhere = self.simulator.project.design.place
        found = [
            Diagnostic(self.stage.locate(m.file, m.line) or nowhere, m.severity, m.code, self.stage.translate(m.text))
            for m in read_messages(self.compiled.output[:500_000], not self.ok)
            if m.severity == "error" or not m.file.endswith(ROOT)
        ]
        if not self.ok and not any(diagnostic.severity == "error" for diagnostic in found):
            found.append(Diagnostic(nowhere, "error", "compile-error", "Icarus Verilog failed without saying why."))
        return tuple(sorted(found, key=lambda diagnostic: diagnostic.severity != "error")[:_MAX_DIAGNOSTICS])

    @cached_property
    def program(self) -> str:
        return (self.folder / _PROGRAM).read_bytes().decode("latin-1")

    @cached_property
    def run_folder(self) -> Path:
        """Where the simulation runs, and so where its dump and other files appear."""
        return copy_data(self.simulator.project.data, self.folder)

    def run(
        self,
        plusargs: Sequence[str] = (),
        dump: bool = False,
        work_seconds: float | None = None,
        until: Callable[[bytes], bool] | None = None,
    ) -> ProcessResult:
        """The output has the user's file names and lines. Waveforms are only written with `dump`."""
        settings = self.simulator.settings
        plusargs = [f"+{text.removeprefix('+')}" for text in (*self.simulator.project.values("plusarg"), *plusargs)]
        command = [
            str(self.simulator.toolchain.vvp),
            str(self.folder / _PROGRAM),
            "-vcd" if dump else "-none",
            *plusargs,
        ]
        caps = settings.simulate_seconds, settings.memory_mb, settings.output_mb
        limits = Limits(*caps, settings.jobs, settings.stall_seconds, work_seconds)
        finished = runner.run(command, self.run_folder, limits, self.cancel, until)
        return replace(finished, output=self.stage.translate(finished.output))
