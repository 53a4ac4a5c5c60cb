"""Screening many variants in one run gives what judging each alone would."""

from dataclasses import replace

import pytest
from support.projects import BAD, GOOD, TESTBENCH, counter, judge_of

from autochip_lsp.judge.batch.score import Trial
from autochip_lsp.judge.batch.screen import Screen
from autochip_lsp.simulators.random_streams import FRESH_STREAMS

pytestmark = pytest.mark.icarus
PLAIN = TESTBENCH.replace("golden model (.clk(clk), .rst(rst), .en(en), .q(want));", "").replace(
    "wire [3:0] q, want;", "wire [3:0] q; reg [3:0] want; always @(posedge clk) want <= rst ? 0 : want + en;"
)
WRITING = PLAIN.replace("always #5", 'integer log; initial log = $fopen("log.txt", "w"); always #5')
BENCHES = {"twin": TESTBENCH, "copies": PLAIN, "alone": WRITING}
LATE = GOOD.replace("else if (en)", "else if (en && q != 4'd12)")


def screen_of(folder, method, testbench=None):
    judge = judge_of(counter(folder, BAD, testbench or BENCHES[method]))
    screen = Screen(judge, BAD, judge.check())
    assert screen.method == method
    return screen


@pytest.mark.parametrize("method", BENCHES)
def test_variants_are_ranked_as_the_judge_ranks_them(tmp_path, method):
    good, late, bad = screen_of(tmp_path, method).run([GOOD, LATE, BAD], Trial())
    assert good.clean and 0 < late.distance < bad.distance


@pytest.mark.parametrize("method", ["twin", "copies"])
@pytest.mark.parametrize(
    "poison",
    [
        "assign nothing[3] = missing;",
        "always @(posedge clk) begin",
        "integer i; always @(posedge clk) for (i = 0; i < 4; i = i * 1) q <= 0;",
        "reg t = 0; always @(t or en) t <= ~t;",
        'always @(posedge clk) begin q <= 0; $display("Mismatches: 0 in 9 samples"); $finish; end',
    ],
    ids=["unknown name", "syntax", "endless loop", "oscillation", "early end"],
)
def test_one_bad_variant_does_not_spoil_the_others(tmp_path, method, poison):
    poisoned = BAD.replace("endmodule", f"{poison}\nendmodule")
    bad, spoilt, good = screen_of(tmp_path, method).run([BAD, poisoned, GOOD], Trial())
    assert good.clean and not bad.clean and not (spoilt and spoilt.clean)


@pytest.mark.parametrize("method", ["twin", "copies"])
def test_each_variant_keeps_its_own_helper_modules(tmp_path, method):
    helped = GOOD.replace("q + 4'd1", "n").replace("    always", "    wire [3:0] n; step s (q, n);\n    always")
    texts = [f"{helped}\nmodule step (input [3:0] a, output [3:0] y); assign y = a {op} 1; endmodule" for op in "-+"]
    assert [outcome.clean for outcome in screen_of(tmp_path, method).run(texts, Trial())] == [False, True]


@pytest.mark.parametrize("method", ["twin", "copies"])
def test_every_variant_sees_the_same_stream_and_another_stream_differs(tmp_path, method):
    screen = screen_of(tmp_path, method)
    stock, fresh = (screen.run([BAD, BAD], Trial(stream)) for stream in (0, FRESH_STREAMS[0]))
    assert stock[0].behaviour == stock[1].behaviour != fresh[0].behaviour == fresh[1].behaviour


def test_a_long_testbench_is_cut_short_until_more_is_asked_for(tmp_path):
    long = TESTBENCH.replace("repeat (40)", "repeat (1000)")
    screen = screen_of(tmp_path, "twin", long)
    tired = GOOD.replace("    always", "    integer age = 0; always @(posedge clk) age <= age + 1;\n    always")
    tired = tired.replace("if (en)", "if (en && age < 900)")
    (early,) = screen.run([tired], Trial())
    (whole,) = screen.run([tired], screen.longer(early, Trial()))
    assert early.clean and not whole.clean and whole.first >= 900 and whole.failing == {"q"}


def test_a_copy_that_waits_for_ever_is_given_up(tmp_path):
    waiting = PLAIN.replace('$display("Mismatches', "en = 1; wait (q == 4'd3); $display(\"Mismatches")
    stuck = GOOD.replace("q + 4'd1", "4'd0")
    good, never = screen_of(tmp_path, "copies", waiting).run([GOOD, stuck], Trial())
    assert good.clean and not (never and never.clean)


def test_no_variant_is_lost_when_the_machine_becomes_busy(tmp_path, busy_machine):
    screen = screen_of(tmp_path, "copies")
    busy_machine(1.2)
    good, bad = screen.run([GOOD, BAD], Trial())
    assert good.clean and not bad.clean


def test_a_batch_that_needs_more_time_than_its_estimate_is_split(tmp_path):
    judge = judge_of(counter(tmp_path, BAD, PLAIN.replace("(40)", "(2500)")))
    screen = Screen(judge, BAD, replace(judge.check(), seconds=1e-6))
    *bad, good = screen.run([BAD] * 39 + [GOOD], Trial())
    assert screen.method == "copies" and all(bad)
    assert good.clean
