"""Assembling a project from a design and its testbench: their modules, macros, roots and data."""

import re
from dataclasses import replace
from pathlib import Path

from autochip_lsp.design import layout
from autochip_lsp.design.answers import read_answers
from autochip_lsp.design.compile_options import CompileOptions
from autochip_lsp.design.data_files import data_files, kept_apart
from autochip_lsp.design.design_file import Design, is_testbench, read_designs
from autochip_lsp.design.editable import covers, peers, protected_files
from autochip_lsp.design.file_lists import Links, exclusions
from autochip_lsp.design.golden_log import find_golden
from autochip_lsp.design.index import Index
from autochip_lsp.design.infer_header import infer_header
from autochip_lsp.design.module_resolver import Library
from autochip_lsp.design.project import Oracle, Project, reachable
from autochip_lsp.design.setup_checks import find_problems, missing_macros
from autochip_lsp.design.unincluded import macro_files, switches_of_testbench, type_files, unnamed_roots
from autochip_lsp.errors import SetupError
from autochip_lsp.text.diagnostic import Diagnostic
from autochip_lsp.verilog import scanner
from autochip_lsp.verilog.elaboration import FileSet
from autochip_lsp.verilog.module_interface import interface

_PATH_DELAY = re.compile(r"\bspecify\b(?:(?!endspecify).)*?[=*]>", re.DOTALL)


def assemble(design: Design, index: Index, links: Links, testbench: list[Path], oracle: Oracle | None) -> Project:
    """Return the project. Its `tops` are empty if the testbench does not reach the design."""
    if not all(path.is_relative_to(index.root) for path in testbench):
        index = Index(index.path, index.workspace, testbench)
    library = Library(design, index, links.paths["include"], links.defines, testbench)
    for path in (design.path, *testbench, *links.paths["sources"]):
        library.add(path)
    bench = _bench_file_modules(library, testbench)
    for path in (design.path, *testbench):
        library.resolve(path, library.texts[path], links.paths["libdir"])
    if not design.name:
        design = replace(design, name=_wanted_name(library, bench))
        return assemble(design, index, links, testbench, oracle and replace(oracle, subject=design.name))
    for root in links.options.roots:
        library.require(root, links.paths["libdir"])
    project, tops = _project(library, links, testbench, bench)
    project = _completed(project, library, links)
    if index.workspace.neighbours and oracle is None:
        project = replace(project, bench_modules=project.bench_modules - peers(project))
    files = project.files()
    if not project.order and (switches := switches_of_testbench(project, files)):
        project = replace(project, defines={**project.defines, **switches})
    theirs = oracle.texts if oracle else {}
    project = _with_protected(project, files, index, links)
    project = _with_path_delays(project, links.options, files)
    project = _with_data(project, files, oracle, index, links.run_folder)
    watched = {*files.texts, *theirs, *links.lists, *links.scripts, *links.absent, *library.absent}
    watched |= {file.path for file in project.data}
    ties = [tie for name, tie in library.ties.items() if library.units[name].path in files.texts]
    choices = [note for name, note in library.choices.items() if library.units[name].path in files.texts]
    kept, workspace = replace(project, oracle=oracle).answers_file, index.workspace
    answers, unreadable = read_answers(kept, workspace.read(kept) if workspace.exists(kept) else "")
    problems = links.problems or (ties if project.tops else ()) or find_problems(project, files, tops, bench)
    golden, no_log = find_golden(links.golden, testbench, workspace)
    return replace(
        project,
        answers=answers,
        golden=golden,
        # For showing a line of the oracle beside a message about it.
        texts={**theirs, **{path: text for path, text in project.texts.items() if text or path not in theirs}},
        oracle=oracle,
        header=project.header if design.module else infer_header(project),
        problems=tuple(problems or unreadable or no_log),
        notes=(*links.notes, *choices, *project.notes, *missing_macros(project, files)),
        undefined=tuple(sorted(library.undefined)),
        watched=frozenset({*watched, kept, *([golden.path] if golden else [])}),
    )


def _project(library: Library, links: Links, testbench: list[Path], bench: list[str]) -> tuple[Project, list[str]]:
    """Return the project as far as its modules go, and the modules that could be the testbench's top."""
    design, units, sources = library.design, library.units, links.paths["sources"]
    linked = set(units)
    if library.workspace.neighbours:
        library.add_spares()
    own = set(reachable(units, library.uses(design.path, design.module)))
    above = {name for name in linked if any(design.name in units[n].uses for n in reachable(units, [name]))}
    roots = [name for name in bench if not any(name in units[other].uses for other in bench)]
    listed = [name for name in links.options.roots if name in units]
    chosen = [argument.text for argument in design.arguments("top")][-1:] or [n for n in listed if n in above][:1]
    tops = chosen or [name for name in roots if name in above]
    if len(tops) > 1:
        tops = [name for name in tops if not _has_ports(library, name)] or tops
    # A module that stands beside the top may hold the checks, so it runs too, as it would under plain Icarus.
    watchers = [*roots, *_listed_roots(library, links, bench)]
    beside = [] if chosen else [n for n in watchers if n not in above and not _has_ports(library, n)]
    beside = list(dict.fromkeys([*beside, *(name for name in listed if name not in above)])) if tops else []
    bench_side = {name: unit for name, unit in units.items() if name in bench or name not in above}
    wrappers = [name for name in above if name in bench]
    held = reachable(bench_side, [*tops, *beside, *(n for n in wrappers if n in reachable(units, tops))])
    # What a module of the design holds beside the design's own is no part of the testbench.
    siblings = reachable(units, [name for name in reachable(units, tops) if name in above and name not in bench])
    bench_modules = frozenset({*bench, *held} - own - _shared(library, bench) - (set(siblings) - set(bench)))
    words = set(re.findall(scanner.NAME, design.spec))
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
        options=links.options,
        order=links.order,
    )
    return project, tops


def _listed_roots(library: Library, links: Links, bench: list[str]) -> list[str]:
    """Return the modules in the own build's files that nothing instantiates and that reach into the testbench by name."""
    units = library.units
    into = re.compile(rf"\b(?:{'|'.join(map(re.escape, bench))})\.")
    return [
        name
        for name, unit in units.items()
        if unit.path in links.order
        and not any(name in other.uses for other in units.values())
        and into.search(scanner.code(library.texts[unit.path]), unit.start, unit.end)
    ]


def _completed(project: Project, library: Library, links: Links) -> Project:
    """Return the project with the macro files and the extra roots that it needs though nothing names them."""
    while library.workspace.neighbours:
        files = project.files()
        headers = macro_files(files, library.index) or type_files(files, library.index)
        roots = unnamed_roots(project, files, library.index)
        if not (headers or roots):
            break
        for path in headers:
            library.add(path)
        for name in roots:
            library.require(name, links.paths["libdir"])
        project = replace(
            project,
            preamble=(*headers, *project.preamble),
            tops=(*project.tops, *roots),
            bench_modules=project.bench_modules | set(roots),
        )
    return project


def _with_protected(project: Project, files: FileSet, index: Index, links: Links) -> Project:
    """Mark the files that no fix may change. An @exclude counts wherever in the project it stands."""
    workspace, design = index.workspace, project.design
    known = index.files if workspace.neighbours else {}
    excluding = (path for path, file in known.items() if file.excludes)
    elsewhere = [one for path in excluding for d in read_designs(path, workspace.read(path)) for one in exclusions(d)]
    idle = [one for one in dict.fromkeys(elsewhere) if not any(covers(one, path) for path in (*known, *files.texts))]
    notes = [
        Diagnostic(
            design.place, "warning", "bad-directive", f"@exclude matches no file: {layout.shown(Path(one), index.root)}"
        )
        for one in idle
    ]
    protected = protected_files(files.texts, design.path, index.root, [*links.excluded, *elsewhere])
    return replace(project, protected=protected, notes=(*project.notes, *notes))


def _with_path_delays(project: Project, options: CompileOptions, files: FileSet) -> Project:
    """Switch `specify` blocks on if the user's own design has path delays, which Icarus would silently leave out."""
    if any(flag.endswith("specify") for flag in options.flags):
        return project
    own = [text for path, text in files.texts.items() if "specify" in text and path in project.editable]
    if not any(_PATH_DELAY.search(scanner.code(text)) for text in own):
        return project
    message = "The design's `specify` delays are simulated. To leave them out, add `@options -gno-specify`."
    note = Diagnostic(project.design.place, "hint", "specify", message)
    return replace(project, options=replace(options, flags=(*options.flags, "-gspecify")), notes=(*project.notes, note))


def _with_data(
    project: Project, files: FileSet, oracle: Oracle | None, index: Index, run_folder: Path | None
) -> Project:
    options = [*project.defines.values(), *project.values("param"), *project.values("plusarg")]
    folders = [run_folder] if run_folder else []
    folders += [*(path.parent for path in project.testbench), *(path.parent for path in files.texts), project.root]
    folders += [above for path in project.testbench for above in path.parents if above.is_relative_to(index.root)]
    code = oracle.texts if oracle and oracle.kind == "reference" else {}
    texts, theirs = [*files.texts.values(), *code.values()], [path.parent for path in code]
    data = data_files(texts, options, [*folders, *theirs], index.root if index.workspace.neighbours else None)
    return replace(project, data=data + kept_apart(data_files(code.values(), (), theirs), data))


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
    """Return the packages that the testbench uses but does not define, which belong to the design as much."""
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
    return bool(scanner.macros(text)) or not (not text or scanner.defined_names(text) or scanner.is_encrypted(text))


def _wanted_name(library: Library, bench: list[str]) -> str:
    """Return the module that the testbench instantiates and nobody defines; failing that, the file's name."""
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
