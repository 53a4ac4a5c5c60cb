"""A project of small tests: `half` uses `gate_xor`, and each of the three modules has a testbench."""

from support.projects import write


def bench(module, expected, extra=""):
    return f"""module {module}_tb;
    reg a, b; wire y; integer i, errors = 0;
    {module} dut (.a(a), .b(b), .y(y));
    initial begin
        for (i = 0; i < 4; i = i + 1) begin
            {{a, b}} = i; #1;
            if (y !== ({expected})) begin errors = errors + 1; $display("ERROR: y is %b{extra}", y); end
        end
        if (errors == 0) $display("PASS"); else $display("FAIL");
        $finish;
    end
endmodule
"""


def gate(module, body):
    return f"module {module} (input a, input b, output y);\n    {body}\nendmodule\n"


FILES = {
    "autochip.toml": "",
    "rtl/gate_and.v": gate("gate_and", "assign y = a & b;"),
    "rtl/gate_xor.v": gate("gate_xor", "assign y = a ^ b;"),
    "rtl/half.v": gate("half", "gate_xor sum (.a(a), .b(b), .y(y));"),
    "tb/gate_and_tb.v": bench("gate_and", "a & b"),
    "tb/gate_xor_tb.v": bench("gate_xor", "a ^ b"),
    "tb/half_tb.v": bench("half", "a ^ b"),
}
WRONG_AND = {"rtl/gate_and.v": gate("gate_and", "assign y = a | b;")}
WRONG_XOR = {"rtl/gate_xor.v": gate("gate_xor", "assign y = a | b;")}


def gates(folder, *changes):
    write(folder, FILES)
    for change in changes:
        write(folder, change)
    return folder
