"""Word, with named styles and editable tables, so that an agency can restyle the report and add to it."""

import io
import zipfile
from typing import Any
from xml.sax.saxutils import escape

import docx
from docx.document import Document as WordFile
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from docx.shared import Inches, Pt
from docx.text.paragraph import Paragraph

from fairweigh.notes import Note
from fairweigh.report.blocks import Block, Bullets, Chart, Document, Finding, Heading, Table, Text
from fairweigh.report.layout import TEXT_WIDTH, fit, has_contents, leads_on, paged, printable
from fairweigh.report.theme import image
from fairweigh.report.word_styles import TABLE_STYLE, cell_style, restyle

TALLEST_FIGURE = Inches(8.1)
SHORT_TABLE = 8  # A table with no more rows than this is kept on one page.


def render(document: Document) -> bytes:
    file = docx.Document()
    restyle(file)
    about = file.core_properties
    about.title, about.author, about.comments, about.last_modified_by = printable(document.title)[:255], "", "", ""
    _paragraph(file, document.title, "Title")
    if document.subtitle:
        _paragraph(file, document.subtitle, "Subtitle")
    blocks = paged(document)
    if has_contents(document):
        _contents(file, [block for block, _ in blocks])
    for place, (block, name) in enumerate(blocks):
        _add(file, block, name, place)
        if leads_on(blocks, place):
            file.paragraphs[-1].paragraph_format.keep_with_next = True
    footer = file.sections[0].footer.paragraphs[0]
    footer.add_run(f"{printable(document.title)}\tPage ")
    _field(footer, "PAGE", "1")
    footer.add_run(" of ")
    _field(footer, "NUMPAGES", "1")
    file.save(buffer := io.BytesIO())
    return _undated(buffer)


def _add(file: WordFile, block: Block, name: str, place: int) -> None:
    match block:
        case Heading():
            heading = _paragraph(file, block.text, f"Heading {block.level}")
            heading._p.insert(1, _xml("bookmarkStart", f'w:id="{place}" w:name="_Toc{place}"'))
            heading._p.append(_xml("bookmarkEnd", f'w:id="{place}"'))
        case Text():
            _paragraph(file, block.text, "Body Text")
        case Bullets():
            for item in block.items:
                _paragraph(file, item, "List Bullet")
        case Finding():
            _paragraph(file, block.question, "Question")
            _paragraph(file, block.answer, "Answer")
        case Note():
            _paragraph(file, str(block), "Caution")
        case Chart() | Table():
            kind, number = name.split()
            title = _paragraph(file, f"{kind} ", "Caption")
            _field(title, rf"SEQ {kind} \r {number}", number)  # Pinned, to stay as in the other formats.
            title.add_run(f". {printable(block.title)}")
            if isinstance(block, Chart):
                _picture(file, block)
            else:
                _table(file, block)
            # Without a paragraph after it, Word would join a table to whatever follows.
            _paragraph(file, block.caption, "Explanation")


def _paragraph(file: WordFile, text: str, style: str) -> Paragraph:
    paragraph = file.add_paragraph(printable(text))
    paragraph._p.style = style.replace(" ", "")  # By id, since finding a style by its name is slow.
    return paragraph


def _picture(file: WordFile, chart: Chart) -> None:
    picture = _paragraph(file, "", "Figure").add_run().add_picture(io.BytesIO(image(chart, "png")))
    scale = min(Pt(TEXT_WIDTH) / picture.width, TALLEST_FIGURE / picture.height)
    picture.width, picture.height = (Pt(side.pt * scale) for side in (picture.width, picture.height))
    picture._inline.docPr.set("descr", printable(chart.alt))


def _table(file: WordFile, table: Table) -> None:
    """Written as XML in one piece: cell by cell, python-docx takes time in the square of a table's size."""
    fitted = fit(table)
    widths = [round(20 * TEXT_WIDTH * share) for share in fitted.shares]
    styles = [cell_style(fitted.size, numeric=numeric) for numeric in table.numeric]

    def row(place: int, texts: tuple[str, ...]) -> str:
        last = place == len(table.rows)
        keep = "<w:keepNext/>" if (table.caption if last else place < 2 or len(table.rows) <= SHORT_TABLE) else ""
        cells = "".join(
            f'<w:tc><w:tcPr><w:tcW w:w="{width}" w:type="dxa"/></w:tcPr>'
            f'<w:p><w:pPr><w:pStyle w:val="{style}"/>{keep}</w:pPr>{_run(text)}</w:p></w:tc>'
            for text, width, style in zip(texts, widths, styles, strict=True)
        )
        return f"<w:tr><w:trPr><w:cantSplit/>{'' if place else '<w:tblHeader/>'}</w:trPr>{cells}</w:tr>"

    settings = (
        f'<w:tblPr><w:tblStyle w:val="{TABLE_STYLE}"/><w:tblW w:w="{sum(widths)}" w:type="dxa"/>'
        '<w:tblLayout w:type="fixed"/><w:tblLook w:val="0620" w:firstRow="1"/></w:tblPr>'
    )
    grid = "".join(f'<w:gridCol w:w="{width}"/>' for width in widths)
    rows = "".join(row(place, texts) for place, texts in enumerate((table.header, *table.rows)))
    file.element.body.sectPr.addprevious(_xml("tbl", inner=f"{settings}<w:tblGrid>{grid}</w:tblGrid>{rows}"))


def _contents(file: WordFile, blocks: list[Block]) -> None:
    """A contents field of links. Only Word knows where pages will break, so it lists no page numbers."""
    _paragraph(file, "Contents", "TOC Heading")
    entries = []
    depth = 2 if sum(isinstance(block, Heading) and block.level <= 2 for block in blocks) <= 45 else 1
    for place, block in enumerate(blocks):
        if isinstance(block, Heading) and block.level <= depth:
            entries.append(_paragraph(file, "", f"toc {block.level}")._p)
            entries[-1].append(_xml("hyperlink", f'w:anchor="_Toc{place}"', _run(block.text)))
    entries[0][1:1] = _opening(rf'TOC \o "1-{depth}" \h \n')
    entries[-1].append(_mark("end"))
    if len(entries) > 20:
        entries[-1].append(_xml("r", inner='<w:br w:type="page"/>'))


def _field(paragraph: Paragraph, code: str, shown: str) -> None:
    paragraph._p.extend([*_opening(code), _xml("r", inner=f"<w:t>{shown}</w:t>"), _mark("end")])


def _opening(code: str) -> list[Any]:
    instruction = _xml("r", inner=f'<w:instrText xml:space="preserve"> {code} </w:instrText>')
    return [_mark("begin"), instruction, _mark("separate")]


def _mark(kind: str) -> Any:
    return _xml("r", inner=f'<w:fldChar w:fldCharType="{kind}"/>')


def _run(text: str) -> str:
    lines = (f'<w:t xml:space="preserve">{escape(line)}</w:t>' for line in printable(text).split("\n"))
    return f"<w:r>{'<w:br/>'.join(lines)}</w:r>"


def _xml(tag: str, attributes: str = "", inner: str = "") -> Any:
    return parse_xml(f"<w:{tag} {nsdecls('w')} {attributes}>{inner}</w:{tag}>")


def _undated(saved: io.BytesIO) -> bytes:
    """The same file with no clock time in it, so that the same report has the same bytes."""
    with zipfile.ZipFile(saved) as parts, zipfile.ZipFile(buffer := io.BytesIO(), "w") as copy:
        for name in parts.namelist():
            copy.writestr(zipfile.ZipInfo(name), parts.read(name), zipfile.ZIP_DEFLATED)
    return buffer.getvalue()
