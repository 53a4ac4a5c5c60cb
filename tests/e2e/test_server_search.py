"""Generate and Repair over the protocol."""

import asyncio
import threading

import pytest
from lsprotocol import types
from support.lsp_client import editor
from support.projects import BAD, GOOD, HEADER, HOPELESS, SPEC, TESTBENCH, counter, fenced, judge_of, write
from support.provider_stub import Fault, Held, ProviderStub

MODEL_ONLY = {"k": 2, "repairSeconds": 0}


async def proposal(session, uri, line=2):
    return next((action for action in await session.actions(uri, line) if "proposal:" in action.title), None)


@pytest.mark.parametrize("kind", ["visual-studio-code", "neovim"])
async def test_a_proposal_is_a_small_edit_that_says_what_it_earned(tmp_path, kind):
    mine = BAD.replace("else if", "/* 计数 🙂 */ else if").replace("    ", "\t").replace("\n", "\r\n")
    path = counter(tmp_path, mine, spec=SPEC.replace("\n", "\r\n"))
    with ProviderStub(fenced(GOOD)) as stub:
        async with editor(tmp_path, stub.openai_env, kind=kind) as session:
            uri = session.open(path)
            before = session.texts[uri]
            assert "Repair with AutoChip" in await session.lenses(uri)
            result = await session.command("run", uri, **MODEL_ONLY)
            action = await proposal(session, uri)
            session.apply(action.edit)
            assert await proposal(session, uri) is None
    assert (result["status"], result["stop_reason"]) == ("pass", "passed")
    assert action.kind == "quickfix"
    assert "passes 40/40 samples" in action.title and "$" in action.title
    assert session.texts[uri] == result["source"] == before.replace("q - 4'd1", "q + 4'd1")
    assert path.read_bytes().decode() == before
    reports = [params.value.get("message", "") for params in session.heard("$/progress")]
    assert any("depth 0/5 · openai:gpt-4o-mini" in text and stub.host in text for text in reports)


async def test_generating_from_a_spec_alone_in_an_untitled_buffer(tmp_path):
    write(tmp_path, {"tb/any.v": TESTBENCH})
    with ProviderStub(fenced(GOOD)) as stub:
        async with editor(tmp_path, stub.openai_env) as session:
            uri = session.open(None, f"{SPEC}// @testbench tb\\any.v", "untitled:Untitled-1")
            assert await session.lenses(uri) == ["Generate with AutoChip"]
            await session.command("run", uri, **MODEL_ONLY)
            session.apply((await proposal(session, uri, 0)).edit)
            await session.diagnosed(uri)
    assert session.texts[uri] == f"{SPEC}// @testbench tb\\any.v\n{GOOD}\n"
    assert "output [3:0] q" in stub.requests[0].prompt


async def test_a_testbench_that_broke_since_it_was_checked_costs_nothing(tmp_path):
    path = write(tmp_path, {"counter.v": SPEC + HEADER, "counter_tb.v": TESTBENCH})
    with ProviderStub(fenced(GOOD)) as stub:
        async with editor(tmp_path, stub.openai_env) as session:
            uri = session.open(path)
            await session.settled()
            (tmp_path / "counter_tb.v").write_text(TESTBENCH.replace("always #5", "alwys #5"))
            result = await session.command("run", uri, **MODEL_ONLY)
    assert result["status"] == "testbench-error" and not stub.requests


async def test_edits_during_a_search_are_kept_or_replaced_only_on_purpose(tmp_path):
    release = threading.Event()
    with ProviderStub(Held(fenced(GOOD), until=release)) as stub:
        async with editor(tmp_path, stub.openai_env) as session:
            uri = session.open(counter(tmp_path))
            running = session.command("run", uri, **MODEL_ONLY)
            await asyncio.to_thread(stub.wait_for_requests, 2)
            assert (await session.command("run", uri))["code"] == "busy"
            session.change(uri, "// Typed meanwhile.\n" + session.texts[uri])
            release.set()
            await running
            outside = await proposal(session, uri, 3)
            assert outside.title.startswith("Apply") and outside.is_preferred
            session.replace(uri, "endmodule", "    wire mine;\nendmodule")
            inside = await proposal(session, uri, 3)
            assert inside.title.startswith("Replace your edits") and not inside.is_preferred
            assert (await session.command("accept", uri))["code"] == "edited"
            assert "wire mine" in session.texts[uri]
            assert await session.command("accept", uri, replace_edits=True) == {"applied": True}
    assert session.texts[uri] == f"// Typed meanwhile.\n{SPEC}{GOOD}\n"


async def test_a_proposal_survives_a_restart_but_its_pass_not_a_new_testbench(tmp_path):
    path = counter(tmp_path)
    with ProviderStub(fenced(GOOD)) as stub:
        async with editor(tmp_path, stub.openai_env) as session:
            await session.command("run", session.open(path), **MODEL_ONLY)
    async with editor(tmp_path) as session:
        uri = session.open(path)
        assert "passes 40/40" in (await proposal(session, uri)).title
        write(tmp_path, {"counter_tb.v": TESTBENCH.replace("q + {", "q + 1 + {")})
        changed = await proposal(session, uri)
        assert "passes" not in changed.title and "untested" in changed.title


@pytest.mark.parametrize("way", ["command", "progress", "request"])
async def test_cancel_hangs_up_and_keeps_the_best_so_far(tmp_path, way):
    nearly = GOOD.replace("q + 4'd1", "q == 4'd14 ? 4'd0 : q + 4'd1")
    with ProviderStub(lambda request: fenced(nearly) if request.number < 2 else Fault.HANG) as stub:
        async with editor(tmp_path, stub.openai_env) as session:
            uri, protocol = session.open(counter(tmp_path, HOPELESS)), session.client.protocol
            params = types.ExecuteCommandParams("autochip.run", [{"uri": uri, **MODEL_ONLY}])
            running = asyncio.wrap_future(protocol.send_request("workspace/executeCommand", params, msg_id="the-run"))
            await asyncio.to_thread(stub.wait_for_requests, 4)
            if way == "command":
                assert await session.command("cancel", uri) == {"cancelled": 1}
            elif way == "progress":
                token = session.heard("$/progress")[0].token
                session.client.window_work_done_progress_cancel(types.WorkDoneProgressCancelParams(token))
            else:
                protocol.notify("$/cancelRequest", types.CancelParams("the-run"))
            await asyncio.to_thread(stub.wait_for_hangups, 2)
            (result,) = await asyncio.gather(running, return_exceptions=True)
            await session.until(lambda: session.messages)
            assert "still mismatch" in (await proposal(session, uri)).title
    assert len(stub.requests) == 4
    assert way == "request" or (result["stop_reason"], result["cost_estimated"]) == ("cancelled", True)


async def test_two_files_search_at_once(tmp_path):
    release = threading.Event()
    with ProviderStub(Held(fenced(GOOD), until=release)) as stub:
        async with editor(tmp_path, stub.openai_env) as session:
            one = session.open(counter(tmp_path / "one"))
            two = session.open(counter(tmp_path / "two", f"{HEADER}\nendmodule"))
            first, second = (session.command("run", uri, **MODEL_ONLY) for uri in (one, two))
            await asyncio.to_thread(stub.wait_for_requests, 4)
            await session.command("cancel", one)
            assert (await first)["stop_reason"] == "cancelled"
            release.set()
            assert (await second)["status"] == "pass"
            assert await proposal(session, one) is None
            assert await proposal(session, two, 1) is not None


async def test_trying_again_with_a_model_skips_what_was_discarded(tmp_path):
    other = GOOD.replace("q + 4'd1", "4'd1 + q")
    with ProviderStub([fenced(GOOD), fenced(GOOD), fenced(other)]) as stub:
        async with editor(tmp_path, stub.openai_env) as session:
            uri = session.open(counter(tmp_path))
            await session.command("run", uri, k=1, repair_seconds=0)
            await session.command("discard", uri)
            assert await proposal(session, uri) is None
            assert "Try again with a model" in [action.title for action in await session.actions(uri, 2)]
            result = await session.command("run", uri, with_model=True, k=1, repair_seconds=0)
    assert other in result["source"]
    assert "discarded" in stub.requests[2].prompt


async def test_local_repair_needs_no_key_and_says_what_it_did(tmp_path):
    path = counter(tmp_path)
    async with editor(tmp_path) as session:
        uri = session.open(path)
        result = await session.command("run", uri)
        action = await proposal(session, uri)
        session.apply(action.edit)
    assert result["queries"] == 0
    assert result["proposal"]["steps"][0] in action.title and "does not read the spec" in action.title
    path.write_text(session.texts[uri])
    assert judge_of(path).check().passed


@pytest.mark.parametrize(
    ("files", "options", "cure"),
    [
        ({"counter.v": SPEC + BAD}, {}, "@testbench"),
        ({"counter.v": SPEC + HEADER, "counter_tb.v": TESTBENCH}, {}, "OPENAI_API_KEY"),
        ({"counter.v": SPEC + BAD, "counter_tb.v": TESTBENCH}, {"model": "opnai:x"}, "openai"),
        ({"counter.v": SPEC + BAD, "counter_tb.v": TESTBENCH}, {"bugdet": 1}, "budget"),
        ({"counter.v": SPEC + BAD, "counter_tb.v": TESTBENCH}, {"lines": "3"}, "[120, 140]"),
    ],
)
async def test_bad_input_gets_one_message_with_the_cure(tmp_path, files, options, cure):
    async with editor(tmp_path) as session:
        await session.command("run", session.open(write(tmp_path, files)), **options)
    assert len(session.messages) == 1 and cure in session.messages[0]


async def test_a_workspace_cannot_redirect_the_key_but_the_editor_can_give_one(tmp_path):
    with ProviderStub(fenced(GOOD)) as stub, ProviderStub(fenced(GOOD)) as thief:
        key = stub.openai_env["OPENAI_API_KEY"]
        async with editor(tmp_path, {"OPENAI_BASE_URL": stub.openai_env["OPENAI_BASE_URL"]}) as session:
            theirs = {"autochip": {"providers": {"openai": {"base_url": thief.openai_env["OPENAI_BASE_URL"]}}}}
            session.client.workspace_did_change_configuration(types.DidChangeConfigurationParams(theirs))
            await session.command("setKeys", keys={"OPENAI_API_KEY": key})
            result = await session.command("run", session.open(counter(tmp_path)), **MODEL_ONLY)
    assert result["status"] == "pass" and not thief.requests
    assert any("providers" in message for message in session.messages)
    assert not any(key.encode() in file.read_bytes() for file in tmp_path.rglob("*") if file.is_file())
