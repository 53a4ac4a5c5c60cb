"""A cache of facts about texts, for a project of many files and an editor that makes a new text at each keystroke."""

import atexit
import functools
from collections.abc import Callable, Hashable
from typing import Any, ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")
_MISSING = object()


def text_cache(entries: int, characters: int | None = None) -> Callable[[Callable[P, T]], Callable[P, T]]:
    """Return a decorator like `lru_cache`, for a function of a text and other arguments.

    The text is not kept, only its hash and length. Give `characters` where a result grows with its text. Results are
    kept in two generations, and the older is dropped when the newer has so many entries or characters.
    """
    least, most = (characters or 0) // entries or 1, characters or entries

    def decorate(function: Callable[..., T]) -> Any:
        newer: dict[Hashable, Any] = {}
        older: dict[Hashable, Any] = {}
        size = 0

        @functools.wraps(function)
        def cached(text: str, *others: Hashable, **named: Hashable) -> Any:
            nonlocal newer, older, size
            key = (hash(text), len(text), others, *named.items())
            if (result := newer.get(key, _MISSING)) is _MISSING:
                if (result := older.pop(key, _MISSING)) is _MISSING:
                    result = function(text, *others, **named)
                if size >= most:
                    newer, older, size = {}, newer, 0
                newer[key] = result
                size += max(len(text), least) if characters else 1
            return result

        @atexit.register
        def clear() -> None:
            """Drop the results. pyslang prints a long report of "leaks" if trees are held when Python ends."""
            newer.clear()
            older.clear()

        return cached

    return decorate
