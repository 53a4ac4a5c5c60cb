"""How a search ended, and what it proposes."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from autochip_lsp.design.design_file import Design
from autochip_lsp.design.patch import FileChange
from autochip_lsp.judge import Verdict
from autochip_lsp.results.commands import ProposalInfo, SearchInfo
from autochip_lsp.results.commands import StopReason as StopReason
from autochip_lsp.results.rivals import AlternativeInfo, Confidence, QuestionInfo, headline
from autochip_lsp.rivals import Choice
from autochip_lsp.search.tree import LOCAL, Candidate

SPEC_UNREAD = "comes from local repair, which does not read the spec: check the change against it"


@dataclass(frozen=True)
class Spending:
    queries: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    dollars: float | None = 0.0
    """None where a price is unknown."""
    estimated: bool = False

    def __add__(self, other: "Spending") -> "Spending":
        dollars = None if self.dollars is None or other.dollars is None else self.dollars + other.dollars
        tokens = self.input_tokens + other.input_tokens, self.output_tokens + other.output_tokens
        return Spending(self.queries + other.queries, *tokens, dollars, self.estimated or other.estimated)

    def __str__(self) -> str:
        if self.dollars is None:
            return "cost unknown"
        figure = f"${self.dollars:.2f}" if self.dollars >= 0.1 or not self.dollars else f"${self.dollars:.3f}"
        figure = f"${self.dollars:.4f}" if 0 < self.dollars < 0.001 else figure
        return f"about {figure}" if self.estimated and self.dollars else figure


@dataclass(frozen=True)
class SearchResult:
    design: Design
    verdict: Verdict
    """Of the proposal; of the user's own module where there is none."""
    stop_reason: StopReason
    proposal: Candidate | None = None
    spending: Spending = Spending()
    caveats: tuple[str, ...] = ()
    """Phrases that follow "It"."""
    message: str = ""
    """Why the search stopped short, with the cure."""
    setup_failed: bool = False
    run_dir: Path | None = None
    changes: tuple[FileChange, ...] = ()
    """Each file that the proposal changes."""
    choice: Choice | None = None
    """How sure a passing proposal is, and its rivals. None if it was not weighed."""
    inputs: Mapping[Path, str] = field(default_factory=dict, repr=False)
    """The files that the proposal's verdict rests on, as they were."""
    code: str = ""
    """The kind of `message`, where there is a cure to offer."""

    @property
    def source(self) -> str:
        """The design's whole file with the proposal applied."""
        return next((change.source for change in self.changes if change.file == self.design.path), self.design.text)

    @property
    def title(self) -> str:
        """The proposal's result and cost, in a line."""
        verdict = self.proposal.verdict if self.proposal else self.verdict
        if verdict.passed:
            earned = self.choice.qualified(verdict.summary) if self.choice else verdict.summary
        elif verdict.mismatches and verdict.samples:
            earned = f"best found: {verdict.mismatches} of {verdict.samples} still mismatch"
        else:
            earned = f"best found: still {verdict.summary}"
        by_repair_alone = self.proposal is not None and self.proposal.author == LOCAL and not self.spending.queries
        return f"{earned}, {'no model' if by_repair_alone else self.spending}"

    @property
    def confidence(self) -> Confidence:
        return self.choice.confidence if self.choice else "guess"

    @property
    def headline(self) -> str:
        return headline(self.title, self.choice.confidence if self.choice else None)

    @property
    def question(self) -> QuestionInfo | None:
        return QuestionInfo.of(self.choice.question) if self.choice and self.choice.question else None

    @property
    def fixes(self) -> list[AlternativeInfo]:
        """The proposal and then its alternatives, if it was weighed."""
        return [
            AlternativeInfo.of(fix, changes=[{"file": path, "source": text} for path, text in fix.patch.items()])
            for fix in ((self.choice.best, *self.choice.alternatives) if self.choice else ())
        ]

    @property
    def info(self) -> SearchInfo:
        best, spending, reasons = self.proposal, self.spending, self.choice.best.reasons if self.choice else ()
        return SearchInfo.of(
            self,
            self.verdict,
            spending,
            file=self.design.path,
            module=self.design.name,
            cost_usd=spending.dollars,
            cost_estimated=spending.estimated,
            proposal=best
            and ProposalInfo.of(best, self, candidate=best.id, alternatives=self.fixes[1:], reasons=reasons),
        )

    def as_json(self) -> dict[str, object]:
        return self.info.as_json()
