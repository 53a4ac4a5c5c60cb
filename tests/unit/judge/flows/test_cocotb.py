"""Verdicts, explanations and repairs under the real cocotb."""

import contextlib
import os
import sys

import psutil
import pytest
from support.flows import COCOTB_VERSIONS, MAKEFILE, WRONG_BUMP, bump_project, cocotb_test, contents, errors, example
from support.projects import BUMP, bench_of, judge_of

from autochip_lsp.api.check import check_result, examine
from autochip_lsp.cancel import Cancel
from autochip_lsp.design.target import open_project
from autochip_lsp.design.workspace import Workspace
from autochip_lsp.explain.whole_run.locate import locate, program_of
from autochip_lsp.judge import Judge
from autochip_lsp.judge.reseed import confirm
from autochip_lsp.repair.design_repair import repairs
from autochip_lsp.settings import Settings

RUNNER = """from pathlib import Path
from cocotb_tools.runner import get_runner

def test_runner():
    runner = get_runner("icarus")
    for step in STEPS:
        runner.build(sources=[Path(__file__).parents[1] / "src" / "bump.v"], hdl_toplevel="bump", always=True,
                     parameters={"STEP": step}, timescale=("1ns", "1ps"), build_dir=f"build{step}")
        runner.test(hdl_toplevel="bump", test_module="test_bump", extra_env={"STEP": str(step)})
"""
PULSE = """module bump(input clk, output done);
  reg [3:0] count = 0;
  always @(posedge clk) count <= count + 1;
  assign done = count == 5;
endmodule
"""
AWAITS_AN_EDGE = """import cocotb
from cocotb.triggers import RisingEdge, Timer

async def tick(dut):
    for n in range(10**9):
        dut.clk.value = n % 2
        await Timer(1, "ns")

async def finish(dut):
    await RisingEdge(dut.done)

@cocotb.test()
async def ends(dut):
    cocotb.start_soon(tick(dut))
    await finish(dut)
"""
COCOTB_TEST = """import os
from cocotb_test.simulator import run

def test_it():
    here = os.path.dirname(__file__)
    run(verilog_sources=[here + "/../src/bump.v"], toplevel="bump", module="test_bump", timescale="1ns/1ps")
"""


@pytest.mark.parametrize("version", COCOTB_VERSIONS)
def test_a_failure_is_on_the_python_line_and_on_the_verilog(cocotb, version, tmp_path):
    cocotb(version)
    folder = example("cocotb", tmp_path / "my chip é")
    before, judge = contents(folder), judge_of(folder / "src/accumulator.v")
    found = examine(judge)
    assert found.verdict.summary == "fails 1 of 2 tests"
    results = check_result(judge.snapshot, found).tests
    assert [(test.name, test.outcome) for test in results] == [
        ("starts_empty", "passed"),
        ("follows_a_model", "failed"),
    ]
    (python,) = (d.place for d in found.verdict.diagnostics if d.code == "test-failure")
    failure = next(failure for failure in found.explanation.failures if failure.output == "sum")
    assert (
        (python.file.name, python.line) == ("test_accumulator.py", 37) == (failure.check.file.name, failure.check.line)
    )
    assert failure.suspects[0].place.line == 17
    assert failure.expected is not None
    assert "dut.sum.value == expected" not in found.verdict.simulator_output
    assert judge.verdict(judge.snapshot.design.module.replace("total[7] ?", "total[8] ?")).passed
    assert contents(folder) == before


def test_a_pass_names_the_tests_that_were_skipped(cocotb, tmp_path):
    cocotb(COCOTB_VERSIONS[-1])
    test = cocotb_test().replace("test()", "test(skip=True)") + "\n@cocotb.test()\nasync def smoke(dut): pass\n"
    verdict = judge_of(bump_project(tmp_path, WRONG_BUMP, test)).check()
    said = [one.message for one in verdict.diagnostics if one.code == "skipped-tests"]
    assert verdict.passed and len(said) == 1 and "1 of 2 did not run" in said[0] and "adds_one" in said[0]


def test_local_repair_screens_on_the_recording_and_confirms_on_other_seeds(cocotb, tmp_path):
    cocotb()
    path = example("cocotb", tmp_path) / "src/accumulator.v"
    judge = judge_of(path)
    repair = next(repairs(judge, examine(judge).explanation, 200))
    assert repair.patch == {path: path.read_text().replace("total[7] ?", "total[8] ?")}
    assert (repair.verdict.summary, repair.stimulus) == ("passes 2/2 tests", "fresh")


def test_the_whole_recording_is_followed_for_an_explanation(cocotb, tmp_path):
    cocotb()
    judge = judge_of(example("cocotb", tmp_path) / "src/accumulator.v")
    replay, verdict = judge.in_verilog(None, judge.check())
    program = program_of(replay.project, replay.project.files(), Cancel())
    assert locate(replay.project, program, verdict, 0, Cancel()).trace is not None


def test_a_pass_on_the_pinned_seed_alone_is_not_confirmed(cocotb, tmp_path):
    cocotb()
    body = "import random\nassert dut.y.value == (4 if os.environ['COCOTB_RANDOM_SEED'] == '1' else 5)"
    judge = judge_of(bump_project(tmp_path, test=cocotb_test(body, "import os")))
    assert judge.check().passed
    assert confirm(judge, judge.snapshot.design.module) == "stock-only"


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("low = int(dut.y.value) & 3\nhigh = dut.y.value.to_unsigned() >> 2\nassert (high << 2) | low == 4", "4"),
        ("if dut.y.value != 4:\n    raise ValueError('wrong')", "4"),
        ("y = float(int(dut.y.value)) / 4\nassert y == 1.0", "4"),
        ("assert dut.y.value[0] == 0", "0"),
        ("assert dut.y.value == int(dut.a.value) + 1", "4"),
    ],
)
def test_the_expected_value_is_followed_from_the_assertion_to_the_pins(cocotb, tmp_path, body, expected):
    cocotb()
    failure = examine(judge_of(bump_project(tmp_path, WRONG_BUMP, cocotb_test(body)))).explanation.failures[0]
    assert (failure.check.file.name, failure.suspects[0].place.line) == ("test_bump.py", 2)
    assert failure.expected.endswith(expected)


def test_an_assertion_that_names_no_value_is_shown_on_its_line_with_suspects(cocotb, tmp_path):
    cocotb()
    found = examine(judge_of(bump_project(tmp_path, WRONG_BUMP, cocotb_test("assert int(dut.y.value) < 5"))))
    failure = found.explanation.failures[0]
    assert (failure.expected, failure.suspects[0].place.line) == (None, 2)
    assert any(d.place.file.name == "test_bump.py" and d.severity == "error" for d in found.verdict.diagnostics)


@pytest.mark.parametrize("version", COCOTB_VERSIONS)
def test_an_x_that_is_no_number_still_shows_what_was_expected(cocotb, version, tmp_path):
    cocotb(version)
    design = BUMP.replace("4'd1", "4'bx")
    path = bump_project(tmp_path, design, cocotb_test("y = int(dut.y.value)\nassert y == 4"))
    failure = examine(judge_of(path)).explanation.failures[0]
    assert (failure.output, failure.actual, failure.expected) == ("y", "x", "4")


def test_a_test_that_waits_for_ever_is_explained_and_repaired(cocotb, tmp_path):
    cocotb()
    body = 'while dut.y.value != 4:\n    await Timer(1, "ns")'
    path = bump_project(tmp_path, BUMP.replace("+", "-"), cocotb_test(body))
    judge = judge_of(path, simulate_seconds=12)
    explanation = examine(judge).explanation
    assert explanation.failures[0].message.startswith("The test hangs: it waits for y, which is still 2")
    assert explanation.failures[0].check.line == 10
    assert next(repairs(judge, explanation, 200)).patch == {path: BUMP}


@pytest.mark.parametrize("version", COCOTB_VERSIONS[:2])
def test_an_edge_that_never_comes_is_shown_on_its_await_and_repaired(cocotb, version, tmp_path):
    cocotb(version)
    path = bump_project(tmp_path, PULSE.replace("count + 1", "count + 2"), AWAITS_AN_EDGE)
    judge = judge_of(path, simulate_seconds=12)
    found = examine(judge)
    assert found.explanation.failures[0].message.startswith("The test hangs: it waits for done, which is still 0")
    assert [d.place.line for d in errors(found.verdict) if d.code == "test-failure"] == [10]
    assert next(repairs(judge, found.explanation, 200)).patch


def test_a_test_that_is_meant_to_fail_asks_nothing_of_a_fix(cocotb, tmp_path):
    cocotb()
    more = """
async def wants_nine(dut):
    await Timer(1, "ns")
    assert dut.y.value == 9

@cocotb.test(expect_fail=True)
async def known_gap(dut):
    await wants_nine(dut)
"""
    judge = judge_of(bump_project(tmp_path, WRONG_BUMP, cocotb_test() + more))
    replay, verdict = judge.in_verilog(None, judge.check())
    assert (verdict.status, replay.verdict(BUMP.strip()).status) == ("mismatch", "pass")


def test_unsaved_text_is_judged_with_what_the_makefile_computes(cocotb, tmp_path):
    cocotb()
    design = BUMP.replace("bump(", "bump #(parameter STEP = 1) (").replace("4'd1", "STEP + `MORE")
    computing = """COMPILE_ARGS += $(foreach v,STEP,-Pbump.$(v)=$(shell expr 1 + 1)) -DMORE=3
export WANTED := 8
CUSTOM_COMPILE_DEPS = made.txt
"""
    makefile = f"{computing}{MAKEFILE}made.txt:\n\techo 0 > $@\n"
    test = cocotb_test("assert dut.y.value == int(os.environ['WANTED']) + int(open('made.txt').read())", "import os")
    path = bump_project(tmp_path, WRONG_BUMP, test, makefile)
    assert Judge(open_project(path, Workspace({path: design})), Settings()).check().passed


def test_each_simulation_of_a_runner_script_counts(cocotb, tmp_path):
    cocotb()
    design = BUMP.replace("bump(", "bump #(parameter STEP = 1) (")
    test = cocotb_test("assert dut.y.value == 3 + int(os.environ['STEP'])", "import os")
    runner = {"test/test_runner.py": RUNNER.replace("STEPS", "(1, 2)")}
    judge = judge_of(bump_project(tmp_path, design, test, None, **runner))
    assert judge.check().summary == "fails 1 of 2 tests"
    assert judge.verdict(design.replace("4'd1", "STEP").strip()).summary == "passes 2/2 tests"


def test_cocotb_test_is_a_flow(cocotb, tmp_path):
    cocotb("1.9.2")
    assert judge_of(bump_project(tmp_path, makefile=None, **{"test/test_run.py": COCOTB_TEST})).check().passed


def test_a_script_may_name_its_sources_from_the_projects_root(cocotb, tmp_path):
    cocotb("1.9.2")
    script = COCOTB_TEST.replace('here + "/../src', '"src')
    assert judge_of(bump_project(tmp_path, makefile=None, **{"test/test_run.py": script})).check().passed


def test_a_source_that_a_script_lacks_is_named_by_the_users_path(cocotb, tmp_path):
    cocotb("1.9.2")
    script = COCOTB_TEST.replace('bump.v"', 'bump.v", here + "/lost.v"')
    verdict = judge_of(bump_project(tmp_path, makefile=None, **{"test/test_run.py": script})).check()
    assert verdict.status == "testbench-error"
    assert str(tmp_path.resolve() / "test" / "lost.v") in errors(verdict)[0].message


def test_a_test_module_needs_no_makefile_and_the_projects_environment_no_activation(cocotb, tmp_path, monkeypatch):
    (tmp_path / ".venv").symlink_to(cocotb())
    monkeypatch.delenv("VIRTUAL_ENV")
    path = bump_project(tmp_path, f"// @testbench ../test/test_bump.py\n{BUMP}", makefile=None)
    assert judge_of(path).check().passed


@pytest.mark.parametrize(
    ("version", "change", "code", "said"),
    [
        ("2.1.0", {"test": cocotb_test(head="import no_such_package")}, "test-error", "Install it"),
        ("2.1.0", {"test": cocotb_test("assert dut.z.value == 4")}, "test-error", "named z"),
        ("2.1.0", {"makefile": f"COCOTB_TEST_FILTER = none\n{MAKEFILE}"}, "no-tests", "filter"),
        ("2.0.1", {"makefile": f"COCOTB_TEST_FILTER = none\n{MAKEFILE}"}, "no-tests", "filter"),
        ("1.9.2", {"makefile": f"TESTCASE = none\n{MAKEFILE}"}, "no-tests", "filter"),
        ("2.1.0", {"makefile": MAKEFILE.replace("bump.v", "bump.v lost.v")}, "bad-flow", "lost.v"),
    ],
)
def test_a_bad_set_up_is_no_verdict_on_the_design(cocotb, tmp_path, version, change, code, said):
    cocotb(version)
    verdict = judge_of(bump_project(tmp_path, WRONG_BUMP, **change)).obstacle()
    assert (verdict.status, errors(verdict)[0].code) == ("testbench-error", code)
    assert said in errors(verdict)[0].message


def test_no_cocotb_names_the_cure(tmp_path, monkeypatch, tool):
    path = bump_project(tmp_path, **{"test/requirements.txt": "cocotb\n"})
    settings = {"iverilog": tool("iverilog")}
    for name in ("VIRTUAL_ENV", "CONDA_PREFIX"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("PATH", os.defpath)
    monkeypatch.setattr(sys, "prefix", str(tmp_path))
    (error,) = errors(judge_of(path, **settings).obstacle())
    assert (error.code, "pip install -r test/requirements.txt" in error.message) == ("no-cocotb", True)


def test_a_test_that_compiles_another_copy_of_the_design_gives_no_pass(cocotb, tmp_path):
    cocotb()
    other = {"test/copy.v": BUMP}
    makefile = MAKEFILE.replace("$(PWD)/../src/bump.v", "copy.v")
    path = bump_project(tmp_path, f"// @testbench ../test/Makefile\n{WRONG_BUMP}", None, makefile, **other)
    assert errors(judge_of(path).check())[0].code == "not-instantiated"


def test_a_flaky_test_is_called_flaky(cocotb, tmp_path):
    cocotb()
    body = f"runs = open({str(tmp_path / 'runs')!r}, 'a+')\nruns.write('.')\nassert runs.tell() % 2 == 0"
    verdict = judge_of(bump_project(tmp_path / "chip", test=cocotb_test(body))).obstacle()
    assert (verdict.status, errors(verdict)[0].code) == ("no-verdict", "flaky")


def test_the_test_sees_no_key_and_leaves_no_child(cocotb, tmp_path, monkeypatch):
    cocotb()
    monkeypatch.setenv("OPENAI_API_KEY", "sk-not-for-tests")
    monkeypatch.setenv("LM_LICENSE_FILE", "kept")
    body = f"""assert "sk-not-for-tests" not in os.environ.values() and os.environ["LM_LICENSE_FILE"] == "kept"
child = subprocess.Popen(["sleep", "100"], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
open({str(tmp_path / "pid")!r}, "w").write(str(child.pid))"""
    assert judge_of(bump_project(tmp_path / "chip", test=cocotb_test(body, "import os, subprocess"))).check().passed
    pid = int((tmp_path / "pid").read_text())
    with contextlib.suppress(psutil.NoSuchProcess):
        child = psutil.Process(pid)
        assert psutil.wait_procs([child], timeout=20)[0] or child.status() == psutil.STATUS_ZOMBIE


@pytest.mark.parametrize("version", COCOTB_VERSIONS)
def test_a_missing_package_is_named(cocotb, version, tmp_path):
    cocotb(version)
    verdict = judge_of(bump_project(tmp_path, test=cocotb_test("assert True", "import absent_package"))).check()
    assert "No module named 'absent_package'. Install it" in verdict.diagnostics[0].message


def test_a_cocotb_test_that_a_check_leaves_out_is_named(tmp_path):
    path = bump_project(tmp_path, **{"src/bump_tb.v": bench_of("bump")})
    assert "also reached by test/Makefile" in " ".join(d.message for d in judge_of(path).check().diagnostics)


def test_a_register_of_which_the_wrapper_drives_one_bit_is_replayed(cocotb, tmp_path):
    cocotb()
    wrapper = "module tb; reg [3:0] a; wire [3:0] y; wire low = 0; assign a[3] = low; bump dut (a, y); endmodule\n"
    makefile = MAKEFILE.replace("bump.v", "bump.v $(PWD)/tb.v").replace("= bump", "= tb")
    path = bump_project(tmp_path, WRONG_BUMP, makefile=makefile, **{"test/tb.v": wrapper})
    failure = examine(judge_of(path)).explanation.failures[0]
    assert (failure.actual, failure.expected, failure.suspects[0].place.line) == ("5", "4", 2)
