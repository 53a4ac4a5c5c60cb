"""Straight runs of a testbench's statements, each with what it does and the branch that leads to it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Literal

from autochip_lsp.testbench.analysis.dataflow import EXACT, Dataflow, Shape
from autochip_lsp.testbench.analysis.program import BRANCHES, BenchStatement, Body, Expr, short_name
from autochip_lsp.testbench.log.tone import Tone, names_a_fault, tone_of, tone_of_name
from autochip_lsp.verilog import system_tasks

Write = Literal["bump", "set", "clear", "drop", "copy"]
"""Adding a constant, storing one that is not zero, storing zero, subtracting, and anything else."""
_STDERR = 0x8000_0002
_FORMAT = re.compile(r"%%|%-?[\d.]*[a-zA-Z]")
_LABEL_BEFORE = re.compile(r"(?:[^\W\d]+[ _]){0,2}[^\W\d]+(?:\(s\))?\s*(?:[:：=|]|is\b)?\s*(?:\\\")?$")
_LABEL_AFTER = re.compile(r"\s*(?:(?:/|of|out of)\s*(?:\d+|%\d*d)\s*)?[^\W\d]+(?:\(s\))?(?: [^\W\d]+)?")
_NUMBERED = re.compile(r"(?i)\b(?:test|case|vector|check|step|cycle|index|row|at|sample|no)\W*$|#\s*$")


@dataclass(eq=False)
class Segment:
    """Statements with no wait or branch between them. The tasks that they call count, if those never wait."""

    body: Body
    statements: list[BenchStatement]
    guard: Body | None = None
    """The arm, decided by the design, that it is in. For a process that waits for the design, its body."""
    shape: Shape = field(default_factory=Shape)
    formats: list[str] = field(default_factory=list)
    """The strings that it prints or stores, as they are written."""
    messages: list[str] = field(default_factory=list)
    """What it prints or stores, without the labels of counts."""
    stored_only: bool = True
    """Its messages are only put in variables."""
    labels: dict[str, Tone] = field(default_factory=dict)
    """The variables that it prints which depend on the design, each with its label's tone."""
    writes: list[tuple[str, Write]] = field(default_factory=list)
    prints: bool = False
    shows_values: bool = False
    """It prints a number that depends on the design."""
    warns: bool = False
    """It calls `$warning`, or writes to standard error."""
    raises: bool = False
    """It calls `$error` or `$fatal`, or ends with a status that is not zero."""
    ends: bool = False
    leaves: bool = False

    @property
    def tone(self) -> Tone:
        tones = [tone_of(message) for message in self.messages] or [Tone.NEUTRAL]
        worst, best = min(tones), max(tones)
        if worst < 0 and self.stored_only:
            return Tone.TROUBLED
        if best > 0 and worst > Tone.TAGGED:
            return Tone.TROUBLED if worst == Tone.FAILS else best
        return worst

    @property
    def text(self) -> str:
        return " ".join(self.messages)

    @property
    def test(self) -> Expr | None:
        return self.guard.test if self.guard else None

    @property
    def branch(self) -> BenchStatement | None:
        parent = self.guard.parent if self.guard else None
        return parent if parent and parent.kind in BRANCHES else None

    @property
    def opens_its_arm(self) -> bool:
        return self.body is self.guard and not any(one.kind == "wait" for one in self.before)

    @property
    def before(self) -> list[BenchStatement]:
        statements = self.body.statements
        return statements[: statements.index(self.statements[0])] if self.statements else []


def find_segments(flow: Dataflow) -> list[Segment]:
    """Return the segments of all that can run. An arm with no plain statement has an empty one."""
    program = flow.program
    roots = [process for process in program.processes if process.kind != "routine"]
    called = {statement.body.process for root in roots for statement in flow.reach(root.body)}
    reader = _Reader(flow)
    processes = (one for one in program.processes if one in called)
    bodies = [b for one in processes for b in (one.body, *(b for s in one.body.walk() for b in s.bodies))]
    return [segment for body in bodies for segment in reader.segments(body)]


def write_of(key: str, value: Expr) -> Write:
    if value.op == "const":
        return "clear" if value.value == 0 else "set" if value.value or not value.name else "copy"
    if value.op == "|" and [one.name for one in value.args].count(key) == 1:
        other = next(one for one in value.args if one.name != key)
        return "set" if other.value or (other.value is None and _has_a_one(other)) else "copy"
    if value.op in ("+", "-") and any(one.name == key for one in value.args):
        if value.op == "-":
            return "drop"
        return "bump" if any(one.op == "const" for one in value.args) else "copy"
    return "copy"


def _has_a_one(mask: Expr) -> bool:
    """Return True for a named bit, or `1 << n`."""
    return bool(mask.label) or (len(mask.args) == 2 and mask.args[0].value == 1)


class _Reader:
    def __init__(self, flow: Dataflow) -> None:
        self.flow = flow
        calls = (call for one in flow.program.statements() if one.expr for call in one.expr.walk())
        self._popped = {call.args[0].name for call in calls if call.name in (".pop_front", ".pop_back", ".delete")}
        self._inlined = {
            key: self._opening(routine.body)
            for key, routine in flow.program.routines.items()
            if not any(one.kind == "wait" or _passes_time(one, routine.body) for one in flow.reach(routine.body))
        }

    def _opening(self, body: Body) -> list[BenchStatement]:
        """Return the plain statements that every call of a task runs."""
        found = []
        for statement in body.statements:
            if any(one.kind == "exit" for inner in statement.bodies for one in inner.walk()):
                break
            if statement.kind in ("assign", "call"):
                found.append(statement)
        return found

    def segments(self, body: Body) -> Iterator[Segment]:
        runs: list[list[BenchStatement]] = [[]]
        inlined = self._inlined.get(body.process.key, []) if body.parent is None else []
        for statement in body.statements:
            if statement.kind in ("value", "printed") or (
                statement in inlined and self._is_called_plainly(body.process.key)
            ):
                continue
            called = statement.expr.name if statement.kind == "call" and statement.expr else ""
            waits = called in self.flow.program.routines and called not in self._inlined
            if statement.kind in ("assign", "call", "exit", "kill") and not waits:
                runs[-1].append(statement)
            elif runs[-1]:
                runs.append([])
        for run in [run for run in runs if run] or ([[]] if body.test else []):
            segment = Segment(body, run)
            self._find_guard(segment)
            self._read(segment, run, {}, 0)
            yield segment

    def _is_called_plainly(self, key: str) -> bool:
        return all(call.kind == "call" and call.expr and call.expr.name == key for call in self.flow.callers[key])

    def _find_guard(self, segment: Segment) -> None:
        flow = self.flow
        guards = list(flow.guards(segment.body))
        trigger = flow.trigger(segment.body)
        if trigger and all(one is trigger or one.kind == "delay" for one in segment.before):
            segment.guard = segment.body
        elif not guards:
            # `always @(posedge out) if (bouncing) ...`
            inner = list(segment.body.outwards())
            for arm, outer in pairwise(inner):
                first = flow.trigger(outer)
                if first and arm.parent and outer.statements[1:2] == [arm.parent] and not _is_clocked(flow, first):
                    segment.guard = outer
        else:
            segment.guard, segment.shape = guards[0], flow.shape(guards[0].test, guards[0].truth)
            # In `if (q !== want) if (errors < 10) ...`, the inner `if` only keeps the log short.
            outer = next((one for one in guards if flow.carried(one.test)), guards[0])
            if (shape := flow.shape(outer.test, outer.truth)).differs and shape.strength >= EXACT:
                segment.guard, segment.shape = outer, shape

    def _read(self, segment: Segment, statements: Sequence[BenchStatement], given: dict[str, Expr], depth: int) -> None:
        for statement in statements:
            expr = statement.expr
            segment.leaves |= statement.kind in ("exit", "kill")
            if expr is None:
                continue
            segment.writes += [(key, write_of(key, expr)) for key in statement.targets]
            args = [given.get(one.name, one) for one in expr.args]
            if expr.name in (".push_back", ".push_front") and expr.args[0].name not in self._popped:
                segment.writes.append((expr.args[0].name, "bump"))
            if statement.kind == "assign" or expr.name in (".push_back", ".push_front"):
                if segment.guard and (strings := [one.name for one in expr.walk() if one.op == "string"]):
                    segment.messages.append(" ".join(reversed(strings)))
                    segment.formats += strings
            elif expr.name in self._inlined and depth < 4:
                formals = (key for key, _ in self.flow.program.routines[expr.name].formals)
                self._read(segment, self._inlined[expr.name], dict(zip(formals, args, strict=False)), depth + 1)
            elif expr.name in system_tasks.PRINTS | system_tasks.FORMATS:
                self._print(segment, expr.name, args)
            elif expr.name in ("$finish_and_return", "$finish") and args:
                segment.raises |= bool(args[0].value) and expr.name != "$finish"
                segment.labels |= {args[0].name: Tone.FAILS} if args[0].op == "name" else {}
            segment.ends |= expr.name in system_tasks.ENDS

    def _print(self, segment: Segment, task: str, args: list[Expr]) -> None:
        if args and args[0].name == "$sformatf":
            args = list(args[0].args)
        segment.raises |= task in system_tasks.FAILURES
        segment.prints = True
        segment.warns |= task == "$warning" or (
            task in system_tasks.FILE_PRINTS and bool(args) and args[0].value == _STDERR
        )
        segment.shows_values |= any(one.op != "?:" and self.flow.depends(one) for one in args)
        segment.formats += [one.name for one in args if one.op == "string"][:1]
        segment.stored_only &= task in system_tasks.FORMATS
        text, quoted, waiting = "", [], list(args)
        while waiting:
            if (one := waiting.pop(0)).op != "string":
                self._label(segment, one, text, "")
                text += " "
                quoted += [part.name for part in one.walk() if part.op == "string" and one.op != "?:"]
                continue
            pieces, formats = _FORMAT.split(one.name), _FORMAT.findall(one.name)
            text += pieces[0]
            for number, form in enumerate(formats):
                value = waiting.pop(0) if waiting and form not in ("%%", "%m") else Expr("const")
                after = pieces[number + 1]
                if value.op != "?:":
                    quoted += [part.name for part in value.walk() if part.op == "string"]
                if form[-1] not in "tm%" and value.op != "?:" and (form[-1] != "s" or value.name == ".name"):
                    text, after = self._label(segment, value, text, after)
                text += form + after
        quoted = [one for one in quoted if all(one != end.port for end in self.flow.program.connections)]
        # A test's name, given as an argument, does not speak against the format's own words.
        segment.messages += [text] if tone_of(text) else [*quoted, text]

    def _label(self, segment: Segment, value: Expr, before: str, after: str) -> tuple[str, str]:
        """Note what a printed number is called, and return the text around it without that label.

        `Errors: %0d` reports no failure by being printed.
        """
        flow, name = self.flow, short_name(value.name) if value.op == "name" else ""
        ahead, behind = _LABEL_BEFORE.search(before[-60:]), _LABEL_AFTER.match(after)
        if flow.carried(value) and not flow.shape(value, True).strength and not flow.is_measured(value):
            echoes = ahead and names_a_fault(name) and names_a_fault(ahead[0]) and not ahead[0].isupper()
            return (before.removesuffix(ahead[0]), after) if ahead and echoes else (before, after)
        if ahead and re.search(r"(?i)seen|deduct|detected|injected|caught", ahead[0]) and not tone_of_name(name):
            before, ahead, behind = before.removesuffix(ahead[0]), None, None
        if behind and re.search(r"(?i)detected|injected|caught", behind[0]) and not tone_of_name(name):
            before, after, ahead, behind = before, after.removeprefix(behind[0]), None, None
        if not flow.depends(value) or (segment.shape.differs and flow.carried(segment.test)):
            return before, after
        tone, whole = Tone.NEUTRAL, (before, after)
        if (ahead and re.search(r"[:：=]\W*$", ahead[0]) and not re.match(r"\s*[a-z]", after)) or (
            behind and re.match(r"\s*[:：=]", after[behind.end() :])
        ):
            behind = None
        marked = ahead and (not behind or re.search(r"[:：=|]\W*$", ahead[0]) or not _label_tone(behind[0]))
        is_tag = ahead and flow.carried(segment.test) and not tone_of_name(name)
        if ahead and marked and _label_tone(ahead[0]) and not (is_tag and tone_of(ahead[0]) == Tone.TAGGED):
            tone, before = _label_tone(ahead[0]), before.removesuffix(ahead[0])
        elif behind and _label_tone(behind[0]) and not _NUMBERED.search(before):
            tone, after = _label_tone(behind[0]), after.removeprefix(behind[0])
        for key in value.reads() & flow.dependent:
            segment.labels[key] = (tone if name or value.name == ".size" else Tone.NEUTRAL) or segment.labels.get(
                key, Tone.NEUTRAL
            )
        return whole if segment.shape.differs else (before, after)


def _is_clocked(flow: Dataflow, wait: BenchStatement) -> bool:
    return any(re.search(r"cl(?:oc)?k|sck|scl", name, re.IGNORECASE) for name in flow.carried(wait.expr))


def _label_tone(label: str) -> Tone:
    words = re.findall(r"[^\W\d]+", label)
    if re.search(r"(?i)\b(?:inject|expect|correct(?:ed|able)|waive|known)", label):
        return Tone.NEUTRAL
    tone = next(filter(None, map(tone_of_name, words)), None) or tone_of(" ".join(words))
    return Tone.FAILS if tone < 0 else tone


def _passes_time(statement: BenchStatement, body: Body) -> bool:
    """Return True for a delay, except one between a task's last message and its `$finish`."""
    if statement.kind != "delay" or statement.body is not body:
        return statement.kind == "delay"
    rest = body.statements[body.statements.index(statement) + 1 :]
    return not (len(rest) == 1 and rest[0].expr is not None and rest[0].expr.name in system_tasks.ENDS)
