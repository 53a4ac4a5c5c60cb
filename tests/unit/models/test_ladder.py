"""Which models the settings give, and what they cost. Nothing here sends a request."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from autochip_lsp.errors import SetupError
from autochip_lsp.models import Budget, Message, Request, Usage, key_variables, ladder
from autochip_lsp.settings import Price, ProviderSettings, Settings, Step

OPENAI, ANTHROPIC = {"OPENAI_API_KEY": "one"}, {"ANTHROPIC_API_KEY": "two"}
ALL_KEYS = dict.fromkeys(key_variables(Settings()).values(), "key")
THREE = (Step("vllm:c", -1), Step("vllm:a", 0), Step("vllm:b", 2))
SAMPLE = Usage(10_000, 100_000)


@pytest.fixture(autouse=True)
def no_environment(monkeypatch):
    for variable in (*ALL_KEYS, "OPENAI_BASE_URL", "ANTHROPIC_BASE_URL"):
        monkeypatch.delenv(variable, raising=False)


def model(name, **more):
    return ladder(Settings(model=name, **more), ALL_KEYS)[0].model


@pytest.mark.parametrize(
    ("chosen", "keys", "expected"),
    [
        ({}, {}, ""),
        ({}, {"OPENAI_API_KEY": " "}, ""),
        ({}, OPENAI | ANTHROPIC, "gpt-4o-mini@0 gpt-4o@5"),
        ({}, ANTHROPIC, "claude-haiku-5-5@0 claude-sonnet-5-5@5"),
        ({"depth": 0}, OPENAI, "gpt-4o-mini@0"),
        ({"no_model": True, "model": "openai:gpt-4o"}, OPENAI, ""),
        ({"local_only": True}, OPENAI, ""),
        ({"model": "openai:gpt-4o-mini"}, OPENAI, "gpt-4o-mini@0"),
        ({"model": "ollama:a:7b", "local_only": True}, {}, "a:7b@0"),
        ({"model": "vllm:a", "final_model": "vllm:b", "depth": 3}, {}, "a@0 b@3"),
        ({"model": "vllm:a", "final_model": "vllm:b", "depth": 0}, {}, "b@0"),
        ({"model": "vllm:a", "final_model": "vllm:a"}, {}, "a@0"),
        ({"final_model": "anthropic:b"}, OPENAI | ANTHROPIC, "claude-haiku-5-5@0 b@5"),
        ({"final_model": "vllm:b"}, OPENAI, "b@0"),
        ({"ladder": THREE}, {}, "a@0 b@2 c@5"),
        ({"ladder": THREE, "depth": 2}, {}, "a@0 c@2"),
        ({"ladder": THREE, "depth": 1}, {}, "a@0 c@1"),
        ({"ladder": THREE, "final_model": "vllm:d"}, {}, "a@0 b@2 d@5"),
        ({"ladder": (Step("vllm:a", 9), Step("vllm:b", 10))}, {}, "a@0"),
        ({"ladder": (Step("vllm:b", -1), Step("vllm:a", -9))}, {}, "a@0 b@5"),
    ],
)
def test_ladder(chosen, keys, expected):
    rungs = ladder(Settings(**chosen), keys)
    assert " ".join(f"{rung.model.name.partition(':')[2]}@{rung.start_depth}" for rung in rungs) == expected


def test_only_default_models_have_successors():
    successors = [rung.model.successor for rung in ladder(Settings(), OPENAI)]
    assert [successor.name for successor in successors] == ["openai:gpt-6-luna", "openai:gpt-6.2-sol"]
    assert all(successor.cost(SAMPLE) > 0 for successor in successors)
    assert model("openai:gpt-4o").successor is None


@pytest.mark.parametrize(
    ("chosen", "keys", "message"),
    [
        ({"model": "opnai:gpt-4o"}, {}, "Did you mean `openai`?"),
        ({"model": "gpt-4o"}, {}, "PROVIDER:ID"),
        ({"model": "mistral:codestral-latest"}, OPENAI, "Set MISTRAL_API_KEY"),
        ({"final_model": "anthropic:a"}, OPENAI, "Set ANTHROPIC_API_KEY"),
        ({}, {"OPENAI_API_KEY": "sk-secret\u200b"}, "Copy the key again"),
        ({"model": "openai:gpt-4o", "local_only": True}, OPENAI, "api.openai.com is a hosted model"),
        ({"model": "ollama:big:120b-cloud", "local_only": True}, {}, "hosted"),
        ({"model": "lab:a", "providers": {"lab": ProviderSettings()}}, {}, "`providers.lab.base_url` must be a URL"),
    ],
)
def test_a_ladder_that_cannot_work(chosen, keys, message):
    with pytest.raises(SetupError, match=re.escape(message)) as caught:
        ladder(Settings(**chosen), keys)
    assert "sk-secret" not in str(caught.value)


@pytest.mark.parametrize(
    ("url", "host", "local"),
    [
        ("http://localhost:8000/v1", "localhost:8000", True),
        ("http://[::1]:8000/v1", "[::1]:8000", True),
        ("https://me:password@localhost.invalid/v1", "localhost.invalid", False),
        ("http://127.0.0.1.invalid/v1", "127.0.0.1.invalid", False),
    ],
)
def test_the_real_host_decides_what_is_local(monkeypatch, url, host, local):
    monkeypatch.setenv("OPENAI_BASE_URL", url)
    gpt = model("openai:gpt-4o", local_only=local)
    assert (gpt.host, gpt.local, gpt.cost(SAMPLE)) == (host, local, pytest.approx(1.025))


@pytest.mark.parametrize("url", ["localhost:8000", "http://localhost:port", "http://[::1"])
def test_a_malformed_base_url(monkeypatch, url):
    monkeypatch.setenv("OPENAI_BASE_URL", url)
    with pytest.raises(SetupError, match="OPENAI_BASE_URL must be a URL"):
        ladder(Settings(), OPENAI)


def test_prices():
    lab = {"lab": ProviderSettings("https://lab.invalid/v1")}
    assert model("ollama:gpt-4o").cost(SAMPLE) == 0
    assert model("openai:unheard-of").cost(SAMPLE) is None
    assert model("lab:gpt-4o", providers=lab).worst_case(Request((), 1)) is None
    own = model("lab:a", providers=lab, prices={"lab:a": Price(100, 1, cached_input=10)})
    assert own.cost(Usage(10_000, 100_000, cached_tokens=5000)) == pytest.approx(0.5 + 0.05 + 0.1)
    for name in ("gemini:gemini-2.5-pro", "mistral:codestral-latest", "openrouter:openai/gpt-4o"):
        assert model(name).cost(SAMPLE) > 0


@pytest.mark.parametrize("name", ["openai:gpt-4o", "openai:gpt-6.2-sol", "anthropic:claude-haiku-5-5"])
@settings(derandomize=True, database=None, deadline=None, max_examples=30)
@given(text=st.text(), cap=st.integers(1, 32_768), read=st.integers(0, 999), written=st.integers(0, 999))
def test_no_usage_costs_more_than_the_worst_case(name, text, cap, read, written):
    usage = Usage(len(text.encode()) + 20, cap, cached_tokens=read, cache_write_tokens=written)
    assert model(name).cost(usage) <= model(name).worst_case(Request((Message("user", text),), cap))


def test_the_cap_on_a_reply():
    assert [model("openai:gpt-4o").reply_tokens(size) for size in (0, 3000, 20_000, 10**6)] == [
        4096,
        4096,
        11_264,
        16_384,
    ]
    assert model("openai:gpt-6.2-sol").reply_tokens(0) == model("ollama:deepseek-r1").reply_tokens(0) == 8192
    assert model("openai:gpt-6.2-sol", reply_tokens=300).reply_tokens(10**6) == 300


def test_reservations_hold_the_budget():
    budget = Budget(0.3)
    first, second = budget.reserve(0.1), budget.reserve(0.1, keep=0.1)
    assert first and second and budget.reserve(0.01, keep=0.1) is None and budget.reserve(0.11) is None
    budget.settle(first, 0.02)
    budget.settle(first, 0.02)
    assert (budget.spent, budget.available, budget.unknown) == (0.02, pytest.approx(0.18), False)


def test_an_unknown_price_reserves_nothing_but_is_remembered():
    budget = Budget(0.5)
    budget.settle(budget.reserve(None), None)
    assert (budget.spent, budget.available, budget.unknown) == (0, 0.5, True)


def test_a_budget_of_nothing_allows_only_what_is_free():
    assert Budget(0).reserve(0.0) and Budget(0).reserve(None) is None
