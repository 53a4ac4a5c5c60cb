"""Reading a design file, and laying a model's module back into it."""

from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.lsp_client import applied
from support.projects import BAD, GOOD, HEADER, project_of, write

from autochip_lsp import textfile
from autochip_lsp.design.design_file import choose_design, read_designs
from autochip_lsp.design.directives import TAKE_FILES, read_directive
from autochip_lsp.design.preserve_formatting import fit
from autochip_lsp.errors import SetupError
from autochip_lsp.server.documents import text_edits
from autochip_lsp.text import edits
from autochip_lsp.verilog import scanner

PATH = Path("/project/top.v")


@pytest.mark.parametrize(
    ("above", "spec"),
    [
        ("// One.\n//   Two.\n", "One.\n  Two."),
        ("/**\n * One.\n * @testbench t.v\n */\n", "One."),
        ("/* 数一数 */ ", "数一数"),
        ("// Copyright.\n\n// @SPEC: One.\n// Two.\n", "One.\nTwo."),
        ("//////////\n// One.\n//========\n\n`timescale 1ns/1ps // not this\n", "One."),
        ("// @brief One.\n// @param W the width\n", "@brief One.\n@param W the width"),
        ("// module other; endmodule\n", "module other; endmodule"),
        ("// Theirs.\nmodule other (input a); endmodule // other\n// Mine.\n", "Mine."),
        ("// @testbench t.v\n", ""),
    ],
)
def test_the_spec(above, spec):
    assert choose_design(PATH, above + GOOD, "counter").spec == spec


@pytest.mark.parametrize(
    ("text", "generate"),
    [
        ("// Only a spec.", True),
        (HEADER, True),
        (f"{HEADER}\n// your code here\nendmodule", True),
        ("module m (a, q);\ninput a;\noutput q;\nreg q;\nparameter W = 1;\nendmodule", True),
        ("module m (input a,", True),
        (f"{HEADER}\nasign q = en;\nendmodule", False),
        (f"{HEADER}\n`BODY\nendmodule", False),
        (GOOD.removesuffix("endmodule"), False),
        (GOOD, False),
    ],
)
def test_generate_or_repair(text, generate):
    assert choose_design(PATH, text).generate == generate


def test_an_unclosed_header_does_not_swallow_the_next_module():
    first, second = read_designs(PATH, f"// One.\nmodule one (input a);\n\n// Two.\n{GOOD}\n")
    assert (first.module, second.spec, second.module) == ("module one (input a);", "Two.", GOOD)


def test_choosing_among_modules():
    helper, top = (
        "// Helps.\nmodule helper (input a); endmodule\n",
        "// Top.\nmodule top (input a); helper h (a); endmodule\n",
    )
    assert choose_design(PATH, helper + top).name == "top"
    assert choose_design(PATH, "// @testbench t.v\n" + helper + top).name == "helper"
    with pytest.raises(SetupError, match="--module"):
        choose_design(PATH, f"{helper}// Counts.\n{GOOD}")


@pytest.mark.parametrize(
    ("instance", "ports"),
    [
        ("top u (.a(x), .en(1'b1), .y(z));", "input [7:0] a, input en, output [2:0] y"),
        ("top u (x, z);", "input [7:0] x, output [2:0] z"),
        ("top u (.*);", "input [7:0] x, output [2:0] z"),
        ("top u (.x, .y(z[1:0]));", "input [7:0] x, output [1:0] y"),
    ],
)
def test_a_spec_alone_takes_name_and_ports_from_the_testbench(tmp_path, instance, ports):
    testbench = (
        f"module tb; localparam W = 8; logic [W-1:0] x; logic [2:0] z; integer i; {instance} initial x = 0; endmodule"
    )
    project = project_of(write(tmp_path, {"any.v": "// Spec.\n// @testbench t.sv", "t.sv": testbench}))
    assert " ".join(project.header.split()) == f"module top ( {ports} );"


def test_a_link_is_followed(tmp_path):
    write(tmp_path, {"real/t.v": "module tb; counter c (); endmodule", "top.v": f"// @testbench link.v\n{GOOD}"})
    (tmp_path / "link.v").symlink_to("real/t.v")
    assert project_of(tmp_path.resolve() / "top.v").tops == ("tb",)


@given(
    st.sampled_from(TAKE_FILES),
    st.sampled_from([str.lower, str.upper, str.title]),
    st.sampled_from([" ", ": ", ":", "\t", " : "]),
    st.lists(st.from_regex(r"[\w.-][\w./ -]{0,12}", fullmatch=True), min_size=1, max_size=3),
)
def test_a_directive_gives_back_its_paths(name, case, separator, paths):
    line = f" @{case(name)}{separator}" + " ".join(f'"{path}"' if " " in path else path for path in paths).replace(
        "/", "\\"
    )
    directive = read_directive(line, 7)
    assert (directive.name, directive.problem) == (name, "")
    assert [argument.text for argument in directive.arguments] == paths
    assert all(line[a.start - 7 : a.end - 7].strip('"').replace("\\", "/") == a.text for a in directive.arguments)


PIECES = [
    "module m",
    "endmodule",
    "(",
    ")",
    ";",
    "//",
    "/*",
    "*/",
    '"',
    "@",
    "pass ",
    "top ",
    "define ",
    "\n",
    "\r",
    "\f",
    "`",
    "é",
    " ",
]


@given(st.lists(st.sampled_from(PIECES)).map("".join))
def test_any_text_can_be_read_and_put_back(text):
    for design in read_designs(PATH, text):
        assert design.with_module(design.module) == text
        assert design.generate in (True, False) and design.place.line >= 1


TEXTS = st.lists(
    st.sampled_from(["a", "b ", "\n", "\r\n", "\r", "\f", "\u2028", "é", "数", "🙂", "\t"]), max_size=30
).map("".join)


@given(TEXTS, TEXTS, st.sampled_from(["utf-8", "utf-16"]))
def test_applying_the_edits_gives_exactly_the_proposal(old, new, encoding):
    assert applied(old, text_edits(old, edits.between(old, new), encoding), encoding) == new


@given(st.binary(max_size=60))
def test_any_bytes_are_written_back_as_they_were(data):
    file = textfile.decode(data)
    assert file.encode(file.text) == data


@pytest.mark.parametrize("text", ["a.v\n", "a.sv", "{}", "k=1\n", "//!@#$%^&*()_+\n\n", "module m;\nendmodule\n\x1a"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_tiny_file_is_read_as_it_was_written(text, encoding):
    assert textfile.decode(text.encode(encoding)).text == text


def test_an_edit_keeps_the_spelling_of_shift_jis_on_other_lines():
    comment = "// 同期リセット付きのカウンタ ".encode("cp932") + b"\xfb\xfc\n"
    file = textfile.decode(comment + b"wire a;\n")
    assert (file.encoding, file.encode(file.text.replace("wire", "reg"))) == ("cp932", comment + b"reg a;\n")


def test_a_stray_nul_does_not_make_a_file_utf_16():
    assert textfile.decode(f"// größer\0\n{GOOD}".encode()).text.startswith("// größer")


SIMULATED = "// synthesis translate_off\nalways @(posedge clk) $display(q);\n// synthesis translate_on\n"


@pytest.mark.parametrize("theirs", [GOOD, f"{HEADER}\nalways @(posedge clk) q <= rst ? 0 : q + en;\nendmodule"])
@pytest.mark.parametrize("before", ["", "always @(posedge clk) q <= 0;\n"])
def test_fitting_never_hides_other_code_from_synthesis(theirs, before):
    fitted = fit(choose_design(PATH, f"{HEADER}\n{before}{SIMULATED}endmodule"), theirs)
    assert "translate" not in fitted and scanner.fingerprint(fitted) == scanner.fingerprint(theirs)


def test_fitting_keeps_code_hidden_from_synthesis_that_was_so():
    mine, theirs = (module.replace("endmodule", f"{SIMULATED}endmodule") for module in (BAD, GOOD))
    assert fit(choose_design(PATH, mine), scanner.without_comments(theirs)) == theirs


def test_fitting_keeps_comments_layout_and_line_endings():
    mine = f"{HEADER}\n\t// Why.\n\talways @(posedge clk)\n\n\t\tif (rst)     q<=4'd0; // clear\n\t\telse if (en) q <= q  -  4'd1; // up\nendmodule"
    theirs = GOOD.replace("endmodule", "    wire spare;\nendmodule")
    design = choose_design(PATH, mine.replace("\n", "\r\n"))
    assert fit(design, theirs) == mine.replace("-", "+").replace("endmodule", "\twire spare;\nendmodule").replace(
        "\n", "\r\n"
    )


LINES = st.lists(
    st.sampled_from([*BAD.split("\n"), "/* a", "b */ wire w;", "// c", "", "x = y; /* z", '$display("a  b");']),
    max_size=8,
)


@given(LINES, LINES)
def test_fitting_never_changes_the_code(mine, theirs):
    design = choose_design(PATH, "\n".join(["module m;", *mine, "/**/ endmodule"]), "m")
    module = "\n".join(["module m;", *theirs, "/**/ endmodule"])
    assert scanner.fingerprint(fit(design, module)) == scanner.fingerprint(module)
