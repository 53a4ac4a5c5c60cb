"""Reading a cocotb run: each test's result from its JUnit file, and why it failed from its log."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal
from xml.etree import ElementTree

_STARTS = re.compile(r"^.*cocotb\.regression\s+running (.+?) \(\d+/(\d+)\)", re.MULTILINE)
_ENDS = re.compile(r"^\s*([\d.]+)\s*(\w?s)\s.*cocotb\.regression\s+\S.*? (passed|failed)\b(.*)", re.MULTILINE)
_FRAME = re.compile(r'^\s*File "(.+?)", line (\d+)', re.MULTILINE)
_EXCEPTION = re.compile(
    r"^[ \tE]*((?:\w+\.)*\w*(?:Error|Exception|Failure|Exit))\b(?::[ \t]*(.*)(?:\n[ \tE]*(assert .*))?|$)", re.MULTILINE
)
_VALUE = re.compile(r"Logic(?:Array)?\('(\w+)'(?:, Range\([^)]*\))?\)")
_OF_THE_SETUP = (
    "ImportError",
    "ModuleNotFoundError",
    "SyntaxError",
    "IndentationError",
    "NameError",
    "FileNotFoundError",
)
_MISUSE = (
    r"unexpected keyword|positional argument|has no attribute|is not callable|unsupported operand.*Logic"
    r"|not supported between.*Logic|Object' object is not subscriptable|cannot be indexed|unsupported format string.*Logic"
)
"""What a test raises that was written for another version of cocotb."""
_FAILED = re.compile(rb"cocotb\.regression +\S.* failed\b(?! as expected).*\n")
_NEXT = re.compile(rb"cocotb\.regression +running ")


@dataclass(frozen=True)
class CocotbResult:
    """The result of one test."""

    name: str
    outcome: Literal["passed", "failed", "skipped", "unfinished"]
    error: str = ""
    """The type of the exception."""
    message: str = ""
    time: str = ""
    frames: tuple[tuple[Path, int], ...] = ()
    """The traceback's files and lines, innermost last."""

    @property
    def is_setup_error(self) -> bool:
        """Whether the Python is at fault, so that no design could pass."""
        misuse = re.search(_MISUSE, self.message)
        return self.error in _OF_THE_SETUP or bool(misuse and "NoneType" not in self.message)

    @property
    def lacks_signal(self) -> bool:
        return self.error == "AttributeError" and "object named" in self.message


def read_results(junit: bytes | None, log: str) -> tuple[list[CocotbResult], int]:
    """Return the results, and how many tests there are. Without the JUnit file, they are those that the log shows."""
    starts = list(_STARTS.finditer(log))
    ends = [start.start() for start in starts[1:]] + [len(log)]
    logged = [_logged(start[1], log[start.start() : end]) for start, end in zip(starts, ends, strict=False)]
    try:
        cases = list(ElementTree.fromstring(junit or b"").iter("testcase"))
    except ElementTree.ParseError:
        return logged, int(starts[0][2]) if starts else 0
    found = []
    for case in cases:
        name, failure = case.get("name", ""), next((e for e in case if e.tag in ("failure", "error")), None)
        told = next((r for r in logged if r.name in (name, f"{case.get('classname')}.{name}")), None)
        if told is not None:
            logged.remove(told)
        if failure is None:
            found.append(CocotbResult(name, "passed" if case.find("skipped") is None else "skipped"))
            continue
        told = told or _logged(name, failure.text or "")
        message = told.message or failure.get("error_msg") or failure.get("message", "")
        error = told.error or failure.get("error_type") or failure.get("type", "")
        found.append(CocotbResult(name, "failed", error, message.partition("\n")[0], told.time, told.frames))
    return found, sum(result.outcome != "skipped" for result in found)


def first_failure() -> Callable[[bytes], bool]:
    """Return a function that reads a log piece by piece, and is True once a test has failed and the next begins."""
    tail, failed = b"", False

    def seen(piece: bytes) -> bool:
        nonlocal tail, failed
        tail = tail[-1000:] + piece
        if not failed and (found := _FAILED.search(tail)):
            tail, failed = tail[found.end() :], True
        return failed and bool(_NEXT.search(tail))

    return seen


def _logged(name: str, log: str) -> CocotbResult:
    end = _ENDS.search(log)
    if end is not None and (end[3] == "passed" or "as expected" in end[4]):
        return CocotbResult(name, "passed")
    error, message = _exception(log)
    frames = frames_in(log)
    if end is None:
        return CocotbResult(name, "unfinished", error, message, "", frames)
    return CocotbResult(name, "failed", error, message or end[4].strip(": "), f"{float(end[1]):.10g} {end[2]}", frames)


def _exception(log: str) -> tuple[str, str]:
    """Return the type and the message of the last exception in a log."""
    frames = list(_FRAME.finditer(log))
    found = _EXCEPTION.search(log, frames[-1].start() if frames else 0)
    if found is None:
        return "", ""
    message = "; ".join(filter(None, found.group(2, 3)))
    return found[1].rpartition(".")[2], _VALUE.sub(r"0b\1", message)[:300]


def was_meant_to_fail(message: str) -> bool:
    """Return True for the message of a test that counts as failed because it passed."""
    return "passed but we expected" in message


def found_no_tests(log: str) -> bool:
    """Return True if cocotb started, and found nothing to run."""
    error, message = _exception(log)
    return bool(re.search(r"No tests|Requested test", message)) if error else "cocotb.regression" in log


def verilog_error(log: str) -> str:
    """Return the first line that `$error`, `$fatal` or an assertion in the Verilog printed."""
    found = re.search(r"(?m)^(?:\[\d+\] )?(?:ERROR|FATAL|%Error): \S+:\d+.*", log)
    return found.group()[:200] if found else ""


def python_error(log: str) -> str:
    """Return the last exception in a log with its cure, or an empty string."""
    # After a failed import, cocotb 2.0 trips over itself with another exception.
    missing = re.search(r"^\s*ModuleNotFoundError: (.*)", log, re.MULTILINE)
    error, message = ("ModuleNotFoundError", missing[1]) if missing else _exception(log)
    return explained(error, message) if error else ""


def explained(error: str, message: str) -> str:
    if error == "ModuleNotFoundError":
        cure = "Install it in the Python environment that has cocotb, or correct its name."
    elif error in ("ImportError", "AttributeError", "TypeError"):
        cure = "Correct the test, or install the version of cocotb that it was written for."
    else:
        cure = "Correct the test."
    return f"{error}: {message.rstrip('.')}. {cure}"


def frames_in(log: str) -> tuple[tuple[Path, int], ...]:
    """Return the files and lines of a log's tracebacks, innermost last."""
    return tuple((Path(file), int(line)) for file, line in _FRAME.findall(log))


def without_source(log: str, sources: Iterable[str]) -> str:
    """Return the log without the lines of Python that tracebacks and warnings quote, and without cocotb's banner."""
    quoted = {line.strip() for text in sources for line in text.splitlines()} - {""}
    first = _STARTS.search(log)
    kept = [
        " ".join(line.split())
        for line in log[first.start() if first else 0 :].splitlines()
        if line.strip().removeprefix(">").strip() not in quoted
        and not re.fullmatch(r"[\s^~*]*|\s*\+\s+(?:where|and) .*", line)
    ]
    return "\n".join(kept)
