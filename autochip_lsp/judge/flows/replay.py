"""From a recording of the pins to the judge of its replay."""

import weakref
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace

from autochip_lsp.cancel import Cancel
from autochip_lsp.design.patch import Patch, focused, patched
from autochip_lsp.design.project import DataFile, Project
from autochip_lsp.judge.flows.rehearsal import Rehearsal
from autochip_lsp.judge.judge import Judge
from autochip_lsp.settings import Settings
from autochip_lsp.simulators.process.scratch import scratch_folder
from autochip_lsp.testbench.generate.replay.recording import PinRecording
from autochip_lsp.testbench.generate.replay.rows import replay_rows
from autochip_lsp.testbench.generate.replay.testbench import replay_bench
from autochip_lsp.testbench.generate.replay.top_signals import TopSignals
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
    signals: TopSignals | None,
    recording: PinRecording,
    places: Sequence[Place],
    data: Mapping[str, bytes],
    cancel: Cancel | None,
) -> Judge | str:
    """Return the judge of a testbench that replays the recording, or else why none reproduces the failure.

    `places` has the place of each assertion, and `data` the files that the flow made for the design to read.
    """
    if signals is None:
        return "slang cannot elaborate the test's top"
    files, settings = _Files(), replace(settings, command=None, simulator="auto")
    for number, (name, content) in enumerate(data.items()):
        (path := files.folder / str(number)).write_bytes(content)
        project = replace(project, data=(*project.data, DataFile(name, path, (0, len(content)))))
    widths = {row.path: len(row.bits) for row in recording.writes} | {r.path: len(r.bits) for r in recording.reads}
    bench = replay_bench(replace(project, cocotb=None, answers=(), notes=()), signals, widths)
    if bench is None:
        return "the top has an interface or an array as a port"
    recording.writes = bench.playable(recording.writes)
    forced = {row.path for row in recording.writes if row.path in bench.nets and row.action == "write"}
    forced -= {path for path in forced if path.partition(".")[2] in signals.outputs}
    for test in recording.tests:
        # What the test drives itself tells nothing of the design.
        test.reads = [r for r in test.reads if r.path in bench.widths and (r.path not in forced or r.is_asserted)]
    if not (rows := replay_rows(recording)) or not any(row.site is not None for row in rows):
        return "the test reads no signal of the design that a Verilog testbench can name before it fails"
    rehearsal = Rehearsal(bench, recording.writes, settings, files.folder / "rehearsal.mem", cancel)
    if obstacle := rehearsal.fit(recording, rows[-1].moment):
        return obstacle
    rows = replay_rows(recording)
    if not any(row.site is not None for row in rows):
        return "the design gives other values when the recorded inputs are played back"
    return _judge(bench.with_rows(rows, files.folder / "autochip_replay.mem", places), settings, files)
