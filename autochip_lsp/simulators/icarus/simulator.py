"""Icarus Verilog behind the simulator interface."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from autochip_lsp.cancel import Cancel
from autochip_lsp.design.project import Project
from autochip_lsp.settings import Settings
from autochip_lsp.simulators.build_directory import ROOT, Stage, stage
from autochip_lsp.simulators.icarus import heartbeat, vvp
from autochip_lsp.simulators.icarus.compiler_messages import read_messages
from autochip_lsp.simulators.icarus.toolchain import find_toolchain
from autochip_lsp.simulators.process import runner
from autochip_lsp.simulators.process.runner import Limits, ProcessResult
from autochip_lsp.simulators.process.scratch import require_space, scratch_folder
from autochip_lsp.simulators.simulator import Build, Capabilities, CompilerMessage, Monitor, Simulator
from autochip_lsp.verilog.elaboration import FileSet

_FLAGS = ("-Wall", "-Winfloop", "-Wno-timescale", "-g2012")
_PROGRAM = "autochip.vvp"
_LOADED_PER_SECOND = 2_000_000
"""Bytes of a compiled program that even a slow machine loads in a second."""


class Icarus(Simulator):
    name = "Icarus Verilog"
    capabilities = Capabilities(four_state=True, cheap_compile=True)

    def __init__(self, project: Project, settings: Settings) -> None:
        super().__init__(project, settings)
        self.toolchain = find_toolchain(settings.iverilog)
        self.version, self.program = self.toolchain.version, self.toolchain.iverilog

    @contextmanager
    def build(
        self,
        files: FileSet,
        cancel: Cancel | None = None,
        beside: Monitor | None = None,
        tops: Sequence[str] | None = None,
    ) -> Iterator[Build]:
        project, beside = self.project, beside or Monitor()
        if tops is None:
            beside += heartbeat.MONITOR
        arguments = ["-o", _PROGRAM] if tops is None else ["-tnull"]
        arguments += [f"-s{top}" for top in (*(project.tops if tops is None else tops), *beside.tops)]
        if tops is None:
            arguments += [f"-P{project.tops[0]}.{assignment}" for assignment in project.values("param")]
            arguments += [f"-P{text}" for text in project.options.parameters if text.split(".")[0] in project.tops[1:]]
        with scratch_folder() as folder:
            staged, finished = self._iverilog(files, beside.text, arguments, folder, cancel, urgent=tops is not None)
            yield IcarusBuild(self, staged, folder, finished, cancel)

    def preprocess(self, files: FileSet, cancel: Cancel | None = None) -> str | None:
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
        command = [
            str(self.toolchain.iverilog),
            *self.toolchain.base_option(folder),
            *_FLAGS,
            *self.project.options.flags,
            *arguments,
            *folders,
            ROOT,
        ]
        jobs = sys.maxsize if urgent else settings.jobs
        limits = Limits(settings.compile_seconds, settings.memory_mb, settings.output_mb, jobs)
        return staged, self.toolchain.checked(runner.run(command, folder, limits, cancel), folder)


@dataclass
class IcarusBuild(Build):
    simulator: Icarus

    @cached_property
    def ok(self) -> bool:
        # The exit status is the count of errors modulo 256, and a missing include may not count.
        output = self.compiled.output
        return not (self.compiled.code or self.compiled.limit or ": error: " in output or "Include file " in output)

    @cached_property
    def messages(self) -> list[CompilerMessage]:
        return read_messages(self.compiled.output[:500_000], not self.ok)

    @cached_property
    def _program(self) -> str:
        return vvp.read_program(self.folder / _PROGRAM)

    def instances(self, module: str) -> list[str]:
        return vvp.instance_paths(self._program, module)

    def unconfined_call(self) -> str | None:
        loaded = self.simulator.project.options.vpi_modules
        return f"the VPI module {loaded[0].name}" if loaded else vvp.unconfined_call(self._program)

    def run(
        self,
        plusargs: Sequence[str] = (),
        dump: bool = False,
        work_seconds: float | None = None,
        until: Callable[[bytes], bool] | None = None,
    ) -> ProcessResult:
        settings = self.simulator.settings
        command = [
            str(self.simulator.toolchain.vvp),
            *(f"-m{path}" for path in self.simulator.project.options.vpi_modules),
            str(self.folder / _PROGRAM),
            "-vcd" if dump and not vvp.computes_dump_name(self._program) else "-none",
            *self.plusargs(plusargs),
        ]
        caps = settings.simulate_seconds, settings.memory_mb, settings.output_mb
        plain = Limits(*caps, settings.jobs, work_seconds=work_seconds)
        finished = None
        if not dump:  # the beats would stretch a waveform beyond its end
            beats, loading = self.run_folder / heartbeat.FILE, len(self._program) / _LOADED_PER_SECOND
            beats.unlink(missing_ok=True)
            limits = replace(plain, stall_seconds=settings.stall_seconds, heartbeat=beats, load_seconds=loading)
            finished = runner.run(command, self.run_folder, limits, self.cancel, until)
        if finished is None or (not until and heartbeat.moved_the_end(self.run_folder, self.stage.files)):
            finished = runner.run([*command, heartbeat.OFF], self.run_folder, plain, self.cancel, until)
        if finished.limit != "disk":
            require_space(self.folder)
        return replace(finished, output=self.stage.translate(finished.output))
