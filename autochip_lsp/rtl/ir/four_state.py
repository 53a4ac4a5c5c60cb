"""Verilog's operators on strings of 0, 1, x and z, by the names that slang gives them."""

import operator
from collections.abc import Callable

_INVERTED = str.maketrans("01z", "10x")
_KNOWN = str.maketrans("xz", "00")


def known(bits: str) -> bool:
    return "x" not in bits and "z" not in bits


def number(bits: str, signed: bool = False) -> int | None:
    if not bits or "x" in bits or "z" in bits:
        return None
    return int(bits, 2) - (1 << len(bits) if signed and bits[0] == "1" else 0)


def bits_of(value: int, width: int) -> str:
    top = 1 << width
    return bin(value & (top - 1) | top)[3:]


def resized(bits: str, width: int, signed: bool = False) -> str:
    return bits[-width:] if len(bits) >= width else bits.rjust(width, bits[0] if signed else "0")


def inverted(bits: str) -> str:
    return bits.translate(_INVERTED)


def truth(bits: str) -> str:
    return "1" if "1" in bits else "0" if known(bits) else "x"


def merged(one: str, other: str) -> str:
    """Return what `?:` gives when its condition is unknown."""
    return "".join(a if a == b else "x" for a, b in zip(one, other, strict=True))


def matches(one: str, other: str, wild: str) -> bool:
    """Return True if the values match as `case` compares them; `wild` has the digits that match anything."""
    return one == other or (
        bool(wild) and all(a == b or a in wild or b in wild for a, b in zip(one, other, strict=True))
    )


def _all(bits: str) -> str:
    return "0" if "0" in bits else "1" if known(bits) else "x"


def _parity(bits: str) -> str:
    return str(bits.count("1") & 1) if known(bits) else "x"


def _negated(bits: str) -> str:
    return bits_of(-int(bits, 2), len(bits)) if known(bits) else "x" * len(bits)


UNARY: dict[str, Callable[[str], str]] = {
    "Plus": str,
    "Minus": _negated,
    "BitwiseNot": inverted,
    "BitwiseAnd": _all,
    "BitwiseOr": truth,
    "BitwiseXor": _parity,
    "BitwiseNand": lambda bits: inverted(_all(bits)),
    "BitwiseNor": lambda bits: inverted(truth(bits)),
    "BitwiseXnor": lambda bits: inverted(_parity(bits)),
    "LogicalNot": lambda bits: inverted(truth(bits)),
    "Truth": truth,
    "TwoState": lambda bits: bits.translate(_KNOWN),
    "$countones": lambda bits: bits_of(bits.count("1"), 32),
    "$onehot": lambda bits: str(int(bits.count("1") == 1)),
    "$onehot0": lambda bits: str(int(bits.count("1") <= 1)),
    "$isunknown": lambda bits: str(int(not known(bits))),
}

Binary = Callable[[str, str, bool], str]
"""Two operands, and whether the left one is signed."""


def _bitwise(whole: Callable[[int, int], int], each: Callable[[str], str]) -> Binary:
    def apply(left: str, right: str, signed: bool) -> str:
        if known(left) and known(right):
            return bits_of(whole(int(left, 2), int(right, 2)), len(left))
        return "".join(each(a + b) for a, b in zip(left, right, strict=True))

    return apply


def _arithmetic(function: Callable[[int, int], int | None], width: int = 0) -> Binary:
    def apply(left: str, right: str, signed: bool) -> str:
        a, b = number(left, signed), number(right, signed)
        result = None if a is None or b is None else function(a, b)
        return "x" * (width or len(left)) if result is None else bits_of(result, width or len(left))

    return apply


def _quotient(a: int, b: int) -> int:
    return abs(a) // abs(b) * (-1 if (a < 0) != (b < 0) else 1)


def _power(left: str, right: str, signed: bool) -> str:
    a, b = number(left, signed), number(right)
    return "x" * len(left) if a is None or b is None else bits_of(pow(a, b, 1 << len(left)), len(left))


def _equal(left: str, right: str, signed: bool) -> str:
    if known(left) and known(right):
        return "1" if left == right else "0"
    return "x" if matches(left, right, "xz") else "0"


def _shift(leftwards: bool, arithmetic: bool) -> Binary:
    def apply(left: str, right: str, signed: bool) -> str:
        if (places := number(right)) is None:
            return "x" * len(left)
        fill = (left[0] if arithmetic and signed else "0") * min(places, len(left))
        return left[len(fill) :] + fill if leftwards else fill + left[: len(left) - len(fill)]

    return apply


BINARY: dict[str, Binary] = {
    "Add": _arithmetic(operator.add),
    "Subtract": _arithmetic(operator.sub),
    "Multiply": _arithmetic(operator.mul),
    "Divide": _arithmetic(lambda a, b: _quotient(a, b) if b else None),
    "Mod": _arithmetic(lambda a, b: a - b * _quotient(a, b) if b else None),
    "Power": _power,
    "BinaryAnd": _bitwise(operator.and_, _all),
    "BinaryOr": _bitwise(operator.or_, truth),
    "BinaryXor": _bitwise(operator.xor, _parity),
    "BinaryXnor": _bitwise(lambda a, b: ~(a ^ b), UNARY["BitwiseXnor"]),
    "Equality": _equal,
    "Inequality": lambda left, right, signed: inverted(_equal(left, right, signed)),
    "CaseEquality": lambda left, right, _: str(int(left == right)),
    "CaseInequality": lambda left, right, _: str(int(left != right)),
    "WildcardEquality": lambda left, right, _: str(int(matches(left, right, "xz"))),
    "WildcardInequality": lambda left, right, _: str(int(not matches(left, right, "xz"))),
    "GreaterThanEqual": _arithmetic(operator.ge, 1),
    "GreaterThan": _arithmetic(operator.gt, 1),
    "LessThanEqual": _arithmetic(operator.le, 1),
    "LessThan": _arithmetic(operator.lt, 1),
    "LogicalAnd": lambda left, right, _: _all(truth(left) + truth(right)),
    "LogicalOr": lambda left, right, _: truth(left + right),
    "LogicalShiftLeft": _shift(True, False),
    "ArithmeticShiftLeft": _shift(True, False),
    "LogicalShiftRight": _shift(False, False),
    "ArithmeticShiftRight": _shift(False, True),
}
