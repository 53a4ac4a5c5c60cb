"""The tree search, through the real SDKs against a loopback server."""

import asyncio
import json
import threading

import pytest
from support.projects import BAD, GOOD, HEADER, HOPELESS, SPEC, TESTBENCH, counter, fenced, project_of, write
from support.provider_stub import Fault, Held, ProviderStub, Text

from autochip_lsp.design.selection import select_lines
from autochip_lsp.errors import SetupError
from autochip_lsp.judge import Judge
from autochip_lsp.models import ladder
from autochip_lsp.search import events
from autochip_lsp.search.engine import Options, Search
from autochip_lsp.search.run_log import Record, runs_in
from autochip_lsp.settings import load

MINI, STRONG = "gpt-4o-mini", "gpt-4o"


def wraps_at(top):
    """The higher `top`, the fewer mismatches."""
    return GOOD.replace("q + 4'd1", f"q == 4'd{top} ? 4'd{top} : q + 4'd1")


@pytest.fixture
def stub(monkeypatch):
    with ProviderStub(fenced(GOOD)) as stub:
        for name, value in stub.openai_env.items():
            monkeypatch.setenv(name, value)
        yield stub


async def search(path, options=None, listener=lambda _: None, **flags):
    settings = load(None, flags={"candidates": 1, "repair_seconds": 0} | flags)
    project, rungs = project_of(path), ladder(settings)
    record = Record(project, settings)
    try:
        return record.complete(await Search(Judge(project, settings), rungs, options, [record, listener]).run())
    finally:
        for rung in rungs:
            await rung.model.aclose()


def replies(*modules):
    return [fenced(module) for module in modules]


def models(stub):
    return [request.model for request in stub.requests]


async def test_a_module_that_passes_costs_nothing_unless_forced(tmp_path, stub):
    path = counter(tmp_path, GOOD)
    outcome = await search(path)
    assert (outcome.stop_reason, outcome.proposal, outcome.run_dir, stub.requests) == ("passed", None, None, [])
    stub.script = fenced(GOOD.replace("q + 4'd1", "4'd1 + q"))
    assert "4'd1 + q" in (await search(path, Options(force=True))).source


async def test_the_first_pass_cancels_the_rest_and_their_cost_is_an_estimate(tmp_path, stub):
    everyone = threading.Event()

    def script(request):
        if request.number == 2:
            everyone.set()
        return Held(fenced(GOOD), until=everyone) if request.number == 0 else Fault.HANG

    stub.script = script
    outcome = await search(counter(tmp_path), candidates=3)
    await asyncio.to_thread(stub.wait_for_hangups, 2)
    assert (outcome.stop_reason, outcome.spending.queries, outcome.spending.estimated) == ("passed", 3, True)


async def test_the_parent_is_the_best_so_far_but_for_the_paper_the_rounds_best(tmp_path, stub):
    path = counter(tmp_path, HEADER)
    for preset, parent in (("default", wraps_at(14)), ("paper", wraps_at(3))):
        stub.requests.clear()
        stub.script = replies(wraps_at(14), wraps_at(3), wraps_at(2))
        outcome = await search(path, depth=2, preset=preset, model=f"openai:{MINI}")
        assert [role for role, _ in stub.requests[2].messages] == ["system", "user", "assistant", "user"]
        assert parent in stub.requests[2].messages[2][1]
        assert (outcome.stop_reason, outcome.proposal.module) == ("exhausted", wraps_at(14))
        assert outcome.title.startswith(f"best found: {outcome.verdict.mismatches} of 40 still mismatch, $0.0")


async def test_full_context_keeps_every_attempt(tmp_path, stub):
    stub.script = replies(wraps_at(2), wraps_at(3), GOOD)
    await search(counter(tmp_path, HEADER), context="full")
    assert len(stub.requests[2].messages) == 6


@pytest.mark.parametrize(
    ("flags", "tops", "asked"),
    [
        ({"depth": 2}, [2, 3, 4], [MINI, MINI, STRONG]),
        ({"depth": 9}, [2, 2, 1, 3, 4, 4], [MINI] * 3 + [STRONG] * 3),
        ({"depth": 4, "preset": "paper"}, [2] * 5, [MINI] * 4 + [STRONG]),
        ({"depth": 3, "model": f"openai:{MINI}"}, [2] * 4, [MINI] * 4),
        (
            {
                "depth": 3,
                "ladder": [
                    {"model": f"openai:{name}", "start_depth": at}
                    for name, at in ((MINI, 0), ("gpt-4.1", 1), (STRONG, -1))
                ],
            },
            [2, 3, 4, 5],
            [MINI, "gpt-4.1", "gpt-4.1", STRONG],
        ),
    ],
)
async def test_hand_off(tmp_path, stub, flags, tops, asked):
    stub.script = replies(*map(wraps_at, tops))
    await search(counter(tmp_path, HEADER), **flags)
    assert models(stub) == asked


async def test_the_model_hears_what_went_wrong_but_never_sees_the_testbench(tmp_path, stub):
    cheat = BAD.replace("endmodule", "initial $finish;\nendmodule")
    stub.script = ["No idea.", *replies(cheat, BAD), Text(fenced(GOOD)[:90], truncated=True), fenced(GOOD)]
    await search(counter(tmp_path), model=f"openai:{MINI}")
    prompts = [request.prompt for request in stub.requests]
    assert SPEC[3:-1] in prompts[0] and BAD in prompts[0] and "expected" in prompts[0]
    for prompt, told in zip(prompts[1:], ["no code", "ends the simulation", "repeated", "cut off"], strict=True):
        assert told in prompt
    assert not any(secret in prompt for prompt in prompts for secret in ("golden", "{3'd0, en}", "$random"))


async def test_a_compile_error_is_quoted_with_its_line(tmp_path, stub):
    stub.script = replies(GOOD.replace("(en)", "(enable)"), GOOD)
    await search(counter(tmp_path, HEADER))
    assert "at: else if (enable)" in stub.requests[1].messages[-1][1]


async def test_a_result_no_better_than_the_users_is_not_offered_unless_forced(tmp_path, stub):
    path, stub.script = counter(tmp_path, wraps_at(14)), fenced(HOPELESS)
    outcome = await search(path, depth=0)
    assert (outcome.proposal, outcome.source) == (None, path.read_text())
    assert (await search(path, Options(force=True), depth=0)).proposal.module == HOPELESS


@pytest.mark.parametrize("budget", [0, 0.001, 0.006, 0.05, 0.1])
async def test_no_request_could_take_the_run_past_its_budget(tmp_path, stub, budget):
    stub.script = lambda request: Text(fenced(wraps_at(2 + request.number % 12)), usage=(300, request.max_tokens))
    outcome = await search(counter(tmp_path, HEADER), budget=budget, candidates=5)
    assert outcome.spending.dollars <= budget and outcome.spending.queries == len(stub.requests)
    assert bool(stub.requests) == (budget > 0.003)
    assert (STRONG in models(stub)) == (budget >= 0.05)
    assert budget >= 0.05 or (outcome.stop_reason == "budget" and "Raise `budget`" in outcome.message)


async def test_an_unknown_price_shows_as_unknown_and_replies_are_still_bounded(tmp_path, stub):
    stub.script = fenced(wraps_at(3))
    outcome = await search(
        counter(tmp_path, HEADER), model="openai:nobody-knows", token_limit=10**6, candidates=2, depth=1
    )
    assert (len(stub.requests), outcome.as_json()["cost_usd"]) == (4, None)
    assert "cost unknown" in outcome.title


@pytest.mark.parametrize(
    "fault", [Fault.NULL_CONTENT, Fault.REFUSAL, Fault.CUT, Fault.CUT_MIDWAY, Fault.CONTEXT_OVERFLOW]
)
async def test_one_failed_request_does_not_lose_its_round(tmp_path, stub, fault):
    stub.script = [fault, fenced(wraps_at(3))]
    outcome = await search(counter(tmp_path, HEADER), candidates=2, depth=0)
    assert (outcome.stop_reason, outcome.proposal.module) == ("exhausted", wraps_at(3))


@pytest.mark.parametrize("fault", [Fault.BAD_KEY, Fault.NO_CREDIT, Fault.NOT_FOUND, Fault.REFUSAL])
async def test_a_fatal_fault_stops_at_once_and_keeps_the_best(tmp_path, stub, fault):
    stub.script = [fenced(wraps_at(3)), fault]
    outcome = await search(counter(tmp_path, HEADER), model=f"openai:{MINI}")
    assert (outcome.stop_reason, outcome.proposal.module, len(stub.requests)) == ("provider-error", wraps_at(3), 2)
    assert outcome.message


async def test_a_default_model_that_is_gone_has_a_successor(tmp_path, stub):
    stub.script = lambda request: Fault.RETIRED if request.model == MINI else fenced(GOOD)
    heard = []
    outcome = await search(counter(tmp_path), listener=heard.append)
    assert outcome.verdict.passed and models(stub) == [MINI, "gpt-6-luna"]
    assert any(isinstance(event, events.Notice) and "successor" in event.text for event in heard)


async def test_nothing_is_spent_on_a_broken_set_up(tmp_path, stub):
    outcome = await search(counter(tmp_path, testbench=TESTBENCH.replace("integer bad", "intger bad")))
    assert outcome.verdict.status == "testbench-error"
    with pytest.raises(SetupError, match="no spec"):
        await search(counter(tmp_path, module=HEADER, spec=""))
    assert not stub.requests


async def test_local_repair_comes_before_any_paid_request(tmp_path, stub):
    outcome = await search(
        counter(tmp_path, BAD.replace("output reg", "output").replace("q - ", "q + ")), repair_seconds=20
    )
    assert outcome.verdict.passed and not stub.requests


@pytest.mark.parametrize(("cycles", "weak"), [(1, True), (40, False)])
async def test_a_proposal_that_rests_on_a_weak_testbench_says_so(tmp_path, stub, monkeypatch, cycles, weak):
    monkeypatch.setattr("autochip_lsp.search.proposal._WEIGHING_SECONDS", 60)
    monkeypatch.setattr("autochip_lsp.search.proposal._SHORT_SECONDS", 60)
    fixed = TESTBENCH.replace("($random & 3)", "seen % 3").replace("(40)", f"({cycles})")
    outcome = await search(counter(tmp_path, HEADER, fixed), Options(weigh=True))
    assert any("weak testbench" in caveat for caveat in outcome.caveats) == weak


async def test_the_record_is_written_as_the_run_goes(tmp_path, stub):
    path, seen = counter(tmp_path, HEADER), []

    def look(event):
        if isinstance(event, events.RoundStarted) and event.depth == 1:
            seen.append(json.loads((runs_in(tmp_path)[0] / "run.json").read_text()))

    stub.script = replies(wraps_at(3), GOOD)
    outcome = await search(path, listener=look)
    (paid,) = seen[0]["candidates"]
    assert (seen[0]["version"], seen[0]["outcome"], paid["status"]) == (1, None, "mismatch") and paid["cost_usd"] > 0
    folder = outcome.run_dir / "iter0" / "response0"
    assert (folder / "reply.txt").read_text() == fenced(wraps_at(3))
    assert (folder / "module.sv").read_text() == wraps_at(3)
    assert "Mismatches" in (folder / "simulator.log").read_text() and SPEC[3:-1] in (folder / "prompt.json").read_text()
    assert (tmp_path / ".autochip" / ".gitignore").read_text() == "*\n"


async def test_old_runs_are_pruned_only_by_a_setting(tmp_path, stub):
    path = counter(tmp_path)
    runs = [(await search(path)).run_dir for _ in range(3)]
    assert runs_in(tmp_path) == runs
    newest = (await search(path, keep_runs=2)).run_dir
    assert runs_in(tmp_path) == [runs[-1], newest]


def large_design(folder):
    """2,000 lines in three files, with one lane of 330 that subtracts where it should add."""
    lanes = "".join(
        f"    // Lane {n}.\n    reg [15:0] lane{n};\n    always @(posedge clk) begin\n"
        f"        lane{n} <= {f'lane{n - 1}' if n else 'first'} {'-' if n == 200 else '+'} `STEP;\n    end\n\n"
        for n in range(332)
    )
    head = '`include "step.vh"\n// Each lane adds STEP to the one before.\nmodule chain (input clk, input [15:0] a, output [15:0] y);\n'
    testbench = """module tb; reg clk = 0; reg [15:0] a; wire [15:0] y; integer n, bad = 0; chain dut (clk, a, y);
        initial begin
            for (n = 0; n < 3; n = n + 1) begin a = n * 99; repeat (680) #1 clk = ~clk; if (y !== a + 996) bad = bad + 1; end
            $display("Errors: %0d", bad);
        end endmodule"""
    design = f"{head}    wire [15:0] first;\n    feed f (a, first);\n{lanes}    assign y = lane331;\nendmodule\n"
    feed = "module feed (input [15:0] a, output [15:0] y); assign y = a; endmodule"
    return write(
        folder, {"chain.v": design, "chain_tb.v": testbench, "feed.v": feed, "step.vh": "`define STEP 16'd3\n"}
    )


@pytest.mark.parametrize("by", ["model", "local repair"])
async def test_a_selection_of_a_large_module_is_repaired_and_every_other_byte_stays(tmp_path, stub, by):
    path = large_design(tmp_path)
    text = path.read_text()
    line = text[: text.index("lane200 <=")].count("\n") + 1
    stub.script = "```verilog\nlane200 <= lane199 + `STEP;\n```"
    flags = {} if by == "model" else {"no_model": True, "repair_seconds": 60}
    outcome = await search(path, Options(selection=select_lines(project_of(path).design, line, line)), **flags)
    assert text.count("\n") > 1990
    assert outcome.verdict.passed and outcome.source == text.replace("lane199 - ", "lane199 + ")
    if by == "model":
        prompt = stub.requests[0].prompt
        assert len(prompt) < len(text) / 5 and "reg [15:0] lane199;" in prompt and "always @(posedge clk)" in prompt


async def test_a_reply_that_strays_outside_the_selection_is_not_taken(tmp_path, stub):
    path = counter(tmp_path)
    selection = select_lines(project_of(path).design, 4, 4)
    assert (await search(path, Options(selection=selection), depth=0)).proposal is None


async def test_a_module_too_large_for_a_reply_gets_advice_before_any_spending(tmp_path, stub):
    with pytest.raises(SetupError, match="--lines"):
        await search(large_design(tmp_path), reply_tokens=2000)
    assert not stub.requests
