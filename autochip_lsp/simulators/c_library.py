"""Our few C files as shared libraries, compiled on first use where there is a compiler. They only add speed."""

import contextlib
import hashlib
import platform
import sys
from functools import cache
from pathlib import Path

from autochip_lsp.errors import SetupError
from autochip_lsp.settings.locations import cache_folder
from autochip_lsp.simulators.process import runner
from autochip_lsp.simulators.process.programs import find_program
from autochip_lsp.simulators.process.runner import Limits
from autochip_lsp.simulators.process.scratch import scratch_folder
from autochip_lsp.textfile import write_atomically

_FLAGS = ("-shared", "-fPIC", "-O2")


@cache
def c_library(source: Path) -> bytes | None:
    """Return the library made of a C file and the headers beside it, or None if this machine cannot build it."""
    compiler = next(filter(None, map(find_program, ("cc", "gcc", "clang"))), None)
    # On macOS, `cc` may be a stub that opens a dialogue.
    if compiler is None or sys.platform != "linux":
        return None
    texts = [path.read_bytes() for path in (source, *sorted(source.parent.glob("*.h")))]
    key = hashlib.sha256(repr((texts, _FLAGS, platform.platform())).encode()).hexdigest()
    kept = cache_folder("libraries") / f"{source.stem}-{key[:16]}.so"
    with contextlib.suppress(OSError):
        return kept.read_bytes()
    with scratch_folder() as folder:
        try:
            command = [str(compiler), *_FLAGS, "-o", kept.name, str(source)]
            finished = runner.run(command, folder, Limits(60, 1024, 1, sys.maxsize))
        except SetupError:
            return None
        if finished.code or finished.limit:
            return None
        library = (folder / kept.name).read_bytes()
    with contextlib.suppress(OSError):
        kept.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(kept, library)
    return library
