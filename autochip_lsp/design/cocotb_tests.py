"""Finding a project's cocotb tests by reading its Makefiles and scripts as text. Nothing here runs any of them.

What is read is a guess that serves to choose a test. What the test really compiles is learnt when it first runs.
"""

import glob
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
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
_MODULE_SET = re.compile(r"""\b(?:COCOTB_TEST_MODULES|MODULE)=["']?([\w.,%]+)""")
_TOP_SET = re.compile(r"""(?:\b(?:COCOTB_)?TOPLEVEL=["']?|\s-s\s*)(?!\w*dump)(\w+)""")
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
    goal: str = ""
    """The target that runs it, in a Makefile that has one for each test."""
    root: Path = Path()
    """The folder that is copied for a run."""
    stamps: tuple[tuple[Path, int, int], ...] = ()
    """The entry and the Python beside it, each with its modification time and size."""
    workspace: Workspace = field(default_factory=Workspace, repr=False, compare=False)

    @property
    def named(self) -> Path:
        """The file by which a user would name it."""
        if self.goal:
            return next(iter(_module_files(self.entry.parent, self.modules[0])), self.entry)
        return self.entry.with_name(f"{self.module}.py") if self.module else self.entry


def is_flow_file(path: Path) -> bool:
    """Return True for the name of a Python file or a Makefile."""
    return path.suffix.lower() == ".py" or is_makefile(path)


def cocotb_tests(index: Index, folder: Path | None = None) -> list[CocotbTest]:
    """Return the project's tests, or those in one folder. A script does not count where a Makefile runs the same test."""
    makefiles = [path for path in index.build_files if is_flow_file(path)]
    scripts = [
        path
        for path in index.python_files
        if layout.is_test_name(path.stem) or "run" in path.stem or layout.in_test_folder(path, index.root)
    ]
    paths = [path for path in (*makefiles, *scripts[:_MAX_PYTHON_FILES]) if not layout.is_leftover(path, index.root)]
    paths = [path for path in paths if folder in (None, path.parent)]
    found = [test for path in paths for test in _read(path) if test.kind != "module" and (test.top or test.sources)]
    by_make = {(test.entry.parent, name) for test in found if test.kind == "make" for name in (test.top, *test.modules)}
    return [
        t for t in found if t.kind == "make" or not by_make & {(t.entry.parent, t.top), (t.entry.parent, t.entry.stem)}
    ]


def named_test(path: Path, index: Index) -> CocotbTest:
    """Return the test that the user means by a Makefile, a runner script or a test module."""
    index.workspace.read(path)
    # Of a Makefile's several tests, the one that is most about the file in hand.
    test = min(_read(path), key=lambda one: (one.top != index.path.stem, index.path not in one.sources), default=None)
    if path.suffix.lower() != ".py":
        return test or CocotbTest(path, "make")
    if test is None:
        message = f"{path.name} holds no cocotb test and starts none. For another kind of test, use --command."
        raise SetupError(message, "bad-flow")
    others = sorted(cocotb_tests(index), key=lambda other: -layout.closeness(path, other.entry))
    starters = [
        other
        for other in others
        if other.entry.parent in path.parents and any(path.stem == name.rpartition(".")[2] for name in other.modules)
    ]
    starters.sort(key=lambda other: bool(other.goal) and index.path not in other.sources)
    if starters and test.kind == "module":
        return starters[0]
    beside = [other for other in others if other.entry.parent == path.parent and other.kind == "make"]
    if same := [other for other in beside if path.stem in other.modules]:
        return same[0]
    if test.kind == "module" and len(beside) == 1 and not beside[0].goal:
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


def stamps_of(test: CocotbTest) -> tuple[tuple[Path, int, int], ...]:
    folders = dict.fromkeys([test.entry.parent, test.named.parent])
    paths = dict.fromkeys([test.entry, *(path for folder in folders for path in files_in(folder, (".py", ".mk")))])
    return tuple((path, status.st_mtime_ns, status.st_size) for path in paths if (status := _status(path)))


def _status(path: Path) -> os.stat_result | None:
    try:
        return path.stat()
    except OSError:
        return None


def _read(path: Path) -> tuple[CocotbTest, ...]:
    status = _status(path)
    return _read_version(path, status.st_mtime_ns, status.st_ctime_ns, status.st_size) if status else ()


@lru_cache(maxsize=2048)
def _read_version(path: Path, _modified: int, _changed: int, _size: int) -> tuple[CocotbTest, ...]:
    text = _text(path)
    return tuple(filter(None, [_script(path, text)] if path.suffix.lower() == ".py" else _makefile(path, text)))


def _text(path: Path) -> str:
    try:
        return textfile.read(path, 1).text.replace("\r\n", "\n")
    except SetupError:
        return ""


def _makefile(path: Path, text: str) -> list[CocotbTest]:
    if "include" not in text and "cocotb" not in text:
        return []
    makefile = Makefile(path, {"SIM": "icarus", "TOPLEVEL_LANG": "verilog"})
    if not _MAKE_MARK.search(makefile.text):
        return []
    tops = [word for word in makefile.words("COCOTB_TOPLEVEL", "TOPLEVEL") if word.isidentifier()]
    sources = tuple(_existing(makefile.words("VERILOG_SOURCES"), [path.parent]))
    modules = re.findall(r"[^\s,]+", UNKNOWN.sub("", " ".join(makefile.words("COCOTB_TEST_MODULES", "MODULE"))))
    default = CocotbTest(path, "make", "".join(tops[:1]), sources, tuple(modules))
    goals = [test for test in _goals(makefile, default) if test.modules != default.modules or not tops]
    return [default, *goals] if "Makefile.sim" in makefile.text and (modules or not goals) else goals or [default]


def _goals(makefile: Makefile, default: CocotbTest) -> Iterator[CocotbTest]:
    """Yield a test for each target whose recipe names a test module, as in `MODULE=test.test_alu vvp ...`."""
    folder, rules = makefile.folder, [rule for rule in makefile.rules if rule.recipe and rule.targets]
    for rule in rules:
        if not (named := _MODULE_SET.search(makefile.recipe(rule, "%"))):
            continue
        before, percent, after = (first := named[1].partition(",")[0]).rpartition(".")[2].partition("%")
        files = _module_files(folder, first.replace("%", "*"))
        for stem in (path.stem.removeprefix(before).removesuffix(after) if percent else "" for path in files):
            needs = [name.replace("%", stem) for name in rule.prerequisites]
            builds = [makefile.recipe(other, stem) for other in rules if other.targets[0].replace("%", stem) in needs]
            recipe = "\n".join([makefile.recipe(rule, stem), *builds])
            top = _TOP_SET.search(recipe)
            yield replace(
                default,
                top=top[1] if top else default.top,
                sources=tuple(_existing(re.split(r"""[\s()="']+""", recipe), [folder])) or default.sources,
                modules=tuple(named[1].replace("%", stem).split(",")),
                goal=rule.targets[0].replace("%", stem),
            )


def _module_files(folder: Path, pattern: str) -> list[Path]:
    """Return the Python files that a module's dotted name may mean, in a folder or in one just below it."""
    name = "/".join(filter(None, pattern.split("."))) + ".py"
    return sorted(folder.glob(name)) or sorted(folder.glob(f"*/{name}"))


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
