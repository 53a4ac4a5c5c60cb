"""The edits to a whole design, made on demand: first for the most suspect lines, then for ever wider rings of them."""

import logging
import math
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path

from autochip_lsp.cancel import Cancel
from autochip_lsp.judge.batch.selector import Edit
from autochip_lsp.mutation.mutation import Mutation
from autochip_lsp.mutation.operators import DESIGN_RULES, Rule, changes_of
from autochip_lsp.mutation.operators.definitions import definition_changes
from autochip_lsp.repair.solved_constants import with_numbers
from autochip_lsp.repair.suspicion import Line
from autochip_lsp.rtl.dataflow import ModuleAnalysis
from autochip_lsp.rtl.source_files import SourceFile
from autochip_lsp.verilog.syntax_tree import SyntaxNode

_log = logging.getLogger(__name__)
_FIRST_RING, _LARGEST_RING = 4, 200
_PER_COST = 2.5
_TIERS = ((0, 1), (2,), (3,))
_TIER_RANKS = (2.0, 3.5, 5.0)


@dataclass(eq=False)
class RankedEdit:
    edit: Edit
    mutation: Mutation
    line: Line
    rank: float
    """Minus the logarithm of its chance to be the fix."""
    delay: float = 0.0
    """What its run in the native kernel adds to its place in a queue. It is no part of its rank."""
    covered: int = 0
    """How many statements ran there, if it passed."""
    attempt: int = 0
    steps: int = 0
    """How far the testbench got in the attempt before."""


@dataclass(order=True)
class _Portion:
    rank: float
    tiers: tuple[int, ...]
    lines: list[Line] = field(compare=False)


class Candidates:
    """`allows` says whether a change to a file may be made at all. `numbers` has constants to try on some lines."""

    def __init__(
        self,
        modules: Mapping[SourceFile, list[SyntaxNode]],
        chances: Mapping[Line, float],
        allows: Callable[[SourceFile, Mutation], bool],
        numbers: Mapping[Line, Sequence[int]],
    ) -> None:
        self._modules, self._chances, self._allows, self._numbers = modules, chances, allows, numbers
        self._analyses: dict[SyntaxNode, ModuleAnalysis] = {}
        self._ports = {node.parts[0].name: _ports(node) for nodes in modules.values() for node in nodes}
        self._seen: set[tuple[Path, object]] = set()
        self._portions: list[_Portion] = []
        ordered, size = sorted(chances, key=lambda line: (-chances[line], line)), _FIRST_RING
        while ring := ordered[:size]:
            self._add_ring(ring)
            ordered, size = ordered[size:], min(size * 3, _LARGEST_RING)

    def favour(self, lines: Collection[Line]) -> dict[Line, float]:
        """Make these lines the likeliest, and return by how much that lowers the rank of each one's edits."""
        top = max(self._chances.values(), default=1.0)
        gains = {line: math.log(top / self._chances.get(line, top)) for line in lines}
        self._chances = {**self._chances, **dict.fromkeys(lines, top)}
        if lines:
            self._add_ring(sorted(lines))
        return gains

    def _add_ring(self, ring: list[Line]) -> None:
        best = -math.log(self._chances[ring[0]])
        self._portions += [_Portion(best + rank, tiers, ring) for tiers, rank in zip(_TIERS, _TIER_RANKS, strict=True)]
        self._portions.sort()

    @property
    def rank(self) -> float:
        """About the best rank among the edits that are not made yet."""
        return self._portions[0].rank if self._portions else math.inf

    def more(self, cancel: Cancel) -> list[RankedEdit]:
        portion, found = self._portions[0], {}
        # An edit may stand elsewhere than the line that called for it, as a missing assignment to its variable does.
        floor = max(0.3 * self._chances[portion.lines[-1]], 0.08 * self._chances[portion.lines[0]])
        for source in self._modules:
            spans = [source.span_of(line) for path, line in portion.lines if path == source.path]
            at_one_place: Counter[tuple[str, int]] = Counter()
            for mutation in self._mutations(source, spans, portion.tiers, cancel) if spans else ():
                key = source.path, mutation.edits
                if key in self._seen or key in found or not _changes_something(source, mutation):
                    continue
                lines = [
                    (source.path, source.line_of(_first_code(source, edit.start, edit.end))) for edit in mutation.edits
                ]
                line = max(lines, key=lambda line: self._chances.get(line, 0.0))
                # A new statement belongs as much to the lines around it, wherever among them it is put.
                steps = range(-2, 3) if any(";" in e.text and e.start == e.end for e in mutation.edits) else [0]
                chance = max(floor, *(self._chances.get((line[0], line[1] + step), 0.0) for step in steps))
                # The edits of one rule at one place share its chance, and a rule offers its best first.
                at_one_place[mutation.rule, mutation.edits[0].start] += 1
                crowd = math.log(at_one_place[mutation.rule, mutation.edits[0].start])
                rank = _PER_COST * mutation.cost + 0.7 * crowd - math.log(chance)
                if self._allows(source, mutation):
                    found[key] = RankedEdit(Edit(source, mutation.edits), mutation, line, rank)
        self._seen.update(found)
        del self._portions[0]
        return list(found.values())

    def _mutations(
        self, source: SourceFile, spans: list[tuple[int, int]], tiers: tuple[int, ...], cancel: Cancel
    ) -> Iterator[Mutation]:
        if 1 in tiers:
            yield from definition_changes(source.tree, spans)
        for (path, line), numbers in self._numbers.items() if 1 in tiers else ():
            if path == source.path and source.span_of(line) in spans:
                yield from with_numbers(source, line, numbers)
        for node in self._modules[source]:
            if inside := [(start, end) for start, end in spans if start <= node.end and node.start <= end]:
                if node not in self._analyses:
                    self._analyses[node] = ModuleAnalysis(node)
                    self._analyses[node].ports = self._ports
                modules = self._analyses[node].focused(inside)
                for rule in (rule for rule in DESIGN_RULES if rule.tier in tiers):
                    yield from _suggested(rule, modules, cancel)


def _ports(module: SyntaxNode) -> list[str]:
    header = module.parts[0].child("AnsiPortList", "NonAnsiPortList")
    return [part.name for part in header.find("Declarator", "PortReference")] if header else []


def _suggested(rule: Rule, modules: list[ModuleAnalysis], cancel: Cancel) -> list[Mutation]:
    try:
        return changes_of(rule, modules, cancel)
    except (IndexError, KeyError, ValueError):
        # Real code has more shapes than a rule foresees, and the other rules may still hold the fix.
        _log.warning("The rule %s failed on %s", rule.name, modules[0].module.parts[0].name, exc_info=True)
        return []


def _changes_something(source: SourceFile, mutation: Mutation) -> bool:
    ordered = sorted(mutation.edits, key=lambda edit: (edit.start, edit.end))
    apart = all(one.end <= other.start for one, other in pairwise(ordered))
    return apart and any(source.text[e.start : e.end] != e.text for e in ordered)


def _first_code(source: SourceFile, start: int, end: int) -> int:
    piece = source.code[start:end]
    return end - len(piece.lstrip()) if piece.strip() else start
