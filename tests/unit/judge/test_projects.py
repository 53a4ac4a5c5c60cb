"""Verdicts on testbenches, projects and files as people have them."""

import codecs

import pytest
from support.projects import BAD, GOOD, HEADER, SPEC, TESTBENCH, counter, judge_of, write

from autochip_lsp.judge.caveats import caveats
from autochip_lsp.simulators.build_directory import stage

pytestmark = pytest.mark.icarus
INVERTER = "module inv (input a, output y);\n    assign y = ~a;\nendmodule\n"


def bench(checks='if (y === 1) $display("PASS"); else $display("FAIL");', instance="inv u (a, y);", before=""):
    return f"{before}module any_name;\n    reg a = 0; wire y;\n    {instance}\n    initial begin #1 {checks} end\nendmodule\n"


def check(folder, files, status, blamed=None, **settings):
    """The first file is the design. Where it passes, it must fail once `~a` is `a`, in whichever file that is."""
    judge = judge_of(write(folder, files), **settings)
    verdict = judge.check()
    assert verdict.status == status, verdict.diagnostics
    if blamed:
        place = verdict.diagnostics[0].place
        assert f"{place.file.name}:{place.line}" == blamed, verdict.diagnostics
    if verdict.passed:
        broken = {name: text.replace("~a", "a") for name, text in files.items()}
        assert judge_of(write(folder, broken), **settings).check().status == "mismatch"
    return judge


WRAPPER = "module inv (input a, output y);\n    cell_ c (a, y);\nendmodule\n"
CELL = INVERTER.replace("inv", "cell_")
PASSING = {
    "assertion": {"inv.v": INVERTER, "inv_tb.sv": bench('assert (y === 1); $display("all passed");')},
    "error": {"inv.v": INVERTER, "tb_inv.v": bench('if (y !== 1) $error("odd"); $display("all passed"); $finish;')},
    "fatal": {"inv.v": INVERTER, "inv_test.v": bench('if (y !== 1) $fatal(1, "odd"); $display("OK");')},
    "stop": {"inv.v": INVERTER, "testbench.v": bench('$display("Errors: %0d", y !== 1); $stop; $display("FAIL");')},
    "own wording": {"inv.v": "// @pass ^gut$\n" + INVERTER, "inv_tb.v": bench('if (y) $display("gut");')},
    "in another folder": {"rtl/inv.v": INVERTER, "tb/inv_tb.v": bench()},
    "in the same file": {"inv.v": INVERTER + bench()},
    "includes the design": {"inv.v": INVERTER, "inv_tb.v": bench(before='`include "inv.v"\n')},
    "a testbench that only includes the real one": {
        "inv.v": "// @testbench t.v\n" + INVERTER,
        "t.v": '`include "real.v"\n',
        "real.v": bench(),
    },
    "includes it by macro": {"inv.v": INVERTER, "inv_tb.v": bench(before='`define D "inv.v"\n`include `D\n')},
    "includes it under a false ifdef": {
        "inv.v": INVERTER,
        "inv_tb.v": bench(before='`ifdef NO\n`include "inv.v"\n`endif\n'),
    },
    "a checker beside the top": {
        "inv.v": '// @testbench "a b/top.v" a\\ b/../check.v\n'.replace("a\\ b/../", ".\\") + INVERTER,
        "a b/top.v": bench('$display("PASS");'),
        "check.v": 'module watcher; initial #2 if (any_name.y !== 1) $display("FAIL"); endmodule',
    },
    "data by relative path": {
        "rtl/inv.v": INVERTER,
        "tb/inv_tb.v": bench(
            '$readmemb($sformatf("../data/v%0d.txt", 1), m); if (y === m[0]) $display("PASS"); else $display("FAIL");',
            "inv u (a, y); reg m [0:0];",
        ),
        "data/v1.txt": "1\n",
    },
    "use before declaration": {
        "inv.v": INVERTER,
        "inv_tb.v": bench('if (right[0] && n == 0) $display("PASS"); else $display("FAIL");').replace(
            "endmodule", "wire [W:0] right = {W + 1{y}}; // late\ninteger n = 0;\nlocalparam W = 1;\nendmodule"
        ),
    },
    "a neighbour among broken and duplicate ones": {
        "inv.v": WRAPPER,
        "inv_tb.v": bench(),
        "parts.v": CELL + "module unused (input a; endmodule\n" + INVERTER.replace("~a", "0"),
        "a_copy.v": CELL.replace(";", ""),
        "junk.v": "module (((",
    },
    "a neighbour across the project": {
        "rtl/inv.v": WRAPPER,
        "rtl/inv_tb.v": bench(),
        "ip/x/c.v": CELL,
        "autochip.toml": "",
    },
    "a list": {
        "inv.v": "// @sources lists/all.f\n" + WRAPPER,
        "inv_tb.v": bench(),
        "lists/all.f": "// files\n+incdir+../inc\n+define+ON\n-f more.f\n",
        "lists/more.f": "../.hid/c.v # the cell\n",
        ".hid/c.v": '`include "op.vh"\n' + CELL.replace("~a", "`OP"),
        "inc/op.vh": "`ifdef ON\n`define OP ~a\n`endif\n",
    },
    "a glob and a libdir": {
        "inv.v": "// @Sources: *.v\n// @libdir .lib\n" + WRAPPER,
        "inv_tb.v": bench(),
        ".lib/c.v": CELL,
    },
    "nested includes": {
        "inv.v": '`include "inc/one.svh"\n' + INVERTER.replace("~a", "`OP"),
        "inv_tb.v": bench(),
        "inc/one.svh": '`include "two.svh"\n',
        "inc/two.svh": "`define OP ~a\n",
    },
    "a macro of the testbench": {"inv.v": INVERTER.replace("~a", "`OP"), "inv_tb.v": bench(before="`define OP ~a\n")},
    "a package": {
        "inv.sv": INVERTER.replace("assign y = ~a", "import ops::*; assign y = flip(a)"),
        "inv_tb.sv": bench(),
        "z.sv": "package ops; function automatic logic flip(input logic a); return ~a; endfunction endpackage",
    },
    "options": {
        "inv.v": "// @define ON\n// @param WANT=1\n// @plusarg go\n// @top any_name\n`ifdef ON\n"
        + INVERTER
        + "`endif\n",
        "inv_tb.v": bench(
            'if (y === WANT[0] && $test$plusargs("go")) $display("PASS"); else $display("FAIL");',
            "inv u (a, y); parameter WANT = 0;",
        )
        + "module other; inv u (); endmodule",
    },
    "old ports and keywords as names": {
        "inv.v": "module inv (a, y);\n input a; output y;\n wire bit, do, logic;\n assign bit = ~a, do = bit, y = do;\nendmodule",
        "inv_tb.sv": bench().replace("reg a", "logic a"),
    },
    "deep and twice": {
        "inv.v": "// @testbench t.v\n" + INVERTER,
        "t.v": bench(instance="chip u (a, y);"),
        "chip.v": "module chip (input a, output y); wire p, q; inv i (a, p); inv j (a, q); assign y = p & q; endmodule",
    },
    "the testbench's timescale": {
        "inv.v": INVERTER.replace("assign", "assign #0.5"),
        "inv_tb.v": bench(before="`timescale 1ns/1ps\n"),
    },
    "default_nettype stays in its file": {
        "inv.v": "`default_nettype none\n" + INVERTER.replace("input", "input wire").replace("output", "output wire"),
        "inv_tb.v": bench().replace("wire y;", ""),
    },
    "odd paths": {"-设计 一/-inv.v": '// @testbench "-测试 tb.v"\n' + INVERTER, "-设计 一/-测试 tb.v": bench()},
}


@pytest.mark.parametrize("name", PASSING)
def test_passes_and_would_fail(tmp_path, name):
    check(tmp_path, PASSING[name], "pass")


OBSTACLES = {
    "no testbench": ({"inv.v": INVERTER, "testbench.v": "module t; endmodule"}, "no-testbench", "inv.v:1"),
    "a missing testbench": ({"inv.v": "\n// @testbench gone.v\n" + INVERTER}, "no-testbench", "inv.v:2"),
    "a misspelt directive": (
        {"inv.v": "// @defin A=1\n" + INVERTER, "inv_tb.v": bench()},
        "testbench-error",
        "inv.v:1",
    ),
    "only prints": ({"inv.v": INVERTER, "inv_tb.v": bench('$display("y=%b", y);')}, "no-verdict", "inv.v:1"),
    "passes whatever happens": ({"inv.v": INVERTER, "inv_tb.v": bench('$display("PASS");')}, "no-verdict", "inv.v:1"),
    "broken testbench": ({"inv.v": INVERTER, "inv_tb.v": bench("y = = 1;")}, "testbench-error", "inv_tb.v:4"),
    "both broken": (
        {"inv.v": INVERTER.replace("~a", "~"), "inv_tb.v": bench("y = = 1;")},
        "testbench-error",
        "inv_tb.v:4",
    ),
    "broken testbench, no body": (
        {"inv.v": "module inv (input a, output y);", "inv_tb.v": bench("nope = 1;")},
        "testbench-error",
        "inv_tb.v:4",
    ),
    "broken testbench, only a spec": (
        {"inv.v": "// Invert.\n", "inv_tb.v": bench("y = = 1;")},
        "testbench-error",
        "inv_tb.v:4",
    ),
    "another port": (
        {"inv.v": INVERTER, "inv_tb.v": bench(instance="inv u (.a(a), .z(y));")},
        "testbench-error",
        "inv_tb.v:3",
    ),
    "another name": ({"inv.v": "// @testbench t.v\n" + CELL, "t.v": bench()}, "testbench-error", "t.v:3"),
    "its own copy": ({"inv.v": INVERTER, "inv_tb.v": INVERTER + bench()}, "testbench-error", "inv_tb.v:1"),
    "never instantiated": (
        {"inv.v": INVERTER, "inv_tb.v": bench(instance="`ifdef NO\ninv u (a, y);\n`else\nassign y = 1;\n`endif")},
        "testbench-error",
        "inv.v:1",
    ),
    "missing data": (
        {
            "inv.v": INVERTER,
            "inv_tb.v": bench(
                '$readmemb("v.txt", m); if (y != m[0]) ; $display("PASS");', "inv u (a, y); reg m [0:0];"
            ),
        },
        "testbench-error",
        "inv_tb.v:4",
    ),
    "a vendor's cell": ({"inv.v": WRAPPER, "inv_tb.v": bench()}, "testbench-error", "inv.v:2"),
    "a vendor's cell and a slip": (
        {"inv.v": WRAPPER.replace("endm", "wire = ;\nendm"), "inv_tb.v": bench()},
        "testbench-error",
        "inv.v:2",
    ),
    "encrypted": (
        {
            "inv.v": WRAPPER,
            "inv_tb.v": bench(),
            "c.v": "module cell_ (input a, output y);\n`pragma protect begin_protected\nendmodule",
        },
        "testbench-error",
        "c.v:2",
    ),
    "a broken submodule": (
        {"inv.v": WRAPPER, "inv_tb.v": bench(), "c.v": CELL.replace("~a", "nope")},
        "compile-error",
        "c.v:2",
    ),
    "a missing include": (
        {"inv.v": '`include "no.vh"\n' + INVERTER, "inv_tb.v": bench()},
        "testbench-error",
        "inv.v:1",
    ),
}


@pytest.mark.parametrize("name", OBSTACLES)
def test_what_no_model_can_mend_is_blamed_where_it_is(tmp_path, name):
    assert check(tmp_path, *OBSTACLES[name]).obstacle() is not None


@pytest.mark.parametrize(
    "module",
    [INVERTER.replace("~a", "nope"), INVERTER.replace("endmodule", ""), INVERTER.replace("assign", "always @* begin")],
)
def test_the_modules_own_errors_are_not_laid_at_the_testbench(tmp_path, module):
    judge = check(tmp_path, {"inv.v": module, "inv_tb.v": bench()}, "compile-error")
    assert {diagnostic.place.file.name for diagnostic in judge.check().diagnostics} == {"inv.v"}
    assert judge.obstacle() is None


def test_a_testbench_may_look_inside_a_module_that_is_yet_to_be_written(tmp_path):
    files = {"inv.v": "module inv (input a, output y);", "inv_tb.v": bench('if (u.inner) $display("PASS");')}
    assert check(tmp_path, files, "no-module").obstacle() is None


def test_a_candidate_replaces_the_copy_that_the_testbench_includes(tmp_path):
    judge = judge_of(write(tmp_path, PASSING["includes the design"]))
    assert judge.verdict(INVERTER.replace("~a", "a")).status == "mismatch"


def test_lines_are_the_users_after_declarations_were_moved(tmp_path):
    late = bench("$display(x);").replace("endmodule", 'wire\n x = y;\ninitial #2 if (x) $error("here");\nendmodule')
    verdict = judge_of(write(tmp_path, {"inv.v": INVERTER, "inv_tb.v": late})).check()
    assert "inv_tb.v:7: here" in verdict.simulator_output


def test_a_counter_that_is_never_printed_still_gives_partial_credit(tmp_path):
    terse = TESTBENCH.replace("bad", "errors").replace(
        '$display("Mismatches: %0d in %0d samples", errors, seen);',
        'if (errors) $display("FAILED"); else $display("PASSED");',
    )
    judge = judge_of(counter(tmp_path, testbench=terse))
    assert 1 > judge.verdict(GOOD.replace("q + 4'd1", "q == 14 ? 0 : q + 1")).score > judge.check().score > 0


def test_a_warning_stops_a_design_only_under_the_papers_rules(tmp_path):
    path = counter(tmp_path, GOOD.replace("endmodule", "assign implicit = en;\nendmodule"))
    assert (judge_of(path).check().status, judge_of(path).check().warnings) == ("pass", 1)
    assert judge_of(path, preset="paper").check().score == -0.5


SAVINGS = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "bom": lambda text: codecs.BOM_UTF8 + text.encode(),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf-16 without a mark": lambda text: text.encode("utf-16-le"),
    "gbk": lambda text: text.replace("\n", " // 计数器，同步复位\n", 3).encode("gbk"),
    "shift-jis": lambda text: text.replace("\n", " // カウンタの表\n", 3).encode("shift_jis"),
    "latin-1": lambda text: text.replace(";\n", "; /* Zähler é*/\n", 3).encode("latin-1"),
    "tabs and form feeds": lambda text: text.replace("    ", "\t").replace("\n", "\n\f", 3).rstrip().encode(),
}


@pytest.mark.parametrize("saving", SAVINGS)
def test_the_verdict_is_the_clean_files(tmp_path, saving):
    files = {
        "counter.v": f"{SPEC}\n// @testbench counter_tb.v".replace("\n\n", "\n\n\n\n") + f"\n{BAD}\n",
        "counter_tb.v": TESTBENCH,
    }
    clean = judge_of(write(tmp_path, files)).check()
    saved = judge_of(write(tmp_path, {name: SAVINGS[saving](text) for name, text in files.items()})).check()
    assert (saved.status, saved.mismatches, saved.samples) == ("mismatch", clean.mismatches, 40)
    assert saved.diagnostics[0].place.line == clean.diagnostics[0].place.line


@pytest.mark.parametrize(
    ("module", "expected"),
    [
        (GOOD, []),
        (GOOD.replace("input en,", "input en, input spare,"), ["changes the ports (adds spare)"]),
        (GOOD.replace("[3:0] q", "[3:0] q = 0"), ["adds initial values, which an ASIC does not have"]),
        (GOOD.replace(HEADER, f"{HEADER}\nreg held; always @* if (en) held = rst;"), ["adds a latch"]),
    ],
)
def test_caveats(tmp_path, module, expected):
    assert caveats(judge_of(counter(tmp_path)).project, module) == expected


@pytest.mark.parametrize(
    ("mine", "theirs", "expected"),
    [
        ("// Ask about the wrap.", "", "removes a comment of yours"),
        ("`ifdef FORMAL\nwire formal;\n`endif", "", "removes an `ifdef of yours"),
        ("always @* assume (!rst || !en);", "", "removes an assertion of yours"),
        ("", "// synopsys translate_off\nwire hidden;\n// synopsys translate_on", "has new code under `translate_off`"),
    ],
)
def test_a_proposal_says_what_it_takes_away(tmp_path, mine, theirs, expected):
    own, proposed = (GOOD.replace("endmodule", f"{line}\nendmodule") for line in (mine, theirs))
    project = judge_of(counter(tmp_path, own)).project
    [caveat] = caveats(project, proposed)
    assert caveat.startswith(expected) and caveats(project, own) == []


def test_a_program_that_icarus_cannot_load_is_no_mismatch(tmp_path):
    design = """module inv (input a, output logic y);
        function automatic [3:0] count(input v); count = count + v; endfunction
        always_comb y = count(a);
    endmodule"""
    verdict = judge_of(write(tmp_path, {"inv.sv": design, "inv_tb.sv": bench()})).check()
    # Some versions of Icarus run it, and give X.
    refused = "Program not runnable" in verdict.simulator_output
    assert verdict.status == ("compile-error" if refused else "mismatch")
    assert ("cannot run it" in verdict.diagnostics[0].message) == refused


def test_a_module_beside_the_design_may_hold_the_only_assertion(tmp_path):
    watcher = "module opposite (input a, y, output z); assign z = a; always @(a) #0.1 assert (y === !a); endmodule"
    testbench = """`timescale 1ns/1ps
        module inv_tb; reg a = 0; wire y; inv dut (a, y); opposite other (a, y, );
        initial begin repeat (4) #1 a = !a; #1 $finish; end endmodule"""
    judge = judge_of(write(tmp_path, {"inv.sv": INVERTER, "opposite.sv": watcher, "inv_tb.sv": testbench}))
    assert judge.check().passed and judge.verdict(INVERTER.replace("~a", "a")).status == "mismatch"


def test_a_missing_header_is_named_as_it_was_written(tmp_path):
    project = judge_of(counter(tmp_path)).project
    said = stage(project, project.files(), 12).translate("Include file autochip-nowhere/gone.vh not found")
    assert said == "Include file gone.vh not found"
