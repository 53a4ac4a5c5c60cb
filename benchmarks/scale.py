"""At ten times the lines, or the cycles, how much more time and memory does `autochip check` take on a failure?

python benchmarks/scale.py [--lines N] [--cycles N]

Each design is generated with one wrong line, and checked at a tenth of the size and at the size. Time is processor
time, and memory the peak of the largest process, both with the simulator's.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

WRONG = "// wrong"
TESTBENCH = """module tb;
  reg clk = 0, rst = 1; reg [15:0] d = 0; wire [15:0] q; reg [15:0] want = 0; integer i, errors = 0;
  unit dut (clk, rst, d, q);
  always #5 clk = ~clk;
  initial begin
    @(negedge clk) rst = 0;
    for (i = 0; i < {cycles}; i = i + 1) begin
      d = i; want = {want};
      @(negedge clk) if (q !== want) errors = errors + 1;
    end
    if (errors) $display("FAIL"); else $display("PASS");
    $finish;
  end
endmodule
"""
HEAD = "module unit (input clk, rst, input [15:0] d, output reg [15:0] q);\n"


def long_module(lines: int) -> tuple[str, str]:
    """Return a table with one wrong row, and a test that reads every row."""
    rows = [f"      {n}: q <= d + {3 + (n == lines // 2)};{WRONG * (n == lines // 2)}\n" for n in range(lines)]
    design = f"{HEAD}  always @(posedge clk)\n    case (d)\n{''.join(rows)}    endcase\nendmodule\n"
    return design, TESTBENCH.format(cycles=lines, want="d + 3")


def late_failure(cycles: int) -> tuple[str, str]:
    """Return an accumulator that goes wrong near the end of its test."""
    design = f"""{HEAD}  reg [31:0] count;
  always @(posedge clk) count <= rst ? 0 : count + 1;
  always @(posedge clk)
    if (rst) q <= 0;
    else if (count < {cycles - 10}) q <= q + d;
    else q <= q - d;{WRONG}
endmodule
"""
    return design, TESTBENCH.format(cycles=cycles, want="want + d")


def checked(design: str, testbench: str) -> tuple[float, float, int | None]:
    """Return the seconds, the megabytes, and the wrong line's rank among the suspects."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "unit.v").write_text(design)
        Path(folder, "unit_tb.v").write_text(testbench)
        command = [Path(sys.executable).with_name("autochip"), "check", "unit.v", "--json", "--no-history"]
        with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE) as process:
            answer = json.load(process.stdout)
            usage = os.wait4(process.pid, 0)[2]
    wrong = design[: design.index(WRONG)].count("\n") + 1
    lines = [one["line"] for one in answer["explanation"]["failures"][0]["suspects"]] if answer["explanation"] else []
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, lines.index(wrong) + 1 if wrong in lines else None


def compare(what: str, make: Callable[[int], tuple[str, str]], size: int) -> None:
    small, large = (checked(*make(count)) for count in (size // 10, size))
    for count, (seconds, megabytes, rank) in ((size // 10, small), (size, large)):
        print(f"{count:,} {what}: {seconds:.1f} s, {megabytes:.0f} MB, rank {rank}")
    print(f"  {large[0] / small[0]:.1f} times the time, {large[1] / small[1]:.1f} times the memory", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lines", type=int, default=10_000)
    parser.add_argument("--cycles", type=int, default=1_000_000)
    arguments = parser.parse_args()
    compare("lines", long_module, arguments.lines)
    compare("cycles", late_failure, arguments.cycles)


if __name__ == "__main__":
    main()
