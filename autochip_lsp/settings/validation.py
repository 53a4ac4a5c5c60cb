"""From one source's raw keys and values to checked settings, or to an error that says how to correct them."""

import difflib
import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from autochip_lsp.errors import SetupError
from autochip_lsp.settings.model import SETTINGS, Settings

Shape = dict[str, Any]
"""A JSON schema."""

# What people write from the flags, the paper or other tools, and spelling alone would not find.
_SYNONYMS = {"k": "candidates", "d": "depth", "iterations": "depth", "max_tokens": "reply_tokens", "url": "base_url"}
_DEFAULTS = Settings()


def suggestion(word: str, known: Iterable[str]) -> str:
    """Return a question that offers the nearest known word, or else a sentence that lists them all."""
    words = list(known)
    near = [_SYNONYMS[word]] if _SYNONYMS.get(word) in words else difflib.get_close_matches(word, words, n=1)
    return f"Did you mean `{near[0]}`?" if near else f"Use one of: {', '.join(words)}."


def setting_names(raw: Mapping[str, Any], source: str) -> dict[str, Any]:
    """Return the values that are set, under the names of `Settings`' fields."""
    if not isinstance(raw, Mapping):
        raise _error(source, "the settings must be a table of names and values.")
    named = {snake_case(key): value for key, value in raw.items() if value is not None}
    for key in raw:
        if snake_case(key) in named.keys() - SETTINGS.keys():
            raise _error(source, _unknown(str(key), "", SETTINGS))
    # An editor's form has no way to say "unset" but an empty box.
    return {
        name: value
        for name, value in named.items()
        if not (value in ("", [], (), {}) and getattr(_DEFAULTS, name) in (None, (), {}))
    }


def checked(named: Mapping[str, Any], source: str) -> dict[str, Any]:
    """Return the values as `Settings` holds them, or raise for the first that is wrong."""
    values = {name: check(value, SETTINGS[name].type, source, name) for name, value in named.items()}
    if "model" in values and "ladder" in values:
        raise _error(source, "`model` and `ladder` are both set. Keep one of them.")
    for name in values.keys() & {"model", "final_model"}:
        values[name] = _model_name(values[name])
    if "ladder" in values:
        values["ladder"] = tuple(replace(step, model=_model_name(step.model)) for step in values["ladder"])
        starts = [step.start_depth for step in values["ladder"]]
        if len(set(starts)) < len(starts):
            raise _error(source, "two models of `ladder` start at the same depth. Give each its own `start_depth`.")
    if values.get("iverilog", "").startswith(("~/", "~\\")):
        values["iverilog"] = str(Path.home() / values["iverilog"][2:])
    if "prices" in values:
        values["prices"] = {_model_name(name): price for name, price in values["prices"].items()}
    return values


def check(value: Any, kind: Any, source: str, key: str) -> Any:
    """Return `value` as an instance of the type `kind`, or raise an error that names `source` and `key`."""
    from pydantic import ValidationError

    try:
        return _adapter(kind).validate_python(_normal(value, shape_of(kind)))
    except ValidationError as error:
        # A misspelt key explains a missing one. The cause is dropped, as pydantic's text repeats the value.
        first = min(error.errors(), key=lambda entry: entry["type"] == "missing")
        raise _error(source, _problem(first, shape_of(kind), key)) from None


@cache
def shape_of(kind: Any) -> Shape:
    """Return the JSON schema of a type, in the plain form that an editor's settings page can show."""
    schema = _adapter(kind).json_schema()
    return _plain(schema, schema.pop("$defs", {}))


def expected(shape: Shape) -> str:
    if "title" in shape:
        return str(shape["title"])
    if "enum" in shape:
        return " or ".join(f'"{value}"' for value in shape["enum"])
    if shape["type"] == "integer" and "maximum" in shape:
        return f"a whole number from {shape['minimum']:,} to {shape['maximum']:,}"
    if shape["type"] == "number":
        return f"a number above 0 and up to {shape['maximum']:,}" if "maximum" in shape else "a number, 0 or more"
    words = {"boolean": "true or false", "integer": "a whole number", "string": "text", "array": "a list"}
    return words.get(shape["type"], "a table")


@cache
def _adapter(kind: Any) -> Any:
    from pydantic import TypeAdapter

    return TypeAdapter(kind)


def _plain(shape: Shape, definitions: Mapping[str, Shape]) -> Shape:
    """Return `shape` with no references or nulls, and with titles only where they explain a pattern."""
    if "$ref" in shape:
        return _plain(definitions[shape["$ref"].rpartition("/")[2]], definitions)
    if "anyOf" in shape:
        return _plain(shape["anyOf"][0], definitions)
    dropped = {"default", "description", "patternProperties", "title"}
    plain = {name: value for name, value in shape.items() if name not in dropped}
    if "pattern" in shape and "description" in shape:
        plain["title"] = shape["description"]
    for pattern, inner in shape.get("patternProperties", {}).items():
        plain["propertyNames"] = _plain({"type": "string", "pattern": pattern, **shape.get("propertyNames", {})}, {})
        plain["additionalProperties"] = inner
    for name in ("items", "additionalProperties"):
        if isinstance(plain.get(name), dict):
            plain[name] = _plain(plain[name], definitions)
    if "properties" in shape:
        plain["properties"] = {name: _plain(inner, definitions) for name, inner in shape["properties"].items()}
        plain.setdefault("required", [])
    return plain


def _normal(value: Any, shape: Shape) -> Any:
    """Return `value` without the habits of editors and flags: camelCase keys, nulls, 64.0 for 64, paths."""
    if isinstance(value, Mapping) and "properties" in shape:
        named = {snake_case(key): inner for key, inner in value.items() if inner is not None}
        return {name: _normal(inner, shape["properties"].get(name, {})) for name, inner in named.items()}
    if isinstance(value, Mapping):
        return {name: _normal(inner, shape.get("additionalProperties", {})) for name, inner in value.items()}
    if isinstance(value, list | tuple):
        return [_normal(item, shape.get("items", {})) for item in value]
    if isinstance(value, float) and value.is_integer() and shape.get("type") == "integer":
        return int(value)
    if isinstance(value, str) and re.search(r"[\x00-\x1f\x7f]", value):
        return value.encode(errors="replace")  # No type takes bytes, so it is refused with the usual message.
    return str(value) if isinstance(value, Path) else value


def _problem(error: Mapping[str, Any], shape: Shape, key: str) -> str:
    """Say in the user's terms what one of pydantic's errors means."""
    for depth, step in enumerate(error["loc"], 1):
        if error["loc"][depth:] == ("[key]",):
            return f"{step!r} in `{key}` must be {expected(shape.get('propertyNames', {'type': 'string'}))}."
        if shape["type"] == "array":
            shape, key = shape["items"], f"{key}[{step}]"
        elif "properties" not in shape:
            shape, key = shape["additionalProperties"], f"{key}.{step}"
        elif step not in shape["properties"]:
            return _unknown(step, f"{key}.", shape["properties"])
        elif error["type"] == "missing" and depth == len(error["loc"]):
            return f"`{key}` has no `{step}`. Add it, as {expected(shape['properties'][step])}."
        else:
            shape, key = shape["properties"][step], f"{key}.{step}"
    value = error["input"]
    cure = f" {suggestion(value, shape['enum'])}" if "enum" in shape and isinstance(value, str) else ""
    return f"`{key}` must be {expected(shape)}{_instead(value)}.{cure}"


def _unknown(key: str, prefix: str, known: Iterable[str]) -> str:
    cure = suggestion(snake_case(key), known)
    if key.lower().endswith("key"):
        cure = "Keys are never kept in settings: use an environment variable, such as OPENAI_API_KEY."
    return f"there is no setting `{prefix}{repr(key)[1:-1]}`. {cure}"


def snake_case(key: object) -> str:
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])|-", "_", str(key)).lower()


def _instead(value: object) -> str:
    """Say what was given. Text is never repeated, since a key pasted into the wrong place would reach the log."""
    if isinstance(value, float) or (isinstance(value, int) and value.bit_length() < 64):
        return f", not {json.dumps(value)}"
    if isinstance(value, str) and re.fullmatch(r"(?i)true|false|-?\d{1,9}(\.\d+)?", value):
        return ", written without quotes"
    return ""


def _model_name(name: str) -> str:
    provider, _, model_id = name.partition(":")
    return f"{provider.lower()}:{model_id.strip()}"


def _error(source: str, problem: str) -> SetupError:
    return SetupError(f"In {source}, {problem}", "bad-setting")
