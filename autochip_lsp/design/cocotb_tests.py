"""Finding a project's cocotb tests by reading its Makefiles and scripts as text. Nothing here runs any of them.

What is read is a guess that serves to choose a test. What the test really compiles is learnt when it first runs.
"""

import glob
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Literal

from autochip_lsp import textfile
from autochip_lsp.design import layout
from autochip_lsp.design.index import Index
from autochip_lsp.design.makefile import UNKNOWN, Makefile, is_makefile
from autochip_lsp.design.workspace import SOURCE_SUFFIXES, Workspace, canonical, files_in
from autochip_lsp.errors import SetupError

Kind = Literal["make", "script", "pytest", "module"]

_MAX_PYTHON_FILES = 400
_MAKE_MARK = re.compile(r"cocotb[-_.]config|cocotb_tools|Makefile\.sim")
_RUNNER_MARK = re.compile(r"\bget_runner\s*\(|\bcocotb_test\.simulator\b|\bfrom\s+cocotb_test\b")
_TEST_MARK = re.compile(r"^\s*@(?:cocotb\.)?(?:test|parametrize)\b|\bTestFactory\s*\(", re.MULTILINE)
_STRING = re.compile(r"""["']([^"'\n]+)["']""")


@dataclass(frozen=True)
class CocotbTest:
    entry: Path
    """What starts it: a Makefile, a runner script, or a test module that has neither."""
    kind: Kind
    top: str = ""
    sources: tuple[Path, ...] = ()
    modules: tuple[str, ...] = ()
    module: str = ""
    """The one test module that the user named, where the flow would run others."""
    root: Path = Path()
    """The folder that is copied for a run."""
    stamps: tuple[tuple[Path, int, int], ...] = ()
    """The entry and the Python beside it, each with its modification time and size."""
    workspace: Workspace = field(default_factory=Workspace, repr=False, compare=False)

    @property
    def named(self) -> Path:
        """The file by which a user would name it."""
        return self.entry.with_name(f"{self.module}.py") if self.module else self.entry


def is_flow_file(path: Path) -> bool:
    """Return True for the name of a Python file or a Makefile."""
    return path.suffix.lower() == ".py" or is_makefile(path)


def cocotb_tests(index: Index) -> list[CocotbTest]:
    """Return the project's tests. A script does not count where a Makefile runs the same test."""
    makefiles = [path for path in index.build_files if is_flow_file(path)]
    scripts = [
        path
        for path in index.python_files
        if layout.is_test_name(path.stem) or "run" in path.stem or layout.in_test_folder(path, index.root)
    ]
    paths = [path for path in (*makefiles, *scripts[:_MAX_PYTHON_FILES]) if not layout.is_leftover(path, index.root)]
    found = [test for path in paths if (test := _read(path)) and test.kind != "module" and (test.top or test.sources)]
    by_make = {(test.entry.parent, name) for test in found if test.kind == "make" for name in (test.top, *test.modules)}
    return [
        t for t in found if t.kind == "make" or not by_make & {(t.entry.parent, t.top), (t.entry.parent, t.entry.stem)}
    ]


def named_test(path: Path, index: Index) -> CocotbTest:
    """Return the test that the user means by a Makefile, a runner script or a test module."""
    index.workspace.read(path)
    test = _read(path)
    if path.suffix.lower() != ".py":
        return test or CocotbTest(path, "make")
    if test is None:
        message = f"{path.name} holds no cocotb test and starts none. For another kind of test, use --command."
        raise SetupError(message, "bad-flow")
    others = sorted(cocotb_tests(index), key=lambda other: -layout.closeness(path, other.entry))
    starters = [other for other in others if path.stem in other.modules and other.entry.parent in path.parents]
    if starters and test.kind == "module":
        return starters[0]
    beside = [other for other in others if other.entry.parent == path.parent and other.kind == "make"]
    if same := [other for other in beside if path.stem in other.modules]:
        return same[0]
    if test.kind == "module" and len(beside) == 1:
        return CocotbTest(beside[0].entry, "make", beside[0].top, beside[0].sources, (path.stem,), path.stem)
    return test


def tests_of(name: str, path: Path, index: Index) -> list[CocotbTest]:
    """Return the tests that reach the module `name` of the file `path`, the nearest first."""
    tests = cocotb_tests(index)
    depths = {name: 0}
    for below in (waiting := [name] if tests else []):
        for user in index.users(below):
            if user.name not in depths:
                depths[user.name] = depths[below] + 1
                waiting.append(user.name)
    rivals = set(index.holders(name)) - {path}

    def reaches(test: CocotbTest) -> bool:
        if path in test.sources:
            return test.top in depths or not index.holders(test.top)
        nearer = any(layout.closeness(test.entry, other) > layout.closeness(test.entry, path) for other in rivals)
        return test.top in depths and not nearer and rivals.isdisjoint(test.sources)

    def rank(test: CocotbTest) -> tuple[object, ...]:
        depth = depths.get(test.top, len(depths))
        return path not in test.sources, depth, test.kind != "make", test.entry.name != "Makefile", test.entry

    return sorted(filter(reaches, tests), key=rank)


def stamps_of(entry: Path) -> tuple[tuple[Path, int, int], ...]:
    paths = dict.fromkeys([entry, *files_in(entry.parent, (".py", ".mk"))])
    return tuple((path, status.st_mtime_ns, status.st_size) for path in paths if (status := _status(path)))


def _status(path: Path) -> os.stat_result | None:
    try:
        return path.stat()
    except OSError:
        return None


def _read(path: Path) -> CocotbTest | None:
    status = _status(path)
    return status and _read_version(path, status.st_mtime_ns, status.st_ctime_ns, status.st_size)


@lru_cache(maxsize=2048)
def _read_version(path: Path, _modified: int, _changed: int, _size: int) -> CocotbTest | None:
    text = _text(path)
    return _script(path, text) if path.suffix.lower() == ".py" else _makefile(path, text)


def _text(path: Path) -> str:
    try:
        return textfile.read(path, 1).text.replace("\r\n", "\n")
    except SetupError:
        return ""


def _makefile(path: Path, text: str) -> CocotbTest | None:
    if "include" not in text:
        return None
    makefile = Makefile(path, {"SIM": "icarus", "TOPLEVEL_LANG": "verilog"})
    if not _MAKE_MARK.search(makefile.text):
        return None
    tops = [word for word in makefile.words("COCOTB_TOPLEVEL", "TOPLEVEL") if word.isidentifier()]
    sources = tuple(_existing(makefile.words("VERILOG_SOURCES"), [path.parent]))
    modules = re.findall(r"[^\s,]+", UNKNOWN.sub("", " ".join(makefile.words("COCOTB_TEST_MODULES", "MODULE"))))
    return CocotbTest(path, "make", "".join(tops[:1]), sources, tuple(modules))


def _script(path: Path, text: str) -> CocotbTest | None:
    if not _RUNNER_MARK.search(text):
        return (
            CocotbTest(path, "module", modules=(path.stem,)) if "cocotb" in text and _TEST_MARK.search(text) else None
        )
    top = _literal(text, r"(?:hdl_)?top_?level")
    strings = _STRING.findall(text)
    folders = [path.parent, *(above / name for above in path.parents[:3] for name in ("", "rtl", "src", "hdl"))]
    modules = tuple(word for string in strings for word in string.split(",") if word.isidentifier())
    has_main = re.search(r"^if __name__\b", text, re.MULTILINE)
    kind: Kind = "pytest" if re.search(r"^def test", text, re.MULTILINE) and not has_main else "script"
    return CocotbTest(path, kind, top, tuple(_existing(strings, folders)), modules)


def _literal(text: str, name: str, depth: int = 0) -> str:
    """Return the string that a Python variable or argument is given, following other variables."""
    for string, other in re.findall(
        rf"""(?i)\b{name}["']?\s*[=:]\s*(?:(?:os\.\w+\([^,]*,\s*)?["'](\w+)["']|(\w+))""", text
    ):
        if found := string or (_literal(text, other, depth + 1) if depth < 3 else ""):
            return str(found)
    return ""


def _existing(words: list[str], folders: list[Path]) -> Iterator[Path]:
    for word in words:
        if word.lower().endswith(SOURCE_SUFFIXES) and "\0" not in word and not word.startswith("/*"):
            matches = ([folder / name for name in sorted(glob.glob(word, root_dir=folder))] for folder in folders)  # noqa: PTH207
            yield from map(canonical, next(filter(None, matches), []))
