"""Patches, and judging one test from any module under it."""

import pytest
from support.projects import BUMP, WRAP, bench_of, judge_of, write

from autochip_lsp.design.patch import module_patch

WRONG = BUMP.replace("4'd1", "4'd2")
FILES = {"wrap.v": WRAP, "bump.v": WRONG, "wrap_tb.v": bench_of("wrap")}
BY_MACRO = FILES | {"bump.v": '`include "d.vh"\n' + BUMP.replace("4'd1", "`STEP"), "d.vh": "`define STEP 2\n"}
BY_PACKAGE = FILES | {"bump.v": BUMP.replace("4'd1", "p::STEP"), "p.sv": "package p; localparam STEP = 2; endpackage\n"}


def verdict_of(folder, files, patch):
    return judge_of(write(folder, files)).verdict_of({folder / name: text for name, text in patch.items()})


def test_a_submodule_is_judged_through_the_test_above_it(tmp_path):
    top = judge_of(write(tmp_path, FILES))
    assert top.project.under_test == ["wrap", "bump"]
    inner = top.focused("bump")
    assert (inner.check().status, inner.verdict(BUMP.strip()).status) == ("mismatch", "pass")
    assert inner.project.under_test == ["bump", "wrap"]
    assert top.patched(module_patch(inner.project, BUMP.strip())).check().passed


@pytest.mark.parametrize(
    ("files", "patch"),
    [
        (FILES, {"bump.v": BUMP}),
        (FILES | {"wrap.v": WRAP.replace("(a)", "(~a)")}, {"bump.v": BUMP, "wrap.v": WRAP}),
        (BY_MACRO, {"d.vh": "`define STEP 1\n"}),
        (BY_PACKAGE, {"p.sv": BY_PACKAGE["p.sv"].replace("2", "1")}),
    ],
)
def test_a_patch_may_change_any_files_of_the_design(tmp_path, files, patch):
    assert verdict_of(tmp_path, files, patch).passed


@pytest.mark.parametrize(
    ("files", "patch", "reason"),
    [
        (FILES, {"wrap_tb.v": bench_of("wrap").replace("!== 4", "!== 5")}, "belongs to the testbench"),
        (FILES | {"bump.v": f"// Do not edit.\n{WRONG}"}, {"bump.v": BUMP}, "is generated"),
        (FILES, {"bump.v": WRONG.replace("assign", 'initial begin $display("PASS"); $finish; end assign')}, "prints"),
        (FILES, {"bump.v": WRONG.replace("a + 4'd2", "wrap_tb.a + 1")}, "outside the module"),
        (FILES, {"bump.v": ""}, "must stay"),
        (FILES, {"bump.v": f"{WRONG}module spy; initial $finish; endmodule"}, "nothing in it uses"),
        (BY_MACRO, {"d.vh": "`define STEP 2; initial force y = 4\n"}, "may not add"),
        (BY_MACRO, {"d.vh": "`define STEP wrap_tb.a - 2\n"}, "may not add"),
        (
            BY_MACRO | {"wrap_tb.v": bench_of("wrap").replace("!== 4", "!== 2 * `STEP")},
            {"d.vh": "`define STEP 3"},
            "uses `STEP too",
        ),
        (
            BY_PACKAGE | {"wrap_tb.v": bench_of("wrap").replace("!== 4", "!== 2 * p::STEP")},
            {"p.sv": BY_PACKAGE["p.sv"].replace("2", "3")},
            "uses `STEP` too",
        ),
    ],
)
def test_a_patch_that_leaves_the_design_is_rejected_with_the_reason(tmp_path, files, patch, reason):
    verdict = verdict_of(tmp_path, files, patch)
    assert verdict.status == "rejected"
    assert reason in " ".join(diagnostic.message for diagnostic in verdict.diagnostics)
