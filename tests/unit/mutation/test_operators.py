"""Each rule suggests the fix for its kind of mistake, laid out as a person would write it."""

import pytest
from support.projects import GOOD

from autochip_lsp.mutation.mutation import applied, change, in_sequence, leaving_out, replayed
from autochip_lsp.mutation.operators import RULES, suggestions
from autochip_lsp.repair.code_smells import flaws
from autochip_lsp.text.edits import TextEdit
from autochip_lsp.verilog.parser import Source

HEAD = "module m (input clk, input rst, input a, input b, input [3:0] d, e, output reg y, z, output reg [3:0] q);\n"
CLOCKED = "always @(posedge clk) "
STATES = "localparam A = 2'd0, B = 2'd1, C = 2'd2; reg [1:0] s, n; "


def module(body):
    return f"{HEAD}{body}\nendmodule"


def suggested(rule, text):
    changes = suggestions(text, [row for row in RULES if row.name == rule])
    return {applied(text, one): one.sentence for one in changes}


# The rule, a body with the place of the mistake marked, what stands there, and what should.
CASES = [
    ("reset-timing", "always @(posedge clk§) if (rst) q <= 0; else q <= d;", " or posedge rst", ""),
    ("reset-timing", "always @(posedge clk§) if (!rst) q <= 0; else q <= d;", "", " or negedge rst"),
    (
        "reset-polarity",
        "always @(posedge clk or §) q <= 0; else q <= d;",
        "posedge rst) if (rst",
        "negedge rst) if (!rst",
    ),
    ("logical-or-bitwise", "assign q = d § e;", "||", "|"),
    ("half-signed", "assign y = $signed(d) < §;", "e", "$signed(e)"),
    ("lost-carry", "assign q = (§ + e) >> 1;", "d", "{1'b0, d}"),
    ("precedence", "assign y = § == 0;", "d & e", "(d & e)"),
    ("other-gate", "assign y = a §b;", "^ ", "& ~"),
    ("choice-order", "assign q = § : 0;", "a ? d : b ? e", "b ? e : a ? d"),
    ("choice-order", "assign q = §;", "d[0] ? 0 : d[1] ? 1 : d[2] ? 2 : 3", "d[3] ? 3 : d[2] ? 2 : d[1] ? 1 : 0"),
    ("exclusive-branches", CLOCKED + "if (§) q <= e;", "a) q <= d; else if (b", "a && !b) q <= d; else if (b && !a"),
    ("slice-width", "assign y = d[3:§;", "0] == 4'b0100", "2] == 2'b01"),
    ("missing-offset", "assign q = ~d§;", "", " + 1"),
    ("missing-scale", "assign q = d[a§ +: 2];", "", " * 2"),
    ("missing-enable", CLOCKED + "if (rst) q <= 0; else §q <= d;", "", "if (a) "),
    ("missing-range", "wire §t; sub u (d, t);", "", "[3:0] "),
    ("sibling-pattern", "assign q[0] = d[1];\nassign q[1] = d[2];\nassign q[2] = §;", "e[2]", "d[3]"),
    ("shift-fill", "assign q = §;", "d << 1", "{d[2:0], d[3]}"),
    ("shift-fill", "assign q = e + {§, d[1:0]};", "2'b00", "{2{d[1]}}"),
    ("extra-else", CLOCKED + "begin if (a) y <= z; §if (b) z <= 1; end", "else ", ""),
    ("missing-minus", "assign q = $signed(d) < -2 ? §2 : d;", "", "-"),
    ("missing-addend", "assign q = d + e§;", "", " + a"),
    ("missing-zero-test", "assign y = (d & e) == 0§;", "", " && d != 0"),
    ("clock-edge", "always @(§ clk) q <= d;", "posedge", "negedge"),
    ("initial-value", "reg t§; " + CLOCKED + "t <= ~t;", "", " = 1'b0"),
    ("missing-reset", CLOCKED + "if (rst) begin y <= 0;§ end else begin y <= a; q <= d; end", "", " q <= 4'd0;"),
    (
        "needless-reset",
        CLOCKED + "begin § end",
        "if (rst) begin y <= 0; z <= 0; end else begin y <= z; z <= a; end",
        "z <= a; if (rst) begin y <= 0; end else begin y <= z; end",
    ),
    ("assignment-kind", CLOCKED + "begin § end", "y = a; z = y;", "y <= a; z <= y;"),
    ("sensitivity", "always § y = a & b;", "@(a)", "@(*)"),
    ("made-combinational", "§", CLOCKED + "y <= a;", "always @(*) begin\n    y = a;\nend"),
    ("second-driver", CLOCKED + "begin y <= a;§ end always @(*) z = b;", " z <= 0;", ""),
    ("early-state", STATES + CLOCKED + "begin s <= n; § end", "y <= s == A; z <= s == B;", "y <= n == A; z <= n == B;"),
    ("missing-default", "always @(*) begin §if (a) y = 1; end", "", "y = 1'b0; "),
    ("swapped-branches", "always @(*) q = a ? §;", "d : e", "e : d"),
    ("label-order", "always @(*) casez (d) §: y = 1; default: y = 0; endcase", "4'b1???", "4'b???1"),
    ("one-hot-index", "localparam §; always @(*) y = d[B];", "A = 1, B = 2, C = 4", "A = 0, B = 1, C = 2"),
    ("shifted-indices", "always @(*) y = §;", "d[1] ^ d[3]", "d[0] ^ d[2]"),
    ("bit-order", CLOCKED + "q <= §;", "{q[2:0], a}", "{a, q[3:1]}"),
    ("bit-order", "always @(*) q = §;", "{d[1:0], e[1:0]}", "{e[1:0], d[1:0]}"),
    ("extension", "wire [7:0] w = {§, d};", "4'b0", "{4{d[3]}}"),
    ("signedness", "always @(*) y = §;", "d < e", "$signed(d) < $signed(e)"),
    ("wrong-operator", "always @(*) y = d § e;", "<", "<="),
    ("polarity", "always @(*) y = a & §;", "b", "~b"),
    ("extra-term", "always @(*) y = a§ | b;", " | (a & rst)", ""),
    ("wrong-constant", "always @(*) y = d == §;", "4'hA", "4'hB"),
    ("wrong-constant", "wire [7:0] w = §;", "8'b0000_1111", "8'b0001_0000"),
    ("wrong-state", STATES + "always @(*) n = a ? § : A;", "B", "C"),
    ("off-by-one", "parameter N = 9; always @(*) y = d == §;", "N", "N - 1"),
    ("loop-bound", "always @(*) for (int i = 0; i § 3; i++) q[i] = d[i];", "<", "<="),
    ("swapped-signals", "always @(*) begin § end", "y = a & !b; z = a;", "y = b & !a; z = b;"),
    ("wrong-index", "always @(*) y = d[§];", "0", "3"),
    ("register-width", "reg [§:0] t; always @(*) begin t = d + e; y = t > 9; end", "3", "4"),
    ("extra-statement", CLOCKED + "if (a) y <= 1;§", " else y <= 0;", ""),
    ("extra-guard", CLOCKED + "§q <= d;", "if (a) ", ""),
    ("priority", CLOCKED + "§", "if (a) q <= d; else if (b) q <= e;", "if (b) q <= e; else if (a) q <= d;"),
    ("missing-else", CLOCKED + "begin if (a) y <= 1;§ end", "", " else y <= 1'b0;"),
    ("moved-label", "always @(*) case (d) §: y = 0; endcase", "1, 2: y = 1; 3", "1: y = 1; 3, 2"),
    ("missing-default-arm", "always @(*) case (d) 1: y = 1; 2: y = 0; §endcase", "", "default: y = 0; "),
    ("wrong-signal", "always @(*) q = d + §;", "d", "e"),
    ("swapped-connections", "wire [3:0] w; sub u (.l(§), .o(w));", "d), .r(e", "e), .r(d"),
    ("far-constant", "always @(*) y = d == §;", "4'd2", "4'd11"),
    ("far-constant", "always @(*) q = d + §;", "0", "4"),
    ("missing-product", "always @(*) y = (d[0] & a) | (d[1] & a)§;", "", " | (d[3] & a)"),
    ("statement-order", "always @(*) begin § end", "z = y; y = a;", "y = a; z = y;"),
    (
        "misplaced-statement",
        CLOCKED + "begin\n§ end end",
        "if (a) begin y <= b; z <= b;",
        "z <= b;\nif (a) begin y <= b;",
    ),
    ("missing-assignment", CLOCKED + "if (a) begin q <= 0; y <= b; end else begin §y <= 0; end", "", "q <= 0; "),
    (
        "missing-reset",
        CLOCKED + "\nif (rst)§\nelse q <= d;",
        " // why\n  y <= 0;",
        " begin // why\n  y <= 0;\n  q <= 4'd0;\nend",
    ),
    ("register-width", "wire [§:0] w = d + e;", "$bits(d)-1", "$bits(d)"),
    ("wrong-label", "always @(*) case (d) §: y = 1; default: y = 0; endcase", "4'd1", "4'd5"),
    ("missing-term", CLOCKED + "if (a§) q <= d;", "", " && !b"),
    ("missing-factor", "always @(*) y = § || rst;", "a", "(a && b)"),
    ("constant-for-signal", "always @(*) y = a ? § : 1'b0;", "1'b1", "b"),
    ("missing-guard", CLOCKED + "begin §q <= d; end", "", "if (a) "),
    (
        "missing-transition",
        STATES + "always @(*) case (s) A: §n = B; default: n = A; endcase",
        "",
        "if (a) n = C; else ",
    ),
]


@pytest.mark.parametrize(("rule", "body", "wrong", "right"), CASES, ids=[case[0] for case in CASES])
def test_a_rule_suggests_its_fix(rule, body, wrong, right):
    assert module(body.replace("§", right)) in suggested(rule, module(body.replace("§", wrong)))


def test_every_rule_has_a_case():
    assert {rule.name for rule in RULES} == {case[0] for case in CASES} | {"made-registered"}


def test_whatever_is_suggested_parses():
    texts = {module(body.replace("§", wrong)) for _, body, wrong, _ in CASES[::4]}
    made = [(one, applied(text, one)) for text in texts for one in suggestions(text)]
    assert len(made) > 500
    assert [one.sentence for one, text in made if text is not None and Source(text).errors] == []


def test_an_output_is_registered_in_the_style_of_the_file():
    before = (
        "module m (input clk, rst, a, output reg q, output y, z);\r\n"
        "\talways @(posedge clk) // the state\r\n\t\tif (rst) q <= 0; else q <= a;\r\n"
        "\tassign y = q & a;\r\n\tassign z = q;\r\nendmodule"
    )
    after = (
        "module m (input clk, rst, a, output reg q, output reg y, output z);\r\n"
        "\talways @(posedge clk) // the state\r\n\t\tif (rst) q <= 0; else q <= a;\r\n\r\n"
        "\talways @(posedge clk) begin\r\n\t\tif (rst) begin\r\n\t\t\ty <= 1'b0;\r\n"
        "\t\tend else begin\r\n\t\t\ty <= q & a;\r\n\t\tend\r\n\tend\r\n"
        "\tassign z = q;\r\nendmodule"
    )
    assert suggested("made-registered", before)[after] == "`y` registered, so a cycle later"


@pytest.mark.parametrize(
    ("body", "never"),
    [
        ("always @(*) y = 1;", "y = 2"),
        ("always @(*) case (d) 0: y = 1; default: y = 0; endcase", "case (~d)"),
        ("always @(*) case (d) 4'd0: y = 1; 4'd1: y = a; default: y = 0; endcase", "4'd1: y = 1; 4'd1"),
        ("always @(*) y = a; always @(*) z = y;", "y = z;"),
        ("always @(*) y = d[3];", "d[4]"),
    ],
)
def test_what_no_one_would_write_is_not_suggested(body, never):
    text = module(body)
    made = [applied(text, one) or "" for one in suggestions(text)]
    assert made and not [text for text in made if never in text]


def test_only_what_reaches_a_failing_output_is_changed():
    text = module("wire t = a & b;\nalways @(*) y = t;\nalways @(*) z = a | b;")
    made = [applied(text, one) for one in suggestions(text, failing=frozenset("y"))]
    assert text.replace("a & b", "a | b") in made
    assert not [text for text in made if "z = a & b" in text]


def test_a_mistake_made_twice_is_mended_in_one_step():
    text = module("always @(*) begin y = a && d > 9; z = b && d > 9; end")
    assert "in 2 places" in suggested("wrong-constant", text)[text.replace("> 9", "> 8")]


def test_a_macro_from_another_file_is_no_obstacle():
    text = module("always @(*) q = d - `STEP;")
    assert text.replace("d - ", "d + ") in suggested("wrong-operator", text)


@pytest.mark.parametrize(
    ("body", "flaw"),
    [
        ("always @(*) y = a ? 1'b1 : 1'b1;", "two branches that are the same"),
        (CLOCKED + "if (a) y <= 1; else if (a) y <= 0;", "a condition that is already settled"),
        ("always @(*) y = a | (a & b);", "a term that another makes needless"),
        ("always @(*) case (d) 4'd1: y = 1; 4'b0001: y = 0; endcase", "a label that occurs twice"),
        (CLOCKED + "begin y <= a; y <= b; end", "an assignment that is overwritten"),
        ("always @(*) y = (a ^ b) | (a & ~b & rst);", "a term that the others cover"),
        ("always @(*) y = (a && d) != 8;", "a comparison that is settled"),
        ("wire t = a;", "a signal that nothing reads"),
        (STATES + CLOCKED + "case (s) A: s <= A; B: s <= A; endcase", "a state that is never entered"),
    ],
)
def test_flaws_are_seen(body, flaw):
    assert flaw in flaws(module(body)) and not flaws(GOOD)


def test_a_step_can_be_left_out_of_a_sequence():
    steps = in_sequence(
        [change("1", TextEdit(0, 1, "xxx")), change("clash", TextEdit(0, 2, "")), change("2", TextEdit(2, 3, ""))]
    )
    assert replayed("abcd", steps) == "xxxbd"
    assert [replayed("abcd", leaving_out("abcd", steps, n)) for n in (0, 1)] == ["abd", "xxxbcd"]


def test_a_step_that_was_overwritten_is_told_as_one():
    steps = (change("first", TextEdit(4, 5, "10")), change("second", TextEdit(4, 6, "11")))
    (merged,) = leaving_out("q = 9;", steps, 0)
    assert (replayed("q = 9;", [merged]), merged.sentence) == ("q = 11;", "`9` changed to `11`")
