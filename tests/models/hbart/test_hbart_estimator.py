import importlib.util
import tracemalloc
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from scipy import stats
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

from fairweigh import InputError
from fairweigh.models import HBART
from fairweigh.models.archive import read_archive, save_archive

TESTS = Path(__file__).parents[2]
QUICK = {"mean_trees": 30, "variance_trees": 10, "burn": 200, "draws": 40, "thin": 3, "chains": 2}


def cases(n=1500):
    rng = np.random.default_rng(0)
    group, blank = rng.choice(["a", "b", "c"], n), rng.random(n) < 0.2
    x = rng.random(n)
    frame = pl.DataFrame({"x": np.where(blank, np.nan, x), "group": group, "noise": rng.random(n)})
    mean, sd = np.where(blank, -4, 4 * x) + 3 * (group == "b"), np.where(group == "c", 2, 0.5)
    return frame, mean + sd * rng.normal(size=n), mean, sd


@pytest.fixture(scope="module")
def model():
    return HBART(**QUICK).fit(*cases()[:2])


def test_it_recovers_the_mean_and_sd_with_categories_and_blanks(model):
    frame, _, mean, sd = cases()
    assert np.sqrt(np.mean((model.predict(frame) - mean) ** 2)) < 0.25
    assert np.sqrt(np.mean(np.log(model.predict_sd(frame) / sd) ** 2)) < 0.15
    assert model.importance_.sort("mean")["predictor"][0] == "noise"
    assert model.importance_.sort("variance")["predictor"][-1] == "group"


@pytest.mark.parametrize("scale", [1, 10])
@pytest.mark.parametrize("prior", ["adaptive", "paper"])
def test_sd_is_not_variance(scale, prior):
    x = np.arange(4000)[:, None] % 2
    y = scale * (1 + 2 * x[:, 0]) * np.random.default_rng(0).normal(size=4000)
    found = HBART(**QUICK, prior=prior).fit(x, y).predict_sd([[0], [1]])
    np.testing.assert_allclose(found, [scale, 3 * scale], rtol=0.06)


def test_no_variance_trees_give_one_sd():
    frame, y, _, sd = cases()
    found = HBART(**QUICK | {"variance_trees": 0}).fit(frame, y).predict_sd(frame)
    np.testing.assert_allclose(found, np.sqrt(np.mean(sd**2)), rtol=0.06)


def test_summaries_are_those_of_the_draws(model):
    frame, y, *_ = cases()
    f, s = (part.reshape(-1, len(y)) for part in model.predict_draws(frame))
    summary = model.predict_summary(frame)
    np.testing.assert_allclose(summary.to_numpy().T, [f.mean(0), s.mean(0), f.std(0)])
    np.testing.assert_allclose(model.traces_.select("mean", "sd").to_numpy().T, [f.mean(1), s.mean(1)], atol=1e-3)
    assert model.log_score(frame, y) == pytest.approx(np.log(stats.norm.pdf(y, f, s).mean(0)).mean())
    for share, quantile in zip((0.001, 0.9), model.predict_quantiles(frame, (0.001, 0.9)).T, strict=True):
        np.testing.assert_allclose(stats.norm.cdf(quantile, f, s).mean(0), share, rtol=1e-6)
    assert model.diagnostics_["r_hat"].max() < 1.1
    assert model.diagnostics_["ess"].min() > 20


def test_neither_workers_nor_row_order_change_the_draws(model):
    frame, y, *_ = cases()
    again = clone(model).set_params(jobs=2).fit(frame.reverse(), y[::-1])
    assert again.traces_.equals(model.traces_)
    assert not clone(model).set_params(random_state=1).fit(frame, y).traces_.equals(model.traces_)


def test_a_row_is_predicted_the_same_alone_from_pandas_and_after_saving(model, tmp_path):
    import pandas as pd

    frame = cases()[0]
    loaded = HBART.load(model.save(tmp_path / "trees.npz"))
    assert loaded.get_params() == model.get_params() | {"categorical": []}
    assert loaded.predict(frame[700:701])[0] == model.predict(frame)[700]
    assert loaded.predict(pd.DataFrame(frame[:5, ::-1].to_dict(as_series=False))).tolist() == list(
        model.predict(frame[:5])
    )


def test_the_stored_format_still_predicts_the_same(reference):
    found = HBART.load(TESTS / "stored" / "hbart-1.npz").predict_summary(cases()[0][:3])
    np.testing.assert_allclose(found.to_numpy(), reference("hbart_stored"), rtol=1e-4)


def test_codes_can_be_named_as_categories():
    x = np.arange(600)[:, None] % 6
    fitted = HBART(**QUICK, categorical=[0]).fit(x, (x[:, 0] == 3) + np.random.default_rng(0).normal(0, 0.1, 600))
    np.testing.assert_allclose(fitted.predict([[2], [3]]), [0, 1], atol=0.05)
    with pytest.raises(InputError, match="never saw"):
        fitted.predict([[7]])


def test_new_rows_are_read_as_the_training_rows_were():
    frame = pl.DataFrame({"armed": ["yes", "No", "NA"] * 100, "sex": ["Male", "Male", "male", "Female"] * 75})
    y = 5 * (frame["armed"] == "yes").to_numpy() + np.random.default_rng(0).normal(0, 0.1, 300)
    fitted = HBART(**QUICK).fit(frame, y)
    np.testing.assert_allclose(fitted.predict(frame[:3]), [5, 0, 0], atol=0.1)
    assert fitted.predict(frame[2:3])[0] == fitted.predict(frame)[2]


def test_memory_does_not_follow_draws_times_rows():
    x = np.random.default_rng(0).random((40_000, 3))
    fitted = HBART(mean_trees=2, variance_trees=1, burn=0, draws=500, thin=1, chains=1)
    tracemalloc.start()
    fitted.fit(x, x.sum(axis=1)).predict_summary(x)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 40_000 * 500 * 4  # One float32 for each would take this much.


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda x, y: (x, y[:-1]), "one number for each"),
        (lambda x, y: (x, np.where(np.arange(len(y)) == 4, np.nan, y)), "no blanks"),
        (lambda x, y: (x, y * 0), "only one value"),
        (lambda x, y: (np.ones((len(y), 2)), y), "constant"),
        (lambda x, y: (x.with_columns(pl.col("noise").replace(x["noise"][0], np.inf)), y), "noise"),
        (lambda x, y: (x["noise"].to_numpy(), y), "rows by"),
    ],
)
def test_bad_training_data_is_refused(change, message):
    with pytest.raises(InputError, match=message):
        HBART(**QUICK).fit(*change(*cases(100)[:2]))


def test_bad_settings_and_new_rows_are_refused(model):
    frame, y, *_ = cases(100)
    with pytest.raises(InputError, match="draws"):
        HBART(draws=0).fit(frame, y)
    with pytest.raises(NotFittedError):
        HBART().predict(frame)
    with pytest.raises(InputError, match='"z", which the model never saw'):
        model.predict(frame.with_columns(group=pl.lit("z")))
    with pytest.raises(InputError, match="never saw a blank"):
        model.predict(frame.with_columns(noise=np.nan))
    with pytest.raises(InputError, match='no column "x"'):
        model.predict(frame.drop("x"))
    with pytest.raises(InputError, match="between 0 and 1"):
        model.predict_quantiles(frame, 90)


@pytest.mark.parametrize("damage", [lambda s: s + 10_000, lambda s: s[:-1], np.abs, lambda s: s.astype(float)])
def test_damaged_trees_never_reach_the_kernel(model, tmp_path, damage):
    header, arrays = read_archive(model.save(tmp_path / "trees.npz"))
    save_archive(tmp_path / "bad.npz", "hbart", 1, header, {**arrays, "mean_splits": damage(arrays["mean_splits"])})
    with pytest.raises(InputError, match="damaged"):
        HBART.load(tmp_path / "bad.npz")


@pytest.mark.slow
@pytest.mark.parametrize("name", ["square", "friedman", "steps", "constant", "mcycle", "ucarprice"])
def test_it_is_no_worse_than_stochtree(name, reference, real_data):
    spec = importlib.util.spec_from_file_location("problems", TESTS / "reference" / "hbart_problems.py")
    spec.loader.exec_module(problems := importlib.util.module_from_spec(spec))

    def draws(x, y, new):
        return [part.reshape(-1, len(new)).T for part in HBART().fit(x, y).predict_draws(new)]

    ours = problems.averaged(draws, name, real_data(f"textbook/{name}.csv").parent if name in problems.REAL else None)
    print(name, ours)
    for measure, theirs in reference("hbart")[name].items():
        assert ours[measure] >= theirs if measure == "log_score" else ours[measure] <= theirs
