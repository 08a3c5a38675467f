import numpy as np
from scipy.special import expit
from sklearn.ensemble import RandomForestClassifier

from fairweigh.models.forest import forest_risks


def test_as_close_to_the_truth_as_scikit_learn():
    rng = np.random.default_rng(0)
    x = np.column_stack([rng.normal(size=(4000, 4)), rng.random((4000, 5)) < 0.3])
    truth = expit(x[:, 0] * (2 * x[:, 4] - 1) + np.abs(x[:, 1]) + x[:, 5] - 1.5)
    y = (rng.random(4000) < truth).astype(float)
    ours = forest_risks(x[:3000], np.ones(3000), y[:3000], x[3000:], seed=0)
    # Its leaf size counts distinct rows, of which a bootstrap holds 63%.
    peer = RandomForestClassifier(100, min_samples_leaf=13, random_state=0).fit(x[:3000], y[:3000])
    theirs = peer.predict_proba(x[3000:])[:, 1]
    assert np.corrcoef(ours, theirs)[0, 1] > 0.98
    assert np.abs(ours - truth[3000:]).mean() < 1.05 * np.abs(theirs - truth[3000:]).mean()


def test_large_profiles_get_their_own_rates():
    x = np.array([[0, 0], [0, 1], [1, 0], [1, 1.0]])
    risks = forest_risks(x, np.full(4, 1e4), np.array([1000, 7000, 6000, 0.0]), x, seed=0)
    np.testing.assert_allclose(risks, [0.1, 0.7, 0.6, 0], atol=0.003)


def test_too_few_people_to_split_gives_one_risk():
    x = np.arange(20.0)[:, None]
    risks = forest_risks(x, np.ones(20), (x[:, 0] > 14) * 1.0, x, seed=0, leaf=30)
    assert np.ptp(risks) == 0
    assert abs(risks[0] - 0.25) < 0.04


def test_the_seed_decides_the_answer():
    rng = np.random.default_rng(1)
    x, y = rng.normal(size=(300, 3)), (rng.random(300) < 0.4) * 1.0
    first, again, other = (forest_risks(x, np.ones(300), y, x, seed=seed) for seed in (1, 1, 2))
    assert (first == again).all()
    assert (first != other).any()


def test_a_risk_does_not_depend_on_the_batch():
    rng = np.random.default_rng(2)
    x, y = rng.normal(size=(300, 3)), (rng.random(300) < 0.4) * 1.0
    assert forest_risks(x, np.ones(300), y, x[7:8], seed=0)[0] == forest_risks(x, np.ones(300), y, x, seed=0)[7]
