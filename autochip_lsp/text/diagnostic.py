"""A message about a place in a file."""

from dataclasses import dataclass
from pathlib import Path

from autochip_lsp.results.verdict import DiagnosticInfo, PlaceInfo
from autochip_lsp.results.verdict import Severity as Severity
from autochip_lsp.text import lines


@dataclass(frozen=True)
class Place:
    """Lines and columns count from 1, columns in characters, and the end is exclusive."""

    file: Path
    line: int = 1
    column: int = 1
    end_line: int = 1
    end_column: int = 1

    @staticmethod
    def of_span(file: Path, text: str, start: int, end: int) -> "Place":
        return Place(file, *lines.position(text, start), *lines.position(text, end))

    @staticmethod
    def of_line(file: Path, text: str, line: int) -> "Place":
        """Return the line without its indentation, for tools that give no column."""
        start, end = lines.line_span(text, line)
        content = text[start:end]
        first = start + len(content) - len(content.lstrip())
        return Place.of_span(file, text, first, first + len(content.strip()))

    def as_json(self) -> dict[str, object]:
        return PlaceInfo.of(self).as_json()


@dataclass(frozen=True)
class Diagnostic:
    place: Place
    severity: Severity
    code: str
    message: str
    related: tuple[tuple[Place, str], ...] = ()
    subject: str = ""
    """The name that a quick fix would need."""
    advice: str = ""
    """The part of `message` that only the user can act on, and that a model is not shown."""

    def as_json(self) -> dict[str, object]:
        return DiagnosticInfo.of(self).as_json()
