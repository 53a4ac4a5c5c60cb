"""What the commands answer, in every front end."""

from dataclasses import dataclass, field
from typing import Literal

from autochip_lsp.results.explanation import ExplanationInfo, HistoryInfo
from autochip_lsp.results.result import Result
from autochip_lsp.results.rivals import AlternativeInfo, Confidence, QuestionInfo
from autochip_lsp.results.rivals import ChangedFile as ChangedFile
from autochip_lsp.results.verdict import CaseInfo, DiagnosticInfo, VerdictInfo

StopReason = Literal["passed", "exhausted", "budget", "cancelled", "provider-error"]


@dataclass(frozen=True, kw_only=True)
class ListedTest(Result):
    id: str
    """The same in every run, and different for each test."""
    name: str
    file: str
    """Its testbench, or the design that names a reference or a table."""
    line: int
    module: str
    """The design that it tests."""
    design_file: str


@dataclass(frozen=True, kw_only=True)
class TestbenchChange(Result):
    """How a passing test differs from the one that last failed."""

    files: list[str]
    earlier_passes: bool | None
    """Whether the present design passes the earlier test. Null if that could not be tried."""
    message: str


@dataclass(frozen=True, kw_only=True)
class CheckResult(VerdictInfo):
    """The verdict of one test, and why it fails."""

    explanation: ExplanationInfo | None
    file: str
    module: str
    summary: str
    """A sentence for the user."""
    test: ListedTest | None = None
    failing_lines: list[str] = field(default_factory=list)
    """The first lines of the simulation's output that report a failure."""
    tests: list[CaseInfo] = field(default_factory=list)
    """Under cocotb, the result of each test."""
    testbench_change: TestbenchChange | None = None
    history: HistoryInfo | None = None
    """For a failure, unless history is switched off."""

    def __bool__(self) -> bool:
        return self.passed


@dataclass(frozen=True, kw_only=True)
class ProposalInfo(Result):
    candidate: str
    """Its id in the run's record."""
    author: str
    title: str
    steps: list[str]
    """What local repair changed."""
    caveats: list[str]
    """Phrases that follow "It"."""
    stimulus: str | None
    confidence: Confidence = "guess"
    """`proved` is equivalent to the reference. A proposal that does not pass, or was not weighed, is a `guess`."""
    reasons: list[str] = field(default_factory=list)
    """Evidence that the designer meant it, as phrases that follow "It". That against it is among the caveats."""
    alternatives: list[AlternativeInfo] = field(default_factory=list)
    question: QuestionInfo | None = None


@dataclass(frozen=True, kw_only=True)
class SearchInfo(VerdictInfo):
    """How a search ended. The verdict is the proposal's, or the design's own where there is no proposal."""

    file: str
    module: str
    source: str
    """The whole file with the proposal applied."""
    queries: int
    input_tokens: int
    output_tokens: int
    cost_usd: float | None
    """Null where a price is unknown."""
    cost_estimated: bool
    run_dir: str | None
    stop_reason: StopReason
    message: str
    """Why the search stopped short, with the cure."""
    proposal: ProposalInfo | None
    code: str = ""
    """The kind of `message`, where a client can offer the cure: `no-key`, or a provider's error."""


@dataclass(frozen=True, kw_only=True)
class RunResult(SearchInfo):
    summary: str
    """A sentence for the user."""
    written: bool = False
    changes: list[ChangedFile] = field(default_factory=list)
    """Each file that the proposal changes."""

    def __bool__(self) -> bool:
        return self.passed


@dataclass(frozen=True, kw_only=True)
class FixResult(RunResult):
    """How a fix ended. `file` and `module` name the design that was tested; the fault may have been in any of `changes`."""


@dataclass(frozen=True, kw_only=True)
class RunProgress(Result):
    """The state of a search after one of its steps."""

    run_dir: str
    finished: bool
    text: str
    """The state in a line."""
    line: str | None
    """A new line for a log."""
    warning: bool
    """Whether `line` needs the user's attention."""
    depth: int | None
    model: str
    host: str
    best: float | None
    cost_usd: float | None


@dataclass(frozen=True, kw_only=True)
class StrengthResult(Result):
    """How many seeded bugs a testbench catches."""

    file: str
    module: str
    summary: str
    seeded: int
    caught: int
    survived: int
    weak: bool
    survivors: list[DiagnosticInfo]


@dataclass(frozen=True, kw_only=True)
class DraftResult(Result):
    file: str
    module: str
    summary: str
    text: str | None
    """The testbench, or null if none was drafted."""
    path: str
    directive: str
    stop_reason: Literal["drafted", "exhausted", "budget", "cancelled", "provider-error"]
    queries: int
    cost_usd: float | None
    cost_estimated: bool
    written: bool = False


@dataclass(frozen=True)
class DoctorCheck(Result):
    level: Literal["ok", "note", "problem"]
    topic: str
    text: str


@dataclass(frozen=True, kw_only=True)
class DoctorResult(Result):
    healthy: bool
    findings: list[DoctorCheck]
