"""The work that a search leaves undone: prose, repeats and the rest of a lost simulation."""

import pytest
from support.projects import BAD, GOOD, HEADER, TESTBENCH, counter, fenced, project_of
from support.provider_stub import ProviderStub, Rambling

from autochip_lsp.judge import Judge
from autochip_lsp.models import Entry, Recording, Rung, ladder
from autochip_lsp.search import events
from autochip_lsp.search.engine import Options, Search
from autochip_lsp.settings import Settings

LONG = TESTBENCH.replace("repeat (40)", "repeat (20000)").replace("seen == 25", "0")


def wrong_from(cycle):
    """Right until so many clock cycles have passed, and unknown from then on."""
    body = f"""integer age = 0; reg [3:0] count;
        always @(posedge clk) begin age <= age + 1; count <= rst ? 4'd0 : count + en; end
        always @* q = age < {cycle} ? count : 4'bx;"""
    return f"{HEADER}\n{body}\nendmodule"


async def search(path, rungs, listener=lambda _: None, **settings):
    judge, seen = Judge(project_of(path), Settings(**{"repair_seconds": 0, "candidates": 1} | settings)), []
    try:
        outcome = await Search(judge, rungs, Options(raw_feedback=True), [seen.append, listener]).run()
    finally:
        for rung in rungs:
            await rung.model.aclose()
    return outcome, {event.candidate.id: event.candidate for event in seen if isinstance(event, events.Judged)}


def replayed(*rounds):
    entries = [Entry("t", "m", d, i, None, fenced(m)) for d, row in enumerate(rounds) for i, m in enumerate(row)]
    return [Rung(Recording(entries).model("t"), 0)]


def served(monkeypatch, stub, name="openai:gpt-4o"):
    for variable, value in stub.env.items():
        monkeypatch.setenv(variable, value)
    return ladder(Settings(model=name))


def stopped(candidate):
    return "stopped-early" in [diagnostic.code for diagnostic in candidate.verdict.diagnostics]


@pytest.mark.parametrize("name", ["openai:gpt-4o", "anthropic:claude-sonnet-5-5"])
async def test_a_passing_module_ends_the_stream_and_its_cost_is_an_estimate(tmp_path, monkeypatch, name):
    with ProviderStub(Rambling(fenced(GOOD))) as stub:
        outcome, _ = await search(counter(tmp_path, HEADER), served(monkeypatch, stub, name))
        stub.wait_for_hangups()
    assert outcome.verdict.passed and outcome.spending.estimated
    assert outcome.spending.output_tokens >= len(fenced(GOOD)) / 4


async def test_a_failing_module_is_heard_out_and_its_correction_counts(tmp_path, monkeypatch):
    reply, verdict = Rambling(fenced(BAD), "On second thoughts:\n" + fenced(GOOD)), Judge.verdict

    def then_go_on(*arguments):
        try:
            return verdict(*arguments)
        finally:
            reply.until.set()

    monkeypatch.setattr(Judge, "verdict", then_go_on)
    with ProviderStub(reply) as stub:
        outcome, _ = await search(counter(tmp_path, HEADER), served(monkeypatch, stub), depth=0)
    assert outcome.verdict.passed and not outcome.spending.estimated and not stub.hangups


async def test_under_the_paper_preset_a_repeat_shares_a_verdict_but_keeps_its_text(tmp_path):
    chatty = BAD.replace("endmodule", "// That is all.\nendmodule")
    _, judged = await search(counter(tmp_path, HEADER), replayed([chatty, BAD]), preset="paper", candidates=2, depth=0)
    first, second = judged["iter0/response0"], judged["iter0/response1"]
    assert first.verdict is second.verdict
    assert (first.module, second.module, first.repeats, second.repeats) == (chatty, BAD, None, None)


@pytest.mark.icarus
async def test_a_long_simulation_ends_once_it_is_behind_the_best(tmp_path):
    rounds = [wrong_from(8000)], [wrong_from(100), wrong_from(12_000)], [wrong_from(19_900)], [wrong_from(19_000)]
    outcome, judged = await search(counter(tmp_path, HEADER, LONG), replayed(*rounds), candidates=2, depth=3)
    assert [name for name, candidate in sorted(judged.items()) if stopped(candidate)] == [
        "iter1/response0",
        "iter3/response0",
    ]
    assert judged["iter1/response1"].verdict.samples == 20_000
    assert outcome.proposal.id == "iter2/response0"
    assert not any("@@" in candidate.verdict.simulator_output for candidate in judged.values())


async def test_a_count_that_is_cleared_later_stops_nothing(tmp_path):
    forgiving = LONG.replace("rst = 0;", "rst = 0; if (seen == 5000) bad = 0;")
    slow_start = wrong_from(0).replace("age < 0", "age > 4000")
    outcome, _ = await search(counter(tmp_path, HEADER, forgiving), replayed([wrong_from(8000)], [slow_start]), depth=1)
    assert outcome.verdict.passed


async def test_the_paper_preset_scores_every_simulation_in_full(tmp_path):
    rungs = replayed([wrong_from(8000)], [wrong_from(100)])
    _, judged = await search(counter(tmp_path, HEADER, LONG), rungs, preset="paper", depth=1)
    assert [candidate.verdict.samples for candidate in judged.values()] == [20_000, 20_000]
