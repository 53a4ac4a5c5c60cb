"""An editor for tests: pytest-lsp's client on a real `autochip-lsp`, with waits on events in place of sleeps."""

import asyncio
import contextlib
import os
import sys
from pathlib import Path

from lsprotocol import types
from pytest_lsp import ClientServerConfig, client_capabilities, make_test_lsp_client

from autochip_lsp.text import lines

SERVER = str(Path(sys.executable).with_name("autochip-lsp"))
COMMAND = (
    [SERVER] if os.name == "posix" else [sys.executable, "-c", "from autochip_lsp.server.main import main; main()"]
)


class Editor:
    def __init__(self):
        self.client = make_test_lsp_client()
        self.texts, self.versions, self.published, self.notifications = {}, {}, [], []
        self.encoding = "utf-16"
        self._heard = asyncio.Event()
        features = self.client.protocol.fm.features
        for method in ("textDocument/publishDiagnostics", "$/progress", "window/showMessage"):
            features[method] = self._also(features[method], method)
        for method in ("autochip/standing", "autochip/progress"):
            features[method] = self._also(lambda _: None, method)
        features["workspace/codeLens/refresh"] = self._also(lambda _: None, "refresh")
        features["workspace/applyEdit"] = self._apply_requested

    def _also(self, handler, method):
        def heard(params):
            self.notifications.append((method, params))
            if method == "textDocument/publishDiagnostics":
                self.published.append(params)
            self._heard.set()
            return handler(params)

        return heard

    def _apply_requested(self, params):
        self.apply(params.edit)
        return types.ApplyWorkspaceEditResult(True)

    def heard(self, method):
        return [params for name, params in self.notifications if name == method]

    @property
    def messages(self):
        return [params.message for params in self.heard("window/showMessage")]

    async def until(self, condition, seconds=60):
        async with asyncio.timeout(seconds):
            while not (result := condition()):
                self._heard.clear()
                await self._heard.wait()
        return result

    def diagnostics(self, uri):
        """The latest, or None if there are none yet for the document's present version."""
        latest = next((params for params in reversed(self.published) if params.uri == uri), None)
        return None if latest is None or latest.version != self.versions.get(uri) else list(latest.diagnostics)

    async def diagnosed(self, uri, *codes):
        """Wait until the diagnostics have exactly these codes."""

        def matches():
            found = self.diagnostics(uri)
            return found is not None and sorted(d.code for d in found) == sorted(codes)

        try:
            await self.until(matches)
        except TimeoutError:
            raise AssertionError(f"expected {codes}, have {self.diagnostics(uri)}") from None
        return self.diagnostics(uri)

    async def settled(self, count=1):
        """Wait until this many more checks have run to their end."""
        before = len(self.heard("refresh"))
        await self.until(lambda: len(self.heard("refresh")) >= before + count)

    def open(self, path, text=None, uri=None):
        uri = uri or path.as_uri()
        self.texts[uri], self.versions[uri] = path.read_bytes().decode() if text is None else text, 1
        item = types.TextDocumentItem(uri, "verilog", 1, self.texts[uri])
        self.client.text_document_did_open(types.DidOpenTextDocumentParams(item))
        return uri

    def change(self, uri, text):
        self.texts[uri], self.versions[uri] = text, self.versions[uri] + 1
        document = types.VersionedTextDocumentIdentifier(version=self.versions[uri], uri=uri)
        whole = types.TextDocumentContentChangeWholeDocument(text)
        self.client.text_document_did_change(types.DidChangeTextDocumentParams(document, [whole]))

    def replace(self, uri, old, new):
        assert old in self.texts[uri]
        self.change(uri, self.texts[uri].replace(old, new, 1))

    def save(self, uri):
        self.client.text_document_did_save(types.DidSaveTextDocumentParams(types.TextDocumentIdentifier(uri)))

    def command(self, name, uri=None, **options):
        params = types.ExecuteCommandParams(f"autochip.{name}", [{"uri": uri, **options}])
        return asyncio.ensure_future(self.client.workspace_execute_command_async(params))

    async def actions(self, uri, line, last=None):
        extent = types.Range(types.Position(line, 0), types.Position(line if last is None else last, 0))
        params = types.CodeActionParams(types.TextDocumentIdentifier(uri), extent, types.CodeActionContext([]))
        return await self.client.text_document_code_action_async(params)

    async def lenses(self, uri):
        found = await self.client.text_document_code_lens_async(types.CodeLensParams(types.TextDocumentIdentifier(uri)))
        return [lens.command.title for lens in found]

    def apply(self, edit):
        changes = edit.changes or {change.text_document.uri: change.edits for change in edit.document_changes}
        for uri, edits in changes.items():
            self.change(uri, applied(self.texts[uri], edits, self.encoding))


def applied(text, edits, encoding):
    """As an editor applies edits, counting in its own units."""
    codec, size = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2)}[encoding]
    rows = [row.encode(codec) for row in lines.split(text)]
    data = b"".join(rows)

    def at(position):
        return sum(map(len, rows[: position.line])) + position.character * size

    for edit in sorted(edits, key=lambda edit: at(edit.range.start))[::-1]:
        data = data[: at(edit.range.start)] + edit.new_text.encode(codec) + data[at(edit.range.end) :]
    return data.decode(codec)


@contextlib.asynccontextmanager
async def editor(folder, env=None, options=None, kind="visual-studio-code"):
    """`options` are the `initializationOptions`."""
    session = Editor()
    config = ClientServerConfig([*COMMAND, "--stdio"], lambda: session.client, os.environ | (env or {}))
    await config.start()
    params = types.InitializeParams(client_capabilities(kind), root_uri=folder.as_uri(), initialization_options=options)
    params.capabilities.workspace.code_lens = types.CodeLensWorkspaceClientCapabilities(refresh_support=True)
    result = await session.client.initialize_session(params)
    session.encoding = getattr(result.capabilities.position_encoding, "value", result.capabilities.position_encoding)
    try:
        yield session
    finally:
        await session.client.shutdown_session()
        await session.client.stop()
