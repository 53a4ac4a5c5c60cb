"""The files around a design: open buffers over what is on disk."""

import os
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from autochip_lsp import textfile
from autochip_lsp.errors import SetupError
from autochip_lsp.verilog import scanner

SOURCE_SUFFIXES = (".v", ".sv")
HEADER_SUFFIXES = (".vh", ".svh")
SKIPPED_FOLDERS = frozenset({"node_modules", "__pycache__", "site-packages", "obj_dir"})
_MAX_ENTRIES = 20_000


def canonical(path: Path) -> Path:
    """One name for each file, whichever links lead to it."""
    return Path(os.path.realpath(path))


@dataclass(frozen=True)
class Workspace:
    buffers: Mapping[Path, str] = field(default_factory=dict)
    """Unsaved text, by canonical path."""
    folders: tuple[Path, ...] = ()
    file_mb: float = 16
    neighbours: bool = True
    """Whether modules are looked for in files that nothing names. A benchmark keeps its answers in such files."""

    def exists(self, path: Path) -> bool:
        return os.path.isfile(path) or canonical(path) in self.buffers  # noqa: PTH113 (Path's raises on a long name)

    def read(self, path: Path) -> str:
        if (text := self.buffers.get(path)) is not None:
            return text
        return textfile.read(path, self.file_mb).text

    def defined_in(self, path: Path) -> frozenset[str]:
        """The modules, packages and primitives of a file; nothing if it cannot be read."""
        if path in self.buffers:
            return defined_names(self.buffers[path])
        try:
            status = path.stat()
            return _defined_on_disk(path, status.st_mtime_ns, status.st_ctime_ns, status.st_size, self.file_mb)
        except (OSError, SetupError):
            return frozenset()

    def root_of(self, path: Path) -> Path:
        """The project's folder: the nearest with an autochip.toml, a repository or an editor's workspace."""
        for folder in path.parents:
            if folder in self.folders or (folder / "autochip.toml").is_file() or (folder / ".git").exists():
                return folder
        return path.parent


def defined_names(text: str) -> frozenset[str]:
    return frozenset({span.name for span in scanner.modules(text)} | scanner.packages(text) | scanner.primitives(text))


@lru_cache(maxsize=8192)
def _defined_on_disk(path: Path, _modified: int, _changed: int, _size: int, limit_mb: float) -> frozenset[str]:
    return defined_names(textfile.read(path, limit_mb).text)


def files_in(folder: Path, suffixes: Iterable[str]) -> list[Path]:
    return _listing(folder, tuple(suffixes))[0]


def files_under(root: Path, suffixes: Iterable[str]) -> Iterator[Path]:
    """Shallow files first. Hidden folders are skipped, and a huge tree is cut off."""
    waiting, seen = deque([root]), 0
    while waiting and seen < _MAX_ENTRIES:
        files, folders, entries = _listing(waiting.popleft(), tuple(suffixes))
        seen += entries + 1
        waiting += folders
        yield from files


def _listing(folder: Path, suffixes: tuple[str, ...]) -> tuple[list[Path], list[Path], int]:
    try:
        with os.scandir(folder) as scan:
            entries = sorted((entry for entry in scan if not entry.name.startswith(".")), key=lambda entry: entry.name)
        files = [
            canonical(Path(entry.path)) if entry.is_symlink() else Path(entry.path)
            for entry in entries
            if entry.name.lower().endswith(suffixes) and entry.is_file()
        ]
        folders = [Path(e.path) for e in entries if e.is_dir(follow_symlinks=False) and e.name not in SKIPPED_FOLDERS]
    except OSError:
        return [], [], 0
    return files, folders, len(entries)
