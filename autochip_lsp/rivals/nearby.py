"""Edits that may be rivals of a fix: other single edits of the user's module, and variations on the fix itself."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from autochip_lsp.cancel import Cancel
from autochip_lsp.design.design_file import Design
from autochip_lsp.mutation.mutation import Mutation, applied, becomes
from autochip_lsp.mutation.operators import DESIGN_RULES, RULES, Rule, suggestions
from autochip_lsp.mutation.operators.operands import numbers
from autochip_lsp.repair.suspicion import Line
from autochip_lsp.rivals.evidence import numbers_in, unused_signals
from autochip_lsp.rivals.token_diff import hunks, sentences
from autochip_lsp.rtl.dataflow import ModuleAnalysis
from autochip_lsp.text import lines
from autochip_lsp.verilog.literals import literal_of

_AROUND = 400
_RARE = 3
_SAME_LINE, _SUSPECT, _UNUSED, _STRAY_BIT, _VARIATION = -0.3, -0.7, -1.2, 0.6, -0.5


@dataclass(frozen=True)
class NearbyEdit:
    text: str
    cost: float
    """Lower is tried sooner."""
    mutation: Mutation | None
    """What it does to the user's module; None for a variation on a fix."""

    def steps(self, own: str, first_line: int) -> tuple[str, ...]:
        if self.mutation is None:
            return sentences(own, self.text, first_line)
        line = first_line + lines.position(own, min(edit.start for edit in self.mutation.edits))[0] - 1
        return (f"{self.mutation.sentence} (line {line})",)


def other_edits(
    design: Design, fixed: str, suspects: Mapping[Line, float], rare: bool, cancel: Cancel | None
) -> Iterator[NearbyEdit]:
    """Yield single edits of the user's module: the `rare` kinds, or the others.

    Those on a suspect line or the fix's, or that use an unused signal, cost less.
    """
    own, spec, above = design.module, design.spec, lines.position(design.text, design.start)[0] - 1
    worst = max(suspects.values(), default=0) or 1
    spans = [(hunk.old_start, hunk.old_end) for hunk in hunks(own, fixed)]
    touched, unused = _lines(own, spans), unused_signals(own)
    rules = [rule for rule in (*DESIGN_RULES, _comment_rule(spec)) if (rule.tier == _RARE) == rare]
    for mutation in suggestions(own, rules, cancel=cancel):
        if (text := applied(own, mutation)) is not None:
            written = " ".join(edit.text for edit in mutation.edits)
            cost = mutation.cost + (_UNUSED if unused.intersection(re.findall(r"\w+", written)) else 0)
            edited = _lines(own, [(edit.start, edit.end) for edit in mutation.edits])
            cost += _SAME_LINE if touched & edited else 0
            cost += _SUSPECT * max(suspects.get((design.path, above + line), 0) / worst for line in edited) ** 0.5
            cost += _STRAY_BIT if re.search(r"[&|^] [!~]?\w+\[\d+\]", written) else 0
            yield NearbyEdit(text, cost, mutation)


def variations(own: str, fixed: str, spec: str, cancel: Cancel | None) -> Iterator[NearbyEdit]:
    """Yield the fix with one more edit in what it wrote. If one passes, the test does not pin the fix down."""
    spans = [(hunk.start, hunk.end) for hunk in hunks(own, fixed)]
    if not spans:
        return
    inserted = _inserted(own, fixed)
    rules = [*(rule for rule in RULES if rule.tier < _RARE), _comment_rule(spec)]
    region = max(spans[0][0] - _AROUND, 0), max(len(fixed) - spans[-1][1] - _AROUND, 0)
    for mutation in suggestions(fixed, rules, cancel=cancel, region=region):
        inside = all(any(e.start <= end and start <= e.end for start, end in spans) for e in mutation.edits)
        # The mistake may have been made twice, and the test see only one.
        again = (
            mutation.cost <= 1 and bool(inserted) and inserted == _inserted(fixed, applied(fixed, mutation) or fixed)
        )
        if (inside or again) and (text := applied(fixed, mutation)) is not None:
            yield NearbyEdit(text, mutation.cost + _VARIATION, None)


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
