"""Forms as the page draws them, derived from the options' one declaration."""

import difflib
import re
from collections.abc import Sequence
from typing import Any

from fairweigh.data.overview import ColumnOverview
from fairweigh.data.table import folded
from fairweigh.instruments import Instrument, builtin_names, load_instrument
from fairweigh.runner.guesses import ranked
from fairweigh.studies.catalog import options_of
from fairweigh.studies.fields import Field, fields_of
from fairweigh.web.wording import BOXES, choice_title, title_of

Described = dict[str, Any]

MOST_SUGGESTED = 4
# Options that name parts of an instrument. They appear once one is chosen.
INSTRUMENT_OPTIONS = ("columns", "unanswered", "recorded", "scale")
# Options that take a value found in the columns that other options name.
_VALUES_OF = {
    "event": ("outcome", "any_of", "released"),
    "missing": ("outcome", "score"),
    "order": ("recommendation", "decision"),
    "reference": ("by",),
    "train_until": ("cohort",),
    "treated": ("treatment",),
}


def study_form(study: str, columns: Sequence[ColumnOverview], instrument: Instrument | None) -> list[Described]:
    """A study's fields, with the columns to suggest for each. The sheet is chosen along with the file."""
    form = []
    for field in fields_of(options_of(study)):
        described = describe(field, title_of(field.name), field.help)
        if field.name == "sheet" or (field.name in INSTRUMENT_OPTIONS and not instrument):
            continue
        if field.name in INSTRUMENT_OPTIONS and instrument:
            described |= _instrument_parts(field, instrument, columns)
        elif field.name == "instrument":
            described |= {"choices": builtin_choices(), "accepts": ["toml"]}
        elif field.kind == "column":
            described["suggested"] = ranked(field.name, columns)[:MOST_SUGGESTED]
        form.append(described | {"values_of": _VALUES_OF.get(field.name)})
    return form


def describe(field: Field, title: str, hint: str) -> Described:
    of_columns = field.kind == "column"
    boxes = BOXES.get(field.name, [("Name", "text"), ("Column" if of_columns else "Value", field.kind)])
    return {
        "name": field.name,
        "title": title,
        "hint": hint,
        "kind": field.kind,
        "choices": [(choice, choice_title(choice)) for choice in field.choices],
        "several": field.several,
        "boxes": boxes if field.keyed else None,
        "named": "Or make named sets of columns" if of_columns else "Or give them by name",
        "required": field.required,
        "default": field.to_text(field.default),
        "advanced": field.advanced,
        "accepts": ["table"],
        "suggested": [],
    }


def builtin_choices() -> list[tuple[str, str]]:
    return [(name, load_instrument(name).heading) for name in builtin_names()]


def _instrument_parts(field: Field, instrument: Instrument, columns: Sequence[ColumnOverview]) -> Described:
    """The instrument's questions or scales: as choices, or each with a list of columns."""
    asks = field.name in ("columns", "unanswered")
    parts = [(part.name, part.title) for part in (instrument.questions if asks else instrument.scales)]
    if not field.keyed:
        return {"kind": "choice", "choices": parts}
    names, rows = [column.name for column in columns], []
    for name, title in parts:
        same = [column for column in names if asks and folded(column) == folded(name)]
        row = describe(Field(name, "", "column", several=asks, default=same), title, "")
        rows.append(row | {"suggested": [] if same else _alike(name if asks else f"{name} score", names)})
    return {"rows": rows}


def _alike(name: str, columns: Sequence[str]) -> list[str]:
    """The columns whose names are much like this one, or start with it."""

    def letters(text: str) -> str:
        return re.sub(r"[\W_]", "", text.casefold())

    by_letters = {letters(column): column for column in columns}
    close = difflib.get_close_matches(letters(name), by_letters, n=2, cutoff=0.75)
    longer = [key for key in by_letters if key.startswith(letters(name))]
    return [by_letters[key] for key in dict.fromkeys([*close, *longer])][:2]
