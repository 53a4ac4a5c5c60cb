"""Where a testbench ends, what it waits for on the way, and which of its processes have to get there."""

from dataclasses import dataclass

from autochip_lsp.testbench.analysis.outcomes import Outcomes
from autochip_lsp.testbench.analysis.program import BRANCHES, BenchProcess, BenchStatement, Body
from autochip_lsp.testbench.analysis.segments import Segment
from autochip_lsp.testbench.log.tone import Tone
from autochip_lsp.verilog import system_tasks


@dataclass(frozen=True)
class End:
    """A call of `$finish` or its like."""

    statement: BenchStatement
    owners: frozenset[BenchProcess]
    """The processes that can run it."""
    natural: bool
    """A process that does the test's work comes to it whatever the design does."""
    decided: bool
    """The design decides whether it runs."""


@dataclass(frozen=True)
class Wait:
    """A place where the testbench waits for the design, and means to go on."""

    statement: BenchStatement
    owners: frozenset[BenchProcess]
    outputs: frozenset[str]
    timed: bool = False
    """It comes before a comparison in a fork's branch, and another branch of that fork is only a timer."""


class Endings:
    def __init__(self, outcomes: Outcomes, checks: set[BenchStatement], summaries: set[BenchStatement]) -> None:
        self._outcomes, self._flow = outcomes, outcomes.flow
        flow = self._flow
        reach = {one: flow.reach(one.body) for one in flow.program.processes if one.kind != "routine"}
        owners: dict[BenchStatement, set[BenchProcess]] = {}
        for process, statements in reach.items():
            for statement in statements:
                owners.setdefault(statement, set()).add(process)
        self.closings = [one for one in outcomes.segments if self._is_closing(one, summaries)]
        """What the testbench says last, of which something has to run."""
        work = checks | summaries | {statement for one in self.closings for statement in one.statements}
        workers = {process for statement in work for process in owners.get(statement, ())}
        timed = self._against_a_timer(checks)
        self.waits = [
            Wait(one, frozenset(processes), flow.carried(one.expr), one in timed)
            for one, processes in owners.items()
            if (one.kind == "wait" or one.polls) and flow.depends(one.expr) and not outcomes.is_endless(one.body)
        ]
        self.ends = []
        for statement, processes in owners.items():
            if statement.kind == "call" and statement.expr and statement.expr.name in system_tasks.ENDS:
                plain = all(one.parent is None or one.implied for one in statement.body.outwards())
                decided = any(not one.implied for one in flow.guards(statement.body))
                natural = plain and not decided and all(one in workers and one.kind == "initial" for one in processes)
                self.ends.append(End(statement, frozenset(processes), natural, decided))
        alarms = {one.body.process for one in outcomes.levels if one.guard is one.body and one.branch is None}
        alarms |= {one.body.process for one, level in outcomes.levels.items() if level == "watchdog"}
        enders = {process for end in self.ends for process in end.owners} - alarms
        waiters = {process for wait in self.waits for process in wait.owners}
        self.leads = [
            process
            for process in reach
            if process.kind == "initial"
            and (process in workers - alarms or process in enders & waiters)
            and not any(one.kind == "loop" and one.expr is None for one in process.body.statements)
        ]
        """The `initial` processes that check, sum up, or wait for the design before they end the test."""

    def _against_a_timer(self, checks: set[BenchStatement]) -> set[BenchStatement]:
        flow, found = self._flow, set[BenchStatement]()
        for fork in (one for one in flow.program.statements() if one.kind == "fork"):
            for branch in fork.bodies if any(map(self._outcomes.is_a_timer, fork.bodies)) else ():
                statements = flow.reach(branch)
                if any(one in checks and flow.shape(one.expr, True).strength for one in statements):
                    found.update(statements)
        return found

    def _is_closing(self, segment: Segment, summaries: set[BenchStatement]) -> bool:
        speaks = segment.tone == Tone.PASSES or (segment.branch in summaries and segment.body is segment.guard)
        counts = any(self._outcomes.counters.polarity(key) is not None for key in segment.labels)
        if not (speaks or counts) or segment.body.process.kind == "final" or self._follows_a_failure(segment):
            return False
        return segment.ends or self._concludes(segment.body, segment.statements[-1] if segment.statements else None)

    def _follows_a_failure(self, segment: Segment) -> bool:
        """Return True for `if (errors == 4) $fatal;` inside a check's failing arm, which a right design never reaches."""
        around = [one for one in segment.body.outwards() if one is not segment.guard and not one.implied]
        return any(one.body is one.guard and one.body in around for one in self._outcomes.levels)

    def _concludes(self, body: Body, after: BenchStatement | None, depth: int = 0) -> bool:
        """Return True if only the end of the test follows a statement, or an empty arm."""
        rest = body.statements[body.statements.index(after) + 1 :] if after else body.statements
        for statement in rest:
            inner = self._flow.reach(_alone(statement))
            if any(self._flow.carried(one.expr) for one in inner if one.kind in (*BRANCHES, "wait", "loop")):
                return False
            if statement.kind == "call" and any(one.expr and one.expr.name in system_tasks.ENDS for one in inner):
                return True
        parent = body.parent
        if parent is not None:
            return self._flow.decides(body) and self._concludes(parent.body, parent, depth)
        callers = self._flow.callers.get(body.process.key, []) if depth < 4 else []
        return any(self._concludes(call.body, call, depth + 1) for call in callers) or (
            body.process.kind == "initial"
            and any(one.kind != "call" and one.kind != "assign" for one in body.statements)
        )


def _alone(statement: BenchStatement) -> Body:
    return Body(statement.body.process, statements=[statement])
