"""A testbench that reports a pass without having seen the design work gives no pass."""

import pytest
from support.projects import judge_of, write

pytestmark = pytest.mark.icarus
RIGHT = "module inv (input a, output y, output v); assign y = ~a; assign v = 1; endmodule"
FLOATING = RIGHT.replace("~a", "1'bz")
NEVER_VALID = RIGHT.replace("~a", "a").replace("v = 1", "v = 0")
CLOSING = 'if (n) $display("FAIL"); else $display("PASS");'


def judge(folder, steps, members="", before="", **files):
    testbench = f"{before}\nmodule tb; reg a = 0; wire y, v; integer n = 0; inv u (a, y, v);\n{members}\ninitial begin #1 {steps} end endmodule"
    return judge_of(
        write(folder, {"inv.v": RIGHT, "inv_tb.v": testbench, **{f"{name}.vh": text for name, text in files.items()}})
    )


@pytest.mark.parametrize(
    ("steps", "parts"),
    [
        (f"if (y != 1) n++; {CLOSING}", {}),
        (f"if (y ^ 1) n++; {CLOSING}", {}),
        (f"if (!y) n++; {CLOSING}", {}),
        (f"n = y != 1 ? n + 1 : n; {CLOSING}", {}),
        ('$display("%s", y != 1 ? "FAIL" : "PASS");', {}),
        (f"got = y; if (got != 1) n++; {CLOSING}", {"members": "reg got;"}),
        (f"check(y, 1); {CLOSING}", {"members": "task check(input g, input e); if (g != e) n++; endtask"}),
        (f"check(y); {CLOSING}", {"members": '`include "t.vh"', "t": "task check(input g); if (g != 1) n++; endtask"}),
        (f"`CHECK(y, 1) {CLOSING}", {"before": '`define CHECK(g, e) if (g != e) \\\n $display("FAIL");'}),
        (
            '#2 if (c.n) $display("FAIL"); else $display("PASS");',
            {
                "members": "scoreboard c (y);",
                "before": "module scoreboard (input s); int n; initial #2 if (s != 1) n++; endmodule",
            },
        ),
    ],
)
def test_an_unknown_output_does_not_slip_through(tmp_path, steps, parts):
    found = judge(tmp_path, steps, **parts)
    assert (found.check().status, found.check().diagnostics) == ("pass", ())
    assert found.verdict(FLOATING).diagnostics[0].code == "blind-check"


@pytest.mark.parametrize(
    ("steps", "members", "said"),
    [
        ('$display("Test 1 passed"); wait (v); if (y) $display("Test 2 passed"); $finish;', "", "still waiting"),
        (
            '$display("PASS: reset"); while (!v) #1; if (y) $display("ALL PASSED"); $finish;',
            "initial #99 $finish;",
            "still waiting",
        ),
        (
            'repeat (2) begin wait (v || !a); $display("[TB] PASS"); a = 1; #1; end if (y !== 1) $display("All passed"); $finish;',
            "initial #99 $finish;",
            "still waiting",
        ),
        (
            'fork #99 $finish; begin $display("Test 1: PASS"); wait (v); if (y) $display("ALL PASSED"); $finish; end join',
            "",
            "still waiting",
        ),
        ("wait (v) if (y !== 1) n++;", f"initial begin #9 {CLOSING} end", "still waiting"),
        (f"if (v) begin if (y !== 1) n++; end {CLOSING}", "", "No check"),
        (f"if (v && y !== 1) n++; {CLOSING}", "", "No check"),
        (f"#9 {CLOSING}", "reg clk = 0; initial #2 clk = 1; always @(posedge clk) if (y != 1 && v) n++;", "No check"),
    ],
)
def test_a_module_that_starves_the_testbench_fails(tmp_path, steps, members, said):
    found = judge(tmp_path, steps, members)
    assert found.check().passed
    verdict = found.verdict(NEVER_VALID)
    assert (verdict.status, verdict.score) == ("mismatch", 0) and said in verdict.diagnostics[0].message


@pytest.mark.parametrize(
    "members",
    [
        "initial forever @(posedge y) a = a;",
        "initial begin fork : race @(negedge v) n++; #1 disable race; join end",
        'initial begin wait (!v); $display("FAIL: v fell"); $finish; end',
        "always @(negedge v) if (y !== 1) n++;",
    ],
)
def test_waiting_for_what_should_not_happen_is_no_fault(tmp_path, members):
    assert judge(tmp_path, f"#2 if (y !== 1) n++; {CLOSING}", members).check().passed


@pytest.mark.parametrize(
    "check",
    [
        'if (y === 1) $display("Test 2 passed"); else $display("Test 2 FEHLER");',
        'if (y !== 1) $warning("y=%b, oh dear", y); else $display("ok");',
        'if (y === 1) passed++; else begin $display("y=%b, not 1", y); $stop; end',
        'if (y === 1) $fdisplay(log, "PASS"); else $fdisplay(log, "FAIL");',
        "if (y !== 1) numErrors++;",
    ],
)
def test_a_failure_counts_however_it_is_worded(tmp_path, check):
    members = 'integer passed = 0, numErrors = 0, log; initial log = $fopen("log.txt", "w");'
    found = judge(tmp_path, f'$display("Test 1 passed"); {check}', members)
    assert found.check().passed
    verdict = found.verdict(NEVER_VALID)
    assert (verdict.status, verdict.mismatches) == ("mismatch", 1)


@pytest.mark.parametrize(
    "steps",
    [
        "if (v) interrupts++;",
        "if (v) injected_errors++;",
        "if (v) errors++; if (errors != 1) n++;",
        'if (y === 0) $display("PASS"); else $display("waiting");',
        'if (y === 0) $display("PASS"); else if (y === 1) $display("ok too"); else $display("no");',
        'if (y === 0) $display("PASS"); else #1;',
    ],
)
def test_what_only_looks_like_a_failure_is_none(tmp_path, steps):
    members = "integer interrupts = 0, injected_errors = 0, errors = 0;"
    assert judge(tmp_path, f"{steps} if (y !== 1) n++; {CLOSING}", members).check().passed


def test_a_function_that_the_testbench_includes_is_out_of_reach(tmp_path):
    found = judge(
        tmp_path, f"if (y !== f(a)) n++; {CLOSING}", '`include "t.vh"', t="function f(input x); f = ~x; endfunction"
    )
    assert found.verdict(RIGHT.replace("~a", "f(a)")).status == "rejected"


def test_a_data_file_that_does_not_open_is_the_testbenchs_fault(tmp_path):
    steps = f'f = $fopen("v.txt", "r"); while ($fscanf(f, "%b", a) == 1) #1 if (y === a) n++; {CLOSING}'
    assert judge(tmp_path, steps, "integer f;").obstacle().diagnostics[0].code == "missing-data"


def test_a_warning_can_be_evidence_of_failure(tmp_path):
    found = judge(tmp_path, 'if (y !== 1) $warning("y mismatch"); $display("PASS");')
    assert found.verdict(NEVER_VALID).status == "mismatch"


def test_the_users_own_module_does_not_pass_if_it_is_mostly_unknown(tmp_path):
    judge(
        tmp_path,
        f"if (y != 1) n++; a = 1; for (int i = 0; i < 9; i++) begin a = i > 0; #1 if (y != !a) n++; end {CLOSING}",
    )
    verdict = judge_of(write(tmp_path, {"inv.v": RIGHT.replace("~a", "a ? 1'bx : 1")})).check()
    assert (verdict.status, verdict.diagnostics[0].code) == ("no-verdict", "blind-check")
