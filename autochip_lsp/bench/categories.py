"""Giving tasks the categories that a file lists for them."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from autochip_lsp import textfile
from autochip_lsp.bench.suites import Task
from autochip_lsp.errors import SetupError

_FILE = "categories.json"


def categorised(tasks: Sequence[Task], suite: Path, named: Path | None = None) -> list[Task]:
    """Return the tasks with the categories of `named`, or of a categories.json. An unlisted one keeps its folder's."""
    nearby = (folder / _FILE for folder in (suite, suite.resolve().parent))
    path = named or next((path for path in nearby if path.is_file()), None)
    if path is None:
        return list(tasks)
    try:
        listed = {task: name for name, part in json.loads(textfile.read(path).text).items() for task in _names(part)}
    except (ValueError, AttributeError, RecursionError) as error:
        shape = '{"CATEGORY": ["TASK", ...]}'
        raise SetupError(f"{path} is not a list of categories. Write it as {shape}.", "bad-setting") from error

    def category(task: Task) -> str:
        bare = re.sub(r"^(?:.*/)?(?:Prob\d+_)?", "", task.name)
        return listed.get(task.name) or listed.get(bare) or task.category

    return [replace(task, category=category(task)) for task in tasks]


def _names(part: object) -> Iterator[str]:
    """Yield the tasks of a category, through any subcategories."""
    if isinstance(part, str):
        yield part
    elif isinstance(part, dict | list):
        for inner in part.values() if isinstance(part, dict) else part:
            yield from _names(inner)
    else:
        raise ValueError(part)
