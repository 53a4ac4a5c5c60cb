"""Each test's last result, which is reused while none of its inputs has changed."""

import hashlib
from collections.abc import Mapping
from dataclasses import fields, is_dataclass, replace
from functools import cache
from pathlib import Path

import autochip_lsp
from autochip_lsp.api.caller import absolute_names
from autochip_lsp.design.project import DataFile, Project
from autochip_lsp.results.folder import FolderEntry
from autochip_lsp.settings import Settings
from autochip_lsp.settings.stored_state import StoredState, digest_of
from autochip_lsp.simulators.selection import simulator_for

VERSION = 1
# These also describe neighbours that the test does not compile. `files()` holds what counts of them.
_NEIGHBOURHOOD = ("texts", "units", "offered", "watched", "includes")
_BUSY_SHARE = 0.8


class CachedResult:
    """Make it before the run, so that a file which changes meanwhile cannot lend its digest to the result."""

    def __init__(self, project: Project, settings: Settings) -> None:
        self._state, self._key = _state_of(project), _inputs_digest(project, settings)
        self._time_limit = settings.simulate_seconds

    @staticmethod
    def seconds_of(project: Project) -> float | None:
        """Return how long the test took when it last ran, with whatever inputs."""
        seconds = _state_of(project).read().get("seconds")
        return seconds if isinstance(seconds, float) else None

    def recall(self) -> FolderEntry | None:
        stored = self._state.read()
        try:
            return FolderEntry.of(stored["result"], cached=True) if self._key and stored["key"] == self._key else None
        except (KeyError, TypeError):
            return None

    def keep(self, entry: FolderEntry, work_seconds: float) -> None:
        """Store a result. `work_seconds` is the processor time that its simulation took."""
        codes = {diagnostic.code for diagnostic in entry.diagnostics}
        # These say more about the moment than about the inputs: a busy machine, a missing tool, or a lack of trust.
        starved = "limit-time" in codes and work_seconds < _BUSY_SHARE * self._time_limit
        fleeting = starved or entry.status == "testbench-error" or "needs-command" in codes
        self._state.write(key=None if fleeting else self._key, seconds=entry.seconds, result=entry.as_json())


def _state_of(project: Project) -> StoredState:
    return StoredState("checks", project.test_key, VERSION)


def _inputs_digest(project: Project, settings: Settings) -> str | None:
    """Return a digest of all that the result rests on, or None for a test that may read what we cannot see."""
    if project.problems or _runs_other_code(project, settings) or absolute_names(project):
        return None
    simulator = simulator_for(project, settings)
    own = [getattr(project, field.name) for field in fields(project) if field.name not in _NEIGHBOURHOOD]
    tools = (_engine_digest(), simulator.name, simulator.version, simulator.program)
    try:
        return digest_of(_plain([own, project.files(), replace(settings, jobs=0, notices=()), tools]))
    except OSError:
        return None


def _runs_other_code(project: Project, settings: Settings) -> bool:
    return bool(settings.command or project.cocotb or project.options.vpi_modules)


def _plain(value: object) -> object:
    """Return the value as nested lists whose text is the same in every process, with each data file's content."""
    if isinstance(value, DataFile):
        return [value.name, _file_digest(value.path)]
    if is_dataclass(value):
        return [_plain(getattr(value, field.name)) for field in fields(value)]
    if isinstance(value, Mapping):
        return [[_plain(key), _plain(item)] for key, item in value.items()]
    if isinstance(value, set | frozenset):
        return sorted(repr(_plain(item)) for item in value)
    return [_plain(item) for item in value] if isinstance(value, list | tuple) else value


def _file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@cache
def _engine_digest() -> str:
    """Return a digest of our own code, which an install from git changes under the same version number."""
    return digest_of([_file_digest(path) for path in sorted(Path(autochip_lsp.__file__).parent.rglob("*.py"))])
