"""One person's form and sheet, from an instrument or a saved model. The answers are never stored."""

from typing import Any

from flask import Blueprint, Response, abort, request
from pydantic import BaseModel

from fairweigh.errors import InputError
from fairweigh.report.blocks import Document, Finding
from fairweigh.report.formats import render
from fairweigh.web.forms import describe
from fairweigh.web.replies import Typed, builtin_or_upload, download
from fairweigh.web.wording import SHEET_FORMATS, title_of

routes = Blueprint("sheets", __name__)


class Answered(BaseModel):
    """`source` is a built-in instrument's name or an upload's id."""

    source: str
    entries: Typed = {}


@routes.post("/person/form")
def form() -> dict[str, Any]:
    from fairweigh.studies.case import fields

    asked = fields(builtin_or_upload(Answered.model_validate(request.json).source, "source"))
    return {"fields": [describe(field, field.help or title_of(field.name), "") for field in asked]}


@routes.post("/person/sheet")
def sheet() -> dict[str, Any]:
    document = _document()
    verdict = next((block.answer for block in document.blocks if isinstance(block, Finding)), "")
    return {"html": render(document, ".html").decode(), "verdict": verdict}


@routes.post("/person/sheet<suffix>")
def saved(suffix: str) -> Response:
    if suffix not in SHEET_FORMATS:
        abort(404)
    return download(render(_document(), suffix), f"sheet{suffix}")


def _document() -> Document:
    from fairweigh.studies.case import case

    answered = Answered.model_validate(request.json)
    answers = {name: typed[-1] for name, typed in answered.entries.items() if typed and typed[-1].strip()}
    try:
        return case(builtin_or_upload(answered.source, "source"), answers)
    except InputError as error:
        raise InputError(str(error), option=error.column or error.option) from None
