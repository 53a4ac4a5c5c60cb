"""Playing a recording back on the recorded design, to see which reads a replay reproduces."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from autochip_lsp.cancel import Cancel
from autochip_lsp.settings import Settings
from autochip_lsp.simulators.selection import simulator_for
from autochip_lsp.testbench.generate.replay.recording import Moment, PinRead, PinRecording, ReplayRow
from autochip_lsp.testbench.generate.replay.testbench import DIFFERING_ROW, ReplayBench


@dataclass(frozen=True)
class Rehearsal:
    bench: ReplayBench
    writes: Sequence[ReplayRow]
    settings: Settings
    table: Path
    cancel: Cancel | None

    def fit(self, recording: PinRecording, end: Moment) -> str:
        """Correct the reads up to a moment by what a replay sees. Return why it cannot be run, or an empty string."""
        reads = [read for read in recording.reads if read.moment <= end]
        seen = self._differing({read: read.moment for read in reads})
        if isinstance(seen, str):
            return seen
        for read in [read for read in seen if read.waited_since]:
            read.bits = seen.pop(read)
        self._retime(reads, seen)
        for read in recording.reads:
            read.usable = read not in seen and read.moment[0] <= end[0]
        failure = recording.failure
        if failure is not None and failure.known and not any(r.usable and r.is_wrong for r in failure.reads):
            # The test may have seen a value that it wrote itself, or a 0 where a replay has an X.
            for read in (r for r in failure.reads if r in seen and replace(r, bits=seen[r]).is_wrong):
                read.bits, read.usable = seen[read], True
        return ""

    def _retime(self, reads: Sequence[PinRead], seen: dict[PinRead, str]) -> None:
        """Move the reads of a signal at a trigger to their other step, if more of them are reproduced there."""
        groups = defaultdict[tuple[str, str], dict[PinRead, Moment]](dict)
        for read in reads:
            if read.other_step is not None:
                groups[read.trigger, read.path][read] = read.moment[0], read.other_step
        doubtful = [group for group in groups.values() if not seen.keys().isdisjoint(group)]
        others = self._differing({read: at for group in doubtful for read, at in group.items()}) if doubtful else ""
        if isinstance(others, str):
            return
        for group in (group for group in doubtful if len(others.keys() & group) < len(seen.keys() & group)):
            for read, moment in group.items():
                read.moment = moment
                seen.pop(read, None)
                seen |= {read: others[read]} if read in others else {}

    def _differing(self, moments: dict[PinRead, Moment]) -> dict[PinRead, str] | str:
        """Return the bits that a replay sees at these moments where they are not the recorded ones, or why it cannot."""
        end = max(moments.values())
        steps: list[tuple[ReplayRow, PinRead | None]] = [(row, None) for row in self.writes if row.moment <= end]
        steps += [(ReplayRow(moment, "check", read.path, read.bits), read) for read, moment in moments.items()]
        steps.sort(key=lambda step: step[0].moment)
        project = self.bench.with_rows([row for row, _ in steps], self.table, (), rehearsal=True)
        with simulator_for(project, self.settings).build(project.files(), self.cancel) as build:
            if not build.ok:
                said = next((one.message for one in build.diagnostics if one.severity == "error"), "no reason is given")
                return f"the Verilog testbench made from its recording does not compile ({said.rstrip('.')})"
            run = build.run()
        if run.limit or run.code:
            return (
                f"the replay of its recording {f'ran into the {run.limit} limit' if run.limit else 'ended abnormally'}"
            )
        return {read: bits for number, bits in DIFFERING_ROW.findall(run.output) if (read := steps[int(number)][1])}
