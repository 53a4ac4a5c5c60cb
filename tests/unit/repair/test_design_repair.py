"""Repair of a whole design, on real Icarus."""

import threading

import pytest
from support.projects import judge_of, write

from autochip_lsp.cancel import Cancel, Cancelled
from autochip_lsp.explain import explain
from autochip_lsp.repair.design_repair import repairs

pytestmark = pytest.mark.icarus
PATIENCE = 120
TOP = """module top (input clk, input [7:0] a, output [7:0] y);
    wire [7:0] next;
    reg [7:0] held;
    bump inner (.a(a), .y(next));
    always @(posedge clk) held <= next;
    assign y = held;
endmodule
"""
BUMP = "module bump (input [7:0] a, output [7:0] y);\n    assign y = a + 8'd3;\nendmodule\n"
BENCH = """module tb;
    reg clk = 0; reg [7:0] a = 0; wire [7:0] y; integer n, errors = 0;
    top dut (clk, a, y);
    initial begin
        for (n = 0; n < 40; n = n + 1) begin
            a = $random; #1 clk = 1; #1 clk = 0;
            if (y !== a + 8'd3) begin errors = errors + 1; $display("FAIL: got %0d", y); end
        end
        if (errors == 0) $display("PASS");
        $finish;
    end
endmodule
"""


def first_repair(judge):
    return next(repairs(judge, explain(judge, None, judge.check()), PATIENCE))


def test_a_submodule_in_another_file_is_repaired(tmp_path):
    top = write(tmp_path, {"top.v": TOP, "bump.v": BUMP.replace("+", "-"), "top_tb.v": BENCH})
    repair = first_repair(judge_of(top))
    assert (dict(repair.patch), repair.module, repair.stimulus) == ({top.with_name("bump.v"): BUMP}, "bump", "fresh")
    assert repair.verdict.passed


def test_a_repair_may_quiet_a_flag_that_only_the_bug_raised(tmp_path):
    top = TOP.replace("output [7:0] y);", "output [7:0] y, output wrong);", 1)
    top = top.replace("endmodule", "    assign wrong = clk && held != a + 8'd3 && held == a - 8'd3;\nendmodule")
    bench = BENCH.replace("(clk, a, y)", "(.clk, .a, .y, .wrong())")
    path = write(tmp_path, {"top.v": top, "bump.v": BUMP.replace("+", "-"), "top_tb.v": bench})
    assert first_repair(judge_of(path)).patch == {path.with_name("bump.v"): BUMP}


def test_a_function_of_a_package_is_repaired(tmp_path):
    package = "package steps;\n    function [7:0] next(input [7:0] x); next = x + 8'd3; endfunction\nendpackage\n"
    bump = BUMP.replace("assign y = a + 8'd3", "import steps::*; assign y = next(a)")
    files = {"top.sv": TOP, "bump.sv": bump, "steps.sv": package.replace("+", "-"), "top_tb.sv": BENCH}
    top = write(tmp_path, files)
    assert first_repair(judge_of(top)).patch == {top.with_name("steps.sv"): package}


DEFINES = "`define OP_TURN 3'b100\n`define OP_MIX 3'b001\n`define OP_HOLD 3'b111\n"
CORE = """`include "defines.vh"
module core #(parameter STEPS = 5) (input clk, input start, input [2:0] op, input [15:0] a, output [15:0] y, output reg done);
    reg [15:0] word_reg, word_new;
    reg [$clog2(STEPS)-1:0] step;
    wire [15:0] turned;
    function [15:0] twice(input [15:0] x); twice = x << 1; endfunction
    function [15:0] thrice(input [15:0] x); thrice = x + (x << 1); endfunction
    turn turner (.word(word_reg), .turned(turned));
    assign y = word_reg;
    always @* case (op)
        `OP_TURN: word_new = turned;
        `OP_MIX: word_new = thrice(word_reg) ^ 16'h5a3c;
        default: word_new = word_reg;
    endcase
    always @(posedge clk)
        if (start) begin
            word_reg <= a;
            step <= 0;
            done <= 0;
        end else if (!done) begin
            word_reg <= word_new;
            step <= step + 1'b1;
            done <= step == STEPS - 1;
        end
endmodule
module turn (input [15:0] word, output [15:0] turned);
    assign turned = {word[10:0], word[15:11]};
endmodule
"""
CORE_BENCH = """module tb;
    reg clk = 0, start = 0; reg [2:0] op; reg [15:0] a, want; wire [15:0] y; wire done; integer n, errors = 0;
    core dut (.*);
    always #5 clk = ~clk;
    initial #100000 $fatal(1, "timeout");
    initial begin
        for (n = 0; n < 24; n = n + 1) begin
            @(negedge clk) start = 1; op = n / 3; a = $random; want = a;
            repeat (5) want = op == 4 ? {want[10:0], want[15:11]} : op == 1 ? 3 * want ^ 16'h5a3c : want;
            @(negedge clk) start = 0;
            wait (done) #1 if (y !== want) errors = errors + 1;
        end
        if (errors) $display("FAIL"); else $display("PASS");
        $finish;
    end
endmodule
"""


def core(folder, mistakes):
    files = {"core.v": CORE, "defines.vh": DEFINES, "core_tb.v": CORE_BENCH}
    for right, wrong in mistakes.items():
        assert right in CORE + DEFINES
        files = {name: text if "_tb" in name else text.replace(right, wrong) for name, text in files.items()}
    # With two workers, which of two equivalent edits is found first depends on the machine's load.
    return judge_of(write(folder, files), "core", **({"jobs": 1} if len(mistakes) > 1 else {}))


@pytest.mark.parametrize(
    "mistakes",
    [
        {"3'b100": "3'b010"},
        {"STEPS = 5": "STEPS = 6"},
        {".word(word_reg)": ".word(a)"},
        {"= thrice(": "= twice("},
        {"word[10:0], word[15:11]": "word[8:0], word[15:9]"},
        {"            step <= step + 1'b1;\n": ""},
        {"5a3c": "5a3d", "word_new = turned": "word_new = ~turned"},
    ],
    ids=["macro", "parameter", "connection", "function", "rotation", "hang", "two"],
)
def test_mistakes_of_larger_designs_are_repaired(tmp_path, mistakes):
    judge = core(tmp_path, mistakes)
    repair = next(repairs(judge, explain(judge, None, judge.check(), quick=True), 600))
    texts = {path.name: text for path, text in {**judge.project.texts, **repair.patch}.items()}
    assert len(repair.steps) == len(mistakes) and texts["defines.vh"] == DEFINES
    # One constant may be corrected where it is defined or where it is used.
    assert sorted(texts["core.v"].split()) == sorted(CORE.split()) or "STEPS" in repair.steps[0]


def test_cancel_ends_the_search(tmp_path):
    judge, cancel = core(tmp_path, {"thrice(word_reg)": "word_reg * word_reg"}), Cancel()
    judge.check()
    threading.Timer(0.5, cancel.set).start()
    with pytest.raises(Cancelled):
        list(repairs(judge, None, 600, cancel))
    assert list(repairs(judge, None, 0.2)) == []


def test_a_forgotten_reset_is_not_fixed_with_an_initial_value(tmp_path):
    design = """module m (input clk, rst, en, output reg on, output reg [3:0] q);
    always @(posedge clk)
        if (rst) begin
            on <= 1'b0;
        end else begin
            on <= en;
            q <= q + en;
        end
endmodule
"""
    bench = """module tb; reg clk = 0, rst = 1, en = 1; wire on; wire [3:0] q; m dut (.*); always #1 clk = ~clk;
        initial begin #4 rst = 0; #6 if (q !== 3) $fatal(1); $display("PASS"); $finish; end endmodule"""
    repair = first_repair(judge_of(write(tmp_path, {"m.v": design, "m_tb.v": bench})))
    assert repair.steps == ("`q` is reset to `4'd0` (line 4)",)
