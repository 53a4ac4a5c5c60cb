"""The two ways to search: ours, and the AutoChip paper's."""

from dataclasses import dataclass

from autochip_lsp.search.tree import Candidate, Tree
from autochip_lsp.settings import Settings
from autochip_lsp.text import edits


@dataclass(frozen=True)
class Strategy:
    """The default: each round builds on the best candidate so far, and the first pass ends the search."""

    patience: int | None = 2
    """Rounds without a gain after which the next model takes over."""
    repairs_locally: bool = True
    explains: bool = True
    """Whether feedback is an explanation, or what the tools printed."""
    hurries: bool = True
    """Whether replies are streamed, lost simulations are cut short, and a round ends at its first pass."""
    merges_repeats: bool = True
    """Whether replies that differ only in comments and layout count as one."""
    reviews: bool = True
    """Whether a pass is tried on fresh stimulus and other tests, and weighed against its rivals."""

    def rank(self, candidate: Candidate, own: Candidate | None) -> tuple[float, ...]:
        """Return a key by which the better candidate is the greater: its score, few warnings, a small change."""
        size = len(candidate.module or "")
        if own is not None:
            changes = [
                edit for path, text in candidate.patch.items() for edit in edits.between(own.patch.get(path, ""), text)
            ]
            size = sum(edit.end - edit.start + len(edit.text) for edit in changes)
        return candidate.verdict.score, -candidate.verdict.warnings, -size

    def parent(self, tree: Tree, depth: int) -> Candidate | None:
        """Return what the round at `depth` is asked to improve."""
        return tree.best() or tree.best_at(depth - 1)


@dataclass(frozen=True)
class PaperStrategy(Strategy):
    """Each round builds on the best of the round before, and every reply is judged in full."""

    patience: int | None = None
    repairs_locally: bool = False
    explains: bool = False
    hurries: bool = False
    merges_repeats: bool = False
    reviews: bool = False

    def rank(self, candidate: Candidate, own: Candidate | None) -> tuple[float, ...]:
        return candidate.verdict.score, -len(candidate.module or "")

    def parent(self, tree: Tree, depth: int) -> Candidate | None:
        return tree.best_at(depth - 1) or tree.best()


def strategy_for(settings: Settings) -> Strategy:
    return PaperStrategy() if settings.preset == "paper" else Strategy()
