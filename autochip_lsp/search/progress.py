"""A search's state in a line, for whoever shows progress."""

from dataclasses import replace

from autochip_lsp.explain.explanation import suspect_outside
from autochip_lsp.search import events
from autochip_lsp.search.result import Spending
from autochip_lsp.search.tree import LOCAL


class Progress:
    """Feed it every event."""

    def __init__(self, depth: int) -> None:
        self._last_depth = depth
        self.depth: int | None = None
        self.model = ""
        self.best: float | None = None
        self.spending = Spending()
        self._doing, self._has_a_model = "checking", True

    def update(self, event: events.Event) -> str | None:
        """Take in an event, and return a line for a log, if the event is worth one."""
        match event:
            case events.Started(verdict, models):
                self._has_a_model = bool(models)
                self.best = verdict.score if verdict.score >= 0 else None
            case events.Explained(explanation, True) if suspect := suspect_outside(explanation):
                where = f"{suspect.place.file.name}:{suspect.place.line}"
                return f"The first suspect is in `{suspect.module}` ({where}), which this search cannot change."
            case events.Repairing():
                self._doing = "local repair" if self._has_a_model else "local repair, with no model to follow"
                return "Trying local repair"
            case events.RoundStarted(depth, model, host, requests, _, handoff):
                self.depth, self.model = depth, model
                self._doing = f"depth {depth}/{self._last_depth} · {model}"
                where = f" at {host}" if host else ""
                return f"Depth {depth}: {'handing off, ' * handoff}asking {model}{where} for {requests} candidate{'s' * (requests > 1)}"
            case events.Answered(_, _, usage, cost, _):
                dollars = None if cost is None or self.spending.dollars is None else self.spending.dollars + cost
                estimated = self.spending.estimated or bool(usage and usage.estimated)
                self.spending = replace(self.spending, dollars=dollars, estimated=estimated)
            case events.Judged(candidate, best):
                self.best = best.verdict.score if best else None
                name = "local repair" if candidate.author == LOCAL else candidate.id
                summary = "holds no module" if candidate.module is None else candidate.verdict.summary
                return f"  {name} {summary}" + (" (a repeat)" if candidate.repeats else "")
            case events.Notice(text):
                return text
        return None

    def __str__(self) -> str:
        # Rounded down, so that only a pass shows as 1.00.
        best = "none yet" if self.best is None else f"{int(self.best * 100) / 100:.2f}"
        return f"{self._doing} · best {best} · {self.spending}"
