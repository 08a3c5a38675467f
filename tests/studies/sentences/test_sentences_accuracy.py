"""What the study must achieve on the fiscal 2024 file, on its factors with simulated sentences, and on simulations."""

import numpy as np
import polars as pl
import pytest

import fairweigh as fw
from fairweigh.data.simulate.sentences import OPTIONS, draw_sentences, simulate_sentences
from fairweigh.studies.grouping import where

pytestmark = pytest.mark.slow
QUICK = {"sweeps": 600, "alphas": ()}


def held_out(result, table, **keys):
    return where(result.tables[table], sample="test", **keys).row(0, named=True)


def by_range(cases):
    shares = {"over": pl.col("flagged").mean(), "reached": (pl.col("sentence") >= pl.col("threshold")).mean()}
    return cases.drop_nulls("sample").group_by("guideline_min").agg(n=pl.len(), **shares).filter(pl.col("n") >= 500)


def test_the_federal_flag_means_what_it_says(real_data):
    result = fw.sentences(real_data("ussc_fy24.csv"))
    fit, everyone = held_out(result, "fit"), held_out(result, "bands", band=None)
    bands = where(result.tables["bands"], sample="test").filter(pl.col("n") >= 500).rename({"estimate": "over"})
    print(fit, everyone, result.tables["auc"].rows(), result.tables["diagnostics"].rows(), result.notes)
    assert result.tables["rows"]["n"].to_list() == [61_678, 754, 60_924]
    assert fit["estimate"] >= 0.76
    assert everyone["estimate"] <= 0.11
    assert everyone["reached"] >= 0.09
    for table in (bands, by_range(result.cases.filter(sample="test")), by_range(result.cases)):
        print(table.height, table["over"].min(), table["over"].max(), table["reached"].min(), table["reached"].max())
        assert table["over"].max() <= 0.14
        assert table["reached"].min() >= 0.06


def resentenced(path, disparity, seed=0):
    """The real factors, with skewed and heaped sentences drawn from the relevant ones."""
    real = pl.read_csv(path, infer_schema_length=None).drop_nulls("XMINSOR")
    low, high = real["XMINSOR"].clip(0, 400).to_numpy(), real["XMAXSOR"].clip(0, 480).to_numpy()
    offense, weapon = real["OFFGUIDE"].to_numpy(), real["WEAPON"].to_numpy()
    black = (real["NEWRACE"] == 2).fill_null(False).to_numpy()
    center = (low + high) / 2 * (0.6 + 0.1 * (offense % 4)) * np.exp(0.25 * weapon + disparity * black)
    spread = 0.25 + 0.1 * (offense % 3) + 0.4 / (1 + low / 6)
    least = np.where((offense == 10) & (low >= 57), np.where(low >= 120, 120, 60), 0)
    return real.with_columns(SENTTOT=draw_sentences(center, spread, np.random.default_rng(seed), least=least))


def test_no_disparity_is_found_where_there_is_none(real_data):
    """One test AUC has a standard error of 0.01, and is "significant" one time in twenty, so three are taken."""
    files = (resentenced(real_data("ussc_fy24.csv"), 0, seed) for seed in range(3))
    areas = pl.DataFrame([held_out(fw.sentences(file, **QUICK), "auc") for file in files])
    print(areas.select("estimate", "baseline", "p").rows())
    assert areas["estimate"].mean() == pytest.approx(0.5, abs=0.02)
    assert (areas["p"] <= 0.05).sum() <= 1


def test_false_findings_are_as_rare_as_stated(real_data):
    files = (resentenced(real_data("ussc_fy24.csv"), 0, seed).sample(10_000, seed=seed) for seed in range(30))
    areas = pl.DataFrame([held_out(fw.sentences(file, sweeps=100, alphas=()), "auc") for file in files])
    print(areas["estimate"].mean(), areas["p"].sort().to_list())
    assert areas["estimate"].mean() == pytest.approx(0.5, abs=0.01)
    assert (areas["p"] <= 0.05).sum() <= 4  # More would happen by chance one time in sixty.


def test_a_planted_disparity_is_found(real_data):
    result = fw.sentences(resentenced(real_data("ussc_fy24.csv"), 0.15), **QUICK)
    area, top = held_out(result, "auc"), result.tables["coefficients"].sort("influence").row(-1, named=True)
    print(area, top)
    assert area["low"] > area["baseline_high"]
    assert top["term"] == "NEWRACE=Black"
    assert top["low"] > 1.3


@pytest.mark.parametrize("n", [10_000, 50_000])
def test_without_ties_alpha_is_flagged(n):
    result = fw.sentences(simulate_sentences(n, disparity=0, heaped=False), **OPTIONS, **QUICK)
    shares = [where(result.tables["bands"], sample=name, band=None)["estimate"][0] for name in (None, "test")]
    print(n, shares)
    assert 0.09 <= shares[0] <= 0.11
    assert 0.09 <= shares[1] <= 0.11 or n < 50_000  # The standard error of 2,000 test rows is itself 0.7 points.
