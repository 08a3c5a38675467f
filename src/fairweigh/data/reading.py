"""One reader for text, Excel, Parquet, SPSS, Stata and SAS files, and for frames."""

import math
import os
import re
import zipfile
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from fairweigh.data.delimited import read_delimited
from fairweigh.data.grid import HEAD_ROWS, find_header, tidy
from fairweigh.data.table import MAX_FILE_BYTES, MAX_ROWS, MAX_SHEET_CELLS, RawTable, Wanted, chosen
from fairweigh.errors import InputError, nearest, some

Data = Any  # A path, a polars frame or a pandas frame; pandas is not a dependency.

TEXT = (".csv", ".tsv", ".tab", ".txt")
EXCEL = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
STATISTICAL = {".sav": "sav", ".zsav": "sav", ".por": "por", ".dta": "dta", ".sas7bdat": "sas7bdat", ".xpt": "xport"}
SUFFIXES = (*TEXT, *EXCEL, ".parquet", *STATISTICAL)


def path_of(data: Data) -> Path | None:
    """The file that `data` names, if it names one."""
    return Path(data) if isinstance(data, str | os.PathLike) else None


def read_table(data: Data, wanted: Wanted = None, *, sheet: str | None = None) -> RawTable:
    """The wanted columns, or all, of a file, a frame or a table that is already read."""
    if isinstance(data, RawTable):
        return replace(data, frame=data.frame[:, chosen(data.frame.columns, wanted, "The data")])
    path = path_of(data)
    if path is None:
        return _from_frame(data, wanted)
    suffix = path.suffix.lower()
    if not path.is_file():
        raise InputError(f"{path} is not a file. Check its name and folder.", option="data")
    if suffix not in SUFFIXES:
        raise InputError(f"{path.name}: the name must end in one of {', '.join(SUFFIXES)}.", option="data")
    try:
        if suffix in TEXT:
            return read_delimited(path, wanted)
        if suffix in EXCEL:
            return _read_excel(path, wanted, sheet)
        if suffix in STATISTICAL:
            return _read_statistical(path, wanted)
        return _from_lazy(pl.scan_parquet(path, glob=False), wanted, path.name)
    except InputError:
        raise
    except (Exception, pl.exceptions.PanicException) as error:  # Each library has its own errors for a damaged file.
        cause = str(error).strip().partition("\n")[0]
        raise InputError(f"{path.name} cannot be read as a {suffix} file: {cause}", option="data") from None


def _check_rows(rows: int, name: str) -> None:
    if rows > MAX_ROWS:
        raise InputError(f"{name} has {rows:,} rows, past the limit of {MAX_ROWS:,}.", option="data")


def _from_lazy(table: pl.LazyFrame, wanted: Wanted, name: str) -> RawTable:
    columns = table.collect_schema().names()
    _check_rows(table.select(pl.len()).collect().item(), name)
    return RawTable(table.select(pl.selectors.by_name(chosen(columns, wanted, name))).collect(), tuple(columns))


def _from_frame(frame: Data, wanted: Wanted) -> RawTable:
    if isinstance(frame, pl.DataFrame | pl.LazyFrame):
        return _from_lazy(frame.lazy(), wanted, "The data")
    if not hasattr(frame, "iloc") or not hasattr(frame, "columns"):
        raise InputError(f"The data must be a path, a polars frame or a pandas frame, not {type(frame).__name__}.")
    columns = [str(column) for column in frame.columns]
    kept = chosen(columns, wanted, "The data")
    converted = [_from_pandas(frame.iloc[:, columns.index(column)]).alias(column) for column in kept]
    return RawTable(pl.DataFrame(converted), tuple(columns))


def _from_pandas(column: Any) -> pl.Series:
    """Convert without pyarrow, which polars' own conversion needs."""
    if getattr(column.dtype, "tz", None):
        column = column.dt.tz_localize(None)
    if column.dtype.kind == "M":
        return pl.Series(column.to_numpy("datetime64[us]"))
    if column.dtype.kind in "biu" and column.hasnans:  # As floats, long ids would run together.
        return pl.Series(column.to_numpy(object, na_value=None).tolist())
    if column.dtype.kind in "biuf" and column.to_numpy().dtype != object:
        return pl.Series(column.to_numpy(), nan_to_null=True)
    text = pl.Series(column.astype("string").to_numpy(object, na_value=None).tolist(), dtype=pl.String)
    if getattr(column.dtype, "ordered", False):
        return text.cast(pl.Enum(column.cat.categories.astype("string").tolist()))
    return text


def _check_workbook(path: Path) -> None:
    """The Excel reader sets memory aside for every cell up to a sheet's last, and aborts if it cannot."""
    from xlsxwriter.utility import xl_cell_to_rowcol

    with zipfile.ZipFile(path) as parts:
        if sum(part.file_size for part in parts.infolist()) > MAX_FILE_BYTES:
            raise InputError(f"{path.name} unpacks to more than the limit of {MAX_FILE_BYTES / 1e9:.0f} GB.")
        for name in parts.namelist():
            with parts.open(name) as part:
                extent = re.search(r'<(?:\w+:)?dimension ref="\w+:([A-Z]+\d+)"', part.read(4096).decode("latin-1"))
            if extent and math.prod(place + 1 for place in xl_cell_to_rowcol(extent[1])) > MAX_SHEET_CELLS:
                raise InputError(
                    f"{path.name} has a sheet that reaches cell {extent[1]}, past the limit of {MAX_SHEET_CELLS:,} "
                    "cells. Delete any stray rows and columns beyond the table, or save it as CSV."
                )


def _read_excel(path: Path, wanted: Wanted, sheet: str | None) -> RawTable:
    import fastexcel

    if zipfile.is_zipfile(path):
        _check_workbook(path)
    book = fastexcel.read_excel(path)
    if sheet is not None and sheet not in book.sheet_names:
        raise InputError(f'{path.name} has no sheet "{sheet}". {nearest(sheet, book.sheet_names)}', option="sheet")
    names = book.sheet_names if sheet is None else [sheet]
    sheets = [book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string") for name in names]
    grids = {one.name: pl.DataFrame(one) for one in sheets if one.height > 1} or {names[0]: pl.DataFrame()}
    headers = {name: find_header(grid.head(HEAD_ROWS).rows(), wanted, path.name) for name, grid in grids.items()}
    matches = {name: len(chosen(header, wanted, path.name)) if wanted else 0 for name, (_, header) in headers.items()}
    best = [name for name in grids if matches[name] == max(matches.values())]
    if len(best) > 1:
        sheet_list = some(best, most=12, quote=True)
        raise InputError(
            f"{path.name} has data on several sheets: {sheet_list}. Name one with --sheet.", option="sheet"
        )
    position, header = headers[best[0]]
    return tidy(grids[best[0]].lazy().slice(position + 1), header, position + 2, wanted, path.name)


def _read_statistical(path: Path, wanted: Wanted) -> RawTable:
    import pyreadstat

    read = getattr(pyreadstat, f"read_{STATISTICAL[path.suffix.lower()]}")
    _, about = read(path, metadataonly=True, output_format="dict")
    _check_rows(about.number_rows or 0, path.name)
    kept = chosen(about.column_names, wanted, path.name)
    # Declared missing codes arrive as nulls.
    frame = read(path, usecols=kept, output_format="polars")[0] if kept else pl.DataFrame()
    singles = [column for column in kept if about.readstat_variable_types[column] == "float"]  # Stata's default.
    frame = frame.with_columns(frame[column].cast(pl.Float32) for column in singles if frame[column].dtype.is_float())
    labels = {column: label for column, label in about.column_names_to_labels.items() if label}
    return RawTable(frame, tuple(about.column_names), column_labels=labels, value_labels=about.variable_value_labels)
