"""The masked tables, notes and provenance as JSON."""

import json

from fairweigh.report.blocks import Document, Finding


def render(document: Document) -> bytes:
    content = {
        "tables": {name: frame.to_dicts() for name, frame in document.tables.items()},
        "notes": [{"code": note.code, "text": str(note)} for note in document.notes],
        "findings": [vars(block) for block in dict.fromkeys(document.blocks) if isinstance(block, Finding)],
        "provenance": dict(document.provenance),
    }
    return json.dumps(content, indent=1, ensure_ascii=False, allow_nan=False, default=str).encode()
