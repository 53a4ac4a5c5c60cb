"""Faults of the set-up that show without compiling. No model can mend them, so they come before any spending."""

import re
from collections.abc import Iterator
from difflib import get_close_matches
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

from autochip_lsp.design.project import Project
from autochip_lsp.design.unincluded import is_conditional, undefined_macros
from autochip_lsp.text.diagnostic import Diagnostic, Place
from autochip_lsp.verilog import scanner
from autochip_lsp.verilog.elaboration import FileSet
from autochip_lsp.verilog.module_interface import Instance, interface
from autochip_lsp.verilog.parser import parse

MISSING_MODULE_CURE = (
    "Name its file with @sources or its folder with @libdir; for a vendor's cell, use the vendor's simulation model."
)


def find_problems(project: Project, files: FileSet, tops: list[str], bench: list[str]) -> list[Diagnostic]:
    """Return the first kind of fault found in the set-up.

    `tops` are the modules that could be the testbench's top, and `bench` all the modules of its files.
    """
    checks = _encrypted(files), _include_cycle(files), _wrong_top(project, tops, bench), _missing(project)
    for check in (*checks, _missing_packages(project, files), _missing_roots(project)):
        if found := list(check):
            return found
    return []


def _encrypted(files: FileSet) -> Iterator[Diagnostic]:
    for path, text in files.texts.items():
        if scanner.is_encrypted(text):
            message = f"{path.name} is encrypted, and Icarus cannot read it. Name a plain simulation model in @sources."
            start = text.index("`pr")
            yield Diagnostic(Place.of_span(path, text, start, start + 7), "error", "encrypted-source", message)


def _include_cycle(files: FileSet) -> Iterator[Diagnostic]:
    edges = {
        path: {files.includes[path, i.name]: i for i in scanner.includes(text) if (path, i.name) in files.includes}
        for path, text in files.texts.items()
        if "`if" not in text
    }
    try:
        TopologicalSorter(edges).prepare()
    except CycleError as error:
        target, path = error.args[1][:2]
        include = edges[path][target]
        message = f"{path.name} includes itself without end (a recursive include). Guard it with `ifndef and `define."
        place = Place.of_span(path, files.texts[path], include.start, include.end)
        yield Diagnostic(place, "error", "recursive-include", message)


def _instances(project: Project, names: list[str]) -> Iterator[tuple[Instance, Place]]:
    design = project.design
    for name in names:
        unit = design if name == design.name else project.units[name]
        text = project.texts[unit.path]
        for instance in interface(text[unit.start : unit.end], name).instances:
            start = unit.start + instance.offset
            yield instance, Place.of_span(unit.path, text, start, start + len(instance.module))


def _wrong_top(project: Project, tops: list[str], bench: list[str]) -> Iterator[Diagnostic]:
    design = project.design
    if not project.testbench:
        return
    first = project.testbench[0]
    place = Place.of_line(first, project.texts[first], 1)
    for path in project.testbench:
        for span in scanner.modules(project.texts[path]):
            if span.name == design.name and path != design.path:
                at = Place.of_span(path, project.texts[path], span.name_start, span.name_start + len(span.name))
                message = f"The testbench has its own `{design.name}`, and would test that one. Remove or rename it."
                yield Diagnostic(at, "error", "duplicate-module", message)
    if len(tops) > 1:
        message = f"The testbench has several top modules: {', '.join(tops)}. Choose one with @top."
        yield Diagnostic(place, "error", "several-tops", message)
    elif tops and tops[0] not in project.units:
        message = f"@top names `{tops[0]}`, which the testbench lacks. Name one of: {', '.join(bench)}."
        yield Diagnostic(design.place, "error", "bad-directive", message)
    elif not tops:
        others = {i.module: at for i, at in _instances(project, bench) if i.module not in bench}
        if wanted := get_close_matches(design.name, [n for n in others if n not in project.units] or others, 1, 0):
            message = f"The testbench instantiates `{wanted[0]}`, but the module is named `{design.name}`."
            yield Diagnostic(
                others[wanted[0]], "error", "not-instantiated", f"{message} Make the names agree.", subject=wanted[0]
            )
        else:
            message = f"{first.name} does not instantiate `{design.name}`. Name the right testbench with @testbench."
            yield Diagnostic(place, "error", "not-instantiated", message)


def _missing(project: Project) -> Iterator[Diagnostic]:
    """Yield an error for each undefined module.

    Icarus reports unknown modules only once the syntax is right, which could be after a model removed them.
    """
    design = project.design
    if not project.tops or not design.module or re.search(r"`if", design.module):
        return
    broken = parse(design.module).errors > 0
    for instance, place in _instances(project, [design.name]):
        real = (
            not broken or any(connection.port for connection in instance.connections) or len(instance.connections) > 1
        )
        if real and instance.name and not instance.conditional and project.interface_of(instance.module) is None:
            locked = [path.name for path, text in project.texts.items() if scanner.is_encrypted(text)]
            note = f" ({locked[0]} is encrypted, and Icarus cannot read it)" if locked else ""
            message = f"No file defines the module `{instance.module}`{note}. {MISSING_MODULE_CURE}"
            yield Diagnostic(place, "error", "missing-module", message)


def _missing_packages(project: Project, files: FileSet) -> Iterator[Diagnostic]:
    """Yield the first use of each package that no file defines. Icarus would only say "syntax error"."""
    codes = {path: scanner.code(text) for path, text in files.texts.items() if "::" in text}
    if not codes or any(re.search(r"`include", code) and _lacks_include(files, path) for path, code in codes.items()):
        return
    everything = "\n".join(scanner.code(text) for text in files.texts.values())
    said = {"std", *project.units}
    for path, code in codes.items():
        for use in re.finditer(rf"(?<![\w$`:])({scanner.NAME})\s*::", code):
            name = use[1]
            conditional = is_conditional(code, use.start())
            # A class or a type may stand before `::` too, and is then named somewhere without it.
            if name in said or conditional or re.search(rf"(?<![\w$]){re.escape(name)}\b(?!\s*::)", everything):
                continue
            said.add(name)
            message = f"No file defines the package `{name}`. Add its file to the project, or name it with @sources."
            yield Diagnostic(Place.of_span(path, files.texts[path], *use.span(1)), "error", "missing-package", message)


def _lacks_include(files: FileSet, path: Path) -> bool:
    return any((path, include.name) not in files.includes for include in scanner.includes(files.texts[path]))


def _missing_roots(project: Project) -> Iterator[Diagnostic]:
    for name in project.options.roots if project.tops else ():
        if name not in project.units and name != project.design.name:
            message = f"No file defines the module `{name}`, which -s names as a root. {MISSING_MODULE_CURE}"
            yield Diagnostic(project.design.place, "error", "missing-module", message)


def missing_macros(project: Project, files: FileSet) -> Iterator[Diagnostic]:
    """Yield a warning for each macro that the testbench uses and nothing defines. Icarus takes it to be empty."""
    if any(_lacks_include(files, path) for path in files.texts):
        return
    for path, name in undefined_macros(files):
        code = scanner.code(files.texts[path])
        for start, end in scanner.definitions(code):
            code = code[:start] + scanner.blank(code[start:end]) + code[end:]
        use = re.search(rf"`{re.escape(name)}\b", code)
        if use and path in project.testbench and path != project.design.path and not is_conditional(code, use.start()):
            message = (
                f"No file defines the macro `{name}. Give it the value that your own flow does: @define {name}=VALUE."
            )
            yield Diagnostic(Place.of_span(path, files.texts[path], *use.span()), "warning", "missing-macro", message)
