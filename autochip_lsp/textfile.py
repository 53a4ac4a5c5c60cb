"""Users' files as text, and text back into them with their encoding intact."""

import os
import shutil
import tempfile
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

import charset_normalizer

from autochip_lsp.errors import SetupError

_ENCODINGS = ["utf_8", "utf_16_le", "utf_16_be", "gb18030", "cp932", "cp1252", "latin_1"]


@dataclass(frozen=True)
class TextFile:
    """`text` keeps the file's own line endings, and `encode(text)` gives back the very bytes that were read."""

    text: str
    encoding: str = "utf-8"
    mark: bytes = b""
    body: bytes = field(default=b"", repr=False, compare=False)

    def encode(self, text: str) -> bytes:
        """Return `text` as this file's bytes. Unchanged lines are copied, as Shift-JIS spells some letters two ways."""
        old, new = (version.encode(self.encoding, "replace").split(b"\n") for version in (self.text, text))
        as_read = dict(zip(old, self.body.split(b"\n"), strict=False))
        return self.mark + b"\n".join(as_read.get(line, line) for line in new)


@lru_cache(maxsize=256)
def decode(data: bytes) -> TextFile:
    """Return the likeliest reading of `data`. Source code is all punctuation, so none is refused as too messy."""
    readings = charset_normalizer.from_bytes(data, cp_isolation=_ENCODINGS, threshold=99, preemptive_behaviour=False)
    # A few bytes of ASCII are also valid UTF-16, but every file of ours has some ASCII in it.
    encoding = max(readings, key=lambda reading: any(map(str.isascii, str(reading)))).encoding
    text = data.decode(encoding)
    mark = "\ufeff".encode(encoding) if text.startswith("\ufeff") else b""
    return TextFile(text.removeprefix("\ufeff"), encoding.replace("_", "-"), mark, data[len(mark) :])


def read(path: Path, limit_mb: float = 16) -> TextFile:
    try:
        if not path.is_file():
            kind = "is not a regular file" if path.exists() else "does not exist"
            raise SetupError(f"{path} {kind}. Check the path.", "missing-file")
        if path.stat().st_size > limit_mb * 2**20:
            raise SetupError(f"{path} is larger than {limit_mb:g} MB. Split it, or raise `file_mb`.", "file-too-large")
        return decode(path.read_bytes())
    except OSError as error:
        raise SetupError(f"Cannot read {path}: {error.strerror}. Check its permissions.", "missing-file") from error


def write_atomically(path: Path, data: bytes) -> None:
    """Replace the file (a link's target, not the link) in one step, keeping its mode."""
    target = path.resolve()
    handle, name = tempfile.mkstemp(dir=target.parent, prefix=".autochip-", suffix=".tmp")
    draft = Path(name)
    try:
        with os.fdopen(handle, "wb") as stream:
            stream.write(data)
        if target.exists():
            shutil.copymode(target, draft)
        else:
            draft.chmod(0o644)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
