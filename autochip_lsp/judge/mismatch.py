"""The verdict on a run that failed, with its diagnostics."""

import re
from collections.abc import Sequence
from dataclasses import replace

from autochip_lsp.design.project import Project
from autochip_lsp.judge.verdict import Verdict
from autochip_lsp.testbench.log.line_patterns import read_line
from autochip_lsp.testbench.log.parser import Reading
from autochip_lsp.text.diagnostic import Diagnostic, Place
from autochip_lsp.verilog.drivers import ASSIGNMENTS, targets
from autochip_lsp.verilog.parser import parse


def mismatch(project: Project, reading: Reading, reason: str, checks: Sequence[Place] = ()) -> Verdict:
    """`checks` are the places of those that failed, where they are known."""
    verdict = Verdict(
        "mismatch",
        reading.score,
        reading.mismatches,
        reading.samples,
        (),
        reading.outputs,
        reading.failures,
        reason=reason,
    )
    design, found = project.design, []
    of = f" of {reading.samples}" if reading.samples else ""
    for tally in (tally for tally in reading.outputs if tally.mismatches):
        when = f", first at t={tally.first_time}" if tally.first_time is not None else ""
        message = f"{tally.name} is wrong in {tally.mismatches}{of} samples{when}"
        found.append(Diagnostic(_first_driver(project, tally.name), "error", "mismatch", message))
    if not found:
        first = reading.failures[0] if reading.failures else ""
        named = [
            place_named(project, name, int(line)) for name, line in re.findall(r"(?:ERROR|FATAL): (.+?):(\d+):", first)
        ]
        related = tuple((place, "The check that failed") for place in (named or checks)[:1])
        message = f"{design.name} {verdict.summary}" + (f": {first}" if first and not read_line(first).counts else "")
        found.append(Diagnostic(design.place, "error", "mismatch", message, related))
    return replace(verdict, diagnostics=tuple(found))


def place_named(project: Project, name: str, line: int) -> Place:
    """Return the place that a translated `file:line` of the simulator's output stands for."""
    paths = [path for path in project.texts if path == project.root / name or path.name == name]
    return Place.of_line(paths[0], project.texts[paths[0]], line) if paths else project.design.place


def _first_driver(project: Project, output: str) -> Place:
    design = project.design
    source = parse(design.module)
    for node in (node for node in source.find(*ASSIGNMENTS) if output in targets(node.left)):
        start = design.start + max(source.text.find(output, *source.span(node.left)), source.span(node.left)[0])
        return Place.of_span(design.path, design.text, start, start + len(output))
    return design.place
