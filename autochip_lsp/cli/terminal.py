"""Printing for people. Results go to standard output, and progress to standard error."""

import difflib
import os
import re
import sys
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path

from rich.console import Console
from rich.text import Text

from autochip_lsp.text import lines
from autochip_lsp.text.diagnostic import Diagnostic, Place

_STYLES = {"error": "bold red", "warning": "bold yellow", "information": "bold blue", "hint": "bold blue"}
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_MAX_SHOWN = 20
_MAX_EXCERPT = 240


@cache
def console(stderr: bool = False) -> Console:
    return Console(stderr=stderr, soft_wrap=True, highlight=False, markup=False, emoji=False)


def plain(text: str, style: str = "") -> Text:
    """Return the text without control characters, so that a model or a testbench cannot drive the terminal."""
    return Text(_CONTROL.sub("", text), style)


def say(text: str, style: str = "") -> None:
    console(stderr=True).print(plain(text, style))


def show(text: str, style: str = "") -> None:
    console().print(plain(text, style))


def short(path: Path) -> str:
    here = Path(os.path.realpath("."))
    return str(path.relative_to(here)) if path.is_relative_to(here) else str(path)


def show_diagnostics(
    diagnostics: Iterable[Diagnostic], texts: Mapping[Path, str], tables: Mapping[Diagnostic, str] = {}
) -> None:
    diagnostics = list(diagnostics)
    for diagnostic in diagnostics[:_MAX_SHOWN]:
        place, style = diagnostic.place, _STYLES[diagnostic.severity]
        where = plain(f"{short(place.file)}:{place.line}:{place.column}: ", "bold")
        console().print(where + plain(f"{diagnostic.severity}: ", style) + plain(diagnostic.message))
        if place.file in texts:
            _show_excerpt(place, texts[place.file], style)
        for other, message in diagnostic.related:
            show(f"  {short(other.file)}:{other.line}: {message}", "dim")
        if diagnostic in tables:
            show("\n" + "".join(f"    {line}\n" for line in tables[diagnostic].split("\n")))
    if len(diagnostics) > _MAX_SHOWN:
        show(f"and {len(diagnostics) - _MAX_SHOWN} more; --json lists them", "dim")


def _show_excerpt(place: Place, text: str, style: str) -> None:
    line = lines.line_text(text, place.line)
    end = place.end_column - 1 if place.end_line == place.line else len(line)
    if line.strip() and len(line) <= _MAX_EXCERPT:
        before, through = (plain(line[:stop].expandtabs(4)).cell_len for stop in (place.column - 1, end))
        console().print(plain(f"{place.line:5} | ", "dim") + plain(line.expandtabs(4)))
        console().print(plain("      | ", "dim") + plain(" " * before + "^" * max(through - before, 1), style))


def show_diff(path: Path, old: str, new: str) -> None:
    """Print a unified diff. In a pipe it is exact, so that `patch` can apply it."""
    for line in difflib.unified_diff(lines.split(old), lines.split(new), short(path), short(path)):
        line += "" if line.endswith(("\n", "\r")) else "\n\\ No newline at end of file\n"
        if console().is_terminal:
            style = "bold" if line[:4] in ("--- ", "+++ ") else {"+": "green", "-": "red", "@": "cyan"}.get(line[0], "")
            show(line.rstrip("\r\n"), style)
        else:
            sys.stdout.write(line)
