"""From a cocotb run to its verdict."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from autochip_lsp.design import layout
from autochip_lsp.design.project import Project
from autochip_lsp.judge.flows.flow_judge import CaseResult, FlowVerdict
from autochip_lsp.judge.limits import limit_error, over_limit
from autochip_lsp.judge.verdict import Verdict, refusal
from autochip_lsp.settings import Settings
from autochip_lsp.simulators.cocotb import results
from autochip_lsp.simulators.cocotb.results import CocotbResult
from autochip_lsp.simulators.process.runner import ProcessResult
from autochip_lsp.text.diagnostic import Diagnostic, Place

_SHOWN = 5
_KEPT_OUTPUT = 20_000
_CHECKS = re.compile(
    r"^[^#\n]*\b(?:assert\w*|raise|[Ss]coreboard|with_timeout|timeout_time|expect_\w+)\b", re.MULTILINE
)


def cocotb_verdict(
    project: Project, settings: Settings, run: ProcessResult, junit: bytes | None, python: Mapping[Path, str]
) -> Verdict:
    """Return the verdict on one simulation. `python` has the text of the project's own test code."""
    found, total = results.read_results(junit, run.output)
    tests = tuple(CaseResult(r.name, r.outcome, _sentence(r), _place(r.frames, python)) for r in found)
    failed = [(result, test) for result, test in zip(found, tests, strict=True) if result.outcome == "failed"]
    passed, design = sum(result.outcome == "passed" for result in found), project.design
    output = results.without_source(run.output[: 50 * _KEPT_OUTPUT], python.values())[:_KEPT_OUTPUT]
    if broken := next(((r, t) for r, t in failed if r.is_setup_error or r.lacks_signal), None):
        result, test = broken
        cause = results.explained(result.error, result.message)
        cause = f"{result.message}. The test and the design must agree on the names." if result.lacks_signal else cause
        base = refusal(
            "testbench-error", _error(test.place or design.place, "test-error", f"{test.name} cannot run: {cause}")
        )
    elif failed:
        base = _failed(project, [test for _, test in failed], passed, total)
    elif run.limit:
        base = _over_limit(project, settings, run, found)
    elif junit is None and found:
        message = f"The simulator ended abnormally (status {run.code}) during {found[-1].name}: {output[-200:]}"
        base = Verdict("mismatch", 0.0, diagnostics=(_error(design.place, "mismatch", message),), failures=(message,))
    elif not passed:
        base = refusal("testbench-error", _nothing_ran(project, run, found, python))
    elif run.code or passed < total:
        message = f"No test failed, but the simulator ended abnormally (status {run.code}): {output[-200:]}"
        base = refusal("no-verdict", _error(design.place, "no-verdict", message))
    else:
        base = Verdict("pass", 1.0, 0, total, _reservations(project, run.output, found, python))
    return replace(FlowVerdict(**vars(base)), simulator_output=output, seconds=run.work_seconds, tests=tests)


def combined(verdicts: Sequence[Verdict]) -> Verdict:
    """Return the verdict on several simulations: that of the first which does not pass, with the counts of all."""
    worst = next((verdict for verdict in verdicts if not verdict.passed), verdicts[0])
    if len(verdicts) == 1 or worst.status not in ("pass", "mismatch") or not isinstance(worst, FlowVerdict):
        return worst
    return replace(
        worst,
        score=sum(max(verdict.score, 0) for verdict in verdicts) / len(verdicts),
        mismatches=sum(verdict.mismatches or 0 for verdict in verdicts),
        samples=sum(verdict.samples or 0 for verdict in verdicts),
        seconds=sum(verdict.seconds for verdict in verdicts),
        tests=tuple(test for verdict in verdicts if isinstance(verdict, FlowVerdict) for test in verdict.tests),
    )


def with_wait(verdict: Verdict, wait: Place) -> Verdict:
    """Return the verdict on a test that hangs, with the Python line at which it waits."""
    error = _error(wait, "test-failure", "The test is still waiting here when its time runs out.")
    return replace(verdict, diagnostics=(*verdict.diagnostics, error))


def without_replay(verdict: Verdict, project: Project, reason: str) -> Verdict:
    """Return the verdict with a note of why the failure could not be replayed."""
    message = f"The failure is not traced to a line of Verilog, as {reason}. Local repair runs the whole test for each variant."
    note = Diagnostic(project.design.place, "information", "not-traced", message)
    return replace(verdict, diagnostics=(*verdict.diagnostics, note))


def _error(place: Place, code: str, message: str) -> Diagnostic:
    return Diagnostic(place, "error", code, message)


def _sentence(result: CocotbResult) -> str:
    return result.message if result.error in ("", "AssertionError") else f"{result.error}: {result.message}"


def _place(frames: Sequence[tuple[Path, int]], python: Mapping[Path, str]) -> Place | None:
    """Return the innermost line of a traceback that is the project's own."""
    own = [(path.resolve(), line) for path, line in frames if path.resolve() in python]
    return Place.of_line(own[-1][0], python[own[-1][0]], own[-1][1]) if own else None


def _failed(project: Project, failed: Sequence[CaseResult], passed: int, total: int) -> Verdict:
    said = [f"{test.name} failed: {test.message or 'an assertion does not hold'}" for test in failed[:_SHOWN]]
    placed = [(test.place, text) for test, text in zip(failed, said, strict=False) if test.place]
    related = tuple((place, "The check that failed") for place, _ in placed[:1])
    lines: dict[Place, Diagnostic] = {}
    for place, text in placed:
        lines.setdefault(place, _error(place, "test-failure", text))
    diagnostics = (Diagnostic(project.design.place, "error", "mismatch", said[0], related), *lines.values())
    return Verdict("mismatch", passed / max(total, passed + 1), len(failed), total, diagnostics, failures=tuple(said))


def _over_limit(project: Project, settings: Settings, run: ProcessResult, found: Sequence[CocotbResult]) -> Verdict:
    assert run.limit is not None
    if run.limit != "time":
        return over_limit(project, settings, run.limit, False, run.seconds)
    what = f"The test {found[-1].name}" if found else "cocotb's start"
    cause = f"{what} did not end within {run.seconds:.0f} s. It may be waiting for an output that never comes"
    error = limit_error(project.design.place, "time", cause, "simulate_seconds")
    return replace(refusal("timeout", error), failures=(error.message,))


def _nothing_ran(
    project: Project, run: ProcessResult, found: Sequence[CocotbResult], python: Mapping[Path, str]
) -> Diagnostic:
    assert project.cocotb is not None
    entry, place = layout.shown(project.cocotb.entry, project.cocotb.root), project.design.place
    error = results.python_error(run.output)
    if found or results.found_no_tests(run.output):
        message = (
            f"No cocotb test of {entry} ran: all are skipped, or the filter matches none. Check TESTCASE, "
            "COCOTB_TESTCASE and COCOTB_TEST_FILTER, and that each test has @cocotb.test()."
        )
        return _error(place, "no-tests", message)
    if error:
        place = _place(results.frames_in(run.output), python) or place
        return _error(place, "test-error", f"The tests of {entry} cannot start: {error}")
    last = " ".join(run.output.split()[-40:])
    return _error(place, "test-error", f"cocotb did not start for {entry}. Run it yourself to see why. It said: {last}")


def _reservations(
    project: Project, log: str, tests: Sequence[CocotbResult], python: Mapping[Path, str]
) -> tuple[Diagnostic, ...]:
    found, place = [], project.design.place
    if complaint := results.verilog_error(log):
        message = f"The tests pass, but the Verilog reported an error, which cocotb does not count: {complaint}"
        found.append(Diagnostic(place, "warning", "verilog-error", message))
    if python and not any(map(_CHECKS.search, python.values())):
        message = "The tests pass, but their Python asserts nothing, so a wrong design would pass too."
        found.append(Diagnostic(place, "warning", "asserts-nothing", message))
    if skipped := [test.name for test in tests if test.outcome == "skipped"]:
        names = ", ".join(skipped[:_SHOWN]) + ", ..." * (len(skipped) > _SHOWN)
        message = f"The tests that ran pass, but {len(skipped)} of {len(tests)} did not run: {names}."
        found.append(Diagnostic(place, "warning", "skipped-tests", message))
    return tuple(found)
