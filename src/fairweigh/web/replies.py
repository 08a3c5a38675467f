"""What the routes share."""

import io
from typing import Annotated

from flask import Response, current_app, send_file
from pydantic import Field

from fairweigh.instruments import builtin_names
from fairweigh.web.guard import REPORT_POLICY
from fairweigh.web.runs import Runs
from fairweigh.web.uploads import Uploads

Typed = dict[str, list[Annotated[str, Field(max_length=10_000)]]]


def uploads() -> Uploads:
    return current_app.extensions["uploads"]


def runs() -> Runs:
    return current_app.extensions["runs"]


def builtin_or_upload(choice: str, option: str) -> str:
    """A built-in instrument's name, or the path of the upload with this id."""
    return choice if choice in builtin_names() else str(uploads().get(choice, option).path)


def framed(html: bytes) -> Response:
    """A report, to be shown within the page."""
    return Response(html, mimetype="text/html", headers={"Content-Security-Policy": REPORT_POLICY})


def download(content: bytes, name: str) -> Response:
    return send_file(io.BytesIO(content), as_attachment=True, download_name=name)
