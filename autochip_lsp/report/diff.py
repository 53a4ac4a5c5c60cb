"""Two texts' differences as a table, with the words that changed marked."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from functools import lru_cache
from itertools import islice

from autochip_lsp.report.markup import Content, Markup, tag
from autochip_lsp.text import lines

_MAX_ROWS = 600
_MAX_MARKED = 400
_WORD = re.compile(r"[\w']+|\s+|[<>=!&|~^]+|.")


@lru_cache(maxsize=128)
def diff(old: str, new: str) -> Markup:
    """Return the difference as an HTML table.

    It is cached, since a live view asks for every candidate again at each step.
    """
    before, after = ([line.rstrip("\r\n") for line in lines.split(text)] if text else [] for text in (old, new))
    rows = list(islice(_rows(before, after), _MAX_ROWS + 1))
    if not rows:
        return tag("p.faint", "The text is unchanged.")
    if len(rows) > _MAX_ROWS:
        rows[-1] = _gap("The rest is in the run's record.")
    return tag("div.code", tag("table.diff", rows))


def _rows(before: list[str], after: list[str]) -> Iterator[Markup]:
    for number, group in enumerate(SequenceMatcher(None, before, after).get_grouped_opcodes(3)):
        if number:
            yield _gap("⋯")
        for kind, old_start, old_end, new_start, new_end in group:
            gone, come = before[old_start:old_end], after[new_start:new_end]
            if kind == "equal":
                yield from (_row("", " ", line) for line in gone)
                continue
            paired = len(gone) == len(come)
            for at, line in enumerate(gone):
                yield _row("removed", "−", _marked(line, come[at]) if paired else line)
            for at, line in enumerate(come):
                yield _row("added", "+", _marked(line, gone[at]) if paired else line)


def _marked(line: str, other: str) -> Content:
    if max(len(line), len(other)) > _MAX_MARKED:
        return line
    words = _WORD.findall(line)
    matcher = SequenceMatcher(None, words, _WORD.findall(other), autojunk=False)
    if matcher.ratio() < 0.5:
        return line
    return [
        words[start:end] if kind == "equal" else tag("mark", words[start:end])
        for kind, start, end, _, _ in matcher.get_opcodes()
        if end > start
    ]


def _row(kind: str, sign: str, text: Content) -> Markup:
    return tag(f"tr.{kind}", tag("td.sign", sign), tag("td", text))


def _gap(text: str) -> Markup:
    return _row("gap", "", text)
