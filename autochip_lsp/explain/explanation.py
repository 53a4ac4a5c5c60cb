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
from autochip_lsp.text.tokens import count_tokens, first_tokens
from autochip_lsp.verilog import scanner

PatternKind = Literal[
    "early", "late", "inverted", "never-reset", "undriven", "unknown", "reset", "bits", "stuck", "offset", "short-file"
]
_FEEDBACK_TOKENS = 500
_RELATED_SUSPECTS = 3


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
    numbers: tuple[int, ...] = field(default=(), repr=False, compare=False)
    """Constants with which it was seen to pass in the model. They only steer local repair."""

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
    confident: bool = False
    """Whether the first suspect is sure enough for an error on its line."""
    kind: Literal["mismatch", "hang", "loop"] = "mismatch"
    """For a hang, `output` is what the testbench waits for, and `time` when that last changed."""
    summary: str = ""
    """The message, where no single output's value tells the failure."""
    is_open: bool = False
    """Edits were tried on the whole test of a large design, and none removed the failure."""
    declaration: Place | None = None
    """Of the output."""
    lesser: tuple[Suspect, ...] = field(default=(), repr=False, compare=False)
    """The suspects after the first dozen, which only steer local repair."""

    @property
    def message(self) -> str:
        if self.summary:
            return self.summary
        when = f"at t={self.time}" + (f" (cycle {self.cycle})" if self.cycle is not None else "")
        if self.expected is None:
            text = f"{self.output} is {self.actual} {when}, where a check fails; the testbench gives no expected value"
        else:
            text = f"{self.output} is {self.actual}, expected {self.expected} {when}"
        if self.mismatches:
            of = f" of {self.samples}" if self.samples else ""
            noun = "sample" if (self.samples or self.mismatches) == 1 else "samples"
            text += f"; {self.mismatches}{of} {noun} {'differs' if self.mismatches == 1 else 'differ'}"
        return f"{text}. {self.pattern.sentence}" if self.pattern else text

    @property
    def places(self) -> list[Place]:
        """Where its diagnostics stand."""
        others = [*(one.place for one in self.suspects[1:_RELATED_SUSPECTS]), self.declaration, self.check]
        return [self.suspects[0].place, *([] if self.confident else filter(None, others))]

    def table(self) -> str:
        return self.window.table() if self.window.columns else ""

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
    limits: tuple[str, ...] = ()
    """Why the failure could not be followed all the way, if it could not."""

    def diagnostics(self, module: Place | None = None, code: str = "mismatch") -> tuple[Diagnostic, ...]:
        """Return an error for each failure, on its first suspect only if that is sure.

        Otherwise the error stands on the output and on the failing check, or else on `module`, and suspects are hints.
        """
        errors, hints = [], dict[Place, Diagnostic]()
        for failure in self.failures:
            sure, message = failure.confident, failure.message
            listed = failure.suspects[sure : sure + _RELATED_SUSPECTS]
            related = [(one.place, f"{'Also suspect' if sure else 'Suspect'}: {_quoted(one, 80)}") for one in listed]
            at_check = "The testbench waits here" if failure.kind == "hang" else "The check that fails"
            related += [(failure.check, at_check)] if failure.check else []
            unsure = failure.declaration or module or failure.check or failure.suspects[0].place
            errors.append(
                Diagnostic(failure.suspects[0].place if sure else unsure, "error", code, message, tuple(related))
            )
            if not sure and failure is self.failures[0]:
                if failure.declaration and failure.check and failure.check.file in self.private:
                    errors.append(Diagnostic(failure.check, "error", code, message, tuple(related[:-1])))
                for rank, one in enumerate(listed, 1):
                    told = (
                        f"Suspect {rank} of {len(listed)} for the failing test, with {one.score:.0%} of the suspicion."
                    )
                    hints[one.place] = Diagnostic(one.place, "hint", "suspect", told)
        where = errors[0].place
        notes = [
            Diagnostic(where, "information", "not-traced", f"The suspects are rough, as {note}.")
            for note in self.limits
        ]
        return *errors, *hints.values(), *notes

    def feedback(self) -> str:
        """For a model, in at most about 500 tokens. It quotes the design and nothing else."""
        for detail in (4, 3, 2, 1):
            if count_tokens(text := self._feedback(detail)) <= _FEEDBACK_TOKENS:
                return text
        return first_tokens(self._feedback(0), _FEEDBACK_TOKENS)

    def _feedback(self, detail: int) -> str:
        first, *later = self.failures
        lines = [f"First mismatch: {first.message}" if first.kind == "mismatch" else first.message]
        if detail and first.window.columns:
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
    told = [one for one in verdict.diagnostics if one.code == "mismatch" or one.code.startswith("limit-")]
    anchor, code = (told[0].place, told[0].code) if told else (None, "mismatch")
    others = (diagnostic for diagnostic in verdict.diagnostics if diagnostic not in told)
    found = [_with_own_words(one, explanation.failures[0], verdict) for one in explanation.diagnostics(anchor, code)]
    return replace(verdict, diagnostics=(*found, *others))


def _with_own_words(error: Diagnostic, failure: Failure, verdict: Verdict) -> Diagnostic:
    """Tie an error to the testbench's first message: quote it on the check, and give our decimals in its hex."""
    printed = next(iter(verdict.failures), "")
    if error.message != failure.message or not printed or printed not in verdict.simulator_output:
        return error
    if error.place == failure.check:
        return replace(error, message=f"{error.message.rstrip('.')}. It printed: {shortened(printed, 120)}")
    values = [int(one) for one in (failure.actual, failure.expected or "") if one.isdigit()]
    in_hex = len(values) == 2 and all(re.search(rf"(?i)(?<![\da-f])0*{one:x}\b", printed) for one in values)
    if in_hex and max(values) > 9:
        return replace(error, message=f"{error.message.rstrip('.')}. In hex: {values[0]:x}, expected {values[1]:x}.")
    return error


def suspect_outside(explanation: Explanation | None) -> Suspect | None:
    """The first suspect, if it is in another module than the design's, however narrowly it leads."""
    first = explanation.failures[0].suspects[0] if explanation and explanation.failures else None
    return first if explanation and first and first.module != explanation.module else None
