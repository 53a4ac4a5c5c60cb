"""How sure a proposal is: the other fixes that pass, and the question that would settle it."""

from dataclasses import dataclass, field
from typing import Literal

from autochip_lsp.results.result import Result

Confidence = Literal["proved", "likely", "guess"]
_WORDS = {"proved": "proved equivalent to the reference", "likely": "likely right", "guess": "a guess"}


def headline(title: str, confidence: str | None) -> str:
    """Return a proposal's title with its confidence in words. That is None for one that was not weighed."""
    return f"{title} · {_WORDS[confidence]}" if confidence in _WORDS else title


@dataclass(frozen=True, kw_only=True)
class ChangedFile(Result):
    file: str
    source: str
    """The whole new text."""


@dataclass(frozen=True, kw_only=True)
class AlternativeInfo(Result):
    """Another fix that passes, and behaves differently."""

    author: str
    """`local`, `history` or a model's name."""
    stimulus: Literal["fresh", "fixed", "stock-only"] | None
    steps: list[str]
    doubts: list[str]
    """Evidence against it, as phrases that follow "It"."""
    changes: list[ChangedFile]


@dataclass(frozen=True, kw_only=True)
class OptionInfo(Result):
    label: str
    """A value of the output, or `neither`."""
    answer: str
    """The answer as one line, for `--answer` or the file of answers."""
    steps: list[str] = field(default_factory=list)
    """Those of the likeliest fix that gives this value, if one does."""


@dataclass(frozen=True, kw_only=True)
class QuestionInfo(Result):
    """The shortest input found on which the fixes differ. The first option is the proposal's, and the last `neither`."""

    text: str
    output: str
    width: int
    """The output's bits."""
    options: list[OptionInfo]
    waveform: str = ""
    """Lines of fixed-width text, where the input has more than one cycle."""
    opinion: str = ""
    """A model's, as a sentence."""
    keep_in: str
    """The file in which an answer can be kept, so that the test grows stronger."""
