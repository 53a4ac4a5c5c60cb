"""Telling the bad arm of a branch whose words say nothing that is known, and putting all the evidence together.

A testbench has a few habits in any language. It remarks on a difference and is silent otherwise. It keeps a note of
a difference, or a score of matches, to report later. It sums up with one of two messages.
"""

from collections.abc import Callable, Mapping, Sequence

from autochip_lsp.testbench.analysis.dataflow import COMPUTED, EXACT, Dataflow
from autochip_lsp.testbench.analysis.excuses import excuse
from autochip_lsp.testbench.analysis.outcomes import Level, Outcomes
from autochip_lsp.testbench.analysis.program import BenchStatement, Expr, short_name
from autochip_lsp.testbench.analysis.segments import Segment
from autochip_lsp.testbench.log.tone import (
    denies,
    names_a_fault,
    names_a_response,
    names_a_status,
    shows_expectation,
    sounds_harmless,
)


def weigh(flow: Dataflow, segments: Sequence[Segment], told: Mapping[Segment, Level]) -> Outcomes:
    """Return what each segment means. Stronger evidence goes first, and what it teaches of the counters is kept."""
    outcomes = Outcomes(flow, segments, told)
    shapes = _ShapeRules(outcomes)
    words: list[Callable[[Segment], Level | None]] = [
        outcomes.by_plain_words,
        outcomes.by_counters,
        outcomes.by_counters,
    ]
    for rule in (*words, shapes.note_of_a_difference, shapes.remark_on_a_difference, shapes.same_task_elsewhere):
        outcomes.apply(rule)
    for rule in (shapes.leftovers, shapes.expired_wait, shapes.one_of_two_messages):
        outcomes.apply(rule)
    for rule in (outcomes.by_weak_words, shapes.same_note_elsewhere, shapes.complaint, outcomes.by_counters):
        outcomes.apply(rule)
    for segment in segments:
        shapes.score_of_matches(segment)
    excuse(outcomes)
    return outcomes


class _ShapeRules:
    def __init__(self, outcomes: Outcomes) -> None:
        self.outcomes, self.flow, self.counters = outcomes, outcomes.flow, outcomes.counters

    def _is_open(self, segment: Segment) -> bool:
        """Return True for a segment under a branch on the design of which no arm has been judged."""
        outcomes = self.outcomes
        judged = any(one in outcomes.levels for one in (segment, *outcomes.others(segment)))
        written = segment.guard is not None and not segment.guard.implied
        return written and not judged and not outcomes.passes(segment) and not sounds_harmless(segment.text)

    def _expects(self, segment: Segment) -> bool:
        """Return True if the condition compares with what can only be an expected value."""
        strength = segment.shape.strength
        measured = strength > 0 and self.flow.is_measured(segment.test)
        if strength == EXACT and not self.outcomes.is_endless(segment.body) and not self._has_other_checks(segment):
            return True
        return strength == COMPUTED or ((strength == EXACT or measured) and self.flow.runs_once(segment.body))

    def _has_other_checks(self, segment: Segment) -> bool:
        return any(
            one.branch not in (None, segment.branch) for one, level in self.outcomes.levels.items() if level != "likely"
        )

    def _is_reported(self, key: str) -> bool:
        return key in self.counters.shown | self.counters.compared and key not in self.outcomes.stimulus

    def note_of_a_difference(self, segment: Segment) -> Level | None:
        """Weigh `if (y !== want) n++;`, `points -= 10` and their like, where the variable is reported later."""
        counters, shape = self.counters, segment.shape
        if not self._is_open(segment) or not shape.differs or not self.outcomes.looks(segment):
            return None
        if not segment.prints and any(key in self.outcomes.stimulus for key, _ in segment.writes):
            return None
        for key, write in segment.writes:
            if counters.is_judged(key) or not self._is_reported(key):
                continue
            alike = [one for one, other in counters.writers.get(key, ()) if other == write and one.guard]
            either_way = any(one.shape.equals for one in alike)
            if segment.branch and segment.branch.kind == "value" and write != "bump":
                is_a_result = key in counters.shown and self._expects(segment)
                if is_a_result and (not either_way or write == "set"):
                    return "likely"
            elif either_way or (write == "copy" and key in self.flow.outputs):
                continue
            elif write in ("copy", "drop"):
                return "likely" if self._expects(segment) and key in counters.shown else None
            elif all(one.shape.differs for one in alike) and not counters.is_reset(key, write != "clear"):
                if key in counters.asked and shape.strength >= EXACT:
                    counters.tested.setdefault(key, write != "clear")
                    return "sure"
                if (
                    self._expects(segment)
                    or key in counters.asked
                    or (shape.strength == EXACT and not self.outcomes.is_endless(segment.body))
                ):
                    return "likely"
        return None

    def same_note_elsewhere(self, segment: Segment) -> Level | None:
        """Weigh `status[0] = !empty;` beside `status[1] = q !== 7;`."""
        for key, write in segment.writes if self._is_open(segment) and self.outcomes.looks(segment) else ():
            alike = (one for one, other in self.counters.writers.get(key, ()) if other == write)
            if key in self.counters.shown and any(
                self.outcomes.levels.get(one) == "likely" and not one.prints for one in alike
            ):
                return "likely" if not segment.shape.equals and not self.counters.is_judged(key) else None
        return None

    def same_task_elsewhere(self, segment: Segment) -> Level | None:
        """Weigh `if (full) stop;` beside `if (y !== want) stop;`, where the task says the same both times."""
        routines = self.flow.program.routines

        def reaction(one: Segment) -> tuple[list[str], list[str]]:
            return [s.expr.name for s in one.statements if s.expr and s.expr.name in routines], one.formats

        if not (self._is_open(segment) and self.outcomes.looks(segment) and all(reaction(segment))):
            return None
        alike = (level for one, level in self.outcomes.levels.items() if reaction(one) == reaction(segment))
        return next((level for level in alike if level in ("sure", "likely")), None)

    def remark_on_a_difference(self, segment: Segment) -> Level | None:
        """Weigh what the arm for "not equal" prints, or that it stops, whatever it says."""
        outcomes, guard = self.outcomes, segment.guard
        if guard is None or segment.body is not guard or not self._is_open(segment):
            return None
        others = outcomes.others(segment)
        speaks = segment.prints or segment.ends or (bool(segment.messages) and any(one.messages for one in others))
        opposed = any(map(outcomes.passes, others)) and not outcomes.has_branches(guard)
        if not segment.shape.differs:
            plain = speaks and not segment.shape.equals and not outcomes.is_endless(guard) and segment.opens_its_arm
            return "likely" if opposed and plain and outcomes.looks(segment) else None
        if opposed and (speaks or any(self._is_reported(key) for key, _ in segment.writes)):
            return "sure"
        if not speaks:
            return self._by_calls(segment)
        if any(one.ends for one in others) and not segment.prints:
            return None
        denied = segment.tone == 0 and any(denies(one.text, segment.text) for one in others)
        if denied and outcomes.is_disciplined() and segment.shape.strength < COMPUTED:
            return "doubtful"  # The words blame the other arm, and the testbench counts neither.
        if _lists_a_memory(segment):
            return "doubtful"
        if self._expects(segment) or (outcomes.looks(segment) and shows_expectation(segment.text)):
            return "likely"
        if outcomes.is_endless(guard) or not outcomes.looks(segment):
            return None
        alone = not any(one.prints for one in others) and not outcomes.is_disciplined()
        return "likely" if segment.shape.strength == EXACT or alone else None

    def _by_calls(self, segment: Segment) -> Level | None:
        """Return `counted` where "not equal" calls a task that may report a failure, such as `log(ERROR, ...)`."""
        outcomes = self.outcomes
        reached = {one.body.process for one in self.flow.reach(segment.body)} - {segment.body.process}
        return (
            "counted"
            if any(one.body.process in reached and not outcomes.looks(one) for one in outcomes.levels)
            else None
        )

    def leftovers(self, segment: Segment) -> Level | None:
        """Weigh what is printed once, if a scoreboard's queue is not empty."""
        guard = segment.guard
        if not (guard and guard.test and segment.prints and self._is_open(segment) and self.flow.runs_once(guard)):
            return None
        sized = {one.args[0].name for one in guard.test.walk() if one.name == ".size"} & self.flow.drained
        return "likely" if any(full and key in sized for key, full in self._flags(guard.test, guard.truth)) else None

    def expired_wait(self, segment: Segment) -> Level | None:
        """Weigh `while (!valid && n < 20) n++; if (n == 20) $display("..."); else check;`, which skips the check."""
        outcomes, guard, branch = self.outcomes, segment.guard, segment.branch
        if not (guard and guard.test and branch and guard.truth and segment.prints) or outcomes.passes(segment):
            return None
        if guard.test.op not in ("==", "===", ">=", ">") or segment.body is not guard:
            return None
        earlier = branch.body.statements[: branch.body.statements.index(branch)]
        polls = (one.expr for one in earlier if one.polls and one.expr and self.flow.carried(one.expr))
        is_the_count = not outcomes.looks(segment) and any(guard.test.args[0].name in one.reads() for one in polls)
        skips = any(one.branch and one.branch.body.parent is branch for one in outcomes.known)
        return "doubtful" if is_the_count and skips else None

    def one_of_two_messages(self, segment: Segment) -> Level | None:
        """Weigh `if (locked) $display("...") else $display("...")`, on something that the testbench has measured."""
        outcomes, others = self.outcomes, self.outcomes.others(segment)
        if len(others) != 1 or not self._is_open(segment) or not self.flow.runs_once(segment.body):
            return None
        other = others[0]
        if not (segment.text.strip() and other.text.strip()) or segment.text == other.text:
            return None
        if not self.flow.is_measured(segment.test):
            is_a_status = any(map(names_a_status, self.flow.carried(segment.test))) or self._has_other_checks(segment)
            if outcomes.is_disciplined() or (is_a_status and not segment.shape.strength):
                return None
        return "likely" if self._badness(segment, other) > self._badness(other, segment) else None

    def _badness(self, segment: Segment, other: Segment) -> int:
        """Return the votes for an arm's being the bad one: its words, its condition, and that it goes into detail."""
        assert segment.guard and segment.test
        votes = 3 * denies(segment.text, other.text) - 2 * segment.tone + segment.shape.differs + segment.shows_values
        for key, nonzero in self.counters.states(segment.test, segment.guard.truth):
            writes = {
                write for one, write in self.counters.writers.get(key, ()) if one.guard or key in self.flow.progress
            }
            bad = self.counters.polarity(key)
            if bad is None and writes in ({"set"}, {"clear"}):
                bad = names_a_fault(short_name(key)) and writes == {"set"}
            elif bad is None and names_a_response(short_name(key)):
                bad = False
            votes += 2 * (bad == nonzero)
        return votes

    def complaint(self, segment: Segment) -> Level | None:
        """Weigh an arm that does nothing but speak up, where the other is silent: `if (!ready) $display("...");`."""
        outcomes, guard = self.outcomes, segment.guard
        if guard is None or not self._is_open(segment) or not segment.prints or outcomes.is_disciplined():
            return None
        if any(one.statements for one in outcomes.others(segment) if not one.body.implied) or any(
            key in outcomes.stimulus for key, _ in segment.writes
        ):
            return None
        if any(one.kind in ("if", "case", "loop", "fork") for one in segment.body.statements):
            return None
        test = segment.test or guard.statements[0].expr
        counted = any(self.counters.named.get(key) and write == "bump" for key, write in segment.writes)
        faults = any(names_a_fault(short_name(name)) for name in self.flow.carried(test))
        is_stderr = segment.warns and not any(one.expr and one.expr.name == "$warning" for one in segment.statements)
        warns = is_stderr or (segment.warns and not any(map(outcomes.looks, outcomes.levels)))
        if warns or (counted and not faults) or (segment.ends and (faults or self._is_over_a_limit(segment))):
            return "likely"
        if segment.test is None or segment.body is not guard or not self.flow.runs_once(guard):
            return None
        lacks = any(
            not nonzero and not self._is_good_at_zero(key) for key, nonzero in self._flags(segment.test, guard.truth)
        )
        return "likely" if lacks or _is_out_of_range(segment.test, guard.truth) else None

    def _flags(self, test: Expr, truth: bool) -> list[tuple[str, bool]]:
        return list(self.counters.states(test, truth, depth=9))

    def _is_good_at_zero(self, key: str) -> bool:
        name = short_name(key)
        return bool(self.counters.polarity(key)) or names_a_fault(name) or names_a_status(name)

    def _is_over_a_limit(self, segment: Segment) -> bool:
        """Return True for `age > 4`, on a count that starts again whenever the design does its part."""
        test = segment.test
        if test is None or segment.guard is None or test.op not in (">", ">=") or not segment.guard.truth:
            return False
        return test.args[0].name in self.counters.writers and self.counters.is_reset(test.args[0].name, True)

    def _is_the_last_link(self, branch: BenchStatement, segment: Segment) -> bool:
        """Return True for the last `if` of `if (a) FAIL; else if (b) PASS;`, which may only choose when to say so."""
        chain = None if segment.shape.equals else branch.body.parent
        return chain is not None and any(
            one.branch is chain and one.body is not branch.body for one in self.outcomes.levels
        )

    def score_of_matches(self, segment: Segment) -> None:
        """Weigh the silent arm of `if (y === want) passed++;`."""
        outcomes, counters, branch = self.outcomes, self.counters, segment.branch
        others = outcomes.others(segment)
        if branch is None or branch.kind == "case" or len(others) != 1 or segment in outcomes.levels:
            return
        silent = others[0]
        if (
            silent in outcomes.levels
            or silent.prints
            or not outcomes.looks(segment)
            or outcomes.has_branches(silent.body)
        ):
            return
        if (
            segment.body.implied
            or self._is_the_last_link(branch, segment)
            or any(one.kind in ("delay", "wait", "if", "case") for one in silent.body.statements)
        ):
            return
        bumped = [key for key, write in segment.writes if write == "bump" and (key, write) not in silent.writes]
        matches, passes = segment.shape.equals and self._expects(segment), outcomes.passes(segment)
        searches = segment.leaves or outcomes.ends_soon(segment) or any(write == "set" for _, write in segment.writes)
        endless = outcomes.is_endless(segment.body)
        scores = any(map(self._is_reported, bumped)) and (
            matches or (segment.shape.equals and self.flow.runs_once(segment.body))
        )
        if any(map(counters.is_judged, bumped)):
            if matches or (passes and not endless):
                outcomes.levels[silent] = "counted"
        elif not searches and (
            scores
            or (
                passes
                and (
                    (segment.shape.strength == COMPUTED and matches)
                    or (bumped and not endless and (segment.shape.equals or segment.messages))
                )
            )
        ):
            outcomes.levels[silent] = "likely"
        elif (passes and segment.messages and (outcomes.ends_soon(segment) or not endless)) or (
            matches
            and self.flow.runs_once(segment.body)
            and segment.prints
            and self._is_open(segment)
            and not outcomes.is_disciplined()
        ):
            outcomes.required[branch] = segment.body


def _lists_a_memory(segment: Segment) -> bool:
    """Return True for `if (memory[i] != 0) $display("%h", memory[i]);`, which may only leave out the empty words."""
    test = segment.test
    if test is None or test.op not in ("!=", "!==") or test.args[1].value != 0:
        return False
    is_a_word = test.args[0].op == "name" and any(index.reads() for index in test.args[0].args)
    is_neutral = segment.tone == 0 and not shows_expectation(segment.text)
    return is_a_word and is_neutral and segment.shows_values and not (segment.writes or segment.ends or segment.raises)


def _is_out_of_range(test: Expr, truth: bool) -> bool:
    """Return True for `x < low || x > high`, however it is written."""
    if test.op == "!":
        return _is_out_of_range(test.args[0], not truth)
    return test.op == ("||" if truth else "&&") and {one.op[0] for one in test.args} == {"<", ">"}
