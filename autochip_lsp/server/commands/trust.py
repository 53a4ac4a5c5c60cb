"""`autochip.trust`: letting a project's own tests run when a file is opened or changed."""

import asyncio

from lsprotocol import types

from autochip_lsp.api.flows import folder_to_trust
from autochip_lsp.results.editor import TrustAnswer
from autochip_lsp.server.commands.dispatch import Call
from autochip_lsp.settings.trusted_folders import set_trust


async def trust(call: Call) -> TrustAnswer:
    project, settings = await call.open()
    folder = await asyncio.to_thread(folder_to_trust, project, settings)
    await asyncio.to_thread(set_trust, folder, True)
    call.session.live.check_again(list(call.session.live.documents))
    message = f"{folder} is trusted, so its tests run by themselves. To undo this, run `autochip trust --revoke` there."
    call.session.say(message, types.MessageType.Info)
    return TrustAnswer(folder=str(folder))
