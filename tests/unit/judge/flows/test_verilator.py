"""Verilator as the second simulator. Each build takes seconds, so there are few."""

import pytest
from support.flows import bump_project, errors, example
from support.projects import BUMP, bench_of, judge_of, write

from autochip_lsp.api.check import examine
from autochip_lsp.errors import SetupError
from autochip_lsp.judge import Judge
from autochip_lsp.simulators.verilator.messages import FINAL, plain_output

SINK = """interface link; logic [3:0] a, y; modport dev(input a, output y); endinterface
module sink(link.dev p);
  logic never_set;
  assign p.y = p.a + 1;
endmodule
"""
SINK_TB = """module sink_tb;
  link l(); sink dut(l);
  initial begin l.a = 3; #1 if (l.y !== 4) $display("FAIL"); else $display("PASS"); end
endmodule
"""


def notes(verdict):
    return [d for d in verdict.diagnostics if d.code in ("two-state", "unsupported")]


def test_it_takes_over_where_icarus_lacks_a_construct_and_says_so(verilator, tmp_path):
    judge = judge_of(write(tmp_path, {"sink.sv": SINK, "sink_tb.sv": SINK_TB}), "sink")
    verdict = judge.check()
    (note,) = notes(verdict)
    assert verdict.passed
    assert all(words in note.message for words in ("Verilator", "sink.sv:2", "no X or Z"))
    assert judge_of(tmp_path / "sink.sv", "sink").check().seconds < verdict.seconds / 2
    # With zeros for initial values, this would pass.
    assert judge.verdict(judge.project.design.module.replace("+ 1", "+ 1 + never_set")).status == "mismatch"


def test_it_does_not_take_over_a_test_in_which_x_matches_anything(verilator, tmp_path):
    lenient = SINK_TB.replace("endmodule", "logic want, got; wire same = want === (want ^ got ^ want);\nendmodule")
    verdict = judge_of(write(tmp_path, {"sink.sv": SINK, "sink_tb.sv": lenient}), "sink").check()
    assert verdict.status == "testbench-error" and "@simulator verilator" in verdict.diagnostics[0].message


@pytest.mark.parametrize("simulator", ["icarus", "verilator"])
def test_a_delay_with_a_unit_takes_time_where_no_timescale_is_stated(verilator, tmp_path, simulator):
    bench = bench_of("bump").replace("#1 if (", "#5ns if ($realtime == 0 || ")
    assert judge_of(write(tmp_path, {"bump.v": BUMP, "bump_tb.v": bench}), simulator=simulator).check().passed


def test_a_failure_is_explained(verilator, tmp_path):
    failure = examine(judge_of(example("verilator", tmp_path) / "stage.sv")).explanation.failures[0]
    assert (failure.output, 17 in [suspect.place.line for suspect in failure.suspects[:3]]) == ("out_data", True)


def test_it_runs_under_cocotb(verilator, cocotb, tmp_path):
    cocotb()
    verdict = judge_of(
        bump_project(tmp_path, BUMP.replace("endmodule", "assert property (@(a) y != a);\nendmodule"))
    ).check()
    assert (verdict.summary, len(notes(verdict))) == ("passes 1/1 test", 1)


@pytest.mark.parametrize("settings", [{"verilator": "/no/such/verilator"}, {"simulator": "icarus"}])
def test_without_it_there_is_one_note_with_the_cure_and_no_search(tmp_path, settings):
    verdict = judge_of(write(tmp_path, {"sink.sv": SINK, "sink_tb.sv": SINK_TB}), "sink", **settings).obstacle()
    (note,) = verdict.diagnostics
    assert (verdict.status, note.place.line, "erilator" in note.message) == ("testbench-error", 2, True)


def test_a_real_syntax_error_stays_with_icarus(verilator, tmp_path):
    verdict = judge_of(write(tmp_path, {"bump.sv": BUMP.replace("1;", "1"), "bump_tb.v": bench_of("bump")})).check()
    assert (verdict.status, notes(verdict)) == ("compile-error", [])


def stand_in(folder, version, compiler):
    """A program that only answers as this version would, built for this C++ compiler."""
    script = f'#!/bin/sh\n[ "$1" = --version ] && echo "Verilator {version}" || echo {folder}\n'
    path = write(folder, {"verilator": script, "include/verilated.mk": f"CXX = {compiler}\n"})
    path.chmod(0o755)
    return {"verilator": str(path), "simulator": "verilator"}


@pytest.mark.parametrize(
    ("version", "compiler", "code"),
    [("5.006", "sh", "old-verilator"), ("4.228", "sh", "no-verilator"), ("5.052", "no-such-c++", "no-compiler")],
)
def test_a_toolchain_that_cannot_be_believed_is_refused(tmp_path, version, compiler, code):
    constrained = "class item; rand int n; constraint small_n { n < 4; } endclass\n" if version == "5.006" else ""
    path = write(tmp_path, {"bump.v": BUMP, "bump_tb.sv": constrained + bench_of("bump")})
    with pytest.raises(SetupError) as refused:
        judge_of(path, **stand_in(tmp_path / "tool", version, compiler)).check()
    assert refused.value.code == code


@pytest.mark.parametrize(
    ("statement", "found"),
    [('$c("exit(0);");', "$c"), ('$fopen("../x", "w");', "$fopen"), ('$fopen("x", "w"); $fopen("/x", "r");', None)],
)
def test_what_could_reach_outside_is_seen_before_a_run(verilator, tmp_path, statement, found):
    path = write(tmp_path, {"bump.v": BUMP.replace("endmodule", f"initial begin {statement} end endmodule")})
    judge: Judge = judge_of(path, simulator="verilator")
    with judge.simulator.build(judge.project.files(), tops=["bump"]) as build:
        assert build.unconfined_call() == found


def test_a_candidate_cannot_call_c(tmp_path):
    judge = judge_of(write(tmp_path, {"bump.sv": BUMP, "bump_tb.v": bench_of("bump")}))
    verdict = judge.verdict(BUMP.replace("  assign", '  import "DPI-C" function int system(string s);\n  assign'))
    assert (verdict.status, "DPI" in errors(verdict)[0].message) == ("rejected", True)


def test_output_is_worded_as_icarus_words_it_and_ends_at_finish():
    raw = (
        "[5] %Error: a.v:4: Assertion failed in root.tb: q is 3\n"
        "-Info: a.v:4: Verilog $stop, ignored due to +verilator+error+limit\n"
        f"in root.tb\n- a.v:9: Verilog $finish\nPASS\n{FINAL}1 error\n"
    )
    assert plain_output(raw, "root") == "ERROR: a.v:4: q is 3\nin tb\n1 error\n"
