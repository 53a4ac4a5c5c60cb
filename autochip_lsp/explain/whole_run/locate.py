"""From a failing test to a score for each statement of the design."""

import re
from dataclasses import dataclass, field, replace

from autochip_lsp.cancel import Cancel
from autochip_lsp.design.project import Project
from autochip_lsp.explain.whole_run.anomalies import anomalies, kinds, sizes
from autochip_lsp.explain.whole_run.baseline import run_baseline
from autochip_lsp.explain.whole_run.experiments import Findings, run_experiments
from autochip_lsp.explain.whole_run.scores import Priors
from autochip_lsp.explain.whole_run.spectrum import Spectrum, spectrum_of
from autochip_lsp.explain.whole_run.trace import RunTrace
from autochip_lsp.judge import Verdict
from autochip_lsp.rtl.ir.lower_test import elaborate_test, read_program
from autochip_lsp.rtl.ir.lower_test_statement import FailingArms
from autochip_lsp.rtl.ir.program import WholeTest
from autochip_lsp.testbench.analysis.conditions import plain_failures
from autochip_lsp.testbench.analysis.lower_statement import source_key
from autochip_lsp.testbench.analysis.testbench import analyse
from autochip_lsp.verilog.elaboration import FileSet

_WORK_FOR_EACH_STATEMENT = 300_000
_LEAST_RUN, _MOST_RUN = 10_000_000, 60_000_000
_TOO_LONG_SECONDS = 20


@dataclass
class Located:
    program: WholeTest
    scores: dict[int, float]
    """By statement, in proportion to how likely each is to be the fault."""
    trace: RunTrace | None = None
    """None if the model does not fail as the simulator did."""
    spectrum: Spectrum = field(default_factory=Spectrum)
    findings: Findings = field(default_factory=Findings)
    note: str = ""
    """Why there is no trace."""


def program_of(project: Project, files: FileSet, cancel: Cancel) -> WholeTest:
    """Return the test with its checks marked. Where no Verilog drives the design, it is the design alone."""
    checks = failing_arms(project)
    project = project if project.tops else replace(project, tops=(project.design.name,))
    return read_program(project, elaborate_test(project, files), checks, cancel)


def failing_arms(project: Project) -> FailingArms:
    analysis = analyse(project)
    checks = dict.fromkeys(plain_failures(analysis), True) | {
        one.statement.source: one.fails_when for one in analysis.checks
    }
    return lambda node: checks.get(source_key(node))


def locate(project: Project, program: WholeTest, verdict: Verdict, work: int, cancel: Cancel) -> Located:
    """Follow the failure back through the run, and spend about `work` on trying edits."""
    if not project.tops:
        return by_structure(program, verdict, "the test is not written in Verilog")
    is_long = verdict.seconds > _TOO_LONG_SECONDS or verdict.status == "timeout"
    baseline = run_baseline(
        project, program, verdict, min(max(work, _LEAST_RUN), _MOST_RUN // (3 if is_long else 1)), cancel
    )
    if baseline is None:
        return Located(program, {})
    if isinstance(baseline, str):
        return by_structure(program, verdict, baseline)
    trace = RunTrace(baseline)
    spectrum = spectrum_of(trace)
    weights = (priors := Priors(program, spectrum)).weights
    work = min(work, max(_WORK_FOR_EACH_STATEMENT, 20 * baseline.work) * len(weights))
    findings = run_experiments(baseline, spectrum, weights, 0 if baseline.ending == "runaway" else work)
    return Located(program, priors.scores(findings), trace, spectrum, findings)


def by_structure(program: WholeTest, verdict: Verdict, note: str) -> Located:
    """Score statements by how odd they look, and how near they are to the signals that the failing lines name."""
    variables, words = program.circuit.variables, set(re.findall(r"\w+", " ".join(verdict.failures)))
    named = [n for n in program.writers if variables[n].name.rpartition(".")[2] in words]
    near = program.cone(site for number in named for site in program.writers[number])
    if not any(program.in_design(site.statement) for site in near):
        near = program.cone(site for site in program.guards if not program.in_design(site.statement))
    size, kind, weights = sizes(program), kinds(program), dict[int, float]()
    for site in (site for site in program.guards if program.in_design(site.statement)):
        weights[site.statement] = max(weights.get(site.statement, 0), 1 / (2 + near.get(site, 50)) ** 0.7)
    for statement, factor in anomalies(program, {number for site in near for number in site.reads}).items():
        weights[statement] = weights.get(statement, 0.2) * factor
    return Located(program, {n: weight * kind.get(n, 1) * size.get(n, 0.5) for n, weight in weights.items()}, note=note)
