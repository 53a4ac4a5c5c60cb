"""Small projects on disk, and the designs that many tests share."""

from autochip_lsp import textfile
from autochip_lsp.design.design_file import choose_design
from autochip_lsp.design.snapshot import snapshot
from autochip_lsp.judge import Judge
from autochip_lsp.settings import Settings

SPEC = "// Count up by one on each clock while en is high. Reset is synchronous.\n"
HEADER = "module counter (input clk, input rst, input en, output reg [3:0] q);"
GOOD = f"""{HEADER}
    always @(posedge clk)
        if (rst) q <= 4'd0;
        else if (en) q <= q + 4'd1;
endmodule"""
BAD = GOOD.replace("q + 4'd1", "q - 4'd1")
HOPELESS = f"{HEADER}\n    always @(posedge clk) q <= 4'd0;\nendmodule"
TESTBENCH = """`timescale 1ns/1ps
module golden (input clk, input rst, input en, output reg [3:0] q);
    always @(posedge clk) q <= rst ? 4'd0 : q + {3'd0, en};
endmodule

module tb;
    reg clk = 0, rst = 1, en = 0;
    wire [3:0] q, want;
    integer bad = 0, seen = 0;
    counter dut (.clk(clk), .rst(rst), .en(en), .q(q));
    golden model (.clk(clk), .rst(rst), .en(en), .q(want));
    always #5 clk = ~clk;
    initial begin
        repeat (40) begin
            @(negedge clk);
            seen = seen + 1;
            if (q !== want) bad = bad + 1;
            rst = seen == 25;
            en = ($random & 3) != 0;
        end
        $display("Mismatches: %0d in %0d samples", bad, seen);
        $finish;
    end
endmodule
"""


def write(folder, files):
    """Write text or bytes by relative name, and return the first file's path."""
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return (folder / next(iter(files))).resolve()


def counter(folder, module=BAD, testbench=TESTBENCH, spec=SPEC):
    return write(folder, {"counter.v": f"{spec}{module}\n", "counter_tb.v": testbench})


def project_of(path, module=None):
    return snapshot(choose_design(path, textfile.read(path).text, module))


def judge_of(path, module=None, **settings):
    return Judge(project_of(path, module), Settings(**settings))


def fenced(module):
    return f"Here is the module.\n\n```verilog\n{module}\n```\n"


BUMP = "module bump(input [3:0] a, output [3:0] y);\n  assign y = a + 4'd1;\nendmodule\n"
WRAP = "module wrap(input [3:0] a, output [3:0] y);\n  bump inner(.a(a), .y(y));\nendmodule\n"


def bench_of(module, name=None, a=3):
    """A testbench that wants `module` to add one."""
    return f"""module {name or module + "_tb"};
  reg [3:0] a = {a}; wire [3:0] y;
  {module} dut(.a(a), .y(y));
  initial begin #1 if (y !== {a + 1}) $display("FAIL"); else $display("PASS"); $finish; end
endmodule
"""
