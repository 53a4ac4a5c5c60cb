"""What an editor shows for a file: nothing if it is correct, and red only if it is wrong."""

import pytest
from support.projects import write

from autochip_lsp.api.check import check_project
from autochip_lsp.api.file_analysis import survey
from autochip_lsp.api.live_diagnostics import enabled, file_diagnostics, verdict_diagnostics
from autochip_lsp.cancel import Cancel
from autochip_lsp.design.workspace import Workspace
from autochip_lsp.settings import Settings
from autochip_lsp.simulators.icarus.toolchain import find_toolchain

pytestmark = pytest.mark.icarus

BANK = "module bank #(parameter BITS = 0) (input c, input [BITS-1:0] d, output [BITS-1:0] q);\nassign q = d & ~{BITS{c}};\nendmodule"
CHIP = "module chip (input c, input [7:0] d, output [7:0] q);\nbank #(.BITS(8)) one (c, d, q);\nendmodule"
ASSERTING = "module m (input logic c, d, output logic q);\nalways_ff @(posedge c) q <= d;\nassert property (@(posedge c) d |=> q);\nendmodule"
PRINTING = "module m_tb; reg c = 0, d = 0; wire q; m dut (c, d, q); initial #1 $display(q); endmodule"
MAKEFILE = {"Makefile": "FLAGS = -DONE=1\n"}


def body(text):
    return {
        "m.v": f"module m #(parameter A = 0, B = 0) (input c, s, input [7:0] a, input [31:0] bus, output reg [3:0] q, output [3:0] y);\n{text}\nendmodule"
    }


def shown(folder, files, **settings):
    found = survey(write(folder, files), Workspace(folders=(folder,)))
    own = file_diagnostics(found.lint(found.text), found.compile(Settings(), Cancel()))
    tested = [
        d for project in found.tested for d in verdict_diagnostics(project, check_project(project, Settings()), own)
    ]
    return [f"{d.severity} {d.code}" for d in enabled([*own, *tested], Settings(**settings)) if d.severity != "hint"]


CASES = {
    "a placeholder default": ({"bank.v": BANK, "top/chip.v": CHIP}, []),
    "a placeholder that is passed down": (
        {
            "bank.v": BANK,
            "row.v": CHIP.replace("chip", "row #(parameter N = 0)").replace("(8)", "(N)"),
            "chip.v": CHIP.replace("bank", "row").replace("BITS", "N"),
        },
        [],
    ),
    "a fault under the real value": (
        {"bank.v": BANK.replace("= 0", "= 16").replace("d & ~{BITS{c}}", "d[11]"), "chip.v": CHIP},
        ["warning out-of-range"],
    ),
    "an error in a module that its parent switches off": (
        {"bank.v": BANK.replace("d & ", "nope & "), "chip.v": CHIP.replace("bank", "if (0) bank")},
        ["error undeclared"],
    ),
    "one in a branch that is switched off": (body("if (A) begin assign y = nope; end"), ["warning undeclared"]),
    "a macro that a sibling includes first": (
        {
            "m.v": "module m (input c, d, output q); assign q = `ONE; endmodule",
            "defs.v": "`define ONE 1'b1\n",
            "m_tb.v": f'`include "defs.v"\n{PRINTING}',
        },
        [],
    ),
    "a fragment for a testbench": ({"steps.v": "`define LONG\ninitial begin\n  go = 1;\nend\n"}, []),
    "a fragment that does not end": ({"steps.v": "initial begin\n  go = 1;\n"}, ["error syntax"]),
    "a fragment with a macro": ({"steps.v": "initial begin\n  `LOG(1)\n  go = `ONE;\nend\n"}, []),
    "one that does not end": ({"steps.v": "initial begin\n  go = `ONE;\n  a = 1;\n  b = 1;\n"}, ["error syntax"]),
    "a macro from the Makefile": (body("assign y = `ONE;") | MAKEFILE, ["information missing-macro"]),
    "an error beside it": (
        body("assign y = `ONE;\nwire v;\nwire w = nope;") | MAKEFILE,
        ["error undeclared", "information missing-macro"],
    ),
    "a macro from nowhere": (body("assign y = `ONF;") | MAKEFILE, ["error syntax", "error syntax"]),
    "a loop's counter": (
        body("integer i;\nalways @* begin q = 0; if (c) for (i = 0; i < 4; i = i + 1) q = q + 1; end\nassign y = i;"),
        [],
    ),
    "a fragment of parameters": ({"widths.vh": "parameter A = 1,\nparameter B = 2"}, []),
    "bits that a loop assigns": (
        body("integer i;\nalways @* begin q[0] = c; for (i = 0; i < 3; i = i + 1) q[i + 1] = q[i] ^ s; end"),
        [],
    ),
    "what only Icarus lacks": ({"m.sv": ASSERTING}, ["information unsupported"]),
    "and under a test": ({"m.sv": f"// A register.\n{ASSERTING}", "m_tb.sv": PRINTING}, ["information unsupported"]),
    "an error beside what Icarus lacks": ({"m.sv": ASSERTING.replace("<= d", "<= e")}, ["error undeclared"]),
    "an error above a module that Icarus cannot read": (
        {"top.sv": "module top (input c, output q); m one (c, c, q); wire w = nope; endmodule", "m.sv": ASSERTING},
        ["error undeclared"],
    ),
    "a package that needs a package": (
        {
            "b_pkg.sv": "package b_pkg; localparam B = a_pkg::A; endpackage",
            "x/a_pkg.sv": "package a_pkg; localparam A = 1; endpackage",
        },
        [],
    ),
    "a package from elsewhere": (
        {"m.sv": "module m (output q); import ip_pkg::*; assign q = ONE; endmodule"},
        ["information missing-package"],
    ),
    "a header from elsewhere": (body('`include "ip.vh"\nassign y = `ONE + TWO;'), ["information missing-include"]),
    "a vendor's cell": (body("BUFG g (.I(c));"), ["information missing-module"]),
    "an error beside a vendor's cell": (
        body("BUFG g (.I(c));\nassign y = nope;"),
        ["error undeclared", "information missing-module"],
    ),
    "a misspelt module": ({"chip.v": CHIP.replace("bank", "banks"), "bank.v": BANK}, ["error missing-module"]),
    "an array under @*": (body("reg [3:0] cells [0:7];\nalways @* q = cells[a[2:0]];"), []),
    "a default before case (1)": (
        body("always @* begin q = 0; case (1'b1) A && c: q = 1; B && s: q = 2; endcase end"),
        [],
    ),
    "a scratch variable": (body("reg t;\nalways @* if (c) begin t = s; q = {4{t}}; end else q = 0;"), []),
    "a latch": (body("always @* if (c) q = 1;"), ["warning latch"]),
    "meant truncations": (body("assign y = bus;\nalways @(posedge c) if (s) q <= -1; else q <= {q, c};"), []),
    "a number that does not fit": (body("always @(posedge c) q <= 20;"), ["warning truncation"]),
    "a concatenation that does not fit": (body("assign y = {a[3:0], c};"), ["warning truncation"]),
    "an implicit wire that leads nowhere": (body("and g (yy, c, s);"), ["warning compile-warning"]),
    "a name that is declared twice": (body("wire w = c;\nwire w = s;"), ["error semantic"]),
    "a parameter that the module lacks": (
        {"chip.v": CHIP.replace("BITS(8)", "BITS(8), .DEPTH(2)"), "bank.v": BANK},
        ["error semantic"],
    ),
    "a placeholder type": (
        {"m.sv": "module m #(parameter type T = logic) (input T rule, output y); assign y = rule.hit; endmodule"},
        ["information unsupported"],
    ),
    "a placeholder width": (body("assign y = a[$clog2(A + 1) - 1:0];"), ["information unsupported"]),
    "one of a family of macros from elsewhere": (
        body("assign y = `CFG_A + `CFG_B;") | {"n.v": "module n (output y); assign y = `CFG_A; endmodule"},
        ["information missing-macro"],
    ),
    "a name declared twice, without its header": (
        body('`include "gone.vh"\nwire w, w;'),
        ["error semantic", "information missing-include"],
    ),
    "a lost semicolon in a submodule's file": ({"chip.v": CHIP, "bank.v": BANK.replace("q);", "q)")}, []),
    "a reversed range": (body("assign y = a[0:3];"), ["error semantic"]),
    "a variable under assign and always": (body("assign q = 1;\nalways @(posedge c) q <= 0;"), ["error semantic"]),
    "an instance with no name": (
        {"chip.v": CHIP.replace("one (c, d, q)", "(.c(c))"), "bank.v": BANK},
        ["error semantic"],
    ),
    "a breach that Icarus takes": (body("always @* case (c) default: q = 0;\ndefault: q = 1; endcase"), []),
    "one on which it cannot speak": (
        {"m.sv": ASSERTING.replace("q <= d;", "case (d) default: q <= 0; default: q <= 1; endcase")},
        ["warning nonstandard", "information unsupported"],
    ),
    "a name twice in a testbench": (
        {"m.v": "module m (input c, d, output q); assign q = d; endmodule", "m_tb.v": PRINTING.replace("q;", "q, q;")},
        ["error semantic"],
    ),
    "an interface port with no parent": (
        {
            "m.sv": "module m (bus.to b); assign b.w = 1; endmodule",
            "bus.sv": "interface bus; logic w; modport to (output w); endinterface",
        },
        ["information unsupported"],
    ),
    "a name from the top of the simulation": (body("assign y = glbl.GSR;"), ["information unsupported"]),
    "a name from nowhere": (body("assign y = nope.GSR;"), ["error undeclared"]),
    "a start value beside always_ff": (body("initial q = 0;\nalways_ff @(posedge c) q <= a[3:0];"), []),
    "a macro that other files use too": (
        body("assign y = `ONE;") | {"n.v": "module n (output y); assign y = `ONE; endmodule"},
        ["information missing-macro"],
    ),
    "a lost end after a macro": (
        {"c.sv": "class c;\ntask t;\nif (a) begin\n`LOG(1)\nendtask\nendclass\n"},
        ["error syntax"],
    ),
    "a testbench that only prints": (
        {"m.v": "// A wire.\nmodule m (input c, d, output q); assign q = d; endmodule", "m_tb.v": PRINTING},
        ["information no-verdict"],
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_what_is_shown(tmp_path, case):
    files, expected = CASES[case]
    if case == "a parameter that the module lacks" and find_toolchain().major == 11:
        expected = ["warning semantic"]  # That Icarus accepts it.
    assert shown(tmp_path, files) == expected


def test_a_warning_can_be_switched_off_but_not_an_error(tmp_path):
    assert shown(tmp_path, body("always @* if (c) q = 1;"), disabled_warnings=("latch",)) == []
    assert shown(tmp_path, body("assign y = nope;"), disabled_warnings=("undeclared",)) == ["error undeclared"]


def test_icarus_s_noise_is_in_no_verdict_and_so_in_no_prompt(tmp_path):
    design = "module m (input c, d, output reg q); reg cells [0:1]; always @* q = cells[d]; endmodule"
    (project,) = survey(write(tmp_path, {"m.v": design, "m_tb.v": PRINTING}), Workspace()).projects
    verdict = check_project(project, Settings()).verdict
    assert "sensitive to all" in verdict.compiler_output
    assert not any("sensitive" in diagnostic.message for diagnostic in verdict.diagnostics)
