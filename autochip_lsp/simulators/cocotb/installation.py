"""Finding the Python environment that has cocotb, without running any of it."""

import os
import re
import shutil
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from autochip_lsp.errors import SetupError

_CONFIG = "cocotb-config"


@dataclass(frozen=True)
class Installation:
    programs: Path
    """The folder that has `cocotb-config`."""

    @property
    def python(self) -> list[str]:
        """The command that starts its Python."""
        if (self.programs.parent / "pyvenv.cfg").is_file():
            return [str(self.programs / "python")]
        first = (self.programs / _CONFIG).read_bytes()[:1000].partition(b"\n")[0]
        named = re.fullmatch(rb"#!\s*(/\S*python[\d.]*)\s*", first)
        return [os.fsdecode(named[1]) if named else shutil.which("python3", path=self.path) or "python3"]

    @property
    def path(self) -> str:
        """The PATH as it is with the environment activated."""
        return os.pathsep.join([str(self.programs), os.environ.get("PATH", os.defpath)])

    @property
    def version(self) -> str:
        """The version of cocotb; empty where the packages do not lie beside the programs."""
        found = self.programs.parent.glob("lib/python*/*-packages/cocotb-*.dist-info")
        return next((path.name.removeprefix("cocotb-").removesuffix(".dist-info") for path in found), "")

    def package(self, name: str) -> Path | None:
        """Return the folder of an installed package, if it lies beside the programs."""
        return next(self.programs.parent.glob(f"lib/python*/*-packages/{name.replace('.', '/')}/"), None)

    @property
    def stamp(self) -> tuple[str, int]:
        """A value that changes when cocotb is installed again."""
        return str(self.programs), (self.programs / _CONFIG).stat().st_mtime_ns


def find_cocotb(folder: Path, root: Path) -> Installation:
    """Return the nearest environment in the project, else the active one, else that on PATH, else our own."""
    for programs in _places(folder, root):
        if os.path.isfile(programs / _CONFIG):  # noqa: PTH113 (Path's raises where it may not look)
            return Installation(programs)
    wanted = next((path for above in (folder, root) if (path := above / "requirements.txt").is_file()), None)
    what = f"-r {wanted.relative_to(root)}" if wanted else "cocotb"
    raise SetupError(
        f"cocotb is not installed in the project's environment or on PATH. In {root}, run `python3 -m venv .venv` and "
        f"`.venv/bin/pip install {what}`, or activate the environment that has it.",
        "no-cocotb",
    )


def _places(folder: Path, root: Path) -> Iterator[Path]:
    for above in (folder, *folder.parents):
        if above.is_relative_to(root):
            yield from (mark.parent / "bin" for mark in sorted(above.glob("*/pyvenv.cfg")))
    yield from (Path(prefix, "bin") for name in ("VIRTUAL_ENV", "CONDA_PREFIX") if (prefix := os.environ.get(name)))
    if found := shutil.which(_CONFIG):
        yield Path(found).resolve().parent
    yield Path(sys.prefix, "bin")
