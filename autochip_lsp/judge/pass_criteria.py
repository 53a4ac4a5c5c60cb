"""From a finished simulation to its verdict.

A pass needs that checks on the design ran, that none took its failing arm, and that the test came to its own end.
Only where the testbench could not be watched do the words of its log decide.
"""

from dataclasses import replace
from itertools import islice
from typing import Literal

from autochip_lsp.design.project import Project
from autochip_lsp.judge.golden import golden_difference
from autochip_lsp.judge.limits import over_limit
from autochip_lsp.judge.mismatch import mismatch, place_named
from autochip_lsp.judge.run_reading import RunReading, counted
from autochip_lsp.judge.verdict import Verdict, refusal
from autochip_lsp.settings import Settings
from autochip_lsp.simulators.message_kinds import is_about, unread_data
from autochip_lsp.simulators.process.runner import ProcessResult
from autochip_lsp.simulators.run_messages import misused_task, not_runnable, undefined_task
from autochip_lsp.testbench.analysis.dataflow import EXACT
from autochip_lsp.testbench.analysis.program import BenchStatement
from autochip_lsp.testbench.analysis.segments import Segment
from autochip_lsp.testbench.analysis.testbench import CheckSite
from autochip_lsp.testbench.log import verilogeval
from autochip_lsp.testbench.log.failure_lines import printed_by, shown
from autochip_lsp.testbench.log.parser import SEVERE, Reading, read_output
from autochip_lsp.testbench.log.user_patterns import matching
from autochip_lsp.testbench.monitors.check_coverage import Watch, bench_files
from autochip_lsp.testbench.monitors.mute_design import ENDED
from autochip_lsp.text.diagnostic import Diagnostic, Severity
from autochip_lsp.verilog import scanner

SILENT = (
    "The testbench does not report a pass or a failure in a form that AutoChip knows. Have it print PASS or FAIL after "
    "its checks, or name its own wording above the module with `// @pass REGEX` or `// @fail REGEX`."
)
ONLY_PRINTS = (
    "The testbench only prints: nothing in it compares an output with what it should be. Add checks, or once its log "
    "is right, keep that with `autochip check --save-golden`."
)
_KEPT_OUTPUT = 100_000
_MAX_FAILURES = 20


def conclude(project: Project, settings: Settings, run: ProcessResult, watch: Watch, own: bool) -> Verdict:
    """`own` is whether this was the user's module, which gets the benefit of a doubt that a candidate does not."""
    output, activity = watch.read(run.output)
    ended_by_design = ENDED in output
    output = output.replace(f"{ENDED}\n", "")
    reading = RunReading(watch.analysis, activity)
    if fault := _fault_in_the_log(project, output):
        verdict = refusal("testbench-error", fault)
    elif run.code and (said := not_runnable(output)):
        message = (
            f"Icarus Verilog compiled this but cannot run it ({said}). That is a fault of Icarus, often on a variable "
            "that is read and never written. Try `--simulator verilator`, or write the last change another way."
        )
        verdict = refusal("compile-error", Diagnostic(project.design.place, "error", "compile-error", message))
    elif run.limit:
        verdict = over_limit(project, settings, run.limit, False, run.seconds, _waiting_for(reading))
    else:
        conclusion = _Conclusion(project, replace(run, output=output), reading, own, ended_by_design)
        verdict = conclusion.by_structure() if activity.complete else conclusion.by_words()
    if len(output) > _KEPT_OUTPUT:
        output = f"{output[: _KEPT_OUTPUT // 2]}\n[...]\n{output[-_KEPT_OUTPUT // 2 :]}"
    unknown: Literal["output", "expected"] | None = (
        "expected" if activity.unknown_expectation else "output" if activity.unknown_output else None
    )
    return replace(verdict, simulator_output=output, seconds=run.work_seconds, first_unknown=unknown)


def _waiting_for(reading: RunReading) -> str:
    for wait in reading.waiting:
        names = ", ".join(f"`{name}`" for name in sorted(wait.outputs)) or "the design"
        return f"The testbench was waiting for {names} at {reading.where(wait.statement)}"
    return ""


def _fault_in_the_log(project: Project, output: str) -> Diagnostic | None:
    if unread := unread_data(output):
        name, line, complaint = unread
        cure = "Paths are relative to the testbench, and Icarus takes only ASCII ones."
        cure = "(write digits alone, with no `0x` or commas)." if is_about(complaint, "bad-digit") else cure
        message = f"A data file cannot be read: {complaint} {cure}"
        return Diagnostic(place_named(project, name, line), "error", "missing-data", message)
    if undefined := undefined_task(output):
        name, line, task = undefined
        message = f"The simulator has no system task {task}. Check its spelling, or put it under `ifndef __ICARUS__."
        return Diagnostic(place_named(project, name, line), "error", "unknown-task", message)
    if misused := misused_task(output):
        name, line, complaint = misused
        message = f"Icarus Verilog does not start the simulation: {complaint} Correct the arguments of this call."
        return Diagnostic(place_named(project, name, line), "error", "unknown-task", message)
    return None


class _Conclusion:
    def __init__(
        self, project: Project, run: ProcessResult, reading: RunReading, own: bool, ended_by_design: bool
    ) -> None:
        self.project, self.run, self.reading, self.own = project, run, reading, own
        self.analysis, self.lines = reading.analysis, run.output.split("\n")
        self.passing, self.failing = project.values("pass"), project.values("fail")
        self.has_golden = project.has_golden
        self.vouched = bool(self.passing or self.failing or self.has_golden)
        """The user has said how to read the log, which settles any doubt of ours."""
        self.ended_by_design = ended_by_design and not self.passing and not self.has_golden

    @property
    def _merely_stopped(self) -> bool:
        return self.reading.end is not None and self.reading.end.statement in self.analysis.stops

    def by_words(self) -> Verdict:
        project = self.project
        if difference := golden_difference(project, self.run.output):
            return difference
        said = read_output(self.run.output, self.passing, self.failing)
        basis = self.analysis.unreadable or "the simulation ended abruptly"
        reason = f"read from the words of the log alone, since {basis}"
        if project.generated and said.samples is not None:
            reason = f"{counted(said.samples, 'sample')} compared, and {said.mismatches or 'none'} differed"
        if said.outcome == "fail":
            return mismatch(project, said, reason)
        if doubt := self._abnormal(said.samples) or (said.outcome == "silent" and not self.has_golden and SILENT):
            return replace(self._no_verdict(doubt), samples=said.samples)
        if not self.vouched and not any(_could_compare(text) for text in _testbench_texts(project)):
            return self._no_verdict(ONLY_PRINTS, "information")
        notes = self._cut_short(said.samples) if said.cut_short else ()
        return Verdict("pass", 1.0, 0, said.samples, notes, said.outputs, reason=reason)

    def by_structure(self) -> Verdict:
        reading = self.reading
        report = verilogeval.read_report(self.run.output) if self.analysis.counts_samples else None
        if verdict := self._testbench_fault() or self._failure(report) or self._incomplete(report) or self._doubt():
            return verdict
        notes = [
            self._blindness(check, "warning")
            for check in reading.blind()
            if check.strength >= EXACT or reading.activity.relapsed(check.statement)
        ]
        samples = report.samples if report else reading.samples or None
        if report and report.cut_short:
            notes += self._cut_short(samples)
        outputs = verilogeval.read_outputs(self.run.output) if report else ()
        return Verdict("pass", 1.0, 0, samples, tuple(notes), outputs, reason=self._why_it_passed())

    def _why_it_passed(self) -> str:
        reading, golden = self.reading, self.project.golden
        grounds = [f"{reading.tally} and none failed"] if reading.runs else []
        if golden and self.has_golden:
            grounds.append(f"the log equals {golden.path.name}")
        if self.passing or self.failing:
            grounds.append("a line of the log matches @pass" if self.passing else "no line of the log matches @fail")
        if not grounds:
            relayed = self.analysis.relays_text
            grounds.append(
                "the text that the design sent reports a pass" if relayed else "all that the testbench waits for came"
            )
        return "; ".join([*grounds, reading.ending])

    def _testbench_fault(self) -> Verdict | None:
        reading = self.reading
        for segment in reading.taken("setup"):
            said = next(printed_by(segment.formats, self.lines), "")
            message = f"The testbench gave up for a cause that is not the design's{f': {shown(said)}' if said else '.'}"
            return refusal("testbench-error", self._at(segment, "testbench-setup", message))
        found_fault = reading.failures_of(reading.taken("sure", "likely", "counted")) or any(
            reading.activity.unknown(one.statement) for one in reading.runs
        )
        for summary in () if found_fault or not reading.runs else self.analysis.summaries:
            if reading.activity.unknown(summary) and any(one.branch is summary for one in reading.taken("sure")):
                message = "No check failed, but this count of failures is unknown (X). Set it to 0 at the start."
                return refusal("testbench-error", self._at(summary, "unset-counter", message))
        if (check := self.analysis.contradiction) and not self.vouched:
            message = (
                f"The check at {reading.where(check.statement)} reports a failure when the output equals the expected "
                "value, and a pass when it does not. Swap its arms, or confirm it with `// @fail REGEX`."
            )
            return self._no_verdict(message, at=check.statement)
        return None

    def _failed_segments(self, report: verilogeval.SampleReport | None) -> list[Segment]:
        reading = self.reading
        sure = reading.taken("sure")
        if self.failing:
            return [one for one in sure if one.raises or "fail" in one.text.lower()]
        if report and not report.mismatches:
            # Its hints count glitches of single outputs too, which its own total does not hold against the design.
            sure = [one for one in sure if one.raises or one.tone < 0]
        if not self.vouched and not reading.passing_summary:
            sure += reading.taken("likely")
        if reading.watchdog and not (report and report.cut_short) and not self.has_golden:
            sure.append(reading.watchdog)
        return sure

    def _failure(self, report: verilogeval.SampleReport | None) -> Verdict | None:
        reading, activity = self.reading, self.reading.activity
        segments = self._failed_segments(report)
        severe = (
            [line for line in self.lines if SEVERE.search(line)]
            if "AL: " in self.run.output or "OR: " in self.run.output
            else []
        )
        severe = [line for line in severe if not (self._merely_stopped and line.startswith("FATAL"))]
        provoked = [f"{reading.where_raised(one)}: " for one in reading.taken("counted") if one.raises]
        severe = [line for line in severe if not any(place in line for place in provoked)]
        told = [*severe, *matching(self.failing, self.lines), *self._relayed_failures()]
        unpassed = None if self.vouched else reading.unpassed()
        left = 0 if self.failing or (report and not report.mismatches) else activity.counted
        returned = (
            self.run.code > 0
            and reading.end is not None
            and reading.end.statement.expr is not None
            and reading.end.statement.expr.name == "$finish_and_return"
        )
        if not (segments or told or unpassed or left or returned or (report and report.mismatches)):
            if self.passing and not any(islice(matching(self.passing, self.lines), 1)):
                message = f"No line of the output matches @pass {self.passing[0]}"
                return mismatch(self.project, Reading("fail", failures=(message,)), message[0].lower() + message[1:])
            return golden_difference(self.project, self.run.output)
        noted = [*segments, *reading.taken("counted")]
        wrong = max(reading.failures_of(noted), len(severe), 1 if unpassed else 0) or left or len(told)
        samples = reading.samples if wrong <= reading.samples and reading.watchdog not in segments else None
        wanted = {
            *islice(told, _MAX_FAILURES),
            *islice(printed_by([f for one in noted for f in one.formats], self.lines), _MAX_FAILURES),
        }
        lines = [shown(line) for line in islice((line for line in self.lines if line in wanted), _MAX_FAILURES)]
        checks = {check.statement for check in reading.runs}
        first = (
            next((one for one in noted if one.branch in checks), None)
            or (unpassed and unpassed.statement)
            or next(iter(segments), None)
        )
        if not lines and first:
            took = "never took the passing" if unpassed and first is unpassed.statement else "took the failing"
            lines = [f"the testbench {took} branch at {reading.where(first)}"]
        said = Reading("fail", wrong or None, samples if wrong else None, failures=tuple(lines))
        if report and report.mismatches:
            summary = [shown(line) for line in self.lines if verilogeval.SUMMARY.search(line)]
            outputs = verilogeval.read_outputs(self.run.output)
            said = Reading("fail", report.mismatches, report.samples, outputs, (*(lines if wanted else ()), *summary))
        place = reading.place(first)
        return mismatch(
            self.project, said, self._why_it_failed(reading.failures_of(noted), first), [place] if place else []
        )

    def _why_it_failed(self, failures: int, first: Segment | BenchStatement | None) -> str:
        reading = self.reading
        if first is not None and first is reading.watchdog:
            return f"the watchdog at {reading.where(first)} ended the test. {_waiting_for(reading)}".rstrip(". ")
        if failures:
            return f"{reading.tally} and failed {counted(failures, 'time')}, as at {reading.where(first)}; {reading.ending}"
        at = f" at {reading.where(first)}" if first else ""
        return f"the testbench reported a failure{at}; {reading.ending}"

    def _relayed_failures(self) -> list[str]:
        """Return the failures in text that the design itself sent, such as a test program's."""
        if not self.analysis.relays_text or self.vouched:
            return []
        calls = (one.expr for one in self.analysis.flow.program.statements() if one.kind == "call" and one.expr)
        own = set(printed_by([one.name for call in calls for one in call.args if one.op == "string"], self.lines))
        said = read_output("\n".join(line for line in self.lines if line not in own))
        decisive = [line for line in said.failures if not self.analysis.checks or "FAIL" in line or "ERROR" in line]
        return [line for line in self.lines if line.strip() in decisive]

    def _incomplete(self, report: verilogeval.SampleReport | None) -> Verdict | None:
        reading = self.reading
        if doubt := self._abnormal(report.samples if report else None):
            return replace(self._no_verdict(doubt), samples=report.samples if report else None)
        for check in (check for check in reading.blind() if reading.is_too_blind(check, self.own)):
            return refusal("no-verdict", self._blindness(check, "error"))
        shortfall = None if self.has_golden or (report and report.cut_short) else reading.shortfall()
        if self.analysis.only_prints and not self.vouched:
            return self._no_verdict(ONLY_PRINTS, "information")
        if shortfall is None or (self.passing and not shortfall.design_at_fault):
            return None
        message = f"{shortfall.message} ({reading.where(shortfall.at)})."
        if not shortfall.design_at_fault:
            return self._no_verdict(
                f"{message} End it later, or name its last line with `// @pass REGEX`.", at=shortfall.at
            )
        place = reading.place(shortfall.at)
        found = Diagnostic(
            self.project.design.place, "error", "mismatch", message, ((place, "It waits here"),) if place else ()
        )
        return Verdict(
            "mismatch", 0.0, diagnostics=(found,), failures=(message,), reason=message[0].lower() + message[1:-1]
        )

    def _doubt(self) -> Verdict | None:
        reading = self.reading
        if self.vouched:
            return None
        unjudged = [] if reading.passing_summary or self.analysis.counters else reading.taken("counted")
        for segment in (*reading.taken("likely", "doubtful"), *(one for one in unjudged if one.shape.differs)):
            said = shown(next(printed_by(segment.formats, self.lines), ""))
            summary = (
                f", but the summary at {reading.where(reading.passing_summary)} ignores it"
                if reading.passing_summary
                else ""
            )
            message = (
                f"The branch at {reading.where(segment)} ran{f' and printed `{said}`' if said else ''}. That may be a "
                f"failure{summary}. If it is one, call $error there; if not, name the real failures with `// @fail REGEX`."
            )
            if segment.branch and segment.branch.kind == "printed":
                message = (
                    f"The line at {reading.where(segment)} printed an output that differs from its expected value, and no "
                    "check looks at that output. Add one, or name the real failures with `// @fail REGEX`."
                )
            return self._no_verdict(message, at=segment)
        if self.analysis.relays_text and not reading.runs and read_output(self.run.output).outcome != "pass":
            return self._no_verdict(SILENT)
        return None

    def _abnormal(self, samples: int | None) -> str:
        if self.ended_by_design:
            return "The module ended the simulation before the testbench did. Leave $finish to the testbench, or add @pass."
        if self.run.code and not self._merely_stopped:
            return f"The simulator ended abnormally (status {self.run.code}): {self.run.output.strip()[-200:]}"
        if samples == 0:
            return "The testbench ended after 0 samples, so it checked nothing. If that count means something else, use @pass."
        return ""

    def _no_verdict(
        self, message: str, severity: Severity = "error", at: Segment | BenchStatement | None = None
    ) -> Verdict:
        place = self.reading.place(at)
        related = ((place, "In the testbench"),) if place else ()
        return refusal("no-verdict", Diagnostic(self.project.design.place, severity, "no-verdict", message, related))

    def _at(self, what: Segment | BenchStatement, code: str, message: str) -> Diagnostic:
        return Diagnostic(self.reading.place(what) or self.project.design.place, "error", code, message)

    def _blindness(self, check: CheckSite, severity: Severity) -> Diagnostic:
        reading, design = self.reading, self.project.design
        message = (
            f"The check at {reading.where(check.statement)} compared an unknown value (X or Z) in "
            f"{reading.activity.unknown(check.statement)} of {reading.runs[check]} samples, and let it through. Drive "
            "and reset every output; in the testbench, use !== and ===."
        )
        related = ((reading.place(check.statement) or design.place, "The check"),)
        return Diagnostic(design.place, severity, "blind-check", message, related)

    def _cut_short(self, samples: int | None) -> tuple[Diagnostic, ...]:
        message = f"The testbench's own {verilogeval.TIMEOUT} ended it after {samples} samples, all of which matched."
        return (Diagnostic(self.project.design.place, "warning", "cut-short", message),)


def _testbench_texts(project: Project) -> list[str]:
    modules = (name for name in project.reachable(project.tops) if name in project.bench_modules)
    return [*map(project.text_of, modules), *(project.texts[path] for path in bench_files(project))]


def _could_compare(text: str) -> bool:
    code = scanner.code(text)
    return (
        not scanner.words(text).isdisjoint(("if", "case", "assert", "wait", "while"))
        or "==" in code
        or "!=" in code
        or "?" in code
    )
