"""The one judge. Its methods block, and may be called from several threads."""

from dataclasses import replace
from functools import cached_property, partial

from autochip_lsp.cancel import Cancel
from autochip_lsp.design.find_tests import testbench_names
from autochip_lsp.design.patch import Patch, focused, module_patch, patched
from autochip_lsp.design.project import Project
from autochip_lsp.judge.admission import Admission
from autochip_lsp.judge.after_pass import AfterPass
from autochip_lsp.judge.candidate_rules import UNREADABLE
from autochip_lsp.judge.error_attribution import (
    errors_without_module,
    in_module,
    in_testbench,
    with_cure,
    with_notes_on_set_up,
)
from autochip_lsp.judge.hang import unless_hung
from autochip_lsp.judge.limits import has_an_end, over_limit
from autochip_lsp.judge.pass_criteria import ONLY_PRINTS, conclude
from autochip_lsp.judge.patch_rules import changed_modules, violations
from autochip_lsp.judge.testbench_faults import with_testbench_blamed
from autochip_lsp.judge.unknown_outputs import unknown_outputs
from autochip_lsp.judge.verdict import Verdict, refusal
from autochip_lsp.settings import Settings
from autochip_lsp.simulators.message_kinds import is_about
from autochip_lsp.simulators.selection import simulator_for
from autochip_lsp.simulators.simulator import Build, Monitor
from autochip_lsp.testbench.generate import attach
from autochip_lsp.testbench.monitors.check_coverage import Watch, can_report_a_pass, watch_checks, watch_of
from autochip_lsp.testbench.monitors.mute_design import NEVER, quiet
from autochip_lsp.testbench.monitors.reordering import Order, with_late_delays
from autochip_lsp.text.diagnostic import Diagnostic
from autochip_lsp.verilog import scanner
from autochip_lsp.verilog.parser import too_complex


class Judge:
    """With `confined`, a simulation that might write outside its scratch folder is not run.

    `project` is the caller's, with the testbench that its reference or table stands for. `own` is what `check`
    gave another judge of the same content.
    """

    hang_patience: float | None = None
    """Seconds before `check` starts looking for a hang, which takes a core. None is the usual short wait."""

    def __new__(
        cls, project: Project, settings: Settings, confined: bool = False, own: Verdict | None = None
    ) -> "Judge":
        """Make the judge of the project's own flow, if its test is a command or cocotb's."""
        if cls is Judge and (settings.command or project.cocotb):
            from autochip_lsp.judge.flows.cocotb_judge import CocotbJudge
            from autochip_lsp.judge.flows.command_judge import CommandJudge

            return object.__new__(CommandJudge if settings.command else CocotbJudge)
        return object.__new__(cls)

    def __init__(
        self, project: Project, settings: Settings, confined: bool = False, own: Verdict | None = None
    ) -> None:
        self.snapshot = project
        self._oracle = attach(project)
        project = self._oracle.project
        self.project, self.settings, self.confined = project, settings, confined or project.drafted is not None
        self.simulator = simulator_for(project, settings)
        self.admission = Admission(self.simulator)
        self._paper = settings.preset == "paper"
        self._own = own
        self._after_pass = AfterPass(project, settings, confined)

    def focused(self, module: str) -> "Judge":
        """Return a judge of the same test whose design is `module`, one of `Project.under_test`."""
        if module == self.project.design.name:
            return self
        return Judge(focused(self.snapshot, module), self.settings, self.confined)

    def patched(self, patch: Patch) -> "Judge":
        """Return a judge of the same test with the patch in place. It takes the patch for the user's own text."""
        return Judge(patched(self.snapshot, patch), self.settings, self.confined)

    def check(self, cancel: Cancel | None = None) -> Verdict:
        """The verdict on the user's own module, with each fault laid at the right file."""
        if self._own is None:
            verdict = self._after_pass.verdict(
                self._for_the_user(self._check(cancel)), self.project.design.module, cancel
            )
            self._own = with_notes_on_set_up(self.snapshot, verdict)
        return self._own

    def obstacle(self, cancel: Cancel | None = None) -> Verdict | None:
        """A fault that no change to the module can mend, so that a search would spend in vain."""
        own, project = self.check(cancel), self.project
        if own.status in ("no-testbench", "testbench-error"):
            return own
        errors = [d for d in own.diagnostics if d.severity == "error"]
        if own.status == "compile-error" and errors and not any(self._is_inside(d) for d in errors):
            return own
        if any(d.code in ("limit-time", "limit-output") for d in errors) and not has_an_end(project):
            return own
        if not own.passed and not self._can_pass:
            return refusal("no-verdict", Diagnostic(project.design.place, "error", "no-verdict", ONLY_PRINTS))
        return None

    def prepare(self, example: str, cancel: Cancel | None = None) -> None:
        """Read the testbench now, so that the first candidate does not wait for it. `example` is any module."""
        self.admission.objections(example, cancel)
        _ = self._watch, self._work_seconds

    def verdict(self, module: str, cancel: Cancel | None = None, beside: Monitor | None = None) -> Verdict:
        """The verdict on a candidate in place of the user's module. Its diagnostics count lines with it in place."""
        if not self.project.tops:
            return self.check(cancel)
        objections = self.admission.objections(module, cancel)
        rejection = refusal("rejected", *(self.admission.diagnostic(module, finding) for finding in objections[:5]))
        if any(finding.reason != UNREADABLE for finding in objections):
            return rejection
        if objections:
            # Usually a plain syntax error, of which the compiler's account is the more useful.
            with self.simulator.build(self.project.files(module), cancel) as build:
                return rejection if build.ok else self._for_the_user(self._not_compiled(build))
        verdict = self._for_the_user(self._simulate(module, cancel, beside or Monitor(), own=False))
        verdict = verdict if beside and beside.text else self._after_pass.verdict(verdict, module, cancel)
        return replace(verdict, status="mismatch", score=0.0) if verdict.status == "testbench-error" else verdict

    def verdict_of(self, patch: Patch, cancel: Cancel | None = None) -> Verdict:
        """Return the verdict on a patch to any files of the design. Its diagnostics count lines with it in place."""
        design, modules = self.snapshot.design, changed_modules(self.snapshot, patch)
        if found := list(violations(self.snapshot, patch)):
            return refusal("rejected", *found[:5])
        if design.name in modules and patch == module_patch(self.snapshot, modules[design.name]):
            return self.verdict(modules[design.name], cancel)
        for name, text in modules.items():
            if name in self.snapshot.under_test and (inner := self.focused(name)).admission.objections(text, cancel):
                return inner.verdict(text, cancel)
        after = self.patched(patch)
        return after.verdict(after.snapshot.design.module, cancel)

    def in_verilog(self, module: str | None, verdict: Verdict, cancel: Cancel | None = None) -> tuple["Judge", Verdict]:
        """Return the judge of a Verilog testbench on which this failure can be studied, and its verdict."""
        return self, verdict

    def on_other_seeds(self, module: str, cancel: Cancel | None = None) -> bool | None:
        """Return whether the module passes on other seeds, for a test that takes one from outside. Otherwise None."""
        return None

    def compile(self, cancel: Cancel | None = None) -> Verdict | None:
        """Compile the user's module without its testbench. None if Icarus has nothing to say."""
        design = self.project.design
        with self.simulator.build(self.project.files(with_testbench=False), cancel, tops=[design.name]) as build:
            if not build.ok:
                return self._not_compiled(build)
            return Verdict("no-testbench", diagnostics=build.diagnostics) if build.diagnostics else None

    def _for_the_user(self, verdict: Verdict) -> Verdict:
        """With what it rests on, and with no place in a file of our own."""
        ran = verdict.status in ("pass", "mismatch")
        remarks = self._oracle.remarks(verdict.passed, verdict.simulator_output) if ran else []
        if verdict.passed and (faults := [remark for remark in remarks if remark.severity == "error"]):
            return refusal("testbench-error", *faults)
        visible = self.project.visible
        found = [
            replace(d, place=visible(d.place), related=tuple((visible(place), text) for place, text in d.related))
            for d in (*verdict.diagnostics, *remarks)
        ]
        return replace(verdict, diagnostics=tuple(found))

    def _check(self, cancel: Cancel | None) -> Verdict:
        project, design = self.project, self.project.design
        if project.problems:
            lost = any(problem.code == "missing-testbench" for problem in project.problems)
            return refusal("no-testbench" if lost else "testbench-error", *project.problems)
        if not project.tops:
            return self._without_testbench(cancel)
        unwritten = design.generate and not any(span.closed for span in scanner.modules(design.module))
        verdict = self._unwritten() if unwritten else self._simulate_own(cancel)
        if unwritten or verdict.status == "compile-error":
            return self._blamed(verdict, cancel)
        if (
            verdict.passed
            and design.generate
            and (ports := project.interface_of(design.name))
            and ports.names("output")
        ):
            message = (
                "The testbench passes an empty module, so it cannot tell right from wrong. Have it check the outputs."
            )
            return refusal("testbench-error", Diagnostic(design.place, "error", "blind-testbench", message))
        if design.generate or self._paper or not self.simulator.capabilities.cheap_compile:
            return verdict
        if self._watch.analysis.only_prints and verdict.status == "no-verdict" and verdict.seconds:
            notes = unknown_outputs(project, self.simulator, cancel)
            return replace(verdict, diagnostics=(*verdict.diagnostics, *notes))
        return with_testbench_blamed(project, self._watch.analysis, verdict, partial(self._rerun, cancel=cancel))

    def _rerun(self, project: Project, order: Order | None, cancel: Cancel | None) -> Verdict:
        """Simulate the user's own module again, as an experiment."""
        module, watch = project.design.module, watch_of(self._watch.analysis, order)
        module = with_late_delays(module) if order == "clocks last" else module
        with simulator_for(project, self.settings).build(
            watch.apply(project.files(module)), cancel, watch.beside
        ) as build:
            if not build.ok:
                return refusal("compile-error")
            return conclude(
                project, self.settings, build.run(work_seconds=self.settings.stall_seconds), watch, own=True
            )

    def _simulate_own(self, cancel: Cancel | None) -> Verdict:
        def simulate(stop: Cancel | None) -> Verdict:
            return self._simulate(self.project.design.module, stop, Monitor(), own=True)

        if self._paper or not self.simulator.capabilities.cheap_compile or not has_an_end(self.project):
            return simulate(cancel)
        if self._watch.analysis.always_ends:
            return simulate(cancel)
        return unless_hung(simulate, self.simulator, self.confined, cancel, self.hang_patience)

    def _unwritten(self) -> Verdict:
        design = self.project.design
        message = f"`{design.name}` is not written yet. Write it, or have AutoChip generate it from the spec."
        return refusal("no-module", Diagnostic(design.place, "information", "no-module", message))

    def _without_testbench(self, cancel: Cancel | None) -> Verdict:
        design = self.project.design
        compiled = None if design.generate else self.compile(cancel)
        if compiled is not None and compiled.status != "no-testbench":
            return compiled
        message = (
            f"No testbench was found for `{design.name}`. Add `// @testbench PATH` above the module, or put one that "
            f"instantiates it nearby as {testbench_names(design)[0]}.v. Without one, use @reference or @vectors, or have "
            "AutoChip draft a testbench."
        )
        warnings = compiled.diagnostics if compiled else ()
        return refusal("no-testbench", Diagnostic(design.place, "error", "no-testbench", message), *warnings)

    def _blamed(self, verdict: Verdict, cancel: Cancel | None) -> Verdict:
        project = self.project
        errors = [d for d in verdict.diagnostics if d.severity == "error"]
        if missing := [d for d in errors if d.code in ("missing-module", "missing-include")]:
            return replace(verdict, status="testbench-error", diagnostics=tuple(map(with_cure, missing)))
        if foreign := errors_without_module(self.simulator, cancel):
            if not any(in_testbench(project, d.place) for d in foreign):
                return replace(verdict, status="compile-error", score=-1.0, diagnostics=tuple(foreign))
            own = [d for d in errors if self._is_inside(d)]
            return replace(verdict, status="testbench-error", score=-1.0, diagnostics=(*foreign, *own))
        if not any(is_about(d.message, "syntax-error") for d in errors):
            looking_in = errors and all(in_testbench(project, d.place) for d in errors)
            return replace(verdict, status="testbench-error") if looking_in else verdict
        # An unclosed block shows up as errors in whatever is compiled after it.
        kept = [d for d in verdict.diagnostics if self._is_inside(d)]
        if not any(d.severity == "error" for d in kept):
            message = "syntax error: the module does not end properly. Look for a missing `end` or `endmodule`."
            kept.append(Diagnostic(project.design.place, "error", "compile-error", message))
        return replace(verdict, diagnostics=tuple(kept))

    def _is_inside(self, diagnostic: Diagnostic) -> bool:
        return in_module(self.project, diagnostic.place, self.project.design.module)

    @cached_property
    def _watch(self) -> Watch:
        return Watch() if self._paper or self.project.generated else watch_checks(self.project)

    @cached_property
    def _can_pass(self) -> bool:
        return can_report_a_pass(self.project)

    @cached_property
    def _work_seconds(self) -> float | None:
        """A testbench with no $finish either runs out of events soon or never ends."""
        return None if has_an_end(self.project) else self.settings.stall_seconds * 2

    def _simulate(
        self, module: str, cancel: Cancel | None, beside: Monitor, own: bool, watched: bool = True
    ) -> Verdict:
        project, watch = self.project, self._watch if watched else Watch()
        keeps_prints = bool(project.values("pass") + project.values("fail")) or project.has_golden
        quieted = quiet(module, keeps_prints) if watched else module
        ours = watch.beside + (NEVER if quieted != module else Monitor())
        with self.simulator.build(watch.apply(project.files(quieted)), cancel, ours + beside) as build:
            if build.ok:
                return self._run(build, watch, own)
            if not ours.text or build.compiled.limit:
                return self._not_compiled(build)
        # Errors are reported from the text as the user wrote it, and our additions must never be their cause.
        return self._simulate(module, cancel, beside, own, watched=False)

    def _not_compiled(self, build: Build) -> Verdict:
        if limit := build.compiled.limit:
            return over_limit(self.project, self.settings, limit, True, build.compiled.seconds)
        if build.gap:
            return refusal("testbench-error", build.gap)
        diagnostics = build.diagnostics
        if any(too_complex(text) for text in build.stage.files.texts.values()):
            message = "An expression or macro is too large or too deeply nested. Break it up."
            diagnostics = (Diagnostic(self.project.design.place, "error", "too-complex", message), *diagnostics[:3])
        return replace(refusal("compile-error", *diagnostics), compiler_output=build.output)

    def _run(self, build: Build, watch: Watch, own: bool) -> Verdict:
        project, design = self.project, self.project.design
        if self._paper and build.output.strip():
            return Verdict("compile-error", -0.5, diagnostics=build.diagnostics, compiler_output=build.output)
        if not build.instances(design.name):
            message = f"The testbench's instance of `{design.name}` is not compiled. Check @top, @define and @param."
            return refusal("testbench-error", Diagnostic(design.place, "error", "not-instantiated", message))
        if self.confined and (task := build.unconfined_call()):
            cure = f"Read {project.drafted.name}, then delete its mark." if project.drafted else "Run AutoChip's Check."
            message = f"Not simulated by itself, since {task} could write outside the scratch folder. {cure}"
            return refusal("no-verdict", Diagnostic(design.place, "information", "needs-command", message))
        verdict = conclude(project, self.settings, build.run(work_seconds=self._work_seconds), watch, own)
        for plusargs in self.simulator.other_starts:
            if (
                verdict.passed
                and not (other := conclude(project, self.settings, build.run(plusargs), watch, own)).passed
            ):
                verdict = other
        warnings = [
            d for d in build.diagnostics if is_about(d.message, "port-width") or not in_testbench(project, d.place)
        ]
        return replace(verdict, diagnostics=(*verdict.diagnostics, *warnings), compiler_output=build.output)
