"""The base of every result type: filling it from the engine's objects, and writing it as JSON."""

from collections.abc import Hashable, Mapping
from dataclasses import MISSING, asdict, dataclass, fields
from functools import cache
from pathlib import PurePath
from types import UnionType
from typing import Any, Self, Union, cast, get_args, get_origin, get_type_hints


@dataclass(frozen=True, kw_only=True)
class Result:
    @classmethod
    def of(cls, *sources: object, **given: object) -> Self:
        """Build the result by name: each field comes from `given`, or else from the first source that has it.

        A source is an object or a mapping, and lends the fields of its `place` too. Values are converted as the
        annotations say, so `of(result.as_json())` gives the result back.
        """
        searched = (given, *sources, *(place for source in sources if (place := getattr(source, "place", None))))
        values = {}
        for name, annotation in _annotations(cast(Hashable, cls)).items():
            found = (s.get(name, MISSING) if isinstance(s, Mapping) else getattr(s, name, MISSING) for s in searched)
            if (value := next((value for value in found if value is not MISSING), MISSING)) is not MISSING:
                values[name] = _converted(value, annotation)
        return cls(**values)

    def as_json(self) -> dict[str, Any]:
        """Return the result as plain dictionaries and lists."""
        return asdict(self)


@cache
def _annotations(kind: Any) -> dict[str, Any]:
    hints = get_type_hints(kind)
    return {field.name: hints[field.name] for field in fields(kind)}


def _converted(value: Any, annotation: Any) -> Any:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if value is None:
        return None
    if origin in (UnionType, Union):
        return _converted(value, arguments[0])
    if origin is list:
        return [_converted(item, arguments[0]) for item in value]
    if origin is None and isinstance(annotation, type) and issubclass(annotation, Result):
        return annotation.of(value)
    return str(value) if isinstance(value, PurePath) else value
