"""Screening edits behind switches gives what the judge gives for each edit alone."""

from dataclasses import replace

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
    assert screen.baseline.progress.steps >= 4 and screen.baseline.progress.longest_gap == 10


def screened(folder, design, bench, changes, **settings):
    """Return the screen, and each change as an edit that has been placed and probed."""
    judge = judge_of(write(folder, {"m.v": design, "m_tb.v": bench}), **settings)
    screen = SelectorScreen(judge, judge.check())
    assert screen.survey({}, 10, Cancel())
    source = screen.sources[judge.project.design.path]
    variants = [Edit(source, (TextEdit(at := design.index(old), at + len(old), new),)) for old, new in changes]
    assert all(map(screen.place, variants))
    screen.probe(variants, Cancel())
    return screen, variants


def results(screen, variants):
    found = screen.run(variants, 0, Cancel())
    return [found[edit].result for edit in variants]


def test_a_variant_that_loops_spoils_no_other_and_a_wide_new_operand_wakes_its_block(tmp_path, tool):
    tool("cc")
    design = """module m (input [7:0] a, zeta, output reg [7:0] p, q);
        always @* begin p = 0; p = a + 1; end
        always @* begin q = 0; q = p + a; end
        endmodule"""
    bench = """module tb; reg [7:0] a = 1, zeta = 1; wire [7:0] p, q; m dut (.*);
        initial begin #5 a = 2; zeta = 2; #5 zeta = 130; #5 if (q !== 133) $fatal(1); $finish; end endmodule"""
    screen, variants = screened(tmp_path, design, bench, [("a + 1", "q + 1"), ("p + a", "p + zeta")])
    assert [result == "clean" for result in results(screen, variants)] == [False, True]


SLOW = """module m (input clk, output reg [19:0] n = 0, output [19:0] y, output done);
    always @(posedge clk) n <= n + 1;
    assign y = n == 150000 ? 0 : n;
    assign done = n == 20'd50 && n == 20'd51;
    endmodule"""
SLOW_HEAD = "module tb; reg clk = 0; wire [19:0] n, y; wire done; m dut (.*); always #1 clk = ~clk;"


def test_a_monitor_that_prints_in_each_cycle_of_a_hang_is_no_progress(tmp_path, tool):
    tool("cc")
    bench = f"""{SLOW_HEAD} always @(posedge clk) $display("n is %0d", n);
        initial begin wait (done); if (y !== 50) $fatal(1); $finish; end endmodule"""
    screen, variants = screened(tmp_path, SLOW, bench, [("&&", "||"), ("20'd51", "20'd52")], simulate_seconds=3)
    assert screen.baseline.progress.steps <= 101 and variants[1].first is None
    assert results(screen, variants[:1]) == ["clean"]


def test_in_a_long_test_an_edit_is_first_switched_on_just_before_the_failure(tmp_path, tool):
    tool("cc")
    bench = f"{SLOW_HEAD} initial begin repeat (150010) @(negedge clk) if (y !== n) $fatal(1); $finish; end endmodule"
    changes = [("150000", "150020"), ("150000", "5"), (": n", ": n + 1")]
    screen, variants = screened(tmp_path, SLOW, bench, changes)
    assert list(map(screen.gains_by_late_start, variants)) == [False, True, True]
    assert results(screen, variants[1:]) == ["earlier", "earlier"]
    assert results(screen, [replace(variants[1], late=True)]) == ["clean"]


def test_a_variant_gets_all_the_time_of_a_test_that_checks_only_at_its_end(tmp_path, tool):
    tool("cc")
    bench = f'{SLOW_HEAD} initial begin #300000 wait (n); if (y !== n) $display("FAIL"); else $display("PASS"); $finish; end endmodule'
    screen, variants = screened(tmp_path, SLOW, bench, [("? 0", "? n")])
    assert screen.baseline.gap > screen.baseline.end and results(screen, variants) == ["clean"]


def test_a_wider_signal_at_a_port_is_not_cut_to_the_width_of_a_switch(tmp_path):
    values = "".join(f"{value}\n" for value in range(12))
    design = DESIGN.replace(".a(value)", ".a(on)")
    judge = judge_of(write(tmp_path, {"m.v": design, "m_tb.v": BENCH, "values.txt": values}), "m")
    screen, at = SelectorScreen(judge, judge.check()), design.index(".a(on)") + 3
    assert screen.survey({}, 10, Cancel())
    edit = Edit(screen.sources[judge.project.design.path], (TextEdit(at, at + 2, "value"),))
    assert not screen.place(edit) and results(screen, [edit]) == ["later"]
