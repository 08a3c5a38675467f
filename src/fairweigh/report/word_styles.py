"""The page and the named styles of a Word report."""

from importlib.resources import files

import jinja2
from docx.document import Document as WordFile
from docx.oxml import parse_xml
from docx.shared import Inches, Pt

from fairweigh.report.layout import TEXT_WIDTH

TABLE_STYLE = "ReportTable"
_CELL_SIZES = {9.5: "", 8.5: "Small", 7.5: "Smaller", 6.5: "Smallest"}


def cell_style(size: float, *, numeric: bool) -> str:
    """The id of the paragraph style for a table's cells."""
    return f"Table{'Number' if numeric else 'Text'}{_CELL_SIZES[size]}"


def restyle(file: WordFile) -> None:
    """Put our styles in place of python-docx's, on a letter page."""
    page = file.sections[0]
    page.left_margin = page.right_margin = Pt((page.page_width.pt - TEXT_WIDTH) / 2)  # type: ignore[union-attr]
    page.top_margin, page.bottom_margin = Inches(0.8), Inches(0.9)
    template = files("fairweigh.report").joinpath("templates", "styles.xml").read_text(encoding="utf-8")
    styles = jinja2.Template(template).render(sizes=_CELL_SIZES, table=TABLE_STYLE, width=round(20 * TEXT_WIDTH))
    ours, present = parse_xml(styles), file.styles.element
    replaced = {style.styleId for style in ours}
    for style in present.style_lst:
        if style.styleId in replaced:
            present.remove(style)
    present.extend(ours)
