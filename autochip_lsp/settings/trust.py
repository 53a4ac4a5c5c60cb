"""How much of a project's settings is obeyed. A cloned project is a stranger's text."""

from collections.abc import Mapping
from typing import Any

from autochip_lsp.errors import SetupError
from autochip_lsp.settings.endpoints import REPLAY, URL_VARIABLES, endpoint, split_model
from autochip_lsp.settings.model import SETTINGS, Settings
from autochip_lsp.settings.validation import checked

_CURE = "To have it, put it in your user settings."


def admit(
    named: Mapping[str, Any], source: str, user: Settings, trusted: bool = False
) -> tuple[dict[str, Any], list[str]]:
    """Return the project's values that stand, given the user's own, and a sentence for each that does not."""
    barred = [name for name in named if SETTINGS[name].metadata["scope"] == "user"]
    notices = [f"Ignored `{name}` in {source}: a project cannot set it. {_CURE}" for name in barred]
    admitted = {}
    for name, value in checked({n: v for n, v in named.items() if n not in barred}, source).items():
        metadata, own = SETTINGS[name].metadata, getattr(user, name)
        if metadata["scope"] == "capped" and value > (most := max(own or 0, metadata["ceiling"])):
            notices.append(f"Held `{name}` in {source} to {most:g}: a project cannot raise it further. {_CURE}")
            admitted[name] = type(value)(most)
        elif metadata["scope"] == "trusted" and not trusted:
            notices.append(
                f"Ignored `{name}` in {source}: it runs code. To have it, run `autochip trust` in that folder."
            )
        elif objection := _objection(name, value, user):
            notices.append(f"Ignored `{name}` in {source}: a project cannot {objection}. {_CURE}")
        else:
            admitted[name] = value
    return admitted, notices


def raised_by_project(settings: Settings, without: Settings) -> tuple[str, ...]:
    """Return the settings by which the project may add to the bill, compared with the same settings `without` it."""
    raised = [
        n for n in ("model", "final_model", "ladder") if getattr(settings, n) not in (getattr(without, n), None, ())
    ]
    raised += [n for n in ("candidates", "depth") if getattr(settings, n) > getattr(without, n)]
    if (settings.reply_tokens or 0) > (without.reply_tokens or 4096):
        raised.append("reply_tokens")
    if settings.context == "full" != without.context:
        raised.append("context")
    return tuple(raised)


def _objection(name: str, value: Any, user: Settings) -> str | None:
    scope, own = SETTINGS[name].metadata["scope"], getattr(user, name)
    if scope == "on" and own and not value:
        return "switch it off"
    if scope == "off" and value and not own:
        return "switch it back on"
    if name == "depth" and value < own and {_is_local(model, user) for model in _named(user)} == {True, False}:
        # With fewer rounds the hosted model comes sooner, and at 0 it comes first.
        return "shorten your local model's turn before a hosted one"
    if scope == "model":
        models = [step.model for step in value] if name == "ladder" else [value]
        if any(split_model(model)[0] == REPLAY for model in models):
            return "name a file of replies"
        if _works_locally(user) and not all(_is_local(model, user) for model in models):
            return "move you from a local model to a hosted one"
    return None


def _named(user: Settings) -> list[str]:
    return [model for model in (user.model, *(step.model for step in user.ladder), user.final_model) if model]


def _works_locally(user: Settings) -> bool:
    # With no first model named, a base URL on this machine is what makes the default ones local.
    defaults = [] if user.model or user.ladder else [f"{provider}:default" for provider in URL_VARIABLES]
    return any(_is_local(model, user) for model in [*defaults, *_named(user)])


def _is_local(model: str, user: Settings) -> bool:
    try:
        return split_model(model)[0] == REPLAY or endpoint(model, user).local
    except SetupError:
        # A bad name is reported when a model is needed; checking a file must still work.
        return False
