"""Why a module fails its testbench, as plain data, and in words for a person and for a model."""

import re
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from autochip_lsp.explain.trace.samples import Trace
from autochip_lsp.explain.trace.window import Window, shortened
from autochip_lsp.judge import Verdict
from autochip_lsp.results.explanation import ExplanationInfo, FailureInfo, SuspectInfo
from autochip_lsp.text.diagnostic import Diagnostic, Place
from autochip_lsp.verilog import scanner

PatternKind = Literal[
    "early", "late", "inverted", "never-reset", "undriven", "unknown", "reset", "bits", "stuck", "offset"
]
_FEEDBACK_TOKENS = 500
_RELATED_SUSPECTS = 3
# Tokenizers cut words into pieces, and give digits and punctuation a token for every one or two.
_TOKEN = re.compile(r" ?[A-Za-z]{1,6}|\d{1,2}|\s+| ?[^\sA-Za-z\d]")


@dataclass(frozen=True)
class Pattern:
    kind: PatternKind
    sentence: str
    bits: tuple[int, ...] = ()
    """For `bits`: the wrong ones, counted from the lowest."""


@dataclass(frozen=True)
class Suspect:
    """A statement, or the head of one (`if (full)`, `IDLE:`, `always @(posedge clk)`), with any others on its line."""

    place: Place
    module: str
    start: int
    end: int
    """Offsets in the file, with the candidate in place."""
    text: str
    score: float
    """Its share of the suspicion, from 0 to 1."""

    def as_json(self) -> dict[str, object]:
        return SuspectInfo.of(self).as_json()


@dataclass(frozen=True)
class Failure:
    """The first time that one output is wrong. `actual` and `expected` are for display; the trace has the bits."""

    output: str
    time: float
    cycle: int | None
    actual: str
    expected: str | None
    mismatches: int | None
    samples: int | None
    pattern: Pattern | None
    suspects: tuple[Suspect, ...]
    """Most suspect first. For an output that nothing drives, its declaration is among them."""
    check: Place | None
    window: Window

    @property
    def message(self) -> str:
        when = f"at t={self.time}" + (f" (cycle {self.cycle})" if self.cycle is not None else "")
        if self.expected is None:
            text = f"{self.output} is {self.actual} {when}, where a check fails; the testbench gives no expected value"
        else:
            text = f"{self.output} is {self.actual}, expected {self.expected} {when}"
        if self.mismatches:
            of = f" of {self.samples}" if self.samples else ""
            one = self.mismatches == 1
            text += f"; {self.mismatches}{of} sample{'s' * ((self.samples or self.mismatches) != 1)} differ{'s' * one}"
        return f"{text}. {self.pattern.sentence}" if self.pattern else text

    def table(self) -> str:
        return self.window.table()

    def as_json(self) -> dict[str, object]:
        return FailureInfo.of(self).as_json()


@dataclass(frozen=True)
class Explanation:
    failures: tuple[Failure, ...]
    """One for each failing output, earliest first."""
    module: str
    """The design's name."""
    elsewhere: Suspect | None = None
    """The first suspect, if the fault clearly lies in another module than the design's."""
    trace: Trace = field(default_factory=Trace, repr=False)
    private: frozenset[Path] = frozenset()
    """The testbench's files, which a model may not see even where the design uses a module of theirs."""

    def diagnostics(self) -> tuple[Diagnostic, ...]:
        found = []
        for failure in self.failures:
            first, *others = failure.suspects
            related = [(other.place, f"Also suspect: {_quoted(other, 80)}") for other in others[:_RELATED_SUSPECTS]]
            related += [(failure.check, "The check that fails")] if failure.check else []
            found.append(Diagnostic(first.place, "error", "mismatch", failure.message, tuple(related)))
        return tuple(found)

    def feedback(self) -> str:
        """For a model, in at most about 500 tokens. It quotes the design and nothing else."""
        for detail in (4, 3, 2, 1):
            if len(_TOKEN.findall(text := self._feedback(detail))) <= _FEEDBACK_TOKENS:
                return text
        return "".join(_TOKEN.findall(self._feedback(0))[:_FEEDBACK_TOKENS])

    def _feedback(self, detail: int) -> str:
        first, *later = self.failures
        lines = [f"First mismatch: {first.message}"]
        if detail:
            table = first.window.table(before=detail + 2, after=detail // 3, signals=2 * detail, characters=80)
            lines += ["Values just before each time (^ marks the mismatch):", table]
        lines.append("Statements that led to it, most suspect first:")
        lines += [f"- {self._named(suspect, 60 + 30 * detail)}" for suspect in first.suspects[: max(3, detail)]]
        for failure in later[: detail // 2 + 1]:
            lines.append(f"Also: {failure.message}")
            if failure.suspects[0].place != first.suspects[0].place:
                lines.append(f"- {self._named(failure.suspects[0], 40 + 20 * detail)}")
        if rest := [failure.output for failure in later[detail // 2 + 1 :]]:
            lines.append(f"Also wrong: {', '.join(rest[:6])}" + (f" and {len(rest) - 6} more" if rest[6:] else ""))
        return "\n".join(lines)

    def _named(self, suspect: Suspect, characters: int) -> str:
        if suspect.place.file in self.private:
            return f"a statement in module {suspect.module}"
        where = f" (in module {suspect.module})" if suspect.module != self.module else ""
        return f"`{_quoted(suspect, characters)}`{where}"

    def as_json(self) -> dict[str, object]:
        return ExplanationInfo.of(self).as_json()


def _quoted(suspect: Suspect, characters: int) -> str:
    return shortened(" ".join(scanner.without_comments(suspect.text).split()), characters)


def explanation_applied(verdict: Verdict, explanation: Explanation | None) -> Verdict:
    if explanation is None or not explanation.failures:
        return verdict
    others = (diagnostic for diagnostic in verdict.diagnostics if diagnostic.code != "mismatch")
    return replace(verdict, diagnostics=(*explanation.diagnostics(), *others))


def suspect_outside(explanation: Explanation | None) -> Suspect | None:
    """The first suspect, if it is in another module than the design's, however narrowly it leads."""
    first = explanation.failures[0].suspects[0] if explanation and explanation.failures else None
    return first if explanation and first and first.module != explanation.module else None
