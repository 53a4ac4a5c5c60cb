"""Watching how far a testbench has got, so that a run can end at its first failure, or once it is stuck.

A step of progress is a print, or a test that guards the print of a failure.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from autochip_lsp.design.project import Project
from autochip_lsp.judge.batch.switches import SELECTOR
from autochip_lsp.rtl.dataflow import IF
from autochip_lsp.testbench.analysis.testbench import analyse
from autochip_lsp.testbench.log.parser import read_output
from autochip_lsp.testbench.monitors.check_coverage import bench_files
from autochip_lsp.text import edits
from autochip_lsp.text.edits import TextEdit
from autochip_lsp.verilog import scanner
from autochip_lsp.verilog.elaboration import FileSet
from autochip_lsp.verilog.syntax_tree import tree_of

_PRINT = re.compile(r"(?<![\w$])\$((?:display|write|strobe)[bho]?|error|fatal|info|warning)\b\s*(?:\([^;]*\))?\s*;")
_STEP = f"{SELECTOR}.steps = {SELECTOR}.steps + 1;"
_FAILURE = f"{SELECTOR}.failed = 1;"
_NOTE = """if (steps != noted) begin
    noted = steps;
    if ($time > last_step) begin
        if (last_gap > longest_gap) longest_gap = last_gap;
        last_gap = $time - last_step;
        last_step = $time;
    end
end"""
_STATE = re.compile(r"@@autochip (\w+) at((?: \d+){5})\n")
MARK = re.compile(r"@@autochip [^\n]*\n")


@dataclass(frozen=True)
class Progress:
    """Times are in the selector's units."""

    event: str
    """`failed`, `counted` or `stuck` where we ended the run, and `ended` where it ended itself. Else it was cut."""
    time: int
    steps: int
    last_step: int
    """When the latest step was made."""
    last_gap: int
    """From the step before that one."""
    longest_gap: int
    """Between two steps before that gap."""


def read_progress(output: str) -> Progress:
    """Return the last state that a run reported."""
    found = _STATE.findall(output)
    stops = [state for state in found if state[0] in ("failed", "counted", "stuck")]
    event, numbers = (stops or found or [("", "0 0 0 0 0")])[0 if stops else -1]
    return Progress(event, *map(int, numbers.split()))


def report(event: str) -> str:
    """Return the selector's statement that prints its state."""
    state = "$time, steps, last_step, last_gap, longest_gap"
    return f'begin {_NOTE} $display("@@autochip {event} at %0d %0d %0d %0d %0d", {state}); $fflush; end'


def progress_members(project: Project) -> str:
    """Return the members of the selector that follow the marks."""
    counted = " || ".join(f"{name} > 0" for name in analyse(project).rising) or "1'b0"
    return f"""reg failed = 0, trusts_prints = 1;
        longint steps = 0;
        time last_step = 0, last_gap = 0, longest_gap = 0;
        longint noted = 0;
        always @(steps) {_NOTE}
        initial begin wait (failed && trusts_prints); {report("failed")} $finish; end
        initial begin wait ({counted}); {report("counted")} $finish; end
        final {report("ended")}"""


def with_marks(project: Project, files: FileSet) -> FileSet:
    """Return the files with the testbench marking each step, and each print that reads as a failure."""
    texts, patterns = dict(files.texts), project.values("fail")
    running = [name for name in project.reachable(project.tops) if name in project.bench_modules]
    paths = {*bench_files(project), *(project.units[name].path for name in running)}
    for path in (path for path in texts if path in paths):
        text = texts[path]
        foreign = [(span.start, span.end) for span in scanner.modules(text) if span.name not in running]
        marks = [edit for edit in _marks(text, patterns) if not any(a <= edit.start < b for a, b in foreign)]
        texts[path] = edits.apply(text, marks)
    return replace(files, texts=texts)


def _marks(text: str, patterns: list[str]) -> Iterator[TextEdit]:
    failures = []
    for call in _PRINT.finditer(scanner.code(text)):
        if call[0].count("(") == call[0].count(")") and "`define" not in call[0]:
            fails = call[1] in ("error", "fatal") or _is_failure(text[call.start() : call.end()], patterns)
            failures += [call.start()] if fails else []
            yield TextEdit(call.start(), call.start(), f"begin {_STEP} {_FAILURE if fails else ''} ")
            yield TextEdit(call.end(), call.end(), " end ")
    for test in tree_of(text).find(IF) if failures else ():
        outermost = test.parent is not None and test.parent.kind != "ElseClause" and test.text.startswith("if")
        inner = [other for other in test.parts[1].find(IF) if other is not test]
        guarded = [at for at in failures if test.start < at < test.end]
        if outermost and any(not any(other.start < at < other.end for other in inner) for at in guarded):
            yield test.before(f"begin {_STEP} ")
            yield test.after(" end ")


def _is_failure(call: str, patterns: list[str]) -> bool:
    """Return True if the print reads as a failure whatever numbers it is given."""
    wording = next(iter(scanner.strings(call)), "").replace("\\n", "\n")
    wording = re.sub(r"(?:%c|\\033)\[[\d;]*m", "", wording)
    return all(read_output(re.sub(r"%\d*\w", digit, wording), (), patterns).outcome == "fail" for digit in "01")
