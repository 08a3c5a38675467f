"""The search for integer points beside FasterRisk, then the whole study.

Both get the same candidate steps and limits: at most `steps` of them, from at most `items` questions, each worth -5
to 5 points, with no penalty. Set PEER_PYTHON to a Python that has fasterrisk.
"""

import os
import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from harness import DATA, FAIRWEIGH, PEER_PYTHON, SMOKE, child, compare, peer, record, seconds

import fairweigh as fw
from fairweigh.data.rows import codes_of
from fairweigh.data.simulate.scales import PREDICTORS, planted_scale
from fairweigh.models.points.bands import candidate_cuts
from fairweigh.models.points.methods import case_losses
from fairweigh.models.points.problem import Limits, Problem, Shape
from fairweigh.models.points.search import search
from fairweigh.stats.roc import auc_value

FASTERRISK = """
import sys, time, numpy as np
from fasterrisk.fasterrisk import RiskScoreOptimizer
given = np.load(sys.argv[1])
x, y, steps, items = given["x"].astype(float), given["y"] * 2.0 - 1, int(sys.argv[2]), int(sys.argv[3])
groups = dict(group_sparsity=items, featureIndex_to_groupIndex=given["item"]) if items < steps else {}
start = time.perf_counter()
optimizer = RiskScoreOptimizer(X=x, y=y, k=steps, **groups)
optimizer.optimize()
multiplier, intercept, points = optimizer.get_models(0)
print(time.perf_counter() - start, multiplier, intercept, *points)
"""


def banded(frame, outcome):
    codes = [
        codes_of(column.fill_null(""))
        if column.dtype == pl.String
        else np.searchsorted(candidate_cuts(column.to_numpy().astype(float)), column.to_numpy(), side="right")
        for column in frame
    ]
    shapes = [Shape(int(c.max()) + 1, column.dtype != pl.String) for c, column in zip(codes, frame, strict=True)]
    return np.column_stack(codes), outcome.to_numpy().astype(bool), shapes


def correlated_answers(n, width):
    """Simulated yes/no answers that share three factors, with real-valued effects: no integer scale is true."""
    random = np.random.default_rng(1)
    latent = random.normal(size=(n, 3)) @ random.normal(0, 0.6, (3, width)) + random.normal(size=(n, width))
    codes = (latent > random.uniform(0, 1.5, width)).astype(np.int8)
    log_odds = codes @ random.laplace(0, 0.25, width)
    return codes, random.logistic(size=n) < log_odds - log_odds.mean() - 1, [Shape(2)] * width


def beside_fasterrisk(name, codes, event, shapes, *, steps, items, splits, folder):
    limits = Limits(items=items, bands=steps + 1, points=5 * steps, steps=steps, step_points=5, penalty=0)
    figures = []
    for split in range(splits):
        train = np.random.default_rng(split).random(len(event)) < 0.5
        given = codes[train], event[train], shapes
        problem = Problem.of(*given, min_band=20)
        ours = search(problem, limits).log_odds(codes)
        our_time = seconds(lambda given=given: search(Problem.of(*given, min_band=20), limits))
        item = problem.rules(limits).item_of
        x = problem.coding[codes[:, item] + problem.first_band[item], np.arange(len(item))]
        x -= x.min(axis=0)
        np.savez(folder / "peer.npz", x=x[train], y=event[train], item=np.unique(item, return_inverse=True)[1])
        their_time, multiplier, intercept, *points = peer(
            PEER_PYTHON, "-c", FASTERRISK, folder / "peer.npz", steps, items
        )
        figures.append(
            [
                [
                    time,
                    *(case_losses(fit, event)[rows].mean() for rows in (train, ~train)),
                    auc_value(fit[~train], event[~train]),
                ]
                for time, fit in ((our_time, ours), (their_time, (intercept + x @ np.array(points)) / multiplier))
            ]
        )
    (our_time, *ours), (their_time, *theirs) = np.mean(figures, axis=0)
    work = f"{name}: {train.sum():,} rows, {steps} of {len(item)} steps, {items} items, mean of {splits} split(s)"
    compare(work, our_time, "FasterRisk", their_time, 10)
    quality = zip(("training loss", "test loss", "test AUC"), ours, theirs, strict=True)
    record(f"{name}: ours / FasterRisk", "; ".join(f"{what} {a:.4f} / {b:.4f}" for what, a, b in quality))


def searches(folder):
    if SMOKE:
        return beside_fasterrisk("Simulated", *correlated_answers(800, 8), steps=3, items=3, splits=1, folder=folder)
    compas, iowa = pl.read_csv(DATA / "compas.csv"), pl.read_csv(DATA / "iowa.csv")
    dane = pl.read_csv(DATA / "dane_psa.csv", infer_schema_length=None)
    sets = [
        ("Dane", banded(dane[:, 3:15], dane["NCA"]), 5, 5, 5),
        ("COMPAS", banded(compas.select("age", "sex", "^(juv|priors|c_).*$"), compas["two_year_recid"]), 8, 5, 4),
        ("Iowa", banded(iowa[:, [2, 3, 5, 6, 7, 8, 9, 16]], iowa["Return to Prison"] == "Yes"), 8, 6, 3),
        ("Simulated", correlated_answers(200_000, 30), 6, 6, 1),
    ]
    for name, data, steps, items, splits in sets:
        beside_fasterrisk(name, *data, steps=steps, items=items, splits=splits, folder=folder)
    return None


def whole_study(folder):
    flags = [part for name in PREDICTORS for part in ("--predictors", name)]
    for n in (1_000,) if SMOKE else (20_000, 200_000):
        path = folder / f"{n}.parquet"
        planted_scale(n).write_parquet(path)
        command = [FAIRWEIGH, "build", path, "--outcome", "rearrested", "--by", "group", *flags]
        if n < 100_000:
            options = {"outcome": "rearrested", "predictors": PREDICTORS, "by": "group", "jobs": 1}
            taken = seconds(lambda path=path, options=options: fw.build(path, **options), 1 if SMOKE else 2)
            record(f"`fw.build`, {n:,} simulated rows, 100 refits for stability", f"{taken:.2f} s")
        taken, peak = child(*command, "--jobs", 1, "--out", folder / "report.html")
        record(f"`fairweigh build` to HTML, {n:,} simulated rows", f"{taken:.1f} s, {peak:,.0f} MB")


def cold_start(folder):
    code = (
        "import numpy as np; from fairweigh.models.points.search import *; from fairweigh.models.points.problem "
        "import *;search(Problem.of(np.arange(9)[:, None] % 3, np.arange(9) % 2, [Shape(3)]), Limits())"
    )
    os.environ["NUMBA_CACHE_DIR"] = str(folder / "cache")
    cold, warm = (child(sys.executable, "-c", code)[0] for _ in range(2))
    record("Compiling the search, once per install", f"{cold - warm:.1f} s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for part in (searches, whole_study, cold_start):
            part(Path(scratch))
