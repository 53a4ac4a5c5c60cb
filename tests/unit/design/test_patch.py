"""Patches, and judging one test from any module under it."""

from support.projects import judge_of, write

from autochip_lsp.design.patch import module_patch

FILES = {
    "wrap.v": "module wrap(input [3:0] a, output [3:0] y); bump b(.a(a), .y(y)); endmodule\n",
    "bump.v": "// Adds one.\nmodule bump(input [3:0] a, output [3:0] y); assign y = a + 2; endmodule\n",
    "wrap_tb.v": """module wrap_tb; reg [3:0] a = 3; wire [3:0] y; wrap dut(.a(a), .y(y));
        initial begin #1 if (y !== 4) $display("FAIL"); else $display("PASS"); $finish; end endmodule""",
}


def test_a_submodule_is_judged_through_the_test_above_it(tmp_path):
    top = judge_of(write(tmp_path, FILES))
    assert top.project.under_test == ["wrap", "bump"]
    inner = top.focused("bump")
    right = inner.project.design.module.replace("+ 2", "+ 1")
    assert (inner.check().status, inner.verdict(right).status) == ("mismatch", "pass")
    assert inner.project.under_test == ["bump", "wrap"]
    assert top.patched(module_patch(inner.project, right)).check().passed
