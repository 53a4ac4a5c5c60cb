"""Suspects, patterns and wording, for a correct design with one piece replaced and the original as its reference."""

import json
import re

import pytest
from support.projects import BAD, GOOD, counter, judge_of, write

from autochip_lsp.explain import explain
from autochip_lsp.judge import Cancel, Cancelled
from autochip_lsp.text.tokens import count_tokens

pytestmark = pytest.mark.icarus


def explained(folder, body, right, wrong, width=4, outputs=("q",), neighbour=""):
    """The fault goes into the neighbouring module where there is one."""
    ports = ", ".join(f"output logic [{width - 1}:0] {name}" for name in outputs)
    module = f"module unit (input clk, input rst, input en, input [{width - 1}:0] d, {ports});\n{body}\nendmodule\n"
    reference = re.sub(r"\b(unit|part)\b", r"golden_\1", module + neighbour)
    testbench = f"""{reference}
module tb;
    reg clk = 0, rst = 1, en = 0; reg [{width - 1}:0] d = 0; integer errors = 0, seen = 0;
    wire [{width - 1}:0] {", ".join(f"{name}, secret_{name}" for name in outputs)};
    unit dut (clk, rst, en, d, {", ".join(outputs)});
    golden_unit model (clk, rst, en, d, {", ".join(f"secret_{name}" for name in outputs)});
    always #5 clk = ~clk;
    always @(negedge clk) begin rst <= ($random & 15) == 0; en <= $random; d <= {{16{{$random}}}}; end
    always @(clk) if ($time > 5) begin
        seen++;
        if ({" || ".join(f"{name} !== secret_{name}" for name in outputs)}) errors++;
        if (seen == 200) begin $display("Mismatches: %0d in %0d samples", errors, seen); $finish; end
    end
endmodule"""
    assert (neighbour or module).count(right) == 1
    files = {
        "unit.sv": "// A unit.\n" + (module if neighbour else module.replace(right, wrong)),
        "unit_tb.sv": testbench,
    }
    judge = judge_of(write(folder, files | ({"part.sv": neighbour.replace(right, wrong)} if neighbour else {})))
    assert judge.check().status == "mismatch", judge.check().diagnostics
    return explain(judge, None, judge.check())


MACHINE = """localparam IDLE = 0, LOAD = 1, RUN = 2;
reg [1:0] state, next;
always @* begin
    next = state;
    case (state)
        IDLE: if (en) next = LOAD;
        LOAD: next = RUN;
        RUN:
            if (d[0] && en)
                next = IDLE;
    endcase
end
always @(posedge clk)
    if (rst) state <= IDLE;
    else state <= next;
assign q = {state == RUN, state == LOAD, 2'b00};"""
REGISTER = """always @(posedge clk)
    if (rst) q <= 4'd0;
    else q <= d;"""
MEMORY = """reg [3:0] words [0:3];
integer i;
always @(posedge clk)
    if (rst) for (i = 0; i < 4; i = i + 1) words[i] <= 0;
    else if (en)
        words[d[1:0]] <= d + 4'd1;
assign q = words[d[3:2]];"""
FUNCTION = """function [3:0] mirrored(input [3:0] bits);
    for (int i = 0; i < 4; i++)
        mirrored[i] = bits[3 - i];
endfunction
assign q = en ? mirrored(d) : d;"""
GATES = """wire [3:0] masked;
for (genvar i = 0; i < 4; i++) begin
    and (masked[i], d[i], en);
end
assign q[1:0] = masked[1:0];
assign q[3:2] = $signed(masked[3:2]) >>> 1;"""

PIPELINE = """reg [15:0] part [0:3];
reg [15:0] low, high;
initial begin low = 0; high = 0; q = 0; part[0] = 0; part[1] = 0; part[2] = 0; part[3] = 0; end
always @(posedge clk) begin
    part[0] <= d + 16'd3;
    part[1] <= {d[7:0], d[15:8]};
    part[2] <= d ^ (d >> 3);
    part[3] <= d * 16'd5;
    low <= part[0] + part[1];
    high <= part[2] + part[3];
    q <= low ^ high;
end"""
TWO_HALVES = """wire [3:0] near, far;
assign near = d + 4'd3;
assign far = d >> 1;
assign q = near ^ far;"""
SCALED = """localparam STEP = 2;
localparam LEAP = STEP * 2;
localparam BITS = 4;
wire [BITS-1:0] sum;
assign sum = d + LEAP;
assign q = sum;"""
CHOSEN = """reg [3:0] held;
always @(posedge clk)
    held <= en ? d : 4'd0;
assign q = held + 4'd1;"""


@pytest.mark.parametrize(
    ("body", "right", "wrong"),
    [
        (MACHINE, "LOAD: next = RUN", "LOAD: next = IDLE"),
        (MACHINE, "d[0] && en", "d[0] || en"),
        (MACHINE, "state <= IDLE", "state <= LOAD"),
        (MACHINE, "@(posedge clk)", "@(posedge clk or posedge rst)"),
        (MACHINE, "always @*", "always @(state)"),
        (MEMORY, "d + 4'd1", "d + 4'd2"),
        (FUNCTION, "= bits[3 - i]", "= ~bits[3 - i]"),
        (GATES, ">>> 1", ">> 1"),
        (TWO_HALVES, "assign far", "assign near"),
        (CHOSEN, "reg [3:0] held", "reg [2:0] held"),
    ],
    ids=lambda value: value if len(value) < 40 else "",
)
def test_the_faulty_line_is_the_first_suspect(tmp_path, body, right, wrong):
    suspect = explained(tmp_path, body, right, wrong).failures[0].suspects[0]
    assert wrong in suspect.text
    assert suspect.place.file.read_text()[suspect.start : suspect.end] == suspect.text


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        ("part[0] + part[1]", "part[0] - part[1]"),
        ("part[2] + part[3]", "part[2] + part[0]"),
        ("high <= part[2] + part[3]", "high <= part[2]"),
        ("{d[7:0], d[15:8]}", "{d[15:8], d[7:0]}"),
        ("d >> 3", "d >> 2"),
        ("q <= low ^ high", "q <= low ^ low"),
    ],
)
def test_a_datapath_that_is_never_right_is_blamed_where_an_edit_cures_it(tmp_path, right, wrong):
    assert wrong in explained(tmp_path, PIPELINE, right, wrong, width=16).failures[0].suspects[0].text


def test_an_edit_applies_to_every_instance_of_its_module(tmp_path):
    part = """module part (input a, input b, input carried, output sum, output carry);
wire odd = a ^ b;
assign sum = odd ^ carried;
assign carry = (a & b) | (odd & carried);
endmodule"""
    body = """wire [8:0] c;
assign c[0] = en;
for (genvar i = 0; i < 8; i++) part stage (d[i], d[7 - i], c[i], q[i], c[i + 1]);"""
    explanation = explained(tmp_path, body, "odd & carried", "odd & a", width=8, neighbour=part)
    assert "odd & a" in explanation.elsewhere.text


@pytest.mark.parametrize(("right", "wrong"), [("STEP = 2", "STEP = 3"), ("BITS = 4", "BITS = 3")])
def test_a_parameter_is_suspected_through_other_parameters_and_through_widths(tmp_path, right, wrong):
    suspects = explained(tmp_path, SCALED, right, wrong).failures[0].suspects
    assert wrong in [suspect.text for suspect in suspects[:3]]


def test_an_output_is_undriven_because_its_assignment_names_another(tmp_path):
    body = "logic [3:0] spare;\nassign q = d + 4'd1;"
    suspects = explained(tmp_path, body, "assign q", "assign spare").failures[0].suspects
    assert [suspect.text for suspect in suspects] == ["assign spare = d + 4'd1;", "output logic [3:0] q"]


def test_a_shift_register_is_not_too_narrow_for_the_bit_that_it_drops(tmp_path):
    body = "reg [3:0] last = 0;\nalways @(posedge clk) last <= {last, en};\nassign q = last * last + d * d;"
    suspects = explained(tmp_path, body, "last * last + d * d", "last").failures[0].suspects
    assert sum(suspect.score for suspect in suspects if suspect.text == "reg [3:0] last = 0;") < 0.2


def test_a_word_that_was_not_written_leads_to_the_address(tmp_path):
    body = "wire [1:0] at = d[1:0] + 2'd1;\n" + MEMORY.replace("words[d[1:0]]", "words[at]")
    assert "2'd2" in explained(tmp_path, body, "2'd1", "2'd2").failures[0].suspects[0].text


def test_a_result_that_is_flagged_too_soon_after_a_long_wait_is_blamed_on_the_timing(tmp_path):
    module = """// Adds up four words.
module total (input clk, input rst, input [7:0] d, output reg [7:0] sum, output reg ready);
    reg [2:0] taken;
    always @(posedge clk)
        if (rst) begin
            sum <= 0;
            taken <= 0;
            ready <= 0;
        end else begin
            sum <= sum + d;
            taken <= taken + 3'd1;
            ready <= taken == 3'd2;
        end
endmodule"""
    testbench = """module tb;
    reg clk = 0, rst = 1; reg [7:0] d = 13; wire [7:0] sum; wire ready;
    total dut (clk, rst, d, sum, ready);
    always #5 clk = ~clk;
    always @(negedge clk) if (!rst) d <= d + 22;
    initial begin
        #1002 rst = 0;
        while (!ready) #10;
        if (sum !== 8'd184) $display("FAILED"); else $display("PASSED");
        #50 $finish;
    end
endmodule"""
    judge = judge_of(write(tmp_path, {"total.sv": module, "total_tb.sv": testbench}))
    suspects = explain(judge, None, judge.check()).failures[0].suspects
    assert "ready <= taken == 3'd2;" in [suspect.text for suspect in suspects[:2]]


@pytest.mark.parametrize(
    ("body", "right", "wrong", "kind", "words"),
    [
        (REGISTER, REGISTER, "assign q = rst ? 4'd0 : d;", "early", "one cycle early"),
        (
            f"initial q = 0; {REGISTER}",
            REGISTER,
            "reg [3:0] r = 0; always @(posedge clk) begin r <= rst ? 0 : d; q <= r; end",
            "late",
            "one cycle late",
        ),
        ("assign q = d;", "= d", "= ~d", "inverted", "inverse"),
        (MACHINE, "if (rst) state <= IDLE;\n    else state", "state", "never-reset", "state has not been reset"),
        ("always @(posedge clk) q <= rst ? 0 : q + d;", "rst ? 0 : ", "", "never-reset", "q has not been reset"),
        ("assign q = d;", "assign q = d;", "wire [3:0] unused = d;", "undriven", "Nothing drives q"),
        ("wire [3:0] w; assign w = d; assign q = w;", "assign w = d;", "", "undriven", "nothing drives w"),
        (REGISTER, "posedge clk", "posedge clk or posedge rst", "reset", "only while rst is 1"),
        ("assign q = {d[3], d[2] & en, d[1:0]};", "& en", "| en", "bits", "Only q[2] is ever wrong"),
        ("assign q = d + 4'd1;", "4'd1", "4'd2", "offset", "1 too high"),
        ("assign q = d;", "= d", "= 0", "stuck", "never changes"),
    ],
    ids=lambda value: value if value.replace("-", "").isalpha() else "",
)
def test_a_pattern_is_named(tmp_path, body, right, wrong, kind, words):
    explanation = explained(tmp_path, body, right, wrong)
    assert explanation.failures[0].pattern.kind == kind
    assert words in explanation.diagnostics()[0].message


def test_no_pattern_is_named_where_none_holds(tmp_path):
    assert explained(tmp_path, "assign q = d + {3'd0, en} * d;", "} * d", "} * d * d").failures[0].pattern is None


def test_the_table_shows_states_by_name(tmp_path):
    explanation = explained(tmp_path, MACHINE, "LOAD: next = RUN", "LOAD: next = IDLE")
    failure = explanation.failures[0]
    rows = {line.split()[0]: line for line in failure.table().splitlines()}
    assert list(rows) == ["time", "cycle", "clk", "rst", "en", "d", "state", "q", "expected", "^"]
    assert [rows[name][: len(rows["^"])].split()[-1] for name in ("state", "q", "expected")] == ["IDLE", "0", "8"]
    window = json.loads(json.dumps(explanation.as_json()))["failures"][0]["window"]
    assert window["columns"][window["failing"]] == {"time": failure.time, "cycle": failure.cycle}
    assert {len(row["values"]) for row in window["rows"]} == {len(window["columns"])}


def test_a_fault_in_another_file_is_said_to_be_elsewhere(tmp_path):
    part = (
        "module part (input [3:0] x, output reg [3:0] y);\nalways @* if (x > 4'd9)\ny = 4'd9;\nelse y = x;\nendmodule"
    )
    explanation = explained(tmp_path, "part limit (.x(d), .y(q));", "y = 4'd9", "y = 4'd7", neighbour=part)
    assert (explanation.elsewhere.module, explanation.elsewhere.text) == ("part", "y = 4'd7;")
    assert explanation.diagnostics()[0].place.file.name == "part.sv"


def test_feedback_is_short_for_many_wide_outputs_and_hides_the_testbench(tmp_path):
    outputs = [f"out{n}" for n in range(12)]
    body = "wire [511:0] mixed = d ^ (d << 300);\n" + "\n".join(f"assign {name} = mixed;" for name in outputs)
    explanation = explained(tmp_path, body, "<< 300", "<< 301", width=512, outputs=outputs)
    feedback = explanation.feedback()
    assert len(explanation.diagnostics()) == 12
    assert count_tokens(feedback) <= 500
    assert "`wire [511:0] mixed = d ^ (d << 301);`" in feedback
    assert not re.search("secret|golden|<< 300", feedback)
    assert explanation.failures[0].actual != explanation.failures[0].expected


def test_a_candidate_is_explained_in_place_of_the_users_module(tmp_path):
    judge = judge_of(counter(tmp_path, GOOD))
    (diagnostic,) = explain(judge, BAD, judge.verdict(BAD)).diagnostics()
    assert diagnostic.message == "q is 15, expected 1 at t=30 (cycle 3); 34 of 40 samples differ"
    assert (diagnostic.place.line, diagnostic.code, diagnostic.severity) == (5, "mismatch", "error")
    assert diagnostic.related[-1][0].file.name == "counter_tb.v"


def test_only_a_mismatch_is_explained(tmp_path):
    judge = judge_of(counter(tmp_path, GOOD))
    assert explain(judge, None, judge.check()) is None
    assert explain(judge, "module counter (", judge.verdict(BAD)) is None


def test_it_can_be_cancelled(tmp_path):
    judge, cancel = judge_of(counter(tmp_path)), Cancel()
    verdict = judge.check()
    cancel.set()
    with pytest.raises(Cancelled):
        explain(judge, None, verdict, cancel)


def test_a_register_that_lacks_an_initial_value_is_suspected_at_its_declaration(tmp_path):
    body = "reg [3:0] sum = 0;\nalways @(posedge clk) sum <= sum + d;\nassign q = ~sum;"
    assert explained(tmp_path, body, "sum = 0", "sum").failures[0].suspects[0].text == "reg [3:0] sum;"
