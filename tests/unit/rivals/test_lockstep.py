"""Screening variants beside a fix under one testbench says what the judge says, on real Icarus."""

import pytest
from support.projects import GOOD, counter, judge_of, write
from support.weak_tests import COMPARE, COMPARE_TB, TIMER, TIMER_TB, comparator, timer

from autochip_lsp.rivals.lockstep import find_lockstep

pytestmark = pytest.mark.icarus
ENABLED = TIMER[TIMER.index("module") :].strip().replace("else q", "else if (en) q")
GREATER = COMPARE[COMPARE.index("module") :].strip().replace("<", ">")


def test_it_agrees_with_the_judge_and_sees_what_is_driven(tmp_path):
    judge = judge_of(timer(tmp_path))
    variants = [ENABLED.replace("q + 1", new) for new in ("1", "q + 2", "q ^ 1", "q - 1", "4'bx", "q + missing")]
    lockstep = find_lockstep(judge, ENABLED)
    assert lockstep.passing(variants, None) == [judge.verdict(text).passed for text in variants]
    assert lockstep.passing(variants, None) == [True, False, True, False, False, False]
    assert lockstep.drive.rows == ((1, 0), (0, 1), (0, 0))


def test_a_difference_that_no_check_sees_passes(tmp_path):
    unchecked = TIMER_TB.replace("if (q !== 0) errors = errors + 1;", ";")
    judge = judge_of(write(tmp_path, {"timer.v": TIMER, "timer_tb.v": unchecked}))
    late = ENABLED.replace("q <= 0", "q <= 5").replace("q + 1", "1")
    assert find_lockstep(judge, ENABLED).passing([late], None) == [True]


@pytest.mark.parametrize(
    "body",
    [
        "wire w = b == 9 ? ~w : 1'b0; assign y = w;",
        "reg r = 0; always @(r, b) if (b == 9) r <= ~r; assign y = r;",
        "assign a = 0; assign y = 0;",
    ],
)
def test_a_variant_that_hangs_or_drives_an_input_spoils_no_other(tmp_path, body):
    variants = [GREATER.replace("assign y = a > b;", body), GREATER.replace(">", ">=")]
    assert find_lockstep(judge_of(comparator(tmp_path)), GREATER).passing(variants, None) == [False, True]


@pytest.mark.parametrize("check", ["y > 1", "y !== 1 && a > 4", "(y & a[0]) !== 1"])
def test_a_check_that_allows_several_values_is_left_to_copies_of_the_testbench(tmp_path, check):
    path = write(tmp_path, {"cmp.v": COMPARE, "cmp_tb.v": COMPARE_TB.replace("y !== 1", check, 1)})
    assert find_lockstep(judge_of(path), GREATER) is None


def test_a_testbench_that_waits_for_the_design_is_left_to_copies(tmp_path):
    path = write(tmp_path, {"cmp.v": COMPARE, "cmp_tb.v": COMPARE_TB.replace("#4 clk", "wait (y); #4 clk", 1)})
    assert find_lockstep(judge_of(path), GREATER) is None


def test_a_reference_model_in_the_testbench_is_a_value_of_its_own(tmp_path):
    judge = judge_of(counter(tmp_path, GOOD))
    variants = [GOOD.replace("q + 4'd1", "4'd1 + q"), GOOD.replace("if (en) ", "")]
    assert find_lockstep(judge, GOOD).passing(variants, None) == [True, False]
