"""One recorded cocotb simulation, built and run again with the project's own arguments in a copy of the project."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from autochip_lsp import textfile
from autochip_lsp.cancel import Cancel
from autochip_lsp.design.cocotb_project import CompiledSources
from autochip_lsp.design.workspace import walk
from autochip_lsp.settings import Settings
from autochip_lsp.simulators.cocotb.installation import Installation
from autochip_lsp.simulators.cocotb.recipe import HERE, RecordedCall, Simulation
from autochip_lsp.simulators.icarus import compiler_messages, vvp
from autochip_lsp.simulators.icarus.toolchain import find_toolchain
from autochip_lsp.simulators.process import runner
from autochip_lsp.simulators.process.runner import Limits, ProcessResult
from autochip_lsp.simulators.project_copy import ProjectCopy
from autochip_lsp.simulators.simulator import CompilerMessage
from autochip_lsp.simulators.verilator import messages as verilator_messages
from autochip_lsp.simulators.verilator.toolchain import find_verilator

SEED = 1
_SEEDS = ("RANDOM_SEED", "COCOTB_RANDOM_SEED")
_RESULTS = "autochip_results.xml"
_MAX_PYTHON_FILES = 100
_MAX_DATA_BYTES = 8 * 2**20
_WAVES = re.compile(r"-(?:fst|vcd|lxt2?|lx2|none)(?:-\w+)?|--trace")


@dataclass
class CocotbBuild:
    """Call `compile`, and if that gives no error, `run`. It is valid while the copy exists."""

    simulation: Simulation
    copy: ProjectCopy
    cocotb: Installation
    settings: Settings
    cancel: Cancel | None
    module: str = ""
    """The test module to run in place of the flow's own."""

    @property
    def uses_verilator(self) -> bool:
        return self.simulation.compile.program == "verilator"

    @property
    def run_folder(self) -> Path:
        return Path(self._here(self.simulation.run.folder))

    def compile(self) -> tuple[ProcessResult, list[CompilerMessage]]:
        """Return the compiler's result and its messages, both with the user's paths."""
        call, settings = self.simulation.compile, self.settings
        folder, arguments = Path(self._here(call.folder)), list(map(self._here, call.arguments))
        for needed in (folder, self._program.parent):
            needed.mkdir(parents=True, exist_ok=True)
        self._program.unlink(missing_ok=True)
        environment = self._environment(call)
        if self.uses_verilator:
            verilator = find_verilator(settings.verilator)
            makefile = Path(self._here(call.made[1]))
            finished = verilator.build(
                arguments, folder, makefile, self.copy.scratch, settings, self.cancel, environment
            )
            found = verilator_messages.read_messages(finished.output)
        else:
            command = [str(find_toolchain(settings.iverilog).iverilog), f"-M{self._dependencies}", *arguments]
            limits = Limits(settings.compile_seconds, settings.memory_mb, settings.output_mb, settings.jobs)
            finished = runner.run(command, folder, limits, self.cancel, environment=environment)
            failed = bool(finished.code) or "Include file " in finished.output or not self._program.exists()
            finished = replace(finished, code=int(failed))
            found = compiler_messages.read_messages(finished.output[:500_000], failed)
        found = [replace(m, text=self.copy.restored(m.text)) for m in found]
        located = [replace(m, file=str(self.copy.outside(folder / m.file))) if m.file else m for m in found]
        return replace(finished, output=self.copy.restored(finished.output)), located

    def has(self, module: str, path: Path) -> bool:
        """Return True if the compiler read our copy of this file, and did not leave the module out."""
        if self.copy.inside(path) not in self._files_read():
            return False
        return self.uses_verilator or bool(vvp.instance_paths(self._program.read_bytes().decode("latin-1"), module))

    def _files_read(self) -> list[Path]:
        if self.uses_verilator:
            listed = next(self._program.parent.glob("*__ver.d"), None)
            names = listed.read_text().partition(" : ")[2].split() if listed else []
            names = [name for name in names if re.search(r"\.s?vh?$", name) and "/include/verilated" not in name]
        else:
            names = os.fsdecode(self._dependencies.read_bytes()).splitlines() if self._dependencies.exists() else []
        paths = (Path(self._here(self.simulation.compile.folder), name).resolve() for name in names)
        return [path for path in dict.fromkeys(paths) if path.is_file()]

    def sources(self) -> CompiledSources:
        call = self.simulation.compile
        folder, words = Path(self._here(call.folder)), list(map(self._here, call.arguments))
        for flag, name in zip(list(words), words[1:], strict=False):
            if flag in ("-f", "-c", "-F") and (folder / name).is_file():
                words += os.fsdecode((folder / name).read_bytes()).split()
        line = re.sub(r"(?m)^(-[DPIG]|--timescale)\n", r"\1", "\n".join(words))
        defines = re.findall(r"(?m)^(?:-D|\+define\+)(\w+)(=?)(.*)", line)
        folders = re.findall(r"(?m)^(?:-I|\+incdir\+)(.+)", line)
        scales = re.findall(r"(?m)^(?:\+timescale\+|--timescale)(\d.+)", line)
        read = tuple(map(self.copy.outside, self._files_read()))
        return CompiledSources(
            read,
            {path: textfile.read(self.copy.inside(path)).text for path in read if not path.exists()},
            self.copy.outside(self.run_folder),
            tuple(self.copy.outside(folder / name) for name in folders),
            {name: value if equals else "1" for name, equals, value in defines},
            dict(re.findall(r"(?m)^(?:-P\w+\.|\+parameter\+\w+\.|-G)(\w+)=(.+)", line)),
            scales[-1] if scales else "",
        )

    def run(
        self,
        seed: int | None = None,
        variables: Mapping[str, str] = {},
        work_seconds: float | None = None,
        until: Callable[[bytes], bool] | None = None,
    ) -> tuple[ProcessResult, bytes | None]:
        """Return the run and its JUnit file. With no `seed` it is the project's own, or else `SEED`."""
        call, settings, results = self.simulation.run, self.settings, self.copy.scratch / _RESULTS
        arguments = [self._here(word) for word in call.arguments if not _WAVES.fullmatch(word)]
        environment = self._environment(call)
        pinned = next(filter(None, map(environment.get, _SEEDS)), str(SEED)) if seed is None else str(seed)
        newer = "COCOTB_TEST_MODULES" in environment and not self.cocotb.version.startswith("1.")
        environment = {name: value for name, value in environment.items() if name not in _SEEDS}
        environment |= {_SEEDS[newer]: pinned, "COCOTB_RESULTS_FILE": str(results), "PYTHONHASHSEED": "0"}
        environment |= {"COCOTB_ANSI_OUTPUT": "0", "PYTHONUNBUFFERED": "1", **variables}
        if self.module:
            environment["COCOTB_TEST_MODULES" if newer else "MODULE"] = self.module
        if self.uses_verilator:
            command = [str(self._program), *arguments]
        else:
            command = [str(find_toolchain(settings.iverilog).vvp), *arguments, "-none"]
        self.run_folder.mkdir(parents=True, exist_ok=True)
        results.unlink(missing_ok=True)
        caps = settings.simulate_seconds, settings.memory_mb, settings.output_mb, settings.jobs
        limits = Limits(*caps, work_seconds=work_seconds)
        finished = runner.run(command, self.run_folder, limits, self.cancel, until, environment)
        junit = (
            self.copy.restored(results.read_bytes().decode("utf-8", "replace")).encode() if results.exists() else None
        )
        return replace(finished, output=self.copy.restored(finished.output)), junit

    @property
    def python_path(self) -> list[str]:
        return list(filter(None, self._environment(self.simulation.run).get("PYTHONPATH", "").split(os.pathsep)))

    @cached_property
    def python(self) -> dict[Path, str]:
        """The project's own Python that the tests use, by the user's paths."""
        folders = [(self.run_folder / name).resolve() for name in ("", *self.python_path)]
        folders = [folder for folder in dict.fromkeys(folders) if folder.is_relative_to(self.copy.root)]
        files = defaultdict[str, list[Path]](list)
        for file in (file for folder in (*folders, self.copy.root) for file in walk(folder, [".py"])[0]):
            files[file.stem].append(file)
        found: dict[Path, str] = {}
        for name in (names := [*self.simulation.modules, self.module]):
            tail = tuple(name.split("."))
            path = next((path for path in files[tail[-1]] if path.with_suffix("").parts[-len(tail) :] == tail), None)
            if path and path.is_relative_to(self.copy.root) and len(found) < _MAX_PYTHON_FILES:
                text = found[self.copy.outside(path)] = textfile.read(path).text
                imports = " ".join(re.findall(r"(?m)^\s*(?:from|import)\s+(.*)", text))
                names += [word for word in dict.fromkeys(re.findall(r"\w+", imports)) if word not in names]
        return found

    def generated_data(self) -> dict[str, bytes]:
        """Return the files that the flow made for `$readmem`, by their path from where the simulation runs."""
        made = walk(self.run_folder, [".hex", ".mem", ".bin", ".dat", ".txt"])[0]
        made = [path for path in made if not self.copy.outside(path).exists() and path.stat().st_size < _MAX_DATA_BYTES]
        return {path.relative_to(self.run_folder).as_posix(): path.read_bytes() for path in made}

    @property
    def _program(self) -> Path:
        return Path(self._here(self.simulation.compile.made[0]))

    @property
    def _dependencies(self) -> Path:
        return self.copy.scratch / "autochip_dependencies"

    def _here(self, text: str) -> str:
        return text.replace(HERE, str(self.copy.scratch))

    def _environment(self, call: RecordedCall) -> dict[str, str]:
        inherited = self.copy.environment(self.settings, Path(self._here(call.folder))) | {"PATH": self.cocotb.path}
        if (self.cocotb.programs.parent / "pyvenv.cfg").is_file():
            inherited["VIRTUAL_ENV"] = str(self.cocotb.programs.parent)
        return inherited | {name: self._here(value) for name, value in call.variables.items()}
