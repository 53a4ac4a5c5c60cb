"""From one source's raw keys and values to checked settings, or to an error that says how to mend them."""

import difflib
import json
import math
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from autochip_lsp.errors import SetupError
from autochip_lsp.settings.model import SETTINGS, Price, ProviderSettings, Settings, Shape, Step

# What people write from the flags, the paper or other tools, and spelling alone would not find.
_SYNONYMS = {"k": "candidates", "d": "depth", "iterations": "depth", "max_tokens": "reply_tokens", "url": "base_url"}
_KINDS: dict[str, tuple[type, ...]] = {
    "boolean": (bool,),
    "integer": (int, float),
    "number": (int, float),
    "string": (str,),
    "array": (list, tuple),
    "object": (Mapping,),
}
_DEFAULTS = Settings()


def suggestion(word: str, known: Iterable[str]) -> str:
    """A question that offers the nearest known word, or else a sentence that lists them all."""
    words = list(known)
    near = [_SYNONYMS[word]] if _SYNONYMS.get(word) in words else difflib.get_close_matches(word, words, n=1)
    return f"Did you mean `{near[0]}`?" if near else f"Use one of: {', '.join(words)}."


def setting_names(raw: Mapping[str, Any], source: str) -> dict[str, Any]:
    """The values that are set, under the names of `Settings`' fields."""
    if not isinstance(raw, Mapping):
        raise _error(source, "the settings must be a table of names and values.")
    named = _known_keys(raw, SETTINGS, source, "")
    # An editor's form has no way to say "unset" but an empty box.
    return {
        name: value
        for name, value in named.items()
        if not (value in ("", [], (), {}) and getattr(_DEFAULTS, name) in (None, (), {}))
    }


def checked(named: Mapping[str, Any], source: str) -> dict[str, Any]:
    """The values as `Settings` holds them."""
    values = {name: check(value, SETTINGS[name].metadata["shape"], source, name) for name, value in named.items()}
    if "model" in values and "ladder" in values:
        raise _error(source, "`model` and `ladder` are both set. Keep one of them.")
    for name in values.keys() & {"model", "final_model"}:
        values[name] = _model_name(values[name])
    if "ladder" in values:
        values["ladder"] = tuple(Step(_model_name(s["model"]), s.get("start_depth", 0)) for s in values["ladder"])
        starts = [step.start_depth for step in values["ladder"]]
        if len(set(starts)) < len(starts):
            raise _error(source, "two models of `ladder` start at the same depth. Give each its own `start_depth`.")
    if values.get("iverilog", "").startswith(("~/", "~\\")):
        values["iverilog"] = str(Path.home() / values["iverilog"][2:])
    if "providers" in values:
        values["providers"] = {name: ProviderSettings(**table) for name, table in values["providers"].items()}
    if "prices" in values:
        values["prices"] = {_model_name(name): Price(**table) for name, table in values["prices"].items()}
    return values


def check(value: Any, shape: Shape, source: str, key: str) -> Any:
    """`value` in its normal form, if it has this shape."""
    kind = shape["type"]
    if isinstance(value, Path):
        value = str(value)
    if not _fits(value, shape):
        cure = f" {suggestion(value, shape['enum'])}" if "enum" in shape and isinstance(value, str) else ""
        raise _error(source, f"`{key}` must be {expected(shape)}{_instead(value)}.{cure}")
    if kind == "array":
        return [check(item, shape["items"], source, f"{key}[{index}]") for index, item in enumerate(value)]
    if kind == "object":
        return _check_table(value, shape, source, key)
    return int(value) if kind == "integer" else float(value) if kind == "number" else value


def expected(shape: Shape) -> str:
    if "title" in shape:
        return str(shape["title"])
    if "enum" in shape:
        return " or ".join(f'"{value}"' for value in shape["enum"])
    if shape["type"] == "integer":
        return f"a whole number from {shape['minimum']:,} to {shape['maximum']:,}"
    if shape["type"] == "number":
        return f"a number above 0 and up to {shape['maximum']:,}" if "maximum" in shape else "a number, 0 or more"
    return {"boolean": "true or false", "string": "text", "array": "a list", "object": "a table"}[shape["type"]]


def _fits(value: Any, shape: Shape) -> bool:
    kind = shape["type"]
    if not isinstance(value, _KINDS[kind]) or isinstance(value, bool) != (kind == "boolean"):
        return False
    if isinstance(value, str):
        return (
            value in shape.get("enum", [value])
            and re.fullmatch(shape.get("pattern", ".*"), value) is not None
            and not re.search(r"[\x00-\x1f\x7f]", value)
        )
    if isinstance(value, int | float) and kind != "boolean":
        # Written so that NaN and infinity fail, before `int` could trip over them.
        in_range = shape.get("minimum", -math.inf) <= value <= shape.get("maximum", 1e15)
        return bool(in_range and value != shape.get("exclusiveMinimum") and (kind == "number" or value == int(value)))
    return True


def _check_table(table: Mapping[str, Any], shape: Shape, source: str, key: str) -> dict[str, Any]:
    if "properties" not in shape:
        for name in table:
            if not _fits(name, shape["propertyNames"]):
                raise _error(source, f"{name!r} in `{key}` must be {expected(shape['propertyNames'])}.")
        inner = shape["additionalProperties"]
        return {name: check(value, inner, source, f"{key}.{name}") for name, value in table.items()}
    named = _known_keys(table, shape["properties"], source, f"{key}.")
    for name in shape["required"]:
        if name not in named:
            raise _error(source, f"`{key}` has no `{name}`. Add it, as {expected(shape['properties'][name])}.")
    return {name: check(value, shape["properties"][name], source, f"{key}.{name}") for name, value in named.items()}


def _known_keys(table: Mapping[str, Any], known: Mapping[str, Any], source: str, prefix: str) -> dict[str, Any]:
    named = {}
    for key, value in table.items():
        if value is None:
            continue
        name = re.sub(r"(?<=[a-z0-9])(?=[A-Z])|-", "_", str(key)).lower()
        if name not in known:
            cure = suggestion(name, known)
            if name.endswith("key"):
                cure = "Keys are never kept in settings: use an environment variable, such as OPENAI_API_KEY."
            raise _error(source, f"there is no setting `{prefix}{repr(str(key))[1:-1]}`. {cure}")
        named[name] = value
    return named


def _instead(value: object) -> str:
    """What was given. Text is never repeated, since a key pasted into the wrong place would reach the log."""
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
