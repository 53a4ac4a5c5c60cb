"""What speaks for and against each statement as the cause of a failure. Every sign lies between 0 and 1."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from autochip_lsp.explain.localize.dynamic_slice import UNSET
from autochip_lsp.explain.localize.replay import Seen, TraceReplay
from autochip_lsp.explain.localize.static_features import oddities
from autochip_lsp.explain.localize.width_features import loses_bits, misfits
from autochip_lsp.rtl.interpreter.evaluation_cache import Use
from autochip_lsp.rtl.ir import four_state

Features = dict[str, float]
_LEVELS = 8
_USES_CHECKED = 8


def _members(mask: int) -> Iterator[int]:
    return (position for position, bit in enumerate(reversed(f"{mask:b}")) if bit == "1")


class Evidence:
    def __init__(self, replay: TraceReplay, failure: Seen) -> None:
        self.replay, self.failure = replay, failure
        self.circuit, self.uses, self.first = replay.observation.circuit, replay.evaluations.uses, replay.tracer.first
        self.masks: dict[int, int] = defaultdict(int)
        """All the uses of each statement that ran."""
        for use in self.first:
            self.masks[self.uses[use].statement] |= 1 << use
        self.passes = [seen for seen in replay.seen if not seen.wrong]
        self.onsets = list(_onsets(replay.seen))
        self.passed = _counted([seen.why for seen in self.passes])
        self.passed_before = _counted([seen.why for seen in self.passes if seen.sample <= failure.sample])
        self.failed = _counted([seen.why for seen in self.onsets])
        self.involved: dict[int, list[int]] = defaultdict(list)
        """The statements that led to the failure, each with its uses that did, the least proven first."""
        for use in sorted(_members(failure.why), key=self._proof):
            self.involved[self.uses[use].statement].append(use)
        self.unknown = not four_state.known(replay.stretch.samples[failure.sample].values[failure.output])
        unset = (self.uses[use] for uses in self.involved.values() for use in uses)
        self.unset = [use.target for use in unset if use.bits == UNSET and use.target is not None]
        """The variables that were read on the way before anything had written them."""
        self.needed = {v for one in self.involved for site in self.circuit.sites_of[one] for v in site.reads}
        """Those that were read on the way, and the output."""
        self.needed.add(replay.outputs[failure.output][0])

    def signs(self) -> dict[int, Features]:
        circuit, unset = self.circuit, set(self.unset if self.unknown else ())
        cone = circuit.cone(self.replay.outputs[self.failure.output][0])
        found: dict[int, Features] = {n: {s.kind: 1.0} for n, s in enumerate(circuit.statements)}
        for process in circuit.processes:
            if process.event is not None and cone.intersection(process.writes):
                found[process.event]["cone"] = 1
                found[process.event]["event of the unset"] = not unset.isdisjoint(process.writes)
        for statement, sign in (*oddities(circuit), *misfits(circuit, self.replay.evaluations.overruns, cone)):
            found[statement][sign] = 1
        for number, source in enumerate(circuit.statements):
            if source.kind != "declaration":
                found[number]["length"] = min(math.log2(1 + (source.end - source.start) / 10) / 4, 1)
        values = Counter((circuit.statements[u.statement].module, u.bits) for u in self._ran("parameter"))
        for use in self._ran("parameter"):
            found[use.statement]["same value"] = values[circuit.statements[use.statement].module, use.bits] > 1
        matched = {use.statement for use in self._ran("label") if use.bits == "1"}
        for site in circuit.sites:
            signs, written = found[site.statement], {target.variable for target in site.targets}
            if written & cone or (not written and cone.issuperset(site.reads)):
                signs["cone"] = 1
            if site.statement not in self.masks:
                signs["never ran"] = 1
            elif "label" in signs and site.statement not in matched:
                signs["never matched"] = 1
            signs["operands"] = min(len(site.reads), 4) / 4
        for statement, uses in self.involved.items():
            found[statement] |= self._of_involved(statement, uses)
            if (declaration := self._too_narrow(statement, uses)) is not None:
                found[declaration]["loses bits"] = 1
        return found

    def _too_narrow(self, statement: int, uses: Sequence[int]) -> int | None:
        """The declaration of a variable that lost a bit on the way to the failure, in a use that never passed."""
        unproven = {use for use in uses[:_USES_CHECKED] if not _count(self.passed, use)}
        runs = {run.outcome.use: run for run in self.replay.tracer.runs[statement] if run.outcome.use in unproven}
        lossy = next(filter(loses_bits, runs.values()), None)
        return lossy and self.circuit.variables[lossy.site.targets[0].variable].declaration

    def _ran(self, kind: str) -> list[Use]:
        return [self.uses[use] for use in self.first if self.circuit.statements[self.uses[use].statement].kind == kind]

    def _proof(self, use: int) -> tuple[int, int]:
        return _count(self.passed_before, use), -self.first[use]

    def _of_involved(self, statement: int, uses: Sequence[int]) -> Features:
        mask, best = self.masks[statement], self.uses[uses[0]]
        if best.bits == UNSET:
            return {"unset": float(self.unknown)}
        failed = sum(bool(seen.why & mask) for seen in self.onsets)
        passed = [seen.sample for seen in self.passes if seen.why & mask]
        before = sum(sample <= self.failure.sample for sample in passed)
        ratios = (
            _count(self.failed, use) / (_count(self.failed, use) + _count(self.passed, use) or 1) for use in uses[:50]
        )
        return {
            "involved": 1,
            "in failures": failed / len(self.onsets),
            "in all failures": failed == len(self.onsets),
            "in passes": len(passed) / max(len(self.passes), 1),
            "spectrum": failed / math.sqrt(len(self.onsets) * (failed + len(passed))) if failed else 0,
            "in right bits": bool(mask & self.failure.right),
            "only in wrong bits": bool(self.failure.right and mask & self.failure.why & ~self.failure.right),
            "passes X on": self.unknown and any(not four_state.known("".join(self.uses[use].context)) for use in uses),
            "copy": all(self.uses[use].context == (self.uses[use].bits,) for use in uses) and len(best.bits) > 1,
            "new statement": 1 / (1 + before),
            "new use": 1 / (1 + _count(self.passed_before, uses[0])),
            "recent use": 1 / (1 + (self.failure.moment - max(self.first[use] for use in uses)) / 2),
            "use fails": max(ratios),
            "makes unknown": self.unknown
            and any(
                not four_state.known(self.uses[u].bits) and four_state.known("".join(self.uses[u].context))
                for u in uses
            ),
        }


def _onsets(seen: Sequence[Seen]) -> Iterator[Seen]:
    """The first of each run of failures. Later ones may only follow from a state that is already wrong."""
    wrong: set[str] = set()
    for one in seen:
        if one.wrong and one.output not in wrong:
            yield one
        (wrong.add if one.wrong else wrong.discard)(one.output)


def _counted(masks: Sequence[int]) -> list[int]:
    """Entry n has the uses that are in more than n of the masks."""
    levels = [0] * _LEVELS
    for mask in masks:
        for level in range(_LEVELS):
            levels[level], mask = levels[level] | mask, levels[level] & mask
    return levels


def _count(levels: Sequence[int], use: int) -> int:
    return sum(level >> use & 1 for level in levels)
