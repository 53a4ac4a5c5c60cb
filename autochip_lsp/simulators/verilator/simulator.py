"""Verilator behind the simulator interface. It has two states, and a build takes seconds, so builds are kept."""

import contextlib
import hashlib
import os
import re
import shutil
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from autochip_lsp.cancel import Cancel
from autochip_lsp.design.project import Project
from autochip_lsp.errors import SetupError
from autochip_lsp.rtl.ir.lower_module import elaborate, members
from autochip_lsp.settings import Settings
from autochip_lsp.settings.locations import cache_folder
from autochip_lsp.simulators.build_directory import ROOT, Stage, stage
from autochip_lsp.simulators.process import runner
from autochip_lsp.simulators.process.runner import Limits, ProcessResult
from autochip_lsp.simulators.process.scratch import scratch_folder
from autochip_lsp.simulators.simulator import Build, Capabilities, CompilerMessage, Monitor, Simulator
from autochip_lsp.simulators.verilator.messages import FINAL, plain_output, read_messages
from autochip_lsp.simulators.verilator.toolchain import INSTALL, find_verilator
from autochip_lsp.text.diagnostic import Diagnostic
from autochip_lsp.verilog import scanner
from autochip_lsp.verilog.elaboration import FileSet

_TOP = "autochip_root"
_FLAGS = ("--timing", "--assert", "-Wno-fatal", "-Wno-lint", "-Wno-style", "--quiet-exit", "--timescale", "1s/1s")
_BUILD_FLAGS = ("--cc", "--exe", "--prefix", "Vtop", "-Mdir", "obj", "--x-assign", "unique", "--x-initial", "unique")
_PROGRAM = "obj/Vtop"
_MAIN = f"""#include <cstdio>
#include "verilated.h"
#include "Vtop.h"
int main(int argc, char** argv) {{
    setvbuf(stdout, nullptr, _IOLBF, 0);
    VerilatedContext context;
    context.threads(1);
    context.traceEverOn(true);
    context.commandArgs(argc, argv);
    Vtop top{{&context, ""}};
    while (top.eval(), !context.gotFinish() && top.eventsPending()) context.time(top.nextTimeSlot());
    puts("{FINAL.strip()}");
    top.final();
}}
"""
_KEPT_BUILDS = 32
_SOLVES_CONSTRAINTS = 5.028
_CONSTRAINT = re.compile(r"\bconstraint\b|\brandomize\s*(?:\([^()]*\)\s*)?with\b")
_NATIVE = re.compile(r'\$(?:c\d*|cpure|system|dumpports\w*)(?![\w$])|`systemc_\w+|\bimport\s*"')
_WRITES = re.compile(r'(\$(?:fopen\w*|dumpfile|writemem\w))\b\s*\(?\s*(?:"([^"]*)"(?=\s*[,)]))?([^;]*)')


def two_state_note(project: Project, settings: Settings, reason: str, random_start: bool) -> Diagnostic:
    """Return the note that goes with each of Verilator's verdicts. `reason` is why it was chosen for the user."""
    why = f", since {reason}" if reason else ""
    start = "at random values" if random_start else "as the test's own flow has it, which is usually at 0"
    message = (
        f"Judged by Verilator {find_verilator(settings.verilator).version}{why}. It has no X or Z, so it cannot see an "
        f"unknown or floating value. Registers start {start}."
    )
    return Diagnostic(project.design.place, "information", "two-state", message)


class Verilator(Simulator):
    name = "Verilator"
    capabilities = Capabilities(four_state=False, cheap_compile=False)
    other_starts = (("verilator+rand+reset+1",), ("verilator+rand+reset+0",))

    def __init__(self, project: Project, settings: Settings, reason: str = "") -> None:
        """Find Verilator. `reason` says why it is used, where the user did not ask for it."""
        super().__init__(project, settings)
        self.toolchain, self.reason = find_verilator(settings.verilator), reason
        self.version, self.program = self.toolchain.version, self.toolchain.program

    @contextmanager
    def build(
        self,
        files: FileSet,
        cancel: Cancel | None = None,
        beside: Monitor | None = None,
        tops: Sequence[str] | None = None,
    ) -> Iterator[Build]:
        beside = beside or Monitor()
        with scratch_folder() as folder:
            if tops is None:
                self._require_solver(files)
                staged = self._staged(files, f"{beside.text}\n{self._root(beside)}", folder)
                finished = self._built(staged, "$dumpvars" in beside.text, folder, cancel)
            else:
                staged = self._staged(files, beside.text, folder)
                finished = self._check(["--lint-only", "--top-module", tops[0]], folder, cancel)
            yield VerilatorBuild(self, staged, folder, finished, cancel)

    def preprocess(self, files: FileSet, cancel: Cancel | None = None) -> str | None:
        with scratch_folder() as folder:
            self._staged(files, "", folder)
            finished = self._check(["-E", "-P"], folder, cancel)
            return None if finished.code or finished.limit else finished.output

    def _root(self, beside: Monitor) -> str:
        """Return one top around all roots. Each instance has its module's name, so hierarchical names hold."""
        assignments = (text.partition("=") for text in self.project.values("param"))
        values = ", ".join(f".{name}({value})" for name, _, value in assignments)
        first, *others = *self.project.tops, *beside.tops
        instances = [f"{first} {f'#({values}) ' if values else ''}{first} ();", *(f"{top} {top} ();" for top in others)]
        # Without a delay anywhere, Verilator makes no scheduler for `main` to ask.
        return f"module {_TOP}; {' '.join(instances)} initial #0; endmodule"

    def _staged(self, files: FileSet, extra: str, folder: Path) -> Stage:
        staged = stage(self.project, files, 0, extra=extra)
        staged.write(folder)
        return staged

    def _check(self, arguments: list[str], folder: Path, cancel: Cancel | None) -> ProcessResult:
        settings = self.settings
        limits = Limits(settings.compile_seconds, settings.memory_mb, settings.output_mb, sys.maxsize)
        command = [str(self.program), *_FLAGS, *arguments, ROOT]
        return runner.run(command, folder, limits, cancel, environment=self.toolchain.environment)

    def _built(self, staged: Stage, trace: bool, folder: Path, cancel: Cancel | None) -> ProcessResult:
        arguments = [*_FLAGS, *_BUILD_FLAGS, *(["--trace"] if trace else []), "--top-module", _TOP, ROOT, "main.cpp"]
        facts = repr((self.toolchain, arguments, _MAIN, staged.contents)).encode("utf-8", "replace")
        kept = cache_folder("verilator") / hashlib.sha256(facts).hexdigest()[:32]
        with contextlib.suppress(OSError):
            (folder / _PROGRAM).parent.mkdir()
            shutil.copy(kept / "Vtop", folder / _PROGRAM)
            os.utime(kept)
            return ProcessResult(0, (kept / "messages").read_text("utf-8"), 0, 0)
        (folder / "main.cpp").write_text(_MAIN)
        finished = self.toolchain.build(arguments, folder, folder / f"{_PROGRAM}.mk", folder, self.settings, cancel)
        if not (finished.code or finished.limit):
            with contextlib.suppress(OSError):
                _keep(folder / _PROGRAM, finished.output, kept)
        return finished

    def _require_solver(self, files: FileSet) -> None:
        if not any(_CONSTRAINT.search(scanner.code(text)) for text in files.texts.values()):
            return
        if float(self.version) < _SOLVES_CONSTRAINTS:
            message = f"Verilator {self.version} ignores random constraints, on which this test relies."
            raise SetupError(f"{message} It takes {_SOLVES_CONSTRAINTS} or later. {INSTALL}.", "old-verilator")
        if not shutil.which("z3", path=self.toolchain.path):
            message = "Verilator solves this test's random constraints with `z3`, which is not on PATH."
            raise SetupError(
                f"{message} Install it with `sudo apt install z3` or `pip install z3-solver`.", "no-solver"
            )


def _keep(program: Path, messages: str, kept: Path) -> None:
    """Store a build, whole or not at all, and drop those that have not been used for longest."""
    draft = kept.with_name(f"{kept.name}.{program.parent.parent.name}")
    draft.mkdir(parents=True)
    shutil.copy(program, draft)
    (draft / "messages").write_text(messages, "utf-8")
    draft.rename(kept)
    for old in sorted(kept.parent.iterdir(), key=lambda path: path.stat().st_mtime)[:-_KEPT_BUILDS]:
        shutil.rmtree(old, ignore_errors=True)


@dataclass
class VerilatorBuild(Build):
    simulator: Verilator

    @property
    def ok(self) -> bool:
        return not (self.compiled.code or self.compiled.limit or any(m.severity == "error" for m in self.messages))

    @cached_property
    def messages(self) -> list[CompilerMessage]:
        """The errors. Verilator's warnings are about its own speed and ways, and slang has the lint."""
        return [message for message in read_messages(self.compiled.output[:500_000]) if message.severity == "error"]

    @cached_property
    def diagnostics(self) -> tuple[Diagnostic, ...]:
        simulator = self.simulator
        return (*super().diagnostics, two_state_note(simulator.project, simulator.settings, simulator.reason, True))

    def instances(self, module: str) -> list[str]:
        elaboration = elaborate(self.simulator.project, self.stage.files)
        found = list(elaboration.compilation.getRoot().topInstances)
        for instance in found:
            found += [member for member in members(instance.body) if member.kind.name == "Instance"]
        return sorted(str(instance.hierarchicalPath) for instance in found if instance.definition.name == module)

    def unconfined_call(self) -> str | None:
        """Return the first call that might write outside the scratch folder.

        Verilator also lets Verilog hold C++, and call any C function.
        """
        text = self.simulator.preprocess(self.stage.files, self.cancel)
        if text is None:
            return "a macro"
        if native := _NATIVE.search(text):
            return "a DPI import" if native.group().startswith("import") else native.group()
        for task, name, rest in _WRITES.findall(text):
            reads = task == "$fopenr" or (task == "$fopen" and re.fullmatch(r'[^,"]*,\s*"rb?"\s*\)\s*', rest))
            if not reads and (not name or re.search(r"^[/~]|\.\.|[\\:]", name)):
                return str(task)
        return None

    def run(
        self,
        plusargs: Sequence[str] = (),
        dump: bool = False,
        work_seconds: float | None = None,
        until: Callable[[bytes], bool] | None = None,
    ) -> ProcessResult:
        settings = self.simulator.settings
        ours = ["+verilator+rand+reset+2", "+verilator+seed+1", "+verilator+error+limit+1000000"]
        command = [str(self.folder / _PROGRAM), *ours, *self.plusargs(plusargs)]
        caps = settings.simulate_seconds, settings.memory_mb, settings.output_mb, settings.jobs
        limits, environment = Limits(*caps, work_seconds=work_seconds), self.simulator.toolchain.environment
        finished = runner.run(command, self.run_folder, limits, self.cancel, until, environment)
        stalled = finished.code and re.search(r"did not converge", finished.output[-1000:])
        return replace(
            finished,
            output=self.stage.translate(plain_output(finished.output, _TOP)),
            limit="stall" if stalled else finished.limit,
            work_seconds=finished.work_seconds + self.compiled.work_seconds,
        )
