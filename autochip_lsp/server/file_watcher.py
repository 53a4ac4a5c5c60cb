"""Following the files on disk that open documents depend on.

Only the folders that hold such files are watched, each without its subfolders, so the workspace's size costs nothing.
"""

import asyncio
import contextlib
import logging
import os
import threading
import time
from collections.abc import Callable
from pathlib import Path
from queue import SimpleQueue

from watchdog import events
from watchdog.observers import Observer
from watchdog.observers.api import BaseObserver, ObservedWatch
from watchdog.observers.polling import PollingObserver

from autochip_lsp.api.file_analysis import FileAnalysis
from autochip_lsp.api.sources import HEADER_SUFFIXES, SOURCE_SUFFIXES, testbench_folders
from autochip_lsp.settings import project_config_path, user_config_path

_SETTLE_SECONDS = 0.1
_LONGEST_WAIT_SECONDS = 3.0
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
        """Make a watcher that tells `changed` which documents to check again.

        Changes on disk to an open file are ignored.
        """
        self._changed, self._is_open = changed, is_open
        self._loop = asyncio.get_running_loop()
        self._needs: dict[Path, tuple[frozenset[Path], frozenset[Path]]] = {}
        """By document: the files that it depends on, and the folders watched for it."""
        self._watches: dict[Path, tuple[BaseObserver, ObservedWatch]] = {}
        self._observers: list[BaseObserver] = []
        self._gone: set[Path] = set()
        self._lock = threading.Lock()
        self._events: SimpleQueue[events.FileSystemEvent] = SimpleQueue()
        self._reporting = False
        self._task: asyncio.Task[None] | None = None

    async def follow(self, document: Path, survey: FileAnalysis | None) -> None:
        """Watch what a document's analysis rests on; with None, stop watching for it."""
        if survey is None:
            self._needs.pop(document, None)
        else:
            self._needs[document] = await asyncio.to_thread(_needs, survey)
        await asyncio.to_thread(self._synchronise)

    def close(self) -> None:
        for observer in self._observers:
            observer.stop()

    def _synchronise(
        self,
    ) -> None:
        with self._lock:
            wanted = {folder for _, folders in self._needs.copy().values() for folder in folders}
            gone, self._gone = self._gone, set()
            for folder in [
                folder
                for folder in self._watches
                if folder not in wanted or (gone and not gone.isdisjoint((folder, *folder.parents)))
            ]:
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
                else:
                    logging.getLogger(__name__).info("Cannot watch %s", folder)

    def dispatch(self, event: events.FileSystemEvent) -> None:
        """Queue an event, in watchdog's thread. A branch switch brings thousands, so the event loop hears of one."""
        self._events.put(event)
        if not self._reporting:
            self._reporting = True
            with contextlib.suppress(RuntimeError):  # the loop has closed
                self._loop.call_soon_threadsafe(self._begin_report)

    def _begin_report(self) -> None:
        self._task = self._loop.create_task(self._report())

    async def _report(self) -> None:
        """Wait for the changes to settle, then name the documents that they touch."""
        deadline, seen = time.monotonic() + _LONGEST_WAIT_SECONDS, -1
        while seen != (seen := self._events.qsize()) and time.monotonic() < deadline:
            await asyncio.sleep(_SETTLE_SECONDS)
        self._reporting = False
        batch = {self._events.get() for _ in range(self._events.qsize())}
        self._changed(await asyncio.to_thread(self._touched, batch))

    def _touched(self, batch: set[events.FileSystemEvent]) -> set[Path]:
        needs = self._needs.copy()
        if any(isinstance(event, events.EventsLostEvent) for event in batch):
            return set(needs)
        named = {(name, event.is_directory) for event in batch for name in (event.src_path, event.dest_path) if name}
        paths = {path: folder for name, folder in named if not self._is_open(path := Path(os.fsdecode(name)))}
        with self._lock:
            left = (event for event in batch if isinstance(event, events.DirDeletedEvent | events.DirMovedEvent))
            self._gone |= {Path(os.fsdecode(event.src_path)) for event in left}
        changed = set(paths)
        stirred = changed | {path.parent for path, is_folder in paths.items() if _tells(path, is_folder)}
        return {document for document, (files, folders) in needs.items() if files & changed or folders & stirred}


def _tells(path: Path, is_folder: bool) -> bool:
    """Return True if it could be a testbench, neighbour or settings file that was missing, or a folder for one."""
    return not path.name.startswith(".") and (is_folder or path.name.lower().endswith(_TELLING))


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
