"""From slang's expressions to terms."""

import contextlib
from collections.abc import Callable

from pyslang import ast

from autochip_lsp.rtl.ir import expression as terms
from autochip_lsp.rtl.ir import four_state
from autochip_lsp.rtl.ir.expression import Bounds, Term
from autochip_lsp.rtl.ir.symbol_table import Ast, Symbols, Unsupported, constant_bits, width_of

_SELECTS = ("ElementSelect", "RangeSelect", "MemberAccess")
_NAMES = ("NamedValue", "HierarchicalValue")


def unconverted(expression: Ast) -> Ast:
    while expression.kind.name == "Conversion":
        expression = expression.operand
    return expression


class Expressions:
    """Reads the expressions of one statement. `call` inlines a function, and gives its result."""

    def __init__(self, symbols: Symbols, scope: Ast, call: Callable[[Ast], Term]) -> None:
        self.symbols, self.scope, self._call = symbols, scope, call
        self.implicit: Term | None = None
        """The operand that is not written: the target of `+=`, or the port of an output's connection."""

    def value(self, expression: Ast) -> Term:
        try:
            return self._value(expression, width_of(expression.type))
        except Unsupported:
            return self._unknown(expression)

    def targets(self, expression: Ast) -> tuple[Term, ...]:
        if expression.kind.name == "Concatenation":
            return tuple(target for operand in expression.operands for target in self.targets(operand))
        return (self.place(expression),)

    def place(self, expression: Ast) -> Term:
        kind, width = expression.kind.name, width_of(expression.type)
        if kind in _NAMES and expression.symbol.kind.name != "EnumValue":
            if expression.symbol.kind.name == "Parameter" and not self._is_variable(expression.symbol):
                raise Unsupported
            return self.symbols.name(expression.symbol)
        if kind not in _SELECTS:
            raise Unsupported
        whole = self.place(expression.value)
        if kind == "MemberAccess":
            return terms.part(whole, whole.width - int(expression.member.bitOffset) - width, width)
        declared = expression.value.type.canonicalType.fixedRange
        descending, single = declared.left >= declared.right, kind == "ElementSelect"
        index = expression.selector if single else expression.left
        backwards = not single and expression.selectionKind.name == ("IndexedUp" if descending else "IndexedDown")
        bounds = Bounds(int(declared.left), int(declared.width), descending, backwards)
        return Term("select", width, (whole, self.value(index)), bool(index.type.isSigned), bounds=bounds)

    def _is_variable(self, parameter: Ast) -> bool:
        """Return True for a module's parameter, which becomes a variable so that it can be a suspect.

        A genvar does not.
        """
        return bool(self.symbols.circuit.variables[self.symbols.variable(parameter)].constant)

    def _value(self, expression: Ast, width: int) -> Term:
        kind = expression.kind.name
        if kind in _NAMES or kind in _SELECTS:
            with contextlib.suppress(Unsupported):
                return self.place(expression)
        elif kind == "Conversion":
            by = expression if expression.conversionKind.name == "Propagated" else expression.operand
            term = terms.resized(self.value(expression.operand), width, bool(by.type.isSigned))
            return term if expression.type.isFourState else Term("TwoState", width, (term,))
        elif kind == "UnaryOp" and expression.op.name in four_state.UNARY:
            return Term(expression.op.name, width, (self.value(expression.operand),))
        elif kind == "BinaryOp" and expression.op.name in four_state.BINARY:
            operands = self.value(expression.left), self.value(expression.right)
            return Term(expression.op.name, width, operands, bool(expression.left.type.isSigned))
        elif kind == "ConditionalOp":
            condition = terms.truth(self.value(expression.conditions[0].expr))
            return Term("choose", width, (condition, self.value(expression.left), self.value(expression.right)))
        elif kind in ("Concatenation", "SimpleAssignmentPattern"):
            parts = expression.operands if kind == "Concatenation" else expression.elements
            return Term("join", width, tuple(self.value(part) for part in parts if not part.type.isVoid))
        elif kind == "Replication":
            return Term("repeat", width, (self.value(expression.concat),))
        elif kind in ("LValueReference", "EmptyArgument") and self.implicit:
            return terms.resized(self.implicit, width)
        elif kind == "Call" and not expression.isSystemCall:
            return self._call(expression)
        elif kind == "Call" and expression.subroutineName in ("$signed", "$unsigned"):
            return self.value(expression.arguments[0])
        elif kind == "Call" and expression.subroutineName in four_state.UNARY:
            return Term(expression.subroutineName, width, (self.value(expression.arguments[0]),))
        return terms.constant(constant_bits(expression.eval(ast.EvalContext(self.scope)), width))

    def _unknown(self, expression: Ast) -> Term:
        """Return an X for an unsupported expression.

        It still depends on all that it names, so the trace back goes on through it.
        """
        named: list[Ast] = []
        expression.visit(lookup_table={ast.ExpressionKind.NamedValue: named.append})
        parts, width = [], 1
        for name in named:
            with contextlib.suppress(Unsupported):
                parts.append(self.place(name))
        with contextlib.suppress(Unsupported):
            width = width_of(expression.type)
        return Term("unknown", width, tuple(parts))
