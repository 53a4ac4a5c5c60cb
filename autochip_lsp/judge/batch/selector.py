"""Screening small edits anywhere in a design, on a test of any length. It picks what to judge, and gives no verdict.

One run shows which statements are reached, and when the test first fails. Another shows when each edit would first act
differently: one that never does before the failure cannot cure it. The rest are built into one design, and each runs
from that moment to its own first failure.
"""

import re
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Literal

from autochip_lsp.cancel import Cancel
from autochip_lsp.judge.batch import switches
from autochip_lsp.judge.batch.baseline import NEVER, Baseline, read_baseline
from autochip_lsp.judge.batch.progress import MARK, progress_members, read_progress, report, with_marks
from autochip_lsp.judge.batch.switches import SELECTOR, Alternative, Switch
from autochip_lsp.judge.judge import Judge
from autochip_lsp.judge.pass_criteria import conclude
from autochip_lsp.judge.verdict import Verdict
from autochip_lsp.rtl.source_files import SourceFile, source_files
from autochip_lsp.simulators import fork_server
from autochip_lsp.simulators.process.runner import ProcessResult
from autochip_lsp.simulators.selection import simulator_for
from autochip_lsp.simulators.simulator import Build, Monitor
from autochip_lsp.testbench.generate.replay import testbench as replay
from autochip_lsp.testbench.log.parser import read_output
from autochip_lsp.testbench.log.tone import speaks_of_timeout
from autochip_lsp.testbench.monitors.check_coverage import Watch, watch_checks
from autochip_lsp.text import edits, lines
from autochip_lsp.text.edits import TextEdit
from autochip_lsp.verilog.syntax_tree import SyntaxNode

Result = Literal["clean", "later", "changed", "same", "earlier", "unfinished", "broken"]
"""No failure; a first failure that comes later than the design's; one at the same point, in other words or the same;
one that comes earlier, or a hang; cut short with no failure; and not compiled."""

_HIT = re.compile(r"@@autochip hit (\d+) (\d+)\n")
_SHORT_SECONDS, _LATE_SECONDS = 0.02, 0.04
_STALL_SECONDS = 0.01
_HANG_SECONDS = 0.5
_PRINTS_OF_A_HANG = 100
_PATIENCE = 6
"""How many times longer each further attempt at an unfinished variant may take."""


@dataclass(eq=False)
class Edit:
    """One variant of the design."""

    source: SourceFile
    changes: tuple[TextEdit, ...]
    first: int | None = 0
    """When it first acts unlike the design; None if it never does before the failure."""
    decided: int = 0
    """The same, but where the design's own value is known."""
    late: bool = False
    """Whether to switch it on only shortly before the failure, which shows cheaply whether it can cure that."""
    placed: tuple[Alternative, ...] | None = field(default=None, repr=False)
    """Empty for one that has to be compiled by itself."""


@dataclass(frozen=True)
class Screened:
    result: Result
    steps: int = 0


class SelectorScreen:
    """`survey` comes first. The other methods may then be called from several threads."""

    baseline: Baseline

    def __init__(self, judge: Judge, verdict: Verdict) -> None:
        self.project, self.verdict, self._confined = judge.project, verdict, judge.confined
        # Every run of ours has a limit on its processor time instead.
        self._simulator = simulator_for(self.project, replace(judge.settings, stall_seconds=0))
        self._files, self._watch = self.project.files(), watch_checks(self.project)
        self._stalls = any(diagnostic.code == "limit-stall" for diagnostic in verdict.diagnostics)
        """In a zero-delay loop, no process of ours gets a turn to report."""
        self._most_prints = _PRINTS_OF_A_HANG if verdict.status == "timeout" and not self.project.has_golden else 0
        self._probing_pays = True
        self._is_replay = replay.TOP in self.project.tops
        self._ports_of = cache(self.project.interface_of)
        self.sources = source_files(self._files)
        self.forks = fork_server.can_fork(self._simulator)
        self.builds_cheaply = self._simulator.capabilities.cheap_compile

    def survey(self, statements: Mapping[SourceFile, Sequence[SyntaxNode]], seconds: float, cancel: Cancel) -> bool:
        """Run the design as it is, for at most so much processor time. Return False if it cannot be screened."""
        nodes = [(source, node) for source, some in statements.items() for node in some]
        probes = {
            n: (Alternative(Switch(source, "statement", node, node), ""),) for n, (source, node) in enumerate(nodes)
        }
        beats = f"initial while ($time < 64'd{NEVER}) begin #(1 + $time / 4); {report('alive')} end"
        began, hangs = time.monotonic(), self.verdict.status == "timeout"

        def has_hung(piece: bytes) -> bool:
            state = read_progress(piece.decode("latin-1"))
            return hangs and time.monotonic() - began > _HANG_SECONDS and state.time > 20 * (state.last_step + 100)

        for watch, attempt in ((self._watch, probes), (self._watch, {}), (Watch(), probes)):
            self._watch = watch
            with self._built(attempt, lambda kept: self._probing(kept, beats), cancel) as (build, kept):
                if build is not None:
                    run = build.run(work_seconds=_HANG_SECONDS if self._stalls else seconds, until=has_hung)
                    # Where a build takes seconds, it is quicker to run each variant of a short test than to probe it.
                    building = 0 if self.builds_cheaply else build.compiled.work_seconds
                    self._probing_pays = 100 * (run.work_seconds - building) >= building
                    hits = {int(number): int(when) for number, when in reversed(_HIT.findall(run.output))}
                    reached = {node: hits.get(n, 0) for n, (_, node) in enumerate(nodes) if n in hits or n not in kept}
                    self.baseline = self._baseline(
                        run.output, run.work_seconds, reached if kept and not self._stalls else None
                    )
                    return not self._concluded(self.baseline.output).passed or self.baseline.progress.event != "ended"
        return False

    def place(self, edit: Edit) -> bool:
        """Return True if the edit can share a build with others."""
        if edit.placed is None:
            # A loop at time 0 would keep the selector from ever switching a variant on.
            at_once = self._stalls and not self.baseline.progress.time
            edit.placed = () if at_once else switches.alternatives(edit.source, edit.changes, self._ports_of)
        return bool(edit.placed)

    def probe(self, variants: Sequence[Edit], cancel: Cancel) -> None:
        """Find when each of these placed edits first acts differently. Where that cannot be told, it stays at 0."""
        baseline = self.baseline
        if self._stalls or not self._probing_pays:
            return
        stop = f"initial begin #(64'd{baseline.end + 1}); $finish(0); end"
        probes = {n: edit.placed or () for n, edit in enumerate(variants)}
        with self._built(probes, lambda kept: self._probing(kept, stop), cancel) as (build, kept):
            run = build and build.run(work_seconds=1 + 8 * baseline.seconds)
        hits: dict[int, list[int]] = {}
        for number, when in _HIT.findall(run.output if run else ""):
            hits.setdefault(int(number), []).append(int(when))
        state = read_progress(run.output if run else "")
        whole = bool(run and not run.limit and (state.steps >= baseline.progress.steps or state.time >= baseline.end))
        for number in kept:
            if number in hits:
                variants[number].first, variants[number].decided = hits[number][0], hits[number][-1]
            elif whole:
                variants[number].first = None

    def run(self, variants: Sequence[Edit], attempt: int, cancel: Cancel) -> dict[Edit, Screened]:
        """Run some placed edits, or one of any kind. Each `attempt` has more patience than the one before.

        It may return before all have run. An edit that only fails to compile beside others is left out, and unplaced.
        """
        alone = len(variants) == 1 and not variants[0].late
        forks, seconds = self.forks and not alone, self._seconds(attempt)
        placed = {n: () if alone else edit.placed or () for n, edit in enumerate(variants)}

        def selecting(kept: Mapping[int, Sequence[Alternative]]) -> tuple[dict[Path, str], str]:
            texts, members = self._switched(kept)
            if alone:
                source = variants[0].source
                texts = {source.path: edits.apply(source.text, variants[0].changes)[source.skip :]}
            starts = {
                n: self.baseline.late_start if variants[n].late else max((variants[n].first or 0) - 1, 0) for n in kept
            }
            limits = {n: seconds * (self.baseline.late_share if variants[n].late else 1) for n in kept} if forks else {}
            return texts, self._selection(starts, members, attempt, limits)

        outputs: dict[int, str] = {}
        with self._built(placed, selecting, cancel) as (build, kept):
            if build is not None and forks:
                fork_server.load_into(build)
                outputs = dict(fork_server.CopyReader().read(build.run(until=self._stop_at_clean()).output))
                self.forks &= bool(outputs) or not kept
            elif build is not None:
                outputs = {n: build.run([f"autochip_variant={n}"], work_seconds=seconds).output for n in kept}
        if alone and not outputs:
            return {variants[0]: Screened("broken")}
        for edit in (edit for n, edit in enumerate(variants) if n not in kept):
            edit.placed, edit.late = (), False
        return {variants[n]: self._screened(output) for n, output in outputs.items()}

    def gains_by_late_start(self, edit: Edit) -> bool:
        """Return True if most of this edit's run would be the part of a long test that already passes."""
        end = self.baseline.end
        is_long = self.forks and self.baseline.seconds > _LATE_SECONDS and self.verdict.status == "mismatch"
        return is_long and edit.first is not None and 3 * (end - self.baseline.late_start) < end - edit.first

    def _seconds(self, attempt: int) -> float:
        whole = self.verdict.seconds if self.verdict.status != "timeout" else 0.0
        return float((0.1 + 2.5 * max(whole, self.baseline.seconds)) * _PATIENCE**attempt)

    def _stop_at_clean(self) -> Callable[[bytes], bool] | None:
        """Return what ends a batch of a long test as soon as one variant has got through it."""
        if self.baseline.seconds < _SHORT_SECONDS:
            return None
        reader = fork_server.CopyReader()

        def is_found(piece: bytes) -> bool:
            copies = reader.read(piece.decode("latin-1"))
            return any(self._screened(output).result == "clean" for _, output in copies)

        return is_found

    def _baseline(self, output: str, seconds: float, reached: Mapping[SyntaxNode, int] | None) -> Baseline:
        found = read_baseline(output, seconds, reached, self.verdict.status == "timeout")
        never_waits = self._is_replay or self._watch.analysis.always_ends
        gave_up = any(map(speaks_of_timeout, (self.verdict.reason, *self.verdict.failures[:1])))
        # A stall shows nothing of how long things take, and a test that never waits for the design ends by itself.
        if self._stalls or (found.progress.event != "alive" and never_waits):
            found = replace(found, gap=NEVER, seconds=seconds)
        elif found.progress.event == "ended" and (not gave_up or seconds < _SHORT_SECONDS):
            # Its long silence was no hang, as where a program runs for a fixed time; or too short to be worth cutting.
            found = replace(found, gap=max(found.gap, found.end + 2))
        return replace(found, score=self._concluded(found.output).score) if found.progress.event == "ended" else found

    def _screened(self, output: str) -> Screened:
        if output.endswith(fork_server.STALLED):
            return Screened("earlier")
        state, text, before = read_progress(output), MARK.sub("", output), self.baseline
        steps, own = state.steps, before.progress.steps
        if text == before.output and steps == own and state.event == before.progress.event != "alive":
            return Screened("same", steps)
        # A variant may leave a recording before any check, and then only the real test can tell.
        if self._is_replay and replay.NO_MISMATCH in text:
            return Screened("clean", steps)
        verdict = self._concluded(text) if state.event in ("ended", "stuck") else None
        if verdict and verdict.passed:
            return Screened("clean", steps)
        said = state.event == "said" and read_output(text[-400:], (), self.project.values("fail")).outcome == "fail"
        if said or state.event in ("failed", "ended"):
            fewer = verdict is not None and 0 < before.score < verdict.score
            if fewer or (steps > own and state.time > before.end and (verdict is None or verdict.status == "mismatch")):
                return Screened("later", steps)
            return Screened("earlier" if steps < own else "changed", steps)
        return Screened("earlier" if steps < own - 2 and state.event != "said" else "unfinished", steps)

    def _concluded(self, output: str) -> Verdict:
        """Read a run that came to its end as the judge would."""
        return conclude(self.project, self._simulator.settings, ProcessResult(0, output, 0, 0), self._watch, own=False)

    def _probing(self, probes: Mapping[int, Sequence[Alternative]], more: str) -> tuple[dict[Path, str], str]:
        sources = {one.switch.source for options in probes.values() for one in options}
        watchers = [
            f'reg [1:0] h{n} = 0; initial begin wait (h{n}); $display("@@autochip hit {n} %0d", $time);'
            f' if (h{n} == 1) begin wait (h{n} == 2); $display("@@autochip hit {n} %0d", $time); end end'
            for n in probes
        ]
        members = "\n".join(["reg live = 0; initial live = 1;", *watchers, more])
        return {source.path: switches.with_probes(source, probes) for source in sources}, members

    def _switched(self, placed: Mapping[int, Sequence[Alternative]]) -> tuple[dict[Path, str], list[list[int]]]:
        texts, members = {}, list[list[int]]()
        for source in dict.fromkeys(one.switch.source for options in placed.values() for one in options):
            texts[source.path], more = switches.with_switches(source, placed, len(members))
            members += more
        return texts, members

    def _selection(
        self, starts: Mapping[int, int], members: list[list[int]], attempt: int, limits: Mapping[int, float]
    ) -> str:
        """Return the members of the selector that switch a variant on at its time, and end it once it is stuck.

        A variant with a limit, in seconds of processor time, runs in a forked copy.
        """
        choices, now = [], 0
        # No moment of a sound run takes as long as the whole of the design's own, unless that stalls too.
        stall = _STALL_SECONDS + (0.05 * _PATIENCE**attempt if self._stalls else min(self.baseline.seconds, 1.0))
        for number, start in sorted(starts.items(), key=lambda pair: pair[1]):
            call = number in limits and fork_server.fork_call(number, limits[number], stall)
            chosen = f"{call} != 0" if call else f"wanted == {number}"
            flags = " ".join(f"s{n} = 1;" for n, numbers in enumerate(members) if number in numbers)
            delay = f"#(64'd{start - now});" if start > now else ""
            choices.append(f"if (variant < 0) begin {delay} if ({chosen}) begin variant = {number}; {flags} end end")
            now = start
        beyond, newline = self.baseline.progress.steps, "\n"
        return f"""int wanted = 0; longint seen = -1;
            {" ".join(f"reg s{n} = 0;" for n in range(len(members)))}
            initial begin
                trusts_prints = {int(attempt == 0)};
                most_prints = {self._most_prints * _PATIENCE ** (2 * attempt)};
                if ($value$plusargs("autochip_variant=%d", wanted)) seen = -1;
                {newline.join(choices)}
                if (variant < 0) $finish(0);
                while (seen != steps) begin
                    seen = steps;
                    #(64'd{min(self.baseline.gap * _PATIENCE**attempt, NEVER)} * (steps > {beyond} ? 16 : 1));
                end
                {report("stuck")}
                $finish(0);
            end
            initial begin wait (steps >= {beyond - 2}); {report("alive")} wait (steps > {beyond}); {report("alive")} end"""

    @contextmanager
    def _built(
        self,
        variants: Mapping[int, Sequence[Alternative]],
        write: Callable[[Mapping[int, Sequence[Alternative]]], tuple[dict[Path, str], str]],
        cancel: Cancel,
    ) -> Iterator[tuple[Build | None, Mapping[int, Sequence[Alternative]]]]:
        """Build what `write` makes of the variants, less those that the compiler finds fault with."""
        for _ in range(6):
            texts, members = write(variants)
            files = with_marks(self.project, self._watch, replace(self._files, texts={**self._files.texts, **texts}))
            members = f"int variant = -1; reg never = 0; {progress_members(self.project, self._watch, self._most_prints)}\n{members}"
            selector = self._watch.beside + Monitor(f"module {SELECTOR};\n{members}\nendmodule", (SELECTOR,))
            with self._simulator.build(files, cancel, selector) as build:
                if build.ok and not (self._confined and build.unconfined_call()):
                    yield build, variants
                    return
                errors = [d.place for d in build.diagnostics if d.severity == "error" and d.place.file in texts]
            marks = (switches.BLAME.search(lines.line_text(texts[place.file], place.line)) for place in errors)
            blamed = {int(number) for mark in marks if mark for number in mark[1].split()}
            if blamed.isdisjoint(variants):
                break
            variants = {number: options for number, options in variants.items() if number not in blamed}
        yield None, {}
