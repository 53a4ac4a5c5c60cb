"""Judging against a table."""

import shutil
from pathlib import Path

import pytest
from support.projects import BAD, GOOD, TESTBENCH, judge_of, project_of, write

from autochip_lsp.cli.main import main
from autochip_lsp.testbench.generate import attach
from autochip_lsp.testbench.generate.vectors.values import BadValue, read_column

pytestmark = pytest.mark.icarus
EXAMPLES = Path(__file__).parents[3] / "examples"
ADDER = "module add (input [3:0] a, input [3:0] b, output [4:0] sum); assign sum = a + b; endmodule"
COUNTING = "rst,en,q\n1,x,0\n0,1,1\n0,0,1\n0,1,2\n"


def path_of(folder, table, module=ADDER, more=""):
    return write(folder, {"m.v": f"// @vectors t.csv\n{more}{module}\n", "t.csv": table})


def failing_lines(verdict):
    return [(d.place.file.name, d.place.line) for d in verdict.diagnostics if d.code == "failing-row"]


@pytest.mark.parametrize(
    ("table", "line"),
    [
        ("a,b,sum\n2,3,5\n9,9,19\n", 3),
        ("\ufeffsep=;\r\nAdder tests;;\r\n;;\r\nA;B;Sum\r\n2;3;5\r\n;;\r\n9;9;19\r\n", 7),
        ("a\tb\tsum\r\n2\t3\t5\r\n9\t9\t19\r\n".encode("utf-16"), 3),
        ('Prüfung\n,sum,"b",a,Note,\n0,5.0,3,2,"two\nlines",\n1,19,9,9,größer,\n'.encode("cp1252"), 5),
        ("| a | b | sum |\n|---|:-:|----:|\n| 2 | 3 | 5 |\n| 9 | 9 | 19 |", 4),
        ("# a b -> sum (hex)\n2 3 -> 05\n# a remark\n9 9 -> 13", 4),
        ("a[3:0],b,sum\n0010,4'h3,0b00101\n1001,'d9,0x13", 3),
    ],
    ids=["plain", "excel", "unicode text", "reordered", "markdown", "spaced", "bases"],
)
def test_a_table_is_read_however_it_was_saved_and_the_failing_row_is_marked(tmp_path, table, line):
    verdict = judge_of(path_of(tmp_path, table)).check()
    assert (verdict.mismatches, verdict.samples, failing_lines(verdict)) == (1, 2, [("t.csv", line)])
    assert "sum is 18 (0b10010), expected 19" in verdict.diagnostics[-1].message


@pytest.mark.parametrize(
    ("cells", "width", "values"),
    [
        ("10 25 3", 8, [10, 25, 3]),
        ("1 10 100 1000", 4, [1, 2, 4, 8]),
        ("0001 0010", 4, [1, 2]),
        ("10 ff", 8, [16, 255]),
        ("0b 0c 10", 8, [11, 12, 16]),
        ("-1 -8 7", 4, [15, 8, 7]),
        ("TRUE false", 1, [1, 0]),
        ('\'0011 ="0101" 1_000', 4, [3, 5, 8]),
        ("0x10 0X1 8'b1_0 'o17", 8, [16, 1, 2, 15]),
    ],
)
def test_values_with_one_reading(cells, width, values):
    assert [int(bits, 2) for bits in read_column("v", cells.split(), width, None, False)] == values


def test_single_bits_may_be_dont_cares_which_can_look_like_a_prefix():
    assert read_column("v", ["1x0x", "0xx1", "X", "-"], 4, None, False) == ["1x0x", "0xx1", "xxxx", "xxxx"]
    assert read_column("v", ["0x01", "0001"], 4, 2, False) == ["0x01", "0001"]
    assert read_column("v", ["0x01", "0x0f"], 4, None, False) == ["0001", "1111"]
    with pytest.raises(BadValue, match="ambiguous"):
        read_column("v", ["0x01", "0001"], 4, None, False)


@pytest.mark.parametrize(
    ("table", "line", "told"),
    [
        ("a,b,sum\n1,1,02\n5,5,10", 3, "`10` for `sum` is ambiguous: its base could be decimal or hex"),
        ("a,b,sum\n0,1,1\n1,1,10", 3, "could be decimal or binary or hex"),
        ("a,b,sum\n4,4,08\n6,6,12", 3, "ambiguous"),
        ("a,b,sum\nf,3,12", 2, "ambiguous"),
        ("a,b,sum\n1,99,2", 2, "does not fit its 4 bits"),
        ("a,b,sum\n1,1,1.00E+05", 2, "Format the column as text"),
        ("a,b,sum\n1,1,#REF!", 2, "is no value"),
        ("a,b,sum\n1,1,2\n1,,2", 3, "`b` has no value"),
        ("a,b,sum\n1,1,2,3", 2, "more values than"),
        ("a,b,summ\n1,1,2", 1, "Did you mean `sum`?"),
        ("a,b,sum[3:0]\n1,1,2", 1, "not the whole"),
        ("a,b,A,sum\n1,1,1,2", 1, "Two columns"),
        ("a,sum\n1,1", 1, "no column for the input `b`"),
        ("a,b,sum\n1,1,x", 1, "expects nothing"),
        ("title\na,b,sum\n", 2, "0 rows"),
        ("1,1,2", 1, "No row of the table names the ports"),
        ('a,b,sum,note\n1,1,2,"open\n1,1,3,wrong', 2, "quote"),
    ],
)
def test_a_table_in_doubt_is_an_error_on_its_line(tmp_path, table, line, told):
    [problem] = attach(project_of(path_of(tmp_path, table))).project.problems
    assert (problem.place.file.name, problem.place.line, problem.code) == ("t.csv", line, "bad-vectors")
    assert told in problem.message


def test_an_input_that_does_not_matter_is_tried_with_every_value(tmp_path):
    module = "module m (input e, input [3:0] a, output y, z); assign y = e & a[0], z = 0; endmodule"
    judge = judge_of(path_of(tmp_path, "e,a,y\n0,x,0\n1,1,1", module))
    assert [d.message for d in judge.check().diagnostics] == ["The table does not check `z`."]
    assert failing_lines(judge.verdict(module.replace("e & a[0]", "e & a[0] | a == 11"))) == [("t.csv", 2)]


@pytest.mark.parametrize(
    ("table", "more"),
    [
        (COUNTING, ""),
        ("en,q\n1,1\n0,1\n1,2", ""),
        ("rst,en,q\n1,0,x\n0,1,0\n0,1,1\n0,0,2", "// @sample before\n"),
        ("clk,rst,en,q\nC,1,0,0\n0,0,1,0\n1,0,1,1\n0,0,1,1\nC,0,1,2", ""),
    ],
    ids=["after the edge", "reset left out", "before the edge", "with the clock"],
)
def test_a_row_is_a_cycle(tmp_path, table, more):
    judge = judge_of(path_of(tmp_path, table, GOOD, more))
    assert judge.check().passed
    assert failing_lines(judge.verdict(BAD))


def test_a_table_in_the_spec_needs_no_directive_but_gives_way_to_a_testbench(tmp_path):
    spec = "// Count up.\n// " + COUNTING.replace(",", " | ").replace("\n", "\n// ") + "It wraps round.\n"
    path = write(tmp_path, {"counter.v": spec + BAD})
    assert failing_lines(judge_of(path).check()) == [("counter.v", 4), ("counter.v", 5), ("counter.v", 6)]
    before = project_of(path).digest()
    assert project_of(write(tmp_path, {"counter.v": spec.replace("| 2", "| 3") + BAD})).digest() != before
    write(tmp_path, {"counter_tb.v": TESTBENCH})
    assert judge_of(path).check().samples == 40
    assert judge_of(write(tmp_path, {"counter.v": f"{spec}// @vectors\n{BAD}"})).check().samples == 4


def test_prose_about_the_ports_is_no_table(tmp_path):
    assert (
        project_of(write(tmp_path, {"m.v": f"// sum = a + b\n// 4 bits, 2 inputs, 1 output\n{ADDER}"})).oracle is None
    )


def test_with_a_spec_alone_the_headings_give_the_ports(tmp_path):
    spec = "// Add.\n// @vectors\n//   a[3:0] b[3:0] | sum[4:0]\n//   2 3 | 5\n//   9 9 | 18\n"
    judge = judge_of(write(tmp_path, {"add.v": spec}))
    assert judge.obstacle() is None and "input [3:0] b,\n    output [4:0] sum" in judge.project.header
    assert judge.verdict(ADDER).passed
    vague = judge_of(write(tmp_path, {"add.v": spec.replace("b[3:0]", "b")})).obstacle()
    assert "Write the module's header" in vague.diagnostics[0].message


def test_a_flag_overrides_the_directives_which_exclude_each_other(tmp_path, capsys):
    path = path_of(tmp_path, COUNTING, GOOD, "// @testbench bench.v\n")
    write(tmp_path, {"bench.v": TESTBENCH})
    assert main(["check", str(path)]) == 2
    assert main(["check", str(path), "--vectors", str(tmp_path / "t.csv")]) == 0
    assert main(["check", str(path), "--testbench", str(tmp_path / "bench.v")]) == 0
    shown = capsys.readouterr().out
    assert "cannot be used together" in shown and "passes 4/4" in shown and "passes 40/40" in shown


def test_the_examples(tmp_path):
    folder = shutil.copytree(EXAMPLES / "vectors", tmp_path / "example")
    assert judge_of(folder / "rising.v").check().summary == "passes 7/7 samples"
    assert failing_lines(judge_of(folder / "alu.v").check()) == [("alu.csv", 8), ("alu.csv", 9)]
    assert main(["run", str(folder / "alu.v"), "--no-model", "--write"]) == 0
    assert "result = a ^ b" in (folder / "alu.v").read_text()


def test_no_row_of_a_table_in_the_spec_is_dropped_unseen(tmp_path):
    spec = "// a(hex) b sum(hex)\n// 1 1 2\n//\n// f 1 10\n// a 1 {}\n// It never overflows.\n"
    assert judge_of(write(tmp_path, {"m.v": spec.format("b") + ADDER})).check().summary == "passes 3/3 samples"
    [slip] = judge_of(write(tmp_path, {"m.v": spec.format("l") + ADDER})).check().diagnostics
    assert (slip.code, slip.place.line) == ("bad-vectors", 5)


@pytest.mark.parametrize("link", ["", "// @vectors\n"])
@pytest.mark.parametrize("between", ["// with a carry:\n", "//\n// With a carry.\n// a b | sum\n", "// a b | sum\n"])
def test_a_table_in_the_spec_goes_on_after_a_remark(tmp_path, link, between):
    spec = f"{link}// a b | sum\n// 1 2 | 3\n{between}// 9 9 | 18\n// 2 inputs, 1 output and no clock.\n"
    judge = judge_of(write(tmp_path, {"m.v": spec + ADDER}))
    assert judge.check().summary == "passes 2/2 samples"
    assert failing_lines(judge.verdict(ADDER.replace("+", "|"))) == [("m.v", spec.count("\n") - 1)]


def test_a_second_table_with_other_columns_is_not_dropped_unseen(tmp_path):
    spec = "// a b | sum\n// 1 2 | 3\n// And then:\n// b a | sum\n// 9 9 | 18\n"
    [problem] = judge_of(write(tmp_path, {"m.v": spec + ADDER})).check().diagnostics
    assert problem.code == "bad-vectors" and "line 4" in problem.message


def test_gates_with_delays_get_time_to_settle(tmp_path):
    slow = ADDER.replace("assign", "assign #12")
    assert judge_of(path_of(tmp_path, "a,b,sum\n2,3,5\n9,9,18\n", slow)).check().passed
