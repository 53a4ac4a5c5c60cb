"""Repair of a whole design, on real Icarus."""

import pytest
from support.projects import judge_of, write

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
