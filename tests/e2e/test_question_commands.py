"""A guess and its question, as a user meets them: in a pipe, at a terminal, and over plain LSP."""

import json
import os
import pty
import subprocess
import sys

import pytest
from lsprotocol import types
from support.lsp_client import editor
from support.projects import write
from support.provider_stub import ProviderStub
from support.weak_tests import COMPARE, comparator

from autochip_lsp.cli.main import main

MEANT = COMPARE.replace("<", ">=")


@pytest.fixture
def autochip(capsys, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        status = main([*map(str, arguments), "--json"])
        return status, json.loads(capsys.readouterr().out)

    return run


def test_in_a_pipe_the_question_is_data_and_a_guess_is_held_back(autochip, tmp_path):
    path = comparator(tmp_path)
    status, result = autochip("fix", path, "--no-model", "--write")
    proposal = result["proposal"]
    assert (status, result["written"], path.read_text()) == (1, False, COMPARE)
    assert proposal["confidence"] == "guess" and "but so do" in proposal["title"]
    # The two are equally likely, so either may come first.
    offered = [result["changes"][0]["source"], proposal["alternatives"][0]["changes"][0]["source"]]
    assert sorted(offered) == sorted([MEANT, COMPARE.replace("<", ">")])
    assert proposal["question"]["keep_in"] == str(path.with_name("cmp_tb.answers"))

    answer = next(option["answer"] for option in proposal["question"]["options"] if option["label"] == "1")
    status, result = autochip("fix", path, "--no-model", "--write", "--answer", answer, "--keep-answers")
    assert (status, result["proposal"]["confidence"], path.read_text()) == (0, "likely", MEANT)
    path.write_text(COMPARE.replace("<", ">"))
    status, result = autochip("check", path)
    assert status == 1 and "failing-answer" in [diagnostic["code"] for diagnostic in result["diagnostics"]]


def test_run_writes_a_guess_as_it_always_did(autochip, tmp_path):
    status, result = autochip("run", comparator(tmp_path), "--no-model", "--write")
    assert (status, result["written"], result["proposal"]["confidence"]) == (0, True, "guess")


def test_a_bad_answer_is_named_and_not_kept(autochip, tmp_path):
    path = comparator(tmp_path)
    status, result = autochip("run", path, "--no-model", "--answer", "cmp: c=1 -> y=1")
    assert status == 2 and "`c`, which is no input" in result["message"]
    flags = ["--answer", "cmp: a=5 b=3 -> y=0", "--keep-answers"]
    path.write_text(MEANT)
    status, result = autochip("run", path, "--no-model", *flags)
    assert status == 2 and "contradicts the testbench" in result["diagnostics"][0]["message"]
    assert not path.with_name("cmp_tb.answers").exists()
    path.with_name("cmp_tb.answers").write_text("cmp: a=5 b=3 -> y=0")
    status, result = autochip("check", path)
    assert (status, result["diagnostics"][0]["code"]) == (2, "contradiction")


def test_a_model_gives_its_opinion_only_if_the_user_wants_it(autochip, tmp_path, monkeypatch):
    path = comparator(tmp_path)
    with ProviderStub("The spec is silent on ties, but I would say:\n**Answer: 1**") as stub:
        for name, value in stub.openai_env.items():
            monkeypatch.setenv(name, value)
        monkeypatch.setattr("autochip_lsp.search.scope.ModuleScope.head_start", 120)
        assert autochip("run", path)[1]["proposal"]["question"]["opinion"] == "" and not stub.requests
        monkeypatch.setenv("AUTOCHIP_CONFIG", str(write(tmp_path, {"user.toml": "model_opinion = true"})))
        result = autochip("run", path)[1]
    assert result["proposal"]["question"]["opinion"].endswith("from the spec, the answer is 1.")
    assert (result["queries"], result["proposal"]["confidence"]) == (1, "guess") and result["cost_usd"] > 0
    assert autochip("report", result["run_dir"])[0] == 0


def test_at_a_terminal_the_answer_picks_the_fix(tmp_path):
    path, (user, terminal) = comparator(tmp_path), pty.openpty()
    command = [sys.executable, "-c", "from autochip_lsp.cli.main import main; raise SystemExit(main())"]
    environment = {name: value for name, value in os.environ.items() if name != "CI"}
    streams = {"stdin": terminal, "stdout": terminal, "stderr": terminal}
    with (
        subprocess.Popen([*command, "fix", path, "--no-model", "--write"], env=environment, **streams) as process,
        os.fdopen(user, "r+b", buffering=0) as screen,
    ):
        os.close(terminal)

        def read_to(text):
            seen = ""
            while text not in seen:
                seen += screen.read(4096).decode(errors="replace")
            return seen

        assert "with a=0 and b=0, should `y` be" in read_to("Enter to skip")
        screen.write(b"maybe\n")
        assert "is no answer" in read_to("Enter to skip")
        screen.write(b"1\n")
        read_to("cmp_tb.answers? [y/N]")
        screen.write(b"y\n")
        assert "likely right" in read_to("Record:")
        process.wait()
    assert (process.returncode, path.read_text()) == (0, MEANT)
    assert path.with_name("cmp_tb.answers").read_text().endswith("\ncmp: a=0 b=0 -> y=1\n")


async def test_over_plain_lsp_the_server_asks_and_keeps_the_user_s_later_edits(tmp_path):
    path, asked = comparator(tmp_path), []

    def choose(params):
        asked.append(params.message)
        return next(item for item in params.actions if item.title in ("1", "Keep it"))

    async with editor(tmp_path) as session:
        session.client.protocol.fm.features[types.WINDOW_SHOW_MESSAGE_REQUEST] = choose
        uri = session.open(path)
        await session.command("run", uri, scope="design")
        apply, *others = await session.actions(uri, 2)
        assert "passes 5/5 samples, but so do" in apply.title and "· a guess" in apply.title and not apply.is_preferred
        assert any(action.title.startswith("Answer AutoChip's question: In `cmp`") for action in others)
        assert (await session.command("answer", uri, reply="7"))["code"] == "bad-answer"
        session.replace(uri, "endmodule", "endmodule // mine")
        await session.command("answer", uri)
        proposal = await session.command("proposal", uri)
    assert "with a=0 and b=0, should `y` be" in asked[0] and "cmp_tb.answers" in asked[1]
    assert (proposal["confidence"], proposal["source"]) == ("likely", MEANT.replace("endmodule", "endmodule // mine"))
    assert "-> y=1" in path.with_name("cmp_tb.answers").read_text()
