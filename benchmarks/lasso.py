"""The cross-validated lasso path against cv.glmnet, on the same matrix and folds."""

import os
import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from harness import DATA, SMOKE, child, compare, in_r, record, seconds
from scipy import sparse

from fairweigh.models.lasso import cross_validate

GLMNET = """
suppressMessages({{library(glmnet); library(Matrix)}})
read <- function(name, what, n) readBin(file.path("{folder}", name), what, n)
x <- sparseMatrix(i = read("i", "integer", {filled}), j = read("j", "integer", {filled}),
                  x = read("x", "double", {filled}), dims = c({rows}, {columns}), index1 = FALSE)
if ({dense}) x <- as.matrix(x)
y <- read("y", "integer", {rows}); folds <- read("folds", "integer", {rows}) + 1
took <- system.time(fit <- cv.glmnet(x, y, family = "binomial", foldid = folds, type.measure = "auc"))
cat(took[["elapsed"]], max(fit$cvm), length(fit$lambda), "\\n")
"""


def federal(rows):
    """Dummy columns and interactions of the legally irrelevant factors, and a long sentence for its range."""
    cases = pl.read_csv(DATA / "ussc_fy24.csv", infer_schema_length=None).drop_nulls(["AGE", "XMINSOR"])
    months = pl.col("SENTTOT").fill_null(0)
    cases = cases.with_columns(long=months > months.quantile(0.87).over("XMINSOR"))
    cases = cases.sample(rows, seed=1, with_replacement=rows > len(cases))

    def dummies(name):
        return cases[name].fill_null(-1).to_dummies(drop_first=True).to_numpy().astype(np.float32)

    race, sex = dummies("NEWRACE"), cases["MONSEX"].fill_null(0).to_numpy()[:, None]
    age = cases["AGE"].to_numpy()[:, None]
    if rows > 61_678:  # Resampled rows would merge, which would flatter us.
        age = age + np.random.default_rng(1).random((rows, 1))
    blocks = [age, sex, race, race * sex, race * age, *map(dummies, ["NEWEDUC", "CITIZEN", "PRESENT", "DISTRICT"])]
    x = sparse.hstack([sparse.csr_array(block, dtype=float) for block in blocks], format="csr")
    return x, cases["long"].to_numpy().astype(int)


def correlated(rows, columns=60):
    """Simulated dense, correlated columns with no repeated rows."""
    rng = np.random.default_rng(2)
    x = rng.normal(size=(rows, columns)) + rng.normal(size=(rows, 1))
    return x, (rng.logistic(size=rows) < x[:, :10] @ rng.normal(0, 0.4, 10) - 1).astype(int)


def against_glmnet(name, x, y):
    folds = np.random.default_rng(3).permutation(len(y)) % 10
    choice = cross_validate(x, y, folds)
    ours = seconds(lambda: cross_validate(x, y, folds), repeats=2)
    cells = sparse.coo_array(x)
    with tempfile.TemporaryDirectory() as folder:
        for file, values in {"i": cells.row, "j": cells.col, "y": y, "folds": folds}.items():
            values.astype(np.int32).tofile(Path(folder, file))
        cells.data.tofile(Path(folder, "x"))
        shape = {"rows": x.shape[0], "columns": x.shape[1], "dense": str(not sparse.issparse(x)).upper()}
        theirs, auc, steps = in_r(GLMNET.format(folder=folder, filled=cells.nnz, **shape))
    compare(f"Lasso, 10 folds by AUC, {name}, {x.shape[0]:,} x {x.shape[1]}", ours, "cv.glmnet", theirs, 2)
    record(
        "Best AUC and penalties fitted",
        f"{choice.scores.max():.5f} and {len(choice.scores)} (cv.glmnet {auc:.5f} and {steps:.0f})",
    )


def alone(rows):
    x, y = federal(rows)
    cross_validate(x, y, np.arange(rows) % 10)


def main():
    rows = 2_000 if SMOKE else 48_739
    against_glmnet("federal sentences, sparse", *federal(rows))
    against_glmnet("simulated, dense", *correlated(rows // 2))
    for size in (rows, rows * 10):
        wall, memory = child(sys.executable, __file__, "--alone", size)
        record(f"Lasso, {size:,} federal rows, whole process", f"{wall:.1f} s, {memory:,.0f} MB")
    warm, _ = child(sys.executable, __file__, "--alone", 2_000)
    with tempfile.TemporaryDirectory() as empty:
        os.environ["NUMBA_CACHE_DIR"] = empty
        record("Lasso, first-run compile time", f"{child(sys.executable, __file__, '--alone', 2_000)[0] - warm:.1f} s")


if __name__ == "__main__":
    alone(int(sys.argv[-1])) if "--alone" in sys.argv else main()
