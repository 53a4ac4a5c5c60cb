"""Python source for actions in which no time passes.

Traced code also builds the graph of what led to each value. A node is the tuple `(site, time, value, control, *data)`,
where `control` and `data` are nodes or None. `t` holds each variable's latest node, and `C` each condition's.
"""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence

from autochip_lsp.rtl.ir import expression, four_state
from autochip_lsp.rtl.ir.expression import Term
from autochip_lsp.rtl.ir.netlist import (
    Action,
    Block,
    Branch,
    Jump,
    Loop,
    StatementInstance,
    TaskStep,
    actions_in,
    sites_in,
)
from autochip_lsp.rtl.ir.program import DUE, NOW, WORK, WORK_LIMIT, WholeTest
from autochip_lsp.rtl.simulation.expression_code import ExpressionCode, mask

_MANY_ARMS = 10
Lines = list[str]
ArmCode = Callable[[Sequence[Action], str], Lines]


def indented(lines: Sequence[str]) -> Lines:
    return [f" {line}" for line in lines] or [" pass"]


class StatementCode:
    """`numbers` has each site's number. A site of the statement `hooked` calls its function in `H`."""

    def __init__(
        self, program: WholeTest, numbers: Mapping[StatementInstance, int], constants: list[object], traced: bool
    ) -> None:
        self.program, self.numbers, self.traced = program, numbers, traced
        self.variables = program.circuit.variables
        self.terms = ExpressionCode(program, constants)
        self.hooked = -1
        self.watched: Collection[int] = ()
        """The variables whose every store must wake their readers."""
        self.position = 0
        """Of the process being written, in the order in which logic settles. In a trace, it wakes only later ones."""
        self.marks: dict[StatementInstance, int] = {}
        """For each site, the place in `E` that says whether it was reached."""
        self._site = 0
        if traced:
            self.terms.call = self._traced_call

    def actions(self, actions: Sequence[Action], control: str) -> Lines:
        """Return the code. `control` is code for the node of the condition under which it runs."""
        return [line for action in actions for line in self.action(action, control)]

    def arm(self, actions: Sequence[Action], lines: Lines) -> Lines:
        """Return the lines of a branch's arm, after a note in `E` that it ran."""
        if (first := leading_site(actions)) is None:
            return lines
        mark = self.numbers[first]
        for site in _direct(actions):
            self.marks[site] = max(self.marks.get(site, 0), mark)
        return [f"E[{mark}]=1", *lines]

    def action(self, action: Action, control: str) -> Lines:
        if isinstance(action, StatementInstance):
            hooked = action.statement == self.hooked
            return [f"H[{self.numbers[action]}]()"] if hooked else self.assignment(action, control)
        if isinstance(action, Branch):
            return self.branch(action, control, self.actions)
        if isinstance(action, Loop):
            test, node = self.condition(action.condition, control)
            body = self.arm(action.body, self.actions(action.body, node))
            spin = f"if v[{WORK}]>v[{WORK_LIMIT}]: raise Runaway({action.condition.statement})"
            return [f"while {test}:", *indented([f"v[{WORK}]+={self.cost(action.body) + 3}", spin, *body])]
        if isinstance(action, Block):
            body = self.actions(action.body, control)
            if not any(isinstance(one, Jump) and one.label == action.label for one in actions_in(action.body)):
                return body
            other = f" if left.args[0]!={self.terms.constant(action.label)}: raise"
            return ["try:", *indented(body), "except Leave as left:", other]
        if isinstance(action, Jump):
            return [f"raise Leave({self.terms.constant(action.label)})"]
        return self._step(action, control)

    def condition(self, site: StatementInstance, control: str) -> tuple[str, str]:
        """Return code for a condition, and for its node afterwards."""
        number = self._site = self.numbers[site]
        if site.statement == self.hooked:
            return f"H[{number}]()", ""
        if not self.traced:
            return self.terms.test(site.value), ""
        return f"decided({self._node(site, self.terms.value(site.value), control)})", f"C[{number}]"

    def branch(self, branch: Branch, control: str, code_of: ArmCode) -> Lines:
        """Return an `if` or a `case`. `code_of` gives the code of an arm from its actions and its control."""
        labels = [site for site, _ in branch.arms if site is not None and site.value.op == "case"]
        if len(labels) >= _MANY_ARMS and len(labels) + 1 == len(branch.arms):
            return self._table(branch, labels, control, code_of)
        lines: Lines = []
        node = control
        for site, body in branch.arms:
            if site is None:
                selector = self.terms.causes(labels[0].value.parts[0]) if labels and self.traced else []
                inner = self.arm(body, code_of(body, selector[0] if selector else node))
                return [*lines, "else:", *indented(inner)] if lines and inner else lines or inner
            if site.value.op == "case" and self.traced:
                test, node, first = (
                    self.terms.test(site.value),
                    f"C[{self.numbers[site]}]",
                    [self._label(site, control)],
                )
            else:
                (test, node), first = self.condition(site, node), []
            lines += [f"{'elif' if lines else 'if'} {test}:", *indented(first + self.arm(body, code_of(body, node)))]
        return lines

    def assignment(self, site: StatementInstance, control: str) -> Lines:
        """Return the code that computes a site's value and stores it."""
        self._site = self.numbers[site.original or site]
        low = sum(place.width for place in site.written)
        value = self.terms.value(expression.resized(site.value, low) if low else site.value)
        if len(site.written) == 1 and not self.traced:
            return self._store(site, site.written[0], value)
        lines = [f"y={value}", *([f"n={self._node(site, 'y', control)}"] if self.traced else [])]
        for place in site.written:
            low -= place.width
            lines += self._store(site, place, f"(y>>{low}&{mask(place.width)})" if site.written[1:] else "y")
        return lines

    def wake(self, variable: int) -> str:
        return f"v[{DUE}]|=R[{variable}]"

    def cost(self, actions: Sequence[Action]) -> int:
        """Return the work of a typical run of these actions, in units of about one operator."""
        total = 0
        for action in actions:
            if isinstance(action, Branch):
                arms = [self.cost(body) for _, body in action.arms]
                tests = [self.cost([site]) for site, _ in action.arms[:_MANY_ARMS] if site]
                total += sum(arms) // len(arms) + (sum(tests) + 1) // 2
            elif isinstance(action, Block):
                total += self.cost(action.body)
            elif (site := leading_site([action])) is not None:
                total += (
                    1 + len(expression.nodes(site.value)) // 2 + 3 * site.deferred + 5 * isinstance(action, TaskStep)
                )
        return total

    def _store(self, site: StatementInstance, place: Term, value: str) -> Lines:
        at, delay = self.terms.location(place), (site.original or site).delay
        number, whole = at.variable, at.key is None and at.width == at.total and at.low.safe
        node = "n" if self.traced else "None"
        if at.key is not None and at.width > at.total:
            return [f"store_words({number},{value},{at.key},{at.width // at.total},{node},{site.deferred})"]
        if at.key and not (at.key.code or at.low.code or self.traced or delay) and at.key.safe and at.width == at.total:
            if site.deferred:
                return [f"defer(({number},{value},{at.key}))"]
            return [f"x={value}", f"if x!=v[{number}].get({at.key}): v[{number}][{at.key}]=x; {self.wake(number)}"]
        if at.low.code or not at.low.safe:
            placed = f"*lane({value},{at.low},{at.width},{at.total})"
        else:
            kept = 0 if at.width == at.total else ~((1 << at.width) - 1 << at.low.offset)
            placed = f"{value}<<{at.low.offset},{kept:#x}" if kept else f"{value},0"
            if at.key is None and not (site.deferred or self.traced):
                value, whole = f"v[{number}]&{kept:#x}|{value}<<{at.low.offset}" if kept else value, True
        if site.deferred:
            entry = f"({number},{value},None)"
            if not whole or self.traced:
                entry = f"({number},0,({placed},{at.key},{node}))"
            return [f"later({delay},-1,{entry})" if delay else f"defer({entry})"]
        if not whole:
            return [f"store({number},{placed},{at.key},{node}{f',{self.position}' if self.traced else ''})"]
        lines = [f"t[{number}]=n", f"v[{DUE}]|=P[{number}]>>{self.position}<<{self.position}"] if self.traced else []
        if number not in self.watched:
            return [*lines, f"v[{number}]={value}"]
        return [*lines, f"x={value}", f"if x!=v[{number}]: v[{number}]=x; {self.wake(number)}"]

    def _table(self, branch: Branch, labels: list[StatementInstance], control: str, code_of: ArmCode) -> Lines:
        """Return a `case` of many arms as a search for the arm's number, and then for its code."""
        selector, default = labels[0].value.parts[0], len(labels)
        table: dict[int, int] = {}
        others = []
        for number, site in reversed(list(enumerate(labels))):
            values = [self._fixed(label) for label in site.value.parts[1:]]
            if None in values or site.statement == self.hooked or (site.value.signed and selector.width < 32):
                test = f"H[{self.numbers[site]}]()" if site.statement == self.hooked else self.terms.test(site.value)
                others.append(f"if k>{number} and {test}: k={number}")
            else:
                table |= {value: number for value in values if value is not None}
        self.terms.constants.append(table)
        lines = [f"k=K[{len(self.terms.constants) - 1}].get({self.terms.value(selector)},{default})", *others[::-1]]

        def search(first: int, end: int) -> Lines:
            if end - first > 1:
                middle = (first + end) // 2
                return [f"if k<{middle}:", *indented(search(first, middle)), "else:", *indented(search(middle, end))]
            site, body = branch.arms[first]
            if site is None or not self.traced:
                return self.arm(body, code_of(body, self.terms.causes(selector)[0] if self.traced else ""))
            return [self._label(site, control), *self.arm(body, code_of(body, f"C[{self.numbers[site]}]"))]

        return [*lines, *search(0, default + 1)]

    def _fixed(self, label: Term) -> int | None:
        inner = expression.bare(label)
        bits = four_state.resized(inner.bits, label.width, label.signed) if inner.op == "constant" else ""
        return four_state.number(bits)

    def _label(self, site: StatementInstance, control: str) -> str:
        return f"C[{self.numbers[site]}]={self._node(site, '1', control)}"

    def _step(self, step: TaskStep, control: str) -> Lines:
        number = self._site = self.numbers[step.site]
        node = self._node(step.site, "0", control) if self.traced else "None"
        if step.op == "check":
            return [
                f"check({self.numbers[self.program.guards[step.site] or step.site]},{step.detail},{control or None})"
            ]
        if step.op == "call":
            return [f"f{step.detail}({node})" if self.traced else f"f{step.detail}()"]
        operands = [self.terms.operand(part) for part in step.site.value.parts]
        operands[:0] = [str(place.variable) for place in step.site.written]
        listed = "".join(f"{operand}," for operand in operands)
        if step.detail.startswith(("$strobe", "$monitor")):
            return [f"postpone({self.terms.constant(step.detail)},{number},lambda:(({listed}),{node}))"]
        return [f"system_task({self.terms.constant(step.detail)},{number},({listed}),{node})"]

    def _node(self, site: StatementInstance, value: str, control: str) -> str:
        causes = [
            *self.terms.causes(site.value),
            *(c for place in site.written for c in self.terms.index_causes(place)),
        ]
        causes += ["*returned()"] if self.program.called(site) else []
        return f"({self.numbers[site]},v[{NOW}],{value},{control or None},{','.join(causes)})"

    def _traced_call(self, call: Term, arguments: list[str]) -> str:
        causes = [f"({self._site},v[{NOW}],0,None,{','.join(self.terms.causes(part))})" for part in call.parts]
        return f"f{call.variable}(None,{','.join([*arguments, *causes])})"


def _direct(actions: Sequence[Action]) -> Iterator[StatementInstance]:
    """Yield the sites of these actions that are under no condition of theirs."""
    for action in actions:
        if isinstance(action, Block):
            yield from _direct(action.body)
        elif isinstance(action, Branch):
            yield from (site for site, _ in action.arms if site)
        elif site := leading_site([action]):
            yield site


def leading_site(actions: Sequence[Action]) -> StatementInstance | None:
    """Return the site that runs first."""
    return next(sites_in(actions), None)
