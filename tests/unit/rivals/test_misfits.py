"""A fix that makes a value fit its place gains by it, and one that makes it misfit loses."""

import pytest
from support.projects import judge_of

from autochip_lsp.rivals.misfits import Misfits

DESIGN = "module m (input [3:0] a, b, output [3:0] y); assign y = §; endmodule\n"
TESTBENCH = """module m_tb; reg [3:0] a = 1, b = 2; wire [3:0] y; m dut (a, b, y);
initial begin #1 if (y !== 3) $fatal(1, "FAIL"); $finish; end endmodule
"""


@pytest.mark.parametrize(
    ("old", "new", "features"),
    [
        ("{a[1:0], b[2:0]}", "{a[1:0], b[1:0]}", ["cured-misfit"]),
        ("{a[1:0], b[1:0]}", "{a[1:0], b[2:0]}", ["new-misfit"]),
        ("{a[0], b[0]} == 2'd1 ? a : b", "{a[0], b[1:0]} == 2'd1 ? a : b", ["new-misfit"]),
        ("a & b", "a | b", []),
    ],
)
def test_widths_count_as_evidence(tmp_path, old, new, features):
    (tmp_path / "m.v").write_text(DESIGN.replace("§", old))
    (tmp_path / "m_tb.v").write_text(TESTBENCH)
    project = judge_of(tmp_path / "m.v").project
    clues = Misfits(project).evidence({project.design.path: DESIGN.replace("§", new)})
    assert [clue.feature for clue in clues] == features
