"""Recorded replies in place of a model."""

import gzip
import math
import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from autochip_lsp import textfile
from autochip_lsp.errors import SetupError
from autochip_lsp.models.messages import Reply, Request, Usage, encodable, estimate_tokens, estimate_usage
from autochip_lsp.models.model import Model
from autochip_lsp.models.providers.errors import ProviderError, parse_json
from autochip_lsp.models.providers.provider import count

_FORMAT = 'Each line must be a JSON object with "task" and "text" as strings, and "depth" and "index" from 0.'


@dataclass(frozen=True)
class Entry:
    task: str
    model: str
    depth: int
    index: int
    rank: float | None
    """The score that was logged with the reply. It is for comparison only: a search never sees it."""
    text: str
    usage: Usage | None = None
    cost: float | None = None
    truncated: bool = False


class Recording:
    def __init__(self, entries: Iterable[Entry]) -> None:
        self._by_task: dict[str, list[Entry]] = {}
        for entry in entries:
            self._by_task.setdefault(entry.task, []).append(entry)

    @property
    def tasks(self) -> tuple[str, ...]:
        return tuple(self._by_task)

    def entries(self, task: str) -> tuple[Entry, ...]:
        """Return a task's replies by depth, then index; none for a task that was not recorded."""
        return tuple(sorted(self._by_task.get(task, ()), key=lambda entry: (entry.depth, entry.index)))

    def model(self, task: str) -> Model:
        return ReplayModel(task, self.entries(task))


class ReplayModel(Model):
    host = ""
    local = True

    def __init__(self, task: str, entries: tuple[Entry, ...], model: str = "") -> None:
        self.name = f"replay:{model or (entries[0].model if entries else 'recorded')}"
        self._task = task
        self._entries = {(entry.depth, entry.index): entry for entry in entries}

    async def prepare(self) -> None:
        """Do nothing, as the replies are in memory already."""

    async def complete(self, request: Request) -> Reply:
        entry = self._entries.get((request.depth, request.index))
        if entry is None:
            place = f"depth {request.depth}, index {request.index}"
            message = f"No reply was recorded for {self._task} at {place}. Use the recording's own k and d."
            raise ProviderError(message, "no-reply")
        guess = Usage(estimate_usage(request, 0).input_tokens, estimate_tokens(entry.text), estimated=True)
        return Reply(entry.text, entry.usage or guess, entry.truncated)

    async def aclose(self) -> None:
        """Do nothing, as nothing was opened."""

    def cost(self, usage: Usage) -> float:
        return 0.0

    def worst_case(self, request: Request) -> float:
        return 0.0

    def estimate_cancelled(self, request: Request) -> Usage:
        return Usage(0, 0, estimated=True)


def read_replies(path: Path) -> Recording:
    """Read a file of JSON lines, gzipped or not."""
    entries: dict[tuple[str, int, int], Entry] = {}
    # Not `splitlines`: JSON leaves U+2028 and its like unescaped inside a string.
    for number, line in enumerate(_read(path).split("\n"), 1):
        if not line.strip():
            continue
        entry = entry_of(parse_json(line))
        if entry is None:
            raise SetupError(f"Line {number} of {path} is not a recorded reply. {_FORMAT}", "bad-replies")
        if entries.setdefault((entry.task, entry.depth, entry.index), entry) is not entry:
            raise SetupError(
                f"Line {number} of {path} repeats depth {entry.depth}, index {entry.index} of {entry.task}. "
                "Keep each run in a file of its own.",
                "bad-replies",
            )
    if not entries:
        raise SetupError(f"{path} holds no replies. {_FORMAT}", "bad-replies")
    return Recording(entries.values())


def _read(path: Path) -> str:
    try:
        if not path.is_file():
            raise SetupError(f"There is no file of replies at {path}. Check the path.", "missing-file")
        data = path.read_bytes()
        return textfile.decode(gzip.decompress(data) if data.startswith(b"\x1f\x8b") else data).text
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise SetupError(f"{path} is a damaged gzip file: {error}. Fetch it again.", "bad-replies") from error
    except OSError as error:
        raise SetupError(f"Cannot read {path}: {error.strerror}. Check its permissions.", "missing-file") from error


def entry_of(record: Any) -> Entry | None:
    """Return the reply in one parsed line, if it is one."""
    match record:
        case {"task": str(task), "text": str(text), "depth": int(depth), "index": int(index)} if min(depth, index) >= 0:
            model, rank = str(record.get("model") or "recorded"), _number(record.get("rank"))
            bill = _usage(record), _number(record.get("cost_usd"))
            return Entry(task, model, depth, index, rank, encodable(text), *bill, record.get("truncated") is True)
    return None


def _number(value: Any) -> float | None:
    return float(value) if type(value) in (int, float) and -math.inf < value < 2**60 else None


def _usage(record: dict[str, Any]) -> Usage | None:
    prompt, reply, read, written = (
        count(record, "usage", f"{name}_tokens") for name in ("input", "output", "cached", "cache_write")
    )
    if prompt is None or reply is None:
        return None
    return Usage(prompt, reply, read or 0, record["usage"].get("estimated") is True, written or 0)
