"""Counting what a testbench does while it runs: its checks, failures, waits and ends.

The scratch copy gets plain assignments to variables of our own. They add no event, call no task and draw no random
number, so the testbench's processes run in the order that they would anyway.
"""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path

from autochip_lsp.design.project import Project
from autochip_lsp.simulators.simulator import Monitor
from autochip_lsp.testbench.analysis.program import BOOLEAN, BenchProcess, BenchStatement, Body, Expr, Span
from autochip_lsp.testbench.analysis.segments import Segment
from autochip_lsp.testbench.analysis.testbench import CheckSite, TestbenchAnalysis, analyse
from autochip_lsp.testbench.monitors.reordering import Order, yields
from autochip_lsp.testbench.monitors.wrapping import Wrapping
from autochip_lsp.text import edits
from autochip_lsp.verilog import scanner
from autochip_lsp.verilog.elaboration import FileSet

NAME = "autochip_watch"
_MARK = re.compile(r"@@autochip (count|late|counter|waiting|first) ?(\d*) ?(\S*)\n")
_Key = tuple[str, object]
"""A count's role, and the statement, arm or process that it is about."""


@dataclass(frozen=True)
class Activity:
    """What a testbench did in one run."""

    slots: Mapping[_Key, int] = field(default_factory=dict)
    values: Counter[int] = field(default_factory=Counter)
    counted: int = 0
    """The highest of the testbench's own counts of failures, at the end."""
    unknown_output: bool = False
    unknown_expectation: bool = False
    """Whether either side of the first check that failed, or that was blind, had an X or a Z."""
    complete: bool = False
    """False if the simulation was killed, so that only `is_waiting` is known."""

    def _count(self, role: str, about: object) -> int:
        return self.values[self.slots.get((role, about), -1)]

    def runs(self, branch: BenchStatement) -> int:
        """Return how often a branch ran. `valid && q !== want` runs only with `valid`."""
        if ("ran", branch) in self.slots:
            return self._count("ran", branch)
        return sum(map(self.taken, branch.bodies)) + self.unknown(branch)

    def taken(self, arm: Body) -> int:
        return self._count("arm", arm)

    def unknown(self, branch: BenchStatement) -> int:
        """Return how often a branch's condition was X."""
        return self._count("unknown", branch)

    def relapsed(self, branch: BenchStatement) -> bool:
        """Return True if its condition was X after it had been known, and so not merely before the first reset."""
        return bool(self._count("relapsed", branch))

    def ran(self, what: Segment | BenchStatement) -> int:
        if ("ran", what) in self.slots or isinstance(what, BenchStatement):
            return self._count("ran", what)
        return self.taken(what.body)

    def is_waiting(self, wait: BenchStatement) -> bool:
        return bool(self._count("wait", wait) & 1)

    def has_resumed(self, wait: BenchStatement) -> bool:
        return bool(self._count("wait", wait) & 2)

    def is_unfinished(self, process: BenchProcess) -> bool:
        return self._count("open", process) > 0


@dataclass(frozen=True)
class Watch:
    """A testbench's edits and the module that they count in. The empty one watches nothing."""

    analysis: TestbenchAnalysis = field(default_factory=lambda: TestbenchAnalysis(unreadable="it is not watched"))
    changes: Mapping[Path, list[edits.TextEdit]] = field(default_factory=dict)
    slots: Mapping[_Key, int] = field(default_factory=dict)
    beside: Monitor = field(default_factory=Monitor)

    @property
    def counters(self) -> tuple[str, ...]:
        return self.analysis.counters

    def apply(self, files: FileSet) -> FileSet:
        """Return the files with the counts in place. A design in a testbench's file may have changed its length."""
        texts = dict(files.texts)
        for path, changes in self.changes.items():
            if path in texts:
                texts[path] = edits.apply(texts[path], _moved(changes, self.analysis.texts[path], texts[path]))
        return replace(files, texts=texts)

    def read(self, output: str) -> tuple[str, Activity]:
        """Return the testbench's own output, and what it did."""
        values, counted, first, complete = Counter[int](), 0, "00", False
        waits = sorted({slot for (role, _), slot in self.slots.items() if role == "wait"})
        for what, number, value in _MARK.findall(output):
            if what == "waiting" and not complete:
                for slot, bit in zip(waits, number + value, strict=False):
                    values[slot] = int(bit == "1")
            elif what in ("count", "late") and value.isdigit():
                slot = int(number)
                values[slot] = int(value) + (0 if slot in waits else values[slot])
            elif what == "counter" and value.isdigit():
                counted = max(counted, int(value))
            elif what == "first":
                first, complete = value, True
                values -= Counter(dict.fromkeys(waits, 1))
        return _MARK.sub("", output), Activity(
            self.slots, values, counted, first[:1] == "1", first[1:] == "1", complete
        )


def _moved(changes: list[edits.TextEdit], old: str, new: str) -> list[edits.TextEdit]:
    """Return the edits at the same places of the same modules in a file's new text."""
    spans = scanner.modules(old)
    if not spans or old == new:
        return changes
    starts = {span.name: span.start for span in scanner.modules(new)}
    moved = []
    for change in changes:
        home = next((span for span in spans if span.start <= change.start < span.end), None)
        shift = starts.get(home.name, home.start) - home.start if home else 0
        if home is None and change.start > spans[-1].end:
            shift = len(new) - len(old)
        moved.append(edits.TextEdit(change.start + shift, change.end + shift, change.text))
    return moved


def watch_checks(project: Project) -> Watch:
    return watch_of(analyse(project))


@lru_cache(maxsize=32)
def watch_of(analysis: TestbenchAnalysis, order: Order | None = None) -> Watch:
    """Return the watch of a testbench. With an `order`, it also has the processes run in that order."""
    return Watch(analysis) if analysis.unreadable else _Instrumenter(analysis).watch(order)


class _Instrumenter:
    def __init__(self, analysis: TestbenchAnalysis) -> None:
        self.analysis, self.flow = analysis, analysis.flow
        self.wrapping = Wrapping(self.flow.program, analysis.texts)
        self.slots: dict[_Key, int] = {}
        self._by_place: dict[object, int] = {}
        self.functions: dict[int, str] = {}

    def watch(self, order: Order | None) -> Watch:
        analysis = self.analysis
        for process in analysis.leads:
            if span := process.body.span:
                name = self._name("open", process, span)
                self.wrapping.add(span, f"begin {name} = {name} + 1;", f"{name} = {name} - 1; end")
        checks = {check.statement: check for check in analysis.checks}
        segments = [*analysis.failures, *analysis.closings]
        starts = {one: next((s for s in one.statements if s.span), None) for one in segments}
        branches = {*checks, *analysis.summaries, *(guard for check in analysis.checks for guard in check.guards)}
        branches |= {one.body.parent for one, start in starts.items() if start is None and one.body.parent}
        waits = {one.statement for one in analysis.waits}
        for statement in self.flow.program.statements():  # outer ones first, as their wraps have to be
            if statement in branches and statement.span:
                self._branch(statement, statement.span, checks.get(statement))
            elif statement in waits:
                self._wait(statement)
        for what, start in (*starts.items(), *((end.statement, end.statement) for end in analysis.ends)):
            if start and start.span:
                self.wrapping.add(start.span, f"begin {self._hit('ran', what, start.span, start.body)}", "end")
        for late in yields(analysis, order) if order else ():
            self.wrapping.add(late, "#0", "")
        return Watch(analysis, self.wrapping.edits(), self.slots, self._module())

    def _slot(self, role: str, about: object, span: Span) -> int:
        place = role, self.wrapping.position(span[0]), self.wrapping.position(span[1]), getattr(about, "truth", None)
        self.slots[role, about] = self._by_place.setdefault(place, len(self._by_place))
        return self.slots[role, about]

    def _name(self, role: str, about: object, span: Span) -> str:
        return f"{NAME}.n{self._slot(role, about, span)}"

    def _hit(self, role: str, about: object, span: Span, where: Body) -> str:
        """Return a statement that counts one."""
        name = self._name(role, about, span)
        if where.process.kind == "final":  # it may run after ours
            return f'$display("@@autochip late {self.slots[role, about]} 1");'
        # Reading the count would put it in the sensitivity list.
        return f"{name} = 1;" if where.process.implicit else f"{name} = {name} + 1;"

    def _wait(self, wait: BenchStatement) -> None:
        if wait.span and wait.body.process.kind != "final" and not wait.body.process.implicit:
            name = self._name("wait", wait, wait.span)
            over = f"{name} = 2;"
            self.wrapping.add(wait.span, f"begin {name} = {name} | 1;", "end" if wait.resumes else f"{over} end")
            if wait.resumes:
                self.wrapping.add(wait.resumes, f"begin {over}", "end")

    def _branch(self, branch: BenchStatement, span: Span, check: CheckSite | None) -> None:
        test, body = branch.expr, branch.body
        if test is not None and branch.kind == "printed":
            yes, no = (self._hit("arm", arm, span, body) for arm in branch.bodies)
            self.wrapping.add(span, f"begin if ({test.code}) {yes} else {no}", "end")
        if test is None or test.span is None or branch.kind == "printed":
            return
        if branch.kind == "value" or (branch.kind == "if" and body.process.implicit):
            self._through_a_function(branch, test.span)
        elif branch.kind == "if":
            self._if(branch, span, test, test.span, check)
        else:
            self.wrapping.add(span, f"begin {self._hit('ran', branch, span, body)}", "end")
            for arm in branch.bodies:
                if arm.span:
                    self.wrapping.add(arm.span, f"begin {self._hit('arm', arm, arm.span, body)}", "end")
            if branch.kind == "case" and check and test.op in BOOLEAN:
                self._through_a_function(branch, test.span, arms=False)

    def _if(self, branch: BenchStatement, span: Span, test: Expr, condition: Span, check: CheckSite | None) -> None:
        yes, no = branch.bodies
        counts = {arm: self._hit("arm", arm, condition, branch.body) for arm in branch.bodies}
        if check and check.fails_when is not None:
            failing, passing = (yes, no) if check.fails_when else (no, yes)
            counts[failing] += self._note_unknowns(test)
            if armed := self._armed(test, check.fails_when):
                counts[passing] = f"if ({armed}) {counts[passing]}"
        # An X takes the `else`, which matters where that is the passing arm, and in a summary.
        tracks = (check is not None and check.fails_when is True) or branch in self.analysis.summaries
        if tracks and self._can_be_unknown(test) and branch.body.process.kind != "final":
            self.wrapping.add(span, "", "end else ;")
            self.wrapping.add(condition, f"1) begin {NAME}.untrue = !(", f"); if (!{NAME}.untrue")
            unknown = self._count_unknown(branch, condition) + (self._note_unknowns(test) if check else "")
            if check and check.spares_unknowns:
                unknown = (
                    f"if ({self._unknown_sides(test)[0]} || !{self._name('arm', no, condition)}) begin {unknown} end"
                )
            counts[no] = f"if ({NAME}.untrue) begin {counts[no]} end else begin {unknown} end"
        if yes.span:
            self.wrapping.add(
                yes.span, f"begin {counts[yes]}", "end" if no.span else f"end else begin {counts[no]} end"
            )
        if no.span:
            self.wrapping.add(no.span, f"begin {counts[no]}", "end")

    def _count_unknown(self, branch: BenchStatement, span: Span) -> str:
        unknown, relapsed = (self._name(role, branch, span) for role in ("unknown", "relapsed"))
        known = " + ".join(f"{NAME}.n{self.slots['arm', arm]}" for arm in branch.bodies if ("arm", arm) in self.slots)
        return f"{unknown} = {unknown} + 1; if ({known or 0}) {relapsed} = 1;"

    def _through_a_function(self, branch: BenchStatement, span: Span, arms: bool = True) -> None:
        counts = [f"{name} = {name} + 1;" for arm in branch.bodies if arms and (name := self._name("arm", arm, span))]
        yes, no = counts or (";", ";")
        number = self._slot("unknown", branch, span)
        self.functions[number] = f"""function f{number}(input untrue);
            if (untrue) {no} else if (!untrue) {yes} else begin {self._count_unknown(branch, span)} end
            f{number} = !untrue;
            endfunction"""
        self.wrapping.add(span, f"{NAME}.f{number}(!(", "))")

    def _can_be_unknown(self, test: Expr, depth: int = 0) -> bool:
        if test.op in ("!", "~", "&&", "||", "&", "|"):
            return any(self._can_be_unknown(operand, depth) for operand in test.args if self.flow.depends(operand))
        values = self.flow.values.get(test.name, []) if test.op == "name" and depth < 3 else []
        if len(values) == 1 and values[0][1] is None and test.name in self.flow.outputs:
            return self._can_be_unknown(values[0][0], depth + 1)
        return test.op not in ("===", "!==")

    def _armed(self, test: Expr, fails_when: bool) -> str:
        """Return the `valid` of `valid && q !== want`, without which nothing is compared."""
        operands = list(_operands(test, "&&" if fails_when else "||"))
        shapes = [self.flow.shape(one, fails_when) for one in operands]
        best = max((shape.strength for shape in shapes if shape.differs), default=0)
        guards = [
            one for one, shape in zip(operands, shapes, strict=True) if not shape.differs or shape.strength < best
        ]
        usable = [one.code for one in guards if best and one.code and self.flow.is_pure(one)]
        return " && ".join(f"({code})" if fails_when else f"!({code})" for code in usable)

    def _note_unknowns(self, test: Expr) -> str:
        """Return a statement that notes, at the first failure only, which sides of a comparison hold an X."""
        ours, theirs = self._unknown_sides(test)
        return f" if (!{NAME}.failed) begin {NAME}.failed = 1; {NAME}.first = {{{ours}, {theirs}}}; end"

    def _unknown_sides(self, test: Expr) -> tuple[str, str]:
        """Return the conditions that the design's side of a comparison holds an X, and that the other side does."""
        sides = [
            side
            for one in test.walk()
            if one.op in BOOLEAN or one is test
            for side in (one.args if one.op in BOOLEAN else (one,))
        ]
        usable = [
            one for one in sides if one.op not in (*BOOLEAN, "const", "string") and one.code and self.flow.is_pure(one)
        ]
        ours, theirs = (
            " || ".join(
                f"(({one.code}) == ({one.code})) === 1'bx"
                for one in usable[:40]
                if bool(self.flow.carried(one)) == carries
            )
            or "1'b0"
            for carries in (True, False)
        )
        return ours, theirs

    def _module(self) -> Monitor:
        slots = range(len(self._by_place))
        waits = sorted({slot for (role, _), slot in self.slots.items() if role == "wait"})
        counts = [f'if (n{slot}) $display("@@autochip count {slot} %0d", n{slot});' for slot in slots]
        counters = [f'$display("@@autochip counter {n} %0d", {name});' for n, name in enumerate(self.analysis.counters)]
        pending = "{" + ", ".join(f"{NAME}.n{slot}[0]" for slot in waits) + "}"
        on_beat = f'if ({pending} !== {NAME}.told) begin {NAME}.told = {pending}; $display("@@autochip waiting %b", {NAME}.told); end'
        text = f"""{f"`define AUTOCHIP_ON_BEAT {on_beat}" if waits else ""}
            module {NAME};
            {" ".join(f"integer n{slot} = 0;" for slot in slots)}
            reg untrue, failed = 0; reg [1:0] first = 0; reg [{max(len(waits) - 1, 0)}:0] told = 0;
            {" ".join(self.functions.values())}
            final begin $display("@@autochip first 0 %b", first); {" ".join([*counts, *counters])} end
            endmodule"""
        return Monitor(text, (NAME,))


def _operands(test: Expr, op: str) -> list[Expr]:
    return [leaf for operand in test.args for leaf in _operands(operand, op)] if test.op == op else [test]


def rewritten(files: FileSet, modules: Mapping[str, str]) -> FileSet:
    """Return the files with new texts for the named modules."""

    def changed(text: str) -> str:
        spans = [span for span in scanner.modules(text) if span.name in modules]
        return edits.apply(text, [edits.TextEdit(span.start, span.end, modules[span.name]) for span in spans])

    return replace(files, texts={path: changed(text) for path, text in files.texts.items()}) if modules else files


def bench_files(project: Project) -> list[Path]:
    """Return the testbench's files and the fragments that they include."""
    paths = list(project.testbench)
    for path in paths:
        included = (target for (at, _), target in project.includes.items() if at == path and target not in paths)
        paths += [target for target in included if not scanner.modules(project.texts[target])]
    return [path for path in dict.fromkeys(paths) if path != project.design.path]


def can_report_a_pass(project: Project) -> bool:
    """Return False for a testbench that only prints, unless a directive says how to read it."""
    vouched = bool(project.values("pass") or project.values("fail")) or project.has_golden
    return vouched or bool(project.generated) or not analyse(project).only_prints
