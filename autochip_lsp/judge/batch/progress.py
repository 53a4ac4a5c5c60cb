"""Watching how far a testbench has got, so that a run can end at its first failure, or once it is stuck.

A step of progress is a moment at which the testbench checks or prints something.
"""

import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache

from autochip_lsp.design.project import Project
from autochip_lsp.judge.batch.switches import SELECTOR
from autochip_lsp.testbench.log.parser import read_output
from autochip_lsp.testbench.monitors.check_coverage import NAME, Watch, bench_files
from autochip_lsp.text import edits
from autochip_lsp.text.edits import TextEdit
from autochip_lsp.verilog import scanner, system_tasks
from autochip_lsp.verilog.elaboration import FileSet

_CALL = re.compile(r"(?<![\w$])(\$\w+)\s*(?:\([^;]*\))?\s*;")
_STEP = """if ($time > last_step || steps == 0) begin
    steps = steps + 1;
    if (last_gap > longest_gap) longest_gap = last_gap;
    last_gap = $time - last_step;
    last_step = $time;
end"""
_STATE = re.compile(r"@@autochip (\w+) at((?: \d+){5})\n")
_PRINT_SLOTS = 1024
_STOPS = ("failed", "said", "stuck")
MARK = re.compile(r"@@autochip (?:\w+ at|hit|waiting) [\d ]*\n")
"""What the selector prints."""


@dataclass(frozen=True)
class RunReach:
    """Times are in the selector's units."""

    event: str
    """`ended` if the run ended itself. We end it once it has `failed`, has `said` what reads as a failure, or is
    `stuck`. With any other event it was killed."""
    time: int
    steps: int
    last_step: int
    """When the latest step was made."""
    last_gap: int
    """From the step before that one."""
    longest_gap: int
    """Between two steps before that gap."""


def read_progress(output: str) -> RunReach:
    """Return the state in which we ended a run, or else the last that it reported."""
    found = _STATE.findall(output) or [("", "0 0 0 0 0")]
    event, numbers = next((state for state in found if state[0] in _STOPS), found[-1])
    return RunReach(event, *map(int, numbers.split()))


def report(event: str) -> str:
    """Return the selector's statement that prints its state."""
    state = "$time, steps, last_step, last_gap, longest_gap"
    return f'begin $display("@@autochip {event} at %0d %0d %0d %0d %0d", {state}); $fflush; end'


def progress_members(project: Project, watch: Watch, most_prints: int) -> str:
    """Return the members of the selector that follow the judge's counts and the marks of `with_marks`.

    Unless `most_prints` is 0, a `$display` falls silent after so many lines, and is progress no longer. That is for a
    test that hangs beside a monitor which prints in every cycle.
    """
    analysis = watch.analysis
    keys = [key for c in analysis.checks for key in (("ran", c.statement), *(("arm", b) for b in c.statement.bodies))]
    checks = [f"{NAME}.n{slot}" for slot in sorted({watch.slots[key] for key in keys if key in watch.slots})]
    vouched = project.values("pass") or project.has_golden
    levels = ("sure",) if vouched or analysis.summaries else ("sure", "likely")
    segments = [segment for segment, level in analysis.failures.items() if level in levels]
    slots = {watch.slots.get(("ran", one), watch.slots.get(("arm", one.body))) for one in segments}
    counts = [*(f"{NAME}.n{slot}" for slot in sorted(slot for slot in slots if slot is not None)), *analysis.rising]
    failed = " || ".join(f"{count} > 0" for count in counts if not project.values("fail")) or "1'b0"
    return f"""reg printed = 0, said = 0, trusts_prints = 1;
        int prints [0:{_PRINT_SLOTS - 1}]; int most_prints = {most_prints};
        longint steps = 0;
        time last_step = 0, last_gap = 0, longest_gap = 0;
        always begin wait (printed); printed = 0; {_STEP} end
        always @({" or ".join(["posedge said", *checks])}) {_STEP}
        initial begin wait ({failed}); #0 {_STEP} {report("failed")} $finish(0); end
        initial begin wait (said && trusts_prints); {_STEP} {report("said")} $finish(0); end
        final begin if (printed) {_STEP} {report("ended")} end"""


def with_marks(project: Project, watch: Watch, files: FileSet) -> FileSet:
    """Return the files with the judge's counts, and with a mark at each print of the testbench."""
    texts, patterns = dict(watch.apply(files).texts), tuple(project.values("fail"))
    running = frozenset(name for name in project.reachable(project.tops) if name in project.bench_modules)
    by_words = bool(patterns or watch.analysis.unreadable)
    for path in {*bench_files(project), *(project.units[name].path for name in running)} & texts.keys():
        texts[path] = _marked(texts[path], running, patterns if by_words else None)
    return replace(files, texts=texts)


@lru_cache(maxsize=16)
def _marked(text: str, modules: frozenset[str], patterns: tuple[str, ...] | None) -> str:
    foreign = [span for span in scanner.modules(text) if span.name not in modules]
    marks = _marks(text, patterns)
    return edits.apply(text, [edit for edit in marks if not any(s.start <= edit.start < s.end for s in foreign)])


def _marks(text: str, patterns: tuple[str, ...] | None) -> Iterator[TextEdit]:
    """With `patterns`, a print that reads as a failure is marked as one."""
    slots = itertools.count(len(text))  # so that two files seldom share one
    for call in _CALL.finditer(scanner.code(text)):
        if call[1] in system_tasks.PRINTS and call[0].count("(") == call[0].count(")") and "`define" not in call[0]:
            fails = patterns is not None and _is_failure(text[call.start() : call.end()], patterns)
            head, tail = f"begin {SELECTOR}.{'said' if fails else 'printed'} = 1; ", " end "
            if call[1] == "$display" and not fails:
                count, most = f"{SELECTOR}.prints[{next(slots) % _PRINT_SLOTS}]", f"{SELECTOR}.most_prints"
                head, tail = f"begin if ({most} == 0 || {count} < {most}) {head}{count} = {count} + 1; ", " end end "
            yield TextEdit(call.start(), call.start(), head)
            yield TextEdit(call.end(), call.end(), tail)


def _is_failure(call: str, patterns: tuple[str, ...]) -> bool:
    """Return True if the print reads as a failure whatever numbers it is given."""
    wording = re.sub(r"(?:%c|\\033)\[[\d;]*m", "", next(iter(scanner.strings(call)), "").replace("\\n", "\n"))
    return all(read_output(re.sub(r"%\d*\w", digit, wording), (), patterns).outcome == "fail" for digit in "01")
