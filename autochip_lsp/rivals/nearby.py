"""Edits that may be rivals of a fix: other single edits of the user's module, and variations on the fix itself."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum

from autochip_lsp.cancel import Cancel
from autochip_lsp.design.design_file import Design
from autochip_lsp.mutation.mutation import Mutation, applied, becomes
from autochip_lsp.mutation.operators import FOR_A_FEW_LINES, RULES, Rule, changes_of, suggestions
from autochip_lsp.mutation.operators.definitions import definition_changes
from autochip_lsp.mutation.operators.operands import numbers
from autochip_lsp.repair.suspicion import Line
from autochip_lsp.rivals.evidence import numbers_in, unused_signals
from autochip_lsp.rivals.token_diff import hunks, sentences, tokens
from autochip_lsp.rtl.dataflow import ModuleAnalysis, anatomies
from autochip_lsp.rtl.signals import ROUTINES
from autochip_lsp.text import lines
from autochip_lsp.verilog.literals import literal_of
from autochip_lsp.verilog.syntax_tree import readable, tree_of

_AROUND = 400
_RARE = 3
_MOST_SUSPECTS = 3
_SAME_LINE, _SUSPECT, _UNUSED, _STRAY_BIT, _VARIATION = -0.3, -0.7, -1.2, 0.6, -0.5
_SECOND_EDIT, _CROWDED = 0.3, 0.2
_DECLARED = 0.8


class Breadth(IntEnum):
    """Which single edits are tried. Each adds to those before it."""

    NONE = 0
    COMMON = 1
    RARE = 2
    ALL = 3
    """Also, on every line, the kinds that suggest so much that they are otherwise kept for a few."""


@dataclass(frozen=True)
class NearbyEdit:
    text: str
    cost: float
    """Lower is tried sooner."""
    mutation: Mutation | None
    """What it does to the user's module; None for a variation on a fix."""
    is_second: bool = False
    """It is made in a fix's text, apart from that fix's own change."""

    def steps(self, own: str, first_line: int) -> tuple[str, ...]:
        if self.mutation is None:
            return sentences(own, self.text, first_line)
        line = first_line + lines.position(own, min(edit.start for edit in self.mutation.edits))[0] - 1
        return (f"{self.mutation.sentence} (line {line})",)


def other_edits(
    design: Design, fixed: str, suspects: Mapping[Line, float], breadth: Breadth, cancel: Cancel | None
) -> Iterator[NearbyEdit]:
    """Yield single edits of the user's module: those that `breadth` adds to the one before it.

    Those on a suspect line or the fix's, or that use an unused signal, cost less. Some kinds are only tried there.
    """
    own, spec, above = design.module, design.spec, lines.position(design.text, design.start)[0] - 1
    worst = max(suspects.values(), default=0) or 1
    spans = [(hunk.old_start, hunk.old_end) for hunk in hunks(own, fixed)]
    touched, unused = _lines(own, spans), unused_signals(own)
    blame = {line - above: share for (path, line), share in suspects.items() if path == design.path}
    inside = [line for line in sorted(blame, key=lambda line: -blame[line]) if 0 < line <= len(lines.split(own))]
    declared = _of_declarations(own, blame | dict.fromkeys(touched, worst))
    blame |= {line: max(share, blame.get(line, 0.0)) for line, share in declared.items()}
    focus = [lines.line_span(own, line) for line in {*touched, *inside[:_MOST_SUSPECTS]}]
    anywhere, there = (
        [rule for rule in rules if (rule.tier == _RARE) == (breadth == Breadth.RARE)]
        for rules in ([*RULES, _comment_rule(spec)], FOR_A_FEW_LINES)
    )
    if breadth == Breadth.ALL:
        anywhere, there = [], list(FOR_A_FEW_LINES)
        focus = [lines.line_span(own, line + 1) for line in range(len(lines.split(own)))]
    defined = definition_changes(tree_of(own), [(0, len(own))]) if breadth == Breadth.COMMON else ()
    for mutation in (*_suggested(own, anywhere, None, cancel), *_suggested(own, there, focus, cancel), *defined):
        if (text := applied(own, mutation)) is not None:
            written = " ".join(edit.text for edit in mutation.edits)
            cost = mutation.cost + (_UNUSED if unused.intersection(re.findall(r"\w+", written)) else 0)
            edited = _lines(own, [(edit.start, edit.end) for edit in mutation.edits])
            cost += _SAME_LINE if touched & edited else 0
            cost += _SUSPECT * max(blame.get(line, 0) / worst for line in edited) ** 0.5
            cost += _STRAY_BIT if re.search(r"[&|^] [!~]?\w+\[\d+\]", written) else 0
            yield NearbyEdit(text, cost, mutation)


def variations(own: str, fixed: str, spec: str, cancel: Cancel | None) -> Iterator[NearbyEdit]:
    """Yield the fix with one more edit in what it wrote. If one passes, the test does not pin the fix down."""
    spans = [(hunk.start, hunk.end) for hunk in hunks(own, fixed)]
    if not spans:
        return
    inserted = _inserted(own, fixed)
    rules = [*(rule for rule in RULES if rule.tier < _RARE), _comment_rule(spec)]
    around = [(max(spans[0][0] - _AROUND, 0), spans[-1][1] + _AROUND)]
    cheap = [rule for rule in rules if rule.cost <= 1 and inserted]
    for mutation in (*_suggested(fixed, rules, spans, cancel), *_suggested(fixed, cheap, around, cancel)):
        inside = all(any(e.start <= end and start <= e.end for start, end in spans) for e in mutation.edits)
        # The mistake may have been made twice, and the test see only one.
        again = (
            mutation.cost <= 1 and bool(inserted) and inserted == _inserted(fixed, applied(fixed, mutation) or fixed)
        )
        if (inside or again) and (text := applied(fixed, mutation)) is not None:
            yield NearbyEdit(text, mutation.cost + _VARIATION, None)


def second_edits(fixed: str, outputs: frozenset[str], rare: bool, cancel: Cancel | None) -> list[NearbyEdit]:
    """Return the edits of a fixed module that can reach one of `outputs`, or any if it is empty.

    The cheapest come first, and are spread over the lines and over the kinds of edit.
    """
    found, crowds = [], Counter[object]()
    for mutation in suggestions(fixed, [rule for rule in RULES if rare or rule.tier < _RARE], outputs, cancel):
        if (text := applied(fixed, mutation)) is not None:
            alike = mutation.rule, lines.position(fixed, mutation.edits[0].start)[0]
            crowds.update(alike)
            crowding = _CROWDED * sum(math.log(crowds[key]) for key in alike)
            found.append(NearbyEdit(text, mutation.cost + _SECOND_EDIT + crowding, mutation, is_second=True))
    return sorted(found, key=lambda edit: edit.cost)


def _of_declarations(module: str, blame: Mapping[int, float]) -> dict[int, float]:
    """Return a share of the lines' blame for the declarations of what they name, which a failure seldom points at."""
    found, texts = dict[int, float](), lines.split(module)
    of_a_name: dict[str, float] = {}
    for line in sorted((line for line in blame if 0 < line <= len(texts)), key=blame.__getitem__):
        of_a_name |= dict.fromkeys(tokens(texts[line - 1]), _DECLARED * blame[line])
    for part in tree_of(module).find("Declarator"):
        line = lines.position(module, part.start)[0]
        found[line] = max(found.get(line, 0.0), of_a_name.get(part.name, 0.0))
    return found


def _suggested(
    text: str, rules: Sequence[Rule], spans: Sequence[tuple[int, int]] | None, cancel: Cancel | None
) -> list[Mutation]:
    """Return what the rules suggest in these spans of a module, or with None in all of it."""
    modules: list[ModuleAnalysis] = []
    for whole in anatomies(text) if rules and not readable(text).errors else ():
        # Only an analysis that is focused on a function knows its local variables.
        routines = [(routine.start, routine.end) for routine in whole.module.find(*ROUTINES)]
        modules += [whole, *whole.focused(routines)] if spans is None else whole.focused(spans)
    return [mutation for rule in rules for mutation in changes_of(rule, modules, cancel)]


def _inserted(old: str, new: str) -> set[str]:
    """Return the tokens that a change adds, if it takes none away."""
    changes = hunks(old, new)
    return set() if any(hunk.removed for hunk in changes) else {token for hunk in changes for token in hunk.added}


def _lines(text: str, spans: Sequence[tuple[int, int]]) -> set[int]:
    return {lines.position(text, offset)[0] for span in spans for offset in span}


def _comment_rule(spec: str) -> Rule:
    values = sorted({value + step for value in sorted(numbers_in(spec))[-6:] for step in (0, -1) if value + step > 1})

    def number_from_comment(module: ModuleAnalysis) -> Iterator[Mutation]:
        for part, width in numbers(module):
            if literal := literal_of(part):
                fitting = [value for value in values if value != literal.value and not value >> (width or 32)]
                yield from (becomes(part, literal.written(value)) for value in fitting)

    return Rule(number_from_comment, 2, 1.4)
