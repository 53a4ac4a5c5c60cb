"""Finding the sources of settings and laying them over one another."""

import os
import tomllib
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from autochip_lsp import textfile
from autochip_lsp.errors import SetupError
from autochip_lsp.settings.lenient import Sieve
from autochip_lsp.settings.locations import user_config_path
from autochip_lsp.settings.model import Settings
from autochip_lsp.settings.trust import admit, raised_by_project
from autochip_lsp.settings.trusted_folders import is_trusted
from autochip_lsp.settings.validation import checked, setting_names

PROJECT_FILE = "autochip.toml"


def project_config_path(start: Path | None) -> Path | None:
    """Return the nearest `autochip.toml` at or above the folder `start`."""
    if start is None:
        return None
    folder = Path(os.path.normpath(start.absolute()))
    return next((path for above in (folder, *folder.parents) if _is_file(path := above / PROJECT_FILE)), None)


def load(
    start: Path | None,
    *,
    editor_user: Mapping[str, Any] = {},
    editor_workspace: Mapping[str, Any] = {},
    flags: Mapping[str, Any] = {},
    lenient: bool = False,
) -> Settings:
    """Return the settings in force in the folder `start`. In the mappings, None means unset.

    With `lenient`, a wrong setting outside `flags` is left out with a notice, in place of an error.
    """
    user_path, project_path = user_config_path(), project_config_path(start)
    has_user_file = _is_file(user_path)
    if project_path and has_user_file and project_path.samefile(user_path):
        project_path = None

    sieve = Sieve()

    def layer(raw: Mapping[str, Any], source: object) -> tuple[Mapping[str, Any], str]:
        return sieve.passed(raw, str(source)) if lenient else raw, str(source)

    user_file = _trusted(*layer(_read(user_path) if has_user_file else {}, user_path))
    editor = _trusted(*layer(editor_user, "the editor's settings"))
    command = _trusted(flags, "the command's options")
    if command.keys() & {"model", "final_model", "ladder"}:
        command.setdefault("no_model", False)
    user = _merge([user_file, editor])
    home = project_path.parent if project_path else start
    project, project_notices = _untrusted(*layer(_read(project_path) if project_path else {}, project_path), user, home)
    workspace, workspace_notices = _untrusted(*layer(editor_workspace, "the workspace's settings"), user, home)

    settings = _merge([user_file, project, editor, workspace, command])
    settings = replace(
        settings,
        command_folder=Path.cwd() if "command" in command else None,
        notices=(*project_notices, *workspace_notices),
        raised_by_project=raised_by_project(settings, _merge([user_file, editor, command])),
    )
    return sieve.applied(settings)


def _trusted(raw: Mapping[str, Any], source: str) -> dict[str, Any]:
    return checked(setting_names(raw, source), source)


def _untrusted(
    raw: Mapping[str, Any], source: str, user: Settings, folder: Path | None
) -> tuple[dict[str, Any], list[str]]:
    named = setting_names(raw, source)
    return admit(named, source, user, trusted=bool(named.get("command") and folder and is_trusted(folder)))


def _merge(layers: Iterable[Mapping[str, Any]]) -> Settings:
    settings = Settings()
    for layer in layers:
        if "model" in layer or "ladder" in layer:
            # Whoever names the first model names them all: `--model` must not inherit a hosted final model.
            settings = replace(settings, model=None, ladder=(), final_model=None)
        combined = {
            "providers": {**settings.providers, **layer.get("providers", {})},
            "prices": {**settings.prices, **layer.get("prices", {})},
            "local_only": settings.local_only or layer.get("local_only", False),
        }
        settings = replace(settings, **{**layer, **combined})
    return settings


def _read(path: Path) -> dict[str, Any]:
    text = textfile.read(path).text.replace("\r\n", "\n").replace("\r", "\n")
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise SetupError(
            f"{path} is not valid TOML: {error}. Write each setting as name = value, with text in quotes "
            "(single quotes around a path with backslashes).",
            "bad-setting",
        ) from error


def _is_file(path: Path) -> bool:
    try:
        return path.is_file()
    except OSError:
        # A folder above the project that we may not enter holds no settings of ours.
        return False
