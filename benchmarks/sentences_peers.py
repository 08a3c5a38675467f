"""Times stochtree or bartz for sentences.py, in a Python that has them: NAME FOLDER SWEEPS."""

import sys
import time
from pathlib import Path

import numpy as np

name, folder, sweeps = sys.argv[1], Path(sys.argv[2]), int(sys.argv[3])
x, y, new = np.load(folder / "problem.npz").values()


def stochtree_run(draws):
    from stochtree import BARTModel

    model, start = BARTModel(), time.perf_counter()
    general = {"random_seed": 0, "sample_sigma2_global": False}
    model.sample(x, y, num_gfr=0, num_mcmc=draws, general_params=general, variance_forest_params={"num_trees": 40})
    return time.perf_counter() - start, model


def stochtree():
    """Seconds a sweep, net of setting up, and seconds in all.

    Its warm start is left out. At this size each round costs some forty sweeps, and two rounds gained no accuracy.
    """
    setup, _ = stochtree_run(1)
    whole, model = stochtree_run(sweeps)
    np.save(folder / "stochtree.npy", model.predict(new, terms="y_hat").T)
    return (whole - setup) / (sweeps - 1), whole


def bartz():
    """Seconds a sweep, once compiled and warmed up."""
    import jax
    from bartz import Bart
    from bartz.mcmcstep import step

    state = Bart(x.T, y, num_trees=200, n_burn=0, n_save=1, num_chains=None, printevery=None)._mcmc_state
    keys = jax.random.split(jax.random.key(0), sweeps)
    run = jax.jit(
        lambda state: jax.lax.scan(lambda state, key: (step(key, state), None), state, keys[: sweeps // 2])[0]
    )
    state = jax.block_until_ready(run(state))
    start = time.perf_counter()
    jax.block_until_ready(run(state))
    return ((time.perf_counter() - start) / (sweeps // 2),)


print(*{"stochtree": stochtree, "bartz": bartz}[name]())
