"""Every setting, once. Validation, the JSON schema and the manual's table are all derived from here."""

from collections.abc import Mapping
from dataclasses import Field, dataclass, field, fields
from typing import Any, Literal

Shape = dict[str, Any]
"""A JSON schema. `title` says in words what is expected, where the type alone does not."""

Scope = Literal["any", "user", "capped", "on", "off", "model"]
"""What a project may do: anything, nothing, go up to a ceiling, only switch on, only switch off, or pick a model."""


@dataclass(frozen=True)
class Step:
    """One model of a ladder. A negative start counts from the end: -1 is the last round."""

    model: str
    start_depth: int = 0


@dataclass(frozen=True)
class ProviderSettings:
    """A provider of the user's own, or changes to a built-in one. None leaves the built-in value."""

    base_url: str | None = None
    key_variable: str | None = None
    wire: Literal["openai", "anthropic"] | None = None
    local: bool | None = None
    length_field: Literal["max_tokens", "max_completion_tokens"] | None = None


@dataclass(frozen=True)
class Price:
    """US dollars per million tokens."""

    input: float
    output: float
    cached_input: float | None = None


def _whole(minimum: int, maximum: int) -> Shape:
    return {"type": "integer", "minimum": minimum, "maximum": maximum}


def _choice(*values: str) -> Shape:
    return {"type": "string", "enum": list(values)}


def _table(required: list[str], **properties: Shape) -> Shape:
    return {"type": "object", "properties": properties, "required": required, "additionalProperties": False}


_SWITCH: Shape = {"type": "boolean"}
_AMOUNT: Shape = {"type": "number", "minimum": 0}
_SECONDS: Shape = {"type": "number", "exclusiveMinimum": 0, "maximum": 604_800}
_MEGABYTES = _whole(1, 2**24)
_PROVIDER: Shape = {"type": "string", "pattern": r"^[a-z0-9_-]+$", "title": "a name in lower case, with no colon"}
_MODEL: Shape = {
    "type": "string",
    "pattern": r"^[A-Za-z0-9_-]+:\S.*$",
    "title": 'PROVIDER:ID, such as "openai:gpt-4o"',
}
_LADDER: Shape = {"type": "array", "items": _table(["model"], model=_MODEL, start_depth=_whole(-1000, 1000))}
_PROVIDERS: Shape = {
    "type": "object",
    "propertyNames": _PROVIDER,
    "additionalProperties": _table(
        [],
        base_url={
            "type": "string",
            "pattern": r"^https?://[^\s/@?#]+(/[^\s?#]*)?$",
            "title": 'a URL with no password or query, such as "http://localhost:8000/v1"',
        },
        key_variable={
            "type": "string",
            "pattern": r"^[A-Z_][A-Z0-9_]*$",
            "title": 'the name of an environment variable, such as "LAB_API_KEY", and never the key itself',
        },
        wire=_choice("openai", "anthropic"),
        local=_SWITCH,
        length_field=_choice("max_tokens", "max_completion_tokens"),
    ),
}
_PRICES: Shape = {
    "type": "object",
    "propertyNames": _MODEL,
    "additionalProperties": _table(["input", "output"], input=_AMOUNT, output=_AMOUNT, cached_input=_AMOUNT),
}


def _setting(default: object, shape: Shape, description: str, scope: Scope = "any", ceiling: float = 0) -> Any:
    metadata = {"shape": shape, "description": description, "scope": scope, "ceiling": ceiling}
    if default == {}:
        return field(default_factory=dict, hash=False, metadata=metadata)
    return field(default=default, metadata=metadata)


@dataclass(frozen=True)
class Settings:
    model: str | None = _setting(
        None, _MODEL, "The model to ask, as PROVIDER:ID. Unset, it is chosen by the key that you have.", "model"
    )
    final_model: str | None = _setting(None, _MODEL, "A stronger model for the last round.", "model")
    ladder: tuple[Step, ...] = _setting(
        (), _LADDER, "Any number of models, each with the depth at which it starts; -1 is the last round.", "model"
    )
    no_model: bool = _setting(False, _SWITCH, "Use local repair alone, and ask no model.", "on")
    preset: Literal["default", "paper"] = _setting(
        "default", _choice("default", "paper"), "With `paper`, search exactly as the AutoChip paper does."
    )
    candidates: int = _setting(5, _whole(1, 1000), "Replies asked for in each round (k).", "capped", 10)
    depth: int = _setting(5, _whole(0, 1000), "Rounds of feedback after the first round (d).", "capped", 10)
    context: Literal["succinct", "full"] = _setting(
        "succinct", _choice("succinct", "full"), "Whether a model sees only the last attempt, or all of them."
    )
    budget: float = _setting(0.5, _AMOUNT, "The most that one search may spend, in US dollars.", "capped")
    reply_tokens: int | None = _setting(
        None,
        _whole(1, 1_000_000),
        "The longest reply, in tokens. Unset, it is 4,096, or more for a large module or a reasoning model.",
        "capped",
        16_384,
    )
    request_seconds: float = _setting(300.0, _SECONDS, "How long to wait for one reply.", "capped", 900)
    repair_seconds: float = _setting(20.0, _AMOUNT, "Time for local repair; 0 turns it off.", "capped", 300)
    local_only: bool = _setting(
        False, _SWITCH, "Never send anything to a hosted model. True at any level wins over all others.", "on"
    )
    keep_runs: int = _setting(0, _whole(0, 1_000_000), "How many records of runs to keep; 0 keeps all.", "user")
    providers: Mapping[str, ProviderSettings] = _setting(
        {}, _PROVIDERS, "Your own model servers, and changes to the built-in providers.", "user"
    )
    prices: Mapping[str, Price] = _setting(
        {}, _PRICES, "Your own prices by PROVIDER:ID, in US dollars per million tokens.", "user"
    )
    iverilog: str | None = _setting(
        None, {"type": "string"}, "The path of the `iverilog` program. Unset, it is found on PATH.", "user"
    )
    jobs: int = _setting(0, _whole(0, 4096), "Simulations at a time; 0 is one for each core.", "capped", 8)
    compile_seconds: float = _setting(30.0, _SECONDS, "The time limit of one compilation.", "capped", 300)
    simulate_seconds: float = _setting(60.0, _SECONDS, "The time limit of one simulation.", "capped", 600)
    stall_seconds: float = _setting(
        4.0,
        _SECONDS,
        "Processor time for which simulated time may stand still, as in a zero-delay loop.",
        "capped",
        600,
    )
    memory_mb: int = _setting(2048, _MEGABYTES, "The memory limit of one compilation or simulation.", "capped", 8192)
    output_mb: int = _setting(16, _MEGABYTES, "The most that one compilation or simulation may print.", "capped", 128)
    file_mb: int = _setting(16, _MEGABYTES, "The size of the largest source file that is read.", "capped", 128)
    simulate_on_open: bool = _setting(True, _SWITCH, "Run the testbench when a file is opened.", "off")
    simulate_on_save: bool = _setting(True, _SWITCH, "Run the testbench when a file is saved.", "off")
    simulate_on_pause: bool = _setting(True, _SWITCH, "Run the testbench at a pause in typing.", "off")

    notices: tuple[str, ...] = ()
    """Not a setting: a sentence for each thing that a project asked for and did not get."""

    raised_by_project: tuple[str, ...] = ()
    """Not a setting: those by which a project could add to the bill. Only a model with a price may run under them."""


SETTINGS: dict[str, Field[Any]] = {entry.name: entry for entry in fields(Settings) if entry.metadata}
