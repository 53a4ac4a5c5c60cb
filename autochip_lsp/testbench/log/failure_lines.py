"""Finding, in a log, the lines that some of a testbench's format strings printed."""

import re
from collections.abc import Iterable, Iterator

from autochip_lsp.text.lines import without_colour

_NOT_LITERAL = re.compile(r"%-?[\d.]*[a-zA-Z%]|(?:\\033|\\x1[bB]|\\e)\[[\d;]*m|\\\d{1,3}|\\.")
_MAX_LINE = 500


def shown(line: str) -> str:
    """Return a line as it is quoted in a message."""
    return re.sub(r"(\W)\1{20,}", r"\1\1\1", without_colour(line)).strip()[:_MAX_LINE]


def printed_by(formats: Iterable[str], lines: Iterable[str]) -> Iterator[str]:
    """Yield the lines that hold all the literal words of one of the format strings, in their order."""
    parts = (part for text in formats for part in text.split("\\n"))
    split = ([piece.strip() for piece in _NOT_LITERAL.split(part) if piece.strip()] for part in parts)
    wanted = [pieces for pieces in split if re.search(r"[^\W\d]|[^\x00-\x7f]", "".join(pieces))]
    return (line for line in (lines if wanted else ()) if any(_holds(line, pieces) for pieces in wanted))


def _holds(line: str, pieces: list[str]) -> bool:
    at = 0
    for piece in pieces:
        if (at := line.find(piece, at)) < 0:
            return False
        at += len(piece)
    return True
