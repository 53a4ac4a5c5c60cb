"""The other tests that reach a changed file. Those that pass must still pass with a fix."""

from concurrent.futures import ThreadPoolExecutor
from threading import Lock

from autochip_lsp.cancel import Cancel
from autochip_lsp.design.design_file import choose_design
from autochip_lsp.design.patch import Patch, patch_digest
from autochip_lsp.design.project import Project, outside_modules
from autochip_lsp.design.target import distinct, open_tests, tests_reaching
from autochip_lsp.design.workspace import Workspace
from autochip_lsp.judge import Judge, Verdict
from autochip_lsp.judge.patch_rules import module_texts
from autochip_lsp.simulators.process.runner import cores
from autochip_lsp.testbench.monitors.check_coverage import can_report_a_pass
from autochip_lsp.text.diagnostic import Diagnostic
from autochip_lsp.verilog import scanner

BREAKS_ANOTHER = -1.5
"""A score below a compile error's, so that such a candidate is neither offered nor built upon."""


def tests_of_patch(project: Project, patch: Patch, workspace: Workspace) -> list[Project]:
    """Return the tests, other than the project's own, that reach a module or a definition that the patch changes."""
    found: list[Project] = []
    for path, text in patch.items():
        before = project.texts[path]
        if len({scanner.fingerprint(outside_modules(one)).strip("; ") for one in (before, text)}) > 1:
            found += [other for other in open_tests(project.root, workspace) if path in other.files().texts]
        new = module_texts(text)
        for name in (name for name, old in module_texts(before).items() if new.get(name) != old):
            found += tests_reaching(choose_design(path, before, name), workspace)
    return [other for other in distinct(found) if other.test_key != project.test_key and not other.problems]


class OtherTests:
    """Its methods block, and may be called from several threads."""

    def __init__(self, judge: Judge, workspace: Workspace | None) -> None:
        # The user's own command is the whole of their test flow.
        self._judge, self._workspace = judge, None if judge.settings.command else workspace
        self._before: dict[object, Verdict] = {}
        self._after: dict[str, list[tuple[Project, Verdict]]] = {}
        self._lock = Lock()

    def checked(self, patch: Patch, verdict: Verdict, cancel: Cancel | None) -> Verdict:
        """Return the patch's verdict, which is a pass no longer if the patch breaks another test."""
        for other, after in self._results(patch, cancel) if verdict.passed else ():
            if not after.passed and self._verdict_before(other, cancel).passed:
                message = f"It passes {self._judge.snapshot.test_name}, but breaks {other.test_name}, which passes without it."
                broken = Diagnostic(self._judge.snapshot.design.place, "error", "breaks-another-test", message)
                return Verdict("mismatch", BREAKS_ANOTHER, diagnostics=(broken,), failures=(message, *after.failures))
        return verdict

    def remarks(self, patch: Patch, cancel: Cancel | None) -> list[str]:
        """Return phrases that follow "It", for the other tests that fail with or without a passing patch."""
        failing = [other.test_name for other, after in self._results(patch, cancel) if after.status == "mismatch"]
        return [f"leaves {', '.join(failing[:4])} failing as before"] if failing else []

    def _results(self, patch: Patch, cancel: Cancel | None) -> list[tuple[Project, Verdict]]:
        project = self._judge.snapshot
        if self._workspace is None:
            return []
        with self._lock:
            if (key := patch_digest(project, patch)) not in self._after:
                others = list(filter(self._can_judge, tests_of_patch(project, patch, self._workspace)))

                def run(other: Project) -> Verdict:
                    return self._of(other).patched({p: t for p, t in patch.items() if p in other.texts}).check(cancel)

                with ThreadPoolExecutor(cores()) as pool:
                    self._after[key] = list(zip(others, pool.map(run, others), strict=True))
            return self._after[key]

    def _can_judge(self, other: Project) -> bool:
        """Return False for a test that only prints and has no oracle, or is known to give no verdict: it may run to the time limit."""
        if (before := self._before.get(other.test_key)) is not None:
            return before.status in ("pass", "mismatch")
        return other.oracle is not None or can_report_a_pass(other)

    def _verdict_before(self, other: Project, cancel: Cancel | None) -> Verdict:
        if other.test_key not in self._before:
            self._before[other.test_key] = self._of(other).check(cancel)
        return self._before[other.test_key]

    def _of(self, other: Project) -> Judge:
        return Judge(other, self._judge.settings, self._judge.confined)
