"""Small JSON files in the user's state folder. In the project, a cloned repository could forge them."""

import contextlib
import hashlib
import json
from pathlib import Path
from typing import Any

import platformdirs

from autochip_lsp import textfile


def state_folder() -> Path:
    return platformdirs.user_state_path("autochip", appauthor=False)


def digest_of(value: object) -> str:
    return hashlib.sha256(repr(value).encode("utf-8", "replace")).hexdigest()


class StoredState:
    """One file, named after `owner`. What cannot be read or written is simply not remembered."""

    def __init__(self, kind: str, owner: object, version: int) -> None:
        self._path, self._version = state_folder() / kind / f"{digest_of(owner)[:32]}.json", version

    def read(self) -> dict[str, Any]:
        try:
            stored: dict[str, Any] = json.loads(self._path.read_bytes())
            return stored if stored["version"] == self._version else {}
        except (OSError, ValueError, KeyError, TypeError):
            return {}

    def write(self, **facts: object) -> None:
        with contextlib.suppress(OSError):
            self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            textfile.write_atomically(self._path, json.dumps({**facts, "version": self._version}).encode())

    def prune(self, most_bytes: int) -> None:
        """Delete the oldest files of this kind, until the rest fit in so many bytes."""
        with contextlib.suppress(OSError):
            files = [(path.stat(), path) for path in self._path.parent.glob("*.json")]
            for facts, path in sorted(files, key=lambda file: -file[0].st_mtime):
                if (most_bytes := most_bytes - facts.st_size) < 0:
                    path.unlink()

    def delete(self) -> None:
        with contextlib.suppress(OSError):
            self._path.unlink()
