"""Keeping the verdicts of waiting proposals as new as the files that they rest on."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from autochip_lsp.api import proposal_check
from autochip_lsp.api.proposals import Offer
from autochip_lsp.api.sources import read_designs
from autochip_lsp.cancel import in_thread
from autochip_lsp.errors import SetupError

if TYPE_CHECKING:
    from autochip_lsp.server.session import Session


async def is_current(session: "Session", offer: Offer) -> bool:
    """Return True if all that the proposal's verdict rests on is as it was."""
    workspace = session.documents.workspace(await session.settings(offer.design.path))
    return await in_thread(lambda _: proposal_check.is_current(offer, workspace))


async def judge_again(session: "Session", offer: Offer, confined: bool) -> None:
    """Judge a proposal on the present files, and keep the result unless the proposal has been replaced meanwhile."""
    settings = await session.settings(offer.design.path)
    workspace = session.documents.workspace(settings)
    if fresh := await in_thread(partial(proposal_check.judged_again, offer, workspace, settings, confined)):
        session.proposals.update(offer, fresh)


async def refresh_proposals(session: "Session", path: Path) -> None:
    """Judge again each proposal that is offered in a file, if something that it rests on has changed."""
    for design in read_designs(path, session.documents.text(path)) if session.proposals.has_any(path) else ():
        if (offer := session.proposals.offer(design)) and not offer.replaces_edits:
            try:
                if not await is_current(session, offer):
                    await judge_again(session, offer, confined=True)
            except SetupError:
                continue  # it stays "untested", and accepting it gives the error
