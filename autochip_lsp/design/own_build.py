"""Choosing the file list or `iverilog` command with which the project itself compiles a testbench."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass, replace
from pathlib import Path

from autochip_lsp.design import layout
from autochip_lsp.design.design_file import Design
from autochip_lsp.design.file_lists import Links, ListReader
from autochip_lsp.design.file_scan import indexed
from autochip_lsp.design.icarus_commands import icarus_commands
from autochip_lsp.design.index import Index
from autochip_lsp.design.makefile import UNKNOWN, is_makefile
from autochip_lsp.design.workspace import LIST_SUFFIXES
from autochip_lsp.errors import SetupError
from autochip_lsp.text.diagnostic import Diagnostic

_SCRIPT_SUFFIXES = (".sh", ".bat", ".cmd", ".ps1", ".md")


@dataclass(frozen=True)
class _Build:
    path: Path
    """The list, or the script that holds the command."""
    links: Links
    is_command: bool = False
    is_generic: bool = False
    """Whether it would compile any testbench that it was given."""

    @property
    def settings(self) -> tuple[object, ...]:
        return self.links.defines, replace(self.links.options, roots=())


def with_own_build(design: Design, testbench: Path, index: Index, links: Links) -> Links:
    """Return the links with the files and options of the project's own build of this testbench, and a note of the choice.

    `design` is the testbench's own top where the design under it is not known yet. Links that name sources are left alone.
    """
    if not index.workspace.neighbours or links.lists or links.paths["sources"]:
        return links
    builds = [*_commands(design, testbench, index, links), *_lists(design, testbench, index, links)]
    builds = [build for build in builds if _takes(design, build, index) and _starts(testbench, build, index)]
    nested = {path for build in builds for path in build.links.lists if path != build.path}

    def rank(build: _Build) -> tuple[object, ...]:
        return (
            bool(build.links.absent) and design.path not in build.links.paths["sources"],
            build.is_generic,
            build.path in nested,
            build.path.suffix.lower() == ".md",
            not build.is_command,
            -layout.closeness(testbench, build.path),
            not is_makefile(build.path),
            not build.is_command and len(build.links.defines),
        )

    if not builds:
        return links
    best, *others = sorted(builds, key=rank)
    chosen = best.links
    chosen.order = tuple(chosen.paths["sources"])
    chosen.paths["sources"] = [source for source in chosen.paths["sources"] if source != testbench]
    chosen.scripts = [build.path for build in builds]
    rivals = [b for b in others if b.settings != best.settings and b.path not in nested and not b.is_generic]
    chosen.notes.insert(0, _note(design, best, rivals, index.root))
    return chosen


def _note(design: Design, best: _Build, rivals: list[_Build], root: Path) -> Diagnostic:
    what = "the `iverilog` command in " if best.is_command else ""
    message = f"Compiled with the files and options of {what}{layout.shown(best.path, root)}."
    if rivals:
        names = ", ".join([*dict.fromkeys(layout.shown(build.path, root) for build in rivals)][:3])
        message += f" Other options are also used for this test, in {names}. To choose, give @sources and @options."
    return Diagnostic(design.place, "information" if rivals else "hint", "chosen-list", message)


def _takes(design: Design, build: _Build, index: Index) -> bool:
    """Return False for a build that has another definition of the design, such as a netlist's, or that lacks its own."""
    sources = build.links.paths["sources"]
    if design.path in sources:
        return True
    if any(design.name in indexed(path, index.workspace).defined for path in sources):
        return False
    return not (build.is_command and any(layout.is_leftover(path, index.root) for path in build.links.absent))


def _starts(testbench: Path, build: _Build, index: Index) -> bool:
    """Return False for a build that compiles the testbench among others, and names another's top."""
    roots = build.links.options.roots
    return not roots or not indexed(testbench, index.workspace).defined.isdisjoint(roots)


def _commands(design: Design, testbench: Path, index: Index, links: Links) -> Iterator[_Build]:
    for path, text in _texts(index):
        if not (is_makefile(path) or path.suffix.lower() in _SCRIPT_SUFFIXES) or path.suffix.lower() == ".mk":
            continue
        above = testbench.is_relative_to(path.parent) or testbench.is_relative_to(layout.home_of(path))
        near = above or testbench.stem in text or path.parent.parent == index.root
        if not near or not ("iverilog" in text.lower() or (is_makefile(path) and "include" in text)):
            continue
        for command in icarus_commands(path, text, index.root):
            own = command.for_testbench(testbench)
            if not own and not any(word.startswith(("-f", "-c")) for word in command.words):
                continue
            trial = deepcopy(links)
            reader = ListReader(trial, index.workspace, design.place, lenient=True)
            known = _known((own or command).words, reader, layout.shown(path, index.root))
            reader.read_words(known, command.folder, layout.shown(path, index.root))
            trial.run_folder = command.run_folder
            generic = own != command and own is not None
            if testbench in trial.paths["sources"] and not (generic and _has_another_test(trial, testbench, index)):
                yield _Build(path, trial, True, generic)


def _known(words: tuple[str, ...], reader: ListReader, source: str) -> list[str]:
    """Return the words without the options whose values are unknown, and report those that could change a result."""
    kept: list[str] = []
    for word in words:
        if not UNKNOWN.search(word):
            kept.append(word)
            continue
        takes_it = kept and len(kept[-1]) == 2 and kept[-1][0] == "-" and kept[-1][1] in "DIPcfgLlmsTWy"
        option = (kept.pop() if takes_it else "") + word
        if option.startswith(("-D", "-P", "+", "-c", "-f")):
            shown = UNKNOWN.sub(lambda found: f"${found[0][1:-1]}", option)
            reader.report(f"{source} has `{shown}`, whose value only running it would give. Give it with @options.")
    return kept


def _lists(design: Design, testbench: Path, index: Index, links: Links) -> Iterator[_Build]:
    """Yield the lists that name the testbench, and those near it that name the design and no test."""
    for path, text in _texts(index):
        if path.suffix.lower() not in LIST_SUFFIXES or _is_batch_file(path, text):
            continue
        near = os.path.commonpath([path, testbench]) in map(str, (path.parent, layout.home_of(testbench)))
        if not (testbench.name in text or (near and (design.path.name in text or "-f" in text.lower()))):
            continue
        trial = deepcopy(links)
        reader = ListReader(trial, index.workspace, design.place, lenient=True)
        reader.read_words(["-f", path.name], path.parent, layout.shown(path, index.root))
        if testbench in trial.paths["sources"] or (trial.problems and testbench.name in text):
            yield _Build(path, trial)
        elif design.path in trial.paths["sources"] and not _has_another_test(trial, testbench, index):
            yield _Build(path, trial, is_generic=True)


def _is_batch_file(path: Path, text: str) -> bool:
    return path.suffix.lower() == ".cmd" and bool(re.search(r"(?im)^\s*(?:@?echo|\S*iverilog)\b", text))


def _texts(index: Index) -> Iterator[tuple[Path, str]]:
    for path in index.build_files:
        if not layout.is_leftover(
            path.with_name("any.v") if path.suffix.lower() in _SCRIPT_SUFFIXES else path, index.root
        ):
            with suppress(SetupError):
                yield path, index.workspace.read(path)


def _has_another_test(links: Links, testbench: Path, index: Index) -> bool:
    files = (indexed(path, index.workspace) for path in links.paths["sources"] if path != testbench)
    return any(index.is_test(module) for file in files for module in file.modules)
