"""Adding files, looking at them and removing them."""

import shutil
import tempfile
import threading
from dataclasses import asdict
from functools import partial
from importlib.resources import files
from pathlib import Path
from typing import Any

from flask import Blueprint, Response, request, send_file

from fairweigh.errors import InputError
from fairweigh.web.orders import entries_of
from fairweigh.web.preview import preview, sheet_names
from fairweigh.web.replies import download, uploads
from fairweigh.web.uploads import KINDS, MAX_UPLOAD_MB

routes = Blueprint("files", __name__)
_adding_demo = threading.Lock()


@routes.get("/files")
def listed() -> list[dict[str, Any]]:
    return [upload.described() for upload in uploads().all()]


@routes.post("/files")
def add() -> dict[str, Any]:
    request.max_content_length = MAX_UPLOAD_MB * 10**6
    return uploads().receive(request.args.get("name", ""), request.stream).described()


@routes.get("/files/<id>")
def content(id: str) -> Response:
    """For files that the page made, which repeating a run needs."""
    return send_file(uploads().get(id).path, "application/octet-stream", as_attachment=True)


@routes.get("/example-records")
def example_records() -> Response:
    return download((files("fairweigh.data.simulate") / "county.toml").read_bytes(), "records.toml")


@routes.delete("/files/<id>")
def remove(id: str) -> dict[str, Any]:
    uploads().remove(id)
    preview.cache_clear()
    return {}


@routes.get("/files/<id>/preview")
def look(id: str) -> dict[str, Any]:
    """A workbook with data on several sheets has no preview until one of its `sheets` is chosen."""
    path, sheet = uploads().get(id).path, request.args.get("sheet") or None
    try:
        return {**asdict(preview(path, sheet)), "sheets": sheet_names(path) if sheet else []}
    except InputError as error:
        if not (sheet or error.option == "sheet"):
            raise
        return {"sheets": sheet_names(path), "problem": str(error) if sheet else None}


@routes.post("/demo")
def demo() -> dict[str, Any]:
    """Add the demo's simulated files, and say which file and choices go with each question."""
    from fairweigh.runner.demo import write_demo_data

    with _adding_demo, tempfile.TemporaryDirectory() as folder:
        examples = write_demo_data(Path(folder))
        ids = {upload.name: upload.id for upload in uploads().all() if upload.simulated}
        for path in sorted(Path(folder).rglob("*")):
            if path.suffix in KINDS and path.name not in ids:
                ids[path.name] = uploads().add(path.name, partial(shutil.move, path), simulated=True).id
    return {
        study: {"data": ids[example.data.name], "entries": entries_of(study, example.options)}
        for study, example in examples.items()
    }
