"""Finding the files that define the modules and headers that a design names."""

import os
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

from autochip_lsp.design.design_file import Design
from autochip_lsp.design.project import Unit, units_of
from autochip_lsp.design.workspace import HEADER_SUFFIXES, SOURCE_SUFFIXES, Workspace, canonical, files_in, files_under
from autochip_lsp.errors import SetupError
from autochip_lsp.verilog import scanner
from autochip_lsp.verilog.module_interface import interface, mentioned
from autochip_lsp.verilog.parser import is_keyword, parse

_MAX_SPARE_FILES = 48


class Library:
    """Grows as files are added. The first definition of a name is the one that counts."""

    def __init__(
        self, design: Design, workspace: Workspace, include_folders: list[Path], defines: dict[str, str]
    ) -> None:
        self.design, self.workspace = design, workspace
        self.root = workspace.root_of(design.path)
        self.include_folders = include_folders
        self.macros = dict(defines)
        self.texts: dict[Path, str] = {}
        self.units: dict[str, Unit] = {}
        self.includes: dict[tuple[Path, str], Path] = {}
        self.absent: set[Path] = set()
        self.near = [design.path.parent]

    def add(self, path: Path) -> None:
        """Take in a file and all that it includes."""
        if path in self.texts:
            return
        text = self.texts[path] = self.design.text if path == self.design.path else self.workspace.read(path)
        self.macros = scanner.macros(text) | self.macros
        for include in scanner.includes(text):
            if target := self._included(path, include.name):
                self.includes[path, include.name] = target
                self.add(target)
        for unit in units_of(path, text):
            if unit.name != self.design.name and unit.name not in self.units:
                uses = self.uses(path, text[unit.start : unit.end]) - {unit.name}
                self.units[unit.name] = Unit(unit.name, path, unit.start, unit.end, uses)

    def uses(self, path: Path, text: str) -> frozenset[str]:
        """What a module's text mentions, in the fragments that it includes too."""
        targets = [self.includes.get((path, include.name)) for include in scanner.includes(text)]
        names = mentioned(text).union(*(mentioned(self.texts[target]) for target in targets if target))
        return frozenset(names | {body for use in scanner.macro_uses(text) if (body := self.macros.get(use))})

    def resolve(self, path: Path, text: str, folders: Iterable[Path] = ()) -> None:
        """Add the neighbours that a text needs, and theirs. Only a real instance is worth a walk of the project."""
        folders = list(dict.fromkeys([*self.near, *folders]))
        waiting, asked = [(path, text)], {self.design.name}
        for at, piece in waiting:
            for name in sorted(self.uses(at, piece) - asked):
                asked.add(name)
                if (
                    self.workspace.neighbours
                    and name not in self.units
                    and name.isidentifier()
                    and not is_keyword(name)
                ):
                    places: Iterable[Path] = chain(*(files_in(folder, SOURCE_SUFFIXES) for folder in folders))
                    if not self._take(name, at, places) and self._is_needed(name, piece):
                        self._take(name, at, self._far(SOURCE_SUFFIXES))
                if unit := self.units.get(name):
                    waiting.append((unit.path, self.texts[unit.path][unit.start : unit.end]))

    def add_spares(self) -> None:
        """Siblings that nothing needs yet, but that a candidate may instantiate or include."""
        folder = self.design.path.parent
        headers = [path for place in (folder, *self.include_folders) for path in files_in(place, HEADER_SUFFIXES)]
        siblings = files_in(folder, SOURCE_SUFFIXES)
        named = [path for path in siblings if path.stem in self.design.spec]
        for path in [*named, *headers[:_MAX_SPARE_FILES], *(siblings if len(siblings) <= _MAX_SPARE_FILES else ())]:
            try:
                if path.stat().st_size < 100_000:
                    self.add(path)
                    if path in headers:
                        self.includes.setdefault((self.design.path, path.name), path)
            except (OSError, SetupError):
                continue

    def _is_needed(self, name: str, text: str) -> bool:
        """Whether the name is a package's, or an instance's: one that slang sees, or one with named ports."""
        shape = rf"\b{re.escape(name)}\s*(?:::|#\s*\(\s*\.|\s{scanner.NAME}\s*\(\s*\.)"
        return bool(re.search(shape, scanner.code(text))) or any(i.module == name for i in interface(text).instances)

    def _take(self, name: str, user: Path, places: Iterable[Path]) -> bool:
        holders = [path for path in dict.fromkeys(places) if name in self.workspace.defined_in(path)]
        if not holders:
            return False

        def rank(path: Path) -> tuple[bool, int, bool, int]:
            broken = len(holders) > 1 and parse(self.workspace.read(path)).errors > 0
            distance = len(Path(os.path.relpath(path, user.parent)).parts)
            return broken and path.stem != name, distance, path.stem != name, len(path.name)

        self.add(min(holders, key=rank))
        return True

    def _far(self, suffixes: tuple[str, ...]) -> Iterator[Path]:
        """The whole project; without a marked root, the folder that holds both design and testbench."""
        shared = Path(os.path.commonpath(self.near)) if len({folder.anchor for folder in self.near}) == 1 else self.root
        wider = self.root == self.design.path.parent and shared in self.root.parents[:2] and len(shared.parts) > 2
        return files_under(shared if wider else self.root, suffixes)

    def _included(self, path: Path, name: str) -> Path | None:
        if name.startswith("`"):
            name = self.macros.get(name[1:], "").strip('"')
        name = name.replace("\\", "/")
        if not name or "\0" in name:
            return None
        for folder in dict.fromkeys([path.parent, *self.include_folders, *self.near, self.root]):
            if self.workspace.exists(folder / name) or canonical(folder / name) == self.design.path:
                return canonical(folder / name)
        elsewhere = [other for other in self._far((Path(name).name.lower(),)) if other.as_posix().endswith(f"/{name}")]
        if len(elsewhere) == 1:
            return elsewhere[0]
        self.absent.add(canonical(path.parent / name))
        return None
