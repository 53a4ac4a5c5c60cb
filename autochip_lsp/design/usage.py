"""How a project uses a module: the chain of parents that gives its parameters their real values."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

from autochip_lsp.design import layout
from autochip_lsp.design.assemble import assemble
from autochip_lsp.design.design_file import Design, read_designs
from autochip_lsp.design.file_lists import read_links
from autochip_lsp.design.index import Index
from autochip_lsp.design.project import Project
from autochip_lsp.errors import SetupError
from autochip_lsp.verilog import scanner
from autochip_lsp.verilog.elaboration import FileSet

_MAX_DEPTH = 8
_MAX_TRIED = 4


@dataclass(frozen=True)
class Usage:
    top: Project
    """The outermost parent that matters, with all that it needs."""
    files: FileSet
    """Only the parents, and the packages and macros that they need."""


def without_test(design: Design, index: Index) -> Project | None:
    """Return the design with what it needs to compile, and no testbench; None if a file cannot be read."""
    try:
        return assemble(design, index, read_links(design, index.workspace, ("testbench",)), [], None)
    except SetupError:
        return None


def find_usage(design: Design, index: Index) -> Usage | None:
    """Return the parents of a module with parameters, up to one that has none; None if nothing instantiates it."""
    chain = [design]
    while len(chain) < _MAX_DEPTH and has_parameters(chain[-1].module) and (parent := _parent(chain, index)):
        chain.append(parent)
    if len(chain) == 1 or (top := without_test(chain[-1], index)) is None:
        return None
    files = top.files(with_testbench=False)
    if design.path not in files.texts:
        return None  # That parent takes the module from another file.
    parents = {parent.path for parent in chain[1:]}
    roots = [path for path in files.roots if path in parents or _is_shared(files.texts[path])]
    kept = _with_includes(roots, files)
    return Usage(top, replace(files, texts={path: files.texts[path] for path in kept}, roots=roots))


def has_parameters(module: str) -> bool:
    return re.search(r"\bparameter\b|^[^(;]*#\s*\(", scanner.code(module)) is not None


def _parent(chain: list[Design], index: Index) -> Design | None:
    child = chain[-1]
    users = [user for user in index.users(child.name) if all(user.name != known.name for known in chain)]
    users.sort(key=lambda u: (layout.is_leftover(u.path, index.root), -layout.closeness(child.path, u.path), u.path))
    instance = re.compile(rf"(?<![\w.$]){re.escape(child.name)}(?:\s*#|\s+{scanner.NAME}\s*[(\[])")
    for user in users[:_MAX_TRIED]:
        try:
            designs = read_designs(user.path, index.workspace.read(user.path))
        except SetupError:
            continue
        for design in designs:
            if design.name == user.name and instance.search(scanner.code(design.module)):
                return design
    return None


def _is_shared(text: str) -> bool:
    return bool(not scanner.modules(text) or scanner.packages(text) or scanner.macros(text))


def _with_includes(roots: list[Path], files: FileSet) -> list[Path]:
    paths = list(roots)
    for path in paths:
        paths += {to for (at, _), to in files.includes.items() if at == path and to in files.texts} - set(paths)
    return paths
