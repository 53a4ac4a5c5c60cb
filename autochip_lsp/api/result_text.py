"""A check's result as a few lines of plain text, for an agent, a CI log or a test view."""

from collections.abc import Callable
from pathlib import Path

from autochip_lsp.results.commands import CheckResult
from autochip_lsp.results.explanation import FailureInfo, SuspectInfo
from autochip_lsp.results.verdict import DiagnosticInfo

Namer = Callable[[str], str]
"""How a file's path is shown."""
_SUSPECTS = 5
_LEAST_SHARE = 0.01
_FURTHER_FAILURES = 3
_DIAGNOSTICS = 5
_LOG_LINES = 3
_LINE_CHARACTERS = 160


def relative_to(folder: Path) -> Namer:
    return lambda file: Path(file).relative_to(folder).as_posix() if Path(file).is_relative_to(folder) else file


def check_text(result: CheckResult, name: Namer) -> str:
    """Return the verdict, then the first failure with its cycles and suspects, then the other diagnostics."""
    failures = result.explanation.failures if result.explanation else []
    lines = [result.summary + (f" Test: {name(result.test.file)}" if result.test else "")]
    if result.failing_lines and not result.passed:
        lines += ["It printed:", *(f"  {clipped(line)}" for line in result.failing_lines[:_LOG_LINES])]
    if failures:
        lines += _first_failure(failures[0], name)
    for failure in failures[1 : 1 + _FURTHER_FAILURES]:
        own = [s for s in failure.suspects[:1] if s not in failures[0].suspects[:_SUSPECTS]]
        lines += [f"Also: {clipped(failure.message)}", *(f"  {_suspect(suspect, name)}" for suspect in own)]
    if rest := failures[1 + _FURTHER_FAILURES :]:
        lines.append(clipped(f"Also wrong: {', '.join(failure.output for failure in rest)}"))
    told = {failure.message for failure in failures}
    others = [d for d in result.diagnostics if d.message not in told and d.severity != "hint"]
    others.sort(key=lambda diagnostic: diagnostic.severity != "error")
    lines += [diagnostic_text(diagnostic, name) for diagnostic in others[:_DIAGNOSTICS]]
    if others[_DIAGNOSTICS:]:
        lines.append(f"and {len(others) - _DIAGNOSTICS} more diagnostics")
    return "\n".join(lines)


def diagnostic_text(diagnostic: DiagnosticInfo, name: Namer) -> str:
    return f"{name(diagnostic.file)}:{diagnostic.line}: {diagnostic.severity}: {clipped(diagnostic.message, 400)}"


def clipped(text: str, characters: int = _LINE_CHARACTERS) -> str:
    """Return the text on one line of at most so many characters."""
    text = " ".join(text.split())
    return text if len(text) <= characters else f"{text[: characters - 3]}..."


def _first_failure(failure: FailureInfo, name: Namer) -> list[str]:
    check = f" (checked at {name(failure.check.file)}:{failure.check.line})" if failure.check else ""
    lines = [f"First failure: {clipped(failure.message, 400)}{check}"]
    if failure.window.columns:
        from autochip_lsp.explain.trace.window import Column, Row, Window  # not at the top, which a pass loads

        window = Window(
            tuple(Column(column.time, column.cycle) for column in failure.window.columns),
            failure.window.failing,
            tuple(Row(row.name, row.role, row.width, tuple(row.values)) for row in failure.window.rows),  # type: ignore[arg-type]
        )
        lines.append(window.table(before=4, after=1, signals=6))
    lines.append("Suspects, likeliest first:" if failure.confident else "Suspects, likeliest first (none is certain):")
    shown = [one for one in failure.suspects[:_SUSPECTS] if one.score >= _LEAST_SHARE or not failure.confident]
    return lines + [f"  {_suspect(suspect, name)}" for suspect in shown or failure.suspects[:1]]


def _suspect(suspect: SuspectInfo, name: Namer) -> str:
    return f"{name(suspect.file)}:{suspect.line} ({suspect.score:.0%}) {clipped(suspect.text, 120)}"
