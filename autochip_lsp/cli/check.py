"""`autochip check`."""

import contextlib
import json
import time
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path

from autochip_lsp import textfile
from autochip_lsp.api import ci_reports
from autochip_lsp.api.caller import Caller
from autochip_lsp.api.check import check_project, check_result, with_history
from autochip_lsp.api.folder import OnResult, check_folder, folder_entry, folder_result
from autochip_lsp.api.golden import save_golden
from autochip_lsp.api.result_text import clipped, diagnostic_text, relative_to
from autochip_lsp.api.sources import canonical
from autochip_lsp.cli.context import caller_of, open_design
from autochip_lsp.cli.terminal import console, plain, say, short, show, show_diagnostics
from autochip_lsp.errors import SetupError
from autochip_lsp.results.folder import FolderEntry, FolderResult
from autochip_lsp.results.verdict import exit_status

_STYLES = {0: "green", 1: "bold red", 2: "bold yellow"}
_PASSES_LISTED = 20
_DOUBTS_OF_A_PASS = ("verilog-error", "asserts-nothing", "skipped-tests", "prints-a-failure", "blind-check")


def main(options: Namespace) -> int:
    path = canonical(options.file)
    reports = [
        (file, write) for file, write in ((options.junit, ci_reports.junit), (options.sarif, ci_reports.sarif)) if file
    ]
    for file, _ in reports:
        _prepare(file)
    result = _folder(options, path) if path.is_dir() else _file(options)
    for file, write in reports:
        textfile.write_atomically(file, write(result, canonical(Path.cwd())))
    return exit_status(result.status)


def _prepare(report: Path) -> None:
    """Make room for a report before the run, so that a run which breaks off leaves no earlier pass in its place."""
    if report.suffix.lower() not in (".xml", ".sarif", ".json", ".junit") and report.exists():
        raise SetupError(
            f"{report} exists and is not a report. Name a file such as results.xml or results.sarif.", "usage"
        )
    report.parent.mkdir(parents=True, exist_ok=True)
    report.unlink(missing_ok=True)


def _file(options: Namespace) -> FolderResult:
    if options.save_golden:
        say(f"Saved {short(save_golden(*open_design(options)))}. The testbench's output must now equal it.")
    project, settings = open_design(options)
    started = time.monotonic()
    found = check_project(project, settings)
    result = with_history(check_result(project, found), project, settings, Caller(lambda _: settings))
    verdict, explanation, design = found.verdict, found.explanation, project.design
    if options.json:
        print(json.dumps(result.as_json()))
    else:
        table = explanation.failures[0].table() if explanation else ""
        tables = {verdict.diagnostics[0]: table} if table else {}
        show_diagnostics(verdict.diagnostics, project.texts, tables)
        show(f"{design.name or design.path.name} {verdict.summary}", "bold green" if verdict.passed else "bold red")
        if verdict.status in ("pass", "mismatch") and verdict.reason:
            say(verdict.reason, "dim")
        if result.history and result.history.note and not settings.since:
            say(result.history.note, "dim")
        if result.testbench_change:
            say(result.testbench_change.message, "yellow")
    entry = folder_entry(project, found, time.monotonic() - started)
    return folder_result(design.path, [FolderEntry.of(result, entry, test=entry.test)])


def _folder(options: Namespace, path: Path) -> FolderResult:
    if options.testbench or options.reference or options.vectors or options.save_golden:
        raise SetupError(
            "--testbench, --reference, --vectors and --save-golden need a design file, not a folder.", "usage"
        )
    with _progress() as on_result:
        result = check_folder(
            caller_of(options), path, module=options.module, reuse=not options.no_cache, on_result=on_result
        )
    if options.json:
        print(json.dumps(result.as_json()))
    elif result.results:
        _show_table(result)
    if not result.results:
        say(f"autochip: {result.summary}")
    return result


@contextlib.contextmanager
def _progress() -> Iterator[OnResult]:
    """Yield a listener that keeps a live count on a terminal, and elsewhere prints a line for each test that ran."""
    errors = console(stderr=True)
    with errors.status(plain("Finding tests")) if errors.is_terminal else contextlib.nullcontext() as status:

        def on_result(entry: FolderEntry, done: int, total: int) -> None:
            line = f"[{done}/{total}] {entry.test.name}: {entry.label}"
            if status is not None:
                status.update(plain(line))
            elif not entry.cached:
                say(line)

        yield on_result


def _show_table(result: FolderResult) -> None:
    """Print a row for each test, failures last. Of many tests, only those that need attention are listed."""
    many, name = len(result.results) > _PASSES_LISTED, relative_to(canonical(Path.cwd()))
    shown = [entry for entry in result.results if not (many and entry.passed and not _reservation(entry))]
    shown.sort(key=lambda entry: exit_status(entry.status))
    rows = [(entry.status, entry.test.name, short(Path(entry.test.file))) for entry in shown]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for entry, row in zip(shown, rows, strict=True):
        status, test, file = (cell.ljust(width) for cell, width in zip(row, widths, strict=True))
        took = "cached" if entry.cached else f"{entry.seconds:.1f} s"
        console().print(
            plain(status, _STYLES[exit_status(entry.status)]) + plain(f"  {test}  {file}  {took:>7}  {entry.label}")
        )
        if reservation := _reservation(entry):
            show(f"    {clipped(reservation, 400)}", "yellow")
        elif not entry.passed and entry.diagnostics:
            first = min(entry.diagnostics, key=lambda diagnostic: diagnostic.severity != "error")
            show(f"    {diagnostic_text(first, name)}")
    show(result.summary, _STYLES[exit_status(result.status)])


def _reservation(entry: FolderEntry) -> str:
    """Return what casts doubt on a test's pass, if anything does."""
    if entry.testbench_change:
        return entry.testbench_change.message
    return next((d.message for d in entry.diagnostics if entry.passed and d.code in _DOUBTS_OF_A_PASS), "")
