"""The page's application: its own files, and the requests that it makes."""

from collections.abc import Callable
from importlib.resources import files
from typing import Any

from flask import Blueprint, Flask, Response, abort, jsonify
from pydantic import ValidationError
from werkzeug.exceptions import HTTPException

from fairweigh import __version__
from fairweigh.errors import InputError
from fairweigh.studies.catalog import QUESTIONS
from fairweigh.web import file_routes, sheet_routes, study_routes
from fairweigh.web.forms import INSTRUMENT_OPTIONS, builtin_choices
from fairweigh.web.guard import guard
from fairweigh.web.replies import framed
from fairweigh.web.runs import Runs
from fairweigh.web.uploads import KINDS, MAX_UPLOAD_MB, Uploads
from fairweigh.web.wording import FORMATS, NEEDS, SHEET_FORMATS

MAX_FORM_BYTES = 2_000_000
_TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}


def create_app(token: str, uploads: Uploads, runs: Runs) -> Flask:
    app = Flask(__name__, static_folder=None)
    app.config["MAX_CONTENT_LENGTH"] = MAX_FORM_BYTES
    app.extensions.update(uploads=uploads, runs=runs)
    app.json.sort_keys = False  # type: ignore[attr-defined]
    guard(app, token)
    for routes in (_page_routes(), file_routes.routes, study_routes.routes, sheet_routes.routes):
        app.register_blueprint(routes, url_prefix=f"/{token}")

    def refusal(message: str, status: int, field: str | None = None) -> tuple[Response, int]:
        return jsonify(problems=[{"field": field, "message": uploads.without_folders(message)}]), status

    handlers: dict[type[Exception], Callable[[Any], Any]] = {
        InputError: lambda error: refusal(str(error), 422, error.option),
        ValidationError: lambda _: refusal("The request is not one that this page makes.", 400),
        HTTPException: lambda error: refusal(error.description, error.code),
    }
    for kind, handler in handlers.items():
        app.register_error_handler(kind, handler)
    return app


def _page_routes() -> Blueprint:
    routes = Blueprint("page", __name__)
    # Read once, so that a request only ever picks from this list.
    assets = {one.name: one.read_bytes() for one in (files("fairweigh.web") / "static").iterdir() if one.is_file()}

    @routes.get("/", defaults={"name": "index.html"})
    @routes.get("/static/<name>")
    def asset(name: str) -> Response:
        if name not in assets:
            abort(404)
        return Response(assets[name], mimetype=_TYPES.get(name.rpartition(".")[2]))

    @routes.get("/frame")
    def frame() -> Response:
        """An empty report, into which the page puts each new version of a person's sheet."""
        return framed(b'<!doctype html><html lang="en"><title>Sheet</title></html>')

    @routes.get("/about")
    def about() -> dict[str, Any]:
        return {
            "version": __version__,
            "questions": [{"name": name, "text": text, "needs": NEEDS[name]} for name, text in QUESTIONS.items()],
            "instruments": builtin_choices(),
            "instrument_options": INSTRUMENT_OPTIONS,
            "suffixes": list(KINDS),
            "limit_mb": MAX_UPLOAD_MB,
            "sheet_formats": [(suffix, FORMATS[suffix]) for suffix in SHEET_FORMATS],
        }

    return routes
