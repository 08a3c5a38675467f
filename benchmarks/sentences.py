"""HBART against stochtree, bartz and dbarts, and the whole federal study. The lasso is in lasso.py."""

import os
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl
from harness import DATA, FAIRWEIGH, PEER_PYTHON, SMOKE, child, compare, in_r, peer, record, seconds

import fairweigh as fw
from fairweigh.data.simulate.sentences import OPTIONS, simulate_sentences
from fairweigh.models.hbart.chain import Chain, Plan
from fairweigh.models.hbart.posterior import collapse
from fairweigh.models.hbart.rules import Predictor, Rules
from fairweigh.stats.mcmc import effective_size

ROWS, COLUMNS, HELD = (1000, 77, 200) if SMOKE else (45_000, 77, 1000)
PEER_SWEEPS = 12 if SMOKE else 120
PEERS = Path(__file__).with_name("sentences_peers.py")


def sentencing_like(rows, rng):
    """A few scales and counts, and many uncommon flags, as in the paper's 77 columns. No two rows are equal."""
    x = (rng.random((rows, COLUMNS)) < np.geomspace(0.4, 0.005, COLUMNS)).astype(float)
    x[:, 0], x[:, 1], x[:, 2:4] = rng.integers(1, 44, rows), rng.integers(1, 7, rows), rng.random((rows, 2))
    x[:, 4:12] = rng.poisson(np.linspace(0.5, 4, 8), (rows, 8))
    mean = 0.15 * x[:, 0] ** 2 * (0.7 + 0.1 * x[:, 1]) * (1 - 0.3 * x[:, 12]) + 20 * x[:, 2] + 2 * x[:, 8]
    mean += x[:, 20:40:4] @ [12, -8, 24, 6, 60]
    return x, mean, 3 + 0.2 * np.abs(mean)


def smooth(rows, rng):
    """Friedman's function with all columns continuous: nothing is sparse."""
    x = rng.random((rows, COLUMNS))
    mean = 10 * np.sin(np.pi * x[:, 0] * x[:, 1]) + 20 * (x[:, 2] - 0.5) ** 2 + 10 * x[:, 3] + 5 * x[:, 4]
    return x, mean, np.exp(1.5 * x[:, 0] - 0.5)


def problem(make, rows):
    rng = np.random.default_rng(0)
    x, mean, sd = make(rows + HELD, rng)
    return x[:rows], (mean + sd * rng.normal(size=len(sd)))[:rows], x[rows:], mean[rows:]


def our_sweep(x, y, warm, timed):
    """Seconds a sweep once the trees have grown, with the priors' updates included."""
    frame = pl.DataFrame(x)
    rules = Rules([Predictor.learn(column, 100) for column in frame])
    data = collapse(rules, rules.codes(frame), y)
    assert len(data.count) == len(y)
    chain = Chain(data, Plan(burn=0, draws=1, thin=1), np.random.SeedSequence(0))

    def run(sweeps):
        for _ in range(sweeps // 2):
            chain.sweep(), chain.sweep(), chain.learn_priors()

    run(warm)
    return seconds(lambda: run(timed)) / timed


def worth(f):
    """The median effective size of f(x) over held-out rows, from draws by rows."""
    return float(np.median(effective_size(f[None, :, :100])))


def against_peers(folder):
    x, y, new, truth = problem(sentencing_like, ROWS)
    np.savez(folder / "problem.npz", x=x, y=y, new=new)
    np.column_stack([y, x]).T.tofile(folder / "problem.bin")
    ours, size = our_sweep(x, y, 20 if SMOKE else 400, 10 if SMOKE else 100), f"{ROWS:,} x {COLUMNS}"
    sweep, whole = peer(PEER_PYTHON, PEERS, "stochtree", folder, PEER_SWEEPS)
    compare(f"HBART sweep, {size}, 200 + 40 trees (peer: {PEER_SWEEPS} sweeps)", ours, "stochtree", sweep, 50)
    compare(
        "The same", ours, "bartz (constant variance)", peer(PEER_PYTHON, PEERS, "bartz", folder, PEER_SWEEPS)[0], 10
    )
    (dbarts,) = in_r(f"""
        d <- matrix(readBin("{folder}/problem.bin", "double", {ROWS * (COLUMNS + 1)}), {ROWS})
        control <- dbarts::dbartsControl(n.trees = 200L, n.chains = 1L, n.threads = 1L, keepTrainingFits = FALSE)
        sampler <- dbarts::dbarts(d[, -1], d[, 1], control = control)
        invisible(sampler$run({PEER_SWEEPS // 2}L, 1L))
        cat(system.time(sampler$run({PEER_SWEEPS // 2 - 1}L, 1L))[["elapsed"]] / {PEER_SWEEPS // 2})""")
    compare("The same", ours, "dbarts (constant variance)", dbarts, 10)
    record("HBART sweep, all columns continuous", f"{1e3 * our_sweep(*problem(smooth, ROWS)[:2], 200, 50):.2f} ms")

    draws = np.load(folder / "stochtree.npy")
    theirs = np.sqrt(np.mean((draws[len(draws) // 2 :].mean(axis=0) - truth) ** 2))
    for sweeps in (20, 40, 80, 160, 320, 640):
        start = time.perf_counter()
        model = fw.models.HBART(burn=sweeps // 2, draws=10, thin=sweeps // 20, chains=1).fit(x, y)
        error, taken = np.sqrt(np.mean((model.predict(new) - truth) ** 2)), time.perf_counter() - start
        if error <= theirs:
            break
    reached = f"error {error:.2f} after {sweeps} sweeps, against {theirs:.2f} after {PEER_SWEEPS}, no warm start"
    compare(f"Time to equal accuracy ({reached})", taken if error <= theirs else np.inf, "stochtree", whole, 1)
    # Runs this short give upper bounds on both sides, so both keep the same number of draws.
    kept, thin = len(draws), 2 if SMOKE else 20
    f = fw.models.HBART(burn=20 * thin, draws=kept, thin=thin, chains=1).fit(x, y).predict_draws(new)[0][0]
    work = f"Seconds per effective draw of f(x), median of 100 rows ({kept} draws; ours {thin} sweeps apart)"
    compare(work, kept * thin * ours / worth(f), "stochtree", kept * sweep / worth(draws), 1)
    record(
        "Effective draws a second",
        f"{worth(f) / (kept * thin * ours):.2f}; stochtree {worth(draws) / (kept * sweep):.2f}",
    )
    return sweep


def whole_study(folder, sweep):
    data, flags, options = DATA / "ussc_fy24.csv", [], {}
    if SMOKE:
        pl.read_csv(data, infer_schema_length=None).head(1500).write_csv(data := folder / "few.csv")
        flags, options = ["--sweeps", 40], {"sweeps": 40}
    taken = seconds(lambda: fw.sentences(data, **options).save(folder / "report.html"), repeats=1)
    compare("Federal study and report, Python", taken, "500 stochtree sweeps", 500 * sweep, 1)
    outputs = ["--out", folder / "report.html", "--save-model", folder / "model.npz"]
    taken, memory = child(FAIRWEIGH, "sentences", data, *flags, *outputs)
    compare(f"The same, command line ({memory:,.0f} MB)", taken, "500 stochtree sweeps", 500 * sweep, 1)
    facts = ["XMINSOR=57", "XMAXSOR=71", "OFFGUIDE=13", "CRIMPTS=4", "CRIMHIST=1", "WEAPON=0", "sentence=96"]
    record("One client's sheet, command line", f"{child(FAIRWEIGH, 'case', folder / 'model.npz', *facts)[0]:.2f} s")


def ten_times(folder):
    rows = 3000 if SMOKE else 600_000
    simulate_sentences(rows).write_parquet(folder / "large.parquet")
    code = f"fw.sentences(r'{folder}/large.parquet', **{OPTIONS!r}, alphas=(), sweeps={40 if SMOKE else 1000})"
    taken, memory = child(sys.executable, "-c", f"import fairweigh as fw; {code}")
    record(f"Simulated study, {rows:,} rows, half the sweeps, one alpha", f"{taken:.1f} s, {memory:,.0f} MB")
    record(
        f"HBART sweep, {10 * ROWS:,} x {COLUMNS}",
        f"{1e3 * our_sweep(*problem(sentencing_like, 10 * ROWS)[:2], 60, 10):.1f} ms",
    )


def compile_time(folder):
    fit = "import numpy as np, fairweigh as fw; x = np.eye(9);"
    fit += "fw.models.HBART(burn=0, draws=1).fit(x, x[0]).predict(x)"
    os.environ["NUMBA_CACHE_DIR"] = str(folder / "cache")
    cold, warm = (child(sys.executable, "-c", fit)[0] for _ in range(2))
    record("HBART, compiling on first use", f"{cold - warm:.1f} s")


if __name__ == "__main__":
    # Compiles the trees and the lasso, whose cost is given apart.
    fw.sentences(simulate_sentences(400), **OPTIONS, sweeps=40, alphas=())
    with tempfile.TemporaryDirectory() as scratch:
        whole_study(Path(scratch), against_peers(Path(scratch)))
        ten_times(Path(scratch))
        compile_time(Path(scratch))
