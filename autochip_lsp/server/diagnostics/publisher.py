"""Diagnostics by the document whose check found them, merged for each file that they are about."""

import asyncio
from collections.abc import Iterable, Mapping
from pathlib import Path

from lsprotocol import types
from pygls.lsp.server import LanguageServer

from autochip_lsp.server.client_features import ClientFeatures
from autochip_lsp.server.documents import Documents
from autochip_lsp.text.diagnostic import Diagnostic

_SEVERITIES = {
    "error": types.DiagnosticSeverity.Error,
    "warning": types.DiagnosticSeverity.Warning,
    "information": types.DiagnosticSeverity.Information,
    "hint": types.DiagnosticSeverity.Hint,
}
_Converted = dict[Diagnostic, types.Diagnostic]


class Publisher:
    def __init__(self, server: LanguageServer, documents: Documents, client: ClientFeatures) -> None:
        self._server, self._documents, self._client = server, documents, client
        self._found: dict[Path, dict[Path, _Converted]] = {}
        """By the file that they are about, then by the document whose check found them."""
        self._files: dict[Path, set[Path]] = {}
        """For each document, the files that its check has said something about."""

    def about(self, path: Path) -> _Converted:
        """Return what is shown in a file. A testbench's error that both its own check and a design's find is there once."""
        by_owner = self._found.get(path, {})
        own = by_owner.get(path, {})
        marked = {d.place.line for d in own if d.severity == "error" and d.code != "mismatch"}
        others = (item for owner, found in by_owner.items() if owner != path for item in found.items())
        return own | {d: converted for d, converted in others if d.place.line not in marked}

    async def set(self, owner: Path, diagnostics: Iterable[Diagnostic], even_if_same: bool = True) -> None:
        """Replace all that this document's check has found, in any file."""
        found, documents = list(diagnostics), self._documents
        files = {place.file for d in found for place in (d.place, *(place for place, _ in d.related))}
        texts = {path: text for path in files if (text := documents.buffer(path)) is not None}
        if closed := files - texts.keys():
            texts |= await asyncio.to_thread(lambda: {path: documents.text(path) for path in closed})
        now: dict[Path, _Converted] = {}
        for diagnostic in found:
            now.setdefault(diagnostic.place.file, {})[diagnostic] = self._convert(diagnostic, texts)
        self._replace(owner, now, even_if_same)

    def clear(self, owner: Path) -> None:
        self._replace(owner, {}, True)

    def outdate(self, path: Path) -> None:
        """Drop what checks said of a file that has changed since."""
        self._found.pop(path, None)

    def _replace(self, owner: Path, now: dict[Path, _Converted], even_if_same: bool) -> None:
        for path in dict.fromkeys([*self._files.pop(owner, ()), *now, owner]):
            by_owner = self._found.pop(path, {})
            before = by_owner.pop(owner, None)
            if path in now:
                by_owner[owner] = now[path]
            if by_owner:
                self._found[path] = by_owner
            if even_if_same or before != now.get(path):
                self._publish(path)
        if now:
            self._files[owner] = set(now)

    def _convert(self, diagnostic: Diagnostic, texts: Mapping[Path, str]) -> types.Diagnostic:
        documents = self._documents
        related = [
            types.DiagnosticRelatedInformation(
                types.Location(documents.uri(place.file), documents.range(place, texts[place.file])), message
            )
            for place, message in (diagnostic.related if self._client.related_information else ())
        ]
        return types.Diagnostic(
            documents.range(diagnostic.place, texts[diagnostic.place.file]),
            diagnostic.message,
            _SEVERITIES[diagnostic.severity],
            code=diagnostic.code,
            source="autochip",
            related_information=related or None,
        )

    def _publish(self, path: Path) -> None:
        shown, documents = list(self.about(path).values()), self._documents
        version = documents.version(path) if self._client.diagnostic_versions else None
        params = types.PublishDiagnosticsParams(documents.uri(path), shown, version)
        self._server.text_document_publish_diagnostics(params)
