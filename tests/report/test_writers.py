"""Every format is read back by another library, and must say what the report's blocks say."""

import io
import json
import re
import zipfile
from html.parser import HTMLParser

import docx
import openpyxl
import polars as pl
import pypdf
import pytest

import fairweigh as fw
from fairweigh.cli.main import main
from fairweigh.data.simulate.pretrial import simulate_cases
from fairweigh.notes import Note
from fairweigh.report.blocks import Bullets, Chart, Document, Finding, Heading, Table, Text
from fairweigh.report.formats import render

LABELS = (
    "=1+1",
    "<b>",
    "#let",
    "$5 to $9",
    "Muñoz",
    "<r>x</r>",
    "a -- 'b' & \"c\"",
    "*x* _y_ @z \\n",
    "007",
    "_x0041_",
)
FORMATS = (".html", ".pdf", ".docx", ".xlsx", ".json")


class _Page(HTMLParser):
    def __init__(self, content):
        super().__init__()
        self.texts = []
        self.feed(content.decode())

    def handle_data(self, data):
        self.texts += [] if self.lasttag == "style" else [data]


def text_of(content, suffix):
    if suffix == ".html":
        return "\n".join(_Page(content).texts)
    if suffix == ".pdf":
        return "\n".join(page.extract_text() for page in pypdf.PdfReader(io.BytesIO(content)).pages)
    if suffix == ".docx":
        return "\n".join(paragraph.text for paragraph in docx.Document(io.BytesIO(content)).element.xpath("//w:p"))
    if suffix == ".xlsx":
        import fastexcel

        book = fastexcel.read_excel(content)
        sheets = (pl.DataFrame(book.load_sheet(name, header_row=None, dtypes="string")) for name in book.sheet_names)
        return "\n".join(cell for sheet in sheets for row in sheet.rows() for cell in row if cell)
    rows = (row for table in json.loads(content)["tables"].values() for row in table)
    return "\n".join(str(value) for row in rows for value in row.values())


def squeezed(text):
    return re.sub(r"\s+", "", text)


@pytest.fixture(scope="module")
def result():
    cases = simulate_cases(3000).with_columns(group=pl.Series(LABELS[:5] * 600))
    return fw.validate(cases, score="score", outcome="fta", by="group", resamples=0, labels={"score": "#let $5 to $9"})


@pytest.fixture(scope="module")
def written(result):
    return {suffix: render(result.report, suffix) for suffix in FORMATS}


@pytest.mark.parametrize("suffix", FORMATS)
def test_labels_in_the_data_arrive_as_typed(written, suffix):
    text = text_of(written[suffix], suffix)
    assert [label for label in LABELS[:5] if squeezed(label) not in squeezed(text)] == []


@pytest.mark.parametrize("suffix", FORMATS[:4])
def test_text_stays_text_in_every_kind_of_block(suffix):
    def blocks(label):
        table = Table(label, (label,), ((label,),), (False,), label)
        return Heading(label), Text(label), Bullets((label,)), Finding(label, label), Note("code", label), table

    document = Document("Title", "", tuple(block for label in LABELS for block in blocks(label)))
    text = squeezed(text_of(render(document, suffix), suffix))
    assert [label for label in LABELS if text.count(squeezed(label)) < 10] == []


@pytest.mark.parametrize("suffix", FORMATS[1:4])
def test_a_control_character_becomes_a_space(suffix):
    document = Document("a\x07b", "", (Table("t", ("h",), (("c\x00d",),), (False,)),))
    text = text_of(render(document, suffix), suffix)
    assert "a b" in text and "c d" in text


@pytest.mark.parametrize("suffix", FORMATS[:3])
def test_every_row_and_finding_reads_the_same(result, written, suffix):
    text = squeezed(text_of(written[suffix], suffix))
    tables = [block for block in result.report.blocks if isinstance(block, Table)]
    said = ["".join(row) for table in tables for row in table.rows]
    said += [block.answer for block in result.report.blocks if isinstance(block, Finding)]
    assert len(said) > 100
    assert [one for one in said if squeezed(one) not in text] == []


def test_excel_holds_each_table_as_numbers(result, written):
    book = openpyxl.load_workbook(io.BytesIO(written[".xlsx"]))
    tables = [block for block in result.report.blocks if isinstance(block, Table)]
    checked = 0
    for number, table in enumerate(tables, start=1):
        for row, cells in zip(table.rows, book[f"Table {number}"].iter_rows(min_row=4), strict=False):
            stated = " ".join(text for text, numeric in zip(row, table.numeric, strict=True) if numeric)
            found = re.findall(r"[<>]?-?[\d.]+", stated.replace("−", "-").replace(",", ""))
            held = [
                cell.value * (100 if "%" in cell.number_format else 1)
                for cell in cells
                if isinstance(cell.value, int | float)
            ]
            assert held == pytest.approx([float(one) for one in found if one[0] not in "<>"])
            checked += len(held)
    assert checked > 500
    assert not any(cell.data_type == "f" for sheet in book for row in sheet.iter_rows() for cell in row)


def test_excel_splits_intervals_and_ranges_and_leaves_labels_alone():
    rows = (("007", "−1.5 (−2.0 to +0.1)", "5% to 9%", "1,200"), ("12", "masked", "masked", "<0.001"))
    table = Table("T", ("Label", "Gap", "Range", "N"), rows, (False, True, True, True))
    sheet = openpyxl.load_workbook(io.BytesIO(render(Document("", "", (table,)), ".xlsx")))["Table 1"]
    assert list(sheet.values)[3:5] == [
        ("007", -1.5, -2, 0.1, 0.05, 0.09, 1200),
        ("12", "masked", None, None, "masked", None, "<0.001"),
    ]


def test_excel_and_json_hold_the_unrounded_tables(result, written):
    book = openpyxl.load_workbook(io.BytesIO(written[".xlsx"]))
    for name, rows in json.loads(written[".json"])["tables"].items():
        header, *cells = book[name].values
        assert rows == result.report.tables[name].to_dicts()
        near = [
            {key: pytest.approx(x, rel=1e-14) if isinstance(x, float) else x for key, x in row.items()} for row in rows
        ]
        assert [dict(zip(header, row, strict=True)) for row in cells] == near


def test_the_pdf_has_contents_page_numbers_and_repeating_headers():
    long = Table("Long", ("Heading of the column",), tuple((f"row {n}",) for n in range(120)), (False,), main=True)
    document = Document("Title", "", (Heading("First"), long, Heading("Second"), Text("a"), Heading("Last"), Text("b")))
    reader = pypdf.PdfReader(io.BytesIO(render(document, ".pdf")))
    pages = [page.extract_text() for page in reader.pages]
    assert len(pages) > 2
    assert re.search(rf"Last[ .]*{len(pages)}", pages[0])
    assert all(f"Page {n} of {len(pages)}" in page for n, page in enumerate(pages, start=1))
    assert all("Heading of the column" in page for page in pages if "row " in page)


@pytest.mark.parametrize("suffix", [".pdf", ".docx"])
def test_a_long_lesser_table_moves_to_an_appendix_and_keeps_its_number(suffix):
    long = Table("Long", ("h",), tuple((f"row {n}",) for n in range(50)), (False,), detail=True)
    text = text_of(render(Document("Title", "", (long, Table("Short", ("h",), (("x",),), (False,)))), suffix), suffix)
    assert re.search(r"(?s)Table 1 is in the appendix.*Table 2\. Short.*Appendix.*Table 1\. Long.*row 49", text)


def test_word_has_real_styles_tables_and_alt_text(result, written):
    file, blocks = docx.Document(io.BytesIO(written[".docx"])), result.report.blocks
    styles = {paragraph.style.name for paragraph in file.paragraphs}
    assert {"Title", "Heading 1", "Caption", "List Bullet", "Body Text", "Question", "Answer", "toc 1"} <= styles
    assert "Normal" not in styles
    assert len(file.tables) == sum(isinstance(block, Table) for block in blocks)
    assert all(table.style.name == "Report Table" and table._tbl.xpath("w:tr[1]//w:tblHeader") for table in file.tables)
    alts = [picture._inline.docPr.get("descr") for picture in file.inline_shapes]
    assert alts == [block.alt for block in blocks if isinstance(block, Chart)]
    assert "PAGE" in file.sections[0].footer._element.xml


@pytest.mark.parametrize("suffix", FORMATS[1:4])
def test_the_same_report_has_the_same_bytes(result, written, suffix):
    assert render(result.report, suffix) == written[suffix]
    if suffix == ".docx":
        assert {part.date_time[0] for part in zipfile.ZipFile(io.BytesIO(written[suffix])).infolist()} == {1980}


def test_figures_are_saved_as_svg_or_png(result, written, tmp_path):
    svg, png = result.save_figures(tmp_path / "new"), result.save_figures(tmp_path / "new", "png")
    assert len(svg) == len(png) == len(result.figures)
    assert any("$5 to $9" in path.read_text(encoding="utf-8") for path in svg)
    assert all(path.read_bytes().startswith(b"\x89PNG") for path in png)
    with pytest.raises(fw.InputError, match='"svg" or "png"'):
        result.save_figures(tmp_path, "gif")


def test_a_command_saves_figures(tmp_path):
    simulate_cases(300).write_csv(tmp_path / "cases.csv")
    flags = ["--score", "score", "--outcome", "fta", "--resamples", "0", "--figures", str(tmp_path / "figures")]
    main(["validate", str(tmp_path / "cases.csv"), *flags])
    assert "01-roc.svg" in [path.name for path in (tmp_path / "figures").iterdir()]
