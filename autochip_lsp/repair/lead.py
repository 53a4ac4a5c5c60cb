"""Edits of a design that are worth judging."""

from dataclasses import dataclass, replace
from pathlib import Path

from autochip_lsp.design.patch import Patch
from autochip_lsp.design.project import Project
from autochip_lsp.mutation.mutation import Mutation
from autochip_lsp.repair.candidates import RankedEdit
from autochip_lsp.repair.suspicion import Line
from autochip_lsp.text import edits


@dataclass(frozen=True)
class Lead:
    """Edits with which the screen saw no failure. They have yet to be judged."""

    steps: tuple[tuple[Line, Mutation], ...] = ()
    """Each counts its offsets in its file, as the steps before have left it."""
    covered: int = 0
    """How many statements the test runs with them, if the native kernel has counted."""

    @property
    def cost(self) -> float:
        return sum(mutation.cost for _, mutation in self.steps)

    def patch(self, project: Project) -> Patch:
        texts: dict[Path, str] = {}
        for (path, _), mutation in self.steps:
            texts[path] = edits.apply(texts.get(path, project.texts[path]), mutation.edits)
        return texts

    def followed_by(self, candidate: RankedEdit) -> "Lead":
        source, mutation = candidate.edit.source, candidate.mutation
        step = candidate.line, replace(mutation, edits=tuple(source.in_file(mutation.edits)))
        return Lead((*self.steps, step), candidate.covered)
