"""Many variants of a module in one compile and one simulation. It picks what to judge, and gives no verdict."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

from autochip_lsp.cancel import Cancel
from autochip_lsp.judge.batch import variant
from autochip_lsp.judge.batch.score import ScreenScore, Trial
from autochip_lsp.judge.batch.shared_reference import Twin, find_twin
from autochip_lsp.judge.batch.testbench_copies import Copies, find_copies
from autochip_lsp.judge.batch.variant import TRACE, BatchOutput, Harness
from autochip_lsp.judge.judge import Judge
from autochip_lsp.judge.verdict import Verdict
from autochip_lsp.simulators.message_kinds import is_about
from autochip_lsp.simulators.random_streams import shifted
from autochip_lsp.simulators.selection import simulator_for
from autochip_lsp.simulators.simulator import Monitor
from autochip_lsp.testbench.monitors.check_coverage import rewritten

Method = Literal["twin", "copies", "alone"]
_STALL_SECONDS = 0.3
_RUN_SECONDS = 10.0
_MOST_TEXT = 400_000
_ALONE = 4


class Screen:
    """The variants must come from a module that the judge admitted. Methods may be called from several threads.

    `example` is any such module that compiles, with its verdict. It shows which method suits the testbench.
    """

    def __init__(self, judge: Judge, example: str, verdict: Verdict, cancel: Cancel | None = None) -> None:
        self._judge, self._project = judge, judge.project
        settings = judge.settings
        self._simulator = simulator_for(self._project, replace(settings, stall_seconds=_STALL_SECONDS))
        self._guarded = False
        self._neighbours = sorted(set(self._project.units) - self._project.bench_modules)
        ports = self._project.interface_of(self._project.design.name)
        self._outputs = [name for name in ports.names("output") if name.isidentifier()] if ports else []
        # Copies that wait for an output that never comes can only be ended by a limit on their time.
        self._usual_seconds = 0.0 if verdict.status == "timeout" else verdict.seconds
        self._way: Twin | Copies | None = find_twin(self._project)
        if self._way is not None and not (
            self._calibrated(self._way, example, cancel) and self._agrees(example, verdict, cancel)
        ):
            self._way = None
        if self._way is None:
            self._way = find_copies(self._project)
            if self._way is not None and not self._agrees(example, verdict, cancel):
                self._way = None

    @property
    def method(self) -> Method:
        return "alone" if self._way is None else "twin" if isinstance(self._way, Twin) else "copies"

    def size(self, module: str, trial: Trial) -> int:
        """How many variants like this one make a good batch; 0 if the trial is too long to screen."""
        return _ALONE if self._way is None else min(self._way.size(trial), max(_MOST_TEXT // len(module), 1))

    def longer(self, outcome: ScreenScore, trial: Trial) -> Trial | None:
        """The trial that goes on where this one was cut short, if it was."""
        if (
            isinstance(self._way, Twin)
            and outcome.expected
            and len(outcome.expected.wanted) >= self._way.samples(trial)
        ):
            longer = replace(trial, samples=self._way.samples(trial) * 4)
            return longer if self._way.size(longer) else None
        return None

    def run(self, modules: Sequence[str], trial: Trial, cancel: Cancel | None = None) -> list[ScreenScore | None]:
        """An outcome for each module; None for one that does not compile, or hangs."""
        if self._way is None:
            stream = shifted(self._project, trial.stream)
            return [_outcome(self._judge.verdict(module, cancel, stream)) for module in modules]
        groups: dict[str, dict[int, tuple[str, list[str]]]] = defaultdict(dict)
        for number, module in enumerate(modules):
            outside, text, names = variant.split(module)
            if self._project.design.name in names:
                groups[outside][number] = text, names
        found: dict[int, ScreenScore | None] = {}
        for outside, members in groups.items():
            found |= self._batch(self._way, outside, members, trial, cancel)
        return [found.get(number) for number in range(len(modules))]

    def _calibrated(self, twin: Twin, example: str, cancel: Cancel | None) -> bool:
        run = self._simulate(twin.harness([], Trial()), variant.split(example)[0], [], Monitor(), None, cancel)
        return isinstance(run, BatchOutput) and twin.calibrate(run)

    def _agrees(self, example: str, verdict: Verdict, cancel: Cancel | None) -> bool:
        outcome = self.run([example], Trial(), cancel)[0]
        if outcome is None:
            return verdict.status == "timeout"
        if outcome.clean and self.longer(outcome, Trial()):
            return True
        return outcome.clean == verdict.passed or verdict.status == "no-verdict"

    def _batch(
        self,
        way: Twin | Copies,
        outside: str,
        members: dict[int, tuple[str, list[str]]],
        trial: Trial,
        cancel: Cancel | None,
    ) -> dict[int, ScreenScore | None]:
        guarded = self._guarded
        while members:
            numbers, texts = list(members), []
            for number, (text, names) in members.items():
                text = way.watched(text, self._outputs, number) if isinstance(way, Copies) else text
                texts.append(variant.variant(text, names, number, guarded))
            beside = Monitor("\n".join(texts)) + (variant.guard(max(numbers)) if guarded else Monitor())
            needs = [
                name
                for name in self._neighbours
                if any(name in text and name not in own for text, own in members.values())
            ]
            seconds = 0.4 + self._usual_seconds * len(numbers) * 1.5 if isinstance(way, Copies) else None
            run = self._simulate(way.harness(numbers, trial), outside, needs, beside, seconds, cancel)
            if isinstance(run, BatchOutput):
                limit = run.finished.limit
                if not (limit or run.finished.code) or (limit in ("time", "output") and isinstance(way, Copies)):
                    outcomes = way.read(run, numbers, trial)
                    if not limit or any(outcomes) or (guarded and not self._usual_seconds):
                        return dict(zip(numbers, outcomes, strict=True))
                    if guarded:  # no copy ended, though the example does: one slow variant may hold up the others
                        break
                elif guarded or limit != "stall":
                    break
                self._guarded = guarded = True
            elif run.isdisjoint(members):
                break
            else:
                members = {number: member for number, member in members.items() if number not in run}
        if len(members) < 2:
            return {}
        # Something that names no variant spoils the batch: look for it by halves.
        items = list(members.items())
        found: dict[int, ScreenScore | None] = {}
        for half in (items[: len(items) // 2], items[len(items) // 2 :]):
            found |= self._batch(way, outside, dict(half), trial, cancel)
        return found

    def _simulate(
        self,
        harness: Harness,
        outside: str,
        needs: list[str],
        beside: Monitor,
        seconds: float | None,
        cancel: Cancel | None,
    ) -> BatchOutput | set[int]:
        """The run, or if it did not compile, the variants that are to blame."""
        project = self._project
        # Never elaborated: it only brings in the files that the variants need.
        uses = " ".join(f"{name} u{n} ();" for n, name in enumerate(needs))
        files = project.files(f"{outside}\nmodule {project.design.name}; {uses} endmodule")
        with self._simulator.build(rewritten(files, dict(harness.changes)), cancel, harness.beside + beside) as b:
            if not b.ok:
                errors = [m for m in b.messages if m.severity == "error"]
                # After a syntax error, the compiler may find fault with any variant that follows.
                errors = errors[:1] if any(is_about(m.text, "syntax-error") for m in errors) else errors
                return {int(found[1]) for m in errors if (found := variant.NUMBER.search(m.file))}
            if self._judge.confined and b.unconfined_call():
                return set()
            finished = b.run(work_seconds=b.compiled.work_seconds * 2 + seconds if seconds else _RUN_SECONDS)
            trace = b.run_folder / TRACE
            return BatchOutput(finished, trace.read_bytes() if trace.exists() else b"")


def _outcome(verdict: Verdict) -> ScreenScore | None:
    if verdict.status not in ("pass", "mismatch"):
        return None
    failing = frozenset(tally.name for tally in verdict.outputs if tally.mismatches)
    return ScreenScore(1 - verdict.score, hash((verdict.score, len(verdict.simulator_output))), failing=failing)
