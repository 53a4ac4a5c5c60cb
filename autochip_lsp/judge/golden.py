"""Judging a run by a golden log."""

import re
from dataclasses import dataclass, replace
from itertools import zip_longest

from autochip_lsp.design.patch import patched
from autochip_lsp.design.project import Project
from autochip_lsp.judge.verdict import Verdict
from autochip_lsp.simulators.run_messages import is_the_simulators_own
from autochip_lsp.testbench.analysis.testbench import analyse
from autochip_lsp.testbench.generate.golden_checks import with_golden_checks
from autochip_lsp.testbench.log.failure_lines import shown
from autochip_lsp.text import lines
from autochip_lsp.text.diagnostic import Diagnostic, Place

_NUMBERS = re.compile(r"(?i)[\s\da-fxz-]")


@dataclass(frozen=True)
class LogLine:
    number: int
    text: str


def comparable(log: str) -> list[LogLine]:
    """Return the lines that count: not blank ones, nor the simulator's own, and without the spaces at their ends."""
    numbered = (LogLine(number, line.rstrip()) for number, line in enumerate(lines.split(log), 1))
    return [
        line
        for line in numbered
        if line.text and not is_the_simulators_own(line.text) and "@@autochip" not in line.text
    ]


def checked_by_golden(project: Project, verdict: Verdict) -> Project | None:
    """Return the project with checks in its testbench in place of its golden log. `verdict` is a failing one."""
    if project.golden is None or project.golden.text is None or verdict.status != "mismatch":
        return None
    golden, actual = (
        [line.text for line in comparable(log)] for log in (project.golden.text, verdict.simulator_output)
    )
    # A line of another kind shifts all that follow, whose values would then blame the wrong statements.
    first = next(((want, got) for want, got in zip(golden, actual, strict=False) if want != got), ("", ""))
    if len({_NUMBERS.sub("", line) for line in first}) > 1:
        return None
    analysis = analyse(project)
    patch = with_golden_checks(analysis, {path: project.texts[path] for path in analysis.texts}, golden, actual)
    return replace(patched(project, patch), golden=None) if patch else None


def golden_difference(project: Project, output: str) -> Verdict | None:
    """Return the verdict on a log that is not the project's golden one, or None if it is, or if there is none."""
    golden = project.golden
    if golden is None or golden.text is None:
        return None
    pairs = list(zip_longest(comparable(golden.text), comparable(output)))
    wrong = [(want, got) for want, got in pairs if not (want and got and want.text == got.text)]
    if not wrong:
        return None
    (want, got), name = wrong[0], golden.path.name
    if want and got:
        first = f"line {want.number} of {name} is `{shown(want.text)}`, but the testbench printed `{shown(got.text)}`"
    elif want:
        first = f"the log ends before line {want.number} of {name}, `{shown(want.text)}`"
    else:
        first = f"the log goes on after the end of {name}, with `{shown(got.text)}`"
    place = Place.of_line(golden.path, golden.text, want.number) if want else Place(golden.path)
    message = f"{project.design.name} differs from its golden log: {first}"
    found = Diagnostic(project.design.place, "error", "golden-mismatch", message, ((place, "The expected line"),))
    reason = f"{len(wrong):,} of {len(pairs):,} lines differ from {name}"
    return Verdict(
        "mismatch", 1 - len(wrong) / len(pairs), len(wrong), len(pairs), (found,), failures=(first,), reason=reason
    )
