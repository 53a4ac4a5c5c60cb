"""Finding a project's tests, files and options with no configuration, and compiling it as its own flow does."""

import pytest
from support.projects import BUMP, WRAP, bench_of, write

from autochip_lsp.design import index
from autochip_lsp.design.licence import without_licence
from autochip_lsp.design.target import open_project, open_tests
from autochip_lsp.design.workspace import Workspace
from autochip_lsp.judge import Judge
from autochip_lsp.settings import Settings

WRONG = BUMP.replace("4'd1", "4'd2")
ROOT = {"autochip.toml": ""}


def check(folder, files, **options):
    project = open_project(write(folder, files), Workspace(), **options)
    return project, Judge(project, Settings()).check()


def said(verdict, code):
    return " ".join(d.message for d in verdict.diagnostics if d.code == code)


@pytest.mark.parametrize("marker", [ROOT, {}], ids=["marked root", "no mark"])
@pytest.mark.parametrize(
    ("design", "test"),
    [
        ("bump.v", "smoke.v"),
        ("rtl/bump.v", "sim/unit/smoke.sv"),
        ("src/rtl/bump.v", "verif/smoke.v"),
        ("p.srcs/sources_1/new/bump.v", "p.srcs/sim_1/new/smoke.v"),
    ],
)
def test_a_test_is_found_at_any_depth_under_any_name(tmp_path, marker, design, test):
    files = {design: WRONG, design.replace("bump", "wrap"): WRAP, test: bench_of("wrap", "smoke"), **marker}
    project, verdict = check(tmp_path, files)
    assert (project.testbench, verdict.status) == ((tmp_path / test,), "mismatch")
    assert test.rpartition("/")[2] in said(verdict, "chosen-test")


def test_the_nearest_of_several_tests_is_chosen_and_the_others_are_named(tmp_path):
    files = {"bump.v": BUMP, "wrap.v": WRAP, "a.v": bench_of("wrap", "a"), "b.v": bench_of("bump", "b")}
    project, verdict = check(tmp_path, files)
    assert project.tops == ("b",)
    assert "also reached by a.v" in said(verdict, "chosen-test")
    assert [p.tops for p in open_tests(tmp_path / "bump.v", Workspace())] == [("b",), ("a",)]
    assert [p.design.name for p in open_tests(tmp_path, Workspace())] == ["wrap", "bump"]


def test_another_labs_test_is_not_taken(tmp_path):
    files = {"lab2/bump.v": WRONG, "lab1/bump.v": BUMP, "lab1/smoke.v": bench_of("bump", "smoke"), **ROOT}
    assert check(tmp_path, files)[1].status == "no-testbench"


def test_a_submodule_is_tested_under_the_directives_of_the_module_above(tmp_path):
    inner = BUMP.replace("4'd1", "`STEP")
    files = {"bump.v": inner, "wrap.v": f"// @define STEP=1\n// @vectors t.csv\n{WRAP}", "t.csv": "a,y\n3,4\n"}
    assert check(tmp_path, files)[1].passed


def test_a_testbench_or_a_header_opens_the_design_under_it(tmp_path):
    inner = '`include "step.vh"\n' + BUMP.replace("4'd1", "`STEP")
    files = {"wrap_tb.v": bench_of("wrap"), "wrap.v": WRAP, "bump.v": inner, "step.vh": "`define STEP 1\n"}
    assert check(tmp_path, files)[0].design.name == "wrap"
    assert check(tmp_path, files, module="bump")[0].design.name == "bump"
    assert open_project(tmp_path / "step.vh", Workspace()).tops == ("wrap_tb",)


def test_the_index_follows_files_and_buffers(tmp_path):
    path = write(tmp_path, {"bump.v": BUMP})
    assert not open_project(path, Workspace()).tops
    assert open_project(path, Workspace({tmp_path / "new.v": bench_of("bump", "unsaved")})).tops == ("unsaved",)
    write(tmp_path, {"new.v": bench_of("bump", "saved")})
    assert open_project(path, Workspace()).tops == ("saved",)


def test_a_huge_project_is_indexed_near_the_file_and_says_so(tmp_path, monkeypatch):
    monkeypatch.setattr(index, "MAX_SOURCE_FILES", 5)
    files = {"ip1/rtl/bump.v": BUMP, "ip1/dv/deep/t.v": bench_of("bump", "t"), **ROOT}
    _, verdict = check(tmp_path, files | {f"other/m{n}.v": "" for n in range(9)})
    assert verdict.passed
    assert "ip1 was searched" in said(verdict, "partial-index")


@pytest.mark.parametrize(
    ("others", "taken"),
    [
        ({"b.v": BUMP, "b_old.v": WRONG}, "b.v"),
        ({"lib/bump.v": BUMP, "backup/bump.v": WRONG}, "lib/bump.v"),
        ({"fast.v": WRONG, "plain.v": BUMP, "Makefile": "sim: wrap_tb.v wrap.v plain.v\n"}, "plain.v"),
    ],
)
def test_of_two_definitions_a_persons_choice_is_taken_and_named(tmp_path, others, taken):
    _, verdict = check(tmp_path, {"wrap.v": WRAP, "wrap_tb.v": bench_of("wrap"), **others, **ROOT})
    assert verdict.passed
    assert f"taken from {taken}" in said(verdict, "chosen-module")


def test_a_tie_is_an_error_that_a_directive_settles(tmp_path):
    files = {"wrap.v": WRAP, "wrap_tb.v": bench_of("wrap"), "fast.v": WRONG, "plain.v": BUMP}
    verdict = check(tmp_path, files)[1]
    assert verdict.status == "testbench-error"
    assert "both fast.v and plain.v" in said(verdict, "ambiguous-module")
    assert check(tmp_path, files | {"wrap.v": f"// @sources plain.v\n{WRAP}"})[1].passed


def test_macro_files_that_nothing_includes_come_first_in_order(tmp_path):
    files = {
        "rtl/bump.v": BUMP.replace("4'd1", "`STEP"),
        "tb/bump_tb.v": bench_of("bump"),
        "inc/a.vh": "localparam HALF = `UNIT;\n`define STEP HALF\n",
        "inc/b.v": "`define UNIT 1\n",
    }
    assert check(tmp_path, files)[1].passed


def test_a_missing_package_is_named(tmp_path):
    verdict = check(tmp_path, {"bump.sv": f"import steps::*;\n{BUMP}", "bump_tb.v": bench_of("bump")})[1]
    assert verdict.status == "testbench-error"
    assert "package `steps`" in said(verdict, "missing-package")


def test_a_root_that_only_hierarchical_names_reach_runs_too(tmp_path):
    design = BUMP.replace("a +", "glbl.GSR ? 0 : a +")
    files = {"bump.v": design, "bump_tb.v": bench_of("bump"), "lib/glbl.v": "module glbl; wire GSR = 0; endmodule"}
    project, verdict = check(tmp_path, files)
    assert (project.tops, verdict.status) == (("bump_tb", "glbl"), "pass")


def test_data_is_found_where_a_tool_would_copy_it_from(tmp_path):
    design = 'module bump(input [3:0] a, output [3:0] y); reg [3:0] m [0:0]; initial $readmemh("s.mem", m); assign y = a + m[0]; endmodule'
    assert check(tmp_path, {"rtl/bump.v": design, "tb/bump_tb.v": bench_of("bump"), "data/s.mem": "1\n"})[1].passed


@pytest.mark.parametrize(
    "use",
    ["task expect(input x); ; endtask initial begin expect(1);", "reg [3:0] ref [0:1]; initial begin ref[0] = 1;"],
)
def test_a_keyword_of_systemverilog_may_be_a_name(tmp_path, use):
    assert check(tmp_path, {"bump.v": BUMP, "bump_tb.v": bench_of("bump").replace("initial begin", use)})[1].passed


def test_a_file_of_several_modules_gets_the_verdict_of_the_test_that_they_share(tmp_path):
    spare = "module spare(input [3:0] a, output [3:0] y); assign y = a; endmodule\n"
    wrap = WRAP.replace("endmodule", "spare other(.a(a)); endmodule")
    _, verdict = check(tmp_path, {"parts.v": spare + WRONG, "wrap.v": wrap, "wrap_tb.v": bench_of("wrap")})
    assert verdict.status == "mismatch" and "spare, bump" in said(verdict, "chosen-module")


OPTION_BENCH = """module bump_tb; parameter P = 0; reg [3:0] a = 3; wire [3:0] y; bump dut(a, y);
initial begin #1.5 if (y === 4 && (%s)) $display("PASS"); else $display("FAIL"); $finish; end endmodule"""


@pytest.mark.icarus
@pytest.mark.parametrize(
    ("option", "condition"),
    [
        ("+parameter+bump_tb.P=7", "P == 7"),
        ("-Pbump_tb.P=7", "P == 7"),
        ("+timescale+1ns/1ps", "$realtime == 1.5"),
        ("+fast", '$test$plusargs("fast")'),
        ('+define+A=1+MODE="a b"', '`ifdef A `MODE == "a b" `else 0 `endif'),
        ("-Tmax", "(1:2:3) == 3"),
        ("-gstrict-expr-width", "('hffffffff + 1) >> 1 == 0"),
    ],
)
@pytest.mark.parametrize("way", ["named list", "found list", "directive", "setting"])
def test_options_are_honoured(tmp_path, option, condition, way):
    files = {"bump.v": BUMP, "bump_tb.v": OPTION_BENCH % condition}
    assert check(tmp_path, files)[1].status == "mismatch"
    if way.endswith("list"):
        files |= {"sim/all.f": "-f inner.f\n../bump.v\n../bump_tb.v\n", "sim/inner.f": f"// Options\n{option}\n"}
    comment = {"named list": "// @testbench sim/all.f\n", "directive": f"// @options {option}\n"}.get(way, "")
    path = write(tmp_path, files | {"bump.v": comment + BUMP})
    project = open_project(path, Workspace(options=(option,) if way == "setting" else ()))
    assert Judge(project, Settings()).check().passed


def test_a_generation_decides_what_is_a_keyword(tmp_path):
    design = BUMP.replace("assign", "always_comb begin end assign")
    assert check(tmp_path, {"bump.v": design, "bump_tb.v": bench_of("bump")})[1].passed
    assert check(tmp_path, {"bump.v": f"// @options -g2005\n{design}"})[1].status == "compile-error"


def test_path_delays_are_simulated_unless_switched_off(tmp_path):
    design = BUMP.replace("endmodule", "specify (a *> y) = 5; endspecify endmodule")
    assert check(tmp_path, {"bump.v": design, "bump_tb.v": bench_of("bump")})[1].status == "mismatch"
    assert check(tmp_path, {"bump.v": f"// @options -gno-specify\n{design}"})[1].passed


def test_an_option_that_is_not_honoured_is_reported_on_its_line(tmp_path):
    files = {"bump.v": f"// @testbench a.f\n{BUMP}", "bump_tb.v": bench_of("bump"), "a.f": "bump_tb.v\n-kdb\n"}
    verdict = check(tmp_path, files)[1]
    (note,) = [d for d in verdict.diagnostics if d.code == "option-not-honoured"]
    assert (verdict.status, note.place.file.name, note.place.line, "`-kdb`" in note.message) == ("pass", "a.f", 2, True)


def test_a_cycle_of_lists_is_an_error(tmp_path):
    files = {"bump.v": f"// @sources a.f\n{BUMP}", "a.f": "-f b.f", "b.f": "-f a.f", "bump_tb.v": bench_of("bump")}
    assert "a.f -> b.f -> a.f" in said(check(tmp_path, files)[1], "recursive-list")


@pytest.mark.parametrize(
    ("name", "banner", "directive"),
    [
        ("third_party/bump.v", "", ""),
        ("bump.v", "// Copyright 1986-2020 Xilinx, Inc.\n", ""),
        ("bump.v", "/* Generated by Yosys 0.9 */\n", ""),
        ("mine/bump.v", "", "// @exclude mine\n"),
    ],
)
def test_vendors_generated_and_excluded_files_are_protected(tmp_path, name, banner, directive):
    project, _ = check(tmp_path, {"wrap.v": directive + WRAP, "wrap_tb.v": bench_of("wrap"), name: banner + BUMP})
    assert (project.modules, project.under_test) == (["wrap", "bump"], ["wrap"])


@pytest.mark.parametrize(("inputs", "expected", "under_test"), [("y", "5", ["bump", "twin"]), ("a", "y", ["bump"])])
def test_a_second_design_is_under_test_but_a_reference_is_not(tmp_path, inputs, expected, under_test):
    bench = bench_of("bump").replace("initial", f"wire [3:0] z; twin other({inputs}, z); initial")
    files = {
        "bump.v": BUMP,
        "twin.v": BUMP.replace("bump", "twin"),
        "bump_tb.v": bench.replace("y !== 4", f"z !== {expected}"),
    }
    assert check(tmp_path, files)[0].under_test == under_test


@pytest.mark.parametrize(
    "comment",
    [
        "Copyright 2031 Example Gadgets. Use it as you like, with no warranty.\nSPDX-License-Identifier: 0BSD\n\nAdds one.",
        "Adds one.\nCopyright (c) 2031 Example Gadgets",
        "Adds one.\n\nLicensed under the Example License; you may\nnot use it otherwise. See\n\n  https://example.org/l\n\nThere is\nno warranty of any\nkind.",
    ],
)
def test_a_licence_is_no_part_of_the_spec(comment):
    assert without_licence(comment) == "Adds one."


@pytest.mark.icarus
def test_a_vpi_module_is_loaded_only_on_command(tmp_path):
    files = {"bump.v": f"// @options -L lib -m hook\n{BUMP}", "bump_tb.v": bench_of("bump"), "lib/hook.vpi": "no code"}
    project, verdict = check(tmp_path, files)
    assert "hook.vpi" in verdict.simulator_output
    unasked = Judge(project, Settings(), confined=True).check()
    assert (unasked.simulator_output, "hook.vpi" in said(unasked, "needs-command")) == ("", True)


def test_an_instance_is_seen_across_an_ifdef(tmp_path):
    bench = bench_of("bump", "smoke").replace("bump dut", "bump\n`ifdef WIDE\n#(8)\n`endif\ndut")
    assert check(tmp_path, {"rtl/bump.v": BUMP, "sim/smoke.v": bench})[1].passed


def test_a_list_of_the_design_beside_the_testbench_is_used(tmp_path):
    files = {"rtl/bump.v": BUMP.replace("4'd1", "`STEP"), "sim/smoke.v": bench_of("bump", "smoke")}
    assert check(tmp_path, files | {"sim/files.f": "../rtl/bump.v\n+define+STEP=1\n"})[1].passed


def test_a_macro_that_only_the_flow_defines_is_named(tmp_path):
    bench = bench_of("bump").replace("initial begin", "initial begin $dumpfile(`WAVES);")
    verdict = check(tmp_path, {"bump.v": BUMP, "bump_tb.v": bench})[1]
    assert (verdict.status, "@define WAVES=" in said(verdict, "missing-macro")) == ("testbench-error", True)


def test_a_tie_under_a_false_condition_is_no_obstacle(tmp_path):
    design = BUMP.replace("endmodule", "`ifdef BOARD\npll clocks(.a(a));\n`endif\nendmodule")
    boards = {f"{name}/pll.v": f"module pll(input a); wire {name}; endmodule" for name in ("east", "west")}
    assert check(tmp_path, {"bump.v": design, "bump_tb.v": bench_of("bump"), **boards})[1].passed


def test_a_testbench_chosen_by_its_name_takes_the_directives_on_the_way_and_names_the_others(tmp_path):
    inner = "// @define ONE=1\n" + BUMP.replace("4'd1", "`STEP")
    files = {"bump.v": inner, "wrap.v": f"// @define STEP=`ONE\n{WRAP}", "testbench.v": bench_of("wrap")}
    project, verdict = check(tmp_path, files | {"other.v": bench_of("wrap", "other")})
    assert (project.tops, verdict.status) == (("wrap_tb",), "pass")
    assert "also reached by other.v" in said(verdict, "chosen-test")


@pytest.mark.parametrize("directive", ["", "// @define FAST\n"])
def test_of_several_modules_the_one_named_as_the_file_is_meant(tmp_path, directive):
    spare = WRAP.replace("wrap", "spare")
    files = {"bump.v": f"{directive}{BUMP}\n{WRAP}\n{spare}", "smoke.v": bench_of("wrap", "smoke")}
    project, verdict = check(tmp_path, files)
    assert (project.design.name, verdict.status) == ("bump", "pass")


def test_a_test_that_checks_is_taken_before_a_nearer_one_that_only_prints(tmp_path):
    prints = "module bump_tb; reg [3:0] a = 3; wire [3:0] y; bump dut (a, y); initial #1 $display(y); endmodule"
    files = {"bump.v": WRONG, "bump_tb.v": prints, "wrap.v": WRAP, "smoke.v": bench_of("wrap", "smoke")}
    project, verdict = check(tmp_path, files)
    assert (project.tops, verdict.status) == (("smoke",), "mismatch")
    assert "also reached by bump_tb.v" in said(verdict, "chosen-test")
    terse = prints.replace("$display(y)", 'if (y[0]) $display("FAIL"); else $display("PASS")')
    assert check(tmp_path, files | {"bump_tb.v": terse})[0].tops == ("bump_tb",)
    assert check(tmp_path, files | {"bump_tb.golden": " 5\n"})[0].tops == ("bump_tb",)


@pytest.mark.parametrize("stand_ins", [["tb/bump_stub.v"], ["tb/bump.v"], ["tb/bump.v", "tb/wrap.v"]])
def test_the_design_is_tested_and_not_its_copy_beside_the_testbench(tmp_path, stand_ins):
    files = {"tb/wrap_tb.v": bench_of("wrap"), "rtl/wrap.v": WRAP, "rtl/core/bump.v": WRONG, **ROOT}
    _, verdict = check(tmp_path, files | {name: WRAP if "wrap" in name else BUMP for name in stand_ins})
    assert verdict.status == "mismatch" and "from rtl/core/bump.v" in said(verdict, "chosen-module")


def test_a_stub_for_a_vendors_cell_is_used_and_never_changed(tmp_path):
    cell = BUMP.replace("assign y = a + 4'd1;", "VENDOR_ADD add (.A(a), .Y(y));")
    files = {"rtl/wrap.v": WRAP, "rtl/ip/bump.v": cell, "tb/bump.v": BUMP, "tb/wrap_tb.v": bench_of("wrap"), **ROOT}
    project, verdict = check(tmp_path, files)
    assert verdict.passed and project.editable == [tmp_path / "rtl/wrap.v"]


@pytest.mark.parametrize("holder", ["wrap.v", "bump.v", "other.v"])
def test_an_exclusion_holds_wherever_it_stands(tmp_path, holder):
    files = {"wrap.v": WRAP, "bump.v": WRONG, "other.v": BUMP.replace("bump", "other"), "wrap_tb.v": bench_of("wrap")}
    project, verdict = check(tmp_path, files | {holder: f"// @exclude bump.v bimp.v\n{files[holder]}"})
    assert (project.editable, said(verdict, "bad-directive")) == (
        [tmp_path / "wrap.v"],
        "@exclude matches no file: bimp.v",
    )


def test_a_bare_name_in_the_setting_exclude_counts_at_any_depth(tmp_path):
    files = {"rtl/wrap.v": WRAP, "rtl/frozen/bump.v": WRONG, "wrap_tb.v": bench_of("wrap"), **ROOT}
    assert open_project(write(tmp_path, files), Workspace(excluded=("frozen/",))).editable == [tmp_path / "rtl/wrap.v"]


@pytest.mark.parametrize("opening", ["`define SIM\n", '`include "config.vh"\n'])
def test_the_designs_ifdef_sees_a_macro_of_the_testbench(tmp_path, opening):
    design = BUMP.replace("4'd1", "\n`ifdef SIM\n1\n`else\n2\n`endif\n")
    files = {"bump.v": design, "bump_tb.v": opening + bench_of("bump"), "config.vh": "`define SIM\n"}
    assert check(tmp_path, files)[1].passed


def test_a_file_of_types_that_nothing_includes_is_compiled_first(tmp_path):
    design = "module bump (input nibble_t a, output nibble_t y); assign y = a + STEP; endmodule"
    types = "typedef logic [3:0] nibble_t;\nparameter STEP = 1;\n"
    assert check(tmp_path, {"bump.sv": design, "bump_tb.sv": bench_of("bump"), "types.sv": types})[1].passed


POSITIONAL = "module bump_tb; reg [3:0] a = 3; wire [3:0] y; bump dut (a, y); initial #1 $finish; endmodule"


@pytest.mark.parametrize(
    ("design", "test", "status"),
    [
        (BUMP.replace("bump", "renamed"), POSITIONAL, "testbench-error"),
        (BUMP, POSITIONAL.replace("module bump_tb", "modul bump_tb"), "testbench-error"),
        (BUMP, f"/* {POSITIONAL}", "testbench-error"),
        (
            WRONG,
            POSITIONAL.replace("bump_tb", "bump_tb (output bad)").replace("#1", "#1 if (y !== 4) $error; else"),
            "mismatch",
        ),
    ],
)
def test_a_broken_test_does_not_vanish_from_its_folder(tmp_path, design, test, status):
    write(tmp_path, {"bump.v": design, "bump_tb.v": test})
    assert [Judge(one, Settings()).check().status for one in open_tests(tmp_path, Workspace())] == [status]
