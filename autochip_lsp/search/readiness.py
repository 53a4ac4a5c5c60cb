"""What a search needs from the user, checked before any request is sent."""

from collections.abc import Sequence

from autochip_lsp.design.design_file import Design
from autochip_lsp.design.project import Project
from autochip_lsp.errors import SetupError
from autochip_lsp.explain import Explanation
from autochip_lsp.models import Model
from autochip_lsp.models.providers.errors import USE_A_LOCAL_MODEL
from autochip_lsp.settings import Settings

_NAME_A_MODEL = f"Set OPENAI_API_KEY or ANTHROPIC_API_KEY (in VS Code: Set API Key), or {USE_A_LOCAL_MODEL}."


def no_model_advice(settings: Settings) -> str:
    """Say why no model was asked after local repair had failed, and how to get one. Empty if the user wants none."""
    if settings.no_model:
        return settings.model_held_by and f"Local repair found no fix, and no model was asked. {settings.model_held_by}"
    if settings.local_only:
        return f"Local repair found no fix, and `local_only` rules out hosted models. To go on, {USE_A_LOCAL_MODEL}."
    return f"Local repair found no fix, and no model was asked, as there is no API key. {_NAME_A_MODEL}"


def protected_suspect(project: Project, explanation: Explanation | None) -> str:
    """Say that the likeliest fault is in a file that no fix may change. Empty if it is not."""
    for suspect in explanation.failures[0].suspects[:1] if explanation else ():
        if why := project.protected.get(file := suspect.place.file):
            return f"The likeliest fault is at {file.name}:{suspect.place.line}, which {why}, so mend it by hand or at its source."
    return ""


def require_model(settings: Settings, models: Sequence[Model], purpose: str) -> None:
    if models:
        return
    if settings.model_held_by:
        raise SetupError(f"{purpose} needs a model, and a setting is wrong. {settings.model_held_by}", "bad-setting")
    if settings.no_model:
        raise SetupError(f"{purpose} needs a model, but `no_model` is set. Unset it (--no-model).", "no-model")
    if settings.local_only:
        raise SetupError(
            f"{purpose} needs a model, and `local_only` is set. Set `model` (--model) to a local one.", "no-key"
        )
    raise SetupError(f"{purpose} needs a model, and there is no API key. {_NAME_A_MODEL}", "no-key")


def require_ready(design: Design, settings: Settings, models: Sequence[Model], model_wanted: bool) -> None:
    """Raise `SetupError` if the search lacks a model, or something to write the module from."""
    if design.generate and not design.spec:
        raise SetupError(f"`{design.name}` has no spec. Say what it must do in a comment above it.", "no-spec")
    if design.generate:
        require_model(settings, models, f"Generating `{design.name}`")
    elif model_wanted:
        require_model(settings, models, "This search")
