"""CSV and TSV files, with every cell kept as text until its meaning is known."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path

import polars as pl

from fairweigh.data.grid import HEAD_ROWS, find_header, tidy
from fairweigh.data.table import MAX_FILE_BYTES, RawTable, Wanted
from fairweigh.errors import InputError
from fairweigh.files import decode, read_bytes

SEPARATORS = [",", ";", "\t", "|"]


def read_delimited(path: Path, wanted: Wanted) -> RawTable:
    """The table in a text file, whatever its encoding, separator and line ends."""
    content = decode(read_bytes(path, most=MAX_FILE_BYTES), path.name).encode()
    separator = _separator(content)
    try:
        position, header = find_header(list(islice(_records(content, separator), HEAD_ROWS)), wanted, path.name)
        if position or not _is_regular(content, separator, len(header)):
            records = islice(_records(content, separator), position + 1, None)
            content = _rewritten(records, header, position + 2, separator, path.name)
    except csv.Error as error:
        raise InputError(f"{path.name} cannot be read as a table ({error}). Look for an unclosed quote.") from None
    schema = {f"cell{number}": pl.String for number in range(len(header))}
    quote = '"' if b'"' in content else None  # Not looking for quotes is quicker.
    body = pl.scan_csv(content, separator=separator, quote_char=quote, has_header=False, schema=schema).slice(1)
    return replace(tidy(body, header, position + 2, wanted, path.name), separator=separator)


def _separator(content: bytes) -> str:
    import clevercsv

    # The later lines of the head, so that a title does not mislead.
    lines = [line[:2000] for line in islice(_lines(content), HEAD_ROWS) if line.strip()][-20:]
    dialect = clevercsv.Detector().detect("".join(lines), delimiters=SEPARATORS)
    return (dialect and dialect.delimiter) or ","


def _lines(content: bytes) -> io.TextIOWrapper:
    return io.TextIOWrapper(io.BytesIO(content), encoding="utf-8")


def _records(content: bytes, separator: str) -> Iterator[list[str]]:
    return csv.reader(_lines(content), delimiter=separator, skipinitialspace=True, strict=True)


def _is_regular(content: bytes, separator: str, width: int) -> bool:
    """Whether polars can be trusted with the file: it loses rows at a stray quote, and pads short ones."""
    if b'"' not in content and b"\r" not in content:
        # With no quotes, it is enough that the separators and line ends alone repeat.
        marks = content.translate(None, bytes(set(range(256)) - set(f"{separator}\n".encode())))
        marks += b"" if content.endswith(b"\n") else b"\n"
        return marks == f"{separator * (width - 1)}\n".encode() * (len(marks) // width)
    mark = re.escape(separator).replace("\\\t", r"\t")
    field = rf'(?:"(?:[^"]|"")*"|[^"{mark}\r\n]*)'
    record = rf"{field}(?:{mark}{field}){{{width - 1}}}"
    text = pl.Series([content]).cast(pl.String)
    # One pass of an automaton, whose size grows with the width.
    return width <= 500 and text.str.contains(rf"\A(?:{record}\r?\n)*(?:{record})?\z")[0]


def _rewritten(records: Iterator[list[str]], header: Sequence[str], first_row: int, separator: str, name: str) -> bytes:
    """The header and the rows as a regular file. A row whose values may have shifted is refused."""
    width = len(header)
    named = max(number for number, title in enumerate(header, start=1) if title)
    text = io.TextIOWrapper(buffer := io.BytesIO(), encoding="utf-8", newline="")
    writer = csv.writer(text, delimiter=separator, lineterminator="\n")
    writer.writerow(header)
    for row, record in enumerate(records, start=first_row):
        if len(record) != width:
            if any(record[width:]) or (len(record) < named and any(record[1:])):
                raise InputError(
                    f"{name}: row {row} has {len(record)} fields where the header has {width}, so its values may be "
                    f"in the wrong columns. Put quotes around any value that holds {separator!r}, or remove the row."
                )
            record = [*record, *[""] * width][:width]
        writer.writerow(record)
    text.flush()
    return buffer.getvalue()
