"""Trouble in the training rows, said in the analyst's words."""

from collections.abc import Iterable, Iterator

import numpy as np
import polars as pl

from fairweigh.models.probit.fitted import Fitted
from fairweigh.notes import Note
from fairweigh.report.words import listed
from fairweigh.stats.intervals import critical_z
from fairweigh.studies.grouping import overall
from fairweigh.studies.individual.options import IndividualOptions
from fairweigh.studies.individual.records import MOST_REPEATS, Records

FEW_REPEATERS, FEW_HELD_OUT = 100, 200
NOTABLE_GAP = 0.03


def data_notes(records: Records, options: IndividualOptions) -> Iterator[Note]:
    if options.tau is not None:
        text = (
            f"This is a what-if. How much people with the same record differ (tau) was stated as {options.tau:g}, not "
            "estimated, and every range for one person depends on that choice."
        )
        yield Note("stated_tau", text)
    elif (repeaters := int((np.bincount(records.person[records.train]) > 1).sum())) < FEW_REPEATERS:
        text = "{n} of the people in the training period appear more than once, so how much people differ (tau) rests "
        yield Note("few_repeaters", text + "heavily on the model's prior assumption.", repeaters)
    if (held_out := int(records.holdout.sum())) < FEW_HELD_OUT:
        yield Note("small_holdout", "{n} of the cases test the model, too few for precise results by group.", held_out)
    if options.person and not options.ended:
        text = (
            "No date was given for when each case ended, so an outcome counts as known as soon as its case's date has "
            "passed. Where cases overlap, that uses an outcome before it could have been known."
        )
        yield Note("no_end_dates", text)
    repeats = len(records.person) - pl.DataFrame({"person": records.person, "when": records.when}).n_unique()
    if repeats > MOST_REPEATS * len(records.person):
        text = (
            "{n} of the rows repeat a person and a date. If they are charges of one case, they make people look more "
            "consistent than they are: keep one row a case."
        )
        yield Note("same_day_rows", text, repeats)


def missed_groups(calibration: pl.DataFrame, level: float) -> pl.DataFrame:
    """The risk groups whose predicted rate is off by more than a little and by more than chance, worst first."""
    rows = overall(calibration).drop_nulls("estimate")
    gap = (pl.col("predicted") - pl.col("estimate")).abs()
    reach = pl.when(pl.col("predicted") > pl.col("estimate")).then("high").otherwise("low") - pl.col("estimate")
    bonferroni = critical_z(1 - (1 - level) / max(rows.height, 1)) / critical_z(level)
    return rows.filter(gap > NOTABLE_GAP, gap > bonferroni * reach.abs()).sort(
        gap, descending=True, maintain_order=True
    )


def calibration_notes(calibration: pl.DataFrame, level: float) -> Iterator[Note]:
    if missed_groups(calibration, level).height:
        text = (
            "On later cases the model's predictions were clearly off for at least one risk group. Ranges for one "
            "person take the model as right, so they understate the doubt there."
        )
        yield Note("miscalibrated", text)


def model_notes(fitted: Fitted, effects: str) -> Iterator[Note]:
    if not fitted.diagnostics.converged:
        text = (
            f"The calculation with {effects} effects did not pass its own checks: {fitted.diagnostics.problem}. "
            "Do not rely on its results until a run with more draws, or fewer predictors, passes."
        )
        yield Note("not_converged", text)


def slope_notes(fitted: Fitted, options: IndividualOptions) -> Iterator[Note]:
    """Slopes that the prior, not the data, holds in place: one-sided categories and duplicated predictors."""
    design = fitted.scaling.design
    terms = dict(zip(design.names, design.sources, strict=True))
    if fitted.one_sided:  # Naming the category would publish the outcome of everyone in it.
        result = {
            "guarded": "Its weight is held toward zero, so that a few cases cannot make a risk look certain.",
            "paper": "The paper's priors put the risk there at 0% or 100%, which should not be relied on.",
        }
        names = _quoted(terms[name] for name in fitted.one_sided)
        yield Note("one_sided", f"A category of {names} has only one outcome in training. {result[options.priors]}")
    spreads = zip(design.names, fitted.draws.coefficients[:, 1:].std(axis=0), strict=True)
    if loose := [terms[name] for name, sd in spreads if sd > 1 and name not in fitted.one_sided]:
        text = (
            f"The data cannot fix the weight of {_quoted(loose)}: it repeats other predictors, or a combination never "
            "occurs. Remove the repetition before reading the weights."
        )
        yield Note("loose_slopes", text)


def _quoted(terms: Iterable[str]) -> str:
    return listed(f'"{term}"' for term in dict.fromkeys(terms))
