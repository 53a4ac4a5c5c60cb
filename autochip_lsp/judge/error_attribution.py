"""Telling whether a failed compile is the module's fault, the testbench's or another file's."""

from dataclasses import replace

from autochip_lsp.cancel import Cancel
from autochip_lsp.design.project import Project
from autochip_lsp.design.setup_checks import MISSING_MODULE_CURE
from autochip_lsp.judge.verdict import Verdict
from autochip_lsp.simulators.message_kinds import is_about, looks_inside
from autochip_lsp.simulators.simulator import Simulator
from autochip_lsp.text import lines
from autochip_lsp.text.diagnostic import Diagnostic, Place
from autochip_lsp.verilog import scanner
from autochip_lsp.verilog.parser import parse


def in_module(project: Project, place: Place, module: str) -> bool:
    """Whether a place lies in the design's module, when `module` is its text."""
    design = project.design
    first = lines.position(design.text, design.start)[0]
    return place.file == design.path and first <= place.line <= first + len(lines.split(module))


def in_testbench(project: Project, place: Place) -> bool:
    if place.file != project.design.path and place.file in project.testbench:
        return True
    text = project.texts.get(place.file, "")
    start, end = lines.line_span(text, place.line)
    around = [span.name for span in scanner.modules(text) if span.start <= end and start <= span.end]
    if around:
        return around[0] in project.bench_modules
    return any(target == place.file and path in project.testbench for (path, _), target in project.includes.items())


def errors_without_module(simulator: Simulator, cancel: Cancel | None) -> list[Diagnostic]:
    """The errors that remain with an empty module in place of the user's, and so with any candidate."""
    project = simulator.project
    design = project.design
    stub = f"{project.header}\nendmodule"
    usable = not parse(stub).errors
    stub = " ".join(scanner.without_comments(stub if usable else f"module {design.name}; endmodule").split())
    if "`if" in stub:
        stub, usable = f"module {design.name}; endmodule", False
    stub += scanner.blank(design.module) if design.module else ""
    # Files that only the user's module needs are still parsed, as a candidate will need them too.
    own = project.files()
    files = replace(own, texts={**own.texts, design.path: project.files(stub).texts[design.path]})
    with simulator.build(files, cancel) as build:
        errors = [d for d in build.diagnostics if d.severity == "error" and not build.compiled.limit]
    if any(in_module(project, d.place, design.module) for d in errors):
        return []
    if not usable:
        errors = errors if any(is_about(d.message, "syntax-error") or d.code == "unsupported" for d in errors) else []
    # A testbench may look inside the module, where the stub has nothing.
    inside = {(d.place.file, d.place.line) for d in errors if looks_inside(d.message)}
    return [with_cure(d) for d in errors if (d.place.file, d.place.line) not in inside]


def with_cure(diagnostic: Diagnostic) -> Diagnostic:
    cures = {
        "missing-module": MISSING_MODULE_CURE,
        "missing-include": "Name its folder with @include.",
        "unsupported": "Write it another way, or try a newer Icarus.",
    }
    cure = cures.get(diagnostic.code)
    if is_about(diagnostic.message, "port-list"):
        cure = "The testbench and the module must agree on the ports."
    return replace(diagnostic, message=f"{diagnostic.message.rstrip('.')}. {cure}") if cure else diagnostic


def with_notes_on_set_up(project: Project, verdict: Verdict) -> Verdict:
    """Return the verdict with the project's notes. A testbench that lacks a macro and fails is not the design's fault."""
    missing = [replace(note, severity="error") for note in project.notes if note.code == "missing-macro"]
    if missing and verdict.status in ("mismatch", "timeout", "compile-error", "testbench-error"):
        rest = [note for note in project.notes if note.code != "missing-macro"]
        return replace(verdict, status="testbench-error", score=-1.0, mismatches=None, diagnostics=(*missing, *rest))
    return replace(verdict, diagnostics=(*verdict.diagnostics, *project.notes))
