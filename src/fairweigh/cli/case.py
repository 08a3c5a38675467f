"""`fairweigh case`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from fairweigh.cli.output import deliver
from fairweigh.errors import InputError
from fairweigh.report.formats import check_report_path

Outputs = Annotated[list[Path] | None, Parameter(negative=(), json_list=False)]


def case(source: str, /, *answers: str, out: Outputs = None) -> None:
    """Explain one person's score, risk or sentence.

    Parameters
    ----------
    source
        A built-in instrument, an instrument's .toml file, or a saved model (.npz).
    answers
        The person's facts, each as name=value. With none, the names are listed.
    out
        Write the sheet: .html, .pdf, .docx, .xlsx or .json. May be repeated.
    """
    from fairweigh.report.blocks import Document, Table
    from fairweigh.studies import case as sheets

    for path in out or ():
        check_report_path(path, [source])
    if answers:
        deliver(sheets.case(source, _by_name(answers)), out or (), [source])
        return
    rows = tuple((field.name, field.help, ", ".join(field.choices) or field.kind) for field in sheets.fields(source))
    names = Table("Give each as name=value", ("Name", "Meaning", "Value"), rows, (False,) * 3)
    deliver(Document(Path(source).name, "", (names,)), out or (), [source])


def _by_name(answers: tuple[str, ...]) -> dict[str, str]:
    named: dict[str, str] = {}
    for answer in answers:
        name, equals, value = answer.partition("=")
        if not equals:
            raise InputError(f'Write "{answer}" as name=value, with no spaces around the =.')
        if name in named:
            raise InputError(f'"{name}" is given twice. Give it once.', option=name)
        named[name] = value
    return named
