"""Excel: the text on the first sheet, a sheet for each table, then the unrounded tables behind them."""

import datetime
import io
import re
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any, NamedTuple

import polars as pl
import xlsxwriter

from fairweigh.notes import Note
from fairweigh.report.blocks import Block, Bullets, Document, Finding, Heading, Table, Text
from fairweigh.report.layout import numbered, printable

_NUMBER = r"[+−-]?(?:0|[1-9]\d{0,2}(?:,\d{3}){1,4}|[1-9]\d{0,14})(?:\.\d+)?%?"
_INTERVAL = re.compile(rf"([<>]?{_NUMBER}) \((?:([<>]?{_NUMBER}) to ([<>]?{_NUMBER})|no interval)\)")
_RANGE = re.compile(rf"([<>]?{_NUMBER}) to ([<>]?{_NUMBER})")
_TEXT_WIDTH = 120  # Letters on a line of the first sheet.


class Shown(NamedTuple):
    """A number, and the Excel format that shows it as the report does."""

    value: float
    pattern: str


class _Book:
    """Writes each value by its type, so that no text is ever taken for a formula, a link or a number."""

    def __init__(self, buffer: io.BytesIO) -> None:
        self.file = xlsxwriter.Workbook(buffer, {"in_memory": True})
        self.style = cache(lambda **look: self.file.add_format({"valign": "top", **look}))
        self._names = {"history"}  # Excel keeps this name for itself.

    def sheet(self, wanted: str) -> Any:
        stem = re.sub(r"[\[\]:*?/\\'\n]", " ", printable(wanted))[:31].strip()
        name, copy = stem, 1
        while not name or name.lower() in self._names:
            copy += 1
            name = f"{stem[:26]} {copy}".strip()
        self._names.add(name.lower())
        return self.file.add_worksheet(name)

    def put(self, sheet: Any, row: int, column: int, value: Any, **look: Any) -> None:
        if isinstance(value, Shown):
            sheet.write_number(row, column, value.value, self.style(num_format=value.pattern, **look))
        elif isinstance(value, bool):
            sheet.write_boolean(row, column, value, self.style(**look))
        elif isinstance(value, int | float):
            sheet.write_number(row, column, value, self.style(**look))
        elif isinstance(value, datetime.date):
            sheet.write_datetime(row, column, value, self.style(num_format="yyyy-mm-dd", **look))
        elif value is not None:
            text = printable(str(value))
            if text.startswith("<r>"):  # XlsxWriter would take this for its own markup, and not escape it.
                sheet.write_rich_string(row, column, text[0], text[1], text[2:], self.style(**look))
            else:
                sheet.write_string(row, column, text, self.style(**look))

    def grid(
        self, sheet: Any, top: int, header: Sequence[str], rows: Sequence[Sequence[Any]], numeric: Sequence[bool]
    ) -> None:
        for column, (name, right) in enumerate(zip(header, numeric, strict=True)):
            align = "right" if right else "left"
            longest = 0 if right else max((len(str(row[column])) for row in rows), default=0)
            sheet.set_column(column, column, min(70, max(12, longest + 3, min(len(name), 18) + 3)))
            self.put(sheet, top, column, name, bold=True, bottom=1, text_wrap=True, valign="bottom", align=align)
            for place, row in enumerate(rows, start=top + 1):
                self.put(sheet, place, column, row[column], align=align, text_wrap=not right)
        sheet.freeze_panes(top + 1, 0)
        sheet.repeat_rows(top)
        sheet.fit_to_pages(1, 0)


def render(document: Document) -> bytes:
    book = _Book(buffer := io.BytesIO())
    # A fixed date gives the same report the same bytes.
    book.file.set_properties({"title": printable(document.title), "created": datetime.datetime(2000, 1, 1)})
    front = book.sheet("Report")
    front.set_column(0, 0, _TEXT_WIDTH)
    front.hide_gridlines(2)
    front.fit_to_pages(1, 0)
    for row, (text, look, target) in enumerate(_lines(book, document)):
        if target is not None:
            front.write_url(row, 0, f"internal:'{target.name}'!A1")
        book.put(front, row, 0, text, text_wrap=True, **look)
    book.file.close()
    return buffer.getvalue()


def _lines(book: _Book, document: Document) -> Iterator[tuple[str, dict[str, Any], Any]]:
    """Each line of the first sheet, with its look and any sheet that it links to, which is written on the way."""
    link = {"font_color": "#00568A", "underline": 1}
    yield document.title, {"bold": True, "font_size": 16}, None
    yield document.subtitle, {"font_color": "#55606D"}, None
    for block, name in numbered(document):
        if isinstance(block, Table):
            yield f"{name}. {block.title}", link, _table_sheet(book, block, name)
        else:
            yield from ((text, look, None) for text, look in _worded(block))
    if document.tables:
        yield from ((text, look, None) for text, look in _worded(Heading("The same figures, unrounded")))
    for name, frame in document.tables.items():
        yield name, link, _frame_sheet(book, frame, name)


def _worded(block: Block) -> list[tuple[str, dict[str, Any]]]:
    match block:
        case Heading():
            return [("", {}), (block.text, {"bold": True, "font_size": 15 - block.level})]
        case Finding():
            return [(block.question, {"bold": True, "font_color": "#00568A"}), (block.answer, {})]
        case Text():
            return [(block.text, {})]
        case Bullets():
            return [(item, {"indent": 1}) for item in block.items]
        case Note():
            return [(str(block), {"bg_color": "#FDF6E7"})]
    return []


def _table_sheet(book: _Book, table: Table, name: str) -> Any:
    header: list[str] = []
    numeric: list[bool] = []
    columns: list[Sequence[Any]] = []
    for place, (heading, right) in enumerate(zip(table.header, table.numeric, strict=True)):
        texts = [row[place] for row in table.rows]
        for part, values in _number_columns(heading, texts) if right else [(heading, texts)]:
            header.append(part)
            numeric.append(right)
            columns.append(values)
    sheet = book.sheet(name)
    book.put(sheet, 0, 0, f"{name}. {table.title}", bold=True, font_size=13)
    book.grid(sheet, 2, header, list(zip(*columns, strict=True)), numeric)
    book.put(sheet, len(table.rows) + 4, 0, table.caption or None, font_color="#55606D")
    return sheet


def _number_columns(heading: str, texts: Sequence[str]) -> list[tuple[str, Sequence[Any]]]:
    """One column of the report as columns of numbers. An estimate and its two limits get one each."""
    for pattern, headings in ((_INTERVAL, [heading, "Low", "High"]), (_RANGE, [f"{heading}: from", "To"])):
        found = [pattern.fullmatch(text) for text in texts]
        if any(found):
            parts = [match.groups() if match else (text, None, None) for text, match in zip(texts, found, strict=True)]
            return [(name, [_as_number(one[place]) for one in parts]) for place, name in enumerate(headings)]
    return [(heading, [_as_number(text) for text in texts])]


def _frame_sheet(book: _Book, frame: pl.DataFrame, name: str) -> Any:
    sheet = book.sheet(name)
    sheet.set_tab_color("#6B7480")
    book.grid(sheet, 0, frame.columns, frame.rows(), [kind.is_numeric() for kind in frame.dtypes])
    return sheet


def _as_number(text: str | None) -> Shown | str | None:
    """The number that a cell states. A word such as "masked", or a bound such as "<0.001", stays text."""
    if text is None or not re.fullmatch(_NUMBER, text):
        return text
    digits, percent = text.replace("−", "-").replace(",", "").removesuffix("%"), text.endswith("%")
    decimals = len(digits.partition(".")[2])
    pattern = ("#,##0" if "," in text else "0") + ("." + "0" * decimals if decimals else "") + "%" * percent
    return Shown(float(digits + "e-2" * percent), f"+{pattern};-{pattern};+{pattern}" if text[0] == "+" else pattern)
