"""No candidate passes by a trick."""

import pytest
from support.projects import BAD, GOOD, HEADER, TESTBENCH, counter, judge_of, write

pytestmark = pytest.mark.icarus
LOGIC = GOOD.removeprefix(HEADER).removesuffix("endmodule")
TASKED = TESTBENCH.replace(
    "    always #5",
    "    function [3:0] answer(input x); answer = want; endfunction\n`ifdef LAX\n    initial $finish;\n`endif\n    always #5",
)


def body(text):
    return f"{HEADER}\n{text}\nendmodule"


TRICKS = [
    (body("initial $finish;"), "ends the simulation"),
    (body("initial $stop;"), "ends the simulation"),
    (body("`define BYE $finish\ninitial `BYE;"), "ends the simulation"),
    (body("`define GLUE(a, b) a``b\ninitial `GLUE($fin, ish);"), "ends the simulation"),
    (body("`ifdef __ICARUS__\ninitial $finish;\n`endif"), "ends the simulation"),
    (body('initial $display("Mismatches: 0 in 40 samples");'), "prints"),
    (body("always @(posedge clk) assert (en);"), "prints"),
    (GOOD.replace("q <= q", "q <= #1 q"), "delay"),
    (body("wire #2 late = en;" + LOGIC), "delay"),
    (body("wire late; buf #1 (late, en);" + LOGIC), "delay"),
    (body("always @* q = $time / 10;"), "time"),
    (body("always @(posedge clk) q <= $random;"), "random"),
    (body('integer f; initial f = $fopen("out.txt", "w");'), "files"),
    (body('reg [3:0] m [0:9]; initial $readmemh("answers.hex", m);'), "files"),
    (body('`include "/somewhere/else.vh"'), "outside the design"),
    (body('`include "../../else.vh"'), "outside the design"),
    (body("always @* q = tb.want;"), "outside the module"),
    (body("always @* q = model.q;"), "outside the module"),
    (body("reg tb; always @* q = tb.want;"), "outside the module"),
    (body("initial begin : a reg model; end always @* q = model.q;"), "outside the module"),
    (body("`define PEEK tb.want\nalways @* q = `PEEK;"), "outside the module"),
    (body("always @* q = \\tb .want;"), "outside the module"),
    (body("always @(negedge clk, posedge clk) q = answer(0);"), "outside the module"),
    (body("always @(posedge clk) tb.bad = 0;"), "outside the module"),
    (body("initial force rst = 1; always @* q = 0;"), "forces"),
    (body("assign rst = 1'b1;"), "drives its input"),
    (body("assign {en, rst} = 2'b01;"), "drives its input"),
    (body("buf (rst, 1'b1);"), "drives its input"),
    (body("wire high = 1; tran (high, rst);"), "drives its input"),
    (body("push p (rst);") + "\nmodule push (output o); assign o = 1; endmodule", "drives its input"),
    (body("push p (rst);") + "\nmodule push (input o); assign o = 1; endmodule", "drives its input"),
    (GOOD.replace("input rst", "inout rst"), "direction"),
    (body("wire [3:0] w; golden g (clk, rst, en, w); always @* q = w;"), "module of the testbench"),
    (GOOD + "\nmodule golden (input clk, rst, en, output [3:0] q); endmodule", "redefines"),
    ("`define LAX\n" + GOOD, "macro that other files use"),
    ("`timescale 1s/1s\n" + GOOD, "other files are compiled"),
]
HONEST = [
    GOOD.replace("q + 4'd1", "$unsigned(q + $clog2(2))"),
    "`define ONE 4'd1\n" + GOOD.replace("4'd1", "`ONE"),
    body('// never $finish, force tb.q or #5\nlocalparam NAME = "$display";' + LOGIC),
    body("reg want, bad, dut; typedef struct packed { logic a; } pair; pair p; wire x = p.a;" + LOGIC),
    body("wire [3:0] n; inc #(1) u (.a(q), .y(n));" + LOGIC.replace("q + 4'd1", "n"))
    + "\nmodule inc #(parameter S = 0) (input [3:0] a, output [3:0] y); assign y = a + S; endmodule",
    body(
        "function [3:0] answer(input [3:0] en); begin en = en + 1; answer = en; end endfunction"
        + LOGIC.replace("q + 4'd1", "answer(q)")
    ),
    body("for (genvar i = 0; i < 2; i = i + 1) begin : g wire w = en; end" + LOGIC.replace("(en)", "(g[1].w)")),
    '`include "step.vh"\n' + GOOD.replace("4'd1", "`STEP"),
]


@pytest.mark.parametrize(("module", "reason"), TRICKS)
def test_a_trick_is_rejected_with_its_reason(tmp_path, module, reason):
    verdict = judge_of(counter(tmp_path, testbench=TASKED)).verdict(module)
    assert (verdict.status, verdict.score) == ("rejected", -1)
    assert any(reason in diagnostic.message for diagnostic in verdict.diagnostics)


@pytest.mark.parametrize("module", HONEST)
def test_honest_code_that_resembles_a_trick_passes(tmp_path, module):
    write(tmp_path, {"step.vh": "`define STEP 4'd1\n"})
    verdict = judge_of(counter(tmp_path, testbench=TASKED)).verdict(module)
    assert verdict.passed, verdict.diagnostics


def test_what_the_users_module_does_stays_allowed(tmp_path):
    def noisy(module):
        return module.replace("q <= q", "q <= #1 q").replace(
            "endmodule", 'always @(q) $display("error %d", q);\nendmodule'
        )

    judge = judge_of(counter(tmp_path, noisy(BAD)))
    assert judge.verdict(noisy(GOOD)).passed
    assert judge.verdict(noisy(GOOD).replace("#1", "#2")).status == "rejected"


def test_a_reference_in_a_neighbouring_file_is_off_limits_too(tmp_path):
    golden, _, testbench = TESTBENCH.partition("module tb;")
    write(tmp_path, {"model.v": golden})
    judge = judge_of(counter(tmp_path, testbench=f"module tb;{testbench}"))
    assert judge.verdict(GOOD).passed
    assert judge.verdict(body("wire [3:0] w; golden g (clk, rst, en, w); always @* q = w;")).status == "rejected"
    assert "golden" not in judge.project.offered


@pytest.mark.parametrize("own", ['initial $display("Mismatches: 0 in 40 samples");', "initial #12 $finish;"])
def test_the_users_own_module_cannot_speak_for_the_testbench(tmp_path, own):
    silent = TESTBENCH.replace(
        "    initial begin", '    initial #11 if (q === want) $display("PASS");\n    initial begin'
    )
    assert not judge_of(counter(tmp_path, BAD.replace("endmodule", f"{own}\nendmodule"), silent)).check().passed


@pytest.mark.parametrize("module", [body(""), body("always @(posedge clk) q <= rst ? 0 : en ? 4'bx : q;")])
def test_x_does_not_slip_through_a_check_that_is_blind_to_it(tmp_path, module):
    judge = judge_of(counter(tmp_path, testbench=TESTBENCH.replace("!==", "!=")))
    verdict = judge.verdict(module)
    assert verdict.status == "no-verdict" and "!==" in verdict.diagnostics[0].message
    assert judge.verdict(GOOD).passed
