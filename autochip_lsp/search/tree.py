"""The candidates of a search, and which of them is best."""

from dataclasses import dataclass

from autochip_lsp.judge import Verdict
from autochip_lsp.text import edits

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
    stimulus: str | None = None

    @property
    def usable(self) -> bool:
        return self.module is not None and self.verdict.status != "rejected"


class Tree:
    def __init__(self, own: Candidate | None, paper: bool) -> None:
        """`own` is the user's module, if it has a body."""
        self.own, self.paper = own, paper
        self.candidates: list[Candidate] = []
        self._ranks: dict[str, tuple[float, ...]] = {}

    def add(self, candidate: Candidate) -> None:
        self.candidates.append(candidate)

    def best(self, with_own: bool = True) -> Candidate | None:
        pool = [*([self.own] if self.own and with_own else []), *self.candidates]
        return max((candidate for candidate in pool if candidate.usable), key=self._rank, default=None)

    def at(self, depth: int) -> list[Candidate]:
        """The models' candidates of one round."""
        return [c for c in self.candidates if c.depth == depth and c.author != LOCAL]

    def parent(self, depth: int) -> Candidate | None:
        """What the round at `depth` is asked to improve."""
        last_round = max(self.at(depth - 1), key=self._rank, default=None)
        return (last_round or self.best()) if self.paper else (self.best() or last_round)

    def author_before(self, candidate: Candidate) -> str:
        """Whose text a local repair started from."""
        while candidate.author == LOCAL:
            earlier = [other for other in self.candidates if other.id == candidate.parent]
            if not earlier:
                return USER
            candidate = earlier[0]
        return candidate.author

    def _rank(self, candidate: Candidate) -> tuple[float, ...]:
        if candidate.id not in self._ranks:
            module, verdict = candidate.module or "", candidate.verdict
            if self.paper or self.own is None:
                size = len(module)
            else:
                size = sum(e.end - e.start + len(e.text) for e in edits.between(self.own.module or "", module))
            self._ranks[candidate.id] = (verdict.score, 0 if self.paper else -verdict.warnings, -size)
        return self._ranks[candidate.id]
