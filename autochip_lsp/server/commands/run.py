"""The commands `autochip.run`, `autochip.check` and `autochip.cancel`."""

import asyncio
from collections.abc import Callable
from functools import partial

from lsprotocol import types

from autochip_lsp.api.check import check_project, check_result
from autochip_lsp.api.run import Options, SearchResult, run_result, run_search, run_summary
from autochip_lsp.api.sources import Design, Project, Selection, select_lines
from autochip_lsp.cancel import in_thread
from autochip_lsp.errors import SetupError
from autochip_lsp.results.commands import CheckResult, RunProgress
from autochip_lsp.results.editor import CancelAnswer, ProgressNotice, RunAnswer
from autochip_lsp.results.verdict import SETUP_STATUSES
from autochip_lsp.server.commands.dispatch import Call
from autochip_lsp.server.diagnostics.verdict_cache import announce
from autochip_lsp.server.session import Session
from autochip_lsp.server.work_done_progress import cancellable, working


async def run(call: Call) -> RunAnswer:
    session = call.session
    project, settings = await call.open()
    design, with_model = project.design, bool(call.option("with_model", bool))
    rungs, standings = session.ladder(settings), session.live.standings
    own = await in_thread(lambda _: standings.unwritten(project, settings))
    turned_down = list(session.proposals.discarded(design))
    if with_model and (offer := session.proposals.offer(design)):
        turned_down.append(offer.proposal.replacement)
    options = Options(bool(call.option("force", bool)), with_model, _selection(call, project), turned_down, weigh=True)
    record, stop = call.file(out) if (out := call.option("out", str)) else True, asyncio.Event()
    title = f"AutoChip: {'generating' if design.generate else 'repairing'} {design.name}"
    async with working(session, design, title, stop.set) as report:
        show = partial(_show_progress, session, design, report)
        outcome = await run_search(
            project, settings, options, stop=stop, rungs=rungs, record=record, own=own, on_progress=show
        )
        if outcome.proposal is not None:
            session.proposals.keep(project, outcome, call.path, call.named)
    announce(session, design.path)
    _tell(session, outcome)
    return RunAnswer.of(run_result(outcome), uri=session.documents.uri(design.path))


def _selection(call: Call, project: Project) -> Selection | None:
    match call.options.get("lines"):
        case None:
            return None
        case [int(first), int(last)] if 1 <= first <= last:
            return select_lines(project.design, first, last)
    raise SetupError("The option `lines` must be the first and the last line, from 1, as in [120, 140].", "usage")


def _show_progress(session: Session, design: Design, report: Callable[[str], None], progress: RunProgress) -> None:
    if progress.line:
        session.server.window_log_message(types.LogMessageParams(types.MessageType.Info, progress.line))
    if progress.line and progress.warning:
        session.say(progress.line, types.MessageType.Warning)
    text = f"{progress.text} · {progress.host}" if progress.host else progress.text
    report(text)
    uri = session.documents.uri(design.path)
    session.notify("autochip/progress", ProgressNotice.of(progress, uri=uri, module=design.name, text=text))


def _tell(session: Session, outcome: SearchResult) -> None:
    kind = types.MessageType.Info if outcome.verdict.passed else types.MessageType.Warning
    broken = outcome.setup_failed or (outcome.verdict.status in SETUP_STATUSES and outcome.stop_reason != "cancelled")
    session.tell_result(
        run_summary(outcome, "Apply it from the code actions."), types.MessageType.Error if broken else kind
    )


async def check(call: Call) -> CheckResult:
    session, standings = call.session, call.session.live.standings
    project, settings = await call.open()
    design = project.design
    title = f"AutoChip: checking {design.name}"
    standing = await cancellable(session, design, title, "check", partial(check_project, project, settings))
    standings.keep(project, await asyncio.to_thread(partial(standings.key, project, settings)), standing)
    session.live.check(design.path, "command")
    result = check_result(project, standing)
    session.tell_result(result.summary, types.MessageType.Info if result.passed else types.MessageType.Warning)
    return result


async def cancel(call: Call) -> CancelAnswer:
    """Without a `uri`, everything."""
    path, module = call.path if call.options.get("uri") else None, call.option("module", str)
    chosen = [
        stop
        for work, stop in call.session.running.items()
        if path in (None, work.file) and module in (None, work.module)
    ]
    for stop in chosen:
        stop()
    return CancelAnswer(cancelled=len(chosen))
