"""Running the user's own test command in a copy of the project."""

import os
import re
import secrets
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from autochip_lsp.cancel import Cancel
from autochip_lsp.errors import SetupError
from autochip_lsp.settings import Settings
from autochip_lsp.simulators.process import runner
from autochip_lsp.simulators.process.runner import Limits, ProcessResult
from autochip_lsp.simulators.project_copy import ProjectCopy, project_copy
from autochip_lsp.simulators.simulator import CompilerMessage
from autochip_lsp.simulators.verilator.toolchain import find_verilator

_MAX_LOG_BYTES = 2**20
_MAX_VCD_BYTES = 32 * 2**20
_SHELL_LACKS = re.compile(r"^\S*sh: (?:(?:line )?\d+: )?\S+: (?:command )?not found\s*\Z", re.MULTILINE)
_CANNOT_START = re.compile(
    r"^.*(?:: (?:command )?not found|: Permission denied|\] Error 12[67]|No rule to make target.*|No targets specified.*"
    r"|^\S*make\S*: \S+: No such file or directory|can't open file.*|No module named.*|cannot open \S+: No such file"
    r"|[Ll]icense (?:checkout|check out|server).*(?:fail|unable|down).*|Unable to checkout a license.*)$",
    re.MULTILINE,
)
_OF_THE_BUILD = re.compile(
    r"\S*make(?:\[\d+\])?:|\S*(?:ccache|[cg]\+\+|gcc|clang|verilator|iverilog|vvp|\bar|ranlib|\brm|mkdir|python3?) |Archive |echo |- "
    r"|INFO: (?:Preparing|Setting up|Building|Running|Generating)\b"
)
_PLACE = r"""(?P<file>[^\s"'(),:\[]+\.s?vh?)(?:[:(]|",? |,)(?P<line>\d+)"""
_COMPILE_ERRORS = tuple(
    re.compile(pattern, re.MULTILINE)
    for pattern in (
        rf"^{_PLACE}:(?:\d+:)? ?(?P<text>(?:syntax error|error:|sorry:).*)",  # Icarus, slang
        rf"^%Error(?:-\w+)?: {_PLACE}:\d+: (?P<text>.*)",  # Verilator
        rf"^%Warning-\w+: {_PLACE}:\d+: (?P<text>.*)(?=[\s\S]*Exiting due to \d+ warning)",
        rf"^(?:# )?\*\* Error[^:]*: (?:\(vlog-\d+\) )?{_PLACE}\): (?P<text>.*)",  # Questa
        rf"^(?:xm|nc)vlog: \*E,\w+ \({_PLACE}\|\d+\): (?P<text>.*)",  # Xcelium
        rf"^ERROR: \[VRFC[^\]]*\] (?P<text>.*) \[{_PLACE}\]",  # Vivado
    )
)


@dataclass(frozen=True)
class CommandRun:
    finished: ProcessResult
    """With the user's paths in its output."""
    vcd: bytes = b""
    """The largest waveform that it wrote, if that was asked for."""

    @property
    def said(self) -> list[str]:
        """Its lines, without those in which a build echoes its commands."""
        return [line for line in self.finished.output.splitlines() if line.strip() and not _OF_THE_BUILD.match(line)]

    @property
    def failure_to_start(self) -> str | None:
        """The line which says that the command, or a program that it needs, could not be started."""
        code, output = self.finished.code, self.finished.output
        # A pipe, as into `tee`, hides the exit status, but not the shell's own complaint.
        found = (_CANNOT_START if code else _SHELL_LACKS).search(output[-3000:])
        return (
            found.group().strip()
            if found
            else output.strip()[-200:] or f"status {code}"
            if code in (126, 127)
            else None
        )

    @property
    def compile_errors(self) -> list[CompilerMessage]:
        found = [match for pattern in _COMPILE_ERRORS for match in pattern.finditer(self.finished.output[:500_000])]
        texts = ((m["file"], int(m["line"]), m["text"].removeprefix("error: ")) for m in found)
        return [
            CompilerMessage(file, line, "error", "compile-error", text) for file, line, text in dict.fromkeys(texts)
        ]


@dataclass(frozen=True)
class ProjectCommand:
    text: str
    """As the user typed it, for the shell."""
    root: Path
    folder: Path
    settings: Settings

    def run(
        self, texts: Mapping[Path, str], cancel: Cancel | None, waves: bool = False, seconds: float | None = None
    ) -> CommandRun:
        """Run it with `texts` in place of the project's files."""
        with project_copy(self.root, texts, cancel) as copy:
            finished = self._run(copy, cancel, seconds)
            dumps = (
                [path for path, (_, size) in copy.files().items() if path.suffix == ".vcd" and size < _MAX_VCD_BYTES]
                if waves
                else []
            )
            return CommandRun(finished, max(dumps, key=lambda path: path.stat().st_size).read_bytes() if dumps else b"")

    def reads(self, path: Path, texts: Mapping[Path, str], usual: ProcessResult, cancel: Cancel | None) -> bool:
        """Return True if the command compiles our copy of a file, which is spoilt for one run to see that it notices."""
        mark = f"autochip_probe_{secrets.token_hex(4)}"
        spoilt = f"`{mark} ) is no Verilog (\n"
        with project_copy(self.root, {**texts, path: spoilt}, cancel) as copy:
            target, before = copy.inside(path), copy.files()
            os.utime(target, (0, target.stat().st_mtime))
            finished = self._run(copy, cancel, None)
            if not usual.code:
                return bool(finished.code)
            # It fails either way, so only a sign of the file itself tells.
            if (
                mark in finished.output
                or finished.code != usual.code
                or (target.exists() and target.stat().st_atime > 0)
            ):
                return True
            logs = [log for log, (_, size) in copy.files().items() if log not in before and size < _MAX_LOG_BYTES]
            return any(mark.encode() in log.read_bytes() for log in logs)

    def _run(self, copy: ProjectCopy, cancel: Cancel | None, seconds: float | None) -> ProcessResult:
        settings, folder = self.settings, copy.inside(self.folder)
        folder.mkdir(parents=True, exist_ok=True)
        environment = _build_cache(settings, copy) | copy.environment(settings, folder)
        # A command that named the project by its full path would write there, and test the user's own files.
        command = ["/bin/sh", "-c", copy.redirected(self.text)]
        limits = Limits(
            min(seconds or settings.command_seconds, settings.command_seconds),
            max(settings.memory_mb, 4096),
            settings.output_mb,
            settings.jobs,
        )
        finished = runner.run(command, folder, limits, cancel, environment=environment)
        return replace(finished, output=copy.restored(finished.output))


def _build_cache(settings: Settings, copy: ProjectCopy) -> dict[str, str]:
    """Return the variables with which a Verilator build in a fresh copy reuses its objects."""
    try:
        return find_verilator(settings.verilator).cache_variables(copy.scratch)
    except SetupError:
        return {}
