"""Taking the snapshot: from a design to its testbench, neighbours and data."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from autochip_lsp.design.answers import read_answers
from autochip_lsp.design.data_files import data_files, kept_apart
from autochip_lsp.design.design_file import Design, is_testbench, read_designs
from autochip_lsp.design.file_lists import Links, read_links
from autochip_lsp.design.find_oracle import RIVALS, find_oracle, without_reference
from autochip_lsp.design.infer_header import infer_header
from autochip_lsp.design.module_resolver import Library
from autochip_lsp.design.project import Oracle, Project, reachable
from autochip_lsp.design.setup_checks import find_problems
from autochip_lsp.design.spec_table import spec_table
from autochip_lsp.design.workspace import SOURCE_SUFFIXES, Workspace, canonical, defined_names, files_in
from autochip_lsp.errors import SetupError
from autochip_lsp.text.diagnostic import Diagnostic
from autochip_lsp.verilog import scanner
from autochip_lsp.verilog.module_interface import interface

_TESTBENCH_FOLDERS = ("tb", "test", "tests", "sim", "testbench", "testbenches", "bench", "verif", "dv")


def snapshot(
    design: Design,
    workspace: Workspace | None = None,
    named: Mapping[str, Sequence[Path]] | None = None,
    parent: Design | None = None,
) -> Project:
    """What is wrong with the set-up is in the result's `problems`.

    `named` holds files by the directive that they override. With a `parent`, the design is a submodule that is tested
    through the parent's testbench, under the parent's directives.
    """
    workspace = workspace or Workspace()
    named = {name: paths for name, paths in (named or {}).items() if paths}
    skip = (*named, *(rival for name in named for rival in RIVALS.get(name, ())))
    links = read_links(parent or design, workspace, skip)
    for name, paths in named.items():
        links.paths[name] += [canonical(path) for path in paths]
    if parent is not None:
        links.paths["sources"].append(parent.path)
        spec = design.spec or (
            parent.spec and f"This module is a part of `{parent.name}`, whose spec is:\n{parent.spec}"
        )
        design = replace(design, spec=spec, directives=parent.directives)
    try:
        oracle = None if links.problems else find_oracle(parent or design, design, workspace, links, skip)
        workspace = without_reference(workspace, oracle, design, links)
        if links.paths["testbench"] or links.problems or (oracle and oracle.kind == "vectors"):
            return _assemble(design, workspace, links, links.paths["testbench"], oracle)
        for path in _nearby_testbenches(design, workspace):
            if (project := _assemble(design, workspace, links, [path], oracle)).tops:
                return project
        return _assemble(design, workspace, links, [], oracle or spec_table(parent or design))
    except SetupError as error:
        problem = Diagnostic(design.place, "error", error.code, str(error))
        watched = frozenset(path for paths in links.paths.values() for path in paths)
        root = workspace.root_of(design.path)
        return Project(design, root, {design.path: design.text}, problems=(problem,), watched=watched)


def testbench_names(design: Design) -> list[str]:
    """The stems of the files that are tried as a design's testbench, best first."""
    names = dict.fromkeys(name for name in (design.name, design.path.stem) if name)
    return [shape.format(name) for name in names for shape in ("{}_tb", "tb_{}", "{}_test")] + ["testbench"]


def testbench_folders(here: Path) -> list[Path]:
    """Where a testbench counts as nearby."""
    return [here, *(base / name for base in (here, here.parent) for name in _TESTBENCH_FOLDERS)]


def _nearby_testbenches(design: Design, workspace: Workspace) -> Iterator[Path]:
    folders = testbench_folders(design.path.parent)
    files = [path for folder in dict.fromkeys(folders) for path in files_in(folder, SOURCE_SUFFIXES)]
    files += [path for path in workspace.buffers if path.parent in folders and path not in files]
    for stem in testbench_names(design):
        yield from (path for path in files if path.stem.lower() == stem.lower() and path != design.path)
    if any(is_testbench(other) for other in read_designs(design.path, design.text) if other.name != design.name):
        yield design.path


def _assemble(
    design: Design, workspace: Workspace, links: Links, testbench: list[Path], oracle: Oracle | None
) -> Project:
    library = Library(design, workspace, links.paths["include"], links.defines)
    library.near += [path.parent for path in testbench]
    for path in (design.path, *testbench, *links.paths["sources"]):
        library.add(path)
    bench = _bench_file_modules(library, testbench)
    for path in (design.path, *testbench):
        library.resolve(path, library.texts[path], links.paths["libdir"])
    if not design.name:
        design = replace(design, name=_wanted_name(library, bench))
        return _assemble(design, workspace, links, testbench, oracle and replace(oracle, subject=design.name))
    linked = set(library.units)
    if workspace.neighbours:
        library.add_spares()
    units = library.units
    own = set(reachable(units, library.uses(design.path, design.module)))
    above = {name for name in linked if any(design.name in units[n].uses for n in reachable(units, [name]))}
    roots = [name for name in bench if not any(name in units[other].uses for other in bench)]
    chosen = [argument.text for argument in design.arguments("top")][-1:]
    tops = chosen or [name for name in roots if name in above]
    if len(tops) > 1:
        tops = [name for name in tops if not _has_ports(library, name)] or tops
    # A module that stands beside the top may hold the checks, so it runs too, as it would under plain Icarus.
    beside = [] if chosen or not tops else [n for n in roots if n not in above and not _has_ports(library, n)]
    bench_side = {name: unit for name, unit in units.items() if name in bench or name not in above}
    bench_modules = frozenset({*bench, *reachable(bench_side, [*tops, *beside])} - own - _shared(library, bench))
    words = set(re.findall(scanner.NAME, design.spec))
    sources = links.paths["sources"]
    offered = [n for n, u in units.items() if n in own or n in words or u.path in sources or u.path == design.path]
    project = Project(
        design=design,
        root=library.root,
        texts=library.texts,
        units=units,
        testbench=tuple(testbench),
        preamble=tuple(path for path in sources if _is_preamble(library.texts[path]) and path not in testbench),
        includes=library.includes,
        include_folders=tuple(dict.fromkeys([*library.near, *library.include_folders])),
        tops=tuple(name for name in (*tops, *beside) if name in units),
        bench_modules=bench_modules,
        offered=tuple(name for name in offered if name not in bench_modules and name not in above),
        header=interface(design.module).header,
        defines=links.defines,
    )
    files = project.files()
    options = [*links.defines.values(), *project.values("param"), *project.values("plusarg")]
    folders = [*(path.parent for path in testbench), *(path.parent for path in files.texts), library.root]
    theirs = oracle.texts if oracle else {}
    code = theirs if oracle and oracle.kind == "reference" else {}
    data = data_files([*files.texts.values(), *code.values()], options, [*folders, *(path.parent for path in code)])
    data += kept_apart(data_files(code.values(), (), [path.parent for path in code]), data)
    watched = {*files.texts, *theirs, *links.lists, *links.absent, *library.absent, *(file.path for file in data)}
    kept = replace(project, oracle=oracle).answers_file
    answers, unreadable = read_answers(kept, workspace.read(kept) if workspace.exists(kept) else "")
    return replace(
        project,
        answers=answers,
        # For showing a line of the oracle beside a message about it.
        texts={**theirs, **{path: text for path, text in project.texts.items() if text or path not in theirs}},
        oracle=oracle,
        header=project.header if design.module else infer_header(project),
        data=data,
        problems=tuple(links.problems or find_problems(project, files, tops, bench) or unreadable),
        watched=frozenset({*watched, kept}),
    )


def _bench_file_modules(library: Library, testbench: list[Path]) -> list[str]:
    design = library.design
    names = [s.name for path in testbench if path != design.path for s in scanner.modules(library.texts[path])]
    included = [path for path in testbench if path != design.path]
    for path in included:
        included += {target for (at, _), target in library.includes.items() if at == path and target not in included}
    # A file may hold nothing but an `include of the real testbench.
    for path in (path for path in included if path not in (*testbench, design.path)):
        names += [other.name for other in read_designs(path, library.texts[path]) if is_testbench(other)]
    if design.path in testbench:
        names += [other.name for other in read_designs(design.path, design.text) if is_testbench(other)]
    return [name for name in names if name in library.units]


def _shared(library: Library, bench: list[str]) -> set[str]:
    """Packages that the testbench uses but does not define belong to the design as much."""
    bench_files = {library.units[name].path for name in bench}
    return {
        n
        for n, u in library.units.items()
        if u.path not in bench_files and n in scanner.packages(library.texts[u.path])
    }


def _has_ports(library: Library, name: str) -> bool:
    unit = library.units[name]
    return bool(interface(library.texts[unit.path][unit.start : unit.end]).ports)


def _is_preamble(text: str) -> bool:
    return bool(scanner.macros(text)) or not (not text or defined_names(text) or scanner.is_encrypted(text))


def _wanted_name(library: Library, bench: list[str]) -> str:
    """The module that the testbench instantiates and nobody defines; failing that, the file's name."""
    units = [library.units[name] for name in reachable(library.units, bench)]
    used = [i.module for u in units for i in interface(library.texts[u.path][u.start : u.end], u.name).instances]
    stem = re.sub(r"[^\w]|^(?=\d)|^$", "_", library.design.path.stem, flags=re.ASCII)
    missing = [name for name in dict.fromkeys(used) if name not in library.units]
    if stem in used or not missing:
        return stem
    if len(missing) > 1:
        message = f"The testbench needs several modules that do not exist: {', '.join(missing)}."
        raise SetupError(
            f"{message} Write the header of the one to generate, or name it with --module.", "missing-module"
        )
    return missing[0]
