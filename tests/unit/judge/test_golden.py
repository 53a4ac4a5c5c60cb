"""Testbenches that only print: what is known with no oracle, and a log as the oracle."""

import json

import pytest
from support.projects import judge_of, project_of, write

from autochip_lsp.api.check import examine
from autochip_lsp.api.golden import save_golden
from autochip_lsp.cli.main import main
from autochip_lsp.errors import SetupError
from autochip_lsp.settings import Settings

pytestmark = pytest.mark.icarus
COUNTER = """module count (input clk, rst, output reg [3:0] n, output odd);
  assign odd = n[0];
  always @(posedge clk)
    if (rst) n <= 0;
    else n <= n + 1;
endmodule
"""
SKIPPING = COUNTER.replace("n + 1", "n + 3")
PRINTS = {
    "display": 'initial repeat (8) #10 $display("n=%d odd=%b", n, odd);',
    "monitor": 'initial $monitor("t=%0t rst=%b n=%h", $time, rst, n);',
    "no format": "always @(negedge clk) $display($time, n);",
}


def files(prints=PRINTS["display"], design=COUNTER, start="clk = 0, rst = 1"):
    testbench = f"""module tb; reg {start}; wire [3:0] n; wire odd; count u (.*); always #5 clk = ~clk;
      initial begin $dumpfile("w.vcd"); $dumpvars; #12 rst = 0; #80 $finish; end
      {prints}
    endmodule"""
    return {"count.v": design, "count_tb.v": testbench}


@pytest.mark.parametrize(
    ("parts", "said", "line"),
    [
        ({"design": COUNTER.replace("if (rst) n <= 0;\n    else", "\n")}, "the register `n` is never reset", 5),
        ({"design": COUNTER.replace("assign odd = n[0];", "")}, "nothing drives `odd`", 1),
        ({"start": "clk, rst = 1"}, "never gives the input `clk` a value", 1),
    ],
)
def test_an_output_that_stays_unknown_is_explained_as_information(tmp_path, parts, said, line):
    verdict = judge_of(write(tmp_path, files(**parts))).check()
    assert verdict.status == "no-verdict" and all(one.severity != "error" for one in verdict.diagnostics)
    note = next(one for one in verdict.diagnostics if one.code == "unknown-output")
    assert said in note.message and note.place.line == line


@pytest.mark.parametrize("prints", PRINTS)
def test_a_saved_log_is_the_oracle_and_its_first_difference_is_explained(tmp_path, prints):
    path = write(tmp_path, files(PRINTS[prints]))
    assert save_golden(project_of(path), Settings()) == path.with_name("count_tb.golden")
    assert "the log equals count_tb.golden" in judge_of(path).check().reason
    found = examine(judge_of(write(tmp_path, {"count.v": SKIPPING})))
    assert found.verdict.status == "mismatch" and "of count_tb.golden is" in found.verdict.failures[0]
    failure = found.explanation.failures[0]
    assert (failure.output, failure.suspects[0].place.line) == ("n", 5)
    assert "3" in failure.actual and "1" in failure.expected


def test_a_log_from_plain_icarus_on_windows_will_do(tmp_path):
    log = "VCD info: dumpfile w.vcd opened for output.\r\n" + "".join(f"n={n:2} odd={n % 2} \r\n" for n in range(8))
    path = write(
        tmp_path,
        files(design="// @golden good run.log\n" + COUNTER)
        | {"good run.log": log + "tb.v:2: $finish called at 92 (1s)\r\n"},
    )
    assert judge_of(path).check().passed
    digest = project_of(path).digest()
    write(tmp_path, {"good run.log": log + "n= 8 odd=0\n"})
    assert "the log ends before line 10" in judge_of(path).check().failures[0] and project_of(path).digest() != digest


def test_the_command_line_writes_the_log_that_is_named(tmp_path, capsys):
    path = write(tmp_path, files(design="// @golden logs/good.log\n" + COUNTER))
    assert main(["check", str(path), "--json"]) == 2
    assert "--save-golden" in json.loads(capsys.readouterr().out)["diagnostics"][0]["message"]
    assert main(["check", str(path), "--save-golden"]) == 0
    assert (tmp_path / "logs/good.log").read_text().startswith("n= 0 odd=0\n")
    assert "the log equals good.log" in capsys.readouterr().err


@pytest.mark.parametrize(
    "parts",
    [
        {"design": "// @golden count_tb.v\n" + COUNTER},
        {"design": "// @golden ../elsewhere.log\n" + COUNTER},
        {"design": COUNTER.replace("endmodule", "")},
        {"prints": ""},
        {"prints": 'initial #20 if (n !== 9) $display("FAIL");'},
    ],
)
def test_nothing_is_written_where_a_log_would_be_wrong(tmp_path, parts):
    path = write(tmp_path / "project", files(**parts))
    before = {file: file.read_bytes() for file in tmp_path.rglob("*.*")}
    with pytest.raises(SetupError):
        save_golden(project_of(path), Settings())
    assert {file: file.read_bytes() for file in tmp_path.rglob("*.*")} == before


def test_the_simulators_own_warning_is_no_part_of_the_log(tmp_path):
    path = write(tmp_path, files('integer k; initial begin $sscanf("1", "%d", k); #20 $display("n=%0d", n); end'))
    write(tmp_path, {"count_tb.golden": "n=1\n"})
    assert judge_of(path).check().passed


def test_a_line_that_shifts_the_log_blames_no_statement(tmp_path):
    path = write(tmp_path, files())
    save_golden(project_of(path), Settings())
    write(tmp_path, files(f'initial $display("starting"); {PRINTS["display"]}'))
    errors = [one for one in examine(judge_of(path)).verdict.diagnostics if one.severity == "error"]
    assert {one.place.line for one in errors if one.place.file == path} == {1}


def test_a_heading_is_no_row(tmp_path):
    table = 'initial begin $display("time, n"); repeat (8) #10 $display("%g,%b", $time, n); end'
    path = write(tmp_path, files(table))
    save_golden(project_of(path), Settings())
    write(tmp_path, files(table, SKIPPING))
    failure = examine(judge_of(path)).explanation.failures[0]
    assert (failure.time, failure.actual, failure.expected) == (20, "3", "1")
