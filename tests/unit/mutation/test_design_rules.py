"""The rules for a few suspect lines of a larger design."""

import pytest

from autochip_lsp.cancel import Cancel
from autochip_lsp.mutation.mutation import applied
from autochip_lsp.mutation.operators import DESIGN_RULES, RULES, changes_of
from autochip_lsp.mutation.operators.definitions import definition_changes
from autochip_lsp.rtl.dataflow import anatomies
from autochip_lsp.verilog.parser import Source

HEAD = """`define ONE w[1]
`define TWO w[2]
module m #(parameter N = 4, M = 8, AT = 4'd3, TO = 4'd9)
    (input clk, rst, a, b, input [3:0] d, e, input [7:0] w, output reg y, z, output reg [3:0] p, q);
integer i;
"""
CLOCKED = "always @(posedge clk) "
TWO_FUNCTIONS = "function f(input u); f = u; endfunction function g(input u); g = !u; endfunction\n"
LOOP = "always @* for (i = 0; §) q[i] = d[i];"

# The rule, a body with the place of the mistake marked, what stands there, and what should.
CASES = [
    ("wrong-function", TWO_FUNCTIONS + "always @* y = §(a);", "f", "g"),
    ("wrong-macro", "always @* y = §;", "`ONE", "`TWO"),
    ("wrong-connection", "sub u (.l(§));", "", "d"),
    ("missing-connection", "wire [3:0] ex_pc; sub u (.l(d)§);", "", ", .pc_i(ex_pc)"),
    ("missing-neighbour", "reg [3:0] k [0:1];\n" + CLOCKED + "begin\n§k[1] <= k[0];\nend", "", "k[0] <= d;\n"),
    (
        "missing-access",
        "reg [7:0] k [0:15];\nalways @* y = k[d][0];\n" + CLOCKED + "if (a) begin\n§end",
        "",
        "k[e] <= w;\n",
    ),
    (
        "missing-access",
        "reg [3:0] k [0:15];\n" + CLOCKED + "if (a) k[d] <= e; else if (b) q <= 0; else begin\n§end",
        "",
        "q <= k[d];\n",
    ),
    ("other-width", "always @* case (§) 4'd3: y = 1; 4'd9: y = 0; endcase", "a", "d"),
    ("field-boundary", "always @* q = w[§];", "N-1:0", "N+1:2"),
    ("undeclared-nets", "wire [3:0] left_i, right_i; sub u (§);", ".l(left), .r(right)", ".l(left_i), .r(right_i)"),
    (
        "undriven-nets",
        "wire k, l; reg k_reg, l_reg; always @* y = k & l;\n§",
        "",
        "assign k = k_reg;\nassign l = l_reg;",
    ),
    ("wrong-loop-variable", "always @* for (i = 0; i < 3; i = i + 1) q[i] = d[§];", "1", "i + 1"),
    ("field-boundary", "always @* q = {§};", "d[0], d[3:1]", "d[1:0], d[3:2]"),
    ("declared-range", "reg [§:0] r;", "N-2", "N-1"),
    ("moved-field", "always @* case ({a, d}) {§}: y = 1; endcase", "4'd2, 1'b1", "1'b1, 4'd2"),
    ("label-value", "always @* case (d) §: y = 1; endcase", "N", "AT"),
    ("loop-head", LOOP, "i < 4; i = i - 1", "i < 4; i = i + 1"),
    ("loop-head", LOOP, "i < 4; i = i", "i < 4; i = i + 1"),
    ("loop-head", LOOP, "d < 4; i = i + 1", "i < 4; i = i + 1"),
    ("loop-head", LOOP, "i < M; i = i + 1", "i < N; i = i + 1"),
    ("inverted-operand", "always @* q = d + §;", "e", "~e"),
    ("extra-negation", "always @* q = §;", "~(AT)", "AT"),
    ("swapped-names", "always @* q = §;", "d - e", "e - d"),
    ("other-width", "always @* q = §;", "a", "d"),
    ("wrong-target", "wire k, l; assign {k, §} = d[1:0]; sub u (l);", "k", "l"),
    ("wrong-vector", "always @* y = §[2];", "w", "d"),
    ("wrong-parameter", "reg [§-1:0] r;", "N", "M"),
    ("misfit-value", "always @* q = w[§:4];", "5", "7"),
    ("far-index", "always @* q = w[(§ - d) * 2 +: 4];", "1", "3"),
    ("rare-operator", "always @* q = d § e;", "+", "^"),
    ("wide-constant", "always @* y = w == §;", "8'h5a", "8'ha5"),
    ("control-field", "always @* {y, z, q} = 6'b1_§_011;", "xx", "10"),
    ("missing-accumulation", CLOCKED + "q <= §;", "d", "q + d"),
    ("missing-addend", "always @* q = §;", "d + e", "d + e + a"),
    ("borrowed-operand", "always @* q[1:0] = §;", "d[1:0]", "d[1:0] & e[1:0]"),
    ("missing-inner-operand", "always @* q = § ^ (e & p);", "(d)", "(d & p)"),
    ("bare-constant", "always @* begin if (d == AT) y = 1;\nif (§) z = 1; end", "TO", "d == TO"),
    ("missing-comparison", "always @* if (§) y = 1;", "d >= AT", "d >= AT && d <= TO"),
    (
        "missing-use",
        "reg [3:0] k;\n" + CLOCKED + "if (b) begin\nk <= d;\nq <= 0;\nend else begin\ny <= a;§\nend",
        "",
        "\nq <= k;",
    ),
    (
        "missing-neighbour",
        "reg k1, k2; wire k1_in, k2_in; sub u (k2);\n" + CLOCKED + "begin\nk1 <= k1_in;§\nend",
        "",
        "\nk2 <= k2_in;",
    ),
    ("missing-neighbour", CLOCKED + "if (rst) begin\np <= 0;§\nend else q <= d;", "", "\nq <= 4'd0;"),
    ("missing-load", "wire [3:0] k; always @* q = k;\n§", "", "assign k = e;\n"),
    ("missing-term", "function [3:0] f(input [3:0] u, v); f = §; endfunction", "u", "u ^ v"),
    ("wrong-signal", "function [3:0] f(input [3:0] u, v); f = u + §; endfunction", "u", "v"),
    ("missing-connection", "trio u (.d_i(d)§);", "", ", .clk_i(clk), .rst_i(rst)"),
    ("missing-connection", "trio u (clk, §d);", "", "rst, "),
    ("wrong-connection", "trio u (clk, §, d);", "1'b0", "rst"),
    ("connection-order", "trio u (§);", "d, clk, rst", "clk, rst, d"),
    ("connection-order", "trio u (§);", ".clk_i(rst), .rst_i(clk)", ".clk_i(clk), .rst_i(rst)"),
    ("missing-parameter", "sub §u (d);", "", "#(N) "),
    ("missing-parameter", "sub #(§) u (d);", ".W(4)", ".W(M)"),
    ("missing-parameter", "sub #(.W(4)§) u (d);", "", ", .N(N)"),
    ("narrow-signal", "reg §k; always @* k = w;", "", "[7:0] "),
    ("narrow-signal", "reg [§:0] k; wire [§:0] l = k + 1; always @* y = l == 9;", "2", "3"),
    ("declared-range", "reg [§:0] k; wire [§:0] l = k; always @* k = w[§:0];", "2", "5"),
    ("swapped-ranges", "wire §;", "k [1:0]", "[1:0] k"),
    ("swapped-ranges", "reg §;", "[0:15] k [7:0]", "[7:0] k [0:15]"),
    ("swapped-ranges", "reg [§] k;", "0:7", "7:0"),
    ("declared-sign", "wire §[3:0] k = d, l = e; always @* y = k < l;", "", "signed "),
    ("misfit-value", "always @* {p, q} = {{§{d[3]}}, d};", "2", "4"),
    ("misfit-value", "always @* q = {w[7], §w[5:4]};", "", "w[6], "),
    ("extra-select", "sub u (.l(d§));", "[0]", ""),
    ("missing-select", "reg [3:0] k [0:7]; always @* q = k[d§];", "", "[2:0]"),
    ("missing-begin", CLOCKED + "begin\n  if (a)§\nend", "\n    p <= d;\n    q <= e;", " begin p <= d; q <= e; end"),
    ("else-keyword", CLOCKED + "begin if (a) q <= d; §if (b) q <= e; end", "", "else "),
    ("else-keyword", CLOCKED + "begin if (a) q <= d; §p <= e; end", "else ", ""),
    (
        "moved-statement",
        CLOCKED + "begin § end",
        "p <= e; if (a) begin q <= d; end",
        "if (a) begin p <= e; q <= d; end",
    ),
    ("missing-wait", CLOCKED + "case (d) 0: §begin p <= e; q <= e; end endcase", "", "if (a) "),
    ("missing-arm", "always @* case (d[1:0]) 0: q = p + e; 1: q = p - e;§ endcase", "", " 2: q = p & e;"),
    (
        "broken-sequence",
        "wire k0, k1, k2; assign k0 = w[0]; §;",
        "assign k1 = w[0]; assign k2 = w[0]",
        "assign k1 = w[1]; assign k2 = w[2]",
    ),
    (
        "missing-sibling",
        "reg k_reg, l_reg; wire k_we, l_we, k_new, l_new;\n" + CLOCKED + "begin\nif (k_we) k_reg <= k_new;§\nend",
        "",
        "\nif (l_we) l_reg <= l_new;",
    ),
    ("similar-expression", "always @* begin y = w[d * 2 + e + 1]; z = w[§ + 1]; end", "d * 2", "d * 2 + e"),
    ("companion-term", "always @* begin y = a && d != 3; if (a§) z = 1; end", "", " && d != 3"),
    (
        "missing-companion",
        "reg k_new, k_we;\nalways @* if (a) begin\nk_new = 0;\nk_we = 1;\nend else begin\ny = 1;§\nend",
        "",
        "\nk_new = 1;\nk_we = 1;",
    ),
    ("missing-value", "always @* y = a && d != AT§;", "", " && d != TO"),
    ("missing-choice", "reg [3:0] k [0:15]; always @* q = §k[d];", "", "d == 0 ? 4'd0 : "),
    ("missing-choice", CLOCKED + "q <= §q + 1;", "", "q == M - 1 ? 4'd0 : "),
    ("wrong-base", "always @* case (d[1:0]) §: y = 1; endcase", "10", "2'b10"),
    ("wrong-base", "always @* y = d == §;", "2'd5", "3'd5"),
    ("named-constant", "always @* y = d == §;", "5", "M - 1"),
    ("missing-resets", CLOCKED + "if (rst) begin y <= 0;§ end else {p, q} <= w;", "", " p <= 4'd0; q <= 4'd0;"),
    ("missing-resets", CLOCKED + "§q <= d;", "", "if (rst) q <= 4'd0; else "),
    ("wrong-clock", "always @(posedge §) q <= d;", "a", "clk"),
    ("missing-stage", "§", CLOCKED + "y <= a;", f"reg a_q; {CLOCKED}a_q <= a; {CLOCKED}y <= a_q;"),
    ("wrong-operator", "always @* begin p = d § w[3:0]; q = d § w[7:4]; end", "-", "+"),
    ("stray-statement", CLOCKED + "begin if (a)§ q <= d; end", ";", ""),
    ("stray-statement", CLOCKED + "begin if (a)§ begin q <= d; end end", " y <= b;", ""),
    ("odd-one-out", "always @* case (d) 0: p[0] = a; 1: p[1] = §; 2: p[2] = a; endcase", "b", "a"),
    ("lone-bit", "always @* q = w[§];", "2", "5:2"),
    ("wrong-label", "always @* case (d[1:0]) 0: y = a; §: y = b; endcase", "0", "3"),
    ("wrong-target", "wire k; wire [3:0] l; assign § = d; sub u (l);", "k", "l"),
    ("companion-term", "always @* begin y = a == 0 && b == 1; z = a == 1§; end", "", " && b == 0"),
    ("missing-neighbour", CLOCKED + "if (a) q <= d; else begin\n§y <= q[3];\nend", "", "q <= {q[2:0], 1'b0};\n"),
    ("broken-sequence", "assign p[3] = d[3]; assign p[0] = d[0]; assign p[§] = d[2];", "0", "2"),
    ("shallow-memory", "reg k [0:§]; always @* y = k[d];", "N-1", "2**N-1"),
    ("miscounted-digits", "always @* {p, q} = 8'b§;", "1011010", "10110010"),
    ("named-constant", CLOCKED + "if (rst) q <= §; else q <= d;", "0", "AT"),
    (
        "missing-companion",
        "reg k_new, k_we;\nalways @* begin\nk_new = 0;\nk_we = 0;\nif (a) begin\ny = 1;§\nend\nend",
        "",
        "\nk_new = 1;\nk_we = 1;",
    ),
    ("extra-statement", CLOCKED + "begin `ONE <= a;§ end", " `TWO <= b;", ""),
]


def suggested(text, rule=None):
    whole = anatomies(text)[0]
    whole.ports = {"sub": ["l", "pc_i"], "trio": ["clk_i", "rst_i", "d_i"]}
    modules = whole.focused([(len(HEAD), len(text) - len("endmodule"))])
    rules = [row for row in DESIGN_RULES if rule in (row.name, None)]
    return [applied(text, one) for row in rules for one in changes_of(row, modules, None)]


def module(body):
    return f"{HEAD}{body}\nendmodule"


@pytest.mark.parametrize(("rule", "body", "wrong", "right"), CASES, ids=[case[0] for case in CASES])
def test_a_rule_suggests_its_fix(rule, body, wrong, right):
    made = suggested(module(body.replace("§", wrong)), rule)
    assert module(body.replace("§", right)).split() in [text.split() for text in made if text]


def test_every_rule_has_a_case():
    assert {rule.name for rule in DESIGN_RULES if rule not in RULES} <= {case[0] for case in CASES}


def test_a_plain_mistake_is_corrected_even_away_from_the_suspect_lines():
    text = module(f"always @* y = a;\n{CLOCKED}begin if (a); q <= d; end")
    modules = anatomies(text)[0].focused([(len(HEAD), text.index("\n", len(HEAD)))])
    made = [applied(text, one) for rule in DESIGN_RULES for one in changes_of(rule, modules, None)]
    assert text.replace("(a);", "(a)") in made and text.replace("q <= d", "q <= e") not in made


def test_whatever_is_suggested_parses():
    made = [text for _, body, wrong, _ in CASES for text in suggested(module(body.replace("§", wrong))) if text]
    assert len(made) > 500 and [text for text in made if Source(text).errors] == []


@pytest.mark.parametrize(
    ("body", "never"),
    [
        ("always @* begin : one reg [3:0] mine; mine = d; p = mine; end\nalways @* q = e;", "@* q = mine"),
        (TWO_FUNCTIONS.replace("!u", "f(u)") + "function h(input u); h = g(u); endfunction", "g = h(u)"),
    ],
    ids=["another block's variable", "recursion"],
)
def test_what_cannot_run_is_not_suggested(body, never):
    made = suggested(module(body))
    assert made and not [text for text in made if text and never in text]


@pytest.mark.parametrize(
    ("wrong", "right"),
    [("A = 1 << N - 1", "A = (1 << N) - 1"), ("A = 8'h30, B = 8'h33", "A = 8'h40, B = 8'h43")],
)
def test_definitions_are_regrouped_and_moved_together(wrong, right):
    text = module(f"localparam {wrong};")
    changes = definition_changes(anatomies(text)[0].module, [(len(HEAD), len(text))])
    assert text.replace(wrong, right) in [applied(text, one) for one in changes]


def test_a_module_can_be_searched_again_after_one_search_is_cancelled():
    text, cancel = module(f"always @* y = a;\n{CLOCKED}if (a) q <= d;"), Cancel()
    whole, rule = anatomies(text)[0], next(rule for rule in DESIGN_RULES if rule.anywhere)
    changes_of(rule, whole.focused([(len(HEAD), text.index(CLOCKED) - 1)]), cancel)
    cancel.set()
    later = whole.focused([(text.index(CLOCKED), len(text))])
    made = [applied(text, one) for rule in DESIGN_RULES for one in changes_of(rule, later, None)]
    assert text.replace("q <= d", "q <= e") in made
