"""Which segments of a testbench mean a failure, and how surely.

Three kinds of evidence are weighed: the shape of the condition that leads to a segment, what the segment does to the
testbench's counters, and the tone of what it prints.
"""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import Literal

from autochip_lsp.testbench.analysis.counters import Counters, worsens
from autochip_lsp.testbench.analysis.dataflow import EXACT, LOOSE, Dataflow
from autochip_lsp.testbench.analysis.program import BRANCHES, RELATIONS, BenchStatement, Body, short_name
from autochip_lsp.testbench.analysis.segments import Segment
from autochip_lsp.testbench.log.tone import Tone, names_a_fault, sounds_harmless, speaks_of_timeout
from autochip_lsp.verilog import system_tasks

Level = Literal["sure", "likely", "doubtful", "counted", "watchdog", "setup"]
"""What it means that a segment ran.

- `sure`: the test failed.
- `likely`: it failed by the shape of the condition alone, so a summary that passes contradicts it.
- `doubtful`: the words suggest a failure, and the structure does not.
- `counted`: a counter or flag took note, and the testbench's own summary decides.
- `watchdog`: a timer ended the test and complained.
- `setup`: the testbench gave up over a file, a plusarg or a parameter.
"""


class Outcomes:
    def __init__(self, flow: Dataflow, segments: Sequence[Segment], told: Mapping[Segment, Level]) -> None:
        """`told` has the levels that are known already, as of what the user has called a failure."""
        self.flow, self.segments = flow, segments
        self.counters = Counters(flow, segments)
        self.levels: dict[Segment, Level] = dict(told)
        self.told = told
        self.wiped: set[str] = set()
        """The counts of failures that the testbench puts back, so that only their last values matter."""
        self.required: dict[BenchStatement, Body] = {}
        """Branches with only a passing arm, which has to be taken at least once."""
        self.known: list[Segment] = []
        """The failures of checks on the outputs, as they stood before the rule that is being applied."""
        self._disciplined = False
        self._in_arm: dict[Body, list[Segment]] = defaultdict(list)
        for segment in segments:
            self._in_arm[segment.body].append(segment)
        self.stimulus = {
            key for end in flow.program.connections if end.direction == "input" for key in flow.sources(end.expr)
        }

    def apply(self, rule: Callable[[Segment], Level | None]) -> None:
        """Give each segment the level that a rule finds, unless it has one. `sure` replaces any other."""
        self._learn()
        self.known = [one for one, level in self.levels.items() if level in ("sure", "counted") and self.looks(one)]
        self._disciplined = bool(self.known) and all(one.raises or one.writes or one.ends for one in self.known)
        found = {one: level for one in self.segments if self.levels.get(one) != "sure" and (level := rule(one))}
        self.levels = found | self.levels | {one: level for one, level in found.items() if level == "sure"}

    def _learn(self) -> None:
        for segment in self.segments:
            guard = segment.guard
            if guard is None or guard.test is None or segment.body is not guard:
                continue
            level = self.levels.get(segment)
            if level == "sure" or (level == "counted" and segment.writes) or (level == "likely" and segment.prints):
                self.counters.learn(guard.test, guard.truth)
            elif self.passes(segment) and not (self.looks(segment) or guard.implied or segment.shape.differs):
                self.counters.learn(guard.test, not guard.truth)

    def passes(self, segment: Segment) -> bool:
        """Return True if a segment reports or counts a pass."""
        counted = any(write == "bump" and self.counters.named.get(key) is False for key, write in segment.writes)
        others = self.others(segment)
        rivalled = not self.looks(segment) and bool(others) and all(one.tone == Tone.PASSES for one in others)
        return segment not in self.levels and (
            (segment.tone == Tone.PASSES and not rivalled) or (counted and segment.tone >= 0)
        )

    def others(self, segment: Segment) -> list[Segment]:
        """Return the segments of the other arms of the branch whose arm this segment is directly in."""
        branch = segment.branch if segment.body is segment.guard else None
        return [one for arm in branch.bodies if arm is not segment.body for one in self._in_arm[arm]] if branch else []

    def is_endless(self, body: Body, depth: int = 0) -> bool:
        """Return True if a body runs again and again for as long as the simulation does."""
        if body.process.kind == "always" or any(
            one.parent and one.parent.kind == "loop" and one.parent.expr is None for one in body.outwards()
        ):
            return True
        callers = self.flow.callers.get(body.process.key, []) if depth < 4 else []
        return bool(callers) and all(self.is_endless(call.body, depth + 1) for call in callers)

    def ends_soon(self, segment: Segment) -> bool:
        """Return True if the simulation ends in the segment, or after no more than a pause."""
        statements = segment.body.statements
        rest = statements[statements.index(segment.statements[-1]) + 1 :] if segment.statements else []
        rest = [one for one in rest if one.kind not in ("delay", "label") and not self._is_a_pause(one)]
        following = next((one for one in self._in_arm[segment.body] if rest and rest[0] in one.statements), None)
        return segment.ends or (following is not None and following.ends and not following.messages)

    def ends_in(self, body: Body) -> bool:
        return any(one.ends for one in self._in_arm[body])

    def _is_a_pause(self, statement: BenchStatement) -> bool:
        inner = (statement, *(one for body in statement.bodies for one in body.walk()))
        return all(one.kind in ("loop", "wait", "delay") and not self.flow.depends(one.expr) for one in inner)

    def by_plain_words(self, segment: Segment) -> Level | None:
        if segment.guard is None:
            return self._unguarded(segment)
        tone, near = segment.tone, segment.opens_its_arm or segment.branch is None
        if segment.raises or (segment.branch and segment.branch.kind == "assert" and self._asserts(segment)):
            return "sure"
        if tone >= 0:
            return None
        if self.echoed(segment) and not self.ends_soon(segment) and "FAIL" not in segment.text:
            return None
        if tone > Tone.TAGGED and any(one.raises or one.tone < tone for one in self.others(segment)):
            return None
        if self._is_a_case_label(segment):
            return "sure" if self.ends_soon(segment) and tone <= Tone.FAILS else None
        if tone <= Tone.FAILS:
            return "sure" if near or tone == Tone.TAGGED or segment.shape.differs else self._unguarded(segment)
        if not near and not segment.shape.differs:
            return self._unguarded(segment)
        late = speaks_of_timeout(segment.text) and (
            not segment.shape.equals or not self.flow.carried(segment.guard.test)
        )
        opposed = any(one.tone == Tone.PASSES for one in self.others(segment))
        return "sure" if segment.shape.differs or opposed or late or self.ends_soon(segment) else None

    def _asserts(self, segment: Segment) -> bool:
        """Return True for what a failed assertion does, unless that is only to warn."""
        return segment.body is segment.guard and not segment.body.truth and (not segment.warns or segment.shape.differs)

    def _is_a_case_label(self, segment: Segment) -> bool:
        """Return True for `ERROR: $display("ERROR")` in a `case` that names the design's states."""
        branch = segment.branch
        return branch is not None and branch.kind == "case" and segment.shape.equals and not segment.writes

    def echoed(self, segment: Segment) -> frozenset[str]:
        """Return the design's own fault signals, such as `parity_err`, whose being set leads to this segment."""
        guard = segment.guard
        test = (guard.test or guard.statements[0].expr) if guard else None
        if segment.shape.differs and segment.shape.strength > LOOSE:
            return frozenset()
        if test and guard and guard.test and any(not high for _, high in self.counters.states(test, guard.truth)):
            return frozenset()
        return frozenset(name for name in self.flow.carried(test) if names_a_fault(short_name(name)))

    def _unguarded(self, segment: Segment) -> Level | None:
        flow, tone = self.flow, segment.tone
        arm = next((one for one in segment.body.outwards() if one.test and one is not segment.guard), None)
        ends, late = self.ends_soon(segment), speaks_of_timeout(segment.text) and tone < 0
        if arm and arm.test and not flow.depends(arm.test):
            sources = flow.sources(arm.test)
            if "$fopen" in sources and not sources & {"$fscanf", "$fgets", "$feof"} and not arm.implied:
                return "setup" if segment.raises or tone < 0 or (ends and tone == 0 and segment.prints) else None
            if flow.is_constant(arm.test) or sources & system_tasks.READS_SETUP:
                return "setup" if segment.raises or (tone < 0 and ends and not arm.implied) else None
            if segment.raises or (tone == Tone.TAGGED and not (late and ends)):
                return "sure"
            return "watchdog" if (late or tone <= Tone.FAILS) and ends and not arm.implied else None
        if segment.raises:
            return None if self.is_a_mere_stop(segment) else "sure"
        if not late and tone > Tone.FAILS:
            return None
        loops = (one for one in segment.before[-2:] if one.kind in ("loop", "fork"))
        if any(one.kind == "exit" or _is_an_end(one) for loop in loops for body in loop.bodies for one in body.walk()):
            return "sure" if ends or late or tone == Tone.TAGGED else None
        if not self.is_a_timer(segment.body):
            return "watchdog" if ends and self._outlasts_the_test(segment) else None
        return "watchdog" if ends and segment.body.parent is None else "sure"

    def _outlasts_the_test(self, segment: Segment) -> bool:
        """Return True at the end of the stimulus, where another process should have ended the test by then."""
        body, flow = segment.body, self.flow
        others = (one for one in flow.program.statements() if _is_an_end(one) and one.body.process is not body.process)
        is_last = body.parent is None and body.process.kind == "initial" and not segment.labels
        return is_last and any(any(flow.guards(one.body)) or flow.trigger(one.body) for one in others)

    def is_a_mere_stop(self, segment: Segment) -> bool:
        """Return True for a `$fatal` that is the only way for the test to end, as is usual in VHDL."""
        body = segment.body
        if not segment.ends or body.parent is not None or body.process.kind != "initial" or self.is_a_timer(body):
            return False
        ends = (one for one in self.flow.program.statements() if _is_an_end(one) and one not in segment.statements)
        leaves = any(one.kind == "exit" for one in body.walk())
        return not leaves and all(one.expr and one.expr.name == "$fatal" for one in ends)

    def is_a_timer(self, body: Body) -> bool:
        """Return True for a process, or a fork's branch, that only lets time pass before it speaks."""
        whole = next(one for one in body.outwards() if one.parent is None or one.parent.kind == "fork")
        statements = self.flow.reach(whole)
        drives = any(key in self.stimulus for one in statements for key in one.targets)
        looks = any(self.flow.carried(one.expr) for one in statements if one.kind in BRANCHES)
        return any(one.kind in ("delay", "wait") for one in statements) and not drives and not looks

    def by_counters(self, segment: Segment) -> Level | None:
        counters, found = self.counters, None
        for key, write in segment.writes:
            bad = counters.polarity(key)
            if write == "copy" and segment.shape.differs and counters.tested.get(key) and key not in self.flow.outputs:
                write = "set"  # `if (y !== want) failed_test = number;`
            if key not in counters.writers or bad is None or not worsens(write, bad):
                continue
            if segment.guard is None and write != "bump" and segment.tone >= 0:
                continue
            if not segment.opens_its_arm and write != "bump" and not segment.shape.differs and segment.tone >= 0:
                continue
            agreed = counters.named.get(key) == bad and key not in counters.expected
            proven = key in counters.tested or any(self.levels.get(one) == "sure" for one, _ in counters.writers[key])
            if agreed and (proven or segment.shape.differs) and not counters.is_reset(key, bad):
                if key in counters.shown or key in counters.asked or self._is_plainly_a_check(segment):
                    return "sure"
            elif key in counters.tested or (segment.shape.differs and key in counters.shown):
                found = "counted"
        return "counted" if found else self._as_a_summary(segment)

    def _is_plainly_a_check(self, segment: Segment) -> bool:
        """Return False for logic that the testbench only instantiates, which may count errors for its own ends."""
        return segment.shape.strength >= EXACT or all(one.blocking for one in segment.statements)

    def _as_a_summary(self, segment: Segment) -> Level | None:
        """Return `sure` for what `if (errors)` leads to, or for the other arm of `if (passed == total) PASS`."""
        guard, counters = segment.guard, self.counters
        if guard is None or guard.test is None or segment.body is not guard or self.flow.carried(guard.test):
            return None
        if self.passes(segment) or sounds_harmless(segment.text) or self.has_branches(guard):
            return None
        if any(self.passes(one) and not one.body.implied for one in self.others(segment)):
            polled = self.is_endless(guard) or any(self.ends_soon(one) or one.leaves for one in self.others(segment))
            in_a_loop = any(one.parent and one.parent.kind == "loop" for one in guard.outwards())
            closes = self.ends_soon(segment) or not (polled and (in_a_loop or self.is_endless(guard)))
            once = (
                not in_a_loop
                and guard.process.kind != "always"
                and len(self.flow.callers.get(guard.process.key, ())) < 2
            )
            if closes and (segment.prints or segment.ends or (once and not segment.shape.equals)):
                return "sure"
        for key, nonzero in counters.states(guard.test, guard.truth):
            failing = any(self.levels.get(one) in ("sure", "counted") for one, _ in counters.writers.get(key, ()))
            if failing and counters.polarity(key) == nonzero and key not in counters.expected and segment.prints:
                return "sure"
        return None

    def has_branches(self, arm: Body) -> bool:
        return any(one.kind in BRANCHES and self.flow.depends(one.expr) for one in arm.statements)

    def by_weak_words(self, segment: Segment) -> Level | None:
        """Weigh a complaint that neither its condition nor a counter backs up."""
        counters = self.counters
        hinted = [
            key for key, write in segment.writes if write == "bump" and counters.polarity(key) and key in counters.shown
        ]
        if segment in self.levels or segment.guard is None or (segment.tone >= 0 and not hinted):
            return None
        if self._is_a_case_label(segment) or (segment.stored_only and not hinted):
            return None
        if any(one in self.levels for one in self.others(segment)) or not (
            segment.opens_its_arm or segment.branch is None
        ):
            return None
        if any(key in counters.expected or counters.tested.get(key) is False for key, _ in segment.writes):
            return None
        failures, disciplined = self.known, self.is_disciplined()
        if echoed := self.echoed(segment):
            checked = any(echoed & self.flow.carried(one.test) for one in failures)
            tallied = any(write == "bump" and not counters.named.get(key) for key, write in segment.writes)
            if tallied and not checked:
                return "doubtful"
            if segment.tone == Tone.TAGGED and (not checked or not (disciplined or self.is_endless(segment.body))):
                return "sure"
            if hinted and not checked:
                return "likely"
            return None if checked or disciplined else "doubtful"
        if hinted:
            return "likely"
        monitors = self.is_endless(segment.body) and not self.flow.is_measured(segment.test) and not segment.warns
        is_a_rule = segment.test is not None and segment.test.op in ("&&", "&", *RELATIONS)
        return None if disciplined else "doubtful" if monitors and not is_a_rule else "likely"

    def is_disciplined(self) -> bool:
        """Return True if each known check counts its failures or raises them, so that a mere print is a remark."""
        return self._disciplined

    def looks(self, segment: Segment) -> bool:
        """Return True if its condition has the value of an output in it."""
        return bool(self.flow.carried(segment.test))


def _is_an_end(statement: BenchStatement) -> bool:
    return statement.kind == "call" and statement.expr is not None and statement.expr.name in system_tasks.ENDS
