"""A subcommand per study, whose flags derive from the study's options."""

import inspect
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Group, Parameter

from fairweigh.cli.output import deliver, progress_bars, say
from fairweigh.errors import InputError
from fairweigh.files import check_output
from fairweigh.report.formats import FIGURE_FORMATS, check_figure_format, check_report_path
from fairweigh.studies.catalog import QUESTIONS, options_of, study_named
from fairweigh.studies.fields import Field, fields_of

if TYPE_CHECKING:
    from fairweigh.studies.result import Result

_MAIN, _OUTPUT, _ADVANCED = (Group.create_ordered(name) for name in ("Options", "Output", "Further options"))

_OUT = Field("out", "Write the report: .html, .pdf, .docx, .xlsx or .json.", several=True)
_FIGURES = Field("figures", "Write each figure into this folder.")
_FORMAT = Field("figure_format", "The figures' format.", choices=FIGURE_FORMATS, default="svg")
_CASES = Field("cases", "Write the row per case, which is not masked: .csv, .parquet or .xlsx.")
_MODEL = Field("save_model", "Write the fitted model (.npz) or the built instrument (.toml).")
_PROBLEMS = Field("problems", "Write the rows that are repeated, unlinked or impossible: .csv, .parquet or .xlsx.")
_EXTRA_OUTPUTS = {
    "score": [_CASES],
    "prepare": [_CASES, _PROBLEMS],
    "program": [_CASES],
    "drift": [_CASES],
    "individual": [_CASES, _MODEL],
    "sentences": [_CASES, _MODEL],
    "build": [_CASES, _MODEL],
}


def __getattr__(name: str) -> Callable[..., None]:
    if name not in QUESTIONS:
        raise AttributeError(name)
    fields = fields_of(options_of(name))

    def command(data: Path, out: Sequence[str] | None = None, **flags: Any) -> None:
        cases, model, problems = (flags.pop(key, None) for key in ("cases", "save_model", "problems"))
        figures, kind = flags.pop("figures", None), check_figure_format(flags.pop("figure_format", None) or "svg")
        given = {one.name: _value(one, flags[one.name]) for one in fields if flags.get(one.name) is not None}
        result = _run(name, data, given, [Path(path) for path in out or ()], cases, model, problems)
        for path in result.save_figures(figures, kind) if figures else ():
            say(f"Wrote {path}")

    data = Annotated[Path, Parameter(help="The file to read.", group=_MAIN)]
    parameters = [
        inspect.Parameter("data", inspect.Parameter.POSITIONAL_ONLY, annotation=data),
        *(_flag(field, _ADVANCED if field.advanced else _MAIN) for field in fields),
        *(_flag(field, _OUTPUT) for field in [_OUT, _FIGURES, _FORMAT, *_EXTRA_OUTPUTS.get(name, [])]),
    ]
    command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return command


def _flag(field: Field, group: Group) -> inspect.Parameter:
    """Flags arrive as text, so that the options alone decide what is valid."""
    remarks = [
        f"One of: {' '.join(field.choices)}." if field.choices else "",
        "As name=value." if field.keyed else "",
        "May be repeated." if field.several or field.keyed else "",
        f"Default: {' '.join(field.to_text(field.default))}." if field.to_text(field.default) else "",
    ]
    kind: Any = bool if field.kind == "flag" else list[str] if field.several or field.keyed else str
    settings = Parameter(
        help=" ".join(filter(None, [field.help, *remarks])),
        group=group,
        negative=None if field.kind == "flag" and field.default is not False else (),
        show_default=False,
        json_list=False,
    )
    default = inspect.Parameter.empty if field.required else None
    annotation: Any = Annotated[kind if field.required else kind | None, settings]
    return inspect.Parameter(field.name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation)


def _value(field: Field, typed: bool | str | list[str]) -> Any:
    return typed if isinstance(typed, bool) else field.from_text([typed] if isinstance(typed, str) else typed)


def _run(
    name: str,
    data: Path,
    given: dict[str, Any],
    out: list[Path],
    cases: str | None,
    model: str | None,
    problems: str | None,
) -> "Result":
    from fairweigh.data.writing import check_cases_suffix, write_cases

    options = options_of(name).checked(given, name)
    inputs = [data, *options.files()]
    tables = [Path(cases)] if cases else []
    if name in ("score", "prepare"):  # Their rows are the point, so --out takes a table's name too.
        tables += [path for path in out if path.suffix.lower() in (".csv", ".parquet")]
    reports = [path for path in out if path not in tables or path == Path(cases or "")]
    row_files = [*tables, Path(problems)] if problems else tables
    targets = [check_output(path, inputs).resolve() for path in reports + row_files + ([Path(model)] if model else [])]
    if len(set(targets)) < len(targets):
        raise InputError("Two outputs have the same name. Give each its own.", option="out")
    for path in reports:
        check_report_path(path)
    for table in row_files:
        check_cases_suffix(table)
    with progress_bars():
        result = study_named(name).run(data, options)
    deliver(result.report, reports, result.inputs)
    for path in tables:
        say(f"Wrote {result.save_cases(path)} (a row per case: not for publication)")
    if problems:
        say(f"Wrote {write_cases(result.tables['problems'], problems, result.inputs)} (has ids: not for publication)")
    if model:
        say(f"Wrote {result.save_model(model)}")
    return result
