"""The command `autochip.strength`."""

import asyncio
from dataclasses import replace

from lsprotocol import types

from autochip_lsp.api.testbench_strength import as_json, hints, summary, time_limit
from autochip_lsp.cancel import in_thread
from autochip_lsp.errors import SetupError
from autochip_lsp.judge import Judge
from autochip_lsp.mutation.score import is_weak, measure_strength
from autochip_lsp.server.commands.dispatch import Call
from autochip_lsp.server.work_done_progress import working
from autochip_lsp.text.diagnostic import Place


async def strength(call: Call) -> object:
    session, seconds = call.session, time_limit(call.options.get("seconds"))
    project, settings = await call.open()
    design = project.design
    work = asyncio.ensure_future(
        in_thread(lambda cancel: measure_strength(Judge(project, settings), None, seconds, cancel))
    )
    try:
        title = f"AutoChip: seeding bugs into {design.name}"
        async with working(session, replace(design, name=f"{design.name} (strength)"), title, work.cancel):
            await asyncio.wait([work])
    finally:
        work.cancel()
    if work.cancelled():
        raise SetupError(f"Measuring the testbench of `{design.name}` was cancelled.", "cancelled")
    found = work.result()
    if state := session.live.documents.get(design.path):
        # The hints on the file's other modules still hold if its text is the same.
        span = Place.of_span(design.path, design.text, design.start, design.end)
        earlier = state.extra[1] if state.extra[0] == design.text else []
        others = [hint for hint in earlier if not span.line <= hint.place.line <= span.end_line]
        state.extra = (design.text, [*others, *hints(found)])
        session.live.check(design.path, "command")
    session.tell_result(summary(design, found), types.MessageType.Warning if is_weak(found) else types.MessageType.Info)
    return as_json(design, found)
