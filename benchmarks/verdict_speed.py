"""What does watching a testbench cost, on a test of a million cycles?

python benchmarks/verdict_speed.py [--cycles N] [--rounds N]

It compares the processor time of a whole verdict, ours and the tools', with that of plain `iverilog` and `vvp`.
"""

import argparse
import os
import subprocess
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from autochip_lsp.design.target import open_project
from autochip_lsp.design.workspace import Workspace
from autochip_lsp.judge import Judge
from autochip_lsp.settings import Settings

DESIGN = """module acc (input clk, rst, input [15:0] d, output reg [15:0] q);
  always @(posedge clk) if (rst) q <= 0; else q <= q + d;
endmodule
"""
TESTBENCH = """module tb;
  reg clk = 0, rst = 1; reg [15:0] d = 0, want = 0; wire [15:0] q; integer i, errors = 0;
  acc dut (clk, rst, d, q);
  always #5 clk = ~clk;
  initial begin
    @(negedge clk) rst = 0;
    for (i = 0; i < {cycles}; i = i + 1) begin
      d = i; want = want + d;
      @(negedge clk) {check}
    end
    if (errors == 0) $display("PASS"); else $display("FAIL");
    $finish;
  end
endmodule
"""
CHECKS = {
    "if with !==": "if (q !== want) errors = errors + 1;",
    "if with !=": "if (q != want) errors = errors + 1;",
    "assert": "assert (q === want) else errors = errors + 1;",
    "?:": "errors = q == want ? errors : errors + 1;",
}


def seconds(work: Callable[[], object]) -> float:
    before = os.times()
    work()
    return sum(os.times()[:4]) - sum(before[:4])


def plain(folder: Path) -> None:
    subprocess.run(["iverilog", "-g2012", "-o", "sim", "acc.v", "acc_tb.v"], cwd=folder, check=True, timeout=60)
    subprocess.run(["vvp", "-n", "sim"], cwd=folder, check=True, capture_output=True, timeout=300)


def judged(folder: Path, passes: bool) -> None:
    verdict = Judge(open_project(folder / "acc.v", Workspace()), Settings(simulate_seconds=300)).check()
    assert verdict.passed == passes, verdict.reason


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cycles", type=int, default=1_000_000)
    parser.add_argument("--rounds", type=int, default=7, help="the median ratio of so many pairs is taken")
    arguments = parser.parse_args()
    cases = [(name, check, DESIGN) for name, check in CHECKS.items()]
    cases.append(("if with !==, failing", CHECKS["if with !=="], DESIGN.replace("q + d", "q - d")))
    for name, check, design in cases:
        with tempfile.TemporaryDirectory() as made:
            folder = Path(made).resolve()
            (folder / "acc.v").write_text(design)
            (folder / "acc_tb.v").write_text(TESTBENCH.format(cycles=arguments.cycles, check=check))
            works = partial(plain, folder), partial(judged, folder, design == DESIGN)
            rounds = [[seconds(work) for work in works] for _ in range(arguments.rounds)]
        theirs, ours = sorted(rounds, key=lambda pair: pair[1] / pair[0])[len(rounds) // 2]
        print(f"{name}: plain {theirs:.2f} s, verdict {ours:.2f} s, ratio {ours / theirs:.2f}", flush=True)


if __name__ == "__main__":
    main()
