"""Who is asking: whose settings count, which unsaved texts there are, and how far the work may reach."""

import contextlib
import os
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from autochip_lsp.api.sources import workspace_for
from autochip_lsp.design.project import Project
from autochip_lsp.design.target import open_for_command, open_project, open_tests
from autochip_lsp.design.workspace import LIST_SUFFIXES, Workspace, canonical
from autochip_lsp.errors import SetupError
from autochip_lsp.settings import Settings, load
from autochip_lsp.settings.trusted_folders import is_trusted
from autochip_lsp.verilog import scanner

_OPENS_FILES = re.compile(r"\$(?:readmem|fopen)")


@dataclass(frozen=True)
class Caller:
    settings_in: Callable[[Path], Settings] = load
    """The settings in force in a folder."""
    buffers: Mapping[Path, str] = field(default_factory=dict)
    folders: tuple[Path, ...] = ()
    agent: bool = False
    """An agent's call is not the user's command: it stays inside `folders`, and runs only what is trusted."""

    def settings(self, path: Path) -> Settings:
        return self.settings_in(path if path.is_dir() else path.parent)

    def workspace(self, settings: Settings) -> Workspace:
        return workspace_for(settings, self.buffers, self.folders)

    def open(
        self, path: Path, module: str | None = None, named: Mapping[str, Sequence[Path]] | None = None
    ) -> tuple[Project, Settings]:
        """Return the test of a design or a testbench, and its settings."""
        settings = self.settings(path)
        if settings.command and not any((named or {}).values()):
            project = open_for_command(path, self.workspace(settings), module)
        else:
            project = open_project(path, self.workspace(settings), module, named)
        self.require_inside(project)
        return project, settings

    def tests(self, path: Path, module: str | None = None) -> list[Project]:
        """Return each test in a folder, or each that reaches a file."""
        if self.settings(path).command:
            return [self.open(path, module)[0]]
        workspace = self.workspace(self.settings(path))
        found = [self._under_its_own_settings(project, workspace) for project in open_tests(path, workspace, module)]
        return [project for project in found if project.test_files or project.oracle or project.problems]

    def _under_its_own_settings(self, project: Project, outer: Workspace) -> Project:
        """Return the test as a check of its own file would open it, where a subfolder has other compile options."""
        # Bad settings are reported when the test is run.
        with contextlib.suppress(SetupError):
            if (own := self.workspace(self.settings(project.design.path))) != outer:
                for path in (*project.test_files[:1], project.design.path):
                    for again in open_tests(path, own):
                        if (again.test_files[:1], again.tops[:1]) == (project.test_files[:1], project.tops[:1]):
                            return again
        return project

    def confined(self, project: Project) -> bool:
        """Return True if the project may only be simulated, and neither run code of its own nor write files."""
        return self.agent and not is_trusted(project.design.path)

    def holds(self, path: Path) -> bool:
        return not self.agent or any(canonical(path).is_relative_to(folder) for folder in self.folders)

    def require_inside(self, project: Project) -> None:
        """Raise `SetupError` if an agent's test would read a file outside its folders."""
        if not self.agent:
            return
        texts = {**project.files().texts, **(project.oracle.texts if project.oracle else {})}
        read = [*texts, *(file.path for file in project.data), *filter(os.path.isfile, absolute_names(project))]
        read += [path for path in project.watched if path.suffix.lower() in LIST_SUFFIXES and path.is_file()]
        read += filter(Path.is_file, [project.answers_file, *([project.golden.path] if project.golden else [])])
        if outside := next((path for path in read if not self.holds(path)), None):
            raise SetupError(
                f"The test of `{project.design.name}` reads {outside}, which is outside the folders that this server "
                "was started for. The user can add that folder to the arguments of autochip-mcp.",
                "outside-folders",
            )


def absolute_names(project: Project) -> list[Path]:
    """Return the absolute paths that the simulation may open. A snapshot holds only the relative ones."""
    texts = project.files().texts.values()
    if not any(map(_OPENS_FILES.search, texts)):
        return []
    options = [*project.values("plusarg"), *project.values("param"), *project.defines.values()]
    names = [*(name for text in texts for name in scanner.strings(text)), *(o.rpartition("=")[2] for o in options)]
    return [
        Path(name) for name in (name.strip('"') for name in names) if re.match(r"(?:[A-Za-z]:)?[/\\]+\w+[/\\.]", name)
    ]
