"""Small cocotb projects, and the environments that run them."""

import shutil
from pathlib import Path

from support.projects import BUMP, write

EXAMPLES = Path(__file__).parents[2] / "examples"
COCOTB_VERSIONS = ("1.9.2", "2.0.1", "2.1.0")
MAKEFILE = """VERILOG_SOURCES = $(PWD)/../src/bump.v
TOPLEVEL = bump
MODULE = test_bump
include $(shell cocotb-config --makefiles)/Makefile.sim
"""
WRONG_BUMP = BUMP.replace("4'd1", "4'd2")


def cocotb_test(body="assert dut.y.value == 4", head=""):
    """A test module that drives 3 and then runs `body`, which starts on line 9."""
    lines = "\n".join(f"    {line}" for line in body.splitlines())
    return f"""import cocotb
from cocotb.triggers import Timer
{head}

@cocotb.test()
async def adds_one(dut):
    dut.a.value = 3
    await Timer(1, "ns")
{lines}
"""


def bump_project(folder, design=BUMP, test=None, makefile=MAKEFILE, **more):
    """Write the project, and return the design's path."""
    files = {"src/bump.v": design, "test/test_bump.py": test or cocotb_test(), "autochip.toml": ""}
    return write(folder, files | ({"test/Makefile": makefile} if makefile else {}) | more)


def example(name, folder):
    shutil.copytree(EXAMPLES / name, folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".*"))
    return folder.resolve()


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def errors(verdict):
    return [diagnostic for diagnostic in verdict.diagnostics if diagnostic.severity == "error"]
