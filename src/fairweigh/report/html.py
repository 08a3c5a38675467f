"""One self-contained page, which loads nothing and runs no script."""

import base64
from functools import cache
from html import escape

import jinja2

from fairweigh.report.blocks import Chart, Document


def render(document: Document) -> bytes:
    return _page().render(document=document).encode()


def as_frame(document: Document) -> str:
    """For a notebook, in a frame that keeps the page's styles to itself."""
    page, title = escape(render(document).decode()), escape(document.title)
    return f'<iframe sandbox title="{title}" srcdoc="{page}" style="width:100%;height:720px;border:0"></iframe>'


def _picture(chart: Chart) -> str:
    from fairweigh.report.theme import image

    return "data:image/svg+xml;base64," + base64.b64encode(image(chart, "svg")).decode()


@cache
def _page() -> jinja2.Template:
    loader = jinja2.PackageLoader("fairweigh.report")
    pages = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True)
    pages.filters.update(picture=_picture, kind=lambda block: type(block).__name__)
    return pages.get_template("report.html")
