"""The figures in docs/methods/build.md. Run with `-m slow -s` to see them."""

import numpy as np
import polars as pl
import pytest

import fairweigh as fw
from fairweigh.data.simulate.scales import PREDICTORS, planted_scale
from fairweigh.models.points.tradeoffs import Groupings, gap_interval, largest_gap, tradeoffs

pytestmark = pytest.mark.slow
SPLITS = 20
COMPAS = ["age", "sex", "priors_count", "c_charge_degree", "juv_fel_count", "juv_misd_count", "juv_other_count"]
IOWA = ["Main Supervising District", "Release Type", "Age At Release", "Sex", "Target Population"]
IOWA += ["Offense Classification", "Offense Type", "Offense Subtype"]


def mean_test_aucs(data, **options):
    results = (fw.build(data, **options, seed=seed, refits=0, resamples=100) for seed in range(SPLITS))
    rows = pl.concat(result.tables["performance"].filter(sample="test", metric="auc") for result in results)
    summary = rows.group_by("model", maintain_order=True).agg(
        pl.col("estimate").mean(), se=pl.col("change").std() / SPLITS**0.5, ahead=(pl.col("change") < 0).sum()
    )
    print(options["outcome"], [(model, round(auc, 4), round(se, 4), ahead) for model, auc, se, ahead in summary.rows()])
    return dict(summary["model", "estimate"].rows())


def test_five_items_reach_the_compas_decile_score(real_data):
    aucs = mean_test_aucs(
        real_data("compas.csv"), outcome="two_year_recid", predictors=COMPAS, max_items=5, score="decile_score"
    )
    assert aucs["points"] >= aucs["old"] and aucs["points"] >= aucs["logistic"] - 0.01


def test_iowa_is_within_a_hundredth_of_logistic_regression(real_data):
    aucs = mean_test_aucs(real_data("iowa.csv"), outcome="Return to Prison", predictors=IOWA)
    assert aucs["points"] >= aucs["logistic"] - 0.01


@pytest.mark.parametrize("outcome", ["FTA", "NCA"])
def test_dane_is_within_a_hundredth_of_logistic_regression(real_data, outcome):
    data = pl.read_csv(real_data("dane_psa.csv"), infer_schema_length=None)
    aucs = mean_test_aucs(data, outcome=outcome, predictors=data.columns[3:15], score=f"{outcome}Score")
    assert aucs["points"] >= aucs["logistic"] - 0.01


@pytest.mark.parametrize(("n", "least"), [(6_000, 0), (20_000, 10), (60_000, 18)])
def test_how_often_the_planted_scale_is_recovered(n, least):
    exact, alike = 0, []
    for seed in range(SPLITS):
        data = planted_scale(n, seed=seed)
        points = fw.build(data, outcome="rearrested", predictors=PREDICTORS, refits=0, confirm=False).cases["points"]
        exact += points.to_list() == data["true_score"].to_list()
        alike.append(np.corrcoef(points, data["true_score"])[0, 1])
    print(n, "exact", exact, "correlation", np.mean(alike))
    assert exact >= least and np.mean(alike) > 0.95


def test_noise_is_nearly_always_warned_of():
    options = {"outcome": "rearrested", "predictors": PREDICTORS, "refits": 0, "resamples": 100}
    results = [fw.build(planted_scale(2_000, strength=0, seed=seed), **options) for seed in range(100)]
    aucs = [r.tables["performance"].filter(model="points", sample="test", metric="auc")["estimate"][0] for r in results]
    warned, uncut = (
        sum(any(n.code == code for n in r.notes) for r in results) for code in ("no_signal", "no_categories")
    )
    print("noise", np.mean(aucs), warned, uncut)
    assert abs(np.mean(aucs) - 0.5) < 0.01 and warned >= 93 and uncut >= 90


def test_intervals_for_dropping_an_item_cover_the_truth():
    def measure(data, resamples, person=None):
        score, event = data["true_score"].to_numpy(), data["rearrested"].to_numpy() == 1
        cases = Groupings.of(event, [(data["group"] == "B").to_numpy().astype(int)], [2])
        scores, seed = [score, score - 2 * data["pending_charge"].to_numpy()], np.random.SeedSequence(0)
        found = tradeoffs(scores, [5, 5], cases, person=person, resamples=resamples, seed=seed)
        errors = found.errors[:, :, 1]
        return np.column_stack([np.diff(found.auc), errors[:, 1, 2], errors[:, 1, 2] - errors[:, 0, 2]]), errors[:, 1]

    truth, true_errors = measure(planted_scale(1_500_000, seed=10_000), 0)
    covered, groups = [], [np.array([1, 2])]
    for seed in range(400):
        data = planted_scale(1_500, repeats=2, seed=seed)
        draws, errors = measure(data, 400, data["person"].to_numpy())
        low, high = np.quantile(draws[1:], [0.025, 0.975], axis=0)
        gap = gap_interval(errors, groups, 0.95)
        gap_covered = gap.low <= largest_gap(true_errors[0], groups) <= gap.high
        covered.append([*((low <= truth[0]) & (truth[0] <= high)), gap_covered])
    print("coverage: AUC change, FPR, FNR, their changes, largest gap", np.mean(covered, axis=0))
    assert np.mean(covered, axis=0).min() >= 0.92
