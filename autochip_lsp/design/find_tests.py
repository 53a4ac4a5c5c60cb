"""Finding the tests that reach a module at any depth, and the design that a test is about."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from autochip_lsp.design import layout
from autochip_lsp.design.design_file import Design, is_testbench, read_designs
from autochip_lsp.design.file_scan import IndexedModule
from autochip_lsp.design.index import Index
from autochip_lsp.design.workspace import SOURCE_SUFFIXES, Workspace, files_in
from autochip_lsp.errors import SetupError
from autochip_lsp.verilog.module_interface import interface

ORACLE_DIRECTIVES = ("testbench", "reference", "vectors")
_UNDER_TEST = re.compile(r"(?:^|_)[du]ut\d*(?:$|_)", re.IGNORECASE)
_TESTBENCH_PART = re.compile(
    r"(?:^|_)(?:ref|reference|gold|golden|model|bfm|mon|monitor|check|checker|cmp|compare|comparator|scoreboard|driver"
    r"|stim|stimulus|vip|beh|behav|behavioral|mock|stub|sim|agent|expected|predictor|oracle|spec|harness|env|glbl)\d*(?:$|_)"
)


@dataclass(frozen=True)
class Reach:
    """A way in which a module is tested: by a testbench above it, or by the directives of a module that holds it."""

    test: IndexedModule | None
    parent: Design | None
    """The module on the way whose directives apply."""
    depth: int

    @property
    def path(self) -> Path:
        above = self.test or self.parent
        assert above is not None
        return above.path


def names_an_oracle(design: Design) -> bool:
    return any(directive.name in ORACLE_DIRECTIVES for directive in design.directives)


def is_testbench_part(name: str) -> bool:
    """Return True for the name of a reference, bus model, checker or the like."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower()
    return layout.is_test_name(name) or bool(_TESTBENCH_PART.search(words))


def testbench_names(design: Design) -> list[str]:
    """Return the stems of the files that are tried first as a design's testbench, best first."""
    names = dict.fromkeys(name for name in (design.name, design.path.stem) if name)
    return [shape.format(name) for name in names for shape in ("{}_tb", "tb_{}", "{}_test")] + ["testbench"]


def testbench_folders(here: Path) -> list[Path]:
    """Return the folders in which a testbench counts as nearby."""
    return [here, *(base / name for base in (here, here.parent) for name in layout.TEST_FOLDERS)]


def nearby_testbenches(design: Design, workspace: Workspace) -> Iterator[Path]:
    """Yield the nearby files that are named as the design's testbench, and its own file if that holds one."""
    folders = testbench_folders(design.path.parent)
    files = [path for folder in dict.fromkeys(folders) for path in files_in(folder, SOURCE_SUFFIXES)]
    files += [path for path in workspace.buffers if path.parent in folders and path not in files]
    for stem in testbench_names(design):
        yield from (path for path in files if path.stem.lower() == stem.lower() and path != design.path)
    if any(is_testbench(other) for other in read_designs(design.path, design.text) if other.name != design.name):
        yield design.path


def reaches(design: Design, index: Index) -> list[Reach]:
    """Return every way in which the design is tested from above, the one that a person would choose first."""
    found: list[Reach] = []
    waiting: list[tuple[str, Path, Design | None, int]] = [(design.name, design.path, None, 1)]
    seen = {(design.name, design.path)}
    for name, path, parent, depth in waiting:
        holders = {other for other in index.holders(name) if not layout.is_leftover(other, index.root)}
        for user in index.users(name):
            if (user.name, user.path) in seen or not _may_take(user, path, holders):
                continue
            seen.add((user.name, user.path))
            if index.is_test(user):
                found.append(Reach(user, parent, depth))
                continue
            directed = directed_design(user, index) if user.has_ports else None
            if directed and names_an_oracle(directed):
                found.append(Reach(None, directed, depth + 1))
            waiting.append((user.name, user.path, directed or parent, depth + 1))

    def rank(reach: Reach) -> tuple[object, ...]:
        test = reach.test
        return (
            layout.is_leftover(reach.path, index.root),
            test is not None and not index.files[test.path].checks and reach.depth > 1,
            reach.depth,
            test is not None,
            test is not None and not index.files[test.path].checks,
            layout.subject_of(reach.path.stem) != design.name.lower(),
            -layout.closeness(design.path, reach.path),
            len(reach.path.parts),
            len(reach.path.name),
            reach.path,
        )

    return sorted(found, key=rank)


def directed_design(module: IndexedModule, index: Index) -> Design | None:
    """Return the module with its comment, if that holds directives."""
    if not index.files[module.path].directives:
        return None
    designs = read_designs(module.path, index.workspace.read(module.path))
    return next((d for d in designs if d.name == module.name and any(x.name != "spec" for x in d.directives)), None)


def _may_take(user: IndexedModule, path: Path, holders: set[Path]) -> bool:
    """Return False if the user plainly takes a module from another of its `holders`, as where each lab has an `alu`."""
    if user.path in holders:
        return user.path == path
    return layout.closeness(user.path, *holders) <= layout.closeness(user.path, path)


def subject(test: Design, definitions: dict[str, tuple[Path, str]], root: Path) -> str:
    """Return the name of the module that a testbench is about, from the path and text of each that it can reach."""
    wanted = {layout.subject_of(test.name), layout.subject_of(test.path.stem)} - {""}
    ranked: list[tuple[tuple[object, ...], str]] = []
    waiting, seen = [test.module], {test.name}
    for text in waiting:
        for instance in interface(text).instances:
            name = instance.module
            if name not in definitions or name in seen:
                continue
            seen.add(name)
            path, body = definitions[name]
            marked = name.lower() in wanted or bool(_UNDER_TEST.search(instance.name))
            helper = path == test.path or is_testbench_part(name) or not interface(body).ports
            if helper or layout.in_test_folder(path, root):
                waiting.append(body)
            if interface(body).ports:
                apart = helper and not (marked and not is_testbench_part(name))
                key = (apart, name.lower() not in wanted, not marked, layout.in_test_folder(path, root))
                ranked.append(((*key, -len(interface(body).instances), -len(body)), name))
    if not ranked:
        missing = ", ".join(f"`{i.module}`" for i in interface(test.module).instances if i.module not in definitions)
        if missing:
            message = f"No file defines {missing}, which {test.path.name} tests. Name its file with @sources."
            raise SetupError(message, "missing-module")
        raise SetupError(f"{test.path.name} instantiates no design. Name the design's file.", "not-instantiated")
    return min(ranked)[1]
