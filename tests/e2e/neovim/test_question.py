"""In Neovim, a guess's question is shown with its waveform, and answered."""

from support.neovim import with_plugin
from support.weak_tests import timer


def test_the_question_is_asked_and_answered(neovim, icarus, folder):
    path = timer(folder)
    neovim("question.lua", with_plugin())
    assert "if (en) q <= q + 1;" in path.read_text() and "PASS" in icarus("timer_tb.v", "timer.v")
    assert "timer @(posedge clk): rst=1" in path.with_name("timer_tb.answers").read_text()
