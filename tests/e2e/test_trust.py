"""A cloned project is a stranger's text: opening it runs none of its code."""

import pytest
from support.flows import MAKEFILE, WRONG_BUMP, bump_project, cocotb_test
from support.lsp_client import editor
from support.projects import bench_of, write

from autochip_lsp.api.caller import Caller
from autochip_lsp.api.check import check_file


@pytest.fixture
def chip(tmp_path, monkeypatch):
    """A project each of whose parts leaves a mark when it runs."""
    monkeypatch.setenv("AUTOCHIP_CONFIG", str(tmp_path / "user" / "config.toml"))
    marks = tmp_path / "marks"
    marks.mkdir()
    makefile = f"$(shell touch {marks}/make)\n{MAKEFILE}"
    test = cocotb_test(head=f"open('{marks}/python', 'w')")
    return bump_project(tmp_path / "chip", WRONG_BUMP, test, makefile), marks


async def test_opening_saving_and_typing_run_nothing_until_the_folder_is_trusted(cocotb, chip):
    cocotb()
    (path, marks), folder = chip, chip[0].parents[1]
    async with editor(folder) as session:
        uri = session.open(path)
        await session.until(lambda: any(d.code == "untrusted" for d in session.diagnostics(uri) or ()))
        session.replace(uri, "4'd2", "4'd3")
        session.save(uri)
        await session.until(lambda: any(d.code == "untrusted" for d in session.diagnostics(uri) or ()))
        assert (await session.lenses(uri))[0].startswith("not simulated")
        await session.command("tests", folder.as_uri())
        assert any(action.title.startswith("Trust") for action in await session.actions(uri, 0))
        assert not list(marks.iterdir())

        assert (await session.command("trust", uri))["folder"] == str(folder)
        await session.until(lambda: any(d.code == "mismatch" for d in session.diagnostics(uri) or ()), 200)
        python = (folder / "test/test_bump.py").as_uri()
        await session.until(lambda: session.diagnostics(python))
        (failure,) = session.diagnostics(python)
    assert (failure.code, failure.range.start.line) == ("test-failure", 8)
    assert sorted(mark.name for mark in marks.iterdir()) == ["make", "python"]


async def test_a_projects_command_and_environment_do_not_run_on_opening(chip):
    (path, marks), folder = chip, chip[0].parents[1]
    program = f"#!/bin/sh\ntouch {marks}/environment\n"
    files = {"autochip.toml": f'command = "touch {marks}/command"\n', "src/bump_tb.v": bench_of("bump")}
    write(folder, files | {".venv/pyvenv.cfg": ""})
    for name in ("cocotb-config", "python"):
        write(folder, {f".venv/bin/{name}": program}).chmod(0o755)
    async with editor(folder) as session:
        uri = session.open(path)
        await session.until(lambda: any(d.code == "mismatch" for d in session.diagnostics(uri) or ()))
        await session.command("doctor", uri)
    assert any("autochip trust" in message for message in session.messages)
    assert not list(marks.iterdir())


def test_an_agents_call_is_not_the_users_command(chip):
    path, marks = chip
    result = check_file(Caller(folders=(path.parents[1],), agent=True), path)
    assert (result.status, result.diagnostics[0].code, list(marks.iterdir())) == ("no-verdict", "untrusted", [])
