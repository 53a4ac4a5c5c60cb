"""Scratch folders, which are removed even if this process is killed."""

import atexit
import contextlib
import errno
import shutil
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from pathlib import Path

from autochip_lsp.errors import SetupError

_LEAST_FREE_BYTES = 65536


class _Home:
    """The folder that holds this process's scratch folders, and the janitor that watches over it."""

    def __init__(self) -> None:
        self.path = Path(tempfile.mkdtemp(prefix="autochip-"))
        self.janitor = subprocess.Popen(
            [sys.executable, "-I", "-S", str(Path(__file__).with_name("janitor.py")), str(self.path)],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            bufsize=0,
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
        atexit.register(self.close)

    def close(self) -> None:
        assert self.janitor.stdin is not None
        self.janitor.stdin.close()
        self.janitor.wait()


_lock = threading.Lock()
_home: _Home | None = None


def _the_home() -> _Home:
    global _home
    with _lock:
        _home = _home or _Home()
        return _home


def tell_janitor(pid: int, running: bool) -> None:
    pipe = _the_home().janitor.stdin
    assert pipe is not None
    with contextlib.suppress(OSError, ValueError):
        pipe.write(f"{'+' if running else '-'}{pid}\n".encode())


@contextlib.contextmanager
def scratch_folder() -> Iterator[Path]:
    """Yield a new folder, and remove it afterwards. A full disk is raised as a `SetupError`."""
    folder = None
    try:
        home = _the_home().path
        home.mkdir(mode=0o700, exist_ok=True)  # a server can outlast the system's sweep of old temporary files
        folder = Path(tempfile.mkdtemp(dir=home))
        yield folder
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise _full_disk() from error
        raise
    finally:
        if folder:
            shutil.rmtree(folder, ignore_errors=True)


def require_space(folder: Path) -> None:
    """Raise `SetupError` if the disk is full, since tools then cut their files short without a word."""
    if shutil.disk_usage(folder).free < _LEAST_FREE_BYTES:
        raise _full_disk()


def _full_disk() -> SetupError:
    where = tempfile.gettempdir()
    return SetupError(f"The disk that holds {where} is full. Free some space, or set TMPDIR to another.", "disk-full")
