"""Help with directives: completion of their names and paths, and links to their files."""

import asyncio
import re
from collections.abc import Iterator
from pathlib import Path

from lsprotocol import types

from autochip_lsp.api.sources import (
    SOURCE_SUFFIXES,
    SUMMARIES,
    TAKE_FILES,
    TAKE_FOLDERS,
    canonical,
    path_arguments,
    read_designs,
    without_comments,
)
from autochip_lsp.server.documents import to_offset, to_range
from autochip_lsp.server.session import Session
from autochip_lsp.text import lines

_TYPED = re.compile(r'[\s/*!]*@(\w*)(?:(:?\s+)(?:"[^"]*"\s+|[^\s"]+\s+)*("[^"]*|[^\s"]*))?$')
_MAX_PATHS = 500


async def completion(session: Session, params: types.CompletionParams) -> list[types.CompletionItem] | None:
    documents = session.documents
    path = documents.path(params.text_document.uri)
    text = documents.text(path)
    offset = to_offset(text, params.position, documents.encoding)
    start = lines.line_span(text, params.position.line + 1)[0]
    typed = _TYPED.match(text[start:offset])
    if typed is None or without_comments(text)[start:offset].strip():
        return None

    def item(
        label: str, replaced: int, new: str, kind: types.CompletionItemKind, detail: str | None = None
    ) -> types.CompletionItem:
        edit = types.TextEdit(to_range(text, offset - replaced, offset, documents.encoding), new)
        return types.CompletionItem(label, kind=kind, detail=detail, text_edit=edit, filter_text=new)

    name, partial = typed.group(1).lower(), typed.group(3)
    if partial is None:
        keyword = types.CompletionItemKind.Keyword
        return [item(f"@{one}", len(name), f"{one} ", keyword, summary) for one, summary in SUMMARIES.items()]
    if name not in TAKE_FILES + TAKE_FOLDERS:
        return None
    quoted = partial.startswith('"')
    folder, slash, _ = partial.lstrip('"').replace("\\", "/").rpartition("/")
    items = []
    for entry, is_folder in await asyncio.to_thread(lambda: list(_entries(path.parent / (folder + slash), name, path))):
        label = f"{entry}/" if is_folder else entry
        whole = folder + slash + label
        if quoted or " " in whole:
            whole = f'"{whole}' if is_folder else f'"{whole}"'
        kind = (
            types.CompletionItemKind.Folder
            if is_folder and session.client.folder_completions
            else types.CompletionItemKind.File
        )
        items.append(item(label, len(partial), whole, kind))
    return items


def _entries(folder: Path, directive: str, design: Path) -> Iterator[tuple[str, bool]]:
    suffixes = (".csv", ".tsv", ".txt") if directive == "vectors" else (*SOURCE_SUFFIXES, ".vh", ".svh", ".f")
    try:
        visible = sorted(entry for entry in folder.iterdir() if not entry.name.startswith(".") and entry != design)
    except (OSError, ValueError):
        return
    for entry in visible[:_MAX_PATHS]:
        if entry.is_dir() or (directive in TAKE_FILES and entry.suffix.lower() in suffixes):
            yield entry.name, entry.is_dir()


async def document_links(session: Session, params: types.DocumentLinkParams) -> list[types.DocumentLink]:
    documents = session.documents
    path = documents.path(params.text_document.uri)
    text, workspace = documents.text(path), documents.workspace()
    return await asyncio.to_thread(
        lambda: [
            types.DocumentLink(to_range(text, argument.start, argument.end, documents.encoding), documents.uri(target))
            for design in read_designs(path, text)
            for directive in design.directives
            if directive.name in TAKE_FILES and not directive.problem
            for argument in path_arguments(design, directive.arguments)
            if workspace.exists(target := canonical(path.parent / argument.text))
        ]
    )
