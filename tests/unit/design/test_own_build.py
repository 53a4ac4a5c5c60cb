"""Compiling a testbench with the list or the command that the project itself has for it."""

import pytest
from support.projects import BUMP, WRAP, bench_of, write

from autochip_lsp.design.target import open_project
from autochip_lsp.design.workspace import Workspace
from autochip_lsp.judge import Judge
from autochip_lsp.settings import Settings

BY_MACRO = BUMP.replace("4'd1", "`ifdef WIDE 4'd2 `else 4'd1 `endif")
FILES = {"rtl/bump.v": BY_MACRO, "tb/bump_tb.v": bench_of("bump"), "autochip.toml": ""}


def project_with(folder, files, start="rtl/bump.v"):
    write(folder, FILES | files)
    return open_project(folder / start, Workspace())


def notes(project, code):
    return " ".join(note.message for note in project.notes if note.code == code)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("Makefile", "sim:\n\tiverilog -DWIDE -o sim tb/bump_tb.v rtl/bump.v\n"),
        ("Makefile", "CC = iverilog\nF := -Wall\nF += -D WIDE\nS = $(wildcard rtl/*.v)\nx: tb/bump_tb.v $(S)\n\t@$(CC) $(F) -o $@ $^\n"),
        ("Makefile", "%.vvp: tb/%_tb.v rtl/%.v\n\t$(IVERILOG) $(addprefix -D,WIDE) -s $*_tb -o $@ \\\n\t  $^\n"),
        ("Makefile", "M ?= a\nifeq ($(M),b)\nF = -DNO\nelse ifeq ($(M), a)\nF = -DWIDE\nelse\nF = -DNO\nendif\nx:\n\tcd tb && iverilog $(F) *.v\n"),
        ("Makefile", "T = bump\ndefine run\niverilog -D$(2) tb/$(1)_tb.v\nendef\nx:\n\t$(call run,$(T),$(subst A,WIDE,A))\n"),
        ("Makefile", "x:\n\tfor t in tb/*.v; do iverilog -DWIDE $$t rtl/*.v || exit 1; done\n"),
        ("tb/run.sh", '#!/bin/bash\nset -e\nFLAGS="-g2012 -DWIDE"\niverilog $FLAGS bump_tb.v ../rtl/*.v 2>&1 | tee log\n'),
        ("scripts/run.sh", 'R="$(cd "$(dirname "$0")/.." && pwd)"\ncd "$R/tb"\nS=(\n "$R/rtl/bump.v"\n)\niverilog -DWIDE "$1.v" "${S[@]}"\n'),
        ("scripts/run.sh", "if iverilog -DWIDE tb/bump_tb.v rtl/bump.v; then vvp a.out; fi\n"),
        ("tb/run.bat", "@echo off\r\nset F=-DWIDE -Wall\r\nC:\\iverilog\\bin\\iverilog.exe %F% ^\r\n bump_tb.v ..\\rtl\\bump.v\r\n"),
        ("README.md", "It's run so:\n```\n$ iverilog -DWIDE tb/bump_tb.v rtl/bump.v && vvp a.out\n```\n"),
        ("tb/all.f", "\ufeff+define+WIDE\n-l sim.log\n${PRJ}/rtl/bump.v\n$(PRJ)/tb/bump_tb.v\n"),
        ("tb/all.f", "+define+WIDE\n../rtl/gone.v\nbump_tb.v\n"),
        ("rtl/rtl.f", "+define+WIDE\nbump.v\n"),
    ],
)  # fmt: skip
@pytest.mark.parametrize("start", ["rtl/bump.v", "tb/bump_tb.v"])
def test_a_macro_of_the_own_build_is_defined(tmp_path, name, text, start):
    project = project_with(tmp_path, {name: text}, start)
    assert (project.defines, project.problems) == ({"WIDE": "1"}, ())
    assert name in notes(project, "chosen-list")
    assert tmp_path / name in project.watched
    assert ("gone.v" in notes(project, "option-not-honoured")) == ("gone.v" in text)


@pytest.mark.parametrize(
    "text",
    [
        "ifdef DEBUG\nF += -DWIDE\nendif\nx:\n\tiverilog $(F) tb/bump_tb.v rtl/bump.v\n",
        "x:\n\t# iverilog -DWIDE tb/bump_tb.v rtl/bump.v\n",
        "x:\n\tiverilog -DWIDE $(MORE) tb/other_tb.v rtl/bump.v\n",
        "x:\n\tiverilog -DWIDE -s other_tb tb/*.v rtl/bump.v\n",
        "x:\n\tiverilog -DWIDE -t null tb/bump_tb.v rtl/bump.v\n",
        "gates:\n\tiverilog -DWIDE tb/bump_tb.v bump_synth.v\n",
        "A = $(B)$(B)\nB = $(A)$(A)\nx:\n\tiverilog $(A) $(shell touch ran) $(\n",
    ],
)
def test_a_command_for_something_else_is_not_taken(tmp_path, text):
    assert not project_with(tmp_path, {"Makefile": text, "tb/other_tb.v": bench_of("bump", "other_tb")}).defines
    assert not (tmp_path / "ran").exists()


def test_the_first_of_several_commands_is_taken_and_the_rest_are_named(tmp_path):
    line = "iverilog -DSTEP={} -DSEED=$RANDOM tb/bump_tb.v rtl/bump.v\n"
    project = project_with(tmp_path, {"run.sh": line.format(1) + line.format(2)})
    assert project.defines == {"STEP": "1"}
    assert "Other options are also used" in notes(project, "chosen-list")
    assert "`-DSEED=$RANDOM`" in notes(project, "option-not-honoured")


def test_the_run_gives_plusargs_and_the_folder_of_the_data(tmp_path):
    bench = """module bump_tb; reg [3:0] m [0:1]; reg [8*20:1] name; wire [3:0] y; bump dut(m[0], y);
    initial begin if ($value$plusargs("MEM=%s", name)) $readmemh(name, m);
    #1 if (y === m[1] && m[1] === 4) $display("PASS"); else $display("FAIL"); $finish; end endmodule"""
    make = "run: x.vvp\n\tcd work && vvp -n ../x.vvp +MEM=a.hex\nx.vvp:\n\tiverilog -o $@ tb/bump_tb.v rtl/bump.v\n"
    project = project_with(
        tmp_path, {"tb/bump_tb.v": bench, "Makefile": make, "work/a.hex": "3\n4\n", "tb/a.hex": "3\n5\n"}
    )
    assert Judge(project, Settings()).check().passed


@pytest.mark.parametrize(
    ("order", "status"), [("tb/bump_tb.v rtl/bump.v", "mismatch"), ("rtl/bump.v tb/bump_tb.v", "pass")]
)
def test_the_order_of_the_files_decides_what_an_ifdef_sees(tmp_path, order, status):
    project = project_with(
        tmp_path, {"tb/bump_tb.v": "`define WIDE\n" + bench_of("bump"), "run.sh": f"iverilog {order}"}
    )
    assert Judge(project, Settings()).check().status == status


def test_a_listed_checker_that_nothing_instantiates_runs(tmp_path):
    checker = 'module watch; always @(bump_tb.y) if (bump_tb.y === 4) $error("too large"); endmodule'
    project = project_with(tmp_path, {"tb/watch.v": checker, "run.sh": "iverilog tb/*.v rtl/*.v"})
    assert project.tops == ("bump_tb", "watch")


def test_a_library_folder_comes_before_a_neighbour(tmp_path):
    files = {
        "rtl/wrap.v": WRAP,
        "tb/wrap_tb.v": bench_of("wrap"),
        "lib/bump.v": BUMP,
        "all.f": "-y lib\ntb/wrap_tb.v\nrtl/wrap.v",
    }
    assert project_with(tmp_path, files, "rtl/wrap.v").units["bump"].path == tmp_path / "lib/bump.v"


def test_a_cycle_in_a_list_that_was_found_is_an_error(tmp_path):
    project = project_with(tmp_path, {"a.f": "-f b.f\ntb/bump_tb.v\n", "b.f": "-f a.f"})
    assert [problem.code for problem in project.problems] == ["recursive-list"]
