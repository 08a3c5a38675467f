"""From what was typed into a form to a study's options, and from an error back to the field that caused it."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import PureWindowsPath
from typing import Any

from fairweigh.data.table import folded
from fairweigh.errors import InputError
from fairweigh.instruments import builtin_names
from fairweigh.studies.catalog import QUESTIONS, options_of
from fairweigh.studies.fields import Field, fields_of
from fairweigh.web.uploads import Upload, Uploads
from fairweigh.web.wording import without_syntax

Entries = Mapping[str, Sequence[str]]


@dataclass(frozen=True)
class Order:
    """A study's checked form. `files` has each upload that it reads, under the name by which it is read."""

    study: str
    data: str
    values: Mapping[str, Any]
    files: Mapping[str, Upload]

    def given(self) -> dict[str, Any]:
        """The options that the user chose, as a study file holds them."""
        options = options_of(self.study).checked(self.values, self.study)
        return options.model_dump(mode="json", include=set(self.values))


@dataclass(frozen=True)
class Problem:
    """`field` is an option, "data", or None where no one field is to blame."""

    field: str | None
    message: str


def place_order(study: str, data_id: str, entries: Entries, uploads: Uploads) -> Order:
    """Check a form. No text of the request becomes a path: a file is an upload's id or a built-in name."""
    data = uploads.get(data_id)
    files = {data.name: data} | (_described_tables(data, uploads) if study == "prepare" else {})
    values = {}
    for field in fields_of(options_of(study)):
        typed = [entry for entry in entries.get(field.name, ()) if entry.strip("= ")]
        if field.keyed:
            _check_rows(typed, field.name)
        if field.kind == "file":
            typed = [_file_name(entry, field.name, files, uploads) for entry in typed]
        if typed:
            values[field.name] = field.from_text(typed)
    if data.simulated:
        values.setdefault("title", f"Simulated data: {QUESTIONS[study]}")
    options_of(study).checked(values, study)
    return Order(study, data.name, values, files)


def entries_of(study: str, values: Mapping[str, Any]) -> dict[str, list[str]]:
    """What a form holds for these options."""
    return {one.name: one.to_text(values[one.name]) for one in fields_of(options_of(study)) if one.name in values}


def problems_of(study: str, message: str, option: str | None, column: str | None, values: Mapping) -> list[Problem]:
    """An InputError's faults, each with its field. `values` tells which field chose a faulty column."""
    fields = fields_of(options_of(study))
    names, message = [field.name for field in fields], without_syntax(message)
    if message.startswith(f"{study}: "):
        return list(_refusals(message.removeprefix(f"{study}: "), option, names))
    if option in (*names, "data"):
        return [Problem(option, message.removeprefix(f"{option}: "))]
    return [Problem(_chooser(column, fields, values) if column else None, message)]


def _check_rows(typed: Sequence[str], option: str) -> None:
    if any(entry.startswith("=") or entry.endswith("=") or "==" in entry for entry in typed):
        raise InputError("Fill in every box of each row, or empty the row.", option=option)
    if len({"=" in entry for entry in typed}) > 1:
        raise InputError("Use either the plain list or the named rows, not both.", option=option)


def _refusals(lines: str, first: str | None, names: Sequence[str]) -> Iterator[Problem]:
    """Options are refused with a line for each fault, which starts with its place."""
    for line in lines.splitlines():
        if (lacking := re.fullmatch(r'"(\w+)" is required\.', line)) and lacking[1] in names:
            yield Problem(lacking[1], "This is needed.")
        elif (placed := re.fullmatch(r"(\w+)(?:\.[^:]*)?: (.*)", line)) and placed[1] in names:
            yield Problem(placed[1], placed[2].replace("Input should", "This must").rstrip(".") + ".")
        else:
            sentence = re.sub(r"^[a-z]+ ", lambda word: word[0].capitalize(), line)
            yield Problem(first if first in names else None, sentence)


def _chooser(column: str, fields: Sequence[Field], values: Mapping) -> str | None:
    for field in fields:
        chosen = field.to_text(values.get(field.name)) if field.kind == "column" else []
        parts = [part for entry in chosen for part in (entry, *entry.split("=", 1)[-1].split(":"))]
        if folded(column) in map(folded, parts):
            return field.name
    return None


def _file_name(entry: str, option: str, files: dict[str, Upload], uploads: Uploads) -> str:
    if option == "instrument" and entry in builtin_names():
        return entry
    upload = uploads.get(entry, option)
    if files.setdefault(upload.name, upload) != upload:
        raise InputError(f"Two of the chosen files are named {upload.name}. Rename one, and add it.", option=option)
    return upload.name


def _described_tables(description: Upload, uploads: Uploads) -> dict[str, Upload]:
    """The uploads that a description of raw records names. It can reach no other file."""
    from fairweigh.studies.prepare.description import files_named

    folder = description.path.parent
    paths = [one.relative_to(folder) if one.is_relative_to(folder) else one for one in files_named(description.path)]
    for path in paths:
        if (portable := PureWindowsPath(path)).anchor or any(not part.strip(". ") for part in portable.parts):
            raise InputError(
                f'{description.name} names "{path}". On this page, name each table by its file name alone, such as '
                f'"{portable.name}", and add that file.',
                option="data",
            )
    latest = {upload.name: upload for upload in uploads.all() if upload.simulated == description.simulated}
    if lacking := [path.name for path in paths if path.name not in latest]:
        raise InputError(f"{description.name} also needs {', '.join(lacking)}. Add each one here.", option="data")
    if len({path.name for path in paths}) < len(paths):
        raise InputError(f"{description.name} names two files that are called the same. Rename one.", option="data")
    return {str(path): latest[path.name] for path in paths}
