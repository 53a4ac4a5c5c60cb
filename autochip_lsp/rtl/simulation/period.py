"""Noticing that a simulation only repeats itself."""

from collections import defaultdict
from operator import itemgetter
from typing import Any, NamedTuple

from autochip_lsp.rtl.ir import expression
from autochip_lsp.rtl.ir.netlist import StatementInstance, TaskStep, actions_in
from autochip_lsp.rtl.ir.program import NOW, SYSTEM
from autochip_lsp.rtl.simulation.kernel import Kernel
from autochip_lsp.rtl.simulation.model import CompiledTest

_PRINTS = ("$display", "$write", "$strobe", "$monitor", "$fdisplay", "$fwrite", "$info", "$warning", "$error")


class Period(NamedTuple):
    """From `start` on, all that decides the course of the test repeats after `length` ticks."""

    start: int
    length: int
    interruption: int | None
    """The time of the first delay that is still running, such as a watchdog's. With none, the test never ends."""
    variables: list[int]
    """Those that decide its course."""


class Deciding:
    """Finds the variables that can affect the course of a test, given which parts of the testbench still run.

    A count of cycles that is only printed is not one, nor is a result that the testbench is not yet looking at.
    """

    def __init__(self, model: CompiledTest) -> None:
        self.model, program = model, model.program
        self._always = [event.site for process, event in program.triggers.items() if process in program.bench]
        self._by_mark: dict[int, list[StatementInstance]] = defaultdict(list)
        self._known: dict[object, list[int]] = {}
        steps = (a for p in program.circuit.processes for a in actions_in(p.body) if isinstance(a, TaskStep))
        roots = [step.site for step in steps if not (step.op == "system" and step.detail.startswith(_PRINTS))]
        self._always += [site for site in roots if program.in_design(site.statement)]
        roots += [site for site in program.guards if not site.written and site.value.op != "list"]
        for site in (site for site in roots if not program.in_design(site.statement)):
            self._by_mark[model.code.marks.get(site, -1)].append(site)
        self.mask = sum(1 << 8 * mark for mark in self._by_mark if mark >= 0)
        """The arms that matter, in the form of `Kernel.lap`."""

    def variables(self, arms: int, waits: frozenset[int]) -> list[int]:
        if (arms, waits) not in self._known:
            active = [s for mark, sites in self._by_mark.items() if mark < 0 or arms >> 8 * mark & 1 for s in sites]
            sites = self.model.program.cone([*self._always, *active, *(self.model.waits[n].site for n in waits)])
            written = (expression.variable_of(place) for site in sites for place in site.written)
            self._known[arms, waits] = sorted({SYSTEM, *written, *(number for site in sites for number in site.reads)})
        return self._known[arms, waits]


class PeriodFinder:
    """Brent's search for a cycle, among the states that a kernel is in whenever `look` is called."""

    def __init__(self, kernel: Kernel, deciding: Deciding, patience: int = 4) -> None:
        self.kernel, self.deciding = kernel, deciding
        self._looks, self._next = 0, patience
        self._read: Any = None
        self._values: Any = None
        kernel.lap()

    def look(self) -> Period | None:
        kernel = self.kernel
        if self._values is not None and self._read(kernel.values) == self._values and (period := self._compared()):
            return period
        self._looks += 1
        if self._looks >= self._next:
            self._next, self._waiting = 2 * self._looks + 2, self._waiting_now()
            self._arms = kernel.lap() & self.deciding.mask
            waits = frozenset(block for threads in self._waiting.values() for block, _ in threads)
            self._variables = self.deciding.variables(self._arms, waits)
            self._read = itemgetter(SYSTEM, *(n for n in self._variables if type(kernel.values[n]) is not dict))
            self._memories = {n: dict(kernel.values[n]) for n in self._variables if type(kernel.values[n]) is dict}
            self._values, self._time, self._timers = self._read(kernel.values), kernel.values[NOW], list(kernel.timers)
        return None

    def _waiting_now(self) -> dict[int, list[Any]]:
        return {watcher: list(threads) for watcher, threads in self.kernel.waiting.items() if threads}

    def _compared(self) -> Period | None:
        kernel, now = self.kernel, self.kernel.values[NOW]
        running = [timer for timer in kernel.timers if timer in self._timers]
        if not kernel.timers_repeat(self._timers, self._time) or self._waiting != self._waiting_now():
            return None
        others = int.from_bytes(kernel.recent, "little") & self.deciding.mask & ~self._arms
        if others or any(kernel.values[number] != words for number, words in self._memories.items()):
            return None
        return Period(self._time, now - self._time, min((timer[0] for timer in running), default=None), self._variables)
