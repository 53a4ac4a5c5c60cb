"""Finding what stands in for a self-checking testbench: a reference module, or a table of values."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from autochip_lsp.design.design_file import Design, is_testbench, read_designs
from autochip_lsp.design.file_lists import Links
from autochip_lsp.design.index import Index
from autochip_lsp.design.module_resolver import Library
from autochip_lsp.design.project import Oracle, reachable
from autochip_lsp.design.spec_table import spec_table, table_below
from autochip_lsp.design.workspace import Workspace
from autochip_lsp.errors import SetupError
from autochip_lsp.text.diagnostic import Place
from autochip_lsp.verilog import scanner
from autochip_lsp.verilog.module_interface import interface, mentioned

RIVALS = {"testbench": ("vectors",), "reference": ("vectors",), "vectors": ("testbench", "reference")}
"""For a file that a command names, the other directives that it overrides."""


def find_oracle(
    subject: Design, design: Design, workspace: Workspace, links: Links, skip: Iterable[str]
) -> Oracle | None:
    """Return the reference or table that a directive or the caller names.

    `subject` is the module to drive: `design`, or one that holds it.
    """
    paths = links.paths
    own = {d.name: d for d in subject.directives if d.name not in skip}
    inline = "vectors" in own and not own["vectors"].arguments
    if (paths["vectors"] or inline) and (other := next((n for n in RIVALS["vectors"] if paths[n]), None)):
        raise SetupError(f"@vectors and @{other} cannot be used together. Remove one.", "bad-directive")
    name = "reference" if paths["reference"] else "vectors"
    place = Place.of_span(subject.path, subject.text, own[name].start, own[name].end) if name in own else subject.place
    if paths["reference"]:
        return _reference(subject, design, workspace, links, place)
    if len(paths["vectors"]) > 1:
        raise SetupError("@vectors takes one table. Put all the rows into one file.", "bad-directive")
    if paths["vectors"]:
        path = paths["vectors"][0]
        if path.suffix.lower() in (".xlsx", ".xls", ".ods", ".numbers"):
            raise SetupError(f"{path.name} is a workbook. Save its sheet as CSV, and name that.", "bad-vectors")
        return Oracle("vectors", subject.name, place, path, {path: workspace.read(path)})
    if not inline:
        return None
    if table := table_below(subject, own[name], place) or spec_table(subject):
        return table
    raise SetupError("@vectors has no table. Write its path, or the table itself on the next lines.", "bad-directive")


def without_reference(workspace: Workspace, oracle: Oracle | None, design: Design, links: Links) -> Workspace:
    """Return a workspace in which the design cannot take a submodule from the reference's file by mistake, and so pass with it."""
    if oracle is None or oracle.kind != "reference" or oracle.path in (design.path, *links.paths["testbench"]):
        return workspace
    theirs = scanner.defined_names(oracle.texts[oracle.path]) - {oracle.subject}
    if any(theirs & mentioned(workspace.read(path)) for path in links.paths["testbench"]):
        return workspace
    return replace(workspace, buffers={**workspace.buffers, oracle.path: ""})


def _reference(subject: Design, design: Design, workspace: Workspace, links: Links, place: Place) -> Oracle:
    """Return the reference as an oracle.

    It has a library of its own, as its modules may have the very names of the design's.
    """
    path, *others = links.paths["reference"]
    text = design.text if path == design.path else workspace.read(path)
    library = Library(
        Design(path, text, "", 0, 0), Index(path, workspace, [design.path]), links.paths["include"], links.defines
    )
    library.near += [design.path.parent, *(source.parent for source in links.paths["sources"])]
    for file in (path, *others):
        library.add(file)
    top = _top(subject, path, text)
    library.resolve(path, text, links.paths["libdir"])
    units = {name: library.units[name] for name in reachable(library.units, [top])}
    if design.name in units and units[design.name].path == design.path:
        raise SetupError(
            f"The reference uses `{design.name}` from {design.path.name}, the very module under test. Give it a copy "
            "of its own.",
            "bad-reference",
        )
    files = list(dict.fromkeys(unit.path for unit in units.values()))
    for file in files:
        files += {target for (at, _), target in library.includes.items() if at == file and target not in files}
    includes = {key: target for key, target in library.includes.items() if key[0] in files}
    return Oracle("reference", subject.name, place, path, {f: library.texts[f] for f in files}, top, units, includes)


def _top(subject: Design, path: Path, text: str) -> str:
    """Return the reference's top: the module of the design's name; or else the one that nothing there uses; or else the one with its ports."""
    found = [d for d in read_designs(path, text) if d.name and not is_testbench(d)]
    found = [d for d in found if (d.path, d.name) != (subject.path, subject.name)]
    if not found:
        raise SetupError(
            f"@reference: {path.name} holds no module to compare with. Name another file.", "bad-reference"
        )
    used = set().union(*(mentioned(d.module) - {d.name} for d in found))
    ports = {port.name for port in interface(subject.module).ports}
    found = [d for d in found if d.name == subject.name] or [d for d in found if d.name not in used] or found
    found = [d for d in found if {port.name for port in interface(d.module).ports} == ports] or found
    if len(names := dict.fromkeys(d.name for d in found)) > 1:
        message = f"@reference: {path.name} holds several modules that could be meant: {', '.join(names)}."
        raise SetupError(f"{message} Put the reference into a file of its own.", "bad-reference")
    return found[0].name
