"""What a search tells those who watch it. Progress, the run's record and reports all read this one stream."""

from collections.abc import Callable
from dataclasses import dataclass

from autochip_lsp.explain import Explanation
from autochip_lsp.judge import Verdict
from autochip_lsp.models import Message, Usage
from autochip_lsp.search.result import SearchResult
from autochip_lsp.search.tree import Candidate


@dataclass(frozen=True)
class Started:
    """The user's module has been judged, and there is something to search for."""

    verdict: Verdict
    models: tuple[str, ...]


@dataclass(frozen=True)
class Explained:
    """Why the user's own module fails."""

    explanation: Explanation
    one_module: bool = True
    """Whether the search can change only the design's own module."""


@dataclass(frozen=True)
class Repairing:
    """Local repair has the search to itself for a while."""


@dataclass(frozen=True)
class RoundStarted:
    depth: int
    model: str
    host: str
    requests: int
    parent: str | None
    handoff: bool


@dataclass(frozen=True)
class Requested:
    id: str
    depth: int
    index: int
    model: str
    messages: tuple[Message, ...]


@dataclass(frozen=True)
class Answered:
    """A request is over. Without `text`, it failed or was cancelled, and `error` says which."""

    id: str
    text: str | None
    usage: Usage | None
    cost: float | None
    """None where the price is unknown."""
    error: str = ""


@dataclass(frozen=True)
class Judged:
    candidate: Candidate
    best: Candidate | None


@dataclass(frozen=True)
class Notice:
    text: str


@dataclass(frozen=True)
class Finished:
    outcome: SearchResult


Event = Started | Explained | Repairing | RoundStarted | Requested | Answered | Judged | Notice | Finished
Listener = Callable[[Event], None]
