"""The commands `autochip.run`, `autochip.check` and `autochip.cancel`."""

import asyncio
import contextlib
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from lsprotocol import types

from autochip_lsp.api.caller import Caller
from autochip_lsp.api.check import check_project, check_result
from autochip_lsp.api.fix import FixRequest, fix_design
from autochip_lsp.api.proposal_check import proposal_of
from autochip_lsp.api.run import Options, SearchResult, run_result, run_search, run_summary
from autochip_lsp.api.sources import Design, Project, Workspace, select_lines
from autochip_lsp.cancel import in_thread
from autochip_lsp.errors import SetupError
from autochip_lsp.results.commands import CheckResult, RunProgress
from autochip_lsp.results.editor import CancelAnswer, ProgressNotice, RunAnswer
from autochip_lsp.results.verdict import SETUP_STATUSES
from autochip_lsp.server.commands.dispatch import Call
from autochip_lsp.server.diagnostics.verdict_cache import announce
from autochip_lsp.server.session import Session, Work
from autochip_lsp.server.work_done_progress import cancellable, working


async def run(call: Call) -> RunAnswer:
    session, scope, lines = call.session, call.option("scope", str) or "module", _lines(call)
    if scope not in ("module", "design"):
        raise SetupError(f'The option `scope` must be "module" or "design", not {scope!r}.', "usage")
    project, settings = await call.open()
    design, with_model = project.design, bool(call.option("with_model", bool))
    rungs, workspace = session.ladder(settings), session.documents.workspace(settings)
    turned_down = list(session.proposals.discarded(design))
    if with_model and (offer := session.proposals.offer(design)):
        turned_down.append(offer.proposal.identity)
    options = Options(bool(call.option("force", bool)), with_model, None, turned_down, weigh=True, workspace=workspace)
    record, stop = call.file(out) if (out := call.option("out", str)) else True, asyncio.Event()
    title = f"AutoChip: {'generating' if design.generate else 'repairing'} {design.name}"
    async with working(session, design, title, stop.set) as report:
        show = partial(show_progress, session, design, report)
        with _cancellable_where_asked(call, design, stop.set):
            if scope == "design" and not design.generate:
                caller = Caller(lambda _: settings, workspace.buffers, workspace.folders)
                request = FixRequest(call.path, call.module, call.named, lines, options, record)
                found = await fix_design(caller, request, stop=stop, rungs=rungs, on_progress=show)
                project, outcome = found.project, found.result
            else:
                own = await in_thread(lambda _: session.live.verdicts.unwritten(project, settings))
                options = replace(options, selection=select_lines(design, *lines) if lines else None)
                outcome = await run_search(
                    project, settings, options, stop=stop, rungs=rungs, record=record, own=own, on_progress=show
                )
        if outcome.proposal is not None:
            asked = {"scope": scope, "lines": lines and list(lines)}
            await keep_proposal(session, project, outcome, workspace, call.path, call.named, **asked)
            patch = {change.file: change.source for change in outcome.changes} if outcome.verdict.passed else {}
            corrected = bool(patch) and await asyncio.to_thread(session.live.verdicts.correct, project, settings, patch)
            if corrected:
                session.live.check_again([project.design.path])
    return finish(call, project, outcome)


async def keep_proposal(
    session: Session,
    project: Project,
    outcome: SearchResult,
    workspace: Workspace,
    asked_in: Path,
    named: dict[str, list[Path]],
    **asked: Any,
) -> None:
    """Keep a search's proposal. `asked` are its fields that say how the search was asked for."""
    proposal = await in_thread(lambda _: proposal_of(project, outcome, workspace, asked_in, named))
    session.proposals.keep(project.design.path, replace(proposal, **asked))


def finish(call: Call, project: Project, outcome: SearchResult) -> RunAnswer:
    session = call.session
    for path in {call.path, project.design.path, *(change.file for change in outcome.changes)}:
        announce(session, path)
    _tell(session, outcome)
    return RunAnswer.of(run_result(outcome), uri=session.documents.uri(project.design.path))


@contextlib.contextmanager
def _cancellable_where_asked(call: Call, design: Design, cancel: Callable[[], object]) -> Iterator[None]:
    """Let a search that was started in another file than its design's, such as the testbench, be cancelled there."""
    running, asked = call.session.running, Work(call.path, call.module or design.name)
    elsewhere = asked not in running
    running.setdefault(asked, cancel)
    try:
        yield
    finally:
        if elsewhere:
            del running[asked]


def _lines(call: Call) -> tuple[int, int] | None:
    match call.options.get("lines"):
        case None:
            return None
        case [int(first), int(last)] if 1 <= first <= last:
            return first, last
    raise SetupError("The option `lines` must be the first and the last line, from 1, as in [120, 140].", "usage")


def show_progress(session: Session, design: Design, report: Callable[[str], None], progress: RunProgress) -> None:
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
    how = "Answer its question, or apply it," if outcome.question and outcome.confidence == "guess" else "Apply it"
    session.tell_result(
        run_summary(outcome, f"{how} from the code actions."), types.MessageType.Error if broken else kind
    )


async def check(call: Call) -> CheckResult:
    session, verdicts = call.session, call.session.live.verdicts
    project, settings = await call.open()
    design = project.design
    title = f"AutoChip: checking {design.name}"
    examination = await cancellable(session, design, title, "check", partial(check_project, project, settings))
    verdicts.keep(project, await asyncio.to_thread(partial(verdicts.key, project, settings)), examination)
    session.live.check(design.path, "command")
    result = check_result(project, examination)
    session.tell_result(result.summary, types.MessageType.Info if result.passed else types.MessageType.Warning)
    return result


async def cancel(call: Call) -> CancelAnswer:
    """Cancel the work on a file or module, or all work if there is no `uri`."""
    path, module = call.path if call.options.get("uri") else None, call.option("module", str)
    chosen = [
        stop
        for work, stop in call.session.running.items()
        if path in (None, work.file) and module in (None, work.module)
    ]
    for stop in chosen:
        stop()
    return CancelAnswer(cancelled=len(set(chosen)))
