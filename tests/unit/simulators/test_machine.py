"""Watching a simulation changes nothing in it, and a fault of the machine is never a verdict."""

import os
import shutil
from collections import namedtuple

import pytest
from support.projects import GOOD, TESTBENCH, counter, judge_of, write

from autochip_lsp.errors import SetupError
from autochip_lsp.simulators.icarus.toolchain import find_toolchain

pytestmark = pytest.mark.icarus
STAGE = """module stage (input clk, input [7:0] d, output reg [7:0] q);
  reg [7:0] next; always @* next = d; always @(posedge clk) q <= next;
endmodule"""
RACY = """module tb;
  reg clk = 1; reg [7:0] d = 0; wire [7:0] q; integer n, k, bad = 0; reg [255:0] note;
  stage dut (clk, d, q);
  always begin #1 clk = 0; #1 clk = 1; end
  initial begin
    #2 for (n = 1; n <= 900; n = n + 1) begin
      for (k = 0; k < 300; k = k + 1) $sformat(note, "step %0d.%0d", n, k);
      d = n;
      #2 if (q !== d) bad = bad + 1;
    end
    if (bad) $display("FAIL"); else $display("PASS");
    $finish;
  end
endmodule"""


def test_looking_for_a_stall_does_not_move_a_race(tmp_path):
    assert judge_of(write(tmp_path, {"stage.v": STAGE, "stage_tb.v": RACY}), stall_seconds=0.2).check().passed


def test_a_run_that_ends_by_itself_ends_at_its_own_time(tmp_path):
    ending = TESTBENCH.replace("always #5", 'final $display("end=%0d", $time); initial repeat (90) #5')
    verdict = judge_of(counter(tmp_path, GOOD, ending.replace("$finish;", ""))).check()
    assert verdict.passed and "end=450\n" in verdict.simulator_output


def test_a_vendors_dump_task_is_left_out(tmp_path):
    dumping = TESTBENCH.replace("always #5", "initial begin $fsdbDumpvars(0,\n tb); $vcdpluson; end always #5")
    assert judge_of(counter(tmp_path, GOOD, dumping)).check().passed


def installed_in(folder, with_library):
    """An Icarus that, like the real one, starts its parts by the unquoted path of its own installation."""
    real = find_toolchain()
    script = f"#!/bin/sh\nexec '{real.iverilog}' '-B{folder}/lib/ivl' \"$@\"\n"
    write(folder, {"bin/iverilog": script}).chmod(0o755)
    (folder / "bin/vvp").symlink_to(real.vvp)
    if with_library:
        prefix = real.iverilog.resolve().parent.parent
        (folder / "lib").mkdir()
        (folder / "lib/ivl").symlink_to([*prefix.glob("lib*/ivl"), *prefix.glob("lib/*/ivl")][0])
    return os.fspath(folder / "bin")


def test_icarus_runs_from_a_path_with_a_space(tmp_path):
    iverilog = installed_in(tmp_path / "my tools", with_library=True)
    assert judge_of(counter(tmp_path / "work", GOOD), iverilog=iverilog).check().passed


def test_an_icarus_that_cannot_start_is_no_verdict_and_is_not_remembered(tmp_path):
    judge = judge_of(counter(tmp_path / "work", GOOD), iverilog=installed_in(tmp_path / "tools", with_library=False))
    for _ in range(2):
        with pytest.raises(SetupError, match="cannot start"):
            judge.check()


def test_a_full_disk_is_named_and_not_remembered(tmp_path, monkeypatch):
    judge = judge_of(counter(tmp_path, GOOD))
    with monkeypatch.context() as full, pytest.raises(SetupError, match="is full"):
        full.setattr(shutil, "disk_usage", lambda _: namedtuple("Usage", "free")(0))
        judge.check()
    assert judge.check().passed
