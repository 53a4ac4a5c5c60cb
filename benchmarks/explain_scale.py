"""How do the time and memory of a check, with its explanation, grow with ten times the lines or the cycles?

python benchmarks/explain_scale.py [--lines N] [--cycles N]

Each check runs in a process of its own. Time is processor time, with the simulator's.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

_BENCH = """module unit_tb;
  reg clk = 0; integer i, errors = 0; reg [15:0] at = 0; reg [31:0] d = 0, want = 1; wire [31:0] y;
  unit dut (clk, at, d, y);
  initial begin
    for (i = 0; i < {cycles}; i = i + 1) begin
      {stimulus}
      #1 clk = 1; #1 clk = 0;
      if (y !== want) errors = errors + 1;
    end
    $display("Errors: %0d", errors); $finish;
  end
endmodule
"""
_HEADER = "module unit (input clk, input [15:0] at, input [31:0] d, output reg [31:0] y);"


def wide(lines: int) -> tuple[str, str, str]:
    """Return a design of many registers, its testbench, and its faulty text."""
    count = lines // 3
    fault = f"r{count // 2} <= d - {count // 2};"
    writes = [f"{n}: {fault if n == count // 2 else f'r{n} <= d + {n};'}" for n in range(count)]
    parts = [_HEADER, *(f"reg [31:0] r{n};" for n in range(count)), "always @(posedge clk) case (at)", *writes]
    parts += ["endcase", "always @* case (at)", *(f"{n}: y = r{n};" for n in range(count)), "endcase", "endmodule"]
    stimulus = f"at = i % 50 == 49 ? {count // 2} : {{$random}} % {count}; d = $random; want = d + at;"
    return "\n".join(parts), _BENCH.format(cycles=300, stimulus=stimulus), fault


def long(cycles: int) -> tuple[str, str, str]:
    """Return a design that is busy in every cycle and goes wrong near the end, its testbench, and its faulty text."""
    fault, last = f"if (n > {cycles - 10}) y <= 0;", f"i >= {cycles - 10} ? 0 : "
    body = ["reg [31:0] n = 0;", "initial y = 1;", "always @(posedge clk) begin", "n <= n + 1;", "y <= y * 5 + 3;"]
    bench = _BENCH.format(cycles=cycles, stimulus=f"want = {last}want * 5 + 3;")
    return "\n".join([_HEADER, *body, fault, "end", "endmodule"]), bench, fault


def measure(design: str, bench: str, fault: str) -> tuple[float, float, int | None]:
    """Return the seconds, the megabytes of the largest process, and the rank of the faulty line."""
    with tempfile.TemporaryDirectory() as folder:
        (Path(folder) / "unit.v").write_text(design)
        (Path(folder) / "unit_tb.v").write_text(bench)
        command = [str(Path(sys.executable).with_name("autochip")), "check", "unit.v", "--json", "--no-history"]
        with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE) as process:
            output = process.stdout.read() if process.stdout else b""
            usage = os.wait4(process.pid, 0)[2]
    explanation = json.loads(output)["explanation"]
    suspects = explanation["failures"][0]["suspects"] if explanation else []
    rank = next((number for number, one in enumerate(suspects, 1) if fault in one["text"]), None)
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, rank


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--lines", type=int, default=10_000)
    parser.add_argument("--cycles", type=int, default=1_000_000)
    arguments = parser.parse_args()
    print("| Size | Seconds | MB | Rank of the fault |\n|---|---|---|---|")
    for make, size, unit in ((wide, arguments.lines, "lines"), (long, arguments.cycles, "cycles")):
        for one in (size // 10, size):
            seconds, megabytes, rank = measure(*make(one))
            print(f"| {one:,} {unit} | {seconds:.1f} | {megabytes:.0f} | {rank} |", flush=True)


if __name__ == "__main__":
    main()
