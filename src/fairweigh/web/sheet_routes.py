"""One person's form and sheet, from an instrument or a saved model. The answers are never stored."""

import re
from dataclasses import replace
from typing import Any

from flask import Blueprint, Response, abort, request
from pydantic import BaseModel

from fairweigh.errors import InputError
from fairweigh.report.blocks import Document, Finding
from fairweigh.report.formats import render
from fairweigh.studies.fields import Field
from fairweigh.web.forms import describe
from fairweigh.web.replies import Typed, builtin_or_upload, download, uploads
from fairweigh.web.wording import SHEET_FORMATS, title_of, without_syntax

routes = Blueprint("sheets", __name__)


class Answered(BaseModel):
    """`source` is a built-in instrument's name or an upload's id."""

    source: str
    entries: Typed = {}


@routes.post("/person/form")
def form() -> dict[str, Any]:
    from fairweigh.studies.case import fields

    asked = fields(builtin_or_upload(Answered.model_validate(request.json).source, "source"))
    return {"fields": [describe(field, *_title_and_hint(field)) for field in asked]}


@routes.post("/person/sheet")
def sheet() -> dict[str, Any]:
    document = _document()
    findings = [
        f"{one.question} {one.answer}" if one.question.endswith("?") else f"{one.question}: {one.answer}"
        for one in document.blocks
        if isinstance(one, Finding)
    ]
    return {"html": render(document, ".html").decode(), "findings": findings}


@routes.post("/person/sheet<suffix>")
def saved(suffix: str) -> Response:
    if suffix not in SHEET_FORMATS:
        abort(404)
    return download(render(_document(), suffix), f"sheet{suffix}")


def _title_and_hint(field: Field) -> tuple[str, str]:
    """The help's first sentence, and the rest."""
    title, *rest = re.split(r"(?<=[a-z)]{3})\. ", field.help.removesuffix("."), maxsplit=1)
    return title or title_of(field.name), "".join(f"{text}." for text in rest)


def _document() -> Document:
    from fairweigh.studies.case import case

    answered = Answered.model_validate(request.json)
    answers = {name: typed[-1] for name, typed in answered.entries.items() if typed and typed[-1].strip()}
    try:
        document = case(builtin_or_upload(answered.source, "source"), answers)
    except InputError as error:
        raise InputError(without_syntax(str(error)), option=error.column or error.option) from None
    if any(upload.simulated for upload in uploads().all() if upload.id == answered.source):
        return replace(document, subtitle=f"From simulated data. {document.subtitle}")
    return document
