"""Seeded bugs, for measuring fault localisation. They owe nothing to the rules of local repair."""

import random
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from autochip_lsp.text import lines
from autochip_lsp.verilog.drivers import ASSIGNMENTS
from autochip_lsp.verilog.parser import Node, Source, ancestors, find, kind, parse

OPERATORS = {
    "+": "-", "-": "+", "*": "+", "&": "| ^", "|": "& ^", "^": "& |", "&&": "||", "||": "&&", "==": "!= >=",
    "!=": "==", "<": "<= >", "<=": "< >=", ">": ">= <", ">=": "> <=", "<<": ">>", ">>": "<<", ">>>": ">>",
}  # fmt: skip
BINARY = (
    "AddExpression", "SubtractExpression", "MultiplyExpression", "BinaryAndExpression", "BinaryOrExpression",
    "BinaryXorExpression", "LogicalAndExpression", "LogicalOrExpression", "EqualityExpression", "InequalityExpression",
    "LessThanExpression", "LessThanEqualExpression", "GreaterThanExpression", "GreaterThanEqualExpression",
    "LogicalShiftLeftExpression", "LogicalShiftRightExpression", "ArithmeticShiftRightExpression",
)  # fmt: skip
BASES = {"b": 2, "o": 8, "d": 10, "h": 16}


@dataclass(frozen=True)
class Bug:
    kind: str
    start: int
    end: int
    text: str

    def applied(self, module: str) -> str:
        return module[: self.start] + self.text + module[self.end :]


def statements(module: str) -> int:
    """Assignments, conditions, cases and instances."""
    return len(parse(module).find(*ASSIGNMENTS, "ConditionalStatement", "CaseStatement", "HierarchicalInstance"))


def bugs(module: str, chance: random.Random) -> Iterator[Bug]:
    """Each picks a kind evenly among those that the module allows, and then a place."""
    source, by_kind = parse(module), defaultdict(list)
    for make in (_operators, _literals, _names, _conditions, _events, _assignments):
        for name, node, text in make(source, chance):
            start, end = node if isinstance(node, tuple) else source.span(node)
            if text != module[start:end] and lines.position(module, start)[0] == lines.position(module, end)[0]:
                by_kind[name].append(Bug(name, start, end, text))
    yield from _shuffled(by_kind, chance)


def statement_bugs(module: str, chance: random.Random) -> Iterator[Bug]:
    """Yield bugs that leave out an assignment of a block, or add one that stands elsewhere in the same process."""
    source, by_kind = parse(module), defaultdict(list)
    for process in source.find("AlwaysBlock", "AlwaysFFBlock", "AlwaysCombBlock"):
        found = [node for node in find(process, "ExpressionStatement") if kind(node.expr) in ASSIGNMENTS]
        for node in (node for node in found if kind(node.parent) == "SequentialBlockStatement"):
            (start, end), other = source.span(node), source.text_of(chance.choice(found))
            indent = module[module.rfind("\n", 0, start) + 1 : start]
            if indent.isspace() and module[end : end + 1] == "\n":
                by_kind["missing statement"].append(Bug("missing statement", start - len(indent), end + 1, ""))
                if "\n" not in other and other not in source.text_of(node.parent):
                    by_kind["extra statement"].append(Bug("extra statement", end + 1, end + 1, f"{indent}{other}\n"))
    yield from _shuffled(by_kind, chance)


def _shuffled(by_kind: dict[str, list[Bug]], chance: random.Random) -> Iterator[Bug]:
    while by_kind:
        name = chance.choice(sorted(by_kind))
        yield by_kind[name].pop(chance.randrange(len(by_kind[name])))
        if not by_kind[name]:
            del by_kind[name]


Edits = Iterator[tuple[str, Node, str]]


def _within(node: Node, *kinds: str) -> bool:
    return any(kind(above) in kinds for above in ancestors(node))


def _is_label(node: Node) -> bool:
    return kind(node.parent) == "StandardCaseItem"


def _operators(source: Source, chance: random.Random) -> Edits:
    for node in source.find(*BINARY):
        if not _within(node, "VariableDimension"):
            sign = node.operatorToken.rawText
            yield "operator", node.operatorToken, chance.choice(OPERATORS[sign].split())
            if sign in ("&", "|", "^", "&&", "||", "+"):
                yield "dropped term", node, source.text_of(chance.choice([node.left, node.right]))
    for node in source.find("ConditionalExpression"):
        yield (
            "swapped",
            node,
            f"{source.text_of(node.predicate)} ? {source.text_of(node.right)} : {source.text_of(node.left)}",
        )
    for node in source.find("ConcatenationExpression"):
        parts = [source.text_of(part) for part in list(node.expressions)[::2]]
        yield "swapped", node, "{" + ", ".join(parts[1:] + parts[:1]) + "}" if len(parts) > 1 else source.text_of(node)


def _literals(source: Source, chance: random.Random) -> Edits:
    for node in source.find("IntegerLiteralExpression", "IntegerVectorExpression", "UnbasedUnsizedLiteralExpression"):
        found = re.fullmatch(r"(?:(\d*)'([bodh])?)?([\da-f]+)", re.sub(r"[\s_]", "", source.text_of(node).lower()))
        if not found or _within(node, "DelayControl", "AnsiPortList", "PortDeclaration"):
            continue
        size, base, digits = found.groups()
        value = int(digits, BASES[base or "d"])
        if _within(node, "VariableDimension"):
            if value > 0:
                yield "width", node, str(value - 1)
            continue
        other = chance.choice([value + 1, abs(value - 1), value ^ 1 << chance.randrange(max(value.bit_length(), 1))])
        other = other % 2 ** int(size) if size else 1 - value if size == "" and not base else other
        prefix = "" if size is None else f"{size}'{base or ''}"
        name = "index" if _within(node, "ElementSelect") else "case label" if _is_label(node) else "constant"
        name = "parameter" if _within(node, "ParameterDeclaration") else name
        yield name, node, prefix + format(other, {"h": "x"}.get(base, base or "d"))


def _names(source: Source, chance: random.Random) -> Edits:
    for module in source.find("ModuleDeclaration"):
        shapes = {}
        for node in find(module, "Declarator"):
            declaration = source.text[source.span(node.parent)[0] : source.span(node)[0]]
            named = kind(node.parent) in ("ParameterDeclaration", "EnumType")
            shapes[node.name.valueText] = "name" if named else "".join(re.findall(r"\[.*?\]", declaration)[:1])
        for node in find(module, "IdentifierName", "IdentifierSelectName"):
            name = node.identifier.valueText
            others = [
                o for o, shape in shapes.items() if shape == shapes.get(name) and o != name and "clk" not in o.lower()
            ]
            if not others or _within(node, "SignalEventExpression", "VariableDimension", "ParameterDeclaration"):
                continue
            written = kind(node.parent) in ASSIGNMENTS and source.span(node.parent.left) == source.span(node)
            what = "wrong state" if shapes[name] == "name" else "wrong target" if written else "wrong signal"
            yield "case label" if _is_label(node) else what, node.identifier, chance.choice(others)


def _conditions(source: Source, chance: random.Random) -> Edits:
    for node in source.find("UnaryLogicalNotExpression", "UnaryBitwiseNotExpression"):
        yield "negation", node, source.text_of(node.operand)
    for node in source.find("ConditionalPredicate"):
        yield "negation", node, f"!({source.text_of(node)})"


def _events(source: Source, chance: random.Random) -> Edits:
    for control in source.find("EventControlWithExpression"):
        edges = [event for event in find(control, "SignalEventExpression") if event.edge.rawText]
        for event in edges:
            yield "edge or reset", event.edge, "negedge" if event.edge.rawText == "posedge" else "posedge"
        if len(edges) == 2:
            yield "edge or reset", control, f"@({source.text_of(edges[0])})"
        guard = re.match(r"\s*(?:begin\s*)?if\s*\(\s*([!~]?)\s*(\w+)\s*\)", source.text[source.span(control)[1] :])
        if len(edges) == 1 and guard:
            added = f"{'negedge' if guard.group(1) else 'posedge'} {guard.group(2)}"
            yield "edge or reset", control, f"@({source.text_of(edges[0])} or {added})"


def _assignments(source: Source, chance: random.Random) -> Edits:
    for node in source.find("NonblockingAssignmentExpression"):
        yield "blocking", node.operatorToken, "="
    for node in source.find("AssignmentExpression", "NonblockingAssignmentExpression"):
        if kind(node.parent) in ("ContinuousAssign", "ExpressionStatement") and "Literal" not in kind(node.right):
            yield "negation", node.right, f"~({source.text_of(node.right)})"
