"""From a finished simulation to its verdict."""

import re
from dataclasses import replace

from autochip_lsp.design.project import Project
from autochip_lsp.judge.verdict import Verdict, refusal
from autochip_lsp.settings import Settings
from autochip_lsp.simulators.message_kinds import unread_data
from autochip_lsp.simulators.process.runner import Limit, ProcessResult
from autochip_lsp.testbench.log.line_patterns import read_line
from autochip_lsp.testbench.log.parser import Reading, read_output
from autochip_lsp.testbench.monitors.check_coverage import Tally, Watch
from autochip_lsp.testbench.monitors.mute_design import ENDED
from autochip_lsp.text.diagnostic import Diagnostic, Place, Severity
from autochip_lsp.verilog import scanner

SILENT = (
    "The testbench does not report a pass or a failure in a form that AutoChip knows. Have it print PASS or FAIL after "
    "its checks, or name its own wording above the module with `// @pass REGEX` or `// @fail REGEX`."
)
_KEPT_OUTPUT = 100_000


def over_limit(project: Project, settings: Settings, limit: Limit, compiling: bool, seconds: float = 0) -> Verdict:
    doing = "Compiling" if compiling else "The simulation"
    slow = (
        "Look for a huge generate loop or a recursive macro, or raise `compile_seconds`."
        if compiling
        else "The testbench may be waiting for an output that never comes. If it is just long, raise `simulate_seconds`."
    )
    if not compiling and not has_an_end(project):
        slow = "The testbench has no $finish, so it never ends. Add one after its last check."
    message = {
        "time": f"{doing} did not end within {seconds:.0f} s. {slow}",
        "memory": f"{doing} needed more than {settings.memory_mb} MB. Look for a huge array or loop, or raise `memory_mb`.",
        "output": f"{doing} printed more than {settings.output_mb} MB. Print less, or raise `output_mb`.",
        "disk": f"{doing} wrote too much to disk. Write less, or raise `output_mb`.",
        "stall": "Simulated time stood still: there is a zero-delay loop, such as logic that feeds itself or a loop "
        "that never ends. If the work at one instant is just long, raise `stall_seconds`.",
    }[limit]
    return refusal("timeout", Diagnostic(project.design.place, "error", f"limit-{limit}", message))


def has_an_end(project: Project) -> bool:
    return any(re.search(r"\$(?:finish|stop|fatal)", scanner.code(text)) for text in project.files().texts.values())


def conclude(project: Project, settings: Settings, run: ProcessResult, watch: Watch, own: bool) -> Verdict:
    """`own` is whether this was the user's module, which gets the benefit of a doubt that a candidate does not."""
    output, tallies, counted = watch.read(run.output)
    blind = [tally for tally in tallies if tally.unknown]
    ended_by_design = ENDED in output and not project.values("pass")
    output = output.replace(f"{ENDED}\n", "")
    if run.limit:
        verdict = over_limit(project, settings, run.limit, False, run.seconds)
    elif unread := unread_data(output):
        name, line, complaint = unread
        message = f"A data file cannot be read: {complaint} Paths are relative to the testbench, and Icarus takes only ASCII ones."
        place = place_named(project, name, line)
        verdict = refusal("testbench-error", Diagnostic(place, "error", "missing-data", message))
    else:
        reading = read_output(output, project.values("pass"), project.values("fail"))
        if reading.outcome != "fail" and not project.values("fail"):
            reading = _unworded(tallies, counted) or reading
        if reading.outcome == "fail":
            verdict = _failed(project, reading, counted)
        elif reading.samples != 0 and not run.code and (starved := _starved(project, reading, tallies, watch.complete)):
            verdict = Verdict("mismatch", 0.0, diagnostics=(starved,), failures=(starved.message,))
        elif doubt := _doubt(project, reading, replace(run, output=output), ended_by_design, blind, own):
            verdict = replace(refusal("no-verdict", doubt), samples=reading.samples)
        else:
            verdict = Verdict("pass", 1.0, 0, reading.samples, _reservations(project, reading, blind), reading.outputs)
    if len(output) > _KEPT_OUTPUT:
        output = f"{output[: _KEPT_OUTPUT // 2]}\n[...]\n{output[-_KEPT_OUTPUT // 2 :]}"
    return replace(verdict, simulator_output=output, seconds=run.work_seconds)


def place_named(project: Project, name: str, line: int) -> Place:
    """The place that a translated `file:line` of the simulator's output stands for."""
    paths = [path for path in project.texts if path == project.root / name or path.name == name]
    return Place.of_line(paths[0], project.texts[paths[0]], line) if paths else project.design.place


def _unworded(tallies: list[Tally], counted: int) -> Reading | None:
    """A failure that the testbench noticed, but put in no words that are recognised."""
    taken = [tally for tally in tallies if tally.site.kind == "failure" and tally.reached]
    if taken:
        said = f"the testbench took the failing branch at {taken[0].place.file.name}:{taken[0].place.line}"
    elif counted:
        said = "the testbench's own count of errors ends above zero"
    else:
        return None
    return Reading("fail", counted or sum(tally.reached for tally in taken), failures=(said,))


def _failed(project: Project, reading: Reading, counted: int) -> Verdict:
    if reading.samples is None and counted > (reading.mismatches or 0):
        reading = replace(reading, mismatches=counted)
    verdict = Verdict(
        "mismatch", reading.score, reading.mismatches, reading.samples, (), reading.outputs, reading.failures
    )
    design, found = project.design, []
    of = f" of {reading.samples}" if reading.samples else ""
    for tally in (tally for tally in reading.outputs if tally.mismatches):
        when = f", first at t={tally.first_time}" if tally.first_time is not None else ""
        message = f"{tally.name} is wrong in {tally.mismatches}{of} samples{when}"
        found.append(Diagnostic(_first_driver(project, tally.name), "error", "mismatch", message))
    if not found:
        first = reading.failures[0] if reading.failures else ""
        checks = re.findall(r"(?:ERROR|FATAL): (.+?):(\d+):", first)
        related = tuple((place_named(project, name, int(line)), "The check that failed") for name, line in checks[:1])
        message = f"{design.name} {verdict.summary}" + (f": {first}" if first and not read_line(first).counts else "")
        found.append(Diagnostic(design.place, "error", "mismatch", message, related))
    return replace(verdict, diagnostics=tuple(found))


def _first_driver(project: Project, output: str) -> Place:
    design = project.design
    pattern = rf"(?<![\w$.]){re.escape(output)}\s*(?:\[[^;=]*\]\s*)?<?=(?!=)"
    found = re.search(pattern, scanner.code(design.module))
    start = design.start + found.start() if found else 0
    return Place.of_span(design.path, design.text, start, start + len(output)) if found else design.place


def _starved(project: Project, reading: Reading, tallies: list[Tally], complete: bool) -> Diagnostic | None:
    """The failure of a module that never gives the testbench what it needs to go on."""
    waiting = [tally for tally in tallies if tally.site.kind == "wait" and tally.reached > tally.ended]
    # A monitor that has had its turns may wait for one more while another process closes the test.
    stuck = [tally for tally in waiting if tally.site.leads or not (reading.closed and tally.ended)]
    comparing = [tally for tally in tallies if tally.site.compares]
    if stuck:
        place, message = stuck[0].place, "The simulation ended with the testbench still waiting for an output"
    elif complete and comparing and not any(tally.reached for tally in comparing):
        place, message = comparing[0].place, "No check of the testbench ever ran: what it waits for never came"
    else:
        return None
    where = f"{place.file.name}:{place.line}"
    return Diagnostic(project.design.place, "error", "mismatch", f"{message} ({where}).", ((place, "It waits here"),))


def _doubt(
    project: Project, reading: Reading, run: ProcessResult, ended_by_design: bool, blind: list[Tally], own: bool
) -> Diagnostic | None:
    """Why a run with no sign of failure is still no pass."""
    if worst := [check for check in blind if _is_too_blind(check, own)]:
        return _blindness(project, worst[0], fatal=True)
    if ended_by_design:
        message = (
            "The module ended the simulation before the testbench did. Leave $finish to the testbench, or add @pass."
        )
    elif run.code:
        message = f"The simulator ended abnormally (status {run.code}): {run.output.strip()[-200:]}"
    elif reading.samples == 0:
        message = (
            "The testbench ended after 0 samples, so it checked nothing. If that count means something else, use @pass."
        )
    elif reading.outcome == "silent":
        message = SILENT
    else:
        return None
    return Diagnostic(project.design.place, "error", "no-verdict", message)


def _is_too_blind(check: Tally, own: bool) -> bool:
    """Being unknown until the first reset is usual. After it, the user's module may leave a few values open."""
    return check.unknown >= check.reached or (check.relapsed and (not own or check.unknown * 2 > check.reached))


def _blindness(project: Project, check: Tally, fatal: bool) -> Diagnostic:
    message = (
        f"The check at {check.place.file.name}:{check.place.line} compared an unknown value (X or Z) in {check.unknown} "
        f"of {check.reached} samples, and let it through. Drive and reset every output; in the testbench, use !== and ===."
    )
    severity: Severity = "error" if fatal else "warning"
    return Diagnostic(project.design.place, severity, "blind-check", message, ((check.place, "The check"),))


def _reservations(project: Project, reading: Reading, blind: list[Tally]) -> tuple[Diagnostic, ...]:
    found = [_blindness(project, check, fatal=False) for check in blind if check.site.compares or check.relapsed]
    if reading.cut_short:
        message = f"The testbench's own TIMEOUT ended it after {reading.samples} samples, all of which matched."
        found.append(Diagnostic(project.design.place, "warning", "cut-short", message))
    return tuple(found)
