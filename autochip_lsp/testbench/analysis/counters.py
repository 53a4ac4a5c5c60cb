"""A testbench's counters and flags, and which of their values is the bad one."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from autochip_lsp.testbench.analysis.dataflow import Dataflow
from autochip_lsp.testbench.analysis.program import EQUALITIES, INEQUALITIES, BenchStatement, Body, Expr, short_name
from autochip_lsp.testbench.analysis.segments import Segment, Write, write_of
from autochip_lsp.testbench.log.tone import Tone, tone_of_name

_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}


class Counters:
    """Each mapping gives, for a variable, whether it is bad when it is not zero (True) or when it is zero (False)."""

    def __init__(self, flow: Dataflow, segments: Sequence[Segment]) -> None:
        self.flow = flow
        self.writers: dict[str, list[tuple[Segment, Write]]] = defaultdict(list)
        for segment in segments:
            for key, write in segment.writes:
                if key in flow.dependent:
                    self.writers[key].append((segment, write))
        labels = [pair for segment in segments for pair in segment.labels.items()]
        self.shown = {source for key, _ in labels for source in self._sums(key)}
        """Those that are printed, alone or in a sum."""
        tones = {source: tone for key, tone in labels if tone for source in self._sums(key)}
        tones |= {key: tone for key in self.writers if (tone := tone_of_name(short_name(key)))}
        self.named: dict[str, bool] = {key: tone < Tone.NEUTRAL for key, tone in tones.items() if key in self.writers}
        """By their name, or the label under which they are printed."""
        self.tested: dict[str, bool] = {}
        """By a branch that compares them with zero, and of which the bad arm is known."""
        self.expected: set[str] = set()
        """Those that such a branch compares with another number, or wants to be zero here and not zero there."""
        branches = [one for one in flow.program.statements() if one.kind in ("if", "assert", "value")]
        self.compared = {key for one in branches if one.expr for key in one.expr.reads()}
        """Those that any branch reads."""
        self.asked = {
            key for one in branches if one.expr for truth in (True, False) for key, _ in self.states(one.expr, truth)
        }
        """Those that any branch compares with zero."""

    def _sums(self, key: str) -> set[str]:
        return {key, *(source for source, _ in self.states(Expr("name", name=key), True))}

    def learn(self, test: Expr, fails_when: bool) -> None:
        """Note what a branch with a known bad arm tells of the variables in its condition."""
        states = list(self.states(test, fails_when))
        for key, nonzero in states:
            if self.tested.setdefault(key, nonzero) != nonzero:
                self.expected.add(key)
        self.expected |= self.flow.sources(test) & self.flow.dependent - {key for key, _ in states} - self._limited(
            test
        )

    def _limited(self, test: Expr) -> set[str]:
        """Return the variables of `errors > 10`, which gives up early and expects nothing."""
        limits = (one for one in test.walk() if one.op in (">", ">=") and one.args[1].op == "const")
        return {one.args[0].name for one in limits if self.named.get(one.args[0].name)}

    def states(self, test: Expr, truth: bool, depth: int = 0) -> Iterator[tuple[str, bool]]:
        """Yield each variable, and whether it is not zero, that alone is enough to make a condition `truth`."""
        if test.op in ("!", "~", "any"):
            yield from self.states(test.args[0], truth == (test.op == "any"), depth)
        elif test.op in (("||", "|", "+") if truth else ("&&", "&")):
            for operand in test.args:
                yield from self.states(operand, truth, depth)
        elif test.op in (*EQUALITIES, *INEQUALITIES, *_MIRRORED):
            left, right, op = *test.args, test.op
            if left.op == "const":
                left, right, op = right, left, _MIRRORED.get(op, op)
            if (nonzero := self._means_nonzero(left, op, right.value)) is not None:
                yield from self.states(left, truth == nonzero, depth)
        elif test.name == ".size" and test.args:
            yield from self.states(test.args[0], truth, depth)
        elif test.op in ("name", "call") and test.name in self.flow.dependent:
            yield test.name, truth
            for value, _ in self.flow.values.get(test.name, ()) if depth < 4 else ():
                if write_of(test.name, value) == "copy":
                    yield from self.states(value, truth, depth + 1)

    def _means_nonzero(self, left: Expr, op: str, value: int | None) -> bool | None:
        if value == 0 and op != "<" and op != ">=":
            return op in (*INEQUALITIES, ">")
        if value == 1 and op in ("<", ">="):
            return op == ">="
        is_flag = all(write != "bump" for _, write in self.writers.get(left.name, ()))
        return op in EQUALITIES if value == 1 and is_flag and op not in _MIRRORED else None

    def polarity(self, key: str) -> bool | None:
        if key in self.tested:
            return self.tested[key]
        return None if key in self.expected else self.named.get(key)

    def is_judged(self, key: str) -> bool:
        """Return True if a branch with a known bad arm will say what its value means."""
        return key in self.tested or key in self.expected

    def is_reset(self, key: str, nonzero_is_bad: bool) -> bool:
        """Return True if it can return to its good value after the start, so that a bad one may be forgiven."""
        undoing = ("clear", "drop") if nonzero_is_bad else ("set", "bump")
        return any(
            at is not None and write_of(key, value) in undoing and not self.is_at_the_start(at)
            for value, at in self.flow.values[key]
        )

    def is_at_the_start(self, statement: BenchStatement, depth: int = 0) -> bool:
        body, process = statement.body, statement.body.process
        earlier = body.statements[: body.statements.index(statement)]
        if body.parent is not None or any(one.kind not in ("assign", "call", "label") for one in earlier):
            return False
        if any(one.kind in ("delay", "wait") for one in self.flow.reach(Body(process, statements=earlier))):
            return False
        calls = self.flow.callers.get(process.key, [])
        return process.kind == "initial" or (
            depth < 3 and len(calls) == 1 and self.is_at_the_start(calls[0], depth + 1)
        )


def worsens(write: Write, nonzero_is_bad: bool | None) -> bool:
    return nonzero_is_bad is not None and write in (("bump", "set") if nonzero_is_bad else ("clear",))
