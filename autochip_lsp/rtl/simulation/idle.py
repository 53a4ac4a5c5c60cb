"""Leaving out the clock cycles in which only counters run, as they do between the bits of a serial link."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from autochip_lsp.rtl.ir import expression
from autochip_lsp.rtl.ir.expression import Term
from autochip_lsp.rtl.ir.netlist import StatementInstance
from autochip_lsp.rtl.ir.program import NOW, RESERVED, SYSTEM, WORK
from autochip_lsp.rtl.simulation.kernel import Kernel

_MAX_STEPS = 6
_MAX_COUNTERS = 24
_MARGIN = 2
_WORTH = 6
_FIRST_PAUSE, _LONGEST_PAUSE = 400, 400_000
_SUMS = ("Add", "Subtract", "resize", "TwoState")
_COMPARISONS = ("quality", "Than", "case")
_AT_THE_ENDS = (
    "Truth",
    "LogicalNot",
    "BitwiseOr",
    "BitwiseNor",
    "BitwiseAnd",
    "BitwiseNand",
    "LogicalAnd",
    "LogicalOr",
)


class _NotIdle(Exception):
    """Something depends on a counter in a way that cannot be foreseen."""


@contextmanager
def _arms_run(kernel: Kernel) -> Iterator[bytearray]:
    """Give the arms that run inside the block, as `Kernel.recent` has them, without ending the kernel's lap."""
    before, arms = int.from_bytes(kernel.recent), bytearray()
    kernel.recent[:] = bytes(len(kernel.recent))
    yield arms
    arms += kernel.recent
    kernel.recent[:] = (before | int.from_bytes(arms)).to_bytes(len(arms))


class IdleSkipper:
    """Runs a kernel, and now and then looks whether a cycle does nothing but add the same amounts to some variables.

    If so it jumps to just before the first cycle in which a comparison, a tested bit or a delay would come out otherwise.
    """

    def __init__(
        self, kernel: Kernel, edits: Sequence[StatementInstance] = (), tallies: dict[int, int] | None = None
    ) -> None:
        """Wrap a kernel to skip its idle cycles.

        `edits` stand in for sites of the model. `tallies` are counts, such as of checks, that grow with the cycles.
        """
        self.tallies = {} if tallies is None else tallies
        self.kernel, self.model, self.edits = kernel, kernel.model, edits
        self.skipped = 0
        """Cycles."""
        self._pause = max(_FIRST_PAUSE, kernel.size())
        self._first_pause, self._due = self._pause, kernel.values[WORK] + self._pause

    def run(self, work: int) -> bool:
        """Run as `Kernel.run` does, skipping idle cycles."""
        kernel, values = self.kernel, self.kernel.values
        while kernel.run(min(work, self._due)):
            if values[WORK] >= self._due:
                if (skipped := self._try()) is None:
                    return False
                self._pause = self._first_pause if skipped else min(self._pause * 3 // 2, _LONGEST_PAUSE)
                self._due, self.skipped = values[WORK] + self._pause, self.skipped + skipped
            if values[WORK] >= work:
                return True
        return False

    def _try(self) -> int | None:
        """Return how many cycles were left out, or None if the simulation has ended."""
        kernel = self.kernel
        first, timers, effects = list(kernel.values), list(kernel.timers), kernel.effects
        kernel.values[WORK] += len(first) // 2 + 150
        for steps in range(1, _MAX_STEPS + 1):
            if not kernel.run(0):
                return None
            if steps > 1 and kernel.timers_repeat(timers, first[NOW]):
                break
        else:
            return 0
        second, timers, waiting = list(kernel.values), list(kernel.timers), self._waiting()
        moved = [n for n, (old, new) in enumerate(zip(first, second, strict=True)) if old is not new and old != new]
        moved = [number for number in moved if number not in RESERVED]
        if len(moved) > _MAX_COUNTERS or any(type(first[n]) is not int or type(second[n]) is not int for n in moved):
            return 0
        counted = dict(self.tallies)
        with _arms_run(kernel) as arms:
            running = all(kernel.run(0) for _ in range(steps))
        if not running:
            return None
        deltas, expected = {n: second[n] - first[n] for n in moved}, list(second)
        for number, delta in deltas.items():
            expected[number] += delta
        same = expected[SYSTEM:] == kernel.values[SYSTEM:] and effects == kernel.effects and waiting == self._waiting()
        if not same or not kernel.timers_repeat(timers, second[NOW]):
            return 0
        cycles = self._jump(deltas | {NOW: kernel.values[NOW] - second[NOW]}, timers, arms)
        self.tallies |= {key: count + cycles * (count - counted.get(key, 0)) for key, count in self.tallies.items()}
        return cycles

    def _jump(self, deltas: dict[int, int], earlier: list[Any], arms: bytearray) -> int:
        kernel, values, variables = self.kernel, self.kernel.values, self.kernel.variables
        limits = [(timer[0] - values[NOW]) // deltas[NOW] for timer in kernel.timers if timer in earlier]
        for number, delta in deltas.items():
            half = 1 << variables[number].width - 1
            limits.append((half - 1 - values[number] % half if delta > 0 else values[number] % half) // abs(delta))
        try:
            readers = {site for number in deltas for site in self.model.program.readers.get(number, ())}
            for site in (*readers, *self.edits):
                mark = self.model.code.marks.get(site.original or site)
                if mark is None or arms[mark] or self.model.program.is_loop(site.original or site):
                    limits += self._site_limits(site, deltas)
        except _NotIdle:
            return 0
        cycles = min(limits) - _MARGIN
        if cycles < _WORTH or cycles > 2**40:
            return 0
        for number, delta in deltas.items():
            values[number] += cycles * delta
        kernel.timers[:] = sorted(t if t in earlier else (t[0] + cycles * deltas[NOW], *t[1:]) for t in kernel.timers)
        return int(cycles)

    def _site_limits(self, site: StatementInstance, deltas: dict[int, int]) -> Iterator[int]:
        self.kernel.values[WORK] += 500
        if not deltas.keys().isdisjoint(site.indices):
            raise _NotIdle
        copies = bool(site.written) and all(place.op == "name" and place.variable in deltas for place in site.written)
        yield from self._limits(site.value, deltas, copies)

    def _limits(self, term: Term, deltas: dict[int, int], summed: bool) -> Iterator[int]:
        """Yield numbers of cycles for which a term stays as it is or, if it may be `summed`, moves evenly."""
        op, parts = term.op, term.parts
        if deltas.keys().isdisjoint(expression.names_in(term)):
            return
        if op == "name" and not summed:
            raise _NotIdle
        if op == "select":
            yield self._until_bits_change(term, deltas, summed)
        elif op == "choose":
            yield from self._limits(parts[0], deltas, False)
            yield from (limit for part in parts[1:] for limit in self._limits(part, deltas, summed))
        elif any(word in op for word in _COMPARISONS):
            yield from (limit for part in parts for limit in self._limits(part, deltas, True))
            yield from (self._until_equal(parts[0], other, deltas) for other in parts[1:])
        else:
            evenly = (summed and op in _SUMS) or (op in _AT_THE_ENDS and all(part.op not in _SUMS for part in parts))
            yield from (limit for part in parts for limit in self._limits(part, deltas, evenly))

    def _until_bits_change(self, term: Term, deltas: dict[int, int], summed: bool) -> int:
        at = self.model.code.terms.location(term)
        if at.low.code or at.key is not None or at.variable not in deltas:
            raise _NotIdle
        size = 1 << (at.width - 1 if summed and not at.low.offset else at.low.offset)
        value, delta = self.kernel.values[at.variable], deltas[at.variable]
        return int((size - 1 - value % size if delta > 0 else value % size) // abs(delta))

    def _until_equal(self, left: Term, right: Term, deltas: dict[int, int]) -> int:
        values, gaps = self.kernel.values, []
        for sign in (1, -1):
            gaps.append(self.model.evaluate(left) - self.model.evaluate(right))
            for number, delta in deltas.items():
                values[number] += sign * delta
        if type(gaps[0]) is not int or type(gaps[1]) is not int:
            return 2**41
        closing = gaps[0] - gaps[1]
        return gaps[0] // closing if closing and gaps[0] // closing >= -1 else 2**41

    def _waiting(self) -> list[object]:
        return [list(threads) for threads in self.kernel.waiting.values() if threads]
