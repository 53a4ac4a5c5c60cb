"""Bugs under testbenches so small that several fixes pass."""

from support.projects import write


def directed(module, inputs, output, rows, clocked=False):
    """A testbench that applies each row's inputs, and expects its last value. Ports are (name, width)."""
    names = [name for name, _ in inputs]
    declared = " ".join(f"reg [{width - 1}:0] {name};" for name, width in inputs)
    ends = ", ".join(f".{name}({name})" for name in [*["clk"] * clocked, *names, output[0]])
    steps = "\n".join(
        " ".join(f"{name} = {value};" for name, value in zip(names, row, strict=False))
        + f" #4 clk = 1; #1 if ({output[0]} !== {row[-1]}) errors = errors + 1; #5 clk = 0;"
        for row in rows
    )
    return f"""module {module}_tb; reg clk = 0; {declared} wire [{output[1] - 1}:0] {output[0]}; integer errors = 0;
{module} dut ({ends});
initial begin
{steps}
if (errors == 0) $display("PASS"); else $display("FAIL: %0d errors", errors);
$finish;
end
endmodule
"""


# No row has a equal to b, so `>` and `>=` both pass.
COMPARE = (
    "// Compare two numbers.\nmodule cmp (input [3:0] a, input [3:0] b, output y);\n  assign y = a < b;\nendmodule\n"
)
COMPARE_TB = directed("cmp", [("a", 4), ("b", 4)], ("y", 1), [(5, 3, 1), (2, 9, 0), (12, 11, 1), (6, 7, 0), (8, 1, 1)])
# It counts only once, so it cannot tell counting from toggling.
TIMER = """// Count while en.
module timer (input clk, input rst, input en, output reg [3:0] q);
  always @(posedge clk)
    if (rst) q <= 0;
    else q <= q + 1;
endmodule
"""
TIMER_TB = directed("timer", [("rst", 1), ("en", 1)], ("q", 4), [(1, 0, 0), (0, 1, 1), (0, 0, 1)], clocked=True)


def comparator(folder):
    return write(folder, {"cmp.v": COMPARE, "cmp_tb.v": COMPARE_TB})


def timer(folder):
    return write(folder, {"timer.v": TIMER, "timer_tb.v": TIMER_TB})
