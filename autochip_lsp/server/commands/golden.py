"""The command `autochip.saveGolden`."""

from functools import partial

from autochip_lsp.api.golden import save_golden
from autochip_lsp.results.editor import PathAnswer
from autochip_lsp.server.commands.dispatch import Call
from autochip_lsp.server.work_done_progress import cancellable


async def save(call: Call) -> PathAnswer:
    session = call.session
    project, settings = await call.open()
    title = f"AutoChip: saving the log of {project.design.name}"
    path = await cancellable(session, project.design, title, "simulation", partial(save_golden, project, settings))
    session.live.check(project.design.path, "command")
    session.say(f"The testbench's output must now equal {path.name}.")
    return PathAnswer(path=str(path))
