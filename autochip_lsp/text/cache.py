"""A cache of facts about texts that does not keep the texts, of which an editor makes a new one at each keystroke."""

import functools
from collections.abc import Callable, Hashable
from typing import Any, ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")


class _Call:
    """Arguments that are equal by their hashes and lengths, so that they can be dropped once they have been used."""

    def __init__(self, arguments: tuple[Hashable, ...]) -> None:
        self.arguments = arguments
        self._key = tuple((hash(one), len(one)) if isinstance(one, str) else one for one in arguments)

    def __hash__(self) -> int:
        return hash(self._key)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Call) and self._key == other._key


def text_cache(maxsize: int) -> Callable[[Callable[P, T]], Callable[P, T]]:
    """Return a decorator like `lru_cache`, for a function that is called with positional arguments."""

    def decorate(function: Callable[..., T]) -> Any:
        @functools.lru_cache(maxsize)
        def cached(call: _Call) -> T:
            arguments, call.arguments = call.arguments, ()
            return function(*arguments)

        return functools.wraps(function)(lambda *arguments: cached(_Call(arguments)))

    return decorate
