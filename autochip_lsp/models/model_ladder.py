"""From the settings to the models that a search climbs through."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from autochip_lsp.errors import SetupError
from autochip_lsp.models.defaults import DEFAULTS, RETIREMENTS, in_service
from autochip_lsp.models.model import Model
from autochip_lsp.models.providers.errors import USE_A_LOCAL_MODEL
from autochip_lsp.models.providers.served_model import ServedModel
from autochip_lsp.models.replay import read_replies
from autochip_lsp.settings import Endpoint, Settings, Step, endpoint, provider_names, split_model
from autochip_lsp.settings.endpoints import REPLAY, key_variable


@dataclass(frozen=True)
class Rung:
    model: Model
    start_depth: int


def ladder(settings: Settings, keys: Mapping[str, str] = {}) -> tuple[Rung, ...]:
    """Return the models in the order of their first rounds; none if there is no model to ask.

    `keys` are secrets by the name of their variable, and win over the environment.
    """
    if settings.no_model:
        return ()
    steps = [Step(settings.model)] if settings.model else list(settings.ladder)
    rungs = [Rung(_named(step.model, settings, keys), step.start_depth) for step in steps]
    final = _named(settings.final_model, settings, keys) if settings.final_model else None
    rungs = rungs or _defaults(settings, keys, final)
    return _in_order([*rungs, Rung(final, -1)] if final else rungs, settings.depth)


def key_variables(settings: Settings) -> dict[str, str]:
    """Return the name of each provider's key variable, for those that need a key."""
    return {name: variable for name in provider_names(settings) if (variable := key_variable(name, settings))}


def _named(name: str, settings: Settings, keys: Mapping[str, str]) -> Model:
    provider, model_id = split_model(name)
    if provider == REPLAY:
        return _replayed(model_id)
    target = endpoint(name, settings)
    if settings.local_only and not target.local:
        raise SetupError(
            f"`local_only` is set, but {target.name} at {target.host} is a hosted model. "
            "Choose a local one, such as ollama:MODEL, or use `--no-model`.",
            "local-only",
        )
    return ServedModel(target, _key(target, keys), settings)


def _defaults(settings: Settings, keys: Mapping[str, str], final: Model | None) -> list[Rung]:
    variables = key_variables(settings)
    usable = [provider for provider in DEFAULTS if _secret(variables[provider], keys)]
    if settings.local_only or not usable:
        return []
    provider = next((name for name in usable if final and final.name.startswith(f"{name}:")), usable[0])
    cheap, strong = (_default(in_service(name), settings, keys) for name in DEFAULTS[provider])
    if final:
        # Someone who named only a local model has not agreed to a hosted one before it.
        return [] if final.local and not cheap.local else [Rung(cheap, 0)]
    return [Rung(cheap, 0), Rung(strong, -1)] if settings.depth else [Rung(cheap, 0)]


def _default(name: str, settings: Settings, keys: Mapping[str, str]) -> Model:
    target = endpoint(name, settings)
    successor = _default(RETIREMENTS[name].successor, settings, keys) if name in RETIREMENTS else None
    return ServedModel(target, _key(target, keys), settings, successor)


def _in_order(rungs: list[Rung], depth: int) -> tuple[Rung, ...]:
    """Return the rungs with starts counted from 0, and without the models that would get no round."""

    def start(rung: Rung) -> int:
        return rung.start_depth if rung.start_depth >= 0 else max(0, depth + 1 + rung.start_depth)

    # Of models that start together, the one nearest the end is meant to be the strongest, and takes the round.
    ordered = sorted(rungs, key=lambda rung: (start(rung), rung.start_depth < 0, rung.start_depth))
    result: list[Rung] = []
    for first, model in {start(rung): rung.model for rung in ordered}.items():
        if not result:
            result.append(Rung(model, 0))
        elif first <= depth and model.name != result[-1].model.name:
            result.append(Rung(model, first))
    return tuple(result)


def _secret(variable: str, keys: Mapping[str, str]) -> str:
    return (keys.get(variable) or "").strip() or os.environ.get(variable, "").strip()


def _key(target: Endpoint, keys: Mapping[str, str]) -> str:
    if target.key_variable is None:
        # Given no key, an SDK would take its maker's from the environment.
        return "none"
    key = _secret(target.key_variable, keys)
    if not key:
        raise SetupError(
            f"{target.name} needs an API key. Set {target.key_variable} (in VS Code: Set API Key), or {USE_A_LOCAL_MODEL}.",
            "no-key",
        )
    if not re.fullmatch(r"[!-~]+", key):
        raise SetupError(f"{target.key_variable} holds a space or a stray character. Copy the key again.", "no-key")
    return key


def _replayed(source: str) -> Model:
    path, mark, task = source.rpartition("#")
    recording = read_replies(Path(path if mark else source).expanduser())
    if not mark and len(recording.tasks) == 1:
        task = recording.tasks[0]
    if task not in recording.tasks:
        raise SetupError(
            f"replay:{source} does not name one recorded task. Write replay:FILE#TASK, with a task such as "
            f"{recording.tasks[0]}.",
            "bad-replies",
        )
    return recording.model(task)
