"""A cancellation that also comes by itself.

The process runner's daemon thread keeps the last one that it saw. It is in a file of its own so that no pyslang object
can be reached from it, or pyslang would report leaks at exit.
"""

import time

from autochip_lsp.judge.cancel import Cancel


class Deadline(Cancel):
    def __init__(self, seconds: float, parent: Cancel | None = None) -> None:
        super().__init__(parent)
        self._end = time.monotonic() + seconds

    @property
    def is_set(self) -> bool:
        return super().is_set or time.monotonic() >= self._end
