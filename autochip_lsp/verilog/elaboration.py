"""Several files elaborated together by slang, from memory alone."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pyslang
from pyslang import ast, syntax

from autochip_lsp.text import edits
from autochip_lsp.verilog import scanner
from autochip_lsp.verilog.parser import ascii_only, options, too_complex

_FOLDER = Path("/autochip").absolute()
VIRTUAL_FILE = r"(?:\w:)?[/\\]+autochip[/\\]+\d+"
"""Matches what `__FILE__ stands for in an elaboration."""
_MAX_INCLUSIONS = 500


@dataclass(frozen=True)
class FileSet:
    texts: Mapping[Path, str]
    roots: Sequence[Path]
    """In the order of compilation. The other files are only reached by `include."""
    includes: Mapping[tuple[Path, str], Path] = field(default_factory=dict)
    """From the including file and the name that it gives, to the included file."""
    defines: Mapping[str, str] = field(default_factory=dict)


class Elaboration:
    """`compilation` is slang's, and `locate` maps its locations back. Symbols are valid while this object lives."""

    def __init__(
        self, files: FileSet, tops: Sequence[str] = (), legacy: bool = False, everything: bool = False
    ) -> None:
        """Parse the files and set up their compilation.

        With `everything`, code that these parameters leave out is checked too, as far as it can be.
        """
        self.files = files
        self.manager = pyslang.SourceManager()
        self.manager.setDisableProximatePaths(True)
        self._paths = list(files.texts)
        self.complete = not too_complex("\n".join(files.texts.values())) and _includes_end(files)
        buffers = {
            path: self.manager.assignText(str(_FOLDER / str(number)), self._virtual(path) if self.complete else "")
            for number, path in enumerate(self._paths)
        }
        self._files_of_buffers: dict[int, Path | None] = {}
        bag = options(legacy, files.defines, includes=True)
        try:
            self.tree = syntax.SyntaxTree.fromBuffers([buffers[path] for path in files.roots], self.manager, bag)
        except RuntimeError:  # slang's limit on nesting
            self.complete, self.tree = False, syntax.SyntaxTree.fromText("", self.manager)
        self._tops = list(tops)  # slang keeps views of these strings
        limits = ast.CompilationOptions()
        limits.topModules = set(self._tops)
        limits.maxGenerateSteps, limits.maxInstanceArray, limits.maxInstanceDepth = 4096, 4096, 32
        limits.maxConstexprSteps = 100_000
        limits.defaultTimeScale = pyslang.TimeScale.fromString("1ns/1ns")
        flag = ast.CompilationFlags
        limits.flags = (
            flag.AllowUseBeforeDeclare
            | flag.IgnoreUnknownModules
            | flag.RelaxEnumConversions
            | flag.RelaxStringConversions
            | flag.AllowHierarchicalConst
            | flag.AllowInvalidTop
            | (flag.CheckUninstantiated if everything else flag.None_)
        )
        self.compilation: Any = ast.Compilation(pyslang.Bag([limits]))
        self.compilation.addSyntaxTree(self.tree)

    def locate(self, location: Any) -> tuple[Path, int] | None:
        """Return the file and the offset of a slang location. Inside a macro, that is where the macro is used."""
        location = self.manager.getFullyExpandedLoc(location)
        if (buffer := location.buffer).id not in self._files_of_buffers:
            name = self.manager.getFullPath(buffer).name if buffer else ""
            self._files_of_buffers[buffer.id] = self._paths[int(name)] if name.isdigit() else None
        return (path, location.offset) if (path := self._files_of_buffers[buffer.id]) else None

    def _virtual(self, path: Path) -> str:
        """Return a file's text with each `include naming a buffer, so that slang opens no file. No offset moves."""
        text = self.files.texts[path]
        changes = []
        for include in scanner.includes(text):
            target = self.files.includes.get((path, include.name))
            name = f'"{self._paths.index(target)}"' if target and target in self.files.texts else None
            if name and len(name) <= include.end - include.start:
                changes.append(edits.TextEdit(include.start, include.end, name.ljust(include.end - include.start)))
            else:
                start = text.rindex("`include", 0, include.start)
                changes.append(edits.TextEdit(start, include.end, " " * (include.end - start)))
        return ascii_only(edits.apply(text, changes))


def look_up(scope: Any, name: str) -> Any:
    """Return the symbol of a plain or hierarchical name, or None. It may be a keyword of SystemVerilog, such as `int`."""
    return scope.lookupName(re.sub(r"(?<![\w$])[A-Za-z_][\w$]*", lambda word: f"\\{word[0]} ", name))


def _includes_end(files: FileSet) -> bool:
    """Return True if following every `include ends soon. A file with an `ifndef guard is followed once."""
    waiting, guarded, count = list(files.roots), set(), 0
    while waiting and count < _MAX_INCLUSIONS + len(files.roots):
        path, count = waiting.pop(), count + 1
        text = files.texts.get(path, "")
        if path not in guarded:
            if scanner.has_include_guard(text):
                guarded.add(path)
            waiting += [
                files.includes[path, i.name] for i in scanner.includes(text) if (path, i.name) in files.includes
            ]
    return not waiting
