"""Local repair from end to end, on real Icarus."""

import pytest
from support.projects import BAD, GOOD, HEADER, TESTBENCH, counter, judge_of, write

from autochip_lsp.errors import SetupError
from autochip_lsp.judge import Cancel, Cancelled
from autochip_lsp.mutation.score import measure_strength
from autochip_lsp.repair import Repairer, confirm

pytestmark = pytest.mark.icarus
PATIENCE = 120


def beside(folder, module, reference, width=8, draw="$random", rounds=150):
    """A judge for a module `m (clk, a, y)`, under a testbench that compares it with another body for it."""
    head = f"(input clk, input [3:0] a, output reg [{width - 1}:0] y);"
    testbench = f"""module golden {head} {reference} endmodule
        module tb; reg clk = 0; reg [3:0] a = 0; wire [{width - 1}:0] y, want; integer n, bad = 0, seed = 1;
            m dut (clk, a, y); golden model (clk, a, want);
            initial begin
                for (n = 0; n < {rounds}; n = n + 1) begin
                    #1 a = {draw}; #1 clk = 1; #1 clk = 0;
                    #1 if (y !== want) bad = bad + 1;
                end
                $display("Mismatches: %0d in %0d samples", bad, n);
            end
        endmodule"""
    return judge_of(write(folder, {"m.v": f"// A spec.\nmodule m {head}\n{module}\nendmodule\n", "m_tb.v": testbench}))


def started(judge, region=None):
    repairer = Repairer(judge, region)
    repairer.offer(judge.project.design.module, judge.check())
    return repairer


def repaired(judge):
    repair = started(judge).work(PATIENCE)
    assert repair.verdict.passed and repair.origin == judge.project.design.module
    return repair


@pytest.mark.parametrize(
    ("mistakes", "steps"),
    [
        ({"q + 4'd1": "q - 4'd1"}, ["`q <= q - 4'd1` changed to `q <= q + 4'd1` (line 5)"]),
        ({"if (rst)": "if (!rst)"}, ["reset made active high"]),
        ({"output reg": "output"}, ["`q` declared `reg` (line 2)"]),
        ({"4'd0;": "4'd0", "output reg": "output", "4'd1": "4'd2"}, 3),
        ({"4'd0": "4'd1", "(en)": "(!en)"}, 2),
    ],
)
def test_mistakes_are_undone_exactly(tmp_path, mistakes, steps):
    module = good = GOOD.replace("clk)\n", "clk) // Zählt\n")
    for right, wrong in mistakes.items():
        module = module.replace(right, wrong)
    repair = repaired(judge_of(counter(tmp_path, module)))
    assert (repair.module, repair.stimulus) == (good, "fresh")
    assert steps in (list(repair.steps), len(repair.steps))


def test_a_table_of_constants_is_solved_for(tmp_path):
    table = "always @(*) case (a[1:0]) 0: y = 16'h{}; 1: y = 16'h{}; 2: y = 16'h0042; default: y = 16'h{}; endcase"
    right = table.format("beef", "1234", "0f0f")
    repair = repaired(beside(tmp_path, table.format("dead", "9999", "7a00"), right, width=16))
    assert right in repair.module and len(repair.steps) == 3


def test_a_sum_of_products_keeps_its_right_terms(tmp_path):
    wrong = "always @(*) y = (a[0] & a[1]) | (a[2] & ~a[1] & a[0]) | (a[3] & a[2] & a[1]);"
    right = "always @(*) y = (a[0] & a[1]) | (a[3] & a[2] & a[1]) | (~a[3] & ~a[2] & ~a[1]);"
    assert right in repaired(beside(tmp_path, wrong, right, width=1)).module


def test_a_late_output_is_made_combinational(tmp_path):
    count = "reg [7:0] n = 0;\nalways @(posedge clk) begin\n    n <= n + a;\n"
    repair = repaired(beside(tmp_path, count + "    y <= ~n;\nend", count + "end always @(*) y = ~n;"))
    assert repair.steps == ("`y` made combinational, so a cycle earlier",)


def test_a_fix_that_only_suits_the_stock_stream_is_passed_over(tmp_path):
    # The first four stock draws are 4, 1, 9 and 3, which cannot tell `> 8` from `> 4`.
    judge = beside(tmp_path, "always @(*) y = a > 4'd9;", "always @(*) y = a > 4'd5;", width=1, rounds=4)
    lucky = judge.project.design.module.replace("4'd9", "4'd8")
    assert judge.verdict(lucky).passed and confirm(judge, lucky) == "stock-only"
    repair = repaired(judge)
    assert repair.stimulus == confirm(judge, repair.module, at_once=True) == "fresh"


@pytest.mark.parametrize(
    ("draw", "stimulus"),
    [
        ("$random", "fresh"),
        ("$urandom", "fresh"),
        ("n", "fixed"),
        ("$random(seed)", "fixed"),
        ("n + 0 * $random", "fixed"),
    ],
)
def test_stimulus_is_only_fresh_if_the_inputs_changed(tmp_path, draw, stimulus):
    judge = beside(tmp_path, "always @(*) y = a;", "always @(*) y = a;", draw=draw)
    assert judge.check().passed and confirm(judge, judge.project.design.module) == stimulus


def test_answers_worked_out_for_the_stock_stream_do_not_condemn_a_right_design(tmp_path):
    module = "module m (input [3:0] a, output [3:0] y); assign y = a + 1; endmodule"
    testbench = """module tb; reg [3:0] a; wire [3:0] y; m dut (a, y);
        initial begin a = $random; #1 if (y === 4'd5) $display("PASS"); else $display("FAIL"); end endmodule"""
    judge = judge_of(write(tmp_path, {"m.v": module, "m_tb.v": testbench}))
    assert judge.check().passed and confirm(judge, module) == "fixed"


def test_a_valid_flag_stuck_low_is_no_repair(tmp_path):
    module = "module m (input go, output valid, output [7:0] y); assign valid = go; assign y = 8'd202; endmodule"
    testbench = """module tb; reg go = 0; wire valid; wire [7:0] y; integer errors = 0; m dut (go, valid, y);
        initial begin
            #1 go = 1;
            if (valid === 1'bz) errors = errors + 1;  // a check that always runs, so the judge sees no fault
            #1 if (valid) begin if (y !== 8'd200) errors = errors + 1; end
            if (errors == 0) $display("PASS"); else $display("FAIL");
        end endmodule"""
    judge = judge_of(write(tmp_path, {"m.v": module, "m_tb.v": testbench}))
    assert all(judge.verdict(module.replace("= go", f"= {quiet}")).passed for quiet in ("1'b0", "~go"))
    assert repaired(judge).module == module.replace("8'd202", "8'd200")


def test_a_region_is_kept_to_and_its_best_gain_is_returned_once(tmp_path):
    module = BAD.replace("4'd0", "4'd9").replace("q - 4'd1", "q + 4'd1 + (q == 4'd13)")
    start = module.index("4'd9")
    repairer = started(judge := judge_of(counter(tmp_path, module)), (start, len(module) - start - 4))
    gain = repairer.work(PATIENCE)
    assert gain.module == module.replace("4'd9", "4'd0") and gain.stimulus is None
    assert judge.check().score < gain.verdict.score < 1
    assert repairer.work(PATIENCE) is None


def test_a_search_that_is_cancelled_again_and_again_ends_the_same(tmp_path):
    class Impatient(Cancel):
        def __init__(self, polls):
            super().__init__()
            self.polls = polls

        @property
        def is_set(self):
            self.polls -= 1
            return self.polls < 0

    judge = judge_of(counter(tmp_path, GOOD.replace("4'd0", "4'd1").replace("(en)", "(!en)")))
    repairer, repair, polls = started(judge), None, 1
    while repair is None:
        try:
            repair = repairer.work(PATIENCE, Impatient(polls))
        except Cancelled:
            polls *= 2
    assert polls > 8 and (repair.module, repair.steps) == ((whole := repaired(judge)).module, whole.steps)


def test_any_offered_candidate_can_be_the_one_that_is_repaired(tmp_path):
    judge = judge_of(counter(tmp_path, f"{HEADER}\nendmodule"))
    repairer = started(judge)
    assert repairer.work(PATIENCE) is None
    cheat = BAD.replace("q - 4'd1", "tb.want")
    for candidate in ("module counter (", cheat, BAD):
        repairer.offer(candidate, judge.verdict(candidate))
    repair = repairer.work(PATIENCE)
    assert (repair.origin, repair.module) == (BAD, GOOD)


def test_a_weak_testbench_scores_below_a_strong_one(tmp_path):
    weak = TESTBENCH.replace("repeat (40)", "repeat (2)").replace("($random & 3) != 0", "0")
    strong, lax = (
        measure_strength(judge_of(counter(tmp_path / name, GOOD, testbench)), seconds=PATIENCE)
        for name, testbench in (("strong", TESTBENCH), ("weak", weak))
    )
    assert strong.seeded == lax.seeded > 10 and strong.caught > 0.8 * strong.seeded and lax.caught < 0.6 * lax.seeded
    found = {(survivor.place.line, survivor.sentence) for survivor in lax.survivors}
    assert (5, "the testbench still passes if this `+` is `-`") in found


def test_strength_needs_a_design_that_passes(tmp_path):
    with pytest.raises(SetupError, match="passes it"):
        measure_strength(judge_of(counter(tmp_path)))
