"""Solving for constants instead of guessing them.

Inverting a constant shows which output bits it decides. Those of them that were wrong before are the bits to flip.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import reduce
from operator import or_

from autochip_lsp.judge.batch.score import ScreenScore
from autochip_lsp.mutation.mutation import Mutation, becomes
from autochip_lsp.mutation.operators.operands import numbers
from autochip_lsp.rtl.dataflow import ModuleAnalysis
from autochip_lsp.rtl.signals import COMPARISONS
from autochip_lsp.verilog.literals import LITERALS, literal_of
from autochip_lsp.verilog.syntax_tree import tree_of

PROBE = "inverted-constant"
SOLVED = "solved-constant"


def inverted_constant(module: ModuleAnalysis) -> Iterator[Mutation]:
    for part, width in numbers(module):
        if (literal := literal_of(part)) and width and width > 1 and not part.above(*COMPARISONS):
            yield becomes(part, literal.written(~literal.value % 2**width))


def solved_constants(text: str, before: ScreenScore, probes: list[tuple[Mutation, ScreenScore]]) -> list[Mutation]:
    """From what each inverted constant did to the trace."""
    expected, found = before.expected, []
    parts = {part.start: part for part in tree_of(text).find(*LITERALS)}
    wrong = expected.fields(before.wrong) if expected and probes else []
    for probe, outcome in probes:
        part = parts.get(probe.edits[0].start)
        literal = literal_of(part) if part and len(probe.edits) == 1 else None
        if not part or not literal or not expected or outcome.expected is not expected:
            continue
        inverse = literal_of(replace(part, start=0, end=len(probe.edits[0].text), whole=probe.edits[0].text))
        span = literal.value | (inverse.value if inverse else 0)
        votes: Counter[int] = Counter()
        for errors, moved in zip(wrong, expected.fields(before.wrong ^ outcome.wrong), strict=True):
            if reach := reduce(or_, moved):
                shift = (reach & -reach).bit_length() - 1
                votes.update(
                    (error & bits) >> shift for error, bits in zip(errors, moved, strict=True) if bits >> shift == span
                )
        if votes and (flips := votes.most_common(1)[0][0]):
            found.append(replace(becomes(part, literal.written(literal.value ^ flips)), cost=1.0, rule=SOLVED))
    return found
