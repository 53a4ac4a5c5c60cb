"""Suspects, patterns and wording, for a correct design with one piece replaced and the original as its reference."""

import json
import re

import pytest
from support.projects import BAD, GOOD, counter, judge_of, write

from autochip_lsp.explain import explain
from autochip_lsp.explain.explanation import _TOKEN
from autochip_lsp.judge import Cancel, Cancelled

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
    ],
    ids=lambda value: value if len(value) < 40 else "",
)
def test_the_faulty_line_is_the_first_suspect(tmp_path, body, right, wrong):
    suspect = explained(tmp_path, body, right, wrong).failures[0].suspects[0]
    assert wrong in suspect.text
    assert suspect.place.file.read_text()[suspect.start : suspect.end] == suspect.text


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
    assert len(_TOKEN.findall(feedback)) <= 500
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
