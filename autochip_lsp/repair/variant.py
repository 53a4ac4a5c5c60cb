"""A module in the search: where it came from, the steps that led to it, and how it fared."""

from collections import Counter
from dataclasses import dataclass, field

from autochip_lsp.judge import Verdict
from autochip_lsp.judge.batch.score import ScreenScore, Trial
from autochip_lsp.mutation.mutation import Mutation


@dataclass(eq=False)
class Origin:
    """A module that was offered. `base` is the same once it compiles, and no repair may be untidier than that."""

    module: str
    base: str
    verdict: Verdict
    """Of `base`."""
    flaws: Counter[str]
    spent: int = 0
    """How many variants of it have been screened."""


@dataclass(eq=False, slots=True)
class Variant:
    origin: Origin
    text: str
    steps: tuple[Mutation, ...]
    trial: Trial = field(default_factory=Trial)
    outcome: ScreenScore = field(default_factory=lambda: ScreenScore(1.0))

    @property
    def cost(self) -> float:
        return sum(step.cost for step in self.steps)
