"""Finding the module in a reply."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.projects import BAD, GOOD, HEADER, TESTBENCH, counter, project_of, write

from autochip_lsp.search.extract import extract_module

BODY = GOOD.removeprefix(HEADER).strip("\n")
USES = GOOD.replace("endmodule", "    helper h (.a(en));\nendmodule")
HELPER = "module helper (input a);\nendmodule"
BRACKETS = GOOD.replace("(input clk,", "#(parameter W = (2 + 2)) (input clk, // (rising);\n input [$clog2(W)-1:0] x,")


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    return project_of(counter(tmp_path_factory.mktemp("extract")))


@pytest.mark.parametrize(
    ("reply", "module"),
    [
        (GOOD, GOOD),
        (f"The module counter (see below) counts.\n{GOOD}\nThat module is it; endmodule closes it.", GOOD),
        (f"```systemverilog\r\n{GOOD}\r\n```".replace("\n    ", "\r\n    "), GOOD),
        (f"```verilog {GOOD}```", GOOD),
        (f"```\n{GOOD}", GOOD),
        (f"Yours:\n```\n{BAD}\n```\nMine:\n```verilog\n{GOOD}\n```\nRun:\n```sh\niverilog counter.v\n```", GOOD),
        (f"```\n{GOOD}\n```\nSo in outline:\n```\n{HEADER}\n...\nendmodule\n```", GOOD),
        (f"<think>Perhaps\n```\n{BAD}\n```</think>\n{GOOD}", GOOD),
        (f"Perhaps {BAD}</think>{GOOD}", GOOD),
        (f"<think>Perhaps {BAD}", None),
        (f"```verilog\n{BODY}\n```", GOOD),
        (f"Here is the body:\n{BODY}\nDone.", GOOD),
        (f"```verilog\n{BODY.removesuffix('endmodule')}```", GOOD),
        (f"```verilog\n{GOOD.removesuffix('endmodule')}```", GOOD),
        (f"```\n{HELPER}\n```\nand\n```\n{USES}\n{TESTBENCH}```", f"{USES}\n\n{HELPER}"),
        (f"```\n`timescale 1ns/1ps\n`define ONE 1\n{GOOD}\n```", f"`define ONE 1\n\n{GOOD}"),
        (f"```\n// module counter (input old);\n{GOOD}\n```", GOOD),
        (GOOD.replace("counter", "my_counter"), GOOD),
        (BRACKETS, BRACKETS),
        ("I cannot write that module, sorry.", None),
        (f"```\n{GOOD[:110]}", None),
        ("", None),
    ],
)
def test_extraction(project, reply, module):
    assert extract_module(reply, project) == module


def test_the_users_submodule_wins_over_the_models_copy(tmp_path):
    write(tmp_path, {"helper.v": HELPER})
    assert extract_module(f"{USES}\n{HELPER}", project_of(counter(tmp_path, USES))) == USES


PROSE = st.lists(
    st.sampled_from(
        ["This module counts.", "the module counter is", "it's", '"', "(", ";", "`q`", "**Fix:**", "\n", "é"]
    )
).map(" ".join)


@given(PROSE, st.sampled_from(["```verilog\n{}\n```", "~~~\n{}\n~~~", "````sv\n{}\n````", "{}"]), PROSE)
def test_prose_round_the_module_changes_nothing(project, before, fence, after):
    assert extract_module(f"{before}\n{fence.format(GOOD)}\n{after}", project) == GOOD


@given(st.lists(st.sampled_from([*GOOD.split(" "), "```", "\n", "<think>", "/*", "endmodule"])).map(" ".join))
def test_any_reply_gives_a_closed_module_or_none(project, reply):
    module = extract_module(reply, project)
    assert module is None or ("module counter" in " ".join(module.split()) and "endmodule" in module)
