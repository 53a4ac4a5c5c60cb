"""A message about a place in a file."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from autochip_lsp.text import lines

Severity = Literal["error", "warning", "information", "hint"]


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
        """The line without its indentation, for tools that give no column."""
        start, end = lines.line_span(text, line)
        content = text[start:end]
        first = start + len(content) - len(content.lstrip())
        return Place.of_span(file, text, first, first + len(content.strip()))

    def as_json(self) -> dict[str, object]:
        return vars(self) | {"file": str(self.file)}


@dataclass(frozen=True)
class Diagnostic:
    place: Place
    severity: Severity
    code: str
    message: str
    related: tuple[tuple[Place, str], ...] = ()

    def as_json(self) -> dict[str, object]:
        return {
            **self.place.as_json(),
            "severity": self.severity,
            "code": self.code,
            "message": self.message,
            "related": [
                {"file": str(other.file), "line": other.line, "column": other.column, "message": message}
                for other, message in self.related
            ],
        }
