"""Mechanical fixes for compile errors: a table of mends, each with the complaints that it answers."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from autochip_lsp.design.project import Project
from autochip_lsp.mutation.mutation import Mutation, change
from autochip_lsp.repair.quickfix import declarations, icarus_workarounds, syntax
from autochip_lsp.simulators.message_kinds import Kind, is_about, missing_module
from autochip_lsp.text import lines
from autochip_lsp.text.diagnostic import Diagnostic
from autochip_lsp.verilog import scanner
from autochip_lsp.verilog.rewrite.rename import renames
from autochip_lsp.verilog.syntax_tree import readable

_SYNTAX_MENDS = (
    syntax.braces,
    syntax.bare_replication,
    syntax.sized_by_name,
    syntax.procedural_genvar,
    syntax.missing_token,
)
_MENDS: tuple[tuple[Callable[[str], syntax.Found], Kind], ...] = (
    (syntax.last_comma, "last-comma"),
    (declarations.declared_twice, "declared-twice"),
    (declarations.net_in_process, "net-in-process"),
    (declarations.variable_driven_as_net, "variable-driven-as-net"),
    (declarations.declared_late, "used-before-declared"),
    (declarations.undeclared, "unknown-name"),
    (declarations.too_narrow, "index-out-of-range"),
    (icarus_workarounds.enum_width, "enum-width"),
    (icarus_workarounds.enum_cast, "enum-cast"),
    (icarus_workarounds.whole_array, "whole-array"),
    (icarus_workarounds.inside, "inside-operator"),
)
_COST = 0.1


def mends(project: Project, module: str, diagnostics: Sequence[Diagnostic]) -> list[tuple[Diagnostic, Mutation]]:
    """Changes to `module` with the error that each answers. Diagnostics count lines with the module in its place."""
    text, path = project.design.with_module(module), project.design.path
    errors = [diagnostic for diagnostic in diagnostics if diagnostic.severity == "error"]
    found = list(_wrong_name(project, module, errors))
    if readable(module).errors:
        complaint = next((d for d in errors if d.code == "syntax" or is_about(d.message, "malformed")), None)
        slips = next(filter(None, (list(mend(module)) for mend in _SYNTAX_MENDS)), []) if complaint else []
        found += [(complaint, one) for _, one in slips if complaint]
    else:
        for mend, kind in _MENDS:
            answered = [d for d in errors if is_about(d.message, kind)]
            for about, one in mend(module) if answered else ():
                subjects = set(about.split())
                found += [
                    (d, one) for d in answered if not subjects or subjects & _named(d, text, d.place.file == path)
                ][:1]
    return [(diagnostic, replace(one, cost=_COST, rule="compile")) for diagnostic, one in found]


def _named(diagnostic: Diagnostic, text: str, in_text: bool) -> set[str]:
    """The words of the message, and those that it underlines where it has a column."""
    place = diagnostic.place
    marked = lines.line_text(text, place.line)[place.column - 1 : place.end_column - 1] if in_text else ""
    exact = not diagnostic.code.startswith("compile")
    return set(re.findall(scanner.NAME, f"{diagnostic.message} {marked if exact else ''}"))


def _wrong_name(project: Project, module: str, errors: list[Diagnostic]) -> Iterator[tuple[Diagnostic, Mutation]]:
    spans = scanner.modules(module)
    for diagnostic in errors:
        wanted = diagnostic.subject or missing_module(diagnostic.message)
        if wanted and len(spans) == 1 and spans[0].name != wanted:
            span = spans[0]
            if diagnostic.code == "not-instantiated" or wanted == project.design.name:
                changes = renames(module, {span.name: wanted})
                yield diagnostic, change(f"the module renamed to `{wanted}`", *changes)
                return
