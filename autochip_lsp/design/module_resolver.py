"""Finding the files that define the modules and headers that a design names."""

import os
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from itertools import chain
from pathlib import Path

from autochip_lsp.design import layout
from autochip_lsp.design.design_file import Design
from autochip_lsp.design.file_scan import indexed
from autochip_lsp.design.index import Index
from autochip_lsp.design.project import Unit, units_of, uses_of
from autochip_lsp.design.workspace import HEADER_SUFFIXES, SOURCE_SUFFIXES, canonical, files_ending_in, files_in
from autochip_lsp.errors import SetupError
from autochip_lsp.text.diagnostic import Diagnostic, Place
from autochip_lsp.verilog import scanner
from autochip_lsp.verilog.module_interface import interface
from autochip_lsp.verilog.parser import is_keyword, parse

_MAX_SPARE_FILES = 48
_MAX_SCRIPTS = 200


class Library:
    """Grows as files are added. The first definition of a name is the one that counts."""

    def __init__(
        self,
        design: Design,
        index: Index,
        include_folders: list[Path],
        defines: dict[str, str],
        testbench: Sequence[Path] = (),
    ) -> None:
        self.design, self.index, self.workspace, self._testbench = design, index, index.workspace, testbench
        self.root = self.workspace.root_of(design.path)
        self.include_folders = include_folders
        self.macros = dict(defines)
        self.texts: dict[Path, str] = {}
        self.units: dict[str, Unit] = {}
        self.includes: dict[tuple[Path, str], Path] = {}
        self.absent: set[Path] = set()
        self.near = [design.path.parent, *(path.parent for path in testbench)]
        self.undefined: set[str] = set()
        self.choices: dict[str, Diagnostic] = {}
        """For each name with several definitions, a note of the one that was taken."""
        self.ties: dict[str, Diagnostic] = {}
        """For each name with definitions between which nothing decides, the error."""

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
        return uses_of(text, path, self.texts, self.includes, self.macros)

    def resolve(self, path: Path, text: str, folders: Iterable[Path] = ()) -> None:
        """Add the neighbours that a text needs, and theirs. Only a real instance is worth a walk of the project."""
        libraries = list(folders)
        folders = list(dict.fromkeys([*self.near, *libraries]))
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
                    # The simulator looks in library folders for a file of the module's name, and nowhere else.
                    named = [folder / f"{name}{suffix}" for folder in libraries for suffix in SOURCE_SUFFIXES]
                    taken = any(self._take(name, at, [canonical(one)]) for one in named if one.is_file())
                    if not (taken or self._take(name, at, places)) and self._is_needed(name, piece):
                        self._take(name, at, self.index.holders(name))
                        self.undefined |= {name} - self.units.keys()
                if (
                    name in self.ties
                    and f"{name}::" not in piece
                    and not any(i.module == name and not i.conditional for i in interface(piece).instances)
                ):
                    # It stands under a condition, and may never be compiled.
                    self.choices[name] = replace(self.ties.pop(name), severity="information")
                if unit := self.units.get(name):
                    waiting.append((unit.path, self.texts[unit.path][unit.start : unit.end]))

    def require(self, name: str, folders: Iterable[Path] = ()) -> None:
        """Add a module that nothing instantiates, with all that it needs."""
        self.resolve(self.design.path, f"module needs; {name} root (.any()); endmodule", folders)

    def add_spares(self) -> None:
        """Add the siblings that nothing needs yet, but that a candidate may instantiate or include."""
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
        """Return True if the name is a package's, or an instance's: one that slang sees, or one with named ports."""
        shape = rf"\b{re.escape(name)}\s*(?:::|#\s*\(\s*\.|\s{scanner.NAME}\s*\(\s*\.)"
        return bool(re.search(shape, scanner.code(text))) or any(i.module == name for i in interface(text).instances)

    def _take(self, name: str, user: Path, places: Iterable[Path]) -> bool:
        """Add the definition that a person would choose among these files. Return False if none has one."""
        holders = [path for path in dict.fromkeys(places) if name in indexed(path, self.workspace).defined]
        if len(others := self.index.holders(name) if holders else []) > 1:
            # Vivado's wizard leaves empty modules behind.
            real = [path for path in (*holders, *others) if not self._is_empty(name, path)]
            holders = [path for path in holders if path in real] if real else holders
            holders += self._behind_stand_ins(name, user, holders, real)
        if len(holders) > 1:
            ranks = {path: self._rank(name, path, user) for path in holders}
            holders.sort(key=lambda path: (ranks[path], len(path.name)))
            self._explain_choice(name, holders, ranks)
        if holders:
            self.add(holders[0])
        return bool(holders)

    def _behind_stand_ins(self, name: str, user: Path, holders: list[Path], others: list[Path]) -> list[Path]:
        """Return the design's own definitions, where the nearest are stubs or copies in the testbench's folder.

        One that needs a vendor's cell is left out, since the stub is then there for that reason.
        """
        root = self.index.root
        if not holders or not all(layout.in_test_folder(path, root) for path in holders):
            return []

        def can_be_built(path: Path) -> bool:
            return all(self.index.holders(one.module) for one in interface(self.workspace.read(path), name).instances)

        nearest = max(layout.closeness(user, path) for path in holders)
        own = (path for path in others if not layout.in_test_folder(path, root) and not layout.is_leftover(path, root))
        return [path for path in own if layout.closeness(user, path) >= nearest and can_be_built(path)]

    def _rank(self, name: str, path: Path, user: Path) -> tuple[int, ...]:
        facts, root = indexed(path, self.workspace), self.index.root
        broken = path.stem != name and parse(self.workspace.read(path)).errors > 0
        holds_another_test = path != user and any(
            not module.has_ports and module.name != name for module in facts.modules
        )
        return (
            broken,
            path.stem != name and layout.is_leftover(path, root),
            layout.is_leftover(path.with_name("any.v"), user.parent),
            self._lacks_a_port(name, path, user),
            -layout.closeness(user, path),
            layout.in_test_folder(path, root),
            path.parent != user.parent,
            not any(re.search(rf"(?<![\w.-]){re.escape(path.name)}\b", script) for script in self._scripts),
            len(Path(os.path.relpath(path, user.parent)).parts),
            path.stem != name,
            holds_another_test,
        )

    def _is_empty(self, name: str, path: Path) -> bool:
        modules = [module for module in indexed(path, self.workspace).modules if module.name == name]
        return any(
            not (module.has_ports or module.acts or module.instantiates or self.index.uses(module))
            for module in modules
        )

    def _lacks_a_port(self, name: str, path: Path, user: Path) -> bool:
        """Return True if `user` connects a port by a name that this definition does not have."""
        text = self.texts.get(user, "")
        bodies = (text[span.start : span.end] for span in scanner.modules(text))
        instances = (one for body in bodies for one in interface(body).instances if one.module == name)
        wanted = {connection.port for one in instances for connection in one.connections if connection.port}
        return not wanted <= scanner.words(self.workspace.read(path))

    @cached_property
    def _scripts(self) -> list[str]:
        """The project's Makefiles, scripts and lists that name the testbench."""
        texts = []
        for path in self.index.build_files[:_MAX_SCRIPTS] if self._testbench else ():
            with suppress(SetupError):
                texts.append(self.workspace.read(path))
        return [text for text in texts if any(path.name in text for path in self._testbench)]

    def _explain_choice(self, name: str, holders: list[Path], ranks: dict[Path, tuple[int, ...]]) -> None:
        def content(path: Path) -> str:
            text = self.workspace.read(path)
            return next(
                (scanner.fingerprint(text[u.start : u.end]) for u in units_of(path, text) if u.name == name), ""
            )

        best = holders[0]
        if not (others := [path for path in holders[1:] if content(path) != content(best)]):
            return
        first, second = (layout.shown(path, self.index.root) for path in (best, others[0]))
        related = tuple((Place(path), f"A definition of `{name}`") for path in (best, *others[:8]))
        cure = "Name the one that you mean with @sources."
        if ranks[best] == ranks[others[0]] and not (
            others[0].stem.startswith(best.stem) and others[0].stem != best.stem
        ):
            message = f"`{name}` is defined in both {first} and {second}, and nothing decides between them. {cure}"
            self.ties[name] = Diagnostic(self.design.place, "error", "ambiguous-module", message, related)
        else:
            message = f"`{name}` is taken from {first}, and not from {second}. {cure}"
            self.choices[name] = Diagnostic(self.design.place, "information", "chosen-module", message, related)

    def _included(self, path: Path, name: str) -> Path | None:
        if name.startswith("`"):
            name = self.macros.get(name[1:], "").strip('"')
        name = name.replace("\\", "/")
        if not name or "\0" in name:
            return None
        for folder in dict.fromkeys([path.parent, *self.include_folders, *self.near, self.root]):
            if self.workspace.exists(folder / name) or canonical(folder / name) == self.design.path:
                return canonical(folder / name)
        elsewhere = files_ending_in(self.index.root, name)
        nearest = max((layout.closeness(path, other) for other in elsewhere), default=0)
        elsewhere = [other for other in elsewhere if layout.closeness(path, other) == nearest]
        if len(elsewhere) == 1:
            return elsewhere[0]
        self.absent.add(canonical(path.parent / name))
        return None
