"""Testbench strength, in the terminal and over the protocol."""

import json
import shutil
from pathlib import Path

import pytest
from lsprotocol import types
from support.lsp_client import editor
from support.projects import counter

from autochip_lsp.cli.main import main

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def limiter(tmp_path):
    return (shutil.copytree(EXAMPLES / "strength", tmp_path / "strength") / "limiter.v").resolve()


def measured(capsys, *arguments):
    status = main(["strength", *map(str, arguments), "--json"])
    return status, json.loads(capsys.readouterr().out)


def test_a_weak_testbench_scores_clearly_below_a_strong_one(limiter, capsys):
    _, weak = measured(capsys, limiter)
    status, strong = measured(capsys, limiter, "--testbench", limiter.with_name("thorough_tb.v"))
    assert (status, weak["weak"], strong["weak"]) == (0, True, False)
    assert weak["seeded"] == strong["seeded"] >= 15
    assert weak["caught"] / weak["seeded"] < 0.6 < 0.9 < strong["caught"] / strong["seeded"]
    assert weak["survived"] == len(weak["survivors"]) == weak["seeded"] - weak["caught"]


def test_survivors_are_shown_on_their_lines_with_the_caveat(limiter, capsys):
    main(["strength", str(limiter)])
    shown = capsys.readouterr().out
    assert "limiter.v:10:24: hint: The testbench still passes if this `<` is `<=`" in shown
    assert "may change nothing" in shown


def test_a_table_has_a_strength_too(capsys):
    status, result = measured(capsys, EXAMPLES / "vectors/rising.v")
    assert status == 0 and result["caught"] >= 5


def test_a_design_that_fails_and_a_senseless_limit_are_refused(tmp_path, limiter, capsys):
    assert measured(capsys, counter(tmp_path))[1]["code"] == "not-passing"
    status, result = measured(capsys, limiter, "--seconds", "-1")
    assert (status, result["code"]) == (2, "usage")


async def test_survivors_are_hints_until_the_text_changes(limiter):
    async with editor(limiter.parent) as session:
        uri = session.open(limiter)
        refreshes = 0
        while not (offered := [a for a in await session.actions(uri, 9) if "strength" in a.title]):
            await session.until(lambda seen=refreshes: len(session.heard("refresh")) > seen)
            refreshes = len(session.heard("refresh"))
        [action] = offered
        assert "autochip.strength" in str(action.command)
        result = await session.command("strength", uri, line=9, seconds=60)
        hints = await session.diagnosed(uri, *["survivor"] * result["survived"])
        session.replace(uri, "wire under", "wire  under")
        await session.diagnosed(uri)
    assert {hint.severity for hint in hints} == {types.DiagnosticSeverity.Hint}
    assert any(hint.range.start.line == 9 and "`<` is `<=`" in hint.message for hint in hints)
    assert f"AutoChip: {result['summary']}" in session.messages


async def test_survivors_go_when_the_testbench_changes(limiter):
    async with editor(limiter.parent) as session:
        uri, bench = session.open(limiter), session.open(limiter.with_name("limiter_tb.v"))
        result = await session.command("strength", uri, line=9, seconds=60)
        await session.diagnosed(uri, *["survivor"] * result["survived"])
        session.replace(bench, "endmodule", "wire spare;\nendmodule")
        await session.diagnosed(uri)
