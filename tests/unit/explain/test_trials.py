"""Edits that are tried on the whole test, in the native kernel and in Python's."""

import pytest
from support.projects import judge_of, write

from autochip_lsp.cancel import Cancel
from autochip_lsp.explain import explain
from autochip_lsp.explain.whole_run import native_lab
from autochip_lsp.explain.whole_run.locate import locate, program_of
from autochip_lsp.repair.design_repair import repairs

pytestmark = pytest.mark.icarus

BANK = """module bank (input clk, rst_n, input [7:0] op, input [31:0] data, output reg [31:0] out);
  localparam LOAD = 8'h5b;
  localparam NAME = 32'h62616e6b;
  localparam HIGH = 8;
  reg [31:0] held;
  wire [7:0] low, high;
  stage #(8) first (clk, held[7:0], 8'd0, low);
  stage #(4) second (clk, held[HIGH + 3:HIGH], 4'd0, high[3:0]);
  always @(posedge clk or negedge rst_n)
    if (!rst_n) held <= 0;
    else if (op == LOAD) held <= data;
  always @* begin
    out = 0;
    case (op)
      8'h10, 8'he7: out = held;
      8'h11: out = NAME;
      8'h12: out = {high[3:0], low};
    endcase
  end
endmodule
"""
STAGE = """module stage #(parameter W = 1) (input clk, input [W-1:0] d, spare, output reg [W-1:0] q);
  always @(posedge clk)
    q <= d;
endmodule
"""
BENCH = """module bank_tb;
  reg clk = 0, rst_n = 0; reg [7:0] op = 0; reg [31:0] data; wire [31:0] out; string name;
  bank dut (clk, rst_n, op, data, out);
  always #5 clk = ~clk;
  task expect_out(input [7:0] code, input [31:0] wanted); begin
    op = code; #1 $sformat(name, "read of %h", code);
    if (out === wanted) $display("✓ %s is right", name); else $display("✗ FAIL: %s → %h", name, out);
  end endtask
  task load(input [31:0] value); begin @(negedge clk) #1 op = 8'h5b; data = value; @(posedge clk) #1; end endtask
  initial begin
    #12 rst_n = 1;
    load(32'h1234abcd); expect_out(8'h10, 32'h1234abcd); expect_out(8'he7, 32'h1234abcd);
    expect_out(8'h11, 32'h62616e6b); #20 expect_out(8'h12, 32'hbcd);
    load(32'h0f0f5a96); expect_out(8'h10, 32'h0f0f5a96); #20 expect_out(8'h12, 32'ha96);
    expect_out(8'h5a, 0); op = 8'h5a; data = 7; #20 op = 8'hff; #20 expect_out(8'he7, 32'h0f0f5a96);
    expect_out(8'hff, 0); expect_out(8'h5b, 0);
    @(negedge clk) op = 8'h10; rst_n = 0; #1 expect_out(8'h10, 0);
    $display("Last step PASSED: no reset error"); $finish;
    $display("FAIL: never ended");
  end
endmodule
"""
OF_VALUES = [("8'h5b;", "8'hc4;", 2), ("32'h62616e6b", "32'h76312e30", 3), ("8'h10, 8'he7:", "8'h10:", 15)]
OF_EVENTS = [("(posedge clk or", "(negedge clk or", 9), (" or negedge rst_n", "", 9)]


def bank(folder, right, wrong):
    files = {"bank.v": BANK.replace(right, wrong), "stage.v": STAGE.replace(right, wrong), "bank_tb.sv": BENCH}
    return judge_of(write(folder, files))


def cured_lines(judge):
    project = judge.project
    located = locate(project, program_of(project, project.files(), Cancel()), judge.check(), 60_000_000, Cancel())
    statements = (located.program.circuit.statements[number] for number in located.findings.cured)
    return {(one.path.name, project.texts[one.path].count("\n", 0, one.start) + 1) for one in statements}


@pytest.mark.parametrize(("right", "wrong", "line"), OF_VALUES + OF_EVENTS)
def test_the_edit_that_undoes_a_fault_is_seen_to_pass(tmp_path, right, wrong, line):
    assert ("bank.v", line) in cured_lines(bank(tmp_path, right, wrong))


def test_without_a_compiler_edits_are_tried_in_python(tmp_path, monkeypatch):
    monkeypatch.setattr(native_lab, "can_run", lambda model: False)
    assert ("bank.v", 2) in cured_lines(bank(tmp_path, *OF_VALUES[0][:2]))


def test_an_edit_is_made_in_instances_of_different_widths_at_once(tmp_path):
    assert ("stage.v", 3) in cured_lines(bank(tmp_path, "q <= d;", "q <= spare;"))


def test_a_parameter_in_a_range_shares_the_suspicion_of_the_line_that_uses_it(tmp_path):
    judge = bank(tmp_path, "HIGH = 8", "HIGH = 9")
    assert 4 in [one.place.line for one in explain(judge, None, judge.check()).failures[0].suspects[:3]]


@pytest.mark.parametrize(("right", "wrong"), [case[:2] for case in OF_VALUES])
def test_a_constant_that_no_rule_could_guess_is_repaired(tmp_path, right, wrong):
    judge = bank(tmp_path, right, wrong)
    found = next(repairs(judge, explain(judge, None, judge.check()), 60))
    assert list(found.patch.values()) == [BANK]


def test_a_memory_of_millions_of_words_is_not_gone_through_word_by_word(tmp_path):
    memory = "reg [7:0] deep [0:(1 << 22) - 1]; wire [7:0] word = deep[op];\n  wire [7:0] low"
    files = {"bank.v": BANK.replace("wire [7:0] low", memory).replace("8'h5b;", "8'hc4;"), "stage.v": STAGE}
    assert ("bank.v", 2) in cured_lines(judge_of(write(tmp_path, files | {"bank_tb.sv": BENCH})))
