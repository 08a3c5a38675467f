"""Case rows written to a file. Unlike a report, such a file is not masked."""

import io
from collections.abc import Iterable
from pathlib import Path

import polars as pl

from fairweigh.errors import InputError
from fairweigh.files import FilePath, write_whole

CASE_SUFFIXES = (".csv", ".parquet", ".xlsx")
EXCEL_ROWS = 1_048_575


def check_cases_suffix(path: FilePath) -> str:
    """The path's suffix, if case rows can be written under it."""
    suffix = Path(path).suffix.lower()
    if suffix not in CASE_SUFFIXES:
        raise InputError(f"{path}: a file of cases must end in {', '.join(CASE_SUFFIXES)}.", option="cases")
    return suffix


def write_cases(cases: pl.DataFrame, path: FilePath, inputs: Iterable[FilePath] = ()) -> Path:
    """Write as CSV, Parquet or Excel, by the suffix. No text can become a spreadsheet formula."""
    suffix, buffer = check_cases_suffix(path), io.BytesIO()
    if suffix == ".parquet":
        cases.write_parquet(buffer)
    elif suffix == ".csv":
        text = cases.with_columns((pl.selectors.enum() | pl.selectors.categorical()).cast(pl.String))
        text = text.with_columns(pl.selectors.string().map_batches(_inert, return_dtype=pl.String))
        text.columns = _inert(pl.Series(text.columns)).to_list()
        text.write_csv(buffer)
    elif cases.height > EXCEL_ROWS:
        raise InputError(f"{path}: Excel holds {EXCEL_ROWS:,} rows, not {cases.height:,}. Save as .csv or .parquet.")
    else:
        import xlsxwriter

        with xlsxwriter.Workbook(buffer, {"strings_to_formulas": False, "strings_to_urls": False}) as book:
            cases.write_excel(book, dtype_formats={pl.Int64: "0", pl.Float64: "General"})
    return write_whole(path, buffer.getvalue(), inputs)


def _inert(text: pl.Series) -> pl.Series:
    """An apostrophe before text that a spreadsheet would run."""
    runs = text.str.contains(r"^\s*[=+@-].") & text.cast(pl.Float64, strict=False).is_null()
    return ("'" + text).zip_with(runs.fill_null(False), text)
