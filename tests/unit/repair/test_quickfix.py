"""Quick fixes for compile errors, from the messages of the lint and of real Icarus."""

import pytest
from support.projects import GOOD, counter, judge_of, project_of, write

from autochip_lsp.repair import quick_fixes
from autochip_lsp.text import edits
from autochip_lsp.verilog.lint import lint

pytestmark = pytest.mark.icarus
HEAD = "module m (input clk, input a, input [3:0] d, output reg y, output reg [3:0] q);\n"


def results(folder, text, source):
    """The file after each fix that is offered for the errors from one source."""
    judge = judge_of(write(folder, {"m.sv": f"// A spec.\n{text}\n"}))
    project = judge.project
    if source == "lint":
        errors = lint(project.files(with_testbench=False), project.design.path)
    elif (verdict := judge.compile()) is None or verdict.status != "compile-error":
        pytest.skip("this Icarus accepts it")
    else:
        errors = verdict.diagnostics
    return [edits.apply(project.design.text, fix.edits) for fix in quick_fixes(project, errors)]


def check(folder, text, wrong, right, source):
    assert f"// A spec.\n{text.replace('§', right)}\n" in results(folder, text.replace("§", wrong), source)
    compiled = judge_of(write(folder, {"m.sv": text.replace("§", right)})).compile()
    assert compiled is None or compiled.status != "compile-error"


@pytest.mark.parametrize("source", ["lint", "icarus"])
@pytest.mark.parametrize(
    ("text", "wrong", "right"),
    [
        (HEAD + "  always @(*) y = a§\n  always @(*) q = d;\nendmodule", "", ";"),
        (HEAD + "  always @(*) begin\n    y = a;§\nendmodule", "", "\n  end"),
        (HEAD + "  always @(*) if (a) §\nendmodule", "{\n y = 1;\n}", "begin\n y = 1;\nend"),
        (HEAD + "  always @(*) q = {§, a};\nendmodule", "3{a}", "{3{a}}"),
        (HEAD + "  always @(*) for (§ i = 0; i < 4; i = i + 1) q[i] = a;\nendmodule", "genvar", "integer"),
        ("module m (input a, output §);\n  always @(*) y = a;\n  assign z = a;\nendmodule", "y, z", "reg y, output z"),
        ("module m (a, y);\n  input a;\n  output §y;\n  always @(*) y = a;\nendmodule", "", "reg "),
        (HEAD + "§  always @(*) for (i = 0; i < 4; i = i + 1) q[i] = a;\nendmodule", "", "  integer i;\n"),
        (HEAD + "§  always @(posedge clk) begin held <= d; q <= held; end\nendmodule", "", "  reg [3:0] held;\n"),
        (HEAD + "  reg ready;\n  always @(*) y = §;\nendmodule", "raedy", "ready"),
    ],
)
def test_a_fix_answers_the_lint_and_icarus(tmp_path, text, wrong, right, source):
    check(tmp_path, text, wrong, right, source)


@pytest.mark.parametrize(
    ("text", "wrong", "right"),
    [
        ("module m (input a, output y§);\n  assign y = a;\nendmodule", ",", ""),
        ("module m (input a, output §\n  always @(*) y = a;\nendmodule", "y);\n  reg y;", "reg y);"),
        (HEAD + "§endmodule", "  always @(*) y = t;\n  reg t;\n", "  reg t;\n  always @(*) y = t;\n"),
        (
            HEAD + "  typedef enum logic [1:0] {A, B} st;\n  § s;\n  always @(*) s = a ? A : B;\nendmodule",
            "st",
            "logic [1:0]",
        ),
        (HEAD + "  typedef enum logic [§:0] {A, B, C, D, E} st;\n  st s;\nendmodule", "1", "2"),
        (HEAD + "  always @(*) y = §;\nendmodule", "d inside {1, 2}", "(d == 1 || d == 2)"),
        (
            HEAD + "  reg [3:0] m [0:2];\n  always @(posedge clk) § <= 0;\nendmodule",
            "m",
            "for (integer i = 0; i <= 2; i = i + 1) m[i]",
        ),
    ],
)
def test_a_fix_for_what_icarus_is_strict_about(tmp_path, text, wrong, right):
    check(tmp_path, text, wrong, right, "icarus")


def test_a_module_is_renamed_to_what_the_testbench_instantiates(tmp_path):
    path = counter(tmp_path, GOOD.replace("counter", "conuter"), spec="// Count.\n// @testbench counter_tb.v\n")
    project = project_of(path)
    (fix,) = quick_fixes(project, project.problems)
    assert (fix.title, fix.place.file) == ("The module renamed to `counter`", path)
    assert edits.apply(project.design.text, fix.edits).endswith(f"{GOOD}\n")


@pytest.mark.parametrize("body", ["", "always", "assign y = ;", "if (a", "case (d) 1:", "reg [", "`define", "q <= {{"])
def test_half_typed_text_gives_fixes_that_apply(tmp_path, body):
    text = f"{HEAD}{body}\nendmodule"
    assert all(fixed != f"// A spec.\n{text}\n" for fixed in results(tmp_path, text, "lint"))
