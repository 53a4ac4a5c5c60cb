"""Verdicts on the many ways in which a testbench checks, counts, reports and ends.

The design doubles `a`, a clock after `go`. Each testbench must pass it, and fail each wrong one that it is given.
"""

import pytest
from support.projects import judge_of, write

from autochip_lsp.simulators.icarus.toolchain import find_toolchain

pytestmark = pytest.mark.icarus
RIGHT = """module dbl (input clk, go, input [3:0] a, output reg done = 0, output reg [4:0] y = 0, output reg parity_err = 0);
  always @(posedge clk) begin done <= go; if (go) y <= 2 * a; parity_err <= go && a == 3; end
endmodule"""
WRONG = {
    "value": RIGHT.replace("2 * a", "(2 * a) & 7"),
    "lossy": RIGHT.replace("done <= go", "done <= go && a < 6"),
    "late": RIGHT.replace("always", "reg was = 0; always").replace("done <= go", "was <= go; done <= was"),
    "silent": RIGHT.replace("done <= go", "done <= 0"),
}
FRAME = """{before}
module tb;
  reg clk = 0, go = 0; reg [3:0] a = 0; wire done, parity_err; wire [4:0] y; reg [4:0] e; integer i, k, n = 0;
  dbl dut (.*);
  always #5 clk = ~clk;
  {members}
  initial begin
    {first}
    for (i = 0; i < 8; i = i + 1) begin
      @(negedge clk) a = i; go = 1; e = 2 * i;
      @(negedge clk) go = 0;
      {each}
    end
    {last}
  end
endmodule"""
SUMMARY = 'if (n == 0) $display("PASS"); else $display("FAIL"); $finish;'
COUNT = "if (y !== e) n++;"


def judge(folder, each="", last="$finish;", members="", first="", before="", spec="", **settings):
    testbench = FRAME.format(each=each, last=last, members=members, first=first, before=before)
    return judge_of(write(folder, {"dbl.v": spec + RIGHT, "dbl_tb.v": testbench}), **settings)


def case(each="", last="$finish;", wrong="value", **parts):
    return {"each": each, "last": last, **parts}, wrong


STYLES = {
    "no words at all": case("assert (y === e);"),
    "an unknown language": case('if (y !== e) $display("hitilafu %0d", i);', '$display("mwisho"); $finish;'),
    "a summary in an unknown language": case(COUNT, 'if (n) $display("hapana"); else $display("ndiyo"); $finish;'),
    "a stop and no more": case("if (y !== e) $stop;"),
    "marks in a table": case('$display("%d %d %s", a, y, y == e ? "" : "<--");'),
    "a status in a variable": case('s = "FAIL"; if (y === e) s = "PASS"; $display("%s", s);', members="string s;"),
    "a status from a function": case(
        '$display("%s", say(y === e));',
        members='function string say(input c); if (c) return "fine"; else return "off"; endfunction',
    ),
    "a score": case("if (y === e) k += 5;", '$display("Score: %0d / 40", k); $finish;', first="k = 0;"),
    "passes against a total": case(
        "k++; if (y == e) n++;", 'if (n == k) $display("Great!"); else $display("Try again"); $finish;', first="k = 0;"
    ),
    "a sum of comparisons": case("n = n + (y !== e);", '$display("%0d wrong", n); $finish;'),
    "a sticky flag": case("ok &= y === e;", '$display("result %b", ok); $finish;', members="reg ok = 1;"),
    "an exit status": case(COUNT, "$finish_and_return(n);"),
    "a flag from a function": case(
        "n += differs(y, e);", SUMMARY, members="function int differs(input [4:0] p, q); differs = p !== q; endfunction"
    ),
    "a task that takes a condition": case(
        'want(y === e, "error_injection");',
        members='task want(input c, input string name); if (!c) $display("%s", name); endtask',
    ),
    "tasks for each outcome": case(
        'if (y === e) yes("no failure here"); else no("sum");',
        members='task yes(string m); $display("[OK] %s", m); endtask task no(string m); $display("[NG] %s", m); endtask',
    ),
    "an early return": case(
        "look;",
        members='task look; begin if (y === e) disable look; n++; $display("y is off"); end endtask',
        last=SUMMARY,
    ),
    "a logger with severities": case(
        'log(0, "error flag test"); if (y !== e) log(2, "y");',
        '$display("Errors: %0d", n); $finish;',
        members='task log(int level, string m); case (level) 0: $display("INFO %s", m); 2: begin n++; $display("ERROR %s", m); end endcase endtask',
    ),
    "nested macros": case(
        "`SAME(y,\n e)",
        before='`define SAY(m) $display("%s:%0d %s", `__FILE__, `__LINE__, m);\n`define SAME(p, q) if ((p) != (q)) begin \\\n `SAY(`"p is not q`") end',
    ),
    "a named event": case("if (y !== e) -> oops;", "#1 " + SUMMARY, members="event oops; always @(oops) n++;"),
    "a case": case('case (y) e: ; default: $display("vector %0d?", i); endcase'),
    "a queue": case(
        last="#20 " + SUMMARY,
        members="int q[$]; always @(posedge clk) begin if (done) if (y != q.pop_front()) n++; if (go) q.push_back(2 * a); end",
        wrong="value silent",
    ),
    "a wire that compares": case(
        members='wire same = y === e; always @(posedge clk) if (done && !same) $display("?");', wrong="value silent"
    ),
    "a check in always @*": case(
        "#1 look = 1; #1 look = 0;", members='reg look = 0; always @* if (look && y != e) $display("Mismatch");'
    ),
    "a checker with two instances": case(
        "#1;",
        'if (one.bad + two.bad > 0) $display("x"); $finish;',
        before="module chk (input clk, v, input [1:0] p, q); int bad; always @(posedge clk) if (v && p !== q) bad <= bad + 1; endmodule",
        members="chk one (clk, done, y[1:0], e[1:0]), two (clk, done, y[3:2], e[3:2]);",
    ),
    "a summary in a final block": case(COUNT, members='final if (n) $display("FAIL"); else $display("PASS");'),
    "a signature": case(
        "k = k * 3 + y;", 'if (k == 3272) $display("PASS"); else $display("FAIL"); $finish;', first="k = 0;"
    ),
    "a count of pulses": case("if (done) n++;", 'if (n != 8) $display("Lost %0d", 8 - n); $finish;', wrong="silent"),
    "expected beside actual": case('$display("y=%d expected=%d", y, 2 * i);'),
    "an expected number in the text": case(last='$display("y=%h (should be 0e)", y); $finish;'),
    "a printed difference": case("#1 bits |= y ^ e;", '$display("%b", bits); $finish;', members="reg [4:0] bits = 0;"),
    "deductions": case("if (y !== e) k -= 5;", '$display("%0d%%", k); $finish;', first="k = 100;"),
    "the first bad vector": case("if (y !== e) k = i;", '$display("code %0d", k); $finish;', first="k = 0;"),
    "one of two messages": case(
        "k += y;", 'if (k > 50) $display("in step"); else $display("out of step"); $finish;', first="k = 0;"
    ),
    "a lone complaint": case(last='if (!y[3]) $display("top bit?"); $finish;'),
    "a lone cheer": case(last='if (y === 14) $display("Bravo"); $finish;'),
    "a fatal as the end": case(COUNT, SUMMARY.replace("$finish;", '$fatal(0, "end of simulation");')),
    "a waiver": case('if (y === e + (i == 0)) k = 0; else if (i == 0) $display("XFAIL"); else $display("FAIL");'),
    "a pass that is said once a test": case(
        "same(y == e);",
        members='task same(input c); if (c === 1\'bx) $display("Failed"); else if (c == 0) $display("Failed"); else if (k !== c) begin $display("Passed"); k = c; end endtask',
    ),
    "a count beside its target": case("k += y[3];", '$display("%0d high (want 4)", k); $finish;', first="k = 0;"),
    "a count out of a total": case("k += y[3];", '$display("high: %0d of 4", k); $finish;', first="k = 0;"),
    "a rate": case("n += y !== e;", '$display("BER %e", n / 8.0); $finish;'),
    "a checker that tests itself": case(
        "look;",
        '$display("Errors: %0d", n); $finish;',
        first="#1 e = 1; look; n = 0;",
        members='task look; if (y !== e) begin n++; $display("MISMATCH"); end endtask',
    ),
    "only a wait and its watchdog": case(
        "wait (done);", members='initial begin #999 $display("Giving up"); $finish; end', wrong="silent"
    ),
    "banners": case(
        COUNT + '$display("Test %0d: FAIL injection, expect ERROR", i);',
        SUMMARY,
        first='$display("ERROR: means a failure");',
    ),
    "an expected error flag": case(
        'if (parity_err) begin errs++; $display("Parity error detected"); end ' + COUNT,
        'if (errs != 1) n++; $display("Errors seen: %0d", errs); ' + SUMMARY,
        members="int errs;",
    ),
    "a monitor of an error flag": case(
        COUNT + "if (parity_err !== (i == 3)) n++;",
        SUMMARY,
        members='always @(posedge parity_err) $display("ERROR: parity");',
    ),
    "names of states": case(COUNT + 'case (y) 6: $display("ERROR"); default: ; endcase', SUMMARY),
    "coverage": case(
        COUNT + 'if (y != 0) k++; if (y > 99) $display("never");', '$display("hit %0d", k); ' + SUMMARY, first="k = 0;"
    ),
    "a log of changes": case(
        COUNT + 'if (y !== was) $display("y changed"); was = y;', SUMMARY, members="reg [4:0] was;"
    ),
    "a warm-up": case(
        "if (i == 0) e = 9; if (y !== e) errors++; if (i == 0) errors = 0;",
        '$display("Errors: %0d", errors); $finish;',
        members="int errors;",
    ),
    "a search": case(
        'hit = 0; for (k = 0; k < 8; k++) if (y === 2 * k && k == i) hit = 1; if (!hit) $display("not found: FAIL");',
        members="reg hit;",
    ),
    "a watchdog": case(
        "wait (done);" + COUNT,
        SUMMARY,
        members='initial begin #999 $display("Zu spät"); $finish; end',
        wrong="value silent",
    ),
    "a watchdog in a fork": case(
        'fork : f begin wait (done); disable f; end begin #99 $display("Timeout"); disable f; end join ' + COUNT,
        SUMMARY,
        wrong="value silent",
    ),
    "a watchdog that counts clocks": case(
        "while (!done) @(posedge clk);" + COUNT,
        SUMMARY,
        members='int t; always @(posedge clk) begin t++; if (t > 99) begin $display("TIMEOUT"); $finish; end end',
        wrong="value silent",
    ),
    "a bounded wait": case(
        'k = 0; while (!done && k < 9) begin #1 k++; end if (k == 9) $display("timed out"); ' + COUNT,
        SUMMARY,
        wrong="value silent",
    ),
    "a timer as the only end": case(
        COUNT, SUMMARY.replace("$finish;", ""), members='initial begin #999 $display("Timeout"); $finish; end'
    ),
    "a monitor that ends the test": case(
        last="#99 $finish;",
        members='always @(posedge clk) if (done && y == 14) begin $display("Simulation succeeded"); $stop; end',
        wrong="value silent",
    ),
    "a reset check beside a starved one": case(
        "if (done) if (y !== e) n++;", SUMMARY, first="#1 if (y !== 0) n++;", wrong="value silent"
    ),
    "a tolerance": case('k = y - 2 * i; if (k > 1 || k < -1) begin n++; $display("too far"); end', SUMMARY),
    "a status that is an enumerator": case(
        "if (y < 2 * i) v = BREACHED;",
        '$display("verdict=%s", v.name()); $finish;',
        members="typedef enum {HELD, BREACHED} verdict_t; verdict_t v = HELD;",
    ),
    "a status that is a string": case(
        'if (y < 2 * i) s = "low level";', '$display("status=%s", s); $finish;', members='string s = "ok";'
    ),
    "a status that has to be earned": case(
        'if (y > 12) s = "PASS";', '$display("%0s", s); $finish;', members='reg [31:0] s = "FAIL";'
    ),
    "a return code": case("if (y < 2 * i) n = 3;", '$display("rc=%0d", n); $finish;'),
    "a mask": case("if (y < 2 * i) m |= 1 << i;", '$display("err_mask=%b", m); $finish;', members="reg [7:0] m = 0;"),
    "a printed flag": case("k += y;", 'n = k > 50; $display("pass=%0d", n); $finish;', first="k = 0;"),
    "a queue of findings": case(
        'if (y < 2 * i) found.push_back("low");',
        '$display("%0d findings", found.size()); $finish;',
        members="string found[$];",
    ),
    "a monitor of one-hot": case(
        members='wire [1:0] two = {y[3], y < 8 && e < 8}; always @(posedge clk) if (done && !$onehot(two)) $display("?");'
    ),
    "a monitor of a rule": case(members='always @(posedge clk) if (done && y < e) $display("too small");'),
    "three messages": case(
        "k += y;",
        'if (k > 56) $display("extra"); else if (k < 56) $display("some dropped"); else $display("no units dropped"); $finish;',
        first="k = 0;",
    ),
    "a requirement after the summary": case(
        "k += y; if (done !== 1) n++;",
        'if (n) $display("FAIL"); else $display("PASS"); if (k < 50) $display("requirement NOT met"); $finish;',
        first="k = 0;",
    ),
    "a reply in a log line": case(
        '$display("%s", parity_err ? "SLAVE ERROR" : "OK"); if (parity_err !== (i == 3)) n++;' + COUNT, SUMMARY
    ),
    "a negative test": case(
        'k = 0; if (parity_err) begin k = 1; $display("transfer failed"); end if (k != (i == 3)) n++;' + COUNT, SUMMARY
    ),
    "a self-test that raises": case(
        "look;",
        '$display("Errors: %0d", n); $finish;',
        first='#1 e = 1; look; if (n != 1) $fatal(1, "the checker is blind"); n = 0;',
        members='task look; if (y !== e) begin n++; $error("y"); end endtask',
    ),
    "a self-test with a switch": case(
        "look;",
        SUMMARY,
        first="#1 e = 1; k = 1; look; k = 0;",
        members='task look; if (y !== e) begin $display("MISMATCH"); if (!k) n++; end endtask',
    ),
    "counts for each phase": case(
        'if (y !== e) begin n++; $display("MISMATCH"); end',
        '$display("Errors: %0d", n); n = 0; if (done !== 1) n++; $display("Errors: %0d", n); $finish;',
    ),
    "an alarm on a test's number": case(
        "same(y, e, i + 1);",
        members='always @(n) if (n !== 0) begin $display("case %0d FAILED", n); $finish; end '
        "task same(input [4:0] p, q, input integer id); if (p != q) n = id; endtask",
    ),
    "a check that follows a wait": case("@(negedge done) if (y != e) n++;", SUMMARY),
    "an expected value that does not matter": case(
        "if (i == 1 || i == 2 || i == 3) e = 'bx; if (y != e) n++;", SUMMARY
    ),
    "stimulus that should not come to its end": case(
        last='#99 $display("Simulation failed"); $finish;',
        members='always @(posedge clk) if (y == 14) begin $display("seen"); $finish; end',
    ),
    "one task for every failure": case(
        "if (y !== e) halt;",
        first="#1 if (done === 1) halt;",
        members='task halt; begin $display("E"); $finish; end endtask',
    ),
    "a limit on failures, in the failing arm": case(
        'assert (y === e) else begin $error("y"); n++; if (n == 4) $fatal(2, "too many"); end'
    ),
    "a table under a heading": case(
        "n += y !== e;",
        "",
        members='always @(posedge clk) if (y == 14 || i == 8) begin #11 $display("output  samples  errors"); '
        '$display("y       %7d  %6d", 8, n); $finish; end',
    ),
    "waits for values, beside a monitor": case(
        last="",
        members='always @(y) $display("y = %b", y); initial begin #999 $display("Timeout, test failed"); $finish; end '
        'initial begin wait (y === 6); wait (y === 14); $display("Test passed"); $finish; end',
    ),
    "an output's name as an argument": case(
        COUNT, 'if (n) $display("%s has %0d", "y", n); else $display("%s is as meant", "parity_err"); ' + SUMMARY
    ),
    "a timer in a fork, in any words": case(
        members='initial begin fork for (k = 0; k < 8; k++) begin @(posedge done) #1 if (y !== 2 * k) $error("y"); end '
        'begin #400 $display("No response"); end join_any $finish; end',
        last="",
        wrong="value lossy",
    ),
    "what is left in a scoreboard": case(
        "q.push_back(e);",
        '#20 if (q.size() != 0) $display("%0d items left", q.size()); $finish;',
        members='reg [4:0] q[$], w; always @(posedge clk) if (done) begin w = q.pop_front(); if (y !== w) $error("y"); end',
        wrong="value lossy",
    ),
    "a total of samples, beside a hint that counts glitches": case(
        COUNT + "if (parity_err !== 0) errors_flag++;",
        'if (errors_flag) $display("Hint: Output \'%s\' has %0d mismatches.", "flag", errors_flag); '
        '$display("Mismatches: %0d in %0d samples", n, i); $finish;',
        members="int errors_flag = 0;",
    ),
    "a count of cycles": case(
        first='@(negedge clk) go = 1; k = n; wait (done); go = 0; if (n - k != 1) $error("latency");',
        members="always @(negedge clk) n <= n + 1;",
        wrong="late",
    ),
    "a time taken": case(
        first='go = 1; @(posedge done) go = 0; if ($time != 5) $display("FAIL"); else $display("PASS");', wrong="late"
    ),
    "text that the design sends": case(last='$write("%c%c%c%c\\n", 66 + y, 65, 83, 83); $finish;', wrong=""),
}


@pytest.mark.parametrize("name", STYLES)
def test_the_right_design_passes_and_wrong_ones_fail(tmp_path, name):
    parts, wrong = STYLES[name]
    if name == "a status that is an enumerator" and find_toolchain().major == 11:
        pytest.skip("Icarus 11 lacks an enum's name()")
    found = judge(tmp_path, **parts)
    own = found.check()
    assert own.passed and "words of the log" not in own.reason, own.reason
    for verdict in (found.verdict(WRONG[one]) for one in wrong.split()):
        assert verdict.status == "mismatch" and 0 <= verdict.score < 1, verdict.reason


def test_a_verdict_says_what_ran(tmp_path):
    found = judge(tmp_path, COUNT + "if (done !== 1) n++;", SUMMARY, first='$display("Sending 99 samples");')
    assert (found.check().reason, found.check().samples) == (
        "2 checks ran 16 times and none failed; ended at dbl_tb.v:14",
        16,
    )
    wrong = found.verdict(WRONG["value"])
    assert (wrong.mismatches, wrong.samples) == (4, 16) and "failed 4 times, as at dbl_tb.v:12" in wrong.reason


def test_only_the_lines_of_failing_branches_are_failures(tmp_path):
    found = judge(tmp_path, '$display("error test %0d", i); if (y !== e) $display("y=%0d?", y);')
    assert found.verdict(WRONG["value"]).failures == ("y=0?", "y=2?", "y=4?", "y=6?")


DOUBTS = {
    "the summary ignores a difference": case(COUNT + 'if (y !== i) $display("y is %0d", y);', SUMMARY),
    "the arms are swapped": case('if (y === e) $display("FAIL"); else $display("PASS");'),
    "the words blame the other arm": case(
        COUNT, 'if (y == 0) $display("no signal"); else $display("ends at %h", y); $display("errors=%0d", n); $finish;'
    ),
    "a check is skipped when a wait expires": case(
        'k = 0; while (!parity_err && k < 3) #1 k++; if (k == 3) $display("skipping"); else ' + COUNT, SUMMARY
    ),
    "an unchecked output is printed beside another value": case(
        COUNT + '$display("done=%b expected=%b", done, go);', SUMMARY
    ),
    "a memory's words are listed unless they are 0": case(
        "kept[i] = y;",
        'for (k = 0; k < 8; k++) if (kept[k] != 0) $display("kept[%0d] = %h", k, kept[k]); $finish;',
        members="reg [4:0] kept [0:7];",
    ),
    "a timer ends the checks": case(COUNT, SUMMARY, members="initial #50 $finish;"),
    "events are only printed": case(
        'if (done) $display("got %d", y); if (!done) $display("idle"); $display("%s", y[1] ? "A" : "B");'
    ),
    "a latency is only printed": case("while (!done) #1 n++;", '$display("%0d cycles", n); $display("PASS"); $finish;'),
    "results are only printed": case('wait (done); $display("%d", y);', '$display("Completed successfully"); $finish;'),
}


@pytest.mark.parametrize("name", DOUBTS)
def test_in_doubt_there_is_no_verdict_and_a_way_to_settle_it(tmp_path, name):
    verdict = judge(tmp_path, **DOUBTS[name][0]).check()
    assert verdict.status == "no-verdict"
    assert any(cure in verdict.diagnostics[0].message for cure in ("@fail", "@pass", "--save-golden"))


def test_a_pattern_settles_a_doubt(tmp_path):
    found = judge(tmp_path, **DOUBTS["the summary ignores a difference"][0], spec="// @fail ^FAIL\n")
    assert found.check().passed and found.verdict(WRONG["value"]).status == "mismatch"


def test_a_timeout_names_the_wait(tmp_path):
    verdict = judge(tmp_path, "wait (done);" + COUNT, SUMMARY, simulate_seconds=2).verdict(WRONG["silent"])
    assert verdict.status == "timeout" and "waiting for `done` at dbl_tb.v:12" in verdict.diagnostics[0].message


def test_watching_moves_neither_the_random_stream_nor_the_log(tmp_path):
    found = judge(tmp_path, 'if (y != e + ($random & 0)) n++; $display("%0d %0t", $random, $time);', SUMMARY)
    with found.simulator.build(found.project.files()) as build:
        assert found.check().simulator_output == build.run(dump=True).output


def test_a_testbench_that_cannot_be_read_is_judged_by_its_words_and_says_so(tmp_path):
    verdict = judge(
        tmp_path, COUNT, SUMMARY, before="`define A " + "1+" * 500 + "\n`define UNUSED " + "`A " * 60
    ).check()
    assert verdict.passed and "words of the log" in verdict.reason
