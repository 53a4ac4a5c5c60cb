"""Suspects from the scores of statements, and whether the first of them is sure enough for an error."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from difflib import SequenceMatcher
from pathlib import Path

from autochip_lsp.design.patch import Patch
from autochip_lsp.design.project import Project
from autochip_lsp.explain.explanation import Explanation, Failure, Suspect
from autochip_lsp.rtl.ir.netlist import Statement
from autochip_lsp.text import lines
from autochip_lsp.text.diagnostic import Place
from autochip_lsp.verilog import scanner

MAX_SUSPECTS = 12
_REPAIRED = 0.7
_CURED_FIRST, _CURED_THREE, _UNCURED_FIRST = 0.6, 0.9, 0.8


def suspects_of(
    statements: Sequence[Statement],
    texts: Mapping[Path, str],
    scores: Mapping[int, float],
    most: int = MAX_SUSPECTS,
    numbers: Mapping[int, Sequence[int]] | None = None,
) -> tuple[Suspect, ...]:
    """Return the likeliest, each with its share. `IDLE: next = RUN;` is two statements on one line, and one suspect."""
    by_line: dict[tuple[Path, int], list[int]] = defaultdict(list)
    for number in sorted(scores):
        statement = statements[number]
        by_line[statement.path, lines.position(texts[statement.path], statement.start)[0]].append(number)
    total = sum(scores.values()) or 1
    shares = [(sum(scores[number] for number in group) / total, group) for group in by_line.values()]
    shares.sort(key=lambda share: -share[0])
    return tuple(
        _suspect([statements[n] for n in group], texts, share, [v for n in group for v in (numbers or {}).get(n, ())])
        for share, group in shares[:most]
    )


def is_confident(suspects: Sequence[Suspect], cured: Collection[Statement]) -> bool:
    """Return True if the first suspect stands out, and either an edit of it passes or it has nearly all the suspicion.

    `cured` has the statements for which an edit was seen to remove the failure.
    """
    first = suspects[0]
    if any(one.path == first.place.file and first.start <= one.start < first.end for one in cured):
        return first.score >= _CURED_FIRST and sum(one.score for one in suspects[:3]) >= _CURED_THREE
    return first.score >= _UNCURED_FIRST


def with_repair(explanation: Explanation, project: Project, patch: Patch) -> Explanation:
    """Return the explanation with the lines that a passing patch changes as its first suspects."""
    found = []
    for path, new in patch.items():
        text = project.texts[path]
        old = text.split("\n")
        for tag, first, end, _, _ in SequenceMatcher(None, old, new.split("\n"), autojunk=False).get_opcodes():
            if tag != "equal":
                # Code that was missing is shown on the line before its gap.
                first, end = (first, end) if end > first else (max(first - 1, 0), max(first, 1))
                start, stop = lines.line_span(text, first + 1)[0], lines.line_span(text, end)[1]
                start = stop - len(text[start:stop].lstrip())
                inside = (span.name for span in scanner.modules(text) if span.start <= start < span.end)
                found.append(Statement("assignment", path, start, stop, next(inside, explanation.module)))
    changed = [_suspect([one], project.texts, _REPAIRED / len(found)) for one in found]

    def corrected(failure: Failure) -> Failure:
        others = [
            replace(one, score=one.score * (1 - _REPAIRED))
            for one in failure.suspects
            if not any(
                one.place.file == new.place.file and one.start < new.end and new.start < one.end for new in changed
            )
        ]
        agrees = failure.confident and failure.suspects[0].place not in [one.place for one in others]
        return replace(failure, suspects=(*changed, *others)[:MAX_SUSPECTS], confident=agrees)

    return replace(explanation, failures=tuple(map(corrected, explanation.failures))) if changed else explanation


def _suspect(
    statements: list[Statement], texts: Mapping[Path, str], score: float, numbers: Sequence[int] = ()
) -> Suspect:
    path, text = statements[0].path, texts[statements[0].path]
    start, end = min(one.start for one in statements), max(one.end for one in statements)
    if text.count("(", start, end) != text.count(")", start, end):  # some of an instance's connections
        first, last = (lines.line_span(text, lines.position(text, at)[0]) for at in (start, end))
        start, end = first[1] - len(text[slice(*first)].lstrip()), last[0] + len(text[slice(*last)].rstrip())
    return Suspect(
        Place.of_span(path, text, start, end), statements[0].module, start, end, text[start:end], score, tuple(numbers)
    )
