"""Regular expressions that are compiled on first use, for modules whose many patterns would slow every start."""

import re
from typing import Any, cast


class _LazyPattern:
    def __init__(self, pattern: str, flags: int) -> None:
        self.pattern, self._flags = pattern, flags

    def __getattr__(self, name: str) -> Any:
        found = vars(self)[name] = getattr(re.compile(self.pattern, self._flags), name)
        return found


def lazy_pattern(pattern: str, flags: int = 0) -> re.Pattern[str]:
    """Return what `re.compile` does. Call its methods, as the functions of `re` do not take it."""
    return cast(re.Pattern[str], _LazyPattern(pattern, flags))
