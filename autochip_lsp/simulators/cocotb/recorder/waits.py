"""Where a test waits, and the passing of time where no Python makes the clock."""

from __future__ import annotations

import importlib
import re
import sys
import traceback
from typing import Any

from .events import log

_state: dict[str, Any] = {"test": "", "site": None, "clocks": [], "ticking": False}
_sites: set[int] = set()
edges: list[object] = []
"""The waits for an edge of one of the design's signals that are under way."""


def begin(test: str, clocks: list[str]) -> None:
    """Note the start of a test. `clocks` names those that the top's Verilog makes."""
    _state.update(test=test, site=None, clocks=clocks, ticking=False)
    _sites.clear()


async def _tick(clock: Any) -> None:
    edge = importlib.import_module("cocotb.triggers").RisingEdge(clock)
    while True:
        await edge
        if edges or log.hangs:
            log.emit("tick")


def awaited(site: int, trigger: Any) -> Any:
    """Return what is awaited. In a test that hangs, note where it waits itself, as against a task beside it."""
    if _state["clocks"] and not _state["ticking"]:
        _state["ticking"], cocotb = True, sys.modules["cocotb"]
        cocotb.start_soon(_tick(getattr(cocotb.top, _state["clocks"][0])))
    if not log.hangs:
        return trigger
    names = re.findall(r"\w+", _state["test"])
    callers = (frame.f_code.co_name for frame, _ in traceback.walk_stack(sys._getframe()))
    if any(re.fullmatch(rf"{re.escape(caller)}(?:_\d+)?", name) for caller in callers for name in names):
        pin, is_new = getattr(getattr(trigger, "signal", None), "_handle", None), site not in _sites
        of_design = getattr(pin, "is_recorded", False)
        log.patient = is_new and not of_design and type(trigger).__name__ in ("Timer", "ClockCycles")
        log.quiet = 0 if is_new else log.quiet
        _sites.add(site)
        if site != _state["site"]:
            _state["site"] = site
            log.emit("await", site, pin.path if pin is not None and of_design else None)
    return trigger
