"""PDF, typeset by Typst. The blocks reach the template as JSON data, so no text is ever read as markup."""

import json
from importlib.resources import files
from pathlib import Path
from typing import Any

import matplotlib
import typst

from fairweigh.notes import Note
from fairweigh.report.blocks import Block, Chart, Document, Table
from fairweigh.report.layout import LONGEST_WORD, fit, has_contents, leads_on, paged, printable
from fairweigh.report.theme import image


def render(document: Document) -> bytes:
    blocks = paged(document)
    content = {
        "title": document.title,
        "subtitle": document.subtitle,
        "contents": has_contents(document),
        "longest_word": LONGEST_WORD,
        "blocks": [_described(*one) | {"leads_on": leads_on(blocks, place)} for place, one in enumerate(blocks)],
    }
    template = files("fairweigh.report").joinpath("templates", "report.typ").read_bytes()
    # Matplotlib's fonts cover the symbols and alphabets that Typst's own lack.
    fonts = [str(Path(matplotlib.get_data_path(), "fonts", "ttf"))]
    inputs = {"report": json.dumps(_printable(content))}
    return typst.compile(template, font_paths=fonts, sys_inputs=inputs)  # type: ignore[misc]


def _described(block: Block, name: str) -> dict[str, Any]:
    described = {"kind": type(block).__name__, "name": name, **vars(block)}
    match block:
        case Table():
            return described | vars(fit(block))
        case Chart():
            return described | {"draw": None, "svg": image(block, "svg").decode(), "name": name}
        case Note():
            return described | {"text": str(block)}
    return described


def _printable(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _printable(inner) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [_printable(inner) for inner in value]
    return printable(value) if isinstance(value, str) else value
