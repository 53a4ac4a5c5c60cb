"""The judge of a cocotb test."""

import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from autochip_lsp.cancel import Cancel
from autochip_lsp.design import layout
from autochip_lsp.design.cocotb_project import as_compiled
from autochip_lsp.design.cocotb_tests import CocotbTest
from autochip_lsp.design.patch import module_patch
from autochip_lsp.errors import SetupError
from autochip_lsp.judge.flows.cocotb_recording import record_failure
from autochip_lsp.judge.flows.cocotb_verdict import cocotb_verdict, combined, with_wait, without_replay
from autochip_lsp.judge.flows.flow_judge import FlowJudge, Texts
from autochip_lsp.judge.judge import Judge
from autochip_lsp.judge.limits import over_limit
from autochip_lsp.judge.verdict import Verdict, refusal
from autochip_lsp.simulators import selection
from autochip_lsp.simulators.cocotb import results
from autochip_lsp.simulators.cocotb.installation import find_cocotb
from autochip_lsp.simulators.cocotb.recipe import Recipe, recipe_for
from autochip_lsp.simulators.cocotb.simulation import SEED, CocotbBuild
from autochip_lsp.simulators.project_copy import project_copy
from autochip_lsp.simulators.simulator import CompilerMessage
from autochip_lsp.text.diagnostic import Diagnostic, Place

_OTHER_SEEDS = (SEED + 1, SEED + 2)
_UNSEEDED = re.compile(
    r"urandom|SystemRandom|\bsecrets\b|\buuid\b|\btime\.(?:time|monotonic|perf_counter)|datetime|getpid"
    r"|\b(?:np|numpy)\.random\b|\b(?:seed|Random|default_rng)\(\s*\)"
)
_REPEATS = 4
_SHORT_SECONDS = 2.0


@dataclass
class _Learnt:
    """What the runs so far have shown. The judges that derive from one share it."""

    simulator: str
    """The one to ask the flow for. Empty for its own choice."""
    reason: str = ""
    recipe: Recipe | None = None
    python: dict[Path, str] = field(default_factory=dict)
    patience: float | None = None
    """Processor time after which a candidate's simulation is taken to hang, unless it got further than the user's."""
    passed: int = 0
    """How many tests the user's design passed before its first failure."""
    replay: Judge | None = None
    """That of the user's design, if its recording does not show how long a design that passes needs."""


class CocotbJudge(FlowJudge):
    def _begin(self) -> None:
        self._learnt = _Learnt(selection.named_simulator(self.snapshot, self.settings))

    @property
    def _test(self) -> CocotbTest:
        assert self.snapshot.cocotb is not None
        return self.snapshot.cocotb

    @property
    def root(self) -> Path:
        return self._test.root

    @property
    def _what_runs(self) -> str:
        return f"the cocotb test {layout.shown(self._test.named, self.root)}"

    def on_other_seeds(self, module: str, cancel: Cancel | None = None) -> bool | None:
        if not any("random" in text for text in self._learnt.python.values()):
            return None
        with self._built({**self.snapshot.texts, **module_patch(self.snapshot, module)}, cancel) as builds:
            if isinstance(builds, Verdict):
                return False
            for seed in _OTHER_SEEDS:
                verdict = self._ran(builds, seed, hasty=True, patient=self._learnt.replay is not None)
                if not verdict.passed or verdict.seconds > _SHORT_SECONDS:
                    break
            return verdict.passed

    def _own_verdict(self, cancel: Cancel | None) -> Verdict:
        with self._built(self.snapshot.texts, cancel) as builds:
            if not isinstance(builds, Verdict):
                return self._examined(builds, cancel)
        errors = [d for d in builds.diagnostics if d.severity == "error"]
        asked = self._learnt.simulator
        if builds.status != "compile-error" or asked == "verilator":
            return builds
        if not (gap := selection.gap_in_icarus(errors, self.snapshot.files(), self.snapshot.tops)):
            return builds
        if asked or not selection.has_verilator(self.settings):
            return refusal("testbench-error", selection.with_cure(gap, self.settings))
        self._learnt = _Learnt("verilator", gap.message)
        return self._own_verdict(cancel)

    def _examined(self, builds: Sequence[CocotbBuild], cancel: Cancel | None) -> Verdict:
        """Return the verdict on the user's design, and if it fails, take up a replay of the failing simulation."""
        self._learn_sources(builds[0])
        verdicts = [self._ran([build]) for build in builds]
        verdict = self._steady(builds, combined(verdicts))
        if verdict.status not in ("mismatch", "timeout"):
            return verdict
        build, failed = next(pair for pair in zip(builds, verdicts, strict=True) if not pair[1].passed)
        if build is not builds[0]:
            self._learn_sources(build)
        found = record_failure(self.snapshot, build, failed, cancel)
        if not found.reproduced:
            # The recorder may itself be why this run did not fail, so only a plain one can show that it is flaky.
            repeats = _REPEATS if verdict.seconds < _SHORT_SECONDS else int(verdict.status == "mismatch")
            for _ in range(repeats):
                if (again := self._candidate_verdict(self.snapshot.texts, cancel)).passed:
                    return self._flaky(verdict, again)
        self._learnt.passed, self._learnt.patience = found.passed, found.patience
        verdict = with_wait(verdict, found.wait) if found.wait else verdict
        if isinstance(found.replay, str):
            return without_replay(verdict, self.snapshot, found.replay)
        if found.patience is None:
            self._learnt.replay = found.replay
            self._learnt.patience = max(10 * failed.seconds + 2, self.settings.simulate_seconds / 6)
        self._adopt(self.snapshot, found.replay)
        return verdict

    def _learn_sources(self, build: CocotbBuild) -> None:
        compiled = as_compiled(self.snapshot, build.simulation.top, build.sources())
        self._saved.update({path: text for path, text in compiled.texts.items() if path not in self._saved})
        self._adopt(compiled, None)

    def _candidate_verdict(self, texts: Texts, cancel: Cancel | None) -> Verdict:
        with self._built(texts, cancel) as builds:
            if isinstance(builds, Verdict):
                return builds
            verdict = self._ran(builds, hasty=True, patient=self._keeps_to_replay(texts, cancel))
            return self._steady(builds, verdict) if verdict.passed else verdict

    def _keeps_to_replay(self, texts: Texts, cancel: Cancel | None) -> bool:
        """Return True if a candidate passes every check of a recording that ends early, so that a long run is no hang."""
        if (replay := self._learnt.replay) is None:
            return False
        verdict = replay.patched(dict(self._key(texts))).check(cancel)
        # One that leaves the recording before any check is also given a count of 1.
        return verdict.passed and verdict.samples == replay.check(cancel).samples != 1

    def _steady(self, builds: Sequence[CocotbBuild], verdict: Verdict) -> Verdict:
        """Return the verdict, unless a test that may draw on more than its seed gives another when it is run again."""
        if verdict.status in ("pass", "mismatch") and any(map(_UNSEEDED.search, self._learnt.python.values())):
            for _ in range(_REPEATS if verdict.seconds < _SHORT_SECONDS else 1):
                if (again := self._ran(builds)).passed != verdict.passed:
                    return self._flaky(verdict, again)
        return verdict

    def _ran(
        self, builds: Sequence[CocotbBuild], seed: int | None = None, hasty: bool = False, patient: bool = False
    ) -> Verdict:
        """Run the simulations. With `hasty`, they end at the first failure or, unless `patient`, when they seem to hang."""
        verdicts: list[Verdict] = []
        for build in builds:
            patience = self._learnt.patience if hasty and not patient else None
            run, junit = build.run(seed, work_seconds=patience, until=results.first_failure() if hasty else None)
            passed = sum(result.outcome == "passed" for result in results.read_results(junit, run.output)[0])
            if patience and run.limit == "time" and passed > self._learnt.passed:
                run, junit = build.run(seed, until=results.first_failure())
            verdicts.append(cocotb_verdict(self.snapshot, self.settings, run, junit, self._learnt.python))
            if hasty and not verdicts[-1].passed:
                verdicts += [Verdict("mismatch", 0.0)] * (len(builds) - len(verdicts))
                break
        verdict = combined(verdicts)
        if any(build.uses_verilator for build in builds):
            note = selection.two_state_note(self.snapshot, self.settings, self._learnt.reason, random_start=False)
            verdict = replace(verdict, diagnostics=(*verdict.diagnostics, note))
        return verdict

    @contextmanager
    def _built(self, texts: Texts, cancel: Cancel | None) -> Iterator[list[CocotbBuild] | Verdict]:
        """Yield each of the flow's simulations that has the design in it, compiled; or why there is none."""
        test, learnt, design = self._test, self._learnt, self.snapshot.design
        cocotb = find_cocotb(test.entry.parent, self.root)
        unsaved = {path: text for path, text in test.workspace.buffers.items() if path.is_relative_to(self.root)}
        overlay = {**unsaved, **self._for_the_copy(texts)}
        with ExitStack() as stack:
            builds, copy = [], stack.enter_context(project_copy(self.root, {}, cancel))
            if learnt.recipe is None:
                learnt.recipe = recipe_for(
                    self.snapshot, self.settings, cocotb, copy, overlay, learnt.simulator, cancel
                )
            for number, simulation in enumerate(learnt.recipe.simulations):
                copy = stack.enter_context(project_copy(self.root, {}, cancel)) if number else copy
                learnt.recipe.prepare(copy)
                copy.put(overlay)
                build = CocotbBuild(simulation, copy, cocotb, self.settings, cancel, test.module)
                if failure := self._not_built(build, texts):
                    yield failure
                    return
                if build.has(design.name, design.path):
                    builds.append(build)
                    learnt.python = learnt.python | build.python
            if not builds:
                raise SetupError(
                    f"No simulation of {test.entry.name} has the `{design.name}` of {design.path.name} in it. Add the "
                    "file to its sources by a relative path, or name the right test with @testbench. If the flow "
                    "translates the file first, as with sv2v, use --command.",
                    "not-instantiated",
                )
            yield builds

    def _not_built(self, build: CocotbBuild, texts: Texts) -> Verdict | None:
        finished, messages = build.compile()
        project, errors = self.snapshot, [m for m in messages if m.severity == "error"][:20]
        if finished.limit:
            return over_limit(project, self.settings, finished.limit, True, finished.seconds)
        if not finished.code and not errors:
            return None

        def placed(message: CompilerMessage) -> Diagnostic:
            if (path := Path(message.file)) in texts:
                return Diagnostic(Place.of_line(path, texts[path], message.line), "error", message.code, message.text)
            text = f"{path.name}:{message.line}: {message.text}" if message.file else message.text
            return Diagnostic(project.design.place, "error", message.code, text)

        silent = CompilerMessage("", 0, "error", "compile-error", "The compiler failed without saying why")
        found = list(map(placed, errors or [silent]))
        if not any(Path(m.file) in texts for m in errors) or any(d.code.startswith("missing") for d in found):
            cure = f"Check the sources and options in {self._test.entry.name}."
            return refusal(
                "testbench-error", *(replace(d, message=f"{d.message.rstrip('.')}. {cure}") for d in found[:5])
            )
        return Verdict("compile-error", diagnostics=tuple(found), compiler_output=finished.output)
