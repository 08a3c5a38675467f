"""Finished studies, kept beside the study file so that a later run can go on from them."""

import hashlib
import io
import json
import zipfile
from pathlib import Path

import polars as pl

from fairweigh import __version__
from fairweigh.files import FilePath, make_folder, write_whole
from fairweigh.notes import Note
from fairweigh.runner.plan import Step
from fairweigh.runner.steps import result_of
from fairweigh.studies.result import Result

FOLDER = ".fairweigh"
FORMAT = 1

_NO_EFFECT = {"jobs", "title"}  # On what a study computes.


def key_of(step: Step, digest: str, *scope: object) -> str:
    """A name that changes with the software, the data, any file that an option names, and the options."""
    files = [_digest(path) for path in step.options.files()]
    options = step.options.model_dump(mode="json", exclude=_NO_EFFECT)
    parts = [FORMAT, __version__, step.study, step.sb36, digest, files, options, *scope]
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:32]


class Store:
    """A ZIP file for each result: JSON, and a Parquet file for each table. It holds no case rows and no model."""

    def __init__(self, study_file: Path, *, fresh: bool = False) -> None:
        self.folder = study_file.parent / FOLDER / study_file.stem
        self._fresh = fresh
        self._used: set[Path] = set()

    def keep(self, key: str, step: Step, result: Result) -> None:
        """Call it once the step's own outputs are written."""
        about = {
            "format": FORMAT,
            "tables": list(result.tables),
            "notes": [vars(note) for note in result.notes],
            "provenance": result.provenance,
            "unset": [name for name, value in result.options if value != getattr(step.options, name) and not value],
            "outputs": [_digest(path) for path in step.outputs],
        }
        with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
            archive.writestr("result.json", json.dumps(about, default=int))
            for place, table in enumerate(result.tables.values()):
                table.write_parquet(content := io.BytesIO(), statistics=False)
                archive.writestr(f"{place}.parquet", content.getvalue())
        if not self.folder.exists():  # The tables are not masked, so they stay out of version control.
            write_whole(make_folder(self.folder).parent / ".gitignore", b"*\n")
        write_whole(self._path(key), buffer.getvalue())

    def find(self, key: str, step: Step) -> Result | None:
        """The kept result, unless it is absent or damaged, or a file that it wrote has changed since."""
        if self._fresh:
            return None
        try:
            with zipfile.ZipFile(self._path(key)) as archive:
                about = json.loads(archive.read("result.json"))
                if about["outputs"] != [_digest(path) for path in step.outputs] and step.outputs:
                    return None
                tables = {name: pl.read_parquet(archive.read(f"{i}.parquet")) for i, name in enumerate(about["tables"])}
        except (OSError, KeyError, ValueError, zipfile.BadZipFile, pl.exceptions.PolarsError):
            return None
        fields = type(step.options).model_fields
        options = step.options.model_copy(update={name: fields[name].default for name in about["unset"]})
        about["provenance"]["options"]["title"] = options.title
        return result_of(step, options, tables, [Note(**note) for note in about["notes"]], about["provenance"])

    def tidy(self) -> None:
        """Remove results that this run had no use for."""
        for path in set(self.folder.glob("*.zip")) - self._used:
            path.unlink(missing_ok=True)

    def _path(self, key: str) -> Path:
        self._used.add(path := self.folder / f"{key}.zip")
        return path


def _digest(path: FilePath) -> str | None:
    if not Path(path).is_file():
        return None
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
