"""Writing a proposal to the user's files: all of them, or none."""

import contextlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from autochip_lsp import textfile
from autochip_lsp.design.patch import FileChange
from autochip_lsp.errors import SetupError
from autochip_lsp.search.result import SearchResult
from autochip_lsp.settings import Settings


def written(outcome: SearchResult, settings: Settings) -> tuple[SearchResult, bool]:
    """Write a passing proposal. Return the outcome, with the reason if the write failed, and whether it was written."""
    if outcome.proposal is None or not outcome.proposal.verdict.passed:
        return outcome, False
    try:
        _require_unchanged(outcome, settings)
        write_changes(outcome.changes, settings.file_mb)
    except SetupError as error:
        return replace(outcome, message=f"{error} The result is kept in {outcome.run_dir}.", setup_failed=True), False
    return outcome, True


def _require_unchanged(outcome: SearchResult, settings: Settings) -> None:
    """Raise `SetupError` if a file that the pass rests on has changed while the search ran."""
    for path, text in outcome.inputs.items():
        if text and path.exists() and textfile.read(path, settings.file_mb).text != text:
            raise SetupError(
                f"{path.name} is not the text that the search started from, so nothing was written. Run it again."
            )


def write_changes(changes: Sequence[FileChange], limit_mb: float) -> None:
    """Write each file in its own encoding. Raises `SetupError`, with every file as it was, if one cannot be written."""
    files = {change.file: textfile.read(change.file, limit_mb) for change in changes}
    for change in changes:
        if files[change.file].text != change.original:
            raise SetupError(
                f"{change.file.name} is not the text that the search started from, so it was left alone. Run it again."
            )
        if not change.file.stat().st_mode & 0o222:
            raise SetupError(
                f"{change.file.name} is read-only, so it was left alone. Make it writable, and run it again."
            )
    begun: list[Path] = []
    try:
        for change in changes:
            begun.append(change.file)
            textfile.write_atomically(change.file, files[change.file].encode(change.source))
    except BaseException as error:
        for path in begun:
            with contextlib.suppress(OSError):
                textfile.write_atomically(path, files[path].encode(files[path].text))
        if isinstance(error, OSError):
            raise SetupError(f"Cannot write {begun[-1].name}: {error}. No file was changed.") from error
        raise
