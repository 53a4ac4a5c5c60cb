"""Putting text around statements and expressions of a testbench, also where a macro made them.

A macro's use is replaced by what it expands to. Line numbers are kept.
"""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from autochip_lsp.testbench.analysis.program import Anchor, Program, Span
from autochip_lsp.text.edits import TextEdit

_Position = tuple[Path, int, int]
"""A file, an offset, and a token's number in the macro that is used there."""


@dataclass(frozen=True)
class _Wrap:
    first: _Position
    last: _Position
    before: str
    after: str


class Wrapping:
    def __init__(self, program: Program, texts: Mapping[Path, str]) -> None:
        self._program, self._texts = program, texts
        self._wraps: list[_Wrap] = []
        self._ends: dict[tuple[Path, int], int] = {}

    def position(self, anchor: Anchor) -> _Position:
        tokens = self._program.expansions.get((anchor.path, anchor.start), []) if anchor.token else []
        found = anchor.path, anchor.start, next((n for n, (token, _) in enumerate(tokens) if token == anchor.token), 0)
        self._ends[anchor.path, anchor.start] = anchor.end
        return found

    def add(self, span: Span, before: str, after: str) -> None:
        """Of two wraps of one span, the earlier is the outer. A file that is included twice is wrapped once."""
        wrap = _Wrap(self.position(span[0]), self.position(span[1]), before, after)
        self._wraps.append(wrap)

    def edits(self) -> dict[Path, list[TextEdit]]:
        before, after = defaultdict[_Position, str](str), defaultdict[_Position, str](str)
        unique = list(dict.fromkeys(self._wraps))
        for wrap in sorted(unique, key=lambda wrap: wrap.last, reverse=True):
            before[wrap.first] += f" {wrap.before} "
        for wrap in sorted(unique, key=lambda wrap: wrap.first):
            after[wrap.last] = f" {wrap.after} {after[wrap.last]}"
        found: dict[Path, list[TextEdit]] = defaultdict(list)
        for path, start in sorted({position[:2] for position in (*before, *after)}):
            tokens, end = self._program.expansions.get((path, start)), self._ends[path, start]
            if tokens:
                pieces = (
                    f"{before[path, start, n]}{text}{after[path, start, n]}" for n, (_, text) in enumerate(tokens)
                )
                text = f" {' '.join(pieces)} " + "\n" * self._texts[path].count("\n", start, end)
            else:
                text = before[path, start, 0] + self._texts[path][start:end] + after[path, start, 0]
            found[path].append(TextEdit(start, end, text))
        return found
