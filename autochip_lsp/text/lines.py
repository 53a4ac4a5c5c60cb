"""Lines as editors count them: only LF, CRLF and CR end one, never a form feed."""

import re
from bisect import bisect_right

from autochip_lsp.text.cache import text_cache

_BREAK = re.compile(r"\r\n|\r|\n")
_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")


def split(text: str) -> list[str]:
    """Return the lines, each with its ending."""
    return _LINE.findall(text)


def newline(text: str) -> str:
    """Return the line ending that the text starts with."""
    return found.group() if (found := _BREAK.search(text)) else "\n"


def with_newline(text: str, ending: str = "\n") -> str:
    return text if ending == "\n" and "\r" not in text else _BREAK.sub(ending, text)


@text_cache(64, characters=500_000)
def _starts(text: str) -> list[int]:
    return [0, *(found.end() for found in _BREAK.finditer(text))]


def position(text: str, offset: int) -> tuple[int, int]:
    """Return the line and column of an offset, both from 1, with the column in characters."""
    starts = _starts(text)
    line = bisect_right(starts, offset)
    return line, offset - starts[line - 1] + 1


def line_span(text: str, line: int) -> tuple[int, int]:
    """Return the offsets of a line without its ending. A line past either end of the text is the nearest one."""
    starts = _starts(text)
    index = min(max(line, 1), len(starts)) - 1
    end = starts[index + 1] if index + 1 < len(starts) else len(text)
    return starts[index], starts[index] + len(text[starts[index] : end].rstrip("\r\n"))


def line_text(text: str, line: int) -> str:
    start, end = line_span(text, line)
    return text[start:end]


def indent(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t"))]


def without_colour(text: str) -> str:
    """Return a program's output without the terminal's colour codes."""
    return re.sub(r"\x1b\[[\d;]*m", "", text)
