"""From tokens to dollars."""

from collections.abc import Callable, Mapping
from functools import partial

from autochip_lsp.models.messages import Usage
from autochip_lsp.settings import Endpoint, Price

Tariff = Callable[[Usage], float]

# Our providers' names in genai-prices. No other is looked up: the same id costs something else elsewhere.
_LISTED = {
    "openai": "openai",
    "anthropic": "anthropic",
    "gemini": "google",
    "mistral": "mistral",
    "openrouter": "openrouter",
}


def find_tariff(endpoint: Endpoint, own: Mapping[str, Price]) -> Tariff | None:
    """Return the user's price, else zero for a local model, else the listed one. Slow the first time."""
    if endpoint.name in own:
        return partial(_at_own_price, own[endpoint.name])
    if endpoint.local and endpoint.provider not in ("openai", "anthropic"):
        return _free
    # OPENAI_BASE_URL on this machine is as likely a gateway to the real service as a model.
    listed = _listed(_LISTED[endpoint.provider], endpoint.model_id) if endpoint.provider in _LISTED else None
    return listed or (_free if endpoint.said_to_be_local else None)


def _free(usage: Usage) -> float:
    return 0.0


def dearest(tariff: Tariff, input_tokens: int, output_tokens: int) -> float:
    """Return the most that so many tokens can cost, even if the provider writes the prompt to its cache unasked."""
    return max(
        tariff(Usage(input_tokens, output_tokens)),
        tariff(Usage(input_tokens, output_tokens, cached_tokens=input_tokens)),
        tariff(Usage(input_tokens, output_tokens, cache_write_tokens=input_tokens)),
    )


def _at_own_price(price: Price, usage: Usage) -> float:
    cached = 0 if price.cached_input is None else min(usage.cached_tokens, usage.input_tokens)
    prompt = (usage.input_tokens - cached) * price.input + cached * (price.cached_input or 0.0)
    return (prompt + usage.output_tokens * price.output) / 1e6


def _listed(provider: str, model_id: str) -> Tariff | None:
    import genai_prices

    try:
        probe = genai_prices.Usage(input_tokens=1, output_tokens=1)
        price = genai_prices.calc_price(probe, model_id, provider_id=provider).model_price
    except LookupError:
        return None
    if price.output_mtok is None and not model_id.endswith(":free"):
        # An entry with no figure does not say that the model is free.
        return None

    def tariff(usage: Usage) -> float:
        # The library raises on parts that exceed their total, which a server may well report.
        read = min(usage.cached_tokens, usage.input_tokens)
        tokens = genai_prices.Usage(
            input_tokens=usage.input_tokens,
            output_tokens=usage.output_tokens,
            cache_read_tokens=read,
            cache_write_tokens=min(usage.cache_write_tokens, usage.input_tokens - read),
        )
        return float(price.calc_price(tokens)["total_price"])

    return tariff
