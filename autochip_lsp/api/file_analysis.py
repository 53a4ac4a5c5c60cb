"""A whole file as an editor sees it: every module in it, whether or not it has a spec or a testbench."""

import difflib
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from autochip_lsp.cancel import Cancel
from autochip_lsp.design.design_file import Design, is_testbench, read_designs
from autochip_lsp.design.index import Index
from autochip_lsp.design.project import Project
from autochip_lsp.design.snapshot import snapshot
from autochip_lsp.design.usage import is_defined_elsewhere, outer_scopes, parents_of, with_own_macros, without_test
from autochip_lsp.design.workspace import HEADER_SUFFIXES, Workspace
from autochip_lsp.judge import Judge
from autochip_lsp.judge.error_attribution import with_cure
from autochip_lsp.repair import quick_fixes
from autochip_lsp.settings import Settings
from autochip_lsp.simulators.message_kinds import is_about, missing_module
from autochip_lsp.simulators.selection import named_simulator
from autochip_lsp.text import lines
from autochip_lsp.text.diagnostic import Diagnostic, Place
from autochip_lsp.verilog import scanner
from autochip_lsp.verilog.elaboration import FileSet
from autochip_lsp.verilog.lint import lint, syntax_errors, without_header
from autochip_lsp.verilog.module_interface import mentioned
from autochip_lsp.verilog.unknown_macros import foreign_macros, stubbed, unknown_macro

__all__ = ["Compiled", "FileAnalysis", "is_addressed", "is_large", "is_ours", "is_test", "quick_fixes", "survey"]

LARGE_FILE_MB = 1
_MAX_MODULES = 24
_REFUSALS = ("compile-error", "unsupported")
_HAS_ITEMS = re.compile(
    r"(?m)\A(?:\s|`[^\n]*\n)*+(?:reg|wire|integer)\b|(?<!\\\n)^[ \t]*(?:initial|always\w*|task|function|class)\b"
)
# An ordinary doc comment may hold these too.
_ALSO_PROSE = ("param", "clock", "reset", "cycles", "sample")


@dataclass(frozen=True)
class Compiled:
    """What Icarus says of a file, with the faults of its set-up."""

    diagnostics: tuple[Diagnostic, ...] = ()
    accepted: bool = False
    lacks_header: bool = False
    refused_lines: frozenset[int] = frozenset()


@dataclass(frozen=True)
class FileAnalysis:
    path: Path
    text: str
    projects: tuple[Project, ...]
    context: FileSet
    """The files that the modules need. It serves for the next few keystrokes too."""
    file_mb: float = 16
    parameterised: frozenset[str] = frozenset()
    """The modules whose parameters get their values from a parent in `context`."""
    misspelt: Mapping[str, str] = field(default_factory=dict)
    """For a module that is instantiated and defined nowhere, the project's module with nearly its name."""
    standalone: tuple[Project, ...] = ()
    """The `projects`, with what they need to compile without their testbenches."""
    given_macros: frozenset[str] = frozenset()
    """The macros that no file of `context` defines, but that the project's own flow seems to."""
    outer_scopes: frozenset[str] = frozenset()
    """The names that may start a hierarchical reference to something above or beside this file's modules."""

    @property
    def tested(self) -> list[Project]:
        return [project for project in self.projects if is_ours(project)]

    @cached_property
    def texts(self) -> dict[Path, str]:
        """The text of each source file, as it was read."""
        return {path: text for project in self.projects for path, text in project.texts.items()} | dict(
            self.context.texts
        )

    @cached_property
    def watched(self) -> frozenset[Path]:
        return frozenset(self.context.texts).union(*(project.watched for project in self.projects))

    def lint(self, text: str, cancel: Cancel | None = None) -> list[Diagnostic]:
        """Return slang's diagnostics for this or a later text of the file."""
        if is_large(text, self.file_mb):
            note = (
                f"{self.path.name} is larger than {min(LARGE_FILE_MB, self.file_mb):g} MB, so only its syntax is checked "
                "as you edit. `autochip check` compiles and simulates it."
            )
            return [Diagnostic(Place(self.path), "information", "large-file", note), *syntax_errors(self.path, text)]
        if _is_fragment(self.path, text):
            # Outside the module that includes it, only the syntax of whole processes and classes can be told.
            return syntax_errors(self.path, text, in_module=True) if _HAS_ITEMS.search(scanner.code(text)) else []
        found = self._around_unknown_macros(text, self._slang(text, cancel), cancel)
        found = [d for d in found if not self._reaches_out(d, text)]
        if any("endmodule" in diagnostic.message for diagnostic in found):
            # A header with nothing after it is a request to generate.
            unwritten = [d for d in read_designs(self.path, text) if d.module and "endmodule" not in d.module]
            if all(design.generate for design in unwritten) and unwritten:
                found = [diagnostic for diagnostic in found if "endmodule" not in diagnostic.message]
        return found

    def _reaches_out(self, error: Diagnostic, text: str) -> bool:
        """Return True for an undeclared name such as that of `glbl.GSR`, which only the whole simulation has."""
        rest = lines.line_text(text, error.place.line)[error.place.column - 1 :] if error.code == "undeclared" else ""
        return (scope := re.match(rf"({scanner.NAME})\s*\.", rest)) is not None and scope[1] in self.outer_scopes

    def _slang(self, text: str, cancel: Cancel | None) -> list[Diagnostic]:
        return lint(replace(self.context, texts={**self.context.texts, self.path: text}), self.path, cancel, quiet=True)

    def _around_unknown_macros(self, text: str, found: list[Diagnostic], cancel: Cancel | None) -> list[Diagnostic]:
        """Return the diagnostics without those that come from macros which the project defines out of our sight."""
        unknown = {name: d for d in reversed(found) if (name := unknown_macro(d))}
        files = self.context
        includes = ((path, one.name) for path, own in files.texts.items() for one in scanner.includes(own))
        lacks_header = bool(unknown) and any(include not in files.includes for include in includes)
        families = {name.partition("_")[0] for name in self.given_macros}
        if not (lacks_header or (unknown and all(name.partition("_")[0] in families for name in unknown))):
            return found
        stubs = stubbed(text, unknown.keys() | (foreign_macros(files.texts.values(), text) - files.defines.keys()))
        errors = [d for d in stubs.certain(self._slang(stubs.text, cancel)) if not unknown_macro(d)]
        if lacks_header:
            return without_header(errors)
        name, first = [*unknown.items()][-1]
        message = f"`{name} is defined outside this file's sources. To simulate, add `// @define {name}=VALUE` above the module."
        note = Diagnostic(first.place, "information", "missing-macro", message)
        return [*(d for d in errors if d.code != "semantic" or without_header([d])), note]

    def compile(self, settings: Settings, cancel: Cancel) -> Compiled:
        """Run Icarus on each outermost module without its testbench."""
        written = [project for project in self.standalone if not project.design.generate]
        found = [problem for project in self.projects if is_addressed(project.design) for problem in project.problems]
        accepted, lacks_header, refused = bool(written), False, set[int]()
        # Opening a file runs neither the user's test command nor a compiler that takes seconds.
        icarus = replace(settings, command=None, simulator="icarus")
        for project in written:
            name = project.design.name
            if any(name in mentioned(other.design.module) for other in written if other is not project):
                continue
            said = _icarus(replace(project, cocotb=None), icarus, cancel)
            accepted &= all(d.severity == "warning" or d.code == "missing-module" for d in said)
            first = next((d for d in said if d.severity == "error"), None)
            # What follows a syntax error in another file is only its echo.
            is_echo = first and first.place.file != self.path and is_about(first.message, "syntax-error")
            if is_echo or named_simulator(project, settings) == "verilator":
                said = [d for d in said if d.code not in _REFUSALS]
            refused |= {d.place.line for d in said if d.code in _REFUSALS and d.place.file == self.path}
            if name in self.parameterised and not any(is_about(d.message, "syntax-error") for d in said):
                # Icarus took the defaults of the parameters, which may be placeholders. slang has the real values.
                said = [d for d in said if d.code != "compile-error"]
            lacks_header |= any(d.code == "missing-include" for d in said)
            own = (d for d in said if d.place.file == self.path and (d.severity != "warning" or self._is_typo(d)))
            found += [self._politely(project, diagnostic) for diagnostic in own]
        return Compiled(tuple(found), accepted, lacks_header, frozenset(refused))

    def _is_typo(self, warning: Diagnostic) -> bool:
        """Return True for a warning about a name that the file has just once, such as an implicit wire's."""
        names = re.findall(r"'(\w+)'", warning.message)
        return any(len(re.findall(rf"(?<![\w.]){name}\b", scanner.code(self.text))) == 1 for name in names)

    def _politely(self, project: Project, diagnostic: Diagnostic) -> Diagnostic:
        """Make a missing module or header a note: a vendor's cell, or a file on the real tool's path, is no mistake."""
        if meant := self.misspelt.get(missing_module(diagnostic.message) or ""):
            return replace(diagnostic, message=f"{diagnostic.message.rstrip('.')}. Did you mean `{meant}`?")
        if diagnostic.code in ("missing-module", "missing-include"):
            return replace(with_cure(diagnostic), severity="error" if is_addressed(project.design) else "information")
        return replace(diagnostic, severity="information") if diagnostic.code.startswith("limit-") else diagnostic


def survey(path: Path, workspace: Workspace) -> FileAnalysis:
    """Read a file, and find all that its modules need and are needed by."""
    text = workspace.read(path)
    alone = FileSet({path: text}, [path])
    if is_large(text, workspace.file_mb):
        return FileAnalysis(path, text, (), alone, workspace.file_mb)
    index, read = Index(path, workspace), read_designs(path, text)
    designs = [design for design in read if design.module or design.spec or design.directives]
    designs = sorted(designs, key=lambda design: not design.directives)[:_MAX_MODULES]
    projects = tuple(snapshot(design, workspace) for design in sorted(designs, key=lambda design: design.start))
    # A file of packages has no module, but needs other files all the same.
    compiled = tuple(with_own_macros(project, index) for project in projects) or tuple(
        filter(None, [without_test(read[0], index)])
    )
    parents = {design.name: files for design in designs if design.module and (files := parents_of(design, index))}
    own = [*(project.files(with_testbench=False) for project in compiled), alone]
    context = _joined(own, list(parents.values()))
    undefined = {name for project in projects for name in project.undefined}
    known = [module.name for module in index.modules()] if undefined else []
    misspelt = {
        name: near
        for name in undefined
        for near in difflib.get_close_matches(name, known, 1, 0.85)
        if _is_slip(name, near)
    }
    given = frozenset(
        name for name in foreign_macros(context.texts.values(), text) if is_defined_elsewhere(name, index)
    )
    standalone = compiled if projects else ()
    outer = outer_scopes(path, text, index)
    return FileAnalysis(
        path, text, projects, context, workspace.file_mb, frozenset(parents), misspelt, standalone, given, outer
    )


def _icarus(project: Project, settings: Settings, cancel: Cancel) -> list[Diagnostic]:
    """Return what Icarus says of a design. It stops at a missing module, so it is then asked to go on without."""

    def said(project: Project) -> list[Diagnostic]:
        verdict = Judge(project, settings, confined=True).compile(cancel)
        return list(verdict.diagnostics if verdict else ())

    found = said(project)
    if any(diagnostic.code == "missing-module" for diagnostic in found):
        found += said(replace(project, options=replace(project.options, flags=(*project.options.flags, "-i"))))
    return list(dict.fromkeys(found))


def _joined(own: Sequence[FileSet], parents: Sequence[FileSet]) -> FileSet:
    """Return one set of all the files. Parents come last, so that their macros and mistakes reach nothing else."""
    sets = [*parents, *own]
    return FileSet(
        {at: text for files in sets for at, text in files.texts.items()},
        list(dict.fromkeys(root for files in (*own, *parents) for root in files.roots)),
        {key: target for files in sets for key, target in files.includes.items()},
        {name: value for files in own for name, value in files.defines.items()},
    )


def _is_slip(name: str, meant: str) -> bool:
    """Return True if the names differ by one letter, or by two that are swapped. Other digits mean another module."""
    changes = [line[2] for line in difflib.ndiff(name, meant) if line[0] != " "]
    return 0 < len(changes) <= 2 and abs(len(name) - len(meant)) <= 1 and not any(map(str.isdigit, changes))


def _is_fragment(path: Path, text: str) -> bool:
    """Return True for text that means nothing outside the module that includes it."""
    return not scanner.defined_names(text) and (
        path.suffix.lower() in HEADER_SUFFIXES or scanner.words(text).isdisjoint(("module", "endmodule"))
    )


def is_large(text: str, file_mb: float = LARGE_FILE_MB) -> bool:
    """Return True if the text is too long for more than a syntax check while it is edited."""
    return len(text) > min(LARGE_FILE_MB, file_mb) * 2**20


def is_addressed(design: Design) -> bool:
    """Return True if the module has a directive, so that its user wants to hear what is wrong with the set-up."""
    return any(directive.name not in _ALSO_PROSE for directive in design.directives)


def is_ours(project: Project) -> bool:
    return bool(project.tops or project.oracle or is_addressed(project.design)) and not (
        is_testbench(project.design) and not project.tops
    )


def is_test(project: Project) -> bool:
    """Return True if the project's own module is a testbench with a design under it."""
    return is_testbench(project.design) and not (project.tops or project.oracle) and len(project.modules) > 1
