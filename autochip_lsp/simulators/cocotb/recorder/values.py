"""Python's operations on values that came from reads, with the origin of each result."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

from .events import log
from .failures import forgives_unknown
from .origins import (
    MAX_BITS,
    TEXTS,
    Formula,
    PinOrigin,
    formula_of,
    gathered,
    has_items,
    items_of,
    marked,
    mixed,
    number,
    of_read,
    origin_of,
    packed,
    steers,
)

_MONOTONIC = ("add", "sub", "mul", "truediv", "floordiv", "lshift", "rshift")
_BASES = {str: 10, hex: 16, bin: 2}


def leniently(operation: Callable[..., Any], *values: Any) -> Any:
    """Return `operation(*values)`. Where an X or a Z makes that fail, those bits count as 0 and the test goes on."""
    try:
        return operation(*values)
    except ValueError:
        origin = mixed(*map(origin_of, values))
        if origin is None or not forgives_unknown(origin.used):
            raise
    return operation(*map(_resolved, values))


def _resolved(value: Any) -> Any:
    origin = origin_of(value)
    return gathered(origin.bits) if origin and origin.bits else value


def _converted(convert: Callable[[Any], Any], value: Any, signed: bool = False, base: int = 2) -> Any:
    """Return `convert(value)`, which holds the same bits in another form. On a signal, it makes a read."""
    count = len(log.reads)

    def origin() -> PinOrigin | None:
        found = of_read(count) if len(log.reads) == count + 1 else origin_of(value)
        return found and PinOrigin(found.bits, found.used, found.formula, signed or found.signed, base)

    log.following += 1
    try:
        result = convert(value)
    except ValueError:
        if (found := origin()) is None or found.bits is None or not forgives_unknown(found.used):
            raise
        result = gathered(found.bits)
    finally:
        log.following -= 1
    if len(log.reads) > count and type(result).__name__ in ("list", "Array"):
        return _with_words(result, count)
    return marked(result, origin())


def _with_words(array: Any, first: int) -> Any:
    """Return the value of an array, whose words were read in turn."""
    if len(array) == len(log.reads) - first:
        for read, index in enumerate(getattr(array, "range", range(len(array))), first):
            array[index] = marked(array[index], of_read(read))
    return array


def attribute(value: Any, name: str) -> Any:
    is_logic = type(value).__module__.startswith("cocotb.")
    return _converted(operator.attrgetter(name), value, "signed" in name) if is_logic else getattr(value, name)


def bit_of(value: Any) -> Any:
    """Return `bool(value)` as an operand, as where a word is gathered bit by bit."""
    result, origin = leniently(bool, value), origin_of(value)
    return (
        marked(int(result), PinOrigin(list(origin.used)))
        if origin and len(origin.used) == 1
        else marked(result, origin)
    )


def steering(value: Any) -> Any:
    """Return a value that is written to a signal or used as an index."""
    steers(origin_of(value))
    return value


def iterated(value: Any) -> Any:
    """Return what gives the same items as `value`, each with its origin."""
    if not has_items(value):
        return value
    return [packed(chr(code), [code]) for code in items_of(value)] if isinstance(value, str) else list(items_of(value))


def applied(function: Any, /, *arguments: Any, **named: Any) -> Any:
    """Return the result of one of Python's built-in functions."""
    if not arguments or getattr(function, "__module__", "") != "builtins":
        return function(*arguments, **named)
    first, rest = arguments[0], arguments[1:]
    if function is int or (function in _BASES and not has_items(first)):
        base = _BASES[function] if isinstance(first, int) and function is not int else 16 if function is hex else 2
        result = _converted(lambda value: function(value, *rest, **named), first, base=base)
        return result if function is int or isinstance(result, str) else marked(function(result), origin_of(result))
    if function in (float, abs, round):
        return _computed(lambda value: function(value, *rest, **named), first, True, function is abs)
    if function is chr:
        return packed(leniently(chr, first), [first])
    if function is ord and has_items(first) and len(first) == 1:
        return items_of(first)[0]
    if function in (bytes, bytearray):
        items = iterated(first)
        result = function(*arguments, **named)
        return packed(result, items) if isinstance(items, (list, tuple)) and not rest else result
    if function in (range, min, max):
        for argument in arguments:
            steering(argument)
    result = function(*map(iterated, arguments), **named)
    if function is sum and isinstance(first, (list, tuple)):
        return marked(result, mixed(*map(origin_of, first)))
    return result


def method(owner: Any, name: str, /, *arguments: Any, **named: Any) -> Any:
    """Return the result of a method that may convert or collect a value."""
    call, first = getattr(owner, name), arguments[0] if arguments else None
    if origin_of(owner) is not None or (hasattr(owner, "_handle") and not arguments):
        origin = origin_of(owner)
        signed, base = (
            "signed" in name and "unsigned" not in name,
            16 if name == "hex" else origin.base if origin else 2,
        )
        return _converted(lambda _: call(*arguments, **named), owner, signed, base)
    if isinstance(owner, bytearray) and name in ("append", "extend") and len(owner) < MAX_BITS:
        more = [first] if name == "append" else list(iterated(first))
        items = [*items_of(owner), *more]
        owner.extend(leniently(operator.index, item) for item in more)
        packed(owner, items)
        return None
    if name == "get":
        steering(first)
    result = call(*arguments, **named)
    if name in ("decode", "encode") and has_items(owner):
        return packed(result, items_of(owner))
    if name == "join" and isinstance(owner, TEXTS) and not owner and isinstance(first, (list, tuple)):
        return packed(result, [code for part in first for code in items_of(part)])
    if name == "from_bytes" and owner is int and isinstance(items := iterated(first), list):
        little = "little" in (*arguments[1:], named.get("byteorder"))
        bits = [bit for item in (items if little else items[::-1]) for bit in _byte(item)]
        return marked(result, PinOrigin(bits, signed=bool(named.get("signed")))) if any(bits) else result
    return result


def _byte(item: Any) -> list[Any]:
    origin = origin_of(item)
    return [*((origin and origin.bits) or ()), *[None] * 8][:8]


def indexed(value: Any, index: Any) -> Any:
    if origin_of(index) is not None:
        return leniently(operator.getitem, value, steering(index))
    result, origin = value[index], origin_of(value)
    if has_items(value):
        chosen = items_of(value)[index]
        return packed(result, chosen if isinstance(index, slice) else [chosen]) if isinstance(result, TEXTS) else chosen
    if origin is None or origin.bits is None or origin.base != 2 or len(value) != len(origin.bits):
        return marked(result, mixed(origin))
    order = list(getattr(value, "range", None) or range(len(origin.bits)))
    if type(value).__name__ == "BinaryValue" and not value.big_endian:
        order.reverse()
    named = dict(zip(order, reversed(origin.bits)))  # noqa: B905
    if isinstance(value, str):
        bits = origin.bits[::-1][index] if isinstance(index, slice) else [origin.bits[::-1][index]]
    elif isinstance(index, slice):
        first, last = order[0] if index.start is None else index.start, order[-1] if index.stop is None else index.stop
        bits = [bit for place, bit in named.items() if min(first, last) <= place <= max(first, last)]
    else:
        bits = [named.get(order[index] if index < 0 and index not in named else index)]
    return marked(result, PinOrigin(bits[::-1]))


def _computed(function: Callable[[Any], Any], value: Any, monotonic: bool, turns: bool = False) -> Any:
    """Return `function(value)`. With `turns`, it is monotonic only on each side of 0."""
    result = leniently(function, value)
    return marked(result, mixed(origin_of(value), formula=_composed(function, value, turns) if monotonic else None))


def _composed(function: Callable[[Any], Any], value: Any, turns: bool = False) -> Formula | None:
    if (inner := formula_of(value)) is None:
        return None
    before = inner.function
    return inner._replace(function=lambda bits: function(before(bits)), turns=(*inner.turns, *[before] * turns))


def unary(name: str, value: Any) -> Any:
    if name == "neg":
        return _computed(operator.neg, value, True)
    return marked(leniently(operator.invert, value), origin_of(value))


def operated(name: str, left: Any, right: Any) -> Any:
    operation, one, other = getattr(operator, name), origin_of(left), origin_of(right)
    name = name.strip("_").removeprefix("i")
    if one is None and other is None:
        if name == "add" and (has_items(left) or has_items(right)) and all(isinstance(v, TEXTS) for v in (left, right)):
            items = [*items_of(left), *items_of(right)]
            return packed(operation(left, right), items)
        return operation(left, right)
    result = leniently(operation, left, right)
    if isinstance(left, str) and isinstance(right, str) and name == "add":
        digits = [_digits(right, other), _digits(left, one)]
        return marked(result, mixed(one, other) if None in digits else PinOrigin([b for d in digits for b in d or ()]))
    bits = _moved(name, one, _operand(left), other, _operand(right))
    if bits is not None and not isinstance(result, float):
        return marked(result, PinOrigin(bits[:MAX_BITS], signed=name != "and" and bool(one and one.signed)))
    formula = None
    if name in _MONOTONIC and other is None and isinstance(right, (int, float)):
        formula = _composed(lambda value: operation(value, right), left)
    elif name in ("add", "sub", "mul") and one is None and isinstance(left, (int, float)):
        formula = _composed(lambda value: operation(left, value), right)
    return marked(result, mixed(one, other, formula=formula))


def _digits(text: str, origin: PinOrigin | None) -> list[Any] | None:
    """Return the origins of a string of binary digits, from the lowest."""
    if origin is None:
        return None if text.strip("01") else [None] * len(text)
    return origin.bits if origin.bits and len(origin.bits) == len(text) and origin.base == 2 else None


def _operand(value: Any) -> int | None:
    found = None if isinstance(value, str) else number(value)
    return number(_resolved(value)) if found is None and not isinstance(value, str) else found


def _moved(
    name: str, one: PinOrigin | None, left: int | None, other: PinOrigin | None, right: int | None
) -> list[Any] | None:
    """Return where the bits of a result came from, or None if they are no mere rearrangement."""
    if left is None or right is None or any(origin and origin.bits is None for origin in (one, other)):
        return None
    if one is None:
        return _moved(name, other, right, None, left) if name in ("and", "or", "xor", "add", "mul") else None
    bits, more = one.bits or [], (other and other.bits) or []
    if other is None and name in ("mul", "floordiv", "mod") and right > 0 and not right & (right - 1):
        shift = right.bit_length() - 1
        name, right = {"mul": ("lshift", shift), "floordiv": ("rshift", shift), "mod": ("and", right - 1)}[name]
    if other is None and name in ("lshift", "rshift"):
        return [None] * min(right, MAX_BITS) + bits if name == "lshift" else bits[right:]
    if other is None and name in ("and", "or"):
        return [bit if right >> n & 1 == (name == "and") else None for n, bit in enumerate(bits)]
    if other is None and (name == "xor" or (name in ("add", "sub") and right % 2 ** len(bits) == 0)):
        return bits
    size = max(len(bits), len(more))
    pairs = list(zip(bits + [None] * (size - len(bits)), more + [None] * (size - len(more))))  # noqa: B905
    apart = not any((a and (b or right >> n & 1)) or (b and left >> n & 1) for n, (a, b) in enumerate(pairs))
    return [a or b for a, b in pairs] if name in ("or", "add", "xor") and apart else None
