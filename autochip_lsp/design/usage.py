"""How a project uses a module: the chain of parents that gives its parameters their real values."""

import contextlib
import re
from dataclasses import replace
from functools import partial
from pathlib import Path

from autochip_lsp.design import layout
from autochip_lsp.design.assemble import assemble
from autochip_lsp.design.design_file import Design, read_designs
from autochip_lsp.design.file_lists import read_links
from autochip_lsp.design.file_scan import indexed
from autochip_lsp.design.index import Index
from autochip_lsp.design.module_resolver import Library
from autochip_lsp.design.project import Project
from autochip_lsp.design.unincluded import macro_files
from autochip_lsp.errors import SetupError
from autochip_lsp.verilog import scanner
from autochip_lsp.verilog.elaboration import FileSet

_MAX_DEPTH = 8
_MAX_TRIED = 4
_MAX_BUILD_FILES = 500
_VENDOR_ROOTS = ("glbl", "GSR_INST", "PUR_INST", "GSR")
"""What Xilinx's, Lattice's and Gowin's simulation models expect at the top."""
_INSTANCE_NAME = re.compile(rf"[\w)]\s+({scanner.NAME})\s*\(")


def without_test(design: Design, index: Index) -> Project | None:
    """Return the design with what it needs to compile, and no testbench; None if a file cannot be read."""
    try:
        return assemble(design, index, read_links(design, index.workspace, ("testbench",)), [], None)
    except SetupError:
        return None


def with_own_macros(project: Project, index: Index) -> Project:
    """Return the project with the macro files first that, in its test, some other file happens to include earlier."""
    while project.tops and (
        found := set(macro_files(project.files(with_testbench=False), index)) & project.texts.keys()
    ):
        project = replace(project, preamble=(*found, *project.preamble))
    return project


def is_defined_elsewhere(macro: str, index: Index) -> bool:
    """Return True if the project's flow may define a macro: a build file names it, or another source has it too."""
    if any(macro in file.macros or (macro in file.macro_uses and at != index.path) for at, file in index.files.items()):
        return True
    word = re.compile(rf"(?:\b|-D){re.escape(macro)}\b")
    for path in [*index.build_files, *index.python_files][:_MAX_BUILD_FILES]:
        with contextlib.suppress(SetupError):
            if word.search(index.workspace.read(path)):
                return True
    return False


def outer_scopes(path: Path, text: str, index: Index) -> frozenset[str]:
    """Return the first names of the file's dotted names that may be a top-level module, or an instance further up."""
    names = frozenset(re.findall(rf"(?<![\w$.`'])({scanner.NAME})\s*\.\s*[A-Za-z_]", scanner.code(text)))
    if not names:
        return names
    modules = indexed(path, index.workspace).modules
    users = dict.fromkeys(user.path for module in modules for user in index.users(module.name) if user.path != path)
    instances: set[str] = set()
    for user in list(users)[:_MAX_TRIED]:
        with contextlib.suppress(SetupError):
            instances.update(_INSTANCE_NAME.findall(scanner.code(index.workspace.read(user))))
    return frozenset(name for name in names if name in _VENDOR_ROOTS or name in instances or index.holders(name))


def parents_of(design: Design, index: Index) -> FileSet | None:
    """Return the parents of a module with parameters, up to one that has none; None if nothing instantiates it.

    They come with their headers, packages and macro files, but without their other submodules.
    """
    chain = [design]
    while len(chain) < _MAX_DEPTH and has_parameters(chain[-1].module) and (parent := _parent(chain, index)):
        chain.append(parent)
    if len(chain) == 1:
        return None
    library, roots = Library(design, index, [], {}), list[Path]()
    needed = [parent.path for parent in chain[1:]]
    while True:
        try:
            for path in needed:
                library.add(path)
        except SetupError:
            return None
        roots = list(dict.fromkeys([*needed, *roots]))
        files = FileSet(library.texts, roots, library.includes)
        if not (needed := _packages(files, index) or macro_files(files, index)):
            return files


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


def _packages(files: FileSet, index: Index) -> list[Path]:
    """Return a file for each package that the files use and lack."""
    names = {
        name for text in files.texts.values() if "::" in text for name in re.findall(r"(\w+)\s*::", scanner.code(text))
    }
    holders = (index.holders(name) for name in sorted(names))
    nearest = partial(layout.closeness, index.path)
    return [max(paths, key=nearest) for paths in holders if paths and files.texts.keys().isdisjoint(paths)]
