"""What all replays of one circuit share: the outcomes of its sites, and the count of work done."""

from collections.abc import Callable, Iterable, Sequence
from operator import itemgetter
from typing import NamedTuple

from autochip_lsp.rtl.ir import four_state
from autochip_lsp.rtl.ir.expression import Reads, Span
from autochip_lsp.rtl.ir.netlist import Circuit, StatementInstance

_MAX_USES = 20_000
_MAX_REMEMBERED_BITS = 2048
_EVALUATION_COST = 4
_SHORT_LOOP = 32

Key = Callable[[Sequence[str]], object]


class OutOfWork(Exception):
    """The replay has done all that it may."""


class Evaluation(NamedTuple):
    use: int
    bits: str
    live: list[Span]
    stores: list[tuple[int, int, int, int]]
    """A variable, the start and end of its bits, and where in `bits` they come from."""


class Use(NamedTuple):
    """A statement with the values that it read. A faulty statement is wrong in all of a use's runs, or in none."""

    statement: int
    context: tuple[str, ...]
    bits: str
    target: int | None


class Evaluations:
    """Designs repeat themselves, so most outcomes are looked up."""

    def __init__(self, circuit: Circuit, limit: int) -> None:
        self.circuit, self.work, self.limit = circuit, 0, limit
        self.uses: list[Use] = []
        self.tracing = True
        """Uses are told apart only in the first replay. Those that a changed circuit adds are all -1."""
        self.longest_loop = 0
        self.overruns: set[tuple[int, int]] = set()
        """Statements, each with a variable that it indexed out of range."""
        self.readers = [0] * len(circuit.variables)
        """For each variable, the processes that it wakes, as a bit mask."""
        for number, process in enumerate(circuit.processes):
            for variable in process.waits_on:
                self.readers[variable] |= 1 << number
        self._numbers: dict[Use, int] = {}
        self._known: dict[StatementInstance, tuple[Key | None, dict[object, Evaluation]]] = {}

    def key(self, variables: Iterable[int]) -> Key | None:
        """Return the function that makes a result's cache key, or None where the key would hold too many bits."""
        variables = list(variables)
        if sum(self.circuit.variables[variable].width for variable in variables) > _MAX_REMEMBERED_BITS:
            return None
        return itemgetter(*variables) if variables else len

    def spend(self, work: int) -> None:
        self.work += work
        if self.work > self.limit:
            raise OutOfWork

    def iterate(self, count: int) -> None:
        """Count a loop's round, and raise `OutOfWork` if it runs far longer than any did unchanged."""
        if self.tracing:
            self.longest_loop = max(self.longest_loop, count)
        elif count > 2 * self.longest_loop + _SHORT_LOOP:
            raise OutOfWork
        self.spend(1)

    def of(self, site: StatementInstance, values: Sequence[str]) -> Evaluation:
        self.work += 1
        if site not in self._known:
            self._known[site] = self.key(site.reads), {}
        key, known = self._known[site]
        if key is None:
            return self.evaluate(site, values)
        outcome = known.get(context := key(values))
        if outcome is None:
            outcome = known[context] = self.evaluate(site, values)
        return outcome

    def evaluate(self, site: StatementInstance, values: Sequence[str]) -> Evaluation:
        reads, stores, offset, cost = Reads(), [], 0, _EVALUATION_COST
        bits = site.compute(values, reads)
        for variable, locate, width in site.targets:
            start, size = locate(values, reads), len(values[variable])
            if start is not None and 0 <= start <= size - width:
                stores.append((variable, start, start + width, offset))
            elif start is not None and -width < start < size:
                stores.append((variable, max(start, 0), min(start + width, size), offset + max(-start, 0)))
            offset, cost = offset + width, cost + size // 256
        if offset and offset != len(bits):
            bits = four_state.resized(bits, offset)
        self.work += cost + len(reads.live)
        return Evaluation(self._use(site, values, reads, bits) if self.tracing else -1, bits, reads.live, stores)

    def is_use(self, use: int, site: StatementInstance, outcome: Evaluation, values: Sequence[str]) -> bool:
        if outcome.use >= 0 or outcome.bits != self.uses[use].bits:
            return outcome.use == use
        site.compute(values, reads := Reads())
        for target in site.targets:
            target.start(values, reads)
        return _context(values, reads) == self.uses[use].context

    def number(self, use: Use) -> int:
        if use not in self._numbers:
            self._numbers[use] = len(self.uses)
            self.uses.append(use)
        return self._numbers[use]

    def _use(self, site: StatementInstance, values: Sequence[str], reads: Reads, bits: str) -> int:
        if reads.overrun is not None:
            self.overruns.add((site.statement, reads.overrun))
        use = Use(site.statement, _context(values, reads), bits, site.targets[0].variable if site.targets else None)
        if len(self.uses) >= _MAX_USES and use not in self._numbers:
            use = Use(site.statement, (), "", None)
        return self.number(use)


def _context(values: Sequence[str], reads: Reads) -> tuple[str, ...]:
    return tuple([values[variable][start:end] for variable, start, end in reads.live + reads.masked])
