"""Running a circuit's processes, as they are or with one statement changed."""

from collections import deque
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from operator import itemgetter
from typing import NamedTuple

from autochip_lsp.explain import logic
from autochip_lsp.explain.circuit import Action, Block, Branch, Circuit, Edge, Loop, Process, Reads, Site, Span

_MAX_USES = 20_000
_MAX_REMEMBERED_BITS = 2048
_MAX_ROUNDS = 50
_EVALUATION_COST = 6


class OutOfWork(Exception):
    """The replay has done all that it may."""


class Outcome(NamedTuple):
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


@dataclass(frozen=True)
class Change:
    """Something else that one statement might have done."""

    statement: int
    use: int | None = None
    """The only use that changes; by default all do."""
    value: Callable[[str], str | None] | None = None
    """From the value computed to the value used. None leaves the target as it was."""
    other_timing: bool = False
    """Blocking in place of non-blocking, or the reverse."""
    edges: tuple[Edge, ...] | None = None
    """For an event: the process's edges; with none, it wakes for all that it reads."""
    zeroed: bool = False
    """For a declaration: registers start at 0."""


class Evaluations:
    """Each site's outcomes, shared by all replays of one circuit. Designs repeat themselves, so most are looked up."""

    def __init__(self, circuit: Circuit) -> None:
        self.circuit = circuit
        self.uses: list[Use] = []
        self.work = 0
        self.limit = 0
        self._numbers: dict[Use, int] = {}
        self._known: dict[Site, tuple[Callable[[Sequence[str]], object], dict[object, Outcome]]] = {}
        self._wide = {
            s for s in circuit.sites if sum(circuit.variables[v].width for v in s.reads) > _MAX_REMEMBERED_BITS
        }
        for site in circuit.sites:
            self._known[site] = (itemgetter(*site.reads) if site.reads and site not in self._wide else len, {})

    def of(self, site: Site, values: Sequence[str]) -> Outcome:
        self.work += 1
        if self.work > self.limit:
            raise OutOfWork
        context, known = self._known[site]
        outcome = known.get(key := context(values))
        if outcome is None:
            outcome = self._evaluate(site, values)
            if site not in self._wide:
                known[key] = outcome
        return outcome

    def _evaluate(self, site: Site, values: Sequence[str]) -> Outcome:
        reads, stores, offset = Reads(), [], 0
        bits = site.compute(values, reads)
        for variable, locate, width in site.targets:
            start, size = locate(values, reads), len(values[variable])
            if start is not None and -width < start < size:
                stores.append((variable, max(start, 0), min(start + width, size), offset + max(-start, 0)))
            offset += width
        bits = logic.resized(bits, offset) if offset else bits
        self.work += _EVALUATION_COST + len(reads.live) + sum(len(values[store[0]]) for store in stores) // 256
        context = tuple([values[variable][start:end] for variable, start, end in reads.live + reads.masked])
        use = Use(site.statement, context, bits, site.targets[0].variable if site.targets else None)
        if len(self.uses) >= _MAX_USES and use not in self._numbers:
            use = Use(site.statement, (), "", None)
        return Outcome(self.number(use), bits, reads.live, stores)

    def number(self, use: Use) -> int:
        if use not in self._numbers:
            self._numbers[use] = len(self.uses)
            self.uses.append(use)
        return self._numbers[use]


class Machine:
    """Delays are ignored. `why` is a set of uses as a bit mask; only `Tracer` gives it a meaning."""

    def __init__(self, evaluations: Evaluations, change: Change | None = None) -> None:
        circuit = evaluations.circuit
        self.evaluations, self.circuit = evaluations, circuit
        self.change = change or Change(-1)
        self.values = [variable.initial * variable.width for variable in circuit.variables]
        self.deferred: list[tuple[Outcome, str, int]] = []
        self.readers: list[list[Process]] = [[] for _ in circuit.variables]
        self.clocked: list[tuple[Process, tuple[Edge, ...]]] = []
        self.awake: deque[Process] = deque()
        self.queued: set[Process] = set()
        for process in circuit.processes:
            edges, listed = process.edges, process.listed
            if process.event == self.change.statement and self.change.edges is not None:
                edges, listed = self.change.edges, None
            if edges:
                self.clocked.append((process, edges))
            elif not process.once:
                for variable in process.reads if listed is None else listed:
                    self.readers[variable].append(process)
        self.triggers = sorted({edge.variable for _, edges in self.clocked for edge in edges})
        self.levels: dict[int, str] = {}
        evaluations.work += len(circuit.processes) // 2

    def start(self, values: Iterable[tuple[Span, str]]) -> None:
        """Begin with the initial values, overridden by recorded ones, and with no edge."""
        for number, variable in enumerate(self.circuit.variables if self.change.zeroed else ()):
            if variable.clocked:
                self.values[number] = "0" * variable.width
        for process in self.circuit.processes:
            if process.once:
                self.run(process.body, 0)
        self.commit()
        self.set(values)
        self.wake(p for p in self.circuit.processes if not (p.once or p.edges or p.listed))
        self._propagate()
        self.resume(self.values)

    def resume(self, values: Sequence[str]) -> None:
        """Go on from the values of a settled circuit."""
        self.values = list(values)
        self.levels = {variable: values[variable] for variable in self.triggers}

    def set(self, values: Iterable[tuple[Span, str]]) -> None:
        for (variable, start, end), bits in values:
            old = self.values[variable]
            if old[start:end] != bits:
                self.values[variable] = old[:start] + bits + old[end:]
                self.wake(self.readers[variable])

    def wake(self, processes: Iterable[Process]) -> None:
        for process in processes:
            if process not in self.queued:
                self.queued.add(process)
                self.awake.append(process)

    def react(self) -> None:
        """Run what is awake and what its edges trigger, but leave non-blocking assignments for later."""
        self._propagate()
        values, levels = self.values, self.levels
        moved = {v: levels[v] for v in self.triggers if values[v] != levels[v]}
        if moved:
            levels.update((variable, values[variable]) for variable in moved)
            fired = [p for p, edges in self.clocked if any(self._fires(edge, moved) for edge in edges)]
            if fired and self.deferred:
                self.commit()
                self._propagate()
            for process in fired:
                self.execute(process)

    def settle(self) -> None:
        """To the end of the time step."""
        for _ in range(_MAX_ROUNDS):
            self.commit()
            self.react()
            if not (self.deferred or self.awake):
                return

    def commit(self) -> None:
        if self.deferred:
            deferred, self.deferred = self.deferred, []
            written = list({store[0]: None for outcome, _, _ in deferred for store in outcome.stores})
            before = self.state_of(written)
            for outcome, bits, why in deferred:
                self.store(outcome, bits, why)
            self._wake_changed(written, before)

    def execute(self, process: Process) -> bool:
        """Returns whether it changed anything at once."""
        before = self.state_of(process.writes)
        self.run(process.body, self.cause(process))
        return self._wake_changed(process.writes, before)

    def run(self, actions: Sequence[Action], why: int) -> str | None:
        """Returns the label of a jump out of these actions."""
        for action in actions:
            if type(action) is Site:
                outcome, bits, because = self.evaluate(action, why)
                if bits is None:
                    continue
                if action.deferred != (action.statement == self.change.statement and self.change.other_timing):
                    self.deferred.append((outcome, bits, because))
                else:
                    self.store(outcome, bits, because)
            elif (label := self._control(action, why)) is not None:
                return label
        return None

    def evaluate(self, site: Site, why: int) -> tuple[Outcome, str | None, int]:
        outcome, change = self.evaluations.of(site, self.values), self.change
        if site.statement == change.statement and change.value and change.use in (None, outcome.use):
            bits = change.value(outcome.bits)
            return outcome, bits and logic.resized(bits, len(outcome.bits)), why
        return outcome, outcome.bits, why

    def store(self, outcome: Outcome, bits: str, why: int) -> None:
        values = self.values
        for variable, start, end, offset in outcome.stores:
            old = values[variable]
            values[variable] = old[:start] + bits[offset : offset + end - start] + old[end:]

    def state_of(self, variables: Sequence[int]) -> Sequence[object]:
        """What has to change for a variable's readers to wake."""
        return [self.values[variable] for variable in variables]

    def cause(self, process: Process) -> int:
        return 0

    def passed_over(self, variables: Sequence[int], why: int) -> None:
        """A branch has chosen, and so decided whether these variables are written."""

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
            while (test := self.evaluate(action.condition, why))[1] == "1":
                if (label := self.run(action.body, test[2])) is not None:
                    return label
            self.passed_over(action.written, test[2])
            return None
        if type(action) is Block:
            label = self.run(action.body, why)
            return None if label == action.label else label
        return getattr(action, "label", None)

    def _propagate(self) -> None:
        while self.awake:
            process = self.awake.popleft()
            changed = self.execute(process)
            self.queued.discard(process)
            # Unlike an `always` block, a continuous assignment is woken by its own result.
            if changed and len(process.body) == 1 and type(process.body[0]) is Site:
                self.wake([process] if not process.reads.isdisjoint(process.writes) else [])

    def _wake_changed(self, variables: Sequence[int], before: Sequence[object]) -> bool:
        after = self.state_of(variables)
        if after == before:
            return False
        for variable, old, new in zip(variables, before, after, strict=True):
            if old != new:
                self.wake(self.readers[variable])
        return True

    def _fires(self, edge: Edge, moved: dict[int, str]) -> bool:
        if edge.variable not in moved:
            return False
        old, new = moved[edge.variable][edge.offset], self.values[edge.variable][edge.offset]
        low, high = "01" if edge.rising else "10"
        return old != new and (old == low or new == high)
