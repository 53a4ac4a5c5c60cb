"""Python source for processes and tasks in which time passes.

Such code is cut into blocks at each wait. A block takes the stack of blocks to return to, and gives the next block
and stack, or None once it has queued itself. A thread is thus a pair of plain values, which a checkpoint can copy.
"""

from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise

from autochip_lsp.rtl.ir.lower_test import pauses
from autochip_lsp.rtl.ir.netlist import Action, Block, Branch, Jump, Loop, TaskStep, actions_in
from autochip_lsp.rtl.ir.program import WORK
from autochip_lsp.rtl.simulation.statement_code import Lines, StatementCode, indented


class ThreadCode:
    """The blocks of one process or task, numbered from `first`, which is its entry.

    `watcher` gives the number of the function that watches an event. `entries` has the entry of each task that waits.
    """

    def __init__(
        self, code: StatementCode, first: int, watcher: Callable[[TaskStep], int], entries: Mapping[int, int]
    ) -> None:
        self.code, self.watcher, self.entries, self.first = code, watcher, entries, first
        self.blocks: list[Lines] = []
        self.named: dict[str, range] = {}
        """The blocks inside each named block. The one before them follows it."""
        self.waits: dict[int, TaskStep] = {}
        """The wait that each block follows."""
        self._exits: dict[str, int] = {}
        self._joins: list[int] = []

    def write(self, actions: Sequence[Action], control: str, end: str) -> Lines:
        """Return the source of all blocks. `end` is the line that follows the last action."""
        entry = self._block()
        self._fill(entry, self.code.arm(actions, self._sequence(actions, control, end)))
        lines = []
        for number, body in enumerate(self.blocks, self.first):
            lines += ["def block(s):", *indented(body), f"B[{number}]=block"]
        return lines

    def _block(self) -> int:
        self.blocks.append([])
        return self.first + len(self.blocks) - 1

    def _fill(self, block: int, lines: Lines) -> None:
        self.blocks[block - self.first] += lines

    def _sequence(self, actions: Sequence[Action], control: str, end: str) -> Lines:
        first = lines = Lines()
        leaving = [number for number, action in enumerate(actions) if self._leaves(action)]
        ends = dict(pairwise([*leaving, len(actions)]))
        for number, action in enumerate(actions):
            if number not in ends:
                cost = self.code.cost([action])
                lines += [*([f"v[{WORK}]+={cost}"] if cost > 5 else []), *self.code.action(action, control)]
                continue
            after = self._block()
            lines += self._transfer(action, control, after)
            lines = self.blocks[after - self.first]
            lines += self.code.arm(actions[number + 1 : ends[number] + 1], [])
        lines.append(end)
        return first

    def _leaves(self, action: Action) -> bool:
        """Return True if the action may end the block that it stands in."""
        inside = list(actions_in([action]))
        own = {one.label for one in inside if isinstance(one, Block)}
        jumps = any(isinstance(one, Jump) and one.label not in own for one in inside)
        return jumps or pauses(self.code.program, [action])

    def _transfer(self, action: Action, control: str, after: int) -> Lines:
        code, onward = self.code, f"return {after},s"
        if isinstance(action, Branch):
            return [*code.branch(action, control, lambda body, node: self._sequence(body, node, onward)), onward]
        if isinstance(action, Loop):
            head, (test, node) = self._block(), code.condition(action.condition, control)
            body = code.arm(action.body, self._sequence(action.body, node, f"return {head},s"))
            self._fill(head, [f"if {test}:", *indented(body), onward])
            return [f"return {head},s"]
        if isinstance(action, Block):
            outer, self._exits = self._exits, self._exits | {action.label: after}
            lines = self._sequence(action.body, control, onward)
            self._exits, self.named[action.label] = outer, range(after + 1, self.first + len(self.blocks))
            return lines
        if isinstance(action, Jump):
            return [f"return {self._exits.get(action.label, after)},s"]
        return self._step(action, control, after) if isinstance(action, TaskStep) else []

    def _step(self, step: TaskStep, control: str, after: int) -> Lines:
        code = self.code
        if step.op == "call":
            noted = [f"F[{step.detail}]={control or None}"] if code.traced else []
            return [*noted, f"return {self.entries[step.detail]},(*s,{after})"]
        if step.op == "disable":
            target = tuple(self._joins) if step.detail is None else step.detail
            return [f"return disable({code.terms.constant(target)},{after},s)"]
        if step.op == "fork":
            return self._fork(step, control, after)
        self.waits[after] = step
        if step.op == "delay":
            return [f"later({code.terms.value(step.site.value.parts[0])},{after},s)", "return"]
        # The watcher first catches up, so that what this thread has just changed does not wake it.
        watcher = self.watcher(step)
        return [f"L[{watcher}]()", f"W[{watcher}].append(({after},s))", "return"]

    def _fork(self, step: TaskStep, control: str, after: int) -> Lines:
        """Return code that starts the children. Each ends in the join's block, which counts them in `J`."""
        self._joins.append(join := self._block())
        self._fill(join, [f"J[{join}]-=1", f"if J[{join}]==0: return {after},s"])
        lines = [f"J[{join}]={step.detail}"]
        for body in step.bodies:
            child = self._block()
            self._fill(child, self.code.arm(body, self._sequence(body, control, "return s[-1],s[:-1]")))
            lines.append(f"Q.append(({child},(*s,{join})))")
        return [*lines, "return" if step.detail else f"return {after},s"]
