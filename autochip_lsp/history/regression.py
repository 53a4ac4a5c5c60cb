"""Finding a version that passes today's test, and which of the changes since then break it."""

import contextlib
import logging
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import islice
from weakref import WeakKeyDictionary

from autochip_lsp.cancel import Cancel, Cancelled, Deadline
from autochip_lsp.design.patch import Patch
from autochip_lsp.history.changes import Change, adjacent_changes, changes_between, repeats, undone, with_renames
from autochip_lsp.history.narrow import narrowings
from autochip_lsp.history.parting import Parting, dump_of, first_parting
from autochip_lsp.history.trials import Trials
from autochip_lsp.history.versions import GitVersions, Version, remembered
from autochip_lsp.judge import Judge, Verdict
from autochip_lsp.simulators.process.runner import cores
from autochip_lsp.verilog import scanner

_log = logging.getLogger(__name__)
MOST_GUILTY = 12
"""More changes than this are the user's work, and no single mistake."""
_SECONDS = 15.0
_SEARCH_SECONDS = 3.0
"""For older commits. Most designs that fail at all of their last few never passed."""
_histories: WeakKeyDictionary[Judge, "History"] = WeakKeyDictionary()


@dataclass(frozen=True)
class History:
    """What the last passing version tells of a failure. With no such version there is only the `note`."""

    note: str = ""
    version: Version | None = None
    guilty: tuple[Change, ...] = ()
    """Undoing these passes the test."""
    harmless: int = 0
    """How many other statements have changed."""
    least: tuple[Change, ...] = ()
    """The parts of the guilty changes whose undoing is enough."""
    parting: Parting | None = None
    repeats: tuple[Change, ...] = ()
    """Changes that the test does not notice, but that are the same slip as a guilty one."""


def history_of(judge: Judge, verdict: Verdict, cancel: Cancel | None = None) -> History | None:
    """Return what history tells of the user's own design. None if it does not fail, or if history is switched off."""
    settings = judge.settings
    if verdict.status not in ("mismatch", "timeout") or not settings.history or settings.preset == "paper":
        return None
    if judge not in _histories:
        try:
            _histories[judge] = _Inquiry(judge, verdict, cancel or Cancel(), Trials(judge, verdict)).history()
        except Cancelled:
            raise
        except Exception as error:
            # An old version can be any text at all, and the verdict stands without it.
            _log.warning("Comparing %s with its history failed", judge.project.design.name, exc_info=True)
            _histories[judge] = History(f"No history: the comparison failed ({error}).")
    return _histories[judge]


def modules_of(judge: Judge, changes: Sequence[Change]) -> list[str]:
    """Return the modules that hold these changes. For one in a header, every module of the design."""
    project = judge.snapshot
    spans = ((change, scanner.modules(project.texts[change.path])) for change in changes)
    names = [next((s.name for s in some if s.start <= change.start <= s.end), "") for change, some in spans]
    return list(dict.fromkeys(names)) if all(names) else project.modules


def _innocence(change: Change) -> tuple[bool, bool]:
    """Sort first what was changed in place, and last a declaration that was added or removed."""
    whole = not (change.old and change.new)
    return whole and "=" not in change.old + change.new, whole


@dataclass
class _Inquiry:
    judge: Judge
    verdict: Verdict
    cancel: Cancel
    trials: Trials
    notes: list[str] = field(default_factory=list)

    def history(self) -> History:
        usual = self.verdict.seconds if self.verdict.status == "mismatch" else 0.0
        for version in self._versions(time.monotonic() + _SEARCH_SECONDS + usual):
            if changes := self._passing_changes(version):
                return self._narrowed(version, changes, self.trials.seconds)
        return History(self.notes[0] if self.notes else "No history: the design has not changed since its last commit.")

    def _versions(self, end: float) -> Iterator[Version]:
        project, since = self.judge.snapshot, self.judge.settings.since
        git = GitVersions.of(project, self.cancel)
        if since:
            version = git.named(since) if git else None
            lacks = (
                f"git knows no commit `{since}`. In a shallow clone, fetch more"
                if git
                else "there is no git repository"
            )
            self.notes += [] if version else [f"No history: {lacks}."]
            yield from filter(None, [version])
            return
        commits = git.committed() if git else iter(())
        recent = [*filter(None, [remembered(project)]), *islice(commits, 1), *([git.staged()] if git else [])]
        recent = [version for version in recent if version.texts]
        if not recent:
            where = "git does not have its files" if git else "it is in no git repository"
            self.notes.append(f"No history: this design was not seen to pass before, and {where}.")
        # After a switch of branches, the last pass may be far less like the present than the last commit is.
        yield from sorted(recent, key=lambda version: len(self._changes(version, renames=False)))
        while time.monotonic() < end and (version := next(commits, None)):
            yield version

    def _changes(self, version: Version, renames: bool) -> list[Change]:
        project, found = self.judge.snapshot, []
        for path, old in version.texts.items():
            self.cancel.check()
            if old != (new := project.texts[path]):
                bench = [span for span in scanner.modules(new) if span.name in project.bench_modules]
                changes = changes_between(path, with_renames(old, new) if renames else old, new)
                found += [one for one in changes if not any(span.start <= one.start < span.end for span in bench)]
        return found

    def _passing_changes(self, version: Version) -> list[Change]:
        """Return the changes since a version, if undoing them all passes."""
        status = ""
        for changes in dict.fromkeys(tuple(self._changes(version, renames)) for renames in (True, False)):
            if (
                changes
                and (status := self.trials.status([one for one in changes if not one.moved], self.cancel)) == "pass"
            ):
                return list(changes)
        lacking = [path.name for path in self.judge.snapshot.editable if path not in version.texts]
        if status:
            fault = "fails this test too" if status in ("mismatch", "timeout") else "does not compile with this test"
            self.notes.append(f"No history: {version.name} {fault}.")
        elif lacking:
            self.notes.append(f"No history: {version.name} has no {lacking[0]}, which is new or was renamed.")
        elif self.judge.settings.since or version.passed:
            self.notes.append(f"No history: the design's code has not changed since {version.name}. Has the test?")
        return []

    def _narrowed(self, version: Version, changes: list[Change], seconds: float) -> History:
        stop = Deadline(max(_SECONDS, 10 * seconds), self.cancel)
        guilty = everything = [one for one in changes if not one.moved]
        least: list[Change] = []

        def first_passing(options: list[list[Change]]) -> list[Change] | None:
            own = Cancel(stop)
            with ThreadPoolExecutor(self.judge.settings.jobs or cores()) as pool:
                try:
                    statuses = pool.map(lambda option: self.trials.status(option, own), options)
                    return next((o for o, status in zip(options, statuses, strict=True) if status == "pass"), None)
                finally:
                    own.set()

        with contextlib.suppress(Cancelled):
            # One statement is the usual case, and trying it alone is safe from changes that need each other.
            likeliest = sorted(changes, key=_innocence)
            affordable = min(max(round(5 / max(seconds, 0.05)), 12), 40)
            guilty = first_passing([[one] for one in self.trials.promising(likeliest[:affordable], stop)]) or guilty
            if len(guilty) > 1:
                # Neighbouring lines are mostly one piece of work, which halving would cut apart.
                pieces_of_work = [
                    hunk for hunk in adjacent_changes(self.judge.snapshot.texts, guilty) if hunk != guilty
                ]
                guilty = first_passing(pieces_of_work[:affordable]) or guilty
            for fewer in narrowings(guilty, first_passing):
                guilty = fewer
            pieces = guilty[0].pieces() if len(guilty) == 1 and seconds < 2 else []
            for fewer in narrowings(pieces if len(pieces) <= 8 else [], first_passing):
                least = fewer
        self.cancel.check()
        harmless = max(len(everything) - len(guilty) - sum(one.moved for one in guilty), 0)
        if len(guilty) > MOST_GUILTY:
            return History(f"No history: {version.name} passes, but {len(guilty)} changes since then hang together.")
        guilty.sort(key=_innocence)
        parting, again = self._parting(least or guilty), repeats(self.judge.snapshot.texts, guilty, everything)
        return History("", version, tuple(guilty), harmless, tuple(least or guilty), parting, tuple(again))

    def _parting(self, changes: Sequence[Change]) -> Parting | None:
        project, modules = self.judge.snapshot, modules_of(self.judge, changes)
        patches: list[Patch] = [undone(project.texts, changes), {}]
        with ThreadPoolExecutor(2) as pool:
            old, new = pool.map(lambda patch: dump_of(self.judge, patch, modules, self.cancel), patches)
        named = {word for change in changes for word in scanner.words((change.new or change.old).partition("=")[0])}
        return first_parting(self.judge.project, old, new, named, False, self.cancel) if old and new else None
