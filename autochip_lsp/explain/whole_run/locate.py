"""From a failing test to a score for each statement of the design."""

from dataclasses import dataclass, field

from autochip_lsp.cancel import Cancel
from autochip_lsp.design.project import Project
from autochip_lsp.explain.whole_run.anomalies import anomalies, sizes
from autochip_lsp.explain.whole_run.baseline import run_baseline
from autochip_lsp.explain.whole_run.experiments import Findings, run_experiments
from autochip_lsp.explain.whole_run.spectrum import Spectrum, spectrum_of
from autochip_lsp.explain.whole_run.trace import RunTrace
from autochip_lsp.judge import Verdict
from autochip_lsp.rtl.ir.lower_module import sides
from autochip_lsp.rtl.ir.lower_test import elaborate_test, read_program
from autochip_lsp.rtl.ir.lower_test_statement import FailingArms
from autochip_lsp.rtl.ir.program import Program
from autochip_lsp.testbench.analysis.conditions import conditions
from autochip_lsp.verilog.elaboration import Elaboration, FileSet
from autochip_lsp.verilog.parser import kind

_BASELINE_WORK = 80_000_000
_BEYOND_EDITS = 0.4
"""The share of faults that none of the hypotheses undoes."""


@dataclass
class Located:
    program: Program
    scores: dict[int, float]
    """By statement, in proportion to how likely each is to be the fault."""
    trace: RunTrace | None = None
    """None if the model does not fail as the simulator did."""
    spectrum: Spectrum = field(default_factory=Spectrum)
    findings: Findings = field(default_factory=Findings)
    note: str = ""
    """Why there is no trace."""


def locate(project: Project, files: FileSet, verdict: Verdict, work: int, cancel: Cancel) -> Located:
    """Follow the failure back through the run, and spend about `work` on trying edits."""
    elaboration = elaborate_test(project, files)
    program = read_program(project, elaboration, failing_arms(project, elaboration))
    cancel.check()
    baseline = run_baseline(project, program, verdict, _BASELINE_WORK, cancel)
    if baseline is None or not baseline.checkpoints:
        return Located(program, {0: 1}, note="unfaithful")
    trace = RunTrace(baseline)
    spectrum = spectrum_of(trace)
    odd, size = anomalies(program, spectrum.needed), sizes(program)
    level = sorted(spectrum.weights.values())[-1 - len(spectrum.weights) // 10]
    weights = {n: weight for n, weight in spectrum.weights.items() if program.in_design(n)}
    for statement, factor in odd.items():
        weights[statement] = max(weights.get(statement, 0), 0.1 * level) * factor
    findings = run_experiments(baseline, spectrum, weights, work)
    scores = {}
    for statement, weight in weights.items():
        left = _BEYOND_EDITS + (1 - _BEYOND_EDITS) * findings.untried.get(statement, 1)
        scores[statement] = weight * (size.get(statement, 0.5) * left + findings.support.get(statement, 0))
    return Located(program, scores, trace, spectrum, findings)


def failing_arms(project: Project, elaboration: Elaboration) -> FailingArms:
    found = {}
    for instance in sides(project, elaboration)[0]:
        for condition in conditions(instance.body.syntax, project.values("fail")):
            at = elaboration.locate(condition.statement.sourceRange.start)
            if at and condition.certain and kind(condition.statement) == "ConditionalStatement":
                found[at] = condition.fails_if
    return found
