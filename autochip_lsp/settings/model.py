"""Every setting, once. Validation, the JSON schema and the manual's table are all derived from these types."""

# ruff: noqa: RUF009 (`_setting` returns a dataclass field)

from collections.abc import Mapping
from dataclasses import Field, dataclass, field, fields
from pathlib import Path
from typing import Annotated, Any, Literal

Scope = Literal["any", "user", "capped", "on", "off", "model", "trusted"]
"""What a project may do: anything, nothing, go up to a ceiling, only switch on, only switch off, pick a model, or
anything once the user has trusted its folder."""


class Strict:
    """Stands for pydantic's `Field(strict=True, ...)`, so that pydantic is imported only if a setting is set.

    `description` says in words what is expected, where the type alone does not.
    """

    def __init__(self, **constraints: Any) -> None:
        self._constraints = constraints

    def __get_pydantic_core_schema__(self, source: Any, handler: Any) -> Any:
        import pydantic

        return handler.generate_schema(Annotated[source, pydantic.Field(strict=True, **self._constraints)])


Switch = Annotated[bool, Strict()]
Text = Annotated[str, Strict()]
Amount = Annotated[float, Strict(ge=0, allow_inf_nan=False)]
Seconds = Annotated[float, Strict(gt=0, le=604_800)]
Megabytes = Annotated[int, Strict(ge=1, le=2**24)]
Candidates = Annotated[int, Strict(ge=1, le=1000)]
Depth = Annotated[int, Strict(ge=0, le=1000)]
StartDepth = Annotated[int, Strict(ge=-1000, le=1000)]
ProviderName = Annotated[str, Strict(pattern=r"^[a-z0-9_-]+$", description="a name in lower case, with no colon")]
ModelName = Annotated[str, Strict(pattern=r"^[A-Za-z0-9_-]+:\S.*$", description='PROVIDER:ID, such as "openai:gpt-4o"')]
Url = Annotated[
    str,
    Strict(
        pattern=r"^https?://[^\s/@?#]+(/[^\s?#]*)?$",
        description='a URL with no password or query, such as "http://localhost:8000/v1"',
    ),
]
VariableName = Annotated[
    str,
    Strict(
        pattern=r"^[A-Z_][A-Z0-9_]*$",
        description='the name of an environment variable, such as "LAB_API_KEY", and never the key itself',
    ),
]


class SettingsTable:
    """A dataclass that users write as a table. A key that it lacks is an error."""

    __pydantic_config__: Any = {"extra": "forbid"}  # noqa: RUF012


@dataclass(frozen=True)
class Step(SettingsTable):
    """One model of a ladder. A negative start counts from the end: -1 is the last round."""

    model: ModelName
    start_depth: StartDepth = 0


@dataclass(frozen=True)
class ProviderSettings(SettingsTable):
    """A provider of the user's own, or changes to a built-in one. None leaves the built-in value."""

    base_url: Url | None = None
    key_variable: VariableName | None = None
    wire: Literal["openai", "anthropic"] | None = None
    local: Switch | None = None
    length_field: Literal["max_tokens", "max_completion_tokens"] | None = None


@dataclass(frozen=True)
class Price(SettingsTable):
    """US dollars per million tokens."""

    input: Amount
    output: Amount
    cached_input: Amount | None = None


def _setting(default: object, description: str, scope: Scope = "any", ceiling: float = 0) -> Any:
    metadata = {"description": description, "scope": scope, "ceiling": ceiling}
    if default == {}:
        return field(default_factory=dict, hash=False, metadata=metadata)
    return field(default=default, metadata=metadata)


@dataclass(frozen=True)
class Settings:
    model: ModelName | None = _setting(
        None, "The model to ask, as PROVIDER:ID. Unset, it is chosen by the key that you have.", "model"
    )
    final_model: ModelName | None = _setting(None, "A stronger model for the last round.", "model")
    ladder: tuple[Step, ...] = _setting(
        (), "Any number of models, each with the depth at which it starts; -1 is the last round.", "model"
    )
    no_model: Switch = _setting(False, "Use local repair alone, and ask no model.", "on")
    preset: Literal["default", "paper"] = _setting(
        "default", "With `paper`, search exactly as the AutoChip paper does."
    )
    candidates: Candidates = _setting(5, "Replies asked for in each round (k).", "capped", 10)
    depth: Depth = _setting(5, "Rounds of feedback after the first round (d).", "capped", 10)
    context: Literal["succinct", "full"] = _setting(
        "succinct", "Whether a model sees only the last attempt, or all of them."
    )
    budget: Amount = _setting(0.5, "The most that one search may spend, in US dollars.", "capped")
    reply_tokens: Annotated[int, Strict(ge=1, le=1_000_000)] | None = _setting(
        None,
        "The longest reply, in tokens. Unset, it is 4,096, or more for a large module or a reasoning model.",
        "capped",
        16_384,
    )
    request_seconds: Seconds = _setting(300.0, "How long to wait for one reply.", "capped", 900)
    repair_seconds: Amount = _setting(20.0, "Time for local repair; 0 turns it off.", "capped", 300)
    local_only: Switch = _setting(
        False, "Never send anything to a hosted model. True at any level wins over all others.", "on"
    )
    keep_runs: Annotated[int, Strict(ge=0, le=1_000_000)] = _setting(
        0, "How many records of runs to keep; 0 keeps all.", "user"
    )
    providers: Mapping[ProviderName, ProviderSettings] = _setting(
        {}, "Your own model servers, and changes to the built-in providers.", "user"
    )
    prices: Mapping[ModelName, Price] = _setting(
        {}, "Your own prices by PROVIDER:ID, in US dollars per million tokens.", "user"
    )
    iverilog: Text | None = _setting(None, "The path of the `iverilog` program. Unset, it is found on PATH.", "user")
    jobs: Annotated[int, Strict(ge=0, le=4096)] = _setting(
        0, "Simulations at a time; 0 is one for each core.", "capped", 8
    )
    compile_seconds: Seconds = _setting(30.0, "The time limit of one compilation.", "capped", 300)
    simulate_seconds: Seconds = _setting(60.0, "The time limit of one simulation.", "capped", 600)
    stall_seconds: Seconds = _setting(
        4.0,
        "Processor time for which simulated time may stand still, as in a zero-delay loop.",
        "capped",
        600,
    )
    memory_mb: Megabytes = _setting(2048, "The memory limit of one compilation or simulation.", "capped", 8192)
    output_mb: Megabytes = _setting(16, "The most that one compilation or simulation may print.", "capped", 128)
    file_mb: Megabytes = _setting(16, "The size of the largest source file that is read.", "capped", 128)
    simulate_on_open: Switch = _setting(True, "Run the testbench when a file is opened.", "off")
    simulate_on_save: Switch = _setting(True, "Run the testbench when a file is saved.", "off")
    simulate_on_pause: Switch = _setting(True, "Run the testbench at a pause in typing.", "off")
    notices: tuple[str, ...] = ()
    """Not a setting: a sentence for each thing that a project asked for and did not get."""

    raised_by_project: tuple[str, ...] = ()
    """Not a setting: those by which a project could add to the bill. A hosted model then needs a price."""

    # The order above is that of the first release's constructor.
    prompt_tokens: Annotated[int, Strict(ge=2000, le=1_000_000)] = _setting(
        12_000,
        "The size of the first prompt of a fix, in tokens. Later rounds take half as much again.",
        "capped",
        12_000,
    )
    history: Switch = _setting(
        True, "Compare a failing design with the last version that passed, as remembered or found in git.", "off"
    )
    since: Text | None = _setting(None, "A git revision that is known to pass, to compare with instead.")
    verilator: Text | None = _setting(None, "The path of the `verilator` program. Unset, it is found on PATH.", "user")
    simulator: Literal["auto", "icarus", "verilator"] = _setting(
        "auto", "The simulator. With `auto` it is that of @simulator, else Icarus, or Verilator for what Icarus lacks."
    )
    command: Text | None = _setting(
        None, "The project's own test command, which passes by exiting with 0. It runs in a copy.", "trusted"
    )
    command_seconds: Seconds = _setting(
        600.0, "The time limit of one run of `command`, and of one C++ build for Verilator.", "capped", 3600
    )
    compile_options: tuple[Text, ...] = _setting(
        (), "Options as in a command file, one word each, such as `-gspecify`."
    )
    exclude: tuple[Text, ...] = _setting(
        (), "Files, folders or globs, from the project's root, that no fix may change."
    )
    mcp_write: Switch = _setting(False, "Let a coding agent's `fix` write your files, when it asks to.", "user")
    mcp_models: Switch = _setting(
        False, "Let a coding agent's `fix` use your models and `budget`, when it asks to.", "user"
    )

    command_folder: Path | None = None
    """Not a setting: where `command` was typed. None where a file gave it, for the project's root."""

    token_limit: Annotated[int, Strict(ge=1, le=1_000_000_000)] | None = _setting(
        None,
        "The most tokens that one search may use on models with no known price. A hosted one needs this or a price.",
        "user",
    )
    model_held_by: str = ""
    """Not a setting: the fault in the settings for which `no_model` was switched on."""

    disabled_warnings: tuple[Text, ...] = _setting(
        (), "The codes of warnings and notes that editors should not show, such as `truncation`."
    )
    log_level: Literal["error", "warning", "info", "debug"] = _setting(
        "warning", "How much the server logs. AUTOCHIP_LOG wins over it, and serves the terminal too.", "user"
    )
    proof_seconds: Amount = _setting(
        5.0, "Processor time for Yosys to prove a design equal to its @reference; 0 turns it off.", "capped", 60
    )
    model_opinion: Switch = _setting(
        False, "Have the model say how it would answer a question about rival fixes. It costs one request.", "user"
    )


SETTINGS: dict[str, Field[Any]] = {entry.name: entry for entry in fields(Settings) if entry.metadata}
