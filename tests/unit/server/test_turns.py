"""The order in which the server checks documents."""

import asyncio
from pathlib import Path

from autochip_lsp.server.diagnostics.turns import Attention, Turns


async def test_the_edited_document_overtakes_a_queue_that_moves_one_at_a_time():
    attention, order, release = Attention(), [], asyncio.Event()
    turns = Turns(attention, 0)

    async def check(name):
        async with turns.turn(Path(name)):
            order.append(name)
            await release.wait()

    for name in "abcd":
        attention.looked_at(Path(name))
    attention.worked_in(Path("edited"), typing=False)
    tasks = [asyncio.create_task(check(name)) for name in (*"abcd", "edited")]
    while "edited" not in order:
        await asyncio.sleep(0)
    assert order == ["a", "edited"]
    release.set()
    await asyncio.gather(*tasks)
    assert order == ["a", "edited", "d", "c", "b"]
