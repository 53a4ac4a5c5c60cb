"""Causes that lie far from their failure, hangs, loops, and how sure an explanation is."""

from dataclasses import replace

import pytest
from support.projects import judge_of, write

from autochip_lsp.cancel import Cancel
from autochip_lsp.explain import explain, explainer
from autochip_lsp.explain.explanation import explanation_applied
from autochip_lsp.explain.suspects import with_repair
from autochip_lsp.explain.whole_run.anomalies import anomalies
from autochip_lsp.explain.whole_run.locate import program_of
from autochip_lsp.judge import Judge
from autochip_lsp.judge.hang import proved_hang
from autochip_lsp.judge.limits import over_limit
from autochip_lsp.repair.better_suspects import with_first_lead
from autochip_lsp.repair.design_repair import repairs
from autochip_lsp.testbench.log.expected_values import expected_in

pytestmark = pytest.mark.icarus

MIXER = """`define ROUNDS 40
module mixer (input clk, go, input [31:0] seed, output reg [63:0] sum, output reg done);
  reg [31:0] a, b; reg [5:0] n; reg busy = 0;
  wire [31:0] fresh;
  step inner (.a(a), .b(b), .fresh(fresh));
  always @(posedge clk)
    if (go) begin
      a <= seed;
      b <= ~seed;
      n <= 0;
      done <= 0;
      busy <= 1;
    end else if (busy && n < `ROUNDS) begin
      a <= fresh;
      b <= a;
      n <= n + 1;
    end else if (busy) begin
      sum <= {a, b};
      busy <= 0;
      done <= 1;
    end
endmodule
"""
STEP = """module step #(parameter SALT = 32'h9e37) (input [31:0] a, b, output [31:0] fresh);
  wire [31:0] turned = {a[4:0], a[31:5]};
  wire [31:0] picked = (a & b) | (~a & turned);
  assign fresh = picked + (b ^ SALT) + turned;
endmodule
"""


def mixed(seed):
    a, b = seed, ~seed & 0xFFFFFFFF
    for _ in range(40):
        turned = (a << 27 | a >> 5) & 0xFFFFFFFF
        a, b = ((a & b | ~a & turned) + (b ^ 0x9E37) + turned) & 0xFFFFFFFF, a
    return a << 32 | b


MIXER_TB = f"""module mixer_tb;
  reg clk = 0, go = 0; wire [63:0] sum; wire done; integer cycles = 0; reg [63:0] copy;
  mixer dut (clk, go, 32'h1badcafe, sum, done);
  always #1 clk = ~clk;
  always @(posedge clk) cycles <= cycles + 1;
  initial begin
    #4 go = 1; #2 go = 0;
    wait (done === 1); #2 copy = 0; copy[63:32] = sum[63:32]; copy[31:0] = sum[31:0];
    if (copy === 64'h{mixed(0x1BADCAFE):x}) $display("PASS in %0d", cycles); else $display("FAIL");
    $finish;
  end
endmodule
"""
RECEIVER = """module slowrx #(parameter DIV = 5000) (input clk, rst, go, line, output reg [7:0] word);
  reg [15:0] ticks; reg [3:0] bits; reg [7:0] shift; reg [1:0] phase;
  localparam IDLE = 0, TAKE = 1, SHOW = 2;
  wire due = ticks == DIV - 1;
  always @(posedge clk)
    if (rst || phase == IDLE || due) ticks <= 0; else ticks <= ticks + 1;
  always @(posedge clk)
    if (rst) begin phase <= IDLE; bits <= 0; shift <= 0; end
    else case (phase)
      IDLE: if (go) begin phase <= TAKE; bits <= 0; end
      TAKE: if (bits == 7) phase <= SHOW;
            else if (due) begin shift <= {line, shift[7:1]}; bits <= bits + 1; end
      SHOW: if (due) phase <= IDLE;
    endcase
  always @(posedge clk)
    if (rst) word <= 0; else if (phase == SHOW) word <= shift;
endmodule
"""
RECEIVER_TB = """module slowrx_tb;
  parameter DIV = 1000;
  reg clk = 0, rst = 1, go = 0, line = 0; wire [7:0] word; reg [7:0] sent; integer n, k, errors = 0;
  slowrx #(DIV) dut (clk, rst, go, line, word);
  always #1 clk = ~clk;
  initial begin
    #4 rst = 0;
    for (n = 0; n < 3; n = n + 1) begin
      sent = 8'd37 + 8'd71 * n; go = 1; #2 go = 0;
      for (k = 0; k < 8; k = k + 1) begin line = sent[k]; #(2 * DIV); end
      #(3 * DIV) if (word !== sent) errors = errors + 1;
    end
    $display("Errors: %0d", errors); $finish;
  end
endmodule
"""


def mixer(folder, right="", wrong="", testbench=MIXER_TB):
    files = {"mixer.v": MIXER, "step.v": STEP}
    assert not right or sum(text.count(right) for text in files.values()) == 1
    files = {name: text.replace(right, wrong) for name, text in files.items()}
    return judge_of(write(folder, files | {"mixer_tb.v": testbench}))


def first_failure(judge):
    return explain(judge, None, judge.check()).failures[0]


def test_a_net_that_is_one_bit_short_is_the_first_suspect(tmp_path):
    failure = first_failure(mixer(tmp_path, "wire [31:0] turned", "wire [30:0] turned"))
    assert "turned" in failure.suspects[0].text and failure.suspects[0].place.line == 2


def test_the_mixer_passes(tmp_path):
    assert mixer(tmp_path).check().passed


@pytest.mark.parametrize(
    ("right", "wrong", "file", "module"),
    [
        ("(~a &", "(!a &", "step.v", "step"),
        ("{a[4:0], a[31:5]}", "{a[5:0], a[31:6]}", "step.v", "step"),
        ("32'h9e37", "32'h9e36", "step.v", "step"),
        ("`define ROUNDS 40", "`define ROUNDS 39", "mixer.v", "mixer"),
    ],
)
def test_a_fault_in_an_iterated_datapath_is_found_in_its_own_file(tmp_path, right, wrong, file, module):
    failure = first_failure(mixer(tmp_path, right, wrong))
    found = [(one.place.file.name, one.module) for one in failure.suspects[:3] if wrong in one.text]
    assert found == [(file, module)]
    assert (failure.output, failure.expected) == ("sum", f"0x{mixed(0x1BADCAFE):016x}")


def test_a_test_that_prints_its_own_file_name_is_followed(tmp_path):
    testbench = MIXER_TB.replace('$display("FAIL")', '$display("FAIL in %s:%0d", `__FILE__, `__LINE__)')
    judge = mixer(tmp_path, "(~a &", "(!a &", testbench)
    explanation = explain(judge, None, judge.check())
    assert not explanation.limits and explanation.failures[0].confident


def test_an_if_with_nothing_in_it_and_a_selector_too_narrow_for_its_labels_are_odd(tmp_path):
    design = """module odd (input clk, a, input [3:0] op, output reg y);
      always @(posedge clk) begin
        case (a) 2: y <= 0; 3: y <= op[0]; default: y <= !a; endcase
        if (op[1]) begin end else y <= a;
        if (op[2]) begin end
      end
    endmodule"""
    testbench = "module odd_tb; wire y; odd dut (1'b0, 1'b0, 4'd0, y); initial if (y !== 0) $fatal(1); endmodule"
    project = judge_of(write(tmp_path, {"odd.v": design, "odd_tb.v": testbench})).project
    program = program_of(project, project.files(), Cancel())
    odd = (program.circuit.statements[number] for number, factor in anomalies(program, set()).items() if factor > 100)
    assert sorted(design[one.start : one.end] for one in odd) == ["case (a)", "if (op[2])"]


def test_a_missing_statement_is_suspected_beside_its_gap(tmp_path):
    failure = first_failure(mixer(tmp_path, "      n <= 0;\n", ""))
    assert {9, 10} & {one.place.line for one in failure.suspects[:3]}


def test_an_output_that_nothing_drives_is_suspected_and_driven(tmp_path):
    design = """module inner (input clk, input [7:0] d, output [7:0] first, output [7:0] second, output valid);
      reg [7:0] first_reg, second_reg; reg valid_reg = 0;
      assign first = first_reg;
      always @(posedge clk) begin
        first_reg <= d;
        second_reg <= first_reg;
        valid_reg <= 1;
      end
    endmodule
    module outer (input clk, input [7:0] d, output [7:0] sum);
      wire [7:0] first, second; wire valid;
      inner stages (clk, d, first, second, valid);
      assign sum = valid ? first + second : 0;
    endmodule"""
    testbench = """module outer_tb; reg clk = 0; reg [7:0] d; wire [7:0] sum; integer n, errors = 0;
      outer dut (clk, d, sum); always #5 clk = ~clk;
      initial begin
        #1 if (sum !== 0) errors++;
        for (n = 0; n < 9; n++) begin d = n * n; @(negedge clk) if (n > 0 && sum !== n * n + (n - 1) * (n - 1)) errors++; end
        if (errors) $display("FAIL"); else $display("PASS");
        $finish;
      end
    endmodule"""
    judge = judge_of(write(tmp_path, {"outer.v": design, "outer_tb.v": testbench}), "outer")
    explanation = explain(judge, None, judge.check())
    assert {1, 3} <= {one.place.line for one in explanation.failures[0].suspects[:3]}
    [fixed] = next(repairs(judge, explanation, 100)).patch.values()
    assert "first_reg;\n      assign second = second_reg;\n      assign valid = valid_reg;\n" in fixed


def test_a_check_finds_the_line_by_repair_where_no_edit_of_its_own_passes(tmp_path):
    judge = mixer(tmp_path, "      n <= 0;\n", "")
    explanation = explain(judge, None, judge.check())
    unhelpful = replace(explanation.failures[0], suspects=explanation.failures[0].suspects[-1:], is_open=True)
    assert unhelpful.suspects[0].place.line not in range(7, 12)
    found = with_first_lead(judge, judge.check(), replace(explanation, failures=(unhelpful,)), None)
    assert found.failures[0].suspects[0].place.line in range(6, 12) and not found.failures[0].confident


def test_a_cause_thousands_of_cycles_back_is_found(tmp_path):
    failure = first_failure(judge_of(write(tmp_path, {"slowrx.v": RECEIVER, "slowrx_tb.v": RECEIVER_TB})))
    assert (failure.suspects[0].place.line, failure.confident) == (11, True)


def test_a_hang_is_proved_and_explained(tmp_path):
    judge = mixer(tmp_path, "      done <= 1;", "      done <= 0;")
    verdict = proved_hang(judge.simulator, False, Cancel())
    assert verdict.status == "timeout"
    explanation = explain(judge, None, verdict)
    failure = explanation.failures[0]
    assert (failure.kind, failure.output, failure.suspects[0].place.line) == ("hang", "done", 20)
    assert failure.message.startswith("The test hangs: the testbench waits for done at mixer_tb.v:8, which has been 0")
    assert explanation.as_json()["failures"][0]["confident"] is True


def test_the_judge_does_not_wait_for_the_time_limit_of_a_hang(tmp_path):
    judge = mixer(tmp_path, "      done <= 1;", "      done <= 0;")
    verdict = Judge(judge.project, replace(judge.settings, simulate_seconds=600)).check()
    assert verdict.diagnostics[0].message.startswith("The simulation never ends")


def test_a_hang_is_proved_where_the_testbench_races_with_the_design(tmp_path):
    design = """module pulses (input clk, go, output done);
      reg [1:0] n = 0;
      always @(posedge clk) if (go) n <= n + 1;
      assign done = n == 2;
    endmodule"""
    testbench = """module pulses_tb;
      reg clk = 0, go = 0; wire done;
      pulses dut (clk, go, done);
      always #5 clk = ~clk;
      initial begin #12 @(posedge clk) go = 1; #1 go = 0; wait (done) $display("PASS"); $finish; end
    endmodule"""
    judge = judge_of(write(tmp_path, {"pulses.v": design, "pulses_tb.v": testbench}))
    assert proved_hang(judge.simulator, False, Cancel()).status == "timeout"


def test_a_hang_is_proved_where_a_latch_holds_a_glitch(tmp_path):
    design = """module m (input clk, output done);
      reg [7:0] pc = 0, held; reg [1:0] rom [0:1], word, select;
      initial begin rom[0] = 0; rom[1] = 0; end
      always @* word = rom[pc];
      always @* select = word;
      always @* case (select) 0: held = pc; 1: held = 0; endcase
      always @(posedge clk) if (pc < 9) pc <= pc + 1;
      assign done = held == 200;
    endmodule"""
    testbench = """module m_tb; reg clk = 0; wire done; m dut (clk, done); always #5 clk = ~clk;
      initial begin wait (done) $display("PASS"); $finish; end
    endmodule"""
    judge = judge_of(write(tmp_path, {"m.v": design, "m_tb.v": testbench}))
    assert proved_hang(judge.simulator, False, Cancel()).status == "timeout"


def test_a_long_wait_that_ends_is_no_hang(tmp_path):
    judge = mixer(tmp_path, testbench=MIXER_TB.replace("#4 go = 1", "#4000 go = 1"))
    assert proved_hang(judge.simulator, False, Cancel()) is None


def test_a_test_that_is_only_long_has_no_suspects(tmp_path):
    judge = mixer(tmp_path)
    assert explain(judge, None, over_limit(judge.project, judge.settings, "time", False, 60)) is None


def test_a_word_of_a_message_is_no_expected_value():
    assert expected_in(["Expected version: 2.00"], {"y": "00000001"}) == {}


def test_a_watchdog_is_explained_by_the_state_that_the_design_is_stuck_in(tmp_path):
    testbench = RECEIVER_TB.replace("#(3 * DIV) if", "wait (word != 0); if").replace("DIV = 1000", "DIV = 4")
    testbench = testbench.replace("n < 3", "n < 1")
    testbench = testbench.replace("endmodule", 'initial begin #900 $display("TIMEOUT"); $finish; end endmodule')
    design = RECEIVER.replace("bits == 7", "bits == 8").replace("bits + 1", "bits + 0")
    failure = first_failure(judge_of(write(tmp_path, {"slowrx.v": design, "slowrx_tb.v": testbench})))
    assert "waits for word" in failure.message
    assert "dut.phase has been TAKE since t=5" in failure.message
    assert failure.suspects[0].place.line == 12


def test_the_stuck_state_has_its_name(tmp_path):
    design = """module slave (input clk, output reg ack = 0);
      localparam IDLE = 0, BUSY = 1, DONE = 2; reg [1:0] st = IDLE; reg [2:0] n = 0;
      always @(posedge clk) case (st)
        IDLE: st <= BUSY;
        BUSY: begin n <= n + 1; if (n == 8) st <= DONE; end
        DONE: begin ack <= 1; st <= IDLE; end
      endcase
    endmodule"""
    testbench = """module slave_tb; reg clk = 0; wire ack; slave dut (clk, ack); always #5 clk = ~clk;
      initial begin wait (ack); $display("PASS"); $finish; end initial #900 $fatal(1, "TIMEOUT"); endmodule"""
    failure = first_failure(judge_of(write(tmp_path, {"slave.v": design, "slave_tb.v": testbench})))
    assert "dut.st has been BUSY since t=5" in failure.message


@pytest.mark.parametrize(
    ("body", "lines"),
    [
        (
            "always @* begin p = 0; y = a; if (r || !r) p = 1; end\nalways @* begin r = 0; if (p || a != 9) r = 1; end",
            [3, 4],
        ),
        ("reg [2:0] k;\nalways @* begin y = a;\nfor (k = 0; k < 8; k = k + 1)\nr = 0; end", [5]),
        ("always @* y = a;\nalways @* p = a == 2 ? !r : 0;\nalways @* r = p;", [4, 5]),
        ("always @* begin y = a; p = 1;\nwhile (a == 2 && p)\nr = 0; end", [4]),
    ],
)
def test_the_lines_of_a_zero_delay_loop_are_named(tmp_path, body, lines):
    design = f"module echo (input [3:0] a, output reg [3:0] y);\nreg p, r;\n{body}\nendmodule\n"
    testbench = """module echo_tb; reg [3:0] a; wire [3:0] y; echo dut (a, y);
        initial begin for (a = 0; a < 9; a++) #1 if (y !== a) $display("FAIL"); $display("PASS"); $finish; end
    endmodule"""
    judge = judge_of(write(tmp_path, {"echo.sv": design, "echo_tb.sv": testbench}))
    failure = first_failure(Judge(judge.project, replace(judge.settings, stall_seconds=0.3)))
    assert (failure.kind, sorted(one.place.line for one in failure.suspects)) == ("loop", lines)


def test_a_guess_is_a_hint_and_the_error_stands_on_the_output_and_the_check(tmp_path):
    judge = mixer(tmp_path, "picked + (b ^ SALT) + turned", "picked * b - 32'h77")
    explanation = explain(judge, None, judge.check())
    found = explanation_applied(judge.check(), explanation).diagnostics
    assert not explanation.failures[0].confident
    errors = [(one.place.file.name, one.place.line) for one in found if one.severity == "error"]
    assert errors == [("mixer.v", 2), ("mixer_tb.v", 9)]
    assert [one.place for one in found if one.severity == "hint"] == [
        s.place for s in explanation.failures[0].suspects[:3]
    ]

    repaired = with_repair(explanation, judge.project, {tmp_path / "step.v": STEP}).failures[0]
    assert (repaired.suspects[0].module, repaired.suspects[0].place.line) == ("step", 4)


def test_a_test_that_cannot_be_followed_still_has_suspects_and_says_why(tmp_path):
    testbench = MIXER_TB.replace("#4 go = 1;", "level = 1.5; #4 go = $sqrt(level) > 1.0;").replace(
        "integer", "real level; integer"
    )
    judge = mixer(tmp_path, "(~a &", "(!a &", testbench)
    explanation = explain(judge, None, judge.check())
    assert "(!a &" in explanation.failures[0].suspects[0].text
    assert not explanation.failures[0].confident
    notes = [one.message for one in explanation.diagnostics() if one.code == "not-traced"]
    assert len(notes) == 1
    assert "does not reproduce" in notes[0]


def test_a_crash_while_tracing_is_told_and_keeps_the_verdict(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(explainer, "locate", lambda *arguments: 1 / 0)
    judge = mixer(tmp_path, "(~a &", "(!a &")
    verdict = explanation_applied(judge.check(), explain(judge, None, judge.check()))
    assert verdict.status == "mismatch"
    assert any("ZeroDivisionError" in one.message for one in verdict.diagnostics if one.code == "not-traced")
    assert "ZeroDivisionError" in caplog.text


def test_a_word_gathered_from_one_pin_is_not_given_as_the_pins_value(tmp_path):
    design = "module serial (input [1:0] n, output tx); wire [3:0] word = 4'd13; assign tx = word[n]; endmodule"
    testbench = """module serial_tb;
      reg [1:0] n; wire tx; reg [3:0] got;
      serial dut (n, tx);
      initial begin
        n = 0; repeat (4) begin #1 got[n] = tx; n = n + 1; end
        if (got !== 4'd9) $display("FAIL"); else $display("PASS");
      end
    endmodule"""
    judge = judge_of(write(tmp_path, {"serial.v": design, "serial_tb.v": testbench}))
    failure = explain(judge, None, replace(judge.check(), seconds=10)).failures[0]
    assert failure.message.startswith("The bits that the testbench gathered from tx make 13, expected 9")
