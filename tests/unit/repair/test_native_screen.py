"""An edit of the text does in the native kernel what it does in the simulator."""

import pytest
from support.projects import judge_of, write

from autochip_lsp.cancel import Cancel
from autochip_lsp.judge.batch.selector import Edit, SelectorScreen
from autochip_lsp.mutation.mutation import applied
from autochip_lsp.mutation.operators import suggestions
from autochip_lsp.repair.design_search import DesignSearch
from autochip_lsp.repair.native.screen import native_screen
from autochip_lsp.text import edits

pytestmark = pytest.mark.icarus

DESIGN = """module mask #(parameter W = 4) (input [W-1:0] a, input on, output [W-1:0] y);
  assign y = on ? a : 0;
endmodule
module m (input clk, rst, go, input [1:0] op, input [7:0] a, output reg [8:0] y, output seen, output reg [3:0] n);
  localparam ADD = 2'd1, STEP = 2;
  localparam WIDTH = 8;
  wire [WIDTH-1:0] low;
  wire [8:0] twice = a + a;
  reg was = 0;
  mask #(8) kept (.a(a), .on(go), .y(low));
  function [7:0] half(input [7:0] v); half = v >> 1; endfunction
  assign seen = was;
  always @(posedge clk) was <= go;
  always @(posedge clk or posedge rst)
    if (rst) n <= 0;
    else if (go) n <= n + 1;
  always @* begin
    y = 0;
    case (op)
      0: y = twice;
      ADD: y = low + STEP;
      2: if (go) y = half(a); else y = 7;
    endcase
  end
endmodule
"""
BENCH = """module tb;
  reg clk = 0, rst = 1, go = 0, last = 0; reg [1:0] op = 0; reg [7:0] a = 0; reg [3:0] count = 0;
  wire [8:0] y; wire seen; wire [3:0] n; integer i, errors = 0;
  m dut (.*);
  always #5 clk = ~clk;
  initial begin
    #1 if (seen !== 0) errors = errors + 1;
    @(negedge clk) rst = 0;
    for (i = 0; i < 26; i = i + 1) begin
      op = i; go = i % 3 != 0; a = 37 * i;
      #1 if (seen !== last || n !== count) errors = errors + 1;
      if (y !== (op == 0 ? 2 * a : op == 1 ? (go ? a : 0) + 2 : op == 3 ? 0 : go ? a / 2 : 7)) errors = errors + 1;
      @(posedge clk) #1 last = go; count = count + go;
      if (seen !== last) errors = errors + 1;
      @(negedge clk);
    end
    rst = 1; #1 if (n !== 0) errors = errors + 1;
    if (errors) $display("FAIL"); else $display("PASS");
    $finish;
  end
endmodule
"""
BUGS = {
    "statement": ("n <= n + 1", "n <= n + 2"),
    "missing else": (" else y = 7;", ""),
    "missing statement": ("    y = 0;\n", ""),
    "condition": ("else if (go)", "else if (!go)"),
    "selector": ("case (op)", "case (~op)"),
    "label": ("      2: if", "      3: if"),
    "function": ("v >> 1", "v >> 2"),
    "continuous assignment": ("on ? a : 0", "on ? a : 1"),
    "net's value": ("a + a", "a + 1"),
    "input": (".on(go)", ".on(rst)"),
    "output": (".y(low)", ".y()"),
    "parameter": ("STEP = 2", "STEP = 3"),
    "initial value": ("was = 0", "was"),
    "clock edge": ("@(posedge clk) was", "@(negedge clk) was"),
    "kind of reset": (" or posedge rst", ""),
    "register": ("always @(posedge clk) was <= go;", "always @* was = go;"),
}


def screens(folder, design):
    judge = judge_of(write(folder, {"m.v": design, "m_tb.v": BENCH}), "m")
    screen = SelectorScreen(judge, judge.check())
    assert screen.survey({}, 10, Cancel())
    return judge, native_screen(screen, Cancel()), screen.sources[judge.project.design.path]


def edit_to(source, text):
    return Edit(source, tuple(edits.between(source.text, text)))


@pytest.mark.parametrize("kind", BUGS)
def test_only_the_edit_that_undoes_a_bug_passes(tmp_path, tool, kind):
    tool("cc")
    buggy = DESIGN.replace(*BUGS[kind])
    _, native, source = screens(tmp_path, buggy)
    cure, *others = (
        edit_to(source, text) for text in (DESIGN, *(buggy.replace(*bug) for bug in BUGS.values())) if text != buggy
    )
    trials = native.run([*others, cure], Cancel())
    assert [edit for edit, trial in trials.items() if trial.is_promising] == [cure]
    assert len(trials) >= len(others)


@pytest.mark.parametrize("change", [("WIDTH = 8", "WIDTH = 7"), ("#(8)", "#(7)"), ("[8:0] twice", "[7:0] twice")])
def test_an_edit_of_a_width_is_left_to_the_simulator(tmp_path, tool, change):
    tool("cc")
    buggy = DESIGN.replace(*change)
    _, native, source = screens(tmp_path, buggy)
    other = edit_to(source, buggy.replace(*BUGS["statement"]))
    assert list(native.run([edit_to(source, DESIGN), other], Cancel())) == [other]


def test_the_kernel_and_the_judge_pass_the_same_edits(tmp_path, tool):
    tool("cc")
    buggy = DESIGN.replace("else y = 7", "else y = 6")
    judge, native, source = screens(tmp_path, buggy)
    changes = {Edit(source, one.edits): one for one in suggestions(buggy) if applied(buggy, one)}
    trials = native.run(list(changes), Cancel())
    assert len(trials) > 0.9 * len(changes)
    passing = [edit for edit, trial in trials.items() if trial.is_promising]
    assert passing
    for edit in {*passing, *list(trials)[::25]}:
        assert judge.verdict_of({source.path: applied(buggy, changes[edit])}).passed == trials[edit].is_promising


def test_the_search_leaves_few_edits_to_the_simulator(tmp_path, tool):
    tool("cc")
    judge, _, _ = screens(tmp_path, DESIGN.replace("y = half(a)", "y = half(~a)"))
    search = DesignSearch(judge, judge.check(), {})
    assert judge.verdict_of(search.next_lead(Cancel()).patch(judge.snapshot)).passed
    assert search.counts["native"] > search.counts.total() / 2
