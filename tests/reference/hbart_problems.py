"""The problems on which HBART is compared with stochtree. Run with a Python that has stochtree, to write hbart.json:

python tests/reference/hbart_problems.py FOLDER_WITH_MCYCLE_AND_UCARPRICE > tests/reference/hbart.json
"""

import json
import sys
from pathlib import Path

import numpy as np
import polars as pl
from scipy.special import logsumexp

SIMULATED = ("square", "friedman", "steps", "constant")
REAL = ("mcycle", "ucarprice")


def simulated(name, rows, rng):
    """Predictors, outcome, true mean and true SD."""
    x = rng.random((rows, 1 if name == "square" else 10))
    if name == "square":  # The first example of Pratola and others.
        f, s = 4 * x[:, 0] ** 2, 0.2 * np.exp(2 * x[:, 0])
    elif name == "steps":
        x[:, 3:] = x[:, 3:] < 0.3
        f, s = 3 * (x[:, 0] > 0.5) * (1 + x[:, 3]) + 2 * x[:, 4] + x[:, 1], 0.5 + 2 * x[:, 3] * (x[:, 2] > 0.3)
    else:
        f = 10 * np.sin(np.pi * x[:, 0] * x[:, 1]) + 20 * (x[:, 2] - 0.5) ** 2 + 10 * x[:, 3] + 5 * x[:, 4]
        s = np.exp(1.5 * x[:, 0] + 0.7 * (x[:, 5] > 0.5) - 0.5) if name == "friedman" else np.ones(rows)
    return x, f + s * rng.normal(size=rows), f, s


def splits(name, folder=None):
    """Training x and y, then held-out x, y, true mean and true SD: three replicates, or five folds of real data."""
    if name in SIMULATED:
        for seed in range(3):
            rng = np.random.default_rng(seed)
            yield *simulated(name, 1500, rng)[:2], *simulated(name, 2000, rng)
        return
    frame = pl.read_csv(Path(folder) / f"{name}.csv", infer_schema_length=None)
    y = frame.drop_in_place("accel" if name == "mcycle" else "price").to_numpy().astype(float)
    x = frame.to_dummies([column.name for column in frame if column.dtype == pl.String]).to_numpy().astype(float)
    fold = np.random.default_rng(0).permutation(len(y)) % 5
    for held in (fold == k for k in range(5)):
        yield x[~held], y[~held], x[held], y[held], None, None


def scores(f, s, y, true_f, true_s):
    """From draws, rows by draws. Real data has no true SD, and its mean is judged against the outcome."""
    density = logsumexp(-(((y[:, None] - f) / s) ** 2) / 2 - np.log(s), axis=1) - np.log(
        f.shape[1] * np.sqrt(2 * np.pi)
    )
    found = {"mean_error": np.sqrt(np.mean((f.mean(1) - (y if true_f is None else true_f)) ** 2))}
    if true_s is not None:
        found["log_sd_error"] = np.sqrt(np.mean(np.log(s.mean(1) / true_s) ** 2))
    return found | {"log_score": density.mean()}


def averaged(fit, name, folder=None):
    found = [scores(*fit(x, y, new), *truth) for x, y, new, *truth in splits(name, folder)]
    return {key: float(np.mean([one[key] for one in found])) for key in found[0]}


def stochtree_draws(x, y, new, burn_in=300, draws=500):
    """Its defaults and warm start, with 40 variance trees and a longer run than its default 100 draws."""
    from stochtree import BARTModel

    model = BARTModel()
    model.sample(
        x,
        y,
        X_test=new,
        num_burnin=burn_in,
        num_mcmc=draws,
        general_params={"random_seed": 0, "sample_sigma2_global": False},
        variance_forest_params={"num_trees": 40},
    )
    return model.y_hat_test, np.sqrt(model.sigma2_x_test)


if __name__ == "__main__":
    print(json.dumps({name: averaged(stochtree_draws, name, sys.argv[1]) for name in SIMULATED + REAL}, indent=1))
