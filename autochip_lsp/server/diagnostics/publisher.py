"""Diagnostics by the document whose check found them, merged for each file that they are about."""

from collections.abc import Iterable
from pathlib import Path

from lsprotocol import types
from pygls.lsp.server import LanguageServer

from autochip_lsp.server.documents import Documents
from autochip_lsp.text.diagnostic import Diagnostic

_SEVERITIES = {
    "error": types.DiagnosticSeverity.Error,
    "warning": types.DiagnosticSeverity.Warning,
    "information": types.DiagnosticSeverity.Information,
    "hint": types.DiagnosticSeverity.Hint,
}


class Publisher:
    def __init__(self, server: LanguageServer, documents: Documents) -> None:
        self._server, self._documents = server, documents
        self._found: dict[Path, list[Diagnostic]] = {}

    def about(self, path: Path) -> list[Diagnostic]:
        """A testbench's error that both its own check and a design's find is there once."""
        own = [d for d in self._found.get(path, ()) if d.place.file == path]
        marked = {d.place.line for d in own if d.severity == "error" and d.code != "mismatch"}
        others = (d for owner, found in self._found.items() if owner != path for d in found if d.place.file == path)
        return list(dict.fromkeys([*own, *(d for d in others if d.place.line not in marked)]))

    def set(self, owner: Path, diagnostics: Iterable[Diagnostic], even_if_same: bool = True) -> None:
        before, now = self._found.pop(owner, []), list(diagnostics)
        if now:
            self._found[owner] = now
        if even_if_same or now != before:
            for path in {owner, *(diagnostic.place.file for diagnostic in (*before, *now))}:
                self._publish(path)

    def outdate(self, path: Path) -> None:
        """The file has changed, so what other documents' checks said of it no longer holds."""
        for owner, found in self._found.items():
            self._found[owner] = [diagnostic for diagnostic in found if diagnostic.place.file != path]

    def convert(self, diagnostic: Diagnostic, text: str) -> types.Diagnostic:
        documents = self._documents
        related = [
            types.DiagnosticRelatedInformation(
                types.Location(documents.uri(place.file), documents.range(place, documents.text(place.file))), message
            )
            for place, message in diagnostic.related
        ]
        return types.Diagnostic(
            documents.range(diagnostic.place, text),
            diagnostic.message,
            _SEVERITIES[diagnostic.severity],
            code=diagnostic.code,
            source="autochip",
            related_information=related or None,
        )

    def _publish(self, path: Path) -> None:
        found = self.about(path)
        text = self._documents.text(path) if found else ""
        converted = [self.convert(diagnostic, text) for diagnostic in found]
        params = types.PublishDiagnosticsParams(self._documents.uri(path), converted, self._documents.version(path))
        self._server.text_document_publish_diagnostics(params)
