"""The commands `autochip.run`, `autochip.check` and `autochip.cancel`."""

import asyncio
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from lsprotocol import types

from autochip_lsp.api.check import examine
from autochip_lsp.cancel import in_thread
from autochip_lsp.design.project import Project
from autochip_lsp.design.selection import Selection, select_lines
from autochip_lsp.errors import SetupError
from autochip_lsp.judge import SETUP_STATUSES, Judge, Verdict
from autochip_lsp.search import events
from autochip_lsp.search.engine import Options, Search
from autochip_lsp.search.progress import Progress
from autochip_lsp.search.result import SearchResult
from autochip_lsp.search.run_log import Record
from autochip_lsp.server.commands.dispatch import Call
from autochip_lsp.server.diagnostics.verdict_cache import announce
from autochip_lsp.server.session import Session
from autochip_lsp.server.work_done_progress import working


async def run(call: Call) -> object:
    session = call.session
    project, settings = await call.open()
    design, with_model = project.design, bool(call.option("with_model", bool))
    rungs, standings = session.ladder(settings), session.live.standings
    judge = await in_thread(lambda _: Judge(project, settings, own=standings.unwritten(project, settings)))
    turned_down = list(session.proposals.discarded(design))
    if with_model and (offer := session.proposals.offer(design)):
        turned_down.append(offer.proposal.replacement)
    options = Options(bool(call.option("force", bool)), with_model, _selection(call, project), turned_down, weigh=True)
    out = call.option("out", str)
    record = Record(project, settings, call.file(out) if out else None)
    listeners: list[events.Listener] = [record]
    search = Search(judge, rungs, options, listeners)
    title = f"AutoChip: {'generating' if design.generate else 'repairing'} {design.name}"
    async with working(session, design, title, search.cancel) as report:
        listeners.append(_reporter(session, project, record, Progress(settings.depth), report))
        outcome = record.complete(await search.run())
        if outcome.proposal is not None:
            session.proposals.keep(project, outcome, call.path, call.named)
    announce(session, design.path)
    _tell(session, outcome)
    return outcome.as_json() | {"uri": session.documents.uri(design.path), "summary": _summary(outcome)}


def _selection(call: Call, project: Project) -> Selection | None:
    match call.options.get("lines"):
        case None:
            return None
        case [int(first), int(last)] if 1 <= first <= last:
            return select_lines(project.design, first, last)
    raise SetupError("The option `lines` must be the first and the last line, from 1, as in [120, 140].", "usage")


def _reporter(
    session: Session, project: Project, record: Record, progress: Progress, report: Callable[[str], None]
) -> events.Listener:
    design, host = project.design, ""

    def listen(event: events.Event) -> None:
        nonlocal host
        line = progress.update(event)
        host = event.host if isinstance(event, events.RoundStarted) else host
        if line:
            session.server.window_log_message(types.LogMessageParams(types.MessageType.Info, line))
        if line and isinstance(event, events.Notice | events.Explained):
            session.say(line, types.MessageType.Warning)
        if not isinstance(event, events.Requested):
            text = f"{progress}{f' · {host}' if host else ''}"
            report(text)
            state = {
                "uri": session.documents.uri(design.path),
                "module": design.name,
                "run_dir": str(record.folder),
                "finished": isinstance(event, events.Finished),
                "text": text,
                "line": line,
                "depth": progress.depth,
                "model": progress.model,
                "best": progress.best,
                "cost_usd": progress.spending.dollars,
            }
            session.notify("autochip/progress", state)

    return listen


def _standing_in_words(name: str, verdict: Verdict) -> str:
    reasons = (
        [d.message for d in verdict.diagnostics if d.severity == "error"] if verdict.status in SETUP_STATUSES else []
    )
    return " ".join([f"{name} {verdict.summary}.", *reasons[:1]])


def _summary(outcome: SearchResult, how: str = "") -> str:
    name = outcome.design.name
    if outcome.proposal is not None:
        said = [f"{name}: {outcome.title}.", how, *(f"It {caveat}." for caveat in outcome.caveats)]
    elif outcome.stop_reason == "cancelled":
        said = [f"The search for {name} was cancelled ({outcome.spending})."]
    else:
        searched = outcome.run_dir and not outcome.verdict.passed and not outcome.message
        said = [
            _standing_in_words(name, outcome.verdict),
            f"Nothing better was found ({outcome.spending})." * bool(searched),
        ]
    return " ".join(filter(None, [*said, outcome.message]))


def _tell(session: Session, outcome: SearchResult) -> None:
    kind = types.MessageType.Info if outcome.verdict.passed else types.MessageType.Warning
    broken = outcome.setup_failed or (outcome.verdict.status in SETUP_STATUSES and outcome.stop_reason != "cancelled")
    session.tell_result(
        _summary(outcome, "Apply it from the code actions."), types.MessageType.Error if broken else kind
    )


async def check(call: Call) -> object:
    session, standings = call.session, call.session.live.standings
    project, settings = await call.open()
    design = project.design
    work = asyncio.ensure_future(in_thread(lambda cancel: examine(Judge(project, settings), cancel)))
    try:
        # Under a name of its own, since a module may be checked during its search.
        async with working(
            session, replace(design, name=f"{design.name} (check)"), f"AutoChip: checking {design.name}", work.cancel
        ):
            await asyncio.wait([work])
    finally:
        work.cancel()
    if work.cancelled():
        raise SetupError(f"The check of `{design.name}` was cancelled.", "cancelled")
    standing = work.result()
    standings.keep(project, await asyncio.to_thread(partial(standings.key, project, settings)), standing)
    session.live.check(design.path, "command")
    summary = _standing_in_words(design.name, standing.verdict)
    session.tell_result(summary, types.MessageType.Info if standing.verdict.passed else types.MessageType.Warning)
    return standing.as_json() | {"file": str(design.path), "module": design.name, "summary": summary}


async def cancel(call: Call) -> object:
    """Without a `uri`, everything."""
    path, module = call.path if call.options.get("uri") else None, call.option("module", str)
    chosen = [
        stop
        for (file, name), stop in call.session.running.items()
        if path in (None, file) and module in (None, name.partition(" ")[0])
    ]
    for stop in chosen:
        stop()
    return {"cancelled": len(chosen)}
