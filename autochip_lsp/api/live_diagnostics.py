"""What an editor shows of slang's, Icarus's and a test's findings. Red means that the user's code is wrong."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from autochip_lsp.api.check import Examination, reconcile
from autochip_lsp.api.file_analysis import Compiled, is_addressed
from autochip_lsp.design.project import Project
from autochip_lsp.settings import Settings
from autochip_lsp.text.diagnostic import Diagnostic
from autochip_lsp.verilog.lint import WARNING_CODES, confirmed, lint, without_header

__all__ = ["enabled", "file_diagnostics", "verdict_diagnostics"]

_COMPILER_ERRORS = ("compile-error", "unsupported")
_MISSING = ("missing-module", "missing-include", "missing-package", "missing-macro")
_FAULTS = (
    *("mismatch", "limit-stall", "test-failure", "failing-row", "golden-mismatch"),
    *("floating-input", "testbench-race", "short-data", "suspect", "regression", "not-traced"),
)
"""What a simulation shows to be wrong, and where, whoever asked for it."""
_OF_A_FLOW = ("untrusted", "flaky", "no-cocotb", "test-error")
"""Why a project's own test gives no verdict, which its user would want to know without being asked."""
_MAX_LINTED = 3


def enabled(diagnostics: Sequence[Diagnostic], settings: Settings) -> list[Diagnostic]:
    """Return the diagnostics without those that the user has switched off. An error cannot be."""
    return [d for d in diagnostics if d.severity == "error" or d.code not in settings.disabled_warnings]


def file_diagnostics(slang: Sequence[Diagnostic], icarus: Compiled) -> list[Diagnostic]:
    """Merge the two compilers' findings in one file. An error needs slang to find it, and Icarus not to accept it."""
    slang = confirmed(slang, icarus.refused_lines)
    if icarus.accepted or icarus.lacks_header:
        slang = [d for d in slang if d.code != "nonstandard"]
    wrong = [] if icarus.accepted else [d for d in slang if d.severity == "error"]
    wrong = without_header(wrong) if icarus.lacks_header else wrong
    if icarus.accepted:
        # Icarus does not look into a generate branch that is switched off.
        slang = [_switched_off(d) if _names_nothing(d) else d for d in slang]
    refused = [d for d in icarus.diagnostics if d.code in _COMPILER_ERRORS]
    rest = [d for d in icarus.diagnostics if d not in refused]
    doubtful = [d for d in slang if d.code == "nonstandard"]
    merged = list(dict.fromkeys([*wrong, *doubtful, *reconcile([d for d in slang if d.severity != "error"], rest)]))
    explained = wrong or icarus.lacks_header or any(d.code in _MISSING for d in merged)
    return merged if explained or not refused else [*merged, _only_icarus(refused[0])]


def verdict_diagnostics(project: Project, examination: Examination, shown: Sequence[Diagnostic]) -> list[Diagnostic]:
    """Return what a test adds to the diagnostics that are `shown` for the design's file. This blocks."""
    design, found = project.design, examination.verdict.diagnostics
    if not examination.verdict.passed and any(d.severity == "error" or d.code == "unsupported" for d in shown):
        # The design's own file is why the test failed, or else a fault of the set-up that has been shown.
        found = tuple(d for d in found if d.code in _FAULTS)
    said = {(d.place.file, d.place.line, d.code) for d in shown}
    found = tuple(d for d in found if (d.place.file, d.place.line, d.code) not in said)
    # Each file's own check has said all that the compilers have to say of it alone.
    rest = [d for d in found if d.code not in (*_COMPILER_ERRORS, *WARNING_CODES)]
    if not examination.verdict.passed:
        rest += [
            d
            for d in found
            if d.code == "compile-warning" and d.place.file in project.testbench and d.place.file != design.path
        ]
    if not is_addressed(design):
        hangs = examination.explanation is not None and examination.explanation.failures[0].output
        faults = (*_FAULTS, "limit-time") if hangs else _FAULTS
        rest = [d if d.code in faults or d.severity == "hint" else replace(d, severity="information") for d in rest]
        rest = [d for d in rest if design.spec or d.code in (*faults, *_OF_A_FLOW)]
    return [*rest, *_compile_errors(project, [d for d in found if d.code in _COMPILER_ERRORS])]


def _compile_errors(project: Project, refused: list[Diagnostic]) -> Iterator[Diagnostic]:
    """Yield the errors that keep a test from compiling, as far as slang agrees with Icarus; else one note."""
    if not refused:
        return
    files = project.files()
    paths = [path for path in dict.fromkeys(d.place.file for d in refused) if path in files.texts]
    wrong = [
        d
        for path in paths[:_MAX_LINTED]
        for d in confirmed(lint(files, path, quiet=True), {d.place.line for d in refused if d.place.file == path})
        if d.severity == "error"
    ]
    if wrong:
        yield from wrong
    elif (first := refused[0]).place.file == project.design.path:
        yield _only_icarus(first)
    else:
        note = _only_icarus(first, f"{first.place.file.name}:{first.place.line}")
        yield replace(note, place=project.design.place, related=((first.place, first.message),))


def _names_nothing(error: Diagnostic) -> bool:
    return error.code == "undeclared" or (error.code == "semantic" and "does not exist in" in error.message)


def _switched_off(error: Diagnostic) -> Diagnostic:
    return replace(error, severity="warning", message=f"{error.message} (in code that these parameters leave out)")


def _only_icarus(error: Diagnostic, what: str = "this") -> Diagnostic:
    if error.severity == "information":
        return error  # The judge has worded it already.
    words = error.message.removeprefix("Icarus Verilog lacks this: ").rstrip(".")
    message = (
        f"Icarus Verilog cannot compile {what} ({words}), which seems to be a limit of Icarus. To simulate it, write it "
        "another way, or add `// @simulator verilator` above the module."
    )
    return Diagnostic(error.place, "information", "unsupported", message)
