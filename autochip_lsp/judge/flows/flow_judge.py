"""What the judges share that run a project's own code in a copy of the project."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

from autochip_lsp.cancel import Cancel
from autochip_lsp.design.patch import Patch, focused, module_patch, patched
from autochip_lsp.design.project import Project
from autochip_lsp.errors import SetupError
from autochip_lsp.judge.admission import Admission
from autochip_lsp.judge.after_pass import AfterPass
from autochip_lsp.judge.candidate_rules import UNREADABLE
from autochip_lsp.judge.judge import Judge
from autochip_lsp.judge.verdict import SETUP_STATUSES, Verdict, refusal
from autochip_lsp.settings import Settings
from autochip_lsp.settings.trusted_folders import is_trusted
from autochip_lsp.simulators.selection import simulator_for
from autochip_lsp.simulators.simulator import Monitor
from autochip_lsp.text.diagnostic import Diagnostic, Place
from autochip_lsp.verilog import scanner

Texts = Mapping[Path, str]


@dataclass(frozen=True)
class CaseResult:
    """The result of one test function."""

    name: str
    outcome: str
    message: str = ""
    place: Place | None = None


@dataclass(frozen=True)
class FlowVerdict(Verdict):
    tests: tuple[CaseResult, ...] = ()
    """Under cocotb, where `samples` counts the tests that were to run, and `mismatches` those that failed."""
    judge: "FlowJudge | None" = field(default=None, repr=False, compare=False)
    """For the user's own design: the judge that gave it, so that another can go on from what that one learnt."""

    @property
    def summary(self) -> str:
        tests = "test" if self.samples == 1 else "tests"
        if self.tests and self.passed:
            return f"passes {self.samples}/{self.samples} {tests}"
        counted = self.tests and self.status == "mismatch" and self.mismatches
        return f"fails {self.mismatches} of {self.samples} {tests}" if counted else super().summary


class FlowJudge(Judge, ABC):
    """Every verdict comes from the project's own test.

    Once the user's design has failed, `project` and `simulator` may be those of a replay: a plain Verilog testbench
    made from a recording of the pins. Explanations and the screening of variants work on that, as on any testbench.
    """

    def __init__(
        self, project: Project, settings: Settings, confined: bool = False, own: Verdict | None = None
    ) -> None:
        super().__init__(replace(project, oracle=None), settings, confined)
        self._unasked = confined
        self._replay: Judge | None = None
        self._runs_testbench = bool(project.testbench) and not project.cocotb
        """Whether the test may run the Verilog testbench that was found, from which it can then be explained."""
        self._saved = dict(project.texts)
        self._verdicts: dict[frozenset[tuple[Path, str]], Verdict] = {}
        """By the texts that differ from `_saved`. The judges that derive from this one share both."""
        self._begin()
        earlier = own.judge if isinstance(own, FlowVerdict) else None
        if earlier is not None and type(earlier) is type(self) and earlier.snapshot.design == self.snapshot.design:
            vars(self).update(vars(earlier), settings=settings, confined=self.confined, _unasked=confined, _own=own)

    @abstractmethod
    def _begin(self) -> None:
        """Set up what is kept between runs. Nothing may run yet."""

    @property
    @abstractmethod
    def root(self) -> Path:
        """The folder that is copied, and that must be trusted for a run that nobody asked for."""

    @property
    @abstractmethod
    def _what_runs(self) -> str:
        """The test in a few words."""

    @abstractmethod
    def _own_verdict(self, cancel: Cancel | None) -> Verdict:
        """Run the test on the user's design, and see that the result can be believed."""

    @abstractmethod
    def _candidate_verdict(self, texts: Texts, cancel: Cancel | None) -> Verdict:
        """Run the test with these texts in place."""

    def focused(self, module: str) -> Self:
        if module == self.project.design.name:
            return self
        replay = self._replay and self._replay.focused(module)
        return self._derived(focused(self.snapshot, module), replay, self._own)

    def patched(self, patch: Patch) -> Self:
        return self._derived(patched(self.snapshot, patch), self._replay and self._replay.patched(patch), None)

    def obstacle(self, cancel: Cancel | None = None) -> Verdict | None:
        own = self.check(cancel)
        errors = {d.place.file for d in own.diagnostics if d.severity == "error"}
        elsewhere = own.status == "compile-error" and errors.isdisjoint(self.snapshot.editable)
        return own if own.status in SETUP_STATUSES or elsewhere else None

    def prepare(self, example: str, cancel: Cancel | None = None) -> None:
        self.admission.objections(example, cancel)

    def verdict(self, module: str, cancel: Cancel | None = None, beside: Monitor | None = None) -> Verdict:
        """Return the verdict of the real test. A monitor runs beside the replay, and only adds to the output."""
        if held := self._held():
            return held
        objections = self.admission.objections(module, cancel)
        rejection = refusal("rejected", *(self.admission.diagnostic(module, finding) for finding in objections[:5]))
        if any(finding.reason != UNREADABLE for finding in objections):
            return rejection
        if objections:
            # Usually a plain syntax error, of which the compiler's account is the more useful.
            files, tops = self.snapshot.files(module, with_testbench=False), [self.snapshot.design.name]
            with self.admission.simulator.build(files, cancel, tops=tops) as build:
                return rejection if build.ok else self._not_compiled(build)
        texts = {**self.snapshot.texts, **module_patch(self.snapshot, module)}
        if (key := self._key(texts)) not in self._verdicts:
            self._verdicts[key] = self._candidate_verdict(texts, cancel)
        verdict = self._for_the_user(self._verdicts[key])
        if beside and beside.text and self._replay:
            watched = self._replay.verdict(module, cancel, beside).simulator_output
            verdict = replace(verdict, simulator_output=f"{verdict.simulator_output}\n{watched}")
        verdict = self._after_pass.verdict(verdict, module, cancel)
        return replace(verdict, status="mismatch", score=0.0) if verdict.status == "testbench-error" else verdict

    def in_verilog(self, module: str | None, verdict: Verdict, cancel: Cancel | None = None) -> tuple[Judge, Verdict]:
        if verdict.status not in ("mismatch", "timeout") or verdict.broken_answer:
            return self, verdict
        if self._replay is None:
            return self, verdict if self._runs_testbench else refusal("no-verdict")
        return self._replay, self._replay.check(cancel) if module is None else self._replay.verdict(module, cancel)

    def _check(self, cancel: Cancel | None) -> Verdict:
        project, design = self.snapshot, self.snapshot.design
        if held := self._held():
            return held
        try:
            if design.generate and not any(span.closed for span in scanner.modules(design.module)):
                # With a stub in its place, a fault of the set-up shows before anything is spent.
                stub = module_patch(project, f"{project.header}\nendmodule")
                verdict = self._candidate_verdict({**project.texts, **stub}, cancel)
                return verdict if verdict.status == "testbench-error" else self._unwritten()
            self._adopt(project, None)
            verdict = self._own_verdict(cancel)
        except SetupError as error:
            return self._setup_error(error.code, str(error))
        self._verdicts[self._key(self.snapshot.texts)] = verdict
        if (
            verdict.passed
            and design.generate
            and (ports := project.interface_of(design.name))
            and ports.names("output")
        ):
            message = "The test passes an empty module, so it cannot tell right from wrong. Have it check the outputs."
            return self._setup_error("blind-testbench", message)
        return FlowVerdict(**{**vars(verdict), "judge": self})

    def _held(self) -> Verdict | None:
        """Return the verdict, if nothing may run."""
        if problems := self.snapshot.problems:
            lost = any(problem.code == "missing-testbench" for problem in problems)
            return refusal("no-testbench" if lost else "testbench-error", *problems)
        if not self._unasked or is_trusted(self.root):
            return None
        message = (
            f"Not simulated by itself, since {self._what_runs} is the project's own code. Run AutoChip's Check, or "
            f"trust {self.root} with the quick fix or `autochip trust`."
        )
        return refusal("no-verdict", Diagnostic(self.snapshot.design.place, "information", "untrusted", message))

    def _setup_error(self, code: str, message: str) -> Verdict:
        return refusal("testbench-error", Diagnostic(self.snapshot.design.place, "error", code, message))

    def _flaky(self, first: Verdict, second: Verdict) -> Verdict:
        failed = second if first.passed else first
        how = f" ({failed.failures[0]})" if failed.failures else ""
        message = (
            f"The test is flaky: on the same design, {self._what_runs} both passed and failed{how}. Seed its random "
            "numbers, and keep the time of day out of it."
        )
        verdict = refusal("no-verdict", Diagnostic(self.snapshot.design.place, "error", "flaky", message))
        return replace(verdict, simulator_output=failed.simulator_output, seconds=failed.seconds)

    def _key(self, texts: Texts) -> frozenset[tuple[Path, str]]:
        return frozenset((path, text) for path, text in texts.items() if self._saved.get(path) != text)

    def _for_the_copy(self, texts: Texts) -> Texts:
        """Return the texts without those of unchanged files outside the project, which are read where they lie."""
        return {p: text for p, text in texts.items() if p.is_relative_to(self.root) or self._saved.get(p) != text}

    def _derived(self, snapshot: Project, replay: Judge | None, own: Verdict | None) -> Self:
        other = object.__new__(type(self))
        vars(other).update(vars(self), _own=own)
        other._adopt(snapshot, replay)
        return other

    def _adopt(self, snapshot: Project, replay: Judge | None) -> None:
        self.snapshot, self._replay = snapshot, replay
        # It keeps the mark of its flow, so that a judge made from it never takes the replay for the test.
        self.project = replace(replay.project, cocotb=snapshot.cocotb) if replay else snapshot
        plain = simulator_for(snapshot, self.settings)
        self.simulator, self.admission = replay.simulator if replay else plain, Admission(plain)
        self._after_pass = AfterPass(snapshot, self.settings, self._unasked)
