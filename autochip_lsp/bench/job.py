"""One search of a bench, from its task to its result."""

import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from autochip_lsp.api.models import Entry, Recording, Rung, Usage
from autochip_lsp.api.run import LOCAL, Candidate, Options, SearchResult, events, run_search
from autochip_lsp.api.sources import Project
from autochip_lsp.bench.meter import Meter, Metered
from autochip_lsp.bench.plan import Job
from autochip_lsp.bench.recorded import Replay, charge_of
from autochip_lsp.bench.results import Charge, TaskResult, total
from autochip_lsp.cancel import in_thread
from autochip_lsp.errors import SetupError

_FOR_ALL_TASKS = ("no-icarus", "no-key", "no-model", "unwritable")


class _Notes:
    """A listener that keeps what a result is made from."""

    def __init__(self) -> None:
        self.judged: dict[str, Candidate] = {}
        self.used: dict[tuple[int, int], Usage] = {}
        self._places: dict[str, tuple[int, int]] = {}

    def __call__(self, event: events.Event) -> None:
        match event:
            case events.Requested():
                self._places[event.id] = event.depth, event.index
            case events.Answered(name, str(), Usage() as usage):
                self.used[self._places[name]] = usage
            case events.Judged(candidate):
                self.judged[candidate.id] = candidate

    def owes_to_repair(self, candidate: Candidate | None) -> bool:
        while candidate is not None and candidate.author != LOCAL:
            candidate = self.judged.get(candidate.parent or "")
        return candidate is not None


async def run_job(job: Job, meter: Meter, record: Path | None = None) -> TaskResult:
    """Run one search. A `SetupError` that every task would meet is raised; any other becomes the task's result."""
    arm, task, notes, started = job.arm, job.task, _Notes(), time.monotonic()
    metered = [Rung(Metered(rung.model, meter), rung.start_depth) for rung in arm.rungs]
    outcome: SearchResult | None = None
    try:
        project = await in_thread(lambda _: task.project())
        options = Options(patient=True, raw_feedback=arm.raw_feedback)
        rungs = arm.replay.rungs(task.name) if arm.replay else metered
        outcome = await run_search(
            project, arm.settings, options, rungs=rungs, record=record or False, listeners=[notes]
        )
    except SetupError as error:
        if error.code in _FOR_ALL_TASKS or meter.charges:
            raise
        return TaskResult(task.name, arm.id, "setup-error", task.category, message=str(error))
    finally:
        seconds = round(time.monotonic() - started, 3)
        await meter.land(wait=outcome is not None)
    entries = arm.replay.entries(task.name) if arm.replay else tuple(meter.entries.values())
    charges = meter.charges
    if arm.replay:
        used = [(entry, notes.used.get((entry.depth, entry.index))) for entry in entries]
        charges = [charge_of(entry, usage, arm.settings) for entry, usage in used if usage]
    proposal = outcome.proposal
    result = TaskResult(
        task.name,
        arm.id,
        outcome.verdict.status,
        task.category,
        outcome.verdict.score,
        await _without_repair(job, project, outcome, notes, entries),
        proposal.stimulus if proposal else None,
        outcome.stop_reason,
        proposal.author if proposal else None,
        proposal.depth if proposal else None,
        seconds=seconds,
        steps=proposal.steps if proposal else (),
        module=proposal.module if proposal else None,
        scores=tuple(sorted((name, candidate.verdict.score) for name, candidate in notes.judged.items())),
        message=outcome.message or ("No reply was recorded for it." if arm.replay and not entries else ""),
    )
    return _charged(result, charges)


def _charged(result: TaskResult, charges: Sequence[Charge]) -> TaskResult:
    return replace(
        result,
        queries=len(charges),
        queries_by_model=dict(sorted(Counter(charge.model for charge in charges).items())),
        input_tokens=sum(charge.usage.input_tokens for charge in charges),
        output_tokens=sum(charge.usage.output_tokens for charge in charges),
        cost_usd=total(charge.cost for charge in charges),
        cost_estimated=any(charge.usage.estimated for charge in charges),
    )


async def _without_repair(
    job: Job, project: Project, outcome: SearchResult, notes: _Notes, entries: Sequence[Entry]
) -> bool | None:
    """Return whether the search would pass without local repair, judged for free from the replies at hand."""
    arm, settings, proposal = job.arm, job.arm.settings, outcome.proposal
    if not outcome.verdict.passed or not notes.owes_to_repair(proposal):
        return outcome.verdict.passed
    # A live reply to a prompt that showed a repaired module is not one that the other search would have had.
    rounds = {c.depth for c in notes.judged.values() if c.author != LOCAL and notes.owes_to_repair(c)}
    end = settings.depth + 1 if arm.replay else min(rounds, default=settings.depth + 1)
    fair = [entry for entry in entries if entry.depth < end and entry.index < settings.candidates]
    judged = [notes.judged.get(f"iter{entry.depth}/response{entry.index}") for entry in fair]
    if any(candidate and candidate.verdict.passed for candidate in judged):
        return True
    if None in judged:
        plain, rungs = replace(settings, repair_seconds=0.0), Replay(Recording(fair)).rungs(job.task.name)
        if (await run_search(project, plain, Options(raw_feedback=True), rungs=rungs, record=False)).verdict.passed:
            return True
    return False if not arm.rungs or len(fair) == settings.candidates * (settings.depth + 1) else None
