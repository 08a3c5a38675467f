"""Write docs/options.md from the studies' declarations."""

from pathlib import Path

from fairweigh.studies.catalog import QUESTIONS, options_of
from fairweigh.studies.fields import Field, fields_of
from fairweigh.studies.options import Options

PAGE = Path(__file__).parent.parent / "docs" / "options.md"
OPENING = """# Options

Each option has one name. It is a keyword in Python (`min_cell=20`), a flag on the command line (`--min-cell 20`) and a
key in a [study file](study-files.md) (`min_cell = 20`). Where several values are allowed, one will do, and the flag is
repeated. Named values are a dictionary in Python, and `name=value` on the command line.
"""


def row(field: Field) -> str:
    kind = " or ".join(f"`{choice}`" for choice in field.choices) or field.kind
    takes = ", ".join([kind, *["several"] * field.several, *["named"] * field.keyed])
    default = "required" if field.required else ", ".join(f"`{text}`" for text in field.to_text(field.default))
    return f"| `{field.name}` | {takes} | {default} | {field.help} |"


def section(title: str, opening: str, fields: list[Field]) -> str:
    head = [f"## {title}", "", opening, "", "| Option | Takes | Default | Meaning |", "|---|---|---|---|"]
    return "\n".join([*head, *map(row, fields), ""])


def text() -> str:
    common = fields_of(Options)
    sections = [
        section(name, f"[{question}]({name}.md)", [one for one in fields_of(options_of(name)) if one not in common])
        for name, question in QUESTIONS.items()
    ]
    return "\n".join([OPENING, section("Every study", "These mean the same everywhere.", list(common)), *sections])


if __name__ == "__main__":
    PAGE.write_text(text(), encoding="utf-8")
