"""Files of JSON lines that a kill at any moment leaves readable."""

import json
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from autochip_lsp.bench.results import VERSION
from autochip_lsp.errors import SetupError


def read_lines(path: Path) -> Iterator[dict[str, Any]]:
    """Yield the object on each line, if the file exists. A last line that was cut off is left out."""
    if not path.exists():
        return
    try:
        with path.open("rb") as stream:
            for number, line in enumerate(stream, 1):
                if line.endswith(b"\n") and line.strip():
                    yield parse(line, f"Line {number} of {path}")
    except OSError as error:
        raise SetupError(f"Cannot read {path}: {error.strerror}. Check its permissions.", "missing-file") from error


def parse(data: bytes, where: str) -> dict[str, Any]:
    try:
        found: dict[str, Any] = json.loads(data)
        if found["version"] > VERSION:
            raise SetupError(f"{where} was written by a newer AutoChip. Upgrade to read it.", "bad-record")
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise damaged(where) from error
    return found


def damaged(where: object) -> SetupError:
    return SetupError(f"{where} is not as the bench wrote it. Remove it, or name another --out.", "bad-record")


def append_line(path: Path, line: Mapping[str, Any]) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("a+b") as stream:
            if stream.tell() and stream.seek(-1, os.SEEK_END) >= 0 and stream.read(1) != b"\n":
                stream.seek(0)
                stream.truncate(stream.read().rfind(b"\n") + 1)
            stream.write(json.dumps({"version": VERSION, **line}).encode() + b"\n")
    except OSError as error:
        raise SetupError(f"Cannot write {path}: {error.strerror}. Make room, and run the bench again.") from error
