"""An explanation can be matched with what the testbench printed."""

from support.projects import judge_of, write

from autochip_lsp.api.check import examine

DESIGN = "module flip (input [7:0] a, output [7:0] y);\nassign y = a ^ 8'h11 ^ (a >> 3);\nendmodule"
TESTBENCH = """module flip_tb; reg [7:0] a = 0; wire [7:0] y; flip dut (a, y);
initial begin #1 if (y !== 8'hfc) $display("FAIL: y %h, expected fc", y); $finish; end endmodule"""


def test_decimals_are_given_in_the_testbenchs_hex_too(tmp_path):
    found = examine(judge_of(write(tmp_path, {"flip.v": DESIGN, "flip_tb.v": TESTBENCH}))).verdict.diagnostics
    assert "y is 17, expected 252" in found[0].message and found[0].message.endswith("In hex: 11, expected fc.")
