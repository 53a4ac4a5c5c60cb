"""The fix that is offered, how sure it is, and the question that would settle it."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from autochip_lsp.design.patch import Patch
from autochip_lsp.judge import Verdict
from autochip_lsp.judge.reseed import Stimulus
from autochip_lsp.results.rivals import Confidence as Confidence

if TYPE_CHECKING:
    from autochip_lsp.rivals.ranking import Comparison

LOCAL, HISTORY = "local", "history"


@dataclass(frozen=True)
class Fix:
    """A patch that the judge has passed."""

    patch: Patch
    verdict: Verdict
    steps: tuple[str, ...] = ()
    """A plain sentence for each change."""
    author: str = LOCAL
    """`local`, `history` for a return to a version that passed, or a model's name."""
    stimulus: Stimulus | None = None
    reasons: tuple[str, ...] = ()
    """Evidence that the designer meant it, as phrases that follow "It". Filled in when it is weighed."""
    doubts: tuple[str, ...] = ()
    """Evidence against it, in the same form."""


@dataclass(frozen=True)
class Option:
    label: str
    """A value of the output, or `neither`."""
    answer: str
    """As `design.answers.read_answer` reads it."""
    steps: tuple[str, ...] = ()
    """Those of the likeliest fix that gives this value."""


@dataclass(frozen=True)
class Question:
    module: str
    text: str
    """One sentence that holds all of the inputs."""
    output: str
    width: int
    options: tuple[Option, ...]
    """The offered fix's value first, and `neither` last."""
    waveform: str = ""
    """For more than one cycle: lines of fixed-width text, with `?` for the value that is asked for."""
    opinion: str = ""
    """What a model made of the question, as a sentence that names it."""
    keep_in: Path | None = None
    """The file in which the answer may be kept."""


@dataclass(frozen=True)
class Choice:
    best: Fix
    confidence: Confidence
    probability: float
    """The estimated chance that `best` behaves as the designer meant."""
    alternatives: tuple[Fix, ...] = ()
    """Other fixes that pass, each with a behaviour of its own, the likeliest first."""
    question: Question | None = None
    comparison: "Comparison | None" = field(default=None, repr=False, compare=False)
    """What the estimate rests on, for calibration."""

    def qualified(self, passes: str) -> str:
        """Return a pass's summary, such as "passes 5/5 samples", with the rivals that make it a guess."""
        count = len(self.alternatives) if self.confidence == "guess" else 0
        return f"{passes}, but so {f'do {count} other fixes' if count > 1 else 'does 1 other fix'}" if count else passes
