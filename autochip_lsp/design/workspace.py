"""The files around a design: open buffers over what is on disk."""

import os
import re
from collections import deque
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from autochip_lsp import textfile
from autochip_lsp.design import layout
from autochip_lsp.errors import SetupError
from autochip_lsp.settings import Settings
from autochip_lsp.verilog import scanner

SOURCE_SUFFIXES = (".v", ".sv")
LIST_SUFFIXES = (".f", ".list", ".lst", ".flist", ".vc", ".cmd", ".cf")
HEADER_SUFFIXES = (".vh", ".svh")
SKIPPED_FOLDERS = frozenset({"node_modules", "__pycache__", "site-packages", "obj_dir"})
_MAX_ENTRIES = 20_000


def canonical(path: Path) -> Path:
    """Return the one name of a file, whichever links lead to it."""
    return Path(os.path.realpath(path))


@dataclass(frozen=True)
class Workspace:
    buffers: Mapping[Path, str] = field(default_factory=dict)
    """Unsaved text, by canonical path."""
    folders: tuple[Path, ...] = ()
    file_mb: float = 16
    neighbours: bool = True
    """Whether modules are looked for in files that nothing names. A benchmark keeps its answers in such files."""
    options: tuple[str, ...] = ()
    """The setting `compile_options`."""
    excluded: tuple[str, ...] = ()
    """The setting `exclude`."""

    def exists(self, path: Path) -> bool:
        return os.path.isfile(path) or canonical(path) in self.buffers  # noqa: PTH113 (Path's raises on a long name)

    def read(self, path: Path) -> str:
        if (text := self.buffers.get(path)) is not None:
            return text
        return textfile.read(path, self.file_mb).text

    def defined_in(self, path: Path) -> frozenset[str]:
        """Return the modules, packages and primitives of a file: none, if it cannot be read."""
        try:
            return scanner.defined_names(self.read(path))
        except SetupError:
            return frozenset()

    def root_of(self, path: Path) -> Path:
        """Return the project's folder, or the file's own where none is marked."""
        return self.marked_root(path) or path.parent

    def marked_root(self, path: Path) -> Path | None:
        """Return the nearest folder with an autochip.toml, a repository or an editor's workspace."""
        for folder in path.parents:
            if folder in self.folders or (folder / "autochip.toml").is_file() or (folder / ".git").exists():
                return folder
        return None


def files_in(folder: Path, suffixes: Iterable[str]) -> list[Path]:
    return _listing(str(folder), tuple(suffixes))[0]


def walk(root: Path, suffixes: Iterable[str]) -> tuple[list[Path], bool]:
    """Return the files under a folder, shallow ones first, and False if a huge tree was cut off. Skips hidden folders."""
    waiting, seen, found = deque([str(root)]), 0, []
    while waiting and seen < _MAX_ENTRIES:
        files, folders, entries = _listing(waiting.popleft(), tuple(suffixes))
        seen += entries + 1
        waiting += folders
        found += files
    return found, not waiting


def files_ending_in(root: Path, name: str) -> list[Path]:
    """Return the files under a folder whose paths end as the relative `name` does; backups only if there is no other."""
    tail = "/" + re.sub(r"^(?:\.\.?/)+", "", name)
    paths = [path for path in walk(root, [Path(name).name.lower()])[0] if path.as_posix().endswith(tail)]
    return [path for path in paths if not layout.is_leftover(path, root)] or paths


def _listing(folder: str, suffixes: tuple[str, ...]) -> tuple[list[Path], list[str], int]:
    try:
        with os.scandir(folder) as scan:
            entries = sorted((entry for entry in scan if not entry.name.startswith(".")), key=lambda entry: entry.name)
        files = [
            canonical(Path(entry.path)) if entry.is_symlink() else Path(entry.path)
            for entry in entries
            if entry.name.lower().endswith(suffixes) and entry.is_file()
        ]
        folders = [e.path for e in entries if e.is_dir(follow_symlinks=False) and e.name not in SKIPPED_FOLDERS]
    except OSError:
        return [], [], 0
    return files, folders, len(entries)


def workspace_for(
    settings: Settings, buffers: Mapping[Path, str] | None = None, folders: tuple[Path, ...] = ()
) -> Workspace:
    """Return the workspace that these settings ask for."""
    return Workspace(buffers or {}, folders, settings.file_mb, True, settings.compile_options, settings.exclude)
