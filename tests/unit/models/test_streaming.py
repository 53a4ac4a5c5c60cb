"""Streamed replies on both wires."""

import asyncio
import contextlib
import json

import pytest
from support.provider_stub import Fault, ProviderStub, Rambling, Raw, Text

from autochip_lsp.models import Message, ProviderError, Request, Usage, ladder
from autochip_lsp.models.providers import served_model
from autochip_lsp.settings import Settings

REQUEST = Request((Message("user", "An inverter."),), max_tokens=500)
GPT, CLAUDE = "openai:gpt-4o", "anthropic:claude-sonnet-5-5"
both = pytest.mark.parametrize("name", [GPT, CLAUDE])


@pytest.fixture
def stub(monkeypatch):
    monkeypatch.setattr(served_model, "FIRST_PAUSE_SECONDS", 0.001)
    with ProviderStub() as stub:
        for name, value in stub.env.items():
            monkeypatch.setenv(name, value)
        yield stub


def model_for(name):
    return contextlib.aclosing(ladder(Settings(model=name))[0].model)


async def stream(name, partial=lambda _: None):
    async with model_for(name) as model:
        return await model.stream(REQUEST, partial)


def events(*data):
    text = "".join(f"data: {json.dumps(one, ensure_ascii=False)}\r\n\r\n" for one in data)
    return Raw(200, text, {"Content-Type": "text/event-stream"})


@both
async def test_the_text_is_shown_as_it_grows_and_the_usage_is_the_providers(stub, name):
    stub.script, seen = Text("assign y = ~a; // inverts its input", truncated=True, usage=(30, 7)), []
    reply = await stream(name, seen.append)
    assert seen == ["assign y = ~a; // in", "assign y = ~a; // inverts its input"]
    assert (reply.text, reply.usage, reply.truncated) == (seen[-1], Usage(30, 7), True)


@both
async def test_cancelling_a_stream_hangs_up(stub, name):
    stub.script, shown = Rambling("module m;"), asyncio.Event()
    task = asyncio.create_task(stream(name, lambda _: shown.set()))
    await shown.wait()
    task.cancel()
    await asyncio.to_thread(stub.wait_for_hangups)
    assert stub.hangups == stub.requests


@both
@pytest.mark.parametrize(
    ("answer", "kind", "billed"),
    [
        (Fault.BAD_KEY, "auth", False),
        (Fault.REFUSAL, "refusal", True),
        (Fault.HTML, "bad-reply", False),
        (Fault.CUT_MIDWAY, "connection", True),
        (events({"choices": [{"delta": {"content": "mod"}}], "delta": {"text": "mod"}}), "connection", True),
        (events({"type": "error", "error": {"type": "overloaded_error"}}), "server", True),
    ],
)
async def test_faults(stub, name, answer, kind, billed):
    stub.script = answer
    with pytest.raises(ProviderError) as caught:
        await stream(name)
    assert (caught.value.kind, caught.value.usage is not None) == (kind, billed)


async def test_a_line_separator_in_a_reply_ends_no_event(stub):
    stub.script = events({"choices": [{"delta": {"content": "a\u2028é"}, "finish_reason": "stop"}]})
    reply = await stream(GPT)
    assert (reply.text, reply.usage.estimated) == ("a\u2028é", True)


async def test_a_server_may_answer_in_one_piece(stub):
    stub.script = Raw(200, {"choices": [{"message": {"content": "whole"}}]})
    assert (await stream(GPT)).text == "whole"


async def test_a_server_that_refuses_streams_is_asked_for_one_only_once(stub):
    refusal = Raw(400, {"error": {"message": "Your organization must be verified to stream this model."}})
    stub.script = lambda request: refusal if request.body.get("stream") else "whole"
    async with model_for(GPT) as model:
        texts = [(await model.stream(REQUEST, lambda _: None)).text for _ in range(2)]
    assert texts == ["whole", "whole"]
    assert [bool(request.body.get("stream")) for request in stub.requests] == [True, False, False]


@pytest.mark.parametrize(("name", "tokens"), [(GPT, 10 + 32), (CLAUDE, 500)])
async def test_a_closed_stream_is_estimated_from_its_text_unless_reasoning_is_hidden(stub, name, tokens):
    async with model_for(name) as model:
        usage = model.estimate_interrupted(REQUEST, "x" * 35)
    assert (usage.output_tokens, usage.estimated) == (tokens, True)
