"""The answers and notifications that only the language server sends."""

from dataclasses import dataclass, field

from autochip_lsp.results.commands import (
    ChangedFile,
    CheckResult,
    DoctorResult,
    DraftResult,
    RunProgress,
    RunResult,
    StrengthResult,
)
from autochip_lsp.results.explanation import ExplanationInfo
from autochip_lsp.results.folder import FolderEntry, FolderResult, Listing
from autochip_lsp.results.result import Result
from autochip_lsp.results.rivals import AlternativeInfo, Confidence, QuestionInfo
from autochip_lsp.results.verdict import Status


@dataclass(frozen=True, kw_only=True)
class RunAnswer(RunResult):
    uri: str


@dataclass(frozen=True, kw_only=True)
class DraftAnswer(DraftResult):
    uri: str


@dataclass(frozen=True, kw_only=True)
class ExplanationAnswer(ExplanationInfo):
    tables: list[str]
    """Each failure's window as text."""


@dataclass(frozen=True, kw_only=True)
class ProposedFile(ChangedFile):
    uri: str


@dataclass(frozen=True, kw_only=True)
class ProposalAnswer(Result):
    """A waiting proposal as it applies to the present text."""

    module: str
    title: str
    earned: str
    passes: bool
    source: str
    """The whole text of the file that was asked about, with the proposal applied."""
    changes: list[ProposedFile]
    replaces_edits: bool
    steps: list[str]
    caveats: list[str]
    run_dir: str | None
    confidence: Confidence = "guess"
    headline: str = ""
    """`earned` with the confidence in words, for a diff's title."""
    alternatives: list[AlternativeInfo] = field(default_factory=list)
    question: QuestionInfo | None = None


@dataclass(frozen=True, kw_only=True)
class ViewAnswer(Result):
    """A page: its file in `path`, or for `inline` its `title`, `style` and `body`."""

    uri: str
    module: str
    run_dir: str | None = None
    path: str | None = None
    title: str = ""
    style: str = ""
    body: str = ""


@dataclass(frozen=True, kw_only=True)
class Applied(Result):
    applied: bool


@dataclass(frozen=True, kw_only=True)
class DraftAdded(Applied):
    path: str
    uri: str
    summary: str


@dataclass(frozen=True, kw_only=True)
class TrustAnswer(Result):
    folder: str
    """The folder that is now trusted."""


@dataclass(frozen=True, kw_only=True)
class Discarded(Result):
    discarded: bool = True


@dataclass(frozen=True, kw_only=True)
class CancelAnswer(Result):
    cancelled: int


@dataclass(frozen=True, kw_only=True)
class PathAnswer(Result):
    path: str


@dataclass(frozen=True, kw_only=True)
class KeysAnswer(Result):
    keys: list[str]


@dataclass(frozen=True, kw_only=True)
class ModuleVerdict(Result):
    module: str
    line: int
    """From 0, as is `end_line`."""
    end_line: int
    label: str
    status: Status | None = None
    score: float | None = None
    mismatches: int | None = None
    samples: int | None = None
    stale: bool
    explained: bool
    proposal: bool


@dataclass(frozen=True, kw_only=True)
class VerdictsNotice(Result):
    uri: str
    modules: list[ModuleVerdict]


@dataclass(frozen=True, kw_only=True)
class ProgressNotice(RunProgress):
    uri: str
    module: str


@dataclass(frozen=True, kw_only=True)
class ResultNotice(FolderEntry):
    """One test's result, while the others may still run."""

    text: str
    """The result in a few lines."""


ANSWERS: dict[str, object] = {
    "run": RunAnswer,
    "check": CheckResult,
    "tests": Listing,
    "runTests": FolderResult,
    "cancel": CancelAnswer,
    "proposal": ProposalAnswer | None,
    "answer": RunAnswer | None,
    "accept": Applied,
    "applyAction": Applied,
    "discard": Discarded,
    "explanation": ExplanationAnswer | None,
    "vcd": PathAnswer,
    "report": ViewAnswer,
    "waveform": ViewAnswer,
    "strength": StrengthResult,
    "saveGolden": PathAnswer,
    "draftTestbench": DraftAnswer,
    "acceptDraft": DraftAdded,
    "discardDraft": Discarded,
    "trust": TrustAnswer,
    "setKeys": KeysAnswer,
    "doctor": DoctorResult,
}
"""The answer of each command `autochip.NAME`. Any of them may answer with a `SetupFailure` instead."""
NOTIFICATIONS: dict[str, object] = {"standing": VerdictsNotice, "progress": ProgressNotice, "testResult": ResultNotice}
"""The parameters of each notification `autochip/NAME`."""
