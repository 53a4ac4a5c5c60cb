"""The editor's notifications, and the server's start and end."""

from lsprotocol import types

from autochip_lsp.api.doctor import doctor_result
from autochip_lsp.api.sources import read_designs
from autochip_lsp.cancel import in_thread
from autochip_lsp.results.commands import DoctorResult
from autochip_lsp.results.editor import KeysAnswer
from autochip_lsp.server.commands.dispatch import Call
from autochip_lsp.server.session import Session


async def shutdown(session: Session, _: None) -> None:
    await session.close()


def configuration_changed(session: Session, params: types.DidChangeConfigurationParams) -> None:
    session.configuration.update(params.settings)
    session.live.check_again(session.live.documents)


def folders_changed(session: Session, params: types.DidChangeWorkspaceFoldersParams) -> None:
    added, removed = ([folder.uri for folder in folders] for folders in (params.event.added, params.event.removed))
    session.documents.change_folders(added, removed)
    session.live.check_again(session.live.documents)


def files_changed(session: Session, _: object) -> None:
    """Check all documents again: the file that was made, renamed or deleted may be any one's test or submodule."""
    session.live.check_again(session.live.documents)


def files_renamed(session: Session, params: types.RenameFilesParams) -> None:
    for file in params.files:
        session.proposals.rename(session.documents.path(file.old_uri), session.documents.path(file.new_uri))
    files_changed(session, params)


async def set_keys(call: Call) -> KeysAnswer:
    call.session.configuration.set_keys(call.options.get("keys"))
    return KeysAnswer(keys=sorted(call.session.configuration.keys))


def opened(session: Session, params: types.DidOpenTextDocumentParams) -> None:
    path = session.documents.opened(params.text_document)
    session.live.check(path, "open")
    session.live.check_dependents(path, "open")


def changed(session: Session, params: types.DidChangeTextDocumentParams) -> None:
    if (path := session.documents.changed(params)) is None:
        return
    session.offered_edits.clear()
    session.publisher.outdate(path)
    session.live.check(path, "change")
    session.live.check_dependents(path, "change")
    if session.proposals.has_any(path):
        # An editor does not say when a code action is taken; asking for the offers notices it.
        for design in read_designs(path, session.documents.text(path)):
            session.proposals.offer(design)


def saved(session: Session, params: types.DidSaveTextDocumentParams) -> None:
    path = session.documents.path(params.text_document.uri)
    session.live.check(path, "save")
    session.live.check_dependents(path, "save")


def closed(session: Session, params: types.DidCloseTextDocumentParams) -> None:
    path = session.documents.path(params.text_document.uri)
    if not (names := session.documents.names(path)):
        return
    if len(names) == 1:
        session.live.close(path)
    else:
        session.server.text_document_publish_diagnostics(types.PublishDiagnosticsParams(params.text_document.uri, []))
    session.documents.closed(params.text_document.uri)
    session.live.check_again([path])
    session.live.check_dependents(path, "dependency")


async def doctor(call: Call) -> DoctorResult:
    session = call.session
    folder = call.path.parent if call.options.get("uri") else next(iter(session.documents.folders), None)
    configuration = session.configuration
    result = await in_thread(
        lambda _: doctor_result(folder, lambda: configuration.settings(folder), configuration.keys)
    )
    problems = [finding.text for finding in result.findings if finding.level == "problem"]
    session.tell_result(" ".join(problems) or "; ".join(f"{one.topic}: {one.text}" for one in result.findings))
    return result
