"""Build a point scale or revise one, then confirm it on cases that played no part."""

from dataclasses import replace

import numpy as np
import polars as pl

import fairweigh as fw
from fairweigh.data.reading import Data
from fairweigh.data.source import Source
from fairweigh.models.points.problem import Scale
from fairweigh.notes import Note
from fairweigh.report import words
from fairweigh.report.masking import OPEN, Disclosure, Follow
from fairweigh.studies.build.built import BuiltScale, instrument_of, items_table
from fairweigh.studies.build.cases import Cases, Sample, read_cases
from fairweigh.studies.build.categories import categories_of, category_of, category_table, change_tables
from fairweigh.studies.build.confirmation import TEST, validation_options
from fairweigh.studies.build.fitting import fit_scale, threshold_of
from fairweigh.studies.build.options import BuildOptions
from fairweigh.studies.build.proxies import as_adopted, proxy_notes, proxy_table
from fairweigh.studies.build.rivals import performance_table, rival_models
from fairweigh.studies.build.stability import stability_table
from fairweigh.studies.build.story import tell
from fairweigh.studies.build.variants import frontier_tables, group_sizes, revision_tables
from fairweigh.studies.catalog import study_named
from fairweigh.studies.grouping import where
from fairweigh.studies.result import Result
from fairweigh.studies.study import Analysis, Study


def analyze(data: Data, options: BuildOptions) -> Analysis:
    source = options.open(data)
    cases = read_cases(source, options)
    proxies = proxy_table(cases, options)
    fit, notes = fit_scale(cases, proxies.filter("left_out")["item"], options)
    scale, tables, frontier_notes = frontier_tables(cases, fit, options)
    starts = categories_of(scale, cases, options)
    threshold = threshold_of(scale.score(cases.development.codes), cases.development, options)
    models = rival_models(cases, fit, scale, options)
    tables |= {"rows": cases.rows, "groups": group_sizes(cases.validation)}
    tables["proxies"] = as_adopted(proxies, cases, scale)
    if cases.old:
        tables |= revision_tables(cases, fit, scale, options)
    if options.refits and options.method != "keep":
        tables["stability"] = stability_table(cases, fit, scale, options)

    # Every choice has now been made, and only now is the test sample opened.
    samples = {"train": cases.train, "validation": cases.validation}
    samples |= {"test": cases.sample("test")} if options.confirm else {}
    last = list(samples)[-1]
    tables["samples"] = _samples_table(samples)
    tables["performance"] = performance_table(models, samples, options.level)
    tables["categories"] = category_table(scale, starts, samples, options.level)
    if cases.train.old_score is not None:
        tables |= change_tables(scale, starts, samples[last], cases, options)
    tables["scale"] = pl.DataFrame(
        {
            "items": len(scale.items),
            "candidates": len(cases.candidates) - len(fit.limits.barred),
            "highest": scale.highest,
            "categories": len(starts) + 1,
            "threshold": threshold,
            "intercept": scale.intercept,
            "slope": scale.slope,
            "penalty": fit.limits.penalty,
            "min_band": cases.min_band,
        }
    )
    verdicts = _verdicts(tables["performance"], last, len(starts), options)
    instrument = instrument_of(scale, starts, cases, options, _checked(tables["performance"], verdicts, options))
    tables["items"] = items_table(instrument)
    notes = [*verdicts, *notes, *_caveats(cases, scale), *proxy_notes(tables["proxies"], options), *frontier_notes]
    validation = None
    if options.confirm:
        validation = _validated(scale, starts, threshold, samples["test"], cases, options)
        tables |= {TEST + name: table for name, table in validation.tables.items() if name != "rows"}
        notes += [replace(note, text=f"In the test sample: {note.text}") for note in validation.notes]
    per_case = _per_case(scale, starts, cases, source, options)
    return Analysis(tables, notes, [source], per_case, BuiltScale(instrument, validation))


def _samples_table(samples: dict[str, Sample]) -> pl.DataFrame:
    rows = [
        (name, len(one.event), len(one.event) if one.person is None else int(one.person.max()) + 1, one.event.mean())
        for name, one in samples.items()
    ]
    return pl.DataFrame(rows, ["sample", "n", "people", "rate"], orient="row")


def _caveats(cases: Cases, adopted: Scale) -> list[Note]:
    found = filter(None, (cases.candidates[item].caveat for item in adopted.items))
    return [Note(code, text, int(rows.sum())) for code, text, rows in found]


def _verdicts(performance: pl.DataFrame, sample: str, cuts: int, options: BuildOptions) -> list[Note]:
    aucs = {row["model"]: row for row in where(performance, sample=sample, metric="auc").iter_rows(named=True)}
    ours, notes = aucs["points"], []
    if not (ours["low"] > 0.5 or ours["estimate"] == 1):
        text = (
            f"Do not use this scale. On the {sample} sample it was not shown to predict {options.outcome_name} better "
            "than a coin toss, so its items and points may be no more than chance."
        )
        notes.append(Note("no_signal", text))
    if not cuts and options.max_categories != 1:
        text = "The scale has no risk categories: no way of dividing its scores gave rates that clearly rise."
        notes.append(Note("no_categories", text))
    if "old" in aucs and aucs["old"]["high"] < 0.5:
        text = "The old score ranks backwards: its higher values go with less risk. Reverse it, and run this again."
        notes.append(Note("old_backwards", text))
    if not options.confirm:
        text = (
            "The test sample was left unused. Figures from the validation sample flatter the scale a little, since "
            "that sample helped to choose it. Run once more with confirm when the options are final."
        )
        notes.append(Note("not_confirmed", text))
    return notes


def _checked(performance: pl.DataFrame, verdicts: list[Note], options: BuildOptions) -> str:
    """What the instrument file, and so its scoring sheet, says of its own accuracy."""
    warnings = [note.text for note in verdicts if note.code == "no_signal"]
    if not options.confirm:
        return " ".join([*warnings, "A draft: it has not been confirmed on a test sample."])
    row = where(performance, model="points", sample="test", metric="auc").fill_nan(None).row(0, named=True)
    interval = f"{words.level_name(options.level)} interval {words.span(row)}"
    found = f"On {row['n']:,} test cases that played no part in building it, its AUC was {row['estimate']:.2f}"
    return " ".join([*warnings, f"{found} ({interval})."])


def _scored(scale: Scale, starts: np.ndarray, codes: np.ndarray, name: str) -> dict[str, pl.Series]:
    """The columns that `fairweigh.score` gives these cases."""
    columns = {name: pl.Series(scale.score(codes), dtype=pl.Int32)}
    if len(starts):
        names = [str(number + 1) for number in range(len(starts) + 1)]
        columns[f"{name}_category"] = pl.Series(names, dtype=pl.Enum(names)).gather(category_of(scale, starts, codes))
    return columns


def _validated(
    scale: Scale, starts: np.ndarray, threshold: float, test: Sample, cases: Cases, options: BuildOptions
) -> Result:
    part = cases.frame[test.rows]
    columns = {by: part[f"by {by}"] for by in cases.by} | _scored(scale, starts, test.codes, options.name)
    columns[options.outcome_name] = part["event"]
    if options.person:
        columns[options.person] = part["person"]
    return fw.validate(pl.DataFrame(columns), **validation_options(options, threshold, len(starts) + 1))


def _per_case(scale: Scale, starts: np.ndarray, cases: Cases, source: Source, options: BuildOptions) -> pl.DataFrame:
    """Every input row, in order. A row that was left out has no sample and no score."""
    codes = np.array([candidate.codes for candidate in cases.candidates]).T
    used = cases.frame.select("position", "sample", **_scored(scale, starts, codes, options.name))
    every = pl.DataFrame({"row": source.row_numbers}).with_row_index("position")
    return every.join(used, on="position", how="left", maintain_order="left").drop("position")


def _within_test(rule: Disclosure) -> Disclosure:
    return replace(rule, follows=tuple(replace(follow, table=TEST + follow.table) for follow in rule.follows))


_VARIANT = ("option", "kind", "item", "variant", "rule", "threshold", "by", "group", "metric")
_OF_SAMPLE = (Follow.same("samples", "sample"),)
_ERRORS = Disclosure(_VARIANT, count=None, follows=(Follow.same("groups", "by", "group", "metric"),))
DISCLOSURE = {
    **dict.fromkeys(("scale", "items", "stability", "proxies"), OPEN),
    "samples": Disclosure(("sample",)),
    "performance": Disclosure(("model", "sample", "metric"), follows=_OF_SAMPLE),
    "frontier": Disclosure(("sample", "option", "variant", "chosen"), count=None, follows=_OF_SAMPLE),
    "revision": Disclosure(("sample", *_VARIANT), count=None, follows=_OF_SAMPLE),
    "groups": Disclosure(("by", "group", "metric")),
    "frontier_errors": _ERRORS,
    "revision_errors": _ERRORS,
    "categories": Disclosure(("sample", "category", "from", "to"), splits=("category",)),
    # A small group in which nobody moved has no count to hide, but its interval would tell its size.
    "shift_groups": Disclosure(("by", "group"), published=False),
    "shifts": Disclosure(
        ("by", "group", "move"), splits=("move",), follows=(Follow.same("shift_groups", "by", "group"),)
    ),
    **{TEST + name: _within_test(rule) for name, rule in study_named("validate").disclosure.items()},
}

STUDY = Study("build", BuildOptions, analyze, DISCLOSURE, tell)
