"""Running a circuit's processes, as they are or with one statement changed."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from autochip_lsp.rtl.interpreter.evaluation_cache import Evaluation, Evaluations, Key
from autochip_lsp.rtl.ir import four_state
from autochip_lsp.rtl.ir.expression import Span
from autochip_lsp.rtl.ir.netlist import Action, Block, Branch, Circuit, Edge, Loop, Process, StatementInstance

_MAX_ROUNDS = 70

Store = tuple[Evaluation, str, int]
"""A non-blocking assignment that is under way, with its bits and their causes."""
Results = dict[int, tuple[Key | None, dict[object, tuple[list[tuple[int, str]], list[Store]]]]]
"""For processes by number, and by the values that they started from: what they changed, and what they deferred."""


@dataclass(frozen=True)
class Perturbation:
    """Something else that one statement might have done."""

    statement: int
    use: int | None = None
    """The only use that `value` changes; by default all."""
    value: Callable[[str], str | None] | None = None
    """From the value computed to the value used. None leaves the target as it was."""
    sites: Mapping[StatementInstance, StatementInstance] = field(default_factory=dict)
    """Its sites, as an edit of its text would leave them."""
    edges: Mapping[int, tuple[Edge, ...]] = field(default_factory=dict)
    """For an event: the edges of its processes, by number. With none, one wakes for all that it reads."""
    deferred: bool = False
    """Non-blocking in place of blocking."""
    zeroed: bool = False
    """For a declaration: registers start at 0."""

    def processes(self, circuit: Circuit) -> dict[int, Process]:
        """Return the processes that the change affects, by number, with the change made."""
        if self.edges:
            return {n: replace(circuit.processes[n], edges=edges, listed=None) for n, edges in self.edges.items()}
        found = {
            circuit.sites[site]: circuit.processes[circuit.sites[site]] for site in circuit.sites_of[self.statement]
        }
        for site, edited in self.sites.items():
            process = found[circuit.sites[site]]
            more = [target.variable for target in edited.targets if target.variable not in process.writes]
            if more or not process.reads.issuperset(edited.reads):
                reads, writes = process.reads.union(edited.reads), (*process.writes, *more)
                found[circuit.sites[site]] = replace(process, reads=reads, writes=writes)
        return found


class Machine:
    """Delays are ignored. `why` is a set of uses as a bit mask; only `Tracer` gives it a meaning."""

    def __init__(self, evaluations: Evaluations, change: Perturbation, results: Results) -> None:
        """Make an interpreter of the circuit with a change.

        `results` is shared with the other machines of this circuit.
        """
        circuit = evaluations.circuit
        self.evaluations, self.circuit, self.change = evaluations, circuit, change
        self.values: list[str] = []
        self.deferred: list[Store] = []
        self.awake = 0
        """The processes that are due, as a bit mask."""
        self.changed = change.processes(circuit) if change.statement >= 0 else {}
        self.processes, self.readers = list(circuit.processes), list(evaluations.readers)
        for number, process in self.changed.items():
            for variable in process.waits_on ^ self.processes[number].waits_on:
                self.readers[variable] ^= 1 << number
            self.processes[number] = process
        self._edges = [(edge, number) for number, process in enumerate(self.processes) for edge in process.edges]
        self._levels: dict[int, str] = {}
        self._shared, self._own = results, Results()
        evaluations.work += 8 + len(self.processes) // 16 + len(self.changed)

    def start(self, values: Iterable[tuple[Span, str]]) -> None:
        """Begin with the initial values, overridden by recorded ones, and with no edge."""
        zeroed, self.deferred = self.change.zeroed, []
        self.values = [("0" if zeroed and v.clocked else v.initial) * v.width for v in self.circuit.variables]
        for process in self.processes:
            if process.once:
                self.run(process.body, 0)
        self.commit()
        self.set(values)
        self.wake(range(len(self.processes)))
        self._propagate()
        self.resume(self.values)

    def resume(self, values: Sequence[str]) -> None:
        """Go on from the values of a settled circuit."""
        self.values, self.deferred, self.awake = list(values), [], 0
        self._levels = {edge.variable: values[edge.variable] for edge, _ in self._edges}

    def wake(self, numbers: Iterable[int]) -> None:
        """Mark as due those of these processes that are combinational."""
        for number in numbers:
            process = self.processes[number]
            if not (process.once or process.edges or process.listed):
                self.awake |= 1 << number

    def set(self, values: Iterable[tuple[Span, str]]) -> None:
        for (variable, start, end), bits in values:
            old = self.values[variable]
            if old[start:end] != bits:
                self.values[variable] = old[:start] + bits + old[end:]
                self.awake |= self.readers[variable]

    def react(self) -> None:
        """Run what is awake and what its edges trigger, but leave non-blocking assignments for later."""
        if self.awake:
            self._propagate()
        values, levels = self.values, self._levels
        for variable, level in levels.items():
            if values[variable] != level:
                break
        else:
            return
        fired = {n: None for edge, n in self._edges if _fires(edge, levels[edge.variable], values[edge.variable])}
        self._levels = {variable: values[variable] for variable in levels}
        if fired and self.deferred:
            self.commit()
            self._propagate()
        for number in fired:
            self.execute(number)

    def settle(self) -> None:
        """Run to the end of the time step."""
        for _ in range(_MAX_ROUNDS):
            if self.deferred:
                self.commit()
            self.react()
            if not (self.deferred or self.awake):
                return

    def commit(self) -> None:
        deferred, self.deferred = self.deferred, []
        self.evaluations.work += len(deferred) // 2
        for store in deferred:
            self.store(*store)

    def execute(self, number: int) -> None:
        process, values = self.processes[number], self.values
        if process.is_assignment:
            self.run(process.body, 0)
            return
        results = self._own if number in self.changed else self._shared
        if number not in results:
            results[number] = self.evaluations.key(process.reads.union(process.writes)), {}
        key, known = results[number]
        self.evaluations.work += 2
        if key is None or (context := key(values)) not in known:
            before, waiting, awake = [values[v] for v in process.writes], len(self.deferred), self.awake
            self.run(process.body, 0)
            # A value that is overwritten before the block ends wakes nobody.
            self.awake = awake
            changes = [(v, values[v]) for v, old in zip(process.writes, before, strict=True) if values[v] != old]
            if key is not None:
                known[context] = changes, self.deferred[waiting:]
        else:
            changes, deferred = known[context]
            self.deferred += deferred
        for variable, value in changes:
            values[variable] = value
            self.awake |= self.readers[variable] & ~(1 << number)

    def run(self, actions: Sequence[Action], why: int) -> str | None:
        """Run the actions, and return the label of a jump out of them."""
        for action in actions:
            if type(action) is StatementInstance:
                outcome, bits, because = self.evaluate(action, why)
                if bits is None:
                    continue
                if action.deferred or (self.change.deferred and action.statement == self.change.statement):
                    self.deferred.append((outcome, bits, because))
                else:
                    self.store(outcome, bits, because)
            elif (label := self._control(action, why)) is not None:
                return label
        return None

    def evaluate(self, site: StatementInstance, why: int) -> tuple[Evaluation, str | None, int]:
        change = self.change
        if site.statement != change.statement:
            outcome = self.evaluations.of(site, self.values)
            return outcome, outcome.bits, why
        outcome = self.evaluations.of(change.sites.get(site, site), self.values)
        if change.value and (change.use is None or self.evaluations.is_use(change.use, site, outcome, self.values)):
            bits = change.value(outcome.bits)
            return outcome, bits and four_state.resized(bits, len(outcome.bits)), why
        return outcome, outcome.bits, why

    def store(self, outcome: Evaluation, bits: str, why: int) -> None:
        values = self.values
        for variable, start, end, offset in outcome.stores:
            old = values[variable]
            new = old[:start] + bits[offset : offset + end - start] + old[end:]
            if new != old:
                values[variable] = new
                self.awake |= self.readers[variable]

    def passed_over(self, variables: Sequence[int], why: int) -> None:
        """Note that a branch has chosen, and so decided whether these variables are written."""

    def _control(self, action: Action, why: int) -> str | None:
        if type(action) is Branch:
            for site, body in action.arms:
                if site is not None:
                    _, bits, why = self.evaluate(site, why)
                    if bits != "1":
                        continue
                self.passed_over(action.written, why)
                return self.run(body, why)
            return None
        if type(action) is Loop:
            count = 0
            while (test := self.evaluate(action.condition, why))[1] == "1":
                self.evaluations.iterate(count := count + 1)
                if (label := self.run(action.body, test[2])) is not None:
                    return label
            self.passed_over(action.written, test[2])
            return None
        if type(action) is Block:
            label = self.run(action.body, why)
            return None if label == action.label else label
        return getattr(action, "label", None)

    def _propagate(self) -> None:
        """Run the due processes, in sweeps over the processes' order. A loop that oscillates is left as it stands."""
        for _ in range(_MAX_ROUNDS):
            number = 0
            while ahead := self.awake >> number:
                number += (ahead & -ahead).bit_length()
                self.awake ^= 1 << (number - 1)
                self.execute(number - 1)
            self.evaluations.spend(1)
            if not self.awake:
                return
        self.awake = 0


def _fires(edge: Edge, before: str, after: str) -> bool:
    old, new = before[edge.offset], after[edge.offset]
    return old != new and (old == "0" or new == "1" if edge.rising else old == "1" or new == "0")
