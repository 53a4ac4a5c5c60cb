"""No run passes its budget, even against a provider that bills all that it can for every request."""

import pytest
from support.projects import GOOD, HEADER, HOPELESS, counter, fenced, project_of
from support.provider_stub import Fault, ProviderStub, Text

from autochip_lsp.judge import Judge
from autochip_lsp.models import Usage, ladder
from autochip_lsp.models.defaults import DEFAULTS, RETIREMENTS
from autochip_lsp.search.engine import Search
from autochip_lsp.settings import Settings, load

EVE, DAY = "2027-01-13", "2027-01-14"
# Dollars for a million tokens in and out, as the provider would bill them.
BILLED = {
    "gpt-4o-mini": (0.15, 0.6),
    "gpt-4o": (2.5, 10),
    "gpt-6-luna": (0.1, 0.5),
    "gpt-6.2-sol": (2, 10),
    "claude-haiku-5-5": (0.1, 0.5),
    "claude-sonnet-5-5": (2, 10),
    "unheard-of": (30, 90),
}


def most(request):
    return len(request.prompt.encode()), request.max_tokens


def bill(stub):
    prices = [(most(request), BILLED[request.model]) for request in stub.requests]
    return sum(tokens[0] * price[0] + tokens[1] * price[1] for tokens, price in prices) / 1e6


def asked(stub):
    return list(dict.fromkeys(request.model for request in stub.requests))


@pytest.fixture
def stub():
    with ProviderStub(lambda request: Text(fenced(HOPELESS), usage=most(request))) as stub:
        yield stub


@pytest.fixture
def run(stub, tmp_path):
    async def run(provider="openai", **flags):
        urls = {"openai": f"{stub.url}/v1", "anthropic": stub.url}
        hosted = {provider: {"base_url": urls[provider], "local": False}}
        settings = load(None, flags={"providers": hosted, "repair_seconds": 0, "depth": 9} | flags)
        rungs = ladder(settings, getattr(stub, f"{provider}_env"))
        try:
            return await Search(Judge(project_of(counter(tmp_path, HEADER)), settings), rungs).run()
        finally:
            for rung in rungs:
                await rung.model.aclose()

    return run


@pytest.mark.parametrize("budget", [0.02, 0.2])
@pytest.mark.parametrize(("provider", "today"), [("openai", EVE), ("openai", DAY), ("anthropic", DAY)])
async def test_the_default_models(run, stub, monkeypatch, provider, today, budget):
    monkeypatch.setenv("AUTOCHIP_TODAY", today)
    result = await run(provider, budget=budget)
    assert budget / 2 < bill(stub) <= budget
    assert result.spending.dollars == pytest.approx(bill(stub))


async def test_a_provider_that_reports_no_usage_is_charged_the_worst_case(run, stub):
    stub.script = Text(fenced(HOPELESS), usage=False)
    result = await run(model="openai:gpt-6.2-sol")
    assert result.stop_reason == "budget" and 0.25 < bill(stub) <= 0.5


@pytest.mark.parametrize("local", [{"local": False}, {}], ids=["hosted", "perhaps a gateway"])
async def test_a_model_with_no_price_is_not_asked(run, stub, local):
    result = await run(model="openai:unheard-of", providers={"openai": {"base_url": f"{stub.url}/v1", **local}})
    assert (stub.requests, result.setup_failed) == ([], True)
    assert "`prices`" in result.message and "`token_limit`" in result.message


async def test_it_is_free_where_the_user_says_that_it_is_local(run, stub):
    local = {"openai": {"base_url": f"{stub.url}/v1", "local": True}}
    result = await run(model="openai:unheard-of", providers=local, candidates=1, depth=0)
    assert (len(stub.requests), result.spending.dollars) == (1, 0)


async def test_it_runs_under_the_user_s_price(run, stub):
    await run(model="openai:unheard-of", prices={"openai:unheard-of": {"input": 30, "output": 90}}, budget=2)
    assert 1 < bill(stub) <= 2


async def test_it_runs_under_the_user_s_token_limit_and_never_shows_as_free(run, stub):
    result = await run(model="openai:unheard-of", token_limit=30_000)
    assert 15_000 < sum(sum(most(request)) for request in stub.requests) <= 30_000
    assert (result.stop_reason, result.spending.dollars, str(result.spending)) == ("budget", None, "cost unknown")
    assert "`token_limit`" in result.message and "$0" not in result.message


@pytest.mark.parametrize(("today", "expected"), [(EVE, ["gpt-4o-mini", "gpt-6-luna"]), (DAY, ["gpt-6-luna"])])
async def test_a_model_that_is_gone_on_either_side_of_its_day(run, stub, monkeypatch, today, expected):
    monkeypatch.setenv("AUTOCHIP_TODAY", today)
    stub.script = lambda request: Fault.RETIRED if request.model.startswith("gpt-4o") else fenced(GOOD)
    assert (await run(candidates=1)).verdict.passed and asked(stub) == expected


async def test_a_named_model_is_never_swapped_but_its_successor_is_named(run, stub, monkeypatch):
    monkeypatch.setenv("AUTOCHIP_TODAY", DAY)
    stub.script = Fault.RETIRED
    result = await run(model="openai:gpt-4o", candidates=1)
    assert asked(stub) == ["gpt-4o"] and "2027-01-14" in result.message and "openai:gpt-6.2-sol" in result.message


def test_every_default_model_has_a_price(stub):
    for name in {*sum(DEFAULTS.values(), ()), *(retirement.successor for retirement in RETIREMENTS.values())}:
        assert ladder(Settings(model=name), stub.env)[0].model.cost(Usage(1000, 1000)) > 0, name
