"""The values of named signals, and their causes."""

import pytest
from support.projects import judge_of, write

from autochip_lsp.api.signals import signal_cause, signal_values
from autochip_lsp.cancel import Cancel
from autochip_lsp.errors import SetupError

DESIGN = """module stage (input clk, input [3:0] d, output reg [3:0] q);
    always @(posedge clk) q <= d;
endmodule
module store (input clk, input write, input [3:0] d, output [3:0] q);
    typedef enum logic [1:0] {IDLE, BUSY} state_t;
    state_t state = IDLE;
    reg [3:0] words [7:4], never;
    always @(posedge clk)
        if (write) begin
            words[5] <= d + 4'd1;
            state <= BUSY;
        end
    for (genvar n = 0; n < 2; n = n + 1) begin : lane
        wire [3:0] held;
        stage one (.clk(clk), .d(d), .q(held));
    end
    assign q = words[5] ^ never;
endmodule
"""
TESTBENCH = """`timescale 1ns/1ps
module store_tb;
    reg clk = 0, write = 0;
    reg [3:0] d = 2;
    wire [3:0] q;
    store dut (.clk(clk), .write(write), .d(d), .q(q));
    always #2.5 clk = ~clk;
    initial begin
        #5 write = 1;
        #5 write = 0; d = 9;
        #10 if (q !== 3) $display("FAIL"); else $display("PASS");
        ENDING
    end
endmodule
"""


@pytest.fixture
def judge(tmp_path, request):
    ending = getattr(request, "param", "$finish;")
    return judge_of(write(tmp_path, {"store.sv": DESIGN, "store_tb.sv": TESTBENCH.replace("ENDING", ending)}), "store")


def changes(judge, name, time, before=9, after=9):
    found = signal_values(judge, [name], time, before, after, Cancel()).signals[0]
    return [(change.time, change.value) for change in found.changes]


@pytest.mark.icarus
@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("state", [(0, "IDLE"), (7.5, "BUSY")]),
        ("words[5]", [(0, "x"), (7.5, "3")]),
        ("lane[1].held", [(0, "x"), (2.5, "2"), (12.5, "9")]),
        ("store.d[3]", [(0, "0"), (10, "1")]),
    ],
)
def test_changes_are_in_the_testbenchs_unit(judge, name, expected):
    assert changes(judge, name, 7.5) == expected


@pytest.mark.parametrize("judge", [""], indirect=True)
def test_a_test_that_never_ends_is_followed_only_as_far_as_asked(judge):
    assert changes(judge, "clk", 100, before=1, after=1) == [(97.5, "1"), (100, "0"), (102.5, "1")]


def test_a_time_after_the_end_gives_the_end(judge):
    assert signal_values(judge, ["d"], 500, 0, 1, Cancel()).end == 20


@pytest.mark.parametrize(
    ("name", "cure"),
    [
        ("held", r"lane\[0\].held, .*lane\[1\].held"),
        ("words", r"words\[7\] to words\[4\]"),
        ("d[4]", "no bits"),
        ("d); $finish; (", "no signal"),
    ],
)
def test_a_bad_name_is_answered_with_good_ones(judge, name, cure):
    with pytest.raises(SetupError, match=cure):
        changes(judge, name, 1)


def test_causes_lead_through_conditions_and_memories_to_the_testbench(judge):
    found = signal_cause(judge, "q", 15, 20, Cancel())
    assert [(cause.depth, cause.kind, cause.signal, cause.value) for cause in found.causes] == [
        (0, "assignment", "dut.q", "x"),
        (1, "assignment", "dut.words", "3"),
        (2, "testbench", "d", "2"),
        (2, "condition", "", "1"),
        (3, "testbench", "write", "1"),
        (1, "unwritten", "dut.never", "x"),
    ]
    assert signal_cause(judge, "words[5]", 15, 1, Cancel()).causes[0].line == 10
