"""Reading and checking a study file. docs/formats/study-file.md is the guide."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError

from fairweigh.data.writing import check_cases_suffix
from fairweigh.errors import InputError, nearest, refused
from fairweigh.files import FilePath, check_output, read_toml
from fairweigh.instruments import builtin_names, load_instrument
from fairweigh.report.formats import check_report_path
from fairweigh.runner.plan import MAKERS, Keys, Paragraphs, Plan, SectionKeys, Settings, Step
from fairweigh.runner.presets import PRESETS, options_for, sb36, tripod
from fairweigh.runner.recipes import FORMAT
from fairweigh.studies.catalog import QUESTIONS
from fairweigh.studies.fields import fields_of
from fairweigh.studies.options import Options

MAX_SECTIONS = 100
SECTIONS = (*QUESTIONS, *PRESETS)

_SHARED = tuple(name for name in Options.model_fields if name != "title")
_RESERVED = ("start", "end", "sites", "tripod")

Part = TypeVar("Part", bound=Keys)


class Faults:
    """Collects what is wrong with a file, so that one message can name it all."""

    def __init__(self, path: Path) -> None:
        self._name, self._found = path.name, list[str]()

    @contextmanager
    def noted(self, where: str = "") -> Iterator[None]:
        try:
            yield
        except InputError as error:
            self.add(f"{where}: {error}" if where else str(error))

    def add(self, fault: str) -> None:
        self._found.append(fault)

    def refuse_any(self) -> None:
        if found := list(dict.fromkeys(self._found)):
            raise InputError(f"{self._name}: " + ("\n" if len(found) > 1 else "") + "\n".join(found[:30]))


def load_plan(path: FilePath, out: Sequence[FilePath] = ()) -> Plan:
    """The plan of a study file whose keys, options, files and outputs are all in order. `out` replaces its own."""
    path = Path(path)
    if path.suffix.lower() != ".toml":
        raise InputError(f"{path.name} is not a study file. Write one for a data file with `fairweigh init`.")
    content, faults = read_toml(path), Faults(path)
    _check_top(content, path.name)
    given = {key: content.pop(key) for key in _SHARED if key in content}
    sections = [(key, content.pop(key)) for key in list(content) if key in SECTIONS]
    shared = Options.checked(given, path.name)
    settings = _checked(Settings, content, path.name, [*_SHARED, *SECTIONS, *Paragraphs.model_fields])
    steps = []
    for study, label, section in _each_section(sections, faults):
        with faults.noted():
            steps.append(_step(study, label, section, given, path.parent))
    faults.refuse_any()
    data = path.parent / settings.data if settings.data else None
    steps.sort(key=lambda step: MAKERS.index(step.study) if step.study in MAKERS else len(MAKERS))
    if steps[0].study == "prepare" and not steps[0].data:
        steps[0], data = replace(steps[0], data=data), None
    reports = [Path(one) for one in out] or [path.parent / one for one in settings.out] or [path.with_suffix(".html")]
    figures = path.parent / settings.figures if settings.figures else None
    plan = Plan(path, settings, shared, tuple(sb36.governed(steps)), data, tuple(reports), figures)
    for fault in _misfits(plan):
        faults.add(fault)
    _check_files(plan, faults)
    faults.refuse_any()
    return replace(plan, steps=tuple(_with_min_cell(step, plan.min_cell) for step in plan.steps))


def check_outputs(plan: Plan, inputs: Iterable[FilePath]) -> None:
    """Refuse outputs that cannot be written, or that would replace an input or each other."""
    inputs, outputs = list(inputs), [*plan.reports, *(path for step in plan.steps for path in step.outputs)]
    if len({check_output(path, inputs).resolve() for path in outputs}) < len(outputs):
        raise InputError("Two outputs have the same name. Give each its own.", option="out")
    for path in plan.reports:
        check_report_path(path)
    for path in filter(None, (path for step in plan.steps for path in (step.cases, step.problems))):
        check_cases_suffix(path)
    if plan.figures and plan.figures.is_file():
        raise InputError(f"{plan.figures} is a file. For figures, name a folder.", option="figures")


def _check_top(content: Mapping[str, Any], name: str) -> None:
    version = content.get("format")
    if version is None:
        raise InputError(f"{name} must start with the line `format = {FORMAT}`, above its first section.")
    if isinstance(version, int) and version > FORMAT:
        raise InputError(f"{name} was written for a later fairweigh (format {version}). Upgrade to run it.")
    if content.get("confirmed") is False:
        raise InputError(f"{name} holds guesses. Check each line marked CONFIRM, and then set `confirmed = true`.")
    if "scheduler" in content:
        raise InputError(f"{name}: a file may not send data to another computer. Give the address with --scheduler.")


def _checked(kind: type[Part], values: Mapping[str, Any], where: str, also_known: Sequence[str] = ()) -> Part:
    try:
        return kind.model_validate(values)
    except ValidationError as error:
        raise refused(error, where, [*kind.model_fields, *also_known]) from None


def _each_section(sections: Sequence[tuple[str, Any]], faults: Faults) -> Iterator[tuple[str, str, dict[str, Any]]]:
    """Each section's study, default id and keys. `[[validate]]` may be repeated."""
    listed = [(study, given if isinstance(given, list) else [given]) for study, given in sections]
    if not 1 <= sum(len(tables) for _, tables in listed) <= MAX_SECTIONS:
        faults.add(f"give from 1 to {MAX_SECTIONS} sections, such as [validate], from: {', '.join(SECTIONS)}.")
        return
    for study, tables in listed:
        for place, section in enumerate(tables, start=1):
            if not isinstance(section, dict):
                faults.add(f'"{study}" is a section. Write it as [{study}], with its options on the lines below.')
            elif place > 1 and study in ("prepare", "sb36"):
                faults.add(f"[{study}] can be given only once.")
            else:
                yield study, study if place == 1 else f"{study}{place}", section


def _step(study: str, label: str, section: Mapping[str, Any], shared: Mapping[str, Any], folder: Path) -> Step:
    keys = _checked(
        SectionKeys, {key: section[key] for key in SectionKeys.model_fields if key in section}, f"[{label}]"
    )
    label = keys.id or label
    kind = options_for(study)
    given = {key: value for key, value in shared.items() if key != "sheet" or not (keys.data or study == "prepare")}
    for key, value in section.items():
        if key not in SectionKeys.model_fields:
            given[key] = given[key] | value if isinstance(given.get(key), dict) and isinstance(value, dict) else value
    for name in (field.name for field in fields_of(kind) if field.kind == "file" and field.name in given):
        if not isinstance(given[name], str):
            raise InputError(f'[{label}]: "{name}" must be a name in quotes.')
        if name != "instrument" or given[name].lower() not in builtin_names():
            given[name] = folder / given[name]
    if keys.split and study in MAKERS:
        raise InputError(f"[{label}]: {study} runs once for all sites. Remove `split` from this section.")
    named = (keys.data, keys.cases, keys.save_model, keys.problems)
    data, cases, model, problems = (folder / name if name else None for name in named)
    split = False if study in MAKERS else keys.split
    return Step(label, study, kind.checked(given, f"[{label}]"), data, split, cases, model, problems)


def _misfits(plan: Plan) -> Iterator[str]:
    """What is wrong between sections."""
    ids, prepares = [step.id for step in plan.steps], plan.steps[0].study == "prepare"
    if prepares and plan.data:
        yield "[prepare] makes the cases, so `data` at the top would go unread. Remove one of the two."
    for step in plan.steps:
        if ids.count(step.id) > 1 or step.id in _RESERVED:
            yield f'the id "{step.id}" is taken. Give the section another.'
        if not (step.data or plan.data or (prepares and step.study != "prepare")):
            yield f'[{step.id}] has no data. Add `data = "FILE"` there, or at the top of the file.'
        if step.split and not plan.settings.split:
            yield f'[{step.id}] asks to be split. Name the sites\' column with `split = "COLUMN"` at the top.'
        if step.cases and step.study in ("validate", *PRESETS):
            yield f"[{step.id}] has no row per case. Remove `cases`."
        if step.problems and step.study != "prepare":
            yield f"[{step.id}] has no list of problems. Remove `problems`."
        if step.model and step.study not in ("individual", "sentences", "build"):
            yield f"[{step.id}] has no model to save. Remove `save_model`."
    for paragraphs in plan.settings.paragraphs:
        if paragraphs.place not in (places := ["start", "end", *ids]):
            yield f'paragraphs: no section is called "{paragraphs.place}". {nearest(paragraphs.place, places)}'
        for item in set(paragraphs.tripod).difference(one.number for one in tripod.items()):
            yield f'paragraphs: TRIPOD+AI has no item "{item}". Items are numbered like 2, 3a and 18f.'


def _check_files(plan: Plan, faults: Faults) -> None:
    for path in plan.inputs:
        if str(path).lower() not in builtin_names() and not path.is_file():
            faults.add(f"{path} is not a file. Paths start from the study file's folder.")
    faults.refuse_any()
    for step in plan.steps:
        with faults.noted(f"[{step.id}]"):
            if instrument := getattr(step.options, "instrument", None):
                load_instrument(instrument)
    with faults.noted():
        check_outputs(plan, plan.inputs)


def _with_min_cell(step: Step, min_cell: int) -> Step:
    return replace(step, options=step.options.model_copy(update={"min_cell": min_cell}))
