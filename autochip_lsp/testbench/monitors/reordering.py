"""Running a testbench's processes in another order that the language allows, to show a race."""

from collections.abc import Iterator
from typing import Literal

from autochip_lsp.testbench.analysis.program import BenchProcess, BenchStatement, Body, Span
from autochip_lsp.testbench.analysis.testbench import TestbenchAnalysis
from autochip_lsp.text import edits
from autochip_lsp.verilog.parser import kind, parse

Order = Literal["clocks first", "clocks last"]
"""In each time step: whether the clocks tick before the rest of the testbench runs, or after it."""


def yields(analysis: TestbenchAnalysis, order: Order) -> Iterator[Span]:
    """Yield the statements that get a `#0` before them."""
    for statement in analysis.flow.program.statements():
        chosen = statement.body.process.may_wait and _is_a_clock(statement.body) == (order == "clocks last")
        if chosen and statement.resumes:
            yield statement.resumes
    for statement in (check.statement for check in analysis.checks if order == "clocks first"):
        if statement.span and statement.kind != "value" and statement.body.process.may_wait:
            yield statement.span


def with_late_delays(module: str) -> str:
    """Return a module of the design in which whatever follows a delay comes last in its time step."""
    source = parse(module)
    timed = (one for one in source.find("TimingControlStatement") if kind(one.timingControl) == "DelayControl")
    return edits.apply(
        module, [edits.TextEdit(at, at, " #0 ") for at in {source.span(one.statement)[0] for one in timed}]
    )


def could_race(analysis: TestbenchAnalysis, module: str) -> bool:
    """Return False where there is no clock, and time passes between each stimulus and its check."""
    clocks = any(_is_a_clock(one.body) for one in analysis.flow.program.statements())
    inputs = {key for end in analysis.flow.program.connections if end.direction == "input" for key in end.expr.reads()}
    hasty = any(_follows_a_write(analysis, check.statement, inputs, set()) for check in analysis.checks)
    return clocks or hasty or with_late_delays(module) != module


def _is_a_clock(body: Body) -> bool:
    endless = body.process.kind == "always" if body.parent is None else body.parent.kind == "loop"
    kinds = {one.kind for one in body.statements} - {"label", "value"}
    toggles = all(
        one.expr and (one.expr.op in ("~", "!") or one.expr.value in (0, 1))
        for one in body.statements
        if one.kind == "assign"
    )
    return endless and kinds == {"delay", "assign"} and toggles and len({one.targets for one in body.statements}) == 2


def _follows_a_write(
    analysis: TestbenchAnalysis, statement: BenchStatement, inputs: set[str], seen: set[BenchProcess]
) -> bool:
    body = statement.body
    for earlier in reversed(body.statements[: body.statements.index(statement)]):
        if earlier.kind in ("delay", "wait"):
            return False
        if inputs.intersection(earlier.targets):
            return True
    if body.parent:
        return _follows_a_write(analysis, body.parent, inputs, seen)
    callers = analysis.flow.callers.get(body.process.key, []) if body.process not in seen else []
    return any(_follows_a_write(analysis, call, inputs, seen | {body.process}) for call in callers)
