"""An input as a command line, a study file or a form sees it, derived from the options' one declaration."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Annotated, Any, Literal, get_args, get_origin

from pydantic import BaseModel

from fairweigh.errors import InputError

FieldKind = Literal["column", "file", "choice", "flag", "integer", "number", "text"]


@dataclass(frozen=True)
class Kind:
    """Marks a type whose values name a column or a file."""

    name: FieldKind


@dataclass(frozen=True)
class Field:
    """One input. It takes `several` values, or is `keyed`: its entries are typed as `name=value`."""

    name: str
    help: str
    kind: FieldKind = "text"
    choices: tuple[str, ...] = ()
    several: bool = False
    keyed: bool = False
    required: bool = False
    default: Any = None
    advanced: bool = False

    def from_text(self, entries: Sequence[str]) -> Any:
        """The option's value from what was typed. Repeating a key makes a list; `a=b=c` nests."""
        if not self.keyed or (self.several and not any("=" in entry for entry in entries)):
            return list(entries) if self.several else entries[-1]
        pairs: dict[str, Any] = {}
        for entry in entries:
            key, equals, value = entry.partition("=")
            if not equals:
                raise InputError(f'{self.name}: write "{entry}" as name=value.', option=self.name)
            if self.name == "value_labels":
                code, _, text = value.partition("=")
                pairs.setdefault(key, {})[code] = text
            else:
                before = pairs.get(key, [])
                pairs[key] = [*(before if isinstance(before, list) else [before]), value] if before else value
        return pairs

    def to_text(self, value: Any) -> list[str]:
        """The entries that `from_text` turns back into this value."""
        if isinstance(value, dict):
            return [f"{key}={entry}" for key, inner in value.items() for entry in self.to_text(inner)]
        if isinstance(value, list | tuple):
            return [entry for inner in value for entry in self.to_text(inner)]
        return [] if value is None else [json.dumps(value) if isinstance(value, bool) else str(value)]


@cache
def fields_of(options: type[BaseModel]) -> tuple[Field, ...]:
    """A study's own options first, then those that every study takes."""
    fields = []
    for name, info in options.model_fields.items():
        parts = [*info.metadata, *_parts(info.annotation)]
        choices = tuple(str(choice) for part in parts if get_origin(part) is Literal for choice in get_args(part))
        outer = _parts(info.annotation, into_dicts=False)
        fields.append(
            Field(
                name=name,
                help=info.description or "",
                kind=_kind(parts, choices),
                choices=choices,
                several=any(get_origin(part) in (tuple, list) for part in outer),
                keyed=any(get_origin(part) is dict for part in outer),
                required=info.is_required(),
                default=None if info.is_required() else info.default,
                advanced=isinstance(info.json_schema_extra, dict) and bool(info.json_schema_extra.get("advanced")),
            )
        )
    common = options.__mro__[options.__mro__.index(BaseModel) - 1].__annotations__
    return tuple(sorted(fields, key=lambda field: field.name in common))


def _parts(annotation: Any, *, into_dicts: bool = True) -> list[Any]:
    """A type and everything within it."""
    origin, inner = get_origin(annotation), get_args(annotation)
    if origin is Literal or (origin is dict and not into_dicts):
        inner = ()
    elif origin is dict:
        inner = inner[1:]
    elif origin is Annotated:
        return [*inner[1:], *_parts(inner[0], into_dicts=into_dicts)]
    return [annotation, *(part for one in inner for part in _parts(one, into_dicts=into_dicts))]


def _kind(parts: list[Any], choices: tuple[str, ...]) -> FieldKind:
    for part in parts:
        if isinstance(part, Kind):
            return part.name
    plain: dict[type, FieldKind] = {str: "text", float: "number", int: "integer", bool: "flag"}
    return next((kind for one, kind in plain.items() if one in parts), "choice" if choices else "text")
