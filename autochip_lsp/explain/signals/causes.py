"""Why a signal had its value: the statements that led to it, from a traced run of our model of the test."""

import contextlib
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from autochip_lsp.cancel import Cancel
from autochip_lsp.design.project import Project
from autochip_lsp.explain.signals.names import NamedSignal, shown
from autochip_lsp.rtl.ir import expression
from autochip_lsp.rtl.ir.lower_test import TooLarge, elaborate_test, read_program
from autochip_lsp.rtl.ir.netlist import StatementInstance
from autochip_lsp.rtl.ir.program import NOW, WORK, WholeTest
from autochip_lsp.rtl.simulation.kernel import UNWRITTEN, Kernel, Node, Runaway
from autochip_lsp.rtl.simulation.model import CompiledTest
from autochip_lsp.rtl.simulation.system_tasks import functions_for
from autochip_lsp.rtl.simulation.values import from_digits, to_digits
from autochip_lsp.text.diagnostic import Place
from autochip_lsp.verilog import scanner

_MOST_WORK = 80_000_000
_TRACED_WORK = 1_500_000
_SLICE = 50_000
_OTHER_WRITERS = 6


@dataclass
class CauseTree:
    """A statement that ran, and those that decided or fed it."""

    kind: str
    signal: str
    value: str
    time: float
    place: Place
    text: str
    causes: list["CauseTree"] = field(default_factory=list)

    def flattened(self, depth: int = 0) -> Iterator[tuple[int, "CauseTree"]]:
        yield depth, self
        for cause in self.causes:
            yield from cause.flattened(depth + 1)


@dataclass(frozen=True)
class Causes:
    trees: Sequence[CauseTree] = ()
    """One for each statement that gave the signal some of its bits."""
    other_writers: Sequence[Place] = ()
    note: str = ""


class _Deaf:
    def checked(self, site: int, failed: bool, node: Node) -> None: ...

    def printed(self, line: str, site: int, nodes: Sequence[Node]) -> None: ...


def causes_of(project: Project, signal: NamedSignal, time: float, bits: str, count: int, cancel: Cancel) -> Causes:
    """Return the nearest `count` causes. `bits` is the simulator's value, which the model must reproduce."""
    files = project.files()
    try:
        program = read_program(project, elaborate_test(project, files), cancel=cancel)
    except TooLarge:
        return Causes(note="The test is too large to trace.")
    name = signal.path.removeprefix(f"{project.tops[0]}.")
    number = next((n for n, variable in enumerate(program.circuit.variables) if variable.name == name), None)
    if number is None:
        return Causes(note="Nothing that can be traced reads or writes it.")
    note = "The trace does not reproduce the simulator's value, so it is not shown."
    # A testbench may race with the design at a clock edge, so both orders are tried.
    for design_first in (True, False):
        if (kernel := _traced(project, program, round(time * program.unit), design_first, cancel)) is None:
            note = "That time is too far into the run to trace."
            break
        value, node = _state(kernel, number, signal)
        if value == bits:
            reader = _TreeReader(kernel, project)
            trees = reader.trees(node, count)
            places = dict.fromkeys(reader.place(site.statement) for site in program.writers.get(number, ()))
            return Causes(trees, [p for p in places if all(p != tree.place for tree in trees)][:_OTHER_WRITERS])
    return Causes(note=note)


def _traced(project: Project, program: WholeTest, ticks: int, design_first: bool, cancel: Cancel) -> Kernel | None:
    """Return the model at that time, with the last part of the run traced. None if that takes too much work."""
    functions = functions_for(project)
    quick, traced = (Kernel(CompiledTest(program, traced=on), functions, _Deaf(), design_first) for on in (False, True))
    checkpoints = deque[Any]([None, None], maxlen=2)
    with contextlib.suppress(Runaway):
        quick.start()
        due = _TRACED_WORK
        for work in _slices(quick, ticks, cancel):
            if work > _MOST_WORK:
                return None
            if work >= due:
                checkpoints.append(quick.checkpoint())
                due = work + _TRACED_WORK
    with contextlib.suppress(Runaway):
        traced.restore(checkpoints[0]) if checkpoints[0] else traced.start()
        deque(_slices(traced, ticks, cancel), maxlen=0)
    return traced


def _slices(kernel: Kernel, ticks: int, cancel: Cancel) -> Iterator[int]:
    """Run until that time has settled, and yield the work done now and then."""
    while kernel.run(kernel.values[WORK] + _SLICE, ticks) and kernel.timers[0][0] <= ticks:
        cancel.check()
        yield kernel.values[WORK]


def _state(kernel: Kernel, number: int, signal: NamedSignal) -> tuple[str, Node]:
    """Return the signal's bits, and the node that last wrote them."""
    variable, value, node = kernel.variables[number], kernel.values[number], kernel.causes[number]
    if signal.words and signal.word is not None:
        key = signal.words.index(signal.word)
        value, node = value.get(key, from_digits(variable.initial * variable.word)), node.get(key) or node.get("file")
        return to_digits(value, variable.word), node
    digits = to_digits(value, variable.width)
    first = abs(signal.part[0] - signal.bits[0]) if signal.part else 0
    return digits[first : first + signal.width], node


class _TreeReader:
    def __init__(self, kernel: Kernel, project: Project) -> None:
        self._sites, self._program, self._project = kernel.model.sites, kernel.model.program, project
        self._circuit, self._texts, self._now = self._program.circuit, project.files().texts, kernel.values[NOW]

    def trees(self, node: Node, count: int) -> list[CauseTree]:
        """Return the causes of a node, nearest first. A statement that ran several times in one step is there once."""
        roots: list[CauseTree] = []
        waiting, seen = deque([(roots, [node])]), set[tuple[int, int]]()
        while waiting and count > 0:
            siblings, nodes = waiting.popleft()
            for cause in self._telling(nodes, seen):
                if (count := count - 1) < 0:
                    break
                siblings.append(tree := self._tree(cause))
                if tree.kind in ("assignment", "condition"):
                    waiting.append((tree.causes, [*cause[4:], cause[3]]))
        return roots

    def place(self, number: int) -> Place:
        statement = self._circuit.statements[number]
        return self._project.visible(
            Place.of_span(statement.path, self._texts[statement.path], statement.start, statement.end)
        )

    def _telling(self, nodes: list[Node], seen: set[tuple[int, int]]) -> Iterator[Node]:
        """Yield these nodes, with what lies behind each that tells nothing in its place."""
        waiting, passed = nodes[::-1], set[int]()
        while waiting:
            if (node := waiting.pop()) is None or id(node) in passed:
                continue
            passed.add(id(node))
            if node[0] == -1 or (node[0] >= 0 and self._is_plumbing(self._sites[node[0]])):
                waiting += reversed([*node[4:], node[3]])
            elif node[:2] not in seen:
                seen.add(node[:2])
                yield node

    def _is_plumbing(self, site: StatementInstance) -> bool:
        """Return True for a parameter, a clock edge, or a port that is wired to a signal of its own name."""
        kind = self._circuit.statements[site.statement].kind
        variables = [*site.reads, *map(expression.variable_of, site.written)]
        leaves = {self._circuit.variables[number].name.rpartition(".")[2] for number in variables}
        in_bench = not self._program.in_design(site.statement)
        return kind in ("parameter", "event") or (kind == "connection" and (in_bench or len(leaves) == 1))

    def _tree(self, node: Node) -> CauseTree:
        if node[0] == UNWRITTEN:
            variable = self._circuit.variables[node[1]]
            place = self._project.design.place if variable.declaration is None else self.place(variable.declaration)
            return CauseTree("unwritten", variable.name, variable.initial, self._program.time(self._now), place, "")
        site, time = self._sites[node[0]], self._program.time(node[1])
        statement, place = self._circuit.statements[site.statement], self.place(site.statement)
        text = " ".join(scanner.without_comments(self._texts[statement.path][statement.start : statement.end]).split())
        in_design = self._program.in_design(site.statement)
        if not site.written:
            value = shown(to_digits(node[2], max(site.value.width, 1)))
            return CauseTree(
                "condition" if in_design else "testbench", "", value, time, place, text if in_design else ""
            )
        variable = self._circuit.variables[expression.variable_of(site.written[0])]
        bits = to_digits(node[2], sum(target.width for target in site.written))
        value = variable.names.get(bits) or shown(bits)
        return CauseTree(
            "assignment" if in_design else "testbench", variable.name, value, time, place, text if in_design else ""
        )
