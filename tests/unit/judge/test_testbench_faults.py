"""A failure that the testbench causes is laid at its line, and stops a search before it spends."""

import pytest
from support.projects import judge_of, write

from autochip_lsp.api.check import examine

pytestmark = pytest.mark.icarus
FLOP = "module flop (input clk, input dataIn, output reg q);\n  always @(posedge clk) q <= dataIn;\nendmodule\n"
ROM = 'module rom (input [1:0] a, output [7:0] y);\n  reg [7:0] m [0:3];\n  initial $readmemh("m.hex", m);\n  assign y = m[a];\nendmodule'
INVERTER = "module inv (input a, output y);\n  assign y = ~a;\nendmodule"
END = 'if (n) $display("FAIL"); else $display("PASS"); $finish;'


def bench(members, steps):
    return f"module tb;\n  integer n = 0, i; {members}\n  initial begin\n    {steps}\n    {END}\n  end\nendmodule\n"


def flop(steps, wire="d", design=FLOP):
    members = f"reg clk = 0, d = 0, datain = 0; wire q; flop u (clk, {wire}, q); always #5 clk = ~clk;"
    return {"flop.v": design, "flop_tb.v": bench(members, steps)}


def rom(words, design=ROM):
    steps = "for (i = 0; i < 4; i++) begin a = i; #1 if (y !== i * i) n++; end"
    return {"rom.v": design, "rom_tb.v": bench("reg [1:0] a; wire [7:0] y; rom u (a, y);", steps), "m.hex": words}


def inverter(steps, members=""):
    return {"inv.v": INVERTER, "inv_tb.v": bench(f"reg a; wire y; inv u (a, y); {members}", steps)}


FAULTS = {
    "a typo": (flop("datain = 1; #12 if (q !== 1) n++;", "dataIn"), "floating-input", "flop_tb.v:2", "`datain`"),
    "an input with no value": (inverter("#1 if (y !== 1) n++;"), "floating-input", "inv_tb.v:2", "`a`"),
    "stimulus on the edge": (
        flop("@(posedge clk) d = 1; #1 if (q !== 0) n++; #4 d = 0; #5 d = 1; #1 if (q !== 0) n++;"),
        "testbench-race",
        "flop_tb.v:4",
        "race",
    ),
    "a check with no delay": (
        inverter("#1 a = 0; if (y !== 1) n++;")
        | {"inv.v": INVERTER.replace("output y", "output reg y").replace("assign", "always @*")},
        "testbench-race",
        "inv_tb.v:4",
        "race",
    ),
    "a short file": (rom("0 1"), "short-data", "rom.v:3", "m.hex is too short"),
    "a stray letter in a file": (rom("0 1 4 g"), "missing-data", "rom.v:3", "digits alone"),
    "an unknown task": (
        inverter("a = 0; $frobnicate; #1 if (y !== 1) n++;"),
        "unknown-task",
        "inv_tb.v:4",
        "$frobnicate",
    ),
    "a task with the wrong arguments": (
        inverter('a = 0; #1 if (y !== 1) $fatal("wrong");'),
        "unknown-task",
        "inv_tb.v:4",
        "finish number",
    ),
    "a file that is not there": (
        inverter(
            'i = $fopen("v.txt", "r"); if (!i) begin $display("ERROR: no vectors"); $finish; end a = 0; #1 if (y !== 1) n++;'
        ),
        "testbench-setup",
        "inv_tb.v:4",
        "no vectors",
    ),
    "a counter that starts as X": (
        inverter(
            'a = 0; #1 if (y !== 1) bad++; if (bad == 0) $display("PASS"); else $display("FAIL");', "integer bad;"
        ),
        "unset-counter",
        "inv_tb.v:4",
        "Set it to 0",
    ),
}


@pytest.mark.parametrize("name", FAULTS)
def test_the_testbench_is_blamed_on_its_line(tmp_path, name):
    files, code, where, said = FAULTS[name]
    judge = judge_of(write(tmp_path, files))
    first = judge.check().diagnostics[0]
    assert (judge.check().status, first.code, f"{first.place.file.name}:{first.place.line}") == (
        "testbench-error",
        code,
        where,
    )
    assert said in first.message and judge.obstacle() is not None


@pytest.mark.parametrize(
    "files",
    [
        flop(
            "@(posedge clk) d <= 1; @(posedge clk); @(posedge clk) if (q !== 1) n++;",
            design=FLOP.replace("q <= dataIn", "{q, r} <= {r, dataIn}").replace("  always", "  reg r; always"),
        ),
        rom("0 1", ROM.replace("m[a]", "8'bx")),
        rom("0 2"),
    ],
    ids=["a cycle late", "X beside a short file", "a wrong word before the missing ones"],
)
def test_a_bug_is_not_excused(tmp_path, files):
    assert judge_of(write(tmp_path, files)).check().status == "mismatch"


@pytest.mark.parametrize(("declared", "status"), [("integer cycle;", "no-verdict"), ("wire cycle = y;", "mismatch")])
def test_a_check_behind_a_variable_that_is_never_set_does_not_blame_the_design(tmp_path, declared, status):
    verdict = judge_of(write(tmp_path, inverter("a = 1; #1 if (cycle > 0) if (y !== !a) n++;", declared))).check()
    assert (verdict.status, "`cycle`" in verdict.diagnostics[0].message) == (status, status == "no-verdict")


def test_a_slow_fail_pattern_hangs_nothing(tmp_path):
    steps = 'a = 1; #1 if (y !== 1) $display("FAIL"); if (y === 1\'bz) $display("the stimulus generator has left the input floating unexpectedly!");'
    files = inverter(steps) | {"inv.v": "// @fail ^(\\w+\\s?)+ broke$\n" + INVERTER}
    assert examine(judge_of(write(tmp_path, files))).verdict.status == "mismatch"
