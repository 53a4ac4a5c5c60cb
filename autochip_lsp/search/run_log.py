"""The record of a run, written as the run goes, so that a killed one leaves what was paid for."""

import contextlib
import json
import re
import shutil
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, replace
from datetime import UTC, datetime
from itertools import count
from pathlib import Path
from typing import Any

from autochip_lsp import __version__, textfile
from autochip_lsp.design.patch import Patch, module_patch
from autochip_lsp.design.project import Project
from autochip_lsp.errors import SetupError
from autochip_lsp.search import events
from autochip_lsp.search.result import SearchResult
from autochip_lsp.settings import Settings

VERSION = 1
FOLDER = ".autochip"
_SETTINGS = ("preset", "candidates", "depth", "context", "budget", "repair_seconds")
_RUN_NAME = re.compile(r"\d{8}-\d{6}-")
_WRITER = ThreadPoolExecutor(1, "autochip-record")
"""Writes in order, so that a slow disk holds up neither a search nor the server's event loop."""


class Record:
    """A listener. Its folder is made when the search starts, which is before any spending."""

    def __init__(self, project: Project, settings: Settings, out: Path | None = None) -> None:
        self._project, self._settings, self._out = project, settings, out
        self.folder: Path | None = None
        self.failure = ""
        """Why the record is incomplete. A full disk must not cost the user the result as well."""
        self._run: dict[str, Any] = {}
        self._candidates: dict[str, dict[str, Any]] = {}

    def __call__(self, event: events.Event) -> None:
        if isinstance(event, events.Started):
            self._open(event)
        self._note(event)
        if not isinstance(event, events.Requested):
            run = self._run | {"candidates": list(self._candidates.values())}
            # Indenting is several times slower, so only the last version is.
            indent = 1 if isinstance(event, events.Finished) else None
            self._write("run.json", json.dumps(run, indent=indent), atomic=True)

    def complete(self, outcome: SearchResult) -> SearchResult:
        """Wait for the last writes, and return the outcome with its record's folder."""
        _flush()
        return self._located(outcome)

    def _located(self, outcome: SearchResult) -> SearchResult:
        return replace(outcome, run_dir=self.folder, message=f"{outcome.message} {self.failure}".strip())

    def _open(self, event: events.Started) -> None:
        design, now = self._project.design, datetime.now(UTC)
        try:
            self.folder = _new_folder(design.path.parent, self._out, f"{now:%Y%m%d-%H%M%S}-{design.name}")
        except OSError as error:
            where = self._out or design.path.parent / FOLDER
            raise SetupError(
                f"Cannot write the run's record in {where}: {error.strerror}. Name a folder with --out.",
                "unwritable",
            ) from error
        if self._out is None and self._settings.keep_runs:
            for old in runs_in(design.path.parent)[: -self._settings.keep_runs + 1 or None]:
                _WRITER.submit(shutil.rmtree, old, ignore_errors=True)
        self._run = {
            "version": VERSION,
            "autochip": __version__,
            "started": now.isoformat(timespec="milliseconds"),
            "file": str(design.path),
            "module": design.name,
            "mode": "generate" if design.generate else "repair",
            "spec": design.spec,
            "original": design.module,
            "settings": {name: getattr(self._settings, name) for name in _SETTINGS},
            "models": event.models,
            "before": event.verdict.as_json(),
            "explanation": None,
            "rounds": [],
            "notices": [],
            "outcome": None,
        }

    def _note(self, event: events.Event) -> None:
        match event:
            case events.Explained(explanation):
                self._run["explanation"] = explanation.as_json()
            case events.RoundStarted():
                self._run["rounds"].append(asdict(event))
            case events.Notice(text):
                self._run["notices"].append(text)
            case events.Requested(name, depth, index, model, messages):
                parent = self._run["rounds"][-1]["parent"] if self._run["rounds"] else None
                self._update(name, depth=depth, index=index, author=model, parent=parent, error="")
                self._write(f"{name}/prompt.json", json.dumps([asdict(message) for message in messages], indent=1))
            case events.Answered(name, text, usage, cost, error):
                earlier = self._candidates[name]["cost_usd"]
                total = None if cost is None or earlier is None else earlier + cost
                if text is not None:
                    self._write(f"{name}/reply.txt", text)
                self._update(name, usage=usage and asdict(usage), cost_usd=total, error=error)
            case events.Judged(candidate):
                name, verdict = candidate.id, candidate.verdict
                if candidate.module is not None:
                    self._write(f"{name}/module.sv", candidate.module)
                if candidate.patch and candidate.patch != module_patch(self._project, candidate.module or ""):
                    self._write(f"{name}/changes.json", json.dumps(self._changes(candidate.patch), indent=1))
                self._write(f"{name}/compiler.log", verdict.compiler_output)
                self._write(f"{name}/simulator.log", verdict.simulator_output)
                facts = {key: getattr(candidate, key) for key in ("depth", "author", "parent", "steps", "repeats")}
                self._update(name, **facts, **verdict.as_json())
            case events.Finished(outcome):
                self._run["outcome"] = self._located(outcome).as_json()

    def _changes(self, patch: Patch) -> list[dict[str, str]]:
        return [{"file": str(p), "original": self._project.texts[p], "source": text} for p, text in patch.items()]

    def _update(self, name: str, **facts: object) -> None:
        entry = self._candidates.setdefault(name, {"id": name, "status": None, "score": None, "cost_usd": 0.0})
        entry |= facts
        self._write(f"{name}/result.json", json.dumps(entry, indent=1))

    def _write(self, name: str, text: str, atomic: bool = False) -> None:
        assert self.folder is not None
        _WRITER.submit(self._store, self.folder / name, text.encode("utf-8", "replace"), atomic)

    def _store(self, path: Path, data: bytes, atomic: bool) -> None:
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            if atomic:
                textfile.write_atomically(path, data)
            else:
                path.write_bytes(data)
        except OSError as error:
            self.failure = f"The run's record in {self.folder} is incomplete: {error.strerror}."


def _flush() -> None:
    _WRITER.submit(lambda: None).result()


def _new_folder(beside: Path, out: Path | None, name: str) -> Path:
    """Make and return the folder for a run's record, never one that holds an earlier run."""
    if out is not None:
        out.mkdir(parents=True, exist_ok=True)
        if not any((out / taken).exists() for taken in ("run.json", "iter0", "local")):
            return out.absolute()
    home = out or beside / FOLDER
    if out is None:
        if home.is_symlink():
            raise SetupError(f"{home} is a link, which could lead anywhere. Remove it, or name a folder with --out.")
        home.mkdir(exist_ok=True)
        with contextlib.suppress(FileExistsError), (home / ".gitignore").open("x") as ignore:
            ignore.write("*\n")
    for suffix in _suffixes():
        with contextlib.suppress(FileExistsError):
            (folder := home / (re.sub(r"[^\w-]", "_", name)[:100] + suffix)).mkdir()
            break
    return folder.absolute()


def _suffixes() -> Iterator[str]:
    yield ""
    yield from (f"-{number}" for number in count(2))


def runs_in(folder: Path) -> list[Path]:
    """Return the records of the designs in a folder, oldest first."""
    runs = [run.parent for run in (folder / FOLDER).glob("*/run.json") if _RUN_NAME.match(run.parent.name)]
    return sorted((run for run in runs if not run.is_symlink()), key=lambda run: (run / "run.json").stat().st_mtime_ns)


def read_run(folder: Path) -> dict[str, Any]:
    """Return the run's `run.json`.

    Each candidate's files are under the keys `module`, `reply`, `compiler`, `simulator` and `changes`.
    """
    _flush()
    try:
        run: dict[str, Any] = json.loads(textfile.read(folder / "run.json", 256).text)
        if run["version"] > VERSION:
            raise SetupError(f"{folder} was written by a newer AutoChip. Upgrade to read it.", "bad-record")
        files = {"module": "module.sv", "reply": "reply.txt", "compiler": "compiler.log", "simulator": "simulator.log"}
        files["changes"] = "changes.json"
        for candidate in run["candidates"]:
            for key, name in files.items():
                path = (folder / candidate["id"] / name).resolve()
                present = path.is_relative_to(folder.resolve()) and path.is_file()
                candidate[key] = path.read_bytes().decode("utf-8", "replace") if present else None
            candidate["changes"] = json.loads(candidate["changes"] or "[]")
    except (ValueError, KeyError, TypeError) as error:
        raise SetupError(f"{folder / 'run.json'} is not the record of a run: {error}.", "bad-record") from error
    return run
