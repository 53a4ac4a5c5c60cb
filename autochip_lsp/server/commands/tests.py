"""The commands `autochip.tests` and `autochip.runTests`, behind an editor's list of tests."""

import asyncio
from pathlib import Path

from lsprotocol import types

from autochip_lsp.api.caller import Caller
from autochip_lsp.api.folder import check_folder, folder_result, list_tests
from autochip_lsp.api.result_text import check_text, relative_to
from autochip_lsp.cancel import Cancel, Cancelled, in_thread
from autochip_lsp.errors import SetupError
from autochip_lsp.results.editor import ResultNotice
from autochip_lsp.results.folder import FolderEntry, FolderResult, Listing
from autochip_lsp.server.commands.dispatch import Call
from autochip_lsp.server.work_done_progress import WorkSubject, working


def _scope(call: Call) -> tuple[Caller, list[Path]]:
    """Return the editor as a caller, and the file or folder that `uri` names, or else the workspace's folders."""
    session = call.session
    workspace = session.documents.workspace()
    paths = [call.path] if call.options.get("uri") else list(workspace.folders)
    if not paths:
        raise SetupError('No folder is open. Open one, or give its "uri".', "usage")
    return Caller(session.configuration.settings, workspace.buffers, workspace.folders), paths


async def tests(call: Call) -> Listing:
    caller, paths = _scope(call)
    listings = await in_thread(lambda _: [list_tests(caller, path) for path in paths])
    return Listing(tests=list({test.id: test for listing in listings for test in listing.tests}.values()))


async def run_tests(call: Call) -> FolderResult:
    session, loop = call.session, asyncio.get_running_loop()
    caller, paths = _scope(call)
    only, reuse = call.option("tests", list), call.option("cache", bool) is not False

    def announce(entry: FolderEntry, done: int, total: int) -> None:
        report(f"{done}/{total} · {entry.test.name}: {entry.label}")
        session.notify("autochip/testResult", ResultNotice.of(entry, text=check_text(entry, relative_to(paths[0]))))

    def on_result(entry: FolderEntry, done: int, total: int) -> None:
        loop.call_soon_threadsafe(announce, entry, done, total)

    def check_all(cancel: Cancel) -> FolderResult:
        results = [check_folder(caller, path, cancel, only=only, reuse=reuse, on_result=on_result) for path in paths]
        return folder_result(paths[0], list({e.test.id: e for result in results for e in result.results}.values()))

    stop = Cancel()
    async with working(
        session, WorkSubject(paths[0], paths[0].name), "AutoChip: running tests", stop.set, "tests"
    ) as report:
        try:
            result = await in_thread(lambda _: check_all(stop))
        except Cancelled:
            raise SetupError("The tests were cancelled.", "cancelled") from None
        finally:
            stop.set()
    session.tell_result(result.summary, types.MessageType.Info if result.passed else types.MessageType.Warning)
    return result
