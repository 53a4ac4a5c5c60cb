"""Which variants to screen next: a best-first search that is fair to every offered module.

Nothing here looks at a clock, so the same offers and the same amount of work give the same result.
"""

import heapq
import math
from collections import Counter, deque
from collections.abc import Callable
from dataclasses import dataclass
from itertools import count

from autochip_lsp.cancel import Cancel
from autochip_lsp.judge.batch.score import Trial
from autochip_lsp.mutation.mutation import replayed
from autochip_lsp.mutation.operators import TIERS
from autochip_lsp.repair.code_smells import flaws
from autochip_lsp.repair.neighbours import Chain, Expansion, combine, expand
from autochip_lsp.repair.prioritize import Steering
from autochip_lsp.repair.variant import Origin, Variant

Batch = list[tuple[Expansion, Chain, Variant]]
MOST_COST = 8.0
"""Beyond about six edits, a module is no longer repaired but rewritten by chance."""
_TIER_PENALTY = (-0.15, 0.0, 0.4, 0.7)
_COST_WEIGHT = 0.35
_HEAD_START = (100, 1.5, 0.3, 0.3)
_KEPT = 25
_PORTION = 128
"""Of a long list of changes, so many are screened at a time. The rest compete with what those lead to."""
_PORTION_PENALTY = 0.2


@dataclass(order=True)
class _Job:
    rank: float
    order: int
    variant: Variant
    tier: int | None
    """None until the variant has been weighed."""
    chains: list[Chain] | None


class Frontier:
    def __init__(self, region: tuple[int, int], steering: Steering) -> None:
        self._region, self._steering = region, steering
        self._heaps: dict[Origin, list[_Job]] = {}
        self._open: deque[Expansion] = deque()
        self._filling: Batch = []
        """Kept here, so that a cancellation does not lose it."""
        self._batches = 0
        self._order = count()
        self._seen: set[tuple[int, Trial]] = set()
        self._behaviours: Counter[tuple[Origin | None, int]] = Counter()

    def add(self, variant: Variant, first: bool = False) -> None:
        """With `first`, its likeliest changes go before those of any variant that the search has made."""
        self._seen.add((hash(variant.text), variant.trial))
        if not first:
            self._push(_rank(variant) + _TIER_PENALTY[0], variant, None)
        for tier in range(TIERS) if first else ():
            self._push(_rank(variant) + _TIER_PENALTY[tier] - _HEAD_START[tier], variant, tier)

    def batch(self, size: Callable[[str, Trial], int], cancel: Cancel) -> Batch:
        """Variants to screen together, all on one trial. Empty when nothing is left."""
        batch, limit = self._filling, math.inf
        while len(batch) < limit and (self._open or self._open_next(cancel)):
            expansion = self._open[0]
            parent = expansion.parent
            if batch and parent.trial != batch[0][2].trial:
                break
            # The first batches are small, so that a plain mistake is mended at once.
            limit = max(min(size(parent.text, parent.trial), 32 * (1 + self._batches // 2), _PORTION), 1)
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
        self._filling = []
        self._batches += 1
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

    def _open_next(self, cancel: Cancel) -> bool:
        while heaps := [(heap[0].rank + _fatigue(origin), heap) for origin, heap in self._heaps.items() if heap]:
            heap = min(heaps, key=lambda pair: pair[0])[1]
            job = heap[0]
            if job.tier is None:
                self._weigh(heapq.heappop(heap))
                continue
            chains = expand(job.variant, job.tier, self._region, cancel) if job.chains is None else job.chains
            # An explanation takes about as long as a portion, so it only pays where it may save several.
            if job.chains is None and len(chains) > _PORTION * (6 if job.tier < 2 else 3):
                chains = self._steering.ordered(job.variant, chains, cancel)
            heapq.heappop(heap)
            now = _PORTION if len(chains) > _PORTION * 1.5 else len(chains)
            if chains[now:]:
                self._push(
                    max(job.rank, _rank(job.variant) - 0.5) + _PORTION_PENALTY, job.variant, job.tier, chains[now:]
                )
            self._open.append(Expansion(job.variant, chains[:now][::-1]))
            return True
        return False

    def _push(self, rank: float, variant: Variant, tier: int | None, chains: list[Chain] | None = None) -> None:
        heapq.heappush(self._heaps.setdefault(variant.origin, []), _Job(rank, next(self._order), variant, tier, chains))

    def _weigh(self, job: _Job) -> None:
        """Put off until a variant's turn, since few get that far and a look at their text takes time."""
        variant = job.variant
        own, anyone = (variant.origin, variant.outcome.behaviour), (None, variant.outcome.behaviour)
        rank = _rank(variant) + 0.6 * self._behaviours[own] + 0.15 * self._behaviours[anyone]
        if rank + _TIER_PENALTY[0] > job.rank:
            self._push(rank + _TIER_PENALTY[0], variant, None)
            return
        self._behaviours.update((own, anyone))
        rank += 0.7 * (flaws(variant.text) - variant.origin.flaws).total()
        for tier in range(TIERS):
            self._push(rank + _TIER_PENALTY[tier], variant, tier)


def within(region: tuple[int, int], old: str, new: str) -> bool:
    head, tail = region
    return len(new) >= head + tail and new.startswith(old[:head]) and new.endswith(old[len(old) - tail :])


def _rank(variant: Variant) -> float:
    """Lower is sooner. A step has to cut the distance by about a third to be worth its cost."""
    outcome = variant.outcome
    return math.log(outcome.distance + 0.003) - 0.25 * math.log1p(outcome.first) + _COST_WEIGHT * variant.cost


def _fatigue(origin: Origin) -> float:
    return 0.7 * math.log1p(origin.spent / 1000)
