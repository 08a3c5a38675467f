"""Numbers, dates and yes/no answers as people write them. Text that fits no spelling becomes null."""

import re
from datetime import date
from typing import Literal

import polars as pl

DateOrder = Literal["mdy", "dmy"]
DecimalMark = Literal[".", ","]

YES = ("1", "true", "t", "yes", "y")
NO = ("0", "false", "f", "no", "n")
# What software writes for a blank number or date. As labels these stay, since NA may name a group.
NO_VALUE = ("na", "n/a", "#n/a", "nan", "nat", "null", "#null!", "<na>", ".", "\\n")

_PADDING = " \t\r\n\x00\xa0\u200b\u3000\ufeff"
_GROUPED = r"^[+-]?[1-9]\d{{0,2}}(?:[{}]\d{{3}})+(?:[{}]\d*)?$"
_TIME = r"(?i)(?:t|[\s:,]+)\d{1,2}:\d{2}(?::\d{2}(?:\.\d+)?)?\s*(?:[ap]m)?\s*(?:z|utc|[+-]\d{2}:?\d{2})?$"


class AmbiguousError(Exception):
    """Text with two readings. `example` is one such value."""

    def __init__(self, example: str) -> None:
        self.example = example


def to_numbers(text: pl.Series, decimal: DecimalMark | None, *, commas_likely: bool = False) -> pl.Series:
    """Read `1,234.5`, `1.234,5`, `12%`, `$5` and the like.

    Raises AmbiguousError where only `decimal` can say whether a mark groups thousands, as in `1,234`.
    `commas_likely` extends that doubt to `1.234`, for a file separated by semicolons.
    """
    bare = text.str.replace_all("−", "-", literal=True).str.replace_all(r"^'|[$€£%]", "").str.strip_chars()
    spaced = bare.str.contains(_GROUPED.format(r"\s'’", ".,"))
    bare = bare.str.replace_all(r"[\s'’]", "").zip_with(spaced.fill_null(False), bare)
    with_point, with_comma = _with_mark(bare, ".", ","), _with_mark(bare, ",", ".")
    if decimal is None:
        # The mark that reads more values wins; a tie with different readings is ambiguous.
        lead = with_comma.null_count() - with_point.null_count()
        differ = (with_point != with_comma).fill_null(False)
        if lead == 0 and differ.any() and (commas_likely or bare.filter(differ).str.contains(",").any()):
            raise AmbiguousError(text.filter(differ)[0])
        decimal = "," if lead < 0 else "."
    numbers = with_comma if decimal == "," else with_point
    return (numbers / 100).zip_with(text.str.ends_with("%").fill_null(False), numbers)


def _with_mark(text: pl.Series, decimal: str, thousands: str) -> pl.Series:
    grouped = text.str.contains(_GROUPED.format(thousands, decimal))
    plain = text.str.replace_all(thousands, "", literal=True).str.replace(decimal, ".", literal=True)
    usable = grouped | ~text.str.contains(thousands, literal=True)
    return pl.select(pl.when(usable).then(plain.cast(pl.Float64, strict=False))).to_series()


def to_dates(text: pl.Series, order: DateOrder | None) -> pl.Series:
    """Read dates, dropping any time of day. Raises AmbiguousError where day and month could be either way round."""
    bare = (
        text.str.replace(_TIME, "")
        .str.replace(r"(?i)^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,?\s+", "")
        .str.replace(r"(?i)(\d)(?:st|nd|rd|th)\b", "$1")
        .str.replace(r"(?i)([a-z]{3})[a-z]*", "-$1-")
        .str.replace_all(r"[\s/.,-]+", "-")
        .str.strip_chars("-")
    )
    plain = _parsed(bare, "%Y-%m-%d", "%Y%m%d", "%Y-%b-%d", "%d-%b-%Y", "%b-%d-%Y", "%d-%b-%y", "%b-%d-%y")
    readings = {"mdy": _parsed(bare, "%m-%d-%Y", "%m-%d-%y"), "dmy": _parsed(bare, "%d-%m-%Y", "%d-%m-%y")}
    if order is None:
        lead = readings["dmy"].null_count() - readings["mdy"].null_count()
        differ = (readings["mdy"] != readings["dmy"]).fill_null(False)
        if lead == 0 and differ.any():
            raise AmbiguousError(text.filter(differ)[0])
        order = "dmy" if lead < 0 else "mdy"
    return plain.fill_null(readings[order])


_SHAPES = {"%Y": r"[12]\d{3}", "%y": r"\d{2}", "%m": r"\d{1,2}", "%d": r"\d{1,2}", "%b": "[A-Za-z]{3}"}


def _parsed(text: pl.Series, *layouts: str) -> pl.Series:
    """The first layout that fits. A two-digit year that would lie in the future fits none."""
    readings = []
    for layout in layouts:
        shape = re.sub("%.", lambda code: _SHAPES[code.group()], layout) if "-" in layout else r"[12]\d{7}"
        parsed = pl.lit(text).str.to_date(layout, strict=False)
        plausible = parsed.dt.year() <= date.today().year + 1 if "%y" in layout else True
        readings.append(pl.when(pl.lit(text).str.contains(f"^{shape}$") & plausible).then(parsed))
    return pl.select(pl.coalesce(readings)).to_series()


def as_text(values: pl.Series) -> pl.Series:
    """Values as a person would type them, so that 1.0 from SPSS and 1 from a CSV are one label."""
    text = (values.fill_nan(None) if values.dtype.is_float() else values).cast(pl.String).str.strip_chars(_PADDING)
    if values.dtype.is_decimal():
        text = text.str.replace(r"(\.\d+?)0+$", "$1")
    if text.str.ends_with(".0").any():
        text = text.str.replace(r"^(-?\d+)\.0$", "$1")
    return text.set(text.eq_missing(""), None)


def natural_order(label: str) -> tuple[float, list[tuple[int, str]]]:
    """A sort key that puts 2 before 10, and ignores case."""
    is_number = re.fullmatch(r"-?\d+(\.\d+)?", label)
    parts = re.findall(r"(\d{1,30})|(\D+)", label.casefold())
    return float(label) if is_number else float("inf"), [(int(digits or 0), word) for digits, word in parts]
