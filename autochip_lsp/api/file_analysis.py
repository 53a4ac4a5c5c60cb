"""A whole file as an editor sees it: every module in it, whether or not it has a spec or a testbench."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from autochip_lsp.cancel import Cancel
from autochip_lsp.design.design_file import Design, is_testbench, read_designs
from autochip_lsp.design.project import Project
from autochip_lsp.design.snapshot import snapshot
from autochip_lsp.design.workspace import HEADER_SUFFIXES, Workspace
from autochip_lsp.judge import Judge
from autochip_lsp.judge.error_attribution import with_cure
from autochip_lsp.repair import quick_fixes
from autochip_lsp.settings import Settings
from autochip_lsp.text.diagnostic import Diagnostic, Place
from autochip_lsp.verilog import scanner
from autochip_lsp.verilog.elaboration import FileSet
from autochip_lsp.verilog.lint import lint, syntax_errors
from autochip_lsp.verilog.module_interface import mentioned

__all__ = ["FileAnalysis", "is_addressed", "is_large", "is_ours", "quick_fixes", "survey"]

LARGE_FILE_MB = 1
_MAX_MODULES = 24
# An ordinary doc comment may hold these too.
_ALSO_PROSE = ("param", "clock", "reset", "cycles", "sample")


@dataclass(frozen=True)
class FileAnalysis:
    path: Path
    text: str
    projects: tuple[Project, ...]
    context: FileSet
    """The files that the modules need. It serves for the next few keystrokes too."""
    file_mb: float = 16

    @property
    def tested(self) -> list[Project]:
        return [project for project in self.projects if is_ours(project)]

    @cached_property
    def texts(self) -> dict[Path, str]:
        """The text of each source file, as it was read."""
        return {path: text for project in self.projects for path, text in project.texts.items()}

    @cached_property
    def watched(self) -> frozenset[Path]:
        return frozenset[Path]().union(*(project.watched for project in self.projects))

    def lint(self, text: str, cancel: Cancel | None = None) -> list[Diagnostic]:
        """Return slang's diagnostics for this or a later text of the file."""
        if is_large(text, self.file_mb):
            note = (
                f"{self.path.name} is larger than {min(LARGE_FILE_MB, self.file_mb):g} MB, so only its syntax is checked "
                "as you edit. `autochip check` compiles and simulates it."
            )
            return [Diagnostic(Place(self.path), "information", "large-file", note), *syntax_errors(self.path, text)]
        if self.path.suffix.lower() in HEADER_SUFFIXES and not scanner.modules(text):
            return []  # a fragment means nothing outside the module that includes it
        found = lint(replace(self.context, texts={**self.context.texts, self.path: text}), self.path, cancel)
        if any("endmodule" in diagnostic.message for diagnostic in found):
            # A header with nothing after it is a request to generate.
            unwritten = [d for d in read_designs(self.path, text) if d.module and "endmodule" not in d.module]
            if all(design.generate for design in unwritten) and unwritten:
                found = [diagnostic for diagnostic in found if "endmodule" not in diagnostic.message]
        return found

    def compile(self, settings: Settings, cancel: Cancel) -> list[Diagnostic]:
        """Icarus on each outermost module without its testbench, and the faults of the set-up."""
        written = [project for project in self.projects if not project.design.generate]
        found = [problem for project in self.projects if is_addressed(project.design) for problem in project.problems]
        for project in written:
            if not any(
                project.design.name in mentioned(other.design.module) for other in written if other is not project
            ):
                verdict = Judge(project, settings).compile(cancel)
                found += [
                    _politely(project, d) for d in (verdict.diagnostics if verdict else ()) if d.place.file == self.path
                ]
        return found


def survey(path: Path, workspace: Workspace) -> FileAnalysis:
    text = workspace.read(path)
    if is_large(text, workspace.file_mb):
        return FileAnalysis(path, text, (), FileSet({path: text}, [path]), workspace.file_mb)
    designs = [design for design in read_designs(path, text) if design.module or design.spec or design.directives]
    designs = sorted(designs, key=lambda design: not design.directives)[:_MAX_MODULES]
    projects = tuple(snapshot(design, workspace) for design in sorted(designs, key=lambda design: design.start))
    sets = [project.files(with_testbench=False) for project in projects]
    context = FileSet(
        {at: held for files in sets for at, held in files.texts.items()} | {path: text},
        list(dict.fromkeys([*(root for files in sets for root in files.roots), path])),
        {key: target for files in sets for key, target in files.includes.items()},
        {name: value for files in sets for name, value in files.defines.items()},
    )
    return FileAnalysis(path, text, projects, context, workspace.file_mb)


def is_large(text: str, file_mb: float = LARGE_FILE_MB) -> bool:
    """Return True if the text is too long for more than a syntax check while it is edited."""
    return len(text) > min(LARGE_FILE_MB, file_mb) * 2**20


def is_addressed(design: Design) -> bool:
    """Whether the user has written to AutoChip, and so wants to hear what is wrong with the set-up."""
    return any(directive.name not in _ALSO_PROSE for directive in design.directives)


def is_ours(project: Project) -> bool:
    return bool(project.tops or project.oracle or is_addressed(project.design)) and not (
        is_testbench(project.design) and not project.tops
    )


def _politely(project: Project, diagnostic: Diagnostic) -> Diagnostic:
    """In an ordinary file, a vendor's cell or a header on the real tool's path is no mistake."""
    if diagnostic.code in ("missing-module", "missing-include"):
        return replace(with_cure(diagnostic), severity="error" if is_ours(project) else "information")
    return diagnostic
