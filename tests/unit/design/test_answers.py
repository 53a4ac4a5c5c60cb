"""The file of answers beside a testbench."""

import pytest
from support.projects import counter, project_of

from autochip_lsp.design.answers import HEADING, keep_answers, read_answer, read_answers


@pytest.mark.parametrize(
    "line",
    [
        "alu: op=3 a=5 b=0x10000 -> y=5",
        "alu: a=5 -> y!=0,1",
        "counter @(posedge clk): rst=1 en=0; rst=0 en=1 *3; en=0 -> q=3 before the edge",
        "lfsr @(negedge a, posedge b): *7 -> q=3",
    ],
)
def test_an_answer_reads_back_as_written(line):
    assert str(read_answer(line)) == line


def test_inputs_hold_their_values():
    assert read_answer("m @(posedge c): r=1; r=0 d=2 *2; d=3 -> q=1").vector.rows == ((1, 0), (0, 2), (0, 2), (0, 3))


@pytest.mark.parametrize(
    "line",
    ["y=1", "m: a=five -> y=1", "m: a=1 -> y=1,2", "m @(clk): a=1 -> y=1", "m: a=1 *999999 -> y=1", "m: $a -> y=1"],
)
def test_a_bad_line_is_named(tmp_path, line):
    answers, [problem] = read_answers(tmp_path, f"m: a=1 -> y=1 # fine\n{line}\n")
    assert len(answers) == 1 and problem.place.line == 2 and "delete the line" in problem.message


def test_a_later_version_is_refused(tmp_path):
    assert "later AutoChip" in read_answers(tmp_path, HEADING.replace("1", "2"))[1][0].message


def test_keeping_adds_to_the_file_as_it_was_saved(tmp_path):
    path = counter(tmp_path)
    before, kept = project_of(path), tmp_path / "counter_tb.answers"
    kept.write_bytes(b"\xef\xbb\xbf# mine\r\ncounter: en=1 -> q=1")
    keep_answers(before.answers_file, [read_answer("counter: en=1 -> q=1"), read_answer("counter: en=0 -> q=0")])
    assert kept.read_bytes() == b"\xef\xbb\xbf# mine\r\ncounter: en=1 -> q=1\r\ncounter: en=0 -> q=0\r\n"
    after = project_of(path)
    assert len(after.answers) == 2 and after.digest() != before.digest() and kept in before.watched
