"""Intervals cover, and findings stay quiet, where the truth is known."""

from collections import defaultdict

import numpy as np
import polars as pl
import pytest

import fairweigh as fw
from fairweigh.data.simulate.pretrial import simulate_cases
from fairweigh.stats.bootstrap import auc_draws
from fairweigh.stats.roc import auc
from fairweigh.studies.grouping import where

OPTIONS = {
    "score": "score",
    "outcome": "fta",
    "by": ["race", "sex"],
    "category": "category",
    "threshold": 9,
    "time": "days",
    "agreement": {"prior_fta": "prior_fta_stated"},
}
CHECKED = {
    "AUC": ("auc", {"by": None}),
    "group AUC": ("auc", {"group": "Black"}),
    "cross-validated AUC": ("cv_auc", {}),
    "FPR": ("errors", {"by": None, "metric": "fpr"}),
    "group FNR": ("errors", {"group": "Female", "metric": "fnr"}),
    "category rate": ("by_category", {"by": None, "category": "High"}),
    "step": ("steps", {"upper": "High"}),
    "Kaplan-Meier": ("over_time", {"category": None, "days": 180}),
    "Harrell's C": ("concordance", {"by": None}),
    "kappa": ("agreement", {"metric": "kappa"}),
    "AUC gap": ("auc_gaps", {"group": "Female"}),
    "FPR gap": ("error_gaps", {"group": "Female", "metric": "fpr"}),
    "gap at equal score": ("equal_score_gaps", {"group": "Female"}),
}


@pytest.mark.parametrize(("score", "by_person"), [("score", False), ("risk", False), ("score", True)])
def test_bootstrap_spread_matches_delong(score, by_person):
    data = simulate_cases(9000, people=2000 if by_person else None)
    arrays = data[score].to_numpy(), data["fta"].to_numpy() == 1, data["person"].to_numpy() if by_person else None
    area, draws = auc(*arrays), auc_draws(*arrays, 4000, np.random.default_rng(0))
    assert draws.std() == pytest.approx(area.se, rel=4 / np.sqrt(2 * 4000))
    assert draws.mean() == pytest.approx(area.estimate, abs=4 * area.se / np.sqrt(4000))


def test_copying_each_person_changes_no_interval():
    once = simulate_cases(600)
    single, tripled = (
        fw.validate(data, person="person", resamples=0, **OPTIONS).tables for data in (once, pl.concat([once] * 3))
    )
    for name in ("auc", "errors", "by_category", "agreement", "concordance", "models"):
        assert tripled[name]["low"].to_list() == pytest.approx(single[name]["low"].to_list(), abs=1e-6)


@pytest.mark.slow
@pytest.mark.parametrize("people", [None, 600])
def test_coverage_and_false_findings(people):
    truth = fw.validate(simulate_cases(2_000_000, seed=10**6), resamples=0, **OPTIONS).tables
    covered, claims = defaultdict(list), []
    for seed in range(1500):
        data = simulate_cases(1500, people=people, seed=seed)
        tables = fw.validate(data, person="person" if people else None, resamples=500, **OPTIONS).tables
        for name, (table, keys) in CHECKED.items():
            true = 0 if "gap" in name else where(truth[table], **keys)["estimate"][0]
            row = where(tables[table], **keys).row(0, named=True)
            covered[name].append(row["low"] <= true <= row["high"])
            if name == "AUC":
                covered["bootstrap AUC"].append(row["bootstrap_low"] <= true <= row["bootstrap_high"])
        claims.append(
            any(tables[name]["verdict"].eq("differs").any() for name in ("auc_gaps", "error_gaps", "equal_score_gaps"))
        )
    shares = {name: round(float(np.mean(hits)), 3) for name, hits in covered.items()}
    print(shares, "false findings:", np.mean(claims))
    assert all(0.93 <= share <= 0.97 for share in shares.values()), shares
    assert np.mean(claims) <= 0.05
