"""Running the search on each task of a suite."""

import asyncio
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from autochip_lsp.bench.suites import Task
from autochip_lsp.errors import SetupError
from autochip_lsp.judge import Judge
from autochip_lsp.judge.cancel import in_thread
from autochip_lsp.models import Rung
from autochip_lsp.search import events
from autochip_lsp.search.engine import Options, Search
from autochip_lsp.search.record import Record
from autochip_lsp.search.tree import LOCAL
from autochip_lsp.settings import Settings

VERSION = 1


@dataclass(frozen=True)
class Result:
    task: str
    status: str
    score: float = -1.0
    solved_without_repair: bool = False
    stimulus: str | None = None
    stop_reason: str | None = None
    queries: int = 0
    cost_usd: float | None = 0.0
    seconds: float = 0.0
    steps: tuple[str, ...] = ()
    module: str | None = None
    scores: tuple[tuple[str, float], ...] = ()
    message: str = ""
    version: int = VERSION

    @property
    def solved(self) -> bool:
        return self.status == "pass"


async def run_task(task: Task, settings: Settings, rungs: Sequence[Rung], out: Path | None) -> Result:
    started = time.monotonic()
    judged: list[events.Judged] = []
    try:
        judge = await in_thread(lambda _: Judge(task.project(), settings))
        listeners: list[events.Listener] = [
            lambda event: judged.append(event) if isinstance(event, events.Judged) else None
        ]
        listeners += [Record(judge.project, settings, out / "runs" / task.name.replace(":", "-"))] if out else []
        outcome = await Search(judge, rungs, Options(patient=True), listeners).run()
    except SetupError as error:
        if error.code in ("no-icarus", "no-key", "no-model"):
            raise
        return Result(task.name, "setup-error", message=str(error))
    proposal = outcome.proposal
    return Result(
        task.name,
        outcome.verdict.status,
        outcome.verdict.score,
        outcome.verdict.passed and (proposal is None or proposal.author != LOCAL),
        proposal and proposal.stimulus,
        outcome.stop_reason,
        outcome.spending.queries,
        outcome.spending.dollars,
        round(time.monotonic() - started, 3),
        proposal.steps if proposal else (),
        proposal and proposal.module,
        tuple(sorted((event.candidate.id, event.candidate.verdict.score) for event in judged)),
        outcome.message,
    )


async def run_suite(
    tasks: Sequence[Task],
    settings: Settings,
    rungs_for: Callable[[Task], Sequence[Rung]],
    out: Path | None,
    done: Callable[[Result], None],
) -> None:
    # Local repair has a time allowance, which only means something if it has the cores to itself.
    alone = settings.repair_seconds > 0 and settings.preset != "paper"
    waiting = iter(tasks)

    async def worker() -> None:
        for task in waiting:
            done(await run_task(task, settings, rungs_for(task), out))

    await asyncio.gather(*(worker() for _ in range(1 if alone else 3)))
