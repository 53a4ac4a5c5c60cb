"""Judging against a known-good module."""

import json
import shutil
from functools import partial
from pathlib import Path

import pytest
from support import projects
from support.projects import BAD, GOOD, HEADER, SPEC, fenced, project_of, write
from support.provider_stub import ProviderStub

from autochip_lsp.api.check import examine
from autochip_lsp.cli.main import main
from autochip_lsp.design.target import open_project
from autochip_lsp.design.workspace import Workspace
from autochip_lsp.judge import Judge
from autochip_lsp.judge.batch.screen import Screen
from autochip_lsp.repair import confirm
from autochip_lsp.settings import Settings

pytestmark = pytest.mark.icarus
# These tests are of what simulation finds, so no proof comes after it.
judge_of = partial(projects.judge_of, proof_seconds=0)
EXAMPLES = Path(__file__).parents[3] / "examples"
LINK = "// @reference golden.v\n// @cycles 300\n"
PRINTING = """module counter_tb;
    reg clk = 0, rst = 1, en = 0;
    wire [3:0] q;
    counter uut (clk, rst,
                 en, q);
    always #5 clk = ~clk;
    initial begin
        $monitor("error count %d", uut.q);
        #15 rst = 0; en = 1;
        wait (q == 3 || $time > 100);
        #40 $finish;
    end
endmodule
"""


def judge(folder, module, golden, link=LINK, **others):
    files = {"m.v": f"{link}{module}\n", "golden.v": golden}
    return judge_of(write(folder, files | {f"{name}.v": text for name, text in others.items()}))


def m(ports, body):
    return f"module m ({ports}); {body} endmodule"


def messages(verdict):
    return " ".join(diagnostic.message for diagnostic in verdict.diagnostics)


FLOP = "input clk, input rst, input d, output reg q"
CASES = {
    "one input in 65536": ("input [15:0] a, output y", "assign y = 0 && a;", "assign y = a * 3 == 17'd51;"),
    "a corner": ("input [31:0] a, b, output y", "assign y = a <= b;", "assign y = a < b;"),
    "a constant": ("input [31:0] a, output y", "assign y = a == 32'hc0dec0de;", "assign y = a == 32'hc0dec0df;"),
    "a latch": ("input a, b, output reg y", "always @* y = a & b;", "always @* if (a) y = b;"),
    "an undriven output": ("input a, output y", "assign y = a;", "wire z = a;"),
    "driving for Z": ("input a, e, output y", "assign y = e ? a : 1'bz;", "assign y = e & a;"),
    "no inputs": ("output y", "assign y = 1;", "assign y = 0;"),
    "the clock's edge": (FLOP, "always @(posedge clk) q <= d & !rst;", "always @(negedge clk) q <= d & !rst;"),
    "the reset's kind": (
        FLOP,
        "always @(posedge clk) if (rst) q <= 0; else q <= d;",
        "always @(posedge clk, posedge rst) if (rst) q <= 0; else q <= d;",
    ),
    "a clock in a vector": (
        "input [1:0] key, output reg q",
        "always @(posedge key[0]) q <= key[1];",
        "always @(negedge key[0]) q <= key[1];",
    ),
    "the second clock": (
        "input ca, cb, d, output reg p, q",
        "always @(posedge ca) p <= d; always @(posedge cb) q <= d;",
        "always @(posedge ca) p <= d; always @(posedge ca) q <= d;",
    ),
    "a keyword as a port": ("input bit, output do", "assign do = bit;", "assign do = !bit;"),
}


@pytest.mark.parametrize("case", CASES)
def test_the_reference_itself_passes_and_a_subtle_difference_fails(tmp_path, case):
    ports, right, wrong = CASES[case]
    judged = judge(tmp_path, m(ports, right), m(ports, right))
    assert judged.check().passed
    assert judged.verdict(m(ports, wrong)).status == "mismatch"


def test_an_x_in_the_reference_matches_anything_but_not_only_x(tmp_path):
    ports = "input a, b, output y, z"
    mine = m(ports, "assign y = b, z = a;")
    assert judge(tmp_path, mine, m(ports, "assign y = a ? b : 1'bx, z = a;")).check().warnings == 0
    partly = judge(tmp_path, mine, m(ports, "assign y = b;")).check()
    assert partly.passed and "left `z` unknown" in messages(partly)
    assert judge(tmp_path, mine, m(ports, "assign y = 1'bx;")).check().status == "testbench-error"


def test_a_pass_says_what_it_rests_on_and_the_directives_override_what_was_inferred(tmp_path):
    text = m("input tick, go, nrst, output reg q", "always @(posedge tick) if (!nrst || !go) q <= 0; else q <= !q;")
    [said] = judge(tmp_path, text, text).check().diagnostics
    assert (said.code, said.severity) == ("simulated-reference", "information")
    assert "300 random cycles (clock tick, reset nrst active low). That is simulation and no proof" in said.message
    assert "(clock tick, reset go active low)" in messages(
        judge(tmp_path, text, text, f"{LINK}// @reset go low\n").check()
    )
    assert "every combination" in messages(judge(tmp_path, text, text, f"{LINK}// @clock none\n").check())
    assert "Write one of: tick, go" in messages(judge(tmp_path, text, text, f"{LINK}// @clock clk\n").check())
    assert (
        project_of(
            write(tmp_path, {"n.v": f"// @clock 50 MHz\n// @clk rising\n// @reset active low\n{text}"})
        ).design.directives
        == ()
    )


def test_the_clock_is_found_through_a_submodule(tmp_path):
    text = m("input a, b, c, output q", "flop f (.t(c), .z(~b), .d(a), .q(q));")
    flop = "module flop (input t, z, d, output reg q); always @(posedge t, posedge z) if (z) q <= 0; else q <= d; endmodule"
    assert "(clock c, reset b active low)" in messages(judge(tmp_path, text, text, flop=flop).check())


def test_each_side_keeps_its_own_submodule_of_one_name(tmp_path):
    top, inner = m("input a, output y", "inner i (a, y);"), "module inner (input a, output y); assign y = {}; endmodule"
    golden = f"{top}\n{inner.format('!a')}"
    assert judge(tmp_path, top, golden, a_long_library=inner.format("a")).check().status == "mismatch"
    assert judge(tmp_path, top, golden, a_long_library=inner.format("~a")).check().passed
    part = Judge(open_project(tmp_path.resolve() / "m.v", Workspace(), "inner"), Settings())
    assert part.check().passed and part.verdict(inner.format("a")).status == "mismatch"


@pytest.mark.parametrize("used", ["golden", "helper"])
def test_a_candidate_may_not_use_the_reference_or_its_submodules(tmp_path, used):
    ports = "input a, output y"
    golden = f"module golden ({ports}); helper h (a, y); endmodule"
    judged = judge(tmp_path, m(ports, ""), golden, helper=f"module helper ({ports}); assign y = !a; endmodule")
    assert judged.verdict(m(ports, f"{used} g (a, y);")).status == "rejected"
    assert judged.verdict(m(ports, "assign y = autochip_bench.want_y;")).status == "rejected"
    assert judged.verdict(m(ports, "assign y = !a;")).passed and not judged.project.offered


def test_the_reference_may_share_the_designs_file(tmp_path):
    golden = "module golden (input a, output y); assign y = !a; endmodule\n"
    judged = judge_of(write(tmp_path, {"m.v": f"{golden}// @reference m.v\n{m('input a, output y', 'assign y = a;')}"}))
    assert judged.check().status == "mismatch"
    assert judged.verdict(m("input a, output y", "golden g (a, y);")).status == "rejected"


@pytest.mark.parametrize("others", [{}, {"counter_tb": PRINTING}], ids=["generated", "printing"])
@pytest.mark.parametrize("mine", [HEADER, GOOD.replace("if (rst)", "begin if (rst)")], ids=["unclosed", "broken"])
def test_a_half_typed_module_is_no_fault_of_the_set_up(tmp_path, mine, others):
    judged = judge(tmp_path, mine, GOOD, **others)
    assert judged.obstacle() is None and judged.verdict(GOOD).passed


def test_param_reaches_both_modules(tmp_path):
    text = "module m #(parameter W = 2) (input [W-1:0] a, output y); assign y = {}; endmodule"
    assert judge(tmp_path, text.format("a[0] | a[1]"), text.format("|a")).check().passed
    assert not judge(tmp_path, text.format("a[0] | a[1]"), text.format("|a"), f"{LINK}// @param W=5\n").check().passed


@pytest.mark.parametrize(
    ("golden", "file", "told"),
    [
        ("// nothing", "m.v", "holds no module"),
        (m("input b, output y", "assign y = b;"), "m.v", "it lacks `b`; the reference lacks `a`"),
        (m("input a, output [1:0] y", "assign y = a;"), "m.v", "`y` has 1 bits here and 2 there"),
        (m("input a, inout y", ""), "m.v", "no plain input or output"),
        ("module g (input a, output y); m u (a, y); endmodule", "m.v", "the very module under test"),
        ("module g (input a, output y); endmodule module h (input a, output y); endmodule", "m.v", "several modules"),
        (m("input a, output y", "\nassign y = ;"), "golden.v", "syntax error"),
    ],
)
def test_a_reference_that_cannot_be_used_is_an_error_of_the_set_up(tmp_path, golden, file, told):
    verdict = judge(tmp_path, m("input a, output y", "assign y = a;"), golden).obstacle()
    assert verdict.status == "testbench-error" and told in messages(verdict)
    assert verdict.diagnostics[0].place.file.name == file


def test_the_snapshot_goes_stale_with_the_reference(tmp_path):
    before = project_of(write(tmp_path, {"m.v": LINK + BAD, "golden.v": GOOD}))
    after = project_of(write(tmp_path, {"m.v": LINK + BAD, "golden.v": BAD}))
    assert tmp_path.resolve() / "golden.v" in before.watched and before.digest() != after.digest()


@pytest.mark.parametrize("others", [{}, {"counter_tb": PRINTING}], ids=["generated", "printing"])
def test_explanations_and_screening_work_and_no_place_is_in_our_own_text(tmp_path, others):
    judged = judge(tmp_path, BAD, GOOD, **others)
    standing = examine(judged)
    [failure] = standing.explanation.failures
    assert "q - 4'd1" in (LINK + BAD).split("\n")[failure.suspects[0].place.line - 1]
    places = [p for d in standing.verdict.diagnostics for p in (d.place, *(place for place, _ in d.related))]
    assert {place.file.name for place in places} == {"m.v"}
    assert Screen(judged, BAD, judged.check()).method == "twin"
    assert confirm(judged, GOOD) == ("fixed" if others else "fresh")


def test_a_printing_testbench_gives_its_stimulus_and_no_verdict(tmp_path):
    judged = judge(tmp_path, GOOD, GOOD, counter_tb=PRINTING)
    assert judged.check().passed and "the stimulus of counter_tb.v" in messages(judged.check())
    assert judged.verdict(GOOD.replace("q + 4'd1", "q == 12 ? q : q + 4'd1")).passed
    assert judged.verdict(GOOD.replace("q + 4'd1", "q == 4 ? q : q + 4'd1")).status == "mismatch"
    assert judge(tmp_path, GOOD.replace("<=", "<= #1"), GOOD).check().passed


def test_the_last_stimulus_of_a_testbench_that_just_runs_out_is_compared_too(tmp_path):
    text = "module m #(parameter W = 1) (input [W-1:0] a, output [W-1:0] y); assign y = {}; endmodule"
    bench = (
        "module t; reg [3:0] a; m #(4) one (.a(a), .y()), two (.a(~a)); initial begin a = 0; #1 a = 9; end endmodule"
    )
    judged = judge(tmp_path, text.format("a"), text.format("a"), m_tb=bench)
    assert judged.check().passed
    assert judged.verdict(text.format("a == 6 ? 0 : a")).status == "mismatch"


@pytest.mark.parametrize("others", [{}, {"counter_tb.v": PRINTING}], ids=["generated", "printing"])
def test_generating_from_a_spec_alone_shows_the_model_only_the_ports(tmp_path, monkeypatch, capsys, others):
    golden = GOOD.replace("counter", "secret_model").replace("q + 4'd1", "4'd1 + q")
    path = write(tmp_path, {"counter.v": SPEC + LINK, "golden.v": golden, **others})
    with ProviderStub([fenced(BAD), fenced(GOOD)]) as stub:
        for name, value in stub.openai_env.items():
            monkeypatch.setenv(name, value)
        assert main(["run", str(path), "-k", "1", "--repair-seconds", "0", "--json"]) == 0
    proposal = json.loads(capsys.readouterr().out)["proposal"]
    assert any("no proof" in caveat for caveat in proposal["caveats"]) == (proposal["confidence"] != "proved")
    assert "output [3:0] q" in stub.requests[0].prompt
    assert not any(word in stub.requests[1].prompt for word in ("secret_model", "4'd1 + q", "autochip_"))


def test_the_example_is_repaired_without_a_model(tmp_path):
    path = shutil.copytree(EXAMPLES / "reference", tmp_path / "example") / "arbiter.v"
    assert main(["run", str(path), "--no-model", "--write", "--repair-seconds", "100"]) == 0
    assert "winner + 2'd1" in path.read_text()


STEPPING = m("input [3:0] a, output [4:0] y", "assign y = a + `STEP;")
LOOKING_UP = m("input a, output [3:0] y", 'reg [3:0] rom [0:1]; initial $readmemh("rom.hex", rom); assign y = rom[a];')


def guarded(step):
    return f"`ifndef STEP\n`define STEP {step}\n`endif\n"


@pytest.mark.parametrize(("mine", "status"), [(1, "pass"), (2, "mismatch")])
@pytest.mark.parametrize(
    "side",
    [
        lambda value: (guarded(value), STEPPING, {}),
        lambda value: ('`include "step.vh"\n', STEPPING, {"step.vh": guarded(value)}),
        lambda value: ("", LOOKING_UP, {"rom.hex": f"0 {value}\n"}),
    ],
    ids=["macro", "header", "data file"],
)
def test_the_reference_keeps_its_own(tmp_path, side, mine, status):
    (top, module, others), (their_top, _, theirs) = side(mine), side(1)
    files = {"m.v": f"{top}// @reference gold/m.v\n{module}", "gold/m.v": their_top + module, **others}
    path = write(tmp_path, files | {f"gold/{name}": text for name, text in theirs.items()})
    assert judge_of(path).check().status == status


def test_a_define_reaches_both_sides(tmp_path):
    module = f"{guarded(2)}// @reference golden.v\n// @define STEP=3\n{STEPPING}"
    assert judge(tmp_path, module, guarded(1) + STEPPING, link="").check().passed


def test_what_the_reference_prints_is_no_verdict(tmp_path):
    ports, body = "input a, output y", "assign y = !a;"
    assert judge(tmp_path, m(ports, body), m(ports, f'{body} always @(y) $display("error");')).check().passed


def test_gates_with_delays_get_time_to_settle(tmp_path):
    ports = "input a, b, c, output y"
    slow = m(ports, "wire t; xor #3 (t, a, b); xor #3 (y, t, c);")
    assert judge(tmp_path, slow, m(ports, "assign y = a ^ b ^ c;")).check().passed
