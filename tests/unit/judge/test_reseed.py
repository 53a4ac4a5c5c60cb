"""A failure on fresh stimulus counts, unless the testbench's answers were worked out for the default stream."""

import pytest
from support.projects import judge_of, write

from autochip_lsp.judge.reseed import confirmation
from autochip_lsp.repair import Repairer

pytestmark = pytest.mark.icarus
MODULE = "module ge (input [7:0] a, input [7:0] b, output y);\n  assign y = a <= b;\nendmodule"
ONE, ZERO = "if (y !== 1'b1) errors = errors + 1;", "if (y !== 1'b0) errors = errors + 1;"


def comparator(folder, check, rounds=60):
    testbench = f"""module ge_tb; reg [7:0] a, b; wire y; integer i, errors = 0; reg more; ge dut (a, b, y);
        task look(input [7:0] p, input [7:0] q); if (p >= q) begin {ONE} end else begin {ZERO} end endtask
        initial begin
            for (i = 0; i < {rounds}; i = i + 1) begin a = $random; b = $random; #1; {check} end
            if (errors == 0) $display("PASS"); else $display("FAIL: %0d errors", errors);
            $finish;
        end endmodule"""
    return judge_of(write(folder, {"ge.v": MODULE, "ge_tb.v": testbench}))


@pytest.mark.parametrize(
    "check",
    [
        f"if (a >= b) begin {ONE} end else begin {ZERO} end",
        f"more = a >= b; case (more) 1: {ONE} 0: {ZERO} endcase",
        "if (a >= b && y !== 1'b1 || a < b && y !== 1'b0) errors = errors + 1;",
        "if (y === 1'b1) begin if (a < b) errors = errors + 1; end else if (a >= b) errors = errors + 1;",
        "look(a, b);",
    ],
)
def test_a_constant_that_the_stimulus_chooses_is_no_stored_answer(tmp_path, check):
    assert confirmation(comparator(tmp_path, check), MODULE.replace("<=", ">")).stimulus == "stock-only"


def test_a_repair_that_failed_on_fresh_stimulus_is_passed_over(tmp_path):
    judge = comparator(tmp_path, f"if (a >= b) begin {ONE} end else begin {ZERO} end")
    repairer = Repairer(judge)
    repairer.offer(MODULE, judge.check())
    repair = repairer.work(120)
    assert any(right in repair.module for right in ("a >= b", "b <= a")) and repair.stimulus == "fresh"


def test_a_failure_against_stored_answers_is_still_on_record(tmp_path):
    judge = comparator(tmp_path, f"case (i) 0, 1, 2, 4: {ZERO} 3: {ONE} endcase", rounds=5)
    found = confirmation(judge, MODULE.replace("<=", ">="))
    assert judge.verdict(MODULE.replace("<=", ">=")).passed and found.stimulus == "fixed" and found.stream
