import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from scipy.special import log_ndtr, ndtr, ndtri
from sklearn.base import clone

from fairweigh.data.simulate import releases
from fairweigh.errors import InputError
from fairweigh.models import RandomProbit
from fairweigh.models.archive import read_archive, save_archive
from fairweigh.models.probit.draws import Draws
from fairweigh.models.probit.prediction import Histories, predict

STORED = Path(__file__).parents[2] / "stored"


@pytest.fixture(scope="module")
def cases():
    return releases.simulate_releases(20_000)


@pytest.fixture(scope="module")
def model(cases):
    return RandomProbit(draws=1000).fit(cases.select("age", "sex", "fta_warrant"), cases["fta"], cases["person"])


def new_people(index, tau):
    rows = np.array(index, np.float32)[:, None]
    return predict(Draws(np.ones((64, 1)), np.full(64, tau)), rows, Histories.none(rows))


def test_a_new_persons_effect_is_averaged_over_not_set_to_zero():
    risks = new_people([-1], 1.0)
    assert risks.mean[0] == pytest.approx(0.2398, abs=1e-4)
    assert risks.quantile(0.5)[0] == pytest.approx(0.1587, abs=1e-4)
    assert risks.interval(0.95).high[0] == pytest.approx(ndtr(-1 + 1.96), abs=5e-4)
    assert risks.above([0, 0.25, 1])[0] == pytest.approx([1, ndtr(-1 - ndtri(0.25)), 0], abs=5e-4)


def test_the_chance_that_one_risk_exceeds_another():
    first, second = new_people([-1, -1, 2], 0.45), new_people([-0.5, -1, -2], 0.45)
    assert first.exceeds(second) == pytest.approx(ndtr(np.array([-0.5, 0, 4]) / (0.45 * np.sqrt(2))), abs=1e-3)


@pytest.mark.parametrize(("events", "others", "tau"), [(1, 0, 0.45), (0, 8, 2.5), (30, 170, 0.45), (400, 0, 1.0)])
def test_a_known_persons_risk_matches_a_fine_grid(events, others, tau):
    seen, effects = events + others, np.linspace(-15, 15, 60_001)
    logs = events * log_ndtr(effects - 0.8) + others * log_ndtr(0.8 - effects) - (effects / tau) ** 2 / 2
    masses = np.exp(logs - logs.max()) / np.exp(logs - logs.max()).sum()
    rows = np.ones((seen, 1), np.float32)
    history = Histories(rows, np.arange(seen) < events, np.array([0]), np.array([seen]))
    found = predict(Draws(np.full((64, 1), -0.8), np.full(64, tau)), rows[:1], history).interval(0.95).row()
    low, high = ndtr(np.interp([0.025, 0.975], masses.cumsum(), effects) - 0.8)
    assert list(found.values()) == pytest.approx([masses @ ndtr(effects - 0.8), low, high], abs=1e-3)


@pytest.mark.parametrize(
    ("effects", "people"),
    [("normal", 40), ("normal", 4000), ("mixture", 4000), pytest.param("mixture", 40, marks=pytest.mark.slow)],
)
def test_prediction_matches_the_average_over_every_draw(simulate, effects, people):
    x, y, person = simulate(people, 4, 0.6)
    fitted = RandomProbit(effects=effects, draws=2000 if effects == "normal" else 200).fit(x, y, person)
    draws, values = fitted.fitted_.draws, fitted.draws_.to_numpy()
    grid = np.linspace(-6, 6, 601)
    atoms, weights = (
        (values[:, 1:2] * grid, np.exp(-(grid**2) / 2)) if effects == "normal" else (draws.atoms, draws.weights)
    )
    risk = ndtr((values[:, :1] + values[:, 2:] @ x[:3].T).T[:, :, None] + atoms)
    masses = weights * risk[1] * (1 - risk[2])
    masses /= masses.sum(axis=1, keepdims=True) * len(values)
    found = fitted.predict_risk(x[:1], history=(x[1:3], [1, 0]))
    assert found.mean[0] == pytest.approx((masses * risk[0]).sum(), abs=2e-3)
    assert found.above(0.3)[0] == pytest.approx(masses[risk[0] > 0.3].sum(), abs=0.01)


def test_simulated_parameters_are_recovered_and_intervals_hold_the_true_risk():
    cases = releases.simulate_releases(45_000)
    x, y, person = cases.select(releases.PREDICTORS), cases["fta"], cases["person"]
    fitted = RandomProbit().fit(x, y, person)
    summary = fitted.summary()
    assert summary["term"].to_list() == ["intercept", "tau", *releases.PREDICTORS]
    truth = pl.Series([releases.INTERCEPT, releases.TAU, *releases.SLOPES.values()])
    assert ((summary["estimate"] - truth).abs() < 3.3 * summary["sd"]).all()
    limits = fitted.predict_risk(x[::2], person=person[::2], history=(x, y, person)).interval()
    true_p = cases["true_p"].to_numpy()[::2]
    assert 0.94 < ((limits.low < true_p) & (true_p < limits.high)).mean() < 0.96


@pytest.mark.slow
def test_intervals_hold_the_true_risk_on_average_over_data_sets():
    coverages, taus = [], []
    for seed in range(20):
        cases = releases.simulate_releases(45_000, seed=seed)
        x, y, person = cases.select(releases.PREDICTORS), cases["fta"], cases["person"]
        fitted = RandomProbit(draws=1000).fit(x, y, person)
        limits = fitted.predict_risk(x[::9], person=person[::9], history=(x, y, person)).interval()
        coverages.append(cases["true_p"][::9].is_between(pl.Series(limits.low), pl.Series(limits.high)).mean())
        taus.append(fitted.tau_)
    print("coverage", np.mean(coverages), np.std(coverages), "tau", np.mean(taus), np.std(taus))
    assert 0.94 < np.mean(coverages) < 0.96
    assert np.mean(taus) == pytest.approx(releases.TAU, abs=3 * np.std(taus) / np.sqrt(20))


def test_prediction_does_not_depend_on_the_batch_or_the_process(cases, model, tmp_path):
    place = cases["sex"].index_of("Female")
    alone, batch = model.predict_risk(cases[place]), model.predict_risk(cases[:500])
    assert np.array_equal(alone.probits[0], batch.probits[place])
    assert alone.mean[0] == batch.mean[place] == model.predict_proba(cases[place])[0, 1]
    model.save(tmp_path / "model.npz")
    row = cases[place].select("age", "sex", "fta_warrant").to_dict(as_series=False)
    code = f"import sys, fairweigh.models as m; print(m.RandomProbit.load(sys.argv[1]).predict_proba({row})[0, 1])"
    printed = subprocess.run([sys.executable, "-c", code, tmp_path / "model.npz"], capture_output=True, check=True)
    assert float(printed.stdout) == alone.mean[0]


def test_histories_go_to_the_right_people(cases, model):
    x, past = cases[[0, 0, 0]], (cases[[0, 0, 0]], [1, 0, 1], ["007", "7", "007"])
    twice, once, new = model.predict_proba(x, person=["007", "7", "new"], history=past)[:, 1]
    assert once < new < twice
    assert new == model.predict_proba(cases[0])[0, 1]
    assert twice == model.predict_proba(cases[0], history=(cases[[0, 0]], ["yes", "yes"]))[0, 1]


def test_row_order_and_pandas_change_nothing(cases, model):
    import pandas as pd

    frame = pd.DataFrame(cases.sample(fraction=1, shuffle=True, seed=1).to_dict(as_series=False))
    again = clone(model).fit(frame[["age", "sex", "fta_warrant"]], frame["fta"], frame["person"])
    assert again.draws_.equals(model.draws_)


def test_slopes_are_on_the_predictors_own_scale(simulate):
    x, y, person = simulate(1500, 4, 0.5)
    plain, moved = (RandomProbit(draws=2000).fit(one, y, person) for one in (x, x * [10, 1] + [1e6, 0]))
    assert moved.coef_ == pytest.approx(plain.coef_ / [10, 1], rel=0.02)
    assert moved.predict_proba([[1e6 + 300, 1]]) == pytest.approx(plain.predict_proba([[30, 1]]), abs=2e-3)


def test_tau_must_be_stated_when_nobody_appears_twice(simulate):
    x, y, person = simulate(3000, 1, 0.45)
    with pytest.raises(InputError, match=r"Nobody appears twice.*tau=0\.45"):
        RandomProbit().fit(x, y, person)
    none, wide = (RandomProbit(tau=tau).fit(x, y) for tau in (0, 1))
    assert wide.coef_ == pytest.approx(none.coef_ * np.sqrt(2), rel=0.02)
    assert wide.summary().row(1) == ("tau", 1, None, None, None, None, None)


def test_one_row_cannot_make_a_risk_certain_by_default(simulate):
    x, y, person = simulate(300, 3, 0.45)
    x[:, 1] = np.arange(len(y)) == y.argmax()
    with pytest.warns(UserWarning, match="Only one outcome"):
        assert RandomProbit(priors="paper", draws=1000).fit(x, y, person).predict_proba([[30, 1]])[0, 1] > 0.95
    limits = RandomProbit(draws=1000).fit(x, y, person).predict_risk([[30, 1]]).interval().row()
    assert limits["low"] < 0.15 < 0.8 < limits["high"]


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda m, c: m.predict(c[:1].with_columns(sex=pl.lit("z"))), "never saw"),
        (lambda m, c: m.predict(c[:1].with_columns(age=np.nan)), "blank or infinite"),
        (lambda m, c: m.predict(c[:1].with_columns(age=1e12)), "far beyond"),
        (lambda m, c: m.predict(c[:1].drop("age")), '"age" is missing'),
        (lambda m, c: m.predict(c[:1], person=[1]), "keeps no histories"),
        (lambda m, c: m.predict_risk(c[:1]).above(25), "between 0 and 1"),
        (lambda m, c: clone(m).fit(c.select("age"), c["category"], c["person"]), "two values"),
        (lambda m, c: clone(m).fit(c.select("age"), c["fta"] * 0, c["person"]), "nothing to learn"),
        (lambda m, c: clone(m).fit(c.select("age"), c["fta"][1:], c["person"]), "19,999 values"),
        (lambda m, c: clone(m).fit(c.select("age"), c["fta"], c["person"] * 0), "past the limit"),
        (lambda m, c: clone(m).fit(c.select("age", k=1), c["fta"], c["person"]), '"k" is the same'),
        (lambda m, c: RandomProbit(effects="mixture", tau=1).fit(c.select("age"), c["fta"]), "stated tau"),
    ],
)
def test_bad_input_is_refused(cases, model, misuse, message):
    with pytest.raises(InputError, match=message):
        misuse(model, cases)


def test_a_saved_model_holds_only_draws_and_a_damaged_one_is_refused(model, tmp_path):
    header, arrays = read_archive(model.save(tmp_path / "model.npz"))
    assert set(arrays) == {"center", "scale", "coefficients", "tau"}
    save_archive(tmp_path / "bad.npz", header["kind"], 1, header, {**arrays, "tau": arrays["tau"][:8]})
    with pytest.raises(InputError, match="damaged"):
        RandomProbit.load(tmp_path / "bad.npz")


def test_a_model_stored_in_format_1_gives_the_same_answers():
    frozen = json.loads((STORED / "random-probit-1.json").read_text())
    risks = RandomProbit.load(STORED / "random-probit-1.npz").predict_risk(frozen["X"], history=(frozen["X"], [1]))
    assert risks.interval().row() == pytest.approx(frozen["risk"], abs=1e-4)
