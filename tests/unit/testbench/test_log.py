"""What a testbench's output means."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from autochip_lsp.errors import SetupError
from autochip_lsp.simulators.icarus.compiler_messages import read_messages
from autochip_lsp.testbench.log.parser import read_output

PASSES = [
    "Mismatches: 0 in 20 samples",
    "Hint: Output 'q' has no mismatches.\nHint: Total mismatched samples is 0 out of 9 samples\nMismatches: 0 in 9 samples",
    "===========Your Design Passed===========",
    "PASS",
    "[PASS] add\n[PASS] subtract",
    "*** TEST PASSED ***",
    "TEST_PASSED",
    "All tests passed!",
    "ALL OK",
    "SUCCESS",
    "\x1b[32mPASSED\x1b[0m",
    "Errors: 0",
    "errors = 0",
    "Total errors:           0",
    "error_count=0",
    "Simulation finished with 0 errors.",
    "Done, 0 error(s), 0 warning(s)",
    "Finished with no errors",
    "No mismatches found.",
    "Tests: 12, Passed: 12, Failed: 0",
    "12 passed, 0 failed",
    "12 PASSED, 0 FAILED",
    "PASS: 12  FAIL: 0",
    "pass=12 fail=0",
    "12/12 tests passed",
    "5/10 passed\n10/10 passed",
    "16 tests completed with 0 errors",
    "Testing error handling\nPASS: error flag is raised",
    "Test 3 (timeout): PASS",
    "t=5 error=1 data=3\nPASS",
    "ok 1 - adds\nok 2 - wraps",
    "VCD warning: $dumpvars ignored\nPASS\ntb.v:9: $finish called at 10 (1s)",
    "WARNING: tb.v:3: $readmemh: Not enough words, error possible\nPASS",
    "expected 3 got 3\nPASS",
    "TIMEOUT\nMismatches: 0 in 200000 samples",
    "Passed 10, Failed 0",
    "Failed 0, Passed 10",
    "✅ Passed: 10\n❌ Failed: 0",
    "Errors encountered: 0\nTEST PASSED",
    "a b y Pass/Fail\n1 2 3 PASS",
    "Pass/Fail: 10/0",
    "No tests have failed",
    "No overflow errors",
    "UVM_ERROR : 0\nPASS",
    "通过: 10 失败: 0",
    "Test 2 (a not equal b) passed",
    "Channel 0 passed",
    "12 passed 0 failed",
    "Passed 10 tests out of 10",
    "PASS: 10/10",
    "PASS: 2/4 = 0",
    "Pass rate: 100.0%",
    "expected 1x0 got 110\nexpected f got 15\nPASS",
    "Error case 2: PASS",
]
# Among more lines of their kind, these would number tests.
SUMMARIES = ["PASS: 12\nFAIL: 0", "FAIL: 0\nPASS: 10", "| PASSED | 10 |\n+---+\n| FAILED | 0 |", "Passed 10\nFailed 0"]
FAILS = [
    ("Mismatches: 5 in 20 samples", 5, 20),
    ("===========Test completed with          7 /100 failures===========", 7, 100),
    ("=========== Test completed with 7 / 100 failures ===========", 7, 100),
    ("===========Error===========", 1, None),
    ("===========Failed===========          3", 1, None),
    ("PASS: a\nFAIL: b\nPASS: c\nPASS: d", 1, 4),
    ("Test 0 failed\nTest 1 passed", 1, 2),
    ("0 FAILED\n1 PASSED", 1, 2),
    ("FAIL: 0\nPASS: 1\nPASS: 2", 1, 3),
    ("Errors: 3", 3, None),
    ("Errors: 0\nErrors: 2\nTEST PASSED", 2, None),
    ("Tests: 12, Passed: 9, Failed: 3", 3, 12),
    ("Passed: 9\nFailed: 3", 3, 12),
    ("9 out of 12 tests passed", 3, 12),
    ("Passed 0/12", 12, 12),
    ("2 errors in 16 checks", 2, 16),
    ("ERROR: sum is 3\nAll tests passed", 1, None),
    ("Error: 0 + 0 gave 1\nPASSED", 1, None),
    ("[10] MISMATCH a=1\nTEST PASSED", 1, None),
    ("ERROR: tb.v:9: \n       Time: 0  Scope: tb\nPASS", 1, None),
    ("FATAL: tb.v:9: passed the limit", 1, None),
    ("output does not match\nPASS", 1, None),
    ("TEST NOT PASSED", 1, None),
    ("The design did not pass", None, None),
    ("not ok 1 - adds\nok 2 - wraps", 1, 2),
    ("Result incorrect", None, None),
    ("expected 3, got 4\nPASS", 1, None),
    ("Test 1: PASS\nTIMEOUT", 1, 2),
    ("TIMEOUT\nMismatches: 0 in 3 samples", 1, 3),
    ("TEST_FAILED", 1, None),
    ("Mismatches: 0 in 20 samples\nMismatches: 4 in 20 samples", 4, 20),
    ("PASS: 3 errors", 3, None),
    ("check a: FAIL, check b: PASS", 1, None),
    ("Passed 7 tests out of 10", 3, 10),
    ("7 tests passed out of 10", 3, 10),
    ("PASS: 7/10", 3, 10),
    ("Pass/Fail: 7/3", 3, 10),
    ("70% passed", None, None),
    ("Success rate: 99.5 %", None, None),
    ("IDENTITY: 10/10 passed\nADD: 4/10 passed", 6, 20),
    ("Part 1: 4/10 passed\nPart 2: 10/10 passed", 6, 20),
    ("PASS: 1\nPASS: 2\nFAIL: 0", 1, 3),
    ("测试2通过\n测试3未通过", 1, 2),
    ("通过: 7 失败: 3", 3, 10),
    ("Zero flag mismatch at test 3", 1, None),
    ("Divide by zero failed\nPASS", 1, None),
    ("No overflow FAILED\nPASS", 1, None),
    ("ERROR case 3: y=1\nPASS", 1, None),
    ("Mismatch bit 3\nPASS", 1, None),
    ("Channel 0 failed\nChannel 1 passed", 1, 2),
    ("expected y=4, got y=3\nPASS", 1, None),
    ("got xx expected 10\nPASS", 1, None),
    ("got 0a expected 0b\nPASS", 1, None),
    ("Watchdog expired\nPASS", 1, None),
    ("PASS\n" + "." * 600 + "FAIL at 600", 1, None),
    ("PASS\n" + "7 " * 600 + "FAIL at 600", 1, None),
]
SILENCES = ["", "a=1 b=2 sum=3", "Simulation finished", "Mismatches: 0 in 0 samples", "t=0 error=0 ok=1", "bypass=1"]
SILENCES += ["Starting low-pass filter", "0 passed, 0 failed", "0/0 tests passed", "Running 10 tests"]
SILENCES += ["y is 3, the correct value is 4"]


@pytest.mark.parametrize("output", PASSES + SUMMARIES)
def test_passes(output):
    assert (read_output(output).outcome, read_output(output).score) == ("pass", 1)


@pytest.mark.parametrize(("output", "mismatches", "samples"), FAILS)
def test_failures(output, mismatches, samples):
    reading = read_output(output)
    assert (reading.outcome, reading.mismatches, reading.samples) == ("fail", mismatches, samples)
    assert 0 <= reading.score < 1


@pytest.mark.parametrize("output", SILENCES)
def test_silence(output):
    assert read_output(output).outcome == "silent"


@pytest.mark.parametrize(
    ("output", "passing", "failing", "outcome"),
    [
        ("tout va bien", ["va bien"], [], "pass"),
        ("PASS", ["va bien"], [], "fail"),
        ("kaputt\ntout va bien", ["va bien"], ["kaputt"], "fail"),
        ("ERROR: tb.v:3: no\ntout va bien", ["va bien"], [], "fail"),
        ("time error data", [], ["kaputt"], "pass"),
    ],
)
def test_the_users_own_patterns(output, passing, failing, outcome):
    assert read_output(output, passing, failing).outcome == outcome


def test_a_pattern_that_backtracks_for_ever_is_refused():
    with pytest.raises(SetupError, match="Simplify"):
        read_output("a" * 80 + "!", [r"^(a|aa)+\1$"])


def test_fewer_failures_score_higher_even_without_a_total():
    assert read_output("Errors: 2").score > read_output("Errors: 9").score


@given(
    st.lists(st.sampled_from(PASSES), max_size=3), st.sampled_from(FAILS), st.lists(st.sampled_from(PASSES), max_size=3)
)
def test_no_pass_outweighs_a_failure(before, failure, after):
    if "TIMEOUT" not in failure[0] and "/" not in failure[0] and "out of" not in failure[0]:
        assert read_output("\n".join([*before, failure[0], "", *after])).outcome == "fail"


@given(
    st.sampled_from(["a.v", "C:\\my work\\a.v", "D:/设计/a b.sv", "./-x.v"]),
    st.integers(1, 10**6),
    st.sampled_from(["error", "warning"]),
    st.from_regex(r"[A-Za-z][A-Za-z:0-9 `']{0,30}[a-z]", fullmatch=True),
)
def test_a_message_keeps_its_file_line_and_text(file, line, severity, text):
    text = f"implicit definition {text}"  # Only the useful warnings are kept.
    output = f"{file}:{line}: {severity}: {text}\n{file}:{line}:      : more\n1 error(s) during elaboration.\n"
    (message,) = read_messages(output, failed=True)
    assert (message.file, message.line, message.severity, message.text) == (file, line, severity, f"{text} more")


@given(st.text())
def test_any_output_can_be_read(output):
    assert read_output(output).score <= 1
    assert all(message.line >= 0 for message in read_messages(output, failed=True))
