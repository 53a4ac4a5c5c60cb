"""What a project's own flow compiles though no file names it: files of macros or types, and roots such as `glbl`."""

import re
from collections.abc import Iterator
from pathlib import Path

from autochip_lsp.design import layout
from autochip_lsp.design.file_scan import declared_types
from autochip_lsp.design.index import Index
from autochip_lsp.design.project import Project
from autochip_lsp.verilog import scanner
from autochip_lsp.verilog.elaboration import FileSet
from autochip_lsp.verilog.parser import parse

_TESTED = re.compile(rf"`(?:ifn?def|elsif)\s+({scanner.NAME})")
_DIRECTIVE = re.compile(
    r"`(?:timescale|include|default_nettype|ifn?def|elsif|undef)\b[^\n]*|`(?:else|endif|resetall)\b"
)
_TYPED = re.compile(rf"(?<![\w$.`:])({scanner.NAME})(?=\s+[A-Za-z_]|\s*'\s*\()")
_HIERARCHICAL = re.compile(rf"(?<![\w$.`'])({scanner.NAME})\.[A-Za-z_]")


def macro_files(files: FileSet, index: Index) -> list[Path]:
    """Return the next file to compile first, if it defines a macro that the files use and none of them defines."""
    for path, name in undefined_macros(files):
        holders = [other for other in index.macro_holders(name) if other not in files.texts]
        if holders := [other for other in holders if _stands_alone(other, index)]:
            return [min(holders, key=lambda other: _rank(other, path, index))]
    return []


def type_files(files: FileSet, index: Index) -> list[Path]:
    """Return the next file to compile first, if it declares a type that the files use and none of them declares."""
    holders = {path: file.types for path, file in index.files.items() if file.types and path not in files.texts}
    codes = {path: scanner.code(text) for path, text in files.texts.items()} if holders else {}
    declared = frozenset[str]().union(*map(declared_types, codes.values()))
    for path, code in codes.items():
        used = set(_TYPED.findall(code)) - declared
        if wanted := [other for other, types in holders.items() if types & used and _stands_alone(other, index)]:
            return [min(wanted, key=lambda other: _rank(other, path, index))]
    return []


def switches_of_testbench(project: Project, files: FileSet) -> dict[str, str]:
    """Return the macros that the testbench defines only for the design's `ifdef to see, as when it is compiled first."""
    bench = project.with_includes([path for path in project.testbench if path != project.design.path], files.texts)
    headers = [path for path in bench if path in project.testbench or not scanner.modules(files.texts[path])]
    theirs = project.with_includes([path for path in files.texts if path not in headers], files.texts)
    tested = {name for path in theirs for name in _TESTED.findall(scanner.code(files.texts[path]))}
    tested = tested.difference(files.defines, *(scanner.macros(files.texts[path]) for path in theirs))
    found: dict[str, str] = {}
    for text in (files.texts[path] for path in headers if tested):
        code = scanner.code(text)
        for start, end in scanner.definitions(text):
            macros = {} if is_conditional(code, start) else scanner.macros(text[start:end])
            found |= {name: body for name, body in macros.items() if name in tested}
    return found


def is_conditional(code: str, offset: int) -> bool:
    """Return True if the offset lies inside an `ifdef, other than an include guard."""
    conditions = re.findall(r"`(ifn?def|endif)\b", code[:offset])
    return 2 * conditions.count("endif") + scanner.has_include_guard(code) < len(conditions)


def undefined_macros(files: FileSet) -> Iterator[tuple[Path, str]]:
    """Yield each file with each macro that it uses and that none of the files defines."""
    texts = {path: text for path, text in files.texts.items() if "`" in text}
    known = scanner.DIRECTIVES.union(files.defines, *map(scanner.macros, texts.values()))
    for path, text in texts.items():
        # A macro that is asked for with `ifdef is allowed to be missing.
        yield from (
            (path, name) for name in sorted(scanner.macro_uses(text) - known - set(_TESTED.findall(scanner.code(text))))
        )


def unnamed_roots(project: Project, files: FileSet, index: Index) -> list[str]:
    """Return the modules without ports that the files reach by a hierarchical name, and that nothing instantiates."""
    found: set[str] = set()
    for text in files.texts.values() if project.tops else ():
        code = scanner.code(text)
        for name in set(_HIERARCHICAL.findall(code)) - {project.design.name, *project.tops}:
            modules = [m for path in index.holders(name) for m in index.files[path].modules if m.name == name]
            is_root = modules and not any(module.has_ports or index.is_test(module) for module in modules)
            if is_root and not re.search(rf"(?<![\w$.]){re.escape(name)}(?![\w$.])", code):
                found.add(name)
    return sorted(found - set(project.reachable(project.tops)))


def _stands_alone(path: Path, index: Index) -> bool:
    """Return False for a test, and for a fragment that only makes sense inside a module."""
    file, text = index.files[path], index.workspace.read(path)
    if file.defined:
        return not any(map(index.is_test, file.modules))
    code = scanner.code(text)
    for start, end in reversed(scanner.definitions(text)):
        code = code[:start] + code[end:]
    rest = _DIRECTIVE.sub("", code).replace("`", "")
    return not rest.strip() or not (re.search(r"\b(?:assign|always\w*|initial)\b", rest) or parse(rest).errors)


def _rank(holder: Path, user: Path, index: Index) -> tuple[object, ...]:
    leftover, has_modules = layout.is_leftover(holder, index.root), bool(index.files[holder].modules)
    return (
        leftover,
        -layout.closeness(user, holder),
        has_modules,
        holder.parent != user.parent,
        len(holder.parts),
        holder,
    )
