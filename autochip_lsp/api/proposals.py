"""Proposals that wait for the user, kept across restarts.

They are stored in the user's own state folder. In the project, a cloned repository could forge one that "passes".
"""

import contextlib
import hashlib
import json
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

from autochip_lsp import textfile
from autochip_lsp.design.design_file import Design
from autochip_lsp.design.project import Project
from autochip_lsp.search.result import SearchResult
from autochip_lsp.settings.stored_state import state_folder
from autochip_lsp.text import lines

VERSION = 1
_KEPT_DISCARDS = 20


@dataclass(frozen=True)
class Proposal:
    module: str
    base: str
    """The module's text when the search began."""
    replacement: str
    title: str
    passes: bool
    digest: str
    steps: list[str] = field(default_factory=list)
    caveats: list[str] = field(default_factory=list)
    run_dir: str | None = None
    parent: str | None = None
    """For a submodule: the file of the design through which it was tested."""
    options: dict[str, list[str]] = field(default_factory=dict)
    """Files that the command named in place of a directive."""
    accepted: bool = False


@dataclass(frozen=True)
class Offer:
    """A proposal as it applies to the text of the moment."""

    proposal: Proposal
    design: Design

    @property
    def replaces_edits(self) -> bool:
        return not _same(self.design.module, self.proposal.base)

    @property
    def replacement(self) -> str:
        ending = lines.newline(self.design.text)
        was = self.proposal.base
        unchanged = was == self.design.module and lines.newline(self.proposal.replacement) == ending
        return self.proposal.replacement if unchanged else lines.with_newline(self.proposal.replacement, ending)

    @property
    def source(self) -> str:
        return self.design.with_module(self.replacement)


@dataclass
class _Shelf:
    proposals: dict[str, Proposal] = field(default_factory=dict)
    discarded: dict[str, list[str]] = field(default_factory=dict)


def _same(one: str, other: str) -> bool:
    return lines.with_newline(one) == lines.with_newline(other)


class Proposals:
    def __init__(self) -> None:
        self._shelves: dict[Path, _Shelf] = {}

    def keep(self, project: Project, outcome: SearchResult, asked_in: Path, named: dict[str, list[Path]]) -> None:
        candidate, design = outcome.proposal, project.design
        assert candidate is not None and candidate.module is not None
        self._shelf(design.path).proposals[design.name] = Proposal(
            design.name,
            design.module,
            candidate.module,
            outcome.title,
            outcome.verdict.passed,
            project.digest(candidate.module),
            list(candidate.steps),
            list(outcome.caveats),
            str(outcome.run_dir) if outcome.run_dir else None,
            str(asked_in) if asked_in != design.path else None,
            {name: [str(path) for path in paths] for name, paths in named.items()},
        )
        self._save(design.path)

    def offer(self, design: Design) -> Offer | None:
        """Once accepted, a proposal is only offered again after an undo."""
        proposals = self._shelf(design.path).proposals
        unwritten = (proposal for proposal in proposals.values() if not design.module and not proposal.base)
        proposal = proposals.get(design.name) or next(unwritten, None)
        if proposal is None:
            return None
        offer = Offer(proposal, design)
        if not proposal.accepted and lines.with_newline(proposal.replacement) in lines.with_newline(design.text):
            proposals[proposal.module] = replace(proposal, accepted=True)
            self._save(design.path)
            return None
        return None if proposal.accepted and offer.replaces_edits else offer

    def has_any(self, path: Path) -> bool:
        return any(not proposal.accepted for proposal in self._shelf(path).proposals.values())

    def has_history(self, design: Design) -> bool:
        """Whether there has been a proposal for it, whatever became of that."""
        shelf = self._shelf(design.path)
        return design.name in shelf.proposals or design.name in shelf.discarded

    def discard(self, offer: Offer) -> None:
        shelf, name = self._shelf(offer.design.path), offer.proposal.module
        shelf.proposals.pop(name, None)
        shelf.discarded[name] = [*shelf.discarded.get(name, []), offer.proposal.replacement][-_KEPT_DISCARDS:]
        self._save(offer.design.path)

    def discarded(self, design: Design) -> list[str]:
        return self._shelf(design.path).discarded.get(design.name, [])

    def _shelf(self, path: Path) -> _Shelf:
        if path not in self._shelves:
            self._shelves[path] = _Shelf()
            with contextlib.suppress(OSError, ValueError, KeyError, TypeError, AttributeError):
                stored = json.loads(_file(path).read_bytes())
                if stored["version"] <= VERSION:
                    proposals = {name: Proposal(**fields) for name, fields in stored["proposals"].items()}
                    self._shelves[path] = _Shelf(proposals, stored["discarded"])
        return self._shelves[path]

    def _save(self, path: Path) -> None:
        """Without a writable state folder a proposal lasts as long as the server, and is still in the run's record."""
        stored = {"version": VERSION, "file": str(path), **asdict(self._shelves[path])}
        with contextlib.suppress(OSError):
            _file(path).parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            textfile.write_atomically(_file(path), json.dumps(stored).encode())


def _file(path: Path) -> Path:
    return state_folder() / "proposals" / f"{hashlib.sha256(bytes(path)).hexdigest()[:32]}.json"
