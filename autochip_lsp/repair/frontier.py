"""Which variants to screen next: a best-first search that is fair to every offered module.

Nothing here looks at a clock, so the same offers and the same amount of work give the same result.
"""

import heapq
import math
from collections import Counter, deque
from collections.abc import Callable
from itertools import count

from autochip_lsp.judge import Cancel
from autochip_lsp.judge.batch_outcome import Trial
from autochip_lsp.repair.change import replayed
from autochip_lsp.repair.expansion import Chain, Expansion, combine, expand
from autochip_lsp.repair.rules import TIERS
from autochip_lsp.repair.taste import flaws
from autochip_lsp.repair.variant import Origin, Variant

Batch = list[tuple[Expansion, Chain, Variant]]
MOST_COST = 8.0
"""Beyond about six edits, a module is no longer repaired but rewritten by chance."""
_TIER_PENALTY = (-0.5, 0.0, 0.5, 1.0)
_COST_WEIGHT = 0.35
_KEPT = 25


class Frontier:
    def __init__(self, region: tuple[int, int]) -> None:
        self._region = region
        self._heaps: dict[Origin, list[tuple[float, int, int, bool, Variant]]] = {}
        self._open: deque[Expansion] = deque()
        self._order = count()
        self._seen: set[tuple[int, Trial]] = set()
        self._behaviours: Counter[tuple[Origin | None, int]] = Counter()

    def add(self, variant: Variant, first: bool = False) -> None:
        """With `first`, its likeliest changes go before those of any variant that the search has made."""
        self._seen.add((hash(variant.text), variant.trial))
        heap = self._heaps.setdefault(variant.origin, [])
        for tier in range(TIERS) if first else (0,):
            rank = _rank(variant) + _TIER_PENALTY[tier] - (100 * (2 - tier) if tier < 2 else 0.5) * first
            heapq.heappush(heap, (rank, next(self._order), tier, first, variant))

    def batch(self, size: Callable[[str, Trial], int], cancel: Cancel) -> Batch:
        """Variants to screen together, all on one trial. Empty when nothing is left."""
        batch: Batch = []
        limit = 1
        while len(batch) < limit and (self._open or self._open_next(cancel, batch)):
            expansion = self._open[0]
            parent = expansion.parent
            if batch and parent.trial != batch[0][2].trial:
                break
            limit = size(parent.text, parent.trial)
            while expansion.chains and len(batch) < limit:
                chain = expansion.chains.pop()
                if child := self._child(parent, chain):
                    batch.append((expansion, chain, child))
                    expansion.waiting += 1
                    parent.origin.spent += 1
            if not expansion.chains:
                self._open.popleft()
                if not expansion.waiting:
                    self._close(expansion)
        return batch

    def record(self, batch: Batch, ran: list[bool]) -> None:
        """The batch's variants now have their outcomes, except where they did not run."""
        for (expansion, chain, child), has_outcome in zip(batch, ran, strict=True):
            expansion.waiting -= 1
            if has_outcome:
                expansion.results.append((chain, child))
            if not expansion.waiting and not expansion.chains:
                self._close(expansion)

    def _child(self, parent: Variant, chain: Chain) -> Variant | None:
        if parent.cost + sum(step.cost for step in chain) > MOST_COST:
            return None
        try:
            text = replayed(parent.text, chain)
        except ValueError:  # the edits of one change overlap
            return None
        key = hash(text), parent.trial
        if key in self._seen or not within(self._region, parent.text, text):
            return None
        self._seen.add(key)
        return Variant(parent.origin, text, parent.steps + chain, parent.trial)

    def _close(self, expansion: Expansion) -> None:
        before = expansion.parent.outcome
        children = [child for _, child in expansion.results if child.outcome.behaviour != before.behaviour]
        alike: Counter[int] = Counter()
        kept = 0
        for child in sorted((child for child in children if not child.outcome.clean), key=_rank):
            alike[child.outcome.behaviour] += 1
            if alike[child.outcome.behaviour] <= 2 and (kept < _KEPT or child.steps[-1].cost < 0.9):
                kept += 1
                self.add(child)
        if expansion.combines and expansion.results:
            self._open.append(combine(expansion))

    def _open_next(self, cancel: Cancel, batch: Batch) -> bool:
        while heaps := [(heap[0][0] + _fatigue(origin), heap) for origin, heap in self._heaps.items() if heap]:
            heap = min(heaps, key=lambda pair: pair[0])[1]
            rank, _, tier, weighed, variant = heap[0]
            if not weighed:
                # Put off until now, since few variants get this far and a look at their text takes time.
                heapq.heappop(heap)
                rank += self._penalty(variant) - _TIER_PENALTY[0]
                for later in range(TIERS):
                    heapq.heappush(heap, (rank + _TIER_PENALTY[later], next(self._order), later, True, variant))
                continue
            if batch and cancel.is_set:
                return False
            # A batch that is partly made must not be lost, so only an empty one can be cancelled.
            self._open.append(expand(variant, tier, Cancel() if batch else cancel))
            heapq.heappop(heap)
            return True
        return False

    def _penalty(self, variant: Variant) -> float:
        own, anyone = (variant.origin, variant.outcome.behaviour), (None, variant.outcome.behaviour)
        penalty = 0.6 * self._behaviours[own] + 0.15 * self._behaviours[anyone]
        self._behaviours.update((own, anyone))
        return penalty + 0.7 * (flaws(variant.text) - variant.origin.flaws).total()


def within(region: tuple[int, int], old: str, new: str) -> bool:
    head, tail = region
    return len(new) >= head + tail and new.startswith(old[:head]) and new.endswith(old[len(old) - tail :])


def _rank(variant: Variant) -> float:
    """Lower is sooner. A step has to cut the distance by about a third to be worth its cost."""
    outcome = variant.outcome
    return math.log(outcome.distance + 0.003) - 0.15 * math.log1p(outcome.first) + _COST_WEIGHT * variant.cost


def _fatigue(origin: Origin) -> float:
    return 0.7 * math.log1p(origin.spent / 1000)
