"""Matching the patterns of `@pass` and `@fail`, which may backtrack for ever."""

import contextlib
import re
import time
from collections.abc import Iterable, Iterator, Sequence

from autochip_lsp.errors import SetupError

_SECONDS_A_LINE = 1
_SECONDS_A_LOG = 5


def matches(patterns: Sequence[str], line: str, seconds: float = _SECONDS_A_LINE) -> bool:
    """Return True if any pattern is found in a line. One that takes too long is a `SetupError`."""
    if not patterns:
        return False
    import regex  # unlike `re`, it has a time limit and lets other threads run

    try:
        return any(regex.search(pattern, line, timeout=seconds, concurrent=True) for pattern in patterns)
    except (TimeoutError, regex.error) as error:
        raise _too_slow(str(error)) from error


def matching(patterns: Sequence[str], lines: Iterable[str]) -> Iterator[str]:
    """Yield the lines in which a pattern is found, within a limit on the time for all of them."""
    started = time.thread_time()
    for line in lines if patterns else ():
        if matches(patterns, line):
            yield line
        if time.thread_time() - started > _SECONDS_A_LOG:
            raise _too_slow("it takes too long")


def could_print(patterns: Sequence[str], formats: Iterable[str]) -> set[str]:
    """Return the format strings whose output a pattern would match. It gives up at the first that is slow."""
    found = set()
    with contextlib.suppress(SetupError):
        for text in sorted(formats) if patterns else ():
            if matches(patterns, re.sub(r"%\d*\w", "1", text).replace("\\n", ""), _SECONDS_A_LINE / 10):
                found.add(text)
    return found


def _too_slow(cause: str) -> SetupError:
    return SetupError(f"A pattern of @pass or @fail cannot be matched ({cause}). Simplify it.", "bad-directive")
