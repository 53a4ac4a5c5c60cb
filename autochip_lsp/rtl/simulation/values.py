"""Four-state values for compiled code. A known value is a plain int, so only X and Z take the slow way."""

from collections.abc import Mapping
from typing import Any

Value = Any
"""An int, a bool or an `Unknown`."""


class Unknown:
    """A value with an X or Z at each bit of `mask`. There, a 1 in `bits` means Z.

    `==` compares as `===` does, and truth is that of an `if`. Arithmetic gives X at every bit, for the caller to mask.
    `a < 1` and `a > 0` are the logical negation and the truth of `a`.
    """

    __slots__ = ("bits", "mask")

    def __init__(self, bits: int, mask: int) -> None:
        self.bits, self.mask = bits, mask

    def __bool__(self) -> bool:
        return bool(self.bits & ~self.mask)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Unknown) and self.bits == other.bits and self.mask == other.mask

    def __hash__(self) -> int:
        return hash((self.bits, self.mask))

    def __and__(self, other: Value) -> Value:
        if type(other) is not Unknown:
            return made(self.bits & other, self.mask & other)
        ones = self.bits & ~self.mask & other.bits & ~other.mask
        return made(ones, (self.bits | self.mask) & (other.bits | other.mask) & ~ones)

    def __or__(self, other: Value) -> Value:
        if type(other) is not Unknown:
            return made(self.bits | other, self.mask & ~other)
        ones = self.bits & ~self.mask | other.bits & ~other.mask
        return made((self.bits | other.bits) & ~(self.mask & other.mask) | ones, (self.mask | other.mask) & ~ones)

    def __xor__(self, other: Value) -> Value:
        bits, mask = parts(other)
        mask |= self.mask
        return Unknown((self.bits ^ bits) & ~mask, mask)

    def __lshift__(self, places: Value) -> Value:
        return ALL_X if type(places) is Unknown else Unknown(self.bits << places, self.mask << places)

    def __rshift__(self, places: Value) -> Value:
        return ALL_X if type(places) is Unknown else made(self.bits >> places, self.mask >> places)

    def __lt__(self, other: Value) -> Value:
        return False if other == 1 and self else X

    def __gt__(self, other: Value) -> Value:
        return True if other == 0 and self else X

    def __le__(self, other: Value) -> Value:
        return X

    def __add__(self, other: Value = None) -> Value:
        return ALL_X

    __rand__, __ror__, __rxor__, __ge__ = __and__, __or__, __xor__, __le__
    __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = __neg__ = __rlshift__ = __rrshift__ = __add__


X, ALL_X = Unknown(0, 1), Unknown(0, -1)


def made(bits: int, mask: int) -> Value:
    return Unknown(bits, mask) if mask else bits


def parts(value: Value) -> tuple[int, int]:
    return (value.bits, value.mask) if type(value) is Unknown else (value, 0)


def from_digits(digits: str) -> Value:
    """Return the value of a string of 0, 1, x and z."""
    return made(int(digits.translate(_BITS), 2), int(digits.translate(_MASK), 2))


def to_digits(value: Value, width: int) -> str:
    bits, mask = (f"{part & (1 << width) - 1:0{width}b}" for part in parts(value))
    return "".join("xz"[int(b)] if m == "1" else b for b, m in zip(bits, mask, strict=True)) if "1" in mask else bits


_BITS, _MASK = str.maketrans("xz", "01"), str.maketrans("1xz", "011")


def selected(whole: Value, low: Value, width: int, total: int) -> Value:
    """Return `width` bits from bit `low`. Those outside the `total` are X."""
    ones = (1 << width) - 1
    if type(low) is Unknown or not -width < low < total:
        return Unknown(0, ones)
    if 0 <= low <= total - width:
        return whole >> low & ones
    inside = ((1 << total) - 1 << width) >> (low + width) & ones
    return (whole << width) >> (low + width) & inside | Unknown(0, ones & ~inside)


def lane(value: Value, low: Value, width: int, total: int) -> tuple[Value, int]:
    """Return a value moved to bit `low` of a variable, and the mask of the bits that storing it keeps."""
    if type(low) is Unknown or not -width < low < total:
        return 0, -1
    changed = ((1 << width) - 1 << low + width) >> width & (1 << total) - 1
    return (value << low + width) >> width & changed, ~changed


def shifted_left(value: Value, places: Value, width: int) -> Value:
    return 0 if type(places) is not Unknown and places >= width else value << places


def divided(left: Value, right: Value, remainder: bool) -> Value:
    if Unknown in (type(left), type(right)) or not right:
        return ALL_X
    quotient = abs(left) // abs(right) * (-1 if (left < 0) != (right < 0) else 1)
    return left - right * quotient if remainder else quotient


def power(base: Value, exponent: Value, width: int) -> Value:
    return ALL_X if Unknown in (type(base), type(exponent)) else pow(base, exponent, 1 << width)


def repeated(value: Value, pattern: int) -> Value:
    """Return a copy of the value at each 1 of the pattern."""
    return Unknown(value.bits * pattern, value.mask * pattern) if type(value) is Unknown else value * pattern


def ones_in(value: Value) -> int:
    bits, mask = parts(value)
    return (bits & ~mask).bit_count()


def parity(value: Value) -> Value:
    return X if type(value) is Unknown else value.bit_count() & 1


def two_state(value: Value) -> Value:
    return value.bits & ~value.mask if type(value) is Unknown else value


def merged(one: Value, other: Value) -> Value:
    """Return what `?:` gives when its condition is unknown."""
    bits, mask = parts(one ^ other)
    return made(parts(one)[0] & ~(bits | mask), bits | mask)


def matches(one: Value, other: Value, any_x: bool) -> bool:
    """Return True if two values match as in `casez`, or with `any_x` as in `casex`."""
    (a, a_mask), (b, b_mask) = parts(one), parts(other)
    wild = a_mask | b_mask if any_x else a & a_mask | b & b_mask
    return not ((a ^ b) | (a_mask ^ b_mask)) & ~wild


def resolved(drivers: tuple[Value, ...], width: int, pull: str) -> Value:
    """Return the value of a net with these drivers. `pull` is the digit where none drives, or empty."""
    high = low = 0
    for bits, mask in map(parts, drivers):
        high, low = high | bits ^ mask, low | ~bits
    ones = (1 << width) - 1
    floating, clash = ~(high | low) & ones, high & low & ones
    return made(high & ~low & ones | (floating if pull != "0" else 0), clash | (0 if pull else floating))


def packed(memory: Mapping[int, Value], first: Value, count: int, word: int, unset: Value) -> Value:
    """Return some words of a memory as one value, the first of them highest."""
    value = 0
    for offset in range(count):
        value = value << word | memory.get(first + offset, unset)
    return value
