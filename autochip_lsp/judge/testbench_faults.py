"""Telling when a failure of the user's design is the testbench's fault, so that nothing is repaired in vain."""

import re
from collections.abc import Callable
from dataclasses import replace
from difflib import get_close_matches

from autochip_lsp.design.project import Project
from autochip_lsp.judge.mismatch import place_named
from autochip_lsp.judge.verdict import Verdict, refusal
from autochip_lsp.simulators.process.scratch import scratch_folder
from autochip_lsp.simulators.run_messages import short_data
from autochip_lsp.testbench.analysis.program import PortBinding, short_name
from autochip_lsp.testbench.analysis.testbench import TestbenchAnalysis
from autochip_lsp.testbench.monitors.reordering import Order, could_race
from autochip_lsp.text.diagnostic import Diagnostic
from autochip_lsp.verilog import scanner

Rerun = Callable[[Project, Order | None], Verdict]
"""Simulates the user's own design in a changed project, or with the testbench's processes in another order."""
_SHORT_SECONDS = 0.5
"""A longer test is not run again to look for a race."""
_MOST_PADDING = 1 << 20


def with_testbench_blamed(project: Project, analysis: TestbenchAnalysis, verdict: Verdict, rerun: Rerun) -> Verdict:
    """Return the verdict on the user's own design, or a `testbench-error` where the testbench caused it."""
    blind = any(
        diagnostic.code == "blind-check" and diagnostic.severity == "error" for diagnostic in verdict.diagnostics
    )
    if verdict.status not in ("mismatch", "timeout") and not blind:
        return verdict
    floating = [(end, _floating(project, analysis, end)) for end in analysis.floating if _is_read(project, end.port)]
    # An input that is declared and left alone may be one that this test does not need.
    typos = [found for end, found in floating if end.expr.name not in analysis.flow.program.declared]
    faults = typos or [found for _, found in floating if verdict.first_unknown]
    faults = faults or _short_file(project, verdict, rerun) or _race(project, analysis, verdict, rerun)
    if faults:
        return replace(
            refusal("testbench-error", *faults), simulator_output=verdict.simulator_output, seconds=verdict.seconds
        )
    return replace(
        verdict, diagnostics=(*verdict.diagnostics, *(replace(one, severity="warning") for _, one in floating))
    )


def _is_read(project: Project, port: str) -> bool:
    """Return True if a module of the design names a port anywhere but in its header."""
    for name in project.modules:
        text = project.design.module if name == project.design.name else project.text_of(name)
        ports, word = project.interface_of(name), rf"(?<![\w$.]){re.escape(port)}(?![\w$])"
        if ports and port in ports.names("input"):
            return (
                len(re.findall(word, scanner.code(text))) > len(re.findall(word, scanner.code(ports.header)))
                or ".*" in text
            )
    return False


def _floating(project: Project, analysis: TestbenchAnalysis, end: PortBinding) -> Diagnostic:
    program, name = analysis.flow.program, short_name(end.expr.name)
    if end.expr.name in program.declared:
        message = (
            f"Nothing in the testbench drives `{name}`, so the design's input `{end.port}` is unknown. Give it a value."
        )
    else:
        known = {short_name(key).lower(): short_name(key) for key in program.declared if key in analysis.flow.values}
        close = get_close_matches(name.lower(), known, 1)
        cure = f"Did you mean `{known[close[0]]}`?" if close else "Declare it, and give it a value."
        message = f"`{name}` is not declared, so nothing drives it and the design's input `{end.port}` floats. {cure}"
    return Diagnostic(
        analysis.place(end.expr.span or end.instance) or project.design.place, "error", "floating-input", message
    )


def _short_file(project: Project, verdict: Verdict, rerun: Rerun) -> list[Diagnostic]:
    """Blame a data file that is too short, if the first failure's X goes away once it is filled up."""
    for at, line, name, words in short_data(verdict.simulator_output)[:3] if verdict.first_unknown else ():
        file = next((file for file in project.data if file.name == name.replace("\\", "/")), None)
        if file is None or words > _MOST_PADDING:
            continue
        with scratch_folder() as folder:
            (padded := folder / "padded").write_bytes(file.path.read_bytes() + b"\n0" * words)
            data = tuple(replace(one, path=padded) if one is file else one for one in project.data)
            filled = rerun(replace(project, data=data), None)
        if filled.status in ("pass", "mismatch") and filled.first_unknown is None:
            message = (
                f"{name} is too short: it has fewer than the {words} words that are read from it, and a check met one "
                "of the missing words as X. Add them, or read fewer."
            )
            return [Diagnostic(place_named(project, at, line), "error", "short-data", message)]
    return []


def _race(project: Project, analysis: TestbenchAnalysis, verdict: Verdict, rerun: Rerun) -> list[Diagnostic]:
    """Blame a race, if the design passes once the testbench's processes run in another order within each time step."""
    if verdict.status != "mismatch" or not verdict.mismatches or verdict.seconds > _SHORT_SECONDS:
        return []
    if analysis.counts_samples or not analysis.checks or not could_race(analysis, project.design.module):
        return []
    orders: tuple[Order, ...] = ("clocks first", "clocks last")
    if not any(rerun(project, order).passed for order in orders):
        return []
    check = next((place for one in verdict.diagnostics for place, _ in one.related), project.design.place)
    message = (
        "The testbench has a race: it drives or checks the design in the very time step of a clock edge or of another "
        "change, and the design passes if those happen in another order. Drive and check away from the edge, as with "
        "`@(negedge clk)` or `#1`."
    )
    return [Diagnostic(check, "error", "testbench-race", message)]
