"""Finding cocotb tests, with nothing run."""

import pytest
from support.flows import MAKEFILE, bump_project, cocotb_test
from support.projects import BUMP, WRAP, bench_of, write

from autochip_lsp.design import cocotb_tests
from autochip_lsp.design.target import open_project, open_tests
from autochip_lsp.design.workspace import Workspace
from autochip_lsp.errors import SetupError

WRAPPER = "module tb; reg [3:0] a; wire [3:0] y; wrap dut(a, y); initial $dumpvars; endmodule\n"
TEMPLATE = """SRC = $(PWD)/../src
FILES = bump.v \\
        wrap.v
VERILOG_SOURCES += $(addprefix $(SRC)/,$(FILES)) $(PWD)/tb.v  # not lost.v
COCOTB_TOPLEVEL = tb
COCOTB_TEST_MODULES = test_bump
include ../common.mk
"""
COMMON = "include $(shell cocotb-config --makefiles)/Makefile.sim\n"


@pytest.fixture
def chip(tmp_path):
    more = {"src/wrap.v": WRAP, "test/tb.v": WRAPPER, "common.mk": COMMON}
    return bump_project(tmp_path, makefile=TEMPLATE.replace("\n", "\r\n"), **more).parents[1]


@pytest.mark.parametrize("start", ["src/bump.v", "src/wrap.v", "test/tb.v", "test/Makefile", "test/test_bump.py"])
def test_each_file_leads_to_the_same_test(chip, start):
    project = open_project(chip / start, Workspace())
    assert (project.cocotb.entry, project.cocotb.root) == (chip / "test/Makefile", chip)
    assert (sorted(project.under_test), project.bench_modules) == (["bump", "wrap"], {"tb"})


def test_no_other_makefile_is_evaluated_where_one_is_beside_the_top(chip, monkeypatch):
    write(chip, {"other/Makefile": MAKEFILE})
    read, makefile = [], cocotb_tests.Makefile
    monkeypatch.setattr(cocotb_tests, "Makefile", lambda path, given: read.append(path) or makefile(path, given))
    assert open_project(chip / "src/bump.v", Workspace()).cocotb.entry == chip / "test/Makefile"
    assert read == [chip / "test/Makefile"]


def test_a_folder_lists_it_once(chip):
    assert [project.cocotb.entry for project in open_tests(chip, Workspace())] == [chip / "test/Makefile"]


def test_a_changed_test_is_another_snapshot(chip):
    before = open_project(chip / "src/bump.v", Workspace())
    write(chip, {"test/test_bump.py": cocotb_test("assert dut.y.value == 12")})
    assert chip / "test/test_bump.py" in before.watched
    assert open_project(chip / "src/bump.v", Workspace()).digest() != before.digest()


@pytest.mark.parametrize(("bench", "by_cocotb"), [(bench_of("bump"), False), (WRAPPER.replace("wrap", "bump"), True)])
def test_a_verilog_testbench_comes_first_if_it_checks_anything(tmp_path, bench, by_cocotb):
    path = bump_project(tmp_path, **{"src/bump_tb.v": bench})
    assert bool(open_project(path, Workspace()).cocotb) == by_cocotb


def test_another_labs_test_is_not_taken(tmp_path):
    bump_project(tmp_path / "lab1")
    (tmp_path / "lab1/autochip.toml").rename(tmp_path / "autochip.toml")
    assert open_project(write(tmp_path, {"lab2/src/bump.v": BUMP}), Workspace()).cocotb is None


def test_a_named_module_replaces_the_makefiles(tmp_path):
    path = bump_project(
        tmp_path, f"// @testbench ../test/other.py\n{BUMP}", None, MAKEFILE, **{"test/other.py": cocotb_test()}
    )
    test = open_project(path, Workspace()).cocotb
    assert (test.entry.name, test.module) == ("Makefile", "other")


def test_python_that_is_no_test_names_the_cure(tmp_path):
    with pytest.raises(SetupError, match="--command"):
        open_project(write(tmp_path, {"notes.py": "print(1)\n"}), Workspace())


BY_TARGET = """RUN = vvp -M $$(cocotb-config --lib-dir) -m libcocotbvpi_icarus sim.vvp
all: test_wrap test_bump
test_wrap:
\tiverilog -o sim.vvp -s dump -s wrap src/wrap.v src/bump.v
\tMODULE=test.test_wrap $(RUN)
test_bump:
\tiverilog -o sim.vvp -s bump src/bump.v
\tMODULE=test.test_bump $(RUN)
"""
BY_PATTERN = """test_%:
\t$(MAKE) -f $(shell cocotb-config --makefiles)/Makefile.sim TOPLEVEL=$* MODULE=test_$* VERILOG_SOURCES="src/*.v"
"""


@pytest.mark.parametrize("makefile", [BY_TARGET, BY_PATTERN])
def test_a_makefile_with_a_target_for_each_test(tmp_path, makefile):
    more = {"Makefile": makefile, "src/wrap.v": WRAP, "test/test_wrap.py": cocotb_test()}
    path = bump_project(tmp_path, makefile=None, **more)
    tests = [project.cocotb for project in open_tests(tmp_path, Workspace())]
    assert [(test.goal, test.top, test.named.name) for test in tests] == [
        ("test_bump", "bump", "test_bump.py"),
        ("test_wrap", "wrap", "test_wrap.py"),
    ]
    for named in ({}, {"testbench": [tmp_path / "Makefile"]}):
        assert open_project(path, Workspace(), named=named).cocotb.goal == "test_bump"
