"""Input past a stated limit is refused with its cause, by a process that may use little memory."""

import resource
import subprocess
import sys
import zipfile

import polars as pl
import pytest
import xlsxwriter

from fairweigh.data.table import MAX_COLUMNS, MAX_FILE_BYTES, MAX_ROWS

CAP = 1_500_000_000


def huge_text(path):
    with path.open("wb") as file:
        file.truncate(MAX_FILE_BYTES + 1)


def wide_text(path):
    path.write_text(",".join(f"c{n}" for n in range(MAX_COLUMNS + 1)) + "\n" + "1," * MAX_COLUMNS + "1\n")


def long_parquet(path):
    pl.select(x=pl.repeat(True, MAX_ROWS + 1)).write_parquet(path)


def swelling_workbook(path):
    with zipfile.ZipFile(path, "w") as parts:
        parts.writestr("xl/worksheets/sheet1.xml", "")
        parts.infolist()[0].file_size = MAX_FILE_BYTES + 1


def stray_cell(path):
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet()
        sheet.write_column(0, 0, ["x", 1, 2])
        sheet.write("XFD1048576", "stray")


def deep_toml(path):
    path.write_text("x = " + "[" * 5000 + "]" * 5000)


@pytest.mark.parametrize(
    ("write", "name"),
    [
        (huge_text, "a.csv"),
        (wide_text, "a.csv"),
        (long_parquet, "a.parquet"),
        (swelling_workbook, "a.xlsx"),
        (stray_cell, "a.xlsx"),
        (deep_toml, "a.toml"),
    ],
)
def test_refused_under_a_memory_cap(write, name, tmp_path):
    write(tmp_path / name)
    done = subprocess.run(
        [sys.executable, "-m", "fairweigh", "run" if name.endswith(".toml") else "inspect", tmp_path / name],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (CAP, CAP)),
        capture_output=True,
        text=True,
        check=False,
    )
    assert (done.returncode, "limit of" in done.stderr) == (2, True), done.stderr
