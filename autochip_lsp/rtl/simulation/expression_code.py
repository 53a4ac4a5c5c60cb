"""Python source for terms. It reads the variables from the list `v`, and calls the functions of `values`.

Only numbers reach the source. Strings and unknown constants go into the list `K`.
"""

from collections.abc import Callable
from typing import NamedTuple

from autochip_lsp.rtl.ir import expression, four_state
from autochip_lsp.rtl.ir.expression import Term
from autochip_lsp.rtl.ir.program import WholeTest
from autochip_lsp.rtl.simulation.values import from_digits

_SIGNS = {"Add": "+", "Subtract": "-", "Multiply": "*", "BinaryAnd": "&", "BinaryOr": "|", "BinaryXor": "^"}
_ORDERS = {"GreaterThanEqual": ">=", "GreaterThan": ">", "LessThanEqual": "<=", "LessThan": "<"}
_DECIDING = {"LogicalAnd": "not", "BinaryAnd": "not", "LogicalOr": "", "BinaryOr": ""}
_MAX_OPERANDS = 10
_MAX_PACKED_WORDS = 4096
_UNARY = {
    "Plus": "{a}",
    "Minus": "(-{a}&{m})",
    "BitwiseNot": "({a}^{m})",
    "BitwiseAnd": "(({a}^{m})<1)",
    "BitwiseOr": "({a}>0)",
    "BitwiseXor": "parity({a})",
    "BitwiseNand": "(({a}^{m})>0)",
    "BitwiseNor": "({a}<1)",
    "BitwiseXnor": "(parity({a})^1)",
    "LogicalNot": "({a}<1)",
    "TwoState": "two_state({a})",
    "$countones": "ones_in({a})",
    "$onehot": "(ones_in({a})==1)",
    "$onehot0": "(ones_in({a})<=1)",
    "$isunknown": "(type({a}) is Unknown)",
}


class Linear(NamedTuple):
    """A number, plus code for what is only known at run time. `safe` if it is certain to be in range."""

    offset: int = 0
    code: str = ""
    safe: bool = True

    def __str__(self) -> str:
        if not self.code:
            return str(self.offset)
        return f"({self.offset}{self.code})" if self.offset else f"({self.code[1:]})"

    def plus(self, other: "Linear", factor: int) -> "Linear":
        code = f"+({other.code[1:]})*{factor}" if other.code and factor != 1 else other.code
        return Linear(self.offset + other.offset * factor, self.code + code, self.safe and other.safe)


class Location(NamedTuple):
    """Some bits of a variable: for a memory, the first word; and the lowest bit in that word or variable."""

    variable: int
    key: Linear | None
    low: Linear
    width: int
    total: int
    """The width of the word or variable."""


def mask(width: int) -> str:
    return hex((1 << width) - 1)


class ExpressionCode:
    def __init__(self, program: WholeTest, constants: list[object]) -> None:
        self.program, self.variables, self.constants = program, program.circuit.variables, constants
        self._numbers: dict[object, int] = {}
        self.call: Callable[[Term, list[str]], str] = lambda term, arguments: f"f{term.variable}({','.join(arguments)})"

    def constant(self, value: object) -> str:
        """Return code for any hashable object."""
        if value not in self._numbers:
            self._numbers[value] = len(self.constants)
            self.constants.append(value)
        return f"K[{self._numbers[value]}]"

    def digits(self, bits: str) -> str:
        return hex(int(bits, 2)) if four_state.known(bits) else self.constant(from_digits(bits))

    def unset(self, variable: int) -> str:
        """Return code for a word of a memory that nothing has written."""
        return self.digits(self.variables[variable].initial * self.variables[variable].word)

    def value(self, term: Term) -> str:
        op, width = term.op, term.width
        if op == "constant":
            return self.digits(term.bits)
        if op in ("name", "select"):
            return self._read(self.location(term))
        if op == "resize":
            return self._resized(term)
        if op == "Truth":
            return self.truth(term.parts[0])
        if op == "choose":
            yes, no = self.value(term.parts[1]), self.value(term.parts[2])
            unknown = f"merged({yes},{no})" if len(yes) + len(no) < 80 else self.digits("x" * width)
            return f"({yes} if (c:={self.truth(term.parts[0])}) else {no} if c==0 else {unknown})"
        if op == "case":
            return f"({' or '.join(self._matched(term, label) for label in term.parts[1:])})"
        if op in four_state.BINARY:
            return self._binary(term, *term.parts)
        if op == "text":
            return self.constant(term.bits)
        parts = [self.value(part) for part in term.parts]
        if op in _UNARY:
            return _UNARY[op].format(a=parts[0], m=mask(term.parts[0].width))
        return self._of_several(term, parts)

    def truth(self, term: Term) -> str:
        """Return code for 0, 1 or X."""
        return self.value(term) if term.width == 1 else f"({self.value(term)}>0)"

    def test(self, term: Term) -> str:
        """Return code that is true in Python exactly when the term is true in an `if`."""
        op, parts = term.op, term.parts
        if op == "Truth":
            return self.test(parts[0])
        if op in ("LogicalAnd", "LogicalOr"):
            return f"({self.test(parts[0])} {'and' if op == 'LogicalAnd' else 'or'} {self.test(parts[1])})"
        if op == "LogicalNot":
            return f"({self.value(parts[0])}==0)"
        if op == "Equality" and any(map(self._is_known, parts)):
            return f"({self.value(parts[0])}=={self.value(parts[1])})"
        return self.value(term)

    def operand(self, term: Term) -> str:
        """Return code for an argument of a system task: a string, or a value with its width and sign."""
        if term.op != "list":
            return self.value(term)
        return f"({self.value(term.parts[0])},{0 if term.bits else term.width},{term.signed})"

    def location(self, place: Term) -> Location:
        if place.op == "name":
            word = self.variables[place.variable].word
            key, total = (Linear(), word) if word > 1 else (None, place.width)
            return Location(place.variable, key, Linear(), place.width, total)
        outer, (left, elements, descending, backwards) = self.location(place.parts[0]), place.bounds
        element = outer.width // elements
        taken = place.width // element
        index, lowest, highest = self._index(place.parts[1], place.signed)
        start, step = (left if descending else -left) - (taken - 1 if backwards else 0), -1 if descending else 1
        safe = all(0 <= start + step * end <= elements - taken for end in (lowest, highest))
        if outer.key is not None and (outer.width > outer.total or self._is_single_word(place, outer)):
            position = Linear(start, safe=safe).plus(index, step)
            return outer._replace(key=outer.key.plus(position, element // outer.total), width=place.width)
        from_lowest = Linear(elements - taken - start, safe=safe).plus(index, -step)
        return outer._replace(low=outer.low.plus(from_lowest, element), width=place.width)

    def causes(self, term: Term) -> list[str]:
        """Return code for the trace nodes, in the list `t`, of what a term's value depends on as things stand."""
        op, parts = term.op, term.parts
        if op in ("name", "select"):
            return self._causes_of_place(term)
        if op == "choose" and _is_pure(parts[0]):
            yes, no = (_grouped(self.causes(part)) for part in parts[1:])
            return [*self.causes(parts[0]), f"({yes} if {self.test(parts[0])} else {no})"]
        operands = _operands(term) if op in _DECIDING and term.width == 1 else []
        if 1 < len(operands) <= _MAX_OPERANDS and _is_pure(term):
            # Where one operand decides, as a 0 does in `a && b`, the others have no effect.
            undecided = f"{'' if _DECIDING[op] else 'not'} {self.test(term)}"
            found = [(one, self.causes(one)) for one in operands]
            live = "({} if {} {} or {} else None)"
            return [live.format(_grouped(c), _DECIDING[op], self.test(one), undecided) for one, c in found if c]
        return list(dict.fromkeys(cause for part in parts for cause in self.causes(part)))

    def index_causes(self, place: Term) -> list[str]:
        return [*self.index_causes(place.parts[0]), *self.causes(place.parts[1])] if place.parts else []

    def _causes_of_place(self, place: Term) -> list[str]:
        number = expression.variable_of(place)
        if self.variables[number].word == 1:
            return [f"t[{number}]", *self.index_causes(place)]
        key = self.location(place).key if _is_pure(place) else None
        return [f"word_cause({number},{key})", *self.index_causes(place)]

    def _is_single_word(self, place: Term, outer: Location) -> bool:
        """Return True if this selects the word of a memory that has only one."""
        return place.parts[0].op == "name" and outer.width == outer.total

    def _is_known(self, term: Term) -> bool:
        term = expression.bare(term)
        bits = self.variables[term.variable].constant if term.op == "name" else term.bits
        return term.op in ("name", "constant") and bool(bits) and four_state.known(bits)

    def _index(self, term: Term, signed: bool) -> tuple[Linear, int, int]:
        """Return an index, and the lowest and highest value that it can have."""
        if term.op == "constant" and (number := four_state.number(term.bits, signed)) is not None:
            return Linear(number), number, number
        half = 1 << term.width - 1
        return Linear(0, f"+{self._number(term, signed)}"), -half if signed else 0, (half if signed else 2 * half) - 1

    def _number(self, term: Term, signed: bool) -> str:
        """Return code for a term as a Python number, which is negative if it is signed and its top bit is set."""
        if term.op == "constant" and (number := four_state.number(term.bits, signed)) is not None:
            return f"({number:#x})"
        top = hex(1 << term.width - 1)
        return f"(({self.value(term)}^{top})-{top})" if signed else self.value(term)

    def _read(self, at: Location) -> str:
        code = f"v[{at.variable}]"
        if at.key is not None and at.width > at.total:
            if at.width // at.total > _MAX_PACKED_WORDS:
                return "X"
            return f"packed({code},{at.key},{at.width // at.total},{at.total},{self.unset(at.variable)})"
        if at.key is not None:
            code = f"{code}.get({at.key},{self.unset(at.variable)})"
        if not at.low.safe:
            return f"selected({code},{at.low},{at.width},{at.total})"
        if at.width == at.total:
            return code
        if not at.low.code and at.low.offset + at.width == at.total:
            return f"({code}>>{at.low})"
        return f"({code}{f'>>{at.low}' if at.low.code or at.low.offset else ''}&{mask(at.width)})"

    def _resized(self, term: Term) -> str:
        (inner,) = term.parts
        if inner.op == "constant":
            return self.digits(four_state.resized(inner.bits, term.width, term.signed))
        if inner.width > term.width or term.signed:
            return f"({self._number(inner, inner.width < term.width)}&{mask(term.width)})"
        return self.value(inner)

    def _matched(self, case: Term, label: Term) -> str:
        selector = expression.resized(case.parts[0], label.width, case.signed)
        if case.bits and not self._is_known(label):
            return f"matches({self.value(selector)},{self.value(label)},{'x' in case.bits})"
        return f"{self.value(selector)}=={self.value(label)}"

    def _binary(self, term: Term, left: Term, right: Term) -> str:
        op, width, ones = term.op, term.width, mask(term.width)
        if op in ("LogicalAnd", "LogicalOr"):
            return f"({self.truth(left)}{'&' if op == 'LogicalAnd' else '|'}{self.truth(right)})"
        if op in (*_ORDERS, "Divide", "Mod"):
            a, b = self._number(left, term.signed), self._number(right, term.signed)
            return f"({a}{_ORDERS[op]}{b})" if op in _ORDERS else f"(divided({a},{b},{op == 'Mod'})&{ones})"
        a, b = self._number(left, term.signed and op == "ArithmeticShiftRight"), self.value(right)
        if op in _SIGNS:
            return f"({a}{_SIGNS[op]}{b}{'' if op.startswith('Binary') else f'&{ones}'})"
        if op.endswith("ShiftLeft"):
            short = right.width <= 10 or (right.op == "constant" and len(right.bits.lstrip("0")) <= 10)
            return f"({a}<<{b}&{ones})" if short else f"(shifted_left({a},{b},{width})&{ones})"
        return {
            "LogicalShiftRight": f"({a}>>{b}&{ones})",
            "ArithmeticShiftRight": f"({a}>>{b}&{ones})",
            "BinaryXnor": f"({a}^{b}^{ones})",
            "Power": f"(power({a},{b},{width})&{ones})",
            "Equality": f"(({a}^{b})<1)",
            "Inequality": f"(({a}^{b})>0)",
            "CaseEquality": f"({a}=={b})",
            "CaseInequality": f"({a}!={b})",
            "WildcardEquality": f"matches({a},{b},True)",
            "WildcardInequality": f"(not matches({a},{b},True))",
        }[op]

    def _of_several(self, term: Term, parts: list[str]) -> str:
        op, width = term.op, term.width
        if op == "join" and parts:
            low, placed = 0, []
            for part, code in zip(reversed(term.parts), reversed(parts), strict=True):
                placed.append(f"{code}<<{low}" if low else code)
                low += part.width
            return f"({'|'.join(reversed(placed))})" if low <= width else f"(({'|'.join(placed)})&{mask(width)})"
        if op == "repeat":
            each = term.parts[0].width
            return f"repeated({parts[0]},{hex(sum(1 << low for low in range(0, width, each)))})"
        if op == "call":
            return self.call(term, parts)
        if op == "system":
            operands = "".join(f",{self.operand(part)}" for part in term.parts)
            return f"(system_function({self.constant(term.bits)}{operands})&{mask(width)})"
        if op == "resolve":
            return f"resolved(({''.join(f'{part},' for part in parts)}),{width},{self.constant(term.bits)})"
        return parts[0] if op == "list" and parts else self.digits("x" * min(width, 1 << 16))


def _is_pure(term: Term) -> bool:
    return all(node.op not in ("call", "system") for node in expression.nodes(term))


def _operands(term: Term) -> list[Term]:
    return [inner for part in term.parts for inner in (_operands(part) if part.op == term.op else [part])]


def _grouped(causes: list[str]) -> str:
    """Return code for one node that stands for several."""
    return "None" if not causes else causes[0] if len(causes) == 1 else f"(-1,0,0,None,{','.join(causes)})"
