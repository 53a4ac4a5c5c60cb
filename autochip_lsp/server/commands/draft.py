"""Drafting a testbench, and adding or dropping the draft."""

import asyncio
from pathlib import Path
from weakref import WeakKeyDictionary

from lsprotocol import types

from autochip_lsp.api.draft import Draft, draft_result, draft_testbench, free_path, linking
from autochip_lsp.api.sources import Design, read_designs
from autochip_lsp.errors import SetupError
from autochip_lsp.results.editor import Discarded, DraftAdded, DraftAnswer
from autochip_lsp.server.commands.dispatch import Call
from autochip_lsp.server.session import Session
from autochip_lsp.server.work_done_progress import working

_waiting: WeakKeyDictionary[Session, dict[tuple[Path, str], Draft]] = WeakKeyDictionary()


def waiting(session: Session, design: Design) -> Draft | None:
    return _waiting.get(session, {}).get((design.path, design.name))


async def draft(call: Call) -> DraftAnswer:
    session = call.session
    project, settings = await call.open()
    design, stop = project.design, asyncio.Event()
    rungs, workspace = session.ladder(settings), session.documents.workspace(settings)
    async with working(session, design, f"AutoChip: drafting a testbench for {design.name}", stop.set) as report:
        found = await draft_testbench(project, settings, workspace, report, stop, rungs)
    if found.text is None:
        session.tell_result(found.summary, types.MessageType.Warning)
    else:
        _waiting.setdefault(session, {})[design.path, design.name] = found
        session.tell_result(f"{found.summary} Add it from the module's code actions.")
    return DraftAnswer.of(draft_result(found), uri=found.path.as_uri())


def _required(call: Call) -> tuple[Design, Draft]:
    designs = read_designs(call.path, call.session.documents.text(call.path))
    offers = [(design, found) for design in designs if (found := waiting(call.session, design))]
    wanted = [offer for offer in offers if offer[0].name == call.module]
    if not (chosen := wanted if call.option("module", str) else wanted or offers):
        raise SetupError('There is no draft for this module. Run "Draft a testbench with AutoChip" first.', "no-draft")
    return chosen[0]


async def accept(call: Call) -> DraftAdded:
    """Add the draft. The server makes the file, since only an exclusive create is sure to replace nothing."""
    session, (design, found) = call.session, _required(call)
    assert found.text is not None
    if design.arguments("testbench"):
        message = f"`{design.name}` has been given a @testbench meanwhile. To use the draft, remove that line."
        raise SetupError(message, "has-testbench")
    path = free_path(design, session.documents.workspace())
    try:
        with path.open("xb") as file:
            file.write(found.text.encode("utf-8", "replace"))
    except OSError as error:
        raise SetupError(f"Cannot create {path}: {error.strerror}. The draft is still on offer.", "setup") from error
    del _waiting[session][design.path, design.name]
    edit = session.documents.edit(design.path, design.text, [linking(design, path)])
    applied = session.client.apply_edit and await session.apply_edit(edit)
    link = "" if applied else f" The editor refused the edit, so add `// @testbench {path.name}` yourself."
    summary = f"Added {path.name}. Read it against the spec, then delete its first line.{link}"
    session.tell_result(summary)
    return DraftAdded(applied=applied, path=str(path), uri=path.as_uri(), summary=summary)


async def discard(call: Call) -> Discarded:
    design, _ = _required(call)
    del _waiting[call.session][design.path, design.name]
    return Discarded()
