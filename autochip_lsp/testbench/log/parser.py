"""From a simulation's whole output to pass, fail or silence."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from typing import Literal

from autochip_lsp.errors import SetupError
from autochip_lsp.testbench.log.line_patterns import Wording, read_line

_SUMMARY = re.compile(r"Mismatches:\s*(\d+) in\s*(\d+) samples")
_HINT = re.compile(r"Hint: Output '(.+?)' has (no|\d+) mismatches\.(?: First mismatch occurred at time (\d+))?")
_SEVERE = re.compile(r"(?:ERROR|FATAL): .+?:\d+: ")
_CHATTER = re.compile(
    r"(?:VCD|LXT2?|FST) (?:info|warning)|WARNING: .+?:\d+: \$|\s+Time: \d+\s+Scope: |.+:\d+: \$finish called"
)
_WORTH_READING = re.compile(
    r"pass|fail|err|match|ok|succe|correct|wrong|fatal|time[d -]*out|exp|equal|total|test|check|vector|sample|case|good"
    r"|score|accuracy|watchdog|violation|abort|\bng\b|bad|[^\x00-\x7f]"
)
_BARE_COUNT = re.compile(r"(?im)^[^\w\n]*((pass|fail)(?:ed)?[ \t]*[:=|]?[ \t]*(\d{1,12}))[^\w\n]*$")
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_RULE = re.compile(r"(\W)\1{3,}")
_MAX_LINE = 500
_MAX_FAILURES = 20
# A watchdog that fires after this many matching samples has cut a long test short; earlier, the design has stalled it.
_LONG_RUN = 1000


@dataclass(frozen=True)
class OutputTally:
    """What the testbench said of one output."""

    name: str
    mismatches: int
    first_time: int | None = None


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
    output = _with_pair_joined(_COLOUR.sub("", output))
    summaries = [(int(bad), int(total)) for bad, total in _SUMMARY.findall(output)]
    cut_short = bool(summaries) and summaries[-1][1] >= _LONG_RUN and "TIMEOUT" in output.split("\n")
    counts: dict[str, int] = {}
    failures: list[str] = []
    shortfalls: dict[str, tuple[int, int, str]] = {}
    closed = False
    passes, failed_checks, passed_checks, told = False, 0, 0, False
    for line in output.split("\n"):
        if summaries and (line.startswith("Hint:") or (cut_short and line == "TIMEOUT")):
            continue
        told_here = _matches(passing, line)
        wording = _wording(line, not failing) if len(line) <= _MAX_LINE else _long_wording(line, not failing)
        if _SEVERE.search(line) or _matches(failing, line):
            wording = Wording(wording.counts, fails=True, closing=wording.closing and not _SEVERE.search(line))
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
            failures += [shown] * (len(failures) < _MAX_FAILURES)
        elif {"passed", "total"} <= wording.counts.keys():
            # "3/10 passed" may be on the way to "10/10 passed", so only the last of its kind counts.
            shortfalls[wording.subject] = wording.counts["passed"], wording.counts["total"], shown
    mismatches, samples = _tally(counts, failed_checks, passed_checks)
    if short := [shown for passed, total, shown in shortfalls.values() if passed < total]:
        failures += short[:_MAX_FAILURES]
        if not mismatches:
            mismatches = sum(max(total - passed, 0) for passed, total, _ in shortfalls.values())
            samples = sum(total for _, total, _ in shortfalls.values())
    outputs = tuple(
        OutputTally(name, 0 if count == "no" else int(count), int(time) if time else None)
        for name, count, time in _HINT.findall(output)
    )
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


def _matches(patterns: Sequence[str], line: str) -> bool:
    """A project's pattern may backtrack for ever, and `re` would hold every thread up meanwhile."""
    if not patterns:
        return False
    import regex

    try:
        return any(regex.search(pattern, line, timeout=1, concurrent=True) for pattern in patterns)
    except (TimeoutError, regex.error) as error:
        raise SetupError(
            f"A pattern of @pass or @fail cannot be matched ({error}). Simplify it.", "bad-directive"
        ) from error


@lru_cache(maxsize=4096)
def _wording(line: str, loose: bool) -> Wording:
    if not _WORTH_READING.search(line.lower()) or _CHATTER.match(line):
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
