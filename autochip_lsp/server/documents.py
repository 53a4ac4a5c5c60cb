"""Between the editor's URIs and positions and the core's paths and offsets."""

import contextlib
import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote, unquote

from lsprotocol import types
from pygls.uris import to_fs_path

from autochip_lsp.api.sources import Workspace, canonical, workspace_for
from autochip_lsp.errors import SetupError
from autochip_lsp.server.client_features import ClientFeatures
from autochip_lsp.settings import Settings
from autochip_lsp.settings.stored_state import state_folder
from autochip_lsp.text import edits, lines
from autochip_lsp.text.diagnostic import Place


def units(text: str, encoding: str) -> int:
    """Return the length of a text in the client's position encoding."""
    if text.isascii() or encoding == "utf-32":
        return len(text)
    return (
        len(text.encode("utf-8", "replace")) if encoding == "utf-8" else len(text.encode("utf-16-le", "replace")) // 2
    )


def to_position(text: str, line: int, column: int, encoding: str) -> types.Position:
    return types.Position(line - 1, units(lines.line_text(text, line)[: column - 1], encoding))


def to_offset(text: str, position: types.Position, encoding: str) -> int:
    start, end = lines.line_span(text, position.line + 1)
    if lines.position(text, start)[0] <= position.line:
        return len(text)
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
    """Return the same change, made before the last line break. Past it, Neovim would add a blank line."""
    ending = "\r\n" if text.endswith("\r\n") else "\n"
    if edit.start < len(text) or not (text.endswith(ending) and edit.text.endswith(ending)):
        return edit
    at = len(text) - len(ending)
    return edits.TextEdit(at, at, ending + edit.text.removesuffix(ending))


def file_path(uri: str) -> Path | None:
    """Return the one name of the file, however its URI is spelt; None if the URI names no file."""
    try:
        path = to_fs_path(re.sub(r"(?i)^file://localhost/", "file:///", uri))
        return canonical(Path(path)) if path else None
    except ValueError:
        return None


@dataclass
class _Buffer:
    uri: str
    text: str
    version: int


class Documents:
    """The open documents and the workspace's folders, by canonical path."""

    def __init__(self, params: types.InitializeParams, encoding: str, client: ClientFeatures) -> None:
        self.encoding, self._client = encoding, client
        self._buffers: dict[Path, list[_Buffer]] = {}
        """A file can be open under two names, through a link. The one that was changed last comes last, and counts."""
        self._paths: dict[str, Path] = {}
        self._folders: dict[Path, str] = {}
        root = params.root_uri or (params.root_path and Path(params.root_path).absolute().as_uri())
        self.change_folders([folder.uri for folder in params.workspace_folders or ()] or ([root] if root else []), [])

    @property
    def folders(self) -> tuple[Path, ...]:
        return tuple(self._folders)

    def change_folders(self, added: Sequence[str], removed: Sequence[str]) -> None:
        gone = {file_path(uri) for uri in removed}
        kept = {path: uri for path, uri in self._folders.items() if path not in gone}
        self._folders = kept | {path: uri for uri in added if (path := file_path(uri))}

    def path(self, uri: str) -> Path:
        """Return a document's path. One that is no file counts as a file in the workspace's first folder."""
        if path := self._paths.get(uri) or file_path(uri):
            return path
        name = re.sub(r"[^\w.-]", "_", unquote(uri).replace(":", "-"))[-100:]
        return (self.folders[0] if self.folders else _home_for_untitled()) / (
            name if name.endswith((".v", ".sv")) else f"{name}.v"
        )

    def uri(self, path: Path) -> str:
        """Return the URI as the client spells it, or else as it spells the folder that holds the file."""
        if buffers := self._buffers.get(path):
            return buffers[-1].uri
        if folder := next((folder for folder in path.parents if folder in self._folders), None):
            inside = quote(path.relative_to(folder).as_posix(), errors="surrogateescape")
            return f"{self._folders[folder].removesuffix('/')}/{inside}"
        return path.as_uri()

    def opened(self, item: types.TextDocumentItem) -> Path:
        path = self._paths[item.uri] = self.path(item.uri)
        others = [buffer for buffer in self._buffers.get(path, ()) if buffer.uri != item.uri]
        self._buffers[path] = [*others, _Buffer(item.uri, _without_mark(item.text), item.version)]
        return path

    def changed(self, params: types.DidChangeTextDocumentParams) -> Path | None:
        """Apply the changes, and return the document's path; None if it is not open."""
        path, buffer = self._find(params.text_document.uri)
        if buffer is None:
            logging.getLogger(__name__).warning("Ignored a change to %s, which is not open", path)
            return None
        text = buffer.text
        for change in params.content_changes:
            if isinstance(change, types.TextDocumentContentChangePartial):
                start, end = (to_offset(text, at, self.encoding) for at in (change.range.start, change.range.end))
                text = text[:start] + change.text + text[end:]
            else:
                text = change.text
        others = [other for other in self._buffers[path] if other is not buffer]
        self._buffers[path] = [*others, _Buffer(buffer.uri, _without_mark(text), params.text_document.version)]
        return path

    def names(self, path: Path) -> list[str]:
        """Return the URIs under which a file is open."""
        return [buffer.uri for buffer in self._buffers.get(path, ())]

    def closed(self, uri: str) -> None:
        path, buffer = self._find(uri)
        if buffer is not None:
            del self._paths[buffer.uri]
            if others := [other for other in self._buffers.pop(path) if other is not buffer]:
                self._buffers[path] = others

    def _find(self, uri: str) -> tuple[Path, _Buffer | None]:
        path = self.path(uri)
        buffers = self._buffers.get(path, [])
        return path, next((buffer for buffer in buffers if buffer.uri == uri), buffers[-1] if buffers else None)

    def buffer(self, path: Path) -> str | None:
        """Return the text of an open document."""
        return buffers[-1].text if (buffers := self._buffers.get(path)) else None

    def version(self, path: Path) -> int | None:
        return buffers[-1].version if (buffers := self._buffers.get(path)) else None

    def workspace(self, settings: Settings | None = None) -> Workspace:
        buffers = {path: buffers[-1].text for path, buffers in self._buffers.items()}
        return workspace_for(settings or Settings(), buffers, self.folders)

    def text(self, path: Path) -> str:
        """Return a file's text from its buffer or the disk; empty if there is neither."""
        try:
            text = self.buffer(path)
            return Workspace().read(path) if text is None else text
        except SetupError:
            return ""

    def range(self, place: Place, text: str) -> types.Range:
        start = to_position(text, place.line, place.column, self.encoding)
        return types.Range(start, to_position(text, place.end_line, place.end_column, self.encoding))

    def edit(self, path: Path, text: str, changes: list[edits.TextEdit]) -> types.WorkspaceEdit:
        """Return the changes as the client takes them. `text` must be the document's present text."""
        converted = text_edits(text, changes, self.encoding)
        if not self._client.document_changes:
            return types.WorkspaceEdit(changes={self.uri(path): converted})
        document = types.OptionalVersionedTextDocumentIdentifier(self.uri(path), self.version(path))
        return types.WorkspaceEdit(document_changes=[types.TextDocumentEdit(document, converted)])


def _without_mark(text: str) -> str:
    """Return the text with a space for a byte order mark, so that no offset moves."""
    return f" {text[1:]}" if text.startswith("\ufeff") else text


def _home_for_untitled() -> Path:
    """Return the current folder, unless it is the user's home, which should be neither searched nor written to."""
    if Path.cwd() != Path.home():
        return Path.cwd()
    with contextlib.suppress(OSError):  # A search then says that its record cannot be written.
        (state_folder() / "untitled").mkdir(parents=True, exist_ok=True)
    return state_folder() / "untitled"
