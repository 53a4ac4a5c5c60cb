"""Blaming and undoing the change that broke a test, with real git and real Icarus."""

import subprocess

import pytest
from support.projects import judge_of, write

from autochip_lsp.api.check import examine
from autochip_lsp.repair import Repairer
from autochip_lsp.repair.design_repair import repairs

pytestmark = pytest.mark.icarus
TOP = """module top (input clk, input [7:0] a, output [7:0] y);
    wire [7:0] next;
    reg [7:0] held;
    mix inner (.a(a), .y(next));
    always @(posedge clk) held <= next;
    assign y = held;
endmodule
"""
MIX = """module mix (input [7:0] a, output [7:0] y);
    wire [7:0] turned = {a[2:0], a[7:3]};
    wire [7:0] masked = a & 8'h5c;
    assign y = turned ^ masked;
endmodule
"""
BENCH = """`timescale 1ns/1ps
module tb;
    reg clk = 0; reg [7:0] a = 0; wire [7:0] y; integer n, errors = 0;
    top dut (clk, a, y);
    initial begin
        for (n = 0; n < 40; n = n + 1) begin
            #1 a = n * 37; #1 clk = 1; #1 clk = 0;
            if (y !== ({a[2:0], a[7:3]} ^ (a & 8'h5c))) errors = errors + 1;
        end
        if (errors == 0) $display("PASS"); else $display("FAIL");
        $finish;
    end
endmodule
"""
# A rename, a comment, an equivalent expression and a new wire.
EDITED_MIX = MIX.replace("masked", "kept").replace("turned ^ kept;", "kept ^ turned;  // either order")
EDITED_TOP = TOP.replace("    assign y", "    wire idle = held == 0;\n    assign y")
BROKEN_MIX = EDITED_MIX.replace("8'h5c", "8'ha7")


def git(folder, *arguments):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    return subprocess.run(["git", *identity, *arguments], cwd=folder, check=True, capture_output=True, text=True).stdout


def commit(folder, files):
    if files:
        write(folder, files)
    git(folder, "init", "-q")
    git(folder, "add", "-A")
    git(folder, "commit", "-qm", "work")
    return git(folder, "rev-parse", "HEAD").strip()


@pytest.fixture
def top(tmp_path, tool):
    tool("git")
    return write(tmp_path, {"top.v": TOP, "mix.v": MIX, "top_tb.v": BENCH})


def break_it(top):
    write(top.parent, {"top.v": EDITED_TOP, "mix.v": BROKEN_MIX})


def test_the_guilty_change_is_blamed_and_undone_and_the_others_stay(top):
    assert examine(judge_of(top)).verdict.passed
    break_it(top)
    judge = judge_of(top)
    found = examine(judge)
    first, history = found.explanation.failures[0].suspects[0], found.history
    assert (first.place.file.name, first.place.line) == ("mix.v", 3)
    assert [(change.old, change.new) for change in history.changes] == [
        ("wire [7:0] kept = a & 8'h5c;", "wire [7:0] kept = a & 8'ha7;")
    ]
    assert history.since.startswith("the pass at") and history.harmless == 2
    assert (history.parting.signal, history.parting.time, history.parting.old) == ("dut.inner.kept", 4, "4")
    assert [d.place.line for d in found.verdict.diagnostics if d.code == "regression"] == [3]
    assert "8'h5c" in found.explanation.feedback()
    repair = next(repairs(judge, found.explanation, 120))
    assert dict(repair.patch) == {top.with_name("mix.v"): EDITED_MIX}
    assert repair.undo and repair.steps[0].startswith("undo of a change since the pass at")


def test_git_is_searched_back_to_a_commit_that_passes(top):
    good = commit(top.parent, {})
    commit(top.parent, {"mix.v": BROKEN_MIX})
    commit(top.parent, {"top.v": EDITED_TOP})
    history = examine(judge_of(top)).history
    assert (history.commit, [change.line for change in history.changes]) == (good, [3])
    assert examine(judge_of(top, since="HEAD~2")).history.commit == good
    assert examine(judge_of(top, history=False)).history is None
    assert git(top.parent, "status", "--porcelain") == ""


def test_nothing_of_the_repository_runs(top):
    commit(top.parent, {".gitattributes": "*.v filter=own diff=own\n"})
    break_it(top)
    ran = top.parent / "ran"
    for name in ("filter.own.smudge", "filter.own.clean", "diff.own.textconv", "core.fsmonitor", "core.pager"):
        git(top.parent, "config", name, f"touch {ran}; cat")
    before = (top.parent / ".git" / "index").read_bytes()
    assert examine(judge_of(top)).history.changes
    assert not ran.exists() and (top.parent / ".git" / "index").read_bytes() == before


@pytest.mark.parametrize(
    ("old", "settings", "note"),
    [
        (None, {}, "in no git repository"),
        (None, {"since": "HEAD"}, "there is no git repository"),
        ({}, {"since": "HEAD~3"}, "shallow clone"),
        ({}, {"since": "--output=x"}, "knows no commit"),
        ({"mix.v": MIX.replace("turned ^", "turned ^ ^ *")}, {}, "does not compile"),
        ({"mix.v": MIX.replace("^", "|")}, {}, "fails this test too"),
    ],
)
def test_without_a_passing_version_there_is_a_note_and_the_usual_explanation(top, old, settings, note):
    if old is not None:
        commit(top.parent, old)
    break_it(top)
    found = examine(judge_of(top, **settings))
    assert note in found.history.note and not found.history.changes
    assert found.verdict.status == "mismatch" and found.explanation.failures[0].suspects


def test_a_renamed_file_means_no_history(top):
    commit(top.parent, {})
    top.with_name("mix.v").unlink()
    write(top.parent, {"mixer.v": BROKEN_MIX})
    assert "has no mixer.v" in examine(judge_of(top)).history.note


def test_a_rewrite_with_a_slip_is_corrected_and_not_undone(top):
    commit(top.parent, {})
    meant = MIX.replace("{a[2:0], a[7:3]}", "(a << 5) | (a >> 3)")
    write(top.parent, {"mix.v": meant.replace("<< 5", "<< 4")})
    repair = next(repairs(judge_of(top), None, 120))
    assert (list(repair.patch.values()), repair.undo, repair.from_history) == ([meant], False, True)


def test_the_same_slip_is_also_undone_where_the_test_does_not_see_it(top):
    old = MIX.replace("    assign y", "    wire [7:0] spare = a & 8'h0f;\n    assign y")
    commit(top.parent, {"mix.v": old})
    write(top.parent, {"mix.v": old.replace("a & ", "a | ")})
    repair = next(repairs(judge_of(top), None, 120))
    assert list(repair.patch.values()) == [old] and len(repair.steps) == 2


def test_two_changes_that_each_break_it_are_both_undone(top):
    commit(top.parent, {})
    write(top.parent, {"mix.v": BROKEN_MIX, "top.v": EDITED_TOP.replace("<= next", "<= ~next")})
    repair = next(repairs(judge_of(top), None, 120))
    assert dict(repair.patch) == {top: EDITED_TOP, top.with_name("mix.v"): EDITED_MIX}


def test_repair_of_one_module_undoes_only_within_it(top):
    commit(top.parent, {})
    write(top.parent, {"top.v": EDITED_TOP.replace("held <= next", "held <= 8'h3b")})
    judge = judge_of(top)
    repairer = Repairer(judge)
    repairer.offer(judge.project.design.module, judge.check())
    repair = repairer.work(120)
    assert (repair.module, repair.undo) == (EDITED_TOP.strip(), True)
