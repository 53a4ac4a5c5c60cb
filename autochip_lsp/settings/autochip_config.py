"""The `config.json` of the original AutoChip scripts, in our terms."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from autochip_lsp import textfile
from autochip_lsp.errors import SetupError
from autochip_lsp.settings.model import Candidates, Depth, SettingsTable, StartDepth, Switch, Text
from autochip_lsp.settings.validation import check, checked, suggestion

# The original loads Code Llama and RTLCoder into its own process. We ask a local server for them.
_PROVIDERS = {
    "ChatGPT": "openai",
    "Claude": "anthropic",
    "Gemini": "gemini",
    "Mistral": "mistral",
    "CodeLlama": "ollama",
    "RTLCoder": "ollama",
}
_USUAL_IDS = {"CodeLlama": "codellama", "RTLCoder": "rtlcoder"}


@dataclass(frozen=True)
class _General(SettingsTable):
    prompt: Text
    name: Text = ""
    testbench: Text = ""
    model_family: Text = ""
    model_id: Text = ""
    outdir: Text = ""
    log: Text = ""
    num_candidates: Candidates | None = None
    iterations: Depth | None = None
    mixed_models: Switch = False


@dataclass(frozen=True)
class _MixedModel(SettingsTable):
    start_iteration: StartDepth
    model_family: Text = ""
    model_id: Text = ""


@dataclass(frozen=True)
class OriginalConfig:
    prompt: Path
    module: str | None
    testbench: Path | None
    out: Path | None
    log: str | None
    flags: dict[str, Any]
    """For `load(flags=...)`: the user named this file, so it is trusted as their flags are."""


def read_original_config(path: Path) -> OriginalConfig:
    source = str(path)
    try:
        raw = json.loads(textfile.read(path).text)
    except (ValueError, RecursionError) as error:
        raise SetupError(f"{path} is not valid JSON: {error}. Correct it there.", "bad-setting") from error
    if not isinstance(raw, dict) or "general" not in raw:
        raise SetupError(f'{path} has no "general" table. Name a config.json of the original AutoChip.', "bad-setting")
    for key in raw.keys() - {"general", "mixed-models", "mixed_models"}:
        cure = suggestion(key, ["general", "mixed-models"])
        raise SetupError(f"In {source}, there is no table {key!r}. {cure}", "bad-setting")
    general = check(raw["general"], _General, source, "general")

    flags = {"candidates": general.num_candidates, "depth": general.iterations}
    if general.mixed_models:
        flags["ladder"] = _ladder(raw.get("mixed-models") or raw.get("mixed_models"), source)
    elif general.model_family or general.model_id:
        flags["model"] = _model(general, source, "general")
    flags = {name: value for name, value in flags.items() if value is not None}
    checked(flags, source)
    return OriginalConfig(
        prompt=_locate(general.prompt, path),
        module=general.name or None,
        testbench=_locate(general.testbench, path) if general.testbench else None,
        out=_locate(general.outdir, path) if general.outdir else None,
        log=general.log or None,
        flags=flags,
    )


def _ladder(models: object, source: str) -> list[dict[str, Any]]:
    if not isinstance(models, dict) or not models:
        raise SetupError(
            f'In {source}, `general.mixed-models` is true, but no top-level "mixed-models" table lists the models. '
            "Add the table, or make it false.",
            "bad-setting",
        )
    steps = []
    for name, entry in models.items():
        key = f"mixed-models.{name}"
        step = check(entry, _MixedModel, source, key)
        steps.append({"model": _model(step, source, key), "start_depth": step.start_iteration})
    return steps


def _model(table: _General | _MixedModel, source: str, key: str) -> str:
    given = table.model_family
    family = next((name for name in _PROVIDERS if name.lower() == given.lower()), None)
    if family is None:
        cure = suggestion(given, _PROVIDERS)
        raise SetupError(f"In {source}, `{key}.model_family` names no known family. {cure}", "unknown-model")
    model_id = table.model_id.strip() or _USUAL_IDS.get(family)
    if not model_id:
        raise SetupError(f"In {source}, `{key}` has no `model_id`. Add the id of a {family} model.", "unknown-model")
    return f"{_PROVIDERS[family]}:{model_id}"


def _locate(name: str, config: Path) -> Path:
    """Return the path beside the config, unless it exists only in the working directory, as the original expects."""
    given = Path(name.replace("\\", "/"))
    beside = config.absolute().parent / given
    try:
        return given.absolute() if given.exists() and not beside.exists() else beside
    except OSError as error:
        raise SetupError(f"In {config}, a path cannot be used: {error.strerror}. Correct it.", "bad-setting") from error
