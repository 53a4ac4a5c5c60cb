"""Reading old versions of files from git.

The repository may be a stranger's. Only commands that read objects are used, and they run no hook, filter, pager or
file monitor, write nothing, and fetch nothing.
"""

import os
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from autochip_lsp.cancel import Cancel
from autochip_lsp.errors import SetupError
from autochip_lsp.simulators.process import runner
from autochip_lsp.simulators.process.programs import find_program
from autochip_lsp.simulators.process.runner import Limits
from autochip_lsp.simulators.process.scratch import scratch_folder

STAGED = ""
"""Stands for the index, where a commit is asked for."""
_LIMITS = Limits(seconds=10, memory_mb=2048, output_mb=32, jobs=sys.maxsize)
_OPTIONS = ("--no-pager", "--literal-pathspecs", "-c", "core.fsmonitor=false", "-c", f"core.hooksPath={os.devnull}")
_KEPT_VARIABLES = ("PATH", "HOME", "XDG_CONFIG_HOME", "USERPROFILE", "SYSTEMROOT")
# A partial clone would fetch a missing object, through a command that its config may name.
_ENVIRONMENT = {"GIT_ALLOW_PROTOCOL": "none", "GIT_NO_LAZY_FETCH": "1", "GIT_OPTIONAL_LOCKS": "0", "LC_ALL": "C"}


@dataclass(frozen=True)
class Repository:
    root: Path
    cancel: Cancel | None = None

    @staticmethod
    def holding(path: Path, cancel: Cancel | None = None) -> "Repository | None":
        """Return the repository of a file, or None if it has none or git is not installed."""
        root = next((folder for folder in path.parents if (folder / ".git").exists()), None)
        return Repository(root, cancel) if root and find_program("git") else None

    def commit(self, revision: str) -> str | None:
        """Return the hash of the commit that a revision names."""
        found = self._git("rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}")
        return found.decode().split()[-1] if found and found.strip() else None

    def commits(self, paths: Sequence[Path], most: int) -> list[str]:
        """Return the commits that changed any of the files, from HEAD back."""
        listed = self._git("rev-list", "--first-parent", f"--max-count={most}", "HEAD", "--", *self._names(paths))
        return (listed or b"").decode(errors="replace").split()

    def blobs(self, commit: str, paths: Sequence[Path]) -> dict[Path, str]:
        """Return the hash of each of the files that a commit holds."""
        command = ("ls-files", "--stage") if commit == STAGED else ("ls-tree", commit)
        listed = self._git(command[0], "-z", command[1], "--", *self._names(paths)) or b""
        entries = (entry.partition(b"\t") for entry in listed.split(b"\0") if entry.startswith(b"100"))
        column = 1 if commit == STAGED else 2
        return {self.root / os.fsdecode(name): facts.split()[column].decode() for facts, _, name in entries}

    def read(self, blob: str) -> bytes | None:
        return self._git("cat-file", "blob", blob)

    def _names(self, paths: Sequence[Path]) -> list[str]:
        return [path.relative_to(self.root).as_posix() for path in paths if path.is_relative_to(self.root)]

    def _git(self, *arguments: str) -> bytes | None:
        """Return what the command printed, byte for byte, or None if it failed."""
        command, printed = [str(find_program("git")), "-C", str(self.root), *_OPTIONS, *arguments], bytearray()
        environment = {name: os.environ[name] for name in _KEPT_VARIABLES if name in os.environ} | _ENVIRONMENT

        def keep(piece: bytes) -> bool:
            printed.extend(piece)
            return False

        with scratch_folder() as folder:
            try:
                finished = runner.run(command, folder, _LIMITS, self.cancel, keep, environment)
            except SetupError:
                return None
        return None if finished.code or finished.limit else bytes(printed)
