"""From results to the figures of each arm, with their uncertainty."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from autochip_lsp.bench.results import TaskResult, total

_Z = 1.959964


@dataclass(frozen=True)
class Share:
    hits: int
    count: int

    @property
    def rate(self) -> float:
        return self.hits / self.count if self.count else 0.0

    @property
    def interval(self) -> tuple[float, float]:
        """The Wilson interval at 95%, which stays sound for few tasks and for rates near 0 or 1."""
        if not self.count:
            return 0.0, 1.0
        n, p = self.count, self.rate
        centre, spread = p + _Z**2 / (2 * n), _Z * math.sqrt(p * (1 - p) / n + _Z**2 / (4 * n * n))
        return max(0.0, (centre - spread) / (1 + _Z**2 / n)), min(1.0, (centre + spread) / (1 + _Z**2 / n))

    @property
    def percent(self) -> str:
        low, high = self.interval
        return f"{self.rate:.1%} ({low * 100:.0f}–{high * 100:.0f})"


@dataclass(frozen=True)
class Paired:
    """Two arms on the tasks that both have run."""

    tasks: int
    gained: int
    lost: int
    p: float
    """Of a split at least this uneven, were the arms equally good: the exact sign test, two-sided."""


def paired(gained: int, lost: int, tasks: int) -> Paired:
    tail = sum(math.comb(gained + lost, n) for n in range(min(gained, lost) + 1))
    return Paired(tasks, gained, lost, min(1.0, 2 * tail / (1 << gained + lost)))


@dataclass(frozen=True)
class ArmResult:
    """How one arm did."""

    id: str
    label: str
    definition: Mapping[str, Any]
    results: Sequence[TaskResult]

    @property
    def solved(self) -> Share:
        return _solved(self.results)

    @property
    def replies(self) -> int:
        return sum(result.queries for result in self.results)

    @property
    def tokens(self) -> int:
        return sum(result.input_tokens + result.output_tokens for result in self.results)

    @property
    def dollars(self) -> float | None:
        return total(result.cost_usd for result in self.results)

    @property
    def estimated(self) -> bool:
        return any(result.cost_estimated for result in self.results)

    @property
    def cost(self) -> str:
        return money(self.dollars) + (" (estimate)" if self.estimated and self.dollars else "")

    @property
    def by_category(self) -> dict[str, Share]:
        groups = defaultdict(list)
        for result in self.results:
            groups[result.category].append(result)
        return {category: _solved(results) for category, results in groups.items()}

    @property
    def escalated(self) -> list[TaskResult] | None:
        """The searches that went beyond the first model; None if there is only one."""
        first, *others = self.definition["models"] or [""]
        return [r for r in self.results if set(r.queries_by_model) & set(others) - {first}] if others else None

    def against(self, other: "ArmResult") -> Paired:
        theirs = {result.task: result.solved for result in other.results}
        both = [(result.solved, theirs[result.task]) for result in self.results if result.task in theirs]
        return paired(both.count((True, False)), both.count((False, True)), len(both))


def arm_results(arms: Mapping[str, Mapping[str, Any]], results: Iterable[TaskResult]) -> list[ArmResult]:
    """Return the figures of each arm that has results, under labels that differ."""
    groups: dict[str, list[TaskResult]] = {arm: [] for arm in arms}
    for result in results:
        groups[result.arm].append(result)
    labels = [arm["label"] for arm in arms.values()]
    return [
        ArmResult(name, arm["label"] + (f" [{name[-8:]}]" if labels.count(arm["label"]) > 1 else ""), arm, groups[name])
        for name, arm in arms.items()
        if groups[name]
    ]


def pareto(points: Sequence[tuple[float, float]]) -> list[int]:
    """Return the indices, by rising cost, of the (cost, success) points that no other point dominates."""
    front: list[int] = []
    for index in sorted(range(len(points)), key=lambda index: (points[index][0], -points[index][1])):
        if not front or points[index][1] > points[front[-1]][1] or points[index] == points[front[-1]]:
            front.append(index)
    return front


def money(dollars: float | None) -> str:
    if dollars is None:
        return "unknown"
    return f"${dollars:,.2f}" if dollars >= 0.1 or not dollars else f"${dollars:.4f}"


def summary(arms: Sequence[ArmResult]) -> dict[str, Any]:
    """Return the totals over all arms, and each arm's own."""
    by_id = {arm.id: arm for arm in arms}

    def one(arm: ArmResult) -> dict[str, Any]:
        baseline, escalated = by_id.get(arm.definition["baseline"]), arm.escalated
        return {
            "id": arm.id,
            **arm.definition,
            **_totals(arm.results),
            "interval": [round(end, 4) for end in arm.solved.interval],
            "categories": {name: {"solved": s.hits, "tasks": s.count} for name, s in arm.by_category.items() if name},
            "needed_strong_model": None if escalated is None else len(escalated),
            "against_baseline": baseline and asdict(arm.against(baseline)),
        }

    return _totals([result for arm in arms for result in arm.results]) | {"arms": [one(arm) for arm in arms]}


def _solved(results: Sequence[TaskResult]) -> Share:
    return Share(sum(result.solved for result in results), len(results))


def _totals(results: Sequence[TaskResult]) -> dict[str, Any]:
    return {
        "tasks": len(results),
        "solved": sum(result.solved for result in results),
        "solved_on_fresh_stimulus": sum(result.solved and result.stimulus != "stock-only" for result in results),
        "solved_without_repair": sum(result.solved_without_repair is True for result in results),
        "unknown_without_repair": sum(result.solved_without_repair is None for result in results),
        "queries": sum(result.queries for result in results),
        "input_tokens": sum(result.input_tokens for result in results),
        "output_tokens": sum(result.output_tokens for result in results),
        "cost_usd": total(result.cost_usd for result in results),
        "cost_estimated": any(result.cost_estimated for result in results),
    }
