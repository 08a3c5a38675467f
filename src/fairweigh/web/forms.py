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
from fairweigh.studies.options import Options
from fairweigh.web.wording import BOXES, choice_title, title_of, without_syntax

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
    options, form = options_of(study), []
    parts = INSTRUMENT_OPTIONS if "instrument" in options.model_fields else ()
    for field in fields_of(options):
        described = describe(field, title_of(field.name), without_syntax(field.help))
        if field.name == "sheet" or (field.name in parts and not instrument):
            continue
        if field.name in parts and instrument:
            described |= _instrument_parts(field, instrument, columns)
        elif field.name == "instrument":
            described |= {"choices": builtin_choices(), "accepts": ["toml"]}
        elif field.kind == "column":
            described["suggested"] = ranked(field.name, columns)[:MOST_SUGGESTED]
        fold = "common" if field.name in Options.model_fields else "more" if field.advanced else None
        form.append(described | {"fold": fold, "values_of": _VALUES_OF.get(field.name)})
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
        # A column with a scale's very name is as likely to be its outcome, and scales' names are too much alike.
        alike = _alike(name, names) if asks else _longer(name, names)
        rows.append(row | {"suggested": [] if same else alike[:2]})
    return {"rows": rows}


def _alike(name: str, columns: Sequence[str]) -> list[str]:
    by_letters = {_letters(column): column for column in columns}
    close = difflib.get_close_matches(_letters(name), by_letters, n=1, cutoff=0.75)
    return list(dict.fromkeys([*(by_letters[key] for key in close), *_longer(name, columns)]))


def _longer(name: str, columns: Sequence[str]) -> list[str]:
    """The columns whose names start with this one, and go on."""
    start = _letters(name)
    return [column for column in columns if _letters(column).startswith(start) and _letters(column) != start]


def _letters(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())
