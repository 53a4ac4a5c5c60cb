"""Of two fixes, the one that a designer would have meant scores higher."""

import pytest

from autochip_lsp.rivals.evidence import read_evidence
from autochip_lsp.rivals.ranking import score_of
from autochip_lsp.rivals.token_diff import sentences
from autochip_lsp.rivals.weights import OF_A_FIX

HEAD = "module m (input clk, rst, a, b, input [3:0] d, e, output reg y, z, output reg [3:0] p, q);\n"
USES = "\nwire [11:0] spare = {clk, rst, a, b, d}; assign z = ^spare;"
FSM = """localparam A = 0, B = 1, C = 2; reg [1:0] s;
always @(posedge clk) case (s) A: s <= a ? B : A; B: s <= b ? § : B; C: s <= A; endcase"""


def evidence(body, old, new, spec=""):
    before, after = (f"{HEAD}{body.replace('§', text)}{USES}\nendmodule" for text in (old, new))
    return read_evidence(before, after, spec)


@pytest.mark.parametrize(
    ("body", "wrong", "meant", "other", "spec", "said"),
    [
        ("always @* q = §;", "d", "e", "d + 1", "", "uses `e`, which nothing read"),
        ("always @* y = e == §;", "12", "10", "14", "High at ten.", "as the comment suggests"),
        ("always @* begin\np = a ? d : e;\nq = b ? §;\nend", "d : ~e", "d : e", "~d : ~e", "", "match the lines"),
        (FSM, "A", "C", "B", "", "makes the state `C` reachable"),
        (
            "always @(posedge clk) if (a) y <= 0; else if (§; assign q = e;",
            "b) y <= 0",
            "b) y <= 1",
            "!b) y <= 0",
            "",
            "gives a second value to `y`",
        ),
        (
            "always @(posedge clk or posedge rst) if (rst) p <= 0; else p <= d;\n"
            "always @(§) if (rst) q <= 0; else q <= e;",
            "posedge clk",
            "posedge clk or posedge rst",
            "negedge clk",
            "",
            "of the same kind as the module's others",
        ),
    ],
)
def test_evidence_for_a_fix(body, wrong, meant, other, spec, said):
    good, bad = (evidence(body, wrong, new, spec) for new in (meant, other))
    assert score_of(good, OF_A_FIX) > score_of(bad, OF_A_FIX) and any(said in piece.phrase for piece in good)


@pytest.mark.parametrize(
    ("body", "wrong", "meant", "other", "said"),
    [
        ("always @* q = §;", "d - e", "d + e", "d", "leaves `e` unused"),
        ("always @* begin p = e; q = §; end", "d - e", "d + e", "d", "`q` no longer depends on `e`"),
        (FSM.replace("b ? §", "§"), "b ? C", "!b ? C", "b ? A", "makes the state `C` unreachable"),
        ("always @* y = §;", "d < e", "d <= e", "d < e || d[3]", "tests one bit"),
        ("always @(posedge clk) if (§; else y <= 0;", "a) y <= 1", "!a) y <= 1", "a) y <= 0", "only one value"),
        (
            "always @* begin q = §; if (b) q = e; end",
            "0; if (a) q = 2",
            "0; if (a) q = 3",
            "1; if (a) q = 2",
            "changes the default of `q`",
        ),
        (
            "always @(posedge clk) if (§;",
            "rst) q <= 0; else q <= e",
            "rst) q <= 0; else q <= ~e",
            "rst | a) q <= 0; else q <= e",
            "resets",
        ),
    ],
)
def test_evidence_against_a_fix(body, wrong, meant, other, said):
    good, bad = (evidence(body, wrong, new) for new in (meant, other))
    assert score_of(good, OF_A_FIX) > score_of(bad, OF_A_FIX) and any(said in piece.phrase for piece in bad)


def test_a_change_is_told_by_line():
    assert sentences("a;\n  y = c == 10;", "a;\n  y = c == 9;", 5) == (
        "`y = c == 10` changed to `y = c == 9` (line 6)",
    )


def test_a_fix_that_uses_one_of_two_forgotten_inputs_says_so():
    old = "module m (input on1, on2, a, output y); assign y = a; endmodule"
    half, whole = (read_evidence(old, old.replace("= a", f"= a{more}"), "") for more in (" & on1", " & on1 & on2"))
    assert "still ignores `on2`" in [piece.phrase for piece in half]
    assert score_of(whole, OF_A_FIX) > score_of(half, OF_A_FIX)
