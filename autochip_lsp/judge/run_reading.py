"""What one run of a testbench amounts to, by the parts of it that ran."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property

from autochip_lsp.testbench.analysis.dataflow import COMPUTED
from autochip_lsp.testbench.analysis.endings import End, Wait
from autochip_lsp.testbench.analysis.outcomes import Level
from autochip_lsp.testbench.analysis.program import BenchStatement, short_name
from autochip_lsp.testbench.analysis.segments import Segment
from autochip_lsp.testbench.analysis.testbench import CheckSite, TestbenchAnalysis
from autochip_lsp.testbench.monitors.check_coverage import Activity
from autochip_lsp.text.diagnostic import Place

_TOKEN_RUNS = 2
"""An output that was compared only this often, as after a reset, has not been tested by that."""


@dataclass(frozen=True)
class Shortfall:
    """Why a run in which nothing failed is not a whole test."""

    message: str
    at: BenchStatement | None
    design_at_fault: bool = True


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}s"


class RunReading:
    def __init__(self, analysis: TestbenchAnalysis, activity: Activity) -> None:
        self.analysis, self.activity = analysis, activity
        self.runs = {check: runs for check in analysis.checks if (runs := activity.runs(check.statement))}
        """The checks that ran, and how often."""
        self.samples = sum(self.runs.values())

    def place(self, what: BenchStatement | Segment | None) -> Place | None:
        """Return where a statement is; for a branch, its condition; for a segment, the branch that leads to it."""
        if isinstance(what, Segment):
            what = what.branch or next((one for one in what.statements if one.span), None)
        test = what.expr.span if what and what.expr and what.kind in ("if", "assert", "case") else None
        return self.analysis.place(test or what.span) if what else None

    def where(self, what: BenchStatement | Segment | None) -> str:
        place = self.place(what)
        return f"{place.file.name}:{place.line}" if place else "an unknown line"

    def where_raised(self, segment: Segment) -> str:
        calls = (one for one in segment.statements if one.expr and one.expr.name == "$error")
        return self.where(next(calls, None))

    def taken(self, *levels: Level) -> list[Segment]:
        return [one for one, level in self.analysis.failures.items() if level in levels and self.activity.ran(one)]

    def failures_of(self, segments: list[Segment]) -> int:
        """Return how many runs of checks these segments stand for, though one run may pass through several."""
        checks, most = {check.statement for check in self.runs}, Counter[BenchStatement | None]()
        for segment in (one for one in segments if one.branch in checks):
            most[segment.branch] = max(most[segment.branch], self.activity.ran(segment))
        return most.total()

    @cached_property
    def end(self) -> End | None:
        ran = [end for end in self.analysis.ends if self.activity.ran(end.statement)]
        return max(ran, key=lambda end: end.natural, default=None)

    @property
    def ending(self) -> str:
        return f"ended at {self.where(self.end.statement)}" if self.end else "ended when nothing was left to happen"

    @property
    def tally(self) -> str:
        return f"{counted(len(self.runs), 'check')} ran {counted(self.samples, 'time')}"

    @cached_property
    def passing_summary(self) -> BenchStatement | None:
        """A summary that ran, if none took its failing arm."""
        silent = {one.branch for one in self.analysis.failures if one.writes and not (one.prints or one.ends)}
        ran = [one for one in self.analysis.summaries - silent if self.activity.runs(one)]
        failed = any(one.branch in ran for one in self.taken("sure", "likely"))
        return None if failed else min(ran, key=lambda one: one.span[0].start if one.span else 0, default=None)

    @cached_property
    def waiting(self) -> list[Wait]:
        return [wait for wait in self.analysis.waits if self.activity.is_waiting(wait.statement)]

    @cached_property
    def watchdog(self) -> Segment | None:
        """The watchdog that ended the test, unless the test had done all its work and has no other way to end."""
        analysis = self.analysis
        for fired in self.taken("watchdog"):
            others = [end for end in analysis.ends if end is not self.end and not self._is_a_failure(end)]
            is_the_only_end = not others and not any(map(self.activity.is_unfinished, analysis.leads))
            if not is_the_only_end or (not analysis.leads and not analysis.closings and fired.tone < -1):
                return fired
        return None

    def _is_a_failure(self, end: End) -> bool:
        return any(one.body is end.statement.body for one in self.analysis.failures)

    def unpassed(self) -> CheckSite | None:
        """Return a check with only a passing arm that never took it, unless the testbench passed in another way."""
        closed = any(one.ends and one.branch and self.activity.ran(one) for one in self.analysis.closings)
        for check in () if closed or self.passing_summary else self.runs:
            if check.passing and not self.activity.taken(check.passing):
                return check
        return None

    def shortfall(self) -> Shortfall | None:
        return self._stuck() or self._starved() or self._cut_short()

    def _stuck(self) -> Shortfall | None:
        """Find a process that had work to do, and was still waiting for the design at the end."""
        end, closed = self.end, any(map(self.activity.ran, self.analysis.closings))
        whole = end is not None and (end.natural or closed)
        for wait in self.waiting:
            leads = [one for one in self.analysis.leads if one in wait.owners and self.activity.is_unfinished(one)]
            others = [one for one in leads if end is None or end.owners != {one} or not (whole or end.decided)]
            # A monitor that has had its turns may wait for one more while another process closes the test.
            if wait.timed or (others and not ((whole or closed) and self._had_its_turn(wait))):
                names = ", ".join(f"`{name}`" for name in sorted(wait.outputs)) or "an output"
                message = f"The simulation ended with the testbench still waiting for {names}"
                return Shortfall(message, wait.statement)
        return None

    def _had_its_turn(self, wait: Wait) -> bool:
        own = {one for process in wait.owners for one in self.analysis.flow.reach(process.body)}
        checks = [check for check in self.analysis.checks if check.statement in own]
        return self.activity.has_resumed(wait.statement) or any(check in self.runs for check in checks) or not checks

    def _starved(self) -> Shortfall | None:
        """Find the checks that matter, where the design never let one of them run."""
        checks = self.analysis.checks
        comparing = [check for check in checks if check.strength and check.outputs] or list(checks)
        if comparing and not any(check in self.runs for check in comparing):
            if self.runs and not any(map(self._was_held_back, comparing)) and not self.waiting:
                return None
            if unset := self._never_set(comparing[0]):
                message = f"No check ever ran, since nothing in the testbench gives `{unset}` a value"
                return Shortfall(message, comparing[0].statement, False)
            return Shortfall("No check of the testbench ever ran: what it waits for never came", comparing[0].statement)
        computed = [check for check in checks if check.strength == COMPUTED]
        for check in (one for one in computed if one not in self.runs and self._was_held_back(one)):
            data = check.outputs - {name for guard in check.guards for name in self.analysis.flow.carried(guard.expr)}
            elsewhere = [one for one in self.runs if one.outputs & data]
            if (
                data
                and not any(one in computed for one in self.runs)
                and sum(map(self.runs.__getitem__, elsewhere)) <= _TOKEN_RUNS
            ):
                names = ", ".join(f"`{name}`" for name in sorted(data))
                return Shortfall(f"No check of {names} ever ran: what it waits for never came", check.statement)
        return None

    def _never_set(self, check: CheckSite) -> str:
        """Return the name of a variable that guards a check, and that neither the testbench nor the design writes."""
        flow, around = self.analysis.flow, (body.parent for body in check.statement.body.outwards())
        read = {key for one in around if one and one.expr for key in one.expr.reads()} & flow.program.declared
        return short_name(min(read - flow.values.keys() - flow.dependent, default=""))

    def _was_held_back(self, check: CheckSite) -> bool:
        in_itself = check.statement.expr is not None and check.statement.expr.op in ("&&", "||")
        return in_itself or any(map(self.activity.runs, check.guards))

    def _cut_short(self) -> Shortfall | None:
        analysis, end = self.analysis, self.end
        if end and end.natural:
            return None
        closed = any(map(self.activity.ran, analysis.closings))
        if analysis.closings and not closed:
            last = analysis.closings[0]
            decided = any(analysis.flow.carried(one.test) for one in analysis.flow.guards(last.body))
            at_fault = decided or bool(self.waiting) or (end is not None and end.decided) or not self._has_a_lead()
            message = f"The test {self.ending}, before the testbench came to its result"
            return Shortfall(message, last.branch or last.statements[0], at_fault)
        unfinished = [
            one for one in analysis.leads if self.activity.is_unfinished(one) and not (end and one in end.owners)
        ]
        if unfinished and not closed and not (end and end.decided and self.passing_summary):
            first = next((one for one in unfinished[0].body.statements if one.span), None)
            return Shortfall(
                f"The test {self.ending}, before a process of the testbench had done its checks", first, False
            )
        return None

    def _has_a_lead(self) -> bool:
        return any(map(self.activity.is_unfinished, self.analysis.leads))

    def blind(self) -> list[CheckSite]:
        """Return the checks that let an unknown value through."""
        return [one for one in self.runs if self.activity.unknown(one.statement) and one.failing]

    def is_too_blind(self, check: CheckSite, own: bool) -> bool:
        """Return True if a check saw X too often for a pass to be trusted.

        Being unknown until the first reset is usual. After it, the user's own module may leave a few values open,
        unless the testbench has worked out what they should be.
        """
        unknown, runs = self.activity.unknown(check.statement), self.runs[check]
        has_an_answer = check.strength == COMPUTED and not self.activity.unknown_expectation
        return unknown >= runs or (
            self.activity.relapsed(check.statement) and (not own or has_an_answer or unknown * 2 > runs)
        )
