"""A study's form, its run, and everything that can be taken away from it."""

import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

from flask import Blueprint, Response, abort, request
from pydantic import BaseModel

from fairweigh.data.overview import ColumnOverview
from fairweigh.errors import InputError
from fairweigh.instruments import load_instrument
from fairweigh.runner.recipes import shell_command, study_file_text
from fairweigh.studies.catalog import QUESTIONS
from fairweigh.web.forms import study_form
from fairweigh.web.orders import place_order, problems_of
from fairweigh.web.outputs import Output, outputs_of
from fairweigh.web.preview import preview
from fairweigh.web.replies import Typed, builtin_or_upload, download, framed, runs, uploads
from fairweigh.web.runs import Run
from fairweigh.web.worker import Failed, Finished

routes = Blueprint("studies", __name__)
STUDY = f"<any({', '.join(QUESTIONS)}):study>"
SECONDS_HELD = 0.4  # A request for news waits this long for the run to end, so that the end is told at once.


class Filled(BaseModel):
    """A form as it stands. `data` is an upload's id."""

    data: str = ""
    entries: Typed = {}

    def one(self, name: str) -> str | None:
        return next(iter(self.entries.get(name, ())), None)


@routes.post(f"/forms/{STUDY}")
def form(study: str) -> dict[str, Any]:
    filled = Filled.model_validate(request.json)
    columns: Sequence[ColumnOverview] = ()
    instrument, problems = None, []
    with suppress(InputError):  # The preview has said why the file cannot be read.
        columns = preview(uploads().get(filled.data).path, filled.one("sheet")).columns
    try:
        if choice := filled.one("instrument"):
            instrument = load_instrument(builtin_or_upload(choice, "instrument"))
    except InputError as error:
        problems.append({"field": "instrument", "message": uploads().without_folders(str(error))})
    return {"fields": study_form(study, columns, instrument), "problems": problems}


@routes.post(f"/forms/{STUDY}/runs")
def start(study: str) -> dict[str, Any] | tuple[dict[str, Any], int]:
    filled = Filled.model_validate(request.json)
    try:
        return _status(runs().start(place_order(study, filled.data, filled.entries, uploads())))
    except InputError as error:
        problems = problems_of(study, uploads().without_folders(str(error)), error.option, error.column, {})
        return {"problems": list(map(asdict, problems))}, 422


@routes.get("/runs/<id>")
def news(id: str) -> dict[str, Any]:
    run = _run(id)
    run.ended.wait(SECONDS_HELD)
    return _status(run)


@routes.post("/runs/<id>/cancel")
def cancel(id: str) -> dict[str, Any]:
    runs().cancel(run := _run(id))
    return _status(run)


@routes.get("/runs/<id>/report")
def report(id: str) -> Response:
    return framed(_finished(_run(id)).html)


@routes.get("/runs/<id>/outputs/<name>")
def output(id: str, name: str) -> Response:
    wanted = _output(_run(id), name)
    with tempfile.TemporaryDirectory() as folder:
        wanted.write(path := Path(folder, wanted.name))
        return download(path.read_bytes(), path.name)


@routes.post("/runs/<id>/outputs/<name>")
def reuse(id: str, name: str) -> dict[str, Any]:
    """Add an output to the page's files, for the next question or for one person's sheet."""
    run = _run(id)
    wanted, simulated = _output(run, name), run.order.files[run.order.data].simulated
    return uploads().add(wanted.name, wanted.write, simulated=simulated).described()


def _run(id: str) -> Run:
    return runs().get(id) or abort(404, "That report is no longer kept. Make it again.")


def _finished(run: Run) -> Finished:
    return run.outcome if isinstance(run.outcome, Finished) and run.state == "done" else abort(404)


def _output(run: Run, name: str) -> Output:
    return next((one for one in outputs_of(run.order, _finished(run)) if one.name == name), None) or abort(404)


def _status(run: Run) -> dict[str, Any]:
    order, state = run.order, run.state
    status = {"id": run.id, "state": state, "progress": run.progress, "seconds": time.monotonic() - run.started}
    if state == "failed" and isinstance(failed := run.outcome, Failed):
        problems = problems_of(order.study, failed.message, failed.option, failed.column, order.values)
        return status | {"problems": list(map(asdict, problems)), "trace": failed.trace}
    if state != "done":
        return status
    outputs = outputs_of(order, _finished(run))
    return status | {
        "outputs": [{"name": one.name, "group": one.group, "title": one.title} for one in outputs],
        "study_file": study_file_text(order.study, order.data, order.given()),
        "command": shell_command(order.study, order.data, order.given()),
        "masked": order.given().get("min_cell", 2) > 1,
        "inputs": [upload.described() for upload in order.files.values()],
    }
