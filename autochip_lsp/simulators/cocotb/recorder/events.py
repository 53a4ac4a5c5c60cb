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
        self._count = self._before_failure = 0

    def emit(self, *event: Any) -> None:
        if self.file is None:
            return
        if self.entry is not None:
            self.file.write(json.dumps(self.entry) + "\n")
            self.entry = None
        self.file.write(json.dumps(event) + "\n")
        self._count += 1
        self._before_failure += not self.failures
        self.quiet = 0 if event[0] in ("check", "test") else self.quiet + (not self.patient)
        if self.hangs:
            self.file.flush()  # the run may be killed
        if self._count > _MAX_EVENTS or self.quiet > self._most_quiet():
            self.file.write('["cut"]\n')
            self.file.close()
            os._exit(0)

    def _most_quiet(self) -> int:
        if self.hangs:
            return _MAX_EVENTS_OF_A_WAIT
        # A test that is let past a failure may then wait for ever.
        return max(_LEAST_EVENTS_AFTER_FAILURE, 2 * self._before_failure) if self.failures else _MAX_EVENTS


log = EventLog()
