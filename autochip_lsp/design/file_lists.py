"""What a design's directives point to: files, folders and options."""

import glob
import os
import re
import shlex
from dataclasses import dataclass, field
from difflib import get_close_matches
from pathlib import Path

from autochip_lsp.design.design_file import Design
from autochip_lsp.design.directives import TAKE_FILES, TAKE_FOLDERS, Argument
from autochip_lsp.design.workspace import Workspace, canonical, files_in
from autochip_lsp.errors import SetupError
from autochip_lsp.text import lines
from autochip_lsp.text.diagnostic import Diagnostic, Place


@dataclass
class Links:
    paths: dict[str, list[Path]] = field(default_factory=lambda: {name: [] for name in TAKE_FILES + TAKE_FOLDERS})
    """By directive."""
    defines: dict[str, str] = field(default_factory=dict)
    lists: list[Path] = field(default_factory=list)
    absent: list[Path] = field(default_factory=list)
    """Files whose creation would mend a problem."""
    problems: list[Diagnostic] = field(default_factory=list)


def read_links(design: Design, workspace: Workspace, skip: tuple[str, ...] = ()) -> Links:
    """`skip` names the directives that the caller overrides."""
    links = Links()

    def report(start: int, end: int, code: str, message: str) -> None:
        links.problems.append(Diagnostic(Place.of_span(design.path, design.text, start, end), "error", code, message))

    for directive in design.directives:
        if directive.name in skip:
            continue
        if directive.problem:
            report(directive.start, directive.end, "bad-directive", directive.problem)
        elif directive.name == "define":
            for argument in directive.arguments:
                _define(links, argument.text)
        elif directive.name in links.paths:
            for argument in path_arguments(design, directive.arguments):
                try:
                    _add(links, directive.name, design.path.parent, argument.text, workspace)
                except SetupError as error:
                    lost = directive.name == "testbench" and error.code == "missing-file"
                    code = "missing-testbench" if lost else error.code
                    report(argument.start, argument.end, code, f"@{directive.name}: {error}")
    return links


def path_arguments(design: Design, arguments: tuple[Argument, ...]) -> tuple[Argument, ...]:
    """A path with spaces that was not quoted is still one path, where a file of that name exists."""
    if len(arguments) > 1:
        whole = design.text[arguments[0].start : arguments[-1].end].replace("\\", "/")
        if os.path.exists(design.path.parent / whole):  # noqa: PTH110 (Path's raises on a long name)
            return (Argument(whole, arguments[0].start, arguments[-1].end),)
    return arguments


def _define(links: Links, text: str) -> None:
    name, equals, value = text.partition("=")
    links.defines[name] = value if equals else "1"


def _add(links: Links, directive: str, base: Path, name: str, workspace: Workspace) -> None:
    path = canonical(base / name)
    if directive in TAKE_FOLDERS:
        if not os.path.isdir(path):  # noqa: PTH112
            raise SetupError(f"the folder {name} does not exist. Paths are relative to this file.", "missing-file")
        links.paths[directive].append(path)
        return
    if workspace.exists(path):
        found = [path]
    else:
        matches = glob.glob(name, root_dir=base, recursive=True) if re.search(r"[*?\[]", name) else []  # noqa: PTH207
        found = [canonical(base / match) for match in sorted(matches) if (base / match).is_file()]
    if not found:
        links.absent.append(path)
        close = get_close_matches(path.name, [other.name for other in files_in(path.parent, ("",))], 1, 0.75)
        cure = (
            f"Did you mean {close[0]}?" if close else "Paths are relative to this file, and quoted if they hold spaces."
        )
        raise SetupError(f"{name} does not exist. {cure}", "missing-file")
    for file in found:
        if file.suffix.lower() == ".f":
            _read_list(links, directive, file, base, workspace)
        elif file not in links.paths[directive]:
            links.paths[directive].append(file)


def _read_list(links: Links, directive: str, path: Path, caller: Path, workspace: Workspace) -> None:
    """A command file as Icarus and other simulators take it. Options that do not name sources are ignored."""
    if path in links.lists:
        return
    links.lists.append(path)
    text = re.sub(r"(?<!\S)/\*.*?\*/", " ", workspace.read(path), flags=re.DOTALL)
    words: list[str] = []
    for line in lines.split(text):
        line = re.sub(r"(?:^|\s)(?://|#).*", "", line).strip().replace("\\", "/")
        try:
            words += [line] if line and workspace.exists(path.parent / line) else shlex.split(line.replace("'", "\\'"))
        except ValueError as error:
            raise SetupError(f"{path.name} has a quote that is not closed, in: {line}", "bad-directive") from error

    def add(kind: str, name: str) -> None:
        name = os.path.expandvars(re.sub(r"\$\((\w+)\)", r"${\1}", name))
        # Tools disagree on whether a list's paths are relative to the list or to where they run.
        bases = (path.parent, caller, workspace.root_of(path))
        base = next((base for base in bases if os.path.exists(base / name)), path.parent)  # noqa: PTH110
        try:
            _add(links, kind, base, name, workspace)
        except SetupError as error:
            raise SetupError(f"in {path.name}, {error}", error.code) from error

    options = {"-y": "libdir", "-I": "include", "-incdir": "include", "-v": "sources", "-l": "sources"}
    stream = iter(words)
    for word in stream:
        option, _, values = word[1:].partition("+")
        if word in options or word in ("-f", "-F", "-c"):
            add(options.get(word, directive), next(stream, ""))
        elif word in ("-s", "-o", "-top", "--top-module", "-timescale", "-work"):
            next(stream, "")
        elif word.startswith("+") and option in ("incdir", "libdir", "define"):
            for value in filter(None, values.split("+")):
                if option == "define":
                    _define(links, value)
                else:
                    add("include" if option == "incdir" else "libdir", value)
        elif word.startswith("-I"):
            add("include", word[2:])
        elif word.startswith("-D"):
            _define(links, word[2:])
        elif not word.startswith(("+", "-")) or workspace.exists(path.parent / word):
            add(directive, word)
