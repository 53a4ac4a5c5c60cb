"""Where a model's name leads. It lives here because trust in a project depends on what is local."""

import ipaddress
import os
import re
from dataclasses import dataclass
from urllib.parse import urlsplit

from autochip_lsp.errors import SetupError
from autochip_lsp.settings.model import ProviderSettings, Settings
from autochip_lsp.settings.validation import suggestion

REPLAY = "replay"
URL_VARIABLES = {"openai": "OPENAI_BASE_URL", "anthropic": "ANTHROPIC_BASE_URL"}
_BUILT_IN = {
    "openai": ProviderSettings("https://api.openai.com/v1", "OPENAI_API_KEY", length_field="max_completion_tokens"),
    "anthropic": ProviderSettings("https://api.anthropic.com", "ANTHROPIC_API_KEY", "anthropic"),
    "gemini": ProviderSettings("https://generativelanguage.googleapis.com/v1beta/openai/", "GEMINI_API_KEY"),
    "mistral": ProviderSettings("https://api.mistral.ai/v1", "MISTRAL_API_KEY"),
    "openrouter": ProviderSettings("https://openrouter.ai/api/v1", "OPENROUTER_API_KEY"),
    "ollama": ProviderSettings("http://127.0.0.1:11434/v1"),
    "llamacpp": ProviderSettings("http://127.0.0.1:8080/v1"),
    "vllm": ProviderSettings("http://127.0.0.1:8000/v1"),
}


@dataclass(frozen=True)
class Endpoint:
    provider: str
    model_id: str
    base_url: str
    host: str
    key_variable: str | None
    wire: str
    length_field: str
    loopback: bool
    local: bool
    said_to_be_local: bool = False
    """Whether the user's settings say so, where `local` may only be inferred from the address."""

    @property
    def name(self) -> str:
        return f"{self.provider}:{self.model_id}"


def provider_names(settings: Settings) -> list[str]:
    return list({**_BUILT_IN, **settings.providers})


def key_variable(provider: str, settings: Settings) -> str | None:
    entries = (table[provider] for table in (settings.providers, _BUILT_IN) if provider in table)
    return next((entry.key_variable for entry in entries if entry.key_variable), None)


def split_model(name: str) -> tuple[str, str]:
    """Return the provider and the model's id, which may hold colons of its own."""
    provider, _, model_id = name.partition(":")
    if not provider.strip() or not model_id.strip():
        raise SetupError(f'"{name}" is not a model name. Write PROVIDER:ID, such as "openai:gpt-4o".', "unknown-model")
    return provider.strip().lower(), model_id.strip()


def endpoint(name: str, settings: Settings) -> Endpoint:
    """Return where a model is served. `providers` wins over the environment, and that over the built-in values."""
    provider, model_id = split_model(name)
    if provider not in provider_names(settings):
        raise SetupError(
            f'The model "{name}" names an unknown provider. {suggestion(provider, provider_names(settings))} '
            "For a server of your own, add it to `providers` in your user settings.",
            "unknown-model",
        )
    own, built_in = settings.providers.get(provider, ProviderSettings()), _BUILT_IN.get(provider, ProviderSettings())
    variable = URL_VARIABLES.get(provider)
    from_environment = os.environ.get(variable, "").strip() if variable and not own.base_url else ""
    base_url = own.base_url or from_environment or built_in.base_url or ""
    hostname, host = _host(base_url, variable if variable and from_environment else f"`providers.{provider}.base_url`")
    loopback = _is_loopback(hostname)
    # A local Ollama passes requests for models tagged "cloud" on to its makers' service.
    forwarded = provider == "ollama" and re.search(r"[:-]cloud$", model_id.lower()) is not None
    return Endpoint(
        provider=provider,
        model_id=model_id,
        base_url=base_url,
        host=host,
        key_variable=key_variable(provider, settings),
        wire=own.wire or built_in.wire or "openai",
        length_field=own.length_field or built_in.length_field or "max_tokens",
        loopback=loopback,
        local=(loopback if own.local is None else own.local) and not forwarded,
        said_to_be_local=bool(own.local) and not forwarded,
    )


def _host(url: str, origin: str) -> tuple[str, str]:
    """Return the host's name, alone and with its port."""
    try:
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and not re.search(r"[\s\\]", url):
            return parts.hostname, parts.netloc.rpartition("@")[2]
    except ValueError:
        pass
    raise SetupError(f"{origin} must be a URL, such as http://localhost:8000/v1. Correct it.", "bad-setting")


def _is_loopback(hostname: str) -> bool:
    try:
        address = ipaddress.ip_address(hostname)
    except ValueError:
        return hostname == "localhost"
    return address.is_loopback or address.is_unspecified
