"""Finding Icarus Verilog."""

import re
import sys
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from autochip_lsp.errors import SetupError
from autochip_lsp.simulators.process.programs import find_program
from autochip_lsp.simulators.process.runner import Limits, ProcessResult, run
from autochip_lsp.simulators.process.scratch import require_space, scratch_folder

OLDEST = 11
_SPECIAL_TO_A_SHELL = re.compile(r"[\s()&;'$]")
_NOT_STARTED = re.compile(
    r"^(?:/\S*/)?(?:ba|da|z)?sh: .*(?:not found|No such file|Permission denied|cannot execute|Syntax error).*"
    r"|^.*(?:error while loading shared libraries|is not recognized as an internal).*",
    re.MULTILINE,
)
_INSTALL = {
    "darwin": "`brew install icarus-verilog`",
    "win32": "MSYS2's `pacman -S mingw-w64-ucrt-x86_64-iverilog`",
    "linux": "`sudo apt install iverilog`, `sudo dnf install iverilog` or `conda install -c conda-forge iverilog`",
}


@dataclass(frozen=True)
class Toolchain:
    iverilog: Path
    vvp: Path
    version: str

    @property
    def major(self) -> int:
        return int(self.version.partition(".")[0])

    def base_option(self, folder: Path) -> list[str]:
        """Return `-B` with a link in `folder` where it is needed: `iverilog` gives its own path to a shell unquoted."""
        prefix = self.iverilog.resolve().parent.parent
        if sys.platform == "win32" or not _SPECIAL_TO_A_SHELL.search(str(prefix)):
            return []
        for found in (*prefix.glob("lib*/ivl/ivlpp"), *prefix.glob("lib/*/ivl/ivlpp")):
            (folder / "ivl").symlink_to(found.parent)
            return [f"-B{folder / 'ivl'}"]
        return []

    def checked(self, compiled: ProcessResult, folder: Path) -> ProcessResult:
        """Return a compile's result, or raise `SetupError` if it failed through the machine's fault."""
        if not compiled.limit:
            require_space(folder)
            if compiled.code and (found := _NOT_STARTED.search(compiled.output)):
                raise SetupError(
                    f"Icarus Verilog cannot start: {found.group().strip().rstrip('.')}. Install it again, in a folder "
                    "whose path has no spaces, and run `autochip doctor`.",
                    "no-icarus",
                )
        return compiled


def find_toolchain(named: str | None = None) -> Toolchain:
    """Return the Icarus installation. `named` is the user's setting: the `iverilog` program or its folder."""
    wanted = Path(named or "iverilog").expanduser()
    found = find_program(wanted / "iverilog" if named and wanted.is_dir() else wanted)
    if found is None:
        cause = (
            f"The setting `iverilog` names {named}, which is not a program"
            if named
            else "Icarus Verilog is not on PATH"
        )
        cure = _INSTALL.get(sys.platform, _INSTALL["linux"])
        setting = "give its path or folder in the setting `iverilog` (in VS Code, autochip.iverilog)"
        raise SetupError(f"{cause}. Install it with {cure}, or {setting}.", "no-icarus")
    return _inspect(found)


@lru_cache(maxsize=8)
def _inspect(iverilog: Path) -> Toolchain:
    # A program compiled by one version does not run on another's vvp, so it is never taken from elsewhere on PATH.
    name = iverilog.name.lower().replace("iverilog", "vvp")
    vvp = next((found for at in (iverilog.resolve(), iverilog) if (found := find_program(at.parent / name))), None)
    if vvp is None or name == iverilog.name.lower():
        raise SetupError(f"There is no `vvp` beside {iverilog}. Install Icarus Verilog whole.", "no-icarus")
    with scratch_folder() as folder:
        output = run([str(vvp), "-V"], folder, Limits(20, 512, 1, jobs=sys.maxsize)).output
    version = re.search(r"version (\d+\.\d+)", output)
    if version is None or float(version.group(1)) < OLDEST:
        says = output.strip().partition("\n")[0] or "nothing"
        raise SetupError(f"Icarus Verilog {OLDEST} or later is needed, but `{vvp} -V` says: {says}", "no-icarus")
    return Toolchain(iverilog, vvp, version.group(1))
