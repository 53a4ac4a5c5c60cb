"""What a design's directives and command files point to: files, folders and options."""

import glob
import os
import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from pathlib import Path

from autochip_lsp.design import layout
from autochip_lsp.design.command_files import CommandOption, options_of, words_of
from autochip_lsp.design.compile_options import CompileOptions
from autochip_lsp.design.design_file import Design
from autochip_lsp.design.directives import TAKE_FILES, TAKE_FOLDERS, Argument
from autochip_lsp.design.file_scan import indexed
from autochip_lsp.design.workspace import (
    HEADER_SUFFIXES,
    LIST_SUFFIXES,
    SOURCE_SUFFIXES,
    Workspace,
    canonical,
    files_in,
)
from autochip_lsp.errors import SetupError
from autochip_lsp.text import lines
from autochip_lsp.text.diagnostic import Diagnostic, Place

_NOT_VERILOG = (".c", ".cc", ".cpp", ".vhd", ".vhdl", ".vlt", ".sdc", ".xdc", ".sft", ".tab", ".so")


@dataclass
class Links:
    paths: dict[str, list[Path]] = field(default_factory=lambda: {name: [] for name in TAKE_FILES + TAKE_FOLDERS})
    """By directive."""
    defines: dict[str, str] = field(default_factory=dict)
    options: CompileOptions = field(default_factory=CompileOptions)
    excluded: list[str] = field(default_factory=list)
    """Absolute glob patterns of the files that no fix may change."""
    golden: tuple[Path, Place] | None = None
    """The log that `@golden` names, which need not exist yet, and the directive."""
    lists: list[Path] = field(default_factory=list)
    scripts: list[Path] = field(default_factory=list)
    """The lists and scripts that were found to build the testbench."""
    order: tuple[Path, ...] = ()
    """The files of the project's own build, the testbench among them, in its order."""
    run_folder: Path | None = None
    """Where the project's own command runs the simulation."""
    absent: list[Path] = field(default_factory=list)
    """Files whose creation would mend a problem."""
    problems: list[Diagnostic] = field(default_factory=list)
    notes: list[Diagnostic] = field(default_factory=list)


def read_links(design: Design, workspace: Workspace, skip: tuple[str, ...] = (), links: Links | None = None) -> Links:
    """Return what the design's directives name, added to `links`, or else to what the settings name.

    `skip` names the directives that the caller overrides.
    """
    links = links or _from_settings(design, workspace)
    base = design.path.parent
    for directive in design.directives:
        if directive.name in skip:
            continue
        place = Place.of_span(design.path, design.text, directive.start, directive.end)
        reader = ListReader(links, workspace, place)
        if directive.problem:
            links.problems.append(Diagnostic(place, "error", "bad-directive", directive.problem))
        elif directive.name == "define":
            links.defines |= dict(_macro(argument.text) for argument in directive.arguments)
        elif directive.name == "exclude":
            links.excluded += [_pattern(base, argument.text) for argument in directive.arguments]
        elif directive.name == "golden":
            links.golden = canonical(base / path_arguments(design, directive.arguments)[0].text), place
        elif directive.name == "options":
            reader.read_words([argument.text for argument in directive.arguments], base, "@options")
        elif directive.name in links.paths:
            for argument in path_arguments(design, directive.arguments):
                try:
                    reader.add(directive.name, base, argument.text)
                except SetupError as error:
                    lost = directive.name == "testbench" and error.code == "missing-file"
                    at = Place.of_span(design.path, design.text, argument.start, argument.end)
                    code = "missing-testbench" if lost else error.code
                    links.problems.append(Diagnostic(at, "error", code, f"@{directive.name}: {error}"))
    return links


def path_arguments(design: Design, arguments: tuple[Argument, ...]) -> tuple[Argument, ...]:
    """Return a directive's paths. One with spaces that was not quoted is still one, where a file of that name exists."""
    if len(arguments) > 1:
        whole = design.text[arguments[0].start : arguments[-1].end].replace("\\", "/")
        if os.path.exists(design.path.parent / whole):  # noqa: PTH110 (Path's raises on a long name)
            return (Argument(whole, arguments[0].start, arguments[-1].end),)
    return arguments


def _from_settings(design: Design, workspace: Workspace) -> Links:
    root = workspace.root_of(design.path)
    # As in .gitignore, a bare name counts at any depth.
    anywhere = [f"*/{name}" for name in workspace.excluded if len(Path(name).parts) == 1]
    links = Links(excluded=[_pattern(root, pattern) for pattern in (*workspace.excluded, *anywhere)])
    ListReader(links, workspace, design.place).read_words(workspace.options, root, "The setting `compile_options`")
    return links


def exclusions(design: Design) -> list[str]:
    """Return the absolute patterns of a design's @exclude directives."""
    return [_pattern(design.path.parent, argument.text) for argument in design.arguments("exclude")]


def _pattern(base: Path, pattern: str) -> str:
    return Path(os.path.normpath(Path(glob.escape(str(base)), pattern.replace("\\", "/")))).as_posix()


def _macro(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    return name, value if equals else "1"


class ListReader:
    """Adds files and options to `links`. What it has to say of them stands at `place`.

    `lenient` is for what we found and the user did not name: a file that does not exist is reported, and the rest is read.
    """

    def __init__(self, links: Links, workspace: Workspace, place: Place, lenient: bool = False) -> None:
        self._links, self._workspace, self._place, self._lenient = links, workspace, place, lenient
        self._open: list[Path] = []
        self._vpi_folders: list[Path] = []

    def read_words(self, words: Iterable[str], base: Path, source: str) -> None:
        try:
            self._read(words, "sources", [base], source)
        except SetupError as error:
            self._links.problems.append(Diagnostic(self._place, "error", error.code, f"{source}: {error}"))

    def add(self, directive: str, base: Path, name: str, is_list: bool = False) -> None:
        """Add a file, glob, folder or list, as the directive of that name would."""
        path, paths = canonical(base / name), self._links.paths[directive]
        if directive in TAKE_FOLDERS:
            if not os.path.isdir(path):  # noqa: PTH112
                raise SetupError(f"the folder {name} does not exist. Paths are relative to this file.", "missing-file")
            paths.append(path)
            return
        for file in [path] if self._workspace.exists(path) else self._matches(base, name):
            if is_list or file.suffix.lower() in LIST_SUFFIXES:
                self._read_list(directive, file, base)
            elif file not in paths:
                paths.append(file)

    def report(self, message: str, place: Place | None = None) -> None:
        """Note that an option is not honoured."""
        self._links.notes.append(Diagnostic(place or self._place, "warning", "option-not-honoured", message))

    def _matches(self, base: Path, name: str) -> list[Path]:
        matches = glob.glob(name, root_dir=base, recursive=True) if re.search(r"[*?\[]", name) else []  # noqa: PTH207
        if found := [canonical(base / match) for match in sorted(matches) if (base / match).is_file()]:
            return found
        path = canonical(base / name)
        self._links.absent.append(path)
        close = get_close_matches(path.name, [other.name for other in files_in(path.parent, ("",))], 1, 0.75)
        cure = "Paths are relative to this file, and quoted if they hold spaces."
        if variable := re.search(r"\$\{?(\w+)", name):
            cure = f"Set the environment variable {variable[1]}."
        raise SetupError(f"{name} does not exist. {f'Did you mean {close[0]}?' if close else cure}", "missing-file")

    def _read_list(self, directive: str, path: Path, caller: Path) -> None:
        if path in self._open:
            cycle = " -> ".join(other.name for other in (*self._open[self._open.index(path) :], path))
            raise SetupError(f"the lists name one another without end ({cycle}). Remove one `-f`.", "recursive-list")
        if path in self._links.lists:
            return
        self._links.lists.append(path)
        text, first = self._workspace.read(path), len(self._links.paths["testbench"])
        words = words_of(text, path.name, lambda name: self._workspace.exists(path.parent / name))
        self._open.append(path)
        try:
            # Tools disagree on whether a list's paths are relative to the list or to where they run.
            bases = [path.parent, *(other.parent for other in self._open), caller, self._workspace.root_of(path)]
            self._read(words, directive, bases, path.name)
        except SetupError as error:
            raise SetupError(f"in {path.name}, {error}", error.code) from error
        finally:
            self._open.pop()
        if directive == "testbench" and not self._open:
            self._tell_design_from_testbench(first)

    def _tell_design_from_testbench(self, first: int) -> None:
        """Move to the sources those files of a testbench's list that hold the design."""
        paths = self._links.paths
        listed = paths["testbench"][first:]
        files = {path: indexed(path, self._workspace) for path in listed}
        bench = [p for p in listed if layout.is_test_name(p.stem) or any(not m.has_ports for m in files[p].modules)]
        if bench:
            paths["testbench"][first:] = bench
            paths["sources"] += [path for path in listed if path not in bench and path not in paths["sources"]]

    def _read(self, words: Iterable[str], directive: str, bases: list[Path], source: str) -> None:
        for option in options_of(words, lambda name: self._workspace.exists(bases[0] / name)):
            try:
                self._take(option, directive, bases, source)
            except SetupError as error:
                if not self._lenient or error.code == "recursive-list":
                    raise
                cause = str(error).partition(". ")[0].removesuffix(".")
                self.report(f"In {source}, {cause}. It is left out, so the result may differ from your own flow's.")

    def _take(self, option: CommandOption, directive: str, bases: list[Path], source: str) -> None:
        links = self._links
        kind, value = option.kind, os.path.expandvars(re.sub(r"\$\((\w+)\)", r"${\1}", option.value))
        if self._lenient and kind != "plusargs" and (unset := re.match(r"\$\{?\w+\}?/", value)):
            # A variable that the project's set-up script would set is taken for a folder above the list.
            root = self._workspace.root_of(bases[0] / "any.v")
            value, bases = value[unset.end() :], [*bases, *(up for up in bases[0].parents if up.is_relative_to(root))]
        base = next((base for base in bases if os.path.exists(base / value)), bases[0])  # noqa: PTH110
        if kind == "vpi" or (kind == "file" and value.lower().endswith(".vpi")):
            self._load(value, bases, source)
        elif kind == "unknown" or (kind == "file" and self._is_foreign(base, value)):
            self._not_honoured(option, source)
        elif kind in ("file", "list"):
            self.add(directive, base, value, kind == "list")
        elif kind in ("library", "libdir", "include"):
            self.add("sources" if kind == "library" else kind, base, value)
        elif kind == "define":
            links.defines |= [_macro(option.value)]
        elif kind == "vpi-folder":
            self._vpi_folders.append(base / value)
        else:
            earlier = getattr(links.options, kind)
            changed = {kind: (*earlier, value) if isinstance(earlier, tuple) else value}
            links.options = replace(links.options, **changed)  # type: ignore[arg-type]

    def _is_foreign(self, base: Path, name: str) -> bool:
        """Return True for a file in another language, or for what can only be the value of an unknown option."""
        if name.lower().endswith((*SOURCE_SUFFIXES, *HEADER_SUFFIXES, *LIST_SUFFIXES)):
            return False
        return name.lower().endswith(_NOT_VERILOG) or not (re.search(r"[*?/]", name) or (base / name).is_file())

    def _not_honoured(self, option: CommandOption, source: str) -> None:
        place = self._place
        if self._open:
            text = self._workspace.read(path := self._open[-1])
            place = Place.of_line(path, text, lines.position(text, max(text.find(option.value.split(" ")[0]), 0))[0])
        message = (
            f"{source} has `{option.value}`, which AutoChip does not honour, so the result may differ from your own "
            "flow's. Remove it, or run your own command with --command."
        )
        self.report(message, place)

    def _load(self, name: str, bases: list[Path], source: str) -> None:
        tried = [base / f"{name.removesuffix('.vpi')}.vpi" for base in (*self._vpi_folders, *bases)]
        path = next((canonical(path) for path in tried if path.is_file()), None)
        if path is None:
            raise SetupError(f"the VPI module {name} was not found. Build it, and name its folder with -L.", "bad-vpi")
        options = self._links.options
        self._links.options = replace(options, vpi_modules=(*options.vpi_modules, path))
