"""A set of bugs in the user's own clones of real projects, read from a JSON file.

The file lists tests: `{repository, commit, design, module, testbench, directives, bugs}`. The clone is the folder
named by `folder`, or else by the repository's last part. A bug is `{name, file, lines, fix_commit, kind, edits}`, where
each edit is `[byte offset, bytes to remove, text to insert]`. A bug with a `fix_commit` is a real one, put back.
A third of the projects, chosen by a hash of their names, are set aside, unless a test has its own `set_aside`.
"""

import argparse
import hashlib
import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from autochip_lsp.design.project import Project
from autochip_lsp.design.target import open_project
from autochip_lsp.design.workspace import Workspace, canonical
from autochip_lsp.settings import Settings
from autochip_lsp.verilog import scanner

SETTINGS = Settings(compile_seconds=30, simulate_seconds=60, stall_seconds=1, memory_mb=1024, history=False)
ByteEdit = tuple[int, int, str]


@dataclass(frozen=True)
class RealTest:
    """One testbench of a project, with the design under it."""

    repository: str
    root: Path
    design: Path
    module: str
    testbench: tuple[Path, ...]
    directives: tuple[str, ...]
    set_aside: bool
    """Whether nothing is tuned on the project."""

    def texts(self, changed: Mapping[Path, str]) -> dict[Path, str]:
        """Return the changed files, and the design with the test's directives on the line of its `module`."""
        text = changed.get(self.design) or decoded(self.design.read_bytes())
        start = next(span.start for span in scanner.modules(text) if span.name == self.module)
        comments = "".join(f"/* {directive} */ " for directive in self.directives)
        return {**changed, self.design: text[:start] + comments + text[start:]}

    def project(self, changed: Mapping[Path, str] | None = None) -> Project:
        """Return the snapshot with these files as unsaved buffers. The clone is never written."""
        workspace = Workspace(self.texts(changed or {}), (self.root,))
        return open_project(self.design, workspace, self.module, {"testbench": self.testbench})


@dataclass(frozen=True)
class RealBug:
    test: RealTest
    name: str
    kind: str
    file: Path
    lines: tuple[int, ...]
    """The faulty lines of the buggy text. For missing code, the lines on either side of the gap."""
    real: bool
    edits: tuple[ByteEdit, ...]

    @property
    def original(self) -> str:
        return decoded(self.file.read_bytes())

    @property
    def buggy(self) -> str:
        return decoded(edited(self.file.read_bytes(), self.edits))

    def project(self) -> Project:
        return self.test.project({self.file: self.buggy})


def decoded(data: bytes) -> str:
    return data.decode("utf-8", "replace")


def edited(data: bytes, edits: Sequence[ByteEdit]) -> bytes:
    for offset, removed, text in sorted(edits, reverse=True):
        data = data[:offset] + text.encode() + data[offset + removed :]
    return data


def read_test(entry: Mapping[str, Any], clones: Path) -> RealTest:
    root = canonical(clones / entry.get("folder", entry["repository"].split("/")[-1]))
    testbench = tuple(root / name for name in entry["testbench"])
    directives = tuple(entry.get("directives", ()))
    aside = entry.get("set_aside", hashlib.sha256(entry["repository"].encode()).digest()[0] % 3 == 0)
    return RealTest(entry["repository"], root, root / entry["design"], entry["module"], testbench, directives, aside)


def read_bugs(listing: Path, clones: Path) -> list[RealBug]:
    found = []
    for entry in json.loads(listing.read_text()):
        test = read_test(entry, clones)
        for bug in entry.get("bugs", ()):
            real, edits = bool(bug["fix_commit"]), tuple((at, count, text) for at, count, text in bug["edits"])
            kind = bug.get("kind", "real" if real else "seeded")
            found.append(RealBug(test, bug["name"], kind, test.root / bug["file"], tuple(bug["lines"]), real, edits))
    return found


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("listing", type=Path, help="the JSON file of tests and bugs")
    parser.add_argument("clones", type=Path, help="the folder that holds the clones, each at its listed commit")
    parser.add_argument("--part", choices=("all", "tuning", "set-aside"), default="all")
    parser.add_argument("--only", default="", metavar="REGEX", help="only bugs whose names match")


def chosen_bugs(arguments: argparse.Namespace) -> list[RealBug]:
    """Return the bugs that the arguments of `add_arguments` ask for."""
    parts = {"all": (False, True), "tuning": (False,), "set-aside": (True,)}[arguments.part]
    found = read_bugs(arguments.listing, arguments.clones)
    return [bug for bug in found if bug.test.set_aside in parts and re.search(arguments.only, bug.name)]
