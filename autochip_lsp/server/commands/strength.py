"""The command `autochip.strength`."""

from functools import partial

from lsprotocol import types

from autochip_lsp.api.testbench_strength import hints, measure, strength_result, time_limit
from autochip_lsp.results.commands import StrengthResult
from autochip_lsp.server.commands.dispatch import Call
from autochip_lsp.server.work_done_progress import cancellable
from autochip_lsp.text.diagnostic import Place


async def strength(call: Call) -> StrengthResult:
    session, seconds = call.session, time_limit(call.options.get("seconds"))
    project, settings = await call.open()
    design = project.design
    title = f"AutoChip: seeding bugs into {design.name}"
    found = await cancellable(session, design, title, "strength test", partial(measure, project, settings, seconds))
    if state := session.live.documents.get(design.path):
        # The hints on the file's other modules still hold if its text is the same.
        span = Place.of_span(design.path, design.text, design.start, design.end)
        earlier = state.extra[1] if state.extra[0] == design.text else []
        others = [hint for hint in earlier if not span.line <= hint.place.line <= span.end_line]
        state.extra = (design.text, [*others, *hints(found)])
        session.live.check(design.path, "command")
    result = strength_result(design, found)
    session.tell_result(result.summary, types.MessageType.Warning if result.weak else types.MessageType.Info)
    return result
