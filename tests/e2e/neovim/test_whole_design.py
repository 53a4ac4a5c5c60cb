"""Neovim, from the top of a design of three files to a test that passes."""

import shutil
from pathlib import Path

from support.neovim import with_plugin

EXAMPLE = Path(__file__).parents[3] / "examples" / "stopwatch"


def test_the_fault_in_a_submodule_is_repaired_from_the_top(neovim, icarus, folder):
    shutil.copytree(EXAMPLE, folder, dirs_exist_ok=True)
    neovim("whole_design.lua", with_plugin())
    assert "PASS" in icarus("sim/stopwatch_tb.v", "rtl/stopwatch.v", "rtl/prescaler.v", "rtl/digit.v")
