"""The log of a recording, with one line of JSON for each event, and the limits that end it."""

from __future__ import annotations

import json
import os
from typing import Any

_MAX_EVENTS = 400_000
_MAX_EVENTS_OF_A_WAIT = 12_000
_LEAST_EVENTS_AFTER_FAILURE = 30_000


class EventLog:
    def __init__(self) -> None:
        self.file: Any = None
        self.reads: list[str] = []
        """The bits of each read, which other events name by its index."""
        self.entry: list[Any] | None = None
        """The simulator's latest call into Python, until an event follows it."""
        self.entries = 0
        self.muted = 0
        """Above 0 in a call that only logs."""
        self.following = 0
        """Above 0 while a read is made whose bits will be followed."""
        self.failures = 0
        """How many the running test has been let past."""
        self.hangs = False
        """Whether the running test is the one that never ends."""
        self.patient = False
        """Whether that test is in a wait that ends whatever the design does."""
        self.quiet = 0
        """The events since the test last made progress."""
        self._count = self._before_failure = self._time = 0
        self._held: tuple[list[Any], tuple[Any, ...]] | None = None
        """An entry and its write of one bit, until it is seen whether anything else happens at their time."""
        self._toggles: list[Any] = []
        """A run of such writes, as a clock makes: its start, their spacing and count, and the first write."""

    def emit(self, *event: Any) -> None:
        if self.file is None:
            return
        entry, self.entry = self.entry, None
        is_first = entry is not None and entry[1] != self._time
        self._time = self._time if entry is None else entry[1]
        if self._held and is_first:
            self._absorb(self._held[0][1], self._held[1])
        elif self._held:
            self._write(*self._held)
        self._held = None
        if entry and is_first and event[0] == "write" and event[2] in ("0", "1"):
            self._held = entry, event
        else:
            self._write(entry, event)
        self._before_failure += not self.failures
        self.quiet = 0 if event[0] in ("check", "test") else self.quiet + (not self.patient)
        if self.hangs:
            self.file.flush()  # the run may be killed
        if self._count > _MAX_EVENTS or self.quiet > self._most_quiet():
            self._write(("cut",))
            self.file.close()
            os._exit(0)

    def _absorb(self, time: int, write: tuple[Any, ...]) -> None:
        """Add a write that was alone at its time to the run of toggles, or else start one."""
        if run := self._toggles:
            first, half, count, path, bits, action = run
            half = half or time - first
            if (path, str((int(bits) + count) % 2), action, first + count * half) == (*write[1:], time):
                run[1:3] = half, count + 1
                return
        self._write()
        self._toggles = [time, 0, 1, *write[1:]]

    def _write(self, *events: Any) -> None:
        toggles, self._toggles = self._toggles and ["toggles", *self._toggles], []
        for event in filter(None, (toggles, *events)):
            self.file.write(json.dumps(event) + "\n")
            self._count += event[0] != "enter"

    def _most_quiet(self) -> int:
        if self.hangs:
            return _MAX_EVENTS_OF_A_WAIT
        # A test that is let past a failure may then wait for ever.
        return max(_LEAST_EVENTS_AFTER_FAILURE, 2 * self._before_failure) if self.failures else _MAX_EVENTS


log = EventLog()
