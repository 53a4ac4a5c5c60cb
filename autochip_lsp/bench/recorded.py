"""Recorded replies as the models of a bench, and what they would have cost."""

import hashlib
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from autochip_lsp.api.models import Entry, Recording, ReplayModel, Rung, Usage, read_replies
from autochip_lsp.bench.results import Charge
from autochip_lsp.settings import Price, Settings

# As the paper gives them. Its logs name these models, and hold no costs.
_PAPER_PRICES = {"claude-3-haiku": Price(0.25, 1.25), "gpt-4o": Price(5.0, 15.0)}


@dataclass(frozen=True)
class Replay:
    """One recording; or with a `final` one, the depth-0 replies of each as the two rounds of a ladder."""

    first: Recording
    final: Recording | None = None

    @classmethod
    def read(cls, first: Path, final: Path | None = None) -> "Replay":
        return cls(read_replies(first), read_replies(final) if final else None)

    def entries(self, task: str) -> tuple[Entry, ...]:
        if self.final is None:
            return self.first.entries(task)
        # A deeper reply answers feedback on a parent that this search never had.
        rounds = enumerate((self.first, self.final))
        return tuple(replace(e, depth=depth) for depth, source in rounds for e in source.entries(task) if not e.depth)

    def rungs(self, task: str) -> list[Rung]:
        """Return a rung for each model, from the depth at which it first answered."""
        entries = self.entries(task)
        starts: dict[str, int] = {}
        for entry in entries:
            starts.setdefault(entry.model, entry.depth)
        # With no entries the first round finds nothing, and the search says so.
        return [Rung(ReplayModel(task, entries, model), start) for model, start in starts.items()] or [
            Rung(ReplayModel(task, ()), 0)
        ]

    @cached_property
    def _all(self) -> list[Entry]:
        return [entry for task in sorted(self.first.tasks) for entry in self.entries(task)]

    @cached_property
    def models(self) -> tuple[str, ...]:
        by_depth = sorted(self._all, key=lambda entry: entry.depth)
        return tuple(dict.fromkeys(f"replay:{entry.model}" for entry in by_depth))

    @cached_property
    def candidates(self) -> int:
        return 1 + max((entry.index for entry in self._all), default=0)

    @cached_property
    def depth(self) -> int:
        return 1 if self.final else max(entry.depth for entry in self._all)

    @cached_property
    def digest(self) -> str:
        digest = hashlib.sha256()
        for entry in self._all:
            digest.update(repr((entry.task, entry.model, entry.depth, entry.index, entry.text)).encode())
        return digest.hexdigest()[:16]


def charge_of(entry: Entry, usage: Usage, settings: Settings) -> Charge:
    """Return the recorded cost, or else an estimate at the user's price for `replay:MODEL` or at the paper's."""
    name = f"replay:{entry.model}"
    price = settings.prices.get(name) or _PAPER_PRICES.get(entry.model)
    if entry.cost is not None or price is None:
        return Charge(name, usage, entry.cost)
    cost = (usage.input_tokens * price.input + usage.output_tokens * price.output) / 1e6
    return Charge(name, replace(usage, estimated=True), cost)
