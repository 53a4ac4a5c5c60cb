"""Taking the snapshot: choosing a design's test, and the directives and lists that apply to it."""

from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import replace
from pathlib import Path

from autochip_lsp.design import layout
from autochip_lsp.design.assemble import assemble
from autochip_lsp.design.cocotb_project import cocotb_project, test_behind
from autochip_lsp.design.cocotb_tests import tests_of
from autochip_lsp.design.design_file import Design, is_testbench, read_designs
from autochip_lsp.design.directives import Argument, Directive
from autochip_lsp.design.file_lists import Links, ListReader, read_links
from autochip_lsp.design.file_scan import indexed
from autochip_lsp.design.find_oracle import RIVALS, find_oracle, without_reference
from autochip_lsp.design.find_tests import ORACLE_DIRECTIVES, Reach, names_an_oracle, nearby_testbenches, reaches
from autochip_lsp.design.index import MAX_SOURCE_FILES, Index
from autochip_lsp.design.own_build import with_own_build
from autochip_lsp.design.project import Oracle, Project
from autochip_lsp.design.spec_table import spec_table
from autochip_lsp.design.workspace import LIST_SUFFIXES, Workspace, canonical
from autochip_lsp.errors import SetupError
from autochip_lsp.testbench.monitors.check_coverage import can_report_a_pass
from autochip_lsp.text.diagnostic import Diagnostic, Place

Named = Mapping[str, Sequence[Path]]
"""Files that a command names, by the directive that they override."""

_MAX_TRIED = 6


def snapshot(
    design: Design, workspace: Workspace | None = None, named: Named | None = None, parent: Design | None = None
) -> Project:
    """Return the design with its test and all that they need. What is wrong with the set-up is in `problems`.

    With a `parent`, the design is a submodule that is tested through the parent's test, under the parent's directives.
    """
    workspace = workspace or Workspace()
    index = Index(design.path, workspace)
    named = {name: paths for name, paths in (named or {}).items() if paths}
    project = _with_verilog_test(design, index, named, parent)
    chosen = named or parent or names_an_oracle(design) or project.cocotb
    if chosen or not workspace.neighbours:
        return project
    if not any(indexed(path, workspace).checks for path in project.testbench):
        return _through_cocotb(design, index) or project
    left_out = [test.named for test in tests_of(design.name, design.path, index)]
    return (
        with_notes(project, _choice_note(design, [project.testbench[0], *left_out], index.root))
        if left_out
        else project
    )


def _through_cocotb(design: Design, index: Index) -> Project | None:
    """Return the snapshot under the nearest cocotb test that reaches the design, with a note of the choice."""
    if not (tests := tests_of(design.name, design.path, index)):
        return None
    project = _linked(design, index, {"testbench": [tests[0].named]}, None)
    return with_notes(project, _choice_note(design, [test.named for test in tests], index.root))


def _with_verilog_test(design: Design, index: Index, named: Named, parent: Design | None) -> Project:
    workspace, project = index.workspace, _linked(design, index, named, parent)
    if project.cocotb or project.oracle or parent or not workspace.neighbours or not design.name:
        return project
    if names_an_oracle(design) or any(name in named for name in ORACLE_DIRECTIVES):
        return project
    if project.problems and not project.testbench:
        return project
    ways = reaches(design, index)
    if project.testbench:
        project = _among_the_others(project, design, ways, index, named)
    else:
        project = _through_a_test(design, ways, index, named) or with_notes(project, *_size_note(design, index))
    return _with_a_verdict(project, design, ways, index, named)


def _with_a_verdict(project: Project, design: Design, ways: list[Reach], index: Index, named: Named) -> Project:
    """Return the snapshot under a test that checks, if the nearest one can only print."""
    others = [way for way in ways if way.path not in project.testbench]
    if not others or project.problems or _can_pass(project):
        return project
    others.sort(key=lambda way: way.test is not None and not index.files[way.path].checks)
    for way in others[:_MAX_TRIED]:
        other = through(design, way, index, named)
        if (other.tops or other.oracle) and not (other.problems or other.undefined) and _can_pass(other):
            note = _choice_note(design, [way.path, *(one.path for one in ways)], index.root)
            return with_notes(other, replace(note, message=f"{project.test_name} only prints. {note.message}"))
    return project


def _can_pass(project: Project) -> bool:
    return (
        not project.tops
        or bool(project.cocotb or project.oracle or project.values("golden"))
        or can_report_a_pass(project)
    )


def through(design: Design, reach: Reach, index: Index, named: Named | None = None) -> Project:
    """Return the snapshot of the design as it is tested in this way."""
    parent = reach.parent
    if reach.test is None:
        return _linked(design, index, named or {}, parent)
    return with_testbench(design, reach.test.path, reach.test.name, index, named, parent)


def with_testbench(
    design: Design, path: Path, top: str, index: Index, named: Named | None = None, parent: Design | None = None
) -> Project:
    """Return the snapshot of the design under the testbench `top` of the file `path`."""
    named, directed = named or {}, parent or design
    if any(directive.name in ("testbench", "vectors") for directive in directed.directives):
        own = _linked(design, index, named, parent)
        if path in own.testbench and top in own.tops:
            return own
        # The other directives were written for another test.
        kept = _how_it_is_compiled(directed)
        parent = parent and replace(parent, directives=kept)
        design = design if parent else replace(design, directives=kept)
    several = sum(index.is_test(module) for module in indexed(path, index.workspace).modules) > 1
    return _linked(design, index, {**named, "testbench": [path]}, parent, top if several else "")


def _how_it_is_compiled(design: Design) -> tuple[Directive, ...]:
    return tuple(d for d in design.directives if d.name in ("sources", "include", "libdir", "define", "exclude"))


def with_notes(project: Project, *notes: Diagnostic) -> Project:
    return replace(project, notes=(*notes, *project.notes))


def _among_the_others(project: Project, design: Design, ways: list[Reach], index: Index, named: Named) -> Project:
    """Return a project whose testbench was chosen by its name, under the directives above it and with the other tests named."""
    chosen = project.testbench[0]
    if own := next((way for way in ways if way.path == chosen and way.parent), None):
        project = through(design, own, index, named)
    if all(way.path == chosen for way in ways):
        return project
    note = _choice_note(design, [chosen, *(way.path for way in ways)], index.root)
    return with_notes(project, replace(note, severity="hint"))


def _through_a_test(design: Design, ways: list[Reach], index: Index, named: Named) -> Project | None:
    """Return the snapshot under the best test that reaches the design, with a note of the choice."""
    fallback = None
    for reach in ways[:_MAX_TRIED]:
        project = through(design, reach, index, named)
        if project.tops or project.oracle or project.problems:
            paths = [
                project.cocotb.named if project.cocotb else reach.path,
                *(w.path for w in ways if w.path != reach.path),
            ]
            project = with_notes(project, _choice_note(design, paths, index.root), *_size_note(design, index))
            if not project.problems and not project.undefined:
                return project
            fallback = fallback or project
    return fallback


def _choice_note(design: Design, tests: list[Path], root: Path) -> Diagnostic:
    chosen, *others = dict.fromkeys(tests)
    message = f"`{design.name}` is tested through {layout.shown(chosen, root)}."
    if others:
        names = ", ".join(layout.shown(path, root) for path in others[:3])
        more = f" and {len(others) - 3} more" if len(others) > 3 else ""
        message += f" It is also reached by {names}{more}, which this check does not run. Choose another with @testbench or --testbench."
    related = tuple((Place(path), "A test that reaches it") for path in (chosen, *others[:8]))
    return Diagnostic(design.place, "information" if others else "hint", "chosen-test", message, related)


def _size_note(design: Design, index: Index) -> list[Diagnostic]:
    if index.limited_to is None:
        return []
    message = (
        f"The project has over {MAX_SOURCE_FILES:,} source files or 20,000 entries, so only "
        f"{layout.shown(index.limited_to, index.root.parent)} was searched. Name what lies elsewhere with @testbench or @sources."
    )
    return [Diagnostic(design.place, "information", "partial-index", message)]


def _linked(design: Design, index: Index, named: Named, parent: Design | None, top: str = "") -> Project:
    """Return the snapshot with the test that is named, or that lies nearby under the design's own name."""
    workspace = index.workspace
    skip = (*named, *(rival for name in named for rival in RIVALS.get(name, ())))
    links = read_links(parent or design, workspace, skip)
    own = _how_it_is_compiled(design)
    if parent is not None:
        read_links(replace(design, directives=own), workspace, skip, links)
        links.paths["sources"].append(parent.path)
        whole = parent.spec and f"This module is a part of `{parent.name}`, whose spec is:\n{parent.spec}"
        design = replace(design, spec=design.spec or whole, directives=(*parent.directives, *own))
    if top:
        design = replace(design, directives=(*design.directives, Directive("top", 0, 0, (Argument(top, 0, 0),))))
    try:
        for name, paths in named.items():
            for path in map(canonical, paths):
                if path.suffix.lower() in LIST_SUFFIXES:
                    ListReader(links, workspace, design.place).add(name, path.parent, path.name)
                else:
                    links.paths[name].append(path)
        oracle = None if links.problems else find_oracle(parent or design, design, workspace, links, skip)
        if (hidden := without_reference(workspace, oracle, design, links)) is not workspace:
            index = Index(design.path, hidden)
        if links.paths["testbench"] or links.problems or (oracle and oracle.kind == "vectors"):
            return _under(design, index, links, links.paths["testbench"], oracle)
        for path in nearby_testbenches(design, index.workspace):
            if (project := _under(design, index, deepcopy(links), [path], oracle)).tops:
                return project
        return assemble(design, index, links, [], oracle or spec_table(parent or design))
    except SetupError as error:
        problem = Diagnostic(design.place, "error", error.code, str(error))
        watched = frozenset(path for paths in links.paths.values() for path in paths)
        root = workspace.root_of(design.path)
        return Project(design, root, {design.path: design.text}, problems=(problem,), watched=watched)


def _under(design: Design, index: Index, links: Links, testbench: list[Path], oracle: Oracle | None) -> Project:
    """Assemble the project, with the directives in the testbench's own comment and the list that names it."""
    workspace = index.workspace
    if not oracle and (cocotb := test_behind(testbench, index)):
        return cocotb_project(design, index, links, cocotb)
    for path in testbench:
        if path != design.path and indexed(path, workspace).directives:
            for test in read_designs(path, workspace.read(path)):
                # A testbench's comment is often documentation, whose tags are not held against it.
                usable = tuple(d for d in test.directives if not d.problem and d.name != "spec")
                if is_testbench(test) and usable and not names_an_oracle(test):
                    read_links(replace(test, directives=usable), workspace, (), links)
                    design = replace(design, directives=(*design.directives, *usable))
    if len(testbench) == 1:
        links = with_own_build(design, testbench[0], index, links)
    return assemble(design, index, links, testbench, oracle)
