"""Keeping the reference from taking the design's macros or data for its own, and so agreeing with it wrongly."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from autochip_lsp.design.data_files import REFERENCE_PREFIX, reference_name
from autochip_lsp.design.project import Oracle, Project
from autochip_lsp.errors import SetupError
from autochip_lsp.text import edits
from autochip_lsp.verilog import scanner
from autochip_lsp.verilog.parser import parse

_PRINT = re.compile(r"\$(?:display|write|strobe|monitor)[bho]?\b")


def isolated(project: Project, oracle: Oracle) -> dict[Path, str]:
    """The texts of the files that only the reference uses. Every line stays where it is."""
    ours = project.files(with_testbench=False).texts
    theirs = {path: text for path, text in oracle.texts.items() if path not in (*ours, *project.testbench)}
    # What the testbench or a directive defines is meant for both.
    common = {*project.defines, *_macros(project.texts[path] for path in (*project.testbench, *project.preamble))}
    clashing = (_macros(ours.values()) & _macros(theirs.values())) - common
    texts = {path: _with_own_macros(text, clashing) for path, text in theirs.items()}
    return {path: edits.apply(text, list(silenced(text))) for path, text in _with_own_data(project, texts).items()}


def silenced(text: str) -> Iterator[edits.TextEdit]:
    """What a reference or a print-only testbench prints is no verdict, though a word of it could be taken for one."""
    source = parse(text)
    for start, end in map(source.span, source.find("ExpressionStatement")):
        if _PRINT.match(text, start):
            yield edits.TextEdit(start, end, "begin end" + scanner.blank(text[start:end])[len("begin end") :].rjust(1))


def _macros(texts: Iterable[str]) -> set[str]:
    return {name for text in texts for name in scanner.macros(text)}


def _with_own_macros(text: str, names: set[str]) -> str:
    def renamed(use: re.Match[str]) -> str:
        return f"{use[1]}{REFERENCE_PREFIX}{use[2]}" if use[2] in names else use[0]

    return re.sub(r"(`(?:(?:define|undef|ifn?def|elsif)\s+)?)(\w+)", renamed, text)


def _with_own_data(project: Project, texts: dict[Path, str]) -> dict[Path, str]:
    for file in (file for file in project.data if file.name.startswith(REFERENCE_PREFIX)):
        names = [s for text in texts.values() for s in scanner.strings(text) if reference_name(s) == file.name]
        if not names:
            raise SetupError(
                f"The reference and the design each have a data file {file.path.name}, and would both read the "
                "design's. Give the reference's another name.",
                "bad-reference",
            )
        texts = {path: text.replace(f'"{names[0]}"', f'"{file.name}"') for path, text in texts.items()}
    return texts
