"""Following the files on disk that open documents depend on.

Only the folders that hold such files are watched, each without its subfolders, so the workspace's size costs nothing.
"""

import asyncio
import contextlib
import os
import threading
from collections.abc import Callable
from pathlib import Path

from watchdog import events
from watchdog.observers import Observer
from watchdog.observers.api import BaseObserver, ObservedWatch
from watchdog.observers.polling import PollingObserver

from autochip_lsp.api.file_analysis import FileAnalysis
from autochip_lsp.api.sources import HEADER_SUFFIXES, SOURCE_SUFFIXES, testbench_folders
from autochip_lsp.settings import project_config_path, user_config_path

_SETTLE_SECONDS = 0.1
_TELLING = (*SOURCE_SUFFIXES, *HEADER_SUFFIXES, ".f", "autochip.toml")
# Reading a file raises events too, and checking reads.
_KINDS = [
    events.FileCreatedEvent,
    events.FileModifiedEvent,
    events.FileDeletedEvent,
    events.FileMovedEvent,
    events.DirCreatedEvent,
    events.DirDeletedEvent,
    events.DirMovedEvent,
    events.EventsLostEvent,
]


class Watcher(events.FileSystemEventHandler):
    def __init__(self, changed: Callable[[set[Path]], None], is_open: Callable[[Path], bool]) -> None:
        """`changed` is told which documents to check again. An open file's buffer counts, and not what is on disk."""
        self._changed, self._is_open = changed, is_open
        self._loop = asyncio.get_running_loop()
        self._needs: dict[Path, tuple[frozenset[Path], frozenset[Path]]] = {}
        """By document: the files that it depends on, and the folders watched for it."""
        self._watches: dict[Path, tuple[BaseObserver, ObservedWatch]] = {}
        self._observers: list[BaseObserver] = []
        self._gone: set[Path] = set()
        self._lock = threading.Lock()
        self._due: set[Path] = set()
        self._timer: asyncio.TimerHandle | None = None

    async def follow(self, document: Path, survey: FileAnalysis | None) -> None:
        """None stops following for that document."""
        if survey is None:
            self._needs.pop(document, None)
        else:
            self._needs[document] = await asyncio.to_thread(_needs, survey)
        wanted = {folder for _, folders in self._needs.values() for folder in folders}
        if wanted != self._watches.keys() or self._gone:
            await asyncio.to_thread(self._synchronise, wanted)

    def close(self) -> None:
        for observer in self._observers:
            observer.stop()

    def _synchronise(self, wanted: set[Path]) -> None:
        with self._lock:
            gone, self._gone = self._gone, set()
            for folder in [folder for folder in self._watches if folder not in wanted or folder in gone]:
                observer, watch = self._watches.pop(folder)
                with contextlib.suppress(KeyError, OSError):
                    observer.unschedule(watch)
            for folder in wanted - self._watches.keys():
                # Polling takes over when the system has no more watches to give.
                for number, make in enumerate((Observer, PollingObserver)):
                    with contextlib.suppress(OSError):
                        if len(self._observers) == number:
                            self._observers.append(make())
                            self._observers[number].start()
                        observer = self._observers[number]
                        self._watches[folder] = observer, observer.schedule(self, str(folder), event_filter=_KINDS)
                        break

    def dispatch(self, event: events.FileSystemEvent) -> None:
        with contextlib.suppress(RuntimeError):  # the loop has closed
            self._loop.call_soon_threadsafe(self._noticed, event)

    def _noticed(self, event: events.FileSystemEvent) -> None:
        paths = [Path(os.fsdecode(name)) for name in (event.src_path, event.dest_path) if name]
        if isinstance(event, events.DirDeletedEvent | events.DirMovedEvent):
            self._gone |= {folder for folder in self._watches if folder.is_relative_to(paths[0])}
        lost = isinstance(event, events.EventsLostEvent)
        paths = [path for path in paths if not self._is_open(path)]
        for document, (files, folders) in self._needs.items():
            if lost or any(path in files or path in folders or _tells(path, event, folders) for path in paths):
                self._due.add(document)
        if self._due and self._timer is None:
            self._timer = self._loop.call_later(_SETTLE_SECONDS, self._report)

    def _report(self) -> None:
        due, self._due, self._timer = self._due, set(), None
        self._changed(due)


def _tells(path: Path, event: events.FileSystemEvent, folders: frozenset[Path]) -> bool:
    """Whether it could be a testbench, neighbour or settings file that was missing, or a folder for one."""
    hidden = path.name.startswith(".")
    return path.parent in folders and not hidden and (event.is_directory or path.name.lower().endswith(_TELLING))


def _needs(survey: FileAnalysis) -> tuple[frozenset[Path], frozenset[Path]]:
    here = survey.path.parent
    settings = [path for path in (project_config_path(here), user_config_path()) if path is not None]
    files = survey.watched | set(settings)
    folders = {here, *(project.root for project in survey.projects), *(path.parent for path in survey.watched)}
    # Where a folder has gone, its parent is watched for its return.
    folders = {next(at for at in (folder, *folder.parents) if at.is_dir()) for folder in folders}
    untested = any(project.design.spec and not project.testbench for project in survey.projects)
    optional = [*(path.parent for path in settings), *(testbench_folders(here) if untested else ())]
    return files, frozenset(folders | {folder for folder in optional if folder.is_dir()})
