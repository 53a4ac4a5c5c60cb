"""From what the user points at to the projects that a command works on."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from autochip_lsp.design import layout
from autochip_lsp.design.cocotb_project import holder_of_top
from autochip_lsp.design.cocotb_tests import CocotbTest, cocotb_tests, is_flow_file, named_test, tests_of
from autochip_lsp.design.design_file import Design, choose_design, is_testbench, read_designs
from autochip_lsp.design.file_lists import Links, read_links
from autochip_lsp.design.file_scan import IndexedModule, indexed
from autochip_lsp.design.find_tests import directed_design, names_an_oracle, reaches, subject
from autochip_lsp.design.index import Index
from autochip_lsp.design.module_resolver import Library
from autochip_lsp.design.own_build import with_own_build
from autochip_lsp.design.patch import focused
from autochip_lsp.design.project import Project, reachable
from autochip_lsp.design.snapshot import Named, snapshot, through, with_notes, with_testbench
from autochip_lsp.design.workspace import Workspace, canonical
from autochip_lsp.errors import SetupError
from autochip_lsp.text.diagnostic import Diagnostic, Place
from autochip_lsp.verilog import scanner
from autochip_lsp.verilog.module_interface import mentioned

_MAX_COMPARED = 20


def open_project(path: Path, workspace: Workspace, module: str | None = None, named: Named | None = None) -> Project:
    """Return the test of a design's file, or the design under a testbench's.

    `module` may also be a submodule of the file's design, in any file, which is then tested through that design.
    """
    if is_flow_file(path):
        index = Index(path, workspace)
        return _project_of_cocotb(named_test(path, index), path, index, module)
    text = workspace.read(path)
    designs = read_designs(path, text)
    if not any((named or {}).values()) and (project := _from_a_testbench(designs, workspace, module)):
        return project
    if not module and (user := _user_of_header(path, designs, workspace)):
        return open_project(user.path, workspace, user.name, named)
    direct = None
    if not module or any(design.name in (module, "") for design in designs):
        direct = _chosen(path, text, module, workspace, named)
        if not module or direct.testbench or direct.cocotb or direct.oracle or direct.problems:
            return direct
    for parent in designs:
        if parent.name and parent.name != module and (found := _submodule(parent, module, workspace, named)):
            return found
    if direct is None:
        names = ", ".join(design.name for design in designs)
        raise SetupError(
            f"{path.name} neither holds nor uses a module `{module}`. It holds: {names}.", "unknown-module"
        )
    return direct


def open_tests(path: Path, workspace: Workspace, module: str | None = None) -> list[Project]:
    """Return a project for each test in a folder or of a design in it; for a file, for each test that reaches it.

    `module` keeps only the tests that reach the module of that name.
    """
    path = canonical(path)
    if not path.is_dir():
        project = open_project(path, workspace, module)
        if path in project.testbench or is_flow_file(path) or not (project.tops or project.oracle):
            return [project]
        return distinct([project, *tests_reaching(project.design, workspace)])
    index = Index(path / "any.v", workspace)
    found = [project for project in _all_tests(path, index) if _lies_in(project, path)]
    found = [p for p in found if not module or module in (p.design.name, *p.reachable([*p.tops, *p.under_test]))]
    return sorted(distinct(found), key=lambda project: (*project.testbench[:1], project.design.path))


def open_for_command(path: Path, workspace: Workspace, module: str | None = None) -> Project:
    """Return the design that the user's own command tests: that of a file, or the largest in a folder.

    No testbench of ours may be known, so the outermost module above it stands for the whole design.
    """
    index = Index(path / "any.v" if path.is_dir() else path, workspace)

    def is_design(one: IndexedModule) -> bool:
        return one.has_ports and not layout.is_leftover(one.path, index.root) and not layout.is_test_name(one.name)

    def size(one: IndexedModule) -> tuple[bool, int]:
        return not layout.in_test_folder(one.path, index.root), len(open_project(one.path, workspace, one.name).modules)

    designs = list(filter(is_design, index.modules()))
    outermost = [one for one in designs if not any(map(is_design, index.users(one.name)))]
    if path.is_dir():
        chosen = [one for one in designs if one.name == module] if module else outermost
        if not (chosen := [one for one in chosen if one.path.is_relative_to(path)] or chosen):
            raise SetupError(f"No design was found in {path}. Name the file to work on.", "no-testbench")
        path, module = (largest := max(chosen[:_MAX_COMPARED], key=size)).path, largest.name
    project = open_project(path, workspace, module)
    above = _holders_of({one for one in designs if (one.name, one.path) == (project.design.name, path)}, index)
    tops = [one for one in outermost if one in above and one.name != project.design.name]
    if project.tops or not tops:
        return project
    whole = open_project((top := max(tops[:_MAX_COMPARED], key=size)).path, workspace, top.name)
    if project.design.name not in whole.units or whole.units[project.design.name].path != path:
        return project
    return replace(focused(whole, project.design.name), design=project.design, tops=(top.name,))


def tests_reaching(design: Design, workspace: Workspace) -> list[Project]:
    """Return the design under each test that reaches it, its own directives' test first."""
    index = Index(design.path, workspace)
    ways = [reach for reach in reaches(design, index) if not layout.is_leftover(reach.path, design.path.parent)]
    own = [snapshot(design, workspace)] if names_an_oracle(design) else []
    own += [
        snapshot(design, workspace, {"testbench": [test.named]}) for test in tests_of(design.name, design.path, index)
    ]
    return distinct([p for p in (*own, *(through(design, way, index) for way in ways)) if p.tops or p.oracle])


def distinct(projects: list[Project]) -> list[Project]:
    """Return the first project of each test."""
    found: dict[object, Project] = {}
    for project in projects:
        found.setdefault(project.test_key, project)
    return list(found.values())


def project_of_test(test: Design, index: Index, module: str | None = None) -> Project:
    """Return the design that a testbench is about, or its module of that name, under this testbench."""
    workspace = index.workspace
    try:
        links = read_links(replace(test, directives=tuple(d for d in test.directives if not d.problem)), workspace)
        library = _library_of(test, index, with_own_build(test, test.path, index, links))
        units = {name: library.units[name] for name in reachable(library.units, library.uses(test.path, test.module))}
        texts = {name: (u.path, library.texts[u.path][u.start : u.end]) for name, u in units.items()}
        name = subject(test, texts, index.root)
        if module and module not in units:
            raise SetupError(
                f"{test.path.name} does not reach a module `{module}`. Check its name, or name another test.",
                "unknown-module",
            )
        if tie := library.ties.get(name):
            raise SetupError(tie.message, tie.code)
    except SetupError as error:
        if error.code == "unknown-module":
            raise
        return _with_a_problem(test, workspace, Diagnostic(test.place, "error", error.code, str(error)))
    whole, part = (choose_design(units[n].path, library.texts[units[n].path], n) for n in (name, module or name))
    parent = whole if part != whole and whole.directives else None
    return with_testbench(part, test.path, test.name, index, None, parent)


def _project_of_cocotb(test: CocotbTest, named: Path, index: Index, module: str | None = None) -> Project:
    """Return the design that a cocotb test is about, or its module of that name. `named` stands for the test."""
    workspace, holder = index.workspace, holder_of_top(test, index)
    modules = [one for path in test.sources or index.files for one in indexed(path, workspace).modules if one.has_ports]
    outermost = [one for one in modules if not any(one.name in other.uses for other in modules if other != one)]
    if holder is not None:
        design = choose_design(holder, workspace.read(holder), test.top)
    elif len(guesses := [m for m in modules if m.name == layout.subject_of(named.stem)] or outermost) == 1:
        design = choose_design(guesses[0].path, workspace.read(guesses[0].path), guesses[0].name)
    else:
        message = f"Cannot tell which design {named.name} tests. Name the design's file, and this one with --testbench."
        raise SetupError(message, "not-instantiated")
    if is_testbench(design) or layout.is_test_name(design.name):
        design = project_of_test(design, index).design
    project = snapshot(design, workspace, {"testbench": [named]})
    if module and module not in project.modules:
        raise SetupError(
            f"{named.name} does not reach a module `{module}`. Check its name, or name another test.", "unknown-module"
        )
    return focused(project, module or design.name)


def _library_of(test: Design, index: Index, links: Links) -> Library:
    library = Library(test, index, links.paths["include"], links.defines, [test.path])
    # A design that names this testbench settles which of several definitions is meant.
    claims = [d.path for d in _directed(index, library.uses(test.path, test.module)) if _names(d, test.path, index)]
    for path in (test.path, *links.paths["sources"], *claims):
        library.add(path)
    library.resolve(test.path, test.module, links.paths["libdir"])
    return library


def _directed(index: Index, names: frozenset[str]) -> Iterator[Design]:
    for module in index.modules():
        if module.name in names and (design := directed_design(module, index)):
            yield design


def _names(design: Design, testbench: Path, index: Index) -> bool:
    return testbench in read_links(design, index.workspace).paths["testbench"]


def _from_a_testbench(designs: tuple[Design, ...], workspace: Workspace, module: str | None) -> Project | None:
    """Return the project of the file's test, if the file is a testbench and not a design with one below it."""
    path = designs[0].path
    modules = {one.name: one for one in indexed(path, workspace).modules}
    if not workspace.neighbours or all(one.has_ports for one in modules.values()):
        return None
    index = Index(path, workspace)
    tests = [d for d in designs if d.name in modules and index.is_test(modules[d.name]) and not names_an_oracle(d)]
    if named := [test for test in tests if test.name == module]:
        return project_of_test(named[0], index)
    if not tests or module in modules or any(names_an_oracle(design) for design in designs):
        return None
    if any(one.has_ports for one in modules.values()) and not layout.is_test_name(path.stem):
        return None
    return project_of_test(min(tests, key=lambda test: test.name != path.stem), index, module)


def _user_of_header(path: Path, designs: tuple[Design, ...], workspace: Workspace) -> IndexedModule | None:
    """Return a tested module that needs this file, if it holds only packages or macros."""
    file = indexed(path, workspace)
    if file.modules or designs[0].directives or not (file.defined or file.macros) or not workspace.neighbours:
        return None
    index = Index(path, workspace)
    users = [module for name in sorted(file.defined) for module in index.users(name)]
    for other, facts in index.files.items():
        if any(Path(name).name == path.name for name in facts.includes) or facts.macro_uses & file.macros:
            users += index.files[other].modules
    users.sort(key=lambda user: (not user.has_ports, -layout.closeness(path, user.path)))
    for user in users[:20]:
        project = open_project(user.path, workspace, user.name)
        if (project.tops or project.oracle) and path in project.files().texts:
            return user
    return None


def _chosen(path: Path, text: str, module: str | None, workspace: Workspace, named: Named | None) -> Project:
    """Return the snapshot of the file's design.

    Of several that none holds, it is the one named as the file, or the one with a test, or the first of those that
    share one test, whose verdict is the same for all.
    """
    try:
        return snapshot(choose_design(path, text, module), workspace, named)
    except SetupError as error:
        if error.code != "several-modules" or not workspace.neighbours:
            raise
        designs = [design for design in read_designs(path, text) if design.name and not is_testbench(design)]
        designs = [design for design in designs if design.directives] or designs
        used = set().union(*(mentioned(design.module) - {design.name} for design in designs))
        for group in ([d for d in designs if d.name == path.stem], [d for d in designs if d.name not in used]):
            tested = [one for d in group[:_MAX_COMPARED] if (one := snapshot(d, workspace, named)).tops]
            if len(tested) == 1:
                return tested[0]
            if len(distinct(tested)) == 1 and not any(one.design.generate for one in tested):
                first, names = tested[0].design, ", ".join(one.design.name for one in tested)
                message = f"One test reaches {names}, and `{first.name}` stands for them. Choose another with --module."
                return with_notes(tested[0], Diagnostic(first.place, "information", "chosen-module", message))
        raise


def _all_tests(folder: Path, index: Index) -> Iterator[Project]:
    for module in index.modules():
        if layout.is_leftover(module.path, folder):
            continue
        if module.has_ports and (design := directed_design(module, index)) and names_an_oracle(design):
            yield snapshot(design, index.workspace)
    for test in cocotb_tests(index):
        if any(path.is_relative_to(folder) for path in (test.entry, *test.sources)) or not test.sources:
            with suppress(SetupError):
                yield _project_of_cocotb(test, test.named, index)
    yield from _unreadable_tests(folder, index)
    wanted = _reaching(folder, index)
    for module in index.modules():
        if index.is_test(module) and not layout.is_leftover(module.path, folder) and module in wanted:
            text = index.workspace.read(module.path)
            yield project_of_test(choose_design(module.path, text, module.name), index)


def _unreadable_tests(folder: Path, index: Index) -> Iterator[Project]:
    """Yield a set-up error for each file that is named as a test and has a module's end, but no module."""
    included = {Path(name).name for file in index.files.values() for name in file.includes}
    for path, file in index.files.items():
        if file.defined or not layout.is_test_name(path.stem) or path.name in included:
            continue
        if not path.is_relative_to(folder) or layout.is_leftover(path, folder):
            continue
        with suppress(SetupError):
            code = scanner.code(text := index.workspace.read(path))
            if "endmodule" in scanner.words(code) or text.count("/*") > text.count("*/"):
                message = f"No module can be read in {path.name}. Look for a misspelt `module`, or an unclosed comment."
                problem = Diagnostic(Place.of_line(path, text, 1), "error", "syntax", message)
                yield _with_a_problem(replace(read_designs(path, text)[0], name=path.stem), index.workspace, problem)


def _with_a_problem(test: Design, workspace: Workspace, problem: Diagnostic) -> Project:
    root, path = workspace.root_of(test.path), test.path
    return Project(test, root, {path: test.text}, testbench=(path,), problems=(problem,), watched=frozenset([path]))


def _reaching(folder: Path, index: Index) -> set[IndexedModule]:
    """Return the modules in a folder, and all that may hold one of them."""
    return _holders_of({module for module in index.modules() if module.path.is_relative_to(folder)}, index)


def _holders_of(modules: set[IndexedModule], index: Index) -> set[IndexedModule]:
    """Return these modules, and all that may hold one of them."""
    waiting, found = list(modules), set(modules)
    for module in waiting:
        waiting += (fresh := [user for user in index.users(module.name) if user not in found])
        found.update(fresh)
    return found


def _lies_in(project: Project, folder: Path) -> bool:
    paths = [*project.testbench, project.design.path, *(project.units[name].path for name in project.modules[1:])]
    return any(path.is_relative_to(folder) for path in (*paths, *([project.cocotb.entry] if project.cocotb else [])))


def _submodule(parent: Design, name: str, workspace: Workspace, named: Named | None) -> Project | None:
    whole = snapshot(parent, workspace, named)
    if not (whole.tops or whole.oracle) or name not in whole.reachable(mentioned(parent.module)):
        return None
    path = whole.units[name].path
    design = choose_design(path, whole.texts[path], name)
    return snapshot(design, workspace, {**(named or {}), "testbench": whole.test_files}, parent)
