"""The money of one run. A request is sent only once its worst case has been set aside."""

import math
from dataclasses import dataclass

# Sums of prices are inexact, and a request that fits exactly must not be refused.
_ROUNDING = 1e-12


@dataclass(frozen=True, eq=False)
class Reservation:
    amount: float


class Budget:
    def __init__(self, limit_usd: float) -> None:
        self.limit = limit_usd
        self.spent = 0.0
        self.unknown = False
        """Some cost was unknown, so `spent` is only a lower bound."""
        self._open: set[Reservation] = set()

    @property
    def reserved(self) -> float:
        return math.fsum(reservation.amount for reservation in self._open)

    @property
    def available(self) -> float:
        return max(0.0, self.limit - self.spent - self.reserved)

    def reserve(self, amount: float | None, keep: float = 0.0) -> Reservation | None:
        """Set `amount` aside, if that leaves `keep`. An unknown price takes nothing, but needs something to be left."""
        if amount is None and self.available <= 0:
            return None
        if self.spent + self.reserved + (amount or 0.0) + keep > self.limit + _ROUNDING:
            return None
        reservation = Reservation(amount or 0.0)
        self._open.add(reservation)
        return reservation

    def is_open(self, reservation: Reservation) -> bool:
        return reservation in self._open

    def settle(self, reservation: Reservation, cost: float | None) -> None:
        """Replace the reservation by the cost: 0 if nothing was billed, None if unknown. Only the first call counts."""
        if reservation in self._open:
            self._open.remove(reservation)
            self.unknown |= cost is None
            self.spent += reservation.amount if cost is None else cost
