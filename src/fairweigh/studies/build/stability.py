"""How often each item is chosen when the scale is fitted again."""

import numpy as np
import polars as pl

from fairweigh.errors import InputError
from fairweigh.models.points.problem import Scale
from fairweigh.parallel import run_tasks
from fairweigh.stats.intervals import wilson_interval
from fairweigh.stats.resampling import split_numbers
from fairweigh.studies.build.cases import Cases, stream
from fairweigh.studies.build.fitting import Fit
from fairweigh.studies.build.options import BuildOptions


def stability_table(cases: Cases, fit: Fit, adopted: Scale, options: BuildOptions) -> pl.DataFrame:
    """The share of refits that choose each item, each to a random half of the training and validation people.

    Halves are used, as Meinshausen and Bühlmann (2010) do, because a bootstrap's copies make noise look real.
    """
    both = cases.development

    def most_points(seed: np.random.SeedSequence) -> list[int]:
        half = split_numbers(len(both.rows), (1, 1), np.random.default_rng(seed), both.person, both.event) == 0
        try:
            scale = fit.refit(cases.problem_of(both.codes[half], both.event[half]), fit.limits)
        except InputError:  # In this half no item, or no forced item, has large enough bands.
            return [0] * len(cases.candidates)
        return [int(points.max()) for points in scale.points]

    seeds = stream(options, "refits").spawn(options.refits)
    points = np.array(run_tasks(most_points, seeds, jobs=options.jobs, label="Refitting the scale"))
    table = pl.DataFrame(
        {
            "item": [one.name for one in cases.candidates],
            "label": [one.label for one in cases.candidates],
            "on_scale": [bool(given.any()) for given in adopted.points],
            "forced": np.isin(range(points.shape[1]), fit.limits.forced),
            **wilson_interval((points > 0).sum(axis=0), options.refits, level=options.level).columns(),
            "usual_points": [np.median(given[given > 0]) if given.any() else np.nan for given in points.T],
        }
    )
    return table.filter(~np.isin(range(table.height), fit.limits.barred)).sort(
        "estimate", descending=True, maintain_order=True
    )
