"""`autochip bench` on small suites, with real Icarus and a loopback provider."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from support.projects import BAD, GOOD, HEADER, HOPELESS, SPEC, TESTBENCH, fenced, write
from support.provider_stub import Fault, ProviderStub, Text

from autochip_lsp.bench.folder import claimed
from autochip_lsp.cli.main import main
from autochip_lsp.models import read_replies

GPT = ("--model", "openai:gpt-4o")
PLAIN = ("--repair-seconds", "0", "--feedback", "raw")


@pytest.fixture
def suite(tmp_path, monkeypatch):
    """Three tasks, each with its name in its spec."""
    monkeypatch.chdir(tmp_path)
    for name in "abc":
        design = f"{SPEC}// Task {name}.\n{HEADER}\nendmodule\n"
        write(tmp_path / "suite", {f"{name}/{name}.v": design, f"{name}/counter_tb.v": TESTBENCH})
    return "suite"


@pytest.fixture
def stub(monkeypatch):
    with ProviderStub(learns_from_feedback) as stub:
        for name, value in stub.openai_env.items():
            monkeypatch.setenv(name, value)
        yield stub


@pytest.fixture
def bench(capsys):
    def run(*arguments, status=0):
        found = main(["bench", *map(str, arguments), "--json"])
        printed = capsys.readouterr()
        assert found == status, printed.err
        return json.loads(printed.out) | {"said": printed.err}

    return run


def learns_from_feedback(request):
    return fenced(GOOD if "Task a" in request.prompt or len(request.messages) > 2 else HOPELESS)


def recording(name, model, **rounds_by_task):
    lines = [
        {"task": f"{task}/{task}", "model": model, "depth": depth, "index": index, "text": fenced(module)}
        for task, rounds in rounds_by_task.items()
        for depth, row in enumerate(rounds)
        for index, module in enumerate(row)
    ]
    Path(name).write_text("".join(json.dumps(line) + "\n" for line in lines))
    return name


def results(folder, *without):
    lines = [json.loads(line) for line in Path(folder, "results.jsonl").read_text().splitlines()]
    return [{key: value for key, value in line.items() if key not in ("seconds", *without)} for line in lines]


def test_a_sweep_runs_every_arm_and_its_baseline_and_can_be_replayed(suite, stub, bench):
    found = bench(suite, *GPT, "-k", 1, "-d", "0,1", "--baselines", *PLAIN, "--out", "out")
    shapes = [(arm["candidates"], arm["depth"], arm["solved"], arm["queries"]) for arm in found["arms"]]
    assert shapes == [(1, 0, 1, 3), (1, 1, 3, 5), (2, 0, 1, 6)]
    assert found["arms"][1]["against_baseline"] == {"tasks": 3, "gained": 2, "lost": 0, "p": 0.5}
    assert found["paid_usd"] == pytest.approx(found["cost_usd"]) and not found["cost_estimated"]
    assert found["said"].index("can cost at most $0.50") < found["said"].index("[1/9]")
    assert all(Path("out", line["run_dir"], "run.json").is_file() for line in results("out"))
    assert "Against zero-shot" in Path("out/report.html").read_text("utf-8")
    assert len(Path("out/results.csv").read_text().splitlines()) == 1 + 9

    live = found["arms"][1]
    again = bench(suite, "--replies", f"out/replies/{live['id']}.jsonl", *PLAIN)
    same = ("solved", "queries", "input_tokens", "output_tokens", "cost_usd", "cost_estimated")
    assert [again[key] for key in same] == [live[key] for key in same]
    assert (again["paid_usd"], len(stub.requests)) == (0, 14)


def test_a_dry_run_shows_the_ceiling_and_sends_and_writes_nothing(suite, stub, bench):
    plan = bench(suite, "--ladder", "openai:gpt-4o-mini,openai:gpt-4o", "-k", "1,2", "-d", 2, "--dry-run", "--out", "o")
    assert (plan["searches"], plan["most_replies"], plan["arms"][0]["starts"]) == (6, 27, [0, 2])
    assert plan["most_usd"] > 9 * 4096 * 10 / 1e6
    assert not stub.requests and not Path("o").exists()


def test_the_total_budget_holds_across_runs_and_a_larger_one_goes_on(suite, stub, bench):
    stub.script = Text(fenced(HOPELESS), usage=(100, 4000))
    command = (suite, *GPT, "-k", 2, "-d", 0, *PLAIN, "--out", "out", "--budget")
    for _ in range(2):
        short = bench(*command, 0.15, status=1)
        assert (short["stop_reason"], len(stub.requests)) == ("budget", 3) and short["paid_usd"] <= 0.15
    assert all(line["queries"] == 2 for line in results("out"))
    whole = bench(*command, 1)
    assert (whole["tasks"], whole["queries"], len(stub.requests)) == (3, 6, 6)


def test_a_killed_bench_resumes_to_the_same_results_and_buys_no_reply_twice(suite, stub, bench):
    command = (suite, *GPT, "-k", "1", "-d", "1", *PLAIN, "--concurrency", "1", "--out")
    stub.script = lambda request: Fault.HANG if request.number == 2 else learns_from_feedback(request)
    program = Path(sys.executable).with_name("autochip")
    with subprocess.Popen([program, "bench", *command, "broken"], stderr=subprocess.DEVNULL) as process:
        try:
            stub.wait_for_requests(3)
        finally:
            process.kill()
    resumed = bench(*command, "broken")
    assert len(stub.requests) == 5 + 1
    # The request that was out at the kill may have been billed in full.
    assert resumed["paid_usd"] > resumed["cost_usd"] + 4096 * 10 / 1e6
    bench(*command, "unbroken")
    assert results("broken") == results("unbroken")


def test_an_outage_is_no_result_and_a_bad_key_is_a_set_up_error(suite, stub, bench):
    command = (suite, *GPT, "-k", 1, "-d", 0, *PLAIN, "--out", "out")
    stub.script = Fault.BAD_KEY
    assert "OPENAI_API_KEY" in bench(*command, status=2)["message"]
    stub.script = lambda request: Fault.SERVER_ERROR if "Task b" in request.prompt else Fault.REFUSAL
    found = bench(*command, status=1)
    assert (found["tasks"], found["missing"], found["stop_reason"]) == (2, 1, "provider-error")
    stub.script = fenced(GOOD)
    assert [bench(*command)[key] for key in ("tasks", "solved")] == [3, 1]


@pytest.mark.parametrize("fault", [Fault.SERVER_ERROR, Fault.CUT])
def test_a_search_that_lost_one_request_is_finished_by_the_next_run(suite, stub, bench, fault):
    command = (suite, "--tasks", "a/a", *GPT, "-k", 2, "-d", 0, *PLAIN, "--out", "out")
    stub.script = lambda request: fault if request.number else fenced(HOPELESS)
    assert bench(*command, status=1)["missing"] == 1
    sent, stub.script = len(stub.requests), fenced(GOOD)
    assert fault is not Fault.CUT or sent == 2, "a request that may have been billed is not sent again unannounced"
    assert bench(*command)["solved"] == 1 and len(stub.requests) == sent + 1


def test_a_missing_name_among_the_models_is_not_the_default_ladder(suite, capsys):
    with pytest.raises(SystemExit):
        main(["bench", suite, "--model", "openai:gpt-4o-mini,"])
    assert "is not a model" in capsys.readouterr().err


def test_the_users_files_in_the_folder_are_not_overwritten(suite, bench):
    mine = write(Path("out"), {"results.csv": "mine"})
    found = bench(suite, "--replies", recording("r.jsonl", "m", a=[[GOOD]]), "--out", "out", status=2)
    assert "results.csv" in found["message"] and mine.read_text() == "mine"


def test_a_folder_that_cannot_be_written_is_no_result(suite, bench):
    blocker = write(Path("out"), {"runs": ""})
    command = (suite, "--tasks", "a/a", "--replies", recording("r.jsonl", "m", a=[[GOOD]]), "--out", "out")
    assert bench(*command, status=2)["code"] == "unwritable"
    blocker.unlink()
    assert bench(*command)["solved"] == 1


def test_a_later_run_keeps_the_baseline_and_takes_new_categories(suite, stub, bench):
    command = (suite, "--tasks", "a/a", *GPT, "-k", 1, "-d", 1, *PLAIN, "--out", "out")
    bench(*command, "--baselines")
    Path("kinds.json").write_text('{"Counters": ["a/a"]}')
    bench(*command, "--categories", "kinds.json")
    assert {line["category"] for line in results("out")} == {"Counters"}
    assert any(arm["baseline"] for arm in json.loads(Path("out/bench.json").read_text())["arms"].values())


def test_a_merged_result_comes_with_its_own_replies(suite, stub, bench):
    command = (suite, "--tasks", "a/a", *GPT, "-k", 1, "-d", 1, *PLAIN)
    stub.script = lambda request: Fault.CUT if request.number else fenced(HOPELESS)
    bench(*command, "--out", "cut", status=1)
    stub.script = fenced(GOOD)
    bench(*command, "--out", "whole")
    bench("--merge", "cut", "whole", "--out", "all")
    [replies] = Path("all/replies").iterdir()
    assert [entry.text for entry in read_replies(replies).entries("a/a")] == [fenced(GOOD)]


def test_a_changed_data_file_is_another_version_of_its_task(suite, bench):
    reading = TESTBENCH.replace("always #5", 'reg [3:0] m [0:0]; initial $readmemh("v.hex", m); always #5')
    write(Path("suite/a"), {"counter_tb.v": reading, "v.hex": "1"})
    command = (suite, "--tasks", "a/a", "--replies", recording("r.jsonl", "m", a=[[GOOD]]), "--out", "out")
    bench(*command)
    write(Path("suite/a"), {"v.hex": "2"})
    assert "another version" in bench(*command, status=2)["message"]


def test_merged_shards_equal_one_run(suite, bench):
    replies = recording("r.jsonl", "m", a=[[GOOD]], b=[[BAD], [GOOD]], c=[[BAD], [BAD]])
    command = (suite, "--replies", replies, "--preset", "paper", "-d", "0,1", "--out")
    whole = bench(*command, "whole")
    assert [bench(*command, f"part{n}", "--shard", f"{n}/2")["tasks"] for n in (1, 2)] == [3, 3]
    assert bench("--merge", "part1", "--out", "all", status=1)["missing"] == 3
    merged = bench("--merge", "part1", "part2", "part2", "--out", "all")
    assert merged["arms"] == whole["arms"] and results("all") == results("whole")
    assert all(Path("all", line["run_dir"], "run.json").is_file() for line in results("all"))


def test_a_replayed_ladder_asks_the_strong_model_only_for_what_repair_leaves(suite, bench):
    cheap = recording("cheap.jsonl", "claude-3-haiku", a=[[BAD]], b=[[BAD]], c=[["no code"], [GOOD]])
    strong = recording("strong.jsonl", "gpt-4o", a=[[GOOD]], b=[[BAD]], c=[[GOOD]])
    found = bench(suite, "--replies", cheap, "--final-replies", strong, "--repair-seconds", 60, "--out", "out")
    a, b, c = results("out")
    assert [(line["author"], line["solved_without_repair"]) for line in (a, b, c)] == [
        ("local-repair", True),
        ("local-repair", False),
        ("replay:gpt-4o", True),
    ]
    assert c["input_tokens"] > 2 * a["input_tokens"], "the second prompt has the feedback too"
    assert a["steps"] and a["stimulus"] == "fresh" and "4'd1" in a["module"]
    assert a["cost_usd"] == pytest.approx((a["input_tokens"] * 0.25 + a["output_tokens"] * 1.25) / 1e6)
    assert (found["solved"], found["arms"][0]["needed_strong_model"], found["cost_estimated"]) == (3, 1, True)


def test_a_live_search_that_repair_ended_early_cannot_say_what_more_rounds_would_have_done(suite, stub, bench):
    stub.script = fenced(BAD)
    found = bench(suite, "--tasks", "a*", *GPT, "-k", 1, "-d", 0, "--repair-seconds", 60)
    assert (found["solved"], found["solved_without_repair"], found["unknown_without_repair"]) == (1, 0, 0)
    assert Path(found["out"]).parent.name == ".autochip"
    ladder = ("--model", "openai:gpt-4o-mini", "--final-model", "openai:gpt-4o")
    found = bench(suite, "--tasks", "a*", *ladder, "-k", 1, "-d", 1, "--repair-seconds", 60)
    assert (found["solved"], found["unknown_without_repair"]) == (1, 1)


def test_results_for_another_version_of_a_task_are_not_mixed_in(suite, bench):
    command = (suite, "--tasks", "a/a", "--replies", recording("r.jsonl", "m", a=[[GOOD]]), "--out", "out")
    assert bench(*command)["cost_usd"] is None
    with claimed(Path("out")):
        assert "Another bench is running" in bench(*command, status=2)["message"]
    Path("suite/a/counter_tb.v").write_text(TESTBENCH.replace("40", "50"))
    assert "another version of the task a/a" in bench(*command, status=2)["message"]


@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        ((), "Name the suite's folder"),
        (("nowhere",), "not a folder"),
        (("suite",), "no API key"),
        (("suite", "--tasks", "b/c"), "nearest name"),
        (("suite", "-k", "0"), "candidates"),
        (("suite", "--replies", "other.jsonl"), "none for a/a"),
        (("suite", "--replies", "r.jsonl", *GPT), "stands in for the models"),
        (("suite", "--final-replies", "r.jsonl"), "--replies"),
        (("suite", "--replies", "r.jsonl", "--final-replies", "r.jsonl", "-d", "3"), "Leave out -d"),
        (("suite", "--replies", "r.jsonl", "-d", "3", "--baselines"), "needs 4 replies"),
        (("suite", "--replies", "r.jsonl", "--out", "r.jsonl"), "Cannot write"),
        (("--merge", "suite", "--out", "all"), "has no bench.json"),
        (("--merge", "suite", "--out", "all", "--dry-run"), "no dry run"),
        (("suite", *GPT, "--baselines", "--task-budget", "1"), "fewer than its arm"),
        (("x" * 300,), "too long"),
    ],
)
def test_bad_input(suite, bench, arguments, says):
    recording("r.jsonl", "m", a=[[GOOD]])
    recording("other.jsonl", "m", z=[[GOOD]])
    assert says in bench(*arguments, status=2)["message"]


@pytest.mark.icarus
def test_a_slice_of_the_paper_gets_its_logged_scores(corpus, tmp_path, bench):
    replies, tasks = corpus / "replies/gpt-4o_k5_d10_human.jsonl.gz", "2012_q2b,2013_q2afsm,circuit3,fsm2,vector1"
    command = ("--preset", "paper", "-k", 5, "-d", 10, "--replies", replies, "--tasks", tasks, "--out", tmp_path)
    assert bench(corpus / "autochip/ve_testbenches_human", *command)["solved"] == 5
    logged = read_replies(replies)
    for line in results(tmp_path):
        ranks = {f"iter{entry.depth}/response{entry.index}": entry.rank for entry in logged.entries(line["task"])}
        assert dict(line["scores"]) == pytest.approx(ranks)
