"""Records what a cocotb test writes, reads and asserts. It runs inside the simulator, in the project's own Python.

Only a test that `instrument` has rewritten imports it. It wraps cocotb's lowest layer, which is the same from 1.9 to
2.1, and follows each bit from the read that gave it to the assertion that checks it. Each event is a line of JSON.
"""

from __future__ import annotations

import atexit
import importlib
import json
import logging
import operator
import os
import re
import sys
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any

_MAX_SOFT_FAILURES = 100
_MAX_BITS = 4096
_simulator: Any = None
_file: Any = None
_reads: list[str] = []
_driven: dict[str, str] = {}
_origins: dict[int, tuple[Any, PinOrigin]] = {}
"""By the id of a value, which is kept alive so that the id stays its own."""
_state: dict[str, Any] = {"entry": None, "events": 0, "quiet": 0, "failures": 0, "muted": 0}
_wait: dict[str, Any] = {"test": "", "site": None, "pin": None}
"""In a run that hangs: the running test, its latest `await`, and the signal whose edge that waits for."""


class PinOrigin:
    """`bits` has, from the lowest, the read and the bit that each came from. It is None after arithmetic."""

    def __init__(
        self, bits: list[tuple[int, int] | None] | None, used: frozenset[tuple[int, int]] = frozenset()
    ) -> None:
        self.bits = bits
        self.used = used if bits is None else frozenset(filter(None, bits))


class _Int(int):
    """An integer that has an id of its own."""


def _emit(*event: Any) -> None:
    if _state["entry"] is not None:
        _file.write(json.dumps(_state["entry"]) + "\n")
        _state["entry"] = None
    _file.write(json.dumps(event) + "\n")
    _state["events"] += 1
    _state["quiet"] = 0 if event[0] in ("check", "test") else _state["quiet"] + 1
    if _state["events"] > _state["most"] or _state["quiet"] > _state["most_quiet"]:
        _file.close()
        os._exit(0)


def _now() -> int:
    high, low = _simulator.get_sim_time()
    return int(high << 32 | low)


class _Pin:
    """Stands around the simulator's handle of a signal."""

    def __init__(self, handle: Any, path: str) -> None:
        self.handle, self.path = handle, path

    def __getattr__(self, name: str) -> Any:
        return getattr(self.handle, name)

    def __hash__(self) -> int:
        return hash(self.handle)

    def __eq__(self, other: object) -> bool:
        return bool(self.handle == getattr(other, "handle", other))

    def get_signal_val_binstr(self) -> str:
        bits: str = self.handle.get_signal_val_binstr()
        # An input that the test reads back is its own value, and often a part of the one that it expects.
        if not _state["muted"] and not self.handle.get_const() and _driven.get(self.path) != bits.lower():
            _reads.append(bits)
            _emit("read", self.path, bits.lower())
        return bits

    def get_signal_val_long(self) -> Any:
        self.get_signal_val_binstr()
        return self.handle.get_signal_val_long()

    def set_signal_val_binstr(self, action: int, bits: str) -> None:
        self._written(bits.lower(), action)
        self.handle.set_signal_val_binstr(action, bits)

    def set_signal_val_int(self, action: int, value: int) -> None:
        width = len(self.handle.get_signal_val_binstr())
        self._written(format(value % 2**width, f"0{width}b"), action)
        self.handle.set_signal_val_int(action, value)

    def _written(self, bits: str, action: int) -> None:
        _emit("write", self.path, bits, action)
        if self.path.count(".") == 1:
            _driven[self.path] = bits


class _Tests(logging.Filter):
    def filter(self, record: logging.LogRecord) -> bool:
        said = record.getMessage().partition("\n")[0]
        if re.match(r"running .* \(\d+/\d+\)", said):
            _state["failures"] = 0
            _wait.update(test=said.split()[1], site=None, pin=None)
            _emit("test")
        elif re.match(r"\S.* failed\b(?! as expected)", said):
            _emit("failed")
        _file.flush()
        return True


def _watch_callbacks(name: str, kind: str) -> None:
    register = getattr(_simulator, name)

    def registering(*given: Any) -> Any:
        arguments = list(given)
        at = next(n for n, argument in enumerate(arguments) if callable(argument))
        callback, pin = arguments[at], arguments[0] if isinstance(arguments[0], _Pin) else None

        def entered(*passed: Any) -> Any:
            _state["entry"] = ["enter", _now(), kind, pin and pin.path]
            # To wait for an edge is to read the signal at every moment.
            for watched in dict.fromkeys([pin, _wait["pin"]]):
                if watched is not None and not re.search(r"(?i)cl(?:oc)?k", watched.path.rpartition(".")[2]):
                    _emit("edge", watched.path, watched.handle.get_signal_val_binstr().lower())
            return callback(*passed)

        arguments[at] = entered
        return register(*(argument.handle if isinstance(argument, _Pin) else argument for argument in arguments))

    setattr(_simulator, name, registering)


def _install() -> None:
    global _simulator, _file
    _simulator, handles, clocks = (
        importlib.import_module(f"cocotb.{name}") for name in ("simulator", "handle", "clock")
    )
    _file = Path(os.environ["AUTOCHIP_RECORDING"]).open("w")  # noqa: SIM115
    atexit.register(_file.close)
    _state["most"], _state["most_quiet"] = map(int, os.environ["AUTOCHIP_RECORDING_LIMITS"].split())
    _emit("precision", _simulator.get_precision())
    make_handle, make_clock = handles.SimHandleBase.__init__, clocks.Clock.__init__

    def handle_made(self: Any, *arguments: Any, **named: Any) -> None:
        make_handle(self, *arguments, **named)
        if hasattr(type(self), "value"):
            object.__setattr__(self, "_handle", _Pin(self._handle, self._path))

    def clock_made(self: Any, *arguments: Any, **named: Any) -> None:
        make_clock(self, *arguments, **named)
        self._impl = "py"  # the one in C++ would write unseen

    handles.SimHandleBase.__init__, clocks.Clock.__init__ = handle_made, clock_made
    for name in ("timed", "nextstep", "value_change", "readonly", "rwsynch"):
        _watch_callbacks(f"register_{name}_callback", name)
    logging.getLogger("cocotb.regression").addFilter(_Tests())


def _origin(value: Any) -> PinOrigin | None:
    return _origins.get(id(value), (None, None))[1]


def _marked(value: Any, origin: PinOrigin | None) -> Any:
    """Return the value, or an equal one with an id of its own, noted as having this origin."""
    if origin is None or value is None or value is NotImplemented:
        return value
    if type(value) is bool or (type(value) is str and len(value) < 2):
        _branch(origin)
        return value
    if type(value) is int:
        value = _Int(value)
    elif type(value).__name__ == "Logic" and hasattr(value, "_repr"):
        shared, value = value, object.__new__(type(value))
        value._repr = shared._repr
    _origins[id(value)] = value, origin
    return value


def _branch(origin: PinOrigin | None) -> None:
    if origin is not None and not _state["muted"]:
        _emit("branch", sorted(origin.used))


def _since(count: int) -> PinOrigin | None:
    """Return the origin of a value that was read just now."""
    if len(_reads) != count + 1:
        return None
    return PinOrigin([(count, bit) for bit in range(min(len(_reads[count]), _MAX_BITS))])


def _mixed(*origins: PinOrigin | None) -> PinOrigin | None:
    known = [origin.used for origin in origins if origin is not None]
    return (
        PinOrigin(None, frozenset[Any]().union(*known) if sum(map(len, known)) < _MAX_BITS else known[-1])
        if known
        else None
    )


def converted(convert: Callable[[Any], Any], value: Any) -> Any:
    """Return `convert(value)`, which holds the same bits in another form.

    Where an X or a Z keeps it from being a number, those bits count as 0, so that the assertion after it is seen.
    """
    count = len(_reads)
    try:
        result = convert(value)
    except ValueError:
        origin = _since(count) or _origin(value)
        bits = [_reads[bit[0]][-1 - bit[1]] if bit else "0" for bit in (origin and origin.bits) or ()]
        _state["failures"] += 1
        if origin is None or set(bits) <= {"0", "1"} or _state["muted"] or _state["failures"] >= _MAX_SOFT_FAILURES:
            raise
        _emit("unknown", sorted(origin.used))
        result = sum(1 << n for n, bit in enumerate(bits) if bit == "1")
    return _marked(result, _since(count) or _origin(value))


def attribute(value: Any, name: str) -> Any:
    return converted(operator.attrgetter(name), value)


sliced = slice


def indexed(value: Any, index: Any) -> Any:
    result, origin = value[index], _origin(value)
    if origin is None or origin.bits is None:
        return _marked(result, origin)
    order = list(getattr(value, "range", None) or range(len(origin.bits)))
    if type(value).__name__ == "BinaryValue" and not value.big_endian:
        order.reverse()
    named = dict(zip(order, reversed(origin.bits)))  # noqa: B905 (the project's Python may be 3.9)
    if isinstance(value, str):
        bits = origin.bits[::-1][index] if isinstance(index, slice) else [origin.bits[::-1][index]]
    elif isinstance(index, slice):
        first, last = order[0] if index.start is None else index.start, order[-1] if index.stop is None else index.stop
        bits = [bit for number, bit in named.items() if min(first, last) <= number <= max(first, last)]
    else:
        bits = [named.get(index)]
    return _marked(result, PinOrigin(bits[::-1]))


def operated(name: str, left: Any, right: Any) -> Any:
    result, one, other = getattr(operator, name)(left, right), _origin(left), _origin(right)
    if one is None and other is None:
        return result
    bits = _moved(name.strip("_").removeprefix("i"), one, _number(left), other, _number(right))
    return _marked(result, _mixed(one, other) if bits is None else PinOrigin(bits[:_MAX_BITS]))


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
        return [None] * min(right, _MAX_BITS) + bits if name == "lshift" else bits[right:]
    if other is None and name == "and":
        return [bit if right >> n & 1 else None for n, bit in enumerate(bits)]
    if other is None and (name == "xor" or (name in ("add", "sub") and right % 2 ** len(bits) == 0)):
        return bits
    size = max(len(bits), len(more))
    pairs = list(zip(bits + [None] * (size - len(bits)), more + [None] * (size - len(more))))  # noqa: B905
    apart = not any((a and (b or right >> n & 1)) or (b and left >> n & 1) for n, (a, b) in enumerate(pairs))
    return [a or b for a, b in pairs] if name in ("or", "add", "xor") and apart else None


def _number(value: Any) -> int | None:
    if isinstance(value, str):
        return int(value, 2) if re.fullmatch("[01]+", value) else None
    try:
        return int(value) if isinstance(value, int) or type(value).__module__.startswith("cocotb.") else None
    except Exception:
        return None


def tested(value: Any) -> Any:
    """Return a value that decides a branch."""
    _branch(_origin(value))
    return value


def awaited(site: int, trigger: Any) -> Any:
    """Return what is awaited. In a run that hangs, note where the test itself waits, as against a task beside it."""
    if _state.get("most_quiet", 0) >= _state.get("most", 0):
        return trigger
    names = re.findall(r"\w+", _wait["test"])
    callers = (frame.f_code.co_name for frame, _ in traceback.walk_stack(sys._getframe()))
    if any(re.fullmatch(rf"{re.escape(caller)}(?:_\d+)?", name) for caller in callers for name in names):
        pin = getattr(getattr(trigger, "signal", None), "_handle", None)
        _wait["pin"] = pin if isinstance(pin, _Pin) else None
        if site != _wait["site"]:
            _wait["site"] = site
            _emit("await", site)
            _file.flush()  # the run may be killed in this wait
    return trigger


def muted(call: Callable[[], Any]) -> None:
    """Make a call that only logs, and whose reads therefore decide nothing."""
    _state["muted"] += 1
    try:
        call()
    finally:
        _state["muted"] -= 1


def _plain(value: Any) -> Any:
    """Return a number or a list of them that can be looked for among the reads."""
    if isinstance(value, (bytes, bytearray, list, tuple)):
        numbers = [_number(item) for item in value[:_MAX_BITS]]
        return None if None in numbers else numbers
    try:
        return _number(value) if isinstance(value, int) or not hasattr(value, "__float__") else float(value)
    except Exception:
        return None


def _wanted(actual: Any, expected: Any) -> list[list[int]] | None:
    """Return each read, bit and value that would make the two equal, or None if that is not known."""
    origin, got, want = _origin(actual), _number(actual), _number(expected)
    if origin is None or origin.bits is None or want is None or _origin(expected) is not None:
        return None
    found = []
    for n, source in enumerate(origin.bits):
        if source is not None:
            inverted = got is not None and got >> n & 1 != (_reads[source[0]][-1 - source[1]] == "1")
            found.append([*source, (want >> n & 1) ^ inverted])
        elif got is not None and (got ^ want) >> n & 1:
            return None
    unread = got is not None and got >= 0 and want >= 0 and (got ^ want) >> len(origin.bits)
    return None if unread else found


def equal(site: int, left: Any, right: Any) -> bool:
    """Return whether an assertion of equality lets the test go on. A failing one does, so that later ones are seen."""
    left, right = (
        attribute(side, "value") if isinstance(getattr(side, "_handle", 0), _Pin) else side for side in (left, right)
    )
    try:
        holds = bool(left == right)
    except ValueError:  # an X or a Z
        holds = False
    pairs = [(left, right)]
    if isinstance(left, (list, tuple)) and isinstance(right, (list, tuple)) and len(left) == len(right):
        pairs = list(zip(left, right))  # noqa: B905
    parts = [_wanted(a, b) or _wanted(b, a) for a, b in pairs]
    used = _mixed(*(_origin(side) for pair in pairs for side in pair))
    wanted = None if None in parts else [bit for part in parts for bit in part or ()]
    _emit(
        "check", site, holds, wanted, sorted(used.used) if used else [], [] if holds else [_plain(left), _plain(right)]
    )
    _state["failures"] += not holds
    return holds or _state["failures"] < _MAX_SOFT_FAILURES


def true(site: int, value: Any, wanted: bool) -> bool:
    """Return whether an assertion that a value is true, or that it is false, lets the test go on."""
    origin = _origin(value)
    if origin is not None and origin.bits is not None and (len(origin.used) == 1 or not wanted):
        return equal(site, value, next((1 << n for n, bit in enumerate(origin.bits) if bit and wanted), 0))
    holds = bool(value) == wanted
    _emit("check", site, holds, None, sorted(origin.used) if origin else [], [])
    return holds


if "AUTOCHIP_RECORDING" in os.environ and "cocotb" in sys.modules:
    _install()
