"""Which model takes each round."""

from collections.abc import Sequence

from autochip_lsp.models import Model, Rung


class Schedule:
    def __init__(self, rungs: Sequence[Rung], depth: int, patience: int | None) -> None:
        self.models = [rung.model for rung in rungs]
        self._starts = [rung.start_depth for rung in rungs]
        self._depth, self._patience = depth, patience
        self._rung = 0
        self._rounds = 0
        """Taken by the present model."""
        self._stalled = 0

    @property
    def model(self) -> Model:
        return self.models[self._rung]

    @property
    def is_last(self) -> bool:
        return self._rung == len(self.models) - 1

    def goes_on(self, depth: int) -> bool:
        """Move to the model for this depth, and say whether there is a round at all."""
        if depth > self._depth:
            return False
        stuck = self._patience is not None and self._stalled >= self._patience
        if not self.is_last and (stuck or depth >= self._starts[self._rung + 1]):
            self.hand_off()
        # A last model that took over early gets the rounds that it was due, and more only while it gains.
        return not (self.is_last and self._stalled and self._rounds > self._depth - self._starts[-1])

    def hand_off(self) -> None:
        self._rung, self._rounds, self._stalled = self._rung + 1, 0, 0

    def played(self, gained: bool) -> None:
        self._rounds += 1
        self._stalled = 0 if gained else self._stalled + 1

    def replace_with_successor(self) -> Model | None:
        """Replace a default model that is gone with its successor, and return that."""
        if successor := self.model.successor:
            self.models[self._rung] = successor
        return successor
