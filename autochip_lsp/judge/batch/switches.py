"""Building many variants into one design, each behind a switch, and probing when each would first act differently.

`y <= a + b;` becomes `if (on) case (variant) 7: y <= a - b; ... endcase else y <= a + b;`. The switches and the
probes' flags live in the module `SELECTOR`.
"""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from autochip_lsp.judge.batch.sensitivity import Wrap, own_sensitivity
from autochip_lsp.rtl.clocks_resets import is_clock_name
from autochip_lsp.rtl.dataflow import ALWAYS, IF, else_of
from autochip_lsp.rtl.signals import ROUTINES, routine_name, signals_of, width_of
from autochip_lsp.rtl.source_files import SourceFile
from autochip_lsp.text import edits
from autochip_lsp.text.edits import TextEdit
from autochip_lsp.verilog import scanner
from autochip_lsp.verilog.module_interface import Interface
from autochip_lsp.verilog.syntax_tree import SyntaxNode

SELECTOR = "autochip_select"
BLAME = re.compile(r"/\*autochip ([\d ]+)\*/")
"""Ends each line that we add, and names the variants that the line is there for."""
CONTAINERS = ("ModuleDeclaration", "GenerateBlock", "GenerateRegion")
_PLAIN_ASSIGNMENTS = ("AssignmentExpression", "NonblockingAssignmentExpression")
_UNMOVABLE = re.compile(r"`(?:ifn?def|elsif|else|endif|define|undef|include)\b|\\")
_NAMED_BLOCK = re.compile(r"\b(?:begin|fork)\s*:")
_IMPURE = re.compile(r"\$(?!signed|unsigned|clog2|bits)\w|\+\+|--")
_signals = lru_cache(maxsize=64)(signals_of)
_LONGEST = 10_000
"""Characters of a statement that still cost less to repeat for a variant than a build of its own."""
_SHORT = 300

Kind = Literal["statement", "condition", "operand", "continuous"]


@dataclass(frozen=True)
class Switch:
    """Where a variant's text can stand in for the design's."""

    source: SourceFile
    kind: Kind
    node: SyntaxNode
    owner: SyntaxNode
    """The statement that it is evaluated by; for `continuous`, the member of the module."""
    target: str = ""
    """An expression with the width that the value is given."""


@dataclass(frozen=True)
class Alternative:
    switch: Switch
    text: str
    values: tuple[str, str] | None = None
    """Two expressions that differ whenever it acts unlike the design. Without them, being reached is enough."""


def alternatives(
    source: SourceFile, changes: Sequence[TextEdit], ports_of: Callable[[str], Interface | None]
) -> tuple[Alternative, ...]:
    """Return a variant's edits as alternatives at switches, or nothing if it has to be compiled by itself."""
    if (whole := _alternative(source, changes, ports_of)) and (len(changes) == 1 or len(whole.text) < _SHORT):
        return (whole,)
    groups: dict[Switch, list[TextEdit]] = defaultdict(list)
    for edit in changes:
        if (one := _alternative(source, [edit], ports_of)) is None or (one.values is None and one.text):
            return (whole,) if whole else ()
        groups[one.switch].append(edit)
    found = [_alternative(source, group, ports_of) for group in groups.values()]
    return tuple(one for one in found if one) if all(found) else ()


def switchable(statement: SyntaxNode) -> bool:
    """Return True for a statement that can be wrapped in another, and that may read a signal of another module."""
    holder, parent = statement.above(*ALWAYS, *ROUTINES), statement.parent
    if holder is None or parent is None or (parent is holder and statement.kind == "TimingControlStatement"):
        return False
    return holder.kind in ALWAYS or not _is_constant_function(holder)


def with_switches(
    source: SourceFile, variants: Mapping[int, Sequence[Alternative]], first: int
) -> tuple[str, list[list[int]]]:
    """Return the file with its switches, and the variants of each. Their flags are `s<first>` and on."""
    wraps, members = [], []
    for number, (switch, options) in enumerate(_by_switch(source, variants).items(), first):
        flag, node, mark = f"{SELECTOR}.s{number}", switch.node, blame(*options)
        members.append(list(options))
        if switch.kind == "statement":
            arms = "".join(f"{n}: begin {one.text} end {blame(n)}" for n, one in options.items())
            wraps.append((node, f"begin if ({flag}) case ({SELECTOR}.variant) {mark}{arms}endcase else ", " end "))
        elif switch.kind == "continuous":
            arms = "".join(f"{n}: autochip_value = {one.text}; {blame(n)}" for n, one in options.items())
            # The new value is in place before it is chosen, so that the net never glitches.
            block = (
                f"\nif (1) begin : autochip_s{number} reg [$bits({switch.target})-1:0] autochip_value;"
                f" reg autochip_on = 0; {mark}"
                f"always @* if ({flag}) begin case ({SELECTOR}.variant) {mark}{arms}endcase autochip_on = 1; end end {mark}"
            )
            chosen = f"autochip_s{number}.autochip_on ? $signed(autochip_s{number}.autochip_value) : {mark}("
            wraps += [(switch.owner, "", block), (node, chosen, ")")]
        else:
            test = "|" if switch.kind == "condition" else ""
            arms = "".join(f"{SELECTOR}.variant == {n} ? {test}({one.text}) : {blame(n)}" for n, one in options.items())
            wraps.append((node, f"({flag} ? ({mark}{arms}1'sb0) : {test}(", "))"))
    return wrapped(source, [*wraps, *_insulated(source, variants)]), members


def with_probes(source: SourceFile, variants: Mapping[int, Sequence[Alternative]]) -> str:
    """Return the file with a probe for each variant, which leaves the design's behaviour as it is.

    A probe sets the flag `h<variant>` to 1 when the variant would first act differently, and to 2 when it does so where
    the design's own value is known.
    """
    wraps = []
    for switch, options in _by_switch(source, variants).items():
        probes = "".join(_probe(n, one) for n, one in options.items())
        if switch.kind == "continuous":
            wraps.append((switch.owner, "", f"\nalways @* if ({SELECTOR}.live) begin\n{probes}end\n"))
        else:
            wraps.append((switch.owner, f"begin\n{probes}", " end "))
    return wrapped(source, [*wraps, *_insulated(source, variants)])


def _insulated(source: SourceFile, variants: Mapping[int, Sequence[Alternative]]) -> Iterator[Wrap]:
    ours = (one for options in variants.values() for one in options if one.switch.source is source)
    return own_sensitivity(((one.switch.owner, one.text) for one in ours), SELECTOR)


def _probe(number: int, one: Alternative) -> str:
    flag = f"{SELECTOR}.h{number}"
    if one.values is None:
        return f"{flag} = 2; {blame(number)}"
    old, new = one.values
    shape = "(|({}) === 1'b1)" if one.switch.kind == "condition" else "{}"
    differs = f"{shape.format(old)} !== {shape.format(new)}"
    return f"if ({flag} != 2) if ({differs}) {flag} = ^({old}) === 1'bx ? 1 : 2; {blame(number)}"


def blame(*numbers: int) -> str:
    return f"/*autochip {' '.join(map(str, numbers))}*/\n"


def _by_switch(
    source: SourceFile, variants: Mapping[int, Sequence[Alternative]]
) -> dict[Switch, dict[int, Alternative]]:
    found: dict[Switch, dict[int, Alternative]] = defaultdict(dict)
    for number, options in variants.items():
        for one in (one for one in options if one.switch.source is source):
            found[one.switch][number] = one
    return found


def wrapped(source: SourceFile, wraps: list[Wrap]) -> str:
    """Return the user's file with text around some nodes, properly nested."""
    wraps.sort(key=lambda wrap: (wrap[0].start, -wrap[0].end, wrap[0].number))
    closing = [node.after(after) for node, _, after in reversed(wraps)]
    return edits.apply(source.text, [*closing, *(node.before(before) for node, before, _ in wraps)])[source.skip :]


def _alternative(
    source: SourceFile, changes: Sequence[TextEdit], ports_of: Callable[[str], Interface | None]
) -> Alternative | None:
    start, end = min(edit.start for edit in changes), max(edit.end for edit in changes)
    path = list(nodes_around(source, start, end))

    def edited(node: SyntaxNode) -> str | None:
        low, high = min(start, node.start), max(end, node.end)
        return None if _NAMED_BLOCK.search(source.code, low, high) else edited_copy(source, low, high, changes)

    if len(changes) == 1 and start == end and changes[0].text.split()[:1] == ["else"]:
        path = path[: max((at + 1 for at, node in enumerate(path) if node.kind == IF and not else_of(node)), default=0)]
    statement = next((node for node in reversed(path) if node.kind.endswith("Statement")), None)
    if statement is None:
        switch = _continuous(source, path, ports_of)
        if switch is None or (new := edited(switch.node)) is None or _is_of_another_width(switch, new):
            return None
        return Alternative(switch, new, _values(flat(source, switch.node), new, switch.target))
    if not switchable(statement):
        return None
    below = path[path.index(statement) + 1 :]
    if below and statement.kind in (IF, "CaseStatement") and below[0] is statement.parts[0]:
        kind: Kind = "condition" if statement.kind == IF else "operand"
        new = edited(below[0])
        return (
            Alternative(Switch(source, kind, below[0], statement), new, _values(flat(source, below[0]), new))
            if new
            else None
        )
    if len(below) > 1 and below[0].kind == "StandardCaseItem" and (new := edited(below[1])) and _is_one_value(new):
        subject, old = flat(source, statement.parts[0]), flat(source, below[1])
        exact = statement.token("CaseKeyword") is not None
        values = _values(f"(({subject}) === ({old}))", f"(({subject}) === ({new}))") if exact else None
        return Alternative(Switch(source, "operand", below[1], statement), new, values)
    if (text := edited(statement)) is None:
        return None
    values = None
    if len(below) > 1 and below[0].kind in _PLAIN_ASSIGNMENTS and below[1] is below[0].parts[-1]:
        value = below[2] if below[1].kind == "TimingControlExpression" and below[2:] else below[1]
        if value.kind != "TimingControlExpression" and "Delay" not in value.kind and (new := edited(value)):
            values = _values(flat(source, value), new, flat(source, below[0].parts[0]))
    return Alternative(Switch(source, "statement", statement, statement), text, values)


def edited_copy(source: SourceFile, low: int, high: int, changes: Sequence[TextEdit]) -> str | None:
    """Return a range of the file as one line, with edits made. None if it is too long, or cannot be moved."""
    if high - low > _LONGEST or _UNMOVABLE.search(source.code, low, high):
        return None
    text = edits.apply(source.code[low:high], [TextEdit(e.start - low, e.end - low, e.text) for e in changes])
    return " ".join((scanner.without_comments(text) if "/" in text else text).split())


def _values(old: str, new: str, target: str = "") -> tuple[str, str] | None:
    """Return the two values as wide as their target makes them, unless evaluating them again would change the run."""
    if _IMPURE.search(old + new) or "'{" in old + new:
        return None
    shape = "$unsigned(1'b1 ? ({}) : $signed({}))" if target else "({}){}"
    return shape.format(old, target), shape.format(new, target)


def _is_of_another_width(switch: Switch, new: str) -> bool:
    """Return True for a signal that would not fit the switch of a connection, which is as wide as the one there."""
    module = switch.owner.above("ModuleDeclaration")
    if switch.owner.kind != "HierarchyInstantiation" or module is None:
        return False
    signals = _signals(module)
    return new in signals and signals[new].width != width_of(switch.node, signals)


def _is_one_value(text: str) -> bool:
    """Return False for a list of labels. The commas of a concatenation make none."""
    return "," not in re.sub(r"\{[^{}]*\}", "", text)


def flat(source: SourceFile, node: SyntaxNode) -> str:
    return " ".join(source.code[node.start : node.end].split())


def nodes_around(source: SourceFile, start: int, end: int) -> Iterator[SyntaxNode]:
    """Yield the nodes that hold a range, outermost first. A statement also holds the blanks and comments around it."""

    def holds(part: SyntaxNode) -> bool:
        if part.start <= start and end <= part.end:
            return True
        beyond = source.code[start : part.start] + source.code[part.end : end]
        return part.kind.endswith("Statement") and not beyond.strip()

    node: SyntaxNode | None = source.tree
    while node is not None:
        yield node
        at = bisect_right(node.parts, start, key=lambda part: part.start)
        node = next(filter(holds, node.parts[max(at - 1, 0) : at + 1]), None)


def _continuous(
    source: SourceFile, path: list[SyntaxNode], ports_of: Callable[[str], Interface | None]
) -> Switch | None:
    """Return the switch for the value of an `assign` or a net, or for what an instance's input is given."""
    at = max((n for n, node in enumerate(path) if node.kind in CONTAINERS), default=len(path))
    kinds = [node.kind for node in path[at + 1 : at + 4]]
    if len(path) < at + 4:
        return None
    member, item = path[at + 1], path[at + 2]
    if kinds[:2] == ["ContinuousAssign", "AssignmentExpression"] and path[at + 3] is item.parts[-1]:
        node, target = item.parts[-1], flat(source, item.parts[0])
    elif kinds == ["NetDeclaration", "Declarator", "EqualsValueClause"] and path[at + 4 :]:
        node, target = path[at + 4], item.name
    elif kinds[:2] == ["HierarchyInstantiation", "HierarchicalInstance"] and path[at + 4 :]:
        node, ports, connection = path[at + 4], ports_of(member.name), path[at + 3]
        inputs = ports.names("input") if ports else []
        if connection.kind != "NamedPortConnection" or connection.name not in inputs or item.find("VariableDimension"):
            return None
        target = flat(source, node)
    else:
        return None
    # A process that reads an array wakes for every word of it, and a switch would delay a clock.
    module = member.above("ModuleDeclaration")
    if module is None or not _arrays_and_clocks(module).isdisjoint([*node.mentions(), target]):
        return None
    return Switch(source, "continuous", node, member, target)


@lru_cache(maxsize=64)
def _arrays_and_clocks(module: SyntaxNode) -> frozenset[str]:
    arrays = [part.name for part in module.find("Declarator") if part.child("VariableDimension")]
    edges = [event for event in module.find("SignalEventExpression") if event.tokens]
    tested = {name for statement in module.find(IF) for name in statement.parts[0].mentions()}
    named = (part.name for part in module.find("Declarator") if is_clock_name(part.name))
    return frozenset([*arrays, *named, *(name for edge in edges for name in edge.mentions() if name not in tested)])


@lru_cache(maxsize=256)
def _is_constant_function(routine: SyntaxNode) -> bool:
    """Return True if a parameter or a range calls it."""
    module = routine.above("ModuleDeclaration")
    if module is None:
        return True
    users = module.find("ParameterDeclaration", "VariableDimension", "ParameterValueAssignment")
    return any(routine_name(routine) in user.mentions() for user in users)
