"""Screening edits behind switches gives what the judge gives for each edit alone."""

import pytest
from support.projects import judge_of, write

from autochip_lsp.cancel import Cancel
from autochip_lsp.judge.batch.selector import Edit, SelectorScreen
from autochip_lsp.simulators import fork_server
from autochip_lsp.text import edits
from autochip_lsp.text.edits import TextEdit

pytestmark = pytest.mark.icarus
# `value` and `on` are also natural names for what a switch declares.
DESIGN = """module pass_on (input [7:0] a, output [7:0] y); assign y = a; endmodule
module m (input clk, input on, input [1:0] op, input [7:0] value, output reg [8:0] y, output reg done);
    wire [7:0] passed;
    wire [8:0] twice = value + value;
    pass_on inner (.a(value), .y(passed));
    localparam ONE = 1;
    always @(posedge clk) begin
        done <= on;
        if (on)
            case (op)
                0: y <= twice;
                1: y <= passed + ONE;
                2: y <= value - 8'd2;
                3: y <= 0;
            endcase
    end
endmodule
"""
# It prints nothing, and reads its stimulus from a file, whose position every fork shares.
BENCH = """module tb;
    reg clk = 0, on = 0; reg [1:0] op; reg [7:0] value; wire [8:0] y; wire done; integer file, got, n, errors = 0;
    m dut (.*);
    always #5 clk = ~clk;
    initial begin
        file = $fopen("values.txt", "r");
        for (n = 0; n < 12; n = n + 1) begin
            got = $fscanf(file, "%d", value); op = n / 4; on = 1;
            @(negedge clk) wait (done);
            if (y !== (op == 0 ? 2 * value : value + op)) errors = errors + 1;
        end
        if (errors) $fatal(1);
        $finish;
    end
endmodule
"""
CURE = ("value - 8'd2", "value + 8'd2")
RESULTS = {
    CURE: "clean",
    ("value - 8'd2", "value + 8'd2 * (value != 200)"): "later",
    ("value - 8'd2", "value - 8'd3"): "same",
    ("= value + value", "= value << 1"): "inert",
    ("= value + value", "= {value + value}"): "earlier",
    (".a(value)", ".a(~value)"): "earlier",
    ("done <= on", "done <= 0"): "earlier",
    ("if (on)", "if (on && op != 1)"): "earlier",
    ("1: y", "3: y"): "earlier",
    ("3: y <= 0", "3: y <= 1"): "inert",
    ("ONE = 1", "ONE = 2"): "earlier",
    ("passed + ONE", "nothing + ONE"): "broken",
}


@pytest.mark.parametrize("forks", [True, False])
def test_each_edit_gets_its_own_result(tmp_path, tool, forks):
    tool("cc")
    values = "".join(f"{value}{' ' * 2000}\n" for value in (1, 200, 3, 4, 5, 6, 7, 8, 9, 10, 200, 12))
    judge = judge_of(write(tmp_path, {"m.v": DESIGN, "m_tb.v": BENCH, "values.txt": values}), "m")
    assert fork_server.can_fork(judge.simulator)
    screen, cancel = SelectorScreen(judge, judge.check()), Cancel()
    screen.forks = forks
    assert screen.survey({}, 10, cancel)
    source, variants = screen.sources[judge.project.design.path], {}
    for old, new in RESULTS:
        (edit,) = edits.between(DESIGN, DESIGN.replace(old, new))
        variants[old, new] = Edit(source, (TextEdit(edit.start, edit.end, edit.text),))
    placed = [edit for edit in variants.values() if screen.place(edit)]
    assert len(placed) == len(RESULTS) - 1
    screen.probe(placed, cancel)
    assert variants[CURE].first > 80
    results = screen.run([edit for edit in placed if edit.first is not None], 0, cancel)
    for edit in (edit for edit in variants.values() if not edit.placed):
        results |= screen.run([edit], 0, cancel)
    assert {key: results[edit].result if edit in results else "inert" for key, edit in variants.items()} == RESULTS
    assert screen.forks == forks


def test_prints_count_as_progress_after_one_at_time_zero(tmp_path):
    bench = """module tb; reg a = 0; wire y; m dut (a, y);
        initial begin $display("start"); repeat (3) #10 $display("on"); #10 if (y !== 1) $fatal(1); $finish; end
        endmodule"""
    design = "module m (input a, output y); assign y = a; endmodule"
    judge = judge_of(write(tmp_path, {"m.v": design, "m_tb.v": bench}))
    screen = SelectorScreen(judge, judge.check())
    assert screen.survey({}, 10, Cancel())
    assert screen.baseline.progress.steps >= 4 and screen.baseline.gap == 32
