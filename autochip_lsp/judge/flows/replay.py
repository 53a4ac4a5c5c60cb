"""From a recording of the pins to the judge of its replay."""

import weakref
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from autochip_lsp.cancel import Cancel
from autochip_lsp.design.patch import Patch, focused, patched
from autochip_lsp.design.project import DataFile, Project
from autochip_lsp.judge.judge import Judge
from autochip_lsp.settings import Settings
from autochip_lsp.simulators.process.scratch import scratch_folder
from autochip_lsp.simulators.selection import simulator_for
from autochip_lsp.testbench.generate.replay.recording import PinRecording
from autochip_lsp.testbench.generate.replay.testbench import DIFFERING_ROW, ReplayBench, replay_bench
from autochip_lsp.text.diagnostic import Place


class _Files:
    """A scratch folder that lasts as long as any judge of the replay."""

    def __init__(self) -> None:
        stack = ExitStack()
        self.folder = stack.enter_context(scratch_folder())
        weakref.finalize(self, stack.close)


class _ReplayJudge(Judge):
    files: _Files

    def focused(self, module: str) -> Judge:
        return _judge(focused(self.snapshot, module), self.settings, self.files)

    def patched(self, patch: Patch) -> Judge:
        return _judge(patched(self.snapshot, patch), self.settings, self.files)


def _judge(project: Project, settings: Settings, files: _Files) -> Judge:
    judge = _ReplayJudge(project, settings)
    judge.files = files
    return judge


def replay_judge(
    project: Project,
    settings: Settings,
    top: str,
    recording: PinRecording,
    places: Sequence[Place],
    data: Mapping[str, bytes],
    cancel: Cancel | None,
) -> Judge | None:
    """Return the judge of a testbench that replays the recording, or None if that does not reproduce the failure.

    `places` has the place of each assertion, and `data` the files that the flow made for the design to read.
    """
    files, settings = _Files(), replace(settings, command=None, simulator="auto")
    for number, (name, content) in enumerate(data.items()):
        (path := files.folder / str(number)).write_bytes(content)
        project = replace(project, data=(*project.data, DataFile(name, path, (0, len(content)))))
    widths = {row.path: len(row.bits) for row in recording.writes} | {r.path: len(r.bits) for r in recording.reads}
    bench = replay_bench(replace(project, cocotb=None, answers=(), notes=()), top, widths)
    if bench is None or recording.failure is None:
        return None
    recording.writes = [row for row in recording.writes if row.path in bench.widths]
    for test in recording.tests:
        test.reads = [read for read in test.reads if read.path in bench.widths]
    if not _rehearsed(bench, recording, settings, files.folder / "rehearsal.mem", cancel):
        return None
    rows = recording.rows()
    if not any(row.site is not None for row in rows):
        return None
    return _judge(bench.with_rows(rows, files.folder / "autochip_replay.mem", places), settings, files)


def _rehearsed(
    bench: ReplayBench, recording: PinRecording, settings: Settings, table: Path, cancel: Cancel | None
) -> bool:
    """Mark the reads that a replay does not reproduce on the recorded design. Return False if it cannot be run."""
    steps = recording.rehearsal()
    if not any(read for _, read in steps):
        return False
    project = bench.with_rows([row for row, _ in steps], table, (), rehearsal=True)
    with simulator_for(project, settings).build(project.files(), cancel) as build:
        if not build.ok or (run := build.run()).limit:
            return False
    for number in DIFFERING_ROW.findall(run.output):
        if read := steps[int(number)][1]:
            read.usable = False
    return not run.code
