"""What every simulator offers: compiling a set of files in a scratch folder, and running the result.

What a run's output means is decided elsewhere. `simulators.selection` gives the simulator for a project.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from autochip_lsp.cancel import Cancel
from autochip_lsp.design.project import Project
from autochip_lsp.settings import Settings
from autochip_lsp.simulators.build_directory import ROOT, Stage, copy_data
from autochip_lsp.simulators.process.runner import ProcessResult
from autochip_lsp.text.diagnostic import Diagnostic, Severity
from autochip_lsp.verilog.elaboration import FileSet

_MAX_DIAGNOSTICS = 100


@dataclass(frozen=True)
class Monitor:
    """SystemVerilog of our own to compile with the testbench, and those of its modules that run as roots."""

    text: str = ""
    tops: tuple[str, ...] = ()

    def __add__(self, other: "Monitor") -> "Monitor":
        return Monitor("\n".join(filter(None, (self.text, other.text))), self.tops + other.tops)


@dataclass(frozen=True)
class Capabilities:
    four_state: bool
    """Signals can be X and Z."""
    cheap_compile: bool
    """A build takes milliseconds, and not seconds."""


@dataclass(frozen=True)
class CompilerMessage:
    file: str
    """As the compiler names it. Empty, with line 0, where it names no place."""
    line: int
    severity: Severity
    code: str
    text: str


class Simulator(ABC):
    name: str
    capabilities: Capabilities
    version: str
    program: Path
    other_starts: Sequence[Sequence[str]] = ()
    """With two states: plusargs for more runs, in which what has no initial value starts otherwise."""

    def __init__(self, project: Project, settings: Settings) -> None:
        self.project, self.settings = project, settings

    @abstractmethod
    def build(
        self,
        files: FileSet,
        cancel: Cancel | None = None,
        beside: Monitor | None = None,
        tops: Sequence[str] | None = None,
    ) -> AbstractContextManager["Build"]:
        """Compile with the testbench's tops. With other `tops` it is only a check, which does not wait for a core."""

    @abstractmethod
    def preprocess(self, files: FileSet, cancel: Cancel | None = None) -> str | None:
        """Return the text that the compiler's parser would see, or None if its preprocessor fails."""


@dataclass
class Build(ABC):
    """The result of a compile. It is valid inside `Simulator.build`, whose end removes the folder."""

    simulator: Simulator
    stage: Stage
    folder: Path
    compiled: ProcessResult
    cancel: Cancel | None
    gap: Diagnostic | None = None
    """A note with the cure, if the compile failed because the simulator lacks what the user's own text uses."""

    @property
    @abstractmethod
    def ok(self) -> bool:
        """Whether it compiled."""

    @property
    @abstractmethod
    def messages(self) -> list[CompilerMessage]:
        """The compiler's messages, under the scratch files' names or those that a `line directive gave."""

    @abstractmethod
    def instances(self, module: str) -> list[str]:
        """Return the hierarchical name of each instance of a module."""

    @abstractmethod
    def unconfined_call(self) -> str | None:
        """Return the first system task that might write outside the folder that the simulation runs in."""

    @abstractmethod
    def run(
        self,
        plusargs: Sequence[str] = (),
        dump: bool = False,
        work_seconds: float | None = None,
        until: Callable[[bytes], bool] | None = None,
    ) -> ProcessResult:
        """Simulate. Waveforms are only written with `dump`.

        The output has the user's file names and lines. Whatever the simulator, what `$error`, `$fatal` and `$warning`
        print starts with `ERROR: file:line:`, `FATAL: file:line:` and `WARNING: file:line:`.
        """

    @property
    def output(self) -> str:
        """The compiler's output, with the user's file names and lines."""
        return self.stage.translate(self.compiled.output)

    @cached_property
    def diagnostics(self) -> tuple[Diagnostic, ...]:
        """The compiler's messages at the user's lines, errors first."""
        nowhere = self.simulator.project.design.place
        found = [
            Diagnostic(self.stage.locate(m.file, m.line) or nowhere, m.severity, m.code, self.stage.translate(m.text))
            for m in self.messages
            if m.severity == "error" or not m.file.endswith(ROOT)
        ]
        if not self.ok and not any(diagnostic.severity == "error" for diagnostic in found):
            message = f"{self.simulator.name} failed without saying why."
            found.append(Diagnostic(nowhere, "error", "compile-error", message))
        return tuple(sorted(found, key=lambda diagnostic: diagnostic.severity != "error")[:_MAX_DIAGNOSTICS])

    @cached_property
    def run_folder(self) -> Path:
        """The folder where the simulation runs, and so where its dump and other files appear."""
        return copy_data(self.simulator.project.data, self.folder)

    def plusargs(self, more: Sequence[str]) -> list[str]:
        """Return the project's plusargs and these, each with its `+`."""
        return [f"+{text.removeprefix('+')}" for text in (*self.simulator.project.values("plusarg"), *more)]
