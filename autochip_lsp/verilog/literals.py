"""Numbers as they are written, so that a new value keeps the old one's base, width and digit grouping."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from autochip_lsp.verilog.syntax_tree import SyntaxNode

LITERALS = ("IntegerLiteralExpression", "IntegerVectorExpression", "UnbasedUnsizedLiteralExpression")
_BASED = re.compile(r"((\d*)\s*'s?([bodh])\s*)([\da-f_]+)", re.IGNORECASE)
_NUMBER = re.compile(r"(?<![\w$'.`])(?:(?:\d+\s*)?'s?[bodh]\s*[\da-f_]+|\d[\d_]*(?!\s*'))(?![\w.?])", re.IGNORECASE)
_BASES = {"b": 2, "o": 8, "d": 10, "h": 16}
_WIDEST = 4096


@dataclass(frozen=True)
class Literal:
    value: int
    size: int | None = None
    prefix: str = ""
    base: str = "d"
    digits: str = "0"

    def written(self, value: int) -> str:
        digits = format(value, "X" if self.base == "h" and self.digits.isupper() else self.base.replace("h", "x"))
        if self.base == "d":
            return self.prefix + digits
        plain = self.digits.replace("_", "")
        digits = digits.zfill(len(plain))
        if len(digits) == len(plain):
            fresh = iter(digits)
            digits = "".join(old if old == "_" else next(fresh) for old in self.digits)
        return self.prefix + digits

    def resized(self, size: int) -> str:
        digits = self.digits.zfill(size) if self.base == "b" and "_" not in self.digits else self.digits
        return re.sub(r"^\d*", str(size), self.prefix) + digits


def literal_of(part: SyntaxNode) -> Literal | None:
    """Return the number that a node is, or None."""
    return parse_literal(part.text) if part.kind in LITERALS else None


def parse_literal(text: str) -> Literal | None:
    """Return the number written as `12` or `8'hff`. None for anything else, and for one with unknown bits."""
    if len(text) > _WIDEST:
        return None
    if re.fullmatch(r"\d[\d_]*", text):
        return Literal(int(text.replace("_", "")))
    if found := _BASED.fullmatch(text):
        base = found[3].lower()
        try:
            value = int(found[4].replace("_", ""), _BASES[base])
        except ValueError:
            return None
        size = int(found[2]) if found[2] else None
        return Literal(value, size, found[1], base, found[4]) if (size or 0) <= _WIDEST else None
    return None


def size_of(text: str) -> int | None:
    """Return the size that a number starts with, as in `8'hxx`."""
    size, mark, _ = text.partition("'")
    return int(size) if mark and size.strip().isdecimal() else None


def numbers_in(code: str, start: int = 0, end: int | None = None) -> Iterator[tuple[int, int, Literal]]:
    """Yield each plain number of a text without comments and strings, with its range. The text need not parse."""
    for found in _NUMBER.finditer(code, start, len(code) if end is None else end):
        if literal := parse_literal(found[0]):
            yield found.start(), found.end(), literal


def constant(value: int, width: int | None) -> str:
    """Return a new literal of this width, for where there is no old one whose style could be copied."""
    return f"1'b{value}" if width == 1 else f"{width}'d{value}" if width else str(value)
