"""Verdicts, diagnostics and errors."""

from dataclasses import dataclass, field
from typing import Literal, Self

from autochip_lsp.results.result import Result

Severity = Literal["error", "warning", "information", "hint"]
Status = Literal[
    "pass",
    "mismatch",
    "compile-error",
    "no-module",
    "rejected",
    "timeout",
    "no-testbench",
    "no-verdict",
    "testbench-error",
]
SETUP_STATUSES: tuple[Status, ...] = ("no-testbench", "no-verdict", "testbench-error")


@dataclass(frozen=True, kw_only=True)
class PlaceInfo(Result):
    """A range in a file. Lines and columns count from 1, columns in characters, and the end is exclusive."""

    file: str
    line: int
    column: int
    end_line: int
    end_column: int


@dataclass(frozen=True, kw_only=True)
class RelatedInfo(Result):
    file: str
    line: int
    column: int
    message: str

    @classmethod
    def of(cls, *sources: object, **given: object) -> Self:
        """Build it as `Result.of` does, or from a pair of a place and its message."""
        match sources:
            case [(place, str(message))]:
                return super().of(place, message=message)
        return super().of(*sources, **given)


@dataclass(frozen=True, kw_only=True)
class DiagnosticInfo(PlaceInfo):
    severity: Severity
    code: str
    message: str
    related: list[RelatedInfo]


@dataclass(frozen=True, kw_only=True)
class CaseInfo(Result):
    """The result of one cocotb test."""

    name: str
    outcome: Literal["passed", "failed", "skipped", "unfinished"]
    message: str
    place: PlaceInfo | None
    """The line of Python where it failed."""


@dataclass(frozen=True, kw_only=True)
class VerdictInfo(Result):
    status: Status
    score: float
    """1 only for a pass."""
    mismatches: int | None
    samples: int | None
    diagnostics: list[DiagnosticInfo]
    reason: str = ""
    """What the verdict rests on, such as how many checks ran and where the test ended."""

    @property
    def passed(self) -> bool:
        return self.status == "pass"


@dataclass(frozen=True, kw_only=True)
class SetupFailure(Result):
    """Something that the user has to fix first, in the shape of a verdict."""

    status: Literal["setup-error"] = "setup-error"
    score: None = None
    mismatches: None = None
    samples: None = None
    diagnostics: list[DiagnosticInfo] = field(default_factory=list)
    code: str
    message: str
    """The cause and the cure."""


def exit_status(status: str) -> int:
    """Return 0 for a pass, 2 where the set-up has to be fixed first, and 1 for any other failure."""
    return 0 if status == "pass" else 2 if status in (*SETUP_STATUSES, "setup-error") else 1
