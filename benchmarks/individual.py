"""RandomProbit against the paper's Gibbs samplers and glmmTMB, and the whole study with its report.

Gibbs needs hours at 450,000 rows. Its cost is the time of a sweep there, times the sweeps that an effective draw takes
on 45,000 rows. It is not charged for burn-in or setup, and ours is timed from the frame to the finished fit.
"""

import os
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl
from harness import DATA, FAIRWEIGH, SMOKE, child, compare, in_r, record, seconds

import fairweigh as fw
from fairweigh.data.design import Design
from fairweigh.data.rows import codes_of
from fairweigh.data.simulate.releases import PREDICTORS, simulate_releases
from fairweigh.models.probit import gibbs, mixture
from fairweigh.models.probit.fitted import Scaling
from fairweigh.models.probit.panel import Panel
from fairweigh.stats.mcmc import effective_size

STUDY = {"outcome": "fta", "person": "person", "date": "date", "holdout_from": "2018-01-01"}
RISKS = slice(-4, None)  # The predicted risks among the quantities that the mixture watches.


def timed_fit(frame, predictors=PREDICTORS, outcome="fta", person="person", **settings):
    start = time.perf_counter()
    model = fw.models.RandomProbit(**settings).fit(frame.select(predictors), frame[outcome], frame[person])
    return time.perf_counter() - start, model


def seconds_a_draw(frame, predictors=PREDICTORS, repeats=2, **settings):
    """Start to finish, for each effective draw of the worst parameter, or for the mixture the worst predicted risk."""
    elapsed, model = min((timed_fit(frame, predictors, **settings) for _ in range(repeats)), key=lambda one: one[0])
    if settings.get("effects") != "mixture":
        return elapsed / model.summary()["ess"].min()
    risks = mixture.watched(model.fitted_.draws)[:, RISKS]
    return elapsed / effective_size(risks.reshape(model.diagnostics_.chains, -1, 4)).min()


def gibbs_chain(frame, effects, predictors=PREDICTORS):
    scaling, rng = Scaling.learn(Design.learn(frame, predictors), frame), np.random.default_rng(0)
    panel = Panel.arrange(scaling(frame), frame["fta"].to_numpy() > 0, codes_of(frame["person"]))
    return gibbs.NormalGibbs(panel, rng) if effects == "normal" else gibbs.MixtureGibbs(panel, rng, 30)


def sweeps_a_draw(frame, effects, sweeps):
    chain = gibbs_chain(frame, effects)
    states = gibbs.run(chain.sweep, burn=sweeps // 10, draws=sweeps)
    watched = states if effects == "normal" else mixture.watched(chain.draws(states))[:, RISKS]
    live = None if effects == "normal" else (chain.atoms, chain.weights)
    return sweeps / effective_size(watched[None]).min(), live


def seconds_a_sweep(frame, effects, predictors=PREDICTORS, start=None):
    chain = gibbs_chain(frame, effects, predictors)
    if start:  # A settled mixture has fewer live components, and so quicker sweeps.
        chain.atoms, chain.weights = start
    return seconds(chain.sweep, repeats=8)


def against_gibbs(small, large):
    rows = f"{large.height:,} rows"
    sweeps, _ = sweeps_a_draw(small, "normal", 200 if SMOKE else 5000)
    peer = f"Gibbs ({sweeps:.0f} sweeps a draw, measured on {small.height:,} rows)"
    compare(f"An effective draw, {rows}", seconds_a_draw(large), peer, sweeps * seconds_a_sweep(large, "normal"), 1000)
    measured = large.with_columns(income=np.random.default_rng(0).lognormal(size=large.height))
    predictors = (*PREDICTORS, "income")
    theirs = sweeps * seconds_a_sweep(measured, "normal", predictors)
    compare("The same, with a continuous predictor", seconds_a_draw(measured, predictors), peer, theirs, 100)
    sweeps, start = sweeps_a_draw(small, "mixture", 200 if SMOKE else 1000)
    peer = f"Gibbs ({sweeps:.0f} sweeps a draw, measured on {small.height:,} rows)"
    ours = seconds_a_draw(large, repeats=1, effects="mixture", draws=100 if SMOKE else None)
    theirs = sweeps * seconds_a_sweep(large, "mixture", start=start)
    compare(f"An effective draw of the mixture's predicted risks, {rows}", ours, peer, theirs, 20)


def glmm_tmb(frame, folder):
    frame.write_csv(folder / "peer.csv")
    return in_r(
        f"suppressMessages(library(glmmTMB)); d <- read.csv('{folder / 'peer.csv'}');"
        f"t <- system.time(glmmTMB(fta ~ {' + '.join(PREDICTORS)} + (1 | person), d, binomial('probit')));"
        "cat(t[['elapsed']])"
    )[0]


def command(frame, folder):
    frame.write_parquet(folder / "cases.parquet")
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in STUDY.items()]
    flags += [f"--predictors={name}" for name in PREDICTORS]
    return child(FAIRWEIGH, "individual", folder / "cases.parquet", *flags, "--out", folder / "report.html")


def untuned():
    years = pl.read_parquet(DATA / "nlsy97_arrests.parquet")[: 5000 if SMOKE else None]
    inputs = {
        "NLSY97 arrests, long histories": (years, ("age", "sex", "race_ethnicity"), "arrested", "person_id"),
        "tau 0, where the posterior is far from normal": (simulate_releases(2000 if SMOKE else 45_000, tau=0),),
    }
    for name, arguments in inputs.items():
        elapsed, model = timed_fit(*arguments)
        record(f"Fit, {name}, {arguments[0].height:,} rows", f"{elapsed:.2g} s, ESS {model.diagnostics_.ess:,.0f}")


def cold_compile(folder):
    code = (
        "import fairweigh as fw; from fairweigh.data.simulate.releases import simulate_releases as s; d = s(300);"
        "fw.models.RandomProbit().fit(d[['age']], d['fta'], d['person']).predict_risk(d[['age']]).above(0.25)"
    )
    warm = child(sys.executable, "-c", code)[0]
    os.environ["NUMBA_CACHE_DIR"] = str(folder / "cache")
    record("Compiling the normal model, once per install", f"{child(sys.executable, '-c', code)[0] - warm:.1f} s")


def main(folder):
    small, large = (pl.read_parquet(DATA / f"simulated_releases_{size}.parquet") for size in ("45k", "450k"))
    if SMOKE:
        small, large = small[:1500], large[:15_000]
    timed_fit(small)
    timed_fit(small[:3000], PREDICTORS[:2], effects="mixture", draws=100)  # Loads the compiled code.
    against_gibbs(small, large)
    theirs, peer = glmm_tmb(small, folder), f"glmmTMB (point estimate, {small.height:,} rows)"
    compare(f"The whole posterior, {small.height:,} rows", seconds(lambda: timed_fit(small)), peer, theirs, 50)
    if not SMOKE:
        study = seconds(lambda: fw.individual(small, predictors=PREDICTORS, **STUDY).save(folder / "a.html"), 1)
        record(f"Study and report in Python, {small.height:,} rows", f"{study:.1f} s")
    elapsed, memory = command(large, folder)
    compare(f"Study with both distributions and report, command line, {large.height:,} rows", elapsed, peer, theirs, 1)
    record("Its peak memory (the limit is 2,000 MB)", f"{memory:,.0f} MB")
    untuned()
    if not SMOKE:
        cold_compile(folder)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))
