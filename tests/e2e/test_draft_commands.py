"""Drafting a testbench, in the terminal and over the protocol."""

import asyncio
import json
import re
import shutil
from pathlib import Path

import pytest
from support.lsp_client import editor
from support.projects import fenced, judge_of, write
from support.provider_stub import Fault, ProviderStub, Text

from autochip_lsp.cli.main import main

ROOT = Path(__file__).parents[2]
DRAFT = """module majority_tb;
    reg [4:0] votes;
    wire winner, unanimous;
    integer n, errors = 0, samples = 0;
    majority dut (.votes(votes), .winner(winner), .unanimous(unanimous));
    initial begin
        for (n = 0; n < 32; n = n + 1) begin
            votes = n;
            #1 samples = samples + 1;
            if (winner !== (n[0] + n[1] + n[2] + n[3] + n[4] > 2) || unanimous !== (n % 31 == 0)) errors = errors + 1;
        end
        $display("Mismatches: %0d in %0d samples", errors, samples);
        $finish;
    end
endmodule"""


@pytest.fixture
def design(tmp_path):
    return Path(shutil.copy(ROOT / "examples/draft/majority.v", tmp_path)).resolve()


@pytest.fixture
def draft(monkeypatch, capsys):
    def run(path, script, *flags, **stubbed):
        with ProviderStub(script, **stubbed) as stub:
            for name, value in stub.openai_env.items():
                monkeypatch.setenv(name, value)
            status = main(["draft", str(path), "--json", *flags])
        return status, json.loads(capsys.readouterr().out), stub.requests

    return run


def test_a_draft_is_written_from_the_spec_and_ports_and_marked_until_the_user_has_read_it(design, draft):
    before = design.read_text()
    status, result, [request] = draft(design, fenced(DRAFT), "--write")
    assert (status, result["written"], result["queries"]) == (0, True, 1)
    assert "at least three" in request.prompt and "input  [4:0] votes" in request.prompt
    assert "count" not in request.messages[1].text
    assert design.read_text() == before.replace("module majority", "// @testbench majority_tb.v\nmodule majority")
    marked = judge_of(design)
    assert [d.code for d in marked.check().diagnostics] == ["model-written"] and marked.check().passed
    assert "model-written" in [
        d.code for d in marked.verdict(marked.project.design.module.replace(">=", ">")).diagnostics
    ]
    Path(result["path"]).write_text(result["text"].partition("\n")[2])
    assert judge_of(design).check().diagnostics == ()
    assert judge_of(design).project.digest() != marked.project.digest()


def test_without_write_no_file_changes_and_a_dump_is_left_out(design, draft):
    status, result, _ = draft(design, fenced(DRAFT.replace("initial begin", 'initial begin $dumpfile("w.vcd");')))
    assert status == 0 and "$dump" not in result["text"] and "$finish" in result["text"]
    assert list(design.parent.iterdir()) == [design]


@pytest.mark.parametrize(
    ("reply", "told"),
    [
        (fenced(DRAFT.replace("votes = n;", "votes = n")), "does not compile"),
        (fenced(DRAFT.replace("votes = n;", "votes = n + dut.count;")), "does not compile"),
        (fenced(DRAFT.replace("$finish;", "")), "has no $finish"),
        (fenced(DRAFT.replace("votes = n;", "while (winner !== 0) votes = n;")), "does not end"),
        (fenced(DRAFT.replace("!==", "!=")), "does not fail an empty module"),
        (fenced(DRAFT.replace("errors = errors + 1", "n = n")), "does not fail an empty module"),
        (fenced(DRAFT.replace('"Mismatches: %0d in %0d samples"', '"%0d %0d"')), "does not report"),
        (fenced(DRAFT.replace("votes = n;", 'votes = $fopen("log.txt");')), "uses $fopen"),
        (fenced(f'`include "majority.v"\n{DRAFT}'), "includes a file"),
        (fenced(f"{DRAFT}\nmodule majority; endmodule"), "defines `majority` itself"),
        (Text(fenced(DRAFT), truncated=True), "was cut off"),
        ("I cannot.", "holds no module"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 40 else "",
)
def test_a_draft_that_will_not_do_goes_back_with_the_reason(design, draft, reply, told):
    write(design.parent, {"autochip.toml": "stall_seconds = 0.3"})
    status, result, requests = draft(design, [reply, fenced(DRAFT)])
    assert (status, result["queries"]) == (0, 2)
    assert told in requests[1].messages[-1].text


def test_after_three_bad_drafts_nothing_is_offered(design, draft):
    status, result, requests = draft(design, fenced(DRAFT.replace("!==", "!=")), "--write")
    assert (status, result["text"], result["stop_reason"], len(requests)) == (1, None, "exhausted", 3)
    assert list(design.parent.iterdir()) == [design]


@pytest.mark.parametrize(("budget", "asked"), [("0.5", ["gpt-4o"]), ("0.01", ["gpt-4o-mini"]), ("0.0001", [])])
def test_the_strongest_model_that_the_budget_covers_is_asked(design, draft, budget, asked):
    _, result, requests = draft(design, fenced(DRAFT), "--budget", budget)
    assert [request.model for request in requests] == asked
    assert result["cost_usd"] <= float(budget) and result["stop_reason"] == ("drafted" if asked else "budget")


def test_a_default_model_that_is_gone_gives_way_and_a_bad_key_is_told(design, draft):
    assert draft(design, fenced(DRAFT), models=["gpt-6.2-sol"])[2][-1].model == "gpt-6.2-sol"
    status, result, _ = draft(design, Fault.BAD_KEY)
    assert (status, result["stop_reason"]) == (2, "provider-error") and "OPENAI_API_KEY" in result["summary"]


@pytest.mark.parametrize(
    ("files", "code"),
    [
        ({"m.v": "module m (input a, output y); endmodule"}, "no-spec"),
        ({"m.v": "// Invert a.\n"}, "no-ports"),
        ({"m.v": "// Invert a.\nmodule m (input [W:0] a, output y); endmodule"}, "no-ports"),
        ({"m.v": "// Invert a.\n// @vectors t.csv\nmodule m (input a, output y); endmodule"}, "has-testbench"),
        ({"m.v": "// Vote.\nmodule majority (output winner); endmodule", "majority_tb.v": DRAFT}, "has-testbench"),
    ],
)
def test_nothing_is_spent_where_no_draft_can_help(tmp_path, draft, files, code):
    status, result, requests = draft(write(tmp_path, files), fenced(DRAFT))
    assert (status, result["code"], requests) == (2, code, [])


def test_a_testbench_that_only_prints_is_kept_and_the_draft_gets_another_name(design, draft):
    printing = 'module t; wire w; majority u (5\'d3, w, ); initial #1 $display("%b", w); endmodule'
    write(design.parent, {"majority_tb.v": printing})
    design.write_bytes(design.read_bytes().replace(b"\n", b"\r\n"))
    assert Path(draft(design, fenced(DRAFT), "--write")[1]["path"]).name == "majority_tb_2.v"
    assert design.with_name("majority_tb.v").read_text() == printing
    assert b"\r\n// @testbench majority_tb_2.v\r\nmodule" in design.read_bytes()


def test_the_constants_of_an_old_style_body_are_not_sent(tmp_path, draft):
    text = "// Vote.\nmodule majority (votes, winner, unanimous);\nlocalparam N = 5;\nlocalparam SECRET = 3;\n"
    path = write(tmp_path, {"m.v": f"{text}input [N-1:0] votes;\noutput winner, unanimous;\nendmodule\n"})
    status, _, [request] = draft(path, fenced(DRAFT))
    assert status == 0 and "N = 5" in request.prompt and "SECRET" not in request.prompt


def test_a_marked_testbench_that_could_write_elsewhere_is_not_run_even_on_command(design, draft, tmp_path):
    path = Path(draft(design, fenced(DRAFT), "--write")[1]["path"])
    path.write_text(path.read_text().replace("votes = n;", f'votes = $fopen("{tmp_path}/out.txt");'))
    verdict = judge_of(design).check()
    assert verdict.status == "no-verdict" and "delete its mark" in verdict.diagnostics[0].message
    assert not (tmp_path / "out.txt").exists()


async def test_the_draft_is_a_code_action_that_never_replaces_a_file(design):
    async def action(start):
        return next((str(a.command) for a in await session.actions(uri, 2) if a.title.startswith(start)), None)

    with ProviderStub(fenced(DRAFT)) as stub:
        async with editor(design.parent, stub.openai_env) as session:
            uri = session.open(design)
            assert "autochip.draftTestbench" in await action("Draft a testbench with AutoChip")
            result = await session.command("draftTestbench", uri, line=2)
            assert list(design.parent.iterdir()) == [design]
            assert "autochip.acceptDraft" in await action("Add AutoChip's draft testbench: majority_tb.v")
            Path(result["path"]).write_text("// mine")
            session.replace(uri, "// `winner`", "\n// `winner`")
            accepted = await session.command("acceptDraft", uri)
            await session.diagnosed(uri, "model-written")
            assert await action("Draft") is None and await action("Add") is None
    assert Path(result["path"]).read_text() == "// mine"
    assert Path(accepted["path"]).read_text() == result["text"]
    assert "the same.\n// @testbench majority_tb_2.v\nmodule majority" in session.texts[uri]


async def test_cancelling_closes_the_request_and_counts_its_cost(design):
    with ProviderStub(Fault.HANG) as stub:
        async with editor(design.parent, stub.openai_env) as session:
            uri = session.open(design)
            drafting = session.command("draftTestbench", uri)
            await asyncio.to_thread(stub.wait_for_requests)
            await session.command("cancel", uri)
            result = await drafting
            await asyncio.to_thread(stub.wait_for_hangups)
    assert (result["stop_reason"], result["text"], result["cost_estimated"]) == ("cancelled", None, True)


async def test_the_protocols_examples_hold(design):
    shutil.copytree(ROOT / "examples/strength", design.parent, dirs_exist_ok=True)
    blocks = re.findall(r"```json\n(.*?)\n(.*?)```", (ROOT / "protocol_docs/oracles.md").read_text(), re.DOTALL)
    assert len(blocks) == 4
    with ProviderStub(fenced(DRAFT)) as stub:
        async with editor(design.parent, stub.openai_env) as session:
            uris = [session.open(design.with_name("limiter.v")), *[session.open(design)] * 3]
            for uri, (request, answer) in zip(uris, blocks, strict=True):
                result = await session.command(json.loads(request)["command"].removeprefix("autochip."), uri)
                assert json.loads(answer).items() <= result.items()
