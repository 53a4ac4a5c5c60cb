"""From slang's expressions to functions of the circuit's values."""

import contextlib
from collections.abc import Callable, Sequence

from pyslang import ast

from autochip_lsp.explain import logic
from autochip_lsp.explain.circuit import Compute, Reads, Reference
from autochip_lsp.explain.symbols import Ast, Symbols, Unsupported, constant_bits, width_of

_SELECTS = ("ElementSelect", "RangeSelect", "MemberAccess")
_NAMES = ("NamedValue", "HierarchicalValue")
_DECIDING = {"LogicalAnd": "0", "BinaryAnd": "0", "LogicalOr": "1", "BinaryOr": "1"}
_SYSTEM_FUNCTIONS: dict[str, Callable[[str], int]] = {
    "$countones": lambda bits: bits.count("1"),
    "$onehot": lambda bits: bits.count("1") == 1,
    "$onehot0": lambda bits: bits.count("1") <= 1,
    "$isunknown": lambda bits: not logic.known(bits),
}


def constant(bits: str) -> Compute:
    return lambda values, reads: bits


def whole(variable: int, width: int) -> Reference:
    return Reference(variable, lambda values, reads: 0, width)


def read(reference: Reference) -> Compute:
    variable, locate, width = reference

    def compute(values: Sequence[str], reads: Reads) -> str:
        start, value = locate(values, reads), values[variable]
        if start is None or start + width <= 0 or start >= len(value):
            return "x" * width
        reads.live.append((variable, max(start, 0), min(start + width, len(value))))
        return ("x" * -start + value[max(start, 0) : start + width]).ljust(width, "x")

    return compute


def unconverted(expression: Ast) -> Ast:
    while expression.kind.name == "Conversion":
        expression = expression.operand
    return expression


class Expressions:
    """Compiles the expressions of one site, and gathers in `reads` the variables that they name."""

    def __init__(self, symbols: Symbols, scope: Ast, statement: int, call: Callable[[Ast], Reference]) -> None:
        self.symbols, self.scope, self.statement, self._call = symbols, scope, statement, call
        self.reads: dict[int, None] = {}
        self.implicit: Compute | None = None
        """The operand that is not written: the target of `+=`, or the port of an output's connection."""

    def value(self, expression: Ast) -> Compute:
        try:
            return self._value(expression, width_of(expression.type))
        except Unsupported:
            return self._unknown(expression)

    def use(self, reference: Reference) -> Compute:
        self.reads[reference.variable] = None
        return read(reference)

    def targets(self, expression: Ast) -> tuple[Reference, ...]:
        if expression.kind.name == "Concatenation":
            return tuple(target for operand in expression.operands for target in self.targets(operand))
        return (self.reference(expression),)

    def reference(self, expression: Ast) -> Reference:
        kind, width = expression.kind.name, width_of(expression.type)
        if kind in _NAMES and expression.symbol.kind.name != "EnumValue":
            if expression.symbol.kind.name == "Parameter" and not self._is_variable(expression.symbol):
                raise Unsupported
            return whole(self.symbols.variable(expression.symbol), width)
        if kind not in _SELECTS:
            raise Unsupported
        variable, outer, total = self.reference(expression.value)
        if kind == "MemberAccess":
            offset = total - int(expression.member.bitOffset) - width
            return Reference(variable, lambda v, r: None if (at := outer(v, r)) is None else at + offset, width)
        bounds = expression.value.type.canonicalType.fixedRange
        left, count, descending = int(bounds.left), int(bounds.width), bounds.left >= bounds.right
        element, single = total // count, kind == "ElementSelect"
        selector = expression.selector if single else expression.left
        index, signed = self.value(selector), bool(selector.type.isSigned)
        backwards = not single and expression.selectionKind.name == ("IndexedUp" if descending else "IndexedDown")
        shift = width // element - 1 if backwards else 0

        def start(values: Sequence[str], reads: Reads) -> int | None:
            base, chosen = outer(values, reads), logic.number(index(values, reads), signed)
            if base is None or chosen is None:
                return None
            position = (left - chosen if descending else chosen - left) - shift
            if not 0 <= position <= count - width // element:
                self.symbols.misfit(self.statement, variable)
                if single:
                    return None
            return base + position * element

        return Reference(variable, start, width)

    def fit(self, holder: Ast, value: Ast, compared: bool = False) -> None:
        """Note a name that is assigned, or compared with, something plainly wider or narrower."""
        holder, value = unconverted(holder), unconverted(value)
        if holder.kind.name != "NamedValue" or not (holder.type.isIntegral and value.type.isIntegral):
            return
        room, fixed = holder.type.bitWidth, value.eval(ast.EvalContext(self.scope))
        if fixed and value.kind.name in ("IntegerLiteral", "NamedValue"):
            if len(constant_bits(fixed, value.type.bitWidth).lstrip("0xz")) > room:
                self.symbols.misfit(self.statement, self.symbols.variable(holder.symbol))
        elif not compared and value.kind.name in ("NamedValue", "Concatenation", "RangeSelect"):
            narrow = holder if value.type.bitWidth > room else value
            if value.type.bitWidth != room and 32 not in (room, value.type.bitWidth):
                named = narrow.kind.name == "NamedValue"
                self.symbols.misfit(self.statement, self.symbols.variable(narrow.symbol) if named else None)

    def _is_variable(self, parameter: Ast) -> bool:
        """A module's parameter is a variable that is set once, so that it can be a suspect. A genvar is not."""
        return self.symbols.circuit.variables[self.symbols.variable(parameter)].constant

    def _value(self, expression: Ast, width: int) -> Compute:
        kind = expression.kind.name
        if kind in _NAMES or kind in _SELECTS:
            with contextlib.suppress(Unsupported):
                return self.use(self.reference(expression))
        elif kind == "Conversion":
            return self._converted(expression, width)
        elif kind == "UnaryOp" and expression.op.name in logic.UNARY:
            function, operand = logic.UNARY[expression.op.name], self.value(expression.operand)
            return lambda values, reads: function(operand(values, reads))
        elif kind == "BinaryOp" and expression.op.name in logic.BINARY:
            return self._binary(expression, width)
        elif kind == "ConditionalOp":
            return self._conditional(expression)
        elif kind in ("Concatenation", "SimpleAssignmentPattern"):
            operands = expression.operands if kind == "Concatenation" else expression.elements
            parts = [self.value(operand) for operand in operands if not operand.type.isVoid]
            return lambda values, reads: logic.resized("".join([part(values, reads) for part in parts]), width)
        elif kind == "Replication":
            part, times = self.value(expression.concat), width // width_of(expression.concat.type)
            return lambda values, reads: part(values, reads) * times
        elif kind in ("LValueReference", "EmptyArgument") and self.implicit:
            return self.implicit
        elif kind == "Call" and not expression.isSystemCall:
            return self.use(self._call(expression))
        elif kind == "Call" and expression.subroutineName in ("$signed", "$unsigned"):
            return self.value(expression.arguments[0])
        elif kind == "Call" and (counted := _SYSTEM_FUNCTIONS.get(expression.subroutineName)):
            argument = self.value(expression.arguments[0])
            return lambda values, reads: logic.bits_of(counted(argument(values, reads)), width)
        return constant(constant_bits(expression.eval(ast.EvalContext(self.scope)), width))

    def _converted(self, expression: Ast, width: int) -> Compute:
        operand = self.value(expression.operand)
        by = expression if expression.conversionKind.name == "Propagated" else expression.operand
        signed = bool(by.type.isSigned)
        if not expression.type.isFourState:
            return lambda values, reads: logic.two_state(logic.resized(operand(values, reads), width, signed))
        return lambda values, reads: logic.resized(operand(values, reads), width, signed)

    def _binary(self, expression: Ast, width: int) -> Compute:
        function, signed = logic.BINARY[expression.op.name], bool(expression.left.type.isSigned)
        left, right = self.value(expression.left), self.value(expression.right)
        if "quality" in expression.op.name:
            self.fit(expression.left, expression.right, compared=True)
        deciding = _DECIDING.get(expression.op.name) if width == 1 else None

        def compute(values: Sequence[str], reads: Reads) -> str:
            live, first = reads.live, len(reads.live)
            a = left(values, reads)
            second = len(live)
            b = right(values, reads)
            if deciding and (logic.truth(a) == deciding) != (logic.truth(b) == deciding):
                idle = slice(second, None) if logic.truth(a) == deciding else slice(first, second)
                reads.masked += live[idle]
                del live[idle]
            return function(a, b, signed)

        return compute

    def _conditional(self, expression: Ast) -> Compute:
        condition = self.value(expression.conditions[0].expr)
        yes, no = self.value(expression.left), self.value(expression.right)

        def compute(values: Sequence[str], reads: Reads) -> str:
            chosen = logic.truth(condition(values, reads))
            if chosen == "x":
                return logic.merged(yes(values, reads), no(values, reads))
            return (yes if chosen == "1" else no)(values, reads)

        return compute

    def _unknown(self, expression: Ast) -> Compute:
        """It still depends on all that it names, so the trace back goes on through it."""
        named: list[Ast] = []
        expression.visit(lookup_table={ast.ExpressionKind.NamedValue: named.append})
        parts, width = [], 1
        for name in named:
            with contextlib.suppress(Unsupported):
                parts.append(self.use(self.reference(name)))
        with contextlib.suppress(Unsupported):
            width = width_of(expression.type)

        def compute(values: Sequence[str], reads: Reads) -> str:
            for part in parts:
                part(values, reads)
            return "x" * width

        return compute
