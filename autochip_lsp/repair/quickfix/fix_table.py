"""Mechanical fixes for compile errors: a table of mends, each with the complaints that it answers."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from autochip_lsp.design.project import Project
from autochip_lsp.mutation.mutation import Mutation, change
from autochip_lsp.repair.quickfix import declarations, icarus_workarounds, syntax
from autochip_lsp.text import lines
from autochip_lsp.text.diagnostic import Diagnostic
from autochip_lsp.text.edits import TextEdit
from autochip_lsp.verilog import scanner
from autochip_lsp.verilog.syntax_tree import readable

_SYNTAX = r"syntax|expected|Invalid module|[Mm]alformed|incomprehensible|could not be checked"
_UNKNOWN = r"Unable to bind|Could not find variable|unknown in|undeclared|not defined|genvar is missing|after use"
_SYNTAX_MENDS = (
    syntax.braces,
    syntax.bare_replication,
    syntax.sized_by_name,
    syntax.procedural_genvar,
    syntax.missing_token,
)
_MENDS: tuple[tuple[Callable[[str], syntax.Found], str], ...] = (
    (syntax.last_comma, r"[Ss]uperfluous comma|syntax error"),
    (declarations.declared_twice, r"already been declared|redefinition|duplicate declaration"),
    (declarations.net_in_process, r"not a valid l-value|assign to a net"),
    (declarations.variable_driven_as_net, r"cannot be driven|must support (?:a )?continuous"),
    (declarations.declared_late, _UNKNOWN + r"|used before"),
    (declarations.undeclared, _UNKNOWN),
    (declarations.too_narrow, r"Index .* is out of range"),
    (icarus_workarounds.enum_width, r"Enumeration name|enum value|value .* overflows"),
    (icarus_workarounds.enum_cast, r"explicit cast|cast operation"),
    (
        icarus_workarounds.whole_array,
        r"entire array|assign to array|implicitly cast|[Aa]ssignment pattern|cannot be assigned to type",
    ),
    (icarus_workarounds.inside, r'"inside" expressions'),
)
_COST = 0.1


def mends(project: Project, module: str, diagnostics: Sequence[Diagnostic]) -> list[tuple[Diagnostic, Mutation]]:
    """Changes to `module` with the error that each answers. Diagnostics count lines with the module in its place."""
    text, path = project.design.with_module(module), project.design.path
    errors = [diagnostic for diagnostic in diagnostics if diagnostic.severity == "error"]
    found = list(_wrong_name(project, module, errors))
    if readable(module).errors:
        complaint = next((d for d in errors if d.code == "syntax" or re.search(_SYNTAX, d.message)), None)
        slips = next(filter(None, (list(mend(module)) for mend in _SYNTAX_MENDS)), []) if complaint else []
        found += [(complaint, one) for _, one in slips if complaint]
    else:
        for mend, pattern in _MENDS:
            answered = [d for d in errors if re.search(pattern, d.message)]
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
        wanted = re.match(r"(?:The testbench instantiates `|Unknown module type: )(\w+)", diagnostic.message)
        if wanted and len(spans) == 1 and spans[0].name != wanted[1]:
            span = spans[0]
            if diagnostic.code == "not-instantiated" or wanted[1] == project.design.name:
                renames = [TextEdit(span.name_start, span.name_start + len(span.name), wanted[1])]
                if label := re.search(rf"endmodule\s*:\s*({scanner.NAME})", scanner.code(module)):
                    renames.append(TextEdit(*label.span(1), wanted[1]))
                yield diagnostic, change(f"the module renamed to `{wanted[1]}`", *renames)
                return
