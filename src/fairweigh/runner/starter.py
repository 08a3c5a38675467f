"""A study file to fill in, written from a data file's columns."""

import os
import textwrap
from collections.abc import Iterator, Sequence
from pathlib import Path

from fairweigh.data.overview import ColumnOverview, overview
from fairweigh.data.source import Source
from fairweigh.errors import InputError, some
from fairweigh.files import FilePath, check_output, write_whole
from fairweigh.report.layout import printable
from fairweigh.runner.guesses import ranked
from fairweigh.runner.presets import options_for
from fairweigh.runner.recipes import FORMAT, setting
from fairweigh.studies.catalog import QUESTIONS
from fairweigh.studies.fields import Field, fields_of
from fairweigh.studies.options import Options
from fairweigh.studies.sentences import federal_codes

MOST_COLUMNS = 300
_PRESETS = {
    "sb36": "California's SB 36 tables and sample rules.",
    "nic": "Appearance, safety, success and concurrence.",
}

Columns = Sequence[ColumnOverview]


def write_starter(data: FilePath, out: FilePath, *, sheet: str | None = None) -> Path:
    """Write a study file whose guesses are marked, and which will not run until the user has confirmed them."""
    target = check_output(out, [data])
    if target.suffix.lower() != ".toml":
        raise InputError(f"{target}: a study file's name must end in .toml.", option="out")
    if target.exists():
        raise InputError(f"{target} already exists, and may hold your edits. Name another with --out.", option="out")
    source = Source(data, sheet=sheet)
    columns = overview(source, most=MOST_COLUMNS)
    is_federal = sum(map(source.has, federal_codes.SIGNATURE)) >= 3
    lead = "sentences" if is_federal else "validate"
    lines = [*_top(source, columns, _relative(Path(data), target.parent), sheet)]
    lines += _validation(columns) if lead == "validate" else ["", "[sentences]", "# A federal file needs no options."]
    lines += ["", *_comment("To add a section, remove the # from its heading and from the lines that you need.")]
    for name, question in (QUESTIONS | _PRESETS).items():
        if name not in (lead, "prepare"):
            lines += ["", *_comment(question), f"# [{name}]", *_offered(name, columns)]
    lines += [*_ending(), *_inventory(source, columns)]
    return write_whole(target, "\n".join([*lines, ""]).encode())


def _relative(path: Path, folder: Path) -> str:
    whole, start = path.resolve(), folder.resolve()
    return (Path(os.path.relpath(whole, start)) if whole.anchor == start.anchor else whole).as_posix()


def _comment(text: str) -> list[str]:
    return textwrap.wrap(printable(text), 110, initial_indent="# ", subsequent_indent="# ")


def _top(source: Source, columns: Columns, data: str, sheet: str | None) -> Iterator[str]:
    yield from _comment(
        f"A study file for {source.name}. Paths start from this file's folder. Run it with: fairweigh run THIS_FILE"
    )
    yield setting("format", FORMAT)
    yield "\n# Lines marked CONFIRM are guesses from the columns' names. Check each one, and then set this to true."
    yield "confirmed = false\n"
    yield setting("data", data)
    yield from [setting("sheet", sheet)] if sheet else ()
    yield '# title = "Validation of our pretrial instrument"'
    yield 'out = ["report.html", "report.pdf"]  # Also .docx, .xlsx and .json.'
    yield f"# min_cell = {Options.model_fields['min_cell'].default}  # Rows about fewer people than this are masked."
    yield '# missing = ["Unknown"]  # Values that mean unknown.'
    yield (
        f"# {setting('split', next(iter(ranked('split', columns)), 'COLUMN'))}  # A report for each site, and a "
        "comparison."
    )
    for column in columns:
        if column.doubt:
            yield from _comment(f"CONFIRM, if you use it: {column.doubt} (Here, write --some-flag as some_flag = ...)")


def _validation(columns: Columns) -> Iterator[str]:
    yield f"\n# {QUESTIONS['validate']}\n[validate]"
    yield from _guessed("score", columns, "the score, on which higher must mean riskier", required=True)
    yield '# lower_is_riskier = ["COLUMN"]  # If higher means safer.'
    yield from _guessed("outcome", columns, "the outcome that the score should predict", required=True)
    outcome = next((one for one in columns if [one.name] == ranked("outcome", columns)[:1]), None)
    if outcome and outcome.type != "yes/no":
        yield from _comment(
            f"CONFIRM which label is the event: {some(outcome.examples, quote=True)}. It is never guessed."
        )
        yield '# event = "LABEL"'
    yield from _guessed("by", columns, "the groups to compare", several=2)
    yield from _guessed("person", columns, "the person's id, if people can appear more than once")
    yield from _guessed("category", columns, "the risk category that goes with the score")
    yield from _guessed("released", columns, "whether the person was released")
    yield (
        "# threshold = 5  # The score from which people are flagged in practice. By default it is chosen from the data."
    )


def _guessed(option: str, columns: Columns, meaning: str, *, required: bool = False, several: int = 0) -> Iterator[str]:
    names = ranked(option, columns)
    if not names:
        yield f"# {'CONFIRM: name' if required else 'You may name'} {meaning}."
        yield f'{"" if required else "# "}{option} = "COLUMN"'
        return
    rest = names[several or 1 :]
    yield from _comment(f"CONFIRM {meaning}.{f' Also possible: {some(rest, most=6, quote=True)}.' if rest else ''}")
    yield setting(option, names[:several] if several else names[0])


def _offered(name: str, columns: Columns) -> Iterator[str]:
    """A section's main options, commented out."""
    fields = fields_of(options_for(name))
    for field in [field for field in fields if not field.advanced][: None if name in _PRESETS else 7]:
        line = setting(field.name, _example(field, columns))
        yield printable(f"# {line}  # {'Required. ' * field.required}{field.help}")


def _example(field: Field, columns: Columns) -> object:
    if field.keyed and not field.several:
        return {"NAME": "VALUE"}
    if field.default not in (None, ()):
        return field.default
    if field.kind in ("integer", "number"):
        return {"year": 2024, "max_items": 8}.get(field.name, 1)
    guesses = ranked(field.name, columns) if field.kind == "column" else []
    values = guesses or ["COLUMN" if field.kind == "column" else "FILE" if field.kind == "file" else "VALUE"]
    return values[:2] if field.several else values[0]


def _ending() -> list[str]:
    return [
        "\n# A checklist that points to where each TRIPOD+AI item is answered.\n# [tripod]",
        '\n# What the report calls each column.\n# [labels]\n# COLUMN = "Failure to appear"',
        '\n# What it calls each code of a column.\n# [value_labels.COLUMN]\n# 1 = "Yes"',
        '\n# Your own words, at the "start", at the "end", or in a section such as "validate".',
        '# [[paragraphs]]\n# place = "start"\n# heading = "Background"\n# text = "Why this study was done."',
    ]


def _inventory(source: Source, columns: Columns) -> Iterator[str]:
    """No values are listed, since a study file is passed around more freely than its data."""
    yield f"\n# The columns, in {source.height:,} rows:"
    for column in columns:
        name = printable(f"{column.name} ({column.label})" if column.label else column.name).replace("\n", " ")
        yield f"#   {name}: {column.type}, {column.distinct:,} distinct, {column.blanks:,} blank"
    if more := len(source.table.columns) - len(columns):
        yield f"#   ... and {more:,} more, which `fairweigh inspect` lists."
