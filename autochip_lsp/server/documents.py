"""Between the editor's URIs and positions and the core's paths and offsets."""

import re
from pathlib import Path
from urllib.parse import unquote

from lsprotocol import types
from pygls.lsp.server import LanguageServer
from pygls.uris import to_fs_path

from autochip_lsp.api.sources import Workspace, canonical
from autochip_lsp.errors import SetupError
from autochip_lsp.text import edits, lines
from autochip_lsp.text.diagnostic import Place


def units(text: str, encoding: str) -> int:
    """The length of a text in the client's position encoding."""
    if text.isascii() or encoding == "utf-32":
        return len(text)
    return (
        len(text.encode("utf-8", "replace")) if encoding == "utf-8" else len(text.encode("utf-16-le", "replace")) // 2
    )


def to_position(text: str, line: int, column: int, encoding: str) -> types.Position:
    return types.Position(line - 1, units(lines.line_text(text, line)[: column - 1], encoding))


def to_offset(text: str, position: types.Position, encoding: str) -> int:
    start, end = lines.line_span(text, position.line + 1)
    seen = 0
    for offset in range(start, end):
        if seen >= position.character:
            return offset
        seen += units(text[offset], encoding)
    return end


def to_range(text: str, start: int, end: int, encoding: str) -> types.Range:
    return types.Range(*(to_position(text, *lines.position(text, offset), encoding) for offset in (start, end)))


def text_edits(text: str, changes: list[edits.TextEdit], encoding: str) -> list[types.TextEdit]:
    moved = (_before_last_break(text, edit) if len(changes) == 1 else edit for edit in changes)
    return [types.TextEdit(to_range(text, edit.start, edit.end, encoding), edit.text) for edit in moved]


def _before_last_break(text: str, edit: edits.TextEdit) -> edits.TextEdit:
    """The same change. Neovim would add a blank line after lines that are inserted past the last line break."""
    ending = "\r\n" if text.endswith("\r\n") else "\n"
    if edit.start < len(text) or not (text.endswith(ending) and edit.text.endswith(ending)):
        return edit
    at = len(text) - len(ending)
    return edits.TextEdit(at, at, ending + edit.text.removesuffix(ending))


class Documents:
    def __init__(self, server: LanguageServer) -> None:
        self._server = server
        self._uris: dict[Path, str] = {}
        self.encoding = str(getattr(server.workspace.position_encoding, "value", server.workspace.position_encoding))

    @property
    def folders(self) -> tuple[Path, ...]:
        workspace = self._server.workspace
        uris = [folder.uri for folder in workspace.folders.values()] or [workspace.root_uri]
        return tuple(canonical(Path(path)) for uri in uris if uri and (path := to_fs_path(uri)))

    def path(self, uri: str) -> Path:
        """A buffer that is no file counts as one in the workspace's first folder."""
        if path := to_fs_path(uri):
            return canonical(Path(path))
        name = re.sub(r"[^\w.-]", "_", unquote(uri).replace(":", "-"))[-100:]
        return (self.folders or (Path.cwd(),))[0] / (name if name.endswith((".v", ".sv")) else f"{name}.v")

    def uri(self, path: Path) -> str:
        return self._uris.get(path) or path.as_uri()

    def opened(self, uri: str) -> Path:
        path = self.path(uri)
        self._uris[path] = uri
        return path

    def closed(self, path: Path) -> None:
        self._uris.pop(path, None)

    def buffer(self, path: Path) -> str | None:
        """The text of an open document. A byte order mark becomes a space, so that no offset moves."""
        document = self._server.workspace.text_documents.get(unquote(self._uris.get(path, "")))
        return None if document is None else re.sub("^\ufeff", " ", document.source)

    def version(self, path: Path) -> int | None:
        document = self._server.workspace.text_documents.get(unquote(self._uris.get(path, "")))
        return None if document is None else document.version

    def workspace(self, file_mb: float = 16) -> Workspace:
        buffers = {path: text for path in self._uris if (text := self.buffer(path)) is not None}
        return Workspace(buffers, self.folders, file_mb)

    def text(self, path: Path) -> str:
        """From the buffer or the disk; empty if there is neither."""
        try:
            text = self.buffer(path)
            return Workspace().read(path) if text is None else text
        except SetupError:
            return ""

    def range(self, place: Place, text: str) -> types.Range:
        start = to_position(text, place.line, place.column, self.encoding)
        return types.Range(start, to_position(text, place.end_line, place.end_column, self.encoding))

    def edit(self, path: Path, text: str, changes: list[edits.TextEdit]) -> types.WorkspaceEdit:
        """`text` must be the document's present text."""
        converted = text_edits(text, changes, self.encoding)
        workspace = self._server.client_capabilities.workspace
        if not (workspace and workspace.workspace_edit and workspace.workspace_edit.document_changes):
            return types.WorkspaceEdit(changes={self.uri(path): converted})
        document = types.OptionalVersionedTextDocumentIdentifier(self.uri(path), self.version(path))
        return types.WorkspaceEdit(document_changes=[types.TextDocumentEdit(document, converted)])
