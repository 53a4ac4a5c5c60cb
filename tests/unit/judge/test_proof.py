"""The proof against a reference, on real Yosys: what it proves, what it refutes, and what it must never call proved."""

import pytest
from support.projects import judge_of, write

from autochip_lsp.explain import explain
from autochip_lsp.judge.proof import prove

HEAD = "module m (input clk, input rst, input a, input b, input [31:0] d, output reg [3:0] q);"
COUNTER = "always @(posedge clk) if (rst) q <= 0; else if (a) q <= q + 1;"
ASYNC = COUNTER.replace("clk", "clk or posedge rst")
NEEDLE = "32'h1234abcd * 32'd7"


@pytest.fixture(autouse=True)
def yosys(tool):
    tool("yosys")


def against(folder, body, reference, head=HEAD, directives=""):
    files = {"m.v": f"// @reference ref.v\n{directives}{head}\n{body}\nendmodule\n"}
    return judge_of(write(folder, files | {"ref.v": f"{head}\n{reference}\nendmodule\n"}))


def proof_of(folder, body, reference, seconds=30, **more):
    judge = against(folder, body, reference, **more)
    return prove(judge.project, judge.settings, seconds)


@pytest.mark.parametrize(
    ("body", "reference"),
    [
        ("always @* q = {a & b, d[2:0]};", "always @(a or b or d) q = {~(~a | ~b), d[2:0]};"),
        ("always @* q = a ? 4'd1 : 4'd7;", "always @* q = a ? 4'd1 : 4'bx;"),
        ("always @(posedge clk) q <= rst ? 0 : q + a;", COUNTER),
        (ASYNC.replace("q + 1", "q - 15"), ASYNC),
        ("initial q = 3; always @(negedge clk) q <= ~q;", "initial q = 3; always @(negedge clk) q <= q ^ 15;"),
    ],
)
def test_equal_designs_are_proved(tmp_path, body, reference):
    assert proof_of(tmp_path, body, reference).result == "proved"


@pytest.mark.parametrize(
    ("body", "reference", "said"),
    [
        (COUNTER.replace("posedge", "negedge"), COUNTER, "differs"),
        (COUNTER.replace("posedge clk", "posedge b"), COUNTER, ""),
        (COUNTER, ASYNC, "differs"),
        ("always @(a) q = a & b;", "always @* q = a & b;", "sensitivity list lacks `b`"),
        ("reg t; always @* begin q = t; t = a; end", "always @* q = a;", "before it has set it"),
        (COUNTER, f"initial q = 5; {COUNTER}", "before the first reset"),
        (f"initial q = 4; {COUNTER}", f"initial q = 5; {COUNTER}", "before the first reset"),
        ("always @* q = #3 a;", "always @* q = a;", "delays"),
        ("always @* q = a ? 4'd1 : 4'd0;", "always @* q = a ? 4'd1 : 4'bz;", "Z for a don't-care"),
        (
            "always @* begin q = a;\n// synthesis translate_off\nq = b;\n// synthesis translate_on\nend",
            "always @* q = a;",
            "differs",
        ),
        (
            "always @(posedge clk) q <= 9;",
            "always @(posedge clk) case (q) 0: q <= 1; 1: q <= 2; default: q <= 0; endcase",
            "",
        ),
        (
            "function f(input s); f = s & b; endfunction always @* q = f(a);",
            "always @* q = a & b;",
            "function reads `b`",
        ),
        (
            "reg t; always @(posedge clk) q = t; always @(posedge clk) t = a;",
            "reg t; always @(posedge clk) begin t <= a; q <= t; end",
            "race for `t`",
        ),
        ("reg k; always @* k = 1; always @* q = a & k;", "always @* q = a;", "on random inputs"),
        ("real r; always @* begin r = a; q = $rtoi(r) + $random; end", "always @* q = a;", "cannot read"),
    ],
)
def test_what_yosys_would_overlook_is_not_proved(tmp_path, body, reference, said):
    proof = proof_of(tmp_path, body, reference)
    assert proof.result != "proved" and said in f"{proof.result} {proof.sentence}"


def test_a_missing_initial_value_is_refuted_where_there_is_no_reset(tmp_path):
    head, toggle = "module m (input clk, output reg q);", "always @(posedge clk) q <= 1;"
    assert str(proof_of(tmp_path, toggle, f"initial q = 0; {toggle}", head=head).counterexample).endswith(
        "q=0 before the edge"
    )


def test_a_fault_beyond_the_depth_gives_only_a_bounded_result(tmp_path):
    body = "reg [7:0] n; always @(posedge clk) begin n <= rst ? 0 : n + 1; q <= !rst && n == LAST; end"
    proof = proof_of(tmp_path, body.replace("LAST", "200"), body.replace("LAST", "201"))
    assert proof.result == "bounded" and "first 20 cycles" in proof.sentence


def test_a_proof_that_runs_out_of_time_says_so(tmp_path):
    head = "module m (input [31:0] a, input [31:0] b, input [31:0] c, output [31:0] y);"
    proof = proof_of(tmp_path, "assign y = a * (b + c);", "assign y = a * b + a * c;", seconds=0.3, head=head)
    assert proof.result == "unknown" and "ran out of time" in proof.sentence


def test_parameters_are_those_of_the_test(tmp_path):
    head = "module m #(parameter W = 1) (input [W-1:0] a, output y);"
    assert proof_of(tmp_path, "assign y = &a;", "assign y = |a;", head=head).result == "proved"
    assert (
        proof_of(tmp_path, "assign y = &a;", "assign y = |a;", head=head, directives="// @param W=2\n").result
        == "differs"
    )


def test_a_second_set_of_parameters_is_not_taken_for_proved(tmp_path):
    head = "module m #(parameter W = 1) (input [W-1:0] a, output y);"
    instances = "m #(1) one (a[0], y[0]); m #(2) two (a, y[1]); m #(1) three (a[1], y[2]);"
    write(
        tmp_path, {"m_tb.v": f"module m_tb; reg [1:0] a = 0; wire [2:0] y; {instances} initial #5 $finish; endmodule"}
    )
    assert proof_of(tmp_path, "assign y = &a;", "assign y = |a;", head=head).result != "proved"


def test_a_counterexample_fails_the_design_and_is_explained(tmp_path):
    body = f"always @(posedge clk) if (rst) q <= 0;\nelse if (d == {NEEDLE}) q <= 9;\nelse if (a) q <= q + 1;"
    judge = against(tmp_path, body, COUNTER, directives="// @cycles 200\n")
    verdict = judge.check()
    assert verdict.status == "mismatch" and verdict.diagnostics[0].code == "counterexample"
    assert "d=0x7f70b29b" in verdict.diagnostics[0].message
    failure = explain(judge, None, verdict).failures[0]
    assert failure.output == "q" and 5 in [suspect.place.line for suspect in failure.suspects[:2]]
    assert "proved" in [d.code for d in judge.verdict(f"{HEAD}\n{COUNTER}\nendmodule").diagnostics]


def test_without_yosys_the_verdict_is_the_simulation_s(tmp_path, monkeypatch):
    monkeypatch.setattr("autochip_lsp.judge.after_pass.find_yosys", lambda: None)
    verdict = against(tmp_path, COUNTER, COUNTER, directives="// @cycles 50\n").check()
    assert verdict.passed and [d.code for d in verdict.diagnostics] == ["simulated-reference"]
