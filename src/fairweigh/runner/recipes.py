"""How to repeat an analysis, as a study file or a shell command."""

import os
import shlex
from collections.abc import Mapping
from typing import Any

import tomlkit

from fairweigh.studies.catalog import options_of
from fairweigh.studies.fields import fields_of

FORMAT = 1


def study_file_text(study: str, data_name: str, given: Mapping[str, Any], out: str = "report.html") -> str:
    """A study file that runs one study with the `given` options, on a file in the same folder."""
    lines = [
        "# Keep this file beside the data, and run it with: fairweigh run study.toml",
        *(setting(key, value) for key, value in {"format": FORMAT, "data": data_name, "out": [out]}.items()),
        "",
        f"[{study}]",
        *(setting(key, value) for key, value in given.items() if value is not None),
    ]
    return "\n".join(lines) + "\n"


def shell_command(study: str, data_name: str, given: Mapping[str, Any], out: str = "report.html") -> str:
    """The command that runs one study with the `given` options, quoted for a POSIX shell."""
    words = ["fairweigh", study, f"./{data_name}" if data_name.startswith("-") else data_name]
    for field in fields_of(options_of(study)):
        value, flag = given.get(field.name), field.name.replace("_", "-")
        if field.kind != "flag":
            words += [word for entry in field.to_text(value) for word in _flag(flag, entry)]
        elif value is not None and value != bool(field.default):
            words.append(f"--{flag}" if value else f"--no-{flag}")
    return shlex.join([*words, *_flag("out", out)])


def setting(key: str, value: Any) -> str:
    """One line of TOML."""
    return f"{tomlkit.key(key).as_string()} = {_written(value)}"


def _written(value: Any) -> str:
    if isinstance(value, Mapping):
        return "{ " + ", ".join(setting(str(key), inner) for key, inner in value.items()) + " }"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(_written, value)) + "]"
    return tomlkit.item(os.fspath(value) if isinstance(value, os.PathLike) else value).as_string()


def _flag(name: str, entry: str) -> list[str]:
    return [f"--{name}={entry}"] if entry.startswith("-") else [f"--{name}", entry]
