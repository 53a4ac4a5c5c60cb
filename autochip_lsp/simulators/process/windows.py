"""A program and all that it starts, as a job object of Windows. The job ends with our process, however that ends."""

import ctypes
import os
import subprocess
import sys
import threading
from collections.abc import Mapping, Sequence
from ctypes import wintypes
from pathlib import Path

import psutil

assert sys.platform == "win32"

_KERNEL = ctypes.WinDLL("kernel32", use_last_error=True)
_KERNEL.CreateJobObjectW.restype = wintypes.HANDLE
_CREATE_SUSPENDED = 0x4
_EXTENDED_LIMITS = 9
_LIMIT_JOB_MEMORY, _DIE_ON_UNHANDLED_EXCEPTION, _KILL_ON_JOB_CLOSE = 0x200, 0x400, 0x2000


class _JobLimits(ctypes.Structure):
    """JOBOBJECT_EXTENDED_LIMIT_INFORMATION."""

    _fields_ = (
        ("times", ctypes.c_int64 * 2),
        ("flags", wintypes.DWORD),
        ("working_sets", ctypes.c_size_t * 2),
        ("processes", wintypes.DWORD),
        ("affinity", ctypes.c_size_t),
        ("classes", wintypes.DWORD * 2),
        ("io", ctypes.c_uint64 * 6),
        ("process_memory", ctypes.c_size_t),
        ("job_memory", ctypes.c_size_t),
        ("peaks", ctypes.c_size_t * 2),
    )


class ProcessGroup:
    wrote_too_much = False

    def __init__(self, command: Sequence[str], folder: Path, environment: Mapping[str, str]) -> None:
        """Start the program, with its standard output and standard error in one pipe."""
        # Icarus's helpers find their DLLs beside `iverilog`, whose folder need not be on PATH.
        path = os.pathsep.join([str(Path(command[0]).parent), environment.get("PATH", "")])
        self.process = subprocess.Popen(
            command,
            cwd=folder,
            env={**environment, "PATH": path} if Path(command[0]).is_absolute() else environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            bufsize=0,
            # Suspended, so that it starts nothing before it is in the job.
            creationflags=_CREATE_SUSPENDED | subprocess.CREATE_NO_WINDOW | subprocess.BELOW_NORMAL_PRIORITY_CLASS,
        )
        self._lock = threading.Lock()
        self._handle = wintypes.HANDLE(int(self.process._handle))
        self._job: wintypes.HANDLE | None = wintypes.HANDLE(_KERNEL.CreateJobObjectW(None, None))
        if not (self._limit(_JobLimits()) and _KERNEL.AssignProcessToJobObject(self._job, self._handle)):
            error = ctypes.WinError(ctypes.get_last_error())
            self.process.kill()
            self.wait()
            raise error
        psutil.Process(self.process.pid).resume()

    def cap(self, memory_bytes: int, seconds: float, file_bytes: int) -> None:
        """Set the kernel's limit on memory. Time and files are left to the watchdog."""
        self._limit(_JobLimits(flags=_LIMIT_JOB_MEMORY, job_memory=memory_bytes))

    def kill(self) -> None:
        with self._lock:
            if self._job:
                _KERNEL.TerminateJobObject(self._job, 1)

    def wait(self) -> float | None:
        """Wait for the program's end, end what it left behind, and return its own processor time."""
        self.process.wait()
        times = [ctypes.c_uint64() for _ in range(4)]
        known = _KERNEL.GetProcessTimes(self._handle, *map(ctypes.byref, times))
        with self._lock:
            _KERNEL.CloseHandle(self._job)
            self._job = None
        return (times[2].value + times[3].value) / 1e7 if known else None

    def _limit(self, limits: _JobLimits) -> bool:
        limits.flags |= _KILL_ON_JOB_CLOSE | _DIE_ON_UNHANDLED_EXCEPTION
        return bool(
            _KERNEL.SetInformationJobObject(self._job, _EXTENDED_LIMITS, ctypes.byref(limits), ctypes.sizeof(limits))
        )
