import numpy as np
import pytest
from scipy import stats

from fairweigh.models.hbart.rules import Predictor
from fairweigh.studies.sentences.like_cases import Forecast, LikeCases
from fairweigh.studies.sentences.stage_one import UsualSentences
from fairweigh.studies.sentences.strata import Strata


def learned(expected, sd, sentence):
    forecast = Forecast(np.zeros(len(sentence), int), *np.broadcast_arrays(expected, sd, sentence)[:2])
    return forecast, LikeCases.learn(forecast, sentence, np.random.default_rng(0))


def test_a_threshold_lands_exactly_on_a_heap_whatever_the_noise_in_the_forecast():
    sentence = np.repeat([0, 6, 12.03, 14, 30], [200, 300, 300, 160, 40])
    forecast, like = learned(9 + np.random.default_rng(0).normal(0, 0.03, 1000), 6.7, sentence)
    assert set(like.quantile(forecast, 0.9)) == {14}
    assert set(like.quantile(forecast, 0.7)) == {12.03}
    heap = np.full(1000, 14.0)
    assert like.share_above(forecast, heap).mean() == pytest.approx(0.04, abs=0.003)
    assert like.share_above(forecast, heap, or_equal=True).mean() == pytest.approx(0.2, abs=0.003)


def test_skewed_quantiles_follow_each_case_within_a_mixed_stratum():
    rng = np.random.default_rng(0)
    scale, shape = rng.uniform(20, 60, 20_000), stats.lognorm(0.5)
    forecast, like = learned(scale * shape.mean(), scale * shape.std(), scale * shape.rvs(20_000, rng))
    over = shape.sf(like.quantile(forecast, 0.9) / scale)
    for part in (scale < 30, (scale >= 30) & (scale < 50), scale >= 50):
        assert over[part].mean() == pytest.approx(0.1, abs=0.015)


def test_a_case_beyond_its_stratum_gets_a_threshold_beyond_it():
    _, like = learned(10.0, 2.0, np.random.default_rng(0).normal(10, 2, 500))
    assert like.quantile(Forecast(np.array([0]), np.array([100.0]), np.array([10.0])), 0.9)[0] > 105


def test_the_usual_sentence_needs_five_twins():
    codes = np.repeat([[1, 0], [1, 1]], [5, 4], axis=0).astype(np.uint16)
    usual = UsualSentences.learn(codes, np.array([120, 120, 24, 120, 200, 60, 60, 60, 60.0]))
    assert usual.of(np.array([[1, 1], [1, 0], [0, 0]], np.uint16)).tolist() == [0, 120, 0]


def test_strata_part_unlike_cases_and_keep_their_size():
    codes = np.column_stack([np.arange(900) % 3, np.arange(900) // 450]).astype(np.uint16)
    predictors = [Predictor(name="kind", levels=("a", "b", "c")), Predictor(name="size", cuts=(0.5,))]
    expected = 50.0 * (codes[:, 0] == 1) + 10 * codes[:, 1]
    stratum = Strata.learn(predictors, codes, expected, np.full(900, 5.0), 250).of(codes)
    assert np.bincount(stratum).tolist() == [300, 300, 300]
    assert sorted(sorted(set(expected[stratum == one])) for one in range(3)) == [[0], [10], [50, 60]]
