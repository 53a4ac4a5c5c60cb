"""The total budget of a bench. It is kept on disk, so that it holds across a kill."""

import asyncio
import math
import uuid
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from autochip_lsp.api.models import Budget, Reservation
from autochip_lsp.bench.journal import append_line, damaged, read_lines


@dataclass(frozen=True)
class Bill:
    """A request that may be sent."""

    arm: str
    task: str
    request: str
    reservation: Reservation


class Ledger:
    def __init__(self, path: Path, limit: float, keys: Collection[tuple[str, str]]) -> None:
        """Open the ledger, and count earlier spending on the searches with these keys.

        A request that was never settled keeps its worst case.
        """
        self._path, self.budget = path, Budget(limit)
        self._freed = asyncio.Event()
        try:
            latest = {line["request"]: line["usd"] for line in read_lines(path) if (line["arm"], line["task"]) in keys}
            self.budget.spent = math.fsum(latest.values())
        except (KeyError, TypeError) as error:
            raise damaged(path) from error

    async def open(self, arm: str, task: str, worst_case: float | None) -> Bill | None:
        """Reserve a request's worst case, waiting while others hold the money.

        Return None if it does not fit even without them.
        """
        while not (reservation := self.budget.reserve(worst_case)):
            if not self.budget.reserved:
                return None
            self._freed.clear()
            await self._freed.wait()
        bill = Bill(arm, task, uuid.uuid4().hex, reservation)
        try:
            self._note(bill, reservation.amount, settled=False)
        except BaseException:
            self._release(bill, 0.0)
            raise
        return bill

    def settle(self, bill: Bill, cost: float | None) -> None:
        """Record what a request cost. An unknown cost counts as the worst case."""
        self._release(bill, cost)
        self._note(bill, bill.reservation.amount if cost is None else cost, settled=True)

    def _release(self, bill: Bill, cost: float | None) -> None:
        self.budget.settle(bill.reservation, cost)
        self._freed.set()

    def _note(self, bill: Bill, usd: float, settled: bool) -> None:
        if usd or bill.reservation.amount:
            line = {"arm": bill.arm, "task": bill.task, "request": bill.request, "usd": usd, "settled": settled}
            append_line(self._path, line)
