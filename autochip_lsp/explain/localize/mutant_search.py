"""Asking of each suspect: would a small edit of its text make the failure go, and break nothing else?"""

import heapq
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import reduce
from operator import or_
from typing import NamedTuple

from autochip_lsp.cancel import Cancel
from autochip_lsp.explain.localize.dynamic_slice import Execution
from autochip_lsp.explain.localize.mutant_effect import Attempts, Effect
from autochip_lsp.explain.localize.mutants import Editor, TermMutation, shape
from autochip_lsp.explain.localize.spectrum_features import Evidence
from autochip_lsp.rtl.interpreter.scheduler import Perturbation
from autochip_lsp.rtl.ir.netlist import StatementInstance

_MAX_SUSPECTS = 100
_LATEST_RUNS = 3
_DISTINCT_RUNS = 10
_RUN_UP = 8
_COMPILING_WORK = 20
# The part of the work that goes to finding rivals of a cure.
_RIVALS = 0.07
_RANK_COST = 0.6
_WORK_COST = 8


class Cure(NamedTuple):
    """An edit that was tried, whether or not it worked."""

    change: Perturbation
    cost: float
    effect: Effect


class _Candidate(NamedTuple):
    edit: TermMutation
    sites: Sequence[StatementInstance]
    runs: Sequence[Execution]
    """Those of the sites that may have led to the failure."""


def find_cures(
    evidence: Evidence, attempts: Attempts, suspects: Sequence[int], work: int, cancel: Cancel
) -> dict[int, list[Cure]]:
    """The likeliest edits of the likeliest of `suspects` go first, until `work` ends. Each has all that were tried."""
    evaluations, cures = evidence.replay.evaluations, defaultdict[int, list[Cure]](list)
    end = evaluations.work + work
    # A flag that comes at the wrong time makes the testbench look at a value that is not ready.
    causes = evidence.replay.views[evidence.failure.sample].causes
    why = reduce(or_, (causes[flag] for flag in attempts.flags), evidence.failure.why)
    queues = {one: _ordered(evidence, one, why & evidence.masks[one]) for one in suspects[:_MAX_SUSPECTS]}
    handicaps = {statement: _RANK_COST * math.log(rank) for rank, statement in enumerate(queues, 1)}
    waiting: list[tuple[float, int, _Candidate | None]] = [(handicaps[one], one, None) for one in queues]
    while waiting and evaluations.work < end:
        cancel.check()
        (_, statement, candidate), begun = heapq.heappop(waiting), evaluations.work
        if candidate is not None:
            cures[statement].append(cure := _tried(attempts, candidate))
            if cure.effect.convincing:
                end = min(end, evaluations.work + int(work * _RIVALS))
            if cure.effect.perfect:
                continue
        # A statement whose edits are slow to try must not starve the others.
        handicaps[statement] += _WORK_COST * (evaluations.work - begun) / work
        if (candidate := next(queues[statement], None)) is not None:
            heapq.heappush(waiting, (handicaps[statement] + candidate.edit.cost, statement, candidate))
    return cures


def _ordered(evidence: Evidence, statement: int, involved: int) -> Iterator[_Candidate]:
    """With no use in the mask `involved`, it can only be at fault for not writing something else."""
    alike: dict[object, list[StatementInstance]] = defaultdict(list)
    for site in evidence.circuit.sites_of[statement]:
        alike[shape(site)].append(site)
    groups = [(sites, runs) for sites in alike.values() if (runs := _runs(evidence, sites, involved))]
    editors = [Editor(evidence.circuit, runs[0].site, evidence.needed, evidence.unset) for _, runs in groups]
    for tier in [(Editor.of_targets, Editor.of_value), (Editor.further,)] if involved else [(Editor.of_targets,)]:
        found = [
            _Candidate(edit, *group)
            for editor, group in zip(editors, groups, strict=True)
            for edits in tier
            for edit in edits(editor)
        ]
        evidence.replay.evaluations.work += len(found)
        yield from sorted(found, key=lambda candidate: candidate.edit.cost)


def _runs(evidence: Evidence, sites: Sequence[StatementInstance], involved: int) -> list[Execution]:
    """Latest first."""
    failure, own = evidence.failure, set(sites)
    runs = evidence.replay.tracer.runs[sites[0].statement]
    runs = [run for run in reversed(runs) if run.moment <= failure.moment and run.site in own]
    runs = [run for run in runs if involved >> run.outcome.use & 1] or runs[:_LATEST_RUNS]
    distinct: dict[int, Execution] = {}
    for run in runs[_LATEST_RUNS:]:
        distinct.setdefault(run.outcome.use, run)
    return [*runs[:_LATEST_RUNS], *list(distinct.values())[:_DISTINCT_RUNS]]


def _tried(attempts: Attempts, candidate: _Candidate) -> Cure:
    replay, (edit, sites, runs) = attempts.replay, candidate
    evaluations, edited = replay.evaluations, dict[StatementInstance, StatementInstance]()

    def edited_site(site: StatementInstance) -> StatementInstance:
        if site not in edited:
            edited[site] = edit.applied(site)
            evaluations.work += _COMPILING_WORK + 2 * len(site.reads)
        return edited[site]

    def differs(run: Execution) -> bool:
        outcome = evaluations.evaluate(edited_site(run.site), run.values)
        return (outcome.bits, outcome.stores) != (run.outcome.bits, run.outcome.stores)

    earliest = next((run.moment for run in reversed(runs) if differs(run)), None)
    statement, circuit = sites[0].statement, evaluations.circuit
    if earliest is None:
        return Cure(Perturbation(statement), edit.cost, Effect())
    change = Perturbation(statement, sites={site: edited_site(site) for site in sites})
    # Unless the replay begins anew, the old target of a combinational assignment keeps what it was given.
    anew = edit.route[0] > 0 and circuit.processes[circuit.sites[sites[0]]].waits_on
    since = None if anew else replay.tracer.runs[statement][0].moment
    return Cure(change, edit.cost, attempts.effect(change, since, min(earliest, attempts.failure.moment - _RUN_UP)))
