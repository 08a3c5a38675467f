"""`fairweigh inspect`."""

from pathlib import Path

from fairweigh.cli.output import deliver


def inspect(file: Path, /, *, sheet: str | None = None) -> None:
    """Show a file's columns, types, blanks and labels.

    Parameters
    ----------
    file
        The file to read.
    sheet
        The Excel sheet to read, where several hold data.
    """
    from fairweigh.data.overview import overview
    from fairweigh.data.source import Source
    from fairweigh.errors import some
    from fairweigh.notes import Note
    from fairweigh.report.blocks import Document, Table
    from fairweigh.report.words import count, counted

    source = Source(file, sheet=sheet)
    columns = overview(source)
    rows = tuple(
        (
            f"{one.name} ({one.label})" if one.label else one.name,
            one.type,
            count(one.blanks),
            count(one.distinct),
            some((f"{code} = {label}" for code, label in one.value_labels.items()), most=8) or ", ".join(one.examples),
        )
        for one in columns
    )
    header = ("Column", "Type", "Blank", "Distinct", "Labels, or commonest values")
    table = Table("Columns", header, rows, (False, False, True, True, False))
    notes = [*source.table.notes, *(Note("doubt", one.doubt) for one in columns if one.doubt)]
    deliver(
        Document(source.name, f"{counted(source.height, 'row')}, {counted(len(columns), 'column')}", (table, *notes))
    )
