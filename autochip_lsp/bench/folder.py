"""A bench's folder: what was asked for, what has been done, and merging several into one."""

import contextlib
import json
import re
import shutil
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from autochip_lsp import __version__, textfile
from autochip_lsp.bench.journal import append_line, damaged, parse, read_lines
from autochip_lsp.bench.results import VERSION, TaskResult
from autochip_lsp.bench.suites import MANIFEST
from autochip_lsp.errors import SetupError

_RESULTS = "results.jsonl"
_WRITTEN = (_RESULTS, "results.csv", "summary.json", "report.html", "ledger.jsonl")


class Folder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.suite = ""
        self.tasks: dict[str, str] = {}
        """A digest of each task's files."""
        self.arms: dict[str, dict[str, Any]] = {}
        self.wanted: dict[str, list[str]] = {}
        """The tasks of each arm, in all shards together."""
        self.results: dict[tuple[str, str], TaskResult] = {}
        if (path / MANIFEST).is_file():
            self._read()
        elif taken := next((name for name in _WRITTEN if (path / name).exists()), None):
            raise SetupError(f"{path} holds a {taken} that is not a bench's. Name another --out.", "bad-record")

    def _read(self) -> None:
        manifest = parse(textfile.read(self.path / MANIFEST, 256).text.encode(), str(self.path / MANIFEST))
        try:
            self.suite, self.tasks, self.arms, self.wanted = (manifest[n] for n in ("suite", "tasks", "arms", "wanted"))
            if not all(re.fullmatch(r"\w[\w.-]*", arm) and self.arms[arm]["label"] for arm in self.wanted):
                raise damaged(self.path / MANIFEST)
            self.results = {r.key: r for r in map(TaskResult.from_json, read_lines(self.path / _RESULTS))}
        except (KeyError, TypeError, ValueError) as error:
            raise damaged(self.path) from error

    def declare(
        self,
        suite: str,
        tasks: Mapping[str, str],
        arms: Mapping[str, dict[str, Any]],
        wanted: Mapping[str, Sequence[str]],
    ) -> None:
        """Add to what the folder is for. Results on two versions of a task must not pass for one experiment."""
        if changed := [name for name, digest in tasks.items() if self.tasks.get(name, digest) != digest]:
            raise SetupError(
                f"{self.path} holds results for another version of the task {changed[0]}. Name another --out.",
                "bad-record",
            )
        self.suite = self.suite or suite
        self.tasks |= tasks
        # An arm keeps its baseline through a run that does not ask for one.
        self.arms |= {n: arm for n, arm in arms.items() if arm.get("baseline") or n not in self.arms}
        self.wanted |= {arm: sorted({*self.wanted.get(arm, ()), *names}) for arm, names in wanted.items()}

    def recategorise(self, categories: Mapping[str, str]) -> None:
        self.results = {k: replace(r, category=categories.get(r.task, r.category)) for k, r in self.results.items()}

    def save(self) -> None:
        facts = {"suite": self.suite, "arms": self.arms, "tasks": self.tasks, "wanted": self.wanted}
        self.write(MANIFEST, json.dumps({"version": VERSION, "autochip": __version__, **facts}, indent=1))
        self.write(_RESULTS, "".join(json.dumps(result.as_json()) + "\n" for result in self.in_order()))

    def add(self, result: TaskResult) -> None:
        append_line(self.path / _RESULTS, result.as_json())
        self.results[result.key] = result

    def in_order(self) -> list[TaskResult]:
        return [self.results[key] for key in self.keys() if key in self.results]

    def keys(self) -> list[tuple[str, str]]:
        return [(arm, task) for arm, tasks in self.wanted.items() for task in tasks]

    def write(self, name: str, text: str) -> None:
        try:
            textfile.write_atomically(self.path / name, text.encode("utf-8", "replace"))
        except OSError as error:
            raise SetupError(f"Cannot write in {self.path}: {error.strerror}. Name another --out.") from error

    @property
    def ledger(self) -> Path:
        return self.path / "ledger.jsonl"

    def replies(self, arm: str) -> Path:
        return self.path / "replies" / f"{arm}.jsonl"

    def run_dir(self, arm: str, task: str) -> Path:
        return self.path / "runs" / arm / re.sub(r"[/\\:]", "--", task)

    def merge(self, other: "Folder") -> None:
        """Take over its results that this folder lacks, with their replies, bills and records."""
        if not other.arms:
            raise SetupError(f"{other.path} has no {MANIFEST}. Name the folders that were given as --out.")
        try:
            self.declare(other.suite, other.tasks, other.arms, other.wanted)
        except SetupError as error:
            raise SetupError(
                f"{other.path} was run on another version of the suite than the rest. Leave it out, or run it again."
            ) from error
        fresh = {result.key: result for result in other.in_order() if result.key not in self.results}
        for arm in other.wanted:
            self._merge_replies(other, arm, {task for one, task in fresh if one == arm})
        billed = {(line.get("request"), line.get("settled")) for line in read_lines(self.ledger)}
        for line in read_lines(other.ledger):
            if (line.get("request"), line.get("settled")) not in billed:
                append_line(self.ledger, line)
        for key in fresh:
            if other.run_dir(*key).is_dir():
                shutil.copytree(other.run_dir(*key), self.run_dir(*key), symlinks=True, dirs_exist_ok=True)
        self.results |= fresh

    def _merge_replies(self, other: "Folder", arm: str, finished: set[str]) -> None:
        """Take each task's replies from one folder: the one with its result, or else the first with any."""
        mine = [line for line in read_lines(self.replies(arm)) if line.get("task") not in finished]
        had = {line.get("task") for line in mine} | {task for one, task in self.results if one == arm}
        if lines := [*mine, *(line for line in read_lines(other.replies(arm)) if line.get("task") not in had)]:
            self.replies(arm).parent.mkdir(exist_ok=True)
            self.write(f"replies/{arm}.jsonl", "".join(json.dumps(line) + "\n" for line in lines))


@contextlib.contextmanager
def claimed(path: Path) -> Iterator[Folder]:
    """Lock the folder and yield it, since two benches in one would both pay for the same searches."""
    try:
        path.mkdir(parents=True, exist_ok=True)
        lock = (path / ".lock").open("wb")
    except OSError as error:
        raise SetupError(f"Cannot write in {path}: {error.strerror}. Name another --out.") from error
    with lock:
        try:
            if sys.platform == "win32":
                import msvcrt

                msvcrt.locking(lock.fileno(), msvcrt.LK_NBLCK, 1)
            else:
                import fcntl

                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except (BlockingIOError, PermissionError) as error:
            raise SetupError(f"Another bench is running in {path}. Give each shard an --out of its own.") from error
        except OSError:
            pass  # Some of a cluster's file systems have no locks.
        yield Folder(path)
