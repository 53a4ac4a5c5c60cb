"""Wraps cocotb's lowest layer, which is the same from 1.9 to 2.1, to log each read, write and wait for an edge."""

from __future__ import annotations

import atexit
import importlib
import json
import logging
import re
from pathlib import Path
from typing import Any

from . import conditions, waits
from .events import log
from .failures import latest_unknown

_INNER_CLOCK = re.compile(r"(?i)\..+\.(?:[a-z]_)?cl(?:oc)?k(?:_in?)?$")
_simulator: Any = None
_plan: dict[str, Any] = {}
"""The top's `stimulus`, its Verilog's `clocks`, the number of the test that `hangs`, and the file for the `events`."""


class _Pin:
    """Stands around the simulator's handle of a signal."""

    def __init__(self, handle: Any, path: str) -> None:
        self.handle, self.path = handle, path
        # An input that the test reads back is its own value, and often a part of the one that it expects.
        self.is_recorded = path.partition(".")[2].partition("[")[0] not in _plan["stimulus"] and not handle.get_const()

    def __getattr__(self, name: str) -> Any:
        return getattr(self.handle, name)

    def __hash__(self) -> int:
        return hash(self.handle)

    def __eq__(self, other: object) -> bool:
        return bool(self.handle == getattr(other, "handle", other))

    @property
    def bits(self) -> str:
        return str(self.handle.get_signal_val_binstr()).lower()

    def get_signal_val_binstr(self) -> Any:
        if self.is_recorded:
            log.reads.append(self.bits)
            log.emit("read", self.path, log.reads[-1], bool(log.following or log.muted))
        return self.handle.get_signal_val_binstr()

    def get_signal_val_long(self) -> Any:
        self.get_signal_val_binstr()
        return self.handle.get_signal_val_long()

    def set_signal_val_binstr(self, action: int, bits: str) -> None:
        log.emit("write", self.path, bits.lower(), action)
        self.handle.set_signal_val_binstr(action, bits)

    def set_signal_val_int(self, action: int, value: int) -> None:
        width = len(self.bits)
        log.emit("write", self.path, format(value % 2**width, f"0{width}b"), action)
        self.handle.set_signal_val_int(action, value)


class _EdgeWait:
    """Stands around the simulator's handle of a callback on one of the design's signals."""

    handle: Any

    def __init__(self, pin: _Pin) -> None:
        self._pin = pin
        waits.edges.append(self)
        log.emit("wait", pin.path, pin.bits)

    def end(self, kind: str) -> None:
        if self in waits.edges:
            waits.edges.remove(self)
            log.emit(kind, self._pin.path, self._pin.bits)

    def deregister(self) -> None:
        self.end("waited")
        self.handle.deregister()


class _Tests(logging.Filter):
    def filter(self, record: logging.LogRecord) -> bool:
        said = record.getMessage().partition("\n")[0]
        if re.match(r"running .* \(\d+/\d+\)", said):
            conditions.settle()
            log.failures, log.hangs, log.patient = 0, _plan["hangs"] == 0, False
            _plan["hangs"] -= 1
            waits.begin(said.split()[1], _plan["clocks"])
            log.emit("test")
        elif re.match(r"\S.* failed\b(?! as expected)", said):
            conditions.settle()
            error = record.exc_info[1] if record.exc_info else None
            if not log.failures and (bits := latest_unknown(error)):
                log.emit("unknown", bits, False)
            log.emit("failed", type(error).__name__ if error else "")
        log.file.flush()
        return True


def _watch_callbacks(name: str, kind: str) -> None:
    register = getattr(_simulator, name)

    def registering(*given: Any) -> Any:
        arguments = list(given)
        at = next(n for n, argument in enumerate(arguments) if callable(argument))
        callback, pin = arguments[at], arguments[0] if isinstance(arguments[0], _Pin) else None
        wait = _EdgeWait(pin) if pin is not None and pin.is_recorded and not _INNER_CLOCK.search(pin.path) else None

        def entered(*passed: Any) -> Any:
            high, low = _simulator.get_sim_time()
            log.entry, log.entries = ["enter", high << 32 | low, kind, pin and pin.path], log.entries + 1
            if wait is not None:
                wait.end("edge")
            return callback(*passed)

        arguments[at] = entered
        handle = register(*(argument.handle if isinstance(argument, _Pin) else argument for argument in arguments))
        if wait is None or handle is None:
            return handle
        wait.handle = handle
        return wait

    setattr(_simulator, name, registering)


def install(plan: str) -> None:
    """Start to record. `plan` is the JSON of `_plan`."""
    global _simulator
    _simulator, handles, clocks = (
        importlib.import_module(f"cocotb.{name}") for name in ("simulator", "handle", "clock")
    )
    _plan.update(json.loads(plan))
    log.file = Path(_plan["events"]).open("w")  # noqa: SIM115
    atexit.register(log.file.close)
    log.emit("precision", _simulator.get_precision())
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
