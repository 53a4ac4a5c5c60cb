"""Choosing the simulator for a project: Icarus, unless the user names another or Icarus lacks what the project uses."""

import re
from collections import OrderedDict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from autochip_lsp.cancel import Cancel
from autochip_lsp.design.project import Project
from autochip_lsp.errors import SetupError
from autochip_lsp.settings import Settings
from autochip_lsp.simulators.icarus.simulator import Icarus
from autochip_lsp.simulators.icarus.toolchain import find_toolchain
from autochip_lsp.simulators.message_kinds import is_about
from autochip_lsp.simulators.simulator import Build, Monitor, Simulator
from autochip_lsp.simulators.verilator.simulator import Verilator
from autochip_lsp.simulators.verilator.simulator import two_state_note as two_state_note
from autochip_lsp.simulators.verilator.toolchain import INSTALL, find_verilator
from autochip_lsp.text.diagnostic import Diagnostic
from autochip_lsp.verilog.elaboration import Elaboration, FileSet

_REMEMBERED = 64
_LENIENT = re.compile(r"\b(\w+)\s*[!=]==\s*\(\s*\1\s*\^\s*\w+\s*\^\s*\1\s*\)")
_gaps: OrderedDict[int, Diagnostic] = OrderedDict()
"""What Icarus was found to lack, by the hash of a project's texts."""


def named_simulator(project: Project, settings: Settings) -> str:
    """Return the simulator that the user asked for, or an empty string."""
    if settings.simulator != "auto":
        return settings.simulator
    return next((name.lower() for name in reversed(project.values("simulator"))), "")


def simulator_for(project: Project, settings: Settings) -> Simulator:
    """Return the simulator that judges this project. Raises SetupError if it is not installed."""
    named = named_simulator(project, settings)
    if named == "verilator":
        return Verilator(project, settings)
    if settings.preset == "paper" or project.options.standard.startswith("1364"):
        return Icarus(project, settings)
    return _IcarusFirst(project, settings, may_switch=not named and not _relies_on_x(project))


def _relies_on_x(project: Project) -> bool:
    """Return True if the testbench lets an X of its reference match anything. With two states, right designs would fail."""
    return any(_LENIENT.search(project.texts.get(path, "")) for path in project.testbench)


def has_verilator(settings: Settings) -> bool:
    try:
        find_verilator(settings.verilator)
    except SetupError:
        return False
    return True


def describe_verilator(settings: Settings) -> str:
    """Return Verilator's version, place and helpers. Raises SetupError if it is missing, or cannot build."""
    found = find_verilator(settings.verilator)
    found.require_compiler()
    cache = "ccache" if found.ccache else "no ccache, so each build takes several times as long"
    return f"{found.version} at {found.program}, with {found.compiler} and {cache}"


def gap_in_icarus(errors: Sequence[Diagnostic], files: FileSet, tops: Sequence[str]) -> Diagnostic | None:
    """Return a note on the construct that Icarus lacks, if these errors of its are about code that slang accepts."""
    lacking = [d for d in errors if d.code == "unsupported" or is_about(d.message, "beyond-icarus")]
    if not lacking or any(d.code in ("missing-module", "missing-include") for d in errors):
        return None
    elaboration = Elaboration(files, tops)
    if not elaboration.complete or any(found.isError() for found in elaboration.compilation.getAllDiagnostics()):
        return None
    place = lacking[0].place
    said = lacking[0].message.partition("lacks this: ")[2].partition(". ")[0].rstrip(".")
    message = f"Icarus Verilog cannot compile the legal SystemVerilog at {place.file.name}:{place.line}"
    return Diagnostic(place, "information", "unsupported", f"{message} ({said})" if said else message)


def with_cure(gap: Diagnostic, settings: Settings) -> Diagnostic:
    """Return the note for a user who gets no verdict because of the gap."""
    cure = "Choose Verilator with `// @simulator verilator`" if has_verilator(settings) else INSTALL
    return replace(gap, message=f"{gap.message}. {cure}, or write it another way.")


class _IcarusFirst(Icarus):
    """Icarus, until it fails on the user's own text for lack of a construct. Only a failed build costs anything."""

    def __init__(self, project: Project, settings: Settings, may_switch: bool) -> None:
        super().__init__(project, settings)
        self._may_switch = may_switch
        self._key = hash((find_toolchain(settings.iverilog), project.tops, *project.texts.values()))
        self._asked = False
        self._verilator: Verilator | None = None
        if self._key in _gaps:
            self._switch(_gaps[self._key])

    @contextmanager
    def build(
        self,
        files: FileSet,
        cancel: Cancel | None = None,
        beside: Monitor | None = None,
        tops: Sequence[str] | None = None,
    ) -> Iterator[Build]:
        if self._verilator is None:
            with super().build(files, cancel, beside, tops) as build:
                gap = None if build.ok or build.compiled.limit else self._gap(tops, cancel)
                if gap is None or not self._switch(gap):
                    build.gap = gap and with_cure(gap, self.settings)
                    yield build
                    return
        assert self._verilator is not None
        with self._verilator.build(files, cancel, beside, tops) as build:
            yield build

    def preprocess(self, files: FileSet, cancel: Cancel | None = None) -> str | None:
        return self._verilator.preprocess(files, cancel) if self._verilator else super().preprocess(files, cancel)

    def _gap(self, tops: Sequence[str] | None, cancel: Cancel | None) -> Diagnostic | None:
        project = self.project
        if not self._asked and self._key not in _gaps:
            own = project.files(with_testbench=tops is None)
            with super().build(own, cancel, tops=tops or project.tops) as build:
                errors = [d for d in build.diagnostics if d.severity == "error"]
            if gap := gap_in_icarus(errors, own, tops or project.tops):
                _gaps[self._key] = gap
            while len(_gaps) > _REMEMBERED:
                _gaps.popitem(last=False)
            self._asked = tops is None
        return _gaps.get(self._key)

    def _switch(self, gap: Diagnostic) -> bool:
        if self._may_switch and has_verilator(self.settings):
            chosen = self._verilator = Verilator(self.project, self.settings, gap.message)
            self.name, self.version, self.program = chosen.name, chosen.version, chosen.program
            self.capabilities, self.other_starts = chosen.capabilities, chosen.other_starts
        return self._verilator is not None
