"""The command `autochip.answer`: the reply to a proposal's question picks the fix, or steers local repair on."""

import asyncio
from dataclasses import replace
from functools import partial
from pathlib import Path

from lsprotocol import types
from pygls.exceptions import JsonRpcException

from autochip_lsp.api.answers import keep_answers, options_after, read_answer, read_reply
from autochip_lsp.api.proposal_check import offered_fixes, project_of
from autochip_lsp.api.run import Options, run_search
from autochip_lsp.api.sources import select_lines
from autochip_lsp.cancel import in_thread
from autochip_lsp.errors import SetupError
from autochip_lsp.results.editor import RunAnswer
from autochip_lsp.results.rivals import QuestionInfo
from autochip_lsp.server.commands.dispatch import Call
from autochip_lsp.server.commands.proposal import required_offer
from autochip_lsp.server.commands.run import finish, keep_proposal, show_progress
from autochip_lsp.server.session import Session
from autochip_lsp.server.work_done_progress import working

_KEEP, _ONCE = "Keep it", "Only this time"


async def answer(call: Call) -> RunAnswer | None:
    """Apply the answer to a proposal's question.

    Without `reply`, the editor asks the user; None means that they backed out.
    """
    session, offer = call.session, required_offer(call)
    stored = offer.proposal
    if stored.question is None:
        raise SetupError("This proposal has no question. One comes with a fix that has rivals.", "no-proposal")
    question, keep = QuestionInfo.of(stored.question), call.option("keep", bool)
    reply = call.options.get("reply")
    if reply is None:
        text = " ".join(filter(None, (question.text, question.opinion)))
        if (reply := await _choose(session, text, [option.label for option in question.options])) is None:
            return None
        if keep is None:
            keep = (
                await _choose(session, f"Keep the answer as a test vector, in {question.keep_in}?", [_KEEP, _ONCE])
                == _KEEP
            )
    given = read_reply(question, str(reply))
    settings = replace(await session.settings(offer.design.path), no_model=True)
    workspace, stop = session.documents.workspace(settings), asyncio.Event()
    async with working(session, offer.design, f"AutoChip: repairing {stored.module}", stop.set) as report:
        project = await in_thread(lambda _: project_of(offer, workspace))
        options = Options(
            selection=select_lines(project.design, *stored.lines) if stored.lines else None,
            discarded=list(session.proposals.discarded(project.design)),
            weigh=True,
            scope="design" if stored.scope == "design" else "module",
            workspace=workspace,
            answers=tuple(map(read_answer, stored.answers)),
        )
        options = await in_thread(
            partial(options_after, given, offered_fixes(stored, project), project, settings, options)
        )
        if keep:
            await in_thread(lambda _: keep_answers(project.answers_file, [given]))
            project = await in_thread(lambda _: project_of(offer, workspace))
        show = partial(show_progress, session, project.design, report)
        outcome = await run_search(project, settings, options, stop=stop, rungs=(), on_progress=show)
        if outcome.proposal is not None:
            answers = [str(one) for one in options.answers if one not in project.answers]
            await keep_proposal(
                session,
                project,
                outcome,
                workspace,
                Path(stored.parent or project.design.path),
                stored.named,
                scope=stored.scope,
                lines=stored.lines,
                answers=answers,
            )
        elif outcome.stop_reason != "cancelled":
            session.proposals.discard(offer)
    return finish(call, project, outcome)


async def _choose(session: Session, text: str, titles: list[str]) -> str | None:
    items = [types.MessageActionItem(title) for title in titles]
    try:
        chosen = await session.server.window_show_message_request_async(
            types.ShowMessageRequestParams(types.MessageType.Info, f"AutoChip: {text}", items)
        )
    except JsonRpcException:
        raise SetupError(
            'This editor shows no questions (window/showMessageRequest). Give the command a "reply", or run '
            "`autochip fix` in a terminal.",
            "usage",
        ) from None
    return chosen.title if chosen else None
