"""A pass that follows a change to the test says so."""

from pathlib import Path

import pytest
from support.gates import FILES, WRONG_AND, bench, gate, gates
from support.projects import write

import autochip_lsp

TESTBENCH = "tb/gate_and_tb.v"
RIGHT_AND = {"rtl/gate_and.v": FILES["rtl/gate_and.v"]}


@pytest.fixture
def after(tmp_path):
    """Make the test fail. Then make changes, check, and return the result."""

    def check(*changes, path="rtl/gate_and.v"):
        for change in changes:
            write(tmp_path, change)
        return autochip_lsp.check(tmp_path / path)

    gates(tmp_path)
    assert not check(WRONG_AND)
    return check


def test_fixing_the_design_is_no_change(after):
    assert after(RIGHT_AND).testbench_change is None


def test_a_weakened_testbench_is_seen_each_time_and_from_each_side(after):
    result = after({TESTBENCH: bench("gate_and", "a | b")})
    change = result.testbench_change
    assert result.passed and [Path(file).name for file in change.files] == ["gate_and_tb.v"]
    assert change.earlier_passes is False and "still fails the earlier version" in result.summary
    assert after(path=TESTBENCH).testbench_change == change
    assert after(path=".").results[0].testbench_change == change
    assert after(RIGHT_AND, {TESTBENCH: FILES[TESTBENCH]}).testbench_change is None


def test_a_harmless_change_is_told_once(after):
    assert after(RIGHT_AND, {TESTBENCH: bench("gate_and", "b & a")}).testbench_change.earlier_passes is True
    assert after().testbench_change is None


def test_weakening_in_two_steps_is_seen(after):
    assert not after({TESTBENCH: bench("gate_and", "a")})
    assert after({"rtl/gate_and.v": gate("gate_and", "assign y = a;")}).testbench_change.earlier_passes is False


def test_naming_an_easier_testbench_is_seen(after):
    easy = {"tb/easy.v": bench("gate_and", "a | b").replace("gate_and_tb", "easy")}
    result = after(easy, {"rtl/gate_and.v": f"// @testbench ../tb/easy.v\n{WRONG_AND['rtl/gate_and.v']}"})
    assert result.passed and "directives in gate_and.v" in result.testbench_change.message


def test_a_weakened_testbench_under_another_name_is_seen(after, tmp_path):
    (tmp_path / TESTBENCH).unlink()
    result = after({"tb/easy.v": bench("gate_and", "a | b").replace("gate_and_tb", "easy")})
    assert result.passed and "gate_and_tb.v, which it last failed, is gone" in result.testbench_change.message
