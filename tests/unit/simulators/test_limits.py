"""Whatever a design does, it ends with a clear status and leaves nothing behind."""

import os
import subprocess
import sys

import psutil
import pytest
from support.projects import GOOD, TESTBENCH, counter, judge_of, project_of, write

from autochip_lsp.api.check import examine
from autochip_lsp.errors import SetupError
from autochip_lsp.explain import write_vcd
from autochip_lsp.judge import Judge
from autochip_lsp.settings import Settings

pytestmark = pytest.mark.icarus
ENDLESS = TESTBENCH.replace("repeat (40)", "forever")


def with_line(line):
    return GOOD.replace("endmodule", f"{line}\nendmodule")


def in_bench(line):
    return TESTBENCH.replace("    always #5", f"    {line}\n    always #5")


def simulators():
    return [p for p in psutil.Process().children(recursive=True) if p.name() in ("vvp", "iverilog", "ivl", "ivlpp")]


BOMB = "`define M0 1\n" + "".join(f"`define M{n + 1} `M{n}+`M{n}\n" for n in range(40))
CASES = {
    "a loop that never ends": (
        with_line("integer i; always @(posedge clk) while (1) i = 0;"),
        TESTBENCH,
        {"stall_seconds": 0.4},
        "limit-stall",
    ),
    "logic that feeds itself": (
        with_line("reg r = 0; always @(r, clk) r <= ~r;"),
        TESTBENCH,
        {"stall_seconds": 0.4},
        "limit-stall",
    ),
    "a testbench that never ends": (GOOD, ENDLESS, {"simulate_seconds": 1.5, "stall_seconds": 0.8}, "limit-time"),
    "a testbench with no $finish": (GOOD, TESTBENCH.replace("$finish;", ""), {"stall_seconds": 0.6}, "limit-time"),
    "a flood": (GOOD, in_bench('initial forever $display("%0200d", 1);'), {"output_mb": 1}, "limit-output"),
    "a flood to a file": (
        GOOD,
        in_bench('integer f; initial begin f = $fopen("x"); forever $fdisplay(f, "%4000d", 1); end'),
        {"output_mb": 1, "stall_seconds": 60},
        "limit-disk",
    ),
    "a huge generate loop": (
        with_line("for (genvar i = 0; i < 2000000000; i = i + 1) begin : g wire w; end"),
        TESTBENCH,
        {"memory_mb": 100},
        "limit-memory",
    ),
    "a huge memory": (
        with_line("reg [63:0] m [0:500000000]; integer i; initial for (i = 0; i < 500000000; i = i + 200) m[i] = 1;"),
        TESTBENCH,
        {"memory_mb": 100, "stall_seconds": 60},
        "limit-memory",
    ),
    "a macro that doubles": (BOMB + with_line("wire w = `M40;"), TESTBENCH, {"compile_seconds": 1}, "limit-time"),
    "a recursive include": ('`include "counter.v"\n' + GOOD, TESTBENCH, {}, "recursive-include"),
}


@pytest.mark.parametrize("name", CASES)
def test_a_limit_ends_it_with_a_clear_status(tmp_path, name):
    module, testbench, settings, code = CASES[name]
    verdict = examine(judge_of(counter(tmp_path, module, testbench), **settings)).verdict
    assert verdict.status == ("timeout" if code.startswith("limit") else "testbench-error")
    assert verdict.diagnostics[0].code == code
    assert not simulators()


@pytest.mark.parametrize(
    "expression", ["(" * 50_000 + "en" + ")" * 50_000, "en+" * 200_000 + "en"], ids=["nested", "long"]
)
def test_an_enormous_expression_takes_nothing_down(tmp_path, expression):
    judge = judge_of(counter(tmp_path, with_line(f"wire w = {expression};")), compile_seconds=3)
    assert examine(judge).verdict.status in ("compile-error", "timeout")


def test_asking_a_long_simulation_for_its_time_changes_nothing(tmp_path):
    verdict = judge_of(counter(tmp_path, GOOD, TESTBENCH.replace("(40)", "(300000)")), stall_seconds=1).check()
    assert verdict.passed and "VVP" not in verdict.simulator_output


def test_a_giant_file_is_refused(tmp_path):
    path = counter(tmp_path, GOOD, TESTBENCH + "//" + "x" * 17 * 2**20)
    assert "file_mb" in judge_of(path).check().diagnostics[0].message


def test_an_include_that_is_no_regular_file_is_not_opened(tmp_path):
    os.mkfifo(tmp_path / "pipe.vh")
    verdict = examine(judge_of(counter(tmp_path, f'`include "{tmp_path}/pipe.vh"\n{GOOD}'))).verdict
    assert verdict.diagnostics[0].code == "missing-include"


@pytest.mark.parametrize(
    "call",
    [
        'f = $fopen("TARGET", "w");',
        'f = $fopen("TARGET");',
        'f = $fopen("../../../../../../../../../..TARGET", "a");',
        'begin name = "TARGET"; f = $fopen(name, "w"); end',
        '`OPEN("TARGET");',
        '$writememh("TARGET", m);',
        'begin $dumpfile("TARGET"); $dumpvars; end',
    ],
)
def test_an_unasked_simulation_never_writes_outside(tmp_path, call):
    target = tmp_path / "escaped.txt"
    line = f"\n`define OPEN f = $fopen\ninteger f; reg [4095:0] name; reg m [0:1]; initial {call.replace('TARGET', str(target))}"
    project = project_of(counter(tmp_path, GOOD, in_bench(line)))
    verdict = examine(Judge(project, Settings(), confined=True)).verdict
    assert verdict.diagnostics[0].code == "needs-command" and not target.exists()
    assert Judge(project, Settings()).check().passed


@pytest.mark.icarus
def test_a_dump_with_a_computed_name_is_simulated_and_not_written(tmp_path):
    target = tmp_path / "escaped.vcd"
    line = f'reg [4095:0] name; initial begin name = "{target}"; $dumpfile(name); $dumpvars; end'
    judge = Judge(project_of(counter(tmp_path, GOOD, in_bench(line))), Settings(), confined=True)
    assert judge.check().passed and write_vcd(judge, None, tmp_path / "ours.vcd")
    with judge.simulator.build(judge.project.files()) as build:
        build.run(dump=True)
    assert not target.exists()


def test_a_write_by_relative_path_stays_in_the_scratch_folder(tmp_path):
    write(tmp_path, {"log.txt": "mine"})
    path = counter(
        tmp_path,
        GOOD,
        in_bench('integer f; initial begin f = $fopen("log.txt", "w"); $dumpfile("w.vcd"); $dumpvars; end'),
    )
    assert Judge(project_of(path), Settings(), confined=True).check().passed
    assert (tmp_path / "log.txt").read_text() == "mine" and not (tmp_path / "w.vcd").exists()


def test_nothing_is_left_when_we_are_killed(tmp_path):
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    path = counter(
        tmp_path,
        GOOD,
        ENDLESS.replace("    always #5", '    initial begin $display("up"); $fflush; end\n    always #5'),
    )
    script = (
        "import pathlib, sys; from support.projects import judge_of\n"
        "simulator = judge_of(pathlib.Path(sys.argv[1])).simulator\n"
        "with simulator.build(simulator.project.files()) as build: build.run(until=lambda _: print('up', flush=True))"
    )
    environment = os.environ | {"TMPDIR": str(scratch), "PYTHONPATH": os.pathsep.join(sys.path)}
    with subprocess.Popen([sys.executable, "-c", script, path], env=environment, stdout=subprocess.PIPE) as owner:
        assert owner.stdout.readline() == b"up\n"
        children = psutil.Process(owner.pid).children()
        assert "vvp" in [child.name() for child in children] and list(scratch.iterdir())
        owner.kill()
    _, alive = psutil.wait_procs(children, timeout=10)
    assert all(process.status() == psutil.STATUS_ZOMBIE for process in alive)
    assert not list(scratch.iterdir())


def test_no_icarus(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(SetupError, match="Install it with"):
        judge_of(counter(tmp_path))


def test_waiting_for_a_core_is_not_held_against_a_testbench_with_no_finish(tmp_path, busy_machine):
    ending = TESTBENCH.replace("always #5", "initial repeat (200) #5").replace("$finish;", "")
    judge = judge_of(counter(tmp_path, GOOD, ending), stall_seconds=0.3)
    busy_machine(1.0)
    verdict = judge.check()
    assert verdict.passed and verdict.seconds < 1.0
