"""slang's errors, and a few of its warnings that nearly always mean a bug."""

import re
from collections.abc import Container, Iterable, Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

import pyslang
from pyslang import analysis

from autochip_lsp.cancel import Cancel
from autochip_lsp.text import edits, lines
from autochip_lsp.text.diagnostic import Diagnostic, Place, Severity
from autochip_lsp.verilog import scanner
from autochip_lsp.verilog.elaboration import Elaboration, FileSet
from autochip_lsp.verilog.error_kinds import is_illegal, is_plain_error
from autochip_lsp.verilog.lint_noise import comes_from_a_placeholder, is_noise
from autochip_lsp.verilog.parser import Node, children, find, is_legacy, kind, root_name
from autochip_lsp.verilog.unknown_macros import foreign_macros, stubbed, unknown_macro

_WARNINGS = {
    "InferredLatch": "latch",
    "WidthTruncate": "truncation",
    "ConstantConversion": "truncation",
    "VectorLiteralOverflow": "truncation",
    "PortWidthTruncate": "truncation",
    "MultipleAlwaysAssigns": "several-drivers",
    "MultipleContAssigns": "several-drivers",
    "MixedVarAssigns": "several-drivers",
    "CaseDup": "duplicate-case",
    "IndexOOB": "out-of-range",
    "RangeOOB": "out-of-range",
}
WARNING_CODES = (*dict.fromkeys(_WARNINGS.values()), "nonstandard", "compile-warning")
_ERRORS = {
    "UndeclaredIdentifier": "undeclared",
    "TypoIdentifier": "undeclared",
    "AssignToNet": "assign-to-net",
    "UnknownPackage": "missing-package",
    "UnknownClassOrPackage": "missing-package",
}
_BREACHES = ("nonstandard", "several-drivers")
_RESET, _OPENING, _CLOSING = Path("autochip-nettype"), Path("autochip-opening"), Path("autochip-closing")
_ALWAYS = re.compile(r"\balways\s*@\s*(?:\(\s*\*\s*\)|\*|\(([^()]*)\))")
_SIGNALS = ("NetDeclaration", "DataDeclaration", "PortDeclaration")
_MAX_DIAGNOSTICS = 100


def lint(files: FileSet, path: Path, cancel: Cancel | None = None, quiet: bool = False) -> list[Diagnostic]:
    """Return the diagnostics of one file among the files that it needs. Icarus accepts some of what is an error here.

    With `quiet`, for the user's own code, warnings about what is usually meant are left out, and what the standard
    forbids but some tools take is a `nonstandard` warning.
    """
    found: list[Diagnostic] = []
    for stage in _stages(files, path, quiet):
        found += stage
        if any(diagnostic.severity == "error" for diagnostic in found):
            break
        if cancel:
            cancel.check()
    breaches = {d.place.line: d for d in reversed(found) if d.code == "nonstandard"}
    found = [d for d in found if d.code != "nonstandard" or breaches[d.place.line] is d]
    return list(dict.fromkeys(found))[:_MAX_DIAGNOSTICS]


def syntax_errors(path: Path, text: str, in_module: bool = False) -> list[Diagnostic]:
    """Return the syntax errors of a file on its own, but for those that a macro from elsewhere could explain."""

    def errors(text: str) -> list[Diagnostic]:
        texts = {_OPENING: "module fragment;\n", path: text, _CLOSING: "\nendmodule\n"} if in_module else {path: text}
        elaboration = Elaboration(FileSet(texts, list(texts)), legacy=path.suffix.lower() != ".sv" and is_legacy(text))
        raw = elaboration.tree.diagnostics
        said = _diagnostics(elaboration, path, text, raw, "syntax", quiet=True)
        found = list(islice((d for d in said if d.severity == "error"), _MAX_DIAGNOSTICS))
        if in_module and not found and (late := next((item for item in raw if is_plain_error(_name(item))), None)):
            # What is missing at the very end is only noticed in the module that we put around the text.
            place = Place.of_line(path, text, lines.position(text, len(scanner.code(text).rstrip()))[0])
            message = pyslang.DiagnosticEngine(elaboration.manager).formatMessage(late)
            return [Diagnostic(place, "error", "syntax", message)]
        return found

    if not any(map(unknown_macro, found := errors(text))):
        return found
    stubs = stubbed(text, foreign_macros([text], text))
    return stubs.certain(errors(stubs.text))


def confirmed(found: Iterable[Diagnostic], refused: Container[int]) -> list[Diagnostic]:
    """Return the diagnostics with each breach of the standard made an error if Icarus has refused its line too."""
    return [
        replace(d, severity="error", code="semantic") if d.code in _BREACHES and d.place.line in refused else d
        for d in found
    ]


def without_header(errors: list[Diagnostic]) -> list[Diagnostic]:
    """Return the errors that stand even though a header is missing, which might have declared or defined anything."""
    return [d for d in errors if d.code in ("syntax", "assign-to-net") or d.message.startswith("redefinition of")]


def _stages(files: FileSet, path: Path, quiet: bool) -> Iterator[Iterable[Diagnostic]]:
    text = files.texts[path]
    yield ()
    legacy = path.suffix.lower() != ".sv" and is_legacy(text)
    files = _with_fresh_nettype(files, path)
    elaboration = Elaboration(files, legacy=legacy, everything=quiet)
    yield _diagnostics(elaboration, path, text, elaboration.tree.diagnostics, "syntax", quiet)
    yield _unnamed_instances(elaboration, path) if quiet else ()
    semantic = list(
        _diagnostics(elaboration, path, text, elaboration.compilation.getSemanticDiagnostics(), "semantic", quiet)
    )
    packages = [_missing_package(d) for d in semantic if d.code == "missing-package"][:1]
    if packages:
        yield [*packages, *(d for d in semantic if d.code == "assign-to-net")]
        return
    yield semantic
    analysed = list(_diagnostics(elaboration, path, text, _analysis(elaboration), "analysis", quiet))
    yield analysed
    yield [] if legacy else _latches(files, path, quiet)
    yield _several_drivers(elaboration, path, {diagnostic.place.line for diagnostic in analysed})


def _with_fresh_nettype(files: FileSet, path: Path) -> FileSet:
    """Return the files with no `default_nettype carried over into `path`, as in our simulations."""
    if path not in files.roots[1:]:
        return files
    at = files.roots.index(path)
    roots = [*files.roots[:at], _RESET, *files.roots[at:]]
    return replace(files, texts={**files.texts, _RESET: "`default_nettype wire\n"}, roots=roots)


def _missing_package(error: Diagnostic) -> Diagnostic:
    message = f"{error.message[:1].upper()}{error.message[1:]}, so only this file's syntax is checked. Name its file with @sources."
    return replace(error, severity="information", message=message)


def _latches(files: FileSet, path: Path, quiet: bool) -> list[Diagnostic]:
    """Find latches. slang looks in `always_comb` alone, so each `always` without an edge is made one."""
    text = files.texts[path]
    heads = [found for found in _ALWAYS.finditer(scanner.code(text)) if "edge" not in found.group()]
    if not heads:
        return []
    changes = [edits.TextEdit(*head.span(), "always_comb " + re.sub(r"[^\r\n]", "", head.group())) for head in heads]
    changed = edits.apply(text, changes)
    elaboration = Elaboration(replace(files, texts={**files.texts, path: changed}))
    elaboration.compilation.getSemanticDiagnostics()
    found = _diagnostics(elaboration, path, changed, _analysis(elaboration), "analysis", quiet)
    return [_moved_back(diagnostic, text, changed) for diagnostic in found if diagnostic.code == "latch"]


def _moved_back(diagnostic: Diagnostic, text: str, changed: str) -> Diagnostic:
    """Return the diagnostic at its place in `text`. Both texts have the same lines, and the same ends of lines."""
    place = diagnostic.place
    first, last = (
        len(lines.line_text(text, n)) - len(lines.line_text(changed, n)) for n in (place.line, place.end_line)
    )
    moved = replace(place, column=max(place.column + first, 1), end_column=max(place.end_column + last, 1))
    return replace(diagnostic, place=moved)


def _several_drivers(elaboration: Elaboration, path: Path, marked: set[int]) -> Iterator[Diagnostic]:
    """Yield each whole signal with several drivers. Verilog allows that, so slang says nothing."""
    text = elaboration.files.texts[path]
    for module in find(elaboration.tree.root, "ModuleDeclaration"):
        if (at := elaboration.locate(module.header.name.location)) is None or at[0] != path:
            continue
        declared = {d.name.valueText for m in module.members if kind(m) in _SIGNALS for d in find(m, "Declarator")}
        declared |= {declarator.name.valueText for declarator in find(module.header, "Declarator")}
        drivers: dict[str, int] = {}
        for number, member in enumerate(module.members):
            if kind(member) not in ("ContinuousAssign", "AlwaysBlock"):
                continue
            for node in find(member, "AssignmentExpression", "NonblockingAssignmentExpression"):
                if kind(node.left) != "IdentifierName" or kind(node.parent) == "ForLoopStatement":
                    continue
                # With `=` in a block it may be a scratch variable, which blocks do share.
                name, scratch = root_name(node.left), kind(node) == "AssignmentExpression" and node.parent is not member
                if (
                    name in declared
                    and not scratch
                    and drivers.setdefault(name, number) != number
                    and _is_logic(member)
                ):
                    start = (elaboration.locate(node.left.identifier.location) or at)[1]
                    place = Place.of_span(path, text, start, start + len(name))
                    declared.remove(name)
                    if place.line not in marked:
                        yield Diagnostic(place, "warning", "several-drivers", f"'{name}' is also driven above")


def _unnamed_instances(elaboration: Elaboration, path: Path) -> Iterator[Diagnostic]:
    """Yield each instance with named ports and no name. slang takes it for a primitive's, if it lacks the module."""
    for node in find(elaboration.tree.root, "HierarchyInstantiation"):
        unnamed = any(one.decl is None and find(one, "NamedPortConnection") for one in children(node.instances))
        if unnamed and (at := elaboration.locate(node.type.location)) and at[0] == path:
            place = Place.of_span(path, elaboration.files.texts[path], at[1], at[1] + len(node.type.valueText))
            yield Diagnostic(place, "warning", "nonstandard", f"this instance of '{node.type.valueText}' needs a name")


def _is_logic(member: Node) -> bool:
    """Return False for a driver of a shared bus, and for a testbench's process."""
    return not (getattr(member, "strength", None) or re.search(r"#|'[sS]?[bBhHoOdD]?\s*[zZ?]", str(member)))


def _analysis(elaboration: Elaboration) -> list[Any]:
    elaboration.compilation.freeze()
    manager = analysis.AnalysisManager()
    manager.analyze(elaboration.compilation)
    return list(manager.getDiagnostics())


def _diagnostics(
    elaboration: Elaboration, path: Path, text: str, raw: Any, stage: str, quiet: bool = False
) -> Iterator[Diagnostic]:
    engine = pyslang.DiagnosticEngine(elaboration.manager)
    for item in raw:
        name = _name(item)
        if (graded := _grade(name, item.isError(), stage, quiet)) is None:
            continue
        at = elaboration.locate(item.location)
        if at is None or at[0] != path:
            continue
        message = engine.formatMessage(item)
        if quiet and comes_from_a_placeholder(name, message, text):
            continue
        if quiet and name in _WARNINGS and is_noise(name, graded[1], message, _node_at(elaboration, path, at[1])):
            continue
        yield Diagnostic(Place.of_span(path, text, *_extent(elaboration, item, text, at[1])), *graded, message)


def _name(item: Any) -> str:
    return str(item.code).removeprefix("DiagCode(").removesuffix(")")


def _grade(name: str, is_error: bool, stage: str, quiet: bool) -> tuple[Severity, str] | None:
    """Return the severity and code for slang's diagnostic of this name; None if it is not reported."""
    if name in _WARNINGS:
        return "warning", _WARNINGS[name]
    if stage == "analysis":
        return ("warning", "nonstandard") if quiet and name == "AlwaysWithoutTimingControl" else None
    if is_plain_error(name) and (is_error or quiet):
        return "error", _ERRORS.get(name, stage)
    if not is_illegal(name, is_error):
        return None
    return ("warning", "nonstandard") if quiet else ("error", stage) if is_error else None


def _node_at(elaboration: Elaboration, path: Path, offset: int) -> Node:
    """Return the innermost syntax node that holds an offset."""

    def holds(node: Node) -> bool:
        start, end = (elaboration.locate(at) for at in (node.sourceRange.start, node.sourceRange.end))
        return bool(start and end and start[0] == end[0] == path and start[1] <= offset <= end[1])

    node = elaboration.tree.root
    while (inner := next(filter(holds, children(node)), None)) is not None:
        node = inner
    return node


def _extent(elaboration: Elaboration, item: Any, text: str, offset: int) -> tuple[int, int]:
    spans = [(elaboration.locate(extent.start), elaboration.locate(extent.end)) for extent in item.ranges]
    offsets = [at[1] for span in spans for at in span if at is not None]
    if offsets and max(offsets) > min(offsets) and max(offsets) <= len(text):
        return min(offset, *offsets), max(offset, *offsets)
    if word := re.compile(r"[\w$`']+|\S").match(text, offset):
        return word.span()
    # Something is missing at the end of a line: mark the last character before it.
    return max(offset - 1, 0), min(offset, len(text))
