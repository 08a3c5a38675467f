"""The fitted model itself: its data, its parameters, and how much of its uncertainty more data could remove."""

from dataclasses import asdict

import numpy as np
import polars as pl
from numpy.polynomial.hermite_e import hermegauss
from scipy.special import ndtr

from fairweigh.models.probit.draws import Draws
from fairweigh.models.probit.fitted import Fitted
from fairweigh.models.probit.prediction import Histories, predict
from fairweigh.stats.clusters import count_people
from fairweigh.studies.grouping import stacked
from fairweigh.studies.individual.person_tables import in_steps
from fairweigh.studies.individual.records import Records

MOST_RECORDS, MOST_DRAWS = 100, 1000  # Averaged over, for the share of uncertainty that is removable.


def model_tables(fitted: Fitted, records: Records, design: np.ndarray, level: float) -> dict[str, pl.DataFrame]:
    """`samples`, `releases`, `coefficients`, `tau_posterior`, `median_person` and `uncertainty`."""
    median = np.array([[np.median(column[records.train]) for column in design.T]], np.float32)
    later = design[records.holdout]
    some = later[np.linspace(0, len(later) - 1, min(len(later), MOST_RECORDS)).astype(int)]
    heights, edges = np.histogram(fitted.draws.tau, 30, density=True)
    return {
        "samples": _samples(records),
        "releases": _releases(records),
        "coefficients": fitted.summary(level).with_columns(people=_people_behind(records, design)),
        "tau_posterior": pl.DataFrame({"tau": (edges[1:] + edges[:-1]) / 2, "density": heights}),
        "median_person": _median_person(fitted.draws, median),
        "uncertainty": stacked(
            {"record": name, **_variances(fitted.draws, rows)} for name, rows in {"median": median, "all": some}.items()
        ),
    }


def sampler_row(effects: str, fitted: Fitted) -> dict[str, object]:
    checks = asdict(fitted.diagnostics)
    del checks["people_sampled"]  # On a small file it is an exact count of people.
    measures = {name: np.nan for name in ("pareto_k", "nodes", "density_error") if checks[name] is None}
    return {"effects": effects, **checks, **measures}


def _samples(records: Records) -> pl.DataFrame:
    samples = {"train": records.train, "pending": ~records.train & ~records.holdout, "holdout": records.holdout}
    return stacked(
        {
            "sample": name,
            "holdout_from": records.holdout_from,
            "n": int(rows.sum()),
            "people": count_people(records.person, rows),
            "rate": float(records.events[rows].mean()),
        }
        for name, rows in samples.items()
        if rows.any()
    )


def _releases(records: Records) -> pl.DataFrame:
    """People by their number of training rows."""
    labels, places = in_steps(np.bincount(records.person[records.train]))
    people = np.bincount(places, minlength=len(labels))
    return pl.DataFrame({"cases": labels[1:], "people": people[1:]}).filter(pl.col("people") > 0)


def _people_behind(records: Records, design: np.ndarray) -> pl.Series:
    """For each parameter, the training people whose value is not the commonest: a slope about few describes them."""
    person = records.person[records.train]
    everyone, counts = count_people(person, np.ones(len(person), bool)), []
    for column in design.T[1:]:
        values = column[records.train]
        counts.append(count_people(person, values != np.quantile(values, 0.5, method="lower")))
    return pl.Series([everyone, everyone, *counts])


def _variances(draws: Draws, rows: np.ndarray) -> dict[str, float]:
    """The law of total variance for a new person's risk, averaged over these records (the paper's section 7.1)."""
    kept = slice(None, None, -(-len(draws.tau) // MOST_DRAWS))
    if draws.atoms is None or draws.weights is None:
        nodes, masses = hermegauss(41)
        effects, weights = draws.tau[kept, None] * nodes, masses / masses.sum()
    else:
        effects, weights = draws.atoms[kept], draws.weights[kept]
    between_people = of_parameters = 0.0
    for row in rows:
        risks = ndtr((draws.coefficients[kept] @ row)[:, None] + effects)
        means = (weights * risks).sum(axis=1)
        between_people += float((weights * (risks - means[:, None]) ** 2).sum(axis=1).mean()) / len(rows)
        of_parameters += float(means.var()) / len(rows)
    total = between_people + of_parameters
    return {
        "between_people": between_people,
        "parameters": of_parameters,
        "removable": of_parameters / total if total else np.nan,
    }


def _median_person(draws: Draws, row: np.ndarray) -> pl.DataFrame:
    """The density of a new person's risk at the median record: in full, and with the coefficients fixed."""
    fixed_tau = draws.tau if draws.atoms is not None else np.full_like(draws.tau, draws.tau.mean())
    means = np.broadcast_to(draws.coefficients.mean(axis=0), draws.coefficients.shape)
    fixed = Draws(means, fixed_tau, draws.atoms, draws.weights)
    risks = {name: predict(one, row, Histories.none(row)) for name, one in {"full": draws, "fixed": fixed}.items()}
    edges = np.linspace(0, min(1, max(1.1 * risks["full"].quantile(0.995)[0], 1e-6)), 51)
    return stacked(
        {"parameters": name, "risk": (edges[1:] + edges[:-1]) / 2, "density": -np.diff(one.above(edges)[0]) / edges[1]}
        for name, one in risks.items()
    )
