"""The scratch copy of a project: what is written, and how its names and lines map back to the user's."""

import os
import re
import shutil
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from autochip_lsp.design.project import DataFile, Project
from autochip_lsp.errors import SetupError
from autochip_lsp.text import edits, lines
from autochip_lsp.text.diagnostic import Place
from autochip_lsp.verilog import scanner
from autochip_lsp.verilog.elaboration import FileSet
from autochip_lsp.verilog.parser import is_legacy
from autochip_lsp.verilog.rewrite.hoist_declarations import declare_before_use
from autochip_lsp.verilog.system_tasks import VENDOR_DUMP, silenced

ROOT = "autochip.v"
_NOWHERE = "autochip-nowhere/"
_LOCATION = re.compile(r"(?:\.[/\\])?autochip_(\d+)\.v(?::(\d+))?")
_PROLOGUE_LINES = 2
_TIME_LITERAL = re.compile(r"(?<![\w$'])\d[\d_.]*[munp]s\b")


@dataclass(frozen=True)
class Stage:
    """Scratch files have plain names, so that no path of the user's reaches a command line or a message."""

    files: FileSet
    root: Path
    contents: dict[str, str]

    def write(self, folder: Path) -> None:
        for name, text in self.contents.items():
            (folder / name).write_bytes(text.encode("utf-8", "replace"))

    def locate(self, name: str, line: int) -> Place | None:
        """Return the user's line for a line of a scratch file."""
        found = _LOCATION.fullmatch(name)
        if not found or int(found.group(1)) >= len(self.files.texts):
            return None
        path, text = list(self.files.texts.items())[int(found.group(1))]
        last = lines.position(text, len(text.rstrip()))[0]
        return Place.of_line(path, text, min(line - _PROLOGUE_LINES, last))

    def translate(self, output: str) -> str:
        """Return a tool's output with the user's file names and line numbers."""

        def original(found: re.Match[str]) -> str:
            place = self.locate(f"autochip_{found.group(1)}.v", int(found.group(2) or 0))
            if place is None:
                return found.group()
            name = place.file.relative_to(self.root) if place.file.is_relative_to(self.root) else place.file.name
            return f"{name}:{place.line}" if found.group(2) else str(name)

        return _LOCATION.sub(original, output).replace(_NOWHERE, "") if "autochip" in output else output


def stage(project: Project, files: FileSet, icarus: int, paper: bool = False, extra: str = "") -> Stage:
    """Return the scratch files to compile.

    `extra` is SystemVerilog of our own, compiled last. With `paper`, files are compiled as the paper did.
    """
    names = {path: f"autochip_{number}.v" for number, path in enumerate(files.texts)}
    # A file with modules that another includes is compiled once, even if every `include of it is under a false `ifdef.
    guarded = [path for path, text in files.texts.items() if path not in files.roots and scanner.modules(text)]
    contents = {}
    for path, text in files.texts.items():
        legacy = not paper and path.suffix.lower() != ".sv" and bool(scanner.modules(text)) and is_legacy(text)
        text = _mended(text, project.bench_modules) if icarus >= 13 else text
        text = lines.with_newline(_rewritten(path, text, files, names)).replace("\f", " ")
        standard = project.options.standard if path in project.texts and path not in project.copies else ""
        standard = standard or ("1364-2005" if legacy else "")
        mark = names[path].removesuffix(".v").upper()
        opening = [f"`ifndef {mark}" if path in guarded else "", f'`begin_keywords "{standard}"' if standard else ""]
        closing = ["`end_keywords" if standard else "", f"`define {mark}\n`endif" if path in guarded else ""]
        contents[names[path]] = "\n".join([*opening, text, *closing, ""])
    in_order = [*(path for path in project.testbench if path in files.texts), *files.texts]
    stated = (scanner.timescale(files.texts[path]) for path in in_order)
    timescale = project.options.timescale or next(filter(None, stated), None)
    benches = (scanner.code(files.texts[path]) for path in project.testbench if path in files.texts)
    if not timescale and any(map(_TIME_LITERAL.search, benches)):
        timescale = "1ns/1ps"  # at the default precision of a second, `#5ns` would be no delay
    fresh = [] if paper else ["`default_nettype wire", *([f"`timescale {timescale}"] if timescale else [])]
    root = [f"`define {name} {value}" for name, value in files.defines.items()]
    for path in (*files.roots, *guarded):
        root += [*fresh, f'`include "{names[path]}"']
    root += [*fresh, extra] if extra else []
    return Stage(files, project.root, contents | {ROOT: "\n".join([*root, ""])})


def _mended(text: str, modules: frozenset[str]) -> str:
    spans = [span for span in scanner.modules(text) if span.name in modules]
    return edits.apply(text, [edits.TextEdit(s.start, s.end, declare_before_use(text[s.start : s.end])) for s in spans])


def _rewritten(path: Path, text: str, files: FileSet, names: dict[Path, str]) -> str:
    changes = []
    for include in scanner.includes(text):
        target = files.includes.get((path, include.name))
        if target in names:
            changes.append(edits.TextEdit(include.start, include.end, f'"{names[target]}"'))
        elif not include.name.startswith("`"):
            changes.append(
                edits.TextEdit(include.start, include.end, f'"{_NOWHERE}{include.name.replace("..", "up")}"')
            )
    if "$stop" in text:
        # Nobody is there to go on from a `$stop`.
        stops = re.finditer(r"(?<![\w$])\$stop\b", scanner.code(text))
        changes += [edits.TextEdit(*found.span(), "$finish") for found in stops]
    changes += silenced(text, VENDOR_DUMP)
    return edits.apply(text, changes)


def copy_data(data: Iterable[DataFile], folder: Path) -> Path:
    """Copy, so that no write reaches the user's file. Returns the folder to run in, deep enough for every `../`."""
    data = list(data)
    depth = max((file.name.split("/").count("..") for file in data), default=0)
    here = folder.joinpath(*["run"] * (depth + 1))
    here.mkdir(parents=True)
    for file in data:
        try:
            (here / file.name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file.path, os.path.normpath(here / file.name))
        except OSError as error:
            raise SetupError(f"Cannot copy the data file {file.path}: {error.strerror}.", "missing-file") from error
    return here
