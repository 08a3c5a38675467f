"""Intervals and double robustness against a known truth. Run with -s to see the figures."""

from functools import cache

import numpy as np
import polars as pl
import pytest
from scipy.special import expit

import fairweigh as fw
from fairweigh.data.simulate.programs import PREDICTORS, program_cases, program_pilot
from fairweigh.studies.grouping import where
from fairweigh.studies.program.answers import targets_of
from fairweigh.studies.program.evaluation import METHODS, Evaluation
from fairweigh.studies.program.options import ProgramOptions
from fairweigh.studies.program.sample import JOINED, OUTCOME, PERSON, Sample

PILOT, TREATMENT = {"population": "others"}, {"treatment": "joined"}


@cache
def truths():
    people = program_cases(1_000_000, seed=10**6)
    joined, risk = people["joined"].to_numpy() == 1, people["true_risk_with"].to_numpy()
    change = risk - people["true_risk_without"].to_numpy()
    return {
        (True, "non_participants"): risk[~joined].mean(),
        (True, "everyone"): risk.mean(),
        (False, "treated"): change[joined].mean(),
        (False, "everyone"): change.mean(),
    }


def repeated(simulate, runs, options, methods=METHODS[1:]):
    """Each run's estimates, without the diagnostics, which would take most of the time."""
    rows = []
    for seed in range(runs):
        data = simulate(seed)
        joined, outcome = pl.col("joined") == 1, pl.col(options.outcome).cast(pl.Float64)
        own = {JOINED: joined, OUTCOME: pl.when(joined | (not options.pilot)).then(outcome)}
        frame = data.with_columns(**own, **({PERSON: "person"} if options.person else {}))
        evaluation = Evaluation.of(Sample(frame, options, options.outcome == "rearrested"))
        rows += [{"method": m, "target": t, **evaluation.row(m, t)} for m in methods for t in targets_of(options)]
    return pl.DataFrame(rows)


def scored(estimates, truth):
    error = pl.col("estimate") - pl.col("target").replace_strict(truth, return_dtype=pl.Float64)
    covered = (pl.col("low") - pl.col("estimate") <= -error) & (-error <= pl.col("high") - pl.col("estimate"))
    found = estimates.group_by("target", "method", maintain_order=True).agg(
        coverage=covered.mean(), bias=error.mean(), sd=error.std()
    )
    print("", *(f"{t:17}{m:18}coverage {c:.3f}  bias {b:+.4f}  sd {s:.4f}" for t, m, c, b, s in found.rows()), sep="\n")
    return found


@pytest.mark.slow
@pytest.mark.parametrize(
    ("design", "outcome"),
    [(PILOT, "rearrested"), (TREATMENT, "rearrested"), (TREATMENT | {"effect_on": "everyone"}, "months_employed")],
)
def test_coverage(design, outcome):
    options = ProgramOptions(outcome=outcome, predictors=PREDICTORS, **design)
    truth = {t: truths()[options.pilot, t] if outcome == "rearrested" else 1.4 for t in targets_of(options)}
    found = scored(repeated(lambda seed: program_cases(2_000, seed=seed), 1_000, options), truth)
    assert found["coverage"].is_between(0.93, 0.97).all()


@pytest.mark.slow
def test_coverage_by_person():
    def three_rows_each(seed):
        random, people = np.random.default_rng([seed, 1]), program_cases(700, seed=seed)
        return pl.concat(
            people.with_columns(
                pl.col("months_employed") + random.normal(0, 2, 700), pl.col("months_served") + random.normal(0, 2, 700)
            )
            for _ in range(3)
        )

    options = ProgramOptions(outcome="months_employed", predictors=PREDICTORS, person="person", **TREATMENT)
    found = scored(repeated(three_rows_each, 1_000, options), {"treated": 1.4})
    assert found["coverage"].is_between(0.93, 0.97).all()


def one_model_wrong(wrong, seed, n=2_000):
    """The effect is 1. A square that only one of the two true models holds is missing from the predictors."""
    random = np.random.default_rng(seed)
    x, z = random.uniform(-1.5, 1.5, (2, n))
    joining = -0.3 + 0.9 * x + 0.4 * z
    if wrong in ("selection", "both"):
        joining = -0.8 + 0.9 * x + 0.4 * z + 0.9 * x**2
    joined = random.random(n) < expit(joining)
    y = joined + 2 * x + z + (wrong in ("outcome", "both")) * 1.5 * x**2 + random.normal(0, 1, n)
    return pl.DataFrame({"x": x, "z": z, "joined": joined.astype(int), "y": y})


@pytest.mark.slow
@pytest.mark.parametrize(("wrong", "misled"), [("selection", "weighted"), ("outcome", "regression")])
def test_doubly_robust_with_one_model_wrong(wrong, misled):
    options = ProgramOptions(outcome="y", predictors=["x", "z"], **TREATMENT)
    found = scored(
        repeated(lambda seed: one_model_wrong(wrong, seed), 1_000, options, [misled, "doubly_robust"]), {"treated": 1.0}
    )
    single, double = found.iter_rows(named=True)
    assert single["coverage"] < 0.8
    assert 0.93 <= double["coverage"] <= 0.97
    assert abs(double["bias"]) < 0.2 * double["sd"]


def errors_in_standard_errors(data, **options):
    table = fw.program(data, outcome="y", treatment="joined", predictors=["x", "z"], **options).tables["estimates"]
    return dict(table.select("method", ((pl.col("estimate") - 1) / pl.col("se")).abs()).rows())


@pytest.mark.parametrize(("wrong", "misled"), [("selection", "weighted"), ("outcome", "regression")])
def test_one_large_sample_with_one_model_wrong(wrong, misled):
    errors = errors_in_standard_errors(one_model_wrong(wrong, 0, 30_000))
    assert errors["doubly_robust"] < 3 < errors[misled]


def test_boosting_finds_what_both_regressions_miss():
    data = one_model_wrong("both", 0, 4_000)
    assert (
        errors_in_standard_errors(data, learner="boosting")["doubly_robust"]
        < 3
        < errors_in_standard_errors(data)["doubly_robust"]
    )


def test_hidden_motivation_misleads_the_estimate_but_not_the_bounds():
    participants, others = program_pilot(20_000, hidden=0.7)
    tables = fw.program(participants, population=others, outcome="rearrested", predictors=PREDICTORS).tables
    plain, allowed = (where(tables["sensitivity"], target="non_participants", strength=one) for one in (1.0, 2.0))
    assert plain["high"].item() < others["true_risk_with"].mean() < allowed["most"].item()
