"""Which bits of which reads a Python value came from."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from .events import log

MAX_BITS = 4096
TEXTS = (str, bytes, bytearray)
_origins: dict[int, tuple[Any, PinOrigin]] = {}
_items: dict[int, tuple[Any, list[Any]]] = {}
"""Both are by the id of a value, which is kept alive so that the id stays its own."""


class Formula(NamedTuple):
    """A value as a function of some adjacent bits of one read."""

    read: int
    low: int
    size: int
    function: Callable[[int], Any]
    turns: tuple[Callable[[int], Any], ...] = ()
    """`function` is monotonic between the points where one of these changes its sign."""


class PinOrigin:
    """`bits` has, from the lowest, the read and the bit that each came from. It is None after arithmetic."""

    def __init__(
        self,
        bits: list[tuple[int, int] | None] | None,
        used: frozenset[tuple[int, int]] = frozenset(),
        formula: Formula | None = None,
        signed: bool = False,
        base: int = 2,
    ) -> None:
        self.bits, self.formula, self.signed = bits, formula, signed
        self.used = used if bits is None else frozenset(filter(None, bits))
        self.base = base
        """That of a string's digits."""


class _Int(int):
    """Python shares small values, so these subclasses give one an id of its own."""


class _Str(str):
    pass


class _Bytes(bytes):
    pass


_OWN: dict[type, type] = {int: _Int, _Int: _Int, str: _Str, _Str: _Str, bytes: _Bytes}


def origin_of(value: Any) -> PinOrigin | None:
    return _origins.get(id(value), (None, None))[1]


def of_read(read: int) -> PinOrigin:
    return PinOrigin([(read, bit) for bit in range(min(len(log.reads[read]), MAX_BITS))])


def marked(value: Any, origin: PinOrigin | None) -> Any:
    """Return the value, or an equal one with an id of its own, noted as having this origin."""
    if origin is None or value is None or value is NotImplemented:
        return value
    if type(value) is bool:
        steers(origin)
        return value
    if type(value) in _OWN:
        value = _OWN[type(value)](value)
    elif type(value).__name__ == "Logic" and hasattr(value, "_repr"):
        shared, value = value, object.__new__(type(value))
        value._repr = shared._repr
    _origins[id(value)] = value, origin
    return value


def steers(origin: PinOrigin | None) -> None:
    """Record that what the test does next may depend on each of these bits."""
    if origin is not None and origin.used and not log.muted:
        log.emit("branch", sorted(origin.used), None)


def mixed(*origins: PinOrigin | None, formula: Formula | None = None) -> PinOrigin | None:
    """Return the origin of what is computed from values of these origins."""
    known = [origin.used for origin in origins if origin is not None]
    if not known:
        return None
    return PinOrigin(None, frozenset[Any]().union(*known) if sum(map(len, known)) < MAX_BITS else known[-1], formula)


def _codes(value: Any) -> list[int]:
    return list(map(ord, value)) if isinstance(value, str) else list(value)


def has_items(value: Any) -> bool:
    return id(value) in _items


def items_of(value: Any) -> list[Any]:
    """Return the codes in bytes or a text, each with its origin."""
    known, codes = _items.get(id(value), (None, None))[1], _codes(value)
    return known if known is not None and known == codes else codes


def packed(value: Any, items: Sequence[Any]) -> Any:
    """Return bytes or a text, noted as holding these codes."""
    if len(value) == len(items) <= MAX_BITS and any(map(origin_of, items)):
        value = _OWN[type(value)](value) if type(value) in _OWN else value
        _items[id(value)] = value, [marked(code, origin_of(item)) for code, item in zip(_codes(value), items)]  # noqa: B905
    return value


def number(value: Any, base: int = 2) -> int | None:
    """Return the integer that a value stands for, if any."""
    try:
        if isinstance(value, str):
            return int(value, base)
        if isinstance(value, float):
            return int(value) if value.is_integer() else None
        is_logic = type(value).__module__.startswith("cocotb.") and not hasattr(value, "_handle")
        return int(value) if is_logic else int(operator.index(value))
    except Exception:
        return None


def gathered(bits: Sequence[tuple[int, int] | None]) -> int:
    """Return the number that these bits of reads make, with X and Z as 0."""
    return sum(1 << n for n, bit in enumerate(bits) if bit and log.reads[bit[0]][-1 - bit[1]] == "1")


def formula_of(value: Any) -> Formula | None:
    """Return how a value would change with the bits that it came from, if they are adjacent in one read."""
    origin = origin_of(value)
    if origin is None or origin.bits is None or not origin.used:
        return origin.formula if origin else None
    (read, low), size, signed = min(origin.used), len(origin.used), origin.signed
    shift, field = origin.bits.index((read, low)), [(read, low + n) for n in range(size)]
    now, got = gathered(field), number(value, origin.base)
    got = now << shift if got is None else got
    if origin.bits[shift : shift + size] != field or (got >> shift) % 2**size != now:
        return None

    def weight(bits: int) -> int:
        return (bits - (bits >> (size - 1) << size) if signed else bits) << shift

    rest = got - weight(now)
    return Formula(read, low, size, lambda bits: rest + weight(bits))
