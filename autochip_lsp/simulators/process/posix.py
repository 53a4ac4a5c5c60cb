"""A program and all that it starts, as a process group of Linux or macOS."""

import contextlib
import os
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from autochip_lsp.simulators.process.scratch import tell_janitor

_NICENESS = 7


class ProcessGroup:
    def __init__(self, command: Sequence[str], folder: Path, environment: Mapping[str, str]) -> None:
        """Start the program, with its standard output and standard error in one pipe."""
        self.process = subprocess.Popen(
            command,
            cwd=folder,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            bufsize=0,
            process_group=0,
        )
        tell_janitor(self.process.pid, True)
        # Below us, so that a keystroke or a reply never waits for a core.
        with contextlib.suppress(OSError):
            os.setpriority(os.PRIO_PGRP, self.process.pid, os.getpriority(os.PRIO_PROCESS, 0) + _NICENESS)

    def cap(self, memory_bytes: int, seconds: float, file_bytes: int) -> None:
        """Set the kernel's limits, on Linux. Setting them before exec is unsafe with threads."""
        if sys.platform == "linux":
            import resource

            caps = {
                resource.RLIMIT_AS: memory_bytes,
                resource.RLIMIT_CPU: int(seconds),
                resource.RLIMIT_FSIZE: file_bytes,
                resource.RLIMIT_CORE: 0,
            }
            for name, cap in caps.items():
                with contextlib.suppress(OSError, ValueError):
                    resource.prlimit(self.process.pid, name, (cap, cap))

    def kill(self) -> None:
        with contextlib.suppress(OSError):  # it has ended by itself meanwhile
            os.killpg(self.process.pid, signal.SIGKILL)

    def wait(self) -> float | None:
        """Wait for the program's end, and return its processor time if that is known."""
        try:
            _, status, usage = os.wait4(self.process.pid, 0)
        except ChildProcessError:  # whoever started us ignores SIGCHLD
            self.process.wait()
            return None
        finally:
            self.kill()  # whatever it left running
            tell_janitor(self.process.pid, False)
        self.process.returncode = os.waitstatus_to_exitcode(status)
        return usage.ru_utime + usage.ru_stime

    @property
    def wrote_too_much(self) -> bool:
        return self.process.returncode == -signal.SIGXFSZ
