"""Why a design fails its testbench."""

from dataclasses import dataclass, field

from autochip_lsp.results.result import Result
from autochip_lsp.results.verdict import PlaceInfo


@dataclass(frozen=True, kw_only=True)
class SuspectInfo(PlaceInfo):
    module: str
    text: str
    score: float
    """Its share of the suspicion, from 0 to 1."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "score", round(self.score, 3))


@dataclass(frozen=True, kw_only=True)
class PatternInfo(Result):
    kind: str
    sentence: str


@dataclass(frozen=True, kw_only=True)
class ColumnInfo(Result):
    time: float
    cycle: int | None


@dataclass(frozen=True, kw_only=True)
class RowInfo(Result):
    name: str
    role: str
    width: int
    values: list[str]


@dataclass(frozen=True, kw_only=True)
class WindowInfo(Result):
    """The signals around a failure. Each column has the values just before its time."""

    columns: list[ColumnInfo]
    failing: int
    rows: list[RowInfo]


@dataclass(frozen=True, kw_only=True)
class FailureInfo(Result):
    """The first time that one output is wrong."""

    output: str
    time: float
    cycle: int | None
    actual: str
    expected: str | None
    mismatches: int | None
    samples: int | None
    message: str
    pattern: PatternInfo | None
    suspects: list[SuspectInfo]
    """Most suspect first."""
    check: PlaceInfo | None
    window: WindowInfo
    confident: bool = False
    """Whether the first suspect is sure enough for an error on its line."""
    kind: str = "mismatch"
    """`mismatch`, `hang` or `loop`."""


@dataclass(frozen=True, kw_only=True)
class ChangeInfo(PlaceInfo):
    """A statement as it was and as it is. One of the two is empty where it was added or removed."""

    old: str
    new: str


@dataclass(frozen=True, kw_only=True)
class PartingInfo(Result):
    """The first signal to differ between the run that passes and the one that fails."""

    signal: str
    time: float
    old: str
    new: str


@dataclass(frozen=True, kw_only=True)
class HistoryInfo(Result):
    """What the last version that passed tells of a failure."""

    since: str | None
    """That version, in words. Null if there is none."""
    commit: str | None
    note: str
    """Why there is none."""
    changes: list[ChangeInfo]
    """Undoing these passes the test."""
    harmless: int
    """How many other statements have changed."""
    parting: PartingInfo | None


@dataclass(frozen=True, kw_only=True)
class ExplanationInfo(Result):
    module: str
    failures: list[FailureInfo]
    """One for each failing output, earliest first."""
    elsewhere: SuspectInfo | None
    """The first suspect, if the fault clearly lies in another module."""
    limits: list[str] = field(default_factory=list)
    """Why the failure could not be followed all the way, if it could not."""
