"""A machine that knows, for each bit, which uses of which statements led to its value."""

from collections.abc import Iterable, Sequence
from functools import reduce
from operator import or_
from typing import NamedTuple

from autochip_lsp.rtl.interpreter.evaluation_cache import Evaluation, Evaluations, Use
from autochip_lsp.rtl.interpreter.scheduler import Machine, Perturbation
from autochip_lsp.rtl.ir.expression import Span
from autochip_lsp.rtl.ir.netlist import StatementInstance

UNSET = "unset"
"""The `bits` of the use that stands for a variable's never having been written."""


class Execution(NamedTuple):
    """One evaluation, with all the values that it might have read."""

    moment: int
    site: StatementInstance
    outcome: Evaluation
    values: Sequence[str]


class _ByBit(int):
    """The causes of a value that is only a copy of others, whose bits each keep their own."""

    bits: tuple[int, ...]


class Tracer(Machine):
    def __init__(self, evaluations: Evaluations) -> None:
        super().__init__(evaluations, Perturbation(-1), {})
        self.moment = 0
        self.first: dict[int, int] = {}
        """The moment in which each use first ran."""
        self.runs: list[list[Execution]] = [[] for _ in self.circuit.statements]
        """Of each statement."""
        self.causes: list[tuple[int, ...]] = []
        """For each variable: one set of uses for the whole of it, or one for each bit or word."""
        self.kept = [0] * len(self.circuit.variables)
        """The choices that left each variable as it was."""
        for number, variable in enumerate(self.circuit.variables):
            unset = variable.initial in "xz" and number not in self.circuit.inputs
            declared = variable.declaration if unset else None
            self.causes.append((0 if declared is None else self._mark(Use(declared, (), UNSET, number)),))

    def why(self, span: Span) -> int:
        variable, start, end = span
        causes = self.causes[variable]
        if len(causes) == 1:
            return causes[0] | self.kept[variable]
        word = self.circuit.variables[variable].word
        return reduce(or_, causes[start // word : (end - 1) // word + 1], self.kept[variable])

    def set(self, values: Iterable[tuple[Span, str]]) -> None:
        values = list(values)
        super().set(values)
        for (variable, start, end), bits in values:
            if "x" not in bits:
                self._blame(variable, start, end, 0)

    def evaluate(self, site: StatementInstance, why: int) -> tuple[Evaluation, str | None, int]:
        outcome = self.evaluations.of(site, self.values)
        self.first.setdefault(outcome.use, self.moment)
        self.runs[site.statement].append(Execution(self.moment, site, outcome, tuple(self.values)))
        self.evaluations.spend(3 + len(self.values) // 64)
        # An index also decides which words are left as they were.
        for index in site.indices:
            self.passed_over([store[0] for store in outcome.stores], self.why((index, 0, len(self.values[index]))))
        why = own = why | 1 << outcome.use
        for span in outcome.live:
            why |= self.why(span)
        if len(outcome.bits) > 1 and self._is_copy(outcome):
            why = _ByBit(why)
            why.bits = tuple([cause for span in outcome.live for cause in self._by_bit(span, own)])
        return outcome, outcome.bits, why

    def store(self, outcome: Evaluation, bits: str, why: int) -> None:
        super().store(outcome, bits, why)
        for variable, start, end, offset in outcome.stores:
            before = self._state(variable)
            self._blame(variable, start, end, int(why))
            if isinstance(why, _ByBit) and self.circuit.variables[variable].word == 1:
                causes = self.causes[variable]
                self.causes[variable] = causes[:start] + why.bits[offset : offset + end - start] + causes[end:]
            if self._state(variable) != before:
                self.awake |= self.readers[variable]

    def execute(self, number: int) -> None:
        process, awake, why = self.processes[number], self.awake, 0
        if process.event is not None:
            why = self._mark(Use(process.event, (), "", None))
            for variable, offset, _ in process.edges:
                why |= self.why((variable, offset, offset + 1))
        before = [self._state(variable) for variable in process.writes]
        self.run(process.body, why)
        self.awake = awake
        # Unlike an `always` block, a continuous assignment is woken by its own result.
        deaf = 0 if process.is_assignment else 1 << number
        for variable, old in zip(process.writes, before, strict=True):
            if self._state(variable) != old:
                self.awake |= self.readers[variable] & ~deaf

    def passed_over(self, variables: Sequence[int], why: int) -> None:
        for variable in variables:
            self.kept[variable] |= why

    def _state(self, variable: int) -> object:
        """What has to change for its readers to wake."""
        return self.values[variable], self.causes[variable], self.kept[variable]

    def _is_copy(self, outcome: Evaluation) -> bool:
        live = outcome.live
        varied = len(live) > 1 or any(len(self.causes[span[0]]) > 1 for span in live)
        return varied and outcome.bits == "".join([self.values[variable][start:end] for variable, start, end in live])

    def _by_bit(self, span: Span, own: int) -> Sequence[int]:
        variable, start, end = span
        if len(self.causes[variable]) == 1 or self.circuit.variables[variable].word > 1:
            return (own | self.why(span),) * (end - start)
        causes = self.causes[variable][start:end]
        joined = {cause: cause | own | self.kept[variable] for cause in set(causes)}
        return [joined[cause] for cause in causes]

    def _mark(self, use: Use) -> int:
        number = self.evaluations.number(use)
        self.first.setdefault(number, self.moment)
        return 1 << number

    def _blame(self, variable: int, start: int, end: int, why: int) -> None:
        described, causes = self.circuit.variables[variable], self.causes[variable]
        if end - start == described.width:
            self.causes[variable], self.kept[variable] = (why,), 0
            return
        word = described.word
        causes = causes * (described.width // word) if len(causes) == 1 else causes
        first, last = start // word, (end - 1) // word + 1
        why |= causes[first] if end - start < word else 0
        self.causes[variable] = causes[:first] + (why,) * (last - first) + causes[last:]
