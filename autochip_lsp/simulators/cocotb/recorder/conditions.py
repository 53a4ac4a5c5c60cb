"""A test's branches and assertions, as what they ask of the bits that it read."""

from __future__ import annotations

import contextlib
import dataclasses
import operator
from typing import Any

from . import ranges
from .events import log
from .failures import goes_on, is_caught, is_unknown
from .origins import MAX_BITS, TEXTS, formula_of, gathered, has_items, items_of, mixed, number, origin_of
from .values import attribute, leniently

_MAX_SOLVED = 20_000
_MAX_BOUNDS = 64
_state: dict[str, Any] = {"kept": None, "entries": 0, "solved": 0}
"""`kept` is the latest comparison whose result was put aside, and may yet be asserted."""


def _evaluated(names: tuple[str, ...], *operands: Any) -> Any:
    if names == ("truth",):
        return bool(operands[0])
    if names == ("known",):
        return operands[0].is_resolvable
    result: Any = True
    for n, name in enumerate(names):
        left, right = operands[n : n + 2]
        result = (left in right) == (name == "in") if name in ("in", "not in") else getattr(operator, name)(left, right)
        if n + 1 < len(names) and not result:
            break
    return result


class _Condition:
    """A chain of comparisons, which `names` gives as in the module `operator`; or else "truth" or "known" of a value."""

    def __init__(self, names: tuple[str, ...], operands: tuple[Any, ...]) -> None:
        signals = [hasattr(getattr(one, "_handle", None), "is_recorded") for one in operands]
        if any(signals) and any(isinstance(one, (int, str)) for one in operands) and names[0] in ("eq", "ne"):
            operands = tuple(attribute(one, "value") if signals[n] else one for n, one in enumerate(operands))
        self.names, self.operands = names, operands
        self.pairs = _pairs(*operands) if names in (("eq",), ("ne",)) else []
        origin = mixed(*map(origin_of, [side for pair in self.pairs for side in pair] or operands))
        is_sized = names == ("truth",) and isinstance(operands[0], str)
        is_none = any(one is None for one in operands)
        self.used = sorted(origin.used) if origin and not is_sized and not is_none else []
        self.result = leniently(lambda *values: _evaluated(names, *values), *operands)

    def is_equality(self, outcome: bool) -> bool:
        return self.names == ("eq" if outcome else "ne",)

    def wanted(self, outcome: bool, holds: bool) -> list[list[int]] | None:
        """Return each read, bit and value that an equality asks for, or None if that is not known."""
        if not self.is_equality(outcome):
            return None
        parts = [_wanted(*pair, holds) for pair in self.pairs]
        found = [bit for part in parts for bit in part or ()]
        met = all(log.reads[read][-1 - bit] == str(value) for read, bit, value in found)
        return found if found and None not in parts and met == holds else None

    def span(self, outcome: bool) -> list[int] | None:
        """Return a read, its lowest bit, the number of bits, and the first and count of the values with this outcome."""
        places = [n for n, one in enumerate(self.operands) if origin_of(one)]
        if len(places) != 1 or (formula := formula_of(self.operands[places[0]])) is None:
            return None
        place, field = places[0], [formula.read, formula.low, formula.size]
        others = [one for n, one in enumerate(self.operands) if n != place]
        looks_for_x = self.names in (("in",), ("not in",)) and place == 1 and str(others[0]).lower() in ("x", "z")
        if looks_for_x or self.names == ("known",):
            return [*field, 0, 2**formula.size] if outcome != (self.names == ("in",)) else None
        origin = origin_of(self.operands[place])
        plain = [_as_numbers(one, origin.base if origin else 2) for one in self.operands]
        bounds = [bound for n, one in enumerate(plain) if n != place for bound in _bounds(one)] if others else [0]
        _state["solved"] += 1
        if None in bounds or len(bounds) > _MAX_BOUNDS or _state["solved"] > _MAX_SOLVED:
            return None

        def accepts(value: Any) -> bool:
            return bool(_evaluated(self.names, *plain[:place], value, *plain[place + 1 :])) == outcome

        now = gathered([(formula.read, formula.low + n) for n in range(formula.size)])
        with contextlib.suppress(ArithmeticError, TypeError, ValueError):
            if found := ranges.solved(formula, bounds, accepts, now):
                return [*field, *found]
        return None

    def steer(self) -> None:
        if self.used and not log.muted:
            simple = len(self.used) == 1 and self.names[0] in ("truth", "eq", "ne")
            exact = simple or is_unknown(self.used) or not isinstance(self.result, bool)
            log.emit("branch", self.used, None if exact else self.span(self.result))


def _as_numbers(value: Any, base: int) -> Any:
    if isinstance(value, (list, tuple, set, frozenset, dict)):
        return [number(item, base) for item in value] if len(value) <= _MAX_BOUNDS else None
    return value if isinstance(value, (float, range)) else number(value, base)


def _bounds(value: Any) -> list[Any]:
    if isinstance(value, range):
        return [value.start, value.stop] if value.step == 1 else [None]
    return value if isinstance(value, list) else [value]


def _parts(value: Any) -> list[Any] | None:
    if isinstance(value, (list, tuple)) or type(value).__name__ == "Array":
        return list(value)
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return [getattr(value, field.name) for field in dataclasses.fields(value) if field.compare]
    return None


def _pairs(left: Any, right: Any, depth: int = 3) -> list[tuple[Any, Any]]:
    """Return the values that are compared with each other where two containers are."""
    one, other = _parts(left), _parts(right)
    if (has_items(left) or has_items(right)) and isinstance(left, TEXTS) and isinstance(right, TEXTS):
        one, other = items_of(left), items_of(right)
    elif isinstance(left, dict) and isinstance(right, dict) and left.keys() == right.keys():
        one, other = list(left.values()), [right[key] for key in left]
    if not depth or one is None or other is None or not 0 < len(one) == len(other) <= MAX_BITS:
        return [(left, right)]
    return [pair for n, item in enumerate(one) for pair in _pairs(item, other[n], depth - 1)]


def _wanted(actual: Any, expected: Any, holds: bool) -> list[list[int]] | None:
    """Return each read, bit and value that would make the two equal, or None if that is not known."""
    origin, other = origin_of(actual), origin_of(expected)
    if origin is None and other is None:
        return [] if holds or (number(actual) is not None and number(actual) == number(expected)) else None
    if origin is None or (other is not None and max(other.used, default=()) > max(origin.used, default=())):
        actual, expected, origin, other = expected, actual, other, origin
    # An expected value that was itself read may be as wrong as the design. It serves only to show the first failure.
    if origin is None or origin.bits is None or (other is not None and (holds or log.failures)):
        return None
    got, want = number(actual, origin.base), number(expected, origin.base)
    if want is None:
        return None
    found = []
    for n, source in enumerate(origin.bits):
        if source is not None:
            inverted = got is not None and got >> n & 1 != (log.reads[source[0]][-1 - source[1]] == "1")
            found.append([*source, (want >> n & 1) ^ inverted])
        elif got is not None and (got ^ want) >> n & 1:
            return None
    unread = got is not None and got >= 0 and want >= 0 and (got ^ want) >> len(origin.bits)
    return None if unread else found


def _plain(value: Any) -> Any:
    """Return a number or a list of them that can be looked for among the reads."""
    if isinstance(value, (bytes, bytearray, list, tuple)):
        numbers = [number(item) for item in value[:MAX_BITS]]
        return None if None in numbers else numbers
    try:
        return number(value) if isinstance(value, int) or not hasattr(value, "__float__") else float(value)
    except Exception:
        return None


def settle() -> None:
    """Take the comparison that was put aside to have steered the test."""
    kept, _state["kept"] = _state["kept"], None
    if kept is not None:
        kept.steer()


def compared(names: tuple[str, ...], *operands: Any) -> Any:
    """Return the result of a comparison that is put aside or passed on, as to a helper that asserts it."""
    condition = _Condition(names, operands)
    if not log.muted:
        settle()
        _state.update(kept=condition if condition.used else None, entries=log.entries)
    return condition.result


def decided(names: tuple[str, ...], *operands: Any) -> Any:
    """Return the result of a comparison that decides a branch."""
    condition = _Condition(names, operands)
    condition.steer()
    return condition.result


def logged(names: tuple[str, ...], *operands: Any) -> Any:
    """Return the result of a comparison that only decides what is logged."""
    return _Condition(names, operands).result


def tested(value: Any) -> Any:
    """Return a value whose truth decides a branch, with X and Z as 0 if they would raise an error."""
    if origin_of(value) is None:
        return value
    condition = _Condition(("truth",), (value,))
    condition.steer()
    return condition.result if is_unknown(condition.used) else value


def checked(site: int, outcome: bool, ends: bool, names: tuple[str, ...], *operands: Any) -> bool:
    """Record that a condition should have this outcome, and return True if the test may take it to have.

    A failure that `ends` the test is let pass if it says what was wanted. Any other is only reported or counted by the
    test. The name "result" stands for the truth of what may be the result of the comparison that was put aside.
    """
    condition, kept = _Condition(("truth",) if names == ("result",) else names, operands), _state["kept"]
    if names == ("result",) and kept and kept.result is operands[0] and _state["entries"] == log.entries:
        condition, _state["kept"] = kept, None
    holds, exact = bool(condition.result) == outcome, condition.is_equality(outcome)
    ends = ends and (holds or not is_caught("assertion"))
    if not ends and not condition.used:
        return holds
    wanted = condition.wanted(outcome, holds)
    span = None if wanted or not condition.used else condition.span(outcome)
    if span and span[4] == 1:
        wanted, span = [[span[0], span[1] + n, span[3] >> n & 1] for n in range(span[2])], None
    sides = list(map(_plain, condition.operands)) if exact and not holds else []
    log.emit("check", site, holds, ends, exact, wanted, span, condition.used, sides)
    return holds or (ends and bool(exact or wanted or span) and goes_on())
