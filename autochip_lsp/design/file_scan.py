"""What the index knows of each file. A file is scanned once for each version of it."""

import contextlib
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from autochip_lsp import textfile
from autochip_lsp.design import layout
from autochip_lsp.design.workspace import Workspace
from autochip_lsp.errors import SetupError
from autochip_lsp.settings.stored_state import StoredState, digest_of
from autochip_lsp.text.cache import text_cache
from autochip_lsp.verilog import scanner
from autochip_lsp.verilog.module_interface import interface, mentioned

_Version = tuple[float, ...]
_MAX_KEPT = 20_000
_LEAST_STORED_FILES = 100
_LEAST_NEW_SCANS = 10
_MAX_STORED_BYTES = 32 * 2**20
_NETLIST_CHARACTERS = 2_000_000
_ACTS = re.compile(r"\b(?:initial|always\w*)\b|`")
_NAMED_INSTANCE = re.compile(r"\w\s*\(\s*\.\s*[\w*]")
_TAKES_INPUT = re.compile(r"\b(?:input|inout)\b")
_CHECKS = re.compile(r"\$(?:error|fatal)|assert|fail|mismatch|error|pass|expect", re.IGNORECASE)
_TYPEDEF = re.compile(r"\btypedef\b(?:[^;{]|\{[^}]*\})*?(\w+)\s*(?:\[[^\]]*\]\s*)*;")
_DIRECTIVE = re.compile(r"^\W*[@＠][A-Za-z]", re.MULTILINE)


@dataclass(frozen=True)
class IndexedModule:
    name: str
    path: Path
    uses: frozenset[str]
    """A superset of the modules and packages that its own text needs."""
    has_ports: bool
    acts: bool
    """Whether it has a process, or a macro that may hold one."""
    instantiates: bool
    """Whether it has no ports and surely holds an instance, even of a module that no file defines."""


@dataclass(frozen=True)
class IndexedFile:
    modules: tuple[IndexedModule, ...] = ()
    defined: frozenset[str] = frozenset()
    """Its modules, packages, interfaces and primitives."""
    macros: frozenset[str] = frozenset()
    macro_uses: frozenset[str] = frozenset()
    includes: tuple[str, ...] = ()
    mentions: frozenset[str] = frozenset()
    """What a file with no modules uses, for the modules that include it."""
    checks: bool = False
    """Whether it has the words of a self-checking testbench. It only serves to choose among tests."""
    directives: bool = False
    excludes: bool = False
    """Whether it may have an @exclude, which holds for the whole project."""
    types: frozenset[str] = frozenset()
    """The types that it declares, if it has no module or package for them to be in."""


def indexed(path: Path, workspace: Workspace) -> IndexedFile:
    """Return what the index knows of one file: nothing, if it cannot be read."""
    if path in workspace.buffers:
        return _scan_buffer(workspace.buffers[path], path)
    try:
        status = path.stat()
        return _scan_saved(path, (status.st_mtime_ns, status.st_ctime_ns, status.st_size), workspace.file_mb)
    except (OSError, SetupError):
        return IndexedFile()


def indexed_files(root: Path, paths: Sequence[Path], workspace: Workspace) -> dict[Path, IndexedFile]:
    """Return what the index knows of a project's files. The scans of a large project are stored for the next process."""
    if len(paths) < _LEAST_STORED_FILES or root in _restored:
        return {path: indexed(path, workspace) for path in paths}
    _restored.add(root)
    state = StoredState("index", root, 1)
    stored, earlier = state.read(), {}
    with contextlib.suppress(KeyError, TypeError, ValueError, AttributeError):
        if stored["scanner"] == _scanner_stamp():
            earlier = {
                (p := Path(name)): (tuple(version), _from_json(p, file)) for name, version, file in stored["files"]
            }
    _saved.update(earlier)
    found = {path: indexed(path, workspace) for path in paths}
    scans = {path: kept for path in paths if (kept := _saved.get(path))}
    if sum(kept is not earlier.get(path) for path, kept in scans.items()) >= _LEAST_NEW_SCANS:
        files = [(str(path), version, _as_json(file)) for path, (version, file) in scans.items()]
        state.write(scanner=_scanner_stamp(), files=files)
        state.prune(_MAX_STORED_BYTES)
    return found


@cache
def _scanner_stamp() -> str:
    """Return a value that changes with the code that scans, as it may under one version number."""
    code = [path for module in (layout, scanner) for path in Path(str(module.__file__)).parent.glob("*.py")]
    return digest_of(sorted((str(path), path.stat().st_ctime_ns) for path in code))


def _as_json(file: IndexedFile) -> dict[str, Any]:
    modules = [(m.name, list(m.uses), m.has_ports, m.acts, m.instantiates) for m in file.modules]
    facts = {name: list(value) if isinstance(value, frozenset) else value for name, value in vars(file).items()}
    return facts | {"modules": modules}


def _from_json(path: Path, facts: dict[str, Any]) -> IndexedFile:
    modules = [IndexedModule(name, path, frozenset(uses), *rest) for name, uses, *rest in facts["modules"]]
    facts = facts | {"modules": modules}
    return IndexedFile(**{name: type(empty)(facts[name]) for name, empty in vars(IndexedFile()).items()})


_saved: dict[Path, tuple[_Version, IndexedFile]] = {}
_restored: set[Path] = set()
"""The roots whose stored scans have been read."""


def _scan_saved(path: Path, version: _Version, limit_mb: float) -> IndexedFile:
    """Return the scan of a file on disk. Only its latest version is kept, so branch switches take no memory."""
    kept = _saved.get(path)
    if kept is None or kept[0] != (*version, limit_mb):
        if len(_saved) >= _MAX_KEPT:
            _saved.clear()
        kept = _saved[path] = (*version, limit_mb), _scan(path, textfile.read(path, limit_mb).text)
    return kept[1]


@text_cache(256)
def _scan_buffer(text: str, path: Path) -> IndexedFile:
    return _scan(path, text)


def declared_types(code: str) -> frozenset[str]:
    return frozenset(_TYPEDEF.findall(code)) if "typedef" in code else frozenset()


def _scan(path: Path, text: str) -> IndexedFile:
    code, modules = scanner.code(text), []
    for span in scanner.modules(text):
        body = code[span.start : span.end]
        uses = mentioned(body) if len(body) < _NETLIST_CHARACTERS else frozenset()
        is_named_a_test = layout.is_test_name(span.name)
        # A testbench's top may show its result on outputs.
        ports = scanner.has_ports(body) and not (
            is_named_a_test and "$finish" in body and not _TAKES_INPUT.search(body)
        )
        acts, holds = (not ports and bool(shape.search(body)) for shape in (_ACTS, _NAMED_INSTANCE))
        holds = holds or (acts and is_named_a_test and bool(interface(text[span.start : span.end]).instances))
        modules.append(IndexedModule(span.name, path, uses, ports, acts, holds))
    tests = any(not module.has_ports for module in modules)
    defined = scanner.defined_names(text)
    return IndexedFile(
        tuple(modules),
        defined,
        frozenset(scanner.macros(text)),
        frozenset(scanner.macro_uses(text)),
        tuple(include.name for include in scanner.includes(text)),
        frozenset() if modules else mentioned(text),
        tests and bool(_CHECKS.search(scanner.without_comments(text))),
        "@" in text and bool(_DIRECTIVE.search(text)),
        "@" in text and "@exclude" in text.lower(),
        frozenset() if defined else declared_types(code),
    )
