"""A report's figures as files of their own."""

import re
from collections.abc import Iterable
from pathlib import Path

from fairweigh.files import FilePath, make_folder, write_whole
from fairweigh.report.blocks import Chart, Document
from fairweigh.report.formats import check_figure_format


def save_figures(document: Document, folder: FilePath, format: str, inputs: Iterable[FilePath] = ()) -> list[Path]:
    """Write each figure into the folder, under its number in the report and its name, as `01-roc.svg`."""
    from fairweigh.report.theme import image

    check_figure_format(format)
    place, inputs = make_folder(folder), tuple(inputs)
    charts = [block for block in document.blocks if isinstance(block, Chart)]
    names = (re.sub(r"\W+", "-", chart.name)[:60].strip("-") for chart in charts)
    return [
        write_whole(place / f"{number:02}-{name}.{format}", image(chart, format), inputs)
        for number, (name, chart) in enumerate(zip(names, charts, strict=True), start=1)
    ]
