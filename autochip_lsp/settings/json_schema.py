"""The settings described for others: a JSON schema for editors, and the table in the manual."""

import copy
import json
from collections.abc import Mapping
from typing import Any, cast

from autochip_lsp.settings.model import SETTINGS, Settings
from autochip_lsp.settings.validation import shape_of

_PROJECT_MAY = {
    "any": "set it",
    "user": "not set it",
    "capped": "only lower it",
    "on": "only switch it on",
    "off": "only switch it off",
    "trusted": "set it, once you trust its folder",
    "model": "set it, within limits",
}


def schema() -> dict[str, Any]:
    """Return the JSON schema of a settings file. `x-scope` says how far a project is trusted with each setting."""
    properties = {}
    for name, entry in SETTINGS.items():
        shape = copy.deepcopy(shape_of(cast(Any, entry.type)))
        shape |= {"default": _default(name), "description": entry.metadata["description"]}
        if shape["default"] is None:
            shape["type"] = [shape["type"], "null"]
        properties[name] = shape | {"x-scope": entry.metadata["scope"]}
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "AutoChip settings",
        "type": "object",
        "properties": properties,
        "additionalProperties": False,
    }


def reference_table() -> str:
    """Return every setting as a row of Markdown."""
    rows = ["| Setting | Default | Meaning | A project may |", "|---|---|---|---|"]
    for name, entry in SETTINGS.items():
        default = "unset" if _default(name) in (None, [], {}) else f"`{json.dumps(_default(name))}`"
        rows.append(f"| `{name}` | {default} | {entry.metadata['description']} | {_project_may(entry.metadata)} |")
    return "\n".join(rows) + "\n"


def _default(name: str) -> object:
    value = getattr(Settings(), name)
    return list(value) if isinstance(value, tuple) else value


def _project_may(metadata: Mapping[str, Any]) -> str:
    return f"raise it to {metadata['ceiling']:,}" if metadata["ceiling"] else _PROJECT_MAY[metadata["scope"]]
