"""The tests of a project, and their results together."""

from dataclasses import dataclass

from autochip_lsp.results.commands import CheckResult, ListedTest
from autochip_lsp.results.result import Result
from autochip_lsp.results.verdict import VerdictInfo


@dataclass(frozen=True, kw_only=True)
class Listing(Result):
    tests: list[ListedTest]


@dataclass(frozen=True, kw_only=True)
class FolderEntry(CheckResult):
    """The result of one of a folder's tests."""

    test: ListedTest
    label: str
    """The verdict in two or three words."""
    seconds: float
    """How long it took when it last ran."""
    cached: bool = False
    """Whether the result was reused, since none of its inputs had changed."""
    output: str = ""
    """The start and the end of what the tools printed, for a test that does not pass."""


@dataclass(frozen=True, kw_only=True)
class FolderResult(VerdictInfo):
    """Every test in a folder. The verdict is the worst one, and `diagnostics` are the errors of all."""

    folder: str
    summary: str
    results: list[FolderEntry]

    def __bool__(self) -> bool:
        return self.passed
