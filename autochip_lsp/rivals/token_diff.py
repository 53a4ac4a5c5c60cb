"""The difference between two versions of a module, token by token."""

import os
import re
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import lru_cache

from autochip_lsp.design.answers import read_number
from autochip_lsp.mutation.mutation import quoted
from autochip_lsp.text import lines
from autochip_lsp.verilog import scanner
from autochip_lsp.verilog.parser import is_keyword

_CONTEXT = 20
_TOKEN = re.compile(
    r"""\d*'s?[bodhBODH][\w?]+|'[01xz]|"[^"\n]*"|[`$]?[\w$]+|<<<|>>>|===|!==|&&|\|\||<<|>>|[<>=!]=|~[&|^]|\^~|[+-]:|\S"""
)


@dataclass(frozen=True)
class Hunk:
    removed: tuple[str, ...]
    added: tuple[str, ...]
    old_start: int
    old_end: int
    start: int
    end: int
    """Offsets in the old text, and in the new."""


@lru_cache(maxsize=64)
def _tokens(text: str) -> tuple[list[str], list[tuple[int, int]]]:
    found = list(_TOKEN.finditer(scanner.without_comments(text)))
    return [token.group() for token in found], [*(token.span() for token in found), (len(text), len(text))]


def tokens(text: str) -> list[str]:
    return _tokens(text)[0]


def hunks(old: str, new: str) -> list[Hunk]:
    (before, old_spans), (after, new_spans) = _tokens(old), _tokens(new)
    head = len(os.path.commonprefix([before, after]))
    tail = len(os.path.commonprefix([before[head:][::-1], after[head:][::-1]]))
    was, now = before[head : len(before) - tail], after[head : len(after) - tail]
    return [
        Hunk(
            tuple(was[i:m]),
            tuple(now[j:n]),
            *_span(old_spans, head + i, head + m),
            *_span(new_spans, head + j, head + n),
        )
        for tag, i, m, j, n in SequenceMatcher(None, was, now, autojunk=len(was) > 2000).get_opcodes()
        if tag != "equal"
    ]


def _span(spans: list[tuple[int, int]], first: int, end: int) -> tuple[int, int]:
    return spans[first][0], spans[end - 1][1] if end > first else spans[first][0]


def is_name(token: str) -> bool:
    return bool(re.fullmatch(rf"`?{scanner.NAME}", token)) and not is_keyword(token)


def value_of(token: str) -> int | None:
    """Return a number's value, or None for any other token."""
    try:
        return read_number(token.replace("'s", "'").removeprefix("'") if len(token) == 2 else token.replace("'s", "'"))
    except ValueError:
        return None


def sentences(old: str, new: str, first_line: int) -> tuple[str, ...]:
    """Describe each changed line. `first_line` is the number of the module's first line in its file."""
    by_line: dict[int, list[Hunk]] = {}
    for hunk in hunks(old, new):
        by_line.setdefault(lines.position(new, hunk.start)[0], []).append(hunk)
    told = []
    for line, group in by_line.items():
        was, now = _around(old, group[0].old_start, group[-1].old_end), _around(new, group[0].start, group[-1].end)
        told.append(f"{quoted(was)} changed to {quoted(now)} (line {first_line + line - 1})")
    return tuple(told)


def _around(text: str, start: int, end: int) -> str:
    """Return a span with the few words on each side of it that are in its line and statement."""
    before = re.split(r"[;\r\n]", text[max(start - 200, 0) : start])[-1]
    after = re.split(r"[;\r\n]|//", text[end : end + 200])[0]
    while len(before) > _CONTEXT and (cut := re.match(r"\s*(?:[\w$']+|\S)", before)):
        before = before[cut.end() :]
    while len(after) > _CONTEXT and (cut := re.search(r"(?:[\w$']+|\S)\s*\Z", after)):
        after = after[: cut.start()]
    return before + text[start:end] + after
