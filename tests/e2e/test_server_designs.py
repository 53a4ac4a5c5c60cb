"""A design of several files over plain LSP: from any of them to one edit."""

import pytest
from lsprotocol import types
from support.lsp_client import editor
from support.projects import BUMP, WRAP, bench_of, fenced, write
from support.provider_stub import ProviderStub

FILES = {"wrap.v": WRAP.replace("(a)", "(~a)"), "bump.v": BUMP.replace("d1", "d2"), "wrap_tb.v": bench_of("wrap")}
MODEL = {"model": "openai:gpt-4.1", "k": 1, "d": 0, "repair_seconds": 0, "scope": "design"}


def files_of(answer):
    return {change["uri"].rpartition("/")[2]: change["source"] for change in answer["changes"]}


@pytest.fixture
def model():
    with ProviderStub(fenced(WRAP + BUMP)) as stub:
        yield stub.openai_env


async def test_a_proposal_from_the_testbench_keeps_other_edits_and_outlives_the_server_and_a_rename(tmp_path, model):
    write(tmp_path, FILES)
    async with editor(tmp_path, model) as session:
        bench = session.open(tmp_path / "wrap_tb.v")
        assert len((await session.command("run", bench, **MODEL))["changes"]) == 2
        assert files_of(await session.command("proposal", bench)) == {"wrap.v": WRAP, "bump.v": BUMP}
    write(tmp_path, {"bump.v": "// Mine.\n" + FILES["bump.v"]})
    async with editor(tmp_path) as session:
        inner = session.open(tmp_path / "bump.v")
        offered = await session.command("proposal", inner, module="bump")
        assert (offered["passes"], offered["replaces_edits"]) == (True, False)
        assert files_of(offered) == {"wrap.v": WRAP, "bump.v": f"// Mine.\n{BUMP}"}
        renamed = (tmp_path / "wrap.v").rename(tmp_path / "top.v")
        moved = types.FileRename((tmp_path / "wrap.v").as_uri(), renamed.as_uri())
        session.client.workspace_did_rename_files(types.RenameFilesParams([moved]))
        assert files_of(await session.command("proposal", inner, module="bump"))["top.v"] == WRAP
        write(tmp_path, {"top.v": FILES["wrap.v"].replace("~a", "-a")})
        assert (await session.command("accept", inner))["code"] == "edited"


@pytest.mark.parametrize("changed", ["wrap_tb.v", "other_tb.v"])
async def test_a_proposal_is_judged_again_before_it_is_applied(tmp_path, model, changed):
    write(tmp_path, FILES)
    async with editor(tmp_path, model) as session:
        uri = session.open(tmp_path / "wrap.v")
        assert (await session.command("run", uri, **MODEL))["status"] == "pass"
        bench = bench_of("wrap") if changed == "wrap_tb.v" else bench_of("bump", "other_tb")
        write(tmp_path, {changed: bench.replace("!== 4", "!== 5")})
        assert not (await session.command("proposal", uri))["passes"]
        assert (await session.command("accept", uri))["code"] == "stale"
        assert (await session.command("proposal", uri))["earned"].startswith("judged again, and now")
