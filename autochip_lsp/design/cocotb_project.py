"""The snapshot of a design under a cocotb test."""

import os
from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from pathlib import Path

from autochip_lsp.design import layout
from autochip_lsp.design.assemble import assemble
from autochip_lsp.design.cocotb_tests import CocotbTest, cocotb_tests, is_flow_file, named_test, stamps_of
from autochip_lsp.design.compile_options import CompileOptions
from autochip_lsp.design.data_files import data_files
from autochip_lsp.design.design_file import Design
from autochip_lsp.design.file_lists import Links, read_links
from autochip_lsp.design.file_scan import indexed
from autochip_lsp.design.index import Index
from autochip_lsp.design.project import Project
from autochip_lsp.design.workspace import HEADER_SUFFIXES
from autochip_lsp.verilog import scanner


def test_behind(testbench: Sequence[Path], index: Index) -> CocotbTest | None:
    """Return the cocotb test that these files stand for: one names it, or is the Verilog top that it drives."""
    if named := [path for path in testbench if is_flow_file(path)]:
        return named_test(named[0], index)
    if not testbench or not index.workspace.neighbours:
        return None
    path = testbench[0]
    names = {module.name for module in indexed(path, index.workspace).modules}
    if not names or "$finish" in scanner.code(index.workspace.read(path)):
        return None
    # Reading all of a large project's Makefiles takes seconds, and the one beside the top comes first anyway.
    for folder in (path.parent, None):
        if tests := [t for t in cocotb_tests(index, folder) if t.top in names and holder_of_top(t, index) == path]:
            return min(tests, key=lambda test: (test.entry.name != "Makefile", test.entry))
    return None


@dataclass(frozen=True)
class CompiledSources:
    """What a test's own compile read and was told, under the user's paths."""

    files: tuple[Path, ...]
    generated: Mapping[Path, str]
    """The text of those that only the flow makes."""
    run_folder: Path
    include_folders: tuple[Path, ...]
    defines: Mapping[str, str]
    parameters: Mapping[str, str]
    timescale: str


def as_compiled(project: Project, top: str, compiled: CompiledSources) -> Project:
    """Return the snapshot with the sources, macros and parameters that its test was seen to use."""
    test, design = project.cocotb, project.design
    assert test is not None
    buffers = {**test.workspace.buffers, **compiled.generated, **project.texts}
    index = Index(design.path, replace(test.workspace, buffers=buffers))
    links = read_links(
        replace(design, directives=tuple(d for d in design.directives if d.name == "exclude")), index.workspace
    )
    links.paths["include"] += compiled.include_folders
    links.defines |= compiled.defines
    values = tuple(f"{name}={value}" for name, value in compiled.parameters.items())
    stated = (scanner.timescale(index.workspace.read(path)) for path in compiled.files)
    timescale = compiled.timescale or next(filter(None, stated), "1s/1s")
    links.options = CompileOptions(timescale=timescale, parameters=values, flags=("-gno-specify",))
    sources = tuple(path for path in compiled.files if path.suffix.lower() not in HEADER_SUFFIXES)
    found = cocotb_project(design, index, links, replace(test, top=top, sources=sources))
    options = [*compiled.defines.values(), *values]
    data = data_files(found.files().texts.values(), options, [compiled.run_folder], None)
    return replace(
        found,
        cocotb=test,
        data=(*found.data, *data),
        notes=project.notes,
        protected={**found.protected, **dict.fromkeys(compiled.generated, "is generated")},
        generated=tuple((path, 0, design.place) for path in compiled.generated),
    )


def cocotb_project(design: Design, index: Index, links: Links, test: CocotbTest) -> Project:
    """Return the design with the sources and the top that the test is taken to have."""
    links, workspace, holder = deepcopy(links), index.workspace, holder_of_top(test, index)
    sources = [*(path for path in links.paths["testbench"] if not is_flow_file(path)), *test.sources]
    top = test.top or "".join(argument.text for argument in design.arguments("top")[-1:])
    wrapper = [holder] if holder and top != design.name and _is_wrapper(top, holder, design, test, index) else []
    links.paths["sources"] += [path for path in sources if path not in wrapper and path != design.path]
    links.options = replace(links.options, roots=(top,) if holder and top != design.name else ())
    project = assemble(design, index, links, wrapper, None)
    shared = Path(os.path.commonpath([test.entry.parent, design.path.parent, *(path.parent for path in test.sources)]))
    marked = workspace.marked_root(test.entry)
    near = [folder for folder in (marked or layout.home_of(test.entry), index.root) if shared.is_relative_to(folder)]
    root = near[0] if near else Path(os.path.commonpath([test.entry.parent, design.path.parent]))
    stamps = stamps_of(test)
    return replace(
        project,
        cocotb=replace(test, root=root, stamps=stamps, workspace=workspace),
        tops=project.tops or (project.design.name,),
        # The flow has its own sources and options, so only its own compile can find fault with them.
        problems=tuple(links.problems),
        undefined=(),
        watched=project.watched | {path for path, _, _ in stamps},
    )


def holder_of_top(test: CocotbTest, index: Index) -> Path | None:
    """Return the file that defines the test's top."""
    listed = [path for path in test.sources if test.top in indexed(path, index.workspace).defined]
    holders = sorted(
        index.holders(test.top), key=lambda path: -len(os.path.commonprefix([path.parts, test.entry.parts]))
    )
    return next(iter([*listed, *holders]), None)


def _is_wrapper(top: str, holder: Path, design: Design, test: CocotbTest, index: Index) -> bool:
    """Return True if the top only wires the design up for the test, so that no fix may change it."""
    if holder == design.path:
        return False
    has_ports = any(module.has_ports for module in indexed(holder, index.workspace).modules if module.name == top)
    beside_the_test = holder.is_relative_to(test.entry.parent) and not design.path.is_relative_to(test.entry.parent)
    return not has_ports or layout.is_test_name(top) or beside_the_test or not holder.exists()
