"""The neighbours of one variant: single changes first, and then those that helped, taken together."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from autochip_lsp.cancel import Cancel
from autochip_lsp.judge.batch.score import ScreenScore
from autochip_lsp.mutation.mutation import Mutation, covers, footprints, in_sequence
from autochip_lsp.mutation.operators import RULES, Rule, suggestions
from autochip_lsp.repair.solvers.constants import PROBE, SOLVED, inverted_constant, solved_constants
from autochip_lsp.repair.solvers.sum_of_products import solved_products
from autochip_lsp.repair.variant import Variant
from autochip_lsp.text.edits import TextEdit

Chain = tuple[Mutation, ...]
_TABLE_RULES = (SOLVED, "wrong-constant", "moved-label")
_TABLE_ENTRY = 0.25
"""What each further entry of one table costs: they are a single mistake."""
_PAIRED = 6
_MOVED_BLOCK = 40


@dataclass(eq=False)
class Expansion:
    parent: Variant
    chains: list[Chain]
    """What is still to be screened, the last first."""
    combines: bool = True
    waiting: int = 0
    results: list[tuple[Chain, Variant]] = field(default_factory=list)


def expand(parent: Variant, tier: int, region: tuple[int, int], cancel: Cancel) -> list[Chain]:
    """The changes of one tier, the likeliest first."""
    expected = parent.outcome.expected
    rules = [rule for rule in RULES if rule.tier == tier]
    rules += [Rule(inverted_constant, 1, 1.6)] if tier == 1 and expected else []
    # Correcting a step in part would leave two sentences where one mistake was. Moved blocks are fair game.
    written = [spans for spans in footprints(parent.steps) if all(len(span.text) < _MOVED_BLOCK for span in spans)]
    changes = suggestions(parent.text, rules, parent.outcome.failing, cancel, region)
    chains: list[Chain] = [(change,) for change in changes if not any(_meddles(change, spans) for spans in written)]
    if tier == 1 and expected and (solved := solved_products(parent.text, expected)):
        chains[:0] = [in_sequence(_as_table(solved)), *((change,) for change in solved)]
    return chains


def combine(done: Expansion) -> Expansion:
    parent = done.parent
    singles = [(chain[0], child.outcome) for chain, child in done.results if len(chain) == 1]
    solved = solved_constants(parent.text, parent.outcome, [pair for pair in singles if pair[0].rule == PROBE])
    groups = [[change] for change in solved] + [_as_table(solved)]
    gains = [pair for pair in singles if pair[1].distance < parent.outcome.distance]
    gains.sort(
        key=lambda pair: (round(pair[1].distance / parent.outcome.distance + pair[0].cost / 50, 3), pair[0].cost)
    )
    for rules in (_TABLE_RULES, None):
        harmless = list(_harmless(parent.outcome, [pair for pair in gains if not rules or pair[0].rule in rules]))
        groups += [_as_table(harmless[:count]) for count in range(2, len(harmless) + 1)]
    best = list({outcome.behaviour: change for change, outcome in reversed(gains)}.values())[::-1][:_PAIRED]
    groups += [[one, other] for n, one in enumerate(best) for other in best[n + 1 :]]
    return Expansion(parent, [chain for group in reversed(groups) if (chain := in_sequence(group))], combines=False)


def _harmless(before: ScreenScore, gains: list[tuple[Mutation, ScreenScore]]) -> Iterator[Mutation]:
    """Changes that each put other samples right and none wrong. Such changes are likely to add up."""
    left, taken = before.wrong, list[Mutation]()
    for change, outcome in gains:
        fixed = before.wrong & ~outcome.wrong
        apart = not before.expected or (
            not outcome.wrong & ~before.wrong and 2 * (fixed & left).bit_count() > fixed.bit_count()
        )
        if apart and len(taken) < 32 and len(in_sequence([*taken, change])) > len(taken):
            left &= ~fixed
            taken.append(change)
            yield change


def _as_table(changes: list[Mutation]) -> list[Mutation]:
    entries = [change for change in changes if change.rule in (*_TABLE_RULES, "solved-products")][1:]
    return [replace(change, cost=change.cost * _TABLE_ENTRY) if change in entries else change for change in changes]


def _meddles(change: Mutation, spans: list[TextEdit]) -> bool:
    touches = any(edit.start < span.end and span.start < edit.end for edit in change.edits for span in spans)
    return touches and not (len(change.edits) == 1 and covers(change.edits[0], spans))
