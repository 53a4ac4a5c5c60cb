"""The workspace index: which files define and use each module, package and macro, and which hold tests.

A file is scanned once for each version of it, so the index follows changes with no watcher. Only the listing of a large
project is reused, for a moment.
"""

import time
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from autochip_lsp.design import layout
from autochip_lsp.design.file_scan import IndexedFile, IndexedModule, indexed_files
from autochip_lsp.design.workspace import HEADER_SUFFIXES, LIST_SUFFIXES, SOURCE_SUFFIXES, Workspace, files_in, walk

MAX_SOURCE_FILES = 5000
_BUILD_FILES = (
    *LIST_SUFFIXES,
    ".core",
    ".mk",
    "makefile",
    ".do",
    ".tcl",
    ".sh",
    ".bat",
    ".ps1",
    "readme.md",
    ".ys",
)
_SUFFIXES = (*SOURCE_SUFFIXES, *HEADER_SUFFIXES, *_BUILD_FILES, ".py")
_LARGE_PROJECT_FILES = 500
_REUSE_SECONDS = 2.0


@dataclass
class Index:
    """The index of the project around `path`, as of its first use."""

    path: Path
    workspace: Workspace
    also: list[Path] = field(default_factory=list)
    """Files that belong to the project wherever they lie, such as a testbench that the user named."""

    @cached_property
    def root(self) -> Path:
        """The project's marked root; with no mark, the folder above `rtl/`, `sim/` and their like."""
        if marked := self.workspace.marked_root(self.path):
            return marked
        home = layout.home_of(self.path)
        shared = [folder for folder in self.path.parents[:3] if all(p.is_relative_to(folder) for p in self.also)]
        return shared[0] if shared and shared[0] in home.parents and len(shared[0].parts) > 2 else home

    @property
    def limited_to(self) -> Path | None:
        """The folder that was indexed in place of a project that is too large."""
        return self._listing[1]

    @cached_property
    def files(self) -> Mapping[Path, IndexedFile]:
        here = self.path.parent
        folders = dict.fromkeys([here, *(here.parent / name for name in layout.TEST_FOLDERS)])
        near = [path for folder in folders for path in files_in(folder, SOURCE_SUFFIXES)]
        unsaved = [path for path in self.workspace.buffers if path.is_relative_to(self.root) or path.parent in folders]
        paths = dict.fromkeys([*self._listing[0], *near, *unsaved, *self.also])
        verilog = (*SOURCE_SUFFIXES, *HEADER_SUFFIXES)
        return indexed_files(self.root, [path for path in paths if path.suffix.lower() in verilog], self.workspace)

    @cached_property
    def build_files(self) -> list[Path]:
        """The file lists, Makefiles and scripts. They are read as text, and never run."""
        return [path for path in self._listing[0] if path.name.lower().endswith(_BUILD_FILES)]

    @cached_property
    def python_files(self) -> list[Path]:
        return [path for path in self._listing[0] if path.suffix == ".py"]

    def holders(self, name: str) -> list[Path]:
        """Return the files that define a module, package, interface or primitive."""
        return self._holders.get(name, [])

    def macro_holders(self, name: str) -> list[Path]:
        return [path for path, file in self.files.items() if name in file.macros]

    def users(self, name: str) -> list[IndexedModule]:
        """Return the modules that may instantiate or import `name`."""
        return self._users.get(name, [])

    def uses(self, module: IndexedModule) -> frozenset[str]:
        """Return the indexed names that a module uses, in the fragments that its file includes too."""
        names = set(module.uses)
        for include in self.files.get(module.path, IndexedFile()).includes:
            names |= self._fragments.get(include.replace("\\", "/").rpartition("/")[2], set())
        return frozenset(name for name in names if name in self._holders and name != module.name)

    def is_test(self, module: IndexedModule) -> bool:
        """Return True for the top of a testbench: it has no ports, drives something, and nothing holds it."""
        if module.has_ports or not (self.uses(module) or module.instantiates):
            return False
        if any(not user.has_ports and user.path.parent == module.path.parent for user in self.users(module.name)):
            return False
        return module.acts or layout.is_test_name(module.name)

    def modules(self) -> Iterator[IndexedModule]:
        return (module for file in self.files.values() for module in file.modules)

    @cached_property
    def _listing(self) -> tuple[list[Path], Path | None]:
        paths, whole = _listed(self.root)
        if whole:
            return paths, None
        nearer = [folder for folder in self.path.parents if self.root in folder.parents]
        best = files_in(self.path.parent, _SUFFIXES)[:MAX_SOURCE_FILES], self.path.parent
        for folder in nearer:
            paths, whole = _listed(folder)
            if not whole:
                break
            best = paths, folder
        return best

    @cached_property
    def _holders(self) -> dict[str, list[Path]]:
        found = defaultdict(list)
        for path, file in self.files.items():
            for name in file.defined:
                found[name].append(path)
        return dict(found)

    @cached_property
    def _fragments(self) -> dict[str, set[str]]:
        found = defaultdict[str, set[str]](set)
        for path, file in self.files.items():
            found[path.name] |= file.mentions
        return dict(found)

    @cached_property
    def _users(self) -> dict[str, list[IndexedModule]]:
        found = defaultdict(list)
        for module in self.modules():
            for name in self.uses(module):
                found[name].append(module)
        return dict(found)


_listings: dict[Path, tuple[float, list[Path], bool]] = {}


def forget_listings() -> None:
    """Make the next index look at the disk again, as it must once a file is known to have come or gone."""
    _listings.clear()


def _listed(folder: Path) -> tuple[list[Path], bool]:
    """Return the files under a folder that the index reads, and whether they are all of them."""
    if (kept := _listings.get(folder)) and time.monotonic() < kept[0]:
        return kept[1:]
    paths, whole = walk(folder, _SUFFIXES)
    whole = whole and sum(path.suffix != ".py" for path in paths) <= MAX_SOURCE_FILES
    if len(paths) > _LARGE_PROJECT_FILES or not whole:
        _listings[folder] = time.monotonic() + _REUSE_SECONDS, paths, whole
    return paths, whole
