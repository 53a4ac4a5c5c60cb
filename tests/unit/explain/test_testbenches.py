"""The first failure is found, with its expected value, however the testbench is written."""

import pytest
from support.projects import judge_of, write

from autochip_lsp.explain import explain, write_vcd
from autochip_lsp.judge import Judge

pytestmark = pytest.mark.icarus

FAULTY = "2'd2: y = a + 4'd3;"
DESIGN = f"""// Adds op to a.
module bump (input [1:0] op, input [3:0] a, output reg [3:0] y, output zero);
    always @* case (op)
        2'd0: y = a;
        2'd1: y = a + 4'd1;
        {FAULTY}
        default: y = a + 4'd3;
    endcase
    assign zero = a == 0;
endmodule
"""
INSTANCE = "bump dut (.op(op), .a(a), .y(y), .zero(zero));"


def bench(check, items="", instance=INSTANCE, above=""):
    return f"""{above}
module tb;
    reg [1:0] op; reg [3:0] a, want; wire [3:0] y; wire zero; integer i, errors = 0;
    {instance}
    {items}
    initial begin
        for (i = 0; i < 12; i = i + 1) begin
            op = i; a = i + 3; want = a + op;
            #10;
            {check}
        end
        if (errors == 0) $display("PASS"); else $display("FAIL");
        $finish;
    end
endmodule
"""


def explained(folder, files, **settings):
    judge = judge_of(write(folder, files), **settings)
    assert judge.check().status == "mismatch", judge.check().diagnostics
    return explain(judge, None, judge.check())


PLAIN = "if (y !== want) errors = errors + 1;"
STYLES = {
    "variable": bench(PLAIN),
    "expression": bench("if (a + op != y) errors++;"),
    "array": bench("wants[i] = want; if (y == wants[i]) ; else errors++;", "reg [3:0] wants [0:11];"),
    "conditional operator": bench("errors = (y == want && zero == 0) ? errors : errors + 1;"),
    "flag": bench("errors = errors | (want != y);"),
    "assertion": bench('assert (y === want) else $error("no");'),
    "concatenation": bench("if (both !== {1'b0, want}) errors++;", "wire [4:0] both = {zero, y};"),
    "continuous": bench("if (!same) errors++;", "wire same = y === want;"),
    "hierarchical": bench("if (dut.y !== want) errors++;"),
    "ordered ports": bench(PLAIN, instance="bump dut (op, a, y, zero);"),
    "generate block": bench(PLAIN, instance=f"if (1) begin : block {INSTANCE} end"),
    "lenient": bench("if (want !== (want ^ y ^ want)) errors++;", instance="bump dut (.*);"),
    "task": bench(
        "check(y, want);", "task check(input [3:0] got, input [3:0] exp); if (got !== exp) errors++; endtask"
    ),
    "old task": bench("check(want);", "task check; input [3:0] exp; if (y !== exp) errors++; endtask"),
    "task of a condition": bench("require(y == want);", "task require(input holds); if (!holds) errors++; endtask"),
    "macro": bench("`CHECK(y, want)", above="`define CHECK(got, exp) if ((got) !== (exp)) errors = errors + 1;"),
    "scoreboard": bench(
        "look = 1; #0 look = 0; errors = board.bad;",
        "reg look = 0; scoreboard board (look, y, want);",
        above="module scoreboard (input look, input [3:0] got, exp); integer bad = 0;\n"
        'always @(posedge look) if (got !== exp) begin bad++; $display("ERROR"); end endmodule',
    ),
    "message": bench('if (y - want) begin errors++; $display("ERROR: expected %0d got %0d", want, y); end'),
    "binary message": bench('if (y ^ want) begin errors++; $display("FAIL y=%b, expected %b", y, want); end'),
    "own dump": bench(PLAIN, 'initial begin $dumpfile("own.vcd"); $dumpvars(0, tb); #5 $dumpoff; end'),
    "dangling else": bench("if (i >= 0) if (y !== want) errors++; else ; else errors = 0;"),
}


@pytest.mark.parametrize("style", STYLES)
def test_the_failure_is_found(tmp_path, style):
    (failure,) = explained(tmp_path, {"bump.v": DESIGN, "bump_tb.sv": STYLES[style]}).failures
    assert (failure.output, failure.actual, failure.expected, failure.time, failure.cycle) == ("y", "8", "7", 30, None)
    assert failure.suspects[0].text == FAULTY
    assert failure.check.file.name == "bump_tb.sv"


def test_it_says_so_where_there_is_no_expected_value(tmp_path):
    (failure,) = explained(tmp_path, {"bump.v": DESIGN, "bump_tb.sv": bench("if (y > want) errors++;")}).failures
    assert failure.message.startswith("y is 8 at t=30, where a check fails; the testbench gives no expected value")
    assert failure.suspects[0].text == FAULTY


def test_a_difference_under_a_guard_is_no_failure(tmp_path):
    testbench = bench("if (i > 3 && y !== want) errors++;")
    explanation = explained(tmp_path, {"bump.v": DESIGN, "bump_tb.sv": testbench})
    assert explanation.failures[0].time == 70
    assert 30 not in [sample.time for sample in explanation.trace.samples]


def test_the_trace_has_every_sample(tmp_path):
    trace = explained(tmp_path, {"bump.v": DESIGN, "bump_tb.sv": bench(PLAIN)}).trace
    assert (trace.complete, len(trace.samples), trace.names("input")) == (True, 12, ["op", "a"])
    assert trace.samples[2].values == {"op": "10", "a": "0101", "y": "1000", "zero": "0"}
    assert trace.samples[2].expected == {"y": "0111"}


def test_two_instances_are_told_apart(tmp_path):
    instances = f"wire [3:0] other; bump spare (2'd1, a, other, ); {INSTANCE}"
    testbench = bench(f"if (other !== a + 4'd1) errors++; {PLAIN}", instance=instances)
    (failure,) = explained(tmp_path, {"bump.v": DESIGN, "bump_tb.sv": testbench}).failures
    assert (failure.output, failure.suspects[0].text) == ("dut.y", FAULTY)


def test_a_design_deep_in_the_hierarchy(tmp_path):
    outer = """module outer (input [1:0] op, input [3:0] a, output [3:0] y);
        wire [3:0] inner; bump core (.op(op), .a(a), .y(inner), .zero());
        assign y = ~inner;
    endmodule"""
    testbench = bench("if (y !== ~want) errors++;", instance="outer dut (op, a, y);")
    design = DESIGN.replace("\nmodule", "\n// @testbench top_tb.sv\nmodule")
    explanation = explained(tmp_path, {"bump.v": design, "outer.v": outer, "top_tb.sv": testbench})
    assert (explanation.trace.module, explanation.failures[0].suspects[0].text) == ("outer", FAULTY)
    assert explanation.elsewhere is None


def test_a_late_failure_in_a_long_simulation_is_recorded_in_part(tmp_path):
    design = """// Counts.
module ticks (input clk, output reg [15:0] q = 0);
    always @(posedge clk)
        if (q == 16'd9000)
            q <= 16'd0;
        else q <= q + 16'd1;
endmodule"""
    testbench = """module tb; reg clk = 0; wire [15:0] q; integer i, errors = 0; ticks dut (clk, q);
        initial begin
            for (i = 1; i < 12000; i++) begin #1 clk = 1; #1 clk = 0; if (q !== i) errors++; end
            $display("Mismatches: %0d in %0d samples", errors, i - 1); $finish;
        end endmodule"""
    explanation = explained(tmp_path, {"ticks.v": design, "ticks_tb.sv": testbench})
    (failure,) = explanation.failures
    assert (failure.cycle, failure.mismatches, failure.samples) == (9001, 2999, 11999)
    assert {suspect.place.line for suspect in failure.suspects[:2]} == {4, 5}
    assert len(explanation.trace.samples) < 1000
    assert not explanation.trace.complete


def test_a_confined_judge_runs_nothing_that_could_write_outside(tmp_path):
    target = tmp_path / "log.txt"
    files = {"bump.v": DESIGN, "bump_tb.sv": bench(PLAIN, f'integer log; initial log = $fopen("{target}", "w");')}
    free = judge_of(write(tmp_path, files))
    verdict, confined = free.check(), Judge(free.project, free.settings, confined=True)
    target.unlink()
    assert explain(confined, None, verdict).trace.samples == ()
    assert not write_vcd(confined, None, tmp_path / "wave.vcd")
    assert not target.exists()


def test_the_whole_waveform_is_written_despite_dumpoff(tmp_path):
    judge = judge_of(write(tmp_path, {"bump.v": DESIGN, "bump_tb.sv": STYLES["own dump"]}))
    assert write_vcd(judge, None, tmp_path / "out" / "wave.vcd")
    dump = (tmp_path / "out" / "wave.vcd").read_text()
    assert "$scope module dut" in dump
    assert "#110" in dump
    assert "$dumpoff" not in dump


def test_feedback_does_not_quote_a_module_of_the_testbenchs_file(tmp_path):
    design = "// Adds op to a.\nmodule bump (input [1:0] op, input [3:0] a, output [3:0] y, output zero);\n"
    design += "sum inner (op, a, y);\nendmodule"
    helper = "module sum (input [1:0] op, input [3:0] a, output [3:0] y);\nassign y = a - op;\nendmodule"
    feedback = explained(tmp_path, {"bump.v": design, "bump_tb.sv": bench(PLAIN, above=helper)}).feedback()
    assert "a statement in module sum" in feedback
    assert "a - op" not in feedback


def test_a_parameter_given_to_the_testbench_is_honoured(tmp_path):
    design = "// Inverts.\n// @param W=6\nmodule flip #(parameter W = 1) (input [W-1:0] a, output [W-1:0] y);\n"
    testbench = """module tb; parameter W = 2; wire [W-1:0] y; flip #(W) dut ({W{1'b0}}, y);
        initial begin #1 if (y !== {W{1'b1}}) $display("FAIL"); else $display("PASS"); $finish; end endmodule"""
    files = {"flip.v": f"{design}assign y = a;\nendmodule", "flip_tb.sv": testbench}
    assert explained(tmp_path, files).failures[0].expected == "63"


def test_a_case_on_one_output_blames_no_other(tmp_path):
    testbench = bench("case (y) want: ; default: errors++; endcase")
    assert [f.output for f in explained(tmp_path, {"bump.v": DESIGN, "bump_tb.sv": testbench}).failures] == ["y"]


def test_a_verilog_name_that_is_a_keyword_of_systemverilog(tmp_path):
    testbench = bench("if (int !== want) errors = errors + 1;", "wire [3:0] int = y;").replace("i++", "i = i + 1")
    judge = judge_of(write(tmp_path, {"bump.v": DESIGN, "bump_tb.v": testbench}))
    explanation = explain(judge, None, judge.check())
    assert (explanation.limits, explanation.failures[0].output) == ((), "y")
