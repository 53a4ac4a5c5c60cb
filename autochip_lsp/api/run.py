"""One search, with its judge, models, record and progress wired together."""

import asyncio
import contextlib
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from autochip_lsp.api.check import verdict_sentence
from autochip_lsp.api.models import Rung, open_ladder
from autochip_lsp.api.writing import written
from autochip_lsp.cancel import in_thread
from autochip_lsp.design.project import Project
from autochip_lsp.judge import Judge, Verdict
from autochip_lsp.results.commands import RunProgress, RunResult
from autochip_lsp.rivals.answering import require_fitting, with_answers
from autochip_lsp.search import events
from autochip_lsp.search.engine import Options, Search
from autochip_lsp.search.progress import Progress
from autochip_lsp.search.result import SearchResult
from autochip_lsp.search.run_log import Record
from autochip_lsp.search.tree import LOCAL, Candidate
from autochip_lsp.settings import Settings
from autochip_lsp.simulators.process.runner import cores

__all__ = [
    "LOCAL",
    "Candidate",
    "Options",
    "SearchResult",
    "cores",
    "events",
    "progress_listener",
    "run_result",
    "run_search",
    "run_summary",
    "stopped_by",
    "written",
]


async def run_search(
    project: Project,
    settings: Settings,
    options: Options,
    *,
    stop: asyncio.Event | None = None,
    rungs: Sequence[Rung] | None = None,
    record: Path | bool = True,
    own: Verdict | None = None,
    listeners: Sequence[events.Listener] = (),
    on_progress: Callable[[RunProgress], None] | None = None,
    confined: bool = False,
) -> SearchResult:
    """Generate or repair the project's module. Raises `SetupError`, before any spending, for a bad set-up.

    Setting `stop` ends the search with its best result so far. `rungs` are models that the caller keeps open.
    `record` is the record's folder, True for the usual one, or False for none. `own` is the module's known verdict.
    """
    if options.answers:
        project, own = with_answers(project, options.answers), None
    judge = await in_thread(lambda _: Judge(project, settings, confined, own))
    if options.answers and not judge.project.problems:
        await in_thread(lambda _: require_fitting(judge.project, options.answers))
    log = Record(project, settings, record if isinstance(record, Path) else None)
    listeners = [*([log] if record else []), *listeners]
    if on_progress:
        listeners.append(progress_listener(log, settings, on_progress))
    async with open_ladder(settings, rungs) as models:
        search = Search(judge, models, options, listeners)
        with stopped_by(stop, search.cancel):
            return await asyncio.to_thread(log.complete, await search.run())


@contextlib.contextmanager
def stopped_by(stop: asyncio.Event | None, cancel: Callable[[], object]) -> Iterator[None]:
    """Call `cancel` if `stop` is set before or during the block."""

    async def watch(event: asyncio.Event) -> None:
        await event.wait()
        cancel()

    watcher = asyncio.create_task(watch(stop or asyncio.Event()))
    try:
        yield
    finally:
        watcher.cancel()


def progress_listener(record: Record, settings: Settings, report: Callable[[RunProgress], None]) -> events.Listener:
    """Return a listener that reports the search's state after each step. It must come after `record`."""
    progress, host = Progress(settings.depth), ""

    def listen(event: events.Event) -> None:
        nonlocal host
        line = progress.update(event)
        host = event.host if isinstance(event, events.RoundStarted) else host
        if not isinstance(event, events.Requested):
            report(
                RunProgress(
                    run_dir=str(record.folder),
                    finished=isinstance(event, events.Finished),
                    text=str(progress),
                    line=line,
                    warning=isinstance(event, events.Notice | events.Explained),
                    depth=progress.depth,
                    model=progress.model,
                    host=host,
                    best=progress.best,
                    cost_usd=progress.spending.dollars,
                )
            )

    return listen


def run_result(outcome: SearchResult, written: bool = False) -> RunResult:
    return RunResult.of(outcome.info, changes=outcome.changes, summary=run_summary(outcome), written=written)


def run_summary(outcome: SearchResult, how: str = "") -> str:
    """Return the outcome in a few sentences. `how` says how to apply a proposal."""
    name = outcome.design.name
    if outcome.proposal is not None:
        files = [change.file for change in outcome.changes]
        where = f"It changes {', '.join(file.name for file in files)}." if files != [outcome.design.path] else ""
        said = [f"{name}: {outcome.headline}.", where, how, *(f"It {caveat}." for caveat in outcome.caveats)]
    elif outcome.stop_reason == "cancelled":
        said = [f"The search for {name} was cancelled ({outcome.spending})."]
    else:
        said = [verdict_sentence(name, outcome.verdict)]
        if outcome.run_dir and not outcome.verdict.passed and not outcome.message:
            said.append(f"Nothing better was found ({outcome.spending}).")
    return " ".join(filter(None, [*said, outcome.message]))
