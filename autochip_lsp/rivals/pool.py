"""The fixes that seem to pass: those that the caller brings, and those found by screening edits near them."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from autochip_lsp.cancel import Cancel, Cancelled, Deadline
from autochip_lsp.design.design_file import read_designs
from autochip_lsp.design.patch import Patch, module_patch
from autochip_lsp.judge import Judge
from autochip_lsp.judge.playback import module_text
from autochip_lsp.repair.code_smells import lint_findings
from autochip_lsp.repair.confirmer import Confirmer, place_of
from autochip_lsp.repair.design_search import DesignSearch
from autochip_lsp.repair.lead import Lead
from autochip_lsp.repair.suspicion import Line
from autochip_lsp.rivals.choice import HISTORY, LOCAL, Fix
from autochip_lsp.rivals.evidence import Clue, read_evidence, unused_signals
from autochip_lsp.rivals.misfits import Misfits
from autochip_lsp.rivals.nearby import Breadth, NearbyEdit, other_edits, second_edits, variations
from autochip_lsp.rivals.ranking import Contender, score_of
from autochip_lsp.rivals.screening import EditQueue
from autochip_lsp.rivals.stimulus import TestDrive
from autochip_lsp.rivals.token_diff import hunks, sentences
from autochip_lsp.rivals.weights import OF_A_FIX
from autochip_lsp.text import lines
from autochip_lsp.verilog import scanner
from autochip_lsp.verilog.module_interface import interface

_SMALL_DESIGN = 5_000
_QUICK_SECONDS = 0.1
_MOST_LEADS = 12
_FARTHEST = 4.0
_BEST_SECOND_EDIT = 3.0
"""Less than a second fault counts against it, so that an edit that nothing demands is asked about, and not offered."""
_LEAST_PATIENCE, _PATIENCE = 3.0, 8
"""For confirming a rival: seconds, and times the run of a fix that passes."""
_OF_ANY_AUTHOR = ("uses-unused", "leaves-unused", "reaches-state", "loses-state", "other-ports")
"""A model or an earlier version may differ in many lines for good reason, so only these count for or against it."""


@dataclass(frozen=True)
class PoolReach:
    """How far to look for rivals."""

    seconds: float = 3.0
    """The time for it in a large design. With 0, none are looked for."""
    allowed: Callable[[Patch], bool] = lambda _: True
    """The caller's own last check on a rival."""
    anywhere: bool = True
    """Otherwise only the modules that the given fixes change are searched."""
    suspects: Mapping[Line, float] = field(default_factory=dict)
    """The lines that the failure's explanation points at. Edits there are tried sooner."""
    search: DesignSearch | None = None
    """The search that found the fix, if one did. To go on with it saves all that it has prepared."""


class Pool:
    def __init__(self, judge: Judge, reach: PoolReach) -> None:
        self._judge, self._allowed, self._suspects = judge, reach.allowed, reach.suspects
        self._search = reach.search
        self.contenders: list[Contender] = []
        self.undecided: list[Contender] = []
        """Those whose test did not end in time. They are never offered, but a busy machine may be all that they lack."""
        self.screened = 0
        self.has_seeded = False
        self._usual_seconds = 0.0
        self._queues: dict[str, EditQueue] = {}
        self._seen: set[object] = set()
        self._searched: set[Contender] = set()
        self._misfits = Misfits(judge.project)

    def add(self, fix: Fix) -> None:
        contender = self._contender(fix.patch, fix.steps, fix.author)
        self._usual_seconds = max(self._usual_seconds, fix.verdict.seconds)
        if self._is_new(contender):
            contender.fix = fix
            self.contenders.append(contender)

    def _is_new(self, contender: Contender) -> bool:
        return self._is_new_key(_key(contender.modules) or tuple(contender.patch.items()))

    def _is_new_key(self, key: object) -> bool:
        is_new = key not in self._seen
        self._seen.add(key)
        return is_new

    def _contender(self, patch: Patch, steps: tuple[str, ...], author: str) -> Contender:
        project, modules, evidence, told = self._judge.project, dict[str, str](), [], list[str]()
        for path, text in patch.items():
            was = project.texts[path]
            old = {design.name: design.module for design in read_designs(path, was)}
            changed = [d for d in read_designs(path, text) if d.module and _differ(old.get(d.name, ""), d.module)]
            modules |= {design.name: design.module for design in changed}
            evidence += [piece for d in changed for piece in read_evidence(old.get(d.name, ""), d.module, d.spec)]
            evidence += [] if changed else read_evidence(was, text, "")
            told += sentences(was, text, 1)
        changed_lines = self._lines_of(patch)
        if author == HISTORY:
            evidence = [Clue("from-history", 1, "returns to a version that passed"), *_of_a_rewrite(evidence)]
        elif author != LOCAL:
            evidence = [Clue("from-model"), *_better(evidence, _of_a_rewrite(evidence))]
            evidence += [Clue("read-spec")] if project.design.spec else []
        else:
            evidence += [*self._suspicion(changed_lines), *self._misfits.evidence(patch)]
        steps, lead = steps or (tuple(told) if len(told) <= 3 else ()), self._lead_of(patch)
        evidence += [_rarity(lead.cost)] if lead and author == LOCAL else []
        return Contender(patch, modules, evidence, steps, author, changed_lines, covered=lead.covered if lead else 0)

    def _lead_of(self, patch: Patch) -> Lead | None:
        leads = self._search.given if self._search else []
        return next((lead for lead in reversed(leads) if lead.patch(self._judge.project) == patch), None)

    def _suspicion(self, changed: frozenset[Line]) -> list[Clue]:
        """Return a clue against a fix that leaves alone the lines that the failure points at."""
        top = max(self._suspects.values(), default=0.0)
        near = ((path, line + step) for path, line in changed for step in (0, -1))
        own = max((self._suspects.get(line, 0.0) for line in near), default=0.0)
        return [Clue("off-suspects", min(math.log(top / max(own, 1e-9)), _FARTHEST))] if top else []

    def _lines_of(self, patch: Patch) -> frozenset[Line]:
        texts = self._judge.project.texts
        changes = ((path, hunk) for path, text in patch.items() for hunk in hunks(texts[path], text))
        return frozenset((path, lines.position(texts[path], hunk.old_start)[0]) for path, hunk in changes)

    def is_quick(self, contender: Contender) -> bool:
        """Return True if whole copies of the module that a fix changes can be screened by the dozen."""
        judge, texts = self._judge, contender.modules
        if len(texts) != 1 or not judge.project.tops or not judge.simulator.capabilities.cheap_compile:
            return False
        slow = contender.fix is not None and contender.fix.verdict.seconds > _QUICK_SECONDS
        size = sum(len(module_text(judge.project, name)) for name in judge.project.under_test if name not in texts)
        return (
            not slow
            and texts.keys() <= set(judge.project.under_test)
            and size + sum(map(len, texts.values())) < _SMALL_DESIGN
        )

    def search_design(self, near: Contender, stop: Cancel, runs: float = math.inf) -> None:
        """Search as repair does, from the lines of a fix outwards, for so many runs. Raises `Cancelled` at `stop`."""
        judge, project = self._judge, self._judge.project
        if project.tops and (verdict := judge.check(stop)).status in ("mismatch", "timeout"):
            search = self._search = self._search or DesignSearch(judge, verdict, self._suspects)
            search.favour(near.lines)
            runs += search.runs
            while len(self.contenders) < _MOST_LEADS and (lead := search.next_lead(stop, runs)):
                steps = tuple(f"{mutation.sentence} ({place_of(project, line)})" for line, mutation in lead.steps)
                if self._is_new(contender := self._contender(lead.patch(project), steps, LOCAL)):
                    contender.evidence.append(Clue("found-later"))
                    self.contenders.append(contender)

    def queue_near(self, contender: Contender, breadth: Breadth, cancel: Cancel | None) -> None:
        """Queue the edits that may be rivals of this fix: variations on it, and other edits of the same module."""
        if (queue := self._queue_of(contender)) is None:
            return
        design, [fixed] = queue.judge.project.design, contender.modules.values()
        if contender not in self._searched:
            self._searched.add(contender)
            queue.add(variations(design.module, fixed, design.spec, cancel), contender)
        if self._judge.check(cancel).status in ("mismatch", "timeout"):
            breadth = max(breadth, Breadth.RARE) if unused_signals(design.module) else breadth
            for step in (step for step in Breadth if queue.breadth < step <= breadth):
                queue.add(other_edits(design, fixed, self._suspects, step, cancel), contender)
                queue.breadth = step

    def queue_elsewhere(self, near: Contender, cancel: Cancel | None) -> None:
        """Queue single edits of the other modules of a small design, where the fault may lie just as well."""
        judge, names = self._judge, self._judge.project.under_test
        verdict = judge.check(cancel)
        if self._queues and verdict.status == "mismatch":
            for name in (name for name in names if name not in self._queues):
                inner = judge.focused(name)
                design = inner.project.design
                if design.path in judge.snapshot.editable:
                    queue = self._queues[name] = EditQueue(inner, design.module, verdict)
                    queue.add(other_edits(design, design.module, self._suspects, Breadth.COMMON, cancel), near)
                    queue.breadth = Breadth.COMMON

    def queue_second_edits(self, base: Contender, outputs: frozenset[str], cancel: Cancel | None) -> None:
        """Queue the edits of a fix's own text that can change one of these outputs."""
        if queue := self._queue_of(base):
            [fixed] = base.modules.values()
            known = outputs.intersection(interface(fixed).names("output"))
            queue.add(second_edits(fixed, known if known == outputs else frozenset(), True, cancel), base)

    def seed_bugs(self, base: Contender, count: int, cancel: Cancel | None) -> None:
        """Screen so many edits all over a fix's text. Those that pass show what the test leaves unchecked."""
        if queue := self._queue_of(base):
            [fixed] = base.modules.values()
            edits = second_edits(fixed, frozenset(), False, cancel)[: queue.batch_size(count, cancel)]
            self._take_in(queue, [(edit, base) for edit in edits if self._is_unseen(queue, edit)], cancel)
            self.has_seeded = True

    def _queue_of(self, contender: Contender) -> EditQueue | None:
        """Return the queue of the module that a fix changes. Only a fix that is known to pass can start one."""
        if not self.is_quick(contender):
            return None
        [(name, fixed)] = contender.modules.items()
        if name not in self._queues and contender.fix:
            self._queues[name] = EditQueue(self._judge.focused(name), fixed, contender.fix.verdict)
        return self._queues.get(name)

    def drive_of(self, module: str) -> TestDrive | None:
        """Return what the testbench drives into a module, if screening has shown it."""
        queue = self._queues.get(module)
        return queue.lockstep.drive if queue and queue.lockstep else None

    def screen(self, count: int, cancel: Cancel | None) -> bool:
        """Screen the next edits, and take in those that seem to pass. Return False if none were left."""
        queues = [queue for queue in self._queues.values() if queue.waiting]
        if not queues:
            return False
        queue = min(queues, key=lambda queue: queue.waiting[-1][0].cost)
        count, batch = queue.batch_size(count, cancel), list[tuple[NearbyEdit, Contender]]()
        rival = min((other.waiting[-1][0].cost for other in queues if other is not queue), default=math.inf)
        while queue.waiting and len(batch) < count and (len(batch) < count / 2 or queue.waiting[-1][0].cost <= rival):
            edit, near = queue.waiting.pop()
            batch += [(edit, near)] if self._is_unseen(queue, edit) else []
        self._take_in(queue, batch, cancel)
        return True

    def _is_unseen(self, queue: EditQueue, edit: NearbyEdit) -> bool:
        return self._is_new_key(_key({queue.judge.project.design.name: edit.text}))

    def _take_in(self, queue: EditQueue, batch: Sequence[tuple[NearbyEdit, Contender]], cancel: Cancel | None) -> None:
        passes = queue.passing([edit.text for edit, _ in batch], cancel) if batch else []
        self.screened += len(batch)
        self.contenders += [self._of_an_edit(queue, *pair) for pair, ok in zip(batch, passes, strict=True) if ok]

    def _of_an_edit(self, queue: EditQueue, edit: NearbyEdit, near: Contender) -> Contender:
        project, design = queue.judge.project, queue.judge.project.design
        first_line, patch = lines.position(design.text, design.start)[0], module_patch(project, edit.text)
        changed = self._lines_of(patch)
        if edit.is_second:
            fixed = near.modules[design.name]
            own = read_evidence(fixed, edit.text, design.spec)
            evidence = [*near.evidence, Clue("second-fault"), *_at_most(own, _BEST_SECOND_EDIT)]
            steps = (*near.steps, *edit.steps(fixed, first_line))
        else:
            evidence = read_evidence(design.module, edit.text, design.spec)
            if edit.mutation is None and near.author != LOCAL:
                own = read_evidence(near.modules[design.name], edit.text, design.spec)
                evidence = _better(evidence, [Clue("varies-model"), *_of_a_rewrite(own)])
            # Repair tries the likeliest edits first, so in a tie the fix that it found stays.
            evidence += [Clue("found-later"), *(self._suspicion(changed) if near.author == LOCAL else [])]
            evidence += [_rarity(edit.mutation.cost)] if edit.mutation else []
            evidence += self._misfits.evidence(patch)
            if len(steps := edit.steps(design.module, first_line)) > 3:
                steps = sentences(near.modules[design.name], edit.text, first_line)
        if lint_findings(project, edit.text) - queue.warnings:
            evidence.append(Clue("new-warning", 1, "adds a lint warning"))
        return Contender(patch, {design.name: edit.text}, evidence, steps, LOCAL, changed)

    def confirm(self, contender: Contender, cancel: Cancel | None, to_offer: bool) -> bool:
        """Judge a contender by itself, and drop it if it fails. One `to_offer` must not pass by going quiet, either."""
        if contender.fix is None and self._allowed(contender.patch):
            confirmer = Confirmer(self._judge, self._judge.check(cancel))
            passed, patience = None, _LEAST_PATIENCE + _PATIENCE * self._usual_seconds
            try:
                # The screen lets through some that hang the test, and the user's limit is far off.
                passed = confirmer.passed(contender.patch, Deadline(patience, cancel), trusted=not to_offer)
            except Cancelled:
                if cancel is not None:
                    cancel.check()
                self.undecided.append(contender)
            if passed and passed[1] != "stock-only":
                contender.fix = Fix(contender.patch, passed[0], contender.steps, LOCAL, passed[1])
        if contender.fix is None:
            self.contenders.remove(contender)
        return contender.fix is not None

    @property
    def best_score(self) -> float:
        return max((contender.score for contender in self.contenders), default=-math.inf)


def _rarity(cost: float) -> Clue:
    """Return how much rarer than the usual slip the rules take an edit's to be."""
    return Clue("rare-edit", min(cost - 1, 2))


def _of_a_rewrite(evidence: list[Clue]) -> list[Clue]:
    return [piece for piece in evidence if piece.feature in _OF_ANY_AUTHOR]


def _at_most(evidence: list[Clue], most: float) -> list[Clue]:
    score = score_of(evidence, OF_A_FIX)
    return [replace(clue, value=clue.value * most / score) for clue in evidence] if score > most else evidence


def _better(*readings: list[Clue]) -> list[Clue]:
    return max(readings, key=lambda evidence: score_of(evidence, OF_A_FIX))


def _differ(one: str, other: str) -> bool:
    return scanner.fingerprint(one) != scanner.fingerprint(other)


def _key(modules: Mapping[str, str]) -> object:
    return tuple((name, scanner.fingerprint(text)) for name, text in sorted(modules.items()))
