"""Running a model: the event queue, stores, printing, and checkpoints."""

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from heapq import heapify, heappop, heappush
from typing import Any, NamedTuple, Protocol

from autochip_lsp.rtl.ir.program import DUE, NOW, SYSTEM, WORK, WORK_LIMIT
from autochip_lsp.rtl.simulation.model import CompiledTest
from autochip_lsp.rtl.simulation.system_tasks import FINISHING, SystemFunctions, SystemState, monitored, printed_by
from autochip_lsp.rtl.simulation.values import Unknown, Value, from_digits, two_state

Node = Any
"""A node of the trace, as `statement_code` describes it, or None."""
Thread = tuple[int, tuple[int, ...]]
UNWRITTEN = -2
"""In place of a node's site: the variable, whose number follows as the time, has not been written."""

_INSTANT_WORK = 3_000_000
_RUN_COST = 4
_STEP_COST = 12


class Runaway(Exception):
    """Time stood still for too long. The argument is the statement of the loop that ran, or -1."""


class Leave(Exception):
    """A jump out of the block whose label is the argument."""


class Stop(Exception):
    """Ends a run in the middle of a time step."""


class Listener(Protocol):
    def checked(self, site: int, failed: bool, node: Node) -> None: ...

    def printed(self, line: str, site: int, nodes: Sequence[Node]) -> None: ...


class Checkpoint(NamedTuple):
    """All of a simulation's state between two time steps."""

    values: list[Any]
    timers: list[tuple[int, int, int, Any]]
    waiting: dict[int, list[Thread]]
    levels: dict[int, Value]
    joins: dict[int, int]
    covered: int
    line: str
    monitor: Any

    @property
    def time(self) -> int:
        return int(self.values[NOW])

    @property
    def work(self) -> int:
        return int(self.values[WORK])


class Kernel:
    """Where the testbench and the design wake at one edge, `design_first` says which of them runs first."""

    def __init__(
        self, model: CompiledTest, functions: SystemFunctions, listener: Listener, design_first: bool = True
    ) -> None:
        self.model, self.functions, self.listener, self.design_first = model, functions, listener, design_first
        self.variables = model.program.circuit.variables
        self.memories = [number for number, variable in enumerate(self.variables) if variable.word > 1]
        self.values: list[Any] = []
        self.causes: list[Any] = []
        self.conditions: list[Node] = [None] * len(model.sites)
        self.recent = bytearray(len(model.sites))
        """1 at the first site of each arm that has run since the last `lap`."""
        self.muted: Collection[int] = ()
        """The sites whose printing is left out."""
        self.effects = 0
        """A count of the system tasks that ran, and of the words of memories that changed."""
        self._earlier = 0
        self.timers: list[tuple[int, int, int, Any]] = []
        self.waiting: dict[int, list[Thread]] = defaultdict(list)
        self.finished = False
        self._levels: dict[int, Value] = {}
        self._joins: dict[int, int] = {}
        self._design: list[Thread] = []
        self._bench: list[Thread] = []
        self._deferred: list[Any] = []
        self._results: list[Node] = []
        self._strobes: list[tuple[str, int, Callable[[], Any]]] = []
        self._monitor: Any = None
        self._line, self._line_causes, self._order = "", list[Node](), 0
        model.names |= {
            "v": self.values, "t": self.causes, "C": self.conditions, "E": self.recent, "W": self.waiting,
            "S": self._levels, "J": self._joins, "A": self._design, "Q": self._bench, "F": defaultdict(lambda: None),
            "Runaway": Runaway, "Leave": Leave, "defer": self._deferred.append, "later": self._later,
            "store": self._store, "store_words": self._store_words, "disable": self._disable,
            "check": lambda *outcome: None if self.finished else self.listener.checked(*outcome), "system_task": self._task,
            "system_function": self._function, "postpone": self._postpone, "decided": self._decided,
            "results": self._results, "returned": self._returned, "word_cause": self._word_cause,
        }  # fmt: skip

    def start(self) -> None:
        """Go to the start of time 0. Initial values make no edge."""
        model, unset = self.model, [from_digits(one.initial * min(one.width, 1 << 16)) for one in self.variables]
        values: list[Any] = [
            {} if variable.word > 1 else value for variable, value in zip(self.variables, unset, strict=True)
        ]
        values[SYSTEM], values[WORK_LIMIT] = SystemState(), _INSTANT_WORK
        self.restore(Checkpoint(values, [], {}, {}, {}, 0, "", None))
        logic, blocks = model.names["L"], model.names["B"]
        for process, position in model.logic.items():
            if process.once:
                logic[position]()
        for process in model.initialisers:
            blocks[model.entry(process)](())
        self.values[DUE] = (1 << len(logic) - 1) - 1
        self._settle()
        self._design.clear()
        self._bench[:] = [(entry, ()) for entry in model.starts]

    @property
    def covered(self) -> int:
        """The arms that have run, with a byte for each site."""
        return self._earlier | int.from_bytes(self.recent, "little")

    def lap(self) -> int:
        """Return the arms that have run since the last call."""
        arms = int.from_bytes(self.recent, "little")
        self.recent[:], self._earlier = bytes(len(self.recent)), self._earlier | arms
        return arms

    def timers_repeat(self, earlier: list[Any], then: int) -> bool:
        """Return True if the delays that began since a time have as long to run as those that ended had then."""
        before, after = (
            [(time - origin, *rest) for time, _, *rest in sorted(one for one in timers if one not in others)]
            for origin, timers, others in ((then, earlier, self.timers), (self.values[NOW], self.timers, earlier))
        )
        return before == after and self.values[NOW] > then

    def size(self) -> int:
        """Return the work of taking a checkpoint or going back to one."""
        return (len(self.values) + sum(len(self.values[number]) for number in self.memories)) // 2

    def checkpoint(self) -> Checkpoint:
        waiting = {watcher: list(threads) for watcher, threads in self.waiting.items() if threads}
        copies = self._copied(self.values), list(self.timers), waiting, dict(self._levels), dict(self._joins)
        return Checkpoint(*copies, self.covered, self._line, self._monitor)

    def restore(self, state: Checkpoint, due: int = 0) -> None:
        """Go back to a checkpoint, and have the logic in the mask `due` run again."""
        self.values[:], self.timers[:] = self._copied(state.values), state.timers
        self.recent[:], self._earlier = bytes(len(self.recent)), state.covered
        for own, saved in ((self._levels, state.levels), (self._joins, state.joins)):
            own.clear()
            own.update(saved)
        for queue in (self.waiting, self._design, self._bench, self._deferred, self._strobes, self._line_causes):
            queue.clear()
        self.waiting.update((watcher, list(threads)) for watcher, threads in state.waiting.items())
        self._line, self._monitor, self.finished = state.line, state.monitor, False
        self._order = max((timer[1] for timer in self.timers), default=0)
        self.values[DUE] |= due
        if self.model.traced:
            self.causes[:] = [{} if type(v) is dict else self._unwritten(n, v) for n, v in enumerate(self.values)]
            for readers in self.model.pure_readers:
                self.values[DUE] |= readers
            self.values[DUE] |= sum(1 << n - 1 for process, n in self.model.logic.items() if process.once)

    def run(self, work: float, until: float = float("inf")) -> bool:
        """Simulate at least one time step, and until this much work is done or time `until` has passed.

        Return False once the simulation has ended.
        """
        values, timers, bench, deferred = self.values, self.timers, self._bench, self._deferred
        while True:
            if not (values[DUE] or bench):
                if not timers or timers[0][0] > until:
                    return bool(timers)
                now = values[NOW] = timers[0][0]
                while timers and timers[0][0] == now:
                    _, _, block, rest = heappop(timers)
                    if block < 0:
                        deferred.append(rest)
                    else:
                        bench.append((block, rest))
            values[WORK_LIMIT] = values[WORK] + _INSTANT_WORK
            self._step()
            if self._strobes or self._monitor:
                self._postponed()
            if self.finished or not timers:
                self._print("\n" if self._line else "", -1, None)
                return False
            if values[WORK] >= work:
                return True

    def _step(self) -> None:
        """Run all that happens at the present time."""
        values, blocks, readers = self.values, self.model.names["B"], self.model.readers
        bench, deferred, timers, work = self._bench, self._deferred, self.timers, _STEP_COST
        first, second = (self._design, bench) if self.design_first else (bench, self._design)
        while True:
            if values[DUE]:
                self._settle()
            if queue := first or second:
                threads = queue[:]
                queue.clear()
                for thread in threads:
                    following: Any = thread
                    while following and work < _INSTANT_WORK:
                        following, work = blocks[following[0]](following[1]), work + _RUN_COST
            elif timers and timers[0][0] == values[NOW] and timers[0][2] >= 0:
                bench.append(heappop(timers)[2:])
            elif deferred:
                for variable, value, how in deferred:
                    if how is None:
                        if values[variable] != value:
                            values[variable] = value
                            values[DUE] |= readers[variable]
                    elif type(how) is not int:
                        self._store(variable, *how)
                    elif values[variable].get(how) != value:
                        values[variable][how] = value
                        self.effects += 1
                        values[DUE] |= readers[variable]
                deferred.clear()
            else:
                values[WORK] += work
                return
            if work >= _INSTANT_WORK or values[WORK] > values[WORK_LIMIT]:
                raise Runaway(-1)

    def _settle(self) -> None:
        values, logic = self.values, self.model.names["L"]
        for count in range(20 * len(logic) + 2000):
            if not (due := values[DUE]):
                values[WORK] += count * _RUN_COST
                return
            lowest = due & -due
            values[DUE] = due ^ lowest
            logic[lowest.bit_length()]()
        raise Runaway(-1)

    def _copied(self, values: Sequence[Any]) -> list[Any]:
        copy = list(values)
        for number in self.memories:
            copy[number] = dict(copy[number])
        return copy

    def _later(self, ticks: Value, block: int, rest: Any) -> None:
        self._order += 1
        heappush(self.timers, (self.values[NOW] + two_state(ticks), self._order, block, rest))

    def _store(self, number: int, value: Value, kept: int, key: Value, node: Node, position: int = 0) -> None:
        """Store into part of a variable, or into a word of a memory."""
        values, variable = self.values, self.variables[number]
        holder, slot = (values, number) if key is None else (values[number], key)
        if key is not None and (type(key) is Unknown or not 0 <= key * variable.word < variable.width):
            return
        old = holder[slot] if key is None or key in holder else from_digits(variable.initial * variable.word)
        holder[slot] = new = old & kept | value if kept else value
        values[WORK] += 2 * _RUN_COST
        if new != old:
            self.effects += key is not None
            values[DUE] |= self.model.readers[number]
        if node is not None:
            causes: Any = self.causes if key is None else self.causes[number]
            causes[slot] = _with_parts(node, kept, causes[slot] if key is None else causes.get(slot)) if kept else node
            values[DUE] |= self.model.pure_readers[number] >> position << position

    def _store_words(self, number: int, value: Value, first: Value, count: int, node: Node, deferred: bool) -> None:
        word = self.variables[number].word
        for offset in range(count):
            how = value >> (count - 1 - offset) * word & (1 << word) - 1, 0, first + offset, node
            if deferred:
                self._deferred.append((number, 0, how))
            else:
                self._store(number, *how, len(self.model.logic))

    def _disable(self, target: str | tuple[int, ...], block: int, stack: tuple[int, ...]) -> Thread | None:
        """End the threads in a named block, or those of some forks. Return where the caller goes on, if it does."""
        inside = self.model.named.get(target, range(0)) if isinstance(target, str) else target
        exits: dict[Thread, None] = {}

        def goes_on(block: int, stack: Any) -> bool:
            depth = next((n for n, one in enumerate((*stack, block)) if one in inside), None) if block >= 0 else None
            if depth is not None and isinstance(inside, range):
                exits[inside.start - 1, stack[:depth]] = None
            return depth is None

        for queue in (self._bench, *self.waiting.values()):
            queue[:] = [thread for thread in queue if goes_on(*thread)]
        self.timers[:] = [timer for timer in self.timers if goes_on(*timer[2:])]
        heapify(self.timers)
        survives = goes_on(block, stack)
        self._bench += exits
        return (block, stack) if survives else None

    def _function(self, name: str, *operands: Any) -> Value:
        self.values[WORK] += 10 * _RUN_COST
        self.values[SYSTEM], result = self.functions.call(self.values[SYSTEM], name, operands)
        return result

    def _task(self, name: str, site: int, operands: Sequence[Any], node: Node) -> None:
        self.effects += 1
        if site in self.muted or self.finished:
            return
        self.values[WORK] += 30 * _RUN_COST * (len(operands) + 1)
        if name.startswith("$readmem"):
            self._read_memory(name, node, *operands)
        elif (text := printed_by(name, operands)) is not None:
            self._print(text, site, node)
        self.finished |= name in FINISHING

    def _postpone(self, name: str, site: int, operands: Callable[[], Any]) -> None:
        if name.startswith("$strobe"):
            self._strobes.append((name, site, operands))
        elif name not in ("$monitoron", "$monitoroff"):
            self._monitor = name, site, operands, None

    def _postponed(self) -> None:
        for name, site, operands in self._strobes:
            self._task(name, site, *operands())
        self._strobes.clear()
        if self._monitor:
            name, site, operands, before = self._monitor
            given, node = operands()
            if (now := monitored(self.model.sites[site].value.parts, given)) != before:
                self._monitor = name, site, operands, now
                self._task(name, site, given, node)

    def _print(self, text: str, site: int, node: Node) -> None:
        *lines, self._line = (self._line[-2000:] + text).split("\n")
        self._line_causes += [node] if node else []
        for line in lines:
            self.listener.printed(line, site, self._line_causes[-40:])
        if lines:
            self._line_causes.clear()

    def _read_memory(self, name: str, node: Node, number: int, *operands: Any) -> None:
        if number not in self.memories:
            return
        self.values[number].update(words := self.functions.words_read(name, self.variables[number].word, *operands))
        self.values[WORK] += 5 * len(words)
        self.values[DUE] |= self.model.readers[number]
        if node is not None:
            self.causes[number] = {"file": node}

    def _decided(self, node: Node) -> Value:
        self.conditions[node[0]] = node
        return node[2]

    def _returned(self) -> list[Node]:
        results = self._results[:]
        self._results.clear()
        return results

    def _word_cause(self, number: int, key: Value) -> Node:
        causes = self.causes[number]
        if key in causes or key in self.values[number]:
            return causes.get(key) or causes.get("file")
        return (UNWRITTEN, number, Unknown(0, 1), causes.get("file"))

    def _unwritten(self, number: int, value: Value) -> Node:
        return (UNWRITTEN, number, value, None) if type(value) is Unknown else None


def _with_parts(node: Node, kept: int, old: Node) -> Node:
    """Return the node of a variable of which `node` wrote all but the `kept` bits.

    Its value is, for each earlier store that still shows, the mask of its bits. A store that is all overwritten goes.
    """
    is_group = old is not None and old[0] == -1 and type(old[2]) is tuple
    pairs = zip(old[2], old[4:], strict=True) if is_group else [(-1, old)]
    left = [(mask & kept, cause) for mask, cause in pairs if mask & kept and cause and cause[0] != UNWRITTEN]
    return (-1, 0, (~kept, *(mask for mask, _ in left)), None, node, *(cause for _, cause in left))
