"""From a first passing fix to the one that is offered, and from an answer to the next, on real Icarus."""

from functools import partial

import pytest
from support.projects import BAD, GOOD, SPEC, counter, judge_of, write
from support.weak_tests import COMPARE, COMPARE_TB, TIMER, comparator, directed, timer

from autochip_lsp.cancel import Cancel, Cancelled
from autochip_lsp.design.answers import keep_answers, read_answer
from autochip_lsp.errors import SetupError
from autochip_lsp.explain import explain
from autochip_lsp.judge import Judge, playback
from autochip_lsp.judge.reseed import confirm
from autochip_lsp.results.rivals import QuestionInfo
from autochip_lsp.rivals import Fix, PoolReach, pool, settle, weigh
from autochip_lsp.rivals.answering import contradiction, read_reply, with_answers

pytestmark = pytest.mark.icarus
PATIENCE = 60


def chosen(path, text, changed=None, author="local", **options):
    judge, patch = judge_of(path), {changed or path: text}
    fixed = judge.patched(patch)
    fix = Fix(patch, judge.verdict_of(patch), (), author, confirm(fixed, fixed.project.design.module))
    assert fix.verdict.passed
    return weigh(judge, [fix], None, PoolReach(**{"seconds": PATIENCE} | options))


def replied(choice, reply):
    return read_reply(QuestionInfo.of(choice.question), reply)


def answered(path, choice, answer):
    judge = judge_of(path)
    stricter = Judge(with_answers(judge.snapshot, [answer]), judge.settings)
    return settle(stricter, [choice.best, *choice.alternatives], None, PoolReach(PATIENCE))


def text_of(fix):
    return "".join(fix.patch.values())


@pytest.fixture
def tie(tmp_path):
    return chosen(comparator(tmp_path), COMPARE.replace("<", ">"))


def test_two_fixes_that_pass_make_a_guess_and_a_question(tie):
    assert tie.confidence == "guess" and tie.qualified("passes").startswith("passes, but so do")
    assert "a >= b" in text_of(tie.alternatives[0]) and all(fix.verdict.passed for fix in tie.alternatives)
    assert tie.question.text == "In `cmp`, with a=0 and b=0, should `y` be 0 or 1?"
    assert [option.label for option in tie.question.options] == ["0", "1", "neither"]


def test_the_answer_picks_the_fix(tie, tmp_path):
    after = answered(comparator(tmp_path), tie, replied(tie, "1"))
    assert "a >= b" in text_of(after.best) and after.confidence == "likely"


def test_an_answer_that_contradicts_the_testbench_is_pointed_out(tie, tmp_path):
    said = partial(contradiction, judge_of(comparator(tmp_path)), tie.best.patch, cancel=None)
    assert "contradicts the testbench, which drives the same inputs at time 10" in said(
        read_answer("cmp: a=2 b=9 -> y=1")
    )
    assert "no other value" in said(replied(tie, "neither")) and not said(replied(tie, "1"))
    for reply in ("perhaps", "2"):
        with pytest.raises(SetupError, match=r"no answer|does not fit"):
            replied(tie, reply)


def test_a_kept_answer_makes_the_test_stronger(tmp_path):
    path = comparator(tmp_path)
    path.write_text(COMPARE.replace("<", ">"))
    keep_answers(judge_of(path).project.answers_file, [read_answer("cmp: a=5 b=5 -> y=1")])
    judge = judge_of(path)
    verdict = judge.check()
    assert verdict.status == "mismatch" and verdict.diagnostics[0].place.file.name == "cmp_tb.answers"
    assert explain(judge, None, verdict).failures[0].suspects[0].place.line == 3
    assert judge.verdict(judge.project.design.module.replace(">", ">=")).passed


@pytest.mark.parametrize(
    ("line", "said"),
    [("cmp: c=1 -> y=1", "no input"), ("cmp: a=16 -> y=1", "does not fit"), ("other: a=1 -> y=1", "does not reach")],
)
def test_an_answer_that_does_not_fit_the_design_is_named(tmp_path, line, said):
    path = write(tmp_path, {"cmp.v": COMPARE.replace("<", ">"), "cmp_tb.v": COMPARE_TB, "cmp_tb.answers": f"\n{line}"})
    verdict = judge_of(path).check()
    assert verdict.status == "testbench-error" and said in verdict.diagnostics[0].message
    assert verdict.diagnostics[0].place.line == 2


def test_a_fix_that_uses_the_unused_input_wins_and_the_question_has_a_waveform(tmp_path):
    choice = chosen(timer(tmp_path), TIMER.replace("q + 1", "1"))
    assert "if (en) q <= q + 1" in text_of(choice.best) and "uses `en`, which nothing read" in choice.best.reasons
    alone = chosen(timer(tmp_path), TIMER.replace("q + 1", "1"), seconds=0)
    assert alone.confidence == "guess" and "bypasses logic: `q` no longer depends on `q`" in alone.best.doubts
    rows = choice.question.waveform.splitlines()
    assert [row.split()[0] for row in rows] == ["cycle", "rst", "en", "q"] and rows[-1].endswith("?")
    assert len(read_answer(choice.question.options[0].answer).vector.rows) <= 3


def test_neither_steers_the_search_on(tmp_path):
    design = "module k (input [3:0] a, output [3:0] y);\n  assign y = a & 4'd4;\nendmodule\n"
    path = write(tmp_path, {"k.v": design, "k_tb.v": directed("k", [("a", 4)], ("y", 4), [(2, 6), (1, 5)])})
    choice = chosen(path, design.replace("&", "|"), seconds=0)
    assert not choice.alternatives
    after = answered(path, choice, read_answer("k: a=4 -> y!=4"))
    assert "a ^ 4'd4" in text_of(after.best)


def test_a_fix_in_a_submodule_is_asked_about_there_with_its_parameters(tmp_path):
    inner = COMPARE.replace("cmp (", "inner #(parameter W = 1) (").replace("[3:0]", "[W-1:0]")
    top = "module cmp (input [3:0] a, input [3:0] b, output y);\n  inner #(4) u (a, b, y);\nendmodule\n"
    path = write(tmp_path, {"cmp.v": top, "cmp_tb.v": COMPARE_TB, "inner.v": inner})
    choice = chosen(path, inner.replace("<", ">"), path.with_name("inner.v"), anywhere=False)
    assert choice.question.text.startswith("In `inner`") and choice.comparison.subject.inputs[0].width == 4
    assert "a >= b" in answered(path, choice, replied(choice, "1")).best.patch[path.with_name("inner.v")]


def test_a_rival_that_the_caller_refuses_is_not_offered(tmp_path):
    choice = chosen(comparator(tmp_path), COMPARE.replace("<", ">"), allowed=lambda patch: False)
    assert not choice.alternatives and "a > b" in text_of(choice.best)


@pytest.mark.parametrize("author", ["local", "openai:gpt-4o"])
def test_a_pass_on_fresh_stimulus_is_likely(tmp_path, author):
    choice = chosen(counter(tmp_path, BAD), f"{SPEC}{GOOD}\n", author=author)
    assert (choice.confidence, choice.alternatives, choice.question) == ("likely", (), None)


def test_a_proof_needs_no_rivals(tmp_path, tool):
    tool("yosys")
    good = COMPARE.replace("<", ">=")
    path = write(tmp_path, {"cmp.v": f"// @reference ref.v\n{COMPARE}", "ref.v": good})
    assert chosen(path, f"// @reference ref.v\n{good}").confidence == "proved"


def test_cancel_stops_it(tie, tmp_path):
    cancel = Cancel()
    cancel.set()
    with pytest.raises(Cancelled):
        weigh(judge_of(comparator(tmp_path)), [tie.best], cancel)


def test_a_fix_that_changes_a_port_is_a_guess(tmp_path):
    design = "module bump (input [3:0] a, output [3:0] y);\n  assign y = ~a;\nendmodule\n"
    path = write(tmp_path, {"bump.v": design, "bump_tb.v": directed("bump", [("a", 4)], ("y", 4), [(3, 4)])})
    assert chosen(path, design.replace("[3:0] y", "[2:0] y"), seconds=0).confidence == "guess"


PAIR = """module pair (input [3:0] a, input [3:0] b, input pick, output [3:0] y);
  wire [3:0] low = a | b;
  wire [3:0] high = a - b;
  assign y = pick ? high : low;
endmodule
"""
PAIR_TB = directed(
    "pair", [("a", 4), ("b", 4), ("pick", 1)], ("y", 4), [(6, 3, 0, 2), (12, 10, 0, 8), (5, 13, 0, 5), (7, 0, 1, 7)]
)


def test_an_answer_that_no_single_edit_meets_leads_to_a_second(tmp_path):
    path = write(tmp_path, {"pair.v": PAIR, "pair_tb.v": PAIR_TB})
    choice = chosen(path, PAIR.replace("|", "&"))
    assert "a - b" in text_of(choice.best)
    after = answered(path, choice, read_answer("pair: a=3 b=3 pick=1 -> y=6"))
    assert "a & b" in text_of(after.best) and "a + b" in text_of(after.best)


def test_a_design_that_never_ran_is_asked_about_where_the_test_does_not_look(tmp_path):
    compiling = PAIR.replace("|", "&")
    path = write(tmp_path, {"pair.v": compiling.replace("low;", "low"), "pair_tb.v": PAIR_TB})
    choice = chosen(path, compiling)
    assert choice.confidence == "guess" and text_of(choice.best) == compiling and not choice.alternatives
    assert any("first draft" in doubt for doubt in choice.best.doubts) and "pick=1" in choice.question.text


def test_a_design_that_never_ran_is_likely_under_a_test_that_lets_nothing_through(tmp_path):
    design = "module flip (input a, output y);\n  assign y = ~a;\nendmodule\n"
    bench = directed("flip", [("a", 1)], ("y", 1), [(0, 1), (1, 0), (0, 1), (1, 0)])
    path = write(tmp_path, {"flip.v": design.replace("~a;", "~a"), "flip_tb.v": bench})
    assert chosen(path, design).confidence == "likely"


def test_a_rival_whose_test_is_too_slow_still_counts_against_the_fix(tmp_path, monkeypatch):
    monkeypatch.setattr(pool, "_LEAST_PATIENCE", 0)
    monkeypatch.setattr(pool, "_PATIENCE", 0)
    choice = chosen(comparator(tmp_path), COMPARE.replace("<", ">"))
    assert (choice.confidence, choice.alternatives) == ("guess", ())


def test_rivals_are_found_among_the_local_variables_of_a_function(tmp_path):
    design = """module f (input [3:0] a, input [3:0] b, output [3:0] y);
  function [3:0] mix(input [3:0] p, input [3:0] q);
    mix = p - p;
  endfunction
  assign y = mix(a, b);
endmodule
"""
    bench = directed("f", [("a", 4), ("b", 4)], ("y", 4), [(3, 1, 2), (5, 1, 4), (9, 1, 8), (2, 1, 1)])
    choice = chosen(write(tmp_path, {"f.v": design, "f_tb.v": bench}), design.replace("p - p", "p - 1"))
    assert any("p - q" in text_of(fix) for fix in (choice.best, *choice.alternatives))


def test_playing_gives_up_after_a_few_that_hang(tmp_path, monkeypatch):
    monkeypatch.setattr(playback, "_WORK_SECONDS", 0.3)
    judge = judge_of(path := comparator(tmp_path))
    subject = playback.subject_of(judge.project, "cmp")
    hangs = {path: COMPARE.replace("endmodule", "integer i; initial #1 for (i = 0; i < 2; i = i) ; endmodule")}
    play = partial(playback.play, judge.project, judge.settings, subject, sequences=[[(1, 2)]])
    assert [bool(one) for one in play([hangs, {}])] == [False, True]
    assert play([hangs] * 3 + [{}]) == [None] * 4
