"""A user's table, and its columns read as numbers, events, groups, ids or dates."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import NoReturn

import polars as pl

from fairweigh.data import spellings
from fairweigh.data.reading import EXCEL, Data, path_of, read_table
from fairweigh.data.spellings import NO, NO_VALUE, YES, AmbiguousError, DateOrder, DecimalMark, as_text
from fairweigh.data.table import Wanted, folded
from fairweigh.errors import InputError, nearest, some

MISSING = "(missing)"
MAX_GROUPS = 500
MAX_LEVELS = 2000


class Source:
    """A file or frame. Each cast returns a series in input order, named as the caller named the column.

    Blanks are null. A value that does not fit raises InputError with its rows, and is never made null.

    Parameters
    ----------
    columns
        The only columns to read; all by default.
    missing
        Further values that mean unknown, in any column.
    value_labels
        For a column, what to call each of its codes. These add to any labels in the file.
    """

    def __init__(
        self,
        data: Data,
        columns: Wanted = None,
        *,
        sheet: str | None = None,
        missing: Sequence[str] = (),
        decimal: DecimalMark | None = None,
        date_order: DateOrder | None = None,
        value_labels: Mapping[str, Mapping[str, str]] | None = None,
    ) -> None:
        self.path = path_of(data)
        self.name = self.path.name if self.path else "The data"
        self.table = read_table(data, columns, sheet=sheet)
        self._missing = [value.strip().lower() for value in missing]
        self._decimal, self._date_order = decimal, date_order
        self._value_labels = {folded(column): labels for column, labels in (value_labels or {}).items()}
        if self.table.frame.width and not self.table.frame.height:
            raise InputError(f"{self.name} has a header but no rows.", option="data")

    @property
    def height(self) -> int:
        return self.table.frame.height

    @property
    def missing(self) -> list[str]:
        """The further values that mean unknown, in lower case."""
        return self._missing

    @property
    def row_numbers(self) -> pl.Series:
        """Each row's number as a spreadsheet would show it."""
        numbers = self.table.row_numbers
        return pl.int_range(1, self.height + 1, eager=True) if numbers is None else numbers

    @cached_property
    def digest(self) -> str:
        """SHA-256 of the file, or of a frame's columns as read, whatever their row order."""
        if self.path:
            with self.path.open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()
        rows = self.table.frame.with_columns(pl.selectors.categorical().cast(pl.String)).hash_rows().to_numpy()
        return hashlib.sha256(repr((self.table.frame.columns, len(rows), int(rows.sum()))).encode()).hexdigest()

    def has(self, column: str) -> bool:
        """Whether the table has this column, in any letter case."""
        return folded(column) in map(folded, self.table.columns)

    def find(self, column: str) -> str:
        """The table's own spelling of a column's name."""
        if column in self.table.columns:
            return column
        matches = [name for name in self.table.columns if folded(name) == folded(column)]
        if len(matches) != 1:
            raise InputError(
                f'{self.name} has no column "{column}". {nearest(column, self.table.columns)}', column=column
            )
        return matches[0]

    def raw(self, column: str) -> pl.Series:
        """The column as it was read."""
        if column == "*" or (column.startswith("^") and column.endswith("$")):  # Polars takes these for patterns.
            raise InputError(f'{self.name}: "{column}" cannot be used as a column\'s name. Rename it.', column=column)
        values = self.table.frame[self.find(column)].alias(column)
        if values.dtype.is_nested() or values.dtype in (pl.Object, pl.Binary, pl.Duration):
            raise InputError(f'{self.name}: column "{column}" holds {values.dtype}, not plain values.', column=column)
        return values

    def labels(self, column: str) -> dict[str, str]:
        """What each code of the column is called, by the file or by the user."""
        in_file = self.table.value_labels.get(self.find(column), {})
        return {str(code).removesuffix(".0"): label for code, label in in_file.items()} | dict(
            self._value_labels.get(folded(column), {})
        )

    def ids(self, column: str) -> pl.Series:
        """Identifiers as text, so that 007 and 7 are two people."""
        return self._blanked(as_text(self.raw(column)), NO_VALUE)

    def text(self, column: str) -> pl.Series:
        """Trimmed text, with codes replaced by their labels."""
        return self._each_value(column, lambda codes: self._labeled(column, codes))

    def numbers(self, column: str) -> pl.Series:
        """Finite Float64 values."""
        numbers, unfit = self._read_numbers(column)
        if unfit.any():
            self.refuse(column, unfit, "must hold numbers", "Correct them, or treat a value as unknown with --missing.")
        return numbers

    def dates(self, column: str) -> pl.Series:
        """Dates, without any time of day."""
        values = self.raw(column)
        if values.dtype in (pl.Date, pl.Datetime):
            return values.dt.date()
        try:
            dates = self._each_value(column, lambda text: spellings.to_dates(text, self._date_order), NO_VALUE)
        except AmbiguousError as doubt:
            raise InputError(
                f'{self.name}: in column "{column}", "{doubt.example}" could be month first or day first. '
                "Say which with --date-order mdy or --date-order dmy.",
                option="date_order",
            ) from None
        if (unfit := self._unfit(column, dates)).any():
            self.refuse(
                column, unfit, "must hold dates", "Format them as dates, such as 2024-03-31, with four-digit years."
            )
        return dates

    def events(
        self, column: str, event: str | Sequence[str] = (), *, option: str = "event", others: Sequence[str] = ()
    ) -> pl.Series:
        """True where the event happened. 0/1, true/false and yes/no need no `event`; other labels do.

        `event` may list labels of the `others` columns too. `option` is the option that the user names it with.
        """
        named, counts = _lowered(event), self._answers(column)
        labels, codes = counts["label"], counts["code"]
        is_event = labels.is_in(named) | codes.is_in(named)
        by_label, by_code = _yes_or_no(labels), _yes_or_no(codes)
        meaning = by_code if by_code.null_count() < by_label.null_count() else by_label
        of_event = meaning.filter(is_event)
        if of_event.drop_nulls().n_unique() > 1:
            raise InputError(f'{self.name}: {option} names both answers of column "{column}". Name one.', option=option)
        if not is_event.any():
            self._check_unused(column, named, others, option)
        elif not of_event.has_nulls() and (meaning != of_event[0]).any():
            meaning = meaning == of_event[0]
        else:
            # The commonest other label is "no event". A third could be either, and is refused.
            meaning = pl.select(
                pl.when(is_event).then(True).when(labels == labels.filter(~is_event).first()).then(False)
            ).to_series()
        events = self.raw(column).replace_strict(counts["value"], meaning, default=None, return_dtype=pl.Boolean)
        if meaning.has_nulls():
            unfit = self.raw(column).is_in(counts["value"].filter(meaning.is_null()).implode()).fill_null(False)
            flag = "--" + option.replace("_", "-")
            fix = f"Name the value that counts with {flag}, and treat any third value as unknown with --missing."
            self.refuse(column, unfit, "must hold two values, such as 0 and 1 or yes and no", fix)
        return events

    def released(self, column: str, event: Sequence[str], outcomes: Sequence[str]) -> pl.Series:
        """True for the released. `event` may give their label, but one meant for the `outcomes` says nothing here."""
        named = set(_lowered(event)) & self._held([column])
        own = named - self._held(outcomes) - set(NO)
        try:
            return self.events(column, sorted(own))
        except InputError as error:
            if named == own:
                raise
            raise InputError(
                f"{self.name}: the event {some(sorted(named - own), quote=True)} describes an outcome, so it does not "
                f'say who in column "{column}" was released. Give that column\'s values the names yes and no, as in '
                f'--value-labels "{column}=1=yes".',
                column=column,
            ) from error

    def categories(self, column: str, *, most: int = MAX_LEVELS) -> pl.Series:
        """An Enum of the labels present, in the order of their codes. Spellings that differ in case are one."""
        values, counts = self.raw(column), self._counted(column)
        self._check_levels(column, counts.height, most)
        counts = counts.with_columns(label=self._labeled(column, counts["text"])).with_columns(
            pl.col("label")
            .first()
            .over(pl.col("label").str.normalize("NFKC").str.to_lowercase().str.replace_all(r"\s+", " "))
        )
        if isinstance(values.dtype, pl.Enum):
            ordered = counts.sort("value")["label"].to_list()
        else:
            pairs = counts.select("text", "label").rows()
            ordered = [label for _, label in sorted(pairs, key=lambda pair: spellings.natural_order(pair[0]))]
        levels = pl.Enum(list(dict.fromkeys(ordered)))
        return values.replace_strict(counts["value"], counts["label"].cast(levels), default=None, return_dtype=levels)

    def groups(self, column: str, *, most: int = MAX_GROUPS) -> pl.Series:
        """Categories in which a blank is the group "(missing)"."""
        return with_missing_level(self.categories(column, most=most))

    def predictor(self, column: str, *, categorical: bool = False) -> pl.Series:
        """Float64 for numbers and yes/no answers, with blanks null; otherwise groups.

        Codes that all have labels are categories. A few stray words among numbers are refused.
        """
        if not categorical:
            counts = self._counted(column, NO_VALUE) if self.labels(column) else None
            if counts is None or not counts["text"].is_in(list(self.labels(column))).all():
                numbers, unfit = self._read_numbers(column)
                if unfit.sum() <= numbers.count():
                    if unfit.any():
                        fix = "Correct them, treat a value as unknown with --missing, or read the column as categories."
                        self.refuse(column, unfit, "holds mostly numbers", fix)
                    return numbers
                if not _yes_or_no(self._counted(column, NO_VALUE)["text"].str.to_lowercase()).has_nulls():
                    return self.events(column).cast(pl.Float64)
        return self.groups(column, most=MAX_LEVELS)

    def refuse(self, column: str, rows: pl.Series, need: str, fix: str) -> NoReturn:
        """Raise the error for the rows, marked true, whose values do not meet a need such as "must hold numbers"."""
        count, numbers = int(rows.sum()), some(self.row_numbers.filter(rows))
        values = some(as_text(self.raw(column).filter(rows)).unique(maintain_order=True), quote=True)
        found = (
            f"1 row holds {values} (row {numbers})" if count == 1 else f"{count:,} rows hold {values} (rows {numbers})"
        )
        raise InputError(f'{self.name}: column "{column}" {need}, but {found}. {fix}', column=column)

    def _answers(self, column: str) -> pl.DataFrame:
        """The counted values, each with its `code` and `label` in lower case."""
        counts = self._counted(column, NO_VALUE)
        codes = counts["text"].str.to_lowercase().str.replace(r"^(\d)[.,]0+$", "$1")
        labels = self._labeled(column, counts["text"]).str.to_lowercase() if self.labels(column) else codes
        return counts.with_columns(code=codes, label=labels)

    def _held(self, columns: Sequence[str]) -> set[str]:
        return {
            one for column in columns for row in self._answers(column).select("code", "label").rows() for one in row
        }

    def _check_unused(self, column: str, named: Sequence[str], others: Sequence[str], option: str) -> None:
        """Refuse labels that the column lacks, unless they mean yes or are plainly for the other columns."""
        labels = set(named)
        if not labels or labels & set(YES) or (not labels & set(NO) and labels & self._held(others)):
            return
        if held := self._answers(column)["label"].to_list():
            raise InputError(
                f'{self.name}: {option} is {some(named, quote=True)}, which column "{column}" does not hold. '
                f"{nearest(named[0], held)}",
                option=option,
            )

    def _read_numbers(self, column: str) -> tuple[pl.Series, pl.Series]:
        """The numbers, and which rows hold something else."""
        values = self.raw(column)
        commas_likely = self.table.separator == ";" and self._decimal != "."
        # A spreadsheet's own numbers arrive with a point, whatever mark its author sees.
        in_sheet = self.path is not None and self.path.suffix.lower() in EXCEL
        if values.dtype == pl.Float32:  # Widened directly, 0.7 would fall short of a threshold of 0.7.
            numbers = values.cast(pl.String).cast(pl.Float64).fill_nan(None)
        elif values.dtype.is_numeric() or values.dtype == pl.Boolean:
            numbers = values.cast(pl.Float64).fill_nan(None)
        elif (
            values.dtype != pl.String
            or commas_likely
            or (self._decimal == "," and not in_sheet)
            or (numbers := values.cast(pl.Float64, strict=False).fill_nan(None)).count() < values.count()
        ):
            numbers = self._spelled_numbers(column, commas_likely)
        unknown = [code for code, label in self.labels(column).items() if label.strip().lower() in self._missing]
        codes = pl.Series([*self._missing, *unknown], dtype=pl.String).cast(pl.Float64, strict=False).drop_nulls()
        declared = numbers.is_in(codes.implode()).fill_null(False)
        numbers = numbers.set(declared | numbers.is_infinite().fill_null(False), None)
        return numbers, self._unfit(column, numbers) & ~declared

    def _spelled_numbers(self, column: str, commas_likely: bool) -> pl.Series:
        try:
            return self._each_value(
                column, lambda text: spellings.to_numbers(text, self._decimal, commas_likely=commas_likely), NO_VALUE
            )
        except AmbiguousError as doubt:
            raise InputError(
                f'{self.name}: in column "{column}", the mark in "{doubt.example}" could set off decimals or '
                'thousands. Name the decimal mark with --decimal "." or --decimal ",".',
                option="decimal",
            ) from None

    def _unfit(self, column: str, cast: pl.Series) -> pl.Series:
        """The rows that were not blank, yet became null."""
        lost = cast.is_null() & self.raw(column).is_not_null()
        return lost & self._each_value(column, lambda text: text, NO_VALUE).is_not_null() if lost.any() else lost

    def _blanked(self, text: pl.Series, blanks: Sequence[str] = ()) -> pl.Series:
        return text.set(text.str.to_lowercase().is_in([*self._missing, *blanks]).fill_null(False), None)

    def _labeled(self, column: str, codes: pl.Series) -> pl.Series:
        return codes.replace(labels) if (labels := self.labels(column)) else codes

    def _counted(self, column: str, blanks: Sequence[str] = ()) -> pl.DataFrame:
        """Each distinct `value` that is not blank, with its `text` and `count`, commonest first."""
        counts = self.raw(column).alias("value").value_counts()
        text = self._blanked(as_text(counts["value"]), blanks)
        known = self._blanked(self._labeled(column, text)).is_not_null()
        return counts.with_columns(text=text).filter(known).sort("count", "text", descending=[True, False])

    def _each_value(self, column: str, read: Callable[[pl.Series], pl.Series], blanks: Sequence[str] = ()) -> pl.Series:
        """Read each distinct value's text once."""
        counts = self._counted(column, blanks)
        results = read(counts["text"])
        return self.raw(column).replace_strict(counts["value"], results, default=None, return_dtype=results.dtype)

    def _check_levels(self, column: str, levels: int, most: int) -> None:
        if levels > most or (levels > 20 and levels > self.height / 2):
            raise InputError(
                f'{self.name}: column "{column}" has {levels:,} different values in {self.height:,} rows, so it looks '
                f"like an id or a measurement, not a set of groups (the limit is {most:,}, and half the rows). "
                "Leave it out, or put its values into bands.",
                column=column,
            )


def with_missing_level(categories: pl.Series) -> pl.Series:
    """An Enum in which blanks, if there are any, are the last level."""
    if not categories.has_nulls():
        return categories
    return categories.cast(pl.Enum(list(dict.fromkeys([*levels_of(categories), MISSING])))).fill_null(MISSING)


def levels_of(categories: pl.Series) -> list[str]:
    """An Enum's labels, in order."""
    assert isinstance(categories.dtype, pl.Enum)
    return categories.dtype.categories.to_list()


def _lowered(labels: str | Sequence[str]) -> list[str]:
    return [label.strip().lower() for label in ([labels] if isinstance(labels, str) else labels)]


def _yes_or_no(text: pl.Series) -> pl.Series:
    return text.replace_strict([*YES, *NO], [True] * len(YES) + [False] * len(NO), default=None)
