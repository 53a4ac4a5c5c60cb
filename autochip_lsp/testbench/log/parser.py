"""From the words of a whole log to pass, fail or silence, for a testbench whose structure is not known."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from typing import Literal

from autochip_lsp.simulators.run_messages import is_the_simulators_own
from autochip_lsp.testbench.log import verilogeval
from autochip_lsp.testbench.log.line_patterns import Wording, read_line
from autochip_lsp.testbench.log.user_patterns import matches
from autochip_lsp.testbench.log.verilogeval import OutputTally as OutputTally
from autochip_lsp.text.lines import without_colour

SEVERE = re.compile(r"(?:ERROR|FATAL): .+?:\d+: ")
_WORTH_READING = re.compile(
    r"pass|fail|err|match|ok|succe|correct|wrong|fatal|time[d -]*out|exp|equal|total|test|check|vector|sample|case|good"
    r"|score|accuracy|watchdog|violation|abort|\bng\b|bad|[^\x00-\x7f]"
)
_BARE_COUNT = re.compile(r"(?im)^[^\w\n]*((pass|fail)(?:ed)?[ \t]*[:=|]?[ \t]*(\d{1,12}))[^\w\n]*$")
_RULE = re.compile(r"(\W)\1{3,}")
_MAX_LINE = 500
_MAX_FAILURES = 20


@dataclass(frozen=True)
class Reading:
    outcome: Literal["pass", "fail", "silent"]
    mismatches: int | None = None
    samples: int | None = None
    outputs: tuple[OutputTally, ...] = ()
    failures: tuple[str, ...] = ()
    cut_short: bool = False
    """The testbench's own watchdog ended a long run in which every sample matched."""
    closed: bool = False
    """It spoke of the whole test, and not only of single checks."""

    @property
    def score(self) -> float:
        """The share of matching samples. With only a count of failures, fewer still scores higher."""
        if self.outcome != "fail":
            return 1.0 if self.outcome == "pass" else -1.0
        if not self.mismatches:
            return 0.0
        return 1 - self.mismatches / self.samples if self.samples else 1 / (1 + self.mismatches)


def read_output(output: str, passing: Sequence[str] = (), failing: Sequence[str] = ()) -> Reading:
    """`passing` and `failing` are the user's patterns. Any evidence of failure outweighs every sign of a pass."""
    output = _with_pair_joined(without_colour(output))
    report = verilogeval.read_report(output)
    cut_short = report is not None and report.cut_short
    counts: dict[str, int] = {}
    failures: list[str] = []
    shortfalls: dict[str, tuple[int, int, str]] = {}
    closed = False
    passes, failed_checks, passed_checks, told = False, 0, 0, False
    for line in output.split("\n"):
        if report and (line.startswith(verilogeval.HINT) or (cut_short and line == verilogeval.TIMEOUT)):
            continue
        told_here = matches(passing, line)
        wording = _wording(line, not failing) if len(line) <= _MAX_LINE else _long_wording(line, not failing)
        if SEVERE.search(line) or matches(failing, line):
            wording = Wording(wording.counts, fails=True, closing=wording.closing and not SEVERE.search(line))
        elif told_here:
            wording = Wording(wording.counts, passes=True, closing=wording.closing)
        told |= told_here
        closed |= told_here or (wording.closing and (wording.passes or bool(wording.counts.keys() - {"total"})))
        passes |= wording.passes
        failed_checks += wording.fails and not wording.closing
        passed_checks += wording.passes and not wording.closing
        for key, count in wording.counts.items():
            counts[key] = max(counts.get(key, 0), count)
        shown = _RULE.sub(r"\1\1\1", line).strip()[:_MAX_LINE] if len(line) > _MAX_LINE else line.strip()
        if wording.fails or wording.counts.get("failed"):
            if len(failures) < _MAX_FAILURES:
                failures.append(shown)
        elif {"passed", "total"} <= wording.counts.keys():
            # "3/10 passed" may be on the way to "10/10 passed", so only the last of its kind counts.
            shortfalls[wording.subject] = wording.counts["passed"], wording.counts["total"], shown
    mismatches, samples = _tally(counts, failed_checks, passed_checks)
    if short := [shown for passed, total, shown in shortfalls.values() if passed < total]:
        failures += short[:_MAX_FAILURES]
        if not mismatches:
            mismatches = sum(max(total - passed, 0) for passed, total, _ in shortfalls.values())
            samples = sum(total for _, total, _ in shortfalls.values())
    outputs = verilogeval.read_outputs(output)
    if mismatches or failed_checks or failures:
        return Reading("fail", mismatches or None, samples if mismatches else None, outputs, tuple(failures))
    if passing and not told:
        return Reading("fail", failures=(f"No line of the output matches @pass {passing[0]}",))
    if samples == 0 or not (passes or failing or "failed" in counts or counts.get("passed")):
        return Reading("silent", None, samples)
    return Reading("pass", 0, samples, outputs, cut_short=cut_short, closed=closed)


def _with_pair_joined(output: str) -> str:
    """`PASS: 12` beside `FAIL: 0` is a summary. With more such lines, the numbers name tests or values."""
    found = list(islice(_BARE_COUNT.finditer(output), 3))
    if len(found) != 2 or found[0][2].lower() == found[1][2].lower():
        return output
    first, second = found
    if re.search(r"\w", output[first.end() : second.start()]) or (int(first[3]), int(second[3])) == (0, 1):
        return output
    return f"{output[: first.start()]}{first[1]}, {second[1]}{output[second.end() :]}"


@lru_cache(maxsize=4096)
def _wording(line: str, loose: bool) -> Wording:
    if not _WORTH_READING.search(line.lower()) or is_the_simulators_own(line):
        return Wording()
    return read_line(re.sub(r"^(?:INFO|WARNING): .+?:\d+: ", "", line), loose)


def _long_wording(line: str, loose: bool) -> Wording:
    """Read in pieces, since some patterns take quadratic time. A failure may follow a long row of dots."""
    pieces = re.findall(rf".{{1,{_MAX_LINE}}}(?:\s|$)|.{{{_MAX_LINE}}}", _RULE.sub(r"\1\1\1", line))
    said = [_wording(piece, loose) for piece in pieces]
    return max(said, key=lambda one: (one.fails or one.counts.get("failed", 0) > 0, bool(one.counts), one.passes))


def _tally(counts: dict[str, int], failed_checks: int, passed_checks: int) -> tuple[int, int | None]:
    """Failures and samples: from the testbench's own counts where it keeps them, else by counting its lines."""
    failed, passed, total = (counts.get(key) for key in ("failed", "passed", "total"))
    if total is None and passed is not None and (failed is not None or not passed):
        total = passed + (failed or 0)
    if passed is not None and total is not None:
        failed = max(failed or 0, total - passed)
    failed = failed or failed_checks
    if total is None and passed_checks and (failed or passed_checks > 1):
        total = passed_checks + failed
    return failed, (None if total is not None and total < failed else total)
