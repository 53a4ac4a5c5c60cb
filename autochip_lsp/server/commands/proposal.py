"""Showing, accepting and discarding a proposal. The text is compared here, since editors apply stale edits."""

from pathlib import Path

from lsprotocol import types

from autochip_lsp.api.proposals import Offer, Proposal
from autochip_lsp.api.sources import HEADER_SUFFIXES, SOURCE_SUFFIXES, read_designs
from autochip_lsp.api.views import read_run
from autochip_lsp.errors import SetupError
from autochip_lsp.results.editor import Applied, Discarded, ProposalAnswer, ProposedFile
from autochip_lsp.server.commands.dispatch import Call
from autochip_lsp.server.diagnostics.verdict_cache import announce
from autochip_lsp.server.proposal_verdicts import is_current, judge_again
from autochip_lsp.server.session import Session
from autochip_lsp.text import edits


def title(offer: Offer, current: bool) -> str:
    proposal, files = offer.proposal, ", ".join(change.file.name for change in offer.changes)
    action = (
        f"Replace your edits to {files if proposal.changes else proposal.module} with"
        if offer.replaces_edits
        else "Apply"
    )
    where = f" for {files}" if proposal.changes and not offer.replaces_edits else ""
    earned = proposal.headline if current else "untested since its testbench or sources changed"
    details = [*proposal.steps, *(f"it {caveat.partition(':')[0]}" for caveat in proposal.caveats)]
    return f"{action} AutoChip's proposal{where}: {earned}" + (f" ({'; '.join(details)})" if details else "")


def edit_for(session: Session, offer: Offer) -> types.WorkspaceEdit:
    """Return one edit of all the proposal's files."""
    parts = [
        session.documents.edit(change.file, change.original, edits.between(change.original, change.source))
        for change in offer.changes
    ]
    if parts[0].document_changes is not None:
        return types.WorkspaceEdit(document_changes=[one for part in parts for one in part.document_changes or ()])
    return types.WorkspaceEdit(changes={uri: found for part in parts for uri, found in (part.changes or {}).items()})


def _offer(call: Call) -> Offer | None:
    """Return the waiting proposal, or with `run_dir` and `candidate` any candidate of a run."""
    designs, proposals = read_designs(call.path, call.session.documents.text(call.path)), call.session.proposals
    if name := call.option("candidate", str):
        proposal = _recorded(Path(call.option("run_dir", str) or "."), name)
        fitting = [design for design in designs if design.name in (proposal.module, "")]
        return proposals.as_offer(proposal, fitting[0]) if fitting else None
    offers = [(design, offer) for design in designs if (offer := proposals.offer(design))]
    wanted = [offer for _, offer in offers if offer.proposal.module == call.module]
    wanted += [offer for design, offer in offers if design.name == call.module]
    return next(iter(wanted if call.option("module", str) else wanted or [offer for _, offer in offers]), None)


def _recorded(folder: Path, name: str) -> Proposal:
    run = read_run(folder)
    candidate = next((c for c in run["candidates"] if c["id"] == name and c["module"] is not None), None)
    if candidate is None:
        raise SetupError(f"The run in {folder} has no module for the candidate {name}. Choose another.", "no-proposal")
    label = f"candidate {name}, recorded as {candidate['status'] or 'not judged'}"
    # A record lies in the project, where anyone may have written it.
    verilog = (*SOURCE_SUFFIXES, *HEADER_SUFFIXES)
    changes = {c["file"]: [c["original"], c["source"]] for c in candidate["changes"] if c["file"].endswith(verilog)}
    steps = candidate.get("steps", [])
    return Proposal(run["module"], run["original"], candidate["module"], label, False, "", steps, changes=changes)


def required_offer(call: Call) -> Offer:
    if (offer := _offer(call)) is None:
        raise SetupError("There is no proposal for this module. Run AutoChip on it first.", "no-proposal")
    return offer


async def proposal(call: Call) -> ProposalAnswer | None:
    if (offer := _offer(call)) is None:
        return None
    stored = offer.proposal
    current = bool(call.options.get("candidate")) or await is_current(call.session, offer)
    earned = stored.title if current else "untested"
    documents = call.session.documents
    changes = [ProposedFile.of(change, uri=documents.uri(change.file)) for change in offer.changes]
    source = next((change.source for change in offer.changes if change.file == call.path), documents.text(call.path))
    passes = stored.passes and current
    return ProposalAnswer.of(
        {"title": title(offer, current), "earned": earned, "passes": passes, "source": source, "changes": changes},
        {"alternatives": stored.fixes[1:]}
        if current
        else {"confidence": "guess", "question": None, "headline": earned},
        offer,
        stored,
    )


async def accept(call: Call) -> Applied:
    session, offer = call.session, required_offer(call)
    _require_consent(call, offer)
    if offer.proposal.digest and not await is_current(session, offer):
        before = offer.changes
        await judge_again(session, offer, confined=False)
        announce(session, call.path)
        if (offer := required_offer(call)).changes != before:
            raise SetupError("The text changed while the proposal was judged again. Accept it once more.", "edited")
    if offer.proposal.lapsed and not call.option("force", bool):
        raise SetupError(
            f"The files that the proposal rests on have changed. It was {offer.proposal.title}, so it was not applied. "
            "Run AutoChip again.",
            "stale",
        )
    # It may have been edited while it was checked.
    _require_consent(call, offer := required_offer(call))
    return Applied(applied=await session.apply_edit(edit_for(session, offer)))


def _require_consent(call: Call, offer: Offer) -> None:
    if offer.replaces_edits and not call.option("replace_edits", bool):
        what = "the lines that it changes" if offer.proposal.changes else f"`{offer.proposal.module}`"
        raise SetupError(
            f"You have edited {what} since the search began. To give those edits up, choose "
            '"Replace your edits" among its code actions.',
            "edited",
        )


async def discard(call: Call) -> Discarded:
    offer = required_offer(call)
    call.session.proposals.discard(offer)
    for path in {call.path, offer.design.path, *(change.file for change in offer.changes)}:
        announce(call.session, path)
    return Discarded()
