"""Neovim, from a pass, through an edit that breaks the test, to its undo."""

import shutil
from pathlib import Path

from support.neovim import with_plugin

EXAMPLE = Path(__file__).parents[3] / "examples" / "stopwatch"


def test_the_edit_that_breaks_the_test_is_marked_and_undone(neovim, icarus, folder):
    shutil.copytree(EXAMPLE, folder, dirs_exist_ok=True)
    digit = folder / "rtl" / "digit.v"
    digit.write_text(digit.read_text().replace("||", "&&"))
    neovim("history.lua", with_plugin())
    assert "// kept" in digit.read_text()
    assert "PASS" in icarus("sim/stopwatch_tb.v", "rtl/stopwatch.v", "rtl/prescaler.v", "rtl/digit.v")
