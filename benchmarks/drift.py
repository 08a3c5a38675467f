"""The drift study against the same analysis in scikit-learn, and how imputation grows with the rows."""

import os
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from drift_peer import Peer
from harness import DATA, FAIRWEIGH, SMOKE, child, compare, record, seconds
from sklearn.impute import KNNImputer

import fairweigh as fw
from fairweigh.data.simulate.cohorts import RELEASE_PREDICTORS, release_cohorts
from fairweigh.models.imputation import NeighborImputer
from fairweigh.studies.drift.cases import read_cases
from fairweigh.studies.drift.options import DriftOptions
from fairweigh.studies.drift.profiles import Profiles

IOWA = {
    "outcome": "Return to Prison",
    "cohort": "Fiscal Year Released",
    "train_until": 2011,
    "follow_up": 0,  # Not Iowa's three years, which would leave no back-test to time.
    "predictors": ["Age At Release", "Sex", "Offense Type"],
}
LINEAR, ALL = ("logistic", "lasso", "ridge"), ("logistic", "lasso", "ridge", "forest")
RESAMPLES = 1 if SMOKE else 10


def peer_for(frame, given, *, sampled):
    """The peer is handed our design matrix and folds, and is not charged for reading."""
    options = DriftOptions(**given)
    cases = read_cases(options.open(frame), options)[0]
    profiles = Profiles(cases.predictors, given["predictors"], cases.training.rows, options)
    last = cases.cohort[cases.training.rows].max()
    return Peer(profiles.x[profiles.of_row], cases.event, cases.cohort, cases.fold, last, sampled=sampled)


def side_by_side(name, frame, given, *, resamples=RESAMPLES):
    """The linear models, then all four. Ours is run whole each time; the peer's forest is added to its linear time."""
    theirs = 0.0
    for label, methods, added, target in ("linear models", LINEAR, LINEAR, 5), ("all four models", ALL, ALL[3:], 1):
        ours = seconds(lambda methods=methods: fw.drift(frame, **given, models=methods, resamples=resamples), repeats=1)
        theirs += peer_for(frame, given, sampled=True).run(added, resamples)[0]
        compare(
            f"Drift, {name}, {label}",
            ours,
            "scikit-learn (each kind of fit timed once, then charged by rows)",
            theirs,
            target,
        )


def in_full(frame):
    """A check on that way of charging: a smaller analysis that the peer runs from end to end."""
    given = {**IOWA, "folds": 3 if SMOKE else 5}
    results = []
    ours = seconds(lambda: results.append(fw.drift(frame, **given, models=LINEAR, resamples=0)), repeats=1)
    theirs, slopes = peer_for(frame, given, sampled=False).run(LINEAR, 0)
    compare("Drift, Iowa, linear models, 5 folds, no simulations", ours, "scikit-learn (run in full)", theirs, 5)
    charged = peer_for(frame, given, sampled=True).run(LINEAR, 0)[0]
    record("The same peer, charged by rows", f"{charged:.3g} s")
    mine = results[0].tables["performance"].filter(pl.col("by").is_null(), metric="slope", sample="later")
    gap = np.abs(mine.drop_nulls("cohort")["estimate"].to_numpy() - slopes.ravel()).max()
    record("Largest difference from the peer in a calibration slope", f"{gap:.4f}")


def imputation():
    def blanked(rows):
        rng = np.random.default_rng(0)
        x = rng.normal(size=(rows, 35)) + rng.normal(size=(rows, 1))
        return np.where(rng.random(x.shape) < 0.015, np.nan, x)

    small = 500 if SMOKE else 10_000
    x, large = blanked(small), blanked(10 * small)
    ours = seconds(lambda: NeighborImputer(x).fill(x), repeats=1)
    compare(
        f"Imputation, {small:,} x 35", ours, "KNNImputer", seconds(lambda: KNNImputer().fit_transform(x), repeats=1), 1
    )
    grown = seconds(lambda: NeighborImputer(large).fill(large), repeats=1)
    record(
        "Imputation, ten times the rows", f"{grown:.3g} s, {grown / ours:.1f} times as long (quadratic would be 100)"
    )


def command_line(frames):
    flags = [
        part for name, value in IOWA.items() for one in np.ravel(value) for part in (f"--{name.replace('_', '-')}", one)
    ]
    with tempfile.TemporaryDirectory() as folder:
        data, report = Path(folder, "cases.csv"), Path(folder, "report.html")
        command = [FAIRWEIGH, "drift", data, *flags]
        for name, frame in frames.items():
            frame.write_csv(data)
            wall, memory = child(*command, "--resamples", RESAMPLES, "--out", report)
            record(f"Drift, {name}, command line with HTML report", f"{wall:.1f} s, {memory:,.0f} MB")
        frame.sample(1_000, seed=0).write_csv(data)
        warm = child(*command, "--resamples", 0)[0]
        os.environ["NUMBA_CACHE_DIR"] = str(Path(folder, "empty"))
        record("Drift, first-run compile time", f"{child(*command, '--resamples', 0)[0] - warm:.1f} s")


def main():
    iowa = pl.read_csv(DATA / "iowa.csv", infer_schema=False)
    iowa = iowa.sample(1_000, seed=0) if SMOKE else iowa
    tenfold = iowa.sample(iowa.height * (2 if SMOKE else 10), with_replacement=True, seed=0)
    fw.drift(iowa.sample(1_000, seed=1), **IOWA, resamples=0)  # Loads the compiled kernels.
    side_by_side(f"Iowa, {iowa.height:,} rows", iowa, IOWA)
    side_by_side(f"Iowa resampled to {tenfold.height:,} rows", tenfold, IOWA)
    in_full(iowa)
    # Numbers among the predictors leave few rows to merge, which is our worst case.
    releases = release_cohorts(1_000 if SMOKE else 12_000, years=5)
    releases = releases.with_columns(age=pl.col("age") + np.random.default_rng(0).random(releases.height))
    given = {
        "outcome": "rearrested",
        "cohort": "year",
        "train_until": 2013,
        "predictors": RELEASE_PREDICTORS,
        "follow_up": 0,
    }
    side_by_side(f"simulated, {releases.height:,} distinct rows, 2 simulations", releases, given, resamples=2)
    imputation()
    command_line({"Iowa": iowa, "ten times Iowa": tenfold})


if __name__ == "__main__":
    main()
