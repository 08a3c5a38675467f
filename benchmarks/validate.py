"""Validation beside pROC and fairlearn, on simulated cases."""

import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from harness import FAIRWEIGH, PEER_PYTHON, SMOKE, child, compare, in_r, peer, record, seconds

import fairweigh as fw
from fairweigh.data.simulate.pretrial import simulate_cases
from fairweigh.stats.bootstrap import auc_draws
from fairweigh.stats.intervals import bias_corrected_interval
from fairweigh.stats.roc import auc
from fairweigh.stats.thresholds import error_rates

ROWS, RESAMPLES = (2000, 100) if SMOKE else (50_000, 1000)

PROC = """
suppressMessages(library(pROC)); d <- read.csv("{path}"); curve <- roc(d$fta, d${score}, direction = "<", levels = 0:1)
cat(system.time(ci.auc(curve, method = "bootstrap", boot.n = {resamples}))[["elapsed"]])
"""
FAIRLEARN = """
import sys, time, pandas as pd
from fairlearn import metrics as m
d = pd.read_csv(sys.argv[1]); start = time.perf_counter()
rates = {"fpr": m.false_positive_rate, "fnr": m.false_negative_rate, "flagged": m.selection_rate}
m.MetricFrame(metrics=rates, y_true=d.fta, y_pred=(d.score >= 9).astype(int), sensitive_features=d.race,
              n_boot=int(sys.argv[2]), ci_quantiles=[0.025, 0.975], random_state=0).by_group_ci
print(time.perf_counter() - start)
"""


def auc_interval(score, event):
    draws = auc_draws(score, event, None, RESAMPLES, np.random.default_rng(0))
    return bias_corrected_interval(auc(score, event).estimate, draws, level=0.95)


def group_rates(cases):
    race = cases["race"].cast(pl.Enum(cases["race"].unique())).to_physical().to_numpy()
    rates = error_rates((cases["score"] >= 9).to_numpy(), (cases["fta"] == 1).to_numpy(), race, 3)
    return [one.interval(0.95) for one in rates.values()]


def command(path, score):
    options = ["--score", score, "--outcome", "fta", "--by", "race", "--by", "sex"]
    return child(FAIRWEIGH, "validate", path, *options, "--out", path.with_suffix(".html"))


with tempfile.TemporaryDirectory() as folder:
    path, cases = Path(folder, "cases.csv"), simulate_cases(ROWS, seed=71)
    cases.write_csv(path)
    event = cases["fta"].to_numpy() == 1
    for score, kind, target in (("score", "point", 100), ("risk", "continuous", 25)):
        (theirs,) = in_r(PROC.format(path=path, score=score, resamples=RESAMPLES))
        ours = seconds(lambda score=score: auc_interval(cases[score].to_numpy(), event))
        compare(f"Bootstrap AUC interval, {kind} score, {ROWS:,} rows", ours, "pROC", theirs, target)
        compare(f"Whole command with HTML, {kind} score", command(path, score)[0], "pROC's one interval", theirs, 1)
    (theirs,) = peer(PEER_PYTHON, "-c", FAIRLEARN, path, RESAMPLES // 10)
    work = "Error rates by group with intervals (ours in closed form)"
    compare(work, seconds(lambda: group_rates(cases)), f"fairlearn, {RESAMPLES // 10} resamples", theirs, 100)
    whole = seconds(lambda: fw.validate(cases, score="score", outcome="fta", by=["race", "sex"]))
    record(f"`fw.validate`, {ROWS:,} rows", f"{whole:.2f} s")
    for times, score in ((10, "score"), (10, "risk"), (100, "score"), (100, "risk")):
        simulate_cases(times * ROWS, seed=72).write_csv(path)
        record(f"Whole command, {times * ROWS:,} rows, {score}", "{:.1f} s, {:,.0f} MB".format(*command(path, score)))
    record(
        "`fairweigh --help`", f"{min(child(sys.executable, '-m', 'fairweigh', '--help')[0] for _ in range(3)):.2f} s"
    )
