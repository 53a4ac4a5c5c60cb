"""Which of the testbench's signals carry which bits of the outputs under test."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence

from autochip_lsp.rtl.ir.lower_module import members
from autochip_lsp.rtl.ir.symbol_table import Ast
from autochip_lsp.verilog.drivers import targets
from autochip_lsp.verilog.elaboration import look_up
from autochip_lsp.verilog.parser import Node, bare, children, find, kind

Bit = tuple[str, int]
"""A signal's hierarchical name and one of its bits, counted from the highest."""
Origin = tuple[int, int] | None
"""An output's number and one of its bits."""

_MAX_WIDTH = 4096


def arguments(call: Node) -> list[Node]:
    return [bare(argument) for argument in children(call.arguments.parameters)] if call.arguments else []


def code_of(node: Node) -> str:
    """With macros expanded, and on one line."""
    tokens: list[str] = []

    def walk(inner: Node) -> None:
        if hasattr(inner, "rawText"):
            tokens.append(inner.rawText)
        elif inner is not None:
            for child in inner:
                walk(child)

    walk(node)
    return " ".join(tokens)


class Wiring:
    """Follows ports, continuous assignments, and variables that are only ever a copy."""

    def __init__(self, bench: Sequence[Ast], outputs: Mapping[str, tuple[int, int]]) -> None:
        """`outputs` has the number and width of each, by its hierarchical name."""
        self._origins: dict[Bit, tuple[int, int]] = {
            (path, bit): (number, bit) for path, (number, width) in outputs.items() for bit in range(width)
        }
        links = [link for instance in bench for link in self._links(instance.body)]
        known = 0
        while known < len(self._origins):
            known = len(self._origins)
            for to, source in links:
                for copy, bit in zip(reversed(to), reversed(source), strict=False):
                    if bit in self._origins:
                        self._origins.setdefault(copy, self._origins[bit])

    def origins(self, node: Node, body: Ast) -> list[Origin]:
        """For each bit of an expression, from the highest. Empty if it carries no output as it is."""
        found = [self._origins.get(bit) for bit in _bits(node, body)]
        return found if any(found) else []

    def mentioned(self, node: Node, body: Ast) -> list[int]:
        """The outputs that appear in it in any way."""
        names = [name.identifier.valueText for name in find(node, "IdentifierName", "IdentifierSelectName")]
        names += [code_of(name).replace(" ", "") for name in find(node, "ScopedName")]
        origins = (self._origins.get(bit) for name in names for bit in _whole(_look_up(name, body)))
        return list(dict.fromkeys(origin[0] for origin in origins if origin))

    def _links(self, body: Ast) -> list[tuple[list[Bit], list[Bit]]]:
        links = []
        for instance in (member for member in members(body) if member.kind.name == "Instance"):
            for connection in instance.portConnections:
                outer, port = connection.expression, connection.port
                if outer is None or port.kind.name != "Port":
                    continue
                outer = outer.left if outer.kind.name == "Assignment" else outer
                while outer.kind.name == "Conversion":
                    outer = outer.operand
                ends = _connected(outer, body), _whole(port.internalSymbol)
                links.append(ends[::-1] if port.direction.name == "In" else ends)
        assignments = find(body.syntax, "AssignmentExpression", "NonblockingAssignmentExpression")
        counts = Counter(name for node in assignments for name in targets(node.left))
        for node in assignments:
            once = all(counts[name] == 1 for name in targets(node.left))
            if kind(node.parent) == "ContinuousAssign" or (once and kind(node) == "AssignmentExpression"):
                links.append((_bits(node.left, body), _bits(node.right, body)))
        for node in find(body.syntax, "Declarator"):
            if node.initializer is not None and kind(node.parent) == "NetDeclaration":
                links.append((_whole(_look_up(node.name.valueText, body)), _bits(node.initializer.expr, body)))
        return links


def _connected(expression: Ast, body: Ast) -> list[Bit]:
    if expression.kind.name == "NamedValue":
        return _whole(expression.symbol)
    if expression.kind.name == "Concatenation":
        parts = [_connected(operand, body) for operand in expression.operands]
        return [bit for part in parts for bit in part] if all(parts) else []
    return _bits(expression.syntax, body) if expression.syntax is not None else []


def _look_up(name: str, body: Ast) -> Ast:
    return look_up(body, name) if re.fullmatch(r"[A-Za-z_][\w$.]*", name) else None


def _whole(symbol: Ast) -> list[Bit]:
    if symbol is None or symbol.kind.name not in ("Net", "Variable") or not symbol.type.isFixedSize:
        return []
    path, width = str(symbol.hierarchicalPath), int(symbol.type.bitstreamWidth)
    return [(path, bit) for bit in range(width)] if width <= _MAX_WIDTH else []


def _bits(node: Node, body: Ast) -> list[Bit]:
    """Of a name, a constant select or a concatenation of them. Empty for anything else."""
    node = bare(node)
    if kind(node) == "ConcatenationExpression":
        parts = [_bits(part, body) for part in children(node.expressions)]
        return [bit for part in parts for bit in part] if all(parts) else []
    if kind(node) == "InvocationExpression" and code_of(node.left) in ("$signed", "$unsigned") and arguments(node):
        return _bits(arguments(node)[0], body)
    named = kind(node) in ("IdentifierName", "IdentifierSelectName", "ScopedName")
    parsed = re.fullmatch(r"([\w$.]+)(?:\[(\d+)(?::(\d+))?\])?", code_of(node).replace(" ", "")) if named else None
    if parsed is None:
        return []
    symbol = _look_up(parsed.group(1), body)
    bits = _whole(symbol)
    if not (bits and parsed.group(2)):
        return bits
    bounds = symbol.type.canonicalType.fixedRange
    element = len(bits) // max(bounds.width, 1)
    first, last = (abs(int(index or parsed.group(2)) - bounds.left) for index in parsed.group(2, 3))
    return bits[first * element : (last + 1) * element]
