"""The user's own command as the test."""

import json

import pytest
from support.flows import WRONG_BUMP, contents, errors, example
from support.projects import BUMP, WRAP, bench_of, fenced, judge_of, write
from support.provider_stub import ProviderStub

from autochip_lsp.api.check import examine
from autochip_lsp.cli.main import main

BENCH = """module main;
  reg [3:0] a = 3; wire [3:0] y;
  `TOP dut(.a(a), .y(y));
  initial begin
    $dumpfile("waves.vcd"); $dumpvars;
    #5 if (y !== 4) $fatal(1, "y is %0d, expected 4", y);
  end
endmodule
"""
COMMAND = "iverilog -g2012 -DTOP=wrap -o sim rtl/*.v bench.txt && vvp -n sim"


def project(folder, design=WRONG_BUMP):
    """The testbench has a name by which only the command finds it."""
    return write(folder, {"rtl/bump.v": design, "rtl/wrap.v": WRAP, "bench.txt": BENCH, "autochip.toml": ""})


def test_the_exit_status_decides_and_the_waveform_explains(tmp_path):
    judge = judge_of(project(tmp_path), command=COMMAND)
    before, found = contents(tmp_path), examine(judge)
    failure = found.explanation.failures[0]
    assert (found.verdict.status, failure.expected, failure.suspects[0].place.line) == ("mismatch", "4", 2)
    assert judge.verdict(BUMP.strip()).passed
    assert judge.verdict(BUMP.strip().replace("a + ", "b + ")).status == "compile-error"
    assert contents(tmp_path) == before


@pytest.mark.parametrize(("bench", "explained"), [("bump_tb.v", True), ("bench.txt", False)])
def test_only_a_testbench_that_the_command_reads_explains_its_failure(tmp_path, bench, explained):
    failing = bench_of("bump").replace('$display("FAIL")', '$fatal(1, "FAIL")')
    path = write(tmp_path, {"bump.v": WRONG_BUMP, "bump_tb.v": failing, "bench.txt": failing, "autochip.toml": ""})
    found = examine(judge_of(path, command=f"iverilog -g2012 -o sim bump.v {bench} && vvp -n sim"))
    assert (found.verdict.status, found.explanation is not None) == ("mismatch", explained)


def test_fusesocs_progress_is_not_taken_for_the_failure(tmp_path):
    command = f"echo 'INFO: Preparing ::bump:0'; ({COMMAND}) > log"
    assert judge_of(project(tmp_path), command=command).check().failures == ("it exited with status 1",)


@pytest.mark.parametrize("start", [".", "rtl/wrap.v", "rtl/bump.v"])
def test_fix_repairs_any_module_with_no_model(tmp_path, monkeypatch, capsys, start):
    path = project(tmp_path, BUMP.replace("a + ", "a - "))
    monkeypatch.chdir(tmp_path)
    assert main(["fix", start, "--command", COMMAND, "--no-model", "--repair-seconds", "200", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["changes"] == [{"file": str(path), "source": BUMP}]


def test_a_command_that_names_the_project_by_its_full_path_still_runs_in_the_copy(tmp_path):
    judge = judge_of(project(tmp_path), command=f"cd {tmp_path.resolve()} && {COMMAND}")
    before = contents(tmp_path)
    assert (judge.check().status, judge.verdict(BUMP.strip()).status) == ("mismatch", "pass")
    assert contents(tmp_path) == before


@pytest.mark.parametrize(
    ("command", "code"),
    [
        ("no-such-program --all", "command-cannot-start"),
        ("make no-such-target", "command-cannot-start"),
        (f"{COMMAND.replace('vvp', 'no-such-vvp')} | tee log", "command-cannot-start"),
        ("true", "command-ignores-design"),
        ("echo FAIL; false", "command-ignores-design"),
        (f"{COMMAND}; true", "command-ignores-design"),
    ],
)
def test_a_command_that_cannot_judge_the_design_is_a_set_up_error(tmp_path, command, code):
    verdict = judge_of(project(tmp_path), command=command).obstacle()
    assert (verdict.status, errors(verdict)[0].code) == ("testbench-error", code)


def test_a_flaky_command_is_called_flaky(tmp_path):
    mark = tmp_path / "ran"
    command = f"{COMMAND} && {{ test -e {mark} || {{ touch {mark}; false; }}; }}"
    assert errors(judge_of(project(tmp_path / "chip", BUMP), command=command).obstacle())[0].code == "flaky"


def test_a_limit_ends_the_command(tmp_path):
    assert judge_of(project(tmp_path), command="sleep 100 & sleep 100", command_seconds=0.3).check().status == "timeout"


def test_a_model_fixes_a_design_under_its_cpp_harness(verilator, tmp_path, monkeypatch, capsys):
    path = example("command", tmp_path) / "lfsr.v"
    right = path.read_text().replace("state[2]", "state[3]")
    monkeypatch.chdir(tmp_path)
    with ProviderStub(fenced(right[right.index("module") :])) as stub:
        for name, value in stub.openai_env.items():
            monkeypatch.setenv(name, value)
        assert main(["fix", "--command", "make test", "--repair-seconds", "0", "-k", "1", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["changes"] == [{"file": str(path), "source": right}]
    assert "expected" in stub.requests[0].prompt
    assert "__builtin_parity" not in stub.requests[0].prompt
