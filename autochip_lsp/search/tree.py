"""The candidates of a search, and which of them is best."""

from collections.abc import Callable
from dataclasses import dataclass, field

from autochip_lsp.design.patch import Patch
from autochip_lsp.judge import Verdict
from autochip_lsp.judge.reseed import Stimulus

USER = "user"
LOCAL = "local-repair"


@dataclass(frozen=True)
class Candidate:
    id: str
    """Also its folder in the run's record."""
    author: str
    """A model's name, `USER` or `LOCAL`."""
    module: str | None
    verdict: Verdict
    depth: int = 0
    parent: str | None = None
    steps: tuple[str, ...] = ()
    """What local repair changed, in plain sentences."""
    repeats: str | None = None
    stimulus: Stimulus | None = None
    patch: Patch = field(default_factory=dict, hash=False)
    """All that it changes. `module` is the design's own module with this in place. The user's holds their files."""
    undo: bool = False
    """It only takes back a change made since the last version that passed."""

    @property
    def usable(self) -> bool:
        return self.module is not None and self.verdict.status != "rejected"


class Tree:
    def __init__(self, rank: Callable[[Candidate, Candidate | None], tuple[float, ...]]) -> None:
        self._ranking = rank
        self.own: Candidate | None = None
        """The user's module, if it has a body."""
        self.candidates: list[Candidate] = []
        self._ranks: dict[str, tuple[float, ...]] = {}

    def add(self, candidate: Candidate) -> None:
        self.candidates.append(candidate)

    def best(self, with_own: bool = True) -> Candidate | None:
        pool = [*([self.own] if self.own and with_own else []), *self.candidates]
        return max((candidate for candidate in pool if candidate.usable), key=self._rank, default=None)

    def at(self, depth: int) -> list[Candidate]:
        """Return the models' candidates of one round."""
        return [c for c in self.candidates if c.depth == depth and c.author != LOCAL]

    def best_at(self, depth: int) -> Candidate | None:
        return max(self.at(depth), key=self._rank, default=None)

    def local(
        self,
        module: str,
        patch: Patch,
        verdict: Verdict,
        parent: str,
        steps: tuple[str, ...],
        stimulus: Stimulus | None,
        undo: bool,
    ) -> Candidate:
        """Return a local repair as the next candidate of that kind."""
        name = f"local/repair{sum(c.author == LOCAL for c in self.candidates)}"
        depth = max((candidate.depth for candidate in self.candidates), default=0)
        return Candidate(name, LOCAL, module, verdict, depth, parent, steps, None, stimulus, patch, undo)

    def author_before(self, candidate: Candidate) -> str:
        """Return the author of the text that a local repair started from."""
        while candidate.author == LOCAL:
            earlier = [other for other in self.candidates if other.id == candidate.parent]
            if not earlier:
                return USER
            candidate = earlier[0]
        return candidate.author

    def _rank(self, candidate: Candidate) -> tuple[float, ...]:
        if candidate.id not in self._ranks:
            self._ranks[candidate.id] = self._ranking(candidate, self.own)
        return self._ranks[candidate.id]
