"""Screen variants of a module in lockstep with a fix that passes, under one run of the testbench.

Where each check only demands that outputs equal values of the testbench's own, a variant passes if it agrees with the
fix whenever a check runs. That saves compiling a copy of the testbench for each, which is most of what they cost.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from autochip_lsp.cancel import Cancel
from autochip_lsp.judge import Judge
from autochip_lsp.judge.batch import variant
from autochip_lsp.judge.playback import Subject, subject_of
from autochip_lsp.rivals.stimulus import TestDrive, drive_monitor, read_drive
from autochip_lsp.rtl.dataflow import anatomies
from autochip_lsp.simulators.selection import simulator_for
from autochip_lsp.simulators.simulator import Monitor
from autochip_lsp.testbench.analysis.dataflow import Dataflow
from autochip_lsp.testbench.analysis.program import EQUALITIES, INEQUALITIES, Expr
from autochip_lsp.testbench.analysis.testbench import analyse
from autochip_lsp.testbench.monitors.check_coverage import Watch
from autochip_lsp.testbench.monitors.wrapping import Wrapping

_NAME = "autochip_lockstep"
_DIFFERING = re.compile(r"@@autochip lockstep ([01]+)\n")
_STALL_SECONDS = 0.1
_RUN_SECONDS = 2.0


class Lockstep:
    """It picks what to judge, and gives no verdict. `fixed` is a text of the design's module that passes."""

    def __init__(self, judge: Judge, subject: Subject, fixed: str, watch: Watch) -> None:
        self._judge, self._subject, self._fixed = judge, subject, fixed
        self._files = watch.apply(judge.project.files(fixed))
        self._simulator = simulator_for(judge.project, replace(judge.settings, stall_seconds=_STALL_SECONDS))
        self.drive: TestDrive | None = None
        """What the testbench drives, which each run shows too."""

    def passing(self, modules: Sequence[str], cancel: Cancel | None) -> list[bool] | None:
        """Return whether each seems to pass, or None if they cannot be run like this."""
        # The fix runs among them. It differs from itself if a check races with the design.
        members = {number: variant.split(text)[1:] for number, text in enumerate([self._fixed, *modules])}
        guarded = False
        while 0 in members:
            copies = [variant.variant(text, names, number, guarded) for number, (text, names) in members.items()]
            beside = self._harness(list(members)) + drive_monitor(self._subject, False) + Monitor("\n".join(copies))
            beside += variant.guard(len(modules)) if guarded else Monitor()
            with self._simulator.build(self._files, cancel, beside) as build:
                if not build.ok:
                    errors = (variant.NUMBER.search(one.file) for one in build.messages if one.severity == "error")
                    if not (blamed := {int(found[1]) for found in errors if found} & members.keys()):
                        return None
                    members = {number: member for number, member in members.items() if number not in blamed}
                    continue
                if self._judge.confined and build.unconfined_call():
                    return None
                run = build.run(work_seconds=_RUN_SECONDS)
            if run.limit == "stall" and not guarded:
                # The guards only stop processes, and not a loop of continuous assignments.
                guarded, most = True, _loops(self._fixed)
                members = {number: member for number, member in members.items() if _loops(member[0]) <= most}
                continue
            if run.limit or not (found := _DIFFERING.search(run.output)) or found[1][0] == "1":
                return None
            self.drive = read_drive(run.output)
            differing = dict(zip(members, found[1], strict=True))
            return [differing.get(number + 1) == "0" for number in range(len(modules))]
        return None

    def _harness(self, numbers: Sequence[int]) -> Monitor:
        subject, top = self._subject, len(numbers) - 1
        # Nothing can be assigned to a replication, so a variant that drives its own input does not reach the others.
        real = {pin.name: f"{{1{{{subject.shape.path}.{pin.escaped}}}}}" for pin in subject.shape.inputs}
        lines = [f"reg [{top}:0] differing = 0;", 'final $display("@@autochip lockstep %b", differing);']
        for pin in subject.shape.outputs:
            wires = [pin.signal(f"out{number}_") for number in numbers]
            compared = ", ".join(f"{wire} !== wanted" for wire in wires)
            lines += [
                f"wire [{pin.width - 1}:0] {', '.join(wires)};",
                f"function [{top}:0] {pin.signal('against_')}(input [{pin.width - 1}:0] wanted);",
                f"{pin.signal('against_')} = {{{compared}}}; endfunction",
            ]
        for number in numbers:
            ends = real | {pin.name: pin.signal(f"out{number}_") for pin in subject.shape.outputs}
            lines.append(subject.instance(variant.name_of(subject.module, number), f"variant{number}", ends))
        return Monitor("\n".join([f"module {_NAME};", *lines, "endmodule"]), (_NAME,))


def find_lockstep(judge: Judge, fixed: str) -> Lockstep | None:
    """Return None unless the testbench drives the module whatever it does, and only checks outputs for equality."""
    project, analysis = judge.project, analyse(judge.project)
    flow, ends = analysis.flow, analysis.flow.program.connections
    if not analysis.checks or not analysis.always_ends or project.generated or project.has_golden:
        return None
    if len({end.port for end in ends}) < len(ends) or any(flow.depends(e.expr) for e in ends if e.direction == "input"):
        return None
    subject = subject_of(project, project.design.name)
    if subject is None or subject.shape.path.count(".") != 1 or any(p.direction == "inout" for p in subject.shape.pins):
        return None
    pins = {pin.name: pin for pin in subject.shape.outputs}
    nets = {end.expr.name: end.port for end in ends if end.port in pins and _is_a_whole_variable(end.expr)}
    wrapping = Wrapping(flow.program, analysis.texts)
    for check in analysis.checks:
        branch, process = check.statement, check.statement.body.process
        if check.guards or check.fails_when is None or process.implicit or process.kind == "final":
            return None
        if branch.kind not in ("if", "assert") or not branch.span or not branch.expr:
            return None
        if (ports := _demanded(flow, branch.expr, not check.fails_when, nets)) is None:
            return None
        calls = (f"{_NAME}.{pins[p].signal('against_')}({subject.shape.path}.{pins[p].escaped})" for p in sorted(ports))
        wrapping.add(branch.span, f"begin {_NAME}.differing = {' | '.join([f'{_NAME}.differing', *calls])};", "end")
    return Lockstep(judge, subject, fixed, Watch(analysis, wrapping.edits()))


def _demanded(flow: Dataflow, test: Expr, passes_when: bool, nets: Mapping[str, str]) -> set[str] | None:
    """Return the outputs that a condition holds to one value each, or None if it is any other kind of condition."""
    if test.op == "!":
        return _demanded(flow, test.args[0], not passes_when, nets)
    if test.op == ("&&" if passes_when else "||"):
        parts = [_demanded(flow, operand, passes_when, nets) for operand in test.args]
        return None if None in parts else set[str]().union(*filter(None, parts))
    ours = [side for side in test.args if flow.depends(side)]
    if test.op not in (EQUALITIES if passes_when else INEQUALITIES) or len(ours) != 1:
        return None
    names = ours[0].args if ours[0].op == "concat" else ours
    is_exact = all(_is_a_whole_variable(name) and name.name in nets for name in names)
    return {nets[name.name] for name in names} if is_exact else None


def _loops(module: str) -> int:
    """Count the assignments with no clock that read what follows from their own result."""
    return sum(
        not assignment.clocked and not analysis.downstream(assignment.targets).isdisjoint(analysis.reads(assignment))
        for analysis in anatomies(module)
        for assignment in analysis.assignments
    )


def _is_a_whole_variable(expr: Expr) -> bool:
    return expr.op == "name" and not expr.args
