"""Showing, accepting and discarding a proposal. The text is compared here, since editors apply stale edits."""

from pathlib import Path

from lsprotocol import types

from autochip_lsp.api.proposals import Offer, Proposal
from autochip_lsp.api.sources import open_project, read_designs
from autochip_lsp.api.views import read_run
from autochip_lsp.cancel import in_thread
from autochip_lsp.errors import SetupError
from autochip_lsp.results.editor import Applied, Discarded, ProposalAnswer
from autochip_lsp.server.commands.dispatch import Call
from autochip_lsp.server.diagnostics.verdict_cache import announce
from autochip_lsp.server.session import Session
from autochip_lsp.text import edits


async def is_current(session: Session, offer: Offer) -> bool:
    """Whether all that the proposal's verdict rests on is as it was."""
    proposal, workspace = offer.proposal, session.documents.workspace()
    path = Path(proposal.parent) if proposal.parent else offer.design.path
    named = {name: [Path(one) for one in paths] for name, paths in proposal.options.items()}
    try:
        digest = await in_thread(
            lambda _: open_project(path, workspace, proposal.module, named).digest(offer.replacement)
        )
    except SetupError:
        return False
    return digest == proposal.digest


def title(offer: Offer, current: bool) -> str:
    proposal = offer.proposal
    action = f"Replace your edits to {proposal.module} with" if offer.replaces_edits else "Apply"
    earned = proposal.title if current else "untested since its testbench or sources changed"
    details = [*proposal.steps, *(f"it {caveat.partition(':')[0]}" for caveat in proposal.caveats)]
    return f"{action} AutoChip's proposal: {earned}" + (f" ({'; '.join(details)})" if details else "")


def edit_for(session: Session, offer: Offer) -> types.WorkspaceEdit:
    design = offer.design
    if design.module:
        inside = edits.between(design.module, offer.replacement)
        changes = [edits.TextEdit(design.start + edit.start, design.start + edit.end, edit.text) for edit in inside]
    else:
        source = offer.source
        changes = [
            edits.TextEdit(design.start, design.end, source[design.start : len(source) - len(design.text) + design.end])
        ]
    return session.documents.edit(design.path, design.text, changes)


def _offer(call: Call) -> Offer | None:
    """The waiting proposal, or with `run_dir` and `candidate` any candidate of a run."""
    designs = read_designs(call.path, call.session.documents.text(call.path))
    if name := call.option("candidate", str):
        proposal = _recorded(Path(call.option("run_dir", str) or "."), name)
        fitting = [design for design in designs if design.name in (proposal.module, "")]
        return Offer(proposal, fitting[0]) if fitting else None
    offers = [offer for design in designs if (offer := call.session.proposals.offer(design))]
    wanted = [offer for offer in offers if offer.proposal.module == call.module]
    return next(iter(wanted if call.option("module", str) else wanted or offers), None)


def _recorded(folder: Path, name: str) -> Proposal:
    run = read_run(folder)
    candidate = next((c for c in run["candidates"] if c["id"] == name and c["module"] is not None), None)
    if candidate is None:
        raise SetupError(f"The run in {folder} has no module for the candidate {name}.", "no-proposal")
    label = f"candidate {name}, recorded as {candidate['status'] or 'not judged'}"
    return Proposal(run["module"], run["original"], candidate["module"], label, False, "", candidate.get("steps", []))


def _required(call: Call) -> Offer:
    if (offer := _offer(call)) is None:
        raise SetupError("There is no proposal for this module. Run AutoChip on it first.", "no-proposal")
    return offer


async def proposal(call: Call) -> ProposalAnswer | None:
    if (offer := _offer(call)) is None:
        return None
    stored = offer.proposal
    current = bool(call.options.get("candidate")) or await is_current(call.session, offer)
    earned = stored.title if current else "untested"
    return ProposalAnswer.of(
        offer, stored, title=title(offer, current), earned=earned, passes=stored.passes and current
    )


async def accept(call: Call) -> Applied:
    session, offer = call.session, _required(call)
    if offer.replaces_edits and not call.option("replace_edits", bool):
        raise SetupError(
            f"You have edited `{offer.proposal.module}` since the search began. To give those edits up, choose "
            '"Replace your edits" among its code actions.',
            "edited",
        )
    return Applied(applied=await session.apply_edit(edit_for(session, offer)))


async def discard(call: Call) -> Discarded:
    offer = _required(call)
    call.session.proposals.discard(offer)
    announce(call.session, offer.design.path)
    return Discarded()
