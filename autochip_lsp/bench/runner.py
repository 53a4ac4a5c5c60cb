"""Running the searches of a bench, a few at a time, into its folder."""

import asyncio
import shutil
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace

from autochip_lsp.api.models import Entry, entry_of
from autochip_lsp.api.run import cores
from autochip_lsp.bench.folder import Folder
from autochip_lsp.bench.job import run_job
from autochip_lsp.bench.journal import damaged, read_lines
from autochip_lsp.bench.ledger import Ledger
from autochip_lsp.bench.meter import THE_MODELS_OWN, Meter, OverBudget
from autochip_lsp.bench.plan import Job
from autochip_lsp.bench.results import TaskResult
from autochip_lsp.errors import SetupError

_MOST_OUTAGES = 3
_HOSTED_AT_ONCE = 4


class Runner:
    def __init__(self, jobs: Sequence[Job], folder: Folder, budget: float, records: bool = True) -> None:
        """Prepare to run the jobs that have no result in the folder yet."""
        self._folder, self._records = folder, records
        self.pending = [job for job in jobs if job.key not in folder.results]
        self.ledger = Ledger(folder.ledger, budget, {job.key for job in jobs})
        self.stop_reason = ""
        """`budget` or `provider-error`, where searches were left for another run."""
        self.message = ""
        self._halted = False
        self._outages = 0
        self._kept = self._read_kept()

    @property
    def usual_concurrency(self) -> int:
        if any(job.arm.repairs for job in self.pending):
            # Local repair has a time allowance, which only means something if it has the cores to itself.
            return 1
        live = [rung.model for job in self.pending for rung in job.arm.rungs]
        # A local server queues what it cannot serve, and the wait counts against each request's time limit.
        return (1 if any(model.local for model in live) else _HOSTED_AT_ONCE) if live else cores() + 2

    async def run(self, concurrency: int, done: Callable[[TaskResult], None] = lambda _: None) -> None:
        waiting = iter(self.pending)

        async def worker() -> None:
            while not self._halted and (job := next(waiting, None)):
                if result := await self._run(job):
                    self._folder.add(result)
                    done(result)

        workers = [asyncio.create_task(worker()) for _ in range(min(concurrency, len(self.pending)))]
        try:
            await asyncio.gather(*workers)
        finally:
            for task in workers:
                task.cancel()
            await asyncio.gather(*workers, return_exceptions=True)
            for model in {rung.model for job in self.pending for rung in job.arm.rungs}:
                await model.aclose()

    async def _run(self, job: Job) -> TaskResult | None:
        """Run a job, and return its result.

        It is None for a search that was cut short from outside, which says nothing of the model.
        """
        folder = self._folder
        meter = Meter(*job.key, self.ledger, folder.replies(job.arm.id), self._kept.pop(job.key, ()))
        record = folder.run_dir(*job.key) if self._records else None
        if record:
            # A killed search's replies are in the journal, and its record is written anew from them.
            shutil.rmtree(record, ignore_errors=True)
        result = await run_job(job, meter, record)
        faults = [error for error in meter.errors if error.kind not in THE_MODELS_OWN]
        if result.stop_reason != "provider-error" or not faults:
            self._outages = 0
            written = record.relative_to(folder.path).as_posix() if record and record.is_dir() else None
            return replace(result, run_dir=written)
        fault = next((error for error in reversed(faults) if str(error) == result.message), faults[-1])
        if isinstance(fault, OverBudget):
            self.stop_reason, self.message, self._halted = "budget", str(fault), True
        elif fault.fatal:
            raise SetupError(str(fault), "provider-error")
        else:
            self._outages += 1
            self.stop_reason, self.message = "provider-error", str(fault)
            self._halted |= self._outages >= _MOST_OUTAGES
        return None

    def _read_kept(self) -> dict[tuple[str, str], list[Entry]]:
        """Return the replies that an earlier run paid for, in searches that it did not finish."""
        kept, keys = defaultdict(list), {job.key for job in self.pending}
        for arm in {arm for arm, _ in keys}:
            for line in read_lines(self._folder.replies(arm)):
                if (entry := entry_of(line)) is None:
                    raise damaged(self._folder.replies(arm))
                if (arm, entry.task) in keys:
                    kept[arm, entry.task].append(entry)
        return kept
