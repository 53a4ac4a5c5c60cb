"""A process that outlives ours by a moment, to end its simulators and remove its scratch folder.

It reads `+PID` and `-PID` lines until our end of the pipe closes, which happens however we die. It runs as a script
with nothing but the standard library.
"""

import contextlib
import os
import shutil
import signal
import sys
import time


def main(folder: str) -> None:
    running: set[int] = set()
    for line in sys.stdin:
        (running.add if line[0] == "+" else running.discard)(int(line[1:]))
    for pid in running:
        with contextlib.suppress(OSError):
            os.killpg(pid, signal.SIGKILL)
    # On Windows the kernel ends them, and no PID is ever sent.
    time.sleep(0.1 if running or sys.platform == "win32" else 0)
    shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    main(sys.argv[1])
