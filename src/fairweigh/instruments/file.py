"""Instruments read from and written to TOML, and the ones that are built in."""

import os
import re
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

from fairweigh.errors import InputError, nearest
from fairweigh.files import FilePath, read_toml, write_whole
from fairweigh.instruments.answers import blank_cell
from fairweigh.instruments.model import FORMAT, KEYS, Instrument, parse_file
from fairweigh.instruments.plan import Plan, make_plan

_BUILTIN = Path(__file__).with_name("builtin")
_SECTIONS = ("questions", "scales", "items", "impossible", "cautions")


def builtin_names() -> list[str]:
    """The names of the built-in instruments."""
    return sorted(path.stem for path in _BUILTIN.glob("*.toml"))


def instrument_path(source: FilePath) -> Path:
    """The file behind a built-in name or a path."""
    if not isinstance(source, str | os.PathLike):
        raise InputError(
            f"An instrument is a built-in name or a .toml file, not {type(source).__name__}.", option="instrument"
        )
    if isinstance(source, str) and source.lower() in builtin_names():
        return _BUILTIN / f"{source.lower()}.toml"
    if Path(source).suffix or Path(source).parent != Path():
        return Path(source)
    raise InputError(
        f'"{source}" is neither a built-in instrument nor a .toml file. {nearest(str(source), builtin_names())}',
        option="instrument",
    )


def load_instrument(source: Instrument | FilePath) -> Instrument:
    """A checked instrument, from a built-in name or a TOML file."""
    return source if isinstance(source, Instrument) else load_plan(source).instrument


def load_plan(source: Instrument | FilePath) -> Plan:
    """An instrument, ready to score."""
    if isinstance(source, Instrument):
        return make_plan(source)
    path = instrument_path(source)
    return _builtin(path) if path.parent == _BUILTIN else _checked(read_toml(path), str(source))


def parse_instrument(content: Mapping[str, Any], where: str = "The instrument") -> Instrument:
    """A checked instrument, from what its TOML file would hold."""
    return _checked(content, where).instrument


@cache
def _builtin(path: Path) -> Plan:
    return _checked(read_toml(path), path.stem)


def _checked(content: Mapping[str, Any], where: str) -> Plan:
    instrument = parse_file(Instrument, content, where, newest=FORMAT, keys=KEYS, option="instrument")
    try:
        plan = make_plan(instrument)
        for cells in plan.questions.cells:
            blank_cell(cells)  # This also checks the spellings of the answers.
    except InputError as error:
        raise InputError(f"{where}: {error}", option="instrument") from None
    return plan


def instrument_toml(instrument: Instrument) -> str:
    """An instrument as the text of its file, with a line for each band."""
    return "\n".join(_table(instrument.model_dump(exclude_defaults=True), ())) + "\n"


def save_instrument(instrument: Instrument, path: FilePath) -> Path:
    """Write an instrument's file."""
    return write_whole(path, instrument_toml(instrument).encode())


def _table(content: Mapping[str, Any], path: tuple[str, ...]) -> list[str]:
    lines, sections = [], []
    for key, value in sorted(content.items(), key=lambda entry: entry[0] not in ("format", "name", "label")):
        name = ".".join((*path, key))
        if key in _SECTIONS and path != ("matrix", "cells"):
            sections += [line for part in value for line in ("", f"[[{name}]]", *_table(part, (*path, key)))]
        elif name in ("overall", "matrix", "matrix.cells"):
            sections += ["", f"[{name}]", *_table(value, (*path, key))]
        elif isinstance(value, tuple) and value and (isinstance(value[0], dict) or name == "notes"):
            lines += [f"{key} = [", *(f"    {_inline(part)}," for part in value), "]"]
        else:
            lines.append(f"{_key(key)} = {_inline(value)}")
    return lines + sections


def _inline(value: Any) -> str:
    import tomlkit

    if isinstance(value, dict):
        if isinstance(answers := value.get("is"), tuple):
            value = value | {"is": answers[0] if len(answers) == 1 else answers}
            if len(value) == 1:
                return _inline(value["is"])
        return "{ " + ", ".join(f"{_key(key)} = {_inline(part)}" for key, part in value.items()) + " }"
    if isinstance(value, tuple):
        return "[" + ", ".join(map(_inline, value)) + "]"
    text = tomlkit.item(int(value) if isinstance(value, float) and value.is_integer() else value).as_string()
    # tomlkit writes the escape character as \e, which only TOML 1.1 reads.
    return re.sub(r"\\.", lambda escape: r"\u001b" if escape[0] == r"\e" else escape[0], text)


def _key(key: str) -> str:
    return key if re.fullmatch(r"[A-Za-z0-9_-]+", key) else _inline(key)
