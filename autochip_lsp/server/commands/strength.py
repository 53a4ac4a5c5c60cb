"""The command `autochip.strength`."""

from functools import partial

from lsprotocol import types

from autochip_lsp.api.testbench_strength import hints, measure, strength_result, time_limit
from autochip_lsp.cancel import in_thread
from autochip_lsp.results.commands import StrengthResult
from autochip_lsp.server.commands.dispatch import Call
from autochip_lsp.server.work_done_progress import cancellable


async def strength(call: Call) -> StrengthResult:
    session, seconds = call.session, time_limit(call.options.get("seconds"))
    project, settings = await call.open()
    design = project.design
    title = f"AutoChip: seeding bugs into {design.name}"
    found = await cancellable(session, design, title, "strength test", partial(measure, project, settings, seconds))
    if state := session.live.documents.get(design.path):
        key = await in_thread(lambda _: session.live.verdicts.key(project, settings))
        state.survivors[design.name] = (key, hints(found))
        session.live.check(design.path, "command")
    result = strength_result(design, found)
    session.tell_result(result.summary, types.MessageType.Warning if result.weak else types.MessageType.Info)
    return result
