"""One module as the rules see it: its processes, its assignments, and the expressions that are worth changing."""

import copy
import math
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from operator import attrgetter

from autochip_lsp.cancel import Cancel
from autochip_lsp.rtl.clocks_resets import is_reset_name
from autochip_lsp.rtl.name_likeness import likeness, shared_words, words_of
from autochip_lsp.rtl.signals import COMPARISONS, NEGATIONS, ROUTINES, DeclaredSignal, signals_in, signals_of, width_of
from autochip_lsp.verilog import scanner
from autochip_lsp.verilog.drivers import ASSIGNMENTS
from autochip_lsp.verilog.literals import literal_of
from autochip_lsp.verilog.syntax_tree import NAMES, SyntaxNode, tree_of

ALWAYS = ("AlwaysBlock", "AlwaysFFBlock", "AlwaysCombBlock", "AlwaysLatchBlock")
BLOCK = "SequentialBlockStatement"
IF = "ConditionalStatement"
ARMS = ("StandardCaseItem", "DefaultCaseItem")
_LIKELIEST = 24


@dataclass(frozen=True)
class ResetBranch:
    statement: SyntaxNode
    name: str
    active_high: bool
    edge: SyntaxNode | None
    """Its entry in the sensitivity list, if it is asynchronous."""


@dataclass(eq=False)
class AlwaysBlock:
    part: SyntaxNode
    body: SyntaxNode
    control: SyntaxNode | None
    edges: list[SyntaxNode]
    reset: ResetBranch | None = None

    @property
    def clock(self) -> SyntaxNode | None:
        return next((edge for edge in self.edges if not self.reset or edge is not self.reset.edge), None)


@dataclass(eq=False)
class Assignment:
    part: SyntaxNode
    left: SyntaxNode
    right: SyntaxNode
    targets: list[str]
    process: AlwaysBlock | None

    @property
    def statement(self) -> SyntaxNode:
        return self.part.parent or self.part

    @property
    def clocked(self) -> bool:
        return bool(self.process and self.process.edges)

    @property
    def in_reset(self) -> bool:
        return bool(self.process and self.process.reset and self.process.reset.statement.parts[1].holds(self.part))


@dataclass(frozen=True)
class MutationPoint:
    """A whole expression, and the signals whose values it decides."""

    root: SyntaxNode
    targets: frozenset[str]
    clocked: bool
    width: int | None
    """Of what it is assigned to; 1 for a condition."""

    @property
    def selects(self) -> bool:
        """Whether it is the subject of a `case`, where an inversion would only scramble the table below it."""
        return self.root.parent is not None and self.root.parent.kind == "CaseStatement"


class ModuleAnalysis:
    """With `failing`, only what can reach those outputs is offered for change; with `region`, only what lies in it."""

    def __init__(
        self, module: SyntaxNode, failing: frozenset[str] = frozenset(), region: tuple[int, int] = (0, 0)
    ) -> None:
        self.module, self.text, self._failing = module, module.whole, failing
        self._focus = [(region[0], len(self.text) - region[1])]
        self._written: dict[SyntaxNode, list[str]] = {}
        self.unfocused, self.cancel = self, Cancel()
        self.ports: dict[str, list[str]] = {}
        """Those of the modules that it may instantiate, where the caller knows them."""
        self.signals = signals_of(module)
        self.processes = [self._process(part) for part in module.find(*ALWAYS) if part.parts]
        self.assignments = list(self._assignments())
        self._starts = [assignment.part.start for assignment in self.assignments]

    def focused(self, spans: Iterable[tuple[int, int]]) -> list["ModuleAnalysis"]:
        """Return the same module with only these ranges, and the signals that they decide, offered for change.

        There is a copy for each function or task that they touch, which knows its local variables.
        """
        scopes, routines = defaultdict[SyntaxNode | None, list[tuple[int, int]]](list), self.module.find(*ROUTINES)
        for start, end in spans:
            scopes[next((one for one in routines if one.start <= end and start <= one.end), None)].append((start, end))
        return [self._focused(inside, routine) for routine, inside in scopes.items()]

    def _focused(self, spans: list[tuple[int, int]], routine: SyntaxNode | None) -> "ModuleAnalysis":
        _ = self._followers, self._clocks, self.undriven  # worked out once, for every copy
        other = copy.copy(self)
        other._focus = sorted(spans)
        if routine is not None:
            other.signals = signals_in(routine, self.signals)
            other.__dict__["undriven"] = []
        for name in ("suspects", "sites", "_mentioned"):
            other.__dict__.pop(name, None)
        choices = [part for part in self.module.find(IF, "CaseStatement", ARMS[0]) if other.in_focus(part.parts[0])]
        other.__dict__["_cone"] = {
            *(
                name
                for assignment in self.assignments
                if other.in_focus(assignment.part)
                for name in assignment.targets
            ),
            *(name for choice in choices for name in self.written(choice)[:_LIKELIEST]),
            *(part.name for part in self.module.find("Declarator") if other.in_focus(part)),
        }
        return other

    def likeliest(self, names: list[str], near: SyntaxNode) -> list[str]:
        """Return the names that could be meant at a place. In a focused module, only the likeliest, in their order.

        Those come first that resemble the names there, are a copy of it, are used nearby, or are read nowhere.
        """
        if self.unfocused is self:
            return names

        statement = near.above(*ASSIGNMENTS, "Declarator", "NamedPortConnection", IF) or near
        holder = statement.parts[0] if statement.kind == IF else statement
        beside = [name for name in (holder.name, *holder.mentions()[:8]) if name]
        words = frozenset[str]().union(*map(words_of, beside))
        stages = self.unfocused._copies.get(near.name, ())

        def score(name: str) -> float:
            uses = self.uses(name)
            at = bisect_left(uses, near.start, key=attrgetter("start"))
            distance = min((abs(use.start - near.start) for use in uses[max(at - 1, 0) : at + 1]), default=10**5)
            kin = () if words.isdisjoint(words_of(name)) else beside
            related = max((shared_words(other, name) for other in kin if other != name), default=0.0)
            kinship = 5 * likeness(near.name, name) + 2.5 * related + 1.5 * (name in stages)
            return math.log(distance + 60) - kinship - 3 * (not self.is_read(name))

        return sorted(names, key=score)[:_LIKELIEST]

    def uses(self, name: str) -> list[SyntaxNode]:
        """Return where the module reads or writes a name."""
        return self.unfocused._uses.get(name, [])

    def is_read(self, name: str) -> bool:
        """Return True for a signal that the module reads or puts out, and for a constant that is more than a label."""
        return name in self.unfocused._read or self.signals[name].role == "output"

    @cached_property
    def undriven(self) -> list[DeclaredSignal]:
        """The outputs and internal signals that nothing assigns to, and that no instance can drive."""
        driven = {name for assignment in self.assignments for name in assignment.targets}
        registers = {s.name for s in self.signals.values() if s.type is not None and s.type.kind == "RegType"}
        driven.update(name for names, _ in self._instances for name in names - registers)
        return [s for s in self.signals.values() if s.role in ("internal", "output") and s.name not in driven]

    @cached_property
    def _uses(self) -> dict[str, list[SyntaxNode]]:
        found = defaultdict[str, list[SyntaxNode]](list)
        for part in self.module.find(*NAMES):
            found[part.name].append(part)
        return found

    @cached_property
    def _copies(self) -> dict[str, set[str]]:
        found = defaultdict[str, set[str]](set)
        for one in (one for one in self.assignments if one.right.kind == "IdentifierName" and len(one.targets) == 1):
            found[one.right.name].add(one.targets[0])
            found[one.targets[0]].add(one.right.name)
        return found

    @cached_property
    def _read(self) -> set[str]:
        lefts = {part for one in self.assignments for part in one.left.terms(("ConcatenationExpression",))}
        labels = {
            label for arm in self.module.find(ARMS[0]) for label in arm.parts[:-1] if self.role(label) == "constant"
        }
        return {part.name for part in self.module.find(*NAMES) if part not in lefts and part not in labels}

    def distance(self, part: SyntaxNode) -> int:
        """Return how far a node starts from the focus. Without one, all are equally near."""
        at = bisect_left(self._focus, (part.start, 0))
        near = self._focus[max(at - 1, 0) : at + 1] if self.unfocused is not self else []
        return min((abs(start - part.start) for start, _ in near), default=0)

    def in_focus(self, part: SyntaxNode) -> bool:
        before = bisect_right(self._focus, part.end, key=lambda span: span[0])
        return before > 0 and part.start <= self._focus[before - 1][1]

    def width(self, part: SyntaxNode) -> int | None:
        return width_of(part, self.signals)

    def role(self, part: SyntaxNode) -> str:
        return self.signals[part.name].role if part.kind in NAMES and part.name in self.signals else ""

    def is_constant(self, part: SyntaxNode) -> bool:
        return all(self.role(name) == "constant" for name in part.find(*NAMES))

    def inside(self, part: SyntaxNode) -> list[Assignment]:
        self.cancel.check()  # on a huge module, a rule may look for long between two suggestions
        return self.assignments[bisect_left(self._starts, part.start) : bisect_left(self._starts, part.end)]

    def written(self, part: SyntaxNode) -> list[str]:
        if part not in self._written:
            self._written[part] = list(dict.fromkeys(name for one in self.inside(part) for name in one.targets))
        return self._written[part]

    def suspect(self, names: Iterable[str]) -> bool:
        return self._cone is None or not self._cone.isdisjoint(names)

    def involves(self, name: str) -> bool:
        """Return True for a signal that a focused line decides or reads. Without a focus, that is any."""
        return self.unfocused is self or self.suspect([name]) or name in self._mentioned

    @cached_property
    def _mentioned(self) -> set[str]:
        return {name for start, end in self._focus for name in scanner.words(self.text[start:end])}

    def statements(self, *kinds: str) -> list[SyntaxNode]:
        found = [part for part in self.module.find(*kinds) if part.above(*ALWAYS, "FunctionDeclaration")]
        return [part for part in found if self.in_focus(part) and self.suspect(self.written(part))]

    @cached_property
    def suspects(self) -> list[Assignment]:
        return [a for a in self.assignments if self.in_focus(a.part) and self.suspect(a.targets)]

    @cached_property
    def sites(self) -> list[MutationPoint]:
        found = []
        for assignment in self.suspects:
            targets, clocked = frozenset(assignment.targets), assignment.clocked
            found.append(MutationPoint(assignment.right, targets, clocked, self._target_width(assignment)))
            found += [MutationPoint(select, targets, clocked, None) for select in assignment.left.find("ElementSelect")]
        for statement in (part for part in self.statements(IF, "CaseStatement") if self.in_focus(part.parts[0])):
            process = next((process for process in self.processes if process.part.holds(statement)), None)
            # The test of an asynchronous reset has to agree with its edge, so it has rules of its own.
            if not (process and process.reset and process.reset.statement is statement and process.reset.edge):
                targets, clocked = frozenset(self.written(statement)), bool(process and process.edges)
                found.append(MutationPoint(statement.parts[0], targets, clocked, 1 if statement.kind == IF else None))
        found += [MutationPoint(part, frozenset(), False, None) for part in self._other_values() if self.in_focus(part)]
        connections = [(end, driven) for driven, ends in self._instances for end in ends if self.in_focus(end)]
        return found + [MutationPoint(end, driven, False, None) for end, driven in connections]

    def _other_values(self) -> Iterator[SyntaxNode]:
        """Yield what a function returns, the arguments of a call to a task, and the conditions of `while` loops."""
        yield from (part.parts[0] for part in self.module.find("ReturnStatement", "LoopStatement") if part.parts)
        for call in self.module.find("InvocationExpression"):
            if call.parent and call.parent.kind == "ExpressionStatement" and call.parts[0].kind == "IdentifierName":
                yield from (given.parts[0] for given in call.parts[-1].parts if given.parts)

    def expressions(self, *kinds: str) -> Iterator[tuple[SyntaxNode, MutationPoint]]:
        return ((part, site) for site in self.sites for part in site.root.find(*kinds))

    def expected_width(self, part: SyntaxNode, site: MutationPoint) -> int | None:
        """Return the width that its surroundings ask of an expression."""
        parent = part.parent
        if parent is not None and parent.kind == "CaseStatement":
            labels = (arm.parts[0] for arm in parent.parts if arm.kind == "StandardCaseItem")
            return max((self.width(label) or 0 for label in labels), default=0) or None
        if part is site.root or parent is None:
            return site.width
        if parent.kind in COMPARISONS:
            return max(self.width(side) or 0 for side in parent.parts) or None
        if parent.kind == "ParenthesizedExpression" or (
            parent.kind == "ConditionalExpression" and part is not parent.parts[0]
        ):
            return self.expected_width(parent, site)
        return self.width(part)

    def usable(self, site: MutationPoint) -> list[DeclaredSignal]:
        """Return the signals that an expression could read without closing a combinational loop."""
        # An instance may hold a register. On a few lines, it is worth trying whether it does.
        links = self._followers if self.unfocused is self else self._plain_followers
        barred = set() if site.clocked else _closure(site.targets, links)
        barred |= self._clocks if site.clocked else set()
        return [
            signal
            for signal in self.signals.values()
            if signal.role in ("input", "output", "internal") and signal.name not in barred and not signal.array
            if signal.is_visible(site.root)
        ]

    def downstream(self, names: Iterable[str]) -> set[str]:
        """Return these signals, and those that follow them within one clock cycle."""
        return _closure(names, self._followers)

    def reads(self, assignment: Assignment) -> set[str]:
        found = {
            name for part in (assignment.right, *assignment.left.find("ElementSelect")) for name in part.mentions()
        }
        above = assignment.part.above(IF, "CaseStatement")
        while above is not None:
            found.update(above.parts[0].mentions())
            above = above.above(IF, "CaseStatement")
        return found

    def states(self, name: str) -> list[str]:
        """Return the named constants that stand for the same kind of thing as this one."""
        signal = self.signals[name]
        if signal.enum is not None:
            return [part.name for part in signal.enum.parts if part.kind == "Declarator"]
        return [
            other.name
            for other in self.signals.values()
            if other.role == "constant" and other.enum is None and other.width == signal.width
        ]

    @cached_property
    def _followers(self) -> dict[str, set[str]]:
        found = defaultdict(set, {name: set(targets) for name, targets in self._plain_followers.items()})
        for driven, ends in self._instances:
            for name in (name for end in ends for name in end.mentions()):
                found[name].update(driven)
        return found

    @cached_property
    def _plain_followers(self) -> dict[str, set[str]]:
        found = defaultdict[str, set[str]](set)
        for assignment in (one for one in self.assignments if not one.clocked):
            for name in self.reads(assignment):
                found[name].update(assignment.targets)
        return found

    @cached_property
    def _instances(self) -> list[tuple[frozenset[str], list[SyntaxNode]]]:
        """The signals that each instance may drive, and its connections.

        Without the ports of its module, that is a guess.
        """
        assigned = {name for assignment in self.assignments for name in assignment.targets}
        found = []
        for instance in self.module.find("HierarchicalInstance"):
            ends = [end.parts[0] for end in instance.find("NamedPortConnection", "OrderedPortConnection") if end.parts]
            if instance.parent and instance.parent.kind == "PrimitiveInstantiation":
                found.append((frozenset(end.name for end in ends[:1]), ends[1:]))
            else:
                driven = {end.name for end in ends if self.role(end) in ("output", "internal")}
                found.append((frozenset(driven - assigned), ends))
        return found

    @cached_property
    def _clocks(self) -> set[str]:
        return {name for process in self.processes for edge in process.edges for name in edge.mentions()}

    @cached_property
    def _cone(self) -> set[str] | None:
        opaque = self.module.find("HierarchyInstantiation", "PrimitiveInstantiation", "InvocationExpression")
        found = {name for name in self._failing if name in self.signals}
        if opaque or not found:
            return None
        sources = defaultdict[str, set[str]](set)
        for assignment in self.assignments:
            for name in assignment.targets:
                sources[name] |= self.reads(assignment)
        return _closure(found, sources)

    def _target_width(self, assignment: Assignment) -> int | None:
        if assignment.left.kind != "Declarator":
            return self.width(assignment.left)
        return self.signals[assignment.left.name].width if assignment.left.name in self.signals else None

    def _assignments(self) -> Iterator[Assignment]:
        processes = {process.part: process for process in self.processes}
        for part in self.module.find(*ASSIGNMENTS, "Declarator"):
            parent = part.parent.kind if part.parent else ""
            if part.kind.endswith("AssignmentExpression") and parent in ("ExpressionStatement", "ContinuousAssign"):
                left, right = part.parts[0], part.parts[-1]
                names = [n.name for n in left.find(*NAMES) if not left.holds(n.above("ElementSelect") or self.module)]
                names = [left.text] if left.kind == "Macro" else names
                process = processes.get(part.above(*ALWAYS) or part)
                right = right.parts[-1] if right.kind == "TimingControlExpression" else right
                yield Assignment(part, left, right, names, process)
            elif (
                part.kind == "Declarator" and parent == "NetDeclaration" and (given := part.child("EqualsValueClause"))
            ):
                yield Assignment(part, part, given.parts[0], [part.name], None)

    def _process(self, part: SyntaxNode) -> AlwaysBlock:
        timed = part.parts[-1] if part.parts[-1].kind == "TimingControlStatement" else None
        control, body = (timed.parts[0], timed.parts[-1]) if timed else (None, part.parts[-1])
        events = control.find("SignalEventExpression") if control else []
        process = AlwaysBlock(part, body, control, [event for event in events if event.tokens])
        first = next(iter(items(body)), None)
        if process.edges and first is not None and first.kind == IF and (level := _level(first.parts[0])):
            name, high = level
            edge = next((e for e in process.edges if len(process.edges) > 1 and e.parts[0].text == name), None)
            values = [a.parts[-1] for a in first.parts[1].walk() if a.kind.endswith("AssignmentExpression")]
            is_input = name in self.signals and self.signals[name].role == "input"
            if edge or (is_input and (is_reset_name(name) or (values and all(map(self.is_constant, values))))):
                process.reset = ResetBranch(first, name, high, edge)
        return process


def anatomies(
    text: str, failing: frozenset[str] = frozenset(), region: tuple[int, int] = (0, 0)
) -> list[ModuleAnalysis]:
    modules = tree_of(text).find("ModuleDeclaration")
    return [ModuleAnalysis(module, failing if len(modules) == 1 else frozenset(), region) for module in modules]


@lru_cache(maxsize=64)
def items(statement: SyntaxNode) -> list[SyntaxNode]:
    """Return the statements of a block, or the statement itself."""
    return (
        [part for part in statement.parts if part.kind.endswith("Statement")]
        if statement.kind == BLOCK
        else [statement]
    )


def else_of(statement: SyntaxNode) -> SyntaxNode | None:
    clause = statement.child("ElseClause")
    return clause.parts[0] if clause and clause.parts else None


def _closure(names: Iterable[str], links: dict[str, set[str]]) -> set[str]:
    found = set(names)
    waiting = list(found)
    for name in waiting:
        waiting += (more := links.get(name, set()) - found)
        found |= more
    return found


def _level(condition: SyntaxNode) -> tuple[str, bool] | None:
    """Return the one signal that a condition tests, and whether for 1."""
    condition = condition.bare
    if condition.kind == "IdentifierName":
        return condition.name, True
    inner = _level(condition.parts[0]) if condition.parts else None
    if inner and condition.kind in NEGATIONS:
        return inner[0], not inner[1]
    if inner and condition.kind in COMPARISONS[:2] and (literal := literal_of(condition.parts[-1])):
        return inner[0], inner[1] == (bool(literal.value) == (condition.kind == "EqualityExpression"))
    return None
