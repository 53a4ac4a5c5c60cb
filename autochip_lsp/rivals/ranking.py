"""Group fixes by how they behave, and estimate for each group the chance that it is the one that was meant."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from autochip_lsp.design.patch import Patch
from autochip_lsp.judge.playback import Subject, Trace
from autochip_lsp.repair.suspicion import Line
from autochip_lsp.rivals import weights
from autochip_lsp.rivals.choice import Fix
from autochip_lsp.rivals.evidence import Clue
from autochip_lsp.rivals.stimulus import Episodes


@dataclass(eq=False)
class Contender:
    """A patch that seems to pass. It has a `fix` once the judge has confirmed that."""

    patch: Patch
    modules: Mapping[str, str]
    """The new text of each module that it changes."""
    evidence: list[Clue]
    steps: tuple[str, ...] = ()
    author: str = ""
    lines: frozenset[Line] = frozenset()
    """Those of the user's text that it changes."""
    fix: Fix | None = None
    observed: list[Clue] = field(default_factory=list)
    """Evidence from its behaviour beside that of its rivals."""
    covered: int = 0
    """How many statements the test runs with it, or 0 if that is not known."""

    @property
    def is_second_edit(self) -> bool:
        """It is another fix with one more edit, which the testbench does not need."""
        return any(clue.feature == "second-fault" for clue in self.evidence)

    @property
    def score(self) -> float:
        return score_of([*self.evidence, *self.observed], weights.OF_A_FIX)


@dataclass(frozen=True)
class Comparison:
    """The fixes, played side by side on one stimulus."""

    groups: list[list[Contender]]
    none: list[Clue]
    """Evidence on whether the right fix is among them at all."""
    subject: Subject | None = None
    stimulus: Episodes = Episodes((), ())  # noqa: RUF009 (frozen)
    traces: dict[Contender | None, Trace] | None = None
    """The user's own design is under None."""


def score_of(evidence: Iterable[Clue], table: Mapping[str, float]) -> float:
    return sum(table[piece.feature] * piece.value for piece in evidence)


def chances(scores: Sequence[float], none: float) -> list[float]:
    """Return each behaviour's chance of being right. What is left to 1 is the chance that none is."""
    top = max([*scores, none])
    odds = [math.exp(score - top) for score in (*scores, none)]
    return [odd / sum(odds) for odd in odds[:-1]]


def grouped(contenders: Sequence[Contender], traces: Sequence[Trace | None]) -> list[list[Contender]]:
    """Return the groups that behave alike, each with its likeliest member first, and the likeliest group first."""
    groups: dict[tuple[str, ...] | None, list[Contender]] = {}
    for contender, trace in sorted(zip(contenders, traces, strict=True), key=lambda pair: -pair[0].score):
        groups.setdefault(None if trace is None else tuple(trace), []).append(contender)
    return list(groups.values())


def by_line(group: Sequence[Contender]) -> list[list[Contender]]:
    """Split a group by the lines that its fixes change. Those of one line are more often one fix in other words."""
    groups: dict[frozenset[Line], list[Contender]] = {}
    for contender in group:
        groups.setdefault(contender.lines, []).append(contender)
    return list(groups.values())


def observe(subject: Subject, own: Trace | None, traces: Sequence[Trace | None]) -> list[list[Clue]]:
    """Return evidence from each fix's trace, beside the others' and the trace of the user's own design."""
    before, keys = _columns(own or ()), [tuple(trace or ()) for trace in traces]
    seen = {key: _Summary.of(_columns(key), before) for key in dict.fromkeys(keys) if key}
    return [list(seen[key].evidence(subject, list(seen.values()))) if key else [] for key in keys]


def left_out(contender: Contender, rivals: Sequence[Contender]) -> list[Clue]:
    """Return a clue against a fix with which the test runs less code. It was written to exercise the right design."""
    missed = max(rival.covered for rival in rivals) - contender.covered
    return [Clue("less-coverage", math.log1p(missed))] if contender.covered and missed else []


def _columns(trace: Sequence[str]) -> list[tuple[str, ...]]:
    return list(zip(*map(str.split, trace), strict=True))


@dataclass(frozen=True)
class _Summary:
    changed: list[int]
    """For each output, the samples in which it differs from a known value of the user's design."""
    values: list[int]
    values_before: list[int]
    unknowns: int

    @staticmethod
    def of(outputs: Sequence[Sequence[str]], own: Sequence[Sequence[str]]) -> "_Summary":
        pairs = list(zip(outputs, own or outputs, strict=True))
        return _Summary(
            [sum(a != b and b.isdigit() for a, b in zip(new, old, strict=True)) for new, old in pairs],
            [sum(map(str.isdigit, set(new))) for new, _ in pairs],
            [sum(map(str.isdigit, set(old))) for _, old in pairs],
            sum("x" in bits for new in outputs for bits in new),
        )

    def evidence(self, subject: Subject, rivals: Sequence["_Summary"]) -> Iterator[Clue]:
        # Every fix has to change what the test saw to be wrong. What it changes beyond that was right as far as we know.
        least = min(sum(rival.changed) for rival in rivals)
        yield Clue("behaviour-changed", math.log((sum(self.changed) + 5) / (least + 5)))
        if sum(map(bool, self.changed)) > min(sum(map(bool, rival.changed)) for rival in rivals):
            yield Clue("more-outputs")
        if self.unknowns > 1.5 * min(rival.unknowns for rival in rivals) + 10:
            yield Clue("more-unknowns", 1, "leaves outputs unknown (X) more often than another fix")
        for at, pin in enumerate(subject.shape.outputs):
            if self.values[at] <= 1 < self.values_before[at]:
                yield Clue("stuck-output", 1, f"removes a function: `{pin.name}` never changes")
                return
        if any(count < 0.7 * max(rival.values[at] for rival in rivals) for at, count in enumerate(self.values)):
            yield Clue("fewer-values")
