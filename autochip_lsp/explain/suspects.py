"""Suspects from the scores of statements, and whether the first of them is sure enough for an error."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from autochip_lsp.explain.explanation import Suspect
from autochip_lsp.rtl.ir.netlist import Statement
from autochip_lsp.text import lines
from autochip_lsp.text.diagnostic import Place

MAX_SUSPECTS = 12
_CURED_FIRST, _CURED_THREE, _UNCURED_FIRST = 0.45, 0.85, 0.8


def suspects_of(
    statements: Sequence[Statement], texts: Mapping[Path, str], scores: Mapping[int, float]
) -> tuple[Suspect, ...]:
    """Return the likeliest, each with its share. `IDLE: next = RUN;` is two statements on one line, and one suspect."""
    by_line: dict[tuple[Path, int], list[int]] = defaultdict(list)
    for number in sorted(scores):
        statement = statements[number]
        by_line[statement.path, lines.position(texts[statement.path], statement.start)[0]].append(number)
    total = sum(scores.values()) or 1
    shares = [(sum(scores[number] for number in group) / total, group) for group in by_line.values()]
    shares.sort(key=lambda share: -share[0])
    return tuple(_suspect([statements[n] for n in group], texts, share) for share, group in shares[:MAX_SUSPECTS])


def is_confident(suspects: Sequence[Suspect], cured: Collection[Statement]) -> bool:
    """Return True if the first suspect stands out, and either an edit of it passes or it has nearly all the suspicion.

    `cured` has the statements for which an edit was seen to remove the failure.
    """
    first = suspects[0]
    if any(one.path == first.place.file and first.start <= one.start < first.end for one in cured):
        return first.score >= _CURED_FIRST and sum(one.score for one in suspects[:3]) >= _CURED_THREE
    return first.score >= _UNCURED_FIRST


def _suspect(statements: list[Statement], texts: Mapping[Path, str], score: float) -> Suspect:
    path, text = statements[0].path, texts[statements[0].path]
    start, end = min(one.start for one in statements), max(one.end for one in statements)
    return Suspect(Place.of_span(path, text, start, end), statements[0].module, start, end, text[start:end], score)
