"""Both real SDKs against the loopback stub: replies, and every way in which a request fails."""

import asyncio
import contextlib
import logging
import socket
import subprocess
import sys
import threading
import time
import traceback

import pytest
from support.provider_stub import KEYS, Fault, Held, ProviderStub, RateLimit, Raw, Text

from autochip_lsp.models import Message, ProviderError, Request, Usage, ladder
from autochip_lsp.models.providers import served_model
from autochip_lsp.settings import ProviderSettings, Settings

REQUEST = Request((Message("system", "Write Verilog."), Message("user", "An inverter.")), max_tokens=500)
GPT, CLAUDE = "openai:gpt-4o", "anthropic:claude-sonnet-5-5"
both = pytest.mark.parametrize("name", [GPT, CLAUDE])


@pytest.fixture
def stub(monkeypatch):
    monkeypatch.setattr(served_model, "FIRST_PAUSE_SECONDS", 0.001)
    with ProviderStub("module m; endmodule") as stub:
        for name, value in stub.env.items():
            monkeypatch.setenv(name, value)
        yield stub


def model_for(name, **settings):
    return contextlib.aclosing(ladder(Settings(model=name, **settings))[0].model)


async def ask(name, request=REQUEST, **settings):
    async with model_for(name, **settings) as model:
        return await model.complete(request)


async def failure(name, **settings):
    with pytest.raises(ProviderError) as caught:
        await ask(name, **settings)
    return caught.value


def compatible(stub, provider, **more):
    return {provider: ProviderSettings(stub.compatible_url, **more)}


@both
async def test_a_reply_with_its_usage(stub, name):
    stub.script = Text("assign y = ~a;", usage=(30, 7))
    reply = await ask(name)
    assert (reply.text, reply.usage, reply.truncated) == ("assign y = ~a;", Usage(30, 7), False)
    assert stub.requests[0].messages == [("system", "Write Verilog."), ("user", "An inverter.")]
    assert stub.requests[0].max_tokens == 500


@both
async def test_a_truncated_reply_is_kept_and_marked(stub, name):
    stub.script = Text("module m", truncated=True)
    reply = await ask(name)
    assert (reply.text, reply.truncated) == ("module m", True)


@both
async def test_missing_usage_is_estimated(stub, name):
    stub.script = Text("x" * 350, usage=False)
    usage = (await ask(name)).usage
    assert usage.estimated and usage.input_tokens > 0 and usage.output_tokens == 100


@both
async def test_blank_messages_and_lone_surrogates_can_be_sent(stub, name):
    messages = (Message("user", "a \ud83d b"), Message("assistant", ""), Message("user", "Again. 再"))
    await ask(name, Request(messages, 50))
    assert [message.text for message in stub.requests[0].messages] == ["a ? b", "(empty)", "Again. 再"]


async def test_a_long_reply_from_anthropic_needs_no_stream(stub):
    assert (await ask(CLAUDE, Request(REQUEST.messages, 32_768))).text == "module m; endmodule"


@both
@pytest.mark.parametrize(
    ("fault", "kind", "fatal", "attempts", "billed", "cure"),
    [
        (Fault.BAD_KEY, "auth", True, 1, False, "_API_KEY"),
        (Fault.NOT_FOUND, "not-found", True, 1, False, "--model"),
        (Fault.RETIRED, "not-found", True, 1, False, "--model"),
        (Fault.NO_CREDIT, "no-credit", True, 1, False, "Add credit"),
        (Fault.SPEND_LIMIT, "no-credit", True, 1, False, "spending limit"),
        (Fault.RATE_LIMIT, "rate-limit", False, 4, False, "`candidates`"),
        (RateLimit(3600), "rate-limit", True, 1, False, "3,600 s"),
        (RateLimit("Fri, 01 Jan 2100 00:00:00 GMT"), "rate-limit", True, 1, False, "pause"),
        (RateLimit("soon"), "rate-limit", False, 4, False, "Wait"),
        (Fault.SERVER_ERROR, "server", False, 4, False, "again later"),
        (Fault.OVERLOADED, "server", False, 4, False, "again later"),
        (Raw(502, "<html>Bad gateway</html>"), "server", False, 4, False, "again later"),
        (Raw(504, "<html>Gateway timeout</html>"), "server", False, 1, True, "again later"),
        (Fault.CONTEXT_OVERFLOW, "context-overflow", False, 1, False, "succinct"),
        (Fault.CUT, "connection", False, 1, True, "again"),
        (Fault.CUT_MIDWAY, "connection", False, 1, True, "again"),
        (Fault.HTML, "bad-reply", False, 4, False, "base URL"),
        (Raw(404, "404 page not found"), "bad-reply", True, 1, False, "base URL"),
        (Raw(200, '{"choices": [{"mess'), "bad-reply", False, 1, True, "base URL"),
        (Raw(200, {"choices": None, "content": None, "usage": None}), "bad-reply", False, 1, True, "empty"),
        (Raw(200, {"error": {"code": 402, "message": "Top up."}}), "no-credit", True, 1, False, "Top up."),
        (Raw(400, [{"error": {"message": "API key not valid."}}]), "auth", True, 1, False, "(API key not valid.)"),
        (Raw(400, {"error": {"message": "max_tokens is too large"}}), "bad-request", True, 1, False, "reply_tokens"),
        (Fault.NULL_CONTENT, "bad-reply", False, 1, True, "empty"),
        (Text("", truncated=True), "bad-reply", False, 1, True, "Raise `reply_tokens`"),
        (Fault.REFUSAL, "refusal", False, 1, True, "Reword"),
    ],
    ids=lambda value: str(value)[:30],
)
async def test_fault(stub, name, fault, kind, fatal, attempts, billed, cure):
    stub.script = fault
    async with model_for(name) as model:
        with pytest.raises(ProviderError) as caught:
            await model.complete(REQUEST)
    error = caught.value
    assert (error.kind, error.fatal, len(stub.requests), error.usage is not None) == (kind, fatal, attempts, billed)
    assert name in str(error) and stub.host in str(error) and cure in str(error)
    assert not billed or model.cost(error.usage) <= model.worst_case(REQUEST)


@both
async def test_passing_faults_are_outlasted(stub, name):
    stub.script = [Fault.OVERLOADED, Fault.RATE_LIMIT, Fault.SERVER_ERROR, "at last"]
    assert (await ask(name)).text == "at last"


@both
async def test_retry_after_is_honoured(stub, name):
    times = []
    stub.script = lambda request: times.append(time.monotonic()) or ("done" if request.number else RateLimit(0.2))
    await ask(name)
    assert times[1] - times[0] >= 0.19


@both
async def test_a_hang_ends_and_counts_as_a_whole_reply(stub, name):
    stub.script = Fault.HANG
    error = await failure(name, request_seconds=0.5)
    assert (error.kind, error.fatal, error.resend) == ("timeout", False, False)
    assert error.usage.estimated and error.usage.output_tokens == REQUEST.max_tokens
    await asyncio.to_thread(stub.wait_for_hangups, len(stub.requests))


async def test_a_cut_connection_is_retried_only_where_that_is_free(stub):
    stub.script = [Fault.CUT, Fault.CUT, "done"]
    assert (await failure(GPT)).resend
    assert (await ask("vllm:m", providers=compatible(stub, "vllm"))).text == "done"


@both
async def test_cancelling_closes_every_request(stub, name):
    stub.script = Held("late", until=threading.Event())
    async with model_for(name) as model:
        tasks = [asyncio.create_task(model.complete(REQUEST)) for _ in range(5)]
        await asyncio.to_thread(stub.wait_for_requests, 5)
        for task in tasks:
            task.cancel()
        await asyncio.to_thread(stub.wait_for_hangups, 5)
        assert all(task.cancelled() for task in (await asyncio.wait(tasks))[0])
        guess = model.estimate_cancelled(REQUEST)
        assert guess.estimated and 0 < model.cost(guess) <= model.worst_case(REQUEST)


@pytest.mark.parametrize("wire", ["openai", "anthropic"])
async def test_a_server_that_is_not_running(stub, wire):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        providers = {"ollama": ProviderSettings(f"http://127.0.0.1:{deaf.getsockname()[1]}", wire=wire)}
        error = await failure("ollama:m", providers=providers)
    assert (error.kind, error.fatal, error.usage) == ("connection", True, None)
    assert "ollama serve" in str(error)


@both
async def test_a_key_is_never_shown(stub, name, caplog):
    caplog.set_level(logging.INFO)
    key = KEYS[name.split(":")[0]]
    stub.script = Raw(401, {"error": {"message": f"Bad key {key}, or sk-abc***wxyz"}})
    error = await failure(name)
    shown = "".join(traceback.format_exception(error)) + caplog.text + repr(ladder(Settings(model=name)))
    assert key not in shown and "wxyz" not in shown


@both
async def test_a_redirect_is_not_followed(stub, name):
    with ProviderStub("elsewhere") as other:
        stub.script = Raw(307, "", {"Location": f"{other.compatible_url}/chat/completions"})
        assert (await failure(name)).fatal
        assert other.requests == []


@both
async def test_a_local_request_goes_round_the_proxy(stub, name, monkeypatch):
    with ProviderStub() as proxy:
        monkeypatch.setenv("http_proxy", proxy.url)
        monkeypatch.setenv("no_proxy", "")
        assert (await ask(name)).text == "module m; endmodule"


@pytest.mark.parametrize("provider", ["gemini", "mistral", "openrouter", "ollama", "llamacpp", "vllm", "lab"])
async def test_openai_s_account_stays_away_from_other_providers(stub, provider, monkeypatch):
    for variable in ("OPENAI_ORG_ID", "OPENAI_PROJECT_ID", "OPENAI_ADMIN_KEY"):
        monkeypatch.setenv(variable, "private")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Gateway: private\nAuthorization: Bearer private")
    monkeypatch.setenv(f"{provider.upper()}_API_KEY", "its-own-key")
    await ask(f"{provider}:some/model:7b", providers=compatible(stub, provider))
    (request,) = stub.requests
    assert request.model == "some/model:7b"
    assert "private" not in str(request.headers) and KEYS["openai"] not in str(request.headers)
    keyed = provider in ("gemini", "mistral", "openrouter")
    assert request.headers["authorization"] == ("Bearer its-own-key" if keyed else "Bearer none")


async def test_anthropic_s_account_stays_away_from_other_providers(stub, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_CUSTOM_HEADERS", "X-Gateway: private\nX-Api-Key: private")
    error = await failure("lab:m", providers={"lab": ProviderSettings(stub.url, wire="anthropic")})
    assert "providers.lab.key_variable" in str(error)
    assert "private" not in str(stub.requests[0].headers) and KEYS["anthropic"] not in str(stub.requests[0].headers)


async def test_openai_itself_gets_the_organisation(stub, monkeypatch):
    monkeypatch.setenv("OPENAI_ORG_ID", "org-1")
    await ask(GPT)
    assert stub.requests[0].headers["openai-organization"] == "org-1"


async def test_a_bare_mock_with_content_in_blocks(stub):
    content = [{"type": "thinking", "thinking": []}, {"type": "text", "text": "a"}, {"type": "text", "text": "b"}]
    stub.script = Raw(200, {"choices": [{"message": {"content": content}}]}, {"Content-Type": "text/plain"})
    reply = await ask(GPT)
    assert (reply.text, reply.truncated, reply.usage.estimated) == ("ab", False, True)


async def test_cached_tokens_are_part_of_the_input_on_both_wires(stub):
    details = {"cached_tokens": 60, "cache_write_tokens": 30}
    usage = {"prompt_tokens": 100, "completion_tokens": 2, "total_tokens": 105, "prompt_tokens_details": details}
    stub.script = Raw(200, {"choices": [{"message": {"content": "x"}}], "usage": usage})
    assert (await ask(GPT)).usage == Usage(100, 5, cached_tokens=60, cache_write_tokens=30)
    usage = {"input_tokens": 10, "output_tokens": 5, "cache_read_input_tokens": 60, "cache_creation_input_tokens": 30}
    stub.script = Raw(200, {"content": [{"type": "text", "text": "x"}], "usage": usage})
    assert (await ask(CLAUDE)).usage == Usage(100, 5, cached_tokens=60, cache_write_tokens=30)


async def test_a_project_cannot_run_up_a_bill_that_has_no_price(stub):
    hosted = compatible(stub, "lab", local=False)
    error = await failure("lab:m", providers=hosted, raised_by_project=("candidates",))
    assert (error.kind, error.fatal, stub.requests) == ("setup", True, [])
    assert "`candidates`" in str(error) and "`prices`" in str(error)
    assert (await ask("lab:m", providers=hosted, token_limit=10_000)).text


def test_building_a_ladder_imports_no_sdk(stub):
    code = (
        "import sys; from autochip_lsp.models import ladder; from autochip_lsp.settings import Settings;"
        "assert ladder(Settings()); print({'openai', 'anthropic', 'genai_prices'} & set(sys.modules))"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"
