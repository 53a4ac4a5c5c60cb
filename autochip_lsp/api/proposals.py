"""Proposals that wait for the user, kept across restarts.

They are stored in the user's own state folder. In the project, a cloned repository could forge one that "passes".
"""

import contextlib
import hashlib
import json
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from autochip_lsp import textfile
from autochip_lsp.design.design_file import Design, read_designs
from autochip_lsp.design.patch import FileChange
from autochip_lsp.results.rivals import headline
from autochip_lsp.settings.stored_state import state_folder
from autochip_lsp.text import lines
from autochip_lsp.text.merge import merged

VERSION = 2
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
    changes: dict[str, list[str]] = field(default_factory=dict)
    """For a change beyond the module: each file's whole text, before and after."""
    key: str = ""
    """The `patch_digest` of `changes`."""
    test: str = ""
    """Which of the tests that reach the design it was judged by."""
    others: str | None = None
    """A digest of the other tests that reach what it changes."""
    lapsed: bool = False
    """It passed when it was proposed, and does not now."""
    confidence: str = "guess"
    question: dict[str, Any] | None = None
    fixes: list[dict[str, Any]] = field(default_factory=list)
    """It and its alternatives, for the search that follows an answer."""
    fixes_digest: str = ""
    """Of the texts that those fixes replace."""
    scope: str = "module"
    lines: list[int] | None = None
    answers: list[str] = field(default_factory=list)
    """Those that were given for this search, and not kept."""

    @property
    def headline(self) -> str:
        return headline(self.title, self.confidence if self.fixes else None)

    @property
    def named(self) -> dict[str, list[Path]]:
        return {name: [Path(one) for one in paths] for name, paths in self.options.items()}

    @property
    def identity(self) -> str:
        """The key by which a search knows not to offer it again."""
        return self.key or self.replacement


@dataclass(frozen=True)
class Offer:
    """A proposal as it applies to the text of the moment."""

    proposal: Proposal
    design: Design
    """The module that was searched on, which need not be one that changes."""
    texts: Mapping[Path, str] = field(default_factory=dict)
    """The present text of each file of the proposal's `changes`."""

    @cached_property
    def _merged(self) -> dict[Path, tuple[str, bool]]:
        return {
            Path(file): merged(old, new, self.texts[Path(file)]) for file, (old, new) in self.proposal.changes.items()
        }

    @property
    def changes(self) -> list[FileChange]:
        """Each file that it changes, with the user's other edits kept."""
        if not self.proposal.changes:
            return [FileChange(self.design.path, self.design.text, self.design.with_module(self.replacement))]
        return [FileChange(path, self.texts[path], text) for path, (text, _) in self._merged.items()]

    @property
    def replaces_edits(self) -> bool:
        if self.proposal.changes:
            return any(conflict for _, conflict in self._merged.values())
        return not _same(self.design.module, self.proposal.base)

    @property
    def is_applied(self) -> bool:
        if self.proposal.changes:
            return all(change.source == change.original for change in self.changes)
        return lines.with_newline(self.proposal.replacement) in lines.with_newline(self.design.text)

    @property
    def replacement(self) -> str:
        ending = lines.newline(self.design.text)
        was = self.proposal.base
        unchanged = was == self.design.module and lines.newline(self.proposal.replacement) == ending
        return self.proposal.replacement if unchanged else lines.with_newline(self.proposal.replacement, ending)


@dataclass
class _Shelf:
    proposals: dict[str, Proposal] = field(default_factory=dict)
    discarded: dict[str, list[str]] = field(default_factory=dict)
    elsewhere: list[str] = field(default_factory=list)
    """The file and module of the last proposal that is kept for another file, and was asked for in this one or changes it."""


def _same(one: str, other: str) -> bool:
    return lines.with_newline(one) == lines.with_newline(other)


class Proposals:
    def __init__(self, text_of: Callable[[Path], str]) -> None:
        self._text_of = text_of
        self._shelves: dict[Path, _Shelf] = {}

    def keep(self, path: Path, proposal: Proposal) -> None:
        """Keep a proposal for its module in the file `path`, and offer it in each file that it concerns."""
        self._shelf(path).proposals[proposal.module] = proposal
        self._save(path)
        for other in {Path(file) for file in (*proposal.changes, proposal.parent) if file} - {path}:
            self._shelf(other).elsewhere = [str(path), proposal.module]
            self._save(other)

    def update(self, offer: Offer, proposal: Proposal) -> None:
        """Put a new verdict in place of the offer's, unless that proposal has gone or been replaced."""
        if self._shelf(offer.design.path).proposals.get(proposal.module) == offer.proposal:
            self._shelf(offer.design.path).proposals[proposal.module] = proposal
            self._save(offer.design.path)

    def offer(self, design: Design) -> Offer | None:
        """Return the proposal that waits for a module, or else one for another file that concerns this one."""
        if (own := self._own_offer(design)) or not (elsewhere := self._shelf(design.path).elsewhere):
            return own
        path, module = Path(elsewhere[0]), elsewhere[1]
        proposal = self._shelf(path).proposals.get(module)
        if proposal is None or str(design.path) not in (*proposal.changes, proposal.parent):
            return None
        homes = (home for home in read_designs(path, self._text_of(path)) if home.name == module)
        return next((self._own_offer(home) for home in homes), None)

    def _own_offer(self, design: Design) -> Offer | None:
        """Return the module's proposal. Once accepted, it is only offered again after an undo."""
        proposals = self._shelf(design.path).proposals
        unwritten = (proposal for proposal in proposals.values() if not design.module and not proposal.base)
        proposal = proposals.get(design.name) or next(unwritten, None)
        if proposal is None:
            return None
        offer = self.as_offer(proposal, design)
        if offer.is_applied and not proposal.accepted:
            proposals[proposal.module] = replace(proposal, accepted=True)
            self._save(design.path)
        return None if offer.is_applied or (proposal.accepted and offer.replaces_edits) else offer

    def as_offer(self, proposal: Proposal, design: Design) -> Offer:
        return Offer(proposal, design, {Path(file): self._text_of(Path(file)) for file in proposal.changes})

    def has_any(self, path: Path) -> bool:
        shelf = self._shelf(path)
        other = self._shelf(Path(shelf.elsewhere[0])).proposals.get(shelf.elsewhere[1]) if shelf.elsewhere else None
        return any(proposal and not proposal.accepted for proposal in (*shelf.proposals.values(), other))

    def has_history(self, design: Design) -> bool:
        """Return True if there has been a proposal for the module, whatever became of it."""
        shelf = self._shelf(design.path)
        return design.name in shelf.proposals or design.name in shelf.discarded

    def discard(self, offer: Offer) -> None:
        shelf, name = self._shelf(offer.design.path), offer.proposal.module
        shelf.proposals.pop(name, None)
        shelf.discarded[name] = [*shelf.discarded.get(name, []), offer.proposal.identity][-_KEPT_DISCARDS:]
        self._save(offer.design.path)

    def rename(self, old: Path, new: Path) -> None:
        """Move what is kept for a renamed file, or for the files of a renamed folder, to the new name."""

        def moved(name: str) -> str:
            return str(new / Path(name).relative_to(old)) if Path(name).is_relative_to(old) else name

        for elsewhere in [shelf.elsewhere for shelf in (self._shelf(old), *self._shelves.values()) if shelf.elsewhere]:
            self._shelf(Path(elsewhere[0]))
        for path, shelf in [(path, shelf) for path, shelf in self._shelves.items() if shelf != _Shelf()]:
            proposals = {
                module: replace(
                    proposal,
                    parent=proposal.parent and moved(proposal.parent),
                    options={name: [*map(moved, files)] for name, files in proposal.options.items()},
                    changes={moved(file): texts for file, texts in proposal.changes.items()},
                )
                for module, proposal in shelf.proposals.items()
            }
            renamed = _Shelf(proposals, shelf.discarded, [*map(moved, shelf.elsewhere[:1]), *shelf.elsewhere[1:]])
            if (home := Path(moved(str(path)))) != path or renamed != shelf:
                self._shelves |= {path: _Shelf()} | {home: renamed}
                for changed in {path, home}:
                    self._save(changed)

    def discarded(self, design: Design) -> list[str]:
        return self._shelf(design.path).discarded.get(design.name, [])

    def _shelf(self, path: Path) -> _Shelf:
        if path not in self._shelves:
            shelf = _Shelf()
            with contextlib.suppress(OSError, ValueError, KeyError, TypeError, AttributeError):
                stored = json.loads(_file(path).read_bytes())
                if stored["version"] <= VERSION:
                    proposals = {name: Proposal(**fields) for name, fields in stored["proposals"].items()}
                    shelf = _Shelf(proposals, stored["discarded"], stored.get("elsewhere", []))
            # Another thread may be reading it too, and must never see it empty.
            self._shelves.setdefault(path, shelf)
        return self._shelves[path]

    def _save(self, path: Path) -> None:
        """Store a file's proposals.

        Without a writable state folder a proposal lasts as long as the server, and is still in the run's record.
        """
        stored = {"version": VERSION, "file": str(path), **asdict(self._shelves[path])}
        with contextlib.suppress(OSError):
            _file(path).parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            textfile.write_atomically(_file(path), json.dumps(stored).encode())


def _file(path: Path) -> Path:
    return state_folder() / "proposals" / f"{hashlib.sha256(bytes(path)).hexdigest()[:32]}.json"
