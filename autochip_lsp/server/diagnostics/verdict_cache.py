"""Each module's last check result, and earlier ones by content."""

import hashlib
from collections import OrderedDict
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from autochip_lsp.api.check import Examination, Verdict, corrected_by
from autochip_lsp.api.sources import Project
from autochip_lsp.results.editor import ModuleVerdict, VerdictsNotice
from autochip_lsp.settings import Settings
from autochip_lsp.text import lines

if TYPE_CHECKING:
    from autochip_lsp.api.views import Explanation
    from autochip_lsp.server.session import Session

SLOW_SECONDS = 2.0
_CACHED = 32
_AFFECTING = (
    "preset",
    "iverilog",
    "verilator",
    "simulator",
    "command",
    "compile_seconds",
    "simulate_seconds",
    "stall_seconds",
    "memory_mb",
    "output_mb",
    "proof_seconds",
)


@dataclass(frozen=True)
class CachedCheck:
    examination: Examination
    stale: bool = False

    @property
    def label(self) -> str:
        return f"{self.examination.label} (stale)" if self.stale else self.examination.label


class VerdictCache:
    def __init__(self) -> None:
        self._last: dict[tuple[Path, str], CachedCheck] = {}
        self._slow: set[tuple[Path, str]] = set()
        self._by_content: OrderedDict[str, Examination] = OrderedDict()

    @staticmethod
    def key(project: Project, settings: Settings) -> str:
        texts = (project.design.text, list(project.files().texts.values()))
        facts = (project.digest(), texts, [getattr(settings, name) for name in _AFFECTING])
        return hashlib.sha256(repr(facts).encode("utf-8", "replace")).hexdigest()

    def of(self, path: Path, module: str) -> CachedCheck | None:
        return self._last.get((path, module))

    def explanations(self) -> "list[Explanation]":
        """Return the explanations that hold for the present texts."""
        return [found for entry in self._last.values() if not entry.stale and (found := entry.examination.explanation)]

    def is_slow(self, project: Project) -> bool:
        return _name(project) in self._slow

    def recall(self, project: Project, key: str) -> bool:
        """Make the kept result for this very content the module's, and return whether there was one."""
        if key in self._by_content:
            self._by_content.move_to_end(key)
            self._last[_name(project)] = CachedCheck(self._by_content[key])
        elif entry := self._last.get(_name(project)):
            self._last[_name(project)] = replace(entry, stale=True)
        return key in self._by_content

    def unwritten(self, project: Project, settings: Settings) -> Verdict | None:
        """Return the kept verdict on a module that is yet to be written, if it is for this very content.

        No other verdict can stand in for a check, since they are kept without the tools' output.
        """
        known = self._by_content.get(self.key(project, settings)) if project.design.generate else None
        return known.verdict if known and known.verdict.status == "no-module" else None

    def keep(self, project: Project, key: str, examination: Examination) -> None:
        examination = replace(
            examination, verdict=replace(examination.verdict, compiler_output="", simulator_output="")
        )
        verdict = examination.verdict
        self._last[_name(project)], self._by_content[key] = CachedCheck(examination), examination
        if any(diagnostic.code == "untrusted" for diagnostic in verdict.diagnostics):
            del self._by_content[key]  # the user may trust the folder at any moment
        while len(self._by_content) > _CACHED:
            self._by_content.popitem(last=False)
        # A zero-delay loop is the module's slip, and says nothing of how long the testbench takes.
        if verdict.seconds and not any(diagnostic.code == "limit-stall" for diagnostic in verdict.diagnostics):
            (self._slow.add if verdict.seconds > SLOW_SECONDS else self._slow.discard)(_name(project))

    def correct(self, project: Project, settings: Settings, patch: Mapping[Path, str]) -> bool:
        """Put the lines of a passing fix first among the kept suspects, and return whether there were any."""
        key = self.key(project, settings)
        if (known := self._by_content.get(key)) is None or known.explanation is None:
            return False
        self._by_content[key] = corrected_by(known, project, patch)
        return True

    def outdate(self, path: Path) -> None:
        self._last |= {name: replace(entry, stale=True) for name, entry in self._last.items() if name[0] == path}

    def forget(self, path: Path) -> None:
        self._last = {name: entry for name, entry in self._last.items() if name[0] != path}


def _name(project: Project) -> tuple[Path, str]:
    return project.design.path, project.design.name


def announce(session: "Session", path: Path, refresh: bool = True) -> None:
    """Tell the client the verdicts on a file's modules, and with `refresh` have it ask for its lenses again."""
    if refresh:
        session.refresh_lenses()
    state = session.live.documents.get(path)
    modules = []
    for design in (project.design for project in (state.survey.tested if state and state.survey else ())):
        entry = session.live.verdicts.of(path, design.name)
        verdict = entry.examination.verdict if entry else None
        modules.append(
            ModuleVerdict.of(
                verdict,
                module=design.name,
                line=design.place.line - 1,
                end_line=lines.position(design.text, design.end)[0] - 1,
                label=entry.label if entry else "not checked",
                stale=bool(entry and entry.stale),
                explained=bool(entry and not entry.stale and entry.examination.explanation),
                proposal=session.proposals.offer(design) is not None,
            )
        )
    session.notify("autochip/standing", VerdictsNotice(uri=session.documents.uri(path), modules=modules))
