"""The styles of cocotb test whose failure is replayed in Verilog, under the real cocotb."""

import subprocess

import pytest
from support.flows import COCOTB_VERSIONS, MAKEFILE, WRONG_BUMP, bump_project, cocotb_test
from support.projects import BUMP, judge_of, write

from autochip_lsp.api.check import examine
from autochip_lsp.repair.design_repair import repairs

WRAPPED = MAKEFILE.replace("bump.v", "bump.v $(PWD)/tb.v").replace("= bump", "= tb")
UNKNOWN_BUMP = BUMP.replace("4'd1", "4'bx")
COUNTER = """module bump(input clk, input rst, output reg [3:0] count, output done);
  reg [3:0] history [0:1];
  always @(posedge clk)
    if (rst) count <= 0;
    else count <= count + 1;
  always @(posedge clk) history[0] <= count;
  always @(posedge clk) history[1] <= history[0];
  assign done = count == 5;
endmodule
"""
SKIPPING = COUNTER.replace("count + 1", "count + 2")
BENCH = """module tb;
  reg clk = 0, rst;
  wire [3:0] count;
  wire done;
  bump inner (.clk(clk), .rst(rst), .count(count), .done(done));
endmodule
"""
TICKING = "`timescale 1ns/1ps\n" + BENCH.replace("endmodule", "  always #5 clk = ~clk;\nendmodule")
SERIAL = """module bump(input clk, input rst, output done);
  reg [15:0] word;
  always @(posedge clk)
    if (rst) word <= 16'h4b4f;
    else word <= {word[14:0], 1'b0};
  assign done = word[15];
endmodule
"""
BUS_MODEL = """from cocotb.triggers import RisingEdge

async def receive(clk, line, count):
    data = bytearray()
    for _ in range(count):
        byte = 0
        for k in range(8):
            await RisingEdge(clk)
            byte |= bool(int(line.value)) << (7 - k)
        data.append(byte)
    return data
"""


def clocked_test(body, head="", clock=True, first=""):
    """A test module that resets the design and then runs `body`."""
    lines = "\n".join(f"    {line}" for line in body.splitlines())
    start = 'cocotb.start_soon(Clock(dut.clk, 10, "ns").start())' if clock else ""
    return f"""import cocotb
from cocotb.clock import Clock
from cocotb.triggers import *
{head}

@cocotb.test()
async def counts(dut):
    {start}
    {first}
    dut.rst.value = 1
    await ClockCycles(dut.clk, 2)
    dut.rst.value = 0
{lines}
"""


def wrapped(folder, design, test, bench=BENCH):
    return bump_project(folder, design, test, WRAPPED, **{"test/tb.v": bench})


def check(path, right, line, expected=None, wrong=None, **settings):
    """See that the failure is explained, and that its replay passes the `right` design and fails the `wrong` one."""
    judge = judge_of(path, **settings)
    found = examine(judge)
    assert found.explanation is not None, found.verdict.diagnostics
    failure = found.explanation.failures[0]
    assert line in [suspect.place.line for suspect in failure.suspects[:3]]
    assert (failure.check.file.name, failure.expected) == ("test_bump.py", expected)
    replay, _ = judge.in_verilog(None, judge.check())
    assert "Mismatches: 0 in" in replay.verdict(right.strip()).simulator_output
    assert wrong is None or replay.verdict(wrong.strip()).status == "mismatch"
    return found


@pytest.mark.parametrize("version", COCOTB_VERSIONS)
def test_a_write_to_an_output_lasts_until_the_design_drives_it(cocotb, version, tmp_path):
    cocotb(version)
    body = "dut.y.value = 0\nawait Timer(1, 'ns')\ndut.a.value = 5\nawait Timer(1, 'ns')\nassert dut.y.value == 6"
    check(bump_project(tmp_path, WRONG_BUMP, cocotb_test(body)), BUMP, 2, "6")


def test_a_write_to_a_wrappers_wire_reaches_the_register_behind_it(cocotb, tmp_path):
    cocotb()
    body = "dut.count.value = 8\ndut.done.value = 0\nawait ClockCycles(dut.clk, 3)\nassert dut.count.value == 10"
    check(wrapped(tmp_path, SKIPPING, clocked_test(body)), COUNTER, 5, "10")


@pytest.mark.parametrize("kind", ["reg", "wire"])
def test_a_write_to_what_a_wrapper_assigns_gives_way_to_its_source(cocotb, tmp_path, kind):
    cocotb()
    bench = BENCH.replace(".rst(rst)", ".rst(pin)").replace("  bump", f"  {kind} pin;\n  assign pin = rst;\n  bump")
    test = clocked_test("await ClockCycles(dut.clk, 3)\nassert dut.count.value == 2", first="dut.pin.value = 1")
    check(wrapped(tmp_path, SKIPPING, test, bench), COUNTER, 5, "2")


def test_an_output_that_stays_at_what_the_test_wrote_is_explained(cocotb, tmp_path):
    cocotb()
    body = "dut.y.value = 0\nawait Timer(1, 'ns')\ndut.a.value = 5\nawait Timer(1, 'ns')\nassert dut.y.value == 6"
    check(bump_project(tmp_path, BUMP.replace("a + 4'd1", "4'd1"), cocotb_test(body)), BUMP, 2, "6")


def test_a_write_to_a_whole_input_follows_one_to_its_bit(cocotb, tmp_path):
    cocotb("1.9.2")
    body = "dut.a[2].value = 1\nawait Timer(1, 'ns')\ndut.a.value = 3\nawait Timer(1, 'ns')\nassert dut.y.value == 4"
    check(bump_project(tmp_path, WRONG_BUMP, cocotb_test(body)), BUMP, 2, "4")


@pytest.mark.parametrize(
    ("version", "body", "expected"),
    [
        ("1.9.2", "assert dut.y.value & 15 == 4", "4"),
        ("1.9.2", "dut._log.info(f'{int(dut.y.value)}')\nassert dut.y.value == 4", "4"),
        ("2.0.1", "dut._log.info(f'{int(dut.y.value)}')\nassert dut.y.value == 4", "4"),
        ("2.1.0", "if dut.y.value[2]:\n    pass\nassert dut.y.value == 4", "4"),
        *((version, "text = f'{int(dut.y.value)}'", None) for version in COCOTB_VERSIONS),
        ("2.1.0", "assert dut.y.value.is_resolvable", None),
        ("1.9.2", "assert 'x' not in dut.y.value.binstr.lower()", None),
    ],
)
def test_an_x_that_ends_the_test_is_a_failure_of_its_read(cocotb, version, tmp_path, body, expected):
    cocotb(version)
    design = UNKNOWN_BUMP
    check(bump_project(tmp_path, design, cocotb_test(body)), BUMP, 2, expected, BUMP.replace("4'd1", "4'bz"))


def test_an_x_that_the_test_puts_up_with_is_no_failure(cocotb, tmp_path):
    cocotb()
    first = "await Timer(1, 'ns')\n    try: int(dut.count.value)\n    except ValueError: pass"
    body = "await ClockCycles(dut.clk, 3)\nassert dut.count.value == 2"
    check(wrapped(tmp_path, SKIPPING, clocked_test(body, first=first)), COUNTER, 5, "2")


@pytest.mark.parametrize(
    "body",
    [
        "same = dut.y.value == 4\nprint('good' if same else 'bad')\nassert same",
        "def require(holds): assert holds\nrequire(dut.y.value == 4)",
        "errors = []\nif dut.y.value != 4:\n    errors.append('y')\nassert not errors",
        "passed = True\nif int(dut.y.value) != 4:\n    passed = False\nassert passed",
        "bad = 0\ntry:\n    assert dut.y.value == 4\nexcept AssertionError:\n    bad += 1\nassert bad == 0",
        "if dut.y.value != 4:\n    print('odd')\nassert dut.y.value == 4",
        "assert hex(int(dut.y.value)) == '0x4'",
        "assert {'y': [int(dut.y.value)]} == {'y': [4]}",
        "assert int(dut.y.value) * 3 + 1 == 13",
        "assert all(int(dut.y.value) == want for want in [4])",
    ],
)
def test_the_expected_value_is_found_however_it_is_checked(cocotb, tmp_path, body):
    cocotb()
    check(bump_project(tmp_path, WRONG_BUMP, cocotb_test(body)), BUMP, 2, "4", BUMP.replace("4'd1", "4'd3"))


@pytest.mark.parametrize(
    "condition",
    [
        "int(dut.y.value) < 5",
        "2 <= int(dut.y.value) <= 4",
        "abs(int(dut.y.value) - 3) <= 1",
        "int(dut.y.value) in (3, 4)",
    ],
)
def test_a_range_rules_out_the_other_values_outside_it(cocotb, tmp_path, condition):
    cocotb()
    path = bump_project(tmp_path, WRONG_BUMP, cocotb_test(f"assert {condition}"))
    check(path, BUMP, 2, None, BUMP.replace("4'd1", "4'd3"))


@pytest.mark.parametrize(
    ("version", "condition"),
    [
        ("1.9.2", "dut.inner.history[1].value == 2"),
        ("2.1.0", "dut.inner.history[1].value == 2"),
        ("1.9.2", "sorted([2, 3]) == [int(word) for word in dut.inner.history.value][::-1]"),
        ("2.1.0", "[3, 2] == [int(word) for word in dut.inner.history.value]"),
    ],
)
def test_a_check_of_an_internal_signal_is_explained(cocotb, version, tmp_path, condition):
    cocotb(version)
    path = wrapped(tmp_path, SKIPPING, clocked_test(f"await ClockCycles(dut.clk, 5)\nassert {condition}"))
    judge = judge_of(path)
    failure = examine(judge).explanation.failures[0]
    assert ("history" in failure.message, failure.suspects[0].place.line) == (True, 5)
    assert judge.in_verilog(None, judge.check())[0].verdict(COUNTER.strip()).passed


@pytest.mark.parametrize("version", COCOTB_VERSIONS)
def test_a_wait_that_times_out_is_explained_with_a_clock_made_in_verilog(cocotb, version, tmp_path):
    cocotb(version)
    test = clocked_test("await with_timeout(RisingEdge(dut.done), 200, 'ns')", clock=False)
    found = check(wrapped(tmp_path, SKIPPING, test, TICKING), COUNTER, 5, None, COUNTER.replace("+ 1", "+ 4"))
    assert found.explanation.failures[0].output == "inner.done"


def test_a_wait_for_ever_is_explained_and_repaired_with_a_clock_made_in_verilog(cocotb, tmp_path):
    cocotb()
    path = wrapped(tmp_path, SKIPPING, clocked_test("await RisingEdge(dut.done)", clock=False), TICKING)
    judge = judge_of(path, simulate_seconds=10)
    explanation = examine(judge).explanation
    assert explanation.failures[0].message.startswith("The test hangs: it waits for inner.done, which is still 0")
    assert next(repairs(judge, explanation, 200)).patch


@pytest.mark.parametrize(
    "wait", ["while not dut.done.value:\n    await RisingEdge(dut.clk)", "await RisingEdge(dut.done)"]
)
def test_a_fix_may_change_when_the_last_handshake_ends(cocotb, tmp_path, wait):
    cocotb()
    body = f"await RisingEdge(dut.clk)\n{wait}\nassert dut.done.value == 1\nawait FallingEdge(dut.clk)\nassert int(dut.count.value) >= 5"
    check(wrapped(tmp_path, COUNTER.replace("== 5", "== 2"), clocked_test(body)), COUNTER, 8)


def test_a_failure_with_an_expected_value_is_preferred_to_an_earlier_one_without(cocotb, tmp_path):
    cocotb()
    first = cocotb_test("seen = set()\nseen.add(int(dut.y.value))\nassert 4 in seen")
    check(bump_project(tmp_path, WRONG_BUMP, first + cocotb_test().replace("adds_one", "again")), BUMP, 2, "4")


def test_a_fix_may_change_a_polled_value_that_never_decided_anything(cocotb, tmp_path):
    cocotb()
    body = """for _ in range(3):
    await RisingEdge(dut.clk)
    if dut.count.value == 15:
        break
assert dut.done.value == 0
await RisingEdge(dut.clk)
assert dut.count.value == 3"""
    check(wrapped(tmp_path, SKIPPING, clocked_test(body)), COUNTER, 5, "3")


@pytest.mark.parametrize(
    "condition", ["data == b'KO'", "data.decode() == 'KO'", "int.from_bytes(data, 'big') == 0x4B4F"]
)
def test_bytes_are_followed_through_an_installed_bus_model(cocotb, tmp_path, condition):
    environment, own = cocotb(), tmp_path / "chip" / ".venv"
    (packages,) = environment.glob("lib/python*/site-packages")
    subprocess.run([environment / "bin/python", "-m", "venv", "--without-pip", own], check=True)
    config = (environment / "bin/cocotb-config").read_text().partition("\n")[2]
    write(own / "bin", {"cocotb-config": f"#!{own}/bin/python\n{config}"}).chmod(0o755)
    write(
        own / packages.relative_to(environment), {"shared.pth": str(packages), "cocotbext/line/__init__.py": BUS_MODEL}
    )
    test = clocked_test(
        f"data = await receive(dut.clk, dut.done, 2)\nassert {condition}", "from cocotbext.line import *"
    )
    path = bump_project(tmp_path / "chip", SERIAL.replace("4b4f", "4b4e"), test)
    check(path, SERIAL, 4, "1", SERIAL.replace("4b4f", "4b4d"))


def test_a_test_that_depends_on_types_is_recorded_without_following_values(cocotb, tmp_path):
    cocotb()
    body = "{int: 0}[type(int(dut.y.value))]\nassert dut.y.value == 4"
    check(bump_project(tmp_path, WRONG_BUMP, cocotb_test(body)), BUMP, 2)


@pytest.mark.parametrize(
    ("design", "body", "reason"),
    [
        (BUMP, "assert 1 + 1 == 3", "reads no signal"),
        (WRONG_BUMP.replace("output", "input [3:0] b [0:1], output"), "assert dut.y.value == 4", "array as a port"),
    ],
)
def test_a_failure_with_no_replay_keeps_its_verdict_and_says_why(cocotb, tmp_path, design, body, reason):
    cocotb()
    found = examine(judge_of(bump_project(tmp_path, design, cocotb_test(body))))
    (note,) = (one for one in found.verdict.diagnostics if one.code == "not-traced")
    assert (found.verdict.summary, note.severity) == ("fails 1 of 1 test", "information")
    assert reason in note.message


def test_a_candidate_that_hangs_gets_little_time_where_the_recording_ends_early(cocotb, tmp_path):
    cocotb()
    body = "await RisingEdge(dut.done)\nassert {5: True}[int(dut.count.value)]"
    judge = judge_of(wrapped(tmp_path, COUNTER.replace("== 5", "== 2"), clocked_test(body)), simulate_seconds=60)
    assert judge.check().status == "mismatch"
    verdict = judge.verdict(SKIPPING.strip())
    assert (verdict.status, verdict.seconds < 30) == ("timeout", True)


@pytest.mark.parametrize("version", COCOTB_VERSIONS)
def test_idle_cycles_take_one_row_of_the_replay(cocotb, version, tmp_path):
    cocotb(version)
    body = "await ClockCycles(dut.clk, 2004)\nassert dut.count.value == 2003 % 16"
    path = wrapped(tmp_path, SKIPPING, clocked_test(body))
    check(path, COUNTER, 5, "3", COUNTER.replace("+ 1", "+ 3"))
    judge = judge_of(path)
    assert judge.in_verilog(None, judge.check())[0].project.data[-1].path.read_text().count("\n") < 20
