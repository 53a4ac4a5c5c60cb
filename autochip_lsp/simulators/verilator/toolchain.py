"""Finding Verilator and its C++ compiler, and building a program with them."""

import os
import re
import shutil
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from pathlib import Path

from autochip_lsp.cancel import Cancel
from autochip_lsp.errors import SetupError
from autochip_lsp.settings import Settings
from autochip_lsp.settings.locations import cache_folder
from autochip_lsp.simulators.process import runner
from autochip_lsp.simulators.process.runner import Limits, ProcessResult
from autochip_lsp.simulators.process.scratch import scratch_folder

INSTALL = "Install Verilator 5 with `conda install -c conda-forge verilator ccache` or `brew install verilator`"
_OLDEST = 5.0
_COMPILER_MB = 4096


@dataclass(frozen=True)
class VerilatorToolchain:
    program: Path
    version: str

    @property
    def path(self) -> str:
        """The user's PATH, and then Verilator's own folder, where conda puts its compiler, make and perl."""
        return os.pathsep.join([os.environ.get("PATH", os.defpath), str(self.program.resolve().parent)])

    @property
    def ccache(self) -> str | None:
        return shutil.which("ccache", path=self.path)

    @property
    def environment(self) -> dict[str, str]:
        kept = ("VERILATOR_ROOT", "HOME", "SYSTEMROOT", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH", "SDKROOT", "CCACHE_DIR")
        return {name: os.environ[name] for name in kept if name in os.environ} | {"PATH": self.path, "LC_ALL": "C"}

    @cached_property
    def compiler(self) -> str:
        """The C++ compiler that its Makefiles call."""
        home = Path(self._ask("--getenv", "VERILATOR_ROOT").strip(), "include", "verilated.mk")
        named = re.search(r"(?m)^CXX\s*\??=\s*(\S+)", home.read_text()) if os.path.isfile(home) else None  # noqa: PTH113
        return named[1] if named else "c++"

    def require_compiler(self) -> None:
        for name in (self.compiler, "make"):
            if not shutil.which(name, path=self.path):
                cure = "Install g++ and make (`sudo apt install g++ make`), or activate the environment that has them."
                raise SetupError(f"Verilator builds C++ with `{name}`, which is not on PATH. {cure}", "no-compiler")

    def cache_variables(self, scratch: Path) -> dict[str, str]:
        """Return the variables with which builds in different scratch folders share their objects."""
        if self.ccache is None:
            return {}
        folder = os.environ.get("CCACHE_DIR") or str(cache_folder("ccache"))
        sloppy = "pch_defines,time_macros,include_file_mtime,include_file_ctime"
        shared = {"CCACHE_BASEDIR": str(scratch), "CCACHE_NOHASHDIR": "1", "CCACHE_SLOPPINESS": sloppy}
        size = {} if "CCACHE_DIR" in os.environ else {"CCACHE_MAXSIZE": "1G"}
        return {"OBJCACHE": self.ccache, "CCACHE_DIR": folder, **shared, **size}

    def build(
        self,
        arguments: Sequence[str],
        folder: Path,
        makefile: Path,
        scratch: Path,
        settings: Settings,
        cancel: Cancel | None,
        environment: Mapping[str, str] = {},
    ) -> ProcessResult:
        """Run Verilator in `folder`, then the `makefile` that it writes, unoptimised. The output is Verilator's."""
        self.require_compiler()
        environment = {**environment, **self.environment, **self.cache_variables(scratch)}
        limits = Limits(
            settings.command_seconds, max(settings.memory_mb, _COMPILER_MB), settings.output_mb, settings.jobs
        )
        command = [str(self.program), *(word for word in arguments if word != "--build")]
        finished = runner.run(command, folder, limits, cancel, environment=environment)
        if finished.code or finished.limit:
            return finished
        fast = [
            "OPT_FAST=-O0",
            "OPT_SLOW=-O0",
            "OPT_GLOBAL=-O0",
            "VM_PARALLEL_BUILDS=0",
            f"OBJCACHE={self.ccache or ''}",
        ]
        make = [shutil.which("make", path=self.path) or "make", "-s", "-f", makefile.name, *fast]
        made = runner.run(make, makefile.parent, limits, cancel, environment=environment)
        errors = [line for line in made.output.splitlines() if re.search("error|undefined|not found", line, re.I)]
        said = f"%Error-CXX: The C++ build failed: {' '.join(errors[:2])[:400]}\n" if made.code else ""
        return replace(made, output=finished.output + said, work_seconds=finished.work_seconds + made.work_seconds)

    def _ask(self, *arguments: str) -> str:
        with scratch_folder() as folder:
            limits = Limits(60, 1024, 1, jobs=sys.maxsize)
            return runner.run([str(self.program), *arguments], folder, limits, environment=self.environment).output


def find_verilator(named: str | None = None) -> VerilatorToolchain:
    """Return the Verilator installation. `named` is the user's setting: the `verilator` program or its folder."""
    wanted = Path(named or "verilator").expanduser()
    found = shutil.which(str(wanted / "verilator" if named and wanted.is_dir() else wanted))
    if found is None:
        cause = (
            f"The setting `verilator` names {named}, which is not a program" if named else "Verilator is not on PATH"
        )
        raise SetupError(f"{cause}. {INSTALL}, or set `verilator` to its path.", "no-verilator")
    return _inspect(Path(found).absolute())


@lru_cache(maxsize=8)
def _inspect(program: Path) -> VerilatorToolchain:
    output = VerilatorToolchain(program, "")._ask("--version")
    version = re.search(r"Verilator (\d+\.\d+)", output)
    if version is None or float(version[1]) < _OLDEST:
        says = output.strip().partition("\n")[0] or "nothing"
        raise SetupError(
            f"Verilator 5 or later is needed, but `{program} --version` says: {says}. {INSTALL}.", "no-verilator"
        )
    return VerilatorToolchain(program, version[1])
