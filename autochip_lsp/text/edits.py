"""Edits to a text, by offset."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import accumulate

from autochip_lsp.text import lines


@dataclass(frozen=True, order=True)
class TextEdit:
    start: int
    end: int
    text: str


def apply(text: str, edits: Iterable[TextEdit]) -> str:
    """Return the text with the edits made.

    Edits must not overlap. Insertions at one offset keep the order that they were given in.
    """
    pieces, done = [], 0
    for edit in sorted(edits, key=lambda edit: (edit.start, edit.end)):
        if edit.start < done:
            raise ValueError(f"edits overlap at offset {edit.start}")
        pieces += [text[done : edit.start], edit.text]
        done = edit.end
    return "".join(pieces) + text[done:]


def between(old: str, new: str) -> list[TextEdit]:
    """Return small edits that turn `old` into `new`: the lines that differ, less their common ends."""
    before, after = lines.split(old), lines.split(new)
    starts = [0, *accumulate(map(len, before))]
    edits = []
    for tag, i, i_end, j, j_end in SequenceMatcher(None, before, after, autojunk=len(before) > 3000).get_opcodes():
        if tag == "replace" and i_end - i == j_end - j:
            edits += [_trimmed(old, starts[i + n], starts[i + n + 1], after[j + n]) for n in range(i_end - i)]
        elif tag != "equal":
            edits.append(_trimmed(old, starts[i], starts[i_end], "".join(after[j:j_end])))
    return [edit for edit in edits if old[edit.start : edit.end] != edit.text]


def _trimmed(old: str, start: int, end: int, new: str) -> TextEdit:
    was = old[start:end]
    # No editor position lies between the CR and the LF of one line ending.
    head = len(os.path.commonprefix([was, new]))
    head -= was[:head].endswith("\r")
    tail = len(os.path.commonprefix([was[head:][::-1], new[head:][::-1]]))
    tail -= tail > 0 and was[-tail - 1 :].startswith("\r\n") and tail < len(was)
    return TextEdit(start + head, end - tail, new[head : len(new) - tail])
