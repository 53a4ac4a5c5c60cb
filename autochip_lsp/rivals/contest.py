"""From the first fix that passes to the one to offer: look for rivals, compare them, and take answers."""

import logging
import math
from collections.abc import Sequence
from dataclasses import replace

from autochip_lsp.cancel import Cancel, Cancelled
from autochip_lsp.design.answers import Row
from autochip_lsp.design.patch import Patch, patched
from autochip_lsp.judge import Judge
from autochip_lsp.judge.after_pass import PROVED, rows_for
from autochip_lsp.judge.playback import Subject, Trace, module_text, modules_below, play, subject_of
from autochip_lsp.repair.design_repair import DesignRepair
from autochip_lsp.rivals import weights
from autochip_lsp.rivals.choice import HISTORY, LOCAL, Choice, Fix, Question
from autochip_lsp.rivals.evidence import Clue, numbers_in
from autochip_lsp.rivals.other_faults import is_a_draft, of_the_test, unchecked
from autochip_lsp.rivals.pool import Pool, PoolReach
from autochip_lsp.rivals.question import find_question
from autochip_lsp.rivals.ranking import Comparison, Contender, by_line, chances, grouped, left_out, observe, score_of
from autochip_lsp.rivals.rival_search import RivalSearch
from autochip_lsp.rivals.stimulus import TestDrive, generate, record
from autochip_lsp.testbench.generate.reference.random_stimulus import constants_in

_log = logging.getLogger(__name__)
_MOST_COMPARED = 20
_MOST_ALTERNATIVES = 3
_MOST_ASKED_ABOUT = 8
_FEW_ROWS = 4
_LONG_TEST = 160
"""Beyond so many cycles, a test is mostly longer for a slower design, and checks no more."""
_ALONE_EFFORT = 0.4
"""A lone fix is played beside the user's design only, and differs from that early if at all."""


def fix_of(repair: DesignRepair) -> Fix:
    return Fix(repair.patch, repair.verdict, repair.steps, HISTORY if repair.undo else LOCAL, repair.stimulus)


def weigh(judge: Judge, fixes: Sequence[Fix], cancel: Cancel | None = None, reach: PoolReach | None = None) -> Choice:
    """Return the fix to offer, which may be none of `fixes`, with its confidence and its rivals. It blocks."""
    return settle(judge, fixes, cancel, reach) or Choice(fixes[0], "guess", 0.0)


def settle(
    judge: Judge, fixes: Sequence[Fix], cancel: Cancel | None = None, reach: PoolReach | None = None
) -> Choice | None:
    """Weigh fixes that passed before the project's latest answers were given. Return None if no fix near them agrees."""
    contest = Contest(judge, reach or PoolReach())
    try:
        for fix in fixes:
            contest.pool.add(fix)
        return contest.decide(cancel)
    except Cancelled:
        raise
    except Exception:
        # Real code has more shapes than any analysis foresees, and a fix that passes must not be lost to that.
        _log.warning("The fixes to %s could not be weighed", judge.project.design.name, exc_info=True)
        return None


class Contest:
    """The work on one choice. Only fixes that agree with the project's answers take part."""

    def __init__(self, judge: Judge, reach: PoolReach) -> None:
        self.judge, self._reach = judge, reach
        self.pool = Pool(judge, reach)
        self.comparison = Comparison([], [])
        self._drives: dict[str, TestDrive] = {}
        self._passing: Fix | None = None
        self._quick = False

    def decide(self, cancel: Cancel | None) -> Choice | None:
        """Return None if no fix agrees with the answers."""
        for contender in self.pool.contenders:
            if contender.fix and any(d.code == PROVED for d in contender.fix.verdict.diagnostics):
                return Choice(contender.fix, "proved", 1.0)
            self._passing = self._passing or contender.fix
        search = RivalSearch(self.judge, self.pool, self._reach)
        search.run(cancel)
        self._quick = search.is_quick
        self.comparison = self._compare(cancel)
        leaders = self._leaders(cancel)
        if not leaders:
            return None
        best, *others = [_told(leader) for leader in leaders]
        if any(d.code == PROVED for d in best.verdict.diagnostics):
            return Choice(best, "proved", 1.0)
        self._weigh_other_faults(leaders[0], best)
        scores = [one.score for one in (*(group[0] for group in self.comparison.groups), *self.pool.undecided)]
        if len(scores) == 1 and not self.judge.project.answers:
            self.comparison.none.append(Clue("no-rival"))
        odds = chances(scores, score_of(self.comparison.none, weights.OF_NONE))
        likely = odds[0] >= weights.LIKELY and best.stimulus != "stock-only"
        question = self._question(leaders, odds, cancel) if others or not likely else None
        question = question and replace(question, keep_in=self.judge.snapshot.answers_file)
        if not likely:
            best = replace(best, doubts=(*best.doubts, *(clue.phrase for clue in self.comparison.none if clue.phrase)))
        return Choice(best, "likely" if likely else "guess", odds[0], tuple(others), question, self.comparison)

    def _weigh_other_faults(self, best: Contender, fix: Fix) -> None:
        none = self.comparison.none
        none += of_the_test(fix)
        if not is_a_draft(self.judge, best):
            return
        if not self.pool.has_seeded or not (self.comparison.traces or len(self.pool.contenders) == 1):
            none.append(Clue("draft"))
        elif count := unchecked(self.comparison.groups):
            # These only stand in for how much the test checks, and that has been measured.
            none[:] = [clue for clue in none if clue.feature not in ("fresh-stimulus", "test-length")]
            phrase = "may not be enough: the design looks like a first draft, and the test leaves parts of it unchecked"
            none.append(Clue("unchecked", math.log1p(count), phrase))

    def _subject(self, contenders: Sequence[Contender]) -> Subject | None:
        """Return the smallest module that holds every change."""
        project = patched(self.judge.project, contenders[0].patch)
        changed = {name for one in contenders for name in one.modules if name in project.under_test}
        below = {name: modules_below(project, name) for name in project.under_test}
        holders = sorted((name for name in below if changed <= set(below[name])), key=lambda name: len(below[name]))
        return next(filter(None, (subject_of(project, name) for name in holders[:3] if changed)), None)

    def _compare(self, cancel: Cancel | None) -> Comparison:
        judge, project, passing = self.judge, self.judge.project, self._passing
        assert passing is not None
        for contender in self.pool.contenders:
            contender.observed = left_out(contender, self.pool.contenders)
        contenders = sorted(self.pool.contenders, key=lambda one: -one.score)
        contenders = [one for at, one in enumerate(contenders) if at < _MOST_COMPARED or one.fix]
        none = [Clue("always"), Clue("answers", len(project.answers))]
        none += [Clue("fresh-stimulus")] if passing.stimulus == "fresh" else []
        if len(contenders) == 1 and passing.stimulus == "fresh" and contenders[0].score > 0:
            return Comparison([contenders], none)
        subject = self._subject(contenders) if contenders and judge.simulator.capabilities.cheap_compile else None
        if subject is None:
            return Comparison([[one] for one in contenders], [*none, Clue("not-compared")])
        if subject.module not in self._drives:
            self._drives[subject.module] = self.pool.drive_of(subject.module) or record(
                judge, subject, passing.patch, cancel
            )
        driven = self._drives[subject.module].rows
        none.append(Clue("test-length", math.log(min(max(len(driven), 8), _LONG_TEST) / 8)))
        if 0 < len(driven) < _FEW_ROWS:
            none.append(Clue("tiny-test", math.log(_FEW_ROWS / len(driven))))
        if not subject.clocks and len(set(driven)) >> sum(pin.width for pin in subject.inputs):
            none.append(Clue("whole-input-space"))
        if len(contenders) == 1 and not (self._quick and passing.stimulus != "fresh"):
            return Comparison([contenders], none, subject)
        fixed = patched(project, contenders[0].patch)
        text = "\n".join(module_text(fixed, name) for name in modules_below(fixed, subject.module))
        effort = min(
            1.0 if len(contenders) > 1 else _ALONE_EFFORT, max(0.2, 40_000 / (len(text) * (len(contenders) + 1)))
        )
        stimulus = generate(subject, [*numbers_in(project.design.spec), *constants_in(text)], driven, effort)
        # A design that is unwritten or broken would keep the others from being compiled together.
        own: list[Patch] = [{}] if judge.check(cancel).status in ("mismatch", "timeout") else []
        played = play(
            project, judge.settings, subject, [*(one.patch for one in contenders), *own], [stimulus.rows], cancel
        )
        traces = [_from_reset(subject, one[0]) if one else None for one in played]
        before, traces = traces[-1] if own else None, traces[: len(contenders)]
        for contender, evidence in zip(contenders, observe(subject, before, traces), strict=True):
            contender.observed += evidence
        groups = grouped(contenders, traces)
        found: dict[Contender | None, Trace] = {
            one: trace for one, trace in zip([*contenders, None], [*traces, before], strict=True) if trace
        }
        if found.get(groups[0][0]) in (None, before):
            # The stimulus never met the bug, so that these fixes agree on it says nothing.
            none.append(Clue("not-compared"))
            groups = sorted([*by_line(groups[0]), *groups[1:]], key=lambda group: -group[0].score)
        return Comparison(groups, none, subject, stimulus, found)

    def _leaders(self, cancel: Cancel | None) -> list[Contender]:
        """Return a confirmed fix from each of the first groups. Groups that have none are dropped."""
        groups, leaders = self.comparison.groups, list[Contender]()
        # Fixes that were not played side by side still lower the estimate, but are not known to behave differently.
        at, most = 0, 1 + (_MOST_ALTERNATIVES if self.comparison.traces else 0)
        while at < len(groups) and len(leaders) < most:
            group = groups[at]
            if leaders and group[0].is_second_edit and not leaders[0].is_second_edit:
                at += 1  # a seeded bug is no alternative to the fix that it was seeded in
            elif self.pool.confirm(group[0], cancel, to_offer=not leaders):
                leaders.append(group[0])
                at += 1
            else:
                # The others of its group behave as it does, so they would fail too, unless one is known to pass.
                group[:] = [one for one in group if one.fix]
                groups[at:] = sorted(filter(None, groups[at:]), key=lambda group: -group[0].score)
        return leaders

    def _question(self, leaders: list[Contender], odds: list[float], cancel: Cancel | None) -> Question | None:
        """Ask where the fixes differ; for a lone fix, where it changes what the user's design did."""
        subject, traces, project = self.comparison.subject, self.comparison.traces or {}, self.judge.project
        # Those that are not confirmed are not offered, but a question that rules out more of them is the better one.
        firsts = [group[0] for group in self.comparison.groups[:_MOST_ASKED_ABOUT]]
        sides: list[tuple[Contender | None, float]] = list(zip(firsts, odds, strict=False))
        sides = [side for side in (sides if len(sides) > 1 else [*sides, (None, odds[0])]) if side[0] in traces]
        if subject is None or len(sides) < 2 or sides[0][0] is not leaders[0]:
            return None
        settled: set[tuple[Row, ...]] = set()
        if len(leaders) == 1:
            driven = self._drives[subject.module].rows
            settled = {driven[: n + 1] if subject.clocks else (driven[n],) for n in range(len(driven))}
            given = [one for one in project.answers if one.vector.module == subject.module]
            settled |= {tuple(rows_for(subject, one)) for one in given}
        patches = [contender.patch if contender else {} for contender, _ in sides]
        return find_question(
            subject,
            self.comparison.stimulus,
            [traces[contender] for contender, _ in sides],
            [chance + 1e-9 for _, chance in sides],
            [contender.steps if contender else None for contender, _ in sides],
            lambda sequences: play(project, self.judge.settings, subject, patches, sequences, cancel),
            settled,
        )


def _from_reset(subject: Subject, trace: Trace) -> Trace:
    """Return the trace with its first sample, which comes before any reset, replaced by the next."""
    return trace[1:2] + trace[1:] if subject.resets and subject.clocks else trace


def _told(contender: Contender) -> Fix:
    """Return a contender's fix, with the phrases of its evidence."""
    assert contender.fix is not None
    said = [piece for piece in (*contender.evidence, *contender.observed) if piece.phrase]
    reasons = tuple(piece.phrase for piece in said if weights.OF_A_FIX[piece.feature] > 0)
    doubts = tuple(piece.phrase for piece in said if weights.OF_A_FIX[piece.feature] < 0)
    return replace(contender.fix, steps=contender.steps, reasons=reasons, doubts=doubts)
