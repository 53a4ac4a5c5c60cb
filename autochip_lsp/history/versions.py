"""Earlier versions of a design: the one last seen to pass, and those in git."""

import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from autochip_lsp import textfile
from autochip_lsp.cancel import Cancel
from autochip_lsp.design.project import Project
from autochip_lsp.judge import Judge, Verdict
from autochip_lsp.settings.stored_state import StoredState
from autochip_lsp.simulators.git import STAGED, Repository

FORMAT = 1
_KIND = "passes"
_MOST_CHARACTERS = 4 * 2**20
_MOST_BYTES_IN_ALL = 64 * 2**20
_MOST_COMMITS = 64


@dataclass(frozen=True)
class Version:
    name: str
    """Words that follow "since", as in `commit 1a2b3c4`."""
    texts: Mapping[Path, str]
    """Those of the design's present files that it has."""
    commit: str | None = None
    passed: bool = False
    """It was seen to pass the test as that then was."""


def remember(judge: Judge, verdict: Verdict) -> None:
    """Keep the design's files in the user's state folder, if they pass."""
    project = judge.snapshot
    if verdict.passed and judge.settings.history:
        texts, state = {str(path): project.texts[path] for path in project.editable}, _state(project)
        if sum(map(len, texts.values())) <= _MOST_CHARACTERS:
            state.write(texts=texts, time=time.time())
            state.prune(_MOST_BYTES_IN_ALL)


def remembered(project: Project) -> Version | None:
    stored = _state(project).read()
    try:
        texts = {path: text for path in project.editable if isinstance(text := stored["texts"].get(str(path)), str)}
        when = time.localtime(stored["time"])
    except (KeyError, TypeError, AttributeError, OverflowError, ValueError, OSError):
        return None
    shape = "%H:%M" if when[:3] == time.localtime()[:3] else "%Y-%m-%d %H:%M"
    return Version(f"the pass at {time.strftime(shape, when)}", texts, passed=True)


class GitVersions:
    """The design's files as its repository has them. Each blob is read once."""

    def __init__(self, project: Project, repository: Repository) -> None:
        self._paths, self._repository = project.editable, repository
        self._read = cache(repository.read)

    @staticmethod
    def of(project: Project, cancel: Cancel | None) -> "GitVersions | None":
        repository = Repository.holding(project.design.path, cancel)
        return GitVersions(project, repository) if repository else None

    def named(self, revision: str) -> Version | None:
        commit = self._repository.commit(revision)
        return self._version(commit) if commit else None

    def staged(self) -> Version:
        return self._version(STAGED)

    def committed(self) -> Iterator[Version]:
        """Yield the last few commits that changed the design, and then ever fewer of the older ones."""
        commits, at = self._repository.commits(self._paths, _MOST_COMMITS), 0
        while at < len(commits):
            yield self._version(commits[at])
            at += 1 + at // 3

    def _version(self, commit: str) -> Version:
        contents = {path: self._read(blob) for path, blob in self._repository.blobs(commit, self._paths).items()}
        texts = {path: textfile.decode(data).text for path, data in contents.items() if data}
        return (
            Version(f"commit {commit[:7]}", texts, commit) if commit != STAGED else Version("the staged version", texts)
        )


def _state(project: Project) -> StoredState:
    return StoredState(_KIND, project.test_key if project.testbench or project.oracle else project.design.path, FORMAT)
