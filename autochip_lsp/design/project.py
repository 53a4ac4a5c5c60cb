"""An immutable snapshot of all that a verdict depends on."""

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Literal

from autochip_lsp.design import layout
from autochip_lsp.design.answers import Answer, answers_path
from autochip_lsp.design.cocotb_tests import CocotbTest
from autochip_lsp.design.compile_options import CompileOptions
from autochip_lsp.design.design_file import Design
from autochip_lsp.design.golden_log import GoldenLog
from autochip_lsp.text import edits
from autochip_lsp.text.diagnostic import Diagnostic, Place
from autochip_lsp.verilog import scanner
from autochip_lsp.verilog.elaboration import FileSet
from autochip_lsp.verilog.module_interface import Interface, interface, mentioned

DRAFT_MARK = "AUTOCHIP DRAFT, model-written"


@dataclass(frozen=True)
class Unit:
    """A module, or a package or primitive, for which the span is the whole file."""

    name: str
    path: Path
    start: int
    end: int
    uses: frozenset[str]
    """A superset of the units that it needs."""


@dataclass(frozen=True)
class DataFile:
    """A file that the simulation may read, with the relative path by which it is asked for."""

    name: str
    path: Path
    stamp: tuple[int, int]


@dataclass(frozen=True)
class Oracle:
    """A reference or a table, from which the judge has a testbench made."""

    kind: Literal["reference", "vectors"]
    subject: str
    """The module to drive: the design, or the one through which it is tested."""
    place: Place
    """The directive, or else the module's name."""
    path: Path
    texts: Mapping[Path, str]
    module: str = ""
    units: Mapping[str, Unit] = field(default_factory=dict)
    """The reference's `module` and all that it needs, under names that may be the design's too."""
    includes: Mapping[tuple[Path, str], Path] = field(default_factory=dict)

    @property
    def content(self) -> list[str]:
        if self.kind == "vectors":
            return [self.subject, self.texts[self.path].strip()]
        return [self.subject, self.module, *map(scanner.fingerprint, self.texts.values())]


@dataclass(frozen=True)
class Project:
    design: Design
    root: Path
    texts: Mapping[Path, str]
    """Every file that a candidate may need, the design's too."""
    units: Mapping[str, Unit] = field(default_factory=dict)
    """The one definition that counts, for each name but the design's own."""
    testbench: tuple[Path, ...] = ()
    preamble: tuple[Path, ...] = ()
    """Files that are compiled for their macros and declarations, whether or not a module of theirs is needed."""
    includes: Mapping[tuple[Path, str], Path] = field(default_factory=dict)
    include_folders: tuple[Path, ...] = ()
    tops: tuple[str, ...] = ()
    """The testbench's top module first. Empty where there is no testbench."""
    bench_modules: frozenset[str] = frozenset()
    """Modules of the testbench and of its reference, which a candidate may not use."""
    offered: tuple[str, ...] = ()
    """Neighbouring modules whose headers a model is shown."""
    header: str = ""
    """The module's header: the user's, or one inferred from the testbench's instance."""
    defines: Mapping[str, str] = field(default_factory=dict)
    data: tuple[DataFile, ...] = ()
    problems: tuple[Diagnostic, ...] = ()
    """What has to be mended before there can be a verdict."""
    watched: frozenset[Path] = frozenset()
    """Files whose change, creation or deletion makes this snapshot stale."""
    oracle: Oracle | None = None
    generated: tuple[tuple[Path, int, Place], ...] = ()
    """Once the oracle is attached: each line of ours (0 for a whole file), and the user's place that stands for it."""
    copies: Mapping[Path, Path] = field(default_factory=dict)
    """Files that exist only in memory, each with the one whose lines it has."""
    answers: tuple[Answer, ...] = ()
    """Vectors that the design must pass as well as its testbench."""
    options: CompileOptions = field(default_factory=CompileOptions)
    protected: Mapping[Path, str] = field(default_factory=dict)
    """Files of the design that no fix may change, each with a phrase that says why."""
    notes: tuple[Diagnostic, ...] = ()
    """What was chosen for the user, and which of their options are not honoured."""
    undefined: tuple[str, ...] = ()
    """Modules that are instantiated, perhaps under a false condition, and that no file defines."""
    golden: GoldenLog | None = None

    @property
    def has_golden(self) -> bool:
        return self.golden is not None and self.golden.text is not None

    cocotb: CocotbTest | None = None
    """The cocotb test that judges the design. `testbench` then holds at most the Verilog top that it drives."""
    order: tuple[Path, ...] = ()
    """The order in which the project's own build compiles its files, which decides what an `ifdef sees."""

    @property
    def test_name(self) -> str:
        """The file that stands for the test, as the user would write it."""
        path = self.testbench[0] if self.testbench else self.oracle.path if self.oracle else self.design.path
        return layout.shown(path, self.root)

    @property
    def test_key(self) -> tuple[object, ...]:
        """A key that is equal for the projects of one test, whichever module under it is their design."""
        if self.cocotb:
            return self.cocotb.entry, self.cocotb.module or self.cocotb.goal
        oracle = self.oracle and (self.oracle.path, self.oracle.subject)
        return (self.testbench[:1], self.tops[:1], oracle, tuple(self.values("param")))

    @property
    def test_files(self) -> tuple[Path, ...]:
        """The files that a command would name as the testbench to get this test. Empty where there is none."""
        return (self.cocotb.named,) if self.cocotb else self.testbench

    @property
    def answers_file(self) -> Path:
        """The file where the answers are kept: beside the testbench, or what stands in for one."""
        own = [path for path in self.testbench if not any(path == at and not line for at, line, _ in self.generated)]
        return answers_path(own[0] if own else self.oracle.path if self.oracle else self.design.path)

    @property
    def drafted(self) -> Path | None:
        """A file of the testbench that still has the mark of a model's draft."""
        return next((path for path in self.testbench if DRAFT_MARK in self.texts[path]), None)

    @property
    def under_test(self) -> list[str]:
        """The modules that a fix may change, the design's own first."""
        paths = {self.design.name: self.design.path}
        return [n for n in self.modules if (paths.get(n) or self.units[n].path) not in self.protected]

    @property
    def editable(self) -> list[Path]:
        """The files that a fix may change: those of `under_test`, and the design's headers and packages."""
        paths = [self.design.path if n == self.design.name else self.units[n].path for n in self.under_test]
        compiled = self.files().texts
        shared = [self.units[n].path for n in self.reachable([*self.modules, *mentioned(self.design.module)])]
        shared = self.with_includes([*paths, *shared, *self.preamble], self.texts)
        paths += [path for path in shared if path in compiled and not scanner.modules(self.texts[path])]
        barred = {*self.protected, *self.testbench, *([self.oracle.path] if self.oracle else [])} - {*paths[:1]}
        return [path for path in dict.fromkeys(paths) if path not in barred]

    @property
    def modules(self) -> list[str]:
        """All the modules of the design under the test, the design's own first."""
        names = self.reachable([*sorted(mentioned(self.design.module)), *self.tops])
        modules = [n for n in names if any(s.name == n for s in scanner.modules(self.texts[self.units[n].path]))]
        return [self.design.name, *(name for name in modules if name not in self.bench_modules)]

    def visible(self, place: Place) -> Place:
        """Return a place that the user can open."""
        for path, line, stand_in in self.generated:
            if place.file == path and line in (0, place.line):
                return stand_in
        return replace(place, file=self.copies.get(place.file, place.file))

    def values(self, directive: str) -> list[str]:
        """Return a directive's arguments, after those that command files give for the same purpose."""
        listed = list(self.options.plusargs) if directive == "plusarg" else []
        if directive == "param":
            own = (text.removeprefix(f"{self.tops[0]}." if self.tops else "") for text in self.options.parameters)
            listed = [text for text in own if "." not in text.partition("=")[0]]
        return [*listed, *(argument.text for argument in self.design.arguments(directive))]

    def text_of(self, name: str) -> str:
        unit = self.units[name]
        return self.texts[unit.path][unit.start : unit.end]

    def interface_of(self, name: str) -> Interface | None:
        if name == self.design.name:
            return interface(f"{self.header}\nendmodule")
        return interface(self.text_of(name), name) if name in self.units else None

    def reachable(self, names: Iterable[str]) -> list[str]:
        """Return the units that these names need, themselves included, without going through the design."""
        return reachable(self.units, names)

    def files(self, module: str | None = None, with_testbench: bool = True) -> FileSet:
        """Return what to compile for a candidate in place of the design's module; for the user's own by default.

        Modules that are not needed are blanked, so that a broken or duplicate one is no obstacle and no offset moves.
        """
        design = self.design
        module = design.module if module is None else module
        seeds = [*sorted(mentioned(module)), *(self.tops if with_testbench else ())]
        own = {span.name for span in scanner.modules(module)} | {design.name}
        bench = [path for path in self.testbench if with_testbench and path != design.path]
        texts = {**self.texts, design.path: design.with_module(module)}
        paths = [*self.preamble, design.path, *bench]
        while True:
            chosen = self.with_includes(paths, texts)
            loose = [name for path in chosen for name in sorted(mentioned(outside_modules(texts[path])))]
            needed = [name for name in self.reachable([*seeds, *loose]) if name not in own]
            more = [self.units[name].path for name in needed if self.units[name].path not in chosen]
            if not more:
                break
            paths[len(self.preamble) : len(self.preamble)] = dict.fromkeys(more)
        kept = {(self.units[name].path, name) for name in needed} | {(design.path, name) for name in own}
        shown = {
            path: texts[path] if path in bench else _only(texts[path], {name for at, name in kept if at == path})
            for path in chosen
        }
        included = {target for (path, _), target in self.includes.items() if path in shown and target != path}
        if self.order:
            places = {path: number for number, path in enumerate(self.order)}
            paths.sort(key=lambda path: places.get(path, -1 if path in self.preamble else len(places)))
        roots = [path for path in _in_order(paths, shown) if path not in included or path in bench[:1]]
        return FileSet(shown, roots or [design.path], self.includes, self.defines)

    def digest(self, module: str | None = None) -> str:
        """Return a digest that is equal for snapshots in which a module gets the same verdict, though perhaps on other lines."""
        code = sorted((path, scanner.fingerprint(text)) for path, text in self.files(module).texts.items())
        directives = [(d.name, [a.text for a in d.arguments]) for d in self.design.directives if d.name != "spec"]
        problems = [problem.message for problem in self.problems]
        bench = (self.tops, self.oracle and self.oracle.content, self.drafted is not None)
        facts = (self.design.name, code, bench, sorted(self.defines.items()), directives, self.data, problems)
        more = [*map(str, self.answers), *([] if self.options == CompileOptions() else [self.options])]
        more += [self.golden] if self.has_golden else []
        more += [self.cocotb.stamps] if self.cocotb else []
        more += [self.order] if self.order else []
        return hashlib.sha256(repr((*facts, *more)).encode("utf-8", "replace")).hexdigest()

    def with_includes(self, paths: list[Path], texts: Mapping[Path, str]) -> list[Path]:
        chosen = list(dict.fromkeys(paths))
        for path in chosen:
            targets = (self.includes.get((path, include.name)) for include in scanner.includes(texts[path]))
            chosen += [target for target in dict.fromkeys(targets) if target and target not in chosen]
        return chosen


def units_of(path: Path, text: str) -> list[Unit]:
    """Return the modules, packages and primitives of a file, with no `uses` yet."""
    found = [Unit(span.name, path, span.start, span.end, frozenset()) for span in scanner.modules(text)]
    whole = sorted(scanner.packages(text) | scanner.primitives(text))
    return found + [Unit(name, path, 0, len(text), frozenset()) for name in whole]


def uses_of(
    text: str,
    path: Path,
    texts: Mapping[Path, str],
    includes: Mapping[tuple[Path, str], Path],
    macros: Mapping[str, str],
) -> frozenset[str]:
    """Return the names that a piece of the file `path` mentions: itself, in the fragments that it includes, or by a macro."""
    targets = [includes.get((path, include.name)) for include in scanner.includes(text)]
    names = mentioned(text).union(*(mentioned(texts[target]) for target in targets if target))
    return frozenset(names | {body for use in scanner.macro_uses(text) if (body := macros.get(use))})


def reachable(units: Mapping[str, Unit], names: Iterable[str]) -> list[str]:
    found = dict.fromkeys(name for name in names if name in units)
    waiting = list(found)
    for name in waiting:
        fresh = [used for used in sorted(units[name].uses) if used in units and used not in found]
        found |= dict.fromkeys(fresh)
        waiting += fresh
    return waiting


def outside_modules(text: str) -> str:
    """Return a file's text with a `;` in place of each module."""
    spans = scanner.modules(text)
    return edits.apply(text, [edits.TextEdit(span.start, span.end, ";") for span in spans])


def _only(text: str, names: set[str]) -> str:
    spans = [span for span in scanner.modules(text) if span.name not in names]
    return edits.apply(text, [edits.TextEdit(s.start, s.end, scanner.blank(text[s.start : s.end])) for s in spans])


def _in_order(paths: list[Path], texts: Mapping[Path, str]) -> list[Path]:
    """Return the files in the given order, except that a file comes after those whose macros and packages it uses."""
    paths = list(dict.fromkeys(paths))
    gives = {path: set(scanner.macros(texts[path])) | scanner.packages(texts[path]) for path in paths}
    if not any(gives.values()):
        return paths
    before = {}
    for path in paths:
        needs = (scanner.macro_uses(texts[path]) | mentioned(texts[path])) - gives[path]
        before[path] = [other for other in paths if gives[other] & needs]
    try:
        TopologicalSorter(before).prepare()
    except CycleError:
        return paths
    ordered: dict[Path, None] = {}

    def place(path: Path) -> None:
        if path not in ordered:
            for other in before[path]:
                place(other)
            ordered[path] = None

    for path in paths:
        place(path)
    return list(ordered)
