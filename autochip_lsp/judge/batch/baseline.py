"""How the unchanged design fails, which says how long a variant is worth waiting for."""

from collections.abc import Mapping
from dataclasses import dataclass

from autochip_lsp.judge.batch.progress import MARK, RunReach, read_progress
from autochip_lsp.verilog.syntax_tree import SyntaxNode

NEVER = 10**13


@dataclass(frozen=True)
class Baseline:
    """How the unchanged design fails."""

    progress: RunReach
    end: int
    """The time of the first failure, or at which a hang is taken for one."""
    gap: int
    """How long a variant may go without progress."""
    output: str
    score: float
    seconds: float
    reached: Mapping[SyntaxNode, int] | None
    """When each statement that runs before the failure first does. None if that cannot be told."""

    @property
    def late_start(self) -> int:
        """A time shortly before the failure, with at least two steps of the testbench still to come."""
        recent = self.end - self.progress.last_step + 2 * self.progress.last_gap
        return max(self.end - max(recent, self.end // 16), 0)

    @property
    def late_share(self) -> float:
        """The part of a whole run's time that one from `late_start` needs, with room to get past the failure."""
        return 1.5 * (1 - self.late_start / self.end)


def read_baseline(output: str, seconds: float, reached: Mapping[SyntaxNode, int] | None, hangs: bool) -> Baseline:
    """Return the baseline of a run with the marks of `progress`. Its score is left at 0."""
    state = read_progress(output)
    newest = max([state.last_step, *(reached or {}).values()])
    # Our own heartbeat outlives a testbench that ends by running out of events.
    end = state.time if state.time < NEVER else 2 * newest + 1
    last_gap = end - state.last_step or state.last_gap
    longest = max(state.longest_gap, state.last_gap if end > state.last_step else 0)
    novelty = max((reached or {}).values(), default=0) - (end - last_gap)
    gap = 3 * max(longest, last_gap) + 2
    if state.event != "failed" and (reached or hangs):
        # The last gap may be a hang, of which only the start, where the design still does new things, is needed.
        gap = min(gap, 8 * max(longest, novelty, last_gap // 500) + 2)
    if state.event == "alive" and hangs:
        cut = min(end, state.last_step + 16 * gap)
        end, seconds = cut, seconds * cut / max(end, 1)
    return Baseline(state, end, gap, MARK.sub("", output), 0.0, seconds, reached)
