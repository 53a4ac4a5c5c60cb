"""VerilogEval's report, which the testbenches that we generate also print.

Hint: Output 'q' has 3 mismatches. First mismatch occurred at time 40.
Mismatches: 3 in 200 samples
"""

import re
from dataclasses import dataclass

SUMMARY_FORMAT = "Mismatches: %0d in %0d samples"
HINT = "Hint:"
TIMEOUT = "TIMEOUT"
SUMMARY = re.compile(r"Mismatches:\s*(\d+) in\s*(\d+) samples")
_OUTPUT = re.compile(r"Hint: Output '(.+?)' has (no|\d+) mismatches\.(?: First mismatch occurred at time (\d+))?")
_LONG_RUN = 1000
"""A watchdog that fires after this many samples has cut a long test short; earlier, the design has stalled it."""


@dataclass(frozen=True)
class OutputTally:
    """What the testbench said of one output."""

    name: str
    mismatches: int
    first_time: int | None = None


@dataclass(frozen=True)
class SampleReport:
    mismatches: int
    samples: int
    cut_short: bool
    """The testbench's own watchdog ended a long run."""


def is_summary_format(text: str) -> bool:
    return re.fullmatch(r"Mismatches: %\d*d in %\d*d samples(?:\\n)?", text) is not None


def wrong_output_format(name: str) -> str:
    return f"{HINT} Output '{name}' has %0d mismatches. First mismatch occurred at time %0d."


def right_output_line(name: str) -> str:
    return f"{HINT} Output '{name}' has no mismatches."


def read_report(output: str) -> SampleReport | None:
    """Return the worst of a log's summaries, or None if it has none."""
    found = [(int(bad), int(total)) for bad, total in SUMMARY.findall(output)]
    if not found:
        return None
    return SampleReport(*max(found), found[-1][1] >= _LONG_RUN and TIMEOUT in output.split("\n"))


def read_outputs(output: str) -> tuple[OutputTally, ...]:
    return tuple(
        OutputTally(name, 0 if count == "no" else int(count), int(time) if time else None)
        for name, count, time in _OUTPUT.findall(output)
    )


def hints(output: str) -> list[str]:
    """Return the lines of advice that are not a mere total."""
    return [line for line in output.split("\n") if line.startswith(HINT) and "Total" not in line]
