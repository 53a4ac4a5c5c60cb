"""Real numbers as signed fixed-point vectors. That is exact enough for what testbenches use them for: delays."""

from collections.abc import Callable

from pyslang import ast

from autochip_lsp.rtl.ir import expression as terms
from autochip_lsp.rtl.ir import four_state
from autochip_lsp.rtl.ir.expression import Term
from autochip_lsp.rtl.ir.symbol_table import Ast, Unsupported

REAL_BITS, _FRACTION = 128, 32
_SUMS = ("Add", "Subtract")
_ORDERS = ("Equality", "Inequality", "LessThan", "LessThanEqual", "GreaterThan", "GreaterThanEqual")


class Reals:
    """`value` lowers an operand of any type. `now` is the time in ticks, of which a time unit has `unit`."""

    def __init__(self, scope: Ast, value: Callable[[Ast], Term], now: Term, unit: int) -> None:
        self._scope, self._value, self._now, self._unit = scope, value, now, unit

    def real(self, expression: Ast) -> Term:
        """Return an expression of a real type that is no variable. Raises `Unsupported` for a function, such as `$sin`."""
        kind = expression.kind.name
        if isinstance(number := expression.eval(ast.EvalContext(self._scope)).value, float) and abs(number) < 2.0**60:
            return _integer(round(number * 2**_FRACTION))
        if kind == "Conversion":
            return self.of(expression.operand)
        if kind == "Call" and expression.subroutineName == "$itor":
            return self.of(expression.arguments[0])
        if kind == "Call" and expression.subroutineName == "$realtime":
            return _binary("Divide", _scaled(terms.resized(self._now, REAL_BITS)), _integer(self._unit))
        if kind == "ConditionalOp":
            condition = terms.truth(self._value(expression.conditions[0].expr))
            return Term("choose", REAL_BITS, (condition, self.of(expression.left), self.of(expression.right)))
        if kind == "UnaryOp" and expression.op.name == "Minus":
            return _binary("Subtract", _integer(0), self.of(expression.operand))
        if kind != "BinaryOp" or expression.op.name not in (*_SUMS, "Multiply", "Divide"):
            raise Unsupported
        op, left, right = expression.op.name, self.of(expression.left), self.of(expression.right)
        if op == "Multiply":
            return _binary("ArithmeticShiftRight", _binary(op, left, right), _integer(_FRACTION))
        return _binary(op, left if op in _SUMS else _scaled(left), right)

    def of(self, expression: Ast) -> Term:
        """Return an expression of any numeric type as a real."""
        term = self._value(expression)
        return term if expression.type.isFloating else _scaled(terms.resized(term, REAL_BITS, expression.type.isSigned))

    def from_reals(self, expression: Ast, width: int) -> Term | None:
        """Return an integer that is made of reals: a conversion or a comparison. None for any other expression."""
        kind = expression.kind.name
        if kind == "Conversion" and expression.operand.type.isFloating:
            return terms.resized(_rounded(self.of(expression.operand)), width)
        if kind == "Call" and expression.subroutineName == "$rtoi":
            return terms.resized(_binary("Divide", self.of(expression.arguments[0]), _scaled(_integer(1))), width)
        if kind == "BinaryOp" and expression.op.name in _ORDERS and expression.left.type.isFloating:
            return Term(expression.op.name, 1, (self.of(expression.left), self.of(expression.right)), True)
        return None

    def ticks(self, delay: Ast, precision: int) -> Term:
        """Return a delay in ticks, rounded to the precision."""
        steps = _rounded(_binary("Multiply", self.of(delay), _integer(self._unit // precision)))
        return _binary("Multiply", steps, _integer(precision))


def _integer(number: int) -> Term:
    return terms.constant(four_state.bits_of(number, REAL_BITS))


def _binary(op: str, left: Term, right: Term) -> Term:
    return Term(op, REAL_BITS, (left, right), True)


def _scaled(term: Term) -> Term:
    return _binary("LogicalShiftLeft", term, _integer(_FRACTION))


def _rounded(real: Term) -> Term:
    return _binary("ArithmeticShiftRight", _binary("Add", real, _integer(1 << _FRACTION - 1)), _integer(_FRACTION))
