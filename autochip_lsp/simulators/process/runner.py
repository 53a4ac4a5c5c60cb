"""Running a program under caps on time, memory and output, with at most one program a core."""

import contextlib
import logging
import os
import re
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from autochip_lsp.cancel import Cancel, changed
from autochip_lsp.errors import SetupError

if sys.platform == "win32":
    from autochip_lsp.simulators.process.windows import ProcessGroup
else:
    from autochip_lsp.simulators.process.posix import ProcessGroup

if TYPE_CHECKING:
    import psutil

Limit = Literal["time", "memory", "output", "disk", "stall"]
_TICK = 0.02
_DISK_FACTOR = 32
_KEPT_VARIABLES = ("PATH", "SYSTEMROOT", "COMSPEC", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH")
_PATIENCE = 8
"""Beats come ever more rarely, so a run may also go without one for this fraction of its time so far."""


@dataclass(frozen=True)
class Limits:
    seconds: float
    memory_mb: float
    output_mb: float
    jobs: int = 0
    """How many programs may run at once, this one included. 0 is the number of cores."""
    stall_seconds: float = 0
    """Processor time for which the `heartbeat` file may stay as it is. 0 does not look."""
    work_seconds: float | None = None
    """A limit on processor time. An estimate of how long a run needs goes here, so that it holds on a busy machine."""
    heartbeat: Path | None = None
    """A file that grows while simulated time moves. A program that has one is taken to start no others."""
    load_seconds: float = 0
    """Processor time that may pass before the first beat, on top of `stall_seconds`."""


@dataclass(frozen=True)
class ProcessResult:
    code: int
    output: str
    """Standard output and standard error, in the order written."""
    seconds: float
    """On the clock."""
    work_seconds: float
    """Processor time, or the clock's where that is unknown."""
    limit: Limit | None = None
    stopped: bool = False
    """The caller's `until` ended it."""


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def run(
    command: Sequence[str],
    folder: Path,
    limits: Limits,
    cancel: Cancel | None = None,
    until: Callable[[bytes], bool] | None = None,
    environment: Mapping[str, str] | None = None,
) -> ProcessResult:
    """Run a program to its end or to a limit.

    `until` sees each piece of output as it comes, and ends the program by returning True. `environment` is the
    program's whole environment; by default it gets only the few variables that a simulator needs.
    """
    cancel = cancel or Cancel()
    if environment is None:
        kept = {name: os.environ[name] for name in _KEPT_VARIABLES if name in os.environ}
        environment = kept | {"TMP": ".", "TMPDIR": ".", "TEMP": ".", "LC_ALL": "C"}
    with _core(limits.jobs or cores(), cancel):
        try:
            group = ProcessGroup(command, folder, environment)
        except OSError as error:
            raise SetupError(
                f"Cannot start {command[0]}: {error.strerror}. Run `autochip doctor`.", "no-icarus"
            ) from error
        child = _Child(group, folder, limits, cancel)
        with group.process as process, _watched(child):
            stopped = child.read(until)
    cancel.check()
    text = child.output.decode("utf-8", "replace").replace("\r\n", "\n")
    limit = child.limit or _limit_of_the_system(group, text)
    return ProcessResult(process.returncode, text, time.monotonic() - child.started, child.work, limit, stopped)


def _limit_of_the_system(group: ProcessGroup, output: str) -> Limit | None:
    if group.process.returncode and re.search(r"bad_alloc|bad_array_new_length|(?:ran )?out of memory", output[-2000:]):
        return "memory"
    return "disk" if group.wrote_too_much else None


@dataclass(eq=False)
class _Child:
    group: ProcessGroup
    folder: Path
    limits: Limits
    cancel: Cancel
    started: float = field(default_factory=time.monotonic)
    output: bytearray = field(default_factory=bytearray)
    limit: Limit | None = None
    measured: float = 0.06
    """When, since the start, memory and disk are next measured. Most programs have ended by then."""
    beats: int = 0
    moved: float = 0
    """Processor time at which simulated time was last seen to have moved."""
    work: float = 0
    """Processor time in all, once it has ended."""

    def read(self, until: Callable[[bytes], bool] | None) -> bool:
        assert self.group.process.stdout is not None
        while piece := self.group.process.stdout.read(65536):
            self.output += piece
            if len(self.output) > self.limits.output_mb * 2**20:
                self.kill("output")
                break
            if until is not None and until(piece):
                self.kill(None)
                return True
        return False

    def wait(self) -> None:
        work = self.group.wait()
        self.work = time.monotonic() - self.started if work is None else work

    def kill(self, limit: Limit | None) -> None:
        self.limit = self.limit or limit
        self.group.kill()

    def inspect(self) -> None:
        age = time.monotonic() - self.started
        if self.cancel.is_set or age > self.limits.seconds:
            self.kill("time")
        elif age > self.measured:
            import psutil

            # Ever more rarely, and the more so where finding its children reads every process of the machine.
            self.measured = age + min(0.1 + age / (20 if self.limits.heartbeat else 2), 1.0)
            with contextlib.suppress(psutil.Error, OSError):
                family = self._family()
                used = sum(family[0].cpu_times()[:2])
                if family[0].status() == psutil.STATUS_ZOMBIE:
                    self.kill(None)  # it has ended, and what it left running holds the pipe open
                elif self.limits.work_seconds and used > self.limits.work_seconds:
                    self.kill("time")
                elif sum(member.memory_info().rss for member in family) > self.limits.memory_mb * 2**20:
                    self.kill("memory")
                elif age > 0.5 and _size(self.folder) > self.limits.output_mb * _DISK_FACTOR * 2**20:
                    self.kill("disk")
                elif self._has_stalled(used):
                    self.kill("stall")

    def _family(self) -> "list[psutil.Process]":
        import psutil

        leader = psutil.Process(self.group.process.pid)
        return [leader] if self.limits.heartbeat else [leader, *leader.children(recursive=True)]

    def _has_stalled(self, used: float) -> bool:
        """Return True if the heartbeat file has not grown for too much processor time."""
        if self.limits.heartbeat is None or not self.limits.stall_seconds:
            return False
        beats = self.limits.heartbeat.stat().st_size if self.limits.heartbeat.exists() else 0
        if beats != self.beats:
            self.beats, self.moved = beats, used
        loading = 0 if beats else self.limits.load_seconds
        return used - self.moved > max(self.limits.stall_seconds + loading, used / _PATIENCE)


def _size(folder: Path) -> int:
    """Return a folder's size in bytes.

    Each file counts as at least a block, so that a flood of empty ones is seen too.
    """
    return sum(max(Path(base, name).stat().st_size, 4096) for base, _, names in os.walk(folder) for name in names)


_children: set[_Child] = set()
_busy = 0
_watchdog: threading.Thread | None = None


@contextlib.contextmanager
def _core(jobs: int, cancel: Cancel) -> Iterator[None]:
    global _busy
    with changed:
        while _busy >= jobs and not cancel.is_set:
            changed.wait(_TICK)
        cancel.check()
        _busy += 1
    try:
        yield
    finally:
        with changed:
            _busy -= 1
            changed.notify_all()


@contextlib.contextmanager
def _watched(child: _Child) -> Iterator[None]:
    global _watchdog
    limits = child.limits
    # A second line behind the watchdog, for what is too fast for it.
    memory, files = (
        int(megabytes * 2**20) for megabytes in (limits.memory_mb * 2 + 256, limits.output_mb * _DISK_FACTOR)
    )
    child.group.cap(memory, limits.seconds + 5, files)
    with changed:
        _children.add(child)
        if _watchdog is None:
            _watchdog = threading.Thread(target=_watch, name="autochip-watchdog", daemon=True)
            _watchdog.start()
        changed.notify_all()
    try:
        yield
    except BaseException:
        child.kill(None)
        raise
    finally:
        child.wait()
        with changed:
            _children.discard(child)


def _watch() -> None:
    while True:
        with changed:
            changed.wait_for(lambda: _children)
            children = list(_children)
        for child in children:
            try:
                if child.group.process.returncode is None:
                    child.inspect()
            except Exception:  # This thread must outlive any fault, or no limit would hold again.
                logging.getLogger(__name__).exception("Could not inspect a simulator")
        with changed:
            youngest = time.monotonic() - max((child.started for child in _children), default=0)
            cancelled = any(child.cancel.is_set for child in _children)
            changed.wait(_TICK if cancelled else min(_TICK + youngest / 50, 0.25))
