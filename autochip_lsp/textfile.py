"""Users' files as text, and text back into them with their encoding intact."""

import codecs
import os
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path

from autochip_lsp.errors import SetupError

_MARKS = ((codecs.BOM_UTF8, "utf-8"), (codecs.BOM_UTF16_LE, "utf-16-le"), (codecs.BOM_UTF16_BE, "utf-16-be"))
_ENCODINGS = ["utf_16_le", "utf_16_be", "gb18030", "cp932", "cp1252"]


@dataclass(frozen=True)
class TextFile:
    """`text` keeps the file's own line endings, and `encode(text)` gives back the very bytes that were read."""

    text: str
    encoding: str = "utf-8"
    mark: bytes = b""

    def encode(self, text: str) -> bytes:
        # A character that the encoding lacks can only come from a model's comment.
        return self.mark + text.encode(self.encoding, "replace")


def decode(data: bytes) -> TextFile:
    mark, encoding = next(((m, e) for m, e in _MARKS if data.startswith(m)), (b"", "utf-8"))
    body = data[len(mark) :]
    file = _exactly(body, encoding, mark)
    wide = not mark and body[:200].count(0) * 8 > len(body[:200])
    if file is None or wide:
        import charset_normalizer

        guess = charset_normalizer.from_bytes(body, cp_isolation=_ENCODINGS[:2] if wide else _ENCODINGS[2:])
        file = _exactly(body, best.encoding, mark) if (best := guess.best()) else None
    return file or TextFile(body.decode("latin-1"), "latin-1", mark)


def _exactly(body: bytes, encoding: str, mark: bytes) -> TextFile | None:
    """The decoded file, if writing it back would change no byte."""
    try:
        text = body.decode(encoding)
        return TextFile(text, encoding, mark) if text.encode(encoding) == body else None
    except UnicodeError:
        return None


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
