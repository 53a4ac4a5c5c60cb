"""Writing a proposal to the user's files: all of them, or none."""

import contextlib
from collections.abc import Mapping, Sequence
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
        _write_changes(outcome.changes, _read_unchanged(outcome, settings))
    except SetupError as error:
        return replace(outcome, message=f"{error} The result is kept in {outcome.run_dir}.", setup_failed=True), False
    return outcome, True


def _read_unchanged(outcome: SearchResult, settings: Settings) -> dict[Path, textfile.TextFile]:
    """Read the files that the pass rests on. Raises `SetupError` if one has changed while the search ran."""
    before = {path: text for path, text in outcome.inputs.items() if text and path.exists()}
    before |= {change.file: change.original for change in outcome.changes}
    files = {path: textfile.read(path, settings.file_mb) for path in before}
    if changed := next((path for path, file in files.items() if file.text != before[path]), None):
        raise SetupError(
            f"{changed.name} is not the text that the search started from, so nothing was written. Run it again."
        )
    return files


def _write_changes(changes: Sequence[FileChange], files: Mapping[Path, textfile.TextFile]) -> None:
    """Write each file in its own encoding. Raises `SetupError`, with every file as it was, if one cannot be written."""
    for change in changes:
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
